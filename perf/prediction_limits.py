"""Coverage of the 95% prediction intervals in each fifth of the predicted value.

Usage: python perf/prediction_limits.py [STUDIES] [SEED]

Each study has 800 patients, a quarter of them emergencies, and is run under five folds. The
coverage is that of the stored test predictions, averaged over the studies. The exit status is 1
unless each fifth lies within 92% to 98%.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

import bench

PATIENTS = 800
ERRORS = ("skewed", "skewed, whole days", "normal")
MODELS = {"linear": {}, "lightgbm": {"params": {"num_leaves": 4, "n_estimators": 60}}}
COVERAGE = """
WITH fifths AS (
    SELECT *, ntile(5) OVER (PARTITION BY dataset, config ORDER BY predicted_value, row_id) AS fifth
    FROM predictions WHERE config <> 'baseline'
)
SELECT
    config, fifth, avg(prediction_high - prediction_low) AS width,
    avg((actual_value BETWEEN prediction_low AND prediction_high)::INTEGER) AS coverage
FROM fifths GROUP BY ALL ORDER BY ALL
"""


def study(errors: str, random: np.random.Generator) -> pl.DataFrame:
    severity, frailty, noise = random.normal(size=(3, PATIENTS))
    emergency = (random.random(PATIENTS) < 0.25).astype(int)
    signal = 0.4 * severity + 0.25 * frailty + 0.8 * emergency
    stay = 30 + 5 * signal + 3 * noise if errors == "normal" else np.exp(1.4 + signal + 0.6 * noise)
    stay = np.ceil(stay) if errors.endswith("days") else stay
    return pl.DataFrame(
        {"severity": severity, "frailty": frailty, "emergency": emergency, "stay": stay}
    )


def coverage(errors: str, studies: int, random: np.random.Generator) -> pl.DataFrame:
    datasets = {
        f"study{k}": {"data": study(errors, random), "target": "stay", "outcome": "continuous"}
        for k in range(studies)
    }
    with TemporaryDirectory() as folder:
        warehouse = Path(folder, "bench.duckdb")
        bench.run({"datasets": datasets, "models": MODELS}, warehouse=warehouse, progress=False)
        return bench.open(warehouse).sql(COVERAGE)


def main(studies: int = 50, seed: int = 0) -> int:
    random, missed = np.random.default_rng(seed), False
    print("| errors | model | lowest fifth | 2 | 3 | 4 | highest fifth | mean width |")
    print("|---|---|--:|--:|--:|--:|--:|--:|")
    for errors in ERRORS:
        for (model,), rows in coverage(errors, studies, random).group_by(
            "config", maintain_order=True
        ):
            shares = " | ".join(f"{share:.1%}" for share in rows["coverage"])
            print(f"| {errors} | `{model}` | {shares} | {np.mean(rows['width'].to_numpy()):.1f} |")
            missed |= not rows["coverage"].is_between(0.92, 0.98).all()
    return int(missed)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
