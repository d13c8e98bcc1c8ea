import numpy as np
import pytest

from tests.warehouse.factory import make_board, make_table, record, simulate


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    path = tmp_path_factory.mktemp("claims") / "study.duckdb"
    honest = make_board(make_table("lung"), "holdout", repeats=20)
    leaky = make_board(make_table("leaky", share=0.5, leaky=True), "holdout", repeats=20)
    results = list(simulate(honest))
    claim = {"config": "forest", "metric": "accuracy", "dataset": "lung"}
    record(
        path,
        (honest, results),
        (leaky, simulate(leaky, {"forest": 0.99})),
        datasets={"leaky": {"same_as": "lung", "resample_before_split": "smote"}},
        claims=[claim | {"value": 0.85, "single_split": True}, claim | {"value": 0.999}],
    )
    return path, honest, results[2]


def test_a_claim_stands_beside_our_interval_and_our_splits(stock, study):
    path, board, forest = study
    tests = [fold.test for fold in forest.folds]
    accuracies = np.array([(t.predicted == board.table.outcome.y[t.rows]).mean() for t in tests])
    modest, bold = stock(path, "FROM claims ORDER BY claim")
    assert modest["estimate"] == pytest.approx(accuracies.mean())
    assert 0 < modest["share_as_good"] == (accuracies >= 0.85).mean() < 1
    assert (modest["inside"], bold["inside"], bold["share_as_good"]) == (True, False, None)


def test_a_leaky_data_set_is_marked_ranked_apart_and_audited(stock, study):
    first = stock(study[0], "SELECT dataset, leaky FROM leaderboard WHERE rank = 1 ORDER BY 1")
    assert first == [{"dataset": "leaky", "leaky": True}, {"dataset": "lung", "leaky": False}]
    rows = stock(study[0], "FROM leak_audit WHERE model = 'forest' AND metric = 'roc_auc'")
    scores = stock(study[0], "FROM leaderboard")
    auc = {(row["dataset"], row["config"]): row["estimate"] for row in scores}
    assert {row["honest_config"]: row["inflation"] for row in rows} == {
        name: auc["leaky", "forest"] - auc["lung", name] for name in ("forest", "smote + forest")
    }
