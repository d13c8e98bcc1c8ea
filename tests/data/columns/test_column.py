import datetime

import numpy as np
import polars as pl
import pytest

from bench.data.columns.inference import Rules, infer_column
from bench.data.columns.numbers import Marks
from bench.data.columns.parser import FileSettings, read_column

GAPS = ["", " ", "?", "NA", "N/A", "n/a", "#N/A", "#DIV/0!", "#VALUE!", "NaN", "NULL", "."]


def typed(cells, **rules):
    return infer_column(pl.Series(cells), Rules("x", **rules), np.arange(len(cells)) + 2)


@pytest.mark.parametrize("seed", range(20))
def test_numbers_parse_to_pythons_floats_however_they_are_dressed(seed):
    random = np.random.default_rng(seed)
    numbers = (random.normal(size=200) * 10.0 ** random.integers(-20, 12, 200)).tolist()
    cells = [repr(number) for number in numbers]
    if seed % 2:
        cells = [cell.replace(".", ",") for cell in cells]
    for at in random.choice(200, seed * 3, replace=False):
        if random.random() < 0.5:
            cells[at], numbers[at] = str(random.choice(GAPS)), None
        else:
            cells[at] = random.choice([" ", "\t", "\xa0", "<", ">= "]) + cells[at] + "\t"
    column = typed(cells)
    assert (column.kind, column.error) == ("number", None)
    assert column.values.to_list() == numbers


@pytest.mark.parametrize("seed", range(20))
def test_one_stray_cell_anywhere_is_named_and_makes_no_categories(seed):
    random = np.random.default_rng(seed)
    rows = int(random.integers(2, 3000))
    cells = random.integers(0, random.choice([2, 5, 1000]), rows).astype(str).tolist()
    at = int(random.integers(rows))
    cells[at] = stray = str(random.choice(["see note", "12a", "None", "inf", "1..2", "-", "10³"]))
    assert f'row {at + 2}, column "x": "{stray}" is not a number' in str(typed(cells).error)
    assert typed(cells, missing=(stray,)).values.null_count() == 1


@pytest.mark.parametrize("seed", range(10))
def test_spellings_of_a_category_merge_whatever_the_order_of_rows(seed):
    random = np.random.default_rng(seed)
    truth = random.choice(["Yes", "No", "None", "Not known"], 300).tolist()
    slips = [str.upper, str.lower, " {} ".format, "{}.".format, "{}\x00".format]
    cells = [random.choice(slips)(word) if random.random() < 0.2 else word for word in truth]
    assert typed(cells).values.to_list() == truth
    assert typed(cells[::-1]).values.to_list() == truth[::-1]


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["50"] * 30_000 + ["50.7"], [50] * 30_000 + [50.7]),
        ([">5000.00", "<0.6", "≤2", "3"], [5000, 0.6, 2, 3]),
        (["1,234.5", "2,000", "12"], [1234.5, 2000, 12]),
        (["1.234,5", "2.000", "12"], [1234.5, 2000, 12]),
        (["1\xa0234,5", "1'000"], [1234.5, 1000]),
        (["1,234", "0,5"], [1.234, 0.5]),
        (["1.234", "2.500"], [1.234, 2.5]),
        (["1,5", "2.5"], [1.5, 2.5]),
        (["−1", "１２"], [-1, 12]),
        ([f"{n} mg" for n in range(12)], list(range(12))),
    ],
)
def test_written_numbers_get_their_value(cells, numbers):
    assert typed(cells).values.to_list() == numbers


def test_an_unclear_mark_is_settled_by_the_file_or_the_suite_and_never_guessed():
    assert "decimal" in str(typed(["1,234", "950"]).error)
    assert "decimal" in str(typed(["1.234", "950"], marks=Marks(commas=True)).error)
    assert typed(["1,234"], marks=Marks(commas=True)).values.item() == 1.234
    assert typed(["1,234"], marks=Marks(points=True)).values.item() == 1234
    assert typed(["1,234"], marks=Marks(declared=".")).values.item() == 1234
    assert typed(["1.234"], marks=Marks(declared=",")).values.item() == 1234


def test_mixed_units_are_not_read_as_one_scale():
    cells = [f"{n} mg" for n in range(12)] + ["1 g"]
    assert "is not a number" in str(typed(cells).error)


@pytest.mark.parametrize(
    "cells",
    [
        ["F", "F"],
        ["None", "Mild"],
        ["<50", ">=50"],
        ["<40", "40-49", "50-59", ">60"],
        ["20s", "30s"],
        ["AA", "Aa", "aa"],
        ["-", "+", "++"],
        ["12345678901234567890", "12345678901234567891"],
    ],
)
def test_real_categories_stay_as_they_are(cells):
    column = typed(cells)
    assert (column.kind, column.error, column.values.to_list()) == ("text", None, cells)


def test_a_missing_code_matches_however_the_number_is_written():
    assert typed(["0", "0.0", "0,0", "7"], missing=("0",)).values.to_list() == [None] * 3 + [7]


@pytest.mark.parametrize(
    "form",
    [
        "%Y-%m-%d %H:%M",
        "%Y/%m/%dT%H:%M:%SZ",
        "%d/%m/%Y %H:%M",
        "%m/%d/%y %I:%M %p",
        "%d.%m.%Y %H:%M",
        "%d %B %Y %H:%M",
        "%d-%b-%y %H:%M",
        "%b %d, %Y %H:%M",
    ],
)
def test_dates_are_read_in_the_usual_forms(form):
    moments = [datetime.datetime(2024, 1, 31, 0, 5), datetime.datetime(2023, 2, 3, 17, 30)]
    assert typed([moment.strftime(form) for moment in moments]).values.to_list() == moments


def test_a_year_of_two_digits_is_not_decades_ahead():
    dates = typed(["13/02/55", "01/02/24", "13/02/2055"]).values
    assert dates.dt.year().to_list() == [1955, 2024, 2055]


def test_day_and_month_are_not_guessed():
    cells = ["01/02/2024", "03/04/2024"]
    assert "day_first" in str(typed(cells).error)
    assert typed(cells, day_first=False).values[0] == datetime.datetime(2024, 1, 2)


@pytest.mark.parametrize(
    "codes", [["02116", "10001", "94110"], ["008.45", "038.9", "250.00", "250.0", "V45.81"]]
)
def test_zero_padded_codes_are_categories_in_their_own_spelling(load, cells, codes):
    table = load({"code": codes * 4, "y": [0, 1] * 2 * len(codes)}, keep="code")
    assert cells(table, "code") == codes * 4


@pytest.mark.parametrize("numbers", [["07", "7", "45"], ["05.3", "12.1"], ["0", "0.5", "10"]])
def test_a_leading_zero_alone_makes_no_code(numbers):
    assert typed(numbers).values.to_list() == list(map(float, numbers))


def test_declared_categories_keep_their_spelling_and_are_numbers_in_sql(load, cells):
    columns = {"item": ["1.1", "1.10", "2.50", "0.5"] * 2, "y": [0, 1, 1, 0, 1, 0, 0, 1]}
    table = load(columns, categorical="item", where="item > 1")
    assert cells(table, "item") == ["1.1", "1.10", "2.50"] * 2


def test_single_precision_keeps_the_number_that_was_typed(load, cells):
    frame = pl.DataFrame({"hba1c": pl.Series([5.6, 5.7, 6.1], dtype=pl.Float32), "y": [0, 0, 1]})
    assert cells(load(frame, where="hba1c >= 5.7"), "hba1c") == [5.7, 6.1]


def test_a_blood_pressure_is_two_numbers(load, refusal, cohort, cells):
    random = np.random.default_rng(0)
    upper, lower = random.integers(100, 180, 120).tolist(), random.integers(60, 99, 120).tolist()
    cohort["BP"] = [f"{a}/{b}" for a, b in zip(upper, lower, strict=True)]
    table = load(cohort, derive={"pulse": "BP_1 - BP_2"})
    assert (cells(table, "BP_1"), cells(table, "BP_2")) == (upper, lower)
    assert cells(table, "pulse") == np.subtract(upper, lower).tolist()
    assert len(load(cohort, drop="BP").features) == 3
    cohort["BP"][5] = "refused"
    assert 'row 7, column "BP": "refused" is not two numbers' in refusal(cohort)
    assert cells(load(cohort, missing="refused"), "BP_2")[5] is None


def test_checked_is_the_positive_class(load, cohort):
    cohort["y"] = ["Checked", "Checked", "Unchecked"] * 40
    assert load(cohort).outcome.outputs == ("Unchecked", "Checked")


@pytest.mark.parametrize("mark", ["[Not Available]", "[Unknown]", "[Not Applicable]", "'--"])
def test_the_marks_of_tcga_are_missing_values(mark):
    assert typed(["61", mark, "4.5"]).values.to_list() == [61, None, 4.5]
    assert typed(["MALE", mark]).values.to_list() == ["MALE", None]


def test_a_follow_up_with_leading_zeros_is_a_number(load, timed, tmp_path):
    days = timed.pop("days")
    keys, padded = {"follow_up": "fu", "horizon": 365}, timed | {"fu": [f"{x:05.0f}" for x in days]}
    pl.DataFrame(padded).write_csv(tmp_path / "e.csv")
    table = load(padded, external=tmp_path / "e.csv", **keys)
    assert table.outcome.follow_up.tolist() == days.tolist() * 2


def test_a_padded_follow_up_does_not_pass_for_a_category_or_a_patient(refusal, timed):
    timed["Survival months"] = [f"{day // 30:04.0f}" for day in timed.pop("days")]
    message = refusal(timed)
    assert '"Survival months"' in message and "follow-up" in message


@pytest.mark.parametrize("seed", range(5))
def test_a_training_column_read_again_by_its_description_is_unchanged(seed):
    random = np.random.default_rng(seed)
    pools = [
        ["1", "12", "950"], ["0.5", "-3.1"], ["0,5"], ["1.234"], ["22,500"], ["1.234,5"],
        ["1,234.5"], ["<5", ">= 0,3"], ["NA", " ", "-99"], ["007", "038.9"], ["Yes", "No"],
        ["true", "FALSE"], ["01/02/2024", "13/02/2024"], [f"{n} mg" for n in range(14)],
    ]  # fmt: skip
    compared = 0
    for _ in range(30):
        pool = [cell for at in random.choice(len(pools), 3) for cell in pools[at]]
        cells = random.choice(pool[: random.integers(1, len(pool) + 1)], 60).tolist()
        marks = Marks([None, ".", ","][random.integers(3)], *(random.random(3) < 0.4).tolist())
        column = typed(cells, marks=marks, missing=("-99",))
        if column.error is None:
            about = column.description
            again = read_column(pl.Series(cells), about, FileSettings(about.decimal))
            assert again.values.to_list() == column.values.to_list() and not again.issues
            compared += 1
    assert compared >= 10


def test_a_column_that_mixes_decimal_marks_reads_both_as_decimal():
    assert typed(["1.234", "1,234", "0.5", "0,5"]).values.to_list() == [1.234, 1.234, 0.5, 0.5]
