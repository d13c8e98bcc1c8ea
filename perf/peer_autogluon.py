"""AutoGluon with five-fold bagging and no neural networks. against_autogluon.py runs it."""

import sys

import numpy as np
import pandas as pd
from autogluon.tabular import TabularPredictor

table, fold = pd.read_csv("table.csv"), np.load("folds.npy")
risks = np.empty(len(table))
for k in np.unique(fold):
    predictor = TabularPredictor("y", eval_metric="roc_auc", path=f"fold{k}", verbosity=2).fit(
        table[fold != k],
        num_bag_folds=5,
        num_cpus=2,
        excluded_model_types=["NN_TORCH", "FASTAI"],
        ag_args_ensemble={"fold_fitting_strategy": "sequential_local"},
    )
    if failed := list(predictor.model_failures().get("model", [])):
        sys.exit(f"These models failed: {failed}")
    risks[fold == k] = predictor.predict_proba(table[fold == k].drop(columns="y"))[1]
np.savez("risks.npz", ensemble=risks)
