"""A million rows by 50 columns, with tuned logistic regression and LightGBM: time and memory.

python perf/large_table.py [ROWS]
"""

import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

import psutil
from harness import BENCH, timed, use_two_cores, write_suite, write_table

MODELS = {
    "logistic": {"tune": {"C": [0.01, 1.0]}},
    "lightgbm": {"tune": {"n_estimators": [50, 100]}},
}


def peaks(command: list[str], folder: Path) -> tuple[float, float]:
    """Gigabytes resident at the most: in the parent, and in any worker."""
    process = psutil.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)
    most: dict[int, int] = defaultdict(int)
    while process.poll() is None:
        with suppress(psutil.Error):
            for member in (process, *process.children(recursive=True)):
                most[member.pid] = max(most[member.pid], member.memory_info().rss)
        time.sleep(0.05)
    if process.returncode:
        sys.exit("the run failed")
    return most.pop(process.pid) / 1e9, max(most.values()) / 1e9


def main(rows: int) -> None:
    use_two_cores()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_table(folder / "table.csv", rows, columns=50)
        write_suite(folder, models=MODELS)
        run, started = [*BENCH, "run", "suite.toml", "--jobs", "2"], time.perf_counter()
        parent, worker = peaks(run, folder)
        print(f"{rows:,} rows: {time.perf_counter() - started:.0f} s")
        print(f"  peak memory: parent {parent:.1f} GB, a worker {worker:.1f} GB")
        print(f"  a second run: {timed(run, folder).seconds:.0f} s")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1_000_000)
