"""How often the default intervals, tests and marks are right, through the warehouse's own views.

    python perf/intervals.py [--studies 40] [--seed 0] [SCENARIO ...]

Each study draws a cohort and cross-validates many configs on it. A config is a Gaussian naive
Bayes classifier, really fitted in each fold, on six features. All configs are equally good, so
every difference between them is chance. They come in pairs that share three features.

A linear score of Gaussian features has a known distribution, which gives each fit's true metrics.
Intervals are held against two truths: the mean for the study's own fits (its first ten), and the
mean over all studies, which is the procedure's performance at that training size.
"""

import argparse
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl
from scipy.special import expit, ndtr, ndtri
from scipy.stats import binom

from bench.decide.results import FoldResult
from bench.metrics import METRICS, Sample
from bench.warehouse.file import read
from tests.warehouse import factory

FEATURES = 6
WITHIN_PATIENT = 0.7  # The correlation between the features of one patient's rows.
SHOWN = [name for name, metric in METRICS.items() if metric.shown == "report"]
GRID = ndtri((np.arange(500) + 0.5) / 500)


@dataclass(frozen=True)
class Scenario:
    auc: float  # That of the best possible classifier.
    repeats: int = 1
    patients: int = 300
    rows_each: int = 1
    prevalence: float = 0.12
    kind: str = "kfold"
    configs: int = 40


SCENARIOS = {
    "no-signal": Scenario(0.5),
    "0.75": Scenario(0.75),
    "0.90": Scenario(0.9),
    "0.995": Scenario(0.995),
    "no-signal-x10": Scenario(0.5, repeats=10),
    "0.75-x10": Scenario(0.75, repeats=10),
    "0.90-x10": Scenario(0.9, repeats=10),
    "0.995-x10": Scenario(0.995, repeats=10),
    "grouped-0.85": Scenario(0.85, patients=60, rows_each=5, prevalence=0.25),
    "grouped-0.85-x10": Scenario(0.85, repeats=10, patients=60, rows_each=5, prevalence=0.25),
    "grouped-0.995": Scenario(0.995, patients=60, rows_each=5, prevalence=0.25),
    "holdout-0.85": Scenario(0.85, kind="holdout"),
    "holdout-0.995": Scenario(0.995, kind="holdout"),
    "holdout-0.85-x10": Scenario(0.85, repeats=10, kind="holdout"),
    "grouped-holdout": Scenario(0.85, patients=150, rows_each=4, prevalence=0.25, kind="holdout"),
    "two-configs": Scenario(0.75, configs=2),
}


def study(scenario, name, quantile, rng):
    """A board, its results, and the true metrics of each config's fits."""
    # The studies take the binomial's quantiles in turn, which leaves less to chance than draws.
    events = max(5, binom.ppf(quantile, scenario.patients, scenario.prevalence))
    of_patient = rng.permutation(scenario.patients) < events
    labels = np.repeat(of_patient, scenario.rows_each).astype(np.int64)
    table = factory.make_table(name, len(labels), group_size=scenario.rows_each)
    board = factory.make_board(
        replace(table, outcome=replace(table.outcome, y=labels)),
        scenario.kind,
        repeats=scenario.repeats,
        seed=rng.integers(2**32),
    )
    shift = ndtri(scenario.auc) * np.sqrt(2 / FEATURES)
    shape = (scenario.configs, FEATURES)
    lasting = np.repeat(rng.normal(size=(scenario.patients, *shape)), scenario.rows_each, axis=0)
    values = np.sqrt(WITHIN_PATIENT) * lasting + shift * labels[:, None, None]
    values += np.sqrt(1 - WITHIN_PATIENT) * rng.normal(size=values.shape)
    values[:, 1::2, : FEATURES // 2] = values[:, ::2, : FEATURES // 2]

    folds, fits, priors = [], [], []
    for part in board.parts:
        x, y = np.delete(values, part.rows, axis=0), np.delete(labels, part.rows)
        low, high = x[y == 0].mean(axis=0), x[y == 1].mean(axis=0)
        slopes = high - low
        offset = np.log(y.sum() / (1 - y).sum()) - (slopes * (low + high)).sum(axis=1) / 2
        risks = expit((values[part.rows] * slopes).sum(axis=2) + offset)
        folds.append([FoldResult(factory.predictions(part.rows, each)) for each in risks.T])
        priors.append(FoldResult(factory.predictions(part.rows, np.full(len(risks), y.mean()))))
        fits.append([offset, shift * slopes.sum(axis=1), np.linalg.norm(slopes, axis=1)])
    results = [factory.result(str(i), each) for i, each in enumerate(zip(*folds, strict=True))]
    each = true_metrics(*np.hstack(fits[:10]), scenario.prevalence)
    truths = {m: values.reshape(-1, scenario.configs).mean(axis=0) for m, values in each.items()}
    return board, [factory.result("baseline", priors), *results], truths


def true_metrics(offset, gap, spread, prevalence):
    """Of scores that are normal around `offset`, and `gap` higher in the positive class."""
    shares = np.array([1 - prevalence, prevalence])
    centres = np.array([offset, offset + gap])
    called = ndtr(centres / spread)
    confusion = np.stack([1 - called, called], axis=1) * shares[:, None, None]
    scores = centres[..., None] + spread[:, None] * GRID
    risks = expit(np.hstack(scores))
    weights = np.repeat(shares, len(GRID))[:, None]
    on_grid = Sample(np.repeat([0, 1], len(GRID)), np.dstack([1 - risks, risks]), None, weights)
    above = shares[:, None, None] * ndtr((centres[..., None] - scores[1]) / spread[:, None])
    known = {
        "roc_auc": ndtr(gap / spread / np.sqrt(2)),
        "average_precision": (above[1] / above.sum(axis=0)).mean(axis=1),
        "brier": METRICS["brier"].score(on_grid)[:, 0],
        "log_loss": METRICS["log_loss"].score(on_grid)[:, 0],
    }
    calls = np.array([0, 1, 0, 1])
    cells = Sample(np.array([0, 0, 1, 1]), np.eye(2)[calls][None], None, confusion.reshape(4, -1))
    return {m: known[m] if m in known else METRICS[m].score(cells)[0] for m in METRICS}


def measure(scenario, studies, seed):
    rng = np.random.default_rng(seed)
    drawn = [study(scenario, str(i), (i + 0.5) / studies, rng) for i in range(studies)]
    truth = pl.DataFrame(
        [
            (board.table.name, str(config), metric, value)
            for board, _, truths in drawn
            for metric, values in truths.items()
            for config, value in enumerate(values)
        ],
        schema=["dataset", "config", "metric", "truth"],
        orient="row",
    ).fill_nan(None)
    truth = truth.with_columns(procedure=pl.col("truth").mean().over("metric"))
    contrasts = [
        {"a": str(i), "b": str(i + 1), "metric": metric}
        for i in range(0, scenario.configs, 2)
        for metric in SHOWN
    ]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "coverage.duckdb"
        factory.record(path, *(each[:2] for each in drawn), contrasts=contrasts)
        with read(path) as connection:
            scores, tests, marks, winners = (
                connection.sql(query).pl()
                for query in (
                    "FROM scores WHERE estimate IS NOT NULL",
                    "FROM comparisons WHERE is_default",
                    "FROM leaderboard WHERE config <> 'baseline'",
                    "FROM winners",
                )
            )
    keys = ["dataset", "config", "metric"]
    scores = scores.join(truth, on=keys)
    rejected = (pl.col("p_value") < 0.05).fill_null(False).mean()
    pairs, against_baseline = (tests.filter(family=name) for name in ("contrasts", "baseline"))
    false_alarms = dict(pairs.group_by("metric").agg(rejected).rows())
    winners = winners.join(truth, on=keys)
    return (
        coverage(scores, "truth"),
        coverage(scores, "procedure"),
        {m: f"{100 * false_alarms[m]:.1f}" for m in SHOWN},
        {
            "a best config is marked": f"{100 * marks['tied_with_best'].mean():.1f}",
            "some config is marked as beating the baseline": (
                f"{100 * winners['any_beats_baseline'].mean():.0f}"
            ),
            "a config's test rejects the baseline": (
                f"{100 * against_baseline.select(rejected).item():.1f}"
            ),
            "bias of the winner": f"{(winners['estimate'] - winners['truth']).mean():+.3f}",
            "corrected": f"{(winners['corrected_estimate'] - winners['truth']).mean():+.3f}",
        },
    )


def coverage(scores, truth):
    inside = 100 * pl.col(truth).is_between("ci_low", "ci_high").mean()
    found = dict(scores.group_by("metric").agg(inside).rows())
    averaged = min(value for metric, value in found.items() if metric not in SHOWN)
    shown = {metric: found.get(metric) for metric in SHOWN} | {"macro, weighted": averaged}
    return {name: "-" if value is None else f"{value:.1f}" for name, value in shown.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("scenarios", nargs="*", metavar="SCENARIO", help=", ".join(SCENARIOS))
    parser.add_argument("--studies", type=int, default=40, help="ten times as many for two configs")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    found = {}
    for position, (name, scenario) in enumerate(SCENARIOS.items()):
        if name in (options.scenarios or SCENARIOS):
            studies = options.studies * (10 if scenario.configs == 2 else 1)
            found[name] = measure(scenario, studies, [options.seed, position])
    titles = (
        "Coverage of the fitted models' performance",
        "Coverage of the procedure's performance",
        "True nulls rejected at 5%",
        "Marks and winners, by AUC",
    )
    for position, title in enumerate(titles):
        columns = list(next(iter(found.values()))[position])
        print(f"\n{title} (%)\n\n| scenario | {' | '.join(columns)} |")
        print("|---" * (len(columns) + 1) + "|")
        for name, tables in found.items():
            print(f"| {name} | {' | '.join(tables[position].values())} |")


if __name__ == "__main__":
    main()
