"""The commands that read the warehouse: runs, leaderboard, compare and sql."""

import csv
import io
import json
import shutil
import subprocess
import sys

import pytest

from bench.cli.main import main
from bench.warehouse.file import read
from tests.report.study import NAMES, record_awkward, record_study
from tests.study import frame, patients
from tests.warehouse import factory

LONG = "borderline_smote + hist_gradient_boosting(max_depth=3, learning_rate=0.1) + isotonic"


@pytest.fixture(scope="module")
def warehouse(tmp_path_factory):
    path = tmp_path_factory.mktemp("reading") / "bench.duckdb"
    record_awkward(path)
    factory.build(path, {LONG: 0.52, "b": 0.51}, repeats=2, name="noise")
    record_study(path, seed=1)
    record_study(path)
    table = factory.make_table()
    recorder = factory.make_recorder(path, [], name="absent", datasets={"lung": {}})
    recorder.start()
    recorder.skip_dataset("lung", 'its file is absent. "bench fetch" gets it.')
    recorder.finish("finished", 0, 0, {})
    factory.record(path, (factory.make_board(table), []), status="interrupted", name="cut")
    return path


@pytest.fixture
def bench(warehouse, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")

    def run(*words, status=0, path=warehouse):
        assert main([*map(str, words), "--warehouse", str(path)]) == status
        captured = capsys.readouterr()
        return captured.err if status else captured.out

    return run


def as_json(bench, *words):
    return json.loads(bench(*words, "--format", "json"))


def prose(output):
    return " ".join(output.split())


def test_runs_are_listed_with_their_status(bench):
    assert [run["status"] for run in as_json(bench, "runs")] == [*5 * ["finished"], "interrupted"]
    assert "../a b" in bench("runs")


def test_deleting_a_run_makes_the_one_before_it_the_latest(bench, warehouse, tmp_path):
    copy = shutil.copy(warehouse, tmp_path)
    bench("runs", "--delete", 4, path=copy)
    rows = json.loads(bench("leaderboard", "study", "--format", "json", path=copy))
    assert {row["run_id"] for row in rows} == {3}
    assert "no run 4" in bench("runs", "--delete", 4, status=2, path=copy)


def test_the_leaderboard_shows_the_views_numbers_and_always_the_baseline(bench, warehouse):
    output = bench("leaderboard", "study", "--dataset", "lung", "--top", 1)
    with read(warehouse) as connection:
        config, estimate, low, high, corrected = connection.execute(
            "SELECT config, estimate, ci_low, ci_high, corrected_estimate FROM winners "
            "WHERE run_id = 4 AND dataset = 'lung'"
        ).fetchone()
    assert f"1* {config} {estimate:.3f} ({low:.3f}–{high:.3f})" in prose(output)
    assert "6 baseline 0.500" in prose(output) and "Not shown: 4 more" in output
    assert f"the best AUC is {corrected:.3f}" in output


def test_leaky_boards_are_marked_and_come_last(bench):
    output = bench("leaderboard", "study")
    assert output.index("lung: 200 rows") < output.index("leak (LEAKY): 200 rows")


def test_failures_that_differ_only_in_a_number_are_one_cause(bench):
    output = prose(bench("leaderboard", "study"))
    assert "2 configs failed: ValueError" in output and "(smote + knn and smote + svm)" in output
    assert "1 config skipped: KNN takes no weights (class_weight + knn)." in output


def test_it_says_when_nothing_beats_the_baseline(bench):
    assert "No config beats the baseline" in bench("leaderboard", "noise")
    assert "No config beats the baseline" not in bench("leaderboard", "study")


def test_a_skipped_data_set_is_shown_with_its_cure(bench):
    assert "bench fetch" in prose(bench("leaderboard", "absent"))


@pytest.mark.parametrize(
    "words",
    [["leaderboard", "--run", run] for run in (1, 2, 4)]
    + [["compare", "--run", 2], ["compare", LONG, "b", "--run", 2], ["sql", "--views"], ["runs"]],
)
def test_output_fits_eighty_columns(bench, words):
    assert max(map(len, bench(*words).splitlines())) <= 80


def test_awkward_names_stay_text_and_sites_are_named(bench):
    output = bench("leaderboard", "--run", 1)
    assert all(name in output for name in NAMES)
    assert all(f"{site} 0." in prose(output) for site in NAMES[3:])
    assert r"| a\|b |" in bench("leaderboard", "--run", 1, "--format", "markdown")
    assert r"& 50\%\_x &" in bench("leaderboard", "--run", 1, "--format", "latex")
    rows = csv.DictReader(io.StringIO(bench("leaderboard", "--run", 1, "--format", "csv")))
    assert "'=1+1" in [row["config"] for row in rows]


def test_a_suite_is_found_by_its_file(bench, tmp_path):
    file = tmp_path / "other.toml"
    file.write_text('name = "noise"')
    assert {row["suite"] for row in as_json(bench, "leaderboard", file)} == {"noise"}
    assert {row["suite"] for row in as_json(bench, "leaderboard", "gone/noise.toml")} == {"noise"}


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["leaderboard", "stduy"], 'Did you mean "study"?'),
        (["leaderboard", "study", "--dataset", "lungs"], 'Did you mean "lung"?'),
        (["leaderboard", "study", "--validation", "x"], "Choose from: default"),
        (["leaderboard", "--run", 6], "interrupted"),
        (["leaderboard", "--run", 99], "no run 99"),
        (["compare", "logistik", "--run", 4], 'Did you mean "logistic"?'),
        (["compare", "smote+svm", "--run", 4], "only 3 rows"),
        (["compare", "forest", "--run", 4, "--metric", "auc_roc"], "no metric"),
        (["compare", "forest", "b", "--run", 4, "--against-run", 2], "same splits"),
        (
            ["compare", "forest", "--run", 4, "--dataset", "lung", "--against-dataset", "leak"],
            "Leaky",
        ),
        (["sql", "FROM leaderbord"], "leaderboard"),
        (["sql", "SELECT 1; SELECT 2"], "several queries"),
        (["sql", "-- nothing"], "empty"),
        (["sql", "SELECT '\udcff'"], "not UTF-8"),
        (["sql", "absent.sql"], "Cannot read"),
        (["sql", "--views", "score"], 'Did you mean "scores"?'),
    ],
)
def test_a_mistake_is_named(bench, words, message):
    assert message in bench(*words, status=2)


def test_compare_gives_the_stored_test_of_a_contrast(bench):
    where = ["--suite", "study", "--dataset", "lung"]
    (stated,) = [row for row in as_json(bench, "compare", *where) if row["family"] == "contrasts"]
    asked = as_json(bench, "compare", "logistic", "SMOTE+forest", *where)[0]
    assert asked["test"] == "patients" and asked["p_value"] == pytest.approx(stated["p_value"])
    assert "paired t, uncorrected" in bench("compare", "logistic", "smote + forest", *where)


def test_a_config_is_compared_with_itself_in_another_run(bench):
    row = as_json(bench, "compare", "forest", "--run", 4, "--against-run", 3, "--dataset", "lung")[
        0
    ]
    assert (row["run_a"], row["run_b"], row["config_b"]) == (4, 3, "forest") and row["difference"]


def test_identical_configs_get_no_p_value(bench):
    assert "undefined" in bench("compare", "forest", "forest", "--run", 4)


def test_sql_reads_a_file_or_standard_input(bench, tmp_path, monkeypatch):
    query = "\ufeffSET VARIABLE n = 2;\r\nSELECT getvariable('n') AS é; -- done".encode()
    (file := tmp_path / "my query.sql").write_bytes(query)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(query)))
    for source in ([file], ["--file", file], ["-"]):
        assert as_json(bench, "sql", *source) == [{"é": 2}]


def test_sql_cuts_only_the_terminal_table_short(bench):
    assert bench("sql", "FROM range(25000)", "--format", "csv").count("\n") == 25_001
    assert bench("sql", "FROM range(25000)").count("\n") == 10_002


def test_sql_changes_no_file(bench, warehouse, tmp_path):
    before = warehouse.read_bytes()
    for query in ("DELETE FROM _runs", "DROP VIEW runs", f"COPY runs TO '{tmp_path}/runs.csv'"):
        assert "only reads" in bench("sql", query, status=2)
    assert warehouse.read_bytes() == before and not list(tmp_path.iterdir())


def test_every_listed_view_and_column_has_a_comment(bench):
    views = as_json(bench, "sql", "--views")
    assert {"leaderboard", "roc_curves"} <= {view["name"] for view in views}
    assert all(row["comment"] for row in views + as_json(bench, "sql", "--views", "roc_curves"))


def test_reading_imports_no_heavy_library(warehouse):
    script = f"""
import sys
from bench.cli.main import main
for words in (["runs"], ["leaderboard", "study"], ["compare", "--run", "4"], ["sql", "FROM runs"]):
    assert main([*words, "--warehouse", {str(warehouse)!r}]) == 0
assert not {{"sklearn", "scipy", "pandas", "pydantic", "polars", "matplotlib"}} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)


def test_redirected_output_is_utf8_in_any_locale(bench, monkeypatch):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(saved := io.BytesIO(), encoding="ascii"))
    bench("sql", "SELECT '肺–' AS name", "--format", "csv")
    assert saved.getvalue().decode().split() == ["name", "肺–"]


def test_every_command_writes_the_same_bytes_to_a_windows_pipe(bench, monkeypatch, tmp_path):
    pipe = io.TextIOWrapper(saved := io.BytesIO(), encoding="cp1252", newline="\r\n")
    monkeypatch.setattr(sys, "stdout", pipe)
    monkeypatch.chdir(tmp_path)
    frame(*patients()).write_csv("t.csv")
    assert main(["init", "t.csv", "--target", "y", "--out", "肺.toml"]) == 0
    assert "肺.toml" in saved.getvalue().decode()
    bench("sql", "SELECT 'a\r\nb\nc' AS note", "--format", "csv")
    assert saved.getvalue().endswith(b'note\n"a\r\nb\nc"\n')
