"""A key is computed once, and a change never gets a stale result."""

import shutil
import stat

import numpy as np
import pytest

from bench.engine.store import store_folder
from bench.steps import code
from tests.engine.platforms import posix_only
from tests.study import frame, patients

BASELINE_FITS = 5
FOREST = {"use": "random_forest", "tune": {"n_estimators": [2, 4, 6], "max_depth": [2, 3]}}
MODULE = """
import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from helpers.risk import RISK

class Constant(ClassifierMixin, BaseEstimator):
    def fit(self, X, y):
        return self

    def predict_proba(self, X):
        return np.tile([1 - RISK * 1.0, RISK * 1.0], (len(X), 1))
"""


def test_inner_fits_are_shared_and_tree_counts_are_read_off_one_fit(study):
    run = study.run(matrix={"model": "forest"}, models={"forest": FOREST})
    assert run.fits_computed == BASELINE_FITS + 10 * 2 + 5


def test_a_second_run_a_wider_matrix_and_another_suite_compute_only_what_is_new(study):
    sections = {"models": {"forest": FOREST}}
    first = study.run(matrix={"model": "forest"}, **sections)
    again = study.run(matrix={"model": "forest"}, **sections)
    assert (again.fits_computed, again.fits_reused) == (0, first.fits_computed)
    assert study.run(matrix={"model": ["forest", "knn"]}, **sections).fits_computed == 5
    assert study.run(name="other", models={"near": {"use": "knn"}}, matrix={}).fits_computed == 0


def test_results_depend_neither_on_jobs_nor_on_what_was_cached(study):
    sections = {"matrix": {"resampler": ["none", "smote"]}, "models": {"forest": FOREST}}
    study.run(
        matrix={},
        models={"small": {"use": "random_forest", "params": {"n_estimators": 2, "max_depth": 2}}},
    )
    study.run(jobs=1, **sections)
    alone = study.risks("smote + forest"), study.risks("forest")
    shutil.rmtree(store_folder(study.warehouse))
    study.run(jobs=3, **sections)
    assert np.array_equal(alone, (study.risks("smote + forest"), study.risks("forest")))
    assert study.view("runs")["fits_reused"][0] == 0


def test_a_changed_cell_parameter_seed_or_library_is_computed_anew(study, monkeypatch):
    values, labels = patients()
    study.run(frame(values, labels))
    values[3, 2] += 0.001
    assert study.run(frame(values, labels)).fits_computed == BASELINE_FITS + 5
    assert study.run(models={"logistic": {"params": {"C": 2.0}}}).fits_computed == 5
    assert study.run(seed=1).fits_computed == BASELINE_FITS + 5
    assert study.run(matrix={"model": "lightgbm"}).fits_computed == 5
    real = code.library_version
    monkeypatch.setattr(
        code, "library_version", lambda name: real(name) + "+1" * (name == "lightgbm")
    )
    assert study.run(matrix={"model": ["lightgbm", "logistic"]}).fits_computed == 5


def test_a_change_to_a_users_module_or_to_what_it_imports_is_computed_anew(study):
    (study.folder / "helpers").mkdir()
    own, helper = study.folder / "own.py", study.folder / "helpers" / "risk.py"
    sections = {"matrix": {"model": "mine"}, "models": {"mine": {"use": "own:Constant"}}}
    own.write_text(MODULE)
    helper.write_text("RISK = 0.2")
    study.run(**sections)
    assert study.run(**sections).fits_computed == 0
    helper.write_text("RISK = 0.4")
    study.run(**sections)
    assert set(study.risks("mine")) == {0.4}
    own.write_text(MODULE.replace("* 1.0", "* 2.0"))
    study.run(**sections)
    assert set(study.risks("mine")) == {0.8}
    assert not list(study.folder.rglob("__pycache__"))


def test_models_share_one_resampling_of_each_training_set(study):
    log = study.folder / "calls"
    (study.folder / "counting.py").write_text(
        "from imblearn.over_sampling import SMOTE\n"
        "class Counting(SMOTE):\n"
        "    def fit_resample(self, X, y):\n"
        f"        open({str(log)!r}, 'a').write('.')\n"
        "        return super().fit_resample(X, y)\n"
    )
    study.run(
        matrix={"resampler": "counting:Counting", "model": ["logistic", "knn", "naive_bayes"]},
        models={"knn": {"tune": {"n_neighbors": [3, 5]}}},
    )
    assert len(log.read_text()) == 10 + 5 + 1  # The last is for the equation, on all rows.


@pytest.mark.parametrize(
    ("model", "params"),
    [
        ("catboost", {"depth": 1}),
        ("lightgbm", {"boosting_type": "dart"}),
        ("xgboost", {"booster": "dart"}),
    ],
)
def test_sizes_are_not_shared_where_the_first_trees_differ(study, model, params):
    models = {model: {"params": params, "sweep": {"n_estimators": [2, 4]}}}
    board = study.plan(matrix={}, models=models).boards[0]
    assert len({config.members[0].candidates[0].family for config in board.configs[1:]}) == 2


def test_git_ignores_the_store_and_a_large_table_leaves_no_copy(study):
    study.run(frame(*patients(4000)))
    folder = store_folder(study.warehouse)
    assert not list(folder.glob("tables-*"))
    assert "*" in (folder / ".gitignore").read_text().split()


@posix_only("Windows has no file modes")
def test_only_the_owner_can_read_the_store(study):
    study.run(matrix={"model": "baseline"})
    folder = store_folder(study.warehouse)
    for path in (folder, *folder.glob("store*"), study.warehouse):
        assert stat.S_IMODE(path.stat().st_mode) & 0o077 == 0, path
