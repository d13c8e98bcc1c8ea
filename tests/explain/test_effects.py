"""Effects and tests of each feature, against R's rms, statsmodels and brute force."""

import re

import numpy as np
import polars as pl
import pytest
import statsmodels.formula.api as smf
from scipy import optimize
from scipy.special import expit

import bench
from bench.decide.ensembles import Vote
from bench.decide.predictor import Recipe
from bench.explain.equation import Estimation
from bench.explain.estimates import Estimates
from bench.plan.designs import whole
from tests.explain.test_equation import cohort
from tests.study import followed, frame

CONTINUOUS = {"outcome": "continuous"}


def estimated(study, table, use, formula, dataset=(), imputer="median", **keys):
    """The rows that a regression gives the warehouse, without a run."""
    models = {"m": {"use": use, "formula": formula, **keys}}
    (board,) = study.plan(table, dataset=dataset, models=models, matrix={"imputer": imputer}).boards
    config, part = board.configs[-1], whole(board)
    recipe = Recipe(part.outer.train, config.members[0].candidates, Vote(), None, None)
    return Estimation(recipe)(board.inputs)[0]


def effects_of(tables, *columns):
    rows = tables["_feature_effects"]
    return {row.get("level", row["feature"]): [row[name] for name in columns] for row in rows}


def statistics(tables):
    rows = tables["_term_tests"]
    return {(r["feature"], r["test"]): [r["chi2"], r["df"], r["p_value"]] for r in rows}


def near(*values):
    return pytest.approx(list(values), rel=1e-5)


def test_splines_polynomials_and_interactions_equal_rms(study):
    formula = "rcs(age, [45, 55, 65, 75]) * sex + race + crp + I(crp^2)"
    tables = estimated(study, cohort(), "logistic", formula)
    assert statistics(tables) == {
        ("age", "overall"): near(50.277668, 6, 4.1354296e-09),
        ("age", "nonlinear"): near(2.4409612, 4, 0.65523787),
        ("age", "interaction"): near(3.0410247, 3, 0.38534313),
        ("sex", "overall"): near(10.855448, 4, 0.028237526),
        ("sex", "interaction"): near(3.0410247, 3, 0.38534313),
        ("race", "overall"): near(22.256306, 2, 1.4692801e-05),
        ("crp", "overall"): near(1.5487555, 2, 0.46099055),
        ("crp", "nonlinear"): near(0.53457602, 1, 0.46468934),
    }
    found = effects_of(tables, "coefficient", "low", "high")
    assert found["crp"] == near(-0.25502825, -0.66246676, 0.15241026)
    assert found["male"] == near(-0.40130223, -1.05168019, 0.24907572)
    assert found["white"] == near(-1.30457248, -1.88916949, -0.71997546)
    held = effects_of(tables, "held_features", "held_values")
    assert [held[k] for k in ("age", "male", "crp")] == [
        [["sex"], ["male"]], [["age"], ["59.5"]], [[], []],
    ]  # fmt: skip


def test_a_linear_model_has_differences_and_f_tests_as_in_rms(study):
    table = cohort().drop("y").rename({"crp": "y"})
    tables = estimated(study, table, "linear", "rcs(age, [45, 60, 75]) + race", CONTINUOUS)
    assert statistics(tables)["age", "overall"] == near(2 * 1.70182832, 2, 0.183684077)
    assert statistics(tables)["age", "nonlinear"] == near(0.60578578, 1, 0.436844934)
    (age,) = (row for row in tables["_feature_effects"] if row["feature"] == "age")
    found = [age[name] for name in ("low_value", "high_value", "coefficient", "low", "high")]
    assert found == near(53, 66, 0.15530269, -0.033445033, 0.344050419)


def test_groups_widen_effects_and_tests_as_they_do_coefficients(study):
    table = cohort().with_columns(id=pl.int_range(400) // 4)
    tables = estimated(study, table, "logistic", "race + log(crp)", {"group": "id"})
    options = {"groups": table["id"].to_numpy(), "use_correction": False}
    model = smf.logit("y ~ race + np.log(crp)", table.to_pandas())
    theirs = model.fit(disp=0, cov_type="cluster", cov_kwds=options)
    chi2 = theirs.wald_test(np.eye(4)[1:3], scalar=True).statistic * 99 / 100
    assert statistics(tables)["race", "overall"][0] == pytest.approx(chi2)
    assert ("crp", "nonlinear") not in statistics(tables)
    change = np.log(3.11 / 1.33)
    assert effects_of(tables, "coefficient", "standard_error")["crp"] == near(
        change * theirs.params.iloc[3], change * theirs.bse.iloc[3] * np.sqrt(100 / 99)
    )


def test_a_category_without_a_main_effect_is_tested_for_unequal_slopes(study):
    without, with_ = (
        statistics(estimated(study, cohort(), "logistic", f)) for f in ("sex:age", "age + sex:age")
    )
    for feature in ("sex", "age"):
        assert without[feature, "overall"] == pytest.approx(with_[feature, "overall"])


def test_firths_test_is_the_penalised_likelihood_ratio(study):
    table = cohort(80).with_columns(y=pl.col("y") * (pl.col("sex") == "male"))  # Separation.
    tables = estimated(study, table, "firth", "sex + age", {"keep": "sex"})
    y = table["y"].to_numpy()
    rows = np.column_stack([np.ones(80), (table["age"] - 60) / 10, table["sex"] == "male"])

    def deviance(free):
        logits = rows[:, : len(free)] @ free
        information = rows.T * (expit(logits) * expit(-logits)) @ rows
        return 2 * (np.logaddexp(0, logits) - y * logits).sum() - np.linalg.slogdet(information)[1]

    full, null = (optimize.minimize(deviance, np.zeros(count)).fun for count in (3, 2))
    assert statistics(tables)["sex", "overall"][0] == pytest.approx(null - full, abs=1e-4)


def test_a_pooled_test_of_one_contrast_agrees_with_its_interval():
    each, variances = np.array([[1.0], [2.0], [3.0]]), np.array([[[3.0]], [[4.0]], [[5.0]]])
    (row,) = Estimates(each, variances, 97).of(np.eye(1))
    at_the_limit = Estimates(each - row["low"], variances, 97).test(np.eye(1))
    assert at_the_limit["p_value"] == pytest.approx(0.05)


def test_no_effect_shows_a_value_that_few_patients_have(study):
    random = np.random.default_rng(0)
    table = cohort().select("age", "y").with_columns(
        rarely=pl.Series([*random.normal(size=12), *[None] * 388]),
        dose=pl.Series([37.2] * 3 + [0.0] * 397),
        stays=pl.Series([1, 2, 2, 3, 9] * 8 + [0] * 360),
        arm=pl.Series([2] * 40 + [1] * 360).shuffle(0),
    )  # fmt: skip
    tables = estimated(study, table, "firth", "age * rarely + dose + stays + arm", {"keep": "*"})
    assert effects_of(tables, "low_value", "high_value", "held_values") == {
        "age": [53, 66, ["(withheld)"]], "stays": [0, 2, []], "arm": [1, 2, []],
    }  # fmt: skip


def test_the_printed_equations_give_the_risks_under_competing_events(study, tmp_path):
    values, time, status = followed(200, competing=True)
    table = frame(values, status, t=time + np.random.default_rng(0).random(200).round(3))
    dataset = {"follow_up": "t", "horizon": [8, 12], "positive": 1, "censored": 0}
    models = {name: {"formula": "x0 + x2"} for name in ("cox", "fine_gray")}
    suite = study.write(table, dataset=dataset, models=models, matrix={}, validation={"folds": 2})
    run, new = bench.run(suite, warehouse=study.warehouse, jobs=1), table.head(5)

    def total(card, letter):
        sum_ = re.search(rf"{letter} = (.*?)\.\s", card)[1].replace("×", "*")
        return eval(sum_, {name: new[name].to_numpy() for name in ("x0", "x2")})

    model = run.export(config="cox")
    card = model.card.replace("\\", "")
    rows = re.findall(r"\| +\d+ \| +(.*?) +\| +(\S+) \| +(\S+) \|\n", card.partition("Ends at")[2])
    rises = np.diff(np.array([row[1:] for row in rows], float), axis=0, prepend=0)
    a, b = (rises[:, [k]] * np.exp(total(card, letter)) for k, letter in enumerate("AB"))
    steps = np.exp(a + b - (a + b).cumsum(0)) * -np.expm1(-a - b) * a / np.maximum(a + b, 1e-300)
    at = [[row[0] for row in rows].index(f"time {time} (t)") for time in (8, 12)]
    by_hand = steps.cumsum(axis=0)[at].T
    assert by_hand == pytest.approx(model.predict_risks(new), abs=1e-7)
    theirs = smf.phreg("t ~ x0 + x2", table.to_pandas(), status=status == 2, ties="efron").fit()
    competing = run.view("competing_coefficients")
    assert competing["standard_error"].to_list() == pytest.approx(theirs.bse)

    model = run.export(config="fine_gray", portable=True)
    card = model.card.replace("\\", "")
    first = float(re.search(r"L = (\S+)", card)[1])
    later = float(re.search(r"the intercept is (\S+)\.\s", card)[1])
    hazards = np.exp(total(card, "L")[:, None] + [0, later - first])
    assert 1 - np.exp(-hazards) == pytest.approx(model.predict_risks(new), abs=1e-7)
    assert "Subdistribution hazard ratio" in card
