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


def _lower(
    ranks: Ints, weights: Floats, asked: Ints, start: Ints, end: Ints
) -> tuple[Floats, Floats]:
    """For each row in `asked`, sum the weights of those from `start` to `end` with a lower rank.

    Ties count half. Returns those sums, as candidates by rows by weightings, and each range's total
    weight. The method is a wavelet matrix: the rows are split by one bit of their rank at a time.
    """

    def between(values: Floats, bounds: Ints) -> Floats:
        running = np.zeros((len(values) + 1, values.shape[1]))
        values.cumsum(axis=0, out=running[1:])
        return np.asarray(running.take(bounds[1], axis=0) - running.take(bounds[0], axis=0))

    (candidates, rows), ranges = ranks.shape, np.array([start[asked], end[asked]])
    bounds = (ranges[:, None] + rows * np.arange(candidates)[:, None]).reshape(2, -1)
    own, items, mass = ranks[:, asked].ravel(), ranks.ravel(), np.tile(weights, (candidates, 1))
    lower, count = np.zeros((len(own), weights.shape[1])), np.zeros(len(items) + 1, np.int64)
    for bit in reversed(range(int(ranks.max(initial=0)).bit_length())):
        clear, above = items & (1 << bit) == 0, own & (1 << bit) != 0
        clear.cumsum(out=count[1:])
        order = np.append(np.flatnonzero(clear), np.flatnonzero(~clear))
        items, mass, cleared = items.take(order), mass.take(order, axis=0), count.take(bounds)
        lower += above[:, None] * between(mass[: count[-1]], cleared)
        bounds = cleared + above * (count[-1] + bounds - 2 * cleared)
    lower += between(mass, bounds) / 2
    return lower.reshape(candidates, len(asked), weights.shape[1]), between(weights, ranges)


def _pairs(uno: bool, sample: Sample, as_control: bool) -> Iterator[tuple[Floats, Floats]]:
    """Yield, for each row, the total weight of its concordant pairs and of its comparable pairs.

    The row is the one with the earlier event, or with `as_control` the other one. Pairs with a
    competing event are yielded separately. `uno` selects Uno's weights over Harrell's.
    """
    time, status = sample.actual.T
    # Someone who is censored at the time of an event outlived it.
    key = 2 * sample.censoring.at + (status == CENSORED)
    order = np.argsort(key, kind="stable")
    key = key[order]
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
        asked = np.flatnonzero(own[order].any(axis=1))
        concordant, pairs = np.zeros((len(ranks), *own.shape)), np.zeros(own.shape)
        concordant[:, order[asked]], pairs[order[asked]] = _lower(
            ranks, others[order], asked, *(for_control if as_control else for_case)
        )
        yield own * concordant, own * pairs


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
