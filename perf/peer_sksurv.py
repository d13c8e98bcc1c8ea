"""The scikit-survival script that perf/against_sksurv.py times. It runs two folds at a time."""

import sys

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sksurv.ensemble import GradientBoostingSurvivalAnalysis, RandomSurvivalForest
from sksurv.linear_model import CoxPHSurvivalAnalysis
from sksurv.util import Surv

MODELS = {
    "random_forest": RandomSurvivalForest(min_samples_leaf=10, random_state=0),
    "lightgbm": GradientBoostingSurvivalAnalysis(random_state=0),
    "cox": CoxPHSurvivalAnalysis(ties="efron"),
}


def risks(model, values, outcome, tested, horizon):
    model.fit(values[~tested], outcome[~tested])
    free = model.predict_survival_function(values[tested], return_array=True)
    return 1 - free[:, model.unique_times_.searchsorted(horizon, "right") - 1]


if __name__ == "__main__":
    table, folds = pd.read_csv("table.csv"), np.load("folds.npy")
    outcome = Surv.from_arrays(table.pop("status") == 1, table.pop("time"))
    values = pd.get_dummies(table, drop_first=True).to_numpy(float)
    jobs = [(name, folds == fold) for name in MODELS for fold in np.unique(folds)]
    results = Parallel(2)(
        delayed(risks)(MODELS[name], values, outcome, tested, float(sys.argv[1]))
        for name, tested in jobs
    )
    found = {name: np.zeros(len(folds)) for name in MODELS}
    for (name, tested), each in zip(jobs, results, strict=True):
        found[name][tested] = each
    np.savez("risks.npz", **found)
