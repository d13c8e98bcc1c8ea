from functools import partial

import pytest

from tests.warehouse.clients import ask


@pytest.fixture(params=["installed", "old"])
def stock(request):
    """`stock(path, sql)` gives rows as dicts, once for each DuckDB client."""
    return partial(ask, request.param)
