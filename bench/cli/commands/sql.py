"""`bench sql`: one query on the warehouse, which it cannot change."""

import shutil
import sys
from argparse import ArgumentParser, Namespace
from itertools import chain, islice
from pathlib import Path
from typing import Any

import duckdb
from duckdb import DuckDBPyConnection

from bench.cli import options
from bench.cli.prose import print_items
from bench.errors import BenchError, suggest
from bench.report.document.tables import Tabular, display_width, render, shown
from bench.report.document.text import printable
from bench.report.rows import tabular
from bench.results.examples import example_named, example_queries
from bench.results.picking import pick_name
from bench.results.views import read_definitions, read_view_columns
from bench.warehouse.file import read

MAX_TABLE_ROWS = 10_000
ROWS_AT_ONCE = 10_000
PREPARING = (duckdb.StatementType.CREATE, duckdb.StatementType.SET)
READ_ONLY = (
    "bench sql only reads the warehouse, and touches no other file. To save a result, "
    'add "--format csv > FILE".'
)


def configure(parser: ArgumentParser) -> None:
    source = parser.add_mutually_exclusive_group()
    source.add_argument(
        "query",
        nargs="?",
        metavar="QUERY",
        help="SQL, an example query's name, a .sql file, or - for standard input",
    )
    source.add_argument("--file", type=Path, help="read the query from this file")
    source.add_argument(
        "--views",
        nargs="?",
        const="",
        metavar="VIEW",
        help="list the views and macros with their comments, or the columns of one view",
    )
    source.add_argument(
        "--queries",
        nargs="?",
        const="",
        metavar="NAME",
        help="list the example queries, or print the SQL of one",
    )
    options.add_format(parser)
    options.add_warehouse(parser)


def execute(args: Namespace) -> int:
    if args.queries is not None:
        _show_examples(args.queries, args.format)
        return 0
    query = None if args.views is not None else _query(args)
    with read(args.warehouse) as connection:
        if query is None:
            _describe(connection, args.views, args.format)
            return 0
        try:
            _answer(connection, query, args.format)
        except duckdb.InterruptException as error:
            raise KeyboardInterrupt from error
        except duckdb.Error as error:
            raise _explained(error, query) from error
    return 0


def _query(args: Namespace) -> str:
    path, typed = args.file, str(args.file or args.query or "")
    # A file of the user's own comes before the example of that name.
    if (example := example_named(typed)) and not Path(typed).is_file():
        return example.text
    if args.query and args.query.lower().endswith(".sql") and _is_path(args.query):
        path = Path(args.query)
    if path is None and args.query is None and sys.stdin.isatty():
        raise BenchError('Give a query or a .sql file. "bench sql --views" lists what to query.')
    try:
        if path is None and args.query not in (None, "-"):
            return str(args.query.encode().decode())
        return (path.read_bytes() if path else sys.stdin.buffer.read()).decode("utf-8-sig")
    except OSError as error:
        raise BenchError(f"Cannot read the query in {path}: {error.strerror}.") from error
    except UnicodeError as error:
        raise BenchError(f"{path or 'The query'} is not UTF-8 text. Save it as UTF-8.") from error


def _is_path(typed: str) -> bool:
    return len(typed.split()) == 1 or (len(typed) < 255 and Path(typed).is_file())


def _answer(connection: DuckDBPyConnection, query: str, format: str) -> None:
    """Print a query's result. Earlier statements, such as SET VARIABLE, may prepare it."""
    statements = connection.extract_statements(query)
    if not statements:
        raise BenchError("The query is empty.")
    if any(each.type == duckdb.StatementType.SELECT for each in statements[:-1]):
        raise BenchError("There are several queries, and one result can be shown. Give only one.")
    connection.execute(query)
    if statements[-1].type in PREPARING:
        raise BenchError("The last statement gives no rows. End with a SELECT.")
    columns = [column[0] for column in connection.description]
    batches = iter(lambda: connection.fetchmany(ROWS_AT_ONCE), [])
    first = next(batches, [])  # So that an error comes before anything is printed.
    table = Tabular(columns, chain(first, chain.from_iterable(batches)))
    if format == "table" and statements[-1].type == duckdb.StatementType.EXPLAIN:
        print(*(printable(line) for _, plan in table.rows for line in plan.splitlines()), sep="\n")
    elif format == "table":
        _print_for_terminal(table)
    else:
        options.print_table(table, format)


def _print_for_terminal(table: Tabular) -> None:
    rows = list(islice(table.rows, MAX_TABLE_ROWS + 1))
    text = render(Tabular(table.columns, rows[:MAX_TABLE_ROWS]), "table")
    too_wide = display_width(text.split("\n", 2)[1]) > shutil.get_terminal_size().columns
    if rows and too_wide and sys.stdout.isatty():
        text = "\n".join(_record(table, row) for row in rows[:MAX_TABLE_ROWS])
    sys.stdout.write(text)
    if len(rows) > MAX_TABLE_ROWS:
        options.note(f"These are the first {MAX_TABLE_ROWS:,} rows. --format csv gives them all.")


def _record(table: Tabular, row: Any) -> str:
    """Write a row with one line for each column, as the table is wider than the terminal."""
    width = max(map(len, table.columns))
    cells = zip(table.columns, row, strict=True)
    return "".join(printable(f"{name:>{width}}  {shown(value)}") + "\n" for name, value in cells)


def _explained(error: duckdb.Error, query: str) -> BenchError:
    message = str(error).rstrip()
    if isinstance(error, duckdb.ParserException) and query.isidentifier():
        fix = suggest(query, example_queries())
        return BenchError(f'"{query}" is neither SQL nor the name of an example query. {fix}')
    if isinstance(error, duckdb.PermissionException) or "read-only mode" in message:
        return BenchError(READ_ONLY)
    if isinstance(error, duckdb.CatalogException):
        return BenchError(f'{message}\n"bench sql --views" lists the views.')
    return BenchError(message)


def _describe(connection: DuckDBPyConnection, view: str, format: str) -> None:
    """List the views and macros, or the columns of one view."""
    definitions = read_definitions(connection)
    table = tabular(definitions)
    if view:
        name = pick_name("view", view, [each.name for each in definitions if each.kind == "view"])
        table = tabular(read_view_columns(connection)[name])
    if format == "table":
        print_items([[f"{name} [{kind}]: {comment}" for name, kind, comment in table.rows]], format)
    else:
        options.print_table(table, format)


def _show_examples(name: str, format: str) -> None:
    """List the example queries, or print the text of one."""
    examples = example_queries()
    table = Tabular(["name", "answers"], [(each.name, each.summary) for each in examples.values()])
    if name:
        sys.stdout.write(examples[pick_name("example query", name, list(examples))].text)
    elif format == "table":
        print_items([table], format)
    else:
        options.print_table(table, format)
