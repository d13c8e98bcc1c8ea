import pytest

from bench.errors import SuiteError
from tests.study import frame, patients

FOREST = {"use": "random_forest"}
MISTAKES = [
    (
        {"matrix": {"model": "logistc"}},
        'matrix.model: no model "logistc". Did you mean "logistic"?',
    ),
    ({"matrix": {"modle": "knn"}}, 'matrix.modle: unknown key. Did you mean "model"?'),
    ({"matrix": {"model": "knn", "resampler": "smoet"}}, 'Did you mean "smote"?'),
    ({"matrix": {"model": "knn", "calibration": "platt"}}, "Choose from: none, sigmoid, isotonic"),
    ({"matrix": {"model": "knn", "threshold": "yuden"}}, 'Did you mean "youden"?'),
    ({"matrix": {"model": "knn", "threshold": "sensitivity"}}, "needs one value"),
    ({"matrix": {"model": "knn", "threshold": 30}}, "at most 1"),
    ({"models": {"f": {"use": "randomforest"}}}, 'models.f.use: no built-in model "randomforest"'),
    ({"models": {"f": FOREST | {"tune": {"max_dept": [1]}}}}, "models.f.tune.max_dept: "),
    ({"models": {"f": FOREST | {"params": {"max_depth": "5"}}}}, "models.f.params.max_depth: "),
    ({"models": {"xgboost": {"params": {"max_dept": 1}}}}, 'Did you mean "max_depth"?'),
    ({"models": {"lightgbm": {"sweep": {"num_leafs": [4]}}}}, 'Did you mean "num_leaves"?'),
    ({"models": {"catboost": {"params": {"iteration": 4}}}}, 'Did you mean "iterations"?'),
    ({"resamplers": {"smote": {"params": {"k": 2}}}}, "resamplers.smote.params.k: "),
    ({"selectors": {"pearson": {"params": {"k": 0}}}}, "selectors.pearson.params.k: "),
    ({"models": {"m": {"use": "nowhere:Model"}}}, 'models.m.use: no module "nowhere"'),
    ({"models": {"m": {"use": "sklearn.svm:LinearSVCC"}}}, 'Did you mean "LinearSVC"?'),
    ({"models": {"m": {"use": "sklearn.svm:SVR"}}}, "regressor"),
    ({"ensembles": {"v": {"members": ["knn", "tre"]}}}, "ensembles.v.members: "),
    ({"ensembles": {"v": {"members": ["knn", "knn"]}}}, "lists a model twice"),
    ({"matrix": {"model": "knn", "threshold": "0.3"}}, "without quotes"),
    ({"thresholds": {"t": {"params": {"value": 0.9}}}}, "thresholds.t.use: no built-in threshold"),
    ({"outliers": {"iqr": {"params": {"factor": -1}}}}, "outliers.iqr.params.factor: "),
    ({"ensembles": {"v": {"members": ["knn"], "top": 2}}}, "ensembles.v.top: "),
    ({"matrix": {"model": "knn", "exclude": {"model": "kn"}}}, "matrix.exclude[0].model: "),
    ({"matrix": {"model": "knn", "exclude": {"model": "knn"}}}, "excludes every config"),
    ({"contrasts": [{"a": "logistic", "b": "base"}]}, 'contrasts[0].b: no config "base"'),
    (
        {
            "models": {
                "knn": {"tune": {k: list(range(1, 99)) for k in ("p", "leaf_size", "n_neighbors")}}
            }
        },
        "limit",
    ),
    (
        {
            "validation": {"folds": 30, "repeats": 1000},
            "models": {"logistic": {"tune": {"C": [1, 2, 3, 4, 5]}}},
        },
        "limit",
    ),
]


@pytest.mark.parametrize(("sections", "message"), MISTAKES)
def test_a_mistake_is_named_with_its_file_and_key(study, sections, message):
    with pytest.raises(SuiteError) as raised:
        study.plan(**sections)
    assert message in str(raised.value) and "suite.toml: " in str(raised.value)


def names(plan):
    return [config.name for config in plan.boards[0].runnable]


def test_sweeps_are_configs_and_exclude_removes_cells(study):
    plan = study.plan(
        matrix={"resampler": ["none", "smote"], "exclude": [{"resampler": "smote", "model": "f"}]},
        models={"f": FOREST | {"sweep": {"max_depth": [2, "none"]}}, "knn": {}},
    )
    assert names(plan) == ["baseline", "f(max_depth=2)", "f(max_depth=none)", "knn", "smote + knn"]


def test_a_suite_extends_another(study):
    base = study.write(models={"knn": {"tune": {"n_neighbors": [3, 5]}}}, matrix={"model": "knn"})
    child = study.folder / "nested" / "child.toml"
    child.parent.mkdir()
    child.write_text(f'extends = "../{base.name}"\n[matrix]\nresampler = ["smote"]')
    done = study.command("check", child)
    assert done.returncode == 0 and "20 fits to do" in done.stdout
    assert not study.warehouse.parent.exists()


def test_what_cannot_run_is_skipped_with_its_reason(study):
    table = frame(*patients(100, binaries=0, minority=0.06))
    board = study.plan(table, matrix={"resampler": ["smote", "smotenc"], "model": "knn"}).boards[0]
    smote, smotenc = board.skipped.values()
    assert "needs 6 training rows of each class" in smote and "all are numeric" in smotenc


def test_a_threshold_on_three_classes_is_refused_before_any_fit(study):
    with pytest.raises(SuiteError, match="needs two classes"):
        study.plan(frame(*patients(classes=3)), matrix={"model": "knn", "threshold": "f1"})


def test_clinical_settings_on_three_classes_are_refused_before_any_fit(study):
    with pytest.raises(SuiteError, match="clinical: this needs two classes"):
        study.plan(frame(*patients(classes=3)), clinical={"prevalence": 0.1})


def test_a_list_stands_for_a_tuple(study):
    scalers = {"minmax": {"params": {"feature_range": [-1, 1]}}}
    plan = study.plan(matrix={"model": "knn", "scaler": "minmax"}, scalers=scalers)
    scaler = plan.boards[0].configs[1].members[0].candidates[0].steps[1]
    assert scaler.build(seed=0).feature_range == (-1, 1)


def test_a_class_without_probabilities_is_calibrated(study):
    study.run(matrix={"model": "sklearn.linear_model:RidgeClassifier"})
    assert study.view("leaderboard", rank=1)["estimate"][0] > 0.75
