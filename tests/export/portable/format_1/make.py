"""Write the stored portable models of format 1, with their predictions for new.csv.

Every later release must read these files, so they are never written again after a release.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

from tests.export.portable.kinds import FORMULA, cohort, run_of

HERE = Path(__file__).parent
TREES = {"params": {"n_estimators": 3, "max_depth": 2}}
VOTE = {"vote": {"members": ["logistic", "xgboost"]}}
SUITES = {
    "cox": ("competing", {"model": "cox", "calibration": "sigmoid"}, {"cox": {"formula": FORMULA}}),
    "vote": ("binary", {"model": "vote", "calibration": "isotonic"}, {"xgboost": TREES}),
    "trees": ("continuous", {"model": "lightgbm", "imputer": "none"}, {"lightgbm": TREES}),
}

if __name__ == "__main__":
    cohort(8, seed=1)[:, :6].write_csv(HERE / "new.csv")
    for name, (outcome, matrix, models) in SUITES.items():
        with TemporaryDirectory() as folder:
            more = {"dataset": {"derive": {"older": "age >= 65"}}, "ensembles": VOTE}
            more = more if name == "vote" else {}
            run = run_of(Path(folder), outcome, matrix=matrix, models=models, **more)
            config = next(each for each in run.leaderboard["config"] if each != "baseline")
            # The expected predictions are the joblib model's.
            expected = run.export(config=config).predict_table(HERE / "new.csv").predictions
            expected.drop("outside_range", "missing", "reason").write_csv(HERE / f"{name}.csv")
            run.export(HERE / f"{name}.json", config, overwrite=True)
            (HERE / f"{name}.json.md").unlink()
