import warnings

import numpy as np
import pytest
from sklearn.datasets import load_wine
from sklearn.preprocessing import scale

from bench.steps.catalogue import MODELS, default_candidates
from bench.steps.setting import Setting

TASK = "classification"
SHAPES = [(400, 13), (400, 2000), (3000, 13), (50_000, 13)]


@pytest.mark.parametrize("model", [name for name, entry in MODELS.items() if entry.search_space])
def test_every_candidate_learns_three_classes_without_a_warning(model):
    rows, labels = load_wine(return_X_y=True)
    rows, sizes = scale(rows), MODELS[model].sizes
    few = {sizes.names[0]: 15} if sizes else {}
    settings = [each | few for shape in SHAPES for each in default_candidates(model, *shape, TASK)]
    for params in {repr(each): each for each in settings}.values():
        assert sizes is None or sizes.applies(params)
        with warnings.catch_warnings(action="error"):
            fitted = Setting("model", model, params).build(0).fit(rows, labels)
        assert np.mean(np.ravel(fitted.predict(rows)) == labels) > 0.6


def test_neighbours_never_outnumber_an_inner_fits_rows():
    for rows in range(4, 400):
        assert (
            max(each["n_neighbors"] for each in default_candidates("knn", rows, 5, TASK))
            <= rows / 3
        )


def test_a_long_table_gets_more_trees_from_as_many_fits():
    large, long = (default_candidates("lightgbm", rows, 10, TASK) for rows in (5000, 50_000))
    assert {each["num_leaves"] for each in large} == {each["num_leaves"] for each in long}
    assert max(x["n_estimators"] for x in long) > max(x["n_estimators"] for x in large)
