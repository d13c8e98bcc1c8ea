"""Time `bench predict` with a portable model against the joblib file of the same fit.

python perf/portable.py    one row and 100,000 rows, for a regression and for LightGBM
"""

import tempfile
from pathlib import Path
from statistics import median

import polars as pl
from harness import BENCH, timed, use_two_cores, write_suite, write_table

REPEATS = 5
MODELS = ("logistic", "lightgbm")


def main() -> None:
    use_two_cores()
    with tempfile.TemporaryDirectory() as name:
        write_table((folder := Path(name)) / "100000.csv", 100_000)
        rows = pl.read_csv(folder / "100000.csv")
        rows.head(2000).write_csv(folder / "table.csv")
        rows.head(1).write_csv(folder / "1.csv")
        write_suite(folder, matrix={"model": list(MODELS)})
        timed([*BENCH, "run", "suite.toml"], folder)
        for model in MODELS:
            files = [f"{model}.joblib", f"{model}.json"]
            for file in files:
                timed([*BENCH, "export", "suite.toml", model, "--out", file], folder)
            for count in (1, 100_000):
                commands = [[*BENCH, "predict", file, f"{count}.csv"] for file in files]
                rounds = [
                    [timed(each, folder).seconds for each in commands] for _ in range(REPEATS)
                ]
                joblib, portable = map(median, zip(*rounds, strict=True))
                print(
                    f"{model}, {count:,} rows: joblib {joblib:.2f} s, JSON {portable:.2f} s, "
                    f"{joblib / portable:.1f} times as fast"
                )


if __name__ == "__main__":
    main()
