"""A decision tree, random forests and extra trees."""

from dataclasses import replace
from typing import Any

from bench.steps.entry import Cost, Entry, Model, Params
from bench.steps.search_space import SearchSpace
from bench.steps.sizes import Sizes, first_estimators
from bench.steps.stopping import Batch

_ENTROPY = {"criterion": "entropy"}
_LEAVES_AND_FEATURES = ("min_samples_leaf", "max_features")
_SIZES = Sizes(("n_estimators",), default=100, smaller=first_estimators)


def _fit_forest(model: Any, train: Batch) -> Any:
    from bench.steps.forests import fit_forest

    return fit_forest(model, *train)


def _regressor(classifier: Entry, search_space: SearchSpace) -> Entry:
    return replace(
        classifier,
        target=classifier.target.replace("Classifier", "Regressor"),
        search_space=search_space,
        params_in_unit=("min_impurity_decrease", "ccp_alpha"),
    )


def _survival(classifier: Entry, title: str, defaults: Params, search_space: SearchSpace) -> Entry:
    """Return a survival forest. It needs larger leaves than the library's, as events are few."""
    return replace(
        _regressor(classifier, search_space),
        title=title,
        defaults=defaults,
        adapter="leaves",
        methods="Regression trees were grown on the log-rank scores, and risks were "
        "Aalen–Johansen estimates within the leaves.",
    )


_TREE_SPACE = SearchSpace(
    ("max_depth", "min_samples_leaf"),
    small=[(4, 60), (3, 25), (2, 10)],
    large=[(6, 60), (4, 60), (4, 25)],
)
_TREE = Entry(
    "sklearn.tree:DecisionTreeClassifier",
    "a decision tree",
    Cost(0.003, 5e-7, 1.2),
    search_space=replace(_TREE_SPACE, fixed=_ENTROPY),
)
DECISION_TREE = Model(
    "decision_tree", classification=_TREE, regression=_regressor(_TREE, _TREE_SPACE)
)

_FOREST = Entry(
    "sklearn.ensemble:RandomForestClassifier",
    "a random forest",
    Cost(0.06, 7e-6, 1.2),
    search_space=SearchSpace(
        ("min_samples_leaf",), small=[(12,), (5,), (30,)], wide=[(5,), (2,)], fixed=_ENTROPY
    ),
    sizes=_SIZES,
    fit=_fit_forest,
)
RANDOM_FOREST = Model(
    "random_forest",
    classification=_FOREST,
    regression=_regressor(
        _FOREST, SearchSpace(_LEAVES_AND_FEATURES, [(5, 0.33), (15, 0.33), (3, 0.7)])
    ),
    survival=_survival(
        _FOREST,
        "a survival forest",
        {"min_samples_leaf": 10, "max_features": "sqrt"},
        SearchSpace(_LEAVES_AND_FEATURES, [(15, "sqrt"), (5, "sqrt"), (20, 0.6)]),
    ),
)

_EXTRA_SPACE = SearchSpace(
    _LEAVES_AND_FEATURES,
    small=[(8, 0.5), (5, "sqrt"), (2, "sqrt")],
    wide=[(2, "sqrt"), (5, "sqrt")],
)
_EXTRA = Entry(
    "sklearn.ensemble:ExtraTreesClassifier",
    "extra trees",
    Cost(0.05, 3e-6, 1.2),
    search_space=replace(_EXTRA_SPACE, fixed=_ENTROPY),
    sizes=_SIZES,
    fit=_fit_forest,
)
EXTRA_TREES = Model(
    "extra_trees",
    classification=_EXTRA,
    regression=_regressor(_EXTRA, _EXTRA_SPACE),
    survival=_survival(
        _EXTRA,
        "extra survival trees",
        {"min_samples_leaf": 10, "max_features": 0.5},
        SearchSpace(_LEAVES_AND_FEATURES, [(10, 0.5), (5, 0.5), (20, 1.0)]),
    ),
)
