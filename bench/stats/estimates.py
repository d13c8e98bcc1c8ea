"""Estimate each metric with its confidence interval, for all test rows, a site or a subgroup.

An estimate's "influences" are the contributions of patients, sites or folds to its error, scaled so
that their squares sum to its variance. Those of two configs are paired, so their differences give
the variance of the configs' difference. Confidence intervals, tests, the leaderboard's marks and
the correction of the winner's score all start from them.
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

# With fewer errors or successes than this, the normal approximation is not trusted, and the
# confidence interval is at least as wide as Wilson's.
MIN_EVENTS = 5


@dataclass(frozen=True, eq=False)
class ConfigKinds:
    """Masks of the configs that are special: the baseline, and scores that need no training."""

    baseline: Mask
    fixed_classes: Mask  # Existing scores at a fixed threshold.
    fixed_risks: Mask  # Existing scores, at any threshold.

    def fixed(self, metric: Metric) -> Mask:
        """Return a mask of the configs whose value of this metric does not depend on training."""
        return self.fixed_risks if metric.ignores_threshold else self.fixed_classes


class Estimator:
    """Computes each metric's estimate and confidence interval from configs' test predictions."""

    def __init__(
        self,
        partition: Partition,
        parts: Sequence[Tested],
        kinds: ConfigKinds,
        fold_values: Mapping[str, Floats],
    ) -> None:
        """`fold_values` has any metrics that were already scored, each as configs by test folds."""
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
        influences, deviations = self._influences.of(metric, estimate, folds)
        if of.method == "patients":
            influences[fixed] /= np.sqrt(of.widening)
        error = np.linalg.norm(influences, axis=1).round(12)
        if metric.model_error and of.method != "corrected_t":
            error = np.fmax(error, self._min_std_error(metric))
            influences = _raised_to(influences, error)
        if of.method != "corrected_t" and metric.reads == "calls":
            # This widens only the interval, and not differences between configs, as the training
            # rows shift all configs' predicted classes alike.
            error *= np.where(fixed, 1, np.sqrt(of.further_widening))

        size, floored = self._effective_size(metric, estimate, error)
        method = of.method
        if method == "single":
            method = metric.influence_method if metric.influence else "bootstrap"
        methods = np.full(len(estimate), method, dtype=object)
        # These keep the standard interval where they can.
        if of.method in ("single", "corrected_t"):
            methods[floored] = f"{method}_wilson"
            size = np.where(floored, size, np.nan)
        elif floored.any():  # Differences between configs get the same minimum standard error.
            share, slope = metric.share(estimate)
            middle = (share * size + 2) / (size + 4)
            least = np.sqrt(middle * (1 - middle) / size) / slope
            influences = _raised_to(influences, np.where(floored, least, 0))
        # A baseline's score that holds by definition, such as an AUC of 0.5, has no uncertainty.
        exact = self._kinds.baseline & (error == 0) & (metric.reads != "values")
        methods[exact] = "exact"
        low, high = np.where(exact, estimate, self._limits(metric, estimate, error, size))
        if of.method == "corrected_t" and metric.floor is None:
            assert folds is not None
            # A value that only one fold has shows no variance.
            is_lone = (~np.isnan(folds)).sum(axis=1) < 2
            low, high, error = np.where(is_lone, np.nan, [low, high, error])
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
            "replicates": self._replicates(metric, deviations),
        }
        if metric.trials:
            return columns | proportion_columns(of, metric, self._pool, fixed)
        return columns

    def _point_estimate(self, metric: Metric, folds: Floats | None) -> Floats:
        if folds is None or metric.pooled:
            return metric.score(self._pool.sample)[:, 0]
        # The mean skips a fold that lacks a class, or lacks events or follow-up at a horizon.
        # Skipping any other fold where the metric is undefined would flatter the config.
        undefined = np.isnan(folds[:, self._of.has_all_strata]).any(axis=1)
        mean = mean_defined(folds, self._weights[metric.name]).clip(*metric.limits)
        return np.where(undefined & (metric.horizon is None), np.nan, mean)

    def _min_std_error(self, metric: Metric) -> Floats:
        """Return a lower bound for the standard error of a calibration slope.

        Where only a few patients determine the slope, the sandwich estimate is too small, so the
        bound is the model-based standard error. Elsewhere it is 0.
        """
        assert metric.model_error
        of = self._of
        error, carrying = metric.model_error(self._pool.sample)
        variance = max(of.widening, 1) * error**2 / of.patients(np.ones(1))
        return np.where(of.patients(carrying) < MIN_PATIENTS, np.sqrt(variance), 0)

    def _effective_size(
        self, metric: Metric, estimate: Floats, error: Floats
    ) -> tuple[Floats, Mask]:
        """Return each estimate's effective sample size, and whether it needs Wilson's interval.

        The effective size is the number of trials at which a proportion would be as precise.
        Wilson's interval is needed where there are too few errors or events for a normal
        approximation.
        """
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
        is_of_patients = of.method in ("patients", "single")
        if metric.expected_events and is_of_patients and not of.grouped:
            # A count of events implies its own variance, so few events leave it no less certain.
            quantile = min(quantile, t_quantile(MIN_PATIENTS - 1))
        margin = np.tile(quantile * error, (2, 1))
        if metric.rows_carrying and is_of_patients:
            # Rare large errors are mostly missed by a sample, so only the upper limit is at risk.
            carrying = of.patients(metric.rows_carrying(self._pool.sample))
            each_df = np.nan_to_num(carrying - 1, nan=MAX_DF).clip(2, MAX_DF).astype(int)
            margin[1] = np.fmax(margin[1], error * [t_quantile(df) for df in each_df.tolist()])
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

    def _replicates(self, metric: Metric, deviations: Floats | None) -> Floats | None:
        """Return the values that the SQL views' paired tests use, with a row for each config.

        They are the scores in each fold or, on a single test set, the bootstrap deviations.
        """
        of = self._of
        if len(of.rows) == 1:
            assert deviations is not None
            # For a bounded metric, six decimals are plenty, and take a third of the space.
            return deviations.round(12 if metric.highest is None else 6)
        folds = self._folds.get(metric.name)
        if folds is None or not (of.weighs_parts and of.method == "corrected_t"):
            return folds
        # There the t-test is the default, so the plain mean of these must be the weighted one.
        weights = self._weights[metric.name]
        mean = mean_defined(folds, weights)[:, None]
        relative = shares_of_defined(folds, weights) / shares_of_defined(folds)
        return np.asarray(mean + relative * (folds - mean))


def _raised_to(influences: Floats, least_error: Floats) -> Floats:
    """Scale up each config's influences until its standard error is at least `least_error`.

    The standard error is the influences' Euclidean norm. Scaling keeps the configs' correlations.
    """
    error = np.linalg.norm(influences, axis=1)
    factor = np.where(error > 1e-12, np.fmax(least_error / error, 1), 1)
    return np.asarray(influences * factor[:, None])
