import csv
import io

import numpy as np
import pytest
from scipy.stats import friedmanchisquare, rankdata

import bench
from bench.cli.main import main
from bench.data.table import Finding
from bench.report.document.blocks import Listing
from bench.report.outline import Outline
from bench.report.sections.across import in_detail
from bench.report.study import Study
from bench.results.board import boards_of
from bench.warehouse.file import read
from tests.warehouse import factory

DATA_SETS = ["lung", "heart", "a|b", "config", "kidney"]
CONFIGS = list(factory.CONFIGS)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    path, boards = tmp_path_factory.mktemp("across") / "w.duckdb", []
    for seed, name in enumerate([*DATA_SETS, "leak"]):
        found = (Finding("leak", "age", "It is kept."),) * (name == "kidney")
        table = factory.make_table(name, rows=80, seed=seed, leaky=name == "leak", findings=found)
        board = factory.make_board(table, folds=3)
        aucs = factory.CONFIGS | ({"once": 0.99} if seed == 0 else {})
        boards.append((board, factory.simulate(board, aucs, seed)))
    factory.record(path, *boards)
    return bench.open(path).run()


@pytest.fixture
def command(run, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")

    def output(*words, status=0):
        assert main(["leaderboard", *words, "--warehouse", str(run.warehouse.path)]) == status
        captured = capsys.readouterr()
        return captured.err if status else captured.out

    return output


def scores(run):
    return {(r["config"], r["dataset"]): r for r in run.leaderboard.filter(leaky=False).to_dicts()}


def written(row):
    return f"{row['estimate']:.3f} ({row['ci_low']:.3f}–{row['ci_high']:.3f})"


def test_mean_ranks_and_friedmans_test_equal_scipys(run, command):
    found = scores(run)
    matrix = np.array([[found[c, d]["estimate"] for d in DATA_SETS] for c in CONFIGS]).round(9)
    expected = dict(zip(CONFIGS, rankdata(-matrix, axis=0).mean(axis=1), strict=True))
    ranks = dict(run.across.select("config", "mean_rank").rows())
    assert ranks == pytest.approx(expected | {"once": None, "baseline": None})
    assert list(ranks.values())[:4] == pytest.approx(sorted(expected.values()))
    assert f"(p = {friedmanchisquare(*matrix).pvalue:.3f})" in run.to_markdown(across=True)


def test_csv_has_a_row_for_each_config_and_limits_for_each_data_set(run, command):
    rows = list(csv.DictReader(io.StringIO(command("--across", "--format", "csv"))))
    found, best = scores(run), rows[0]
    assert len(rows) == 6 and "leak" not in best
    assert float(best["heart_low"]) == found[best["config"], "heart"]["ci_low"]
    assert float(best["config_1"]) == found[best["config"], "config"]["estimate"]


@pytest.mark.parametrize("format", ["table", "markdown", "latex"])
def test_every_score_stands_with_its_interval(run, command, format):
    output = command("--across", "--format", format)
    assert all(written(row) in output for (c, _), row in scores(run).items() if c != "baseline")
    assert "kidney (leaky)" in output and "Wilcoxon" in " ".join(output.split())
    assert format != "table" or max(map(len, output.splitlines())) <= 80


def test_python_gives_the_commands_markdown_and_latex(run, command):
    assert run.to_markdown(across=True, top=2) == command(
        "--across", "--top=2", "--format=markdown"
    )
    assert run.to_latex(dataset="lung") == command("--dataset=lung", "--format=latex")


def test_a_pasted_leaderboard_has_an_interval_for_every_metric(run):
    rows = run.scores.filter(dataset="lung", config="logistic").to_dicts()
    text = run.to_markdown(dataset="lung")
    assert all(written(row) in text for row in rows if row["metric"] in ("brier", "sensitivity"))


def test_one_data_set_is_refused_with_the_cause(command):
    assert "needs two or more" in command("--across", "--dataset", "lung", status=2)


def test_the_report_gets_the_table_and_the_ranks_of_each_axis(run):
    with read(run.warehouse.path) as connection:
        boards = boards_of(connection, run.run_id)
        table, *_ = in_detail(boards)
        short = list(Outline(Study(boards[0].run, boards, [])).short())
    assert table.shown().columns[2:-2] == [*DATA_SETS[:-1], "kidney (leaky)"]
    ranked = [b.name for b in short if isinstance(b, Listing) and b.name.startswith("ranks")]
    assert [name.split("--")[-1] for name in ranked] == ["resamplers", "models", "configs"]
