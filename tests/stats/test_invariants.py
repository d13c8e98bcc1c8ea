"""The same predictions give the same number by every route, over outcomes, designs and weights."""

from dataclasses import replace
from itertools import product

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy import special, stats
from sklearn.metrics import roc_auc_score
from statsmodels.stats.proportion import proportion_confint

from bench.data.table import Labels
from bench.decide.results import FoldResult, Predictions
from bench.metrics import default_predictions
from bench.outcomes import Classes, Continuous, TimeToEvent
from bench.report import verdict
from bench.report.across.ranking import rankings
from bench.report.across.sentences import omissions
from bench.results.board import boards_of
from bench.warehouse.file import read
from tests.warehouse import factory

ROWS = 160
KINDS = ("binary", "multiclass", "survival", "competing", "continuous")
DESIGNS = {"kfold": 1, "repeated": 2, "holdout": 1, "sites": 1}  # With their repeats.
LIMITS = ["estimate", "ci_low", "ci_high"]


def outcome_and_predictions(kind, random, weights=None, rows=ROWS):
    """Follow-up is in whole years, so that many patients are censored exactly at the horizon."""
    x, noise = random.normal(size=(2, rows))
    risk = special.expit(x).round(2).clip(0.01, 0.99)
    if kind == "binary":
        return Classes((x + noise > 0.5) * 1, ("no", "yes"), weights), np.c_[1 - risk, risk]
    if kind == "multiclass":
        outputs = special.softmax(np.outer(x, [-1, 0, 1]), axis=1)
        return Classes(np.digitize(x + noise, [-0.5, 0.5]), tuple("abc"), weights), outputs
    if kind == "continuous":
        return Continuous(x + noise, ("y",), weights), x[:, None]
    means = [np.full(rows, 8), 5 * np.exp(-x), np.full(rows, 12 if kind == "competing" else 1e9)]
    times = random.exponential(means)
    outcome = TimeToEvent.of(np.ceil(times.min(axis=0)), times.argmin(axis=0), [3], "012", weights)
    return outcome, np.outer(risk, np.divide(outcome.times, 3))


def config(board, name, outputs, **facts):
    folds = [
        FoldResult(Predictions(p.rows, outputs[p.rows], default_predictions(outputs[p.rows])))
        for p in board.parts
    ]
    return factory.result(name, folds, **facts)


def board_of(name, outcome, design="kfold", group_size=1, sites=None, **table):
    rows = len(outcome)
    made = factory.make_table(name, rows, group_size=group_size, labels=outcome.strata)
    if sites is not None:
        made = replace(made, sites=Labels(sites, tuple(map(str, range(sites.max() + 1)))))
    kind = "kfold" if design == "repeated" else design
    board = factory.make_board(made, kind, folds=3, repeats=DESIGNS[design])
    subgroups = {"everyone": np.ones(rows, dtype=bool)}
    return replace(board, table=replace(made, outcome=outcome, subgroups=subgroups, **table))


def views(path, *names):
    with read(path) as connection:
        return [connection.sql(f"FROM {name}").pl() for name in names]


@pytest.fixture(scope="module", params=KINDS)
def study(request, tmp_path_factory):
    """Each board has a model, and the same predictions as an existing score."""
    random, boards = np.random.default_rng(KINDS.index(request.param)), []
    for design, units in product(DESIGNS, ("plain", "grouped", "weighted")):
        weights = random.uniform(1, 9, ROWS) if units == "weighted" else None
        outcome, outputs = outcome_and_predictions(request.param, random, weights)
        sites = np.digitize(np.arange(ROWS), [80, 130])
        board = board_of(f"{design} {units}", outcome, design, 1 + (units == "grouped"), sites)
        fixed = {"is_score": True, "is_fixed": True, "has_fixed_risks": True}
        results = [config(board, "model", outputs), config(board, "score", outputs, **fixed)]
        boards.append((board, results))
    path = tmp_path_factory.mktemp("invariants") / "bench.duckdb"
    metric = "rmse" if request.param == "continuous" else "roc_auc"
    factory.record(path, *boards, metric=metric, clinical={"thresholds": [0.2, 0.4]})
    return path


def assert_same(first, second, keys, columns, tolerance=1e-9):
    first, second = first.join(second, keys, "semi"), second.join(first, keys, "semi")
    assert first.drop_nulls(columns[0]).height >= 12
    first, second = (each.sort(keys).select(*keys, *columns) for each in (first, second))
    assert_frame_equal(first, second, rel_tol=0, abs_tol=tolerance)


def test_a_subgroup_of_everyone_equals_the_whole(study):
    whole, part, curves = views(study, "scores", "subgroup_scores", "decision_curves")
    columns = [*LIMITS, "successes", "trials", "exact_low", "exact_high"]
    assert_same(whole, part, ["dataset", "config", "metric"], columns)
    if curves.height:
        keys, [own] = ["dataset", "config", "cutoff"], views(study, "subgroup_decision_curves")
        assert_same(curves, own, keys, ["net_benefit", "ci_low", "ci_high"])
        # Weighted patients with the same calls at every cutoff are merged, so fewer cutoffs differ.
        assert_same(curves.rename({"net_benefit": "estimate"}), part, keys, LIMITS, 1e-3)


def test_calibration_fits_equal_the_scores(study):
    scores, fits, datasets = views(study, "scores", "calibration_fits", "datasets")
    if datasets["outcome"][0] != "binary":
        assert fits.is_empty()
        return
    fits = fits.rename(dict(zip(["slope", "slope_low", "slope_high"], LIMITS, strict=True)))
    assert_same(scores.filter(metric="calibration_slope"), fits, ["dataset", "config"], LIMITS)


def test_the_area_under_the_roc_curve_is_the_auc(study):
    scores, curves = views(study, "scores WHERE metric = 'roc_auc'", "roc_curves")
    for (dataset, name), curve in curves.group_by("dataset", "config"):
        area = np.trapezoid(*curve.select("sensitivity", "false_positive_rate"))
        auc = scores.filter(dataset=dataset, config=name)["estimate"].item()
        assert area == pytest.approx(auc, abs=0.005)


def test_equal_predictions_get_equal_estimates_and_ranks(study):
    scores, ranks = views(study, "scores", "leaderboard")
    model, score = (scores.filter(config=name) for name in ("model", "score"))
    assert_same(model, score, ["dataset", "metric"], ["estimate"])
    assert set(ranks["rank"]) == {1}


def test_exact_limits_are_those_of_the_counts_and_the_interval_of_one_plain_test_set(study):
    [scores] = views(study, "scores")
    assert scores["exact_low"].is_null().equals(scores["trials"].fill_null(0) == 0)
    for row in scores.drop_nulls("exact_low").to_dicts():
        low, high = proportion_confint(row["successes"], row["trials"], method="beta")
        assert (row["exact_low"], row["exact_high"]) == pytest.approx((low, high))
        unwidened = ("holdout plain", "model"), ("holdout plain", "score"), ("kfold plain", "score")
        if (row["dataset"], row["config"]) in unwidened:
            assert (row["ci_low"], row["ci_high"]) == pytest.approx((low, high))


def test_a_ratios_interval_is_on_the_log_scale_in_every_design(study):
    [ratios] = views(study, "scores WHERE metric IN ('oe_ratio', 'rmse', 'mae')")
    for row in ratios.to_dicts():
        below, above = row["estimate"] / row["ci_low"], row["ci_high"] / row["estimate"]
        # Skewed errors raise only the upper limit of RMSE and MAE.
        assert above == pytest.approx(below) or (above > below and row["metric"] != "oe_ratio")


def test_one_event_gives_an_oe_ratio_an_interval_like_poissons(tmp_path):
    outcome, outputs = outcome_and_predictions("binary", np.random.default_rng(0))
    board = board_of("d", outcome)
    members = (outcome.y == 0) | (np.arange(ROWS) == outcome.y.argmax())
    board = replace(board, table=replace(board.table, subgroups={"one event": members}))
    factory.record(path := tmp_path / "w.duckdb", (board, [config(board, "model", outputs)]))
    [found] = views(path, "subgroup_scores WHERE metric = 'oe_ratio'")
    exact = stats.chi2.ppf(0.975, 4) / 2 / outputs[members, 1].sum()
    assert exact < found["ci_high"].item() < 4 * exact


def test_the_better_brier_score_picks_the_winner_among_tied_configs(tmp_path):
    outcome, outputs = outcome_and_predictions("binary", np.random.default_rng(0))
    board, high = board_of("d", outcome), special.expit(special.logit(outputs[:, 1]) + 2)
    results = [config(board, "high", np.c_[1 - high, high]), config(board, "right", outputs)]
    factory.record(path := tmp_path / "w.duckdb", (board, results))
    ranks, winners = views(path, "leaderboard", "winners")
    assert ranks.select("config", "rank").rows() == [("right", 1), ("high", 1)]
    assert winners["config"].item() == "right"
    with read(path) as connection:
        assert "better Brier score" in verdict.tie_break(*boards_of(connection, 1))


@pytest.mark.parametrize("kind", ["binary", "survival", "continuous"])
def test_a_site_of_two_patients_hardly_moves_a_board(tmp_path, kind):
    outcome, outputs = outcome_and_predictions(kind, np.random.default_rng(1), rows=402)
    # The last two patients are ordinary ones, but are predicted in the wrong order.
    best, worst = np.argsort(outcome.perfect[:400, outcome.free].ravel())[[-60, 60]]
    if kind == "survival":
        worst = outcome.follow_up.argmax()
    outcome = outcome[np.r_[:400, best, worst]]
    outputs[400:] = outputs[np.argsort(outputs[:400, outcome.free].ravel())[[150, 250]]]
    sites, boards = np.r_[np.arange(400) % 4, 4, 4], []
    for rows in (400, 402):
        board = board_of(str(rows), outcome[:rows], "sites", sites=sites[:rows])
        boards.append((board, [config(board, "model", outputs)]))
    factory.record(path := tmp_path / "w.duckdb", *boards, metric=outcome.default_metric)
    [scores] = views(path, "scores WHERE metric <> 'ici' ORDER BY metric")
    without, with_it = (scores.filter(dataset=name)[LIMITS].to_numpy() for name in ("400", "402"))
    width = without[:, [2]] - without[:, [1]]
    assert (abs(with_it - without) / width).max() < 0.15


def test_unequal_fixed_folds_are_weighted_and_stratified_ones_are_not(tmp_path):
    outcome, outputs = outcome_and_predictions("binary", np.random.default_rng(2))
    folds = np.digitize(np.arange(ROWS), [110, 145])
    parts = [factory.make_part(0, k, "", np.flatnonzero(folds == k), ROWS) for k in range(3)]
    fixed = board_of("fixed", outcome, folds=Labels(folds, tuple("abc")))
    boards = [replace(board, parts=parts) for board in (fixed, board_of("stratified", outcome))]
    factory.record(path := tmp_path / "w.duckdb", *((b, [config(b, "m", outputs)]) for b in boards))
    y, [found] = outcome.y, views(path, "leaderboard ORDER BY dataset")
    aucs = [roc_auc_score(y[folds == k], outputs[folds == k, 1]) for k in range(3)]
    pairs_per_row = [y[folds == k].sum() * (1 - y[folds == k].mean()) for k in range(3)]
    expected = [np.average(aucs, weights=pairs_per_row), np.mean(aucs)]
    assert found["roc_auc"].to_list() == pytest.approx(expected)
    assert found["brier"][0] == pytest.approx(np.mean((y - outputs[:, 1]) ** 2))


@pytest.mark.parametrize("units", ["sites", "groups"])
def test_few_like_units_do_not_make_a_proportions_interval_absurd(tmp_path, units):
    rows, boards, rights = 2000, [], []
    for seed in range(3):
        outcome, outputs = outcome_and_predictions("binary", np.random.default_rng(seed), rows=rows)
        board = board_of(str(seed), outcome, "sites", sites=np.arange(rows) // 500)
        if units == "groups":
            table = replace(board.table, groups=board.table.sites.codes, sites=None)
            board = replace(board, table=table, design=factory.Design(folds=4))
        boards.append((board, [config(board, "model", outputs)]))
        rights.append((default_predictions(outputs) == outcome.y).reshape(4, -1))
    factory.record(path := tmp_path / "w.duckdb", *boards)
    [scores] = views(path, "scores WHERE metric = 'accuracy' ORDER BY dataset")
    for right, width in zip(rights, scores["ci_high"] - scores["ci_low"], strict=True):
        of_units = 2 * stats.t.ppf(0.975, 3) * stats.sem(right.mean(axis=1))
        without_units = np.ptp(proportion_confint(right.sum() / 2, rows / 2, method="beta"))
        assert 1 - 1e-6 < width / max(of_units, without_units) < 1.5


@pytest.mark.parametrize("kind", ["binary", "survival", "competing", "continuous"])
def test_a_slope_that_rests_on_two_patients_has_a_wide_interval_or_none(tmp_path, kind):
    boards = []
    for seed in range(12):
        outcome, outputs = outcome_and_predictions(kind, np.random.default_rng(seed), rows=300)
        if kind == "survival":  # Without ties, the slope is Cox's.
            outcome = replace(outcome, y=outcome.y - np.outer(np.linspace(0, 0.9, 300), [1, 0]))
        board = board_of(str(seed), outcome, "holdout")
        risk = np.full(300, 0.55)
        risk[board.parts[0].rows[:2]] = 0.5, 0.549
        outputs = np.c_[1 - risk, risk] if kind == "binary" else risk[:, None] + 0 * outputs
        boards.append((board, [config(board, "model", outputs)]))
    factory.record(path := tmp_path / "w.duckdb", *boards, metric=outcome.default_metric)
    [slopes] = views(path, "scores WHERE metric = 'calibration_slope'")
    assert slopes.height == 12
    assert slopes.filter((pl.col("ci_low") > 0) | (pl.col("ci_high") < 0)).height <= 2


def test_risks_of_zero_leave_a_slope_under_competing_events():
    for seed in range(20):
        random = np.random.default_rng(seed)
        outcome, outputs = outcome_and_predictions("competing", random, rows=120)
        outputs[:, 0] = random.uniform(0.04, 0.9, 120)
        outputs[np.flatnonzero(outcome.follow_up > 3)[:2]] = 0
        slope = outcome.metrics["calibration_slope"].score(outcome.sample(outputs[None])).item()
        assert abs(slope) < 0.6


def test_a_config_without_a_value_is_not_said_to_be_worse(tmp_path):
    outcome, outputs = outcome_and_predictions("survival", np.random.default_rng(3), rows=600)
    board, at_one_time = (
        board_of("d", outcome),
        np.where(np.equal(outcome.times, 3), outputs, np.nan),
    )
    risks = {"good": outputs, "poor": outputs[::-1], "score": at_one_time}
    results = [config(board, *each) for each in risks.items()]
    factory.record(path := tmp_path / "w.duckdb", (board, results), metric="integrated_brier")
    with read(path) as connection:
        assert verdict.ties(*boards_of(connection, 1)) == (
            "Every other config with a rank is significantly worse than the best. score has no "
            "integrated Brier score, so it was not compared."
        )


def test_marks_say_that_they_allow_for_all_rivals_beside_a_significant_contrast(tmp_path):
    aucs, boards = {"a": 0.8, "b": 0.7} | {f"rival {k}": 0.7 for k in range(12)}, []
    for seed in range(12):
        board = factory.make_board(factory.make_table(str(seed), seed=seed))
        boards.append((board, factory.simulate(board, aucs, seed)))
    factory.record(path := tmp_path / "w.duckdb", *boards, contrasts=[{"a": "a", "b": "b"}])
    tests, marks = views(
        path, "comparisons WHERE family = 'contrasts' AND is_default", "leaderboard"
    )
    both = marks.filter(pl.col("config").is_in(["a", "b"])).group_by("dataset")
    marked = set(both.agg(pl.col("tied_with_best").all()).filter("tied_with_best")["dataset"])
    expected = marked & set(tests.filter(pl.col("p_value") < 0.05)["dataset"])
    with read(path) as connection:
        said = {b.dataset for b in boards_of(connection, 1) if "all rivals" in verdict.ties(b)}
    assert said == expected != set()


def test_ranks_across_data_sets_use_matched_cells_and_name_what_they_leave_out(tmp_path):
    aucs = {"linear": 0.9, "knn": 0.6, "smote + linear": 0.9, "smote + knn": 0.6}
    aucs |= {"weights + linear": 0.88, "weights + knn": 0.6, "forest": 0.8}
    lacking = {"weights + knn": range(8), "forest": range(3), "smote + knn": [7]}
    boards = []
    for seed in range(8):
        board = factory.make_board(factory.make_table(f"d{seed}", rows=80, seed=seed), "holdout")
        results = [
            replace(each, folds=(), skipped="no") if seed in lacking.get(each.name, ()) else each
            for each in factory.simulate(board, aucs, seed)
        ]
        boards.append((board, results))
    factory.record(path := tmp_path / "w.duckdb", *boards)
    scores, ranks = views(path, "leaderboard WHERE dataset <> 'd7'", "mean_ranks")
    shared_cells = {
        "resampler": pl.col("model") == "linear",
        "model": pl.col("model").is_in(["linear", "knn"]) & (pl.col("resampler") != "weights"),
        "config": ~pl.col("model").is_in(["forest", "baseline"]),
    }
    for factor, cells in shared_cells.items():
        table = scores.filter(cells).pivot(
            factor, index="dataset", values="estimate", aggregate_function="mean"
        )[:, 1:]
        expected = stats.rankdata(-table.to_numpy().round(9), axis=1).mean(axis=0)
        found = dict(ranks.filter(factor=factor, datasets=7).select("name", "mean_rank").rows())
        assert found == pytest.approx(dict(zip(table.columns, expected, strict=True)))
    with read(path) as connection:
        assert omissions(rankings(boards_of(connection, 1))[0]) == (
            "The mean ranks leave out forest (no score on 3 of 8 data sets) and weights + knn (no "
            "score on 8 of 8 data sets). The mean ranks leave out the data set d7, where "
            "smote + knn has no score."
        )


def test_a_slope_that_only_one_fold_has_gets_no_interval_from_the_folds(tmp_path):
    outcome, outputs = outcome_and_predictions("binary", np.random.default_rng(0))
    board = board_of("d", outcome)
    members = outcome.strata == 0  # The subgroup has events in the first fold alone.
    members[board.parts[0].rows] = True
    board = replace(board, table=replace(board.table, subgroups={"some": members}))
    path = tmp_path / "bench.duckdb"
    factory.record(path, (board, [config(board, "model", outputs)]), interval="corrected_t")
    (scores,) = views(path, "subgroup_scores WHERE metric = 'calibration_slope'")
    estimate, low, high = scores.select(LIMITS).row(0)
    assert estimate > 0
    assert low is high is None
