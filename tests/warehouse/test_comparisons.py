from dataclasses import replace

import duckdb
import numpy as np
import pytest
from scipy import stats
from sklearn import metrics as sk
from statsmodels.stats.contingency_tables import mcnemar
from statsmodels.stats.multitest import multipletests

from tests.warehouse.factory import (
    CONFIGS,
    build,
    from_probabilities,
    make_board,
    make_table,
    record,
    simulate,
)

CONTRASTS = [
    {"a": "logistic", "b": "forest"},
    {"a": "logistic", "b": "smote + forest", "metric": "sensitivity"},
    {"a": "logistic", "b": "twin"},
]


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """Runs 1 and 2 share the splits of "folds". Run 3 has others."""
    path = tmp_path_factory.mktemp("comparisons") / "study.duckdb"
    cases = {}
    for board in (
        make_board(make_table("folds"), repeats=2),
        make_board(make_table("single", rows=600), "holdout"),
    ):
        results = {each.name: each for each in simulate(board, decimals=1)}
        results["twin"] = replace(results["logistic"], name="twin")
        results["twin"] = replace(results["twin"], axes=results["twin"].axes | {"model": "twin"})
        cases[board.table.name] = board, results
    record(path, *((b, results.values()) for b, results in cases.values()), contrasts=CONTRASTS)
    board, results = cases["folds"]
    record(path, (board, [results["forest"]]))
    reshuffled = make_board(board.table, repeats=2, seed=1)
    record(path, (reshuffled, simulate(reshuffled)))
    return path, cases


def by_fold(study, dataset, config, function):
    board, results = study[1][dataset]
    tests = [fold.test for fold in results[config].folds]
    return np.array([function(board.table.outcome.y[t.rows], t.outputs[:, 1]) for t in tests])


def stated(stock, study, dataset, other):
    where = f"run_id = 1 AND dataset = '{dataset}' AND config_a = 'logistic'"
    rows = stock(study[0], f"FROM comparisons WHERE {where} AND config_b = '{other}'")
    return {row["test"]: row for row in rows}


def outcome(row):
    return pytest.approx((row["difference"], row["ci_low"], row["ci_high"], row["p_value"]))


def expected(difference, error, distribution):
    margin = distribution.ppf(0.975) * error
    p_value = 2 * distribution.sf(abs(difference / error))
    return difference, difference - margin, difference + margin, p_value


def test_the_t_tests_equal_scipys(stock, study):
    a, b = (by_fold(study, "folds", name, sk.roc_auc_score) for name in ("logistic", "forest"))
    found = stated(stock, study, "folds", "forest")
    assert [name for name, row in found.items() if row["is_default"]] == ["patients"]
    error = np.sqrt((1 / 10 + 1 / 4) * np.var(a - b, ddof=1))
    assert expected(np.mean(a - b), error, stats.t(4)) == outcome(found["corrected_t"])
    plain = stats.ttest_rel(a, b)
    limits = plain.confidence_interval()
    assert (np.mean(a - b), *limits, plain.pvalue) == outcome(found["paired_t_uncorrected"])


def test_delong_equals_brute_force_with_ties(stock, study):
    def wins(y, risks):
        return (np.sign(risks[y == 1, None] - risks[y == 0]) + 1) / 2

    [gaps] = by_fold(study, "single", "logistic", wins) - by_fold(study, "single", "forest", wins)
    error = np.hypot(stats.sem(gaps.mean(axis=0)), stats.sem(gaps.mean(axis=1)))
    found = stated(stock, study, "single", "forest")["delong"]
    assert found["is_default"]
    assert expected(gaps.mean(), error, stats.norm) == outcome(found)


@pytest.mark.parametrize(("other", "classes"), [("forest", [0, 1]), ("smote + forest", [1])])
def test_mcnemar_equals_statsmodels(stock, study, other, classes):
    def right(y, risks):
        return ((risks > 0.5) == y)[np.isin(y, classes)]

    [a], [b] = (by_fold(study, "single", name, right) for name in ("logistic", other))
    found = stated(stock, study, "single", other)["mcnemar"]
    assert found["p_value"] == pytest.approx(mcnemar(sk.confusion_matrix(a, b)).pvalue)
    assert found["ci_low"] < found["difference"] == pytest.approx(a.mean() - b.mean())


def test_copies_of_a_patient_add_no_evidence(stock, tmp_path):
    rng = np.random.default_rng(0)
    once = make_table("once", rows=400)
    risks = rng.random((2, 400)) * 0.7 + np.outer([0.3, 0.15], once.outcome.y)
    copies = make_table("copies", rows=1200, group_size=3, labels=once.outcome.y.repeat(3))
    boards = []
    for table, n in ((once, 1), (copies, 3)):
        board = make_board(table, "holdout", folds=2)
        configs = zip("ab", risks.repeat(n, axis=1), strict=True)
        boards.append((board, [from_probabilities(board, *config) for config in configs]))
    record(tmp_path / "w.duckdb", *boards)
    rows = stock(tmp_path / "w.duckdb", "FROM compare(1, 'a', 1, 'b') ORDER BY test, dataset")
    for grouped, plain in zip(rows[::2], rows[1::2], strict=True):
        for column in ("ci_low", "ci_high", "only_a"):
            assert grouped[column] == pytest.approx(plain[column], abs=0.004)
    assert len(rows) == 6


def test_identical_configs_give_no_spurious_p_value(stock, study):
    for dataset in ("folds", "single"):
        for test, row in stated(stock, study, dataset, "twin").items():
            assert row["difference"] == 0
            assert row["p_value"] == row["p_holm"] == (1 if test == "mcnemar" else None)


@pytest.mark.parametrize(("family", "size"), [("baseline", len(CONFIGS) + 1), ("contrasts", 2)])
def test_holm_equals_statsmodels_within_a_family(stock, study, family, size):
    rows = stock(
        study[0],
        f"FROM comparisons WHERE run_id = 1 AND dataset = 'single' AND family = '{family}' "
        "AND is_default AND p_value IS NOT NULL",
    )
    adjusted = multipletests([row["p_value"] for row in rows], method="holm")[1]
    assert [row["p_holm"] for row in rows] == pytest.approx(adjusted, rel=1e-9, abs=0)
    assert len(rows) == rows[0]["family_size"] == size


def test_configs_of_two_runs_on_the_same_splits_can_be_compared(stock, study):
    within = stated(stock, study, "folds", "forest")
    across = stock(study[0], "FROM compare(1, 'logistic', 2, 'forest')")
    assert {row["test"] for row in across} == within.keys()
    for row in across:
        assert row["p_value"] == pytest.approx(within[row["test"]]["p_value"])
    pairs = stock(study[0], "FROM pairwise_comparisons WHERE run_id = 1 AND dataset = 'folds'")
    [pair] = [row for row in pairs if {row["config_a"], row["config_b"]} == {"logistic", "forest"}]
    assert (len(pairs), pair["p_value"]) == (15, pytest.approx(within["patients"]["p_value"]))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("3, 'forest'", "not tested on the same splits"),
        ("1, 'absent'", "complete results for both"),
        ("1, 'forest', on_metric := 'auk'", "no such metric"),
    ],
)
def test_what_cannot_be_compared_is_refused(stock, study, arguments, cause):
    with pytest.raises(duckdb.Error, match=cause):
        stock(study[0], f"SELECT p_value FROM compare(1, 'logistic', {arguments})")


def test_a_resamplers_effect_on_one_model_is_the_default_test_of_the_pair(stock, tmp_path):
    build(tmp_path / "w.duckdb", {"logistic": 0.9, "smote + logistic": 0.8})
    [effect] = stock(tmp_path / "w.duckdb", "FROM resampler_effects WHERE metric = 'roc_auc'")
    pair = "FROM compare(1, 'smote + logistic', 1, 'logistic') WHERE is_default"
    [test] = stock(tmp_path / "w.duckdb", pair)
    assert (effect["test"], effect["p_value"]) == ("patients", pytest.approx(test["p_value"], 1e-4))


def test_a_resamplers_effect_is_paired_over_models_and_folds(stock, study, tmp_path):
    def matched_specificity(y, risks):
        false_alarms, found, _ = sk.roc_curve(y, risks, drop_intermediate=False)
        return 1 - false_alarms[found >= 0.9].min()

    board, results = study[1]["folds"]
    record(tmp_path / "w.duckdb", (board, results.values()), interval="corrected_t")
    rows = stock(tmp_path / "w.duckdb", "FROM resampler_effects")
    found = {row["metric"]: row for row in rows}
    for metric, function in {
        "roc_auc": sk.roc_auc_score,
        "matched_specificity": matched_specificity,
        "calibration_bias": lambda y, risks: risks.mean() - y.mean(),
    }.items():
        each = [by_fold(study, "folds", name, function) for name in CONFIGS]
        gaps = np.mean(each[2:], axis=0) - np.mean(each[:2], axis=0)
        error = np.sqrt((1 / 10 + 1 / 4) * np.var(gaps, ddof=1))
        assert expected(gaps.mean(), error, stats.t(9)) == outcome(found[metric])
        assert (found[metric]["resampler"], found[metric]["pairs"]) == ("smote", 2)


def test_under_the_bootstrap_delongs_variance_is_that_of_the_first_fifty_samples(tmp_path):
    table, found = make_table(rows=60), []
    for samples in (50, 70):
        board = make_board(table, "bootstrap", folds=3, repeats=samples)
        results = [from_probabilities(board, "model", np.linspace(0, 1, 60))]
        results.append(from_probabilities(board, "other", np.arange(60) % 7 / 7))
        path = tmp_path / f"{samples}.duckdb"
        record(path, (board, results), contrasts=[{"a": "model", "b": "other"}])
        with duckdb.connect(path, read_only=True) as connection:
            query = """SELECT std_error, difference, estimate_a - estimate_b FROM comparisons
                WHERE test = 'delong' AND config_b = 'other'"""
            [(error, difference, between_estimates)] = connection.sql(query).fetchall()
        assert difference == pytest.approx(between_estimates)
        found.append(error)
    assert found[0] > 0 and found[1] == pytest.approx(found[0])
