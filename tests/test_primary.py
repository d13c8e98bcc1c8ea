"""A model that was declared in advance is the winner, with no correction for a choice."""

import pytest

import bench
from bench.errors import BenchError, SuiteError
from bench.results.board import boards_of
from bench.warehouse.file import read
from tests.study import Study, frame, patients

MATRIX = {"imputer": ["median_indicator"], "model": ["decision_tree", "logistic"]}
TREE, LOGISTIC = "median_indicator + decision_tree", "median_indicator + logistic"


@pytest.fixture(scope="module")
def declared(tmp_path_factory):
    """A run without `primary`, and then the same with the worse model declared and labelled."""
    study = Study(tmp_path_factory.mktemp("primary"))
    study.run(matrix=MATRIX)
    before = study.view("leaderboard")
    models = {"decision_tree": {"label": "the  tree\n"}}
    suite = study.write(matrix=MATRIX, primary="decision_tree", models=models)
    return study, before, bench.run(suite, warehouse=study.warehouse, jobs=1)


def test_the_primary_model_is_the_winner_without_a_correction(declared):
    _, before, run = declared
    (winner,) = run.winners.to_dicts()
    assert (winner["config"], winner["rank"], winner["is_primary_model"]) == (TREE, 2, True)
    assert winner["optimism"] == 0
    assert (winner["corrected_estimate"], winner["corrected_low"]) == (
        winner["estimate"], winner["ci_low"],
    )  # fmt: skip
    assert run.leaderboard.drop("run_id").equals(before.drop("run_id"))
    assert f"The primary model is {TREE}" in repr(run)
    assert f"{LOGISTIC} scores better" in repr(run)


def test_the_others_are_compared_with_the_primary_model(declared):
    _, before, run = declared
    (test,) = run.comparisons.filter(family="primary", is_default=True).to_dicts()
    scores = dict(before.select("config", "estimate").iter_rows())
    assert (test["config_a"], test["config_b"]) == (LOGISTIC, TREE)
    assert test["difference"] == pytest.approx(scores[LOGISTIC] - scores[TREE])


def test_a_label_is_stored_and_changes_no_fit(declared):
    study, _, run = declared
    assert run.fits_computed == 0
    with read(study.warehouse) as connection:
        (board,) = boards_of(connection, run.run_id)
        assert board.label("model", "decision_tree") == "the tree"
        assert board.label("model", "decision_tree(max_depth=2)") == "the tree (max_depth=2)"
        assert board.label("model", "logistic") is None


def test_the_primary_model_is_exported_by_default(declared):
    assert declared[2].export().config == TREE


def test_a_primary_model_without_a_score_is_never_replaced_in_silence(study):
    matrix = {"resampler": ["class_weight"], "model": ["knn", "logistic"]}
    run = bench.run(study.write(matrix=matrix, primary="knn"), warehouse=study.warehouse, jobs=1)
    assert "The primary model, class_weight + knn, was skipped" in repr(run)
    assert run.winners["is_primary_model"].to_list() == [False]
    with pytest.raises(BenchError, match=r"was skipped.*name another config"):
        run.export()


def test_external_validation_of_a_primary_model_needs_no_fits_to_choose_a_winner(study):
    frame(*patients(40, seed=1)).write_csv(study.folder / "other.csv")
    keys = {"dataset": {"external": "other.csv"}, "validation": {"kind": "external"}}
    assert study.plan(matrix=MATRIX, **keys).boards[0].development
    assert not study.plan(matrix=MATRIX, primary=TREE, **keys).boards[0].development


@pytest.mark.parametrize(
    ("primary", "more", "message"),
    [
        ("logistc", {}, 'Did you mean "logistic"'),
        ("baseline", {}, "only a reference"),
        ("logistic", {"resampler": ["smote", "adasyn"]}, r"2 configs.*smote \+ logistic"),
        ("logistic", {"exclude": [{"model": "logistic"}]}, "removes .* everywhere"),
    ],
)
def test_a_primary_that_is_not_one_config_is_refused(study, primary, more, message):
    with pytest.raises(SuiteError, match=message):
        study.plan(matrix=MATRIX | more, primary=primary)
