"""The views and macros of a warehouse, described by their own comments.

`python -m bench.report.reference docs/views.md` writes the page.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from bench.report.document.tables import Tabular, render
from bench.report.document.text import markdown
from bench.report.rows import tabular
from bench.results.views import Definition, ViewColumn, read_definitions, read_view_columns
from bench.warehouse.create import create
from bench.warehouse.file import read

COMMAND = "python -m bench.report.reference docs/views.md"
KEYS = (
    "run_id", "suite", "latest", "dataset", "leaky", "validation", "config", "imputer", "outliers",
    "scaler", "selector", "resampler", "model", "calibration", "threshold",
)  # fmt: skip
KEY_SETS = {"KEY": KEYS, "BOARD": KEYS[:6], "DATA": KEYS[:5]}


def page() -> str:
    """Return the text of docs/views.md."""
    with TemporaryDirectory() as folder:
        create(path := Path(folder, "empty.duckdb"))
        with read(path) as connection:
            listed, of_view = read_definitions(connection), read_view_columns(connection)
    views = [entry for entry in listed if entry.kind == "view"]
    macros = [(entry.name, entry.comment) for entry in listed if entry.kind != "view"]
    keys = [column for column in of_view["predictions"] if column.name in KEYS]
    parts = [
        "# Views and macros",
        f"`{COMMAND}` writes this page from the comments in the warehouse. "
        "`bench sql --views` shows the same, and [SQL](sql.md#sql) has examples.",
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


def _section(view: Definition, columns: list[ViewColumn]) -> list[str]:
    names = {column.name for column in columns}
    for label, keys in KEY_SETS.items():
        if names.issuperset(keys):
            others = [column for column in columns if column.name not in keys]
            columns = [ViewColumn(label, "", "See Keys."), *others]
            break
    return [f"## {view.name}", markdown(view.comment or ""), render(tabular(columns), "markdown")]


if __name__ == "__main__":
    Path(sys.argv[1]).write_text(page(), encoding="utf-8")
