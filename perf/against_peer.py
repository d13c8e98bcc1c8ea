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
    parser.add_argument("--no-peer", action="store_true", help="run bench alone")
    return parser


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


def run_bench(folder: Path, configs: list[str]) -> tuple[float, float]:
    """Run the suite, and write its folds and risks as a peer reads and writes them."""
    times, risks = run_timed([*BENCH, "run", "suite.toml", "--jobs", "2"], folder), {}
    with read(folder / "warehouse" / "bench.duckdb") as connection:
        for config in configs:
            risks[config], fold = connection.execute(PREDICTIONS, [config]).fetchnumpy().values()
    np.save(folder / "folds.npy", fold)
    np.savez(folder / "risks.npz", **risks)
    return times


def compare(
    args: argparse.Namespace, write: Callable[[Path], None], configs: list[str], peer: list[str]
) -> None:
    """Run both sides on each table. `peer` reads table.csv and folds.npy, and writes risks.npz."""
    if unknown := set(args.tables) - {*HELD_OUT, *CHOOSING}:
        sys.exit(f"No table {unknown.pop()}. Held out are: {', '.join(HELD_OUT)}.")
    use_two_cores()
    args.results.parent.mkdir(parents=True, exist_ok=True)
    args.results.touch()
    records = [json.loads(line) for line in args.results.read_text().splitlines()]
    for name in args.tables:
        done = {record["side"] for record in records if record["table"] == name}
        if ("bench" if args.no_peer else "peer") in done:
            continue
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            load(name).to_csv(folder / "table.csv", index=False)
            write(folder)
            new = _scored(folder, name, "bench", run_bench(folder, configs))
            if not args.no_peer:
                new += _scored(folder, name, "peer", run_timed(peer, folder))
        new = [record for record in new if record["side"] not in done]
        with args.results.open("a") as results:
            results.writelines(json.dumps(record) + "\n" for record in new)
        records += new
    _show(pd.DataFrame(records))


def _scored(
    folder: Path, table: str, side: str, times: tuple[float, float]
) -> list[dict[str, Any]]:
    print(f"{table}, {side}: {times[0]:.1f} s", flush=True)
    labels, fold = pd.read_csv(folder / "table.csv")["y"], np.load(folder / "folds.npy")
    records = []
    for config, risk in np.load(folder / "risks.npz").items():
        area = np.mean([roc_auc_score(labels[fold == k], risk[fold == k]) for k in np.unique(fold)])
        figures = zip(FIGURES, (*times, area, log_loss(labels, risk)), strict=True)
        records.append({"table": table, "side": side, "config": config, **dict(figures)})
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
        by_table = whole.groupby(["side", "table"])[FIGURES[2:]].mean()
        differences = by_table.loc["bench"] - by_table.loc["peer"]
        for name, each in differences.items():
            print(f"{name}, bench minus peer: {each.mean():+.4f} (standard error {each.sem():.4f})")
        print(f"bench is {means.seconds['peer'] / means.seconds['bench']:.1f}x as fast")
