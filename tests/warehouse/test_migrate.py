"""The warehouses of each release open whole. Never remake their archives with a later version."""

import json
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import duckdb
import pytest
from polars.testing import assert_frame_equal

from bench.cli.main import main
from bench.errors import BenchError
from bench.warehouse import schema
from bench.warehouse.connect import waiting_folder
from bench.warehouse.create import create
from bench.warehouse.file import read
from tests.warehouse.factory import build
from tests.warehouse.released.summary import summarise
from tests.warehouse.test_file import HOLD, process, ranked_runs, rows

CATALOGUE = """
    SELECT table_name, column_name, column_index || data_type FROM duckdb_columns()
    WHERE NOT internal
    UNION ALL SELECT function_name, function_type, macro_definition FROM duckdb_functions()
    WHERE NOT internal ORDER BY ALL
"""


def unpack(format, folder):
    with tarfile.open(Path(__file__).parent / "released" / f"format{format}.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    return unpack(1, tmp_path_factory.mktemp("released"))


@pytest.fixture(scope="module")
def second_release(tmp_path_factory):
    return unpack(2, tmp_path_factory.mktemp("second"))


@pytest.fixture
def old(released, tmp_path):
    return shutil.copy(released / "bench.duckdb", tmp_path / "bench.duckdb")


@pytest.fixture(scope="module")
def migrated(released):
    path = shutil.copy(released / "bench.duckdb", released / "migrated.duckdb")
    with read(path):
        return path


def edit(path, sql):
    with duckdb.connect(path) as connection:
        return connection.execute(sql).fetchall()


def assert_as_released(path, released, only=None):
    returned = json.loads((released / "views.json").read_text())
    with read(path) as connection:
        assert connection.execute("SELECT format FROM _warehouse").fetchall() == [(schema.FORMAT,)]
        for source in only or returned:
            expected = {name: pytest.approx(pair) for name, pair in returned[source].items()}
            assert summarise(connection, source, list(expected)) == expected, source


def test_every_released_view_and_column_keeps_its_values(migrated, released):
    assert_as_released(migrated, released)


def test_every_view_of_the_second_release_keeps_its_values(second_release, tmp_path):
    path = shutil.copy(second_release / "bench.duckdb", tmp_path / "bench.duckdb")
    assert_as_released(path, second_release)
    create(tmp_path / "new.duckdb")
    assert rows(path, CATALOGUE) == rows(tmp_path / "new.duckdb", CATALOGUE)


def test_runs_that_averaged_their_folds_by_different_rules_are_not_compared(
    second_release, tmp_path
):
    """The second release gave unequal sites equal weights, and pooled an existing score's folds."""
    path = shutil.copy(second_release / "bench.duckdb", tmp_path / "bench.duckdb")
    with read(path):
        pass
    # Runs 3 and 4 then stand for one suite, as that release and today's measure it.
    for table in ("_boards", "_configs", "_estimates", "_predictions", "_rows", "_datasets"):
        edit(path, f"DELETE FROM {table} WHERE run_id = 4")
        edit(
            path,
            f"INSERT INTO {table} SELECT * REPLACE (4 AS run_id) FROM {table} WHERE run_id = 3",
        )
    edit(
        path,
        "UPDATE _boards SET weighs_parts = kind = 'sites', pools_scores = false WHERE run_id = 4",
    )
    query = "SELECT DISTINCT validation FROM compare(3, '{0}', 4, '{0}'{1}) ORDER BY ALL"
    assert rows(path, query.format("logistic", "")) == [("external",), ("kfold",)]
    assert rows(path, query.format("theirs", "")) == [("external",)]
    query_across = "SELECT validation FROM compare_across(3, 'logistic', 4, 'logistic')"
    assert ("sites",) not in (across := rows(path, query_across))
    assert ("kfold",) in across
    with pytest.raises(duckdb.Error, match="by different rules"):
        edit(path, query.format("logistic", ", on_validation := 'sites'"))


def test_a_migrated_file_has_the_tables_views_and_macros_of_a_new_one(migrated, tmp_path):
    create(tmp_path / "new.duckdb")
    assert rows(migrated, CATALOGUE) == rows(tmp_path / "new.duckdb", CATALOGUE)


@pytest.mark.parametrize(
    ("command", "shown"),
    [
        ("leaderboard designs", "smote + tree"),
        ("compare tree logistic --suite designs --dataset two", "tree"),
        ("explain --method permutation", "marker"),
        ("report explained", "Wrote"),
        ("report designs --dataset cohorts --validation external", "Wrote"),
    ],
)
def test_commands_read_released_runs(migrated, command, shown, capsys, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    assert main([*command.split(), "--warehouse", str(migrated)]) == 0
    assert shown in capsys.readouterr().out


def test_a_new_run_joins_the_released_ones(old):
    assert build(old) == 3
    assert set(ranked_runs(old)) == {1, 2, 3}


@pytest.mark.parametrize(("release", "last_run"), [("released", 2), ("second_release", 7)])
def test_results_that_a_release_left_waiting_are_stored_as_it_stored_them(
    request, tmp_path, release, last_run
):
    folder = request.getfixturevalue(release)
    old = shutil.copy(folder / "bench.duckdb", tmp_path / "bench.duckdb")
    edit(old, "UPDATE _runs SET token = 'other'")  # So that the last run's folder is stored again.
    shutil.copytree(folder / "waiting", waiting_folder(old), copy_function=shutil.copyfile)
    with read(old) as connection:
        for name, each in schema.definitions().items():
            if each.kind == "TABLE" and "run_id INTEGER" in each.body:
                columns = "COLUMNS(lambda c: c NOT IN ('run_id', 'token'))"
                query = f"SELECT {columns} FROM {name} WHERE run_id = {{}} ORDER BY ALL"
                stored, waited = (connection.sql(query.format(last_run + n)).pl() for n in (0, 1))
                assert_frame_equal(stored, waited)


def test_an_earlier_releases_results_are_not_stored_in_a_file_that_is_upgraded(old, released):
    edit(old, "UPDATE _runs SET token = 'other'")
    ranked_runs(old)
    shutil.copytree(released / "waiting", waiting_folder(old), copy_function=shutil.copyfile)
    assert set(ranked_runs(old)) == {1, 2}
    assert list(waiting_folder(old).glob("*/damaged"))


def test_retired_views_and_macros_go_and_the_users_own_stay(old, monkeypatch):
    edit(
        old,
        "CREATE TABLE _notes AS SELECT 1 AS run_id; CREATE MACRO twice(x) AS 2 * x;"
        "CREATE VIEW mine AS SELECT twice(count(*)) FROM runs JOIN _notes USING (run_id);"
        "CREATE SCHEMA own; CREATE VIEW own.timings AS SELECT 5",
    )
    retired = {"predictive_values", "predictive_values_at", "slice_auc"}
    kept = {name: each for name, each in schema.definitions().items() if name not in retired}
    monkeypatch.setattr(schema, "definitions", lambda: kept)
    assert rows(old, "FROM mine, own.timings") == [(2, 5)]
    assert not retired & {name for name, *_ in rows(old, CATALOGUE)}


@pytest.mark.parametrize(
    ("change", "cause"),
    [("DROP TABLE _folds", "_folds"), ("ALTER TABLE _runs DROP COLUMN seed", "seed")],
)
def test_a_file_that_cannot_be_migrated_is_left_as_it_was(old, change, cause):
    edit(old, change)
    before = edit(old, CATALOGUE)
    with pytest.raises(BenchError, match=f"cannot be upgraded.*{cause}"):
        ranked_runs(old)
    assert (edit(old, CATALOGUE), edit(old, "SELECT format FROM _warehouse")) == (before, [(1,)])


def test_a_users_view_is_not_replaced_by_a_new_one_of_that_name(old, monkeypatch):
    edit(old, "CREATE VIEW Mine AS SELECT 7")
    new = schema.Definition("VIEW", "mine", " AS SELECT 1", "", {}, "")
    ours = schema.definitions() | {"mine": new}
    monkeypatch.setattr(schema, "definitions", lambda: ours)
    with pytest.raises(BenchError, match='your own view "mine"'):
        ranked_runs(old)
    assert edit(old, "FROM mine") == [(7,)]


@pytest.mark.parametrize(
    ("step", "format"), [("schema.install", 1), ("waiting.migrate", schema.FORMAT)]
)
def test_a_kill_during_or_just_after_a_migration_loses_nothing(old, released, step, format):
    code = f"""
from bench.warehouse import file, schema, waiting
def then_wait(*arguments, step={step}):
    step(*arguments)
    print("ready", flush=True)
    sys.stdin.read()
{step} = then_wait
file.read(sys.argv[1]).__enter__()
"""
    with process(code, old) as child:
        child.kill()
    assert edit(old, "SELECT format FROM _warehouse") == [(format,)]
    assert_as_released(old, released, ["leaderboard", "predictions", "folds"])


def test_an_old_file_that_another_reader_holds_is_read_with_todays_views(old, released):
    before = old.read_bytes()
    with process(HOLD.replace("[1]", "[1], read_only=True"), old):
        assert_as_released(old, released, ["leaderboard", "predictions"])
    assert old.read_bytes() == before


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's permissions")
@pytest.mark.parametrize("folder_mode", [0o500, 0o700])
def test_a_read_only_old_file_is_read_with_todays_views(old, folder_mode):
    # Permissions bind root only once it has given up its capabilities.
    code = """
import ctypes, sys
ctypes.CDLL(None).capset((ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)())
from bench.warehouse.file import read
try:
    open(sys.argv[1], "ab")
except PermissionError:
    with read(sys.argv[1]) as connection:
        query = "SELECT max(format), count(*) FROM _warehouse, runs"
        print(*connection.execute(query).fetchone())
"""
    before = old.read_bytes()
    old.chmod(0o400)
    old.parent.chmod(folder_mode)
    done = subprocess.run([sys.executable, "-c", code, old], capture_output=True, text=True)
    old.parent.chmod(0o700)
    assert done.stdout == f"{schema.FORMAT} 2\n", done.stderr
    assert old.read_bytes() == before
