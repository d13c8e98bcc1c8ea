import pickle
import re
import tomllib
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from bench.data.columns.new_data import read_new_rows
from bench.data.columns.numbers import is_far
from bench.data.table import Description, Feature, Reading
from bench.errors import BenchError

TRAINING = {
    "id": [1, 2, 3, 4],
    "dose": [1.5, 0, 2.5, 4],
    "stage": ["01", "2", "3a", "3b"],
    "code": ["A1", "B7", "C2", "15"],
    "grade": [0, 1, 2, 0],
}
KEYS = {
    "missing": {"dose": [0], "grade": [9]},
    "derive": {"y": "grade > 0", "half": "dose // 2", "first": "left(code, 1)"},
    "drop": ["id", "code"],
    "categorical": "stage",
}


@pytest.fixture
def table(load):
    return load(TRAINING, **KEYS)


@pytest.fixture
def read(table, tmp_path):
    def read(source, **options):
        if isinstance(source, str):
            (tmp_path / "new.csv").write_text(source)
            source = tmp_path / "new.csv"
        return read_new_rows(
            source, table.features, pickle.loads(pickle.dumps(table.reading)), **options
        )

    return read


def test_the_training_rows_read_again_give_the_same_values(table, read, tmp_path):
    for source in (tmp_path / "table.csv", pd.DataFrame(TRAINING)):
        rows = read(source)
        np.testing.assert_array_equal(rows.values, table.values)
        assert (rows.row_ids.tolist(), rows.findings) == ([0, 1, 2, 3], ())


def test_a_row_alone_is_read_as_it_was_among_the_others(table, read):
    for at in range(4):
        dose, stage, code = (TRAINING[name][at] for name in ("dose", "stage", "code"))
        rows = read(f"CODE;extra;Stage ;dose\n{code};x;{stage.upper()};{dose}\n")
        np.testing.assert_array_equal(rows.values, table.values[[at]])


def test_an_unseen_category_is_missing_and_reported(read):
    rows = read("dose,stage,code\n1,4,A\n1,,A\n")
    assert np.isnan(rows.values[:, 1]).all()
    assert [(d.kind, d.column) for d in rows.issues] == [("unseen_category", "stage")]
    assert rows.has_issue.tolist() == [True, False]


def test_an_absent_column_is_refused_by_the_name_that_the_file_needs(read):
    with pytest.raises(BenchError, match=r'"code".*Did you mean "codes"'):
        read("dose,stage,codes\n1,2,A\n")
    rows = read("dose,stage\n1,2\n", allow_absent=True)
    assert np.isnan(rows.values[0, 3])
    assert [(f.kind, f.feature) for f in rows.findings] == [("missing_column", "first")]


def test_text_in_a_column_of_numbers_is_an_issue_of_its_row_alone(read):
    rows = read("dose,stage,code\nhigh,2,A\n2,2,A\n")
    assert [(d.column, d.what) for d in rows.issues] == [("dose", "is not a number")]
    assert rows.has_issue.tolist() == [True, False]


def test_an_array_holds_the_features_in_order(table, read):
    rows = read(np.array([[0, "3A", 0.5, "B"], [2.5, 2, None, "A"]], dtype=object))
    np.testing.assert_array_equal(rows.values, [[np.nan, 2, 0.5, 2], [2.5, 1, np.nan, 1]])
    with pytest.raises(BenchError, match="rows of 4 features"):
        read(np.zeros((2, 3)))


def test_a_tables_own_values_pass_through_when_its_categories_are_words(load, cohort):
    table = load(cohort)
    assert np.array_equal(
        read_new_rows(table.values, table.features, table.reading).values, table.values
    )


def test_derived_columns_of_one_row_keep_their_training_types(load):
    frame = pd.DataFrame(
        {
            "dose": ["5 mg", "7 mg", "9"],
            "born": ["1950-01-31", "1990-06-01", None],
            "lab": [">5", "2", "3"],
            "y": [0, 1, 0],
        }
    )
    derive = {
        "dose": "replace(dose, ' mg', '')",
        "twice": "dose * 2",
        "band": "CASE WHEN year(born) < 1970 THEN '>=50' ELSE '<50' END",
        "lab": "lab > 2",
    }
    table = load(frame, derive=derive)
    np.testing.assert_array_equal(table.values, [[5, 1, 10, 1], [7, 0, 14, 0], [9, 1, 18, 0]])
    for at in range(3):
        rows = read_new_rows(frame.iloc[[at]], table.features, table.reading)
        np.testing.assert_array_equal(rows.values, table.values[[at]])


@pytest.fixture
def later(tmp_path):
    """Reads text as new rows for a table. Gives each row's values, or why it cannot be scored."""

    def later(table, text, recode=None, **reading):
        (tmp_path / "new.csv").write_text(text)
        settings = replace(table.reading, **reading)
        rows = read_new_rows(tmp_path / "new.csv", table.features, settings, recode=recode)
        found = rows.values.tolist()
        for issue in rows.issues:
            for at in np.flatnonzero(issue.rows):
                found[at] = issue.what
        return found

    return later


def test_another_decimal_mark_never_turns_one_usable_value_into_another(load, later):
    large = load("x;z;y\n1.234;1;0\n950;3;1\n", decimal=",")
    assert later(large, "x,z\n1.234,2\n") == [[1234, 2]]
    assert "--decimal" in later(large, "x,z\n1.234,2\n950.5,2\n")[0]
    assert later(large, "x,z\n1.234,2\n950.5,2\n", decimal=",") == [[1234, 2], [950.5, 2]]
    counts = load("x,z,y\n900,1,0\n400000,3,1\n")
    assert later(counts, "x;z\n123.456;1,5\n") == [[123_456, 1.5]]
    assert "thousands mark" in later(counts, "x,z\n123.456,2\n")[0]
    small = load("x,z,y\n0.5,1,0\n2.25,3,1\n")
    assert later(small, "x;z\n1,234;2\n") == [[1.234, 2]]
    assert later(small, 'x,z\n"1,234",2\n') == later(small, 'x,z\n"1,234","2,5"\n')
    assert "--decimal" in later(small, 'x,z\n"1,234",2\n')[0]
    assert later(small, 'x,z\n"1,234",2\n', decimal=",") == [[1.234, 2]]


@pytest.mark.parametrize("span", ["-3;3", "0.5;2.25", "900;400000", "0;5000", "0,5;2,25"])
def test_the_quick_reading_of_plain_numbers_equals_the_careful_one(load, later, monkeypatch, span):
    low, high = span.split(";")
    table = load(f"x;z;y\n{low};1;0\n{high};3;1\n")
    cells = ["1.234", "0.123", "-1.500", "123.456", "950.125", "1200.000"]
    files = [
        f"x{s}z\n{cell}{s}2\n{more}" for s in ",;" for cell in cells for more in ("", f"1.5{s}2")
    ]
    quick = [later(table, file) for file in files]
    monkeypatch.setattr("bench.data.columns.parser._quick_numbers", lambda *_: None)
    assert quick == [later(table, file) for file in files]


@pytest.mark.parametrize("training", ["0.5;2.25", "0.5;5000", "900;400000", "0,5;5000", "0,5;2,25"])
@pytest.mark.parametrize("separator", ";\t")
def test_no_other_row_settles_a_number(load, later, training, separator):
    table = load("x\tz\ty\n{}\t1\t0\n{}\t3\t1\n".format(*training.split(";")))
    for cell in ("1,234", "1.234"):
        text = f"x;z\n{cell};2\n".replace(";", separator)
        alone = later(table, text)[0]
        for proof in ("1,5", "1.5", "1,234.5", "1.234,5"):
            among = later(table, f"{text}{proof}{separator}{proof}\n")[0]
            assert among == alone or "--decimal" in among, (cell, proof)


def test_no_other_row_settles_the_order_of_a_date(load, later):
    dates = {"a": ["2024-01-13", "2024-02-01", "2024-12-01"], "y": [0, 1, 0]}
    keys = {"derive": {"month": "month(a)"}}
    table, text = (
        load(dates, **keys),
        "a,z\n01/02/2024,0\n13/03/2024,0\n04/13/2024,0\n14/03/2024,0\n",
    )
    ambiguous, *others = later(table, text)
    assert "--day-first" in ambiguous
    assert others == [[3], [4], [3]]
    assert later(table, text, day_first=True)[0] == [2]
    assert later(load(dates, day_first=True, **keys), text)[0] == [2]


def test_dates_are_read_in_the_training_order(load, later):
    dates = {"a": ["13/01/2024", "01/02/2024"], "b": ["20/01/2024", "21/03/2024"], "y": [0, 1]}
    table = load(dates, derive={"stay": "date_diff('day', a, b)"})
    assert later(table, "a,b\n01/03/2024,04/03/2024\n") == [[3]]
    assert later(table, "a,b\n45352,04/03/2024\n") == [[3]]  # A spreadsheet's 1 March.
    american = "a,b\n03/01/2024,03/04/2024\n03/20/2024,03/25/2024\n"
    assert all(isinstance(row, str) for row in later(table, american))
    assert later(table, american, day_first=False) == [[3], [5]]


def test_a_unit_is_that_of_training_in_however_few_rows(load, later):
    table = load({"dose": [f"{n} mg" for n in range(12)], "y": [0, 1] * 6}, keep="dose")
    assert later(table, "dose,z\n5 MG,0\n7,0\n<1 mg,0\n1 g,0\n") == [
        [5],
        [7],
        [1],
        "has another unit than mg",
    ]


def test_a_column_that_only_feeds_derive_is_checked_too(load, later, cohort):
    derive = {"smokes": "smoker = 'Yes' OR smoker = 'Daily'", "old": "age > 60"}
    table = load(cohort, derive=derive, drop=["smoker", "age", "marker"])
    assert later(table, "smoker,age\nYES.,70\nNo,30\nDaily,30\nCurrent,30\nNo,7000\n,\nNo,\n")[
        :5
    ] == [
        [1, 1],
        [0, 0],
        [1, 0],
        "has a category unseen in training",
        "is far outside the training range",
    ]


def test_a_fraction_in_one_row_leaves_the_others_whole(load, later, cohort):
    table = load(cohort, derive={"decade": "age // 10"}, drop=["smoker", "age", "marker"])
    assert later(table, "age,z\n47,0\n52.5,0\n") == [[4], [5.25]]


@pytest.mark.parametrize(
    ("span", "usual", "absurd"),
    [
        ((150, 200), [120, 215], [1.75, 1750]),  # Height
        ((50, 190), [25, 600], [5.5, 80_000]),  # Glucose
        ((35, 41), [30, 43], [98.6]),  # Temperature
        ((1, 4), [0, 9], [999, -99]),  # A count
        ((2018, 2020), [2035], [19]),  # A year
    ],
)
def test_only_absurd_values_are_far(span, usual, absurd):
    assert not is_far(np.array(usual), span).any()
    assert is_far(np.array(absurd), span).all()


@pytest.fixture
def external(load, cohort, tmp_path):
    """Loads the cohort, with its own rows as the external file after some changes."""

    def external(changes, **keys):
        pd.DataFrame(cohort | changes).to_csv(tmp_path / "e.csv", index=False)
        return load(cohort, external=tmp_path / "e.csv", **keys)

    return external


def test_unfit_cells_of_an_external_file_are_imputed_and_counted(external, cohort, found):
    table = external({"smoker": ["Pipe", *cohort["smoker"][1:]], "age": [*cohort["age"][:-1], 5e4]})
    expected = table.values[:120].copy()
    expected[0, 2] = expected[-1, 0] = np.nan
    np.testing.assert_array_equal(table.values[120:], expected)
    assert "in 1 row" in found(table, "unseen_category")["smoker"]
    assert "in 1 row" in found(table, "far_outside")["age"]


def test_a_recoded_external_column_stops_with_a_mapping_that_works(external, cohort):
    changes = {"smoker": [cell[0] for cell in cohort["smoker"]]}
    with pytest.raises(BenchError) as caught:
        external(changes)
    table = external(changes, **tomllib.loads(re.search("recode = .*}", str(caught.value))[0]))
    np.testing.assert_array_equal(table.values[120:], table.values[:120])


def test_recode_applies_to_the_site_and_the_group(external, cohort):
    cohort |= {"site": ["North", "South"] * 60, "who": list(range(120))}
    changes = {"site": ["N", "South"] * 60, "who": ["x7", *range(200, 319)]}
    recode = {"site": {"N": "North"}, "who": {"x7": 7}}
    table = external(changes, site="site", group="who", recode=recode)
    assert table.sites.names == ("North", "South")
    assert table.sites.codes[120:].tolist() == [0, 1] * 60
    assert table.declared_groups[120] == table.declared_groups[7]


def test_recode_of_the_fold_column_is_refused(external, cohort):
    cohort["fold"] = [0, 1] * 60
    with pytest.raises(BenchError, match=r'recode: "fold" is not read'):
        external({}, fold_column="fold", recode={"fold": {"2": 1}})


def test_codes_that_are_one_off_are_recoded(load, cohort, tmp_path):
    cohort["sex"] = [1, 2, 2] * 40
    (tmp_path / "e.csv").write_text("age,marker,smoker,sex,y\n50,5,No,0,0\n50,5,No,1,1\n")
    with pytest.raises(BenchError, match='"0" = "1", "1" = "2"'):
        load(cohort, external=tmp_path / "e.csv")
    table = load(cohort, external=tmp_path / "e.csv", recode={"sex": {"0": 1, "1": 2}})
    assert table.values[120:, 3].tolist() == [1, 2]


def test_an_external_file_loses_no_row_to_a_cell_that_does_not_fit(external, cohort):
    changes = {"smoker": ["Y", *cohort["smoker"][1:]]}
    for keys in ({"where": "smoker = 'Yes'"}, {"derive": {"y": "smoker = 'Yes'"}}):
        with pytest.raises(BenchError, match='"smoker" has a category unseen'):
            external(changes, **keys)
    table = external(changes, where="smoker = 'Yes'", recode={"smoker": {"Y": "Yes"}})
    assert table.row_ids[table.external][0] == 120


def test_an_external_column_in_another_unit_stops(external, cohort):
    with pytest.raises(BenchError, match=r'"age" is far outside.*unit'):
        external({"age": [365 * age for age in cohort["age"]]})


def test_infinity_in_a_frame_is_no_gap(load, cohort):
    table = load(cohort)
    frame = pd.DataFrame({"age": [np.inf, np.nan], "marker": 5, "smoker": "No"})
    assert read_new_rows(frame, table.features, table.reading).has_issue.tolist() == [True, False]


def test_an_array_holds_a_date_as_days(load):
    table = load({"seen": ["1970-01-11", "2024-01-31"], "y": [0, 1]}, keep="seen")
    assert read_new_rows([[10]], table.features, table.reading).values.tolist() == [[10]]


def test_a_missing_code_in_the_external_file_alone_stops_the_run(external, cohort):
    changes = {"marker": [-9] * 8 + cohort["marker"][8:]}
    with pytest.raises(BenchError, match="code for a missing value"):
        external(changes)
    assert np.isnan(external(changes, missing=-9).values[120:128, 1]).all()


def test_a_category_of_a_stored_model_is_never_a_missing_value():
    about = Description("stage", "text", levels=("I", "[Not Available]"))
    features = [Feature("stage", "category", about.levels)]
    frame = pd.DataFrame({"stage": about.levels})
    assert read_new_rows(frame, features, Reading(columns=(about,))).values.tolist() == [[0], [1]]
