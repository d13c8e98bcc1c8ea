"""How often intervals and tests are right for times to event, measurements and sampling weights.

    python -m perf.intervals_outcomes [--studies 200] [--seed 0] [SCENARIO ...]

Each study is a data set of 300 patients in one run, under five folds. A regression and a forest
are each fitted on two sets of equally informative features, so a pair differs only by chance. The
truth is the mean score on new patients of models trained on as many others.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from scipy.special import expit

import bench
from bench.engine.fitting import refit
from bench.metrics import LATER
from bench.outcomes import Classes, Continuous, TimeToEvent
from bench.plan.parts import RowSet
from bench.steps.inputs import Inputs
from tests.steps.fits import pipeline

PATIENTS, TRAINED, NEW, MODELS_FOR_TRUTH = 300, 240, 2000, 40
FOREST = {"n_estimators": 10, "min_samples_leaf": 10}


def censored(mean_follow_up, signal=0.3, competing=0.0):
    def draw(x, random):
        times = random.exponential(size=(3, len(x)))
        times /= [np.exp(signal * x.sum(axis=1)), np.full(len(x), competing + 1e-9), [1] * len(x)]
        times[2] *= mean_follow_up
        status = np.array([1, 2, 0])[times.argmin(axis=0)]
        horizon = min(1.0, 0.8 * mean_follow_up)
        keys = {"follow_up": "time", "horizon": horizon, "censored": 0, "positive": 1}
        outcome = TimeToEvent.of(times.min(axis=0), status, [horizon], "012")
        return outcome, {"y": status, "time": outcome.follow_up}, keys

    return draw


def measured(noise):
    def draw(x, random):
        y = 10 + 0.35 * x.sum(axis=1) + noise(random, len(x))
        return Continuous(y, ("y",)), {"y": y}, {"outcome": "continuous"}

    return draw


def costs(x, random):
    y = np.exp(1 + 0.15 * x.sum(axis=1) + 0.6 * random.normal(size=len(x)))
    return Continuous(y, ("y",)), {"y": y}, {"outcome": "continuous"}


def weighted(x, random):
    y = (random.random(len(x)) < expit(0.45 * x.sum(axis=1) - 1.2)).astype(int)
    weights = np.exp(0.3 * x[:, 3] + 0.5 * random.normal(size=len(x)))
    return Classes(y, ("0", "1"), weights), {"y": y, "w": weights}, {"weight": "w"}


SCENARIOS = {
    "30% censored": ("cox", censored(2.7)),
    "70% censored": ("cox", censored(0.37)),
    "noise": ("cox", censored(1.0, signal=0)),
    "competing": ("cox", censored(1.5, competing=0.5)),
    "continuous": ("linear", measured(lambda random, rows: random.normal(size=rows))),
    "skewed": ("linear", measured(lambda random, rows: random.exponential(size=rows))),
    "weighted": ("logistic", weighted),
    "log-normal": ("linear", costs),
}


def true_values(regression, draw, random):
    rows = []
    for _ in range(MODELS_FOR_TRUTH):
        outcome, *_ = draw(x := random.normal(size=(TRAINED + NEW, 8)), random)
        inputs, new = Inputs.of(x[:, :6].copy(), outcome, 0), outcome[TRAINED:]
        for model, use in (("regression", [regression]), ("forest", ["random_forest", FOREST])):
            steps = pipeline(*use, task=outcome.task, scaler="standard")
            trained = refit(inputs, RowSet.of(np.arange(TRAINED), len(x)), steps)
            sample = new.sample(trained.predict(x[TRAINED:, :6])[None])
            for name, metric in new.metrics.items():
                if LATER not in name and metric.shown != "nowhere":
                    rows.append((model, name, metric.score(sample).item()))
    each = pl.DataFrame(rows, ["family", "metric", "truth"], orient="row")
    return each.group_by("family", "metric", maintain_order=True).mean()


def measure(name, studies, seed):
    (regression, draw), datasets = SCENARIOS[name], {}
    random = np.random.default_rng([seed, list(SCENARIOS).index(name)])
    lost = []
    for study in range(studies):
        outcome, columns, keys = draw(x := random.normal(size=(PATIENTS, 8)), random)
        table = pl.DataFrame(x, [f"x{k}" for k in range(8)]).with_columns(**columns)
        datasets[str(study)] = {"data": table, "target": "y", "keep": table.columns[:8], **keys}
        lost.append((table["y"] == 0).mean())
    sets = {"a": table.columns[:6], "b": table.columns[2:8]}
    uses = {"regression": {"use": regression}, "forest": {"use": "random_forest", "params": FOREST}}
    models = {f"{m} {s}": use | {"features": sets[s]} for m, use in uses.items() for s in sets}
    tested = [m for m in ("roc_auc", "harrell_c", "brier", "rmse") if m in outcome.metrics]
    contrasts = [{"a": f"{m} a", "b": f"{m} b", "metric": k} for m in uses for k in tested]
    suite = {"datasets": datasets, "matrix": {"model": list(models)}, "models": models}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "studies.duckdb")
        bench.run(suite | {"contrasts": contrasts}, warehouse=path, progress=False)
        views = ("scores", "comparisons WHERE family = 'contrasts' AND is_default")
        scores, tests = (bench.open(path).sql(f"FROM {view}") for view in views)
        errors = "actual_value BETWEEN prediction_low AND prediction_high"
        within = bench.open(path).sql(f"SELECT 100 * avg(({errors})::INT) FROM predictions").item()
    scores = scores.with_columns(family=pl.col("config").str.split(" ").list.first())
    scores = scores.join(true_values(regression, draw, random), on=["family", "metric"])
    covered = 100 * pl.col("truth").is_between("ci_low", "ci_high").mean()
    figures = scores.group_by("metric").agg(mean=pl.mean("estimate"), coverage=covered)
    worst = scores.group_by("metric", "family").agg(worst=covered).group_by("metric").min()
    alarms = tests.group_by("metric").agg(false_alarms=100 * (pl.col("p_value") < 0.05).mean())
    figures = figures.join(worst.drop("family"), on="metric").join(alarms, on="metric", how="left")
    print(f"\n{name}: y is 0 in {np.mean(lost):.0%}; prediction intervals cover {within}")
    with pl.Config(tbl_rows=30, float_precision=3, tbl_formatting="NOTHING"):
        print(figures.sort("metric"), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("scenarios", nargs="*", metavar="SCENARIO", help="; ".join(SCENARIOS))
    parser.add_argument("--studies", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    for scenario in options.scenarios or SCENARIOS:
        measure(scenario, options.studies, options.seed)
