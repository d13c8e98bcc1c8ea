import json
from pathlib import Path

import pytest

from bench.cli.main import main
from bench.report import reference
from tests.report.study import record_study
from tests.warehouse import factory

ROOT = Path(__file__).parents[2]
QUERIES = sorted(path.stem for path in (ROOT / "warehouse/queries").glob("*.sql"))


@pytest.fixture(scope="module")
def warehouse(tmp_path_factory):
    path = tmp_path_factory.mktemp("queries") / "bench.duckdb"
    record_study(path, aucs={"logistic": 0.9, "forest": 0.6, "gone": 0.7})
    record_study(path)
    timid = factory.make_board(factory.make_table())
    risks = 0.6 + 0.1 * timid.table.outcome.y
    factory.record(path, (timid, [factory.from_probabilities(timid, "high", risks)]), name="other")
    return path


@pytest.fixture
def answer(warehouse, capsys):
    def run(name):
        file = ROOT / f"warehouse/queries/{name}.sql"
        assert main(["sql", str(file), "--warehouse", str(warehouse), "--format", "json"]) == 0
        return json.loads(capsys.readouterr().out)

    return run


@pytest.mark.parametrize("name", QUERIES)
def test_each_query_finds_rows_and_is_documented(answer, name):
    rows = answer(name)
    assert rows and all(row["dataset"] != "leak" for row in rows)
    assert f"{name}.sql" in (ROOT / "docs/sql.md").read_text(encoding="utf-8")


def test_what_changed_lists_only_what_did(answer):
    changes = {row["config"]: row["change"] for row in answer("what_changed")}
    added = dict.fromkeys(["smote + logistic", "smote + forest", "vote"], "added")
    assert changes == {"forest": "changed", "gone": "removed", **added}


def test_a_config_is_efficient_when_no_faster_one_is_as_accurate(answer):
    rows = [row for row in answer("accuracy_against_time") if row["suite"] == "study"]
    best = max(row["accuracy"] for row in rows)  # All take the same time here.
    assert [row["accuracy"] for row in rows if row["efficient"]] == [best]


def test_the_view_reference_equals_the_comments():
    page = (ROOT / "docs/views.md").read_text(encoding="utf-8")
    assert page == reference.page(), f"docs/views.md is out of date. Run: {reference.COMMAND}"
