"""A leaderboard of several runs equals that of one run with all their configs."""

import json
from dataclasses import replace

import numpy as np
import pytest
from polars.testing import assert_frame_equal

import bench
from bench.cli.main import main
from bench.errors import BenchError
from bench.warehouse.matching import BoardName, RunConfig, entries_of
from tests.study import frame, patients
from tests.warehouse.factory import (
    build,
    from_probabilities,
    make_board,
    make_table,
    record,
    simulate,
)

AUCS = {"logistic": 0.9, "forest": 0.87, "knn": 0.7, "tree": 0.55}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "bench.duckdb"


@pytest.mark.parametrize(
    ("kind", "suite"),
    [
        ("kfold", {}),
        ("kfold", {"interval": "corrected_t", "metric": "brier"}),
        ("holdout", {"metric": "accuracy"}),
        ("sites", {"metric": "f1"}),
    ],
)
def test_ranks_and_marks_are_those_of_one_run_with_all_the_configs(path, kind, suite):
    board = make_board(make_table(sites=4), kind)
    baseline, logistic, forest, knn, tree = results = list(simulate(board, AUCS))
    record(path, (board, [baseline, logistic, forest]), **suite)
    record(path, (board, [baseline, forest, knn, tree]), **suite)
    record(path, (board, results), **suite)
    past = bench.open(path)
    together, whole = past.combine(1, 2), past.run(3)
    found = together.leaderboard
    assert_frame_equal(
        found.drop("run_id", "latest"),
        whole.leaderboard.drop("run_id", "latest"),
        check_dtypes=False,
    )
    assert {*found["tied_with_best"]} == {True, False}
    assert dict(found.select("config", "run_id").rows())["knn"] == 2
    if not suite:  # The sentences hold the corrected best score too.
        assert together.to_markdown() == whole.to_markdown()


def test_a_config_that_differs_is_named_by_its_runs_on_every_data_set(path, capsys):
    boards = [make_board(make_table(name, seed=seed)) for seed, name in enumerate("ab")]

    def results(board, auc):
        baseline, knn = simulate(board, {"knn": 0.8})
        return board, [baseline, knn, [*simulate(board, {"mine + knn": auc}, seed=3)][1]]

    record(path, results(boards[0], 0.6), results(boards[1], 0.7), tag="v1")
    record(path, results(boards[0], 0.95), results(boards[1], 0.7))
    words = ["leaderboard", "--run", "v1", "--run", "2", "--warehouse", str(path)]
    assert main([*words, "--format", "json"]) == 0
    rows = json.loads(capsys.readouterr().out)
    names = {"baseline": 1, "knn": 1, "mine + knn @v1": 1, "mine + knn @2": 2}
    for dataset in "ab":
        assert {r["config"]: r["run_id"] for r in rows if r["dataset"] == dataset} == names
    assert (rows[0]["config"], rows[0]["resampler"]) == ("mine + knn @2", "mine")
    assert main([*words, "--across"]) == 0
    assert "mine + knn @v1" in capsys.readouterr().out


def test_the_same_predictions_for_other_rows_are_another_version(path):
    board = make_board(make_table())
    risks = np.linspace(0.1, 0.9, 200)
    for each in (risks, risks[::-1], risks + 1e-15):
        record(path, (board, [from_probabilities(board, "m", each)]))
    assert {*bench.open(path).combine(1, 2, 3).leaderboard["config"]} == {"m @1", "m @2"}


def test_the_step_that_only_changed_configs_have_gets_the_tag():
    plain = RunConfig(1, 0, BoardName("d", "v"), "knn", {"model": "knn", "resampler": "none"}, 1, 1)
    mine = replace(plain, config_id=1, name="mine + knn", axes=plain.axes | {"resampler": "mine"})
    configs = [plain, mine, replace(plain, run_id=2), replace(mine, run_id=2, risks=2)]
    entries = entries_of(configs, {1: "v1", 2: "v2"})
    assert [each.axes["resampler"] for each in entries] == ["none", "mine @v1", "mine @v2"]


@pytest.mark.parametrize("other", [{"seed": 1}, {"table": make_table(seed=1)}])
def test_runs_on_other_rows_or_splits_are_not_ranked_together(path, other, caplog):
    shared, first = make_board(make_table("shared")), make_board(make_table())
    second = make_board(**{"table": make_table()} | other)
    for board in (first, second):
        record(path, (board, simulate(board)), (shared, simulate(shared)))
    together = bench.open(path).combine(1, 2)
    assert {*together.leaderboard["dataset"]} == {"shared"}
    assert "rows or splits differ: lung" in caplog.text
    with pytest.raises(BenchError, match="no data set"):
        together.to_markdown(dataset="lung")
    words = ["leaderboard", "--run=1", "--run=2", "--dataset=lung", f"--warehouse={path}"]
    assert main(words) == 2


def test_variances_by_different_rules_give_ranks_without_marks(path, caplog):
    build(path, {"logistic": 0.9})
    build(path, {"forest": 0.7}, interval="corrected_t")
    together = bench.open(path).combine(1, 2)
    found = together.leaderboard
    assert found.select("config", "rank").rows() == [
        ("logistic", 1),
        ("forest", 2),
        ("baseline", 3),
    ]
    assert found["tied_with_best"].is_null().all() and "No config is marked" in caplog.text
    assert "beats the baseline" not in together.to_markdown()


def test_an_external_cohort_does_not_pick_the_winner_of_several_runs(study):
    frame(*patients(seed=1)).write_csv(study.folder / "external.csv")
    keys = {"dataset": {"external": "external.csv"}, "validation": {"kind": "external"}}
    for models in (["knn"], ["knn", "logistic", "naive_bayes"]):
        study.run(matrix={"model": models}, **keys)
    past = bench.open(study.warehouse)
    together = past.combine(1, 2).to_markdown()
    assert together == past.run(2).to_markdown() and "on the training rows alone" in together


def test_runs_are_ranked_by_a_declared_metric_only_if_they_compute_it_alike(study):
    source = (
        "def cost(y_true, y_pred):\n    return ({} * (y_true > y_pred) + (y_true < y_pred)).mean()"
    )
    cost = {"use": "own:cost", "reads": "class", "lower_is_better": True}
    keys = {"metric": "cost", "metrics": {"cost": cost}}
    for miss, models in [(2, ["knn"]), (2, ["logistic", "knn"]), (3, ["knn"])]:
        (study.folder / "own.py").write_text(source.format(miss))
        study.run(matrix={"model": models}, **keys)
    study.run()
    past = bench.open(study.warehouse)
    assert past.combine(1, 2).to_markdown() == past.run(2).to_markdown()
    for other, cause in [(3, "in different ways"), (4, "Run 4 has no cost")]:
        with pytest.raises(BenchError, match=cause):
            past.combine(1, other).to_markdown()
