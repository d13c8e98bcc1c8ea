"""Stock DuckDB clients, without our package: the installed one, and an old one in a process."""

import os
import pickle
import subprocess
import sys
from functools import cache

import duckdb
import pytest

SERVE = """
import duckdb, pickle, sys
assert duckdb.__version__.startswith("1."), duckdb.__version__
while sys.stdin.buffer.peek(1):
    setup, sql = pickle.load(sys.stdin.buffer)
    try:
        with duckdb.connect(config={"autoinstall_known_extensions": False}) as connection:
            connection.execute("SET enable_progress_bar = false")
            rows = connection.execute(setup).execute(sql).fetchall()
            answer = [column[0] for column in connection.description], rows
    except duckdb.Error as error:
        answer = str(error)
    pickle.dump(answer, sys.stdout.buffer)
    sys.stdout.flush()
"""


def ask(client, path, sql, use=True):
    """The rows of a query, as dicts. The file is attached as `other`."""
    setup = f"ATTACH '{path}' AS other (READ_ONLY);" + ("USE other" if use else "")
    if client == "installed":
        with duckdb.connect(config={"autoinstall_known_extensions": False}) as connection:
            rows = connection.execute(setup).execute(sql).fetchall()
            names = [column[0] for column in connection.description]
    else:
        server = _old_client()
        pickle.dump((setup, sql), server.stdin)
        server.stdin.flush()
        if isinstance(answer := pickle.load(server.stdout), str):
            raise duckdb.Error(answer)
        names, rows = answer
    return [dict(zip(names, row, strict=True)) for row in rows]


@cache
def _old_client():
    """It ends with the tests, when its input closes."""
    if not (folder := os.environ.get("BENCH_OLD_DUCKDB")):
        pytest.skip("set BENCH_OLD_DUCKDB to a folder with DuckDB 1.3")
    return subprocess.Popen(
        [sys.executable, "-c", SERVE],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=os.environ | {"PYTHONPATH": folder},
    )
