"""A resampler with nothing to do changes nothing."""

import numpy as np
import pytest
from imblearn.over_sampling import ADASYN

from bench.engine.fitting import _prepare
from bench.plan.parts import RowSet, Split
from bench.steps.catalogue import RESAMPLERS
from tests.steps.fits import inputs_of, pipeline
from tests.study import patients

pytestmark = pytest.mark.filterwarnings("ignore")


def counts_after(values, labels, *resampler):
    split = Split(RowSet.of(np.arange(len(labels)), len(labels)), {})
    steps = pipeline("logistic", resampler=resampler)
    stage = _prepare(inputs_of(values, labels), split, steps, 0)
    return np.bincount(stage.state.y).tolist()


@pytest.mark.parametrize("name", [name for name, entry in RESAMPLERS.items() if entry.target])
@pytest.mark.parametrize("cases", [100, 99, 97])
@pytest.mark.parametrize("params", [{}, {"sampling_strategy": 0.5}])
def test_nearly_balanced_classes_stay_so(name, cases, params):
    after = counts_after(*patients(200, minority=cases / 200), name, params)
    if name in ("smote_enn", "smote_tomek"):  # They still clean.
        assert min(after) > 0 and sum(after) < 200
    elif params or name == "adasyn":
        assert after == [200 - cases, cases]
    else:
        assert after == pytest.approx([100, 100], abs=8)  # k-means SMOTE rounds up in each cluster.


def test_adasyn_still_fills_a_rare_class_beside_two_balanced_ones():
    values, labels = patients(230, signal=0)[0], np.repeat([0, 1, 2], [101, 99, 30])
    _, expected = ADASYN(sampling_strategy={2: 101}).fit_resample(values, labels)
    assert counts_after(values, labels, "adasyn", {}) == np.bincount(expected).tolist()
