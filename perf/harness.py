"""Simulated tables, and timing whole processes."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

BENCH = [sys.executable, "-m", "bench"]


class Timing(NamedTuple):
    seconds: float
    megabytes: float  # The peak of the process that was started, without its workers.


def write_table(path: Path, rows: int, columns: int = 15, seed: int = 0) -> None:
    """Half measurements and half yes/no answers, with a minority of an eighth."""
    random = np.random.default_rng(seed)
    values = random.normal(size=(rows, columns)) + 0.5 * random.normal(size=(rows, 1))
    values[:, columns // 2 :] = values[:, columns // 2 :] > 0
    weights = random.normal(size=columns) * (np.arange(columns) % (columns // 8) == 0)
    risk = values @ weights + values[:, 0] * values[:, 1] + random.logistic(size=rows)
    table = pl.DataFrame(values.round(3), schema=[f"x{k}" for k in range(columns)])
    table.with_columns(y=pl.Series(risk > np.quantile(risk, 0.875)).cast(int)).write_csv(path)


def followed(table: pl.DataFrame) -> pl.DataFrame:
    """Replace `y` by a time in days and a status, about half of them censored."""
    table, random = table.drop("y"), np.random.default_rng(1)
    x = table.to_numpy().T
    event = random.exponential(1000 * np.exp(-0.5 * x[0] - 0.5 * x[8] - 0.3 * x[1] * x[2]))
    lost = random.uniform(0, 2000, len(table))
    return table.with_columns(time=np.ceil(np.minimum(event, lost)), status=(event < lost) * 1)


def write_suite(folder: Path, **sections: Any) -> None:
    sections = {"datasets": {"d": {"path": "table.csv", "target": "y"}}, **sections}
    lines = [f"{key} = {_toml(value)}\n" for key, value in sections.items()]
    (folder / "suite.toml").write_text("".join(lines))


def _toml(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {_toml(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_toml, value)) + "]"
    return json.dumps("none" if value is None else value)


def timed(command: list[str], folder: Path) -> Timing:
    with (folder / "log").open("w") as log:
        started = time.perf_counter()
        process = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
    if status:
        sys.exit(f"{command} failed:\n{(folder / 'log').read_text()[-2000:]}")
    return Timing(seconds, usage.ru_maxrss / 1024)


def use_two_cores() -> None:
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
