import pytest

import bench
from bench.cli.main import main
from bench.errors import BenchError
from tests.warehouse.factory import build, make_recorder, make_table


@pytest.mark.parametrize("status", ["failed", "interrupted"])
def test_no_earlier_run_stands_in_for_one_without_results(study, status, capsys, monkeypatch):
    monkeypatch.chdir(study.folder)
    suite = study.write(name="study")
    build(study.warehouse)
    build(study.warehouse, status=status)
    for words in (
        ["report"],
        ["leaderboard"],
        ["compare", "a"],
        ["explain"],
        ["export", str(suite)],
    ):
        assert main(words) == 2
        assert (
            f"status is {status}. Run the suite again, or ask for run 1" in capsys.readouterr().err
        )
    with pytest.raises(BenchError, match="Run 2"):
        bench.open().run("study")
    assert main(["leaderboard", "--run", "1"]) == 0


@pytest.mark.parametrize("mistake", [{"seeed": 1}, {"dataset": {"target": "absent"}}])
def test_a_refused_run_counts_as_failed(study, mistake):
    build(study.warehouse)
    with pytest.raises(BenchError):
        bench.run(study.write(name="study", **mistake), warehouse=study.warehouse, jobs=1)
    with pytest.raises(BenchError, match='Run 2 of "study" has no results: its status is failed'):
        bench.open(study.warehouse).run()


def test_a_mistyped_path_and_another_suites_failure_hide_no_run(study):
    build(study.warehouse)
    with pytest.raises(BenchError):
        bench.run(study.folder / "absent.toml", warehouse=study.warehouse)
    assert bench.open(study.warehouse).run().run_id == 1
    build(study.warehouse, status="failed", name="other")
    assert bench.open(study.warehouse).run("study").run_id == 1


def test_during_a_run_the_one_before_is_taken_and_named(study, caplog):
    build(study.warehouse)
    recorder = make_recorder(study.warehouse, [make_table()])
    recorder.start()
    assert bench.open(study.warehouse).run().run_id == 1
    recorder.finish("interrupted", 0, 0, {})
    assert "Run 2 is still going, so this is run 1" in caplog.text
