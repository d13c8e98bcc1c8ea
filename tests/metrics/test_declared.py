"""Any function as a metric. A built-in metric, declared again, is the independent answer."""

import numpy as np
import pytest
from sklearn import metrics as sk
from sklearn.model_selection import GridSearchCV, PredefinedSplit
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import bench
from bench.errors import SuiteError
from bench.metrics import Sample
from bench.metrics.functions import score_function
from tests.study import followed, frame, patients

OWN = """
import numpy as np

def f1(y_true, y_pred):
    return 2 * (y_true & y_pred).sum() / (y_true.sum() + y_pred.sum())

def cost(y_true, y_pred, miss):
    return np.mean(miss * (y_true > y_pred) + (y_true < y_pred))

def squares(y_true, y_pred):
    return np.mean((y_true - y_pred) ** 2)

def weighted_squares(y_true, y_pred, sample_weight=None):
    return np.average((y_true - y_pred) ** 2, weights=sample_weight)

def total(y_true, y_pred):
    return (y_true != y_pred).sum()

def each(y_true, y_pred):
    return y_true == y_pred
"""


@pytest.fixture(autouse=True)
def own_module(study):
    (study.folder / "own.py").write_text(OWN)


def declared(function, reads="class", **keys):
    return {"use": f"own:{function}", "reads": reads, **keys}


def assert_same(rows, own, built_in, columns):
    ours, theirs = (rows.filter(metric=name).select(columns).to_numpy() for name in (own, built_in))
    assert len(ours)
    np.testing.assert_allclose(ours, theirs, atol=1e-6)


def test_a_function_gets_the_estimates_and_tests_of_the_built_in_metric(study):
    metrics = {
        "my_f1": declared("f1", range=[0, 1], label="my <F1>"),
        "my_brier": declared("squares", "probability", lower_is_better=True),
    }
    pairs = [{"a": "logistic", "b": "knn", "metric": m} for m in ("f1", "brier", *metrics)]
    matrix = {"model": ["logistic", "knn"]}
    study.run(metric="my_brier", metrics=metrics, contrasts=pairs, matrix=matrix)
    scores = study.view("scores").sort("config")
    tests = study.view("comparisons", is_default=True, config_b="knn")
    for own, built_in in (("my_f1", "f1"), ("my_brier", "brier")):
        assert_same(scores, own, built_in, ["estimate", "std_error"])
        assert_same(tests, own, built_in, ["difference", "ci_low", "ci_high", "p_value"])
    assert_same(scores.filter(config="logistic"), "my_f1", "f1", ["ci_low", "ci_high"])
    by_rank = study.view("leaderboard").sort("rank")
    assert by_rank["estimate"].to_list() == pytest.approx(sorted(by_rank["brier"]))

    (study.folder / "own.py").unlink()  # The report needs only the warehouse.
    bench.open(study.warehouse).run().report(study.folder / "report")
    page = (study.folder / "report/index.html").read_text()
    assert "My &lt;F1&gt;" in page
    assert "own.squares(y_true, y_pred)" in (study.folder / "report/supplement.html").read_text()
    assert "Average precision adjusted for chance" in page


def test_tuning_on_a_cost_chooses_as_scikit_learn_does_and_follows_an_edit(study):
    values, labels = patients()
    grid = [1, 3, 7, 15, 31]
    sections = {
        "metric": "cost",
        "metrics": {"cost": declared("cost", params={"miss": 8}, lower_is_better=True)},
        "models": {"knn": {"tune": {"n_neighbors": grid}}},
        "matrix": {"model": "knn"},
    }
    for sign in (1, -1):
        (study.folder / "own.py").write_text(OWN.replace("mean(miss", f"mean({sign} * miss"))
        study.run(**sections)
        folds, expected = study.folds(), []
        scorer = sk.make_scorer(lambda y, p, s=sign: -np.mean(s * 8 * (y > p) + (y < p)))
        for train in (folds != fold for fold in np.unique(folds)):
            model = make_pipeline(StandardScaler(), KNeighborsClassifier())
            tried, inner = (
                {"kneighborsclassifier__n_neighbors": grid},
                PredefinedSplit(folds[train]),
            )
            search = GridSearchCV(model, tried, scoring=scorer, cv=inner, refit=False)
            expected.append(grid[search.fit(values[train], labels[train]).best_index_])
        chosen = study.view("chosen_parameters", config="knn").sort("fold")
        assert chosen["value"].cast(int).to_list() == expected


def test_a_lambda_ranks_a_continuous_outcome_and_reaches_the_workers(study):
    values, _ = patients()
    table = frame(values, values[:, 0] + np.random.default_rng(0).normal(size=len(values)))
    own = {"use": lambda y, p: abs(y - p).mean(), "reads": "value", "lower_is_better": True}
    suite = {
        "datasets": {"d": {"data": table, "target": "y", "outcome": "continuous"}},
        "matrix": {"model": "linear"},
        "metric": "own",
        "metrics": {"own": own},
        "explain": {"methods": ["permutation"]},
    }
    run = bench.run(suite, warehouse=study.warehouse, jobs=1, progress=False)
    assert_same(run.scores.sort("config"), "own", "mae", ["estimate", "std_error"])
    assert run.view("importances").sort("importance")["feature"][-1] == "x0"


def test_a_time_to_event_is_scored_under_censoring_weights(study):
    values, times, statuses = followed()
    table, dataset = frame(values, statuses, t=times), {"follow_up": "t", "horizon": 8}
    sections = {"dataset": dataset, "matrix": {"model": "cox"}}
    with pytest.raises(SuiteError, match="takes no sample_weight, which the censoring"):
        study.plan(table, metrics={"own": declared("squares", "probability")}, **sections)
    study.run(metrics={"own": declared("weighted_squares", "probability")}, **sections)
    assert_same(study.view("scores").sort("config"), "own", "brier", ["estimate", "horizon"])


def test_fractional_weights_are_rounded_for_a_function_without_sample_weight():
    random = np.random.default_rng(0)
    actual, risks = random.integers(0, 2, 500), random.random(500)
    weightings = random.exponential(size=(500, 100))
    sample = Sample(actual, np.stack([1 - risks, risks], -1)[None], weightings=weightings)
    [rounded] = score_function(lambda y, p: np.mean((y - p) ** 2), "probability", sample)
    exact = (actual - risks) ** 2 @ weightings / weightings.sum(axis=0)
    assert rounded.std() == pytest.approx(exact.std(), rel=0.03)
    assert np.corrcoef(rounded, exact)[0, 1] > 0.98


@pytest.mark.parametrize(
    ("metrics", "message"),
    [
        ({"m": declared("absent")}, r"metrics\.m: the function failed \(AttributeError"),
        ({"m": declared("cost")}, "missing 1 required positional argument: 'miss'"),
        ({"m": declared("each")}, "not one number"),
        ({"m": declared("total")}, "Return a mean, and not a sum"),
        ({"m": declared("f1", range=[2, 3])}, "outside its `range`"),
        ({"m": declared("f1", "value")}, r'm\.reads: .* Use "class" or "probability"'),
        ({"m": {"use": "f1_score", "reads": "class"}}, r"m\.use: name a function"),
        ({"f1": declared("f1")}, "a built-in metric has this name"),
        ({"a@b": declared("f1")}, "letters, digits"),
    ],
)
def test_a_mistake_is_found_before_any_fit(study, metrics, message):
    with pytest.raises(SuiteError, match=message):
        study.plan(metrics=metrics)
