"""The suites in the repository, and the examples in the docs, do what they say."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

from bench.cli.main import main
from bench.memo import no_memo
from bench.plan.plan import plan_suite
from bench.suite.load import load_suite
from tests.study import frame, patients

ROOT = Path(__file__).parent.parent


def blocks(page, language):
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    return re.findall(rf"```{language}\n(.*?)```", text, re.S)


BENCHMARK = ROOT / "suites" / "imbalanced.toml"  # Its tables come from a package.


@pytest.mark.parametrize(
    "path", sorted({*ROOT.glob("suites/*.toml")} - {BENCHMARK}), ids=lambda path: path.stem
)
def test_every_suite_is_valid_on_its_pinned_data(path, shared_data):
    plan = plan_suite(load_suite(path), no_memo)
    assert not plan.absent and all(len(board.runnable) > 1 for board in plan.boards)


def test_the_benchmark_runs_on_whichever_of_its_tables_are_there(tmp_path):
    for folder in ("suites", "data/keel"):
        (tmp_path / folder).mkdir(parents=True)
    header = "@relation pima\n@attribute x real\n@attribute Class {no, yes}\n@data\n"
    rows = "".join(f"{row}, {'no' if row % 3 else 'yes'}\n" for row in range(60))
    (tmp_path / "data/keel/pima.dat").write_text(header + rows)
    plan = plan_suite(load_suite(shutil.copy(BENCHMARK, tmp_path / "suites")), no_memo)
    assert len(plan.absent) == 25 and [len(board.runnable) for board in plan.boards] == [31]


def test_the_main_suite_needs_no_download(tmp_path, monkeypatch):
    monkeypatch.setenv("BENCH_DATA", str(tmp_path))
    plan = plan_suite(load_suite(ROOT / "suites" / "augmentation.toml"), no_memo)
    assert "bench fetch" in plan.absent["lung"]
    assert [len(board.configs) for board in plan.boards] == [11 * 11 + 1]


@pytest.mark.parametrize("text", [*blocks("suites.md", "toml"), blocks("benchmarks.md", "toml")[1]])
def test_the_suites_in_the_manual_are_valid(text, tmp_path):
    (tmp_path / "suite.toml").write_text(text)
    assert len(plan_suite(load_suite(tmp_path / "suite.toml"), no_memo).boards[0].runnable) > 1


def test_the_script_in_the_manual_confirms_a_score(study, monkeypatch, capsys):
    study.run(matrix={"resampler": "smote", "model": "logistic"})
    monkeypatch.chdir(study.folder)
    exec(blocks("models.md", "python")[0], {})
    stored = study.view("leaderboard", config="smote + logistic")["estimate"][0]
    assert float(capsys.readouterr().out) == pytest.approx(stored)


def test_the_tutorial_leads_from_a_workbook_to_a_calculator(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for seed, name in enumerate(("cohort", "new_patients", "other_hospital")):
        table = frame(*patients(100, seed=seed), sex=[1, 2] * 50)
        table.rename({"y": "died", "x0": "age"}).write_excel(f"{name}.xlsx")
    # The last block runs the clinical study, which needs a download.
    first, *commands = "".join(blocks("tutorial.md", "sh")[:-1]).splitlines()
    assert main(shlex.split(first)[1:]) == 0
    suite = Path("suites/cohort.toml")
    names, primary, rest = blocks("tutorial.md", "toml")
    dataset = suite.read_text().partition("[validation]")[0]
    suite.write_text(primary + dataset + names + rest.replace("[50, 100]", "[3, 6]"))
    for command in commands:
        assert main(shlex.split(command)[1:]) == 0, command
    assert "the risk of death in hospital" in Path("reports/cohort/README.md").read_text("utf-8")
    assert Path("external/validation.json").exists() and Path("calculator.html").exists()
