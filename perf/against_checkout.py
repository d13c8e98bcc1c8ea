"""Times `bench run` of a suite in this checkout and in another, as whole processes on two cores.

git worktree add OLD e16b99b
python perf/against_checkout.py OLD [--suite suites/augmentation.toml] [--turns 1]

Both run the same file with nothing stored. The suite's data must be fetched, or in $BENCH_DATA.
"""

import argparse
import compileall
import os
import tempfile
from pathlib import Path
from statistics import median

import duckdb
from against_peer import run_timed
from harness import BENCH, use_two_cores

HERE = Path(__file__).resolve().parent.parent
SCORES = "SELECT dataset, validation, config, roc_auc FROM leaderboard WHERE roc_auc IS NOT NULL"


def run(checkout: Path, suite: Path) -> tuple[float, float, dict[tuple[str, ...], float]]:
    """Return the wall and CPU seconds of a first run, and each config's AUC."""
    os.environ["PYTHONPATH"] = str(checkout)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        seconds = run_timed([*BENCH, "run", str(suite), "--jobs", "2"], folder)
        with duckdb.connect(folder / "warehouse" / "bench.duckdb", read_only=True) as connection:
            return *seconds, {row[:3]: row[3] for row in connection.sql(SCORES).fetchall()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other", type=Path, help="the folder that holds the other `bench`")
    parser.add_argument("--suite", type=Path, default=HERE / "suites" / "augmentation.toml")
    parser.add_argument("--turns", type=int, default=1)
    args = parser.parse_args()
    use_two_cores()
    seconds, scores = {"other": [], "this": []}, {}
    for _ in range(args.turns):
        for side, checkout in (("other", args.other.resolve()), ("this", HERE)):
            compileall.compile_dir(checkout / "bench", quiet=1)
            wall, cpu, scores[side] = run(checkout, args.suite.resolve())
            seconds[side].append(wall)
            print(f"{side}: {wall:.1f} s, and {cpu:.1f} s of CPU", flush=True)
    shared = scores["this"].keys() & scores["other"].keys()
    worst = max(abs(scores["this"][key] - scores["other"][key]) for key in shared)
    print(f"largest difference between the AUCs of {len(shared)} configs: {worst:.1e}")
    print(f"this checkout is {median(seconds['other']) / median(seconds['this']):.2f}x as fast")


if __name__ == "__main__":
    main()
