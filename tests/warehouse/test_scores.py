from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics as sk
from statsmodels.stats.meta_analysis import combine_effects
from statsmodels.stats.proportion import proportion_confint

from bench.decide.results import FoldResult
from bench.metrics import BINARY, MULTICLASS, metrics_of
from bench.stats import bootstrap
from tests.warehouse.factory import (
    build,
    from_probabilities,
    make_board,
    make_part,
    make_table,
    record,
    result,
    simulate,
)


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """One run with a board for each case, by the data set's name."""
    plain = make_table("plain")
    copies = make_table("copies", rows=800, group_size=4)
    lopsided = make_board(make_table("lopsided"))
    negative = np.flatnonzero(lopsided.table.outcome.y == 0)[:20]
    parts = [
        make_part(0, part.fold, "", np.setdiff1d(part.rows, negative), 200)
        for part in lopsided.parts
    ]
    boards = [
        make_board(plain, repeats=3),
        make_board(make_table("holdout", rows=1500), "holdout"),
        make_board(make_table("three", classes=3)),
        make_board(make_table("sites", rows=600, sites=4), "sites"),
        make_board(copies),
        replace(lopsided, parts=(*parts, make_part(0, 5, "", negative, 200))),
    ]
    cases = {b.table.name: (b, list(simulate(b, {"logistic": 0.8}))) for b in boards}
    board, results = cases["plain"]
    broken = [FoldResult(failure="it raised"), *results[1].folds[1:]]
    results += [
        from_probabilities(board, "perfect", plain.outcome.y),
        result("broken", broken),
        result("skipped", (), skipped="it takes no weights"),
    ]
    board, results = cases["copies"]
    risks = np.random.default_rng(0).random(200).repeat(4) * 0.7 + 0.3 * copies.outcome.y
    results.append(from_probabilities(board, "alike", risks))
    path = tmp_path_factory.mktemp("scores") / "study.duckdb"
    record(path, *cases.values())
    return path, cases


def scores(stock, study, dataset, config="logistic", view="scores"):
    rows = stock(study[0], f"FROM {view} WHERE dataset = '{dataset}' AND config = '{config}'")
    return {row["metric"]: row for row in rows}


def interval(row):
    return pytest.approx((row["ci_low"], row["ci_high"]), abs=1e-8)


def folds_of(study, dataset):
    board, results = study[1][dataset]
    return [(board.table.outcome.y[fold.test.rows], fold.test) for fold in results[1].folds]


def test_auc_is_the_fold_mean_with_the_widened_variance_of_its_patients(stock, study):
    aucs, placements = [], np.zeros(200)
    for y, test in folds_of(study, "plain"):
        risks = test.outputs[:, 1]
        wins = risks[y == 1, None] > risks[y == 0]
        aucs.append(sk.roc_auc_score(y, risks))
        placements[test.rows[y == 1]] += wins.mean(axis=1) / 3
        placements[test.rows[y == 0]] += wins.mean(axis=0) / 3
    y, auc = study[1]["plain"][0].table.outcome.y, np.mean(aucs)
    variance = (1.75 - 0.25 / 3) * sum(stats.sem(placements[y == k]) ** 2 for k in (0, 1))
    found = scores(stock, study, "plain")["roc_auc"]
    assert (found["estimate"], found["std_error"]) == pytest.approx((auc, variance**0.5))
    size, alpha = auc * (1 - auc) / variance, 2 * stats.norm.sf(stats.t.ppf(0.975, 49))
    assert proportion_confint(auc * size, size, alpha, "wilson") == interval(found)


def test_the_corrected_t_is_the_textbooks_when_asked_for(stock, tmp_path):
    build(tmp_path / "w.duckdb", repeats=2, interval="corrected_t")
    where = "WHERE config = 'logistic' AND metric = 'roc_auc'"
    aucs = [row["value"] for row in stock(tmp_path / "w.duckdb", f"FROM fold_metrics {where}")]
    [found] = stock(tmp_path / "w.duckdb", f"FROM scores {where}")
    error = np.sqrt((1 / 10 + 1 / 4) * np.var(aucs, ddof=1))
    assert stats.t.interval(0.95, 9, np.mean(aucs), error) == interval(found)
    tests = stock(tmp_path / "w.duckdb", "SELECT DISTINCT test FROM comparisons WHERE is_default")
    assert [found["method"], *(row["test"] for row in tests)] == ["corrected_t"] * 2


def test_the_baselines_auc_has_no_interval(stock, study):
    found = scores(stock, study, "plain", "baseline")["roc_auc"]
    assert (found["ci_low"], found["ci_high"], found["method"]) == (0.5, 0.5, "exact")


def test_f1_follows_from_the_precision_and_sensitivity_beside_it(stock, study):
    found = {name: row["estimate"] for name, row in scores(stock, study, "plain").items()}
    assert found["f1"] == pytest.approx(stats.hmean([found["precision"], found["sensitivity"]]))


def test_small_folds_do_not_raise_the_average_precision_of_noise(stock, tmp_path):
    board = make_board(make_table(rows=300, share=0.12), folds=10)
    noise = np.random.default_rng(0).random((60, 300))
    results = [from_probabilities(board, str(i), each) for i, each in enumerate(noise)]
    results += [from_probabilities(board, "perfect", board.table.outcome.y), *simulate(board, {})]
    record(tmp_path / "w.duckdb", (board, results))
    rows = stock(tmp_path / "w.duckdb", "FROM leaderboard")
    found = {row["config"]: row["average_precision"] for row in rows}
    assert (found.pop("perfect"), found.pop("baseline")) == pytest.approx((1, 0.12))
    assert np.mean(list(found.values())) == pytest.approx(0.12, abs=0.015)


def test_repeated_holdouts_use_all_their_patients(stock, tmp_path):
    table = make_table(rows=400)
    risks = np.random.default_rng(0).random(400) * 0.7 + 0.25 * table.outcome.y
    boards = [make_board(table, kind, repeats=50, validation=kind) for kind in ("holdout", "kfold")]
    record(tmp_path / "w.duckdb", *((b, [from_probabilities(b, "model", risks)]) for b in boards))
    for metric in ("roc_auc", "brier", "sensitivity"):
        query = f"SELECT ci_high - ci_low AS width FROM scores WHERE metric = '{metric}'"
        one, other = (row["width"] for row in stock(tmp_path / "w.duckdb", query))
        assert one == pytest.approx(other, rel=0.15)


def test_calibration_is_scored_on_all_folds_risks(stock, study):
    y = np.concatenate([y for y, _ in folds_of(study, "plain")])
    risks = np.concatenate([test.outputs[:, 1] for _, test in folds_of(study, "plain")])
    found = scores(stock, study, "plain")
    [fit] = stock(study[0], "FROM calibration_fits WHERE dataset = 'plain' AND config = 'logistic'")
    assert found["calibration_slope"]["estimate"] == pytest.approx(fit["slope"])
    assert found["oe_ratio"]["estimate"] == pytest.approx(y.sum() / risks.sum())
    assert found["scaled_brier"]["estimate"] == pytest.approx(sk.r2_score(y, risks))
    assert scores(stock, study, "plain", "baseline")["calibration_slope"]["estimate"] is None


def test_a_proportion_averages_its_counts_over_repeats(stock, study):
    matrix = sum(sk.confusion_matrix(y, test.predicted) for y, test in folds_of(study, "plain"))
    tn, fp, fn, tp = matrix.ravel() / 3
    found = scores(stock, study, "plain")
    counts = {
        "accuracy": (tp + tn, 200), "sensitivity": (tp, tp + fn), "specificity": (tn, tn + fp),
        "precision": (tp, tp + fp), "npv": (tn, tn + fn),
    }  # fmt: skip
    for metric, (k, n) in counts.items():
        assert (found[metric]["successes"], found[metric]["trials"]) == pytest.approx((k, n))
        assert proportion_confint(k / 2, n / 2, method="beta") == interval(found[metric])
        exact = found[metric]["exact_low"], found[metric]["exact_high"]
        assert exact == pytest.approx(proportion_confint(k, n, method="beta"))


def test_every_interval_has_width_holds_its_estimate_and_stays_in_range(stock, study):
    for row in stock(study[0], "FROM scores UNION ALL BY NAME FROM site_scores"):
        if row["estimate"] is None:
            assert row["ci_low"] is row["ci_high"] is None
            continue
        metric = metrics_of(MULTICLASS if row["dataset"] == "three" else BINARY)[row["metric"]]
        lowest, highest = metric.limits
        assert lowest <= row["ci_low"] <= row["estimate"] <= row["ci_high"] <= highest, row
        if metric.floor and row["method"] != "exact":
            assert row["ci_low"] + 0.005 < row["ci_high"], row


def test_a_single_test_set_gets_delong_and_a_bootstrap(stock, study):
    [(y, test)] = folds_of(study, "holdout")
    risks = test.outputs[:, 1]
    wins = risks[y == 1, None] > risks[y == 0]
    variance = stats.sem(wins.mean(axis=0)) ** 2 + stats.sem(wins.mean(axis=1)) ** 2
    found = scores(stock, study, "holdout")
    assert (found["roc_auc"]["method"], found["brier"]["method"]) == ("delong", "bootstrap")
    assert found["roc_auc"]["std_error"] == pytest.approx(np.sqrt(variance))
    assert found["brier"]["std_error"] == pytest.approx(stats.sem((risks - y) ** 2), rel=0.12)
    for row in (found["roc_auc"], found["brier"]):
        assert stats.norm.interval(0.95, row["estimate"], row["std_error"]) == interval(row)


def test_a_perfect_score_on_a_single_test_set_gets_a_floor_and_says_so(stock, tmp_path):
    board = make_board(make_table(rows=500), "holdout")
    perfect = from_probabilities(board, "perfect", board.table.outcome.y)
    record(tmp_path / "w.duckdb", (board, [perfect]))
    [found] = stock(tmp_path / "w.duckdb", "FROM scores WHERE metric = 'roc_auc'")
    assert found["method"] == "delong_wilson"
    assert proportion_confint(75, 75, method="wilson") == interval(found)


def test_copies_of_a_patient_do_not_narrow_an_interval(stock, study):
    found = scores(stock, study, "copies", "alike")["sensitivity"]
    patients = found["trials"] / 4
    effect = 4 * (stats.t.ppf(0.975, patients - 1) / stats.norm.ppf(0.975)) ** 2
    size = found["trials"] / (1.25 * effect + 0.75)
    expected = proportion_confint(found["estimate"] * size, size, method="beta")
    assert (found["ci_low"], found["ci_high"]) == pytest.approx(expected, abs=0.005)


def test_what_is_undefined_is_null(stock, study):
    assert scores(stock, study, "plain", "baseline")["precision"]["estimate"] is None
    one_class = scores(stock, study, "lopsided", view="(FROM fold_metrics WHERE fold = 5)")
    assert one_class["roc_auc"]["value"] is one_class["sensitivity"]["value"] is None
    others = folds_of(study, "lopsided")[:5]
    mean = np.mean([sk.roc_auc_score(y, test.outputs[:, 1]) for y, test in others])
    assert scores(stock, study, "lopsided")["roc_auc"]["estimate"] == pytest.approx(mean)


def test_a_config_with_a_failed_fold_is_listed_and_not_ranked(stock, study):
    ranked = stock(study[0], "SELECT config, rank FROM leaderboard WHERE dataset = 'plain'")
    assert [tuple(row.values()) for row in ranked] == [
        ("perfect", 1), ("logistic", 2), ("baseline", 3),
    ]  # fmt: skip
    assert scores(stock, study, "plain", "broken") == {}
    assert stock(study[0], "SELECT config, fold, reason FROM failures") == [
        {"config": "broken", "fold": 0, "reason": "it raised"}
    ]
    [skipped] = stock(study[0], "FROM configs WHERE status = 'skipped'")
    assert skipped["reason"] == "it takes no weights"


def test_more_classes_get_macro_metrics_and_every_probability(stock, study):
    folds = folds_of(study, "three")
    mean = np.mean([sk.roc_auc_score(y, t.outputs, multi_class="ovr") for y, t in folds])
    assert scores(stock, study, "three")["roc_auc"]["estimate"] == pytest.approx(mean)
    rows = stock(
        study[0],
        "FROM class_probabilities WHERE dataset = 'three' AND config = 'logistic' AND fold = 0 "
        "ORDER BY row_id, class",
    )
    assert [row["probability"] for row in rows] == folds[0][1].outputs.ravel().tolist()


def test_each_site_has_its_name_and_its_own_interval(stock, study):
    where = "WHERE config = 'logistic' AND metric = 'specificity'"
    sites = stock(study[0], f"FROM site_scores {where} ORDER BY site")
    assert [row["site"] for row in sites] == ["site 0", "site 1", "site 2", "site 3"]
    counts = [sk.confusion_matrix(y, test.predicted)[0] for y, test in folds_of(study, "sites")]
    for row, (tn, fp) in zip(sites, counts, strict=True):
        assert proportion_confint(tn, tn + fp, method="beta") == interval(row)


def test_the_summary_of_unlike_sites_equals_statsmodels(stock, tmp_path):
    table = make_table(rows=600, sites=4)
    board = make_board(table, "sites")
    risks = np.random.default_rng(0).random(600) * (0.55 + 0.15 * table.sites.codes)
    record(tmp_path / "w.duckdb", (board, [from_probabilities(board, "model", risks)]))
    negative = [risks[(table.sites.codes == site) & (table.outcome.y == 0)] for site in range(4)]
    tn, fp = np.array([[(each <= 0.5).sum(), (each > 0.5).sum()] for each in negative]).T + 0.5
    pooled = combine_effects(np.log(tn / fp), 1 / tn + 1 / fp, method_re="dl")
    error = max(pooled.sd_eff_w_re, pooled.sd_eff_w_re_hksj)
    limits = stats.logistic.cdf(stats.t.interval(0.95, 3, pooled.mean_effect_re, error))
    [found] = stock(tmp_path / "w.duckdb", "FROM site_summary WHERE metric = 'specificity'")
    assert tuple(limits) == interval(found)
    assert (found["tau"] ** 2, found["i_squared"]) == pytest.approx((pooled.tau2, pooled.i2))
    [overall] = stock(tmp_path / "w.duckdb", "FROM scores WHERE metric = 'specificity'")
    assert overall["ci_high"] - overall["ci_low"] > 0.3  # As if sites were alike, it is 0.09.


def test_a_thinned_bootstrap_and_shared_influences_spread_as_all_rows_would(stock, tmp_path):
    table = make_table(rows=10 * bootstrap.MAX_ROWS_PER_CLASS, share=0.02)
    board, y = make_board(table, folds=2), table.outcome.y
    risks = np.random.default_rng(0).random((2, len(y))) * 0.5
    results = [from_probabilities(board, *each) for each in zip("ab", risks, strict=True)]
    record(tmp_path / "w.duckdb", (board, results))
    [brier] = stock(tmp_path / "w.duckdb", "FROM scores WHERE metric = 'brier' AND config = 'a'")
    assert brier["std_error"] == pytest.approx(1.5**0.5 * stats.sem((risks[0] - y) ** 2), rel=0.15)
    tests = stock(tmp_path / "w.duckdb", "FROM compare(1, 'a', 1, 'b')")
    errors = {row["test"]: row["std_error"] for row in tests}
    assert errors["patients"] == pytest.approx(1.5**0.5 * errors["delong"], rel=0.1)
