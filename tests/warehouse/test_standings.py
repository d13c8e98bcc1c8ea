import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import roc_auc_score

from tests.warehouse.clients import ask
from tests.warehouse.factory import (
    build,
    from_probabilities,
    make_board,
    make_table,
    record,
    simulate,
)


@pytest.mark.parametrize("metric", ["roc_auc", "brier", "accuracy"])
def test_close_configs_are_marked_and_a_poor_one_is_not(tmp_path, metric):
    path = tmp_path / "w.duckdb"
    board, rng = make_board(make_table(rows=500)), np.random.default_rng(0)
    labels = board.table.outcome.y
    good = 4 * labels - 3 + rng.normal(0, 2, 500)
    logits = {"a": good, "b": good + rng.normal(0, 0.1, 500), "poor": rng.normal(-1, 1, 500)}
    configs = [from_probabilities(board, n, stats.logistic.cdf(x)) for n, x in logits.items()]
    record(path, (board, [*simulate(board, {}), *configs]), metric=metric)
    rows = ask("installed", path, "FROM leaderboard")
    assert {row["config"] for row in rows if row["tied_with_best"]} == {"a", "b"}
    assert rows[0]["config"] in "ab" and rows[0]["beats_baseline"]
    [winner] = ask("installed", path, "FROM winners")
    assert (winner["config"], winner["others_tied"]) == (rows[0]["config"], 1)
    assert winner["corrected_low"] < winner["corrected_estimate"] < winner["corrected_high"]
    assert winner["optimism"] < 0.02


def test_the_luckiest_of_many_useless_configs_is_seen_through(tmp_path):
    path = tmp_path / "w.duckdb"
    build(path, {f"noise {i}": 0.501 for i in range(60)})
    [winner] = ask("installed", path, "FROM winners")
    assert winner["estimate"] > winner["corrected_estimate"] + 0.04
    assert winner["any_beats_baseline"] is False
    [baseline] = ask("installed", path, "FROM leaderboard WHERE config = 'baseline'")
    assert baseline["tied_with_best"]


def test_the_corrected_estimate_agrees_with_a_plain_bootstrap(tmp_path):
    board = make_board(make_table(rows=160, share=0.4), folds=2)
    results = list(simulate(board, {str(i): 0.7 for i in range(8)}))
    record(tmp_path / "w.duckdb", (board, results))
    rng, y, left_out = np.random.default_rng(1), board.table.outcome.y, []

    def mean_auc(result, weights):
        aucs = []
        for test in (fold.test for fold in result.folds):
            risks, w, positive = test.outputs[:, 1], weights[test.rows], y[test.rows] == 1
            wins = (np.sign(risks[positive, None] - risks[~positive]) + 1) / 2
            aucs.append(np.average(wins, weights=np.outer(w[positive], w[~positive])))
        return np.mean(aucs)

    for counts in rng.multinomial(160, np.full(160, 1 / 160), size=400):
        best = max(results, key=lambda result, counts=counts: mean_auc(result, counts))
        left_out.append(mean_auc(best, counts == 0))
    [winner] = ask("installed", tmp_path / "w.duckdb", "FROM winners")
    assert winner["corrected_estimate"] == pytest.approx(np.mean(left_out), abs=0.012)


def test_results_do_not_depend_on_the_batches_or_the_memo(tmp_path, monkeypatch):
    path, remembered, computed = tmp_path / "w.duckdb", {}, []

    def memo(key, compute):
        if key not in remembered:
            computed.append(key)
            remembered[key] = compute()
        return remembered[key]

    build(path, memo=memo)
    first = len(computed)
    build(path, memo=memo)
    assert len(computed) == first
    build(path, memo=memo, seed=1)
    monkeypatch.setattr("bench.stats.board.CONFIGS_AT_ONCE", 2)
    build(path)
    query = "SELECT round(estimate, 9), chance_best, rank FROM leaderboard WHERE run_id = "
    once, again, other, batched = (ask("installed", path, f"{query}{i}") for i in range(1, 5))
    assert once == again == batched != other


def test_ranks_over_honest_data_sets_equal_scipys(stock, tmp_path):
    tables = [make_table(str(i), rows=40, seed=i, leaky=i == 0) for i in range(6)]
    boards = [make_board(table, "holdout") for table in tables]
    studies = [(board, list(simulate(board, seed=i))) for i, board in enumerate(boards)]
    record(tmp_path / "w.duckdb", *studies)
    aucs = np.round(
        [
            [
                roc_auc_score(board.table.outcome.y[test.rows], test.outputs[:, 1])
                for test in (result.folds[0].test for result in results[1:])
            ]
            for board, results in studies[1:]
        ],
        9,
    )
    assert any(len(set(row)) < 4 for row in aucs)
    ranks = stock(tmp_path / "w.duckdb", "FROM mean_ranks WHERE factor = 'config'")
    names = [result.name for result in studies[0][1][1:]]
    expected = dict(zip(names, stats.rankdata(-aucs, axis=1).mean(axis=0), strict=True))
    assert {row["name"]: row["mean_rank"] for row in ranks} == pytest.approx(expected)
    [test] = stock(tmp_path / "w.duckdb", "FROM friedman WHERE factor = 'config'")
    assert (test["statistic"], test["p_value"]) == pytest.approx(stats.friedmanchisquare(*aucs.T))
    q = stats.studentized_range.ppf(0.95, 4, np.inf) / np.sqrt(2)
    assert test["critical_difference"] == pytest.approx(q * np.sqrt(4 * 5 / (6 * 5)))
