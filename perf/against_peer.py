"""Times `bench run` and a peer on the held-out tables, as whole processes on two cores."""

import argparse
import ctypes
import json
import os
import resource
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from harness import BENCH, timed, use_two_cores, write_suite
from portfolio_tables import CHOOSING, HELD_OUT, load
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.model_selection import StratifiedKFold

from bench.warehouse.file import read

PREDICTIONS = """
    SELECT probability, fold FROM predictions WHERE latest AND config = ? ORDER BY row_id
"""
PR_SET_CHILD_SUBREAPER = 36
FIGURES = ["seconds", "cpu_seconds", "auc", "log_loss"]


def parser_for(description: str, results: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("tables", nargs="*", default=list(HELD_OUT), help=", ".join(HELD_OUT))
    parser.add_argument(
        "--results", type=Path, default=Path("build", results), help="what it holds is not rerun"
    )
    parser.add_argument("--only", choices=["bench", "peer"])
    return parser


def folds_of(labels: np.ndarray) -> np.ndarray:
    """Return the fold of each row under a suite's default design and seed."""
    fold = np.empty(len(labels), int)
    for k, (_, test) in enumerate(
        StratifiedKFold(5, shuffle=True, random_state=42).split(labels, labels)
    ):
        fold[test] = k
    return fold


def write_table_suite(folder: Path, **sections: Any) -> None:
    """Write a suite that keeps every column, as the peers do."""
    features = list(pd.read_csv(folder / "table.csv", nrows=0).columns.drop("y"))
    dataset = {"path": "table.csv", "target": "y", "positive": 1, "keep": features}
    write_suite(folder, datasets={"d": dataset}, **sections)


def run_timed(command: list[str], folder: Path) -> tuple[float, float]:
    """Return wall and CPU seconds. Only on Linux do the latter count every worker."""
    if sys.platform == "linux":  # Adopt the workers that outlive their parent, to wait for them.
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    seconds = timed(command, folder).seconds
    with suppress(ChildProcessError):
        while True:
            os.wait()
    return seconds, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def run_bench(folder: Path, configs: list[str]) -> tuple[tuple[float, float], dict[str, Any]]:
    times, risks = run_timed([*BENCH, "run", "suite.toml", "--jobs", "2"], folder), {}
    with read(folder / "warehouse" / "bench.duckdb") as connection:
        for config in configs:
            risks[config], fold = connection.execute(PREDICTIONS, [config]).fetchnumpy().values()
            if not np.array_equal(fold, np.load(folder / "folds.npy")):
                raise SystemExit("The folds of bench and of the peer differ.")
    return times, risks


def compare(
    args: argparse.Namespace,
    write: Callable[[Path], None],
    configs: list[str],
    peer: list[str],
) -> None:
    """Run both sides on each table. `peer` reads table.csv and folds.npy, and writes risks.npz."""
    use_two_cores()
    args.results.parent.mkdir(parents=True, exist_ok=True)
    args.results.touch()
    records = [json.loads(line) for line in args.results.read_text().splitlines()]
    for name in args.tables:
        if name not in HELD_OUT | CHOOSING:
            raise SystemExit(f"No table {name}. Held out are: {', '.join(HELD_OUT)}.")
        done = {record["side"] for record in records if record["table"] == name}
        for side in sorted(({args.only} if args.only else {"bench", "peer"}) - done):
            new = [
                {"table": name, "side": side} | x for x in _run(name, side, write, configs, peer)
            ]
            with args.results.open("a") as results:
                results.writelines(json.dumps(record) + "\n" for record in new)
            records += new
            print(f"{name}, {side}: {new[0]['seconds']:.1f} s", flush=True)
    _show(pd.DataFrame(records))


def _run(
    name: str, side: str, write: Callable[[Path], None], configs: list[str], peer: list[str]
) -> list[dict[str, Any]]:
    table = load(name)
    labels = table["y"].to_numpy()
    fold = folds_of(labels)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        table.to_csv(folder / "table.csv", index=False)
        np.save(folder / "folds.npy", fold)
        if side == "bench":
            write(folder)
            times, risks = run_bench(folder, configs)
        else:
            times, risks = run_timed(peer, folder), dict(np.load(folder / "risks.npz"))
    records = []
    for config, risk in risks.items():
        area = np.mean([roc_auc_score(labels[fold == k], risk[fold == k]) for k in np.unique(fold)])
        figures = *times, area, log_loss(labels, risk.astype(float))
        records.append({"config": config, **dict(zip(FIGURES, figures, strict=True))})
    return records


def _show(records: pd.DataFrame) -> None:
    """Print each table's figures, and the means over the tables that every side has finished."""
    sides = records.groupby("table")["side"].transform("nunique")
    whole = records[sides == sides.max()]
    print(records.groupby(["table", "side"], sort=False)[FIGURES].mean().round(3).to_string())
    print(f"\nMeans over {whole['table'].nunique()} tables")
    print(whole.groupby(["config", "side"])[FIGURES[2:]].mean().round(4).to_string())
    means = whole.groupby("side")[FIGURES].mean()
    print(means.round(4).to_string())
    if len(means) == 2:
        print(f"bench is {means.seconds['peer'] / means.seconds['bench']:.1f}x as fast")
