"""For every kind of portable model, the page in a browser gives what Python gives."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest

import bench
from bench.export.portable_model import portable_model
from bench.portable.schema import Curve, Document, Line
from bench.portable.terms import OPERATIONS
from tests.export.calculator.pages import assert_page_follows_predict, fill, open_page
from tests.export.portable.cases import CASES, at_splits, exported

pytestmark = pytest.mark.xdist_group("portable")

STORED = Path(__file__).parents[1] / "portable" / "format_1"
CURVE = Curve(scores=(0.05, 0.2, 0.21, 0.7), risks=(0, 0.1, 0.5, 0.9))


def line(scale, intercept=0.3, slope=1.4, **more):
    return Line(scale=scale, intercept=intercept, slope=slope, **more)


def as_cells(feature, values):
    def cell(value):
        is_category = feature.kind == "category"
        return feature.levels[int(value)] if is_category else repr(value).removesuffix(".0")

    return pl.Series(feature.name, [None if np.isnan(x) else cell(x) for x in values], pl.String)


@pytest.fixture
def compare(browser, tmp_path):
    """Compares a case, with any changes, on plain rows, missing values, and at each split."""

    def compare(case, **changes):
        _, evaluator, values = exported(case)
        document = Document(**dict(evaluator.document) | changes)
        rows = np.vstack([values[:8], values[480:496], at_splits(document, values[:1])])
        patients = pl.DataFrame(list(map(as_cells, document.features, rows.T.tolist())))
        open_page(browser, model := portable_model(document), tmp_path / "page.html")
        scored = assert_page_follows_predict(browser, model, patients)
        assert scored > len(rows) / 2
        return len(rows) - scored

    return compare


@pytest.mark.parametrize("case", [case for case in CASES if "baseline" not in case])
def test_every_kind_of_model(compare, case):
    compare(case)


def test_a_model_without_features_has_no_calculator(tmp_path):
    model = portable_model(exported("classification-baseline")[1].document)
    with pytest.raises(bench.BenchError, match="uses 0 features"):
        bench.calculator(model, tmp_path / "page.html")


@pytest.mark.parametrize("name", sorted(path.stem for path in STORED.glob("*.json")))
def test_exported_files_with_their_ensembles_and_calibration(browser, tmp_path, name):
    open_page(browser, model := bench.load_model(STORED / f"{name}.json"), tmp_path / "page.html")
    patients = pl.read_csv(STORED / "new.csv", infer_schema=False)
    assert assert_page_follows_predict(browser, model, patients)


@pytest.mark.parametrize(
    ("case", "steps"),
    [
        ("classification-xgboost", [line("logit", limits=(0.1, 0.8)), line("logit", slope=3)]),
        ("classification-logistic", [CURVE, line("logit", slope=0.1)]),
        ("multiclass-xgboost", [CURVE, line("log")]),
        ("survival-cox", [CURVE, line("cloglog")]),
    ],
)
def test_calibration_and_updates(compare, case, steps):
    outputs = len(exported(case)[1].document.about.outcome.outputs)

    def maps(step):  # They differ by output, so that risks over time may cross.
        if outputs == 2 or step is CURVE:
            return [step] * (1 if outputs == 2 else outputs)
        return [step.model_copy(update={"intercept": np.sin(k).item()}) for k in range(outputs)]

    compare(case, calibration=[{"maps": maps(step)} for step in steps])


def test_a_floor_an_update_and_prediction_limits(compare):
    limits = {"knots": [8, 12, 20], "below": [9, 5, 8], "above": [4, 7, 15], "floor": 0}
    calibration = [{"maps": [line("identity", -8)]}, {"maps": [line("log", 0.1, 0.9)]}]
    compare("regression-linear", calibration=calibration, floor=7, limits=limits)


def test_every_operator_and_a_term_without_a_finite_value(compare):
    age, marker = ["value", "age"], ["value", "marker"]
    terms = [
        *([name, marker] for name in ("log", "log2", "log10", "log1p", "exp", "sqrt", "abs")),
        *([name, age, marker] for name in ("+", "-", "*", "/", "pmin", "pmax")),
        *([name, ["value", "grade"], 2] for name in ("^", "<", "<=", ">", ">=", "==")),
        ["rcs", age, 1, 35, 50, 65, 80],
        ["is", "stage", "I", "III"],
        ["missing", "marker"],
        ["log", ["-", age, 45]],
    ]
    assert {"value", *(term[0] for term in terms)} == {*OPERATIONS}
    score = {"coefficients": {str(k): 1 / (k + 2) ** 2 for k in range(len(terms))}}
    unscored = compare(
        "regression-linear",
        terms=[{"name": str(k), "value": term} for k, term in enumerate(terms)],
        members=[{"name": "m", "weight": 1, "link": "identity", "scores": [score]}],
    )
    assert unscored > 0


def test_the_most_probable_class_is_named(browser, tmp_path):
    model = portable_model(exported("multiclass-logistic")[1].document)
    open_page(browser, model, tmp_path / "page.html")
    for patient, name in (
        ({"age": 30, "marker": 0.1}, "mild"),
        ({"age": 89, "marker": 9}, "severe"),
    ):
        fill(browser, patient)
        assert browser.find_element("id", "result-heading").text == f"Most probable class: {name}"
