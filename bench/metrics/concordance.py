"""Harrell's and Uno's concordance index, computed in O(n log n) time.

A patient with a competing event counts as never having the event (Wolbers et al. 2009, 2014).
"""

from collections.abc import Iterator
from functools import partial

import numpy as np

from bench.arrays import Floats, Ints
from bench.metrics.censoring import CENSORED, COMPETING, ratio
from bench.metrics.metric import TIME_TO_EVENT, Metric
from bench.metrics.sample import Sample


def _lower(ranks: Ints, weights: Floats, start: Ints, end: Ints) -> tuple[Floats, Floats]:
    """For each row, sum the weights of the rows from `start` to `end` that have a lower rank.

    Ties count half. Returns those sums, as candidates by rows by weightings, and each range's total
    weight. The method is a wavelet matrix: the rows are split by one bit of their rank at a time.
    """

    def running(values: Floats) -> Floats:
        return np.concatenate([np.zeros_like(values[:1]), values.cumsum(axis=0)])

    totals, (candidates, rows) = running(weights), ranks.shape
    offsets = np.repeat(np.arange(candidates) * rows, rows)
    low, high = np.tile(start, candidates) + offsets, np.tile(end, candidates) + offsets
    own, items, weights = ranks.ravel(), ranks.ravel(), np.tile(weights, (candidates, 1))
    lower = np.zeros(weights.shape)
    for bit in reversed(range(int(ranks.max(initial=0)).bit_length())):
        clear, above = (items >> bit) & 1 == 0, ((own >> bit) & 1).astype(bool)
        count, mass = np.append(0, clear.cumsum()), running(weights * clear[:, None])
        lower += above[:, None] * (mass[high] - mass[low])
        low, high = (np.where(above, count[-1] + at - count[at], count[at]) for at in (low, high))
        order = np.argsort(~clear, kind="stable")
        items, weights = items[order], weights[order]
    mass = running(weights)
    lower += (mass[high] - mass[low]) / 2
    return lower.reshape(candidates, rows, totals.shape[1]), totals[end] - totals[start]


def _pairs(uno: bool, sample: Sample, as_control: bool) -> Iterator[tuple[Floats, Floats]]:
    """Yield, for each row, the total weight of its concordant pairs and of its comparable pairs.

    The row is the one with the earlier event, or with `as_control` the other one. Pairs with a
    competing event are yielded separately. `uno` selects Uno's weights over Harrell's.
    """
    time, status = sample.actual.T
    # Someone who is censored at the time of an event outlived it.
    key = 2 * sample.censoring.at + (status == CENSORED)
    order = np.argsort(key, kind="stable")
    key, back = key[order], np.argsort(order)
    risks = sample.outputs[:, order, 0] * (-1 if as_control else 1)
    ranks = np.array([np.unique_inverse(each).inverse_indices for each in risks])
    followed = sample.censoring.followed[sample.censoring.at] if uno else np.ones((len(time), 1))
    is_case = sample.censoring.happened(sample.times[0] if uno else np.inf)
    cases = ratio(sample.weights * is_case[:, None], followed)
    before, after = np.searchsorted(key, key), np.searchsorted(key, key, "right")
    first, last = np.zeros_like(key), np.full_like(key, len(key))
    # Each kind of pair: the weights of case and control, and each one's range of the other.
    kinds = [(ratio(cases, followed), sample.weights, (after, last), (first, before))]
    if (competed := status == COMPETING).any():
        controls = ratio(sample.weights * competed[:, None], followed)
        kinds.append((cases, controls, (first, after), (before, last)))
    for of_case, of_control, for_case, for_control in kinds:
        own, others = (of_control, of_case) if as_control else (of_case, of_control)
        concordant, pairs = _lower(ranks, others[order], *(for_control if as_control else for_case))
        yield own * concordant[:, back], own * pairs[back]


def _concordance(uno: bool, sample: Sample) -> Floats:
    concordant, pairs = map(sum, zip(*_pairs(uno, sample, False), strict=True))
    return np.asarray(np.sum(concordant, axis=1) / np.sum(pairs, axis=0)).round(12)


def _influence(uno: bool, sample: Sample) -> Floats:
    both = (*_pairs(uno, sample, False), *_pairs(uno, sample, True))
    concordant, pairs = (np.sum(each, axis=0)[..., 0] for each in zip(*both, strict=True))
    index = concordant.sum(axis=1, keepdims=True) / pairs.sum()
    return np.asarray((concordant - index * pairs) / (pairs.sum() / 2))


def _information(uno: bool, sample: Sample) -> float:
    """Return the approximate number of comparable pairs per row, to weight a site or a fold by."""
    weights = sample.weights[:, 0]
    events = weights @ sample.censoring.happened(sample.times[0] if uno else np.inf)
    return float(events * (1 - events / weights.sum() / 2))


METRICS = tuple(
    Metric(
        name, title, partial(_concordance, uno), "ranks", outcomes=(TIME_TO_EVENT,), floor=3,
        influence=partial(_influence, uno), output=0 if uno else None,
        information=partial(_information, uno),
    )
    for name, title, uno in (("harrell_c", "Harrell's C", False), ("uno_c", "Uno's C", True))
)  # fmt: skip
