"""Each config's estimates, with the standard errors and sizes that their intervals need."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from bench.arrays import Floats, Ints
from bench.decide.metrics import weight_above
from bench.warehouse.statistics.bootstrap import Bootstrap
from bench.warehouse.statistics.measures import effective_size, limits, proportions, trials_of
from bench.warehouse.statistics.tested import Tested, mean_defined, sum_by_unit, variance_defined

Columns = dict[str, Any]  # Each is one value for all configs, or an array with one for each.


@dataclass(frozen=True)
class Spread:
    """How the variance between folds becomes that of their mean (Nadeau and Bengio)."""

    test_to_train: float
    df: int


def estimates(
    parts: Sequence[Tested],
    values: dict[str, Floats],
    grouped: bool,
    bootstrap: Bootstrap,
    spread: Spread | None,
) -> dict[str, Columns]:
    """`values` is folds by configs for each metric. Without `spread`, each part stands alone."""
    classes = parts[0].probabilities.shape[-1]
    repeats = [[p for p in parts if p.repeat == r] for r in sorted({p.repeat for p in parts})]
    sizes = np.mean([_class_sizes(each, classes) for each in repeats], axis=0)
    predicted = np.hstack([part.predicted for part in parts])
    called = np.column_stack([(predicted == k).mean(axis=1) for k in range(classes)])
    whole = np.array([np.bincount(part.labels, minlength=classes).all() for part in parts])
    variances: dict[str, list[Floats]] = {metric: [] for metric in values}
    moves: dict[str, Floats] = {}
    for part in () if spread else parts:
        moves = bootstrap.replicates(part, list(values))
        for metric, moved in moves.items():
            variances[metric].append(variance_defined(moved, axis=1))

    found = {}
    for metric, folds in values.items():
        # A fold that lacks a class may be passed over. Any other gap would flatter the mean.
        estimate = np.where(np.isnan(folds[whole]).any(axis=0), np.nan, mean_defined(folds))
        columns: Columns = {"estimate": estimate}
        if metric in proportions(classes):
            columns = _proportion(metric, repeats, grouped)
        elif spread:
            count = (~np.isnan(folds)).sum(axis=0)
            variance = variance_defined(folds) * (1 / count + spread.test_to_train)
            df = np.clip(count - 1, 1, spread.df)
            columns |= {"method": "corrected_t", "std_error": np.sqrt(variance), "df": df}
        else:
            delong = metric == "roc_auc" and classes == 2
            each = [_delong_variance(part) for part in parts] if delong else variances[metric]
            columns |= {
                "method": "delong" if delong else "bootstrap",
                "std_error": np.sqrt(mean_defined(np.array(each))),
                "df": rarest_class_df(parts[0].labels, parts[0].units) if grouped else None,
            }
        if "effective_size" not in columns:
            columns["effective_size"] = effective_size(metric, estimate, sizes, called)
        columns["lowest"], columns["highest"] = limits(metric, classes)
        # Six decimals are plenty for a standard error, and take a third of the space.
        columns["replicates"] = folds.T if len(parts) > 1 else moves[metric].round(6)
        found[metric] = columns
    return found


def rarest_class_df(labels: Ints, units: Ints) -> int:
    """One less than the units in the rarest class."""
    return max(1, min(len(np.unique(units[labels == k])) for k in np.unique(labels)) - 1)


def _class_sizes(parts: Sequence[Tested], classes: int) -> Floats:
    """Kish's effective number of rows in each class, as if a group's rows were all alike."""
    labels = np.concatenate([part.labels for part in parts])
    units = np.concatenate([part.units for part in parts])
    counts = [np.bincount(units[labels == k]) for k in range(classes)]
    return np.array([each.sum() ** 2 / max((each**2).sum(), 1) for each in counts])


def _proportion(metric: str, repeats: list[list[Tested]], grouped: bool) -> Columns:
    successes, trials, effects, groups = [], [], [], []
    for parts in repeats:
        labels = np.concatenate([part.labels for part in parts])
        predicted = np.hstack([part.predicted for part in parts])
        tried = trials_of(metric, labels, predicted)
        right = tried & (predicted == labels)
        successes.append(right.sum(axis=1))
        trials.append(tried.sum(axis=1))
        if grouped:
            units = np.concatenate([part.units for part in parts])
            k, n = (sum_by_unit(each.astype(float), units) for each in (right, tried))
            effects.append(_design_effect(k, n))
            groups.append((n > 0).sum(axis=1))
    k, n = np.mean(successes, axis=0), np.mean(trials, axis=0)
    columns = {"estimate": k / n, "successes": k, "trials": n}
    if not grouped:
        return columns | {"method": "clopper_pearson", "effective_size": n}
    return columns | {
        "method": "clopper_pearson_grouped",
        "effective_size": n / mean_defined(np.array(effects)),
        "df": np.maximum(np.mean(groups, axis=0).astype(int) - 1, 1),
    }


def _design_effect(successes: Floats, trials: Floats) -> Floats:
    """How many times the groups raise a proportion's variance. Both are configs by groups."""
    total, groups = trials.sum(axis=1), (trials > 0).sum(axis=1)
    share = successes.sum(axis=1) / total
    between = ((successes - share[:, None] * trials) ** 2).sum(axis=1) * groups / (groups - 1)
    binomial = total * share * (1 - share)
    # Few errors say little of how errors cluster. So one more is counted, of the worst kind,
    # in which a group's rows are all alike.
    worst = (trials**2).sum(axis=1) / total
    effect = (between + worst**2) / (binomial + worst)
    return np.asarray(np.where(groups > 1, np.clip(effect, 1, worst), worst))


def _delong_variance(part: Tested) -> Floats:
    """DeLong's variance of the AUC. Summing within groups first is Obuchowski's form of it."""
    risks, positive = part.probabilities[..., 1], part.labels == 1
    if min(positive.sum(), (~positive).sum()) < 2:
        return np.full(len(risks), np.nan)
    influence = np.empty(risks.shape)
    for ours, sign in ((positive, -1), (~positive, 1)):
        size, others = ours.sum(), np.full(((~ours).sum(), 1), 1 / (~ours).sum())
        placed = weight_above(sign * risks[:, ~ours], others, sign * risks[:, ours], 0.5)[..., 0]
        influence[:, ours] = (placed - placed.mean(axis=1)[:, None]) / np.sqrt(size * (size - 1))
    return np.asarray((sum_by_unit(influence, part.units) ** 2).sum(axis=1))
