"""The least width of an interval for classes."""

import numpy as np

from bench.arrays import Floats


def effective_size(metric: str, estimate: Floats, sizes: Floats, called: Floats) -> Floats:
    """Return how many independent trials an estimate is worth.

    `sizes` has the rows of each class. `called` has, for each config, the share of the rows that
    it gave to each class.
    """
    total, present = sizes.sum(), sizes[sizes > 0]
    of_class_mean = len(present) ** 2 / (1 / present).sum()
    size: Floats | float
    if metric == "roc_auc":
        # Hanley and McNeil's variance as Newcombe made it symmetric; each class against the rest.
        ours = present[:1] if len(present) == 2 else present
        spread = (1 - estimate) / (2 - estimate) + estimate / (1 + estimate)
        pairs = len(ours) ** 2 / (1 / (ours * (total - ours))).sum()
        size = pairs / (1 + (total / 2 - 1) * spread)
    elif metric == "average_precision" and len(sizes) == 2:
        size = sizes[1] * (1 + estimate) / 2  # A small fold overstates a low one.
    elif metric == "f1" and len(sizes) == 2:
        # F1 is a function of a true proportion, tp / (tp + fn + fp), with at least these trials.
        size = 2 * sizes[1] / (2 - estimate) ** 2
    elif metric.startswith("f1"):  # The same at its least, class by class.
        size = (total if metric == "f1_weighted" else of_class_mean) / 2
    elif metric == "mcc":
        size = of_class_mean * (1 + np.abs(estimate)) / 2
    elif metric.startswith("precision"):
        weights = sizes / total if metric == "precision_weighted" else (sizes > 0) / len(present)
        size = 1 / np.nansum(weights**2 / (called * total), axis=1) / 2
    elif metric in ("brier", "log_loss", "recall_weighted"):
        # Stratified folds hide that the prevalence is uncertain too. Log loss has a long tail.
        size = total / 2 if metric == "log_loss" else total
    else:
        size = of_class_mean
    return np.full(len(estimate), size)
