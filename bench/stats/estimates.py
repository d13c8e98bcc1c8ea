"""The one estimator of every metric, for a board, a site or a subgroup.

An estimate's influences are numbers whose squares sum to its variance. Those of two configs are
paired, so their differences give the variance of the configs' difference. Confidence intervals,
tests, the leaderboard's marks and the winner's correction all start from them.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from bench.arrays import Floats, Mask
from bench.metrics import Metric
from bench.stats.influences import Influences
from bench.stats.intervals import symmetric_limits, t_quantile, widest, wilson_limits
from bench.stats.partition import MAX_DF, MIN_PATIENTS, Partition, effective_count
from bench.stats.proportions import proportion_columns
from bench.stats.tested import Tested, mean_defined, shares_of_defined

Columns = dict[str, Any]  # Each is one value for all configs, or an array with one for each.

# An estimate rests on too few patients for its own variance when it amounts to fewer errors or
# successes than this, the usual rule for a normal approximation.
MIN_EVENTS = 5


@dataclass(frozen=True, eq=False)
class ConfigKinds:
    """Marks the configs whose scores training does not affect."""

    baseline: Mask
    fixed_classes: Mask  # Existing scores at a fixed threshold.
    fixed_risks: Mask  # Existing scores, at any threshold.

    def fixed(self, metric: Metric) -> Mask:
        """Return the configs whose value of this metric no fold trains."""
        return self.fixed_risks if metric.ignores_threshold else self.fixed_classes


class Estimator:
    """Estimates the partition's metrics from several configs' predictions for each of its parts."""

    def __init__(
        self,
        partition: Partition,
        parts: Sequence[Tested],
        kinds: ConfigKinds,
        fold_values: Mapping[str, Floats],
    ) -> None:
        """`fold_values` has those metrics that are known already, each as configs by parts."""
        self._of, self._kinds, self._pool = partition, kinds, Tested.pool(parts)
        samples = [part.sample for part in parts]
        self._folds = {
            name: np.hstack([metric.score(sample) for sample in samples])
            for name, metric in partition.metrics.items()
            if name not in fold_values and (not metric.pooled or partition.method == "corrected_t")
        } | dict(fold_values)
        self._weights = {
            name: partition.part_weights(metric, samples)
            for name, metric in partition.metrics.items()
        }
        self._shrinks = {
            name: np.column_stack([metric.shrink(sample) for sample in samples])
            for name, metric in partition.metrics.items()
            if metric.shrink and len(parts) > 1
        }
        self._influences = Influences(partition, parts, self._pool, self._weights, self._shrinks)

    def estimate(self) -> dict[str, Columns]:
        """Return each metric's columns, as the warehouse stores them."""
        return {name: self._columns(metric) for name, metric in self._of.metrics.items()}

    def _columns(self, metric: Metric) -> Columns:
        of, fixed = self._of, self._kinds.fixed(metric)
        folds = self._folds.get(metric.name)
        if folds is not None and metric.name in self._shrinks:
            folds = 1 - (1 - folds) * self._shrinks[metric.name]
        estimate = self._point_estimate(metric, folds)
        influences, bootstrap_moves = self._influences.of(metric, estimate, folds)
        if of.method == "patients":
            influences[fixed] /= np.sqrt(of.widening)
        error = np.linalg.norm(influences, axis=1).round(12)
        if metric.model_error and of.method != "corrected_t":
            error = np.fmax(error, self._least_error(metric))
            influences = _raised_to(influences, error)
        if of.method != "corrected_t" and metric.reads == "calls":
            # Only the interval is widened further: two configs' predicted classes move together.
            error *= np.where(fixed, 1, np.sqrt(of.further_widening))

        size, floored = self._effective_size(metric, estimate, error)
        method = of.method
        if method == "single":
            method = metric.influence_method if metric.influence else "bootstrap"
        methods = np.full(len(estimate), method, dtype=object)
        if of.method in ("single", "corrected_t"):  # The textbook's interval, where that holds.
            methods[floored] = f"{method}_wilson"
            size = np.where(floored, size, np.nan)
        elif floored.any():  # Differences need the floor too.
            share, slope = metric.share(estimate)
            middle = (share * size + 2) / (size + 4)
            least = np.sqrt(middle * (1 - middle) / size) / slope
            influences = _raised_to(influences, np.where(floored, least, 0))
        # What the baseline scores by definition is not estimated.
        exact = self._kinds.baseline & (error == 0) & (metric.reads != "values")
        methods[exact] = "exact"
        low, high = np.where(exact, estimate, self._limits(metric, estimate, error, size))
        columns = {
            "estimate": estimate,
            "ci_low": low,
            "ci_high": high,
            "method": methods.tolist(),
            "std_error": np.where(np.isnan(estimate), np.nan, error),
            "df": of.df,
            "effective_size": size,
            "lowest": metric.lowest,
            "highest": metric.highest,
            "horizon": metric.horizon,
            "influences": influences.astype(np.float32),
            "replicates": self._replicates(metric, bootstrap_moves),
        }
        if metric.trials:
            return columns | proportion_columns(of, metric, self._pool, fixed)
        return columns

    def _point_estimate(self, metric: Metric, folds: Floats | None) -> Floats:
        if folds is None or metric.pooled:
            return metric.score(self._pool.sample)[:, 0]
        # A fold that lacks a stratum, or events or follow-up at a horizon, is passed over. To pass
        # over any other undefined fold would flatter the config.
        undefined = np.isnan(folds[:, self._of.has_all_strata]).any(axis=1)
        mean = mean_defined(folds, self._weights[metric.name]).clip(*metric.limits)
        return np.where(undefined & (metric.horizon is None), np.nan, mean)

    def _least_error(self, metric: Metric) -> Floats:
        """Return the model's standard error where few patients carry the estimate, and else 0."""
        assert metric.model_error
        of = self._of
        error, carrying = metric.model_error(self._pool.sample)
        variance = max(of.widening, 1) * error**2 / of.patients(np.ones(1))
        return np.where(of.patients(carrying) < MIN_PATIENTS, np.sqrt(variance), 0)

    def _effective_size(
        self, metric: Metric, estimate: Floats, error: Floats
    ) -> tuple[Floats, Mask]:
        """Return how many independent trials each estimate is worth, and where it needs a floor."""
        if metric.floor is None or metric.trials:
            return np.full(len(estimate), np.nan), np.zeros(len(estimate), bool)
        of, (share, slope) = self._of, metric.share(estimate)
        size = np.where(error > 0, share * (1 - share) / (error * slope) ** 2, np.inf)
        floored = (error == 0) | (size == 0)
        if of.method != "corrected_t":
            floored |= size * np.minimum(share, 1 - share) < MIN_EVENTS
            if metric.events:
                floored |= of.patients(metric.events(self._pool.sample)[:, 0]) < MIN_EVENTS
        most = metric.floor * of.smallest_stratum
        size = np.where(floored & ~((size > 0) & (size < most)), most, size)
        return size, floored | (of.method == "single" and of.smallest_stratum < MIN_PATIENTS)

    def _limits(self, metric: Metric, estimate: Floats, error: Floats, size: Floats) -> Floats:
        """Return the lower and the upper confidence limits."""
        of, quantile = self._of, t_quantile(self._of.df)
        margin = quantile * error
        if metric.rows_carrying and of.method in ("patients", "single"):
            carrying = of.patients(metric.rows_carrying(self._pool.sample))
            each_df = np.nan_to_num(carrying - 1, nan=MAX_DF).clip(2, MAX_DF).astype(int)
            margin = np.fmax(margin, error * [t_quantile(df) for df in each_df.tolist()])
        symmetric = symmetric_limits(metric, estimate, margin)
        if metric.floor is not None:
            wilson = wilson_limits(metric, estimate, size, quantile)
            is_textbook = of.method in ("single", "corrected_t")
            return widest(wilson, symmetric if is_textbook else np.array([estimate, estimate]))
        if metric.expected_events:  # With no event at all, the limit is Poisson's exact one.
            weights = self._pool.sample.weights[:, 0]
            patients = of.patients(np.array(effective_count(weights)))
            expected = metric.expected_events(self._pool.sample)[:, 0] * patients
            symmetric[1] = np.where(estimate == 0, -np.log(0.025) / expected, symmetric[1])
        if np.ptp(self._pool.units) == 0:  # One patient shows no variance.
            return np.full(symmetric.shape, np.nan)
        return symmetric

    def _replicates(self, metric: Metric, bootstrap_moves: Floats | None) -> Floats | None:
        """Return what the views' t-tests over folds, or their bootstrap test, are made from."""
        of = self._of
        if len(of.rows) == 1:
            assert bootstrap_moves is not None
            # Of a metric without a unit, six decimals are plenty, and take a third of the space.
            return bootstrap_moves.round(12 if metric.highest is None else 6)
        folds = self._folds.get(metric.name)
        if folds is None or not (of.weighs_parts and of.method == "corrected_t"):
            return folds
        # There the t-test is the default, so the plain mean of these must be the weighted one.
        weights = self._weights[metric.name]
        mean = mean_defined(folds, weights)[:, None]
        relative = shares_of_defined(folds, weights) / shares_of_defined(folds)
        return np.asarray(mean + relative * (folds - mean))


def _raised_to(influences: Floats, least_error: Floats) -> Floats:
    """Scale each config's influences up to a standard error. Scaling keeps them paired."""
    error = np.linalg.norm(influences, axis=1)
    factor = np.where(error > 1e-12, np.fmax(least_error / error, 1), 1)
    return np.asarray(influences * factor[:, None])
