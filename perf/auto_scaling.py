"""Times `tune = "auto"` against the untuned model on a small, a long and a wide table.

python perf/auto_scaling.py [--shape ROWS COLUMNS] [--tables N] [MODEL ...]
"""

import argparse
import tempfile
from pathlib import Path

from against_search import MODELS
from harness import BENCH, timed, use_two_cores, write_suite, write_table

from bench.warehouse.file import read

SHAPES = [(1000, 16), (50_000, 16), (300, 2000)]
AUC = "SELECT avg(estimate) FROM scores WHERE latest AND config = ? AND metric = 'roc_auc'"


def run(model: str, step: dict[str, str], rows: int, columns: int, tables: int) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        datasets = {f"d{seed}": {"path": f"{seed}.csv", "target": "y"} for seed in range(tables)}
        for seed in range(tables):
            write_table(folder / f"{seed}.csv", rows, columns, seed)
        write_suite(folder, datasets=datasets, matrix={"model": model}, models={model: step})
        seconds = timed([*BENCH, "run", "suite.toml", "--jobs", "2"], folder).seconds
        with read(folder / "warehouse" / "bench.duckdb") as connection:
            auc = connection.execute(AUC, [model]).fetchall()[0][0]
    return f"{seconds:.1f} s, AUC {auc:.3f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=MODELS)
    parser.add_argument("--shape", type=int, nargs=2, action="append")
    parser.add_argument("--tables", type=int, default=1, help="a short table's AUC is noisy")
    args = parser.parse_args()
    use_two_cores()
    for rows, columns in args.shape or SHAPES:
        for model in args.models:
            untuned, auto = (
                run(model, step, rows, columns, args.tables) for step in ({}, {"tune": "auto"})
            )
            print(f"{model}, {rows:,} x {columns:,}: untuned {untuned}; auto {auto}", flush=True)


if __name__ == "__main__":
    main()
