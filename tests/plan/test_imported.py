"""Predictions that were made elsewhere. A model's own, brought back, are the independent answer."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import bench
from bench.cli.main import main
from bench.errors import BenchError, SuiteError
from tests.study import followed, frame, patients

KEYS = ["dataset", "validation", "repeat", "fold", "row_id"]
THEIRS = {"theirs": {"use": "predictions", "path": "theirs.csv"}}


def binary():
    return frame(*patients(), site=np.arange(150) % 3), {"site": "site"}, "logistic"


def multiclass():
    return frame(*patients(classes=3)), {}, "logistic"


def continuous():
    values, _ = patients()
    noise = np.random.default_rng(1).normal(size=len(values))
    return frame(values, values[:, 0] + noise), {"outcome": "continuous"}, "linear"


def time_to_event():
    values, times, statuses = followed()
    return frame(values, statuses, t=times), {"follow_up": "t", "horizon": [8, 12]}, "cox"


def own_predictions(study, case, model):
    if case in (binary, continuous):
        rows = study.view("predictions", config=model)
        return rows.select(*KEYS, "probability", "predicted_value")
    view, by = (
        ("class_probabilities", "class") if case is multiclass else ("horizon_risks", "horizon")
    )
    rows = study.view(view, config=model)
    name = "probability_" + pl.col(by).cast(pl.String).str.strip_suffix(".0")
    return rows.with_columns(name=name).pivot("name", index=KEYS, values="probability")


@pytest.mark.parametrize("case", [binary, multiclass, continuous, time_to_event])
def test_a_models_own_predictions_come_back_with_its_scores_and_ranks(study, case):
    table, dataset, model = case()
    designs = {"cv": {"folds": 3, "repeats": 2}}
    if case is binary:
        designs |= {"sites": {"kind": "sites"}, "once": {"kind": "holdout"}}
    sections = {"dataset": dataset, "validation": designs}
    study.run(table, matrix={"model": model}, **sections)
    scores, board = study.view("scores", config=model), study.view("leaderboard", config=model)
    shuffled = own_predictions(study, case, model).sample(fraction=1, shuffle=True, seed=0)
    shuffled.rename({"repeat": "repeat."}).write_csv(study.folder / "theirs.csv")

    assert not study.run(models=THEIRS, matrix={"model": "theirs"}, **sections).fits_computed
    # That needs the risks at times between the horizons, which the views do not give.
    comparable = pl.col("metric") != "integrated_brier"
    for view, ours in (("scores", scores), ("leaderboard", board)):
        theirs, order = study.view(view, config="theirs"), ["validation", "metric", "estimate"]
        other = pl.exclude("run_id", "config", "model", "integrated_brier")
        assert_frame_equal(
            *(each.filter(comparable).sort(order).select(other) for each in (ours, theirs))
        )
    assert study.view("scores", config="theirs").filter(~comparable)["estimate"].is_null().all()


def test_the_splits_go_out_and_a_frame_comes_back_beside_fitted_models(study):
    values, labels = patients()
    matrix = {"model": ["knn", "theirs"], "resampler": ["none", "random_under"]}
    matrix["threshold"] = ["youden", 0.3]
    path = study.write(models=THEIRS, matrix=matrix)
    assert main(["splits", str(path), "--out", str(study.folder / "splits.csv")]) == 0
    assert not study.warehouse.parent.exists()
    splits = pl.read_csv(study.folder / "splits.csv")
    assert splits.columns == KEYS
    training = bench.splits(path, training=True)
    assert (len(training), len(training.join(splits, KEYS))) == (4 * 150, 0)

    risks = 1 / (1 + np.exp(1 - values[splits["row_id"], :2].sum(axis=1)))
    theirs = splits.select("fold", "row_id", probability=pl.Series(risks)).to_pandas()
    suite = {
        "datasets": {"d": {"data": frame(values, labels), "target": "y"}},
        "models": {"theirs": {"use": "predictions", "data": theirs}},
        "matrix": matrix,
        "contrasts": [{"a": "theirs + threshold 0.3", "b": "knn + youden"}],
        "explain": {"methods": ["permutation"], "top": 1},
        "learning_curve": {"shares": [0.5]},
    }
    run = bench.run(suite, warehouse=study.warehouse, jobs=1, progress=False)
    assert_frame_equal(study.view("splits").select(KEYS), splits, check_dtypes=False)
    assert study.view("configs", is_imported=True)["config"].to_list() == ["theirs + threshold 0.3"]
    accuracy = study.view("scores", model="theirs", metric="accuracy")["estimate"].item()
    assert accuracy == pytest.approx(np.mean((risks > 0.3) == labels[splits["row_id"]]))
    assert study.view("winners")["model"].item() == "theirs"
    with pytest.raises(BenchError, match="no model to export"):
        run.export()
    run.report(study.folder / "report")
    assert (
        "of the theirs model were made separately"
        in (study.folder / "report/index.html").read_text()
    )


ROW = pl.int_range(pl.len())


def changed(column, value):
    return lambda rows: rows.with_columns(
        pl.when(ROW == 2).then(value).otherwise(column).alias(column)
    )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda rows: rows[:-2], r"is missing 2 test rows, first row_id \d+ in repeat \d, fold \d"),
        (lambda rows: pl.concat([rows, rows[:1]]), r"1 repeated row, .*\(row 152 of the file\)"),
        (changed("row_id", 999), "1 extra row, first row_id 999"),
        (changed("fold", 3), r"other folds for 1 row, .*\(row 4 of the file\), which belongs in"),
        (lambda rows: rows.with_columns(pl.col("row_id") + 1), "each row_id is 1 too high"),
        (changed("dataset", pl.lit("e")), 'row 4 has the dataset "e"'),
        (changed("probability", None), '"probability" is missing in 1 row, first in row 4'),
        (changed("probability", pl.lit("inf")), 'row 4, column "probability": "inf"'),
        (changed("probability", 1.2), "not between 0 and 1 in 1 row"),
        (lambda rows: rows.drop("fold"), 'no column "fold"'),
        (lambda rows: rows.rename({"probability": "p"}), 'no column "probability"'),
    ],
)
def test_a_file_without_exactly_the_test_rows_stops_the_run(study, change, message):
    sections = {"models": THEIRS, "matrix": {"model": "theirs"}}
    rows = bench.splits(study.write(**sections)).with_columns(probability=ROW / 200)
    change(rows).write_csv(study.folder / "theirs.csv")
    with pytest.raises(SuiteError, match=rf"models\.theirs\.path: theirs\.csv: .*{message}"):
        study.plan(**sections)


@pytest.mark.parametrize(
    ("sections", "message"),
    [
        ({"models": THEIRS}, "no file .*`bench splits`"),
        ({"models": {"theirs": {"use": "predictions"}}}, 'give "path"'),
        ({"models": {"theirs": {"path": "x.csv"}}}, 'needs use = "predictions"'),
        ({"models": {"theirs": {**THEIRS["theirs"], "tune": "auto"}}}, 'remove "tune"'),
        ({"models": THEIRS, "ensembles": {"e": {"members": "theirs"}}}, "part of an ensemble"),
    ],
)
def test_a_mistake_in_declaring_predictions_is_named(study, sections, message):
    with pytest.raises(SuiteError, match=message):
        study.plan(matrix={"model": "theirs"}, **sections)
