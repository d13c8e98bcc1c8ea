"""Choose the probability threshold above which the predicted class is the positive one."""

import numpy as np

from bench.arrays import Floats, Ints
from bench.decide.inner import FoldFailed, OutOfFold
from bench.metrics import default_predictions
from bench.plan.configs import Threshold

_ROUNDING = 1e-12


def predicted_classes(probabilities: Floats, threshold: float | None) -> Ints:
    """Return each row's predicted class: by the threshold, or else the most probable one."""
    if threshold is None:
        return default_predictions(probabilities)
    return (probabilities[:, 1] > threshold).astype(np.int64)


def choose_threshold(threshold: Threshold, inner: OutOfFold) -> float:
    """Return the probability threshold that is best on out-of-fold predictions.

    `threshold.rule` names the criterion, such as Youden's index or a required sensitivity. The
    threshold lies halfway between two neighbouring predictions, and the lowest wins a tie.
    """
    risks, positive = inner.outputs[:, 1], inner.outcome.y == 1
    if not inner.outcome.varies:
        raise FoldFailed(
            "the training rows held out for choosing a threshold have only one class. "
            "Add rows of the rarer class, or use a fixed threshold such as 0.5"
        )
    seen, tied = np.unique_inverse(risks)
    below_all = seen[0] / 2 if seen[0] / 2 > 0 else -_ROUNDING
    cuts = np.concatenate([[below_all], (seen + np.append(seen[1:], 1.0)) / 2])
    each = (np.bincount(tied, inner.outcome.shares * own) for own in (positive, ~positive))
    passed = np.searchsorted(seen, cuts, side="right")
    missed, cleared = (np.append(0, weights.cumsum())[passed] for weights in each)
    found, alarms = missed[-1] - missed, cleared[-1] - cleared
    sensitivity, specificity = found / missed[-1], cleared / cleared[-1]
    required = threshold.value - _ROUNDING
    merits = {
        "accuracy": (found + cleared) / len(risks),
        "youden": sensitivity + specificity,
        "f1": 2 * found / (2 * found + missed + alarms),
        "sensitivity": np.where(sensitivity >= required, specificity, -1),
        "specificity": np.where(specificity >= required, sensitivity, -1),
        "cost": -(threshold.value * missed + alarms) / len(risks),
    }[threshold.rule]
    return float(cuts[np.argmax(merits >= merits.max() - _ROUNDING)])
