"""SPSS, Stata and SAS files, whose columns have codes and labels."""

from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import pyreadstat
import pytest

from bench.data import errors
from bench.data.columns.new_data import read_new_rows
from bench.data.files.formats import read_cells
from bench.data.table import Reading

RANDOM = np.random.default_rng(0)
CODES = pd.DataFrame(
    {
        "stage": RANDOM.integers(1, 4, 90),
        "pain": RANDOM.integers(0, 11, 90),
        "sbp": [9999, -9, *RANDOM.integers(100, 160, 88)],
        "y": RANDOM.integers(1, 3, 90),
    }
)
LABELS = {
    "stage": {1: "Early", 2: "Middle", 3: "Late"},
    "pain": {0: "None", 10: "Worst"},
    "sbp": {9999: "Missing", -9: "Don't know"},
    "y": {1: "Alive", 2: "Dead"},
}
STAGES = CODES["stage"].map(LABELS["stage"]).tolist()


@pytest.fixture(params=["sav", "dta"])
def write(request, tmp_path):
    def write(frame=CODES, labels=LABELS, name="t"):
        path = tmp_path / f"{name}.{request.param}"
        writer = getattr(pyreadstat, f"write_{request.param}")
        writer(frame, path, variable_value_labels=labels, column_labels={"sbp": "Systolic, mmHg"})
        return path

    return write


def test_labels_make_categories_scales_and_gaps(load, write, cells):
    table = load(write(), positive="Dead")
    assert cells(table, "stage") == STAGES
    assert cells(table, "pain") == CODES["pain"].tolist()
    assert cells(table, "sbp") == [None, None, *CODES["sbp"][2:]]
    assert {c.name: c.label for c in table.reading.columns}["sbp"] == "Systolic, mmHg"


@pytest.mark.parametrize(("dead", "late"), [(2, 3), ("dead", "Late")])
def test_positive_and_missing_take_a_code_or_a_label(load, write, cells, dead, late):
    table = load(write(), positive=dead, missing={"stage": late})
    assert table.outcome.outputs == ("Alive", "Dead")
    assert cells(table, "stage") == [None if stage == "Late" else stage for stage in STAGES]


@pytest.mark.parametrize(
    ("where", "query"),
    [
        ("stage >= 2", "stage >= 2"),
        ("stage IN ('middle', 'Late')", "stage >= 2"),
        ("stage = 1 OR stage = 'Late'", "stage != 2"),
        ("stage * 2 + pain > 8", "stage * 2 + pain > 8"),
        ("left(stage, 1) = 'L'", "stage == 3"),
        ("pain = 'Worst' OR pain BETWEEN 1 AND 3", "pain == 10 or 1 <= pain <= 3"),
    ],
)
def test_sql_takes_a_code_or_a_label(load, write, where, query):
    table = load(write(), positive=2, where=where)
    assert table.row_ids.tolist() == CODES.query(query).index.tolist()


def test_an_unlabelled_code_in_an_external_file_changes_only_its_own_row(load, write, found):
    changed = CODES.assign(stage=[9, *CODES["stage"][1:]])
    table = load(write(), positive=2, external=write(changed, name="e"))
    assert np.isnan(table.values[90, 0]) and "stage" in found(table, "unseen_category")
    np.testing.assert_array_equal(table.values[91:], table.values[1:90])


def test_new_rows_may_hold_codes_labels_or_other_codes_for_the_labels(load, write):
    table = load(write(), positive=2, derive={"late": "stage > 2"})
    renumbered = LABELS | {"stage": {3: "Early", 2: "Middle", 1: "Late"}}
    labelled = CODES.assign(stage=STAGES, pain=CODES["pain"].replace(10, "Worst"))
    for source in (CODES, labelled, write(CODES.assign(stage=4 - CODES["stage"]), renumbered, "n")):
        rows = read_new_rows(source, table.features, table.reading)
        np.testing.assert_array_equal(rows.values, table.values)
        assert not rows.issues


def test_a_code_that_spss_declares_missing_is_missing_in_a_later_csv(load, tmp_path):
    frame = CODES.assign(sbp=[888, *CODES["sbp"][2:], 120])
    pyreadstat.write_sav(frame, tmp_path / "t.sav", missing_ranges={"sbp": [888]})
    table = load(tmp_path / "t.sav", positive=2)
    assert np.isnan(read_new_rows(frame, table.features, table.reading).values[0, 2])


def test_a_stata_float_is_the_number_that_was_typed(load, tmp_path, cells):
    frame = pd.DataFrame({"hba1c": np.float32([5.6, 5.7, 6.1]), "y": [0, 0, 1]})
    frame.to_stata(tmp_path / "t.dta", write_index=False)
    assert cells(load(tmp_path / "t.dta", where="hba1c >= 5.7"), "hba1c") == [5.7, 6.1]


def test_a_sas_transport_file_is_read_within_the_limit(load, refusal, tmp_path, cells, monkeypatch):
    pyreadstat.write_xport(CODES.drop(columns="sbp"), path := tmp_path / "t.xpt")
    assert cells(load(path, positive=2), "pain") == CODES["pain"].tolist()
    monkeypatch.setattr(errors, "MAX_CELLS", 100)
    monkeypatch.setattr("bench.data.files.labelled.from_frame", None)
    assert "over the limit" in refusal(path)


def test_both_sas_formats_give_the_same_cells(shared_data):
    native, transport = (
        read_cells(shared_data / "formats" / f"sample.{suffix}", Reading())
        for suffix in ("sas7bdat", "xpt")
    )
    assert native.take("mynum").to_list() == transport.take("MYNUM").to_list()
    assert len(native.lines) == 5


MOMENT = datetime(2021, 8, 17, 13, 45)
DAY = datetime(2021, 8, 17)
SINCE_1960, SINCE_1582 = MOMENT - datetime(1960, 1, 1), MOMENT - datetime(1582, 10, 14)
STORED_TIMES = {
    "dta": [
        *((form, SINCE_1960.days, DAY) for form in ("%td", "%tdnn/dd/CCYY", "%-tdD_m_Y", "%dCY")),
        ("%tcDDmonCCYY_HH:MM", SINCE_1960.total_seconds() * 1000, MOMENT),
        ("%tcHH:MM", SINCE_1960.total_seconds() * 1000, MOMENT),
        ("%tcHH:MM:SS", 36 * 3_600_000, timedelta(hours=36)),
        ("%tw", 61 * 52 + 2, datetime(2021, 1, 15)),
        ("%tmCCYY!mNN", 61 * 12 + 7, datetime(2021, 8, 1)),
        ("%tq", -1, datetime(1959, 10, 1)),
        ("%th", 61 * 2 + 1, datetime(2021, 7, 1)),
        ("%ty", 2021, 2021),
        ("%9.0g", 22_509, 22_509),
    ],
    "sav": [
        *((form, SINCE_1582.days * 86_400, DAY) for form in ("EDATE10", "MOYR8", "QYR8")),
        ("DATETIME20", SINCE_1582.total_seconds(), MOMENT),
        ("TIME8", 36 * 3600, timedelta(hours=36)),
        ("DTIME12", 4000 * 86_400, timedelta(days=4000)),
        ("WKDAY3", 2, 2),
    ],
    "xpt": [
        *((form, SINCE_1960.days, DAY) for form in ("DATE9.", "MONYY7.", "WORDDATE18.")),
        ("DATETIME20.", SINCE_1960.total_seconds(), MOMENT),
        ("TOD8.", SINCE_1960.total_seconds(), MOMENT),
        ("TIME8.", 36 * 3600, timedelta(hours=36)),
        ("YEARGRP8.", 2, 2),
    ],
}


@pytest.mark.parametrize("suffix", STORED_TIMES)
def test_the_display_format_tells_dates_and_durations_from_numbers(tmp_path, suffix):
    forms, stored, expected = zip(*STORED_TIMES[suffix], strict=True)
    frame = pd.DataFrame([stored, [None] * len(stored), stored], dtype=float).add_prefix("c")
    writer = getattr(pyreadstat, "write_xport" if suffix == "xpt" else f"write_{suffix}")
    path = tmp_path / f"t.{suffix}"
    writer(frame, path, variable_format=dict(zip(frame, forms, strict=True)))
    cells = read_cells(path, Reading())
    assert [cells.take(name).to_list() for name in frame] == [[x, None, x] for x in expected]


def test_a_stata_date_is_no_feature_and_an_spss_duration_is_days(load, cells, tmp_path):
    frame = CODES.assign(time=CODES["pain"] * 21_600.0)
    pyreadstat.write_dta(frame, tmp_path / "t.dta", variable_format={"time": "%tdDD/NN/CCYY"})
    assert load(tmp_path / "t.dta", positive=2, drop="sbp").left_out["time"] == "a date"
    pyreadstat.write_sav(frame, tmp_path / "t.sav", variable_format={"time": "TIME8"})
    table = load(tmp_path / "t.sav", positive=2, drop="sbp")
    assert cells(table, "time") == (CODES["pain"] / 4).tolist()


def test_encoding_applies_to_stata_and_spss_files_unless_they_are_unicode(load, tmp_path):
    def frame(word):
        return pd.DataFrame({"sex": [word, "kobieta"] * 2, "y": [0, 1, 1, 0]})

    legacy = "mężczyzna".encode("cp1250")
    frame(legacy.decode("latin-1")).to_stata(tmp_path / "13.dta", version=117, write_index=False)
    frame("mężczyzna").to_stata(tmp_path / "14.dta", version=118, write_index=False)
    pyreadstat.write_sav(frame("m??czyzna"), path := tmp_path / "t.sav")
    path.write_bytes(path.read_bytes().replace(b"m??czyzn", legacy[:8]))
    for name in ("13.dta", "14.dta", "t.sav"):
        table = load(tmp_path / name, encoding="windows_1250")
        assert table.features[0].levels == ("kobieta", "mężczyzna")
    # The encoding of a training CSV says nothing about a later SPSS file.
    table = load(frame("mężczyzna").to_csv(index=False).encode("cp1250"), encoding="cp1250")
    pyreadstat.write_sav(frame("mężczyzna"), path)
    assert read_new_rows(path, table.features, table.reading).values[:, 0].tolist() == [1, 0] * 2
