"""Single fits, without a suite around them."""

import numpy as np

from bench.engine.fitting import refit
from bench.memo import no_memo
from bench.outcomes import Classes
from bench.plan.parts import RowSet
from bench.steps.code import Fingerprinter
from bench.steps.inputs import Inputs
from bench.steps.setting import Pipeline, Setting


def pipeline(model, params=(), task="classification", **steps):
    """A step is a name, or a name and its parameters."""
    code = Fingerprinter(())
    given = {axis: (step, {}) if isinstance(step, str) else step for axis, step in steps.items()}
    before = [
        Setting.of(a, *step, code, no_memo)
        for a, step in {"imputer": ("median", {}), **given}.items()
    ]
    last = Setting.of("model", model, dict(params), code, no_memo, task=task)
    return Pipeline(tuple(before), last)


def inputs_of(values, labels, weights=None, **more):
    outcome = Classes(labels, tuple(map(str, range(labels.max() + 1))), weights)
    return Inputs.of(values, outcome, 42, **more)


def fitted(values, labels, *model, groups=None, **steps):
    inputs = inputs_of(values, labels, groups=groups)
    return refit(inputs, RowSet.of(np.arange(len(labels)), len(labels)), pipeline(*model, **steps))
