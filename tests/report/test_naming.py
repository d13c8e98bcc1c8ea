"""Models, outcomes, features and subgroups get ordinary names, whatever the suite calls them."""

from itertools import product
from types import SimpleNamespace

import pytest

from bench.report.naming import grammar, levels, numbers
from bench.report.naming.data import DataNames
from bench.report.naming.models import ModelNames
from bench.results.naming import ConfigSteps, StoredStep

USUAL = {
    "imputer": "median", "outliers": "none", "scaler": "standard", "selector": "none",
    "resampler": "none", "calibration": "none", "threshold": "default",
}  # fmt: skip
TITLES = {
    "model": {
        "cox": "Cox regression", "full": "Cox regression", "rf": "a random forest",
        "rf(max_depth=5)": "a random forest", "lightgbm": "LightGBM of the hazard",
    },
    "imputer": {"mice": "multiple imputation by chained equations with averaged predictions"},
    "resampler": {"smote": "SMOTE"},
    "threshold": {"youden": "the threshold of highest inner Youden index"},
}  # fmt: skip
STEPS = [StoredStep(a, *each, False, None) for a in TITLES for each in TITLES[a].items()]


def models(labels=None, steps=STEPS, **axes):
    cells = [dict(zip(axes, each, strict=True)) for each in product(*axes.values())]
    configs = [
        ConfigSteps(" + ".join(cell.values()), **USUAL | cell, is_prepared=True) for cell in cells
    ]
    return ModelNames(configs, steps, lambda axis, name: (labels or {}).get(name))


def test_a_step_that_all_configs_share_is_in_no_name():
    names = models(imputer=["mice"], model=["full", "rf", "lightgbm"], steps=STEPS[1:])
    assert list(map(names, names.configs)) == ["the Cox model", "the random forest", "LightGBM"]
    assert names.heading("mice + rf") == "Random forest"
    assert names.introduced("full") == "a Cox model"


def test_a_name_has_the_steps_that_vary_and_a_threshold_only_on_request():
    names = models(resampler=["none", "smote"], model=["rf"], threshold=["default", "youden"])
    assert names("none + rf + youden") == "the random forest without resampling"
    assert names("smote + rf + youden", threshold=True) == (
        "the random forest with SMOTE at the threshold of highest Youden index"
    )


def test_models_of_one_kind_are_told_apart_by_the_suites_words():
    names = models(model=["cox", "full", "rf(max_depth=5)"])
    assert list(map(names, names.configs)) == [
        "the Cox model", "the full Cox model", "the random forest (max depth 5)",
    ]  # fmt: skip


@pytest.mark.parametrize("steps", [STEPS, []])
def test_names_stay_distinct_even_under_equal_labels(steps):
    axes = {"resampler": ["none", "smote"], "model": ["cox", "full", "rf"]}
    names = models({"cox": "ours", "rf": "ours"}, steps, **axes)
    assert len({*map(names, names.configs)}) == 6


@pytest.mark.parametrize(
    ("label", "name"),
    [("Cox model", "the Cox model"), ("Clinical model", "the clinical model"),
     ("The new score", "the new score"), ("Wells' score", "Wells' score"), ("Model A", "Model A")],
)  # fmt: skip
def test_a_label_gets_the_article_that_it_needs(label, name):
    assert models({"rf": label}, [], model=["rf"])("rf") == name


def data(target, event, follow_up=None, horizon=None, labels=None):
    stored = SimpleNamespace(
        target=target, event=event, predicts_risk=event is not None, has_horizon=bool(horizon),
        horizons=[horizon], follow_up_column=follow_up, follow_up_name=follow_up,
        has_competing_events=False,
    )  # fmt: skip
    return DataNames(stored, labels or {})


@pytest.mark.parametrize(
    ("arguments", "name"),
    [
        (("status", "progression", "months", 120), "the 10-year risk of progression"),
        (("status", "Dead", "fu_days", 1826), "the 5-year risk of death"),
        (("status", "1", "days", 30), "the 30-day risk of the event"),
        (("relapse", "1", "t", 4), "the risk of relapse by time 4"),
        (("LUNG_CANCER", "YES"), "the risk of lung cancer"),
        (("diagnosis", "malignant"), "the risk of malignancy"),
        (("Outcome", "1"), "the risk of the outcome"),
        (("y", "1", None, None, {("y", "1"): "Sepsis"}), "the risk of sepsis"),
        (("y", "1", None, None, {("y", "1"): "MI"}), "the risk of MI"),
        (("sepsis", "2", None, None, {("sepsis", "2"): "yes"}), "the risk of sepsis"),
        (("los", None, None, None, {("los", None): "Length of stay, days"}), "length of stay"),
    ],
)
def test_the_outcome_is_named_with_its_horizon(arguments, name):
    assert data(*arguments).predicted == name


@pytest.mark.parametrize(
    ("column", "level", "name"),
    [("sex", "F", "women"), ("Sex", "2", "men"), ("diabetes", "0", "patients without diabetes"),
     ("stage", "III", "patients with stage III"), ("grade", "1", "patients with grade 1"),
     ("residence", "Rural", "patients with rural residence"),
     ("BMI", "(missing)", "patients with unknown BMI")],
)  # fmt: skip
def test_a_subgroup_is_named_by_its_members(column, level, name):
    names = data("y", "1", labels={("Sex", "2"): "Male"})
    assert names.subgroup(f"{column} = {level}", column) == name


@pytest.mark.parametrize(
    ("column", "label", "level", "name"),
    [("tcd", "T-cell depletion", "TCD", "T-cell depletion"),
     ("tcd", "T-cell depletion", "No TCD", "no T-cell depletion"),
     ("tcd", "T-cell depletion", "Unknown", "unknown T-cell depletion"),
     ("disease", "Disease", "CML", "CML"), ("age", "Age, years", "<=20", "age ≤20 years")],
)  # fmt: skip
def test_a_level_does_not_repeat_its_column(column, label, level, name):
    assert data("y", "1", labels={(column, None): label}).having(column, level) == name


@pytest.mark.parametrize(
    ("label", "name"),
    [("yes", "wheezing"), ("No", "no wheezing"), ("Severe", "severe wheezing"),
     ("II", "wheezing II"), (">3", "wheezing >3"), ("Silent chest", "silent chest")],
)  # fmt: skip
def test_a_levels_label_replaces_its_columns_name_only_if_it_says_enough(label, name):
    assert data("y", "1", labels={("wheezing", "2"): label}).having("wheezing", "2") == name


@pytest.mark.parametrize(
    ("level", "label", "is_implied"),
    [("1", "Diabetes", True), ("2", "yes", True), ("1", "no", False)],
)
def test_a_labelled_level_that_means_presence_needs_no_reference(level, label, is_implied):
    names = data("y", "1", labels={("diabetes", level): label})
    assert names.implies_reference("diabetes", level) == is_implied


def test_bands_and_grades_are_put_in_order_unless_one_was_given():
    assert levels.in_natural_order(["20-40", "<=20", ">40"]) == ["<=20", "20-40", ">40"]
    assert levels.in_natural_order(["fair", "good", "poor"]) == ["good", "fair", "poor"]
    assert levels.in_natural_order(["poor", "fair", "good"]) == ["poor", "fair", "good"]


def test_many_competing_events_are_named_as_one():
    names = data("cause", "relapse", "months", 36)
    names.data.has_competing_events = True
    names.data.classes = ["alive", "relapse", "fungal or other or viral"]
    assert names.status(names.data.classes[2]) == "any other event"
    assert names.status("fungal or viral") == "fungal or viral"


def test_a_currency_stands_before_its_amount():
    assert numbers.with_ci(796, 416, 3275, "US$") == "US$796 (95% CI 416 to 3,275)"
    assert numbers.with_unit("−6.6", "€") == "−€6.6"


def test_abbreviations_and_peoples_names_keep_their_case():
    labels = ["Haemoglobin", "M-spike", "Gleason score", "eGFR", "HbA1c"]
    assert [*map(grammar.in_sentence, labels)] == ["haemoglobin", *labels[1:]]
    assert [grammar.opening(each) for each in ("eGFR", "x1", "age")] == ["eGFR", "x1", "Age"]
    columns = ["SkinThickness", "AGE", "HLA_TYPE", "ALB"]
    assert [*map(grammar.words, columns)] == ["skin thickness", "age", "HLA type", "ALB"]


def test_a_difference_is_given_by_its_size_and_direction():
    assert numbers.difference(-0.101, -0.193, -0.009) == ("0.10 lower", "95% CI 0.01 to 0.19")
    assert numbers.with_ci(1.3, 1.002, 1.7) == "1.300 (95% CI 1.002 to 1.700)"
    assert numbers.p_value(0.0496) == "p = 0.050" and numbers.p_value(0.031) == "p = 0.03"
