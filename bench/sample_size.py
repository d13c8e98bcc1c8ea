"""The minimum sample size for developing a prediction model (Riley et al., BMJ 2020).

Each function gives the number of patients that each criterion requires. R2 is Cox and Snell's.
"""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import combinations
from math import ceil, exp, expm1, log, log1p, pi, sqrt
from statistics import NormalDist

from bench.errors import BenchError

SHRINKAGE = 0.9
MARGIN = 0.05  # Of the optimism in Nagelkerke's R2, and of the overall risk.
ASSUMED_SHARE = 0.15  # Of the maximum R2. Riley et al. advise it when nothing is known.
CRITERIA = {
    "shrinkage": "Overfitting shrinks the effects by at most 10%",
    "optimism": "The apparent R² is at most 0.05 too high",
    "precision": "The overall risk is known within 0.05, or the mean within 10%",
    "spread": "The residual SD is known within 10%",
}
_Z = 1.96  # As in pmsampsize.
_ROWS_FOR_SPREAD = 234  # The degrees of freedom that give an SD within 10%.
_NORMAL = NormalDist()


@dataclass(frozen=True)
class SampleSize:
    """The number of patients that a model needs under each criterion, and the assumptions made."""

    parameters: int
    r2: float
    assumption: str  # Where the R2 came from, in a phrase.
    criteria: dict[str, int]  # By the keys of `CRITERIA`.

    @property
    def required(self) -> int:
        return max(self.criteria.values())


def for_classes(
    parameters: int, shares: Sequence[float], auc: float | None = None, r2: float | None = None
) -> SampleSize:
    """Return the sample size for a categorical outcome whose classes have these `shares`.

    With more than two classes, each pair of them must meet the criteria (Pate et al. 2023).
    """
    max_r2 = _max_r2(shares)
    pairs = [(a / (a + b), a + b) for a, b in combinations(shares, 2)]
    pair_maxima = [_max_r2([share, 1 - share]) for share, _ in pairs]
    if auc is None:
        r2, assumption = _anticipated(r2, max_r2)
        of_pairs = [r2 * pair_max / max_r2 for pair_max in pair_maxima]
    else:
        of_pairs = [r2_from_auc(auc, share) for share, _ in pairs]
        r2 = max_r2 * min(
            own / pair_max for own, pair_max in zip(of_pairs, pair_maxima, strict=True)
        )
        assumption = f"from an AUC of {auc:g}"
    z = _Z if len(pairs) == 1 else _NORMAL.inv_cdf(1 - 0.025 / len(shares))
    criteria = {
        "shrinkage": max(
            ceil(_for_shrinkage(parameters, own, SHRINKAGE) / together)
            for own, (_, together) in zip(of_pairs, pairs, strict=True)
        ),
        "optimism": _for_optimism(parameters * (len(shares) - 1), r2, max_r2),
        "precision": max(ceil((z / MARGIN) ** 2 * share * (1 - share)) for share in shares),
    }
    return SampleSize(parameters, r2, assumption, criteria)


def for_time_to_event(
    parameters: int, rate: float, horizon: float, follow_up: float, r2: float | None = None
) -> SampleSize:
    """Return the sample size for a time-to-event outcome.

    The event `rate` and the mean `follow_up` are in the same unit of time as the `horizon`.
    """
    if (events := rate * follow_up) > 1:
        raise BenchError(
            f"that rate and follow-up give {events:.3g} events for each patient. "
            "Give both in one unit of time."
        )
    max_r2 = -expm1(2 * events * (log(events) - 1))
    r2, assumption = _anticipated(r2, max_r2)

    def is_precise(patients: int) -> bool:
        lowest = max(rate - _Z * sqrt(rate / (follow_up * patients)), 0)
        risk, *limits = (exp(-each * horizon) for each in (rate, lowest, 2 * rate - lowest))
        return lowest > 0 and all(abs(limit - risk) <= MARGIN for limit in limits)

    criteria = {
        "shrinkage": _for_shrinkage(parameters, r2, SHRINKAGE),
        "optimism": _for_optimism(parameters, r2, max_r2),
        "precision": _smallest(is_precise, 1),
    }
    return SampleSize(parameters, r2, assumption, criteria)


def for_continuous(parameters: int, mean: float, sd: float, r2: float | None = None) -> SampleSize:
    """Return the sample size for a continuous outcome with this mean and standard deviation."""
    if not mean:
        raise BenchError(
            "the mean cannot be 0, as its margin of error is set to 10% of it. Give ten "
            "times the margin within which the mean should be known instead."
        )
    r2, assumption = _anticipated(r2, 1)

    def is_precise(patients: int) -> bool:
        z = _NORMAL.inv_cdf(0.975)
        t = z + (z**3 + z) / (4 * (patients - parameters - 1))  # Close, with so many patients.
        return t * sd * sqrt((1 - r2) / patients) <= 0.1 * abs(mean)

    criteria = {
        "shrinkage": against_overfitting(parameters, r2, is_continuous=True),
        "optimism": ceil(round(1 + parameters * (1 - r2) / MARGIN, 9)),
        "precision": _smallest(is_precise, _ROWS_FOR_SPREAD + parameters),
        "spread": _ROWS_FOR_SPREAD + parameters,
    }
    return SampleSize(parameters, r2, assumption, criteria)


def against_overfitting(parameters: int, r2: float, *, is_continuous: bool) -> int:
    """Return the number of patients that the criterion of shrinkage requires at this R2."""
    if not is_continuous:
        return _for_shrinkage(parameters, r2, SHRINKAGE)

    def shrinks_little(patients: int) -> bool:  # By Copas's factor.
        unexplained = log1p(-r2) + log1p(-parameters / (patients - 1))
        return 1 + (parameters - 2) / (patients * unexplained) >= SHRINKAGE

    return _smallest(shrinks_little, parameters + 2)


def r2_from_auc(auc: float, prevalence: float) -> float:
    """Convert an AUC to Cox and Snell's R2 (Riley 2021).

    The linear predictor is assumed to be normal in both classes, with equal variances.
    """
    separation, odds = sqrt(2) * _NORMAL.inv_cdf(auc), prevalence / (1 - prevalence)
    gain = 0.0  # In log likelihood for each patient, over that of the prevalence alone.
    for step in range(-90, 91):  # The trapezoid rule, which is all but exact for a normal weight.
        ratio = exp(
            separation * (step / 10 + separation / 2)
        )  # Of the classes' densities, at a case's score.
        of_case = log1p(1 / odds) - log1p(1 / (odds * ratio))
        of_other = log1p(odds) - log1p(odds / ratio)
        gain += _NORMAL.pdf(step / 10) / 10 * (prevalence * of_case + (1 - prevalence) * of_other)
    return -expm1(-2 * gain)


def r2_from_concordance(c: float, share_with_event: float) -> float:
    """Convert Harrell's C to Cox and Snell's R2, by way of Royston's D (Riley 2019)."""
    d = 5.5 * (c - 0.5) + 10.26 * (c - 0.5) ** 3
    return -expm1(-share_with_event * log1p(pi / 8 * d**2))


def _max_r2(shares: Sequence[float]) -> float:
    """Return the maximum Cox-Snell R2 for an outcome whose classes have these shares."""
    return -expm1(2 * sum(share * log(share) for share in shares))


def _anticipated(r2: float | None, max_r2: float) -> tuple[float, str]:
    """Return the R2 to plan with, and a phrase that says where it came from."""
    if r2 is None:
        return ASSUMED_SHARE * max_r2, f"assumed to be {ASSUMED_SHARE:.0%} of the most possible"
    if r2 >= max_r2:
        raise BenchError(
            f"Cox and Snell's R² stays under {max_r2:.3f} for this outcome, so it cannot be "
            f"{r2:g}. If that is Nagelkerke's, give {r2 * max_r2:.3f}."
        )
    return r2, "as given"


def _for_shrinkage(parameters: int, r2: float, shrinkage: float) -> int:
    """Return the number of patients at which the expected shrinkage factor is `shrinkage`."""
    if r2 >= shrinkage:  # The apparent R2, which is r2 / shrinkage, cannot pass 1.
        return parameters
    return ceil(parameters / ((shrinkage - 1) * log1p(-r2 / shrinkage)))


def _for_optimism(parameters: int, r2: float, max_r2: float) -> int:
    return _for_shrinkage(parameters, r2, r2 / (r2 + MARGIN * max_r2))


def _smallest(is_enough: Callable[[int], bool], first: int) -> int:
    """Return the smallest number from `first` on that is enough, by bisection."""
    return first + bisect_left(range(first, 2**62), True, key=is_enough)
