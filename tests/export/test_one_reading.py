"""A row's prediction is the same alone, among any other rows, and in any format."""

import numpy as np
import pandas as pd
import polars as pl
import pyreadstat
import pytest

import bench
from tests.study import Study

STAGES = {1: "Early", 2: "Middle", 3: "Late"}
DATES = ("admitted", "left")
# Each would once have changed how its whole column is read.
ODD = {
    "age": ["52.5", "see note", "9000", ""],
    "creatinine": ["1,234", "0,5", "<0.4", "88 umol/l"],
    "dose": ["1 g", "7", ""],
    "stage": ["9", "LATE", "3"],
    "smoking": ["CURRENT", "Current smoker"],
    "zip": ["2116", "99999"],
    "bp": ["120", ""],
    "admitted": ["2024-01-31", "soon"],
}


def patients(random, rows):
    admitted = pd.Timestamp(2024, 1, 1) + pd.to_timedelta(random.integers(0, 300, rows), "D")
    return pd.DataFrame(
        {
            "age": random.integers(30, 90, rows),
            "creatinine": random.uniform(0.5, 3, rows).round(3),
            "dose": [f"{n} mg" for n in random.integers(5, 60, rows)],
            "stage": random.choice(list(STAGES.values()), rows),
            "smoking": random.choice(["current", "former", "never"], rows),
            "zip": random.choice(["02116", "10001", "94110"], rows),
            "bp": [f"{random.integers(100, 180)}/{random.integers(60, 99)}" for _ in range(rows)],
            "admitted": admitted,
            "left": admitted + pd.to_timedelta(random.integers(1, 30, rows), "D"),
        }
    )


def as_text(rows):
    return rows.assign(**{name: rows[name].dt.strftime("%d/%m/%Y") for name in DATES}).astype(str)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    study, random = Study(tmp_path_factory.mktemp("reading")), np.random.default_rng(0)
    as_text(patients(random, 200)).assign(y=random.integers(0, 2, 200)).to_csv(
        path := study.folder / "t.csv", index=False
    )
    derive = {
        "stay": "date_diff('day', admitted, \"left\")",
        "smokes": "smoking = 'current'",
        "decade": "age // 10",
    }
    dataset = {"path": path, "target": "y", "derive": derive, "drop": "smoking"}
    suite = {"datasets": {"d": dataset}, "matrix": {"model": "logistic"}}
    quiet = {"jobs": 1, "progress": False}
    return bench.run(suite, warehouse=study.warehouse, **quiet).export(config="logistic", **quiet)


def risks(model, source):
    return model.predict_table(source).predictions["probability"].to_numpy()


@pytest.mark.parametrize("seed", range(4))
def test_a_row_is_scored_alike_alone_and_among_any_others(model, tmp_path, seed):
    random = np.random.default_rng(seed)
    rows = as_text(patients(random, 40))
    for name, cells in ODD.items():
        rows.loc[random.choice(40, len(cells), replace=False), name] = cells

    def scored(chosen):
        rows.iloc[chosen].to_csv(tmp_path / "new.csv", index=False)
        return risks(model, tmp_path / "new.csv")

    together = scored(np.arange(40))
    assert 5 < np.isnan(together).sum() < 20
    for size in (1, 1, 1, 1, 5, 20):
        chosen = random.choice(40, size, replace=False)
        np.testing.assert_allclose(scored(chosen), together[chosen], atol=1e-12)


@pytest.mark.parametrize(("seed", "size"), [(0, 1), (1, 3), (2, 30)])
def test_a_row_is_scored_alike_in_any_format(model, tmp_path, seed, size):
    rows = patients(np.random.default_rng(seed), size)
    coded = rows.assign(stage=rows["stage"].map({label: code for code, label in STAGES.items()}))
    writers = {
        "a.csv": lambda path: as_text(rows).to_csv(path, index=False),
        "b.csv": lambda path: rows.to_csv(path, index=False, sep=";", decimal=","),
        "c.parquet": rows.astype({"creatinine": "float32", "zip": int}).to_parquet,
        "d.xlsx": lambda path: pl.from_pandas(rows).write_excel(path),
        "e.sav": lambda path: pyreadstat.write_sav(coded, path, variable_value_labels=labels),
        "f.dta": lambda path: pyreadstat.write_dta(coded, path, variable_value_labels=labels),
        "g.xpt": lambda path: pyreadstat.write_xport(rows, path),
    }
    expected, labels = risks(model, rows), {"stage": STAGES}
    assert not np.isnan(expected).any()
    for name, write in writers.items():
        write(tmp_path / name)
        np.testing.assert_allclose(
            risks(model, tmp_path / name), expected, atol=1e-12, err_msg=name
        )
