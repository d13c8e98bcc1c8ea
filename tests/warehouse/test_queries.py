import json
from pathlib import Path

import pytest

import bench
from bench.cli.main import main
from bench.report import reference
from tests.report.study import record_study
from tests.warehouse import factory

ROOT = Path(__file__).parents[2]
QUERIES = sorted(path.stem for path in (ROOT / "bench/warehouse/queries").glob("*.sql"))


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
        assert main(["sql", name, "--warehouse", str(warehouse), "--format", "json"]) == 0
        return json.loads(capsys.readouterr().out)

    return run


@pytest.mark.parametrize("name", QUERIES)
def test_each_query_finds_rows_and_is_documented(answer, name):
    rows = answer(name)
    assert rows and all(row["dataset"] != "leak" for row in rows)
    assert f"`{name}`" in (ROOT / "docs/sql.md").read_text(encoding="utf-8")


def test_an_example_is_found_from_any_folder_unless_a_file_has_its_name(
    answer, warehouse, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    expected = bench.open(warehouse).sql("best_configs").to_dicts()
    assert answer("warehouse/queries/best_configs.sql") == answer("best_configs.sql") == expected
    (tmp_path / "best_configs.sql").write_text("SELECT 1 AS mine")
    assert answer("best_configs.sql") == [{"mine": 1}]


def test_examples_are_listed_and_a_misspelt_one_is_suggested(warehouse, capsys):
    assert main(["sql", "--queries", "--format", "json"]) == 0
    assert [row["name"] for row in json.loads(capsys.readouterr().out)] == QUERIES
    assert main(["sql", "best_config", "--warehouse", str(warehouse)]) == 2
    assert 'Did you mean "best_configs"' in capsys.readouterr().err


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
