"""Ranks, the configs that cannot be told from the best, and the winner's corrected score."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from bench.arrays import Floats, Mask
from bench.metrics import Metric
from bench.plan.configs import BASELINE
from bench.stats.tested import Partition, mean_defined

LEVEL = 0.95
MOST_RIVALS = 200  # The critical value allows for this many of the best configs.
# Resampling stored predictions misses that each fold's rows also train the other folds' fits.
# That can more than double the variance of a cross-validated score. This multiplies the spread.
SHARED_TRAINING = 1.6
_TIE = 9  # Estimates that agree to this many decimals are equal.


@dataclass(frozen=True, eq=False)
class Contenders:
    """Complete configs on the suite's metric. Each array has a row for each config."""

    estimate: Floats
    folds: Floats
    in_bag: Floats  # How far each draw moves the estimate.
    out_of_bag: Floats


@dataclass(frozen=True, eq=False)
class Standings:
    names: list[str]  # The configs that have an estimate.
    columns: dict[str, Any]  # Each has a value for each of them.
    order: list[str]  # All complete configs, from the winner down.


@np.errstate(invalid="ignore", divide="ignore")
def rank(names: list[str], batches: list[Contenders], of: Partition, metric: Metric) -> Standings:
    arrays = [np.concatenate([getattr(b, f.name) for b in batches]) for f in fields(Contenders)]
    known = ~np.isnan(arrays[0])
    ranked = [name for name, is_known in zip(names, known, strict=True) if is_known]
    if not ranked:
        return Standings([], {}, names)
    field, sign = Contenders(*(each[known] for each in arrays)), metric.sign
    noise = field.in_bag * (SHARED_TRAINING if len(of.board.parts) > 1 else 1)
    if of.by_site:  # Other sites would have given other leads.
        apart = np.nan_to_num(field.folds - mean_defined(field.folds, axis=1)[:, None])
        draws = np.random.default_rng(0).standard_normal((of.folds, noise.shape[1]))
        noise = noise + SHARED_TRAINING * apart @ draws / np.sqrt(of.folds * (of.folds - 1))
    baseline = ranked.index(BASELINE) if BASELINE in ranked else None
    found = _marks(
        sign * field.estimate, sign * field.in_bag, sign * field.out_of_bag, noise, baseline
    )
    low, high = (sign * found[name] for name in ("corrected_low", "corrected_high"))
    found["corrected_estimate"] *= sign
    found |= {"corrected_low": np.minimum(low, high), "corrected_high": np.maximum(low, high)}
    ranks = dict(zip(ranked, found["rank"], strict=True))
    return Standings(ranked, found, sorted(names, key=lambda name: ranks.get(name, np.inf)))


def preselect(found: Standings, development: dict[str, float], metric: Metric) -> Standings:
    """Make the best config on the development rows the winner. It needs no correction."""

    def place(name: str) -> tuple[bool, float]:
        loss = -metric.sign * development.get(name, np.nan)
        return name == BASELINE, np.inf if np.isnan(loss) else round(loss, _TIE)

    winner = min(found.names, key=place, default=None)
    columns = {name: v for name, v in found.columns.items() if not name.startswith("corrected")}
    columns["winner"] = [name == winner for name in found.names]
    columns["development_estimate"] = [development.get(name, np.nan) for name in found.names]
    columns["preselected"] = [True] * len(found.names)
    # The test rows must not pick what is explained either.
    order = sorted([*found.names, *sorted({*found.order} - {*found.names})], key=place)
    return Standings(found.names, columns, order)


def _marks(
    scores: Floats, in_bag: Floats, out_of_bag: Floats, noise: Floats, baseline: int | None
) -> dict[str, Any]:
    """Return the standings' columns. Higher scores are better; the rest are configs by draws.

    `noise` is what the marks allow for: `in_bag`, and whatever else the design adds to it.
    """
    scores = scores.round(_TIE)
    is_baseline = np.arange(len(scores)) == baseline
    order = np.lexsort((~is_baseline, -scores))  # A config that only equals the baseline loses.
    best = order[0]
    noise = np.nan_to_num(noise).astype(np.float32)
    rivals = noise[order[:MOST_RIVALS]]

    tied = np.array(
        [
            not _beaten_by(scores[[best]] - score, noise[[best]] - own, rivals - own)[0]
            for score, own in zip(scores, noise, strict=True)
        ]
    )
    beats = None
    if baseline is not None:
        against = noise - noise[baseline]
        beats = _beaten_by(scores - scores[baseline], against, against)
        tied[baseline] = not beats.any()

    drawn = np.nan_to_num(scores[:, None] + in_bag, nan=-np.inf).round(_TIE - 2)
    first = drawn == drawn.max(axis=0)
    shares = first / first.sum(axis=0)  # Configs that tie in a draw share it.
    left_out = np.where(first, shares * (scores[:, None] + out_of_bag), 0).sum(axis=0)
    left_out = left_out[~np.isnan(left_out)]
    corrected = [np.nan] * 3
    if len(left_out):
        corrected = [min(left_out.mean(), scores[best]), *np.quantile(left_out, [0.025, 0.975])]
    winner = np.arange(len(scores)) == best
    names = ("corrected_estimate", "corrected_low", "corrected_high")
    return {
        "rank": np.searchsorted(-scores[order], -scores) + 1,
        "tied_with_best": tied,
        "beats_baseline": beats,
        "chance_best": shares.mean(axis=1),
        "winner": winner,
        **{n: np.where(winner, value, np.nan) for n, value in zip(names, corrected, strict=True)},
    }


def _beaten_by(leads: Floats, their_moves: Any, all_moves: Any) -> Mask:
    """Return which leads exceed what the luckiest of all rivals gets by chance (Hsu's method).

    Moves are those of a rival's lead: rivals by draws.
    """
    spread = all_moves.std(axis=1, keepdims=True)
    centred = all_moves - all_moves.mean(axis=1, keepdims=True)
    # Chance errs the opposite way to a skewed draw, so the wider tail sets the bar.
    standard = centred / np.maximum(spread, 1e-7)
    luck = np.array([standard.max(axis=0), -standard.min(axis=0)])
    critical = max(np.quantile(luck, LEVEL, axis=1).max(), 1.645)
    return np.asarray(leads > critical * their_moves.std(axis=1) + 10.0**-_TIE)
