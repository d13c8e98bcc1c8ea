"""Metrics of the predicted probabilities themselves."""

from dataclasses import replace

import numpy as np

from bench.arrays import Floats
from bench.metrics.metric import BINARY, MULTICLASS, Metric
from bench.metrics.sample import CLIP, Sample


def _brier(sample: Sample) -> Floats:
    errors = [(risks - positive) ** 2 for risks, positive in sample.one_against_rest()]
    return sample.mean(np.sum(errors, axis=0))


def _log_loss(sample: Sample) -> Floats:
    of_actual = sample.outputs[:, np.arange(len(sample.actual)), sample.actual]
    return sample.mean(-np.log(np.clip(of_actual, CLIP, 1 - CLIP)))


def _scaled_brier(sample: Sample) -> Floats:
    """Return the scaled Brier score: 1 - Brier / (the Brier score of predicting the prevalence)."""
    shares = np.array([sample.mean(positive) for _, positive in sample.one_against_rest()])
    useless = (shares * (1 - shares)).sum(axis=0)
    return np.where(useless > 1e-12, 1 - _brier(sample) / useless, np.nan)


_BRIER = Metric("brier", "Brier score", _brier, "values", "lowest", short="Brier", floor=3)
METRICS = (
    replace(_BRIER, outcomes=(BINARY,)),
    replace(_BRIER, outcomes=(MULTICLASS,), highest=2.0),
    Metric("log_loss", "log loss", _log_loss, "values", "lowest", highest=None),
    Metric(
        "scaled_brier", "scaled Brier score", _scaled_brier, "values", lowest=None,
        short="Scaled Brier", pooled=True, floor=None,
    ),
)  # fmt: skip
