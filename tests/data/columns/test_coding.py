"""The order of a feature's levels."""

import pandas as pd
import polars as pl
import pyreadstat
import pytest
import rdata

from bench.data.columns.new_data import read_new_rows

LEVELS = ["None", "Mild", "Unused", "Severe"]
PAIN = ["Severe", "Mild", "None"] * 4
FRAME = pd.DataFrame({"pain": pd.Categorical(PAIN, pd.Index(LEVELS, object)), "y": [0.0, 1.0] * 6})


def saved(form, folder):
    path = folder / f"t.{form}"
    if form in ("sav", "dta"):
        codes = FRAME.assign(pain=FRAME["pain"].cat.codes.astype(int) * 5)  # 0, 5 and 15
        labels = {"pain": {5 * at: level for at, level in reversed(list(enumerate(LEVELS)))}}
        getattr(pyreadstat, f"write_{form}")(codes, path, variable_value_labels=labels)
    elif form == "rds":
        rdata.write_rds(path, FRAME)
    elif form == "parquet":
        FRAME.to_parquet(path)
    elif form == "polars":
        return pl.DataFrame({"pain": pl.Series(PAIN, dtype=pl.Enum(LEVELS)), "y": [0, 1] * 6})
    return FRAME if form == "pandas" else path


@pytest.mark.parametrize("form", ["sav", "dta", "rds", "parquet", "pandas", "polars"])
def test_levels_keep_the_order_that_the_file_gives(load, cells, tmp_path, form):
    table = load(saved(form, tmp_path), subgroups=["pain"], where="row_id > 0")
    assert table.features[0].levels == ("None", "Mild", "Severe")
    assert list(table.subgroups) == ["pain = None", "pain = Mild", "pain = Severe"]
    assert cells(table, "pain") == PAIN[1:]
    new = read_new_rows(pl.DataFrame({"pain": ["Severe", "None"]}), table.features, table.reading)
    assert new.values.tolist() == [[2], [0]]
