import numpy as np
import pytest
from sklearn.base import clone
from sklearn.ensemble import GradientBoostingClassifier

from bench.steps import boosting
from tests.study import patients


@pytest.mark.parametrize("seed", range(12))
def test_boosting_equals_the_librarys_bit_for_bit(seed):
    random = np.random.default_rng(seed)
    values, labels = patients([60, 400][seed % 2], seed=seed, signal=[1, 6][seed % 3 == 0])
    model = GradientBoostingClassifier(
        n_estimators=50,
        learning_rate=[0.1, 1.0][random.integers(2)],
        subsample=0.6 if seed & 2 else 1.0,
        max_depth=[1, 3, None][random.integers(3)],
        max_features=[None, "sqrt"][random.integers(2)],
        min_samples_leaf=int(random.integers(1, 6)),
        ccp_alpha=[0.0, 1e-4][random.integers(2)],
        random_state=seed,
    )
    weights = random.random(len(labels)) + 0.1 if seed & 4 else None
    given = clone(model)
    ours = boosting.fit_boosting(given, values, labels, weights)
    model.fit(values, labels, weights)
    assert ours is not given  # So the library did not take over.
    new = patients(seed=99)[0]
    assert np.array_equal(ours.predict_proba(new), model.predict_proba(new))
    assert np.array_equal(ours.feature_importances_, model.feature_importances_)


def test_the_library_takes_over_if_its_first_trees_ever_differ(monkeypatch):
    monkeypatch.setattr(boosting, "logit", lambda prior: 0.0)
    model = GradientBoostingClassifier(n_estimators=9, random_state=0)
    assert boosting.fit_boosting(model, *patients(), None) is model
    assert len(model.estimators_) == 9
