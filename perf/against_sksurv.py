"""Times Cox, a forest and boosting against scikit-survival, as whole processes on two cores.

python -m venv ENV && ENV/bin/pip install scikit-survival
python perf/against_sksurv.py [--python ENV/bin/python] [--rows 5000] [TABLE ...]

A table is one of $BENCH_DATA/survival, or "simulated". Without --python, bench runs alone.
"""

import argparse
import os
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from against_peer import run_bench, run_timed
from harness import followed, use_two_cores, write_suite, write_table

from bench.outcomes import TimeToEvent

MODELS = ["cox", "random_forest", "lightgbm"]


def load(name: str, rows: int, folder: Path) -> pl.DataFrame:
    if name != "simulated":
        table = pl.read_csv(Path(os.environ["BENCH_DATA"], "survival", f"{name}.csv"))
        return table.sample(min(rows, len(table)), seed=0)
    write_table(folder / "table.csv", rows)
    return followed(pl.read_csv(folder / "table.csv"))


def show(side: str, seconds: tuple[float, float], outcome: TimeToEvent, folder: Path) -> None:
    folds = np.load(folder / "folds.npy")
    print(f"  {side}: {seconds[0]:.1f} s, and {seconds[1]:.1f} s of CPU")
    for name, risks in sorted(np.load(folder / "risks.npz").items()):
        each = [outcome[folds == k].sample(risks[None, folds == k, None]) for k in np.unique(folds)]
        c, brier = (
            np.mean([outcome.metrics[metric].score(sample) for sample in each])
            for metric in ("harrell_c", "brier")
        )
        print(f"    {name}: C {c:.4f}, Brier {brier:.4f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", default=["simulated"])
    parser.add_argument("--rows", type=int, default=5000)
    parser.add_argument("--python", type=Path, help="of scikit-survival's environment")
    args = parser.parse_args()
    use_two_cores()
    for name in args.tables:
        with tempfile.TemporaryDirectory() as scratch:
            table = load(name, args.rows, folder := Path(scratch))
            table.write_csv(folder / "table.csv")
            time, status = table["time"].to_numpy(), table["status"].to_numpy()
            horizon = float(np.median(time))
            data = {"path": "table.csv", "target": "status", "follow_up": "time"}
            data |= {"horizon": horizon, "keep": table.drop("time", "status").columns}
            write_suite(folder, datasets={"d": data}, matrix={"model": MODELS})
            outcome = TimeToEvent.of(time, status, [horizon], "01")
            print(f"{name}, {len(table):,} rows, horizon {horizon:g}")
            show("bench", ours := run_bench(folder, MODELS), outcome, folder)
            if args.python:
                script = Path(__file__).with_name("peer_sksurv.py").resolve()
                command = [str(args.python.absolute()), "-I", str(script), str(horizon)]
                show("scikit-survival", theirs := run_timed(command, folder), outcome, folder)
                print(f"  bench is {theirs[0] / ours[0]:.1f}x as fast")


if __name__ == "__main__":
    main()
