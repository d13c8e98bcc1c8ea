import os
import subprocess
import sys
import textwrap

import duckdb
import numpy as np
import polars as pl
import pytest
from imblearn.over_sampling import SMOTE
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import bench
from bench.suite.load import load_suite
from bench.warehouse.file import delete_run
from tests.study import frame, patients

VALUES, LABELS = patients()
TABLE = frame(VALUES, LABELS)


def suite(data=TABLE, **sections):
    return {"datasets": {"d": {"data": data, "target": "y"}}, **sections}


def run_in(folder, **sections):
    return bench.run(suite(**sections), warehouse=folder / "w.duckdb", jobs=1, progress=False)


def risks(run, config):
    return run.predictions.filter(config=config).sort("row_id")["probability"].to_numpy()


def python(folder, code):
    (folder / "script.py").write_text(textwrap.dedent(code))
    done = subprocess.run([sys.executable, "script.py"], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    models = [LogisticRegression(C=0.01), "naive_bayes"]
    return run_in(tmp_path_factory.mktemp("api"), name="first", matrix={"model": models})


def test_an_estimator_object_on_a_frame_predicts_as_scikit_learn_does(run):
    folds = PredefinedSplit(run.splits.sort("row_id")["fold"].to_numpy())
    pipeline = make_pipeline(StandardScaler(), LogisticRegression(C=0.01))
    expected = cross_val_predict(pipeline, VALUES, LABELS, cv=folds, method="predict_proba")
    np.testing.assert_allclose(risks(run, "LogisticRegression"), expected[:, 1], atol=1e-12)


def test_a_pandas_frame_reuses_the_fits_of_the_same_polars_frame(run):
    models = {"mine": LogisticRegression(C=0.01)}
    again = run_in(run.warehouse.path.parent, data=TABLE.to_pandas(), models=models)
    assert (again.fits_computed, again.fits_reused) == (0, 10)
    assert np.array_equal(risks(again, "mine"), risks(run, "LogisticRegression"))
    assert set(again.scores["run_id"]) == {again.run_id} != {run.run_id}


def test_views_are_polars_frames_of_one_run(run):
    for view in ("runs", "datasets", "winners", "comparisons", "chosen_parameters"):
        assert set(run.view(view)["run_id"]) <= {run.run_id}
    assert isinstance(run.failures, pl.DataFrame) and run.failures.is_empty()
    assert run.leaderboard["rank"].to_list() == [1, 2, 3]
    assert run.leaderboard["config"][0] in repr(run)
    with pytest.raises(bench.BenchError, match='Did you mean "scores"'):
        run.view("score")


def test_past_runs_are_found_by_id_or_suite(run):
    past = bench.open(str(run.warehouse.path))
    assert run.run_id in past.runs["run_id"]
    for found in (past.run(run.run_id), past.run("first")):
        assert found.leaderboard.equals(run.leaderboard)
        assert (found.fits_computed, found.warnings) == (run.fits_computed, run.warnings)
    query = "SELECT count(*) FROM predictions WHERE run_id = ? AND config = ?"
    assert past.sql(query, [run.run_id, "baseline"]).item() == len(TABLE)


@pytest.mark.parametrize("query", ["DELETE FROM _runs", "COPY runs TO '{}'", "FROM nothing", " "])
def test_sql_changes_nothing_and_explains_mistakes(run, query, tmp_path):
    with pytest.raises(bench.BenchError):
        run.warehouse.sql(query.format(tmp_path / "out.csv"))
    assert len(run.warehouse.runs) and not os.listdir(tmp_path)


def test_the_file_is_free_between_calls(run):
    past = bench.open(run.warehouse.path)
    assert len(past.run().leaderboard) and len(run.scores)
    duckdb.connect(run.warehouse.path).close()  # Any open reader would shut this writer out.


def test_results_are_readable_while_a_notebook_holds_the_file(run, monkeypatch):
    monkeypatch.setattr("bench.warehouse.recorder.PATIENCE", 0.1)
    with duckdb.connect(run.warehouse.path):
        waiting = run_in(run.warehouse.path.parent, name="held", matrix={"model": "naive_bayes"})
        assert waiting.run_id is None
        held = risks(waiting, "naive_bayes")
    assert np.array_equal(held, risks(run, "naive_bayes"))
    assert np.array_equal(held, risks(run.warehouse.run("held"), "naive_bayes"))
    assert np.array_equal(held, risks(waiting, "naive_bayes"))


def test_a_report_is_of_its_own_run_and_not_of_the_latest(run, monkeypatch):
    # Drawing is slow, and is tested with the report.
    monkeypatch.setattr("bench.report.write.write_report", lambda **chosen: chosen)
    run_in(run.warehouse.path.parent, matrix={"model": "naive_bayes"})
    chosen = run.report("paper")
    assert (chosen["run_id"], chosen["warehouse"]) == (run.run_id, run.warehouse.path)


def test_a_deleted_run_is_not_an_empty_one(run):
    other = run_in(run.warehouse.path.parent, matrix={"model": "naive_bayes"})
    past = run.warehouse.run(other.run_id)
    delete_run(run.warehouse.path, other.run_id)
    for gone in (other, past):
        with pytest.raises(bench.BenchError, match="There is no run"):
            gone.view("scores")


def test_a_run_that_computes_nothing_raises_with_the_reason(run):
    class Broken(GaussianNB):
        def fit(self, X, y):
            raise ValueError("no good")

    with pytest.raises(bench.NothingComputed, match="Broken: ValueError: no good") as caught:
        run_in(run.warehouse.path.parent, matrix={"model": Broken()})
    assert len(caught.value.run.failures) == 5


def test_a_missing_warehouse_is_not_created(tmp_path):
    with pytest.raises(bench.BenchError, match="no warehouse"):
        bench.open(tmp_path / "typo.duckdb")
    assert not os.listdir(tmp_path)


MODEL = LogisticRegression(C=2)


@pytest.mark.parametrize(
    ("sections", "names"),
    [
        ({"models": {"a": MODEL}}, ["a"]),
        ({"models": {"a": {"use": MODEL}}}, ["a"]),
        ({"matrix": {"model": MODEL}}, ["LogisticRegression"]),
        (
            {"matrix": {"model": (MODEL, "knn", GaussianNB)}},
            ["LogisticRegression", "knn", "GaussianNB"],
        ),
        ({"matrix": {"model": {"a": MODEL, "b": "knn"}}}, ["a", "b"]),
        ({"matrix": {"model": [("a", MODEL)]}}, ["a"]),
        (
            {"matrix": {"model": [MODEL, LogisticRegression()]}},
            ["LogisticRegression(C=2)", "LogisticRegression()"],
        ),
        ({"matrix": {"model": [make_pipeline(StandardScaler(), MODEL)]}}, ["Pipeline"]),
    ],
)
def test_estimators_stand_wherever_a_name_can(sections, names):
    loaded = load_suite(suite(**sections))
    assert loaded.matrix.model == names
    assert set(names) - {"knn"} == loaded.models.keys()


def test_samplers_members_and_numpy_values_are_accepted_and_the_dict_is_not_changed():
    given = suite(
        seed=np.int64(1),
        matrix={"resampler": [None, SMOTE()]},
        models={"a": {"use": MODEL, "tune": {"C": np.array([0.1, 1]), "max_iter": range(9, 11)}}},
        ensembles={"s": {"kind": "stacking", "members": ["a", GaussianNB()], "final": MODEL}},
    )
    before = repr(given)
    loaded = load_suite(given)
    assert loaded.matrix.resampler == ["none", "SMOTE"]
    assert loaded.matrix.model == ["a", "s"]
    assert loaded.models["a"].tune == {"C": [0.1, 1.0], "max_iter": [9, 10]}
    assert loaded.models[loaded.ensembles["s"].final].use is MODEL
    assert repr(given) == before


def test_two_steps_cannot_share_a_name():
    with pytest.raises(bench.BenchError, match=r"models\.a: two steps"):
        load_suite(suite(models={"a": "knn"}, matrix={"model": {"a": MODEL}}))


@pytest.mark.parametrize("data", [TABLE, TABLE.lazy(), TABLE.to_pandas()], ids=type)
def test_the_stored_suite_text_holds_no_cell_of_a_frame(data):
    assert str(VALUES[0, 0]) not in load_suite(suite(data, matrix={"model": "knn"})).origin.text


NOTEBOOK = [
    """
    import numpy as np, bench
    RISK = 0.25
    class Flat:
        def fit(self, X, y): return self
        def predict_proba(self, X): return np.tile([1 - RISK, RISK], (len(X), 1))
    def run():
        suite = {"datasets": {"d": {"path": "t.csv", "target": "y"}}, "models": {"flat": Flat}}
        run = bench.run(suite, jobs=1, progress=False)
        print(*run.predictions.filter(config="flat")["probability"].unique())
        return run
    model = run().export(config="flat", jobs=1, progress=False)
    print(model.predict_proba("t.csv")[0, 1])
    """,
    "RISK = 0.5; run();",
    """
    class Flat(Flat):
        def predict_proba(self, X): return np.tile([0.25, 0.75], (len(X), 1))
    run()
    print(model.predict_proba("t.csv")[0, 1])
    """,
]


def test_in_jupyter_a_redefined_class_or_a_changed_variable_is_never_stale(tmp_path, monkeypatch):
    nbclient = pytest.importorskip("nbclient")
    from jupyter_client import AsyncKernelManager
    from nbformat.v4 import new_code_cell, new_notebook

    for variable in ("IPYTHONDIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR"):
        monkeypatch.setenv(variable, str(tmp_path))
    monkeypatch.chdir(tmp_path)
    TABLE.write_csv("t.csv")
    notebook = new_notebook(cells=[new_code_cell(textwrap.dedent(cell)) for cell in NOTEBOOK])
    kernel = AsyncKernelManager(ip="127.0.0.1", kernel_name="python3")
    nbclient.NotebookClient(notebook, km=kernel).execute(cleanup_kc=True)
    printed = "".join(output.text for cell in notebook.cells for output in cell.outputs)
    assert printed.split() == ["0.25", "0.25", "0.5", "0.75", "0.25"]


def test_a_script_needs_no_main_guard_and_imports_only_what_it_uses(run, tmp_path):
    TABLE.write_csv(tmp_path / "t.csv")
    done = python(
        tmp_path,
        f"""
        import sys, bench
        def loaded(*names): print([name for name in names if name in sys.modules])
        loaded("numpy", "duckdb", "polars")
        assert len(bench.open({str(run.warehouse.path)!r}).run(1).leaderboard)
        loaded("sklearn", "scipy", "pydantic")
        suite = dict(datasets=dict(d=dict(path="t.csv", target="y")), matrix=dict(model="baseline"))
        print(bench.run(suite, jobs=1, progress=False).fits_computed)
        """,
    )
    assert (done.stdout.split(), done.stderr) == (["[]", "[]", "5"], "")
