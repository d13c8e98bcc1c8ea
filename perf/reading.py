"""Time and memory to read and check a table, each size in a process of its own.

python perf/reading.py          a 10 MB and a 100 MB CSV, with points and with decimal commas
python perf/reading.py --large  also a million rows by 50 columns, and 5,000 columns
"""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

ROWS_IN_100_MB = 520_000


def simulate(rows: int, columns: int) -> pl.DataFrame:
    """An identifier, an outcome, and measurements, counts and categories with gaps."""
    random = np.random.default_rng(0)
    table = {"id": pl.Series(random.permutation(rows)), "y": pl.Series(random.random(rows) < 0.1)}
    for at in range(columns):
        if at % 5 == 0:
            column = pl.Series(["never", "former", "current"]).gather(random.integers(0, 3, rows))
        elif at % 5 == 1:
            column = pl.Series(random.integers(0, 100, rows))
        else:
            column = pl.Series(random.lognormal(3, 1, rows).round(4))
        table[f"x{at}"] = column.scatter(np.flatnonzero(random.random(rows) < 0.02), None)
    return pl.DataFrame(table)


def measure(path: str) -> None:
    from bench.data.load import load_table
    from bench.suite.load import load_suite

    suite = load_suite(
        {"datasets": {"d": {"path": path, "target": "y"}}, "matrix": {"model": "knn"}}
    )
    start = time.perf_counter()
    load_table(suite, "d")
    seconds = time.perf_counter() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    print(seconds, peak / (1e6 if sys.platform == "darwin" else 1e3))


def write(path: str, rows: str, columns: str, decimal: str) -> None:
    separator = ";" if decimal == "," else ","
    simulate(int(rows), int(columns)).write_csv(
        path, separator=separator, decimal_comma=decimal == ",", null_value="NA"
    )


def child(*words: object) -> str:
    # Writing is a child's job too: a process inherits its parent's peak memory.
    command = [sys.executable, __file__, *map(str, words)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def run(rows: int, columns: int, decimal: str = ".") -> float:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        child("--write", path, rows, columns, decimal)
        seconds, peak = map(float, child("--measure", path).split())
        print(
            f'{rows:>9,} rows x {columns:>5,}, decimal "{decimal}", '
            f"{path.stat().st_size / 1e6:4.0f} MB: {seconds:5.2f} s, peak {peak:5.0f} MB"
        )
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--large", action="store_true")
    parser.add_argument("--measure", help=argparse.SUPPRESS)
    parser.add_argument("--write", nargs=4, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.measure:
        return measure(args.measure)
    if args.write:
        return write(*args.write)
    for decimal in ".,":
        small, large = (run(rows, 28, decimal) for rows in (ROWS_IN_100_MB // 10, ROWS_IN_100_MB))
        print(f"Ten times the rows take {large / small:.1f} times as long.")
    if args.large:
        run(1_000_000, 50)
        run(300, 5_000)


if __name__ == "__main__":
    main()
