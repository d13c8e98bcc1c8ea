import numpy as np
import pytest
from sklearn.base import clone
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier

from bench.steps import forests
from tests.study import patients


@pytest.mark.parametrize("kind", [RandomForestClassifier, ExtraTreesClassifier])
@pytest.mark.parametrize("seed", range(8))
def test_a_forest_equals_the_librarys_bit_for_bit(kind, seed):
    random = np.random.default_rng(seed)
    values, labels = patients(seed=seed, classes=2 + seed % 2)
    model = kind(
        7,
        criterion=str(random.choice(["gini", "entropy"])),
        bootstrap=bool(seed & 2),
        max_depth=[None, 3][random.integers(2)],
        max_features=["sqrt", 0.8][random.integers(2)],
        min_samples_leaf=int(random.integers(1, 4)),
        random_state=seed,
    )
    weights = random.random(100) + 0.1 if seed & 4 else None
    ours = forests.fit_forest(clone(model), values[:100], labels[:100], weights)
    model.fit(values[:100], labels[:100], sample_weight=weights)
    assert isinstance(ours, forests.Forest)
    assert np.array_equal(ours.predict_proba(values), model.predict_proba(values))
    assert ours.feature_importances_ == pytest.approx(model.feature_importances_)


def test_the_library_takes_over_if_it_ever_seeds_its_trees_differently():
    class Reseeded(RandomForestClassifier):
        def fit(self, X, y, sample_weight=None):
            self.random_state += 1
            return super().fit(X, y, sample_weight)

    assert isinstance(forests.fit_forest(Reseeded(3, random_state=0), *patients(), None), Reseeded)
