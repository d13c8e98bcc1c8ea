import shutil

import pytest
from polars.testing import assert_frame_equal

import bench
from bench.cli.main import main
from bench.errors import BenchError
from bench.warehouse import schema
from bench.warehouse.connect import waiting_folder
from bench.warehouse.file import delete_run, read
from bench.warehouse.merge import merge
from tests.warehouse.factory import build, make_recorder, make_table
from tests.warehouse.test_file import process, rows
from tests.warehouse.test_migrate import assert_as_released, edit, unpack

COUNT_VALUES = "SELECT count(*), count(DISTINCT (values_id, position, row_id)) FROM _values"


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("built")
    contrasts = [{"a": "logistic", "b": "forest"}]
    build(folder / "theirs.duckdb", tag="first", contrasts=contrasts, seed=1)
    build(folder / "theirs.duckdb", table=make_table(seed=5), name="other")
    build(folder / "ours.duckdb", tag="mine")
    return folder


@pytest.fixture
def ours(built, tmp_path):
    return shutil.copy(built / "ours.duckdb", tmp_path / "ours.duckdb")


@pytest.fixture
def theirs(built, tmp_path):
    (tmp_path / "it's theirs").mkdir()
    return shutil.copy(built / "theirs.duckdb", tmp_path / "it's theirs" / "ours.duckdb")


def tables(path, run_id):
    with read(path) as connection:
        query = "SELECT * EXCLUDE (run_id) FROM {} WHERE run_id = {} ORDER BY rowid"
        names = schema.tables_of_runs(connection)
        return {name: connection.sql(query.format(name, run_id)).pl() for name in names}


def assert_same_run(first, second):
    for name, frame in first.items():
        assert_frame_equal(frame, second[name])


def files_in(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def test_every_row_of_a_run_arrives_and_the_other_file_is_untouched(ours, theirs):
    own, before = tables(ours, 1), files_in(theirs.parent)
    merged = bench.open(ours).merge(theirs)
    assert merged.select("other_run_id", "run_id", "added").rows() == [(1, 2, True), (2, 3, True)]
    assert files_in(theirs.parent) == before
    assert_same_run(own, tables(ours, 1))
    for run_id in (1, 2):
        assert_same_run(tables(theirs, run_id), tables(ours, run_id + 1))
    assert rows(ours, COUNT_VALUES) == [(1200, 1200)]  # The table that both had is stored once.
    assert build(ours) == 4


def test_only_known_tables_belong_to_no_run(ours):
    """A new table without a run_id needs its own rule in merging and in deleting."""
    with read(ours) as connection:
        names = {name for name, each in schema.definitions().items() if each.kind == "TABLE"}
        others = names - {*schema.tables_of_runs(connection)}
    constants = {"_warehouse", "_metrics", "_t_quantiles", "_signed_rank_distributions"}
    assert others == {*constants, "_values"}


def test_nothing_is_added_twice_not_even_through_a_third_file(ours, theirs, tmp_path, capsys):
    third = tmp_path / "new" / "third.duckdb"
    for target, source, added in [(third, theirs, 2), (third, ours, 1), (ours, theirs, 2)]:
        assert main(["merge", str(source), "--warehouse", str(target)]) == 0
        assert f"Added {added} run" in capsys.readouterr().out
    for source in (theirs, third):
        assert not any(run.added for run in merge(ours, source))
    assert [run.added for run in merge(theirs, third)] == [False, False, True]
    counts = "SELECT count(*), count(DISTINCT run_id) FROM predictions"
    assert rows(ours, counts) == rows(theirs, counts) == rows(third, counts) == [(3000, 3)]


def test_an_older_run_that_is_merged_does_not_become_the_latest(ours, theirs):
    merge(ours, theirs)
    assert rows(ours, "SELECT tag FROM runs WHERE latest AND suite = 'study'") == [("mine",)]
    assert bench.open(ours).run().tag == "mine"


def test_a_run_that_is_still_going_is_merged_once_it_has_finished(ours, theirs, tmp_path):
    recorder = make_recorder(theirs, [table := make_table()], tag="slow")
    recorder.start()
    recorder.add_dataset(table)
    copied = shutil.copy(theirs, tmp_path / "copied.duckdb")
    assert merge(ours, theirs)[-1].run_id is None
    recorder.finish("finished", 0, 0, {})
    for path in (ours, copied):
        assert [run.tag for run in merge(path, theirs) if run.added] == ["slow"]
        slow = "SELECT status, n_rows FROM runs JOIN datasets USING (run_id) WHERE tag = 'slow'"
        assert rows(path, slow) == [("finished", 200)]


@pytest.mark.parametrize("format", [1, 2])
def test_a_released_warehouse_is_merged_whole_and_stays_as_it_was(format, tmp_path):
    released = unpack(format, tmp_path / "released")
    before = files_in(released)
    merge(path := tmp_path / "new.duckdb", released / "bench.duckdb")
    assert files_in(released) == before
    assert_as_released(path, released, ["leaderboard", "predictions", "feature_values", "winners"])
    assert not any(waiting_folder(path).iterdir())


def test_a_kill_during_a_merge_loses_nothing(ours, theirs):
    own, before = tables(ours, 1), files_in(theirs.parent)
    code = f"""
from pathlib import Path
from bench.warehouse import merge
def then_wait(*arguments, step=merge._copy_runs):
    step(*arguments)
    print("ready", flush=True)
    sys.stdin.read()
merge._copy_runs = then_wait
merge.merge(Path(sys.argv[1]), Path({str(theirs)!r}))
"""
    with process(code, ours) as child:
        child.kill()
    assert rows(ours, "SELECT DISTINCT run_id FROM _predictions") == [(1,)]
    assert rows(ours, COUNT_VALUES) == [(600, 600)]
    assert_same_run(own, tables(ours, 1))
    assert files_in(theirs.parent) == before
    assert [run.run_id for run in merge(ours, theirs)] == [2, 3]
    assert_same_run(tables(theirs, 2), tables(ours, 3))


def test_a_file_that_fails_halfway_adds_nothing(ours, theirs):
    edit(theirs, "DROP TABLE _values")
    with pytest.raises(BenchError, match="nothing was added"):
        merge(ours, theirs)
    assert rows(ours, "SELECT run_id FROM _runs UNION SELECT run_id FROM _configs") == [(1,)]


def test_what_is_no_other_warehouse_is_refused(ours, theirs, tmp_path):
    (text := tmp_path / "notes.csv").write_text("a,b\n1,2\n")
    edit(theirs, "UPDATE _warehouse SET format = 99")
    causes = {text: "not a foldbench", theirs: "newer format", ours: "itself", tmp_path: "no file"}
    for other, cause in causes.items():
        with pytest.raises(BenchError, match=cause):
            merge(ours, other)


def test_a_merged_run_can_be_deleted_and_merged_again(ours, theirs):
    merge(ours, theirs)
    delete_run(ours, 3)
    assert [run.run_id for run in merge(ours, theirs) if run.added] == [4]
    assert rows(ours, COUNT_VALUES) == [(1200, 1200)]
