import pickle

import numpy as np
import pandas as pd
import pytest

from bench.data.columns.conform import read_new_rows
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
    assert [(f.kind, f.feature) for f in rows.findings] == [("unseen_category", "stage")]
    assert "in 1 row" in rows.findings[0].message


def test_an_absent_column_is_refused_by_the_name_that_the_file_needs(read):
    with pytest.raises(BenchError, match=r'"code".*Did you mean "codes"'):
        read("dose,stage,codes\n1,2,A\n")
    rows = read("dose,stage\n1,2\n", allow_absent=True)
    assert np.isnan(rows.values[0, 3])
    assert [(f.kind, f.feature) for f in rows.findings] == [("missing_column", "first")]


def test_text_in_a_column_of_numbers_is_refused(read):
    with pytest.raises(BenchError, match='row 2, column "dose": "high"'):
        read("dose,stage,code\nhigh,2,A\n")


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


def test_a_declared_decimal_mark_yields_to_what_the_new_file_shows(load, tmp_path):
    table = load("x;z;y\n1.234;1;0\n950;2;1\n", decimal=",")
    for rows, expected in (("1.234,0.5", [1.234, 0.5]), ("1.234,7", [1234, 7])):
        (tmp_path / "new.csv").write_text(f"x,z\n{rows}\n")
        new = read_new_rows(tmp_path / "new.csv", table.features, table.reading)
        assert new.values.tolist() == [expected]
