"""Time zones, and dates that a spreadsheet saved as day numbers."""

import numpy as np
import pandas as pd
import pytest

from bench.data.columns.new_data import read_new_rows

RANDOM = np.random.default_rng(0)
ENTRY = pd.Timestamp(1995, 1, 1) + pd.to_timedelta(RANDOM.integers(0, 9000, 40), "D")
DATES = pd.DataFrame(
    {
        "born": pd.Timestamp(1930, 1, 1) + pd.to_timedelta(RANDOM.integers(0, 9000, 40), "D"),
        "entry": ENTRY,
        "seen": ENTRY + pd.to_timedelta(RANDOM.integers(1, 900, 40), "D"),
    }
)
Y = RANDOM.integers(0, 2, 40)
DERIVE = {
    "age": "date_diff('year', born, entry)",
    "stay": "date_diff('day', entry, coalesce(seen, entry))",
}


def day_numbers(origin):
    return (DATES - pd.Timestamp(origin)).apply(lambda spans: spans.dt.days).assign(y=Y)


@pytest.mark.parametrize("as_text", [False, True])
def test_a_spreadsheets_day_numbers_are_dates_in_a_function_of_dates(load, cells, as_text):
    numbers = day_numbers("1899-12-30")
    table = load(numbers.to_csv(index=False) if as_text else numbers, derive=DERIVE)
    assert table.left_out == dict.fromkeys(DATES, "a date")
    assert cells(table, "age") == (DATES["entry"].dt.year - DATES["born"].dt.year).tolist()
    assert cells(table, "stay") == (DATES["seen"] - DATES["entry"]).dt.days.tolist()
    for new in (numbers, DATES):
        rows = read_new_rows(new, table.features, table.reading)
        np.testing.assert_array_equal(rows.values, table.values)


def test_day_numbers_of_an_unknown_origin_stop_with_a_conversion_that_works(load, refusal, cells):
    numbers = day_numbers("1960-01-01")
    message = refusal(numbers, derive=DERIVE)
    assert '"born" holds numbers, where dates are needed' in message
    assert """DATE '1899-12-30' + "born"::INTEGER""" in message
    converted = {name: f"DATE '1960-01-01' + {name}::INTEGER" for name in DATES}
    table = load(numbers, derive=converted | DERIVE)
    assert cells(table, "stay") == (DATES["seen"] - DATES["entry"]).dt.days.tolist()


def test_times_are_read_in_the_zone_of_the_training_column(load, cells):
    times = pd.date_range("2020-03-20", periods=40, freq="13h", tz="Europe/London")
    frame = pd.DataFrame({"admitted": times, "y": Y})
    table = load(frame, derive={"hour": "hour(admitted)"})
    assert cells(table, "hour") == times.hour.tolist()
    for new in (times, times.tz_convert("Asia/Tokyo"), times.tz_localize(None)):
        for form in (new, new.astype(str)):
            rows = read_new_rows(frame.assign(admitted=form), table.features, table.reading)
            np.testing.assert_array_equal(rows.values, table.values)
