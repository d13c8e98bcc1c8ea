"""Each config's estimates, and the influences that their variances come from.

An estimate's influences are numbers whose squares sum to its variance. Those of two configs are
paired, so their differences give the variance of the configs' difference. Intervals, tests, marks
and the winner's correction all start from them.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from bench.arrays import Floats, Mask
from bench.metrics import Metric
from bench.stats.bootstrap import Bootstrap
from bench.stats.tested import (
    FEWEST_IN_A_STRATUM,
    Partition,
    Tested,
    centred,
    mean_defined,
    sum_by_unit,
)

Columns = dict[str, Any]  # Each is one value for all configs, or an array with one for each.

MOST_INFLUENCES = 512  # Beyond this, units share a place, with random signs.
# An estimate rests on too few patients for its own variance when it amounts to fewer errors or
# successes than this, the usual rule for a normal approximation.
FEWEST_EVENTS = 5


class Estimator:
    def __init__(self, partition: Partition) -> None:
        self._of = partition
        self._bootstrap = Bootstrap(partition)

    def estimate(
        self, parts: Sequence[Tested], folds: dict[str, Floats], baseline: Mask, fixed: Mask
    ) -> dict[str, Columns]:
        """Return each metric's columns. `folds` has its values, as configs by parts.

        `fixed` has two rows: the configs whose calls no fold trains, and those whose risks.
        """
        pool, some = Tested.pool(parts), parts[self._of.influential]
        joined = pool if len(some) == len(parts) else Tested.pool(some)
        resampled = self._of.method != "corrected_t"
        metrics = [m for m in self._of.metrics.values() if resampled and not m.influence]
        shrinks = {
            m.name: np.column_stack([m.shrink(part.sample) for part in parts])
            for m in self._of.metrics.values()
            if m.shrink and len(parts) > 1
        }
        moves = self._bootstrap.moves([joined], [m for m in metrics if m.pooled], {})
        moves |= self._bootstrap.moves(some, [m for m in metrics if not m.pooled], shrinks)
        found = {}
        for name, metric in self._of.metrics.items():
            values = folds.get(name)
            if values is not None and name in shrinks:
                values = 1 - (1 - values) * shrinks[name]
            found[name] = self._columns(
                metric,
                some,
                joined,
                pool,
                values,
                moves.get(name),
                baseline,
                fixed[int(metric.ignores_threshold)],
            )
            if len(parts) > 1:
                found[name]["replicates"] = folds.get(name)
        return found

    def _columns(
        self,
        metric: Metric,
        parts: Sequence[Tested],
        joined: Tested,
        pool: Tested,
        folds: Floats | None,
        moves: Floats | None,
        baseline: Mask,
        fixed: Mask,
    ) -> Columns:
        """Return one metric's columns. Influences are from `parts`, whose pool is `joined`."""
        of, method = self._of, self._of.method
        if folds is None or metric.pooled:
            estimate = metric.score(pool.sample)[:, 0]
        else:  # A fold that lacks a stratum may be passed over. Any other gap would flatter.
            # So may one that lacks events or follow-up at a horizon.
            gaps = np.isnan(folds[:, of.whole]).any(axis=1) & (metric.horizon is None)
            estimate = np.where(gaps, np.nan, mean_defined(folds, 1).clip(*metric.limits))

        # Each fold, or site, is one observation.
        apart = np.zeros((len(estimate), 0))
        if folds is not None and method in ("corrected_t", "sites"):
            apart = centred(folds) / np.sqrt((~np.isnan(folds)).sum(axis=1, keepdims=True))
            apart *= np.sqrt(of.widening + (method == "sites"))
        if method == "corrected_t":
            influences = apart
        elif moves is not None:
            influences = np.hstack([apart, centred(moves) * np.sqrt(of.widening)])
        else:
            of_units = self._of_units(metric, [joined] if metric.pooled else parts, folds)
            influences = np.hstack([apart, _shortened(of_units) * np.sqrt(of.widening)])
            moves = self._bootstrap.linear_moves(of_units) if method == "single" else None
        if method == "patients" and fixed.any():  # No fold trains an existing score.
            influences[fixed] /= np.sqrt(of.widening)
            if metric.influence:  # The textbook's estimate and error, from all rows at once.
                estimate[fixed] = metric.score(pool.sample)[fixed, 0]
                influences[fixed] = _shortened(self._of_units(metric, [pool], None))[fixed]
        error = np.linalg.norm(np.nan_to_num(influences, copy=False), axis=1).round(12)

        size, floored = self._effective_size(metric, pool, estimate, error)
        if method == "single":
            method = metric.influence_method if metric.influence else "bootstrap"
        names = np.full(len(estimate), method, dtype=object)
        if of.method in ("single", "corrected_t"):  # The textbook's interval, where that holds.
            names[floored] = f"{method}_wilson"
            size = np.where(floored, size, np.nan)
        elif floored.any():  # Differences need the floor too. Scaling keeps the pairing.
            share, slope = metric.share(estimate)
            middle = (share * size + 2) / (size + 4)
            least = np.sqrt(middle * (1 - middle) / size) / slope
            influences *= np.where(floored & (error > 0), np.fmax(least / error, 1), 1)[:, None]
        if metric.reads != "values":  # What the baseline scores by definition is not estimated.
            names[baseline & (error == 0)] = "exact"
        columns = {
            "estimate": estimate,
            "method": names.tolist(),
            "std_error": np.where(np.isnan(estimate), np.nan, error),
            "df": of.df,
            "effective_size": size,
            "lowest": metric.lowest,
            "highest": metric.highest,
            "horizon": metric.horizon,
            "influences": influences.astype(np.float32),
            "replicates": None,
        }
        if moves is not None and len(parts) == 1:
            # Of a metric without a unit, six decimals are plenty, and take a third of the space.
            columns["replicates"] = moves.round(12 if metric.highest is None else 6)
        return columns | (self._proportion(metric, pool) if metric.trials else {})

    def _of_units(self, metric: Metric, parts: Sequence[Tested], folds: Floats | None) -> Floats:
        """Return each unit's influence by the metric's own formula, as configs by units."""
        assert metric.influence
        of, each = self._of, []
        values = np.zeros((1, 1)) if folds is None or metric.pooled else folds[:, : len(parts)]
        # A fold's own mean hides a part of its patients' spread, and all of a lone patient's.
        apart = (values - mean_defined(values, axis=1)[:, None]) / max(len(of.sizes) - 1, 1)
        apart *= not of.by_site  # There the spread between sites is added whole.
        for position, part in enumerate(parts):
            strata = of.strata[part.rows]
            rows = (
                metric.influence(part.sample) + apart[:, [position]] / np.bincount(strata)[strata]
            )
            each.append(rows * np.sqrt(1 + 1 / np.maximum(of.rows_tested[strata] - 1, 1)))
        defined = (~np.isnan(values)).sum(axis=1, keepdims=True)
        units = np.concatenate([part.units for part in parts])
        return sum_by_unit(np.nan_to_num(np.hstack(each) / defined), units)

    def _effective_size(
        self, metric: Metric, pool: Tested, estimate: Floats, error: Floats
    ) -> tuple[Floats, Mask]:
        """Return how many independent trials each estimate is worth, and where it needs a floor."""
        if metric.floor is None or metric.trials:
            return np.full(len(estimate), np.nan), np.zeros(len(estimate), bool)
        of, (share, slope) = self._of, metric.share(estimate)
        size = np.where(error > 0, share * (1 - share) / (error * slope) ** 2, np.inf)
        floored = (error == 0) | (size == 0)
        if of.method != "corrected_t":
            floored |= size * np.minimum(share, 1 - share) < FEWEST_EVENTS
            if metric.events:
                floored |= metric.events(pool.sample)[:, 0] / of.repeats * of.reach < FEWEST_EVENTS
        most = metric.floor * of.fewest
        size = np.where(floored & ~((size > 0) & (size < most)), most, size)
        return size, floored | (of.method == "single" and of.fewest < FEWEST_IN_A_STRATUM)

    def _proportion(self, metric: Metric, pool: Tested) -> Columns:
        """Return the counts behind Clopper and Pearson's interval."""
        assert metric.trials
        of, right = self._of, pool.sample.predicted == pool.sample.actual
        tried = np.broadcast_to(metric.trials(pool.sample), right.shape)
        k, n = (each.sum(axis=1) / of.repeats * of.reach for each in (tried & right, tried))
        columns = {"successes": k, "trials": n, "effective_size": n, "std_error": np.nan}
        weighted = pool.sample.row_weights is not None
        if not (of.grouped or of.by_site or weighted):
            return columns | {"method": "clopper_pearson", "df": None}
        # Over all sites, the site is the unit: its patients are alike in ways that others' are not.
        units = pool.sample.parts if of.by_site and pool.sample.parts is not None else pool.units
        effects, groups, weights = [], [], tried * pool.sample.weights[:, 0]
        weights *= (tried.sum(axis=1) / weights.sum(axis=1))[:, None]  # A mean of 1 in the trials.
        for repeat in np.unique(pool.repeats)[of.influential]:
            rows = pool.repeats == repeat
            hits, tries = (sum_by_unit(w[:, rows], units[rows]) for w in (weights * right, weights))
            effects.append(_design_effect(hits, tries, weighted))
            groups.append((tries > 0).sum(axis=1))
        return columns | {
            "method": "clopper_pearson_grouped",
            "effective_size": n / mean_defined(np.array(effects)),
            "df": np.maximum(np.mean(groups, axis=0).astype(int) - 1, 1),
        }


def _shortened(influences: Floats) -> Floats:
    """Return at most `MOST_INFLUENCES` for each config, with the same sum of squares."""
    units = influences.shape[1]
    if units <= MOST_INFLUENCES:
        return influences
    signs = np.random.default_rng(0).choice([-1, 1], units)
    short = sum_by_unit(influences * signs, np.arange(units) % MOST_INFLUENCES)
    scale = np.linalg.norm(influences, axis=1) / np.linalg.norm(short, axis=1)
    return np.asarray(short * np.nan_to_num(scale)[:, None])


def _design_effect(successes: Floats, trials: Floats, weighted: bool) -> Floats:
    """Return how many times the groups or weights raise a proportion's variance."""
    total, groups = trials.sum(axis=1), (trials > 0).sum(axis=1)
    share = successes.sum(axis=1) / total
    between = ((successes - share[:, None] * trials) ** 2).sum(axis=1) * groups / (groups - 1)
    binomial = total * share * (1 - share)
    # Few errors say little of how errors cluster. So one more is counted, of the worst kind,
    # in which a group's rows are all alike.
    worst = (trials**2).sum(axis=1) / total
    effect = (between + worst**2) / (binomial + worst)
    most = trials.max(axis=1) if weighted else worst  # The errors may have the heavy weights.
    return np.asarray(np.where(groups > 1, np.clip(effect, 1, most), worst))
