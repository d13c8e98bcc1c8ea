"""K-nearest neighbours."""

from functools import partial
from typing import Any

from bench.arrays import Floats
from bench.steps.entry import Cost, Entry, Model, Params
from bench.steps.search_space import Candidate, SearchSpace
from bench.steps.sizes import Sizes, SmallerModel


def _neighbour_search(model: Any, rows: Floats, labels: Any) -> Any:
    from bench.steps.neighbours import NeighbourSearch

    return NeighbourSearch(model, rows, labels)


def _is_uniform_and_euclidean(params: Params) -> bool:
    usual = {"weights": "uniform", "metric": "minkowski", "p": 2, "metric_params": None}
    return all(params.get(name, value) == value for name, value in usual.items())


def _few_enough(candidates: list[Candidate], rows: int) -> list[Candidate]:
    """Keep the candidates with at most rows / 4 neighbours, as an inner fit may have few rows."""
    kept = [each for each in candidates if each["n_neighbors"] <= rows // 4]
    return kept or [{"n_neighbors": max(1, rows // 4)}]


_TITLE, _COST = "k-nearest neighbours", Cost(0.004, 3e-8, 2)

KNN = Model(
    "knn",
    classification=Entry(
        "sklearn.neighbors:KNeighborsClassifier",
        _TITLE,
        _COST,
        search_space=SearchSpace(("n_neighbors",), [(80,), (40,), (20,)], restrict=_few_enough),
        sizes=Sizes(
            ("n_neighbors",),
            default=5,
            smaller=lambda search, k: SmallerModel(partial(search.predict_proba, k)),
            applies=_is_uniform_and_euclidean,
            prepare=_neighbour_search,
            counts_trees=False,
        ),
    ),
    regression=Entry(
        "sklearn.neighbors:KNeighborsRegressor",
        _TITLE,
        _COST,
        search_space=SearchSpace(("n_neighbors",), [(40,), (20,), (10,)], restrict=_few_enough),
    ),
)
