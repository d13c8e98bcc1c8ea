"""Turns the files under sql/ into the tables, views and macros of a warehouse.

The `--` lines directly above a CREATE are its comment. Among them, `-- name: text` describes a
column. Any other column takes its comment from a glossary.toml.
"""

import hashlib
import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from graphlib import TopologicalSorter
from pathlib import Path

from duckdb import DuckDBPyConnection

from bench.warehouse.inlining import inlined

SQL_FOLDER = Path(__file__).parent / "sql"
# N.sql changes the tables of format N - 1 into those of N. Views and macros need no migration.
MIGRATIONS = {int(path.stem): path for path in SQL_FOLDER.with_name("migrations").glob("*.sql")}
FORMAT = max(MIGRATIONS)

_CREATE = re.compile(
    r"^((?:--.*\n)*)CREATE (?:OR REPLACE )?(TABLE|VIEW|MACRO) (?:IF NOT EXISTS )?(\w+)", re.M
)
_COLUMN_NOTE = re.compile(r"([a-z_][a-z0-9_]*): (.*)")
_USE = re.compile(r"\b(?:FROM|JOIN)\s+(\w+)|(\w+)\(|'(_\w+)'")
_CTE = re.compile(r"(\w+) AS (?:NOT )?(?:MATERIALIZED )?\(")


@dataclass(frozen=True)
class Definition:
    kind: str
    name: str
    body: str  # All that follows the name.
    comment: str
    columns: dict[str, str]
    folder: str

    @property
    def uses(self) -> set[str]:
        code = re.sub("--.*", "", self.body)
        return {"".join(use) for use in _USE.findall(code)} - {*_CTE.findall(code), self.name}


def literal(text: object) -> str:
    return "'" + str(text).replace("'", "''") + "'"


@cache
def sql_digest() -> str:
    files = sorted(path for path in SQL_FOLDER.rglob("*") if path.suffix in (".sql", ".toml"))
    files += sorted(SQL_FOLDER.parents[1].glob("metrics/*.py"))  # They fill the table _metrics.
    return hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest()


@cache
def definitions() -> dict[str, Definition]:
    """Return the tables, views and macros by name, each after those that it uses."""
    found: dict[str, Definition] = {}
    for path in sorted(SQL_FOLDER.rglob("*.sql")):
        for each in _parse(path):
            if found.setdefault(each.name, each) is not each:
                raise ValueError(f"{path} creates {each.name}, and so does another file")
    graph = {name: sorted(each.uses & found.keys()) for name, each in found.items()}
    return {name: found[name] for name in TopologicalSorter(graph).static_order()}


def tables_of_runs(connection: DuckDBPyConnection) -> list[str]:
    """Return the names of foldbench's tables that have a run_id, without users' own tables."""
    query = (
        "SELECT table_name FROM duckdb_tables() JOIN duckdb_columns() USING (table_oid, table_name)"
        " WHERE column_name = 'run_id'"
    )
    return [name for (name,) in connection.execute(query).fetchall() if name in definitions()]


def install(connection: DuckDBPyConnection) -> None:
    """Create the missing tables and every view and macro. The caller holds a transaction."""
    glossary: dict[str, str] = {}
    for path in sorted(SQL_FOLDER.rglob("glossary.toml"), key=lambda p: -len(p.parts)):
        glossary |= tomllib.loads(path.read_text(encoding="utf-8"))
    formulas = {
        name: each.body
        for name, each in definitions().items()
        if (each.folder, each.kind) == ("macros", "MACRO")
    }
    comments = []
    for name, each in definitions().items():
        create = "TABLE IF NOT EXISTS" if each.kind == "TABLE" else each.kind
        body = inlined(each.body, formulas) if name in formulas else each.body
        connection.execute(f"CREATE {create} {name}{body}")
        if each.comment:
            kind = "MACRO TABLE" if re.search(r"\bAS TABLE\b", each.body) else each.kind
            comments.append(f"COMMENT ON {kind} {name} IS {literal(each.comment)}")
    columns = "SELECT table_name, column_name, comment FROM duckdb_columns() WHERE NOT internal"
    for name, column, present in connection.execute(columns).fetchall():
        if name in definitions():
            text = definitions()[name].columns.get(column) or present or glossary.get(column)
            if text != present:
                comments.append(f'COMMENT ON COLUMN {name}."{column}" IS {literal(text)}')
    connection.execute(";".join([*comments, "DELETE FROM _metrics", *_metric_inserts()]))
    connection.execute(
        f"UPDATE _warehouse SET format = {FORMAT}, sql_digest = '{sql_digest()}', "
        f"installed = {list(definitions())}"
    )


def install_one(connection: DuckDBPyConnection, name: str) -> None:
    """Create one macro or view, and all that it uses, in a database that is no warehouse."""
    needed = {name}
    for each in reversed(definitions().values()):
        if each.name in needed:
            needed |= each.uses
    for each in definitions().values():
        if each.name in needed:
            connection.execute(f"CREATE {each.kind} {each.name}{each.body}")


def _metric_inserts() -> Iterator[str]:
    from bench.metrics import HEADLINE, metrics_of  # Late, since readers need no NumPy.

    for outcome, headline in HEADLINE.items():
        rows = [
            (
                outcome, m.name, position, m.title, m.short or None, m.reads, m.best, m.lowest,
                m.highest, m.shown, headline.index(m.name) if m.name in headline else None,
                *(m.tolerated or (None, None)),
            )
            for position, m in enumerate(metrics_of(outcome).values())
        ]  # fmt: skip
        cells = (", ".join("NULL" if v is None else literal(v) for v in row) for row in rows)
        yield f"INSERT INTO _metrics VALUES ({'), ('.join(cells)})"


def _parse(path: Path) -> list[Definition]:
    pieces = _CREATE.split(path.read_text(encoding="utf-8"))[1:]
    parsed = []
    for header, kind, name, body in zip(*(pieces[i::4] for i in range(4)), strict=True):
        notes, subject = {"": ""}, ""
        for line in header.splitlines():
            line = line.removeprefix("--").strip()
            if notes[""] and (note := _COLUMN_NOTE.fullmatch(line)):
                subject, line = note.groups()
            notes[subject] = f"{notes.get(subject, '')} {line}".strip()
        parsed.append(Definition(kind, name, body, notes.pop(""), notes, path.parent.name))
    return parsed
