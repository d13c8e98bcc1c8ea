from dataclasses import dataclass

import duckdb
import pytest

from bench.results import comparisons, explanations, scores, withheld
from bench.results.query import Reader, among, column_names
from bench.warehouse.create import create
from bench.warehouse.file import read

# CSV and JSON output is made from these records, so a view's new column must reach them.
WHOLE_VIEWS = {
    "configs": scores.StoredConfig,
    "leaderboard": scores.LeaderboardRow,
    "winners": scores.Winner,
    "claims": scores.Claim,
    "comparisons": comparisons.Comparison,
    "compare(1, 'a', 1, 'b')": comparisons.PairTest,
    "leak_audit": comparisons.LeakEffect,
    "importances": explanations.Importance,
    "class_importances": explanations.ClassImportance,
    "attributions": explanations.Attribution,
    "findings": withheld.StoredFinding,
}


@pytest.fixture(scope="module")
def empty(tmp_path_factory):
    create(path := tmp_path_factory.mktemp("records") / "bench.duckdb")
    with read(path) as connection:
        yield connection


@pytest.mark.parametrize("view", WHOLE_VIEWS)
def test_a_record_of_a_whole_view_has_its_columns_in_order(empty, view):
    assert column_names(WHOLE_VIEWS[view]) == empty.sql(f"FROM {view}").columns


@dataclass(frozen=True)
class Count:
    class_: str
    rows: int


def test_fields_are_selected_by_name_or_by_expression():
    with duckdb.connect() as connection:
        connection.execute("CREATE TABLE t AS SELECT unnest(['b', 'it''s', 'b', 'c']) AS class")
        reader, wanted = Reader(connection), among("class", ["b", "it's"])
        source = f"t WHERE {wanted} GROUP BY ALL ORDER BY ALL"
        reader.select(Count, source, rows="count(*)").clear()  # A caller's list is its own.
        assert reader.select(Count, source, rows="count(*)") == [Count("b", 2), Count("it's", 1)]
