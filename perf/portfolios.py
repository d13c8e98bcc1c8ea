"""Chooses portfolios and an ensemble rule on real tables. It resumes from its cache.

python perf/portfolios.py [--cache FOLDER] [--rows LOW HIGH] [--ensembles] [MODEL ...]

Every figure is a mean over outer folds and tables, after choosing on the inner folds by AUC.
"""

import argparse
from functools import partial
from itertools import combinations_with_replacement
from pathlib import Path
from typing import NamedTuple

import numpy as np
from portfolio_pool import POOLS, Params, measure, split, tables_for
from portfolio_tables import CHOOSING
from scipy.stats import rankdata
from threadpoolctl import threadpool_limits

from bench.steps.catalogue import MODELS, default_candidates
from bench.steps.setting import Setting

MAX_FITS = 4


class Scored(NamedTuple):
    """A pool on one table. Arrays start with candidates by outer folds."""

    risks: np.ndarray
    inner_auc: np.ndarray
    outer: np.ndarray  # AUC and log loss.
    seconds: np.ndarray  # Of one fit that gives the candidate.
    warnings: int


def auc(risks: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return the mean one-against-rest AUC of risks that end in rows by classes."""
    ranks, actual = rankdata(risks, axis=-2), np.eye(risks.shape[-1])[labels]
    count = actual.sum(0)
    wins = (ranks * actual).sum(-2) - count * (count + 1) / 2
    return (wins / count / (len(labels) - count)).mean(-1)


def log_loss(risks: np.ndarray, labels: np.ndarray) -> np.ndarray:
    return -np.log(risks[..., np.arange(len(labels)), labels].clip(1e-15)).mean(-1)


def brier(risks: np.ndarray, labels: np.ndarray) -> np.ndarray:
    return ((risks - np.eye(risks.shape[-1], dtype=np.float32)[labels]) ** 2).sum(-1).mean(-1)


def candidates(model: str) -> list[Params]:
    pool, sizes = POOLS[model], MODELS[model].sizes
    counts = [{sizes.names[0]: size} if size else {} for size in pool.sizes]
    return [setting | count for setting in pool.settings for count in counts]


def score(cache: Path, table: str, model: str) -> Scored:
    pool = POOLS[model]
    _, labels, fold = split(table, pool.folds)
    measured = [measure(cache, table, model, setting) for setting in pool.settings]
    risks = np.concatenate([each.risks for each in measured])
    parts = [(risks[:, :, fold == k], labels[fold == k]) for k in range(pool.folds)]
    aucs, losses = (np.stack([f(*part) for part in parts], -1) for f in (auc, log_loss))
    outer = np.stack([aucs.diagonal(0, 1, 2), losses.diagonal(0, 1, 2)], -1)
    shares = [size / pool.sizes[-1] if size else 1 for size in pool.sizes]
    fits = pool.folds * (pool.folds + 1) / 2
    seconds = np.outer([each.seconds for each in measured], shares).ravel() / fits
    inner = (aucs.sum(-1) - outer[..., 0]) / (pool.folds - 1)
    return Scored(risks, inner, outer, seconds, sum(each.warnings for each in measured))


def tuned(model: str, scored: Scored, chosen: list[int]) -> np.ndarray:
    """Return the AUC, log loss and seconds a fold of tuning among some candidates."""
    best = np.array(chosen)[scored.inner_auc[chosen].argmax(0)]
    longest = {k // len(POOLS[model].sizes): scored.seconds[k] for k in sorted(chosen)}
    return np.append(scored.outer[best, np.arange(len(best))].mean(0), sum(longest.values()))


def shipped(model: str, table: str) -> list[int]:
    """Return where in the pool the candidates of `auto` are. Any others are left out."""
    values, *_ = split(table, POOLS[model].folds)
    defaults = Setting("model", model).build(0).get_params()
    defaults.pop("missing", None)  # XGBoost's NaN would equal nothing.
    pool = [defaults | each for each in candidates(model)]
    ours = [defaults | each for each in default_candidates(model, *values.shape, "classification")]
    return [pool.index(each) for each in ours if each in pool]


def show(figures: np.ndarray, label: object) -> None:
    print("  AUC {:.4f}  log loss {:.4f}  {:.3f} s".format(*figures), label, flush=True)


def choose(cache: Path, model: str, tables: list[str]) -> None:
    """Add one fit at a time: the setting and run of sizes that best raise AUC less log loss."""
    scored = {table: score(cache, table, model) for table in tables_for(model, tables)}
    pool, width = POOLS[model], len(POOLS[model].sizes)
    print(f"{model}: {len(scored)} tables, {sum(x.warnings for x in scored.values())} warnings")

    def mean(chosen: list[int]) -> np.ndarray:
        return np.mean([tuned(model, each, chosen) for each in scored.values()], 0)

    runs = [
        list(range(k * width + low, k * width + high + 1))
        for k in range(len(pool.settings))
        for low, high in combinations_with_replacement(range(width), 2)
    ]
    chosen: list[int] = []
    for _ in range(min(MAX_FITS, len(pool.settings))):
        best = max(runs, key=lambda run: mean(chosen + run) @ [1, -1, 0])
        chosen += best
        runs = [run for run in runs if run[0] // width != best[0] // width]
        show(mean(chosen), f"+ {pool.settings[best[0] // width]} "
             f"{[pool.sizes[k % width] for k in best]}")  # fmt: skip
    show(mean(list(range(len(pool.settings) * width))), "the whole pool")
    ours = [tuned(model, x, ks) for table, x in scored.items() if (ks := shipped(model, table))]
    if ours:
        show(np.mean(ours, 0), f"auto, on {len(ours)} tables")


def greedy(risks, labels, loss=brier, rounds=20, start=0, bags=1, most=99) -> np.ndarray:
    """Return weights by ensemble selection with replacement (Caruana et al., 2004)."""
    random, weights = np.random.default_rng(0), np.zeros(len(risks))
    for _ in range(bags):
        bag = random.permutation(len(risks))[: len(risks) if bags == 1 else -(-len(risks) // 2)]
        picked = list(bag[loss(risks[bag], labels).argsort()[:start]])
        while len(picked) < rounds:
            allowed = bag if len(set(picked)) < most else np.unique(picked)
            mixed = (risks[picked].sum(0) + risks[allowed]) / (len(picked) + 1)
            picked.append(allowed[loss(mixed, labels).argmin()])
        weights += np.bincount(picked, minlength=len(risks))
    return weights


def _auc_loss(risks: np.ndarray, labels: np.ndarray) -> np.ndarray:
    return -auc(risks, labels)


RULES = {
    "the best one by AUC": partial(greedy, loss=_auc_loss, rounds=1),
    "the best one by Brier score": partial(greedy, rounds=1),
    "the mean of all": lambda risks, labels: np.ones(len(risks)),
    "the mean of the best 5": partial(greedy, rounds=5, start=5),
    "greedy by AUC": partial(greedy, loss=_auc_loss, rounds=10),
    "greedy by log loss": partial(greedy, loss=log_loss),
    "greedy by Brier score": greedy,
    "at most 3 members": partial(greedy, most=3),
    "from the best 5, at most 8 members (ours)": partial(greedy, start=5, most=8),
    "from the best 3, 10 rounds": partial(greedy, start=3, rounds=10),
    "from the best 5, 10 rounds": partial(greedy, start=5, rounds=10),
    "10 bags": partial(greedy, bags=10, rounds=5),
    "10 bags, from the best 2": partial(greedy, bags=10, start=2, rounds=5),
}


def compare_rules(cache: Path, models: list[str], tables: list[str]) -> None:
    figures: dict[str, list[tuple[float, ...]]] = {name: [] for name in RULES}
    for table in tables:
        _, labels, fold = split(table, POOLS[models[0]].folds)
        risks = np.concatenate([score(cache, table, x).risks[shipped(x, table)] for x in models])
        for k in np.unique(fold):
            inner, outer = risks[:, k, fold != k], risks[:, k, fold == k]
            for name, rule in RULES.items():
                weights = rule(inner, labels[fold != k])
                test = np.average(outer, 0, weights), labels[fold == k]
                figures[name].append((auc(*test), log_loss(*test), np.count_nonzero(weights)))
    for name, each in figures.items():
        print("  AUC {:.4f}  log loss {:.4f}  {:4.1f} members".format(*np.mean(each, 0)), name)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=list(POOLS))
    parser.add_argument("--cache", type=Path, default=Path("build/portfolios"))
    parser.add_argument("--rows", type=int, nargs=2, default=(0, np.inf))
    parser.add_argument("--ensembles", action="store_true", help="of models with equal folds")
    args = parser.parse_args()
    args.cache.mkdir(parents=True, exist_ok=True)
    threadpool_limits(1)
    tables = [x for x in CHOOSING if args.rows[0] <= len(split(x, 4)[1]) <= args.rows[1]]
    if args.ensembles:
        compare_rules(args.cache, args.models, tables)
    else:
        for model in args.models:
            choose(args.cache, model, tables)


if __name__ == "__main__":
    main()
