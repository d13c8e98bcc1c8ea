"""The fasterrisk script that perf/against_fasterrisk.py times. It runs two folds at a time.

fasterrisk takes items as 0/1 columns. It gets each level, and each decile of a number.
"""

import time

import numpy as np
import pandas as pd
from fasterrisk.fasterrisk import RiskScoreClassifier, RiskScoreOptimizer
from joblib import Parallel, delayed


def items(table, training):
    columns = []
    for name, values in table.items():
        known = values[training].dropna()
        if values.dtype in (object, bool):
            filled = values.fillna(known.mode()[0])
            columns += [filled == level for level in known.unique()]
        elif len(known):
            cutoffs = known.quantile(np.arange(1, 10) / 10, interpolation="lower")
            cutoffs = cutoffs.unique() if known.nunique() > 10 else np.sort(known.unique())
            columns += [table[name].fillna(known.median()) <= cutoff for cutoff in cutoffs]
    met = np.column_stack(columns).astype(float)
    return met[:, met[training].std(axis=0) > 0]


def risks(table, signs, tested):
    met, started = items(table, ~tested), time.process_time()
    search = RiskScoreOptimizer(met[~tested], signs[~tested], k=8)
    search.optimize()
    score = RiskScoreClassifier(*search.get_models(model_index=0))
    return score.predict_prob(met[tested]), time.process_time() - started


if __name__ == "__main__":
    table, folds = pd.read_csv("table.csv"), np.load("folds.npy")
    signs = 2.0 * table.pop("y").to_numpy() - 1
    tests = [folds == fold for fold in np.unique(folds)]
    results = Parallel(2)(delayed(risks)(table, signs, tested) for tested in tests)
    found = np.zeros(len(folds))
    for tested, (each, _) in zip(tests, results, strict=True):
        found[tested] = each
    np.savez("risks.npz", fasterrisk=found, seconds=sum(seconds for _, seconds in results))
