"""Net benefit and subgroups, against brute force, a bootstrap and statsmodels."""

from dataclasses import replace

import duckdb
import numpy as np
import pytest
import statsmodels.api as sm
from scipy import special, stats

from tests.warehouse import factory

ROWS, LIMITS = 400, ["ci_low", "ci_high"]
RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=ROWS)
RISK, SCORE = special.expit(1.5 * X - 1), special.expit(X + RANDOM.normal(size=ROWS) - 1)
Y = (RANDOM.random(ROWS) < RISK).astype(np.int64)
ODD = np.arange(ROWS) % 2 == 1


def board(name, kind="kfold", repeats=1, y=Y, risk=RISK, score=SCORE, **more):
    odd = np.arange(len(y)) % 2 == 1
    subgroups = {"odd": odd, "even": ~odd, "all": odd | ~odd, "well": odd & (y == 0)}
    table = factory.make_table(name, len(y), labels=y, subgroups=subgroups, **more)
    made = factory.make_board(table, kind, folds=2 if kind == "holdout" else 4, repeats=repeats)
    existing = replace(
        factory.from_probabilities(made, "score", score), is_score=True, is_fixed=True
    )
    return made, [factory.from_probabilities(made, "model", risk), existing]


@pytest.fixture(scope="module")
def view(tmp_path_factory):
    path = tmp_path_factory.mktemp("decisions") / "bench.duckdb"
    y, risk, score = (np.repeat(each, 3) for each in (Y, RISK, SCORE))
    copies = board("copies", y=y, risk=risk, score=score, group_size=3)
    boards = board("plain"), board("single", "holdout"), board("repeated", repeats=3), copies
    factory.record(path, *boards, clinical={"thresholds": [0.055, 0.3]})
    with duckdb.connect(path, read_only=True) as connection:
        yield lambda name, dataset, where="true", config="model": connection.sql(
            f"FROM {name} WHERE dataset = '{dataset}' AND config = '{config}' AND {where}"
        ).df()


def benefits(risks, y, cutoff):
    return (risks > cutoff) * np.where(y == 1, 1, -cutoff / (1 - cutoff))


def margin(found):
    return ((found.ci_high - found.ci_low) / 2).to_numpy()


def test_curves_span_the_suites_thresholds(view):
    assert list(view("decision_curves", "plain").cutoff) == [0.055, *np.arange(6, 31) / 100]


@pytest.mark.parametrize(
    ("dataset", "widening"), [("plain", 1.5), ("repeated", 1.75 - 0.25 / 3), ("copies", 1.5)]
)
def test_net_benefit_and_its_gain_have_the_widened_variance_of_patients(view, dataset, widening):
    own, gain = (
        view(name, dataset, "cutoff = 0.3") for name in ("decision_curves", "net_benefit_gains")
    )
    ours, t = benefits(RISK, Y, 0.3), stats.t.ppf(0.975, Y.sum() - 1)
    for found, estimate, each in (
        (own, own.net_benefit, ours),
        (gain, gain.gain, ours - benefits(SCORE, Y, 0.3)),
    ):
        assert list(estimate) == pytest.approx([each.mean()])
        assert margin(found) == pytest.approx([t * stats.sem(each) * widening**0.5], 1e-5)


def test_a_score_that_no_fold_trains_is_not_widened(view):
    found = view("decision_curves", "plain", "cutoff = 0.3", config="score")
    plain = stats.t.ppf(0.975, Y.sum() - 1) * stats.sem(benefits(SCORE, Y, 0.3))
    assert margin(found) == pytest.approx([plain], 1e-5)


def test_on_one_test_set_the_gain_has_a_bootstraps_interval(view):
    rows = view("predictions", "single").row_id
    gains = (benefits(RISK, Y, 0.3) - benefits(SCORE, Y, 0.3))[rows]
    drawn = np.random.default_rng(1).choice(gains, (4000, len(gains))).mean(axis=1)
    found = view("net_benefit_gains", "single", "cutoff = 0.3")
    assert list(found.score) == ["score"]
    assert found[LIMITS].iloc[0].tolist() == pytest.approx(
        np.quantile(drawn, [0.025, 0.975]), abs=0.004
    )


def test_a_subgroups_calibration_is_statsmodels(view):
    rows = (tested := view("predictions", "single").row_id.to_numpy())[ODD[tested]]
    found = view("subgroup_scores", "single", "subgroup = 'odd'").set_index("metric")
    logits = sm.add_constant(special.logit(RISK[rows]))
    slope = sm.Logit(Y[rows], logits).fit(disp=0, cov_type="HC0")
    ratio = sm.GLM(Y[rows], np.ones(len(rows)), sm.families.Poisson(), exposure=RISK[rows])
    ratio = ratio.fit(cov_type="HC0")
    for metric, expected in (
        ("calibration_slope", [slope.params[1], *slope.conf_int()[1]]),
        ("oe_ratio", np.exp([ratio.params[0], *ratio.conf_int()[0]])),
    ):
        assert found.estimate[metric] == pytest.approx(expected[0])
        assert found.loc[metric, LIMITS].tolist() == pytest.approx(expected[1:], abs=0.015)


def test_a_subgroups_net_benefit_is_of_its_own_rows(view):
    curve = view("subgroup_decision_curves", "repeated", "subgroup = 'odd'")
    expected = [benefits(RISK, Y, cutoff)[ODD].mean() for cutoff in curve.cutoff]
    assert list(curve.net_benefit) == pytest.approx(expected)
    found = view("subgroup_scores", "repeated", "subgroup = 'odd'").set_index("metric")
    assert found.cutoff["net_benefit"] == 0.1775
    assert found.estimate["net_benefit"] == pytest.approx(benefits(RISK, Y, 0.1775)[ODD].mean())


def test_a_subgroup_without_events_keeps_its_uncertainty(view):
    found = view("subgroup_scores", "plain", "subgroup = 'well'").set_index("metric")
    exact = stats.chi2.ppf(0.975, 2) / 2 / RISK[ODD & (Y == 0)].sum()
    assert found.loc["oe_ratio", ["estimate", *LIMITS]].tolist() == pytest.approx([0, 0, exact])
    low, estimate, high = found.loc["net_benefit", ["ci_low", "estimate", "ci_high"]]
    assert high - estimate > estimate - low > 0


def test_only_subgroups_without_common_rows_are_compared(view):
    found = view("subgroup_differences", "plain", "metric = 'accuracy'")
    pairs = {("odd", "even"), ("well", "even")}
    assert {*zip(found.subgroup_a, found.subgroup_b, strict=True)} == pairs | {
        pair[::-1] for pair in pairs
    }
    right, row = (RISK > 0.5) == Y, found[found.subgroup_a == "odd"].iloc[0]
    # Under cross-validation, the counts are halved.
    counts = right[ODD].sum() / 2, ROWS / 4, right[~ODD].sum() / 2, ROWS / 4
    newcombe = sm.stats.confint_proportions_2indep(*counts, method="newcomb")
    assert row.difference == pytest.approx(right[ODD].mean() - right[~ODD].mean())
    assert row.ci_low < newcombe[0] < row.ci_low + 0.012
    assert row.ci_high - 0.012 < newcombe[1] < row.ci_high


def test_intervals_cover_the_truth_in_simulated_test_sets(tmp_path):
    """Each subgroup is a study of its own: 150 patients, whose risks are the true ones."""
    studies, random = 200, np.random.default_rng(2)
    risk = special.expit(1.5 * random.normal(size=300 * studies) - 1.5)
    y = (random.random(len(risk)) < risk).astype(np.int64)
    subgroups = {str(k): np.arange(len(y)) % studies == k for k in range(studies)}
    table = factory.make_table(rows=len(y), labels=y, subgroups=subgroups)
    made = factory.make_board(table, "holdout", folds=2)
    path, results = tmp_path / "bench.duckdb", [factory.from_probabilities(made, "model", risk)]
    factory.record(path, (made, results), clinical={"thresholds": [0.1, 0.3]})
    benefit = np.maximum(risk - 0.2, 0).mean() / 0.8
    with duckdb.connect(path, read_only=True) as connection:
        found = connection.sql(
            "FROM subgroup_differences WHERE subgroup_b::INT = xor(subgroup_a::INT, 1)"
        ).df()
        own = connection.sql("FROM subgroup_scores").df()
    for metric, truth in {"net_benefit": benefit, "oe_ratio": 1, "calibration_slope": 1}.items():
        for rows, value in ((own, truth), (found, 0)):
            rows = rows[rows.metric == metric]
            covered = ((rows.ci_low <= value) & (value <= rows.ci_high)).mean()
            assert len(rows) == studies and 0.9 <= covered <= 0.99
