import numpy as np
import pytest

from bench.cli.main import main
from bench.errors import BenchError
from bench.explain.check import check_explain
from bench.explain.plan import ExplainPlan
from tests.study import frame, patients

ABLATION = {"methods": "ablation"}


@pytest.mark.parametrize(
    ("explain", "message"),
    [
        ({"methods": ["shapp"]}, 'Did you mean "shap"'),
        ({"configs": ["logistik"]}, 'explain.configs: no config "logistik". Did you mean'),
        ({"configs": "all", "top": 2}, "not both"),
        ({"rows": 100}, "sample = 100"),
        ({"rows": "every"}, 'give "all"'),
        ({"rows": []}, 'give "all"'),
        ({"rows": [150]}, "no row 150.*last one here is 149"),
        ({"rows": [10**18]}, "no row 1000"),
        ({"rows": {"e": [1]}}, 'explain.rows.e: no data set "e"'),
        ({"groups": {"g": ["x0"], "h": ["x1", "x0"]}}, 'groups.h: "x0" is also in "g"'),
        ({**ABLATION, "features": ["X0"]}, 'explain.features: no feature "X0". Did you mean "x0"'),
        ({**ABLATION, "features": []}, "at least one entry"),
        ({**ABLATION, "groups": {"g": ["x0", "age"]}}, 'explain.groups.g: no feature "age"'),
        ({**ABLATION, "groups": {"x1": ["x0"]}}, "a feature has this name"),
        ({**ABLATION, "groups": {"g": [f"x{k}" for k in range(6)]}}, "no feature left"),
    ],
)
def test_a_mistake_names_its_cause(study, explain, message):
    with pytest.raises(BenchError, match=message):
        check_explain(study.plan(explain=explain))


def test_a_listed_row_must_be_a_test_row(study):
    with pytest.raises(BenchError, match="is never a test row"):
        check_explain(study.plan(validation={"kind": "holdout"}, explain={"rows": [*range(50)]}))


@pytest.mark.parametrize(
    ("features", "method", "message"), [(1001, "shap", "at most 1,000"), (101, "ablation", "List")]
)
def test_too_wide_a_table_is_refused(study, features, method, message):
    table = frame(*patients(rows=40, numbers=features, binaries=0))
    with pytest.raises(BenchError, match=message):
        check_explain(study.plan(table, explain={"methods": method}))


@pytest.mark.parametrize("command", ["check", "run"])
def test_mistakes_are_reported_before_any_fit(study, capsys, command):
    suite = study.write(explain={"configs": "forest"})
    assert main([command, str(suite), "--warehouse", str(study.warehouse)]) == 2
    assert 'no config "forest"' in capsys.readouterr().err
    assert not study.warehouse.exists()


@pytest.mark.parametrize(
    ("rows", "explain", "count"),
    [
        (150, {}, 150),
        (600, {}, 200),
        (2100, {}, 100),
        (600, {"rows": "all"}, 1200),
        (150, {"repeats": 2}, 300),
        (150, {"sample": 40}, 40),
        (150, {"rows": [3, 7, 3]}, 2),
    ],
)
def test_the_rows_explained_follow_the_suite_and_the_size(study, rows, explain, count):
    plan = study.plan(frame(*patients(rows)), validation={"repeats": 2}, explain=explain)
    wanted = ExplainPlan(plan.boards[0], plan.suite.explain)
    chosen = np.concatenate([wanted.rows(part) for part in wanted.parts])
    assert len(chosen) == count
    assert count < 10 or wanted.table.outcome.y[chosen].mean() == pytest.approx(0.25, abs=0.01)
