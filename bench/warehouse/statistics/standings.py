"""Ranks, the configs that cannot be told from the best, and the winner's corrected score."""

from typing import Any

import numpy as np

from bench.arrays import Floats, Mask

LEVEL = 0.95
MOST_RIVALS = 200  # The critical value allows for this many of the best configs.
# Resampling stored predictions misses that each fold's rows also train the other folds' fits.
# That can more than double the variance of a cross-validated score. This multiplies the spread.
SHARED_TRAINING = 1.6
_TIE = 9  # Estimates that agree to this many decimals are equal.


def standings(
    scores: Floats, in_bag: Floats, out_of_bag: Floats, noise: Floats, baseline: int | None
) -> dict[str, Any]:
    """Higher scores are better. The other arrays are configs by draws, and hold moves of a score.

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
    """Which leads exceed what the luckiest of all rivals gets by chance (Hsu's method).

    Moves are those of a rival's lead: rivals by draws.
    """
    spread = all_moves.std(axis=1, keepdims=True)
    centred = all_moves - all_moves.mean(axis=1, keepdims=True)
    # Chance errs the opposite way to a skewed draw, so the wider tail sets the bar.
    standard = centred / np.maximum(spread, 1e-7)
    luck = np.array([standard.max(axis=0), -standard.min(axis=0)])
    critical = max(np.quantile(luck, LEVEL, axis=1).max(), 1.645)
    return np.asarray(leads > critical * their_moves.std(axis=1) + 10.0**-_TIE)
