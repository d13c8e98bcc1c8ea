"""Read Weka's ARFF files, and KEEL's .dat files, which add ranges and @inputs to ARFF."""

import re
from pathlib import Path

import arff
import polars as pl

from bench.data.errors import check_shape
from bench.data.files.cells import Cells, from_series
from bench.data.files.delimited import encoding_of
from bench.data.table import Reading

_DATA = re.compile(r"(?im)^[ \t]*@data\b.*")
_ATTRIBUTE = re.compile(
    r"""(?im)^[ \t]*@attribute\s+(?>'((?:\\.|[^'\\])*)'|"((?:\\.|[^"\\])*)"|([^\s{]+))"""
    r"\s*(\{.*\}|\w*)"
)
# The library refuses dates, and would round an integer attribute's fractions.
_TYPES = {"date": "string", "integer": "real"}


def read_arff(path: Path, reading: Reading) -> Cells:
    """Read an ARFF file. Its nominal attributes are categorical."""
    text = path.read_text(encoding_of(path, reading)).lstrip("\ufeff")
    head, *rows = _DATA.split(text, maxsplit=1)
    attributes = _ATTRIBUTE.findall(head)
    check_shape(text.count("\n") - head.count("\n"), len(attributes))  # Sparse rows are short.
    # The library fails on tabs, quotes and KEEL's additions, so it gets a simplified header.
    plain = [
        f"@attribute a{at} {_TYPES.get(kind.lower(), kind)}"
        for at, (*_, kind) in enumerate(attributes)
    ]
    padding = [""] * (head.count("\n") - len(plain) - 1)  # Its errors give line numbers.
    body = "".join(rows).replace("<null>", "?")  # KEEL's missing value.
    data = arff.loads("\n".join(["@relation r", *plain, *padding, "@data" + body]))["data"]
    return from_series(
        [re.sub(r"\\(.)", r"\1", "".join(name)) for *name, _ in attributes],
        [
            pl.Series([row[at] for row in data], dtype=pl.Categorical if "{" in kind else None)
            for at, (*_, kind) in enumerate(attributes)
        ],
    )
