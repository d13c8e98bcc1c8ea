"""Times `bench report` on 120 configs, and `bench leaderboard`, as whole processes.

    python perf/report.py [--rows 309] [--repeats 1]

The run is simulated, with 15 features and with tuning, resampling and importances stored.
"""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1]))

from bench.data.table import Feature
from tests.report.study import board
from tests.warehouse import factory

RESAMPLERS = ["smote", *(f"resampler_{index}" for index in range(8))]
MODELS = [f"model_{index}" for index in range(12)]
FEATURES = 15
TARGET_SECONDS = {"report": 15, "leaderboard": 1}


def record(path: Path, rows: int, repeats: int) -> None:
    chance = np.random.default_rng(0)
    table = factory.make_table(rows=rows)
    more = chance.normal(0.3 * table.outcome.y[:, None], 1, (rows, FEATURES - len(table.features)))
    features = (Feature(f"marker_{index}", "number") for index in range(more.shape[1]))
    table = replace(
        table, features=(*table.features, *features), values=np.hstack([table.values, more])
    )
    names = [*MODELS, *(" + ".join(pair) for pair in product(RESAMPLERS, MODELS))]
    aucs = dict(zip(names, chance.uniform(0.75, 0.92, len(names)), strict=True))
    factory.record(path, board(table, aucs, repeats=repeats), clinical={"prevalence": [0.01]})


def timed(folder: str, command: str) -> tuple[float, float]:
    """Seconds on the clock, and of CPU."""
    before, started = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    subprocess.run(
        [sys.executable, "-m", "bench", command], cwd=folder, check=True, capture_output=True
    )
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.perf_counter() - started, sum(after[:2]) - sum(before[:2])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=309)
    parser.add_argument("--repeats", type=int, default=1)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        record(Path(folder, "warehouse/bench.duckdb"), args.rows, args.repeats)
        for command, target in TARGET_SECONDS.items():
            clock, cpu = timed(folder, command)
            print(f"bench {command}: {clock:.2f} s ({cpu:.2f} s of CPU); the target is {target} s")
        figures = list(Path(folder).glob("reports/*/figures/*.png"))
        size = sum(figure.stat().st_size for figure in figures)
        print(f"{len(figures)} figures, {size / 1000:.0f} kB as PNG")


if __name__ == "__main__":
    main()
