"""Rank configs, mark those not significantly worse than the best, and debias the best score."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from bench.arrays import Floats
from bench.metrics import Metric
from bench.plan.configs import BASELINE
from bench.stats.estimates import Columns
from bench.stats.intervals import LEVEL, t_quantile

SIMULATIONS = 2000
MAX_RIVALS = 200  # The critical value allows for this many of the best candidates.
_DECIMALS = 9  # Estimates that agree to this many decimals are equal.


class VarianceRule(Protocol):
    """The method by which variances were estimated, and their degrees of freedom."""

    @property
    def method(self) -> str: ...

    @property
    def df(self) -> int | None: ...


class Score(NamedTuple):
    """What a config is ranked by."""

    estimate: float  # Of the suite's metric.
    loss: float  # The Brier score, or the RMSE. The lower one wins a tie.


@dataclass(frozen=True, eq=False)
class Ranking:
    names: list[str]  # The configs that have an estimate.
    columns: dict[str, Any]  # Each has a value for each of them.
    order: list[str]  # All complete configs, from the winner down.


def rank(
    candidate_of: Mapping[str, object],
    scores_of: Mapping[str, Score],
    batches: list[Columns],
    of: VarianceRule,
    metric: Metric,
) -> Ranking:
    """Rank the configs, test each against the best and the baseline, and debias the best score.

    `candidate_of` maps each config's name to a key. Configs with the same key, such as those that
    differ only in a threshold that the metric ignores, count as one and share their results.
    `batches` has the metric's estimates for the configs, in the same order.
    """

    def column(name: str) -> Any:
        each = [np.broadcast_to(b.get(name, np.nan), len(b["estimate"])) for b in batches]
        return np.concatenate(each)

    names, estimates = list(candidate_of), column("estimate")
    firsts: dict[object, int] = {}
    ranked = {
        name: firsts.setdefault(candidate_of[name], position)
        for position, name in enumerate(names)
        if not np.isnan(estimates[position])
    }
    if not ranked:
        return Ranking([], {}, names)
    kept = list(firsts.values())
    scores = (metric.sign * estimates[kept]).round(_DECIMALS)
    losses = np.round([scores_of[names[position]].loss for position in kept], _DECIMALS)
    is_baseline = np.array([names[position] == BASELINE for position in kept])
    influences = metric.sign * np.concatenate([b["influences"] for b in batches])[kept]
    # A config that only equals the baseline does not win.
    order = np.lexsort((losses, ~is_baseline, -scores))
    best, chance = order[0], _SamplingNoise(influences, of.df)

    # On a single test set a proportion's test is exact, so its lead is corrected for continuity.
    step = np.nan_to_num(1 / column("trials")[kept]) * (of.method == "single")
    leads = scores[best] - scores - step
    rivals = order[:MAX_RIVALS]
    tied = ~np.hstack([chance.exceeded(by, [best], own, rivals) for own, by in enumerate(leads)])
    beats = None
    if is_baseline.any():
        base, everyone, least = int(is_baseline.argmax()), np.arange(len(kept)), np.zeros(len(kept))
        is_exact = column("method")[kept[base]] == "exact"
        if is_exact and metric.floor is not None:  # The test must agree with the interval.
            share, slope = metric.share(estimates[kept[base]])
            least = np.sqrt(share * (1 - share) / column("effective_size")[kept]) / slope
        beats = chance.exceeded(scores - scores[base] - step, everyone, base, everyone, least)
        tied[base] = not beats.any()

    # Correct the winner's score for having been selected, as BBC-CV does: when a bootstrap sample
    # raises a score, its out-of-bag rows lower it. The minimum standard error of differences is not
    # applied here, as it would take scores out of their range.
    plain = np.fmin(column("std_error")[kept] / np.linalg.norm(influences, axis=1), 1)
    deviations = chance.deviations * plain[:, None]
    drawn = (scores[:, None] + deviations).clip(*sorted(metric.sign * np.array(metric.limits)))
    optimism, models = 0.0, np.flatnonzero(~is_baseline)
    if len(models) > 1 and not is_baseline[best]:
        picked = models[drawn[models].argmax(axis=0)]
        left_out = scores[picked] - deviations[picked, np.arange(SIMULATIONS)]
        optimism = max(round(scores[best] - left_out.mean(), _DECIMALS), 0)
    drawn = drawn.round(_DECIMALS - 3)
    first = drawn == drawn.max(axis=0)  # Candidates that tie in a simulation share it.

    at = np.searchsorted(kept, list(ranked.values()))
    winner = np.array([name == names[kept[best]] for name in ranked])
    corrected = np.clip(estimates[kept[best]] - metric.sign * optimism, *metric.limits)
    shift = np.where(winner, corrected - estimates[kept[best]], np.nan)
    columns = {
        "rank": np.searchsorted(-scores[order], -scores)[at] + 1,
        "tied_with_best": tied[at],
        "beats_baseline": None if beats is None else beats[at],
        "chance_best": (first / first.sum(axis=0)).mean(axis=1)[at],
        "winner": winner,
        "duplicate": [names[position] != name for name, position in ranked.items()],
        "preselected": False,
        "corrected_estimate": np.where(winner, corrected, np.nan),
        "low_shift": np.minimum(shift, 0),  # Only the interval's worse limit deviations.
        "high_shift": np.maximum(shift, 0),
    }
    places = dict(zip(ranked, np.argsort(order)[at], strict=True))
    return Ranking(list(ranked), columns, sorted(names, key=lambda n: places.get(n, np.inf)))


class _SamplingNoise:
    """Simulates the sampling errors of the configs' scores, from a joint normal distribution."""

    def __init__(self, influences: Floats, df: int | None) -> None:
        random = np.random.default_rng(0)
        half = random.standard_normal((influences.shape[1], SIMULATIONS // 2), dtype=np.float32)
        self._influences, self.deviations = influences, influences @ np.hstack([half, -half])
        # An estimated variance makes the tails those of the t distribution.
        self._stretch = np.sqrt(df / random.chisquare(df, SIMULATIONS)) if df else 1.0
        self._unadjusted = t_quantile(df)
        self._bonferroni = t_quantile(df, 1 - (1 - LEVEL) / len(influences))

    def exceeded(self, leads: Any, leaders: Any, own: int, rivals: Any, least: Any = 0.0) -> Any:
        """Return which configs are significantly better than config `own`, by Hsu's method.

        `leads` is by how much each of the configs `leaders` outscores it. The critical value allows
        for the multiple comparisons with all `rivals`, and is never below that of a plain two-sided
        test. `least` is a lower bound for the standard error of a difference.
        """
        errors = np.fmax(self._errors(leaders, own), least)
        passed = leads > self._unadjusted * errors + 10.0**-_DECIMALS
        if (leads > self._bonferroni * errors)[passed].all():  # The critical value is between.
            return passed
        spread = np.maximum(self._errors(rivals, own), 1e-6)[:, None]
        luck = ((self.deviations[rivals] - self.deviations[own]) / spread).max(
            axis=0
        ) * self._stretch
        return passed & (leads > np.quantile(luck, LEVEL) * errors)

    def _errors(self, others: Any, own: int) -> Floats:
        return np.asarray(np.linalg.norm(self._influences[others] - self._influences[own], axis=1))


def preselect(found: Ranking, development: Mapping[str, Score], metric: Metric) -> Ranking:
    """Return the ranking with its winner chosen on the training rows, and not on the test rows.

    `development` has the configs' cross-validated scores on the training rows. A winner that is
    chosen so needs no correction for selection.
    """
    unknown = Score(np.nan, np.nan)

    def place(name: str) -> tuple[float, ...]:
        estimate, loss = development.get(name, unknown)
        losses = np.nan_to_num([-metric.sign * estimate, loss], nan=np.inf).round(_DECIMALS)
        return name == BASELINE, *losses

    winner = min(found.names, key=place, default=None)
    estimates = [development.get(name, unknown).estimate for name in found.names]
    columns = _without_correction(found, winner) | {"development_estimate": estimates}
    # The test rows must not pick what is explained either.
    order = sorted([*found.names, *sorted({*found.order} - {*found.names})], key=place)
    return Ranking(found.names, columns, order)


def declare(found: Ranking, primary: str) -> Ranking:
    """Return the ranking with the config that was declared in advance as its winner."""
    order = sorted(found.order, key=lambda name: name != primary)
    return Ranking(found.names, _without_correction(found, primary), order)


def _without_correction(found: Ranking, winner: str | None) -> dict[str, Any]:
    """Return the ranking's columns for a winner that the test rows had no part in choosing."""
    return found.columns | {
        "winner": [name == winner for name in found.names],
        "preselected": True,
        "corrected_estimate": None,
        "low_shift": 0.0,
        "high_shift": 0.0,
    }
