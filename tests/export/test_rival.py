"""An exported model as a fixed rival in a suite."""

import polars as pl
import pytest

import bench
from tests.validation.cohorts import OUTCOMES, QUIET, hospital, model

pytestmark = pytest.mark.filterwarnings("ignore")

OTHER, LATER = hospital(200, seed=1, shift=1), hospital(100, seed=2)
KEYS = {"derive": {"sick": "ill > 0"}, "target": "sick", "drop": [*OUTCOMES, "marker"]}


def test_it_predicts_the_suites_rows_as_it_does_a_file_and_an_update_is_learnt_in_folds(tmp_path):
    model().save(tmp_path / "old.json")
    for name, data in {"own": OTHER, "later": LATER}.items():
        data.with_columns(pl.col("marker") * 10).write_csv(tmp_path / f"{name}.csv")
    dataset = KEYS | {"path": tmp_path / "own.csv", "external": tmp_path / "later.csv"}
    dataset |= {"where": "age > 50", "derive": {"sick": "ill > 0", "marker": "marker / 10"}}
    old = {"use": "model", "path": tmp_path / "old.json"}
    suite = {
        "datasets": {"d": dataset},
        "validation": {"folds": {}, "later": {"kind": "external"}},
        "models": {"old": old, "updated": old | {"update": "intercept"}, "logistic": {}},
    }
    run = bench.run(suite, warehouse=tmp_path / "bench.duckdb", **QUIET)
    rows = run.view("predictions").filter(config="old").sort("row_id")
    expected = model().predict_table(pl.concat([OTHER, LATER]).filter(pl.col("age") > 50))[0]
    assert rows["probability"].to_list() == pytest.approx(expected["probability"].to_list())
    assert (rows["predicted"] == "true").to_list() == expected["predicted"].to_list()
    ratios = run.view("scores").filter(validation="folds", metric="oe_ratio")
    ratios = dict(ratios.select("config", "estimate").rows())
    assert ratios["old"] > 1.3 and ratios["updated"] == pytest.approx(1, abs=0.02)
    with pytest.raises(bench.BenchError, match="exported already"):
        run.export(None, "old", **QUIET)


@pytest.mark.parametrize(
    ("dataset", "declared", "message"),
    [
        ({"target": "grade", "derive": {}}, {}, "the classes are .* but the model's are"),
        (
            {"target": "stay", "outcome": "continuous", "derive": {}},
            {},
            "the model predicts classes",
        ),
        ({"data": OTHER.drop("ward")}, {}, 'models.old.path: in "d", the model needs 1 missing'),
        ({}, {"params": {"C": 1}}, 'is fixed, so remove "params"'),
        ({}, {"data": OTHER}, "needs a model from bench.load_model"),
        ({}, {"data": None, "path": "absent.json"}, "absent.json: cannot be read"),
    ],
)
def test_a_model_that_does_not_suit_the_data_set_is_refused(dataset, declared, message):
    suite = {
        "datasets": {"d": {"data": OTHER, **KEYS, **dataset}},
        "models": {"old": {"use": "model", "data": model(), **declared}},
    }
    with pytest.raises(bench.BenchError, match=message):
        bench.splits(suite)
