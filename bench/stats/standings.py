"""Ranks, the configs that cannot be told from the best, and the winner's corrected score."""

from dataclasses import dataclass
from statistics import NormalDist
from typing import Any

import numpy as np

from bench.arrays import Floats
from bench.metrics import Metric
from bench.plan.configs import BASELINE
from bench.stats.estimates import Columns
from bench.stats.tested import Partition

LEVEL = 0.95
DRAWS = 2000
MOST_RIVALS = 200  # The critical value allows for this many of the best candidates.
_TIE = 9  # Estimates that agree to this many decimals are equal.


@dataclass(frozen=True, eq=False)
class Standings:
    names: list[str]  # The configs that have an estimate.
    columns: dict[str, Any]  # Each has a value for each of them.
    order: list[str]  # All complete configs, from the winner down.


def rank(
    candidate_of: dict[str, object], batches: list[Columns], of: Partition, metric: Metric
) -> Standings:
    """Rank the complete configs. Those that map to one candidate count once, and share marks."""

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
        return Standings([], {}, names)
    kept = list(firsts.values())
    scores = (metric.sign * estimates[kept]).round(_TIE)
    is_baseline = np.array([names[position] == BASELINE for position in kept])
    influences = metric.sign * np.concatenate([b["influences"] for b in batches])[kept]
    order = np.lexsort((~is_baseline, -scores))  # A config that only equals the baseline loses.
    best, chance = order[0], _Chance(influences, of.df)

    # On a single test set a proportion's test is exact, so its lead is corrected for continuity.
    step = np.nan_to_num(1 / column("trials")[kept]) * (of.method == "single")
    leads = scores[best] - scores - step
    rivals = order[:MOST_RIVALS]
    tied = ~np.hstack([chance.exceeded(by, [best], own, rivals) for own, by in enumerate(leads)])
    beats = None
    if is_baseline.any():
        base, everyone, least = int(is_baseline.argmax()), np.arange(len(kept)), np.zeros(len(kept))
        if column("method")[kept[base]] == "exact":  # The test must agree with the interval.
            share, slope = metric.share(estimates[kept[base]])
            least = np.sqrt(share * (1 - share) / column("effective_size")[kept]) / slope
        beats = chance.exceeded(scores - scores[base] - step, everyone, base, everyone, least)
        tied[base] = not beats.any()

    # In a bootstrap, the rows left out move a score against the rows drawn (BBC-CV).
    # The floor on differences is left out here: it would take scores past their limits.
    plain = np.fmin(column("std_error")[kept] / np.linalg.norm(influences, axis=1), 1)
    moves = chance.moves * plain[:, None]
    drawn = (scores[:, None] + moves).clip(*sorted(metric.sign * np.array(metric.limits)))
    optimism, models = 0.0, np.flatnonzero(~is_baseline)
    if len(models) > 1 and not is_baseline[best]:
        picked = models[drawn[models].argmax(axis=0)]
        left_out = scores[picked] - moves[picked, np.arange(DRAWS)]
        optimism = max(round(scores[best] - left_out.mean(), _TIE), 0)
    drawn = drawn.round(_TIE - 3)
    first = drawn == drawn.max(axis=0)  # Candidates that tie in a draw share it.

    at = np.searchsorted(kept, list(ranked.values()))
    winner = np.array([name == names[kept[best]] for name in ranked])
    corrected = np.clip(estimates[kept[best]] - metric.sign * optimism, *metric.limits)
    columns = {
        "rank": np.searchsorted(-scores[order], -scores)[at] + 1,
        "tied_with_best": tied[at],
        "beats_baseline": None if beats is None else beats[at],
        "chance_best": (first / first.sum(axis=0)).mean(axis=1)[at],
        "winner": winner,
        "duplicate": [names[position] != name for name, position in ranked.items()],
        "corrected_estimate": np.where(winner, corrected, np.nan),
    }
    ranks = dict(zip(ranked, columns["rank"], strict=True))
    return Standings(list(ranked), columns, sorted(names, key=lambda n: ranks.get(n, np.inf)))


class _Chance:
    """How chance moves the candidates' scores together: normal draws with their covariance."""

    def __init__(self, influences: Floats, df: int | None) -> None:
        random = np.random.default_rng(0)
        half = random.standard_normal((influences.shape[1], DRAWS // 2), dtype=np.float32)
        self._influences, self.moves = influences, influences @ np.hstack([half, -half])
        # An estimated variance makes the tails those of the t distribution.
        self._stretch = np.sqrt(df / random.chisquare(df, DRAWS)) if df else 1.0
        self._unadjusted = _two_sided_quantile(df, LEVEL)
        self._bonferroni = _two_sided_quantile(df, 1 - (1 - LEVEL) / len(influences))

    def exceeded(self, leads: Any, leaders: Any, own: int, rivals: Any, least: Any = 0.0) -> Any:
        """Return which leads over `own` exceed what the luckiest rival gets by chance (Hsu).

        No lead passes that the plain two-sided test would not. `least` is a floor for its error.
        """
        errors = np.fmax(self._errors(leaders, own), least)
        passed = leads > self._unadjusted * errors + 10.0**-_TIE
        if (leads > self._bonferroni * errors)[passed].all():  # The critical value is between.
            return passed
        spread = np.maximum(self._errors(rivals, own), 1e-6)[:, None]
        luck = ((self.moves[rivals] - self.moves[own]) / spread).max(axis=0) * self._stretch
        return passed & (leads > np.quantile(luck, LEVEL) * errors)

    def _errors(self, others: Any, own: int) -> Floats:
        return np.asarray(np.linalg.norm(self._influences[others] - self._influences[own], axis=1))


def _two_sided_quantile(df: int | None, level: float) -> float:
    """Return the t distribution's, without the 0.15 s that importing SciPy would add to a run."""
    if df is None:
        return NormalDist().inv_cdf((1 + level) / 2)
    edges = np.linspace(0, np.pi / 2, 20_001)  # With t = sqrt(df) tan(a), the density is a power.
    area = np.cumsum(np.cos((edges[1:] + edges[:-1]) / 2) ** (df - 1))
    return float(np.sqrt(df) * np.tan(np.interp(level * area[-1], area, edges[1:])))


def preselect(found: Standings, development: dict[str, float], metric: Metric) -> Standings:
    """Make the best config on the development rows the winner. It needs no correction."""

    def place(name: str) -> tuple[bool, float]:
        loss = -metric.sign * development.get(name, np.nan)
        return name == BASELINE, np.inf if np.isnan(loss) else round(loss, _TIE)

    winner = min(found.names, key=place, default=None)
    columns = {name: v for name, v in found.columns.items() if name != "corrected_estimate"}
    columns["winner"] = [name == winner for name in found.names]
    columns["development_estimate"] = [development.get(name, np.nan) for name in found.names]
    columns["preselected"] = [True] * len(found.names)
    # The test rows must not pick what is explained either.
    order = sorted([*found.names, *sorted({*found.order} - {*found.names})], key=place)
    return Standings(found.names, columns, order)
