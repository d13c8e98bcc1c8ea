import shutil

import duckdb
import pytest

from bench.warehouse.file import read
from bench.warehouse.schema import definitions
from tests.warehouse.clients import ask
from tests.warehouse.factory import build, make_table


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    folder = tmp_path_factory.mktemp("schema")
    build(folder / "bench.duckdb", table=make_table(rows=80, sites=3), kind="sites")
    return shutil.copy(folder / "bench.duckdb", folder / "renamed.duckdb")


def test_every_table_view_macro_and_column_has_a_comment(stock, path):
    bare = stock(
        path,
        """
        SELECT name FROM (
            SELECT table_name || '.' || column_name AS name, comment, database_name
                FROM duckdb_columns()
            UNION ALL SELECT table_name, comment, database_name FROM duckdb_tables()
            UNION ALL SELECT view_name, comment, database_name FROM duckdb_views()
            UNION ALL SELECT function_name, comment, database_name FROM duckdb_functions()
        ) WHERE database_name = 'other' AND coalesce(comment, '') = ''
        """,
    )
    assert bare == []


def test_every_view_works_when_the_file_is_renamed_and_attached(stock, path):
    views = [name for name, each in definitions().items() if each.kind == "VIEW"]
    sizes = {v: len(stock(path, f"FROM other.{v}", use=False)) for v in views if v[0] != "_"}
    assert (sizes["leaderboard"], sizes["predictions"], sizes["winners"]) == (5, 400, 1)


def test_every_view_of_a_data_set_says_whether_it_is_leaky(path):
    unmarked = ask(
        "installed",
        path,
        "SELECT table_name FROM duckdb_columns() JOIN duckdb_views() v ON v.view_oid = table_oid "
        "WHERE table_name[1] <> '_' GROUP BY ALL "
        "HAVING bool_or(column_name = 'dataset') AND NOT bool_or(column_name = 'leaky')",
    )
    assert unmarked == []


def test_views_made_from_other_sql_are_refreshed_and_a_users_own_are_kept(path, tmp_path):
    copy = shutil.copy(path, tmp_path / "old.duckdb")
    with duckdb.connect(copy) as connection:
        connection.execute(
            "CREATE OR REPLACE VIEW winners AS SELECT 1; CREATE VIEW mine AS SELECT 7;"
            "UPDATE _warehouse SET sql_digest = 'older'"
        )
    with read(copy) as connection:
        assert connection.sql("SELECT configs, * FROM mine, winners").fetchall()[0][:2] == (5, 7)
