import numpy as np
import pytest
from sklearn.neighbors import KNeighborsClassifier

from bench.steps import neighbours
from tests.study import patients

KINDS = {
    "continuous": lambda values: values,
    "few values": lambda values: values.round() / 3,
    "far from zero": lambda values: values.round(1) + 1e6,
    "wide": lambda values: np.tile(values.round(), 4) / 7,
}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("seed", range(3))
def test_every_k_equals_a_fit_of_its_own_whatever_ties(kind, seed):
    values, labels = patients(seed=seed, classes=2 + seed % 2)
    values, train = KINDS[kind](values), np.random.default_rng(seed).integers(100, size=100)
    search = neighbours.NeighbourSearch(KNeighborsClassifier(100), values[train], labels[train])
    for k in (1, 2, 5, 14, 60, 99, 100):
        alone = KNeighborsClassifier(k).fit(values[train], labels[train])
        for rows in (values[100:], values[100:101], values[:3]):
            assert np.array_equal(search.predict_proba(k, rows), alone.predict_proba(rows))


def test_copies_of_rows_need_no_second_search(monkeypatch):
    values, labels = patients()
    monkeypatch.setattr(neighbours, "clone", None)
    train = np.tile(np.arange(100), 3)
    search = neighbours.NeighbourSearch(KNeighborsClassifier(9), values[train], labels[train])
    assert search.predict_proba(4, values[100:]).shape == (50, 2)
