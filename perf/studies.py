"""Times `bench run` with an empty fit store, and then `bench report`, for the suites in suites/.

python perf/studies.py [NAME ...]

Their data must be fetched, or in $BENCH_DATA.
"""

import sys
import tempfile
from pathlib import Path

from harness import BENCH, timed, use_two_cores

import bench

SUITES = Path(__file__).resolve().parent.parent / "suites"
NAMES = ["augmentation", "threshold", "networks", "ensembles", "ovarian", "survival", "demo"]

if __name__ == "__main__":
    use_two_cores()
    for name in sys.argv[1:] or NAMES:
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            run = timed([*BENCH, "run", str(SUITES / f"{name}.toml")], folder).seconds
            report = timed([*BENCH, "report"], folder).seconds
            fits = bench.open(folder / "warehouse" / "bench.duckdb").run().fits_computed
        print(f"{name}: {fits:,} fits, run {run:.1f} s, report {report:.1f} s", flush=True)
