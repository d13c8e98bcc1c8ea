"""Times `bench run` and the plain scikit-learn script, as whole processes on two cores.

python perf/against_script.py [--rows N] [--seed N] [--resampler NAME] [CASE ...]
"""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np
from cases import CASES, RESAMPLERS
from harness import BENCH, timed, use_two_cores, write_suite, write_table
from sklearn.metrics import balanced_accuracy_score, roc_auc_score

from bench.warehouse.file import read

PREDICTIONS = """
    SELECT probability, actual::INT AS y, fold
    FROM predictions WHERE latest AND config = ? ORDER BY row_id
"""
SCORE = "SELECT estimate, ci_low, ci_high FROM scores WHERE latest AND config = ? AND metric = ?"


def suite_for(case: str, resamplers: list[str]) -> dict[str, object]:
    grids = CASES[case]
    models = {name: {"tune": grid} for name, grid in grids.items()}
    if case != "decisions":
        return {"matrix": {"resampler": resamplers}, "models": models}
    members = list(grids)
    matrix = {
        "resampler": "smote",
        "threshold": ["default", "youden"],
        "exclude": {"threshold": "youden", "model": [*members, "stack"]},
    }
    ensembles = {"vote": {"members": members}, "stack": {"kind": "stacking", "members": members}}
    return {"matrix": matrix, "models": models, "ensembles": ensembles}


def compare(folder: Path, case: str) -> None:
    worst = 0.0
    with read(folder / "warehouse" / "bench.duckdb") as connection:
        for config, theirs in np.load(folder / "risks.npz").items():
            risks, labels, folds = connection.execute(PREDICTIONS, [config]).fetchnumpy().values()
            if case != "decisions":
                worst = max(worst, np.abs(risks - theirs).max())
                continue
            each = [roc_auc_score(labels[folds == k], theirs[0][folds == k]) for k in range(5)]
            scripted = {
                "roc_auc": np.mean(each),
                "balanced_accuracy": balanced_accuracy_score(labels, theirs[1]),
            }
            for metric, value in scripted.items():
                ours = connection.execute(
                    SCORE,
                    [config, metric],
                ).fetchall()[0]
                print(
                    f"  {config:24}{metric:18} script {value:.3f}, bench",
                    "{:.3f} ({:.3f}-{:.3f})".format(*ours),
                )
    if case != "decisions":
        print(f"  largest difference between predictions: {worst:.1e}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES))
    parser.add_argument("--rows", type=int, default=300)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--resampler", choices=RESAMPLERS, help="only this one, in place of three")
    args = parser.parse_args()
    resamplers = [args.resampler] if args.resampler else RESAMPLERS
    use_two_cores()
    for case in args.cases:
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            write_table(folder / "table.csv", args.rows, seed=args.seed)
            write_suite(folder, **suite_for(case, resamplers))
            run = [*BENCH, "run", "suite.toml", "--jobs", "2"]
            ours, again = timed(run, folder).seconds, timed(run, folder).seconds
            script = [
                sys.executable,
                str(Path(__file__).with_name("plain_script.py").resolve()),
                case,
                *resamplers,
            ]
            theirs = timed(script, folder).seconds
            print(
                f"{case}, {args.rows:,} rows: script {theirs:.1f} s, bench {ours:.1f} s, "
                f"{theirs / ours:.1f}x; a second run {again:.1f} s"
            )
            compare(folder, case)


if __name__ == "__main__":
    main()
