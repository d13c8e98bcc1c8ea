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


def _calibration_bias(sample: Sample) -> Floats:
    return sample.mean(sample.outputs[..., 1] - sample.actual)


_BRIER = Metric("brier", "Brier score", _brier, "values", "lowest", short="Brier")
METRICS = (
    replace(_BRIER, outcomes=(BINARY,)),
    replace(_BRIER, outcomes=(MULTICLASS,), highest=2.0),
    Metric("log_loss", "log loss", _log_loss, "values", "lowest", highest=None),
    Metric(
        "calibration_bias",
        "calibration bias",
        _calibration_bias,
        "values",
        lowest=-1.0,
        outcomes=(BINARY,),
        shown="nowhere",
    ),
)
