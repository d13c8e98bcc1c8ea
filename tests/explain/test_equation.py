import re

import numpy as np
import polars as pl
import pytest
import statsmodels.formula.api as smf
from scipy import stats
from scipy.special import expit

import bench
from bench.explain.estimates import Estimates
from tests.data.checks.test_near_copies import as_columns, stacked
from tests.study import Study

pytestmark = pytest.mark.xdist_group("equation")

MODELS = {
    "plain": {"use": "logistic", "formula": "age + race * sex + log(crp)"},
    "curved": {"use": "firth", "formula": "rcs(age, 4) * sex + rcs(crp, [1, 2, 4]) + ward"},
    "logistic": {"tune": {"C": [0.1, 1]}},
}


def cohort(rows=400):
    random = np.random.default_rng(0)
    age, crp = random.normal(60, 10, rows).round(), random.lognormal(0.7, 0.6, rows).round(2)
    race = random.choice(["black", "other", "white"], rows)
    sex = random.choice(["female", "male"], rows)
    ward = [*["Zenith"] * 3, *["Yarrow"] * 4, *random.choice(["east", "west"], rows - 7)]
    y = random.random(rows) < expit((age - 65) / 10 + 1.2 * (race == "black") - (sex == "male"))
    columns = {"age": age, "crp": crp, "race": race, "sex": sex, "ward": ward}
    return pl.DataFrame({**columns, "y": y.astype(int)})


@pytest.fixture(scope="module")
def done(tmp_path_factory):
    study = Study(tmp_path_factory.mktemp("equation"))
    matrix = {
        "selector": ["none", "pearson"],
        "resampler": ["none", "class_weight", "smote"],
        "calibration": ["none", "sigmoid", "isotonic"],
        "exclude": [
            {"model": "logistic", "resampler": ["class_weight", "smote"]},
            {"model": ["curved", "logistic"], "selector": "pearson"},
            {"calibration": ["sigmoid", "isotonic"], "resampler": ["none", "class_weight"]},
        ],
    }
    selectors = {"pearson": {"params": {"k": 3}}}
    sections = {"models": MODELS, "matrix": matrix, "selectors": selectors}
    study.run(cohort(), validation={"folds": 3}, **sections)
    return study


def by_hand(text, patient):
    """Work out a risk from nothing but the words of a card or a report."""
    text, known = text.replace("\\", ""), dict(patient)
    for name, value in re.findall(r"(\w+) = ([\w.]+?)(?:;|\.\n)", text.partition("first:")[2]):
        if known.get(name, 0) is None:
            known[name] = value if value.isalpha() else float(value)

    def value_of(term):
        if ":" in term:
            return np.prod([value_of(each) for each in term.split(":")])
        if term.endswith("'"):
            arithmetic = re.search(rf"- {term} = (.*)", text)[1]
            return eval(arithmetic.replace("^", "**").replace("×", "*"), dict(known))
        name, _, level = term.partition("=")
        if level == "(other)":
            return known[name] in ("Zenith", "Yarrow")
        return known[name] == level if level else eval(term, {"log": np.log, **known})

    first, *others = re.search(r"L = (.*)\.\n", text)[1].replace(" - ", " + -").split(" + ")
    products = (each.split(" × ") for each in others)
    terms = ((float(b), term[1:-1] if term[0] == "(" else term) for b, term in products)
    return expit(float(first) + sum(b * value_of(term) for b, term in terms))


@pytest.mark.parametrize("config", ["curved", "pearson + plain", "smote + plain + sigmoid"])
def test_the_cards_equation_gives_the_exported_models_risks(done, config, tmp_path):
    run = bench.open(done.warehouse).run()
    model = run.export(tmp_path / "m.joblib", config=config, suite=done.folder / "suite.toml")
    new = cohort().head(12).select(*model.feature_names_in_)
    new[8, "age"] = new[9, "sex"] = None
    expected = [by_hand(model.card, patient) for patient in new.iter_rows(named=True)]
    assert model.predict_proba(new)[:, 1] == pytest.approx(expected, abs=1e-6)
    assert "Zenith" not in model.card


def test_the_report_holds_equations_and_splines_but_no_rare_level(done, tmp_path):
    bench.open(done.warehouse).run().report(tmp_path)
    text = (tmp_path / "supplement.md").read_text()
    fitted = smf.logit("y ~ age + race * sex + np.log(crp)", cohort().to_pandas()).fit(disp=0)
    own = re.split(r"The coefficients of the plain [\w ]*model without [\w ]* in", text)[1]
    assert by_hand(own, cohort().row(20, named=True)) == pytest.approx(fitted.predict()[20])
    assert 'The reference level of race is "black"' in own
    assert list(tmp_path.glob("figures/*splines*.png"))
    for path in [*tmp_path.glob("*.md"), *tmp_path.glob("*.html"), *tmp_path.glob("tables/*")]:
        assert "Zenith" not in path.read_text(), path


@pytest.mark.parametrize("grouped", [False, True])
def test_the_view_equals_statsmodels(study, grouped):
    table, dataset, options = cohort().with_columns(id=pl.int_range(400) // 4), {"drop": "id"}, {}
    if grouped:
        keywords = {"groups": table["id"].to_numpy(), "use_correction": False}
        dataset, options = {"group": "id"}, {"cov_type": "cluster", "cov_kwds": keywords}
    models = {"m": {"use": "logistic", "formula": "race + age"}}
    study.run(table, dataset=dataset, models=models, matrix={})
    theirs = smf.logit("y ~ race + age", table.to_pandas()).fit(disp=0, **options)
    errors = theirs.bse.to_numpy() * (np.sqrt(100 / 99) if grouped else 1)
    ours = study.view("coefficients")
    assert ours["term"].to_list() == ["intercept", "race=other", "race=white", "age"]
    assert ours["coefficient"].to_numpy() == pytest.approx(theirs.params, abs=1e-8)
    assert ours["standard_error"].to_numpy() == pytest.approx(errors)
    assert ours["ci_high"].to_numpy() == pytest.approx(np.exp(theirs.params + 1.959964 * errors))


def test_stacked_imputations_do_not_shrink_the_standard_errors(study):
    random = np.random.default_rng(0)
    values, who = stacked(random)
    table = pl.DataFrame(as_columns(values, random.integers(0, 2, 150)[who]))
    study.run(table, models={"m": {"use": "logistic", "formula": "x0 + x1"}}, matrix={})
    keywords = {"groups": who, "use_correction": False}
    model = smf.logit("y ~ x0 + x1", table.to_pandas())
    theirs = model.fit(disp=0, cov_type="cluster", cov_kwds=keywords)
    ours = study.view("coefficients")
    assert ours["coefficient"].to_numpy() == pytest.approx(theirs.params, abs=1e-6)
    assert ours["standard_error"].to_numpy() == pytest.approx(theirs.bse, rel=0.02)


def test_standard_errors_are_given_only_where_they_hold(done):
    causes = dict(done.view("equations").select("config", "no_errors_after").iter_rows())
    assert [causes[c] for c in ("logistic", "class_weight + plain", "smote + plain")] == [
        "a penalty",
        "class weights",
        "resampling",
    ]
    assert causes["pearson + plain"] == "selection"
    with_errors = done.view("coefficients").drop_nulls("standard_error")
    assert set(with_errors["config"]) == {"plain", "curved"}
    assert "non-linear" in done.view("equations", config="smote + plain + isotonic")["reason"][0]


def test_a_splines_curve_is_the_fitted_models(done):
    curve = done.view("spline_effects", config="curved", variable="crp")
    b = dict(done.view("coefficients", config="curved").select("term", "coefficient").iter_rows())

    def effect(x):
        cubes = np.maximum(x.to_numpy()[:, None] - [1, 2, 4], 0) ** 3
        return b["crp"] * x.to_numpy() + b["crp'"] * (cubes @ [1, -1.5, 0.5]) / 9

    assert curve["ratio"].log().to_numpy() == pytest.approx(
        effect(curve["value"]) - effect(curve["reference"])
    )
    assert (curve["ci_low"] < curve["ratio"]).all()


def test_effects_and_tests_are_given_as_far_as_standard_errors_are(done):
    effects = done.view("effects")
    assert set(effects.drop_nulls("ci_low")["config"]) == {"plain", "curved"}
    assert set(done.view("term_tests")["config"]) == {"plain", "curved"}
    b = dict(done.view("coefficients", config="logistic").select("term", "coefficient").rows())
    white = effects.filter(config="logistic", level="white")
    age = effects.filter(config="logistic", feature="age")
    assert white["difference"].item() == pytest.approx(b["race=white"] - b["race=black"])
    assert age["ratio"].item() == pytest.approx(
        np.exp(b["age"] * (age["high"] - age["low"]).item())
    )


def test_firths_effect_of_a_level_has_its_coefficients_profile_interval(done):
    effect = done.view("effects", config="curved", level="west").select("ci_low", "ci_high")
    term = done.view("coefficients", config="curved", term="ward=west").select("ci_low", "ci_high")
    assert effect.row(0) == pytest.approx(term.row(0))


def test_imputations_are_pooled_by_rubins_rules():
    estimates = Estimates(
        np.array([[1.0], [2.0], [3.0]]), np.array([[[3.0]], [[4.0]], [[5.0]]]), 97
    )
    (pooled,) = estimates.of(np.eye(1))
    old, observed = 2 * (1 + 4 / (4 / 3)) ** 2, 98 / 100 * 97 * 0.75
    assert pooled["standard_error"] == pytest.approx(np.sqrt(4 + 4 / 3))
    half = stats.t.ppf(0.975, old * observed / (old + observed)) * np.sqrt(16 / 3)
    assert (pooled["low"], pooled["high"]) == pytest.approx((2 - half, 2 + half))


def test_no_levels_coefficient_stands_beside_another_level(study):
    study.run(cohort().drop("ward"))
    bench.open(study.warehouse).run().report(study.folder / "report")
    text = (study.folder / "report" / "supplement.md").read_text()
    assert re.search(r"\| race \| – \| black \|", text)
    assert re.search(r"\| sex \| -0\.\d+ \| male \|", text)
    assert re.search("scaled columns.*penalised", text)


def test_pima_gives_the_coefficients_of_rms(study, shared_data):
    dataset = {
        "target": "Outcome",
        "keep": ["Glucose", "BloodPressure", "SkinThickness", "Insulin", "BMI"],
    }
    models = {"logistic": {"formula": "Glucose + BMI + rcs(Age, [22, 26, 34, 58]) + Pregnancies"}}
    study.run(pl.read_csv(shared_data / "pima.csv"), dataset=dataset, models=models)
    found = study.view("coefficients").select(
        "term", pl.col("coefficient", "standard_error").round(6)
    )
    assert found.row(0) == ("intercept", -11.696134, 1.862612)
    assert found.row(5) == ("Age''", 0.48531, 1.495748)
    tests = study.view("term_tests").select("feature", "test", pl.col("chi2").round(2), "df").rows()
    assert {*tests} > {
        ("Age", "overall", 24.27, 3),
        ("Age", "nonlinear", 22.11, 2),
        ("Glucose", "overall", 96.34, 1),
    }
    figures = pl.col("low", "high", "ratio", "ci_low", "ci_high").round(3)
    assert {*study.view("effects").select("feature", figures).rows()} > {
        ("Glucose", 99, 140.25, 4.000, 3.033, 5.276),
        ("Age", 24, 41, 3.497, 1.983, 6.167),
    }
