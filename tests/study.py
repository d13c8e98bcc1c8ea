"""A throwaway study folder, and simulated patients to fill it."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from bench.memo import no_memo
from bench.plan.plan import plan_suite
from bench.runner import Options, run_suite
from bench.suite.load import load_suite
from bench.warehouse.file import read


def patients(rows=150, numbers=4, binaries=2, minority=0.25, signal=1.0, seed=0, classes=2):
    """Features, and labels of which the first two numbers and the first binary tell."""
    random = np.random.default_rng(seed)
    labels = (np.arange(rows) < rows * minority).astype(int)
    if classes > 2:
        labels = np.arange(rows) % classes
    labels = random.permutation(labels)
    values = random.normal(size=(rows, numbers)).round(4)
    values[:, :2] += signal * labels[:, None]
    flags = random.random((rows, binaries)) < 0.4
    flags[:, :1] |= random.random((rows, min(1, binaries))) < 0.3 * signal * labels[:, None]
    return np.hstack([values, flags]), labels


def followed(rows=200, competing=False, seed=0):
    """Features, whole follow-up times and statuses. The first two features tell the hazard."""
    random = np.random.default_rng(seed)
    values = random.normal(size=(rows, 4)).round(4)
    own, other = _hazards(values, competing)
    times = np.array([random.integers(1, 25, rows), *random.exponential([1 / own, 1 / other])])
    return values, np.ceil(times.min(axis=0)), times.argmin(axis=0)


def true_risks(values, times, competing):
    own, other = (each[:, None] for each in _hazards(values, competing))
    return own / (own + other) * -np.expm1(-(own + other) * np.asarray(times))


def _hazards(values, competing):
    own = np.exp(values[:, 0] + 0.3 * values[:, 1]) / 12
    return own, np.exp(0.5 * values[:, 2]) / (25 if competing else 1e9)


def frame(values, labels, **columns):
    features = {f"x{k}": column for k, column in enumerate(values.T)}
    return pl.DataFrame({**features, **columns, "y": labels}).fill_nan(None)


def toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{json.dumps(k)} = {toml(v)}" for k, v in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(toml, value)) + "]"
    return json.dumps(value)


@dataclass
class Study:
    folder: Path

    @property
    def warehouse(self):
        return self.folder / "warehouse" / "bench.duckdb"

    def write(self, table=None, dataset=(), **sections):
        """The suite's path. `table` is kept from the last call unless it is given."""
        file = self.folder / "table.csv"
        if table is not None or not file.exists():
            (frame(*patients()) if table is None else table).write_csv(file)
        datasets = {"d": {"path": file.name, "target": "y", **dict(dataset)}}
        sections = {"datasets": datasets, "matrix": {"model": ["logistic"]}, **sections}
        path = self.folder / "suite.toml"
        path.write_text("".join(f"{key} = {toml(value)}\n" for key, value in sections.items()))
        return path

    def plan(self, table=None, **sections):
        return plan_suite(load_suite(self.write(table, **sections)), no_memo)

    def run(self, table=None, jobs=1, retry=False, **sections):
        suite = load_suite(self.write(table, **sections))
        return run_suite(suite, Options(self.warehouse, jobs, retry=retry))

    def start(self, *words, **options):
        """The `bench` command, as a process of its own."""
        command = [sys.executable, "-m", "bench", *map(str, words)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        environment = {**os.environ, "COLUMNS": "80"}
        return subprocess.Popen(command, cwd=self.folder, env=environment, **pipes, **options)

    def command(self, *words, **options):
        process = self.start(*words, **options)
        return subprocess.CompletedProcess(words, *_finish(process))

    def view(self, name, **equal):
        """The rows of the newest run."""
        query = f"FROM {name} WHERE run_id = (SELECT max(run_id) FROM runs)"
        with read(self.warehouse) as connection:
            return connection.sql(query).pl().filter(True, **equal)

    def folds(self, **equal):
        return self.view("splits", **equal).sort("row_id")["fold"].to_numpy()

    def risks(self, config, **equal):
        rows = self.view("predictions", config=config, **equal).sort("repeat", "row_id")
        return rows["probability"].to_numpy()


def _finish(process):
    out, err = process.communicate(timeout=240)
    return process.returncode, out, err
