"""How often the default intervals, tests and marks are right, through the warehouse's own views.

    python -m perf.intervals [--studies 200] [--seed 0] [SCENARIO ...]

Each study draws a cohort and validates eight configs on it (perf/intervals_studies.py). The truth
is the procedure's value: that on new patients, over all studies' models. On one test set it is the
fitted model's own value.
"""

import argparse
import tempfile
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import numpy as np
import polars as pl
from scipy import stats
from statsmodels.stats.proportion import proportion_confint

from bench.data.table import Labels
from bench.decide.results import FoldResult
from bench.metrics import BINARY, MULTICLASS, Sample, metrics_of
from bench.stats.partition import CLASS_WIDENING
from bench.warehouse.file import read
from perf.intervals_studies import CONFIGS, SCENARIOS, study
from tests.warehouse import factory

KEYS = ["dataset", "config", "metric"]
TESTED = ("roc_auc", "average_precision", "accuracy", "f1", "mcc", "brier", "log_loss")
EQUAL_PAIRS = list(zip(CONFIGS[::2], CONFIGS[1::2], strict=True))
CONTRASTS = [{"a": a, "b": b, "metric": metric} for a, b in EQUAL_PAIRS for metric in TESTED]
CONTRASTS += [{"a": a, "b": b} for a, b in combinations(CONFIGS[::2], 2)]


def board_and_results(scenario, name, cohort, parts):
    labels, patient, site = cohort
    table = factory.make_table(name, len(labels), classes=scenario.classes, labels=labels)
    if scenario.rows_each > 1:
        table = replace(table, groups=patient)
    if scenario.kind == "sites":
        table = replace(table, sites=Labels(site, tuple(map(str, range(scenario.folds)))))
    board = factory.make_board(table, scenario.kind, scenario.folds, scenario.repeats)
    tested, folds = [], []
    for repeat, fold, rows, outputs in parts:
        tested.append(factory.make_part(repeat, fold, "", rows, len(labels)))
        prior = np.eye(scenario.classes)[np.delete(labels, rows)].mean(axis=0)
        each = [np.tile(prior, (len(rows), 1)), *outputs]
        folds.append([FoldResult(factory.predictions(rows, one)) for one in each])
    results = map(factory.result, ["baseline", *CONFIGS], zip(*folds, strict=True))
    return replace(board, parts=tested), results


def true_values(scenario, studies):
    """Return each study's true value of each metric, for each config."""
    samples = [Sample(y.astype(int), outputs.astype(float)) for *_, (y, outputs) in studies]
    pool, frames = Sample.pool(samples), []
    for name, metric in metrics_of(BINARY if scenario.classes == 2 else MULTICLASS).items():
        if metric.shown == "nowhere":
            continue
        is_pooled = metric.reads == "calls" and not scenario.has_one_test_set
        values = np.hstack([metric.score(sample) for sample in ([pool] if is_pooled else samples)])
        if not scenario.has_one_test_set:  # The twins are equally good.
            values = values.reshape(len(CONFIGS) // 2, -1).mean(axis=1).repeat(2)[:, None]
        frames += [
            pl.DataFrame({"config": CONFIGS, "metric": name, "dataset": str(study), "truth": own})
            for study, own in enumerate(np.broadcast_to(values, (len(CONFIGS), len(studies))).T)
        ]
    return pl.concat(frames).drop_nans()


def proportion_widths(studies, scores):
    """Return the ratio of each proportion's width to what its groups or sites call for.

    That is the t interval of the units' own values, or the interval that the same counts get
    without units, whichever is wider.
    """
    ratios = []
    for row in scores.filter(pl.col("trials") > 0, pl.col("config") != "baseline").to_dicts():
        (labels, patient, site), parts, _ = studies[int(row["dataset"])]
        rows = np.concatenate([tested for _, _, tested, _ in parts])
        outputs = np.hstack([each[CONFIGS.index(row["config"])].T for *_, each in parts]).T
        sample = Sample(labels[rows], outputs[None])
        tried = metrics_of(BINARY)[row["metric"]].trials(sample).ravel()
        units = (patient if patient.max() + 1 < len(patient) else site)[rows][tried]
        right, sizes = (sample.predicted[0] == sample.actual)[tried], np.bincount(units)
        own = np.bincount(units, right)[sizes > 0] / sizes[sizes > 0]
        of_units = 2 * stats.t.ppf(0.975, len(own) - 1) * stats.sem(own) if own[1:].size else 1
        counts = row["successes"] / CLASS_WIDENING, row["trials"] / CLASS_WIDENING
        without_units = np.ptp(proportion_confint(*counts, method="beta"))
        ratios.append((row["ci_high"] - row["ci_low"]) / max(of_units, without_units))
    return np.array(ratios)


def read_views(scenario, studies, metric="roc_auc"):
    """Store the studies as one run, and return its views."""
    boards = [board_and_results(scenario, str(i), *each[:2]) for i, each in enumerate(studies)]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "studies.duckdb"
        factory.record(path, *boards, contrasts=CONTRASTS, metric=metric)
        with read(path) as connection:
            return [
                connection.sql(f"FROM {view}").pl()
                for view in ("scores", "comparisons", "leaderboard", "winners")
            ]


def summarise(truth, scores, tests, marks, winners):
    """Return three rows of figures: coverage by metric, false alarms by metric, and the rest."""

    def covered(low="ci_low", high="ci_high"):
        return 100 * pl.col("truth").is_between(low, high).mean()

    scores = scores.drop_nulls("estimate").join(truth, on=KEYS)
    coverage = dict(scores.group_by("metric").agg(covered()).rows())
    for side in "ab":
        named = truth.rename({"config": f"config_{side}", "truth": f"truth_{side}"})
        tests = tests.join(named, on=["dataset", f"config_{side}", "metric"], how="left")
    tests = tests.with_columns(truth=pl.col("truth_a") - pl.col("truth_b"))
    rejected = 100 * (pl.col("p_value") < 0.05).fill_null(False).mean()
    pairs = tests.filter(family="contrasts")
    is_equal = pl.col("config_b").str.ends_with(" b")
    alarms = dict(pairs.filter(is_equal, "is_default").group_by("metric").agg(rejected).rows())

    auc = scores.filter(metric="roc_auc")
    models = auc.group_by(pl.col("config").str.split(" ").list.first()).agg(p=covered())
    unequal = pairs.filter(~is_equal).sort("config_a", "config_b")
    default, corrected_t = unequal.filter("is_default"), unequal.filter(test="corrected_t")
    power, power_of_t = (
        rows.group_by("config_a", "config_b", maintain_order=True).agg(p=rejected)["p"]
        for rows in (default, corrected_t)
    )
    weak = power_of_t.is_between(15, 40)
    is_best = pl.col("truth") == pl.col("truth").max().over("dataset")
    best = truth.filter(metric="roc_auc").filter(is_best)
    winners = winners.join(truth, on=KEYS)
    return (
        {name: coverage.get(name) for name in truth["metric"].unique(maintain_order=True)},
        {name: alarms[name] for name in TESTED},
        {
            "AUC covered, worst model": models["p"].min(),
            "difference covered": default.select(covered()).item(),
            "width": (auc["ci_high"] - auc["ci_low"]).mean(),
            "pairs of low power": weak.sum(),
            "their power, corrected t": power_of_t.filter(weak).mean(),
            "their power": power.filter(weak).mean() if weak.any() else None,
            "the best is marked": 100 * marks.join(best, on=KEYS)["tied_with_best"].mean(),
            "some beats the baseline": 100 * winners["any_beats_baseline"].mean(),
            "winner's bias": (winners["estimate"] - winners["truth"]).mean(),
            "corrected": (winners["corrected_estimate"] - winners["truth"]).mean(),
            "corrected covered": winners.select(covered("corrected_low", "corrected_high")).item(),
        },
    )


def draw(name, studies, seed):
    position = list(SCENARIOS).index(name)
    seeds = (np.random.default_rng([seed, position, each]) for each in range(studies))
    return [study(SCENARIOS[name], rng) for rng in seeds]


def measure(name, studies):
    scenario = SCENARIOS[name]
    views = read_views(scenario, studies)
    coverage, false_alarms, rest = summarise(true_values(scenario, studies), *views)
    if scenario.has_one_test_set:  # Two fitted models are never equally good.
        false_alarms = {}
    if scenario.rows_each > 1 or (scenario.kind == "sites" and not scenario.site_spread):
        ratios = proportion_widths(studies, views[0])
        rest["proportions' relative width"] = ratios.mean()
        rest["the largest"], rest["over 1.5 (%)"] = ratios.max(), 100 * (ratios > 1.5).mean()
    return coverage, false_alarms, rest


def show(found):
    titles = ("Coverage (%)", "True nulls rejected at 5% (%)", "Tests, marks and winners, by AUC")
    for position, title in enumerate(titles):
        columns = list(dict.fromkeys(key for each in found.values() for key in each[position]))
        print(f"\n{title}\n\n| scenario | {' | '.join(columns)} |")
        print("|---" * (len(columns) + 1) + "|")
        rows = {name: [each[position].get(c) for c in columns] for name, each in found.items()}
        if position == 0:
            table = np.array(list(rows.values()), dtype=float)
            rows |= {"least": np.nanmin(table, axis=0), "mean": np.nanmean(table, axis=0)}
        for name, values in rows.items():
            cells = (
                "-" if v is None else f"{v:.{3 if position == 2 and abs(v) < 3 else 1}f}"
                for v in values
            )
            print(f"| {name} | {' | '.join(cells)} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("scenarios", nargs="*", metavar="SCENARIO", help="; ".join(SCENARIOS))
    parser.add_argument("--studies", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    names = options.scenarios or SCENARIOS
    show({name: measure(name, draw(name, options.studies, options.seed)) for name in names})


if __name__ == "__main__":
    main()
