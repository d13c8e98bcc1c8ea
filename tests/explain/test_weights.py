"""Under sampling weights, SHAP and LIME describe the population and not the sample."""

import numpy as np
import polars as pl
import pytest

from tests.study import frame


def test_means_and_the_background_use_the_sampling_weights(study):
    random = np.random.default_rng(0)
    values = random.normal(size=(150, 2)).round(3)
    y, weights = 3 * values[:, 0] + values[:, 1] - 1, np.where(values[:, 0] > 0.5, 10.0, 1.0)
    study.run(
        frame(values, y + random.normal(0, 0.1, 150), w=weights),
        dataset={"outcome": "continuous", "weight": "w"},
        matrix={"model": "linear"},
        explain={"methods": ["shap", "lime"], "lime_samples": 512},
    )
    for method in ("shap", "lime"):
        own = {"method": method, "feature": "x0"}
        rows = study.view("attributions", **own).sort("row_id")
        effects, size = rows["value"].to_numpy(), np.average(rows["value"].abs(), weights=weights)
        covariance = np.cov(effects, values[:, 0], aweights=weights)
        direction = covariance[0, 1] / np.sqrt(covariance.diagonal().prod())
        assert study.view("importances", **own)["importance"][0] == pytest.approx(size)
        found = study.view("class_importances", **own)["importance", "mean_value", "direction"]
        expected = size, np.average(effects, weights=weights), direction
        assert found.row(0) == pytest.approx(expected)
        first = rows["fold"].to_numpy() == 0
        assert study.view("fold_importances", fold=0, **own)["importance"][0] == pytest.approx(
            np.average(np.abs(effects[first]), weights=weights[first])
        )
    base = study.view("attributions", method="shap").select(pl.col("base_value").mean()).item()
    assert base == pytest.approx(np.average(y, weights=weights), abs=0.2) and base > y.mean() + 1
