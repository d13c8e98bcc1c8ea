import numpy as np
import polars as pl
import pytest

from tests.study import Study


@pytest.fixture(scope="package")
def planted(tmp_path_factory):
    """Risk falls with `signal`, rises a little with `flag`, and ignores the rest."""
    random = np.random.default_rng(0)
    signal, noise, flag = random.normal(size=300), random.normal(size=300), random.random(300) < 0.5
    risk = 1 / (1 + np.exp(1.5 + 2.5 * signal - 1.2 * flag))
    columns = {
        "noise": noise.round(3),
        "signal": signal.round(3),
        "flag": flag.astype(int),
        "ward": random.choice(["a", "b", "c"], 300),
        "y": (random.random(300) < risk).astype(int),
    }
    study = Study(tmp_path_factory.mktemp("planted"))
    study.run(
        pl.DataFrame(columns),
        matrix={"model": ["logistic", "forest"], "resampler": ["none", "smote"]},
        models={"forest": {"use": "random_forest", "params": {"n_estimators": 10, "max_depth": 3}}},
        explain={
            "methods": ["shap", "lime", "permutation", "ablation"],
            "configs": ["logistic", "smote + logistic", "forest"],
            "rows": [0, 15],
            "sample": 100,
            "shap_samples": 1000,
            "lime_samples": 2000,
        },
    )
    return study
