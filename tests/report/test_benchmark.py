"""The table, the figures, the summary and the report of a run with many data sets."""

import json
import re
import sys
from itertools import islice, product
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
from scipy import stats

import bench
from bench.cli.main import main
from bench.cli.prose import print_items
from bench.data.table import Finding
from bench.errors import BenchError
from bench.report.across.pictures import bars
from bench.report.across.summary import one_screen
from bench.report.figures.across import pareto_front
from bench.results.board import boards_of
from tests.report import prose
from tests.warehouse import factory

DATA_SETS = [*(f"set{index}" for index in range(8)), "a|b & c"]
MODELS = {"knn(k=1)": 0.6, "knn(k=5)": 0.75, "random_forest": 0.9}
AUCS = {f"{r}{model}": auc for r, (model, auc) in product(["", "smote + "], MODELS.items())}
CLINICAL = re.compile("patient|riley|participant|tripod", re.I)


def boards(seed=0, other_splits=()):
    found = (Finding("sample_size", None, "It needs 900 patients by Riley's criteria."),)
    for index, name in enumerate(DATA_SETS):
        table = factory.make_table(name, rows=90, seed=index, findings=found)
        board = factory.make_board(table, folds=3, seed=int(name in other_splits))
        yield board, factory.simulate(board, AUCS, 100 * seed + index)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Run 1. Run 2 has other predictions, and other splits of set0."""
    path = tmp_path_factory.mktemp("benchmark") / "w.duckdb"
    factory.record(path, *boards())
    factory.record(path, *boards(1, ["set0"]))
    return bench.open(path).run(1)


@pytest.fixture
def command(run, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")

    def output(line, status=0):
        arguments = [*line.split(), "--run=1", f"--warehouse={run.warehouse.path}"]
        assert main(arguments) == status
        captured = capsys.readouterr()
        return captured.err if status else captured.out

    return output


def markdown_table(text):
    rows = [re.split(r" (?<!\\)\| ", line[2:-2]) for line in text.splitlines() if line[:1] == "|"]
    return rows[0][1:], {row[0]: row[1:] for row in rows[2:]}


def pivot(scores, metric, factor="config"):
    rows = scores.filter(pl.col("config") != "baseline", metric=metric).sort("dataset")
    return rows.pivot(factor, index="dataset", values="estimate", aggregate_function="mean")


def test_data_sets_are_in_rows_with_the_best_in_bold_and_the_ranks_at_the_foot(run, command):
    text = command("leaderboard --across --metric=brier --against=knn(k=5) --format=markdown")
    methods, rows = markdown_table(text)
    table = pivot(run.scores, "brier")
    scores = table.select(methods).to_numpy()
    for dataset, own in zip(table["dataset"], scores, strict=True):
        cells = rows[dataset.replace("|", r"\|").replace("&", r"\&")]
        assert [cell.startswith("**") for cell in cells] == list(own == own.min())
        assert all(f"{score:.3f} (" in cell for score, cell in zip(own, cells, strict=True))
    ranks = stats.rankdata(scores, axis=1).mean(axis=0)
    assert [cell.strip("*") for cell in rows["Mean rank"]] == [f"{rank:.2f}" for rank in ranks]
    wins = (scores[:, 0] < table["knn(k=5)"].to_numpy()).sum()
    assert rows["W/T/L"][0] == f"{wins}/0/{9 - wins}"
    assert text == run.benchmark(metric="brier", against="knn(k=5)").to_markdown()


def test_an_axis_is_ranked_on_its_means_with_their_sd_over_folds(run):
    methods, rows = markdown_table(run.benchmark(by="resampler").to_markdown())
    own = run.fold_metrics.filter(dataset="set3", metric="roc_auc", resampler=methods[0])
    folds = own.filter(pl.col("config") != "baseline").group_by("fold").agg(pl.mean("value"))
    assert rows["set3"][0].strip("*") == f"{folds['value'].mean():.3f} ± {folds['value'].std():.3f}"


def test_where_ranks_within_one_model(run, command):
    line = "leaderboard --across --by=resampler --where=model=knn(k=1) --format=json"
    table = pivot(run.scores.filter(model="knn(k=1)"), "roc_auc", "resampler")[:, 1:]
    expected = stats.rankdata(-table.to_numpy().round(9), axis=1).mean(axis=0)
    found = {row["resampler"]: row["mean_rank"] for row in json.loads(command(line))}
    assert found == pytest.approx(dict(zip(table.columns, expected, strict=True)))


@pytest.mark.parametrize("spread", ["ci", "sd"])
def test_five_methods_are_one_latex_table(run, spread):
    text = run.benchmark(spread=spread).to_latex(top=5)
    assert (text.count(r"\begin{tabular}"), text.count(r"\midrule")) == (1, 2)
    assert text.count(r"\textbf") >= len(DATA_SETS) and r"a\textbar{}b \& c" in text


def test_a_single_leaderboard_has_its_best_in_bold(run, command, monkeypatch):
    best = run.winners.filter(dataset="set1")["estimate"][0]
    (bold,) = re.findall(r"\*\*(\d\S+)", run.to_markdown(dataset="set1"))
    assert bold == f"{best:.3f}"
    assert "\x1b" not in command("leaderboard --dataset=set1")
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    monkeypatch.delenv("NO_COLOR", raising=False)
    assert f"\x1b[1m{bold}" in command("leaderboard --dataset=set1")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("leaderboard --across --by=modle", 'Did you mean "model"'),
        ("leaderboard --across --by=scaler", "scalers cannot be ranked"),
        ("leaderboard --across --where=model=svm", 'no model "svm"'),
        ("leaderboard --across --metric=rmse", 'no metric "rmse"'),
        ("leaderboard --across --against=baseline", "has no mean rank"),
        ("leaderboard --by=model", "add --across"),
        ("compare smote --across --by=resampler", "Name the second resampler"),
        ("compare random_forest --across --dataset=set1", "needs two or more"),
    ],
)
def test_a_question_that_has_no_answer_is_refused_with_the_cause(command, line, message):
    assert message in command(line, status=2)


def test_compare_gives_one_verdict_also_against_another_run(run, command):
    text = " ".join(command("compare knn(k=1) random_forest --across --metric=brier").split())
    assert "0 wins, 0 ties and 9 losses" in text
    assert "random_forest is significantly better (p = 0.004)" in text
    (row,) = run.compare_across("random_forest", against_run=2, metric="brier").to_dicts()
    first, second = (
        pivot(each.scores.filter(pl.col("dataset") != "set0"), "brier")["random_forest"]
        for each in (run, run.warehouse.run(2))
    )
    assert row["p_value"] == pytest.approx(stats.wilcoxon(first, second).pvalue)
    assert "same splits: set0" in command("compare random_forest --across --against-run=2")


def test_a_bar_never_joins_two_that_differ():
    names, random = list("abcdefg"), np.random.default_rng(0)
    for _ in range(30):
        apart = {frozenset(pair) for pair in product(names, names) if random.random() < 0.1}
        ranking = SimpleNamespace(differ=lambda a, b, apart=apart: frozenset((a, b)) in apart)
        stretches = [
            (i, j)
            for i, j in product(range(7), range(7))
            if i < j and not any(len(p) == 2 and p <= set(names[i : j + 1]) for p in apart)
        ]
        longest = [s for s in stretches if sum(i <= s[0] and s[1] <= j for i, j in stretches) == 1]
        assert bars(ranking, names) == longest


@pytest.mark.parametrize("direction", [1, -1])
def test_the_pareto_front_is_what_nothing_else_beats_in_both(direction):
    points = np.random.default_rng(0).random((40, 2))
    rows = [SimpleNamespace(seconds=seconds, mean=mean) for seconds, mean in points]
    unbeaten = [
        a
        for a in rows
        if not any(b.seconds < a.seconds and direction * (b.mean - a.mean) > 0 for b in rows)
    ]
    assert pareto_front(rows, direction) == sorted(unbeaten, key=lambda row: row.seconds)


def test_the_figures_show_the_stored_scores(run):
    figures = run.benchmark(by="model", against="knn(k=1)").figures()
    assert list(figures) == ["ranks", "differences", "time", "sweep of knn"]
    table = pivot(run.scores, "roc_auc", "model")
    curve = figures["sweep of knn"].axes[0].lines[0].get_xydata()
    assert curve == pytest.approx(np.array([[k, table[f"knn(k={k})"].mean()] for k in (1, 5)]))
    drawn = np.concatenate([line.get_xdata() for line in figures["differences"].axes[0].lines[1:4]])
    expected = [table[name] - table["knn(k=1)"] for name in ("knn(k=5)", "random_forest")]
    assert np.sort(drawn) == pytest.approx(np.sort(np.concatenate(expected)))
    assert figures["time"].axes[0].lines[0].get_xdata() == pytest.approx([0.011] * 3)
    with pytest.raises(BenchError, match='no axis "colour"'):
        run.benchmark(where={"colour": "red"})


def test_a_run_ends_with_one_screen(run, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    with run.reading() as (connection, run_id):
        print_items(one_screen(boards_of(connection, run_id), 10), "table")
    lines = capsys.readouterr().out.splitlines()
    assert len(lines) <= 24 and max(map(len, lines)) <= 80
    assert all(any(line.startswith(f"{config}  ") for line in lines) for config in AUCS)


def test_one_data_set_is_reported_in_clinical_words_only_if_the_suite_says_so(run, tmp_path):
    for page in run.report(tmp_path / "plain", dataset="set1").glob("*.md"):
        assert not CLINICAL.findall(page.read_text(encoding="utf-8")), page.name
    factory.record(tmp_path / "w.duckdb", *islice(boards(), 5), clinical={})
    with bench.open(tmp_path / "w.duckdb").run().reading() as (connection, run_id):
        assert {board.unit for board in boards_of(connection, run_id)} == {"patient"}


def test_the_report_is_the_summary_and_has_no_clinical_wording(run, tmp_path):
    folder = run.report(tmp_path)
    assert 4 <= len(list(folder.glob("figures/*.png"))) <= 12
    text = (folder / "README.md").read_text(encoding="utf-8")
    assert prose.words(text) <= 1800 and text.count("![") <= 8
    assert not prose.JARGON.findall(prose.prose(text))
    for page in folder.glob("*.md"):
        assert not CLINICAL.findall(page.read_text(encoding="utf-8")), page.name
    table = pl.read_csv(folder / "tables" / "pairs--default--resamplers.csv")
    (test,) = run.across_comparisons.filter(
        metric="roc_auc", a=table["a"][0], b=table["b"][0]
    ).to_dicts()
    assert table["p_holm"][0] == pytest.approx(test["p_holm"])
