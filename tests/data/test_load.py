import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer

from bench.data.load import Absent, load_table
from bench.errors import SuiteError
from bench.suite.load import load_suite


def table_of(**dataset):
    return load_table(load_suite({"datasets": {"d": dataset}, "matrix": {"model": "knn"}}), "d")


def names(table):
    return [feature.name for feature in table.features]


def test_the_builtin_tables_are_what_the_rule_gives_from_scikit_learn():
    values, benign = load_breast_cancer(return_X_y=True)
    whole = table_of(builtin="breast_cancer")
    assert np.array_equal(whole.values, values)
    assert np.array_equal(whole.outcome.y, 1 - benign)
    malignant = np.flatnonzero(benign == 0)
    rows = sorted([*np.flatnonzero(benign), *(malignant[k * 212 // 51] for k in range(51))])
    thinned = table_of(builtin="breast_cancer_thinned")
    assert np.array_equal(thinned.values, values[rows])
    assert np.array_equal(thinned.outcome.y, 1 - benign[rows])
    assert (thinned.outcome.y.mean(), thinned.outcome.outputs) == (0.125, ("benign", "malignant"))


def test_a_table_holds_what_pandas_reads(load, cohort, tmp_path):
    table = load({**cohort, "sex": [1, 2] * 60})
    frame = pd.read_csv(tmp_path / "table.csv")
    frame["smoker"] = frame["smoker"] == "Yes"
    assert np.array_equal(table.outcome.y, frame.pop("y"))
    assert np.array_equal(table.values, frame.to_numpy(float))
    assert [f.kind for f in table.features] == ["number", "number", "category", "binary"]
    assert table.values.flags.c_contiguous
    assert table.groups is None


def test_names_match_regardless_of_spaces_and_case_and_a_slip_gets_the_nearest(load, refusal):
    content = "AGE ,X,LUNG_CANCER \n1,2,YES\n3,1,NO\n"
    assert names(load(content, target=" lung_cancer", drop="x", where='"AGE " > 0')) == ["AGE"]
    assert refusal(content, target="LungCancer") == (
        'suite: datasets.d.target: no column "LungCancer". Did you mean "LUNG_CANCER"?'
    )


@pytest.mark.parametrize("key", ["drop", "keep", "categorical", "group", "site", "time", "where"])
def test_an_unknown_column_is_refused_at_its_key(refusal, cohort, key):
    assert f'datasets.d.{key}: no column "agee". Did you mean "age"?' in refusal(
        cohort, **{key: "agee"}
    )


@pytest.mark.parametrize(
    ("labels", "positive", "classes"),
    [
        (["1", "0"], None, ("0", "1")),
        (["Yes", "No"], None, ("No", "Yes")),
        (["TRUE", "FALSE"], None, ("false", "true")),
        (["0.0", "1.0"], 0, ("1", "0")),
        (["ill", "well"], "ILL", ("well", "ill")),
        (["yes", "no"], True, ("no", "yes")),
    ],
)
def test_the_positive_class_is_second(load, labels, positive, classes):
    table = load({"x": [1, 2], "y": labels}, positive=positive)
    assert (table.outcome.outputs, table.outcome.y.tolist()) == (classes, [1, 0])


def test_more_than_two_classes_are_sorted(load):
    table = load({"x": [1, 2, 3], "y": [10, 2, 0]})
    assert (table.outcome.outputs, table.outcome.y.tolist()) == (("0", "2", "10"), [2, 1, 0])


@pytest.mark.parametrize(
    ("labels", "keys", "message"),
    [
        ([1, 2], {}, "Say which is the positive class"),
        (["ill", "well"], {"positive": "il"}, 'Did you mean "ill"?'),
        ([0, 1, 2], {"positive": 1}, "has 3 classes"),
        (["yes", "no", "Y"], {}, "writes two classes in 3 ways"),
        ([1, 1], {}, "Two classes are needed"),
        (list(range(40)), {}, "over the limit"),
        ([0, 1, 1, "x"], {}, 'row 5, column "y"'),
        (["", "?"], {}, "empty in every row"),
    ],
)
def test_an_unclear_outcome_is_refused(refusal, labels, keys, message):
    assert message in refusal({"x": [1] * len(labels), "y": labels}, **keys)


def test_rows_without_an_outcome_are_left_out_and_counted(load, found):
    table = load({"x": [1, "lost", 3, 4], "y": [0, "", "NA", 1]})
    assert table.row_ids.tolist() == [0, 3]
    assert "Left out 2 rows" in found(table, "no_outcome")["y"]


def test_missing_can_be_set_for_one_column_or_all(load, cells):
    columns = {"a": [0, 9, 3], "b": [0, 9, 3], "y": ["no", "yes", "no"]}
    table = load(columns, missing={"a": 0, "*": [9]})
    assert (cells(table, "a"), cells(table, "b")) == ([None, None, 3], [0, None, 3])
    assert cells(load(columns, missing=[9]), "a") == [0, None, 3]


def test_a_stray_cell_is_cured_in_each_way_that_its_message_offers(load, refusal, cells):
    columns = {"x": [10, 2, "3a"], "z": [1, 2, 3], "y": [0, 1, 0]}
    assert 'missing = { "x" = ["3a"] }' in refusal(columns)
    assert cells(load(columns, missing={"x": ["3a"]}), "x") == [10, 2, None]
    assert cells(load(columns, categorical="x"), "x") == ["10", "2", "3a"]
    assert names(load(columns, drop="x")) == ["z"]
    assert 'row 4, column "x"' in refusal(columns, where="x > 2")


def test_steps_go_missing_then_derive_then_where_then_drop(load, cells):
    columns = {"age": [0, 70, 30, 65], "sex": ["M", "f", "F", "F"], "y": [0, 1, 0, 1]}
    table = load(
        columns,
        missing={"age": [0]},
        derive={"old": "age >= 60", "decade": "age // 10", "third": "decade / 3"},
        where="old IS NOT NULL AND sex = 'f' AND row_id < 3",
        drop=["age", "sex"],
    )
    assert table.row_ids.tolist() == [1, 2]
    assert table.values.tolist() == [[1, 7, 7 / 3], [0, 3, 1]]


@pytest.mark.parametrize(
    ("sql", "expected"),
    [("a / b", 3.5), ("a // b", 3), ("a % b", 1), ("a / b > 1", 1), ("7 / (a / (b % 3))", 2)],
)
def test_a_division_by_zero_is_missing(load, sql, expected):
    columns = {"a": [7, 0, 5, 7], "b": [2, 0, 0, 2], "y": [0, 1, 0, 1]}
    table = load(columns, derive={"z": sql}, drop=["a", "b"], keep="z")
    np.testing.assert_equal(table.values[:, 0], [expected, np.nan, np.nan, expected])


def test_what_a_target_is_derived_from_is_no_feature(load, refusal, cohort):
    derive = {"high": "marker > 5", "ill": "high AND y = 1", "twice": "marker * 2", "sq": "age^2"}
    assert names(load(cohort, derive=derive, target="ill")) == ["age", "smoker", "sq"]
    assert "cannot be a feature" in refusal(cohort, derive=derive, target="ill", keep="marker")


@pytest.mark.parametrize(
    "sql",
    [
        "x - avg(x) OVER ()",
        "avg(y) OVER (PARTITION BY ward)",
        "lag(x) OVER (PARTITION BY who) + rank() OVER (ORDER BY x)",
    ],
)
@pytest.mark.parametrize("keys", [{}, {"group": "who"}])
def test_a_window_in_derive_may_not_reach_other_patients(refusal, sql, keys):
    columns = {"x": [1, 2, 4], "who": ["a", "a", "b"], "ward": [1, 1, 1], "y": [0, 1, 0]}
    refused = refusal(columns, derive={"z": sql}, keep="z", **keys)
    assert "datasets.d.derive.z: a window" in refused


def test_a_window_may_stay_within_a_group_or_pick_rows(load, cells):
    columns = {"x": [1, 5, 4, 6], "who": ["a", "a", "b", "b"], "y": [0, 1, 1, 0]}
    change = "x - first(x) OVER (PARTITION BY Who ORDER BY row_id)"
    assert cells(load(columns, group="who", derive={"z": change}), "z") == [0, 4, 0, 2]
    first = "row_number() OVER (PARTITION BY who ORDER BY row_id) = 1"
    assert load(columns, where=first).row_ids.tolist() == [0, 2]


def test_folds_that_are_patients_do_not_keep_their_identifiers(load, cohort):
    table = load({**cohort, "mrn": [f"SECRET{n // 12}" for n in range(120)]}, fold_column="mrn")
    assert table.folds.codes.tolist() == [n // 12 for n in range(120)]
    assert "SECRET" not in repr(table)


def test_sql_reads_no_file_and_runs_no_statement(refusal, cohort, tmp_path):
    secret, made = tmp_path / "secret.csv", tmp_path / "made.csv"
    secret.write_text("a\n1\n")
    for sql in (
        f"(SELECT a FROM '{secret}')",
        f"1) FROM read_csv('{secret}') WHERE (true",
        f"1); COPY (SELECT 1) TO '{made}'; SELECT (1",
        "COLUMNS('y')",
        "unnest([1, 2])",
        "age >",
    ):
        assert "datasets.d.derive.z: " in refusal(cohort, derive={"z": sql})
    assert not made.exists()


def test_where_must_be_a_condition_that_some_row_meets(refusal, cohort):
    assert "true or false" in refusal(cohort, where="age")
    assert "no row meets" in refusal(cohort, where="age > 200")


def test_subgroups_are_masks_of_the_kept_rows(load, cohort):
    table = load(cohort, where="age > 30", drop="age", subgroups={"old": "age >= 60"})
    assert table.subgroups["old"].tolist() == [age >= 60 for age in cohort["age"] if age > 30]


def test_group_site_time_and_fold_columns_are_no_features(load):
    columns = {
        "x": [1, 2, 3, 4],
        "who": ["Zoe", "Al", "zoe ", "Bo"],
        "at": ["B", "A", "B", "A"],
        "on": ["31/01/2020", "02/03/2019", "31/01/2020", "01/02/2020"],
        "k": [10, 2, 10, 2],
        "y": [0, 1, 1, 0],
    }
    table = load(columns, group="who", site="at", time="on", fold_column="k")
    assert names(table) == ["x"]
    assert table.groups.tolist() == table.declared_groups.tolist() == [0, 1, 0, 2]
    assert (table.sites.names, table.sites.codes.tolist()) == (("A", "B"), [1, 0, 1, 0])
    assert (table.folds.names, table.folds.codes.tolist()) == (("2", "10"), [1, 0, 1, 0])
    assert table.times.tolist() == [1, 0, 1, 2]


def test_a_group_must_be_known_and_lie_in_one_fold(refusal):
    columns = {"x": [1, 2, 3], "g": ["a", "a", "b"], "k": [0, 1, 1], "y": [0, 1, 1]}
    assert "split 1 group" in refusal(columns, group="g", fold_column="k")
    assert "first in row 3" in refusal({**columns, "g": ["a", "", "b"]}, group="g")


def test_an_external_file_is_matched_by_name_and_comes_last(load, cells, found, tmp_path):
    (tmp_path / "e.csv").write_text("Y;Extra;C;X;G\nYES;1;blue;2,5;p\nno;1;RED;0;r\n;1;red;1;s\n")
    columns = {"x": [1, 2, 3], "c": ["red"] * 3, "g": ["p", "q", "q"], "y": ["no", "yes", ""]}
    keys = {
        "group": "g",
        "missing": {"x": 0},
        "derive": {"z": "x * 2"},
        "subgroups": {"s": "x > 1"},
    }
    table = load(columns, {"kind": "external"}, external=tmp_path / "e.csv", **keys)
    assert table.row_ids.tolist() == [0, 1, 3, 4]
    assert table.external.tolist() == [False, False, True, True]
    assert (table.outcome.outputs, table.outcome.y.tolist()) == (("no", "yes"), [0, 1, 1, 0])
    assert cells(table, "z") == [2, 4, 5, None]
    assert cells(table, "c") == ["red", "red", None, "red"]
    assert table.subgroups["s"].tolist() == [False, True, True, False]
    assert table.groups.tolist() == [0, 1, 0, 2]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("z,y\n1,0\n", 'no column "x"'),
        ("x,z\n1,0\n", 'no column "y"'),
        ("x,y\n1,2\n", '"y" has a category unseen'),
        ("x,y\nlow,0\n", '"x" is not a number in 1 row, first in row 2'),
    ],
)
def test_an_external_file_that_does_not_fit_is_refused(refusal, tmp_path, content, message):
    (tmp_path / "e.csv").write_text(content)
    refused = refusal({"x": [1, 2], "y": [0, 1]}, external=tmp_path / "e.csv")
    assert "datasets.d.external" in refused
    assert message in refused


def test_an_absent_file_is_a_mistake_unless_it_is_optional(tmp_path):
    (tmp_path / "lung.csv").touch()
    with pytest.raises(SuiteError, match='Did you mean "lung'):
        table_of(path=tmp_path / "lungs.csv", target="y")
    with pytest.raises(Absent, match="lungs"):
        table_of(path=tmp_path / "lungs.csv", target="y", optional=True)


@pytest.mark.parametrize(
    ("validation", "key"),
    [
        ({"folds": 1}, "validation.folds"),
        ({"kind": "holdout", "test": 2.0}, "validation.test"),
        ({"kind": "holdout", "folds": 3}, "validation"),
        ({"kind": "holdut"}, "validation.kind"),
        ({"kind": "holdout", "tset": 0.2}, "validation.tset"),
        ({"kfold": {"folds": 1}}, "validation.kfold.folds"),
    ],
)
def test_a_mistake_in_a_design_is_named_by_the_key_that_the_user_wrote(load, validation, key):
    with pytest.raises(SuiteError) as caught:
        load("x,y\n", validation)
    assert caught.value.key == key
