"""The exported model as users meet it: as an estimator, as a file, and through the commands."""

import io
import shlex
import shutil
import subprocess
import sys
from dataclasses import replace

import joblib
import numpy as np
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.inspection import permutation_importance
from sklearn.metrics import get_scorer, roc_auc_score
from sklearn.model_selection import cross_val_score
from sklearn.utils.validation import check_is_fitted

import bench
from bench.cli.main import main
from bench.data.table import Table
from bench.export import files
from bench.export.labels import typed_labels
from bench.outcomes import Classes
from bench.steps.code import versions
from tests.study import Study, frame, patients

X, Y = patients()
# The positive class sorts first, which is the hard case for scikit-learn's scorers.
TABLE = frame(X, np.where(Y, "cancer", "healthy"), ward=np.array(["a", "b", "c"] * 50))
ROWS = TABLE.drop("y")
DATASET = {"positive": "cancer", "missing": {"x3": -99}, "derive": {"high": "x0 > 1"}}
QUIET = {"jobs": 1, "progress": False}


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    study = Study(tmp_path_factory.mktemp("export"))
    run = bench.run(study.write(TABLE, DATASET), warehouse=study.warehouse, **QUIET)
    run.export(study.folder / "m.joblib", **QUIET)
    return study.folder


@pytest.fixture(scope="module")
def model(first):
    return joblib.load(first / "m.joblib")


@pytest.fixture
def done(first, tmp_path, monkeypatch):
    """A study that has been run and exported, as the working directory."""
    shutil.copytree(first, tmp_path, dirs_exist_ok=True, copy_function=shutil.copyfile)
    monkeypatch.chdir(tmp_path)
    return Study(tmp_path)


@pytest.fixture
def command(done, capsys):
    def call(*words):
        status = main(words)
        return status, *capsys.readouterr()

    return call


def test_scorers_work_when_the_positive_class_sorts_first(model):
    check_is_fitted(model)
    assert model.classes_.tolist() == ["cancer", "healthy"] and model.positive_class_ == "cancer"
    expected = roc_auc_score(Y, model.predict_table(ROWS).predictions["probability"])
    assert expected > 0.8
    rows, labels = ROWS.to_pandas(), TABLE["y"].to_pandas()
    assert get_scorer("roc_auc")(model, rows, labels) == pytest.approx(expected)
    assert model.score(rows, labels) == np.mean(model.predict(rows) == labels) > 0.75
    drops = permutation_importance(model, rows, labels, scoring="roc_auc", n_repeats=1)
    assert drops.importances_mean.argmax() in (0, 1)


def test_it_cannot_be_cross_validated_on_its_own_training_rows(model):
    assert np.array_equal(clone(model).predict(ROWS), model.predict(ROWS))
    with pytest.raises(ValueError, match="fitted already"):
        cross_val_score(model, ROWS.to_pandas(), Y, cv=2)


def test_frames_are_matched_by_name_and_arrays_by_position(model):
    expected = model.predict_proba(ROWS)
    assert np.array_equal(model.predict_proba(TABLE[:, ::-1].to_pandas()), expected)
    features = ROWS.with_columns(high=(pl.col("x0") > 1).cast(int))
    assert model.feature_names_in_.tolist() == features.columns
    assert np.array_equal(model.predict_proba(features.to_numpy()), expected)
    np.testing.assert_allclose(model.predict_proba(ROWS[5]), expected[[5]], atol=1e-12)


def test_a_row_that_cannot_be_scored_gets_nan_and_a_warning(model):
    rows = ROWS[:3].with_columns(ward=pl.Series(["a", "z", "c"]))
    with pytest.warns(UserWarning, match='"ward" has a category unseen'):
        given, called = model.predict_proba(rows), model.predict(rows)
        forced = model.predict_proba(rows, score_anyway=True)
    assert np.isnan(given[1]).all() and called[1] is None
    np.testing.assert_allclose(given[[0, 2]], model.predict_proba(ROWS[[0, 2]]))
    gap = rows.with_columns(pl.col("ward").replace("z", None))
    np.testing.assert_allclose(forced, model.predict_proba(gap))


@pytest.mark.parametrize(
    ("classes", "column", "expected"),
    [
        (("0", "1"), None, (0, 1)),
        (("0", "1"), ["0", "1"], ("0", "1")),
        (("false", "true"), [True, False], (False, True)),
        (("0.5", "1"), None, (0.5, 1.0)),
        (("1", "2a"), None, ("1", "2a")),
    ],
)
def test_labels_have_the_type_of_the_users_column(classes, column, expected):
    table = Table("d", (), X, "y", Classes(Y, classes), Y)
    labels = typed_labels(table, column and pl.DataFrame({"y": column}))
    assert repr(labels) == repr(expected)


def test_other_versions_are_used_only_if_they_predict_the_same(model):
    packed = replace(model.contents.packed, versions=versions() | {"scikit-learn": "0.1"})
    assert np.array_equal(packed.predict(packed.probes), packed.answers)
    with pytest.raises(
        bench.BenchError, match=r"predicts differently here\..* install scikit-learn 0"
    ):
        replace(packed, answers=packed.answers[::-1]).predict(packed.probes)


def test_a_users_own_classes_travel_inside_the_file(done, tmp_path_factory):
    (done.folder / "settings.py").write_text("RISK = 0.125\n")
    (done.folder / "own.py").write_text(
        "class Flat:\n"
        "    def fit(self, X, y): return self\n"
        "    def predict_proba(self, X):\n"
        "        from settings import RISK\n"
        "        return [[1 - RISK, RISK]] * len(X)\n"
    )

    class Local:
        def fit(self, X, y):
            return self

        def predict_proba(self, X):
            return [[0.625, 0.375]] * len(X)

    suite = {"extends": "suite.toml", "matrix": {"model": "vote"}}
    suite["ensembles"] = {"vote": {"members": ["own:Flat", Local]}}
    elsewhere = tmp_path_factory.mktemp("elsewhere")
    bench.run(suite, **QUIET).export(elsewhere / "m.joblib", "vote", **QUIET)
    shutil.move("table.csv", elsewhere)
    for name in ("own.py", "settings.py"):
        (done.folder / name).unlink()
    code = "import joblib; print(joblib.load('m.joblib').predict_proba('table.csv')[0, 0])"
    out = subprocess.run(
        [sys.executable, "-c", code], cwd=elsewhere, capture_output=True, text=True
    )
    assert out.stdout.strip() == "0.25", out.stderr


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no file modes")
def test_only_its_owner_may_read_a_model_or_its_predictions(tmp_path):
    files.write({tmp_path / "model.joblib": b"rows"})
    assert (tmp_path / "model.joblib").stat().st_mode & 0o077 == 0


def test_export_writes_the_card_beside_the_model_and_replaces_only_on_request(done, command):
    assert command("export", "suite.toml", "--jobs", "1")[0] == 0
    file = done.folder / "models" / "suite.joblib"
    card = file.with_suffix(".md")
    assert card.read_text() == bench.load_model(file).card
    ignored = (file.parent / ".gitignore").read_text().splitlines()
    assert "/suite.joblib" in ignored and "/suite.md" not in ignored
    card.write_text("edited")
    file.unlink()
    status, _, err = command("export", "suite.toml")
    assert status == 2 and "suite.md exists" in err
    assert card.read_text() == "edited" and not file.exists()
    assert command("export", "suite.toml", "--config", "baseline", "--overwrite")[0] == 0
    assert "is not the winner" in card.read_text()
    assert command("export", "suite.toml", "--out", "table.csv", "--overwrite")[0] == 2


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"table": TABLE[1:]}, 'The data of "d" has changed since run 1'),
        ({"dataset": DATASET | {"positive": "healthy"}}, 'The settings of "d" have changed'),
        ({"dataset": DATASET | {"drop": "x2"}}, "predicts differently"),
        ({"models": {"logistic": {"params": {"C": 0.9}}}}, "predicts differently"),
        ({"seed": 1}, "predicts differently"),
        ({"matrix": {"model": "knn"}}, 'has lost the config "logistic"'),
    ],
)
def test_export_refuses_what_the_scores_are_not_of(done, command, change, message):
    done.write(**{"dataset": DATASET, **change})
    status, _, err = command("export", "suite.toml", "--jobs", "1")
    assert status == 2 and message in err
    assert not (done.folder / "models").exists()


def test_export_needs_no_fit_store_and_allows_a_wider_matrix(done, model):
    shutil.rmtree("warehouse/bench.duckdb.fits")
    suite = done.write(dataset=DATASET, matrix={"model": ["knn", "logistic"]})
    with pytest.raises(bench.BenchError, match="needs its suite"):
        bench.open().run().export()
    again = bench.open().run().export(suite=suite, **QUIET)
    assert np.array_equal(again.predict_proba(ROWS), model.predict_proba(ROWS))


def test_a_leaky_data_set_is_refused(done):
    suite = done.write(frame(X, Y), {"resample_before_split": "random_over"})
    with pytest.raises(bench.BenchError, match="resampled before the split"):
        bench.run(suite, **QUIET).export(dataset="d")


def test_predict_reads_a_file_as_people_save_it(done, command, model):
    messy = ROWS.with_columns(pl.col("ward").str.to_uppercase() + " ", code=pl.lit("007"))
    messy = messy.rename({"x1": " X1"})[:, ::-1]
    messy.write_csv("new.csv", separator=";", decimal_comma=True, include_bom=True)
    status, out, err = command("predict", "m.joblib", "new.csv", "--id", "code")
    scored = pl.read_csv(io.StringIO(out), schema_overrides={"code": pl.String})
    assert status == 0 and set(scored["code"]) == {"007"} and "unseen" not in err
    assert np.array_equal(scored["probability"], model.predict_proba(ROWS)[:, 0])
    assert scored["predicted"].to_list() == model.predict(ROWS).tolist()


def test_predict_reports_what_training_never_saw(done, command):
    ROWS[:3].with_columns(
        x0=pl.Series([0.0, 5.0, 0.0]), x3=pl.Series([-99, 0, 0]), ward=pl.Series(["a", "a", "z"])
    ).write_csv("new.csv")
    status, out, err = command("predict", "m.joblib", "new.csv", "--out", "scored.csv")
    assert (status, out) == (0, "")
    assert f'"x0" is outside its training range, {X[:, 0].min()} to {X[:, 0].max()}' in err
    assert '"ward" has a category unseen' in err and '"x3" is empty in 1 row' in err
    scored = pl.read_csv("scored.csv")
    assert scored["outside_range"].to_list() == [None, "x0", None]
    assert scored["missing"].to_list() == ["x3", None, "ward"]
    assert command("predict", "m.joblib", "new.csv", "--out", "scored.csv")[0] == 2
    assert command("predict", "m.joblib", "new.csv", "--out", "new.csv", "--overwrite")[0] == 2


def test_predict_gives_a_reason_instead_of_a_probability(done, command):
    (done.folder / "new.csv").write_text(
        "id,x0,x1,x2,x3,x4,x5,ward\nP1,0,0,0,0,0,0,a\nP2,8e4,0,0,0,0,0,b\nP3,0,2 kg,0,0,0,0,c\n"
        "P4,0,0,0,0,0,0,z\nP5,,,,,,,\nExported by the lab,,,,,,,\n"
    )
    status, out, err = command("predict", "m.joblib", "new.csv")
    assert status == 0 and "Scored 1 row" in err and "given for 5 rows" in err, err
    scored = pl.read_csv(io.StringIO(out))
    assert scored["probability"].null_count() == scored["predicted"].null_count() == 5
    assert scored["reason"].to_list() == [
        None,
        "x0 is far outside the training range",
        "x1 has a unit, unlike training",
        "ward has a category unseen in training",
        *["the row has no values"] * 2,
    ]
    forced = pl.read_csv(
        io.StringIO(command("predict", "m.joblib", "new.csv", "--score-anyway")[1])
    )
    assert not forced["probability"].has_nulls() and forced["reason"].equals(scored["reason"])


def test_predict_stops_at_a_recoded_column_with_options_that_work(done, command, model):
    ROWS.with_columns(pl.col("ward") + " wing").write_csv("new.csv")
    status, out, err = command("predict", "m.joblib", "new.csv")
    assert (status, out) == (2, "")
    options = shlex.split(" ".join(err[err.index("--recode") : err.index("(in Python")].split()))
    scored = pl.read_csv(io.StringIO(command("predict", "m.joblib", "new.csv", *options)[1]))
    assert np.array_equal(scored["probability"], model.predict_proba(ROWS)[:, 0])


def test_rows_outside_the_cohort_are_scored_and_flagged(done):
    suite = done.write(TABLE, DATASET | {"where": "x2 > 0 AND ward != 'c'", "drop": "ward"})
    model = bench.run(suite, **QUIET).export(**QUIET)
    scored = model.predict_table(ROWS).predictions
    assert (
        scored["outside_cohort"].to_list() == ((ROWS["x2"] <= 0) | (ROWS["ward"] == "c")).to_list()
    )
    assert not scored["probability"].has_nulls()
    scored, findings = model.predict_table(ROWS.drop("ward"))
    assert scored["outside_cohort"].is_null().all() and "Could not check" in findings[0].message


def test_predict_refuses_a_missing_column_unless_told(done, command):
    ROWS.drop("x2").write_csv("new.csv")
    status, out, err = command("predict", "m.joblib", "new.csv")
    assert (status, out) == (2, "") and 'missing column: "x2"' in err
    status, _, err = command("predict", "m.joblib", "new.csv", "--allow-missing")
    assert status == 0 and 'no column "x2"' in err


def test_predict_refuses_what_is_no_model(done, command):
    (done.folder / "cut.joblib").write_bytes((done.folder / "m.joblib").read_bytes()[:300])
    joblib.dump([1], "list.joblib")
    faults = {"table.csv": "not a model", "list.joblib": "not a model", "cut.joblib": "damaged"}
    for file, message in (faults | {"no.joblib": "No such file"}).items():
        status, _, err = command("predict", file, "table.csv")
        assert status == 2 and message in err
