import csv
import io
import json
from datetime import date
from decimal import Decimal

import pytest

from bench.report.document.tables import FORMATS, Tabular, render

TABLE = Tabular(["name", "score"], [("a|b", 1 / 3), ("肺癌", None), ("=1+1", -12)])


def test_a_terminal_table_lines_up_wide_characters_and_numbers():
    assert render(TABLE, "table").splitlines() == [
        "name     score",
        "----  --------",
        "a|b   0.333333",
        "肺癌",
        "=1+1       -12",
    ]


def test_markdown_keeps_a_bar_inside_its_cell():
    assert render(TABLE, "markdown").splitlines()[1:3] == ["| --- | --: |", r"| a\|b | 0.333333 |"]


def test_latex_is_a_booktabs_tabular():
    lines = render(TABLE, "latex").splitlines()
    assert lines[:2] == [r"\begin{tabular}{lr}", r"\toprule"]
    assert r"a\textbar{}b & 0.333333 \\" in lines


def test_csv_keeps_every_digit_and_line_break_and_runs_no_formula():
    table = Tabular(["a", "=b"], [('x,"\r\ny\r', -1 / 3), ("=1+1", None)])
    assert list(csv.reader(io.StringIO(render(table, "csv"), newline=""))) == [
        ["a", "'=b"],
        ['x,"\r\ny\r', repr(-1 / 3)],
        ["'=1+1", ""],
    ]


def test_json_is_strict_and_loses_no_column():
    row = (float("nan"), Decimal("1.5"), date(2020, 1, 2), [float("inf"), {"k": 1}])
    found = json.loads(render(Tabular(["a", "a", "a_1", "b"], [row, row]), "json"))
    assert found == 2 * [{"a": None, "a_2": 1.5, "a_1": "2020-01-02", "b": [None, {"k": 1}]}]


@pytest.mark.parametrize("format", FORMATS)
def test_no_rows_give_a_header_or_an_empty_list(format):
    found = render(Tabular(["name"], iter([])), format)
    assert json.loads(found) == [] if format == "json" else "name" in found
