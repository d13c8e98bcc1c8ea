"""The metrics that the warehouse stores, and what is known of each."""

import numpy as np

from bench.arrays import Floats, Ints, Mask
from bench.decide.metrics import METRICS, Scorer, weight_above

# They show what a resampler does to a classifier of two classes, and rank nothing.
EXTRAS = ("matched_specificity", "calibration_bias")


def stored_metrics(classes: int) -> tuple[str, ...]:
    return METRICS + EXTRAS if classes == 2 else METRICS


def proportions(classes: int) -> tuple[str, ...]:
    """The metrics that are a count of successes among trials."""
    return ("accuracy", "sensitivity", "specificity", "precision", "npv")[
        : 5 if classes == 2 else 1
    ]


def trials_of(metric: str, labels: Ints, predicted: Ints) -> Mask:
    """Which rows are a proportion's trials. Those that are classed rightly are its successes."""
    if metric == "accuracy":
        return np.ones(predicted.shape, dtype=bool)
    of = labels if metric in ("sensitivity", "specificity") else predicted
    return np.broadcast_to(of == int(metric in ("sensitivity", "precision")), predicted.shape)


def limits(metric: str, classes: int) -> tuple[float, float | None]:
    if metric == "log_loss":
        return 0.0, None
    lowest = -1.0 if metric in ("mcc", "calibration_bias") else 0.0
    return lowest, 2.0 if metric == "brier" and classes > 2 else 1.0


def effective_size(metric: str, estimate: Floats, sizes: Floats, called: Floats) -> Floats:
    """How many independent trials an estimate is worth. It sets an interval's least width.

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


def measure(scorer: Scorer, metric: str, sensitivity: float) -> Floats:
    """Candidates by weightings."""
    if metric not in EXTRAS:
        return scorer.score(metric)
    risks, positive, weights = scorer.probabilities[..., 1], scorer.labels == 1, scorer.weights
    if metric == "calibration_bias":
        return np.asarray((risks - positive) @ weights / weights.sum(axis=0))
    cuts, ours, theirs = risks[:, positive], weights[positive], weights[~positive]
    found = weight_above(cuts, ours, cuts, ties=1) / ours.sum(axis=0)
    cleared = 1 - weight_above(risks[:, ~positive], theirs, cuts, ties=1) / theirs.sum(axis=0)
    best = np.where(found >= sensitivity - 1e-12, cleared, -1).max(axis=1, initial=-1)
    return np.where(best > -1, np.maximum(best, 0), np.nan)
