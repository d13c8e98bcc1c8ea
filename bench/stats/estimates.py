"""Each config's estimates, with the standard errors and sizes that their intervals need."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from bench.arrays import Floats
from bench.metrics import Metric
from bench.metrics.floors import effective_size
from bench.stats.bootstrap import Bootstrap
from bench.stats.standings import Contenders
from bench.stats.tested import Partition, Tested, mean_defined, sum_by_unit, variance_defined

Columns = dict[str, Any]  # Each is one value for all configs, or an array with one for each.


class Estimator:
    def __init__(self, partition: Partition, main: Metric) -> None:
        self._of, self._main = partition, main
        rows = np.unique(np.concatenate([part.rows for part in partition.board.parts]))
        self._bootstrap = Bootstrap(partition.strata[rows], partition.units[rows])

    def estimate(
        self, parts: Sequence[Tested], values: dict[str, Floats]
    ) -> tuple[dict[int | None, dict[str, Columns]], Contenders]:
        """Return the columns by site and metric. `values` is folds by configs for each metric."""
        of = self._of
        overall = self._columns(parts, values, None if of.folds > 1 else self._bootstrap)
        found: dict[int | None, dict[str, Columns]] = {None: overall}
        if of.by_site:
            # Over all sites, the site is the unit: its patients are alike as others' are not.
            sites = [replace(p, units=np.full(len(p.rows), f)) for f, p in enumerate(parts)]
            for name, metric in of.metrics.items():
                overall[name] |= _proportion(metric, [Tested.pool(sites)], grouped=True)
            for f, part in enumerate(parts):
                at_site = {name: each[f : f + 1] for name, each in values.items()}
                own = Bootstrap(of.strata[part.rows], part.units)
                found[of.board.parts[f].fold] = self._columns([part], at_site, own)
        moves = self._bootstrap.in_and_out_of_bag(parts, self._main)
        main = self._main.name
        return found, Contenders(overall[main]["estimate"], values[main].T, *moves)

    def _columns(
        self, parts: Sequence[Tested], values: dict[str, Floats], bootstrap: Bootstrap | None
    ) -> dict[str, Columns]:
        """With a bootstrap each part stands alone. Without, the folds' spread gives the error."""
        of, strata = self._of, parts[0].sample.classes
        numbers = sorted({part.repeat for part in parts})
        repeats = [Tested.pool([p for p in parts if p.repeat == r]) for r in numbers]
        sizes = np.mean([self._sizes(each, strata) for each in repeats], axis=0)
        predicted = np.hstack([part.sample.predicted for part in parts])
        called = np.column_stack([(predicted == k).mean(axis=1) for k in range(strata)])
        whole = np.array([np.bincount(of.strata[p.rows], minlength=strata).all() for p in parts])
        variances, moves = [], {}
        for part in parts if bootstrap else ():
            moves = bootstrap.replicates(part, of.metrics) if bootstrap else {}
            variances.append({name: variance_defined(m, axis=1) for name, m in moves.items()})

        found = {}
        for name, metric in of.metrics.items():
            folds = values[name]
            # A fold that lacks a class may be passed over. Any other gap would flatter the mean.
            estimate = np.where(np.isnan(folds[whole]).any(axis=0), np.nan, mean_defined(folds))
            columns = {"estimate": estimate, "lowest": metric.lowest, "highest": metric.highest}
            columns["effective_size"] = effective_size(name, estimate, sizes, called)
            if metric.trials:
                columns |= _proportion(metric, repeats, of.grouped)
            elif not bootstrap:
                count = (~np.isnan(folds)).sum(axis=0)
                variance = variance_defined(folds) * (1 / count + of.test_to_train)
                df = np.clip(count - 1, 1, of.folds_df)
                columns |= {"method": "corrected_t", "std_error": np.sqrt(variance), "df": df}
            else:
                each, method = [of_part[name] for of_part in variances], "bootstrap"
                if metric.influence and strata == 2:
                    summed = (sum_by_unit(metric.influence(p.sample), p.units) for p in parts)
                    each, method = [(u**2).sum(axis=1) for u in summed], "delong"
                columns |= {
                    "method": method,
                    "std_error": np.sqrt(mean_defined(np.array(each))),
                    "df": of.df_of(parts[0].rows) if of.grouped else None,
                }
            # Six decimals are plenty for a standard error, and take a third of the space.
            columns["replicates"] = folds.T if len(parts) > 1 else moves[name].round(6)
            found[name] = columns
        return found

    def _sizes(self, part: Tested, strata: int) -> Floats:
        """Return Kish's effective number of rows in each stratum, as if a unit's were all alike."""
        counts = [np.bincount(part.units[self._of.strata[part.rows] == k]) for k in range(strata)]
        return np.array([each.sum() ** 2 / max((each**2).sum(), 1) for each in counts])


def _proportion(metric: Metric, repeats: list[Tested], grouped: bool) -> Columns:
    if not metric.trials:
        return {}
    successes, trials, effects, groups = [], [], [], []
    for part in repeats:
        right = part.sample.predicted == part.sample.actual
        tried = np.broadcast_to(metric.trials(part.sample), right.shape)
        successes.append((tried & right).sum(axis=1))
        trials.append(tried.sum(axis=1))
        if grouped:
            k, n = (sum_by_unit(each.astype(float), part.units) for each in (tried & right, tried))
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
    """Return how many times the groups raise a proportion's variance."""
    total, groups = trials.sum(axis=1), (trials > 0).sum(axis=1)
    share = successes.sum(axis=1) / total
    between = ((successes - share[:, None] * trials) ** 2).sum(axis=1) * groups / (groups - 1)
    binomial = total * share * (1 - share)
    # Few errors say little of how errors cluster. So one more is counted, of the worst kind,
    # in which a group's rows are all alike.
    worst = (trials**2).sum(axis=1) / total
    effect = (between + worst**2) / (binomial + worst)
    return np.asarray(np.where(groups > 1, np.clip(effect, 1, worst), worst))
