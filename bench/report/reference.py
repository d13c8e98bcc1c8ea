"""The views and macros of a warehouse, described by their own comments.

`python -m bench.report.reference docs/views.md` writes the page.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from duckdb import DuckDBPyConnection

from bench.report.document.tables import Tabular, render
from bench.report.document.text import markdown
from bench.report.rows import Row, fetch, grouped, tabular
from bench.warehouse.create import create
from bench.warehouse.file import read

COMMAND = "python -m bench.report.reference docs/views.md"
KEYS = (
    "run_id", "suite", "latest", "dataset", "leaky", "validation", "config", "imputer", "outliers",
    "scaler", "selector", "resampler", "model", "calibration", "threshold",
)  # fmt: skip
KEY_SETS = {"KEY": KEYS, "BOARD": KEYS[:6], "DATA": KEYS[:5]}

_ENTRIES = """
FROM (
    SELECT view_name AS name, 'view' AS kind, comment FROM duckdb_views() WHERE NOT internal
    UNION ALL
    SELECT
        function_name || '(' || array_to_string(parameters, ', ') || ')',
        replace(function_type, '_', ' '), comment
    FROM duckdb_functions() WHERE NOT internal
)
WHERE NOT starts_with(name, '_')
ORDER BY kind DESC, name
"""
_COLUMNS = """
SELECT table_name, column_name AS name, data_type AS type, comment
FROM duckdb_columns() WHERE NOT internal ORDER BY table_name, column_index
"""


def entries(connection: DuckDBPyConnection) -> list[Row]:
    """Return the name, kind and comment of each public view and macro."""
    return fetch(connection, _ENTRIES)


def columns(connection: DuckDBPyConnection) -> dict[str, list[Row]]:
    """Return the name, type and comment of each view's columns."""
    return {
        view: [Row(name=row.name, type=row.type, comment=row.comment) for row in rows]
        for view, rows in grouped(fetch(connection, _COLUMNS), "table_name").items()
    }


def page() -> str:
    with TemporaryDirectory() as folder:
        create(path := Path(folder, "empty.duckdb"))
        with read(path) as connection:
            listed, of_view = entries(connection), columns(connection)
    views = [entry for entry in listed if entry.kind == "view"]
    macros = [(entry.name, entry.comment) for entry in listed if entry.kind != "view"]
    keys = [column for column in of_view["predictions"] if column.name in KEYS]
    parts = [
        "# Views and macros",
        f"`{COMMAND}` writes this page from the comments in the warehouse. "
        "`bench sql --views` shows the same, and [sql.md](sql.md) has examples.",
        " · ".join(f"[{view.name}](#{view.name})" for view in views) + " · [macros](#macros)",
        "## Keys",
        f"KEY stands for all these columns. BOARD is {', '.join(KEY_SETS['BOARD'])}. "
        "DATA is BOARD without validation.",
        render(tabular(keys), "markdown"),
        *(part for view in views for part in _section(view, of_view[view.name])),
        "## Macros",
        render(Tabular(["macro", "comment"], macros), "markdown"),
    ]
    return "\n\n".join(part.rstrip() for part in parts) + "\n"


def _section(view: Row, columns: list[Row]) -> list[str]:
    names = {column.name for column in columns}
    for label, keys in KEY_SETS.items():
        if names.issuperset(keys):
            others = [column for column in columns if column.name not in keys]
            columns = [Row(name=label, type="", comment="See Keys."), *others]
            break
    return [f"## {view.name}", markdown(view.comment or ""), render(tabular(columns), "markdown")]


if __name__ == "__main__":
    Path(sys.argv[1]).write_text(page(), encoding="utf-8")
