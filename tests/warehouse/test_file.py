import os
import re
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import duckdb
import pytest

from bench.engine.store import store_folder
from bench.errors import BenchError
from bench.warehouse import connect, recorder
from bench.warehouse.connect import HeldError, open_to_read, waiting_folder
from bench.warehouse.create import create
from bench.warehouse.file import delete_run, read
from tests.warehouse.factory import (
    add_board,
    build,
    make_board,
    make_recorder,
    make_table,
    simulate,
)

# A run that has written its board, and finishes when it is told to.
RUN = """
from factory import *
board = make_board(make_table())
run = make_recorder(sys.argv[1], [board.table])
run.start()
run.add_dataset(board.table)
add_board(run, board, simulate(board))
run._results.flush()
print("ready", flush=True)
sys.stdin.read()
"""
FINISH = "run.finish('finished', 0, 0, {})\n"
HOLD = (
    "import duckdb; c = duckdb.connect(sys.argv[1]); print('ready', flush=True); sys.stdin.read()"
)


def posix_only(what):
    return pytest.mark.skipif(sys.platform == "win32", reason=f"Windows has no {what}")


@pytest.fixture
def path(tmp_path):
    path = tmp_path / ("it's [a=b]" if sys.platform == "win32" else "it's [a=b] *") / "bench.duckdb"
    create(path)
    return path


@contextmanager
def process(code, path):
    with subprocess.Popen(
        [sys.executable, "-c", f"import sys\n{code}", str(path)],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        cwd=Path(__file__).parent,  # An installed package may be named "tests".
        env=os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])},
    ) as child:
        assert child.stdout.readline() == "ready\n"
        yield child
        child.stdin.close()
        child.said = child.stdout.read()


def rows(path, sql):
    with read(path) as connection:
        return connection.execute(sql).fetchall()


def ranked_runs(path):
    return [run_id for (run_id,) in rows(path, "SELECT run_id FROM winners ORDER BY 1")]


def test_a_notebook_that_holds_the_file_costs_a_run_nothing(path, monkeypatch):
    monkeypatch.setattr(recorder, "PATIENCE", 0.1)
    build(path)
    board, said = make_board(make_table()), []
    with process(HOLD, path) as notebook:
        run = make_recorder(path, [board.table], said.append)
        run.start()
        run.add_dataset(board.table)
        add_board(run, board, simulate(board))
        assert run.finish("finished", 7, 1, {"slow": 2}) is None
        with run.reading() as (connection, run_id):
            shown = connection.sql(f"SELECT config FROM leaderboard WHERE run_id = {run_id}")
            assert len(shown.fetchall()) == 5
        # On Windows DuckDB asks the Restart Manager for the holder, and Wine's names none.
        holder = f"process {notebook.pid}" + "|another program" * (sys.platform == "win32")
        with pytest.raises(HeldError, match=holder):
            open_to_read(path, patience=0)
    assert re.search(holder, said[-1])
    assert rows(path, "SELECT run_id, fits_computed, warnings FROM runs WHERE latest") == [
        (2, 7, {"slow": 2})
    ]
    assert ranked_runs(path) == [1, 2]
    assert not any(waiting_folder(path).iterdir())


def test_a_connection_in_the_same_process_makes_results_wait(path, monkeypatch):
    monkeypatch.setattr(recorder, "PATIENCE", 0.1)
    build(path)
    with duckdb.connect(path):
        assert build(path) is None
    assert ranked_runs(path) == [1, 2]


def test_readers_work_during_a_run_and_two_runs_both_finish(path):
    with process(RUN + FINISH, path) as first, process(RUN + FINISH, path) as second:
        assert rows(path, "SELECT status FROM runs") == [("running",)] * 2
        with pytest.raises(BenchError, match="still going"):
            delete_run(path, 1)
        first.stdin.close()
        second.stdin.close()
    assert ranked_runs(path) == [1, 2]


def test_a_reader_outwaits_a_slow_writer_of_ours(path, monkeypatch):
    build(path)
    monkeypatch.setattr(connect, "PATIENCE", 0)
    slow = """
import pathlib, time
from bench.warehouse.connect import writing
with writing(pathlib.Path(sys.argv[1])):
    print("ready", flush=True)
    time.sleep(0.3)
"""
    with process(slow, path), open_to_read(path, patience=0) as connection:
        assert connection.execute("SELECT run_id FROM runs").fetchall() == [(1,)]


def test_a_killed_run_is_marked_and_ranks_nothing(path):
    with process(RUN, path) as run:
        run.kill()
    assert rows(path, "SELECT status, latest FROM runs") == [("interrupted", False)]
    assert ranked_runs(path) == []
    assert not any(waiting_folder(path).iterdir())


@posix_only("SIGINT or SIGALRM to send")
def test_ctrl_c_stops_a_long_write_and_nothing_of_it_is_kept(path):
    build(path)
    storing = """
import os, pathlib, signal, threading
from bench.warehouse.connect import writing
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.alarm(30)
try:
    with writing(pathlib.Path(sys.argv[1])) as connection:
        connection.execute("BEGIN; DELETE FROM _runs")
        print("ready", flush=True)
        threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGINT]).start()
        connection.execute("CREATE TABLE slow AS SELECT sum(sin(range)) FROM range(1e12::BIGINT)")
except KeyboardInterrupt:
    print("stopped")
"""
    with process(storing, path) as run:
        pass
    assert run.said == "stopped\n"
    assert ranked_runs(path) == [1]


@posix_only("SIGINT or SIGALRM to send")
def test_ctrl_c_stops_a_long_query_on_a_runs_results(path):
    query = """
import os, signal, threading
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.alarm(30)
try:
    with run.reading() as (connection, _):
        threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGINT]).start()
        connection.execute("SELECT sum(sin(range)) FROM range(1e12::BIGINT)").fetchall()
except KeyboardInterrupt:
    print("stopped")
"""
    with process(RUN + FINISH + query, path) as run:
        pass
    assert run.said == "stopped\n"


def test_a_run_killed_after_its_commit_is_not_stored_twice(path):
    die = "import os, pathlib; pathlib.Path.unlink = lambda *_, **__: os._exit(9)\n"
    with process(RUN + "run._results.close = lambda: None\n" + die + FINISH, path) as run:
        pass
    assert run.returncode == 9
    assert rows(path, "SELECT count(*) FROM predictions") == [(1000,)]


def test_damaged_waiting_results_are_set_aside(path, monkeypatch, caplog):
    monkeypatch.setattr(recorder, "PATIENCE", 0)
    with duckdb.connect(path):
        build(path)
    next(waiting_folder(path).glob("*/_predictions/*")).write_bytes(b"")
    build(path)
    assert "cannot be stored" in caplog.text
    assert rows(path, "SELECT status FROM runs ORDER BY run_id") == [("failed",), ("finished",)]


@posix_only("limit on a file's size")
def test_a_full_disk_leaves_the_warehouse_whole_and_the_results_waiting(path):
    build(path)
    fill = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))\n"
    with process(RUN + fill + FINISH, path) as run:
        pass
    assert run.returncode == 0
    assert "Free some space" in run.said
    assert ranked_runs(path) == [1, 2]


@pytest.mark.parametrize("status", ["interrupted", "failed"])
def test_an_unfinished_run_is_neither_latest_nor_ranked(path, status):
    build(path)
    build(path, status=status)
    expected = [("finished", True), (status, False)]
    assert rows(path, "SELECT status, latest FROM runs ORDER BY run_id") == expected
    assert rows(path, "SELECT DISTINCT run_id FROM leaderboard") == [(1,)]


@pytest.mark.parametrize("kind", ["text", "csv", "empty", "database", "sqlite", "cut", "newer"])
def test_another_file_is_refused_untouched(tmp_path, kind):
    name = "newer version of DuckDB, held in x (PID 1).duckdb"  # No cause is read from a name.
    path = tmp_path / ("data.csv" if kind == "csv" else name)
    if kind in ("newer", "cut"):
        build(path)
    if kind in ("database", "newer"):
        with duckdb.connect(path) as connection:
            newer = "UPDATE _warehouse SET format = 99"
            connection.execute(newer if kind == "newer" else "CREATE TABLE runs (a INT)")
    elif kind == "cut":
        path.write_bytes(path.read_bytes()[:20_000])
    else:
        path.write_bytes({"empty": b"", "sqlite": b"SQLite format 3\0" * 999}.get(kind, b"a\n1\n"))
    before = path.read_bytes(), sorted(tmp_path.iterdir())
    cause = "newer format" if kind == "newer" else "not a foldbench warehouse"
    for use in (build, ranked_runs, lambda path: delete_run(path, 1)):
        with pytest.raises(BenchError, match=cause):
            use(path)
    assert (path.read_bytes(), sorted(tmp_path.iterdir())) == before


def test_reading_a_missing_warehouse_creates_nothing(tmp_path):
    path = tmp_path / "absent" / "bench.duckdb"
    with pytest.raises(BenchError, match="no warehouse"):
        ranked_runs(path)
    assert not path.parent.exists()


def test_a_reader_cannot_change_the_warehouse(tmp_path):
    path = tmp_path / "bench.duckdb"
    build(path)
    before = path.read_bytes()
    for statement in (
        "DELETE FROM _runs",
        "DROP VIEW runs",
        f"COPY (SELECT 1) TO '{path}' (FORMAT csv, USE_TMP_FILE false)",
        f"COPY (SELECT 1) TO '{path}.wal' (FORMAT csv)",
        f"ATTACH '{tmp_path}/new.duckdb' (READ_WRITE)",
        "SET enable_external_access = true",
    ):
        with pytest.raises(duckdb.Error):
            rows(path, statement)
    assert path.read_bytes() == before


def test_two_readers_in_one_process_both_work(path):
    build(path)
    with read(path):
        assert ranked_runs(path) == [1]


def test_deleting_a_run_removes_its_rows_and_keeps_shared_values(path):
    build(path)
    build(path)
    assert rows(path, "SELECT count(*) FROM _values") == [(600,)]
    delete_run(path, 2)
    assert rows(path, "SELECT run_id, latest, count(*) FROM feature_values GROUP BY ALL") == [
        (1, True, 600)
    ]
    delete_run(path, 1)
    tables = {name for (name,) in rows(path, "SELECT table_name FROM duckdb_tables()")}
    left = " UNION ALL ".join(f"(SELECT '{name}' FROM {name} LIMIT 1)" for name in tables)
    constants = ["_metrics", "_signed_rank_distributions", "_t_quantiles", "_warehouse"]
    assert sorted(name for (name,) in rows(path, left)) == constants
    with pytest.raises(BenchError, match="no run 1"):
        delete_run(path, 1)
    assert build(path) == 3


def files_with(marker, folder):
    return [file for file in folder.rglob("*") if file.is_file() and marker in file.read_bytes()]


def test_a_deleted_run_is_in_no_files_bytes_and_the_users_tables_stay(path):
    build(path, description="kept-marker")
    build(path, description="gone-marker")
    with duckdb.connect(path) as connection:
        connection.execute(
            "SET force_compression = 'uncompressed'; UPDATE _rows SET site = 'gone-marker-row' "
            "WHERE run_id = 2; CREATE TABLE notes AS SELECT 2 AS run_id; CREATE SCHEMA own;"
            "CREATE TABLE own._runs AS FROM notes; CREATE VIEW mine AS FROM notes, own._runs"
        )
    store_folder(path).mkdir()
    (store_folder(path) / "store.sqlite").write_bytes(b"gone-marker")
    assert files_with(b"gone-marker-row", path.parent) == [path]
    before = rows(path, "SELECT * EXCLUDE (latest) FROM scores WHERE run_id = 1 ORDER BY ALL")
    delete_run(path, 2)
    assert files_with(b"gone-marker", path.parent) == []
    assert files_with(b"kept-marker", path.parent) == [path]
    assert rows(path, "SELECT * EXCLUDE (latest) FROM scores ORDER BY ALL") == before
    assert rows(path, "FROM mine") == [(2, 2)]


def test_a_kill_while_deleting_loses_nothing_and_the_next_try_wipes_the_drafts(path):
    build(path, description="gone-marker")
    code = """
import pathlib
from bench.warehouse.file import delete_run
pathlib.Path.replace = lambda *_: (print("ready", flush=True), sys.stdin.read())
delete_run(sys.argv[1], 1)
"""
    with process(code, path) as child:
        child.kill()
    assert ranked_runs(path) == [1]
    delete_run(path, 1)
    assert files_with(b"gone-marker", path.parent) == []


def test_what_another_program_writes_during_a_deletion_is_kept(path, monkeypatch):
    def write_meanwhile(*_):
        with duckdb.connect(path) as connection:
            connection.execute("CREATE TABLE notes AS SELECT 7")

    build(path)
    monkeypatch.setattr("shutil.copymode", write_meanwhile)
    with pytest.raises(BenchError, match="the run was kept"):
        delete_run(path, 1)
    assert rows(path, "SELECT run_id, notes.* FROM runs, notes") == [(1, 7)]


@posix_only("file modes")
def test_only_the_owner_can_read_what_is_written(path):
    with process(RUN + FINISH, path):
        written = list(path.parent.rglob("*"))
        assert len(written) > 10
        assert [each for each in written if each.stat().st_mode & 0o077] == []


def test_reading_imports_no_numerical_library(path):
    build(path)
    code = """
from bench.warehouse.file import read
with read(sys.argv[1]) as connection:
    connection.execute("FROM leaderboard").fetchall()
print("ready")
print(*{"numpy", "polars", "pandas", "pydantic", "pyarrow", "filelock"} & {*sys.modules})
"""
    with process(code, path) as reader:
        pass
    assert reader.said == "\n"
