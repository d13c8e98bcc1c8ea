"""Times `bench run` with an empty fit store, and then `bench report`, for the suites in suites/.

python perf/studies.py [--reports FOLDER] [NAME ...]

Their data must be fetched, or in $BENCH_DATA.
"""

import argparse
import shutil
import tempfile
from pathlib import Path

from harness import BENCH, timed, use_two_cores

import bench

SUITES = Path(__file__).resolve().parent.parent / "suites"
NAMES = ["augmentation", "threshold", "networks", "ensembles", "ovarian", "survival", "demo"]

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=NAMES)
    parser.add_argument("--reports", type=Path, help="keep the reports in this folder")
    args = parser.parse_args()
    use_two_cores()
    for name in args.names:
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            run = timed([*BENCH, "run", str(SUITES / f"{name}.toml")], folder).seconds
            report = timed([*BENCH, "report"], folder).seconds
            fits = bench.open(folder / "warehouse" / "bench.duckdb").run().fits_computed
            if args.reports:
                shutil.copytree(folder / "reports", args.reports, dirs_exist_ok=True)
        print(f"{name}: {fits:,} fits, run {run:.1f} s, report {report:.1f} s", flush=True)
