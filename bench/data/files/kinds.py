"""Detect a file's format, and check its size against that format's limit."""

import re
import zipfile
from pathlib import Path, PurePath

from bench.data.errors import MAX_BYTES, MAX_WORKBOOK_BYTES, DataError

MAX_UNPACKED_BYTES = 1_000_000_000
START_BYTES = 512
# Each signature is long enough that no column's name, such as PAR1, matches it.
_SIGNATURES = {
    "zip archive": rb"PK(\x03\x04|\x05\x06)",
    "gzip file": rb"\x1f\x8b",
    "bzip2 file": rb"BZh[1-9](1AY&SY|\x17rE8P)",
    "xz file": rb"\xfd7zXZ\x00",
    "workbook": rb"\xd0\xcf\x11\xe0",
    "Parquet file": rb"PAR1\x15",
    "SPSS file": rb"\$FL[23]",
    "SAS file": rb"\x00{12}\xc2\xea\x81\x60",
    "SAS transport file": rb"HEADER RECORD\*{7}LIB",
    "R file": rb"RDX[23]\n|X\n\x00\x00\x00",
    "ARFF file": rb"(?i)(\xef\xbb\xbf)?(%.*\n|\s)*@relation\s",
}
_BY_SUFFIX = {".dta": "Stata file", ".arff": "ARFF file", ".parquet": "Parquet file"} | (
    dict.fromkeys((".rds", ".rda", ".rdata"), "R file")
)
_NO_TABLES = (b"%PDF", b"\x89PNG", b"\xff\xd8\xff", b"SQLite f", b"7z\xbc\xaf", b"Rar!\x1a")
# The reader of R files makes several Python objects of each text cell.
_MAX_BYTES_BY_KIND = {"workbook": MAX_WORKBOOK_BYTES, "R file": 50_000_000}


def kind_of_start(start: bytes, name: str) -> str:
    """Return the kind of a file from its first bytes, or else from its name."""
    if not start:
        raise DataError("the file is empty. Export it again.")
    if start.startswith(_NO_TABLES) or start[257:263] in (b"ustar\x00", b"ustar "):
        raise DataError("not a table in a known format. Unpack it, or save it as CSV or .xlsx.")
    kinds = (kind for kind, signature in _SIGNATURES.items() if re.match(signature, start))
    return next(kinds, _BY_SUFFIX.get(PurePath(name).suffix.lower(), "text file"))


def kind_of(path: Path) -> str:
    """Return the kind of a file, and refuse one that is too large."""
    if not path.is_file():
        raise DataError("not a file. Name the file that holds the table.")
    with path.open("rb") as file:
        kind = kind_of_start(file.read(START_BYTES), path.name)
    if kind == "zip archive" and _is_workbook(path):
        kind = "workbook"
    check_size(path.stat().st_size, max_bytes(kind), f"this {kind}")
    return kind


def _is_workbook(path: Path) -> bool:
    if not zipfile.is_zipfile(path):  # The file is truncated, so only its name tells what it was.
        return path.suffix.lower() != ".zip"
    with zipfile.ZipFile(path) as archive:
        return any(name.startswith(("xl/", "content.xml")) for name in archive.namelist())


def max_bytes(kind: str) -> int:
    return _MAX_BYTES_BY_KIND.get(kind, MAX_BYTES)


def check_size(size: int, limit: int, what: str) -> None:
    """Refuse a file of more than `limit` bytes. `what` names it in the message."""
    if size > limit:
        raise DataError(
            f"{what} is over the limit of {limit / 1e6:,.0f} MB. "
            "Keep only the rows and columns you need, and save them as Parquet."
        )
