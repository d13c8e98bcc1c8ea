"""The page's derived columns, against DuckDB's."""

from dataclasses import asdict, replace
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

from bench.data.columns.new_data import read_new_rows
from bench.data.load import load_table
from bench.data.table import Feature
from bench.errors import BenchError
from bench.export.calculator.form import plan_form
from bench.export.calculator.page import asset
from bench.suite.load import load_suite

pytestmark = pytest.mark.xdist_group("portable")

# i and j are whole, x and z are not, and each has zeros, halves and missing values.
EXPRESSIONS = [
    "x / (i / 100) ^ 2",
    "-i // 3 + i % 4 - z % 2 + x // 2",
    "i * 0.1 >= 0.3 + j * 0.2",
    "round(i * 0.15, 1) + round(x, 1) + round(z) + round(i * 5, -1) + round(i * 0.5)",
    "z::INT + (i * 0.5)::INT + round(x::NUMERIC, 2) + (i > j)::INT",
    "x::FLOAT / (abs(j) + 1)",
    "ln(z) + sqrt(i)",
    "log(abs(x) + 1) + log2(i * i + 1) + log(3, j + 9) + exp(z / 9) + cbrt(x) + pow(z, 2)",
    "floor(x) + ceil(z) * 10 + trunc(x) * 100 + sign(z) * 1000 + floor(i * 0.1)",
    "greatest(x, z, i) + least(x, j)",
    "coalesce(x, z, 7) + ifnull(nullif(i, 0), 99)",
    "CASE WHEN z / j > 1 THEN 1 WHEN z / j <= 1 THEN 2 ELSE 3 END",
    "i // j + i % j",
    "x > 0 AND i < 3 OR NOT z >= 1",
    "i NOT BETWEEN j AND 5",
    "if(i IN (1, 2, j), 1, if(i NOT IN (3, j), 2, 3))",
    "(x IS NULL)::INT + 2 * (i IS DISTINCT FROM j)::INT + 4 * ((z > 0) IS NOT TRUE)::INT",
    "x * CASE sex WHEN 'FEMALE' THEN 0.742 WHEN 'male' THEN 1 END + (x = '1.5')::INT",
    "upper(smoker) LIKE 'C%' AND treated OR stage = 3",
    "CASE WHEN x < -1 THEN 'low' WHEN x < 1 THEN smoker WHEN i > 0 THEN 'NA' ELSE 'high' END",
    "CASE WHEN lower(d19) = 'low' THEN i ELSE stage * treated::INT END",
    "date_diff('day', born, seen) + date_diff('week', seen, born) / 1000",
    "date_diff('year', born, seen) + date_diff('month', born, seen) / 1000",
    "date_sub('year', born, seen) + date_sub('months', born, seen) / 1000",
    "year(seen) + month(born) / 100 + extract(day FROM seen) / 1e4 + (seen > '2001-03-01')::INT",
    "seen::DATE - DATE '2000-01-01' + (born::DATE + 30 > seen)::INT",
    "greatest(born, seen)",
    "bp_2 + (bp_1 - bp_2) / 3",
    '"X" + pi()',
]


def cells(rows, seed):
    random = np.random.default_rng(seed)

    def dates():
        firsts = [
            date(y, m, 1) for y, m in random.integers((1999, 1), (2003, 13), (rows, 2)).tolist()
        ]
        return [first + timedelta(int(random.integers(-3, 2))) for first in firsts]

    columns = {
        "i": random.integers(-4, 12, rows),
        "j": random.integers(-2, 4, rows),
        "x": random.integers(-600, 600, rows) / 200,
        "z": random.integers(-5, 9, rows) / 2,
        "sex": random.choice(["Female", "Male"], rows),
        "smoker": random.choice(["current", "former", "never"], rows),
        "treated": random.random(rows) < 0.5,
        "stage": random.integers(1, 4, rows),
        "born": dates(),
        "seen": dates(),
        "bp": [f"{a}/{b}" for a, b in random.integers((100, 50), (190, 99), (rows, 2))],
        "note": [f"note {k}" for k in range(rows)],
    }
    series = (pl.Series(name, values) for name, values in columns.items())
    frame = pl.DataFrame([each.set(pl.Series(random.random(rows) < 0.1), None) for each in series])
    return frame.with_columns(y=random.integers(0, 2, rows))


def load(source, derive, **keys):
    dataset = {"target": "y", "derive": derive, "keep": "*", **source, **keys}
    return load_table(
        load_suite({"datasets": {"d": dataset}, "matrix": {"model": "logistic"}}), "d"
    )


@pytest.fixture(scope="module")
def table():
    derive = {f"d{k}": sql for k, sql in enumerate(EXPRESSIONS)} | {"z": "nullif(z, 0) * 2"}
    return load(
        {"data": cells(300, 0)},
        derive,
        categorical=["stage", "d11"],
        drop=["note"],
        keep=["*", "d26"],
    )


def computed(browser, form, frame):
    """The page's features for each row, or None where it has a problem."""
    given = [[None] * len(form.columns) for _ in frame.rows()]
    for field in form.fields:
        for row, cell in zip(given, frame[field.description.name], strict=True):
            if cell is not None and field.kind == "choice":
                cell = [option.lower() for option in field.options].index(str(cell).lower())
            elif cell is not None and field.kind == "pair":
                cell = int(cell.split("/")[0]) * 1000 + int(cell.split("/")[1])
            row[field.position] = (cell - date(1970, 1, 1)).days if isinstance(cell, date) else cell
    browser.get("about:blank")
    run = "return arguments[1].map(row => computeColumns(arguments[0], row).features)"
    return browser.execute_script(asset("columns.js") + run, asdict(form), given)


def assert_same(found, rows, features):
    assert [row is None for row in found] == rows.has_issue.tolist()
    values = np.array([row for row in found if row], float)
    for k, feature in enumerate(features):
        wanted = rows.values[~rows.has_issue, k]
        np.testing.assert_allclose(values[:, k], wanted, rtol=1e-12, err_msg=feature.name)
    return len(values)


def test_derived_columns_equal_duckdbs_also_with_fractions_in_whole_columns(browser, table):
    fractions = np.random.default_rng(2).choice([0, 0.5, 0.125], 600, p=[0.6, 0.2, 0.2])
    new = cells(600, 1).with_columns(i=pl.col("i") + fractions)
    rows = read_new_rows(new, table.features, table.reading)
    found = computed(browser, plan_form(table.features, table.reading), new)
    assert {f"d{k}" for k in range(len(EXPRESSIONS))} <= {each.name for each in table.features}
    assert 300 < assert_same(found, rows, table.features) < 600  # Some d0 are far outside.


def test_a_labelled_column_is_compared_by_its_codes_or_its_labels(browser, tmp_path):
    import pyreadstat

    frame = cells(60, 2).select("x", "y", pl.col("stage").cast(float))
    labels = {"stage": {1.0: "early", 2.0: "middle", 3.0: "late"}}
    pyreadstat.write_sav(frame, str(tmp_path / "t.sav"), variable_value_labels=labels)
    table = load({"path": tmp_path / "t.sav"}, {"d": "stage * x + (stage = 'Late')::INT"})
    new = frame.with_columns(pl.col("stage").replace_strict(labels["stage"])).drop_nulls("x")
    found = computed(browser, plan_form(table.features, table.reading), new)
    assert assert_same(found, read_new_rows(new, table.features, table.reading), table.features)


def with_derive(table, sql):
    reading = replace(table.reading, derive=(*table.reading.derive[:2], ("d0", sql)))
    note = replace(reading.columns[0], name="note", pair=False)
    return [Feature("d0", "number")], replace(reading, columns=(*reading.columns, note))


def test_there_is_no_value_where_duckdb_fails(browser, table):
    features, reading = with_derive(table, "(3 + ln(j / 2))::INT")
    new = pl.DataFrame({"i": [6, 6], "j": [2, 0]})
    with pytest.raises(BenchError):
        read_new_rows(new, features, reading)
    assert computed(browser, plan_form(features, reading), new) == [[3], None]


@pytest.mark.parametrize(
    ("sql", "reason"),
    [
        ("x - first(x) OVER (PARTITION BY sex)", "reads other rows"),
        ("x + random()", "random(), which may not follow from the patient's values"),
        ("date_diff('day', born, current_date)", "current_date, which may not follow"),
        ("x + row_id", "row_id, which may not follow"),
        ("gamma(x)", "gamma(x), which the page cannot compute"),
        ("length(note)", "note, which is free text"),
        ("(sex = smoker)::INT", "compares text from several columns"),
        ("length(x::TEXT)", "is converted to or from text"),
        ("year(age(seen, born))", "is an interval"),
        ("date_diff('hour', born, seen)", "which the page cannot compute"),
    ],
)
def test_any_other_derive_is_refused_with_the_reason(table, sql, reason):
    with pytest.raises(BenchError, match=r'cannot derive "d0".* in the data file') as caught:
        plan_form(*with_derive(table, sql))
    assert reason in str(caught.value)
