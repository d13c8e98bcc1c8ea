"""Metrics of discrimination, which depend only on how the outputs order the rows."""

import numpy as np

from bench.arrays import Floats, Mask
from bench.metrics.metric import BINARY, Metric
from bench.metrics.sample import CLIP, Sample, class_mean

# Up to this many rows, comparing every pair in one matrix product is faster than sorting.
_MAX_ROWS_PAIRED = 200
_MAX_PAIRS_PER_WEIGHTING = 3000


def weight_above(scores: Floats, weights: Floats, cuts: Floats, ties: float) -> Floats:
    """Return the total weight of the rows that score above each cutoff.

    A row that equals the cutoff counts by the share `ties`. `scores` is models by rows, and
    `weights` is rows by weightings, such as bootstrap samples. The result is models by cutoffs by
    weightings.
    """
    few = scores.shape[1] * cuts.shape[1] <= _MAX_PAIRS_PER_WEIGHTING * weights.shape[1]
    if few and scores.shape[1] <= _MAX_ROWS_PAIRED:
        rows, at = scores[:, None, :], cuts[:, :, None]
        return np.asarray(((rows > at) + ties * (rows == at)) @ weights)
    above = np.empty((*cuts.shape, weights.shape[1]))
    running = np.zeros((len(weights) + 1, weights.shape[1]))
    for candidate, (row_scores, row_cuts) in enumerate(zip(-scores, -cuts, strict=True)):
        ordered = row_scores[order := row_scores.argsort()]
        weights.take(order, axis=0).cumsum(axis=0, out=running[1:])
        places = row_cuts.argsort()  # Searching in order is several times faster on long arrays.
        found = running.take(ordered.searchsorted(row_cuts[places], "right"), axis=0)
        if ties < 1:
            without = running.take(ordered.searchsorted(row_cuts[places], "left"), axis=0)
            found = (1 - ties) * without + ties * found
        above[candidate, places] = found
    return above


def _mean_over_classes(each: list[Floats]) -> Floats:
    return class_mean(np.array(each), ~np.isnan(each)) if len(each) > 1 else each[0]


def _roc_auc(sample: Sample) -> Floats:
    return _mean_over_classes([_area(*each, sample.weights) for each in sample.one_against_rest()])


def _area(scores: Floats, positive: Mask, weights: Floats) -> Floats:
    if positive.sum() > len(positive) / 2:  # The work grows with the class that is looked up.
        scores, positive = -scores, ~positive
    ours, theirs = weights[positive], weights[~positive]
    above = weight_above(scores[:, ~positive], theirs, scores[:, positive], ties=0.5)
    pairs = ours.sum(axis=0) * theirs.sum(axis=0)
    return np.asarray((pairs - np.einsum("cpw,pw->cw", above, ours)) / pairs)


def auc_influence(sample: Sample) -> Floats:
    """Return each row's influence on the AUC, from which DeLong's variance follows.

    It is the row's placement value minus the AUC, divided by the size of its class.
    """
    influence, weights = np.zeros(sample.outputs.shape[:2]), sample.weights[:, :1]
    each = [pair for pair in sample.one_against_rest() if 0 < pair[1].mean() < 1]
    for scores, positive in each:
        for ours, sign in ((positive, -1), (~positive, 1)):
            own, others = (weights[rows] / weights[rows].sum() for rows in (ours, ~ours))
            placed = weight_above(sign * scores[:, ~ours], others, sign * scores[:, ours], 0.5)
            influence[:, ours] += (placed[..., 0] - placed[..., 0] @ own) * own[:, 0]
    return influence / len(each)


def class_information(sample: Sample) -> float:
    """Return the number of pairs of rows from different classes, divided by the number of rows.

    The precision of an AUC is about proportional to it, so it weights a site or a fold in a mean.
    """
    classes = np.bincount(sample.actual, sample.weights[:, 0])
    return float(classes.sum() - (classes**2).sum() / (classes.sum() or 1))


def _at_each_case(sample: Sample) -> list[tuple[Floats, Floats, Floats, Floats]]:
    """Take each positive row's score as the cutoff, for each class against the rest.

    Returns the weights of the positive rows and of the others, and the totals of each that reach
    every cutoff.
    """
    each = []
    for scores, positive in sample.one_against_rest():
        ours, theirs = sample.weights[positive], sample.weights[~positive]
        cuts = scores[:, positive]
        hits = weight_above(cuts, ours, cuts, ties=1)
        each.append((ours, theirs, hits, weight_above(scores[:, ~positive], theirs, cuts, ties=1)))
    return each


def _average_precision(sample: Sample) -> Floats:
    each = []
    for ours, theirs, hits, misses in sample.kept(_at_each_case):
        precisions = hits / np.maximum(hits + misses, CLIP)
        values = np.einsum("cpw,pw->cw", precisions, ours) / ours.sum(axis=0)
        each.append(np.where(theirs.sum(axis=0) > 0, values, np.nan))
    return _mean_over_classes(each)


def _chance_shrink(sample: Sample) -> Floats:
    """Return the factor on (1 - average precision) that removes its upward bias in a small fold.

    A positive row counts in its own precision, so a random ranking scores more than the prevalence.
    After this correction, it scores the prevalence on average.
    """
    rows, prevalences, expected = len(sample.actual), [], []
    for scores, positive in sample.one_against_rest():
        ordered = np.sort(scores, axis=1)
        starts = np.diff(ordered, axis=1, prepend=-np.inf) > 0
        at_or_above = rows - np.maximum.accumulate(starts * np.arange(rows), axis=1)
        if 0 < positive.sum() < rows:
            others = (positive.sum() - 1) / (rows - 1)
            prevalences.append(positive.mean())
            expected.append(others + (1 - others) * (1 / at_or_above).mean(axis=1))
    if not expected:
        return np.ones(len(sample.outputs))
    return np.asarray((1 - np.mean(prevalences)) / (1 - np.mean(expected, axis=0)))


def _matched_specificity(sample: Sample) -> Floats:
    """Return the highest specificity at a sensitivity of at least `sample.sensitivity`."""
    [(ours, theirs, hits, misses)] = sample.kept(_at_each_case)
    found, cleared = hits / ours.sum(axis=0), 1 - misses / theirs.sum(axis=0)
    best = np.where(found >= sample.sensitivity - 1e-12, cleared, -1).max(axis=1, initial=-1)
    return np.where(best > -1, np.maximum(best, 0), np.nan)


METRICS = (
    Metric(
        "roc_auc", "AUC", _roc_auc, "ranks", floor=3,
        influence=auc_influence, influence_method="delong", sklearn="roc_auc_score",
        information=class_information,
    ),
    Metric(
        "average_precision", "average precision", _average_precision,
        "ranks", shrink=_chance_shrink, sklearn="average_precision_score",
        information=class_information,
    ),
    Metric(
        "matched_specificity", "matched specificity", _matched_specificity, "ranks",
        outcomes=(BINARY,), shown="nowhere", information=class_information,
    ),
)  # fmt: skip
