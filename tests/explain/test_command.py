import json

import pytest

from bench.cli.main import main


@pytest.fixture
def explain(planted, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")

    def run(*words):
        status = main(["explain", *words, "--warehouse", str(planted.warehouse)])
        captured = capsys.readouterr()
        return status, captured.out + captured.err

    return run


@pytest.mark.parametrize("method", ["shap", "lime", "permutation", "ablation", "model"])
def test_importances_are_bars_that_fit_the_terminal(explain, method):
    status, shown = explain("logistic", "--method", method)
    bars = {line.split()[0]: line for line in shown.splitlines() if "│" in line}
    assert status == 0 and max(map(len, shown.splitlines())) <= 80
    assert bars["signal"].count("█") > bars["flag"].count("█") >= bars["noise"].count("█")
    assert "lower" in bars["signal"]


def test_a_patients_values_lead_to_the_stored_probability(explain, planted):
    _, shown = explain("smote+logistic", "--row", "15", "--top", "2")
    risk = planted.risks("smote + logistic")[15]
    assert f"is {risk:.3f}." in shown and f"move it to {risk:.3f}." in shown
    assert "signal = " in shown and "2 other features" in shown


def test_json_holds_the_views_rows(explain, planted):
    _, shown = explain("forest", "--row", "0", "--method", "lime", "--format", "json")
    stored = planted.view("attributions", config="forest", method="lime", row_id=0)
    found = {row["condition"]: row["value"] for row in json.loads(shown)}
    assert found == dict(stored["condition", "value"].rows())


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["smote+forest", "--method", "shap"], "Add it to `configs`"),
        (["--row", "9999"], "Row 9999 was not explained"),
        (["--row", "0", "--method", "ablation"], "need --method shap or lime"),
        (["--class", "0"], 'only "1" is explained'),
        (["baseline", "--method", "model"], "no importances or coefficients"),
    ],
)
def test_what_is_not_stored_is_refused_with_the_cure(explain, words, message):
    status, shown = explain(*words)
    assert status == 2 and message in shown
