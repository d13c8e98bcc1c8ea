import numpy as np
import polars as pl
import pytest
from scipy import stats
from sklearn.inspection import permutation_importance
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from tests.study import Study, frame, patients

METHODS = ["shap", "lime", "permutation", "ablation", "model"]


def by_feature(rows):
    return {row["feature"]: row for row in rows.iter_rows(named=True)}


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("config", ["logistic", "forest"])
def test_a_planted_signal_ranks_first_and_noise_near_zero(planted, config, method):
    found = by_feature(planted.view("importances", config=config, method=method, is_group=False))
    signal = found["signal"]
    assert signal["rank"] == 1 and 0 < signal["ci_low"] < signal["importance"] < signal["ci_high"]
    assert abs(found["noise"]["importance"]) < 0.2 * signal["importance"]
    assert found["ward"]["direction"] is None
    if (config, method) != ("forest", "model"):  # A forest's own importances have no sign.
        assert signal["direction"] < -0.5 and found["flag"]["direction"] > 0
    if method in ("permutation", "ablation"):
        assert found["noise"]["ci_low"] <= 0.005 and found["noise"]["ci_high"] >= -0.005


def test_shap_importance_is_the_mean_size_with_a_corrected_t_interval(planted):
    chosen = {"config": "logistic", "method": "shap", "feature": "signal"}
    sizes = planted.view("attributions", **chosen).with_columns(pl.col("value").abs())
    (row,) = planted.view("importances", **chosen).iter_rows(named=True)
    folds = sizes.group_by("fold").agg(mean=pl.mean("value"), variance=pl.var("value") / pl.len())
    variance = max(folds["mean"].var() * (1 / 5 + 1 / 4), folds["variance"].mean() / 5)
    assert row["importance"] == pytest.approx(sizes["value"].mean())
    assert row["ci_high"] - row["importance"] == pytest.approx(
        stats.t.ppf(0.975, 4) * variance**0.5
    )


def test_values_are_averaged_overall_and_by_true_class(planted):
    chosen = {"config": "logistic", "method": "lime", "feature": "signal"}
    values = planted.view("attributions", **chosen).join(planted.view("cohort"), on="row_id")
    expected = dict(values.group_by("actual").agg(pl.mean("value")).rows())
    found = dict(planted.view("class_importances", **chosen)["actual", "mean_value"].rows())
    assert found == pytest.approx({**expected, None: values["value"].mean()})
    assert found["1"] > 0 > found["0"]


def test_rank_agreement_is_spearmans(planted):
    stored = planted.view("importances", is_group=False).sort("feature")

    def importances(config, method):
        return stored.filter(config=config, method=method)["importance"]

    pairs = planted.view("rank_agreement", config_a="logistic")
    for pair in pairs.filter(pl.col("method_a").is_in(["shap", "model"])).iter_rows(named=True):
        sides = (importances(pair[f"config_{side}"], pair[f"method_{side}"]) for side in "ab")
        assert pair["spearman"] == pytest.approx(stats.spearmanr(*sides).statistic)
    assert dict(pairs["config_b", "differs"].rows()) == {
        "logistic": "method",
        "forest": "model",
        "smote + logistic": "resampler",
    }


def test_the_signal_is_stable_across_folds(planted):
    found = by_feature(planted.view("importance_stability", config="logistic", method="shap"))
    assert (found["signal"]["folds"], found["signal"]["worst_rank"]) == (5, 1)
    assert found["noise"]["mean_rank"] > 2.5


def test_the_listed_rows_are_stored_apart_from_the_sample(planted):
    assert sorted(planted.view("listed_rows")["row_id"]) == [0, 15]
    explained = set(planted.view("attributions", config="forest", method="lime")["row_id"])
    assert explained >= {0, 15} and 100 <= len(explained) <= 102


def test_ablating_a_group_equals_a_suite_without_it_and_shares_its_fits(planted, tmp_path):
    study, sections = Study(tmp_path), {"models": {"logistic": {"tune": {"C": [0.001, 1.0]}}}}
    explain = {"methods": "ablation", "features": [], "groups": {"both": ["x0", "x4"]}}
    study.run(explain=explain, **sections)
    (row,) = study.view("importances", method="ablation").iter_rows(named=True)
    intact = study.view("leaderboard", config="logistic")["estimate"].item()
    again = study.run(dataset={"drop": ["x0", "x4"]}, **sections)
    reduced = study.view("leaderboard", config="logistic")["estimate"].item()
    assert (row["score_with"], row["score_without"]) == pytest.approx((intact, reduced))
    assert row["importance"] == pytest.approx(intact - reduced)
    assert row["members"] == ["x0", "x4"]
    assert again.fits_computed == 5  # The baseline's.


def test_permutation_on_one_test_set_matches_scikit_learn_and_has_an_interval(study):
    values, labels = patients(400)
    explain = {"methods": "permutation", "shuffles": 150, "features": ["x0", "x3"]}
    study.run(
        frame(values, labels), metric="brier", validation={"kind": "holdout"}, explain=explain
    )
    test = np.isin(np.arange(400), study.view("splits")["row_id"])
    model = make_pipeline(StandardScaler(), LogisticRegression()).fit(values[~test], labels[~test])
    expected = permutation_importance(
        model, values[test], labels[test], scoring="neg_brier_score", n_repeats=60, random_state=0
    ).importances_mean
    signal, noise = study.view("importances", method="permutation").sort("feature").to_dicts()
    assert [signal["importance"], noise["importance"]] == pytest.approx(expected[[0, 3]], abs=0.006)
    assert 0 < signal["ci_low"] < signal["importance"] < signal["ci_high"]
    assert noise["ci_low"] < 0 < noise["ci_high"]


def test_an_interval_has_width_when_the_metric_never_moves(study):
    explain = {"methods": "permutation", "features": "x5"}
    table, dataset = frame(*patients(signal=12)), {"keep": ["x0", "x1"]}
    study.run(table, dataset=dataset, metric="accuracy", explain=explain)
    (row,) = study.view("importances", method="permutation").to_dicts()
    assert (row["ci_low"], row["importance"], row["ci_high"]) == pytest.approx((-0.02, 0, 0.02))


def test_rankings_of_different_features_agree_on_those_that_they_share(study):
    explain = {"methods": ["permutation", "lime"], "features": ["x0", "x1", "x3", "x5"]}
    study.run(explain=explain | {"sample": 20, "lime_samples": 500})
    stored, pairs = study.view("importances"), study.view("rank_agreement")
    assert len(pairs) == 6 and pairs["n_features"].n_unique() == 2
    for pair in pairs.iter_rows(named=True):
        a, b = (stored.filter(method=pair[f"method_{side}"]) for side in "ab")
        top = (pl.col("rank") <= 5) & (pl.col("importance") > 0)
        both = a.join(b, on="feature")
        expected = stats.spearmanr(both["importance"], both["importance_right"]).statistic
        assert pair["spearman"] == pytest.approx(expected) and pair["n_features"] == len(both)
        assert pair["top_five_shared"] == len(a.filter(top).join(b.filter(top), on="feature"))
