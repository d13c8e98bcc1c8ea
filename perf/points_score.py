"""Compares the points score with Cox regression, and times it on a long and on a wide table.

python perf/points_score.py [survival] [size]

The tables are those of $BENCH_DATA/survival, with the median follow-up as the horizon.
"""

import os
import sys
import tempfile
from pathlib import Path

import polars as pl
from against_peer import run_timed
from harness import BENCH, followed, use_two_cores, write_suite, write_table

from bench.warehouse.file import read

SURVIVAL = ["veteran", "whas", "tumor", "metabric", "nwtco"]
SCORES = """
    SELECT dataset, config, roc_auc, harrell_c, calibration_slope, oe_ratio FROM leaderboard
    WHERE config <> 'baseline' ORDER BY ALL
"""
FIT_SECONDS = """
    SELECT avg(seconds) FROM _timings JOIN _keys USING (run_id, config_id)
    WHERE config = 'points' AND stage = 'fit' AND run_id = (SELECT max(run_id) FROM runs)
"""


def run(folder: Path, query: str, **sections: object) -> tuple[tuple[float, float], pl.DataFrame]:
    write_suite(folder, **sections)
    times = run_timed([*BENCH, "run", "suite.toml", "--jobs", "2"], folder)
    with read(folder / "warehouse" / "bench.duckdb") as connection:
        return times, connection.sql(query).pl()


def time_to_event(path: Path) -> dict[str, object]:
    table = pl.read_csv(path)
    data = {"path": str(path), "target": "status", "follow_up": "time", "keep": "*"}
    return data | {"horizon": table["time"].median()}


def survival(folder: Path) -> None:
    tables = Path(os.environ["BENCH_DATA"], "survival").resolve()
    datasets = {name: time_to_event(tables / f"{name}.csv") for name in SURVIVAL}
    datasets["whas"]["drop"] = ["lenstay", "year"]  # Not known at admission.
    _, scores = run(folder, SCORES, datasets=datasets, matrix={"model": ["cox", "points"]})
    with pl.Config(tbl_rows=-1, float_precision=3):
        print(scores, scores.drop("dataset").group_by("config").mean())


def size(folder: Path) -> None:
    for rows, columns, censored in [(100_000, 15, False), (100_000, 15, True), (500, 2000, False)]:
        write_table(path := folder / "table.csv", rows, columns)
        data = {"path": path.name, "target": "y"}
        if censored:
            followed(pl.read_csv(path)).write_csv(path)
            data = time_to_event(path)
        times, fit = run(folder, FIT_SECONDS, datasets={"d": data}, matrix={"model": ["points"]})
        print(
            f"{rows:,} rows by {columns:,}{', censored' if censored else ''}: {fit.item():.2f} s a "
            f"fit; the run takes {times[0]:.1f} s, and {times[1]:.1f} s of CPU"
        )


if __name__ == "__main__":
    use_two_cores()
    for name in sys.argv[1:] or ["survival", "size"]:
        with tempfile.TemporaryDirectory() as scratch:
            {"survival": survival, "size": size}[name](Path(scratch))
