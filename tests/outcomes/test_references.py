"""Values from R's survival and riskRegression, and from two papers, on public cohorts."""

import pytest

BREAST = {"target": "status", "follow_up": "days", "horizon": 1826, "drop": "pid"}
RECURRENCE = (
    ("recurrence_development.csv", "recurrence_validation.csv"),
    {"target": "status", "follow_up": "time", "horizon": 5, "drop": "id"}
    | {"positive": "rec", "censored": "censor"},
    "age + size + ncat + hr_status",
)


def validated(study, folder, files, dataset, formula, use="cox"):
    paths = dict(zip(("path", "external"), (str(folder / name) for name in files), strict=True))
    study.run(
        dataset=dataset | paths, validation={"kind": "external"}, matrix={"model": "cox"},
        models={"cox": {"use": use, "formula": formula}},
    )  # fmt: skip
    scores = study.view("scores", config="cox").select("metric", "estimate", "ci_low", "ci_high")
    terms = study.view("coefficients").slice(1)
    return {name: rest for name, *rest in scores.rows()}, terms, study.risks("cox")


def near(expected, slack=0.0006):
    return pytest.approx(expected, abs=slack)


def test_cox_on_the_breast_cancer_cohorts_equals_r(study, shared_data):
    formula = "C(size, '<=20') + nodes + grade3 + age"
    scores, terms, risks = validated(
        study, shared_data, ("rotterdam.csv", "gbsg.csv"), BREAST, formula
    )
    assert terms["coefficient"].to_list() == near(
        [0.352676, 0.633317, 0.072629, 0.333651, 0.005098], 1e-6
    )
    assert terms["standard_error"].to_list() == near(
        [0.054415, 0.081585, 0.00435, 0.059591, 0.001921], 1e-6
    )
    assert risks[:3] == near([0.27357, 0.71966, 0.50713], 1e-5)
    tests = study.view("proportional_hazards")["chi2"].to_list()
    assert tests == near([21.04686, 10.27437, 4.81894, 16.46082, 47.34201], 1e-4)
    assert scores["roc_auc"] == near([0.6888, 0.634, 0.743], 0.001)
    assert scores["brier"] == near([0.2284, 0.213, 0.243])
    found = [scores[name][0] for name in ("harrell_c", "uno_c", "scaled_brier", "oe_ratio")]
    assert found == near([0.6411, 0.6282, 0.0860, 0.5084 / 0.4481])


def test_fine_gray_equals_cmprsk(study, shared_data):
    _, terms, risks = validated(study, shared_data, *RECURRENCE, "fine_gray")
    assert terms["coefficient"].to_list() == near([0.00021, 0.20435, 0.45316, 0.58605], 1e-5)
    assert terms["standard_error"].to_list() == near([0.01202, 0.05899, 0.17578, 0.19785], 1e-5)
    assert risks[:3] == near([0.10036, 0.14218, 0.13706], 1e-5)


def test_competing_risks_equal_r_and_van_geloven(study, shared_data):
    scores, terms, risks = validated(study, shared_data, *RECURRENCE)
    assert terms["coefficient"].to_list() == near([0.0153, 0.2510, 0.5090, 0.6433], 1e-4)
    assert risks[:3] == near([0.10249, 0.14985, 0.14517])
    assert scores["roc_auc"] == near([0.7149, 0.662, 0.768])
    found = [scores[name][0] for name in ("brier", "scaled_brier")]
    assert [*found, risks.mean()] == near([0.0873, 0.0568, 0.1281])
    assert scores["oe_ratio"][0] * risks.mean() == near(0.1032)
    assert scores["calibration_slope"] == near([1.22, 0.84, 1.60], 0.01)


def test_mclernons_table_is_reproduced(study, shared_data):
    cut = {"status": "CASE WHEN days > 1826 THEN 0 ELSE status END", "days": "least(days, 1826)"}
    dataset = BREAST | {"derive": cut | {"nodes": "least(nodes, 19)"}}
    formula = "C(size, '<=20') + rcs(nodes, [0, 1, 9]) + grade3"
    scores, terms, _ = validated(
        study, shared_data, ("rotterdam.csv", "gbsg.csv"), dataset, formula
    )
    assert terms["coefficient"].to_list() == near([0.3418, 0.5736, 0.3040, -0.8112, 0.3617], 1e-4)
    assert scores["harrell_c"] == near([0.65, 0.62, 0.69], 0.01)
    assert scores["calibration_slope"] == near([1.06, 0.82, 1.30], 0.02)
    found = [
        scores[name][0] for name in ("uno_c", "roc_auc", "oe_ratio", "brier", "scaled_brier", "ici")
    ]
    assert found == near([0.64, 0.68, 1.02, 0.22, 0.10, 0.03], 0.015)
