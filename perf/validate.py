"""The time to validate a model on 100,000 patients, with its updates and its report.

python perf/validate.py [ROWS]
"""

import sys
import tempfile
from pathlib import Path

import polars as pl
from harness import BENCH, followed, timed, use_two_cores, write_suite, write_table

DEVELOPMENT_ROWS = 2000
FORMULA = " + ".join(f"x{k}" for k in range(15))
TIMED = {"target": "status", "follow_up": "time", "horizon": 1000}
CASES = {
    "logistic regression": ({"target": "y"}, {"use": "logistic", "formula": FORMULA}),
    "LightGBM": ({"target": "y"}, {"use": "lightgbm"}),
    "linear regression": ({"target": "x0", "outcome": "continuous"}, {"use": "linear"}),
    "Cox regression": (TIMED, {"use": "cox", "formula": FORMULA}),
}


def main(rows: int) -> None:
    use_two_cores()
    for name, (dataset, model) in CASES.items():
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            write_table(folder / "table.csv", DEVELOPMENT_ROWS + rows)
            table = pl.read_csv(folder / "table.csv")
            table = followed(table) if dataset is TIMED else table
            table[:DEVELOPMENT_ROWS].write_csv(folder / "table.csv")
            table[DEVELOPMENT_ROWS:].write_csv(folder / "cohort.csv")
            datasets = {"d": {"path": "table.csv", **dataset}}
            write_suite(folder, datasets=datasets, models={"stated": model})
            timed([*BENCH, "run", "suite.toml"], folder)
            timed([*BENCH, "export", "suite.toml", "--out", "model.json"], folder)
            took = timed([*BENCH, "validate", "model.json", "cohort.csv", "--out", "out"], folder)
            print(f"{name}, {rows:,} patients: {took.seconds:.1f} s, {took.megabytes:,.0f} MB")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 100_000)
