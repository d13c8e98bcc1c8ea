"""What is learnt from pooled inner predictions does not go flat when sites differ in prevalence."""

import numpy as np
import pytest
from sklearn.ensemble import StackingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from tests.study import Study, frame

SITES = np.repeat(np.arange(4), 60)
LABELS = (np.arange(240) % 60 < np.array([0, 18, 36, 54])[SITES]).astype(int)
VALUES = (np.random.default_rng(0).normal(size=(240, 2)) + 0.7 * LABELS[:, None]).round(4)


@pytest.fixture(scope="module", params=[("site", "sites"), ("fold_column", "kfold")], ids=str)
def study(tmp_path_factory, request):
    study, (key, kind) = Study(tmp_path_factory.mktemp("sites")), request.param
    study.run(
        frame(VALUES, LABELS, place=SITES),
        dataset={key: "place"},
        validation={"kind": kind},
        matrix={"model": ["logistic", "stack"], "calibration": ["none", "sigmoid", "isotonic"]},
        ensembles={"stack": {"kind": "stacking", "members": ["logistic", "naive_bayes"]}},
    )
    return study


@pytest.mark.parametrize("model", ["logistic", "stack"])
@pytest.mark.parametrize("calibration", ["sigmoid", "isotonic"])
def test_calibrated_risks_keep_their_spread_at_every_site(study, model, calibration):
    risks, plain = study.risks(f"{model} + {calibration}"), study.risks("logistic")
    assert (risks.reshape(4, -1).std(axis=1) > 0.7 * plain.reshape(4, -1).std(axis=1)).all()


def test_a_stack_equals_scikit_learns_on_stratified_folds(study):
    members = {"a": LogisticRegression(), "b": GaussianNB()}
    stack = StackingClassifier(
        [(name, make_pipeline(StandardScaler(), model)) for name, model in members.items()],
        cv=StratifiedKFold(5, shuffle=True, random_state=42),
    ).fit(VALUES[60:], LABELS[60:])
    assert study.risks("stack")[:60] == pytest.approx(stack.predict_proba(VALUES[:60])[:, 1])
