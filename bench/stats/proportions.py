"""The successes, trials and effective sample size of a proportion, such as sensitivity.

The views give Clopper and Pearson's interval at that effective size (Korn and Graubard).
"""

from functools import partial
from typing import Any

import numpy as np

from bench.arrays import Floats, Ints, Mask
from bench.metrics import Metric
from bench.stats.intervals import t_quantile
from bench.stats.partition import MAX_DF, Partition
from bench.stats.tested import Tested, mean_defined, sum_by_unit


def proportion_columns(of: Partition, metric: Metric, pool: Tested, fixed: Mask) -> dict[str, Any]:
    """Return each config's successes, trials and effective size.

    `fixed` marks the configs that no fold trains, whose variance is not widened.
    """
    assert metric.trials
    right = pool.sample.predicted == pool.sample.actual
    tried = np.broadcast_to(metric.trials(pool.sample), right.shape)
    successes, trials = (of.patients(each.sum(axis=1)) for each in (tried & right, tried))
    widening = np.where(fixed, 1.0, of.class_widening)

    clustered, weighted = of.grouped or of.by_site, pool.sample.row_weights is not None
    weights = tried * pool.sample.weights[:, 0]
    weights *= (tried.sum(axis=1) / weights.sum(axis=1))[:, None]  # A mean of 1 in the trials.
    design_effect = partial(_design_effect, of, pool, weights, right)
    of_rows = np.fmax(design_effect(pool.rows), 1) if weighted else np.ones(len(right))
    of_clusters = of_rows
    if of.grouped:
        of_clusters = np.fmax(of_clusters, design_effect(pool.units, of.clustering))
    if of.by_site:
        assert pool.sample.parts is not None
        of_clusters = np.fmax(of_clusters, design_effect(pool.sample.parts, 1.0, of.parts_df))
    # What training adds to the variance grows only in part with the clustering of the test rows.
    inflation = of_clusters + (widening - 1) * (of_clusters + 3 * of_rows) / 4
    return {
        "method": "clopper_pearson_grouped" if clustered or weighted else "clopper_pearson",
        "successes": successes,
        "trials": trials,
        "effective_size": trials / inflation,
        "std_error": np.nan,
        "ci_low": np.nan,
        "ci_high": np.nan,
    }


def _design_effect(
    of: Partition,
    pool: Tested,
    weights: Floats,
    right: Mask,
    units: Ints,
    clustering: float | None = None,
    max_df: int = MAX_DF,
) -> Floats:
    """Return a proportion's design effect: its cluster-robust variance over the binomial one.

    `right` marks the correct predictions, and `units` gives each row's cluster. A few errors say
    little about how errors cluster, so one more is added, with the design effect `clustering`. The
    variance is also inflated by the t distribution's allowance for few clusters. Without
    `clustering`, the units are single rows that differ only in weight.
    """
    effects = []
    for repeat in np.unique(pool.repeats)[of.influential]:
        rows = pool.repeats == repeat
        own = weights[:, rows]
        hits, tries = (sum_by_unit(each, units[rows]) for each in (own * right[:, rows], own))
        total = tries.sum(axis=1, keepdims=True)
        share = hits.sum(axis=1, keepdims=True) / total
        # A unit pulls the share towards itself, which hides that much of its own variance.
        between = np.nansum((hits - share * tries) ** 2 / (1 - tries / total).clip(1e-9), axis=1)
        of_weights = (own**2).sum(axis=1) / total[:, 0]
        if clustering is not None:
            each_df = ((tries > 0).sum(axis=1) - 1).clip(1, max_df)
            quantiles = [t_quantile(df) for df in each_df.tolist()]
            between *= (np.array(quantiles) / t_quantile(None)) ** 2
        binomial = (total * share * (1 - share))[:, 0]
        extra = of_weights * (clustering or 1)
        effects.append((between + of_weights * extra) / (binomial + of_weights))
    return mean_defined(np.transpose(effects))
