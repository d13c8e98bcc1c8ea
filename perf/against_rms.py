"""Times the bootstrap of one logistic regression, by `bench run` and by R's `rms::validate`.

python perf/against_rms.py PIMA_CSV [--rscript PATH] [--draws 1000] [--turns 5]

Each is a whole process on two cores, and each `bench run` starts with nothing stored.
"""

import argparse
import shutil
import tempfile
from pathlib import Path
from statistics import median

from harness import BENCH, timed, use_two_cores, write_suite

from bench.warehouse.file import read

FORMULA = "Glucose + BMI + rcs(Age, [22, 26, 34, 58]) + Pregnancies"
ZEROS_KEPT = ["Glucose", "BloodPressure", "SkinThickness", "Insulin", "BMI"]
SCRIPT = """
suppressMessages(library(rms))
set.seed(1)
fit <- lrm(Outcome ~ {formula}, read.csv("table.csv"), x = TRUE, y = TRUE)
corrected <- validate(fit, B = {draws})[, "index.corrected"]
cat((1 + corrected["Dxy"]) / 2, corrected["Slope"], corrected["B"], file = "corrected")
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=Path)
    parser.add_argument("--rscript", default="Rscript")
    parser.add_argument("--draws", type=int, default=1000)
    parser.add_argument("--turns", type=int, default=5)
    args = parser.parse_args()
    use_two_cores()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        shutil.copy(args.table, folder / "table.csv")
        write_suite(
            folder,
            datasets={"d": {"path": "table.csv", "target": "Outcome", "keep": ZEROS_KEPT}},
            validation={"draws": {"kind": "bootstrap", "repeats": args.draws}},
            models={"logistic": {"formula": FORMULA}},
        )
        formula = FORMULA.replace("[", "c(").replace("]", ")")
        (folder / "validate.R").write_text(SCRIPT.format(formula=formula, draws=args.draws))
        turns = []
        for _ in range(args.turns):
            shutil.rmtree(folder / "warehouse", ignore_errors=True)
            commands = [*BENCH, "run", "suite.toml"], [args.rscript, "validate.R"]
            turns.append([timed(command, folder).seconds for command in commands])
        with read(folder / "warehouse" / "bench.duckdb") as connection:
            ours = dict(connection.sql("SELECT metric, corrected FROM optimism").fetchall())
        theirs = map(float, (folder / "corrected").read_text().split())
    for metric, value in zip(("roc_auc", "calibration_slope", "brier"), theirs, strict=True):
        print(f"corrected {metric}: bench {ours[metric]:.4f}, rms {value:.4f}")
    bench, rms = map(median, zip(*turns, strict=True))
    print(f"median seconds: bench {bench:.2f}, rms {rms:.2f}, ratio {rms / bench:.2f}")


if __name__ == "__main__":
    main()
