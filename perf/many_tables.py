"""Times a benchmark of 20 tables by 20 untuned configs against a plain `cross_validate` script.

python perf/many_tables.py [--tables N]

Each is timed as whole processes on the same two cores: `bench run` and `bench report`, and then
`many_tables_script.py`.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import polars as pl
from harness import BENCH, timed, use_two_cores, write_suite, write_table

import bench

RESAMPLERS = ["none", "smote", "random_over", "random_under"]
MODELS = ["logistic", "knn", "decision_tree", "random_forest", "lightgbm"]
TREES = 50


def write_benchmark(folder: Path, tables: int) -> None:
    """Write tables of 150 rows and up, with 8 to 20 features, and a suite for them."""
    (folder / "tables").mkdir()
    for index in range(tables):
        path = folder / "tables" / f"table{index:02}.csv"
        write_table(path, rows=150 + 40 * index, columns=8 + 4 * (index % 4), seed=index)
    write_suite(
        folder,
        datasets={"all": {"path": "tables/*.csv", "target": "y", "keep": "*"}},
        validation={"folds": 5},
        matrix={"resampler": RESAMPLERS, "model": MODELS},
        models={name: {"params": {"n_estimators": TREES}} for name in MODELS[-2:]},
    )


def largest_difference(folder: Path) -> float:
    """Return how far any AUC of the run is from the script's."""
    ours = bench.open(folder / "warehouse" / "bench.duckdb").run().leaderboard
    both = pl.read_csv(folder / "scores.csv").join(ours, on=["dataset", "resampler", "model"])
    return both.select((pl.col("auc") - pl.col("roc_auc")).abs().max()).item()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=int, default=20)
    tables = parser.parse_args().tables
    use_two_cores()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_benchmark(folder, tables)
        run = timed([*BENCH, "run", "suite.toml", "--jobs", "2"], folder).seconds
        report = timed([*BENCH, "report", "--out", "report"], folder).seconds
        plain = Path(__file__).with_name("many_tables_script.py").resolve()
        script = timed([sys.executable, str(plain), str(TREES)], folder).seconds
        figures = len(list(folder.glob("report/figures/*.png")))
        print(
            f"{tables} tables by {len(RESAMPLERS) * len(MODELS)} configs: script {script:.1f} s, "
            f"run {run:.1f} s and report {report:.1f} s, {script / (run + report):.2f}x\n"
            f"  the report takes {report / run:.0%} of the run's time, and has {figures} figures\n"
            f"  largest difference between AUCs: {largest_difference(folder):.1e}"
        )


if __name__ == "__main__":
    main()
