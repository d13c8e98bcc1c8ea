"""The coefficient that stands under a feature's name is that of its whole main effect."""

import numpy as np
import pytest
import statsmodels.api as sm

from tests.study import frame


def test_no_nonlinear_term_product_or_indicator_stands_in_for_a_feature(study):
    random = np.random.default_rng(0)
    values = random.uniform(0, 1, (300, 3)).round(4)
    a, b, c = values.T.copy()
    lacks_c = random.random(300) < 0.3
    y = 3 * a - 1.4 * a**2 + 0.5 * b + c - 6 * b * c - 9 * lacks_c + random.normal(0, 0.01, 300)
    values[lacks_c, 2] = np.nan
    study.run(
        frame(values, y),
        dataset={"outcome": "continuous"},
        validation={"kind": "holdout"},
        matrix={"model": "curved", "imputer": "median_indicator", "scaler": "none"},
        models={
            "curved": {
                "use": "sklearn.linear_model:LinearRegression",
                "formula": "x0 + I(x0^2) + x1 * x2",
            }
        },
    )
    train = ~np.isin(np.arange(300), study.view("splits")["row_id"])
    c = np.where(lacks_c, np.median(c[train & ~lacks_c]), c)
    columns = sm.add_constant(np.column_stack([a, a**2, b, c, b * c, lacks_c]))[train]
    fitted = sm.OLS(y[train], columns).fit().params
    slope = np.std(columns[:, 1:3] @ fitted[1:3]) / a[train].std()
    found = study.view("model_importances").sort("feature")["value"]
    assert found.to_list() == pytest.approx([slope, fitted[3], fitted[4]])


@pytest.mark.parametrize("sign", [1, -1])
def test_a_spline_has_the_sign_of_its_trend(study, sign):
    random = np.random.default_rng(1)
    age = random.uniform(30, 90, 600).round(1)
    hazard = np.exp(sign * (0.06 * np.maximum(age - 45, 0) + 0.08 * np.clip(age - 45, 0, 15) - 2))
    time = random.exponential(30 / hazard).round(3) + 0.001
    study.run(
        frame(age[:, None], (time < 100).astype(int), months=time.clip(max=100)),
        dataset={"follow_up": "months", "horizon": 60},
        matrix={"model": "cox"},
        models={"cox": {"formula": "rcs(x0, 4)"}},
    )
    slopes = sign * study.view("model_importances")["value"].to_numpy()
    assert slopes == pytest.approx(np.polyfit(age, sign * np.log(hazard), 1)[0], rel=0.2)
