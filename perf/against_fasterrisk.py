"""Compares the points score with tuned logistic regression, and with fasterrisk, on ten tables.

python -m venv ENV && ENV/bin/pip install fasterrisk
python perf/against_fasterrisk.py [--python ENV/bin/python] [TABLE ...]

Both scores have eight items, and run as whole processes on two cores, on the same five folds. The
score's search was developed on other tables. Without --python, bench runs alone.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from against_peer import run_bench, run_timed, write_table_suite
from harness import use_two_cores
from portfolio_tables import HELD_OUT, load
from sklearn.metrics import roc_auc_score

from bench.warehouse.file import read

TABLES = [*HELD_OUT, "nhefs", "colon"]
FIT_SECONDS = "SELECT sum(seconds) FROM _timings JOIN _keys USING (run_id, config_id) WHERE "
FIT_SECONDS += "config = 'points' AND stage = 'fit'"


def auc(folder: Path, name: str) -> float:
    labels, fold = pd.read_csv(folder / "table.csv")["y"], np.load(folder / "folds.npy")
    risks = np.load(folder / "risks.npz")[name]
    return np.mean([roc_auc_score(labels[fold == k], risks[fold == k]) for k in np.unique(fold)])


def measure(folder: Path, python: Path | None) -> dict[tuple[str, str], float]:
    write_table_suite(folder, matrix={"model": ["points"]})
    seconds, cpu = run_bench(folder, ["points"])
    with read(folder / "warehouse" / "bench.duckdb") as connection:
        (fits,) = connection.execute(FIT_SECONDS).fetchone()
    found = {"points": {"AUC": auc(folder, "points"), "seconds": seconds, "CPU": cpu, "fits": fits}}
    if python:
        script = Path(__file__).with_name("peer_fasterrisk.py").resolve()
        seconds, cpu = run_timed([str(python.absolute()), "-I", str(script)], folder)
        fits = float(np.load(folder / "risks.npz")["seconds"])
        area = auc(folder, "fasterrisk")
        found["fasterrisk"] = {"AUC": area, "seconds": seconds, "CPU": cpu, "fits": fits}
    write_table_suite(folder, matrix={"model": ["logistic"]}, models={"logistic": {"tune": "auto"}})
    run_bench(folder, ["logistic"])
    found["logistic"] = {"AUC": auc(folder, "logistic")}
    return {(figure, side): value for side, own in found.items() for figure, value in own.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", default=TABLES)
    parser.add_argument("--python", type=Path, help="of fasterrisk's environment")
    args = parser.parse_args()
    use_two_cores()
    rows = {}
    for name in args.tables:
        with tempfile.TemporaryDirectory() as scratch:
            load(name).to_csv(Path(scratch, "table.csv"), index=False)
            rows[name] = measure(Path(scratch), args.python)
        print(
            name, {" ".join(key): round(float(x), 3) for key, x in rows[name].items()}, flush=True
        )
    table = pd.DataFrame(rows).T.sort_index(axis=1)
    table.loc["mean"] = mean = table.mean()
    print(table.round(3).to_string())
    print(f"points minus logistic: {mean['AUC', 'points'] - mean['AUC', 'logistic']:+.4f} AUC")
    for figure in ("seconds", "CPU", "fits") if args.python else ():
        print(
            f"{figure}: bench is {mean[figure, 'fasterrisk'] / mean[figure, 'points']:.1f}x as fast"
        )


if __name__ == "__main__":
    main()
