from dataclasses import replace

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
    # The plain bootstrap lacks the widening.
    optimism = 1.5**0.5 * (winner["estimate"] - np.mean(left_out))
    assert winner["optimism"] == pytest.approx(optimism, abs=0.012)


@pytest.mark.parametrize("metric", ["f1", "average_precision"])
def test_the_correction_changes_nothing_when_there_is_one_candidate(tmp_path, metric):
    build(tmp_path / "w.duckdb", {"only": 0.7}, metric=metric)
    [row] = ask("installed", tmp_path / "w.duckdb", "FROM winners")
    corrected = row["corrected_estimate"], row["corrected_low"], row["corrected_high"]
    assert (row["config"], *corrected) == ("only", row["estimate"], row["ci_low"], row["ci_high"])


def test_thresholds_are_one_candidate_only_under_a_metric_that_ignores_them(tmp_path):
    path, board = tmp_path / "w.duckdb", make_board(make_table())
    plain = list(simulate(board, {"a": 0.72, "b": 0.7}))
    cut = [replace(r, name=f"{r.name} cut", axes=r.axes | {"threshold": "cut"}) for r in plain[1:]]
    record(path, (board, plain))
    record(path, (board, plain + cut))
    record(path, (board, plain + cut), metric="f1")
    for query in (
        "SELECT configs, others_tied, round(corrected_estimate, 6) FROM winners WHERE run_id = ",
        "SELECT DISTINCT rank, chance_best, tied_with_best FROM leaderboard WHERE run_id = ",
        "SELECT DISTINCT family_size, p_holm::FLOAT FROM comparisons "
        "WHERE is_default AND run_id = ",
    ):
        alone, with_cuts = (ask("installed", path, f"{query}{run} ORDER BY ALL") for run in (1, 2))
        assert alone == with_cuts
    assert ask("installed", path, "FROM winners WHERE run_id = 3")[0]["configs"] == 5


@pytest.mark.parametrize("kind", ["kfold", "holdout", "sites"])
def test_intervals_tests_and_marks_do_not_contradict_each_other(tmp_path, kind):
    studies = []
    for seed in range(24):
        rows, share = [(60, 0.05), (100, 0.15), (400, 0.25)][seed % 3]
        board = make_board(make_table(str(seed), rows, share, sites=4, seed=seed), kind, folds=3)
        aucs = {"a": 0.6 + 0.015 * seed, "b": 0.62}
        studies.append((board, simulate(board, aucs, seed)))
    record(tmp_path / "w.duckdb", *studies, contrasts=[{"a": "a", "b": "b"}])
    rows = ask(
        "installed",
        tmp_path / "w.duckdb",
        """SELECT config_b, p_value < 0.05 AS differs, l.ci_low > 0.5 OR l.ci_high < 0.5 AS clear,
            c.ci_low > 0 OR c.ci_high < 0 AS gap_is_clear, l.beats_baseline,
            l.rank = 1 AND NOT other.tied_with_best AS beats_other
        FROM comparisons c JOIN leaderboard l ON (l.dataset, l.config) = (c.dataset, config_a)
        JOIN leaderboard other ON (other.dataset, other.config) = (c.dataset, config_b)
        WHERE is_default AND p_value IS NOT NULL""",
    )
    assert {row["differs"] for row in rows} == {True, False}
    for row in rows:
        assert row["differs"] == row["gap_is_clear"]
        if row["config_b"] == "baseline":
            assert row["clear"] == row["differs"] >= row["beats_baseline"]
        else:
            assert row["differs"] >= row["beats_other"]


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
