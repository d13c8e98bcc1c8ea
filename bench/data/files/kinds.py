"""What kind of file this is, and how large a file of that kind may be."""

import zipfile
from pathlib import Path, PurePath

from bench.data.faults import MOST_BYTES, MOST_WORKBOOK_BYTES, DataError

MOST_UNPACKED_BYTES = 1_000_000_000
START_BYTES = 512
_BY_FIRST_BYTES: dict[str, bytes | tuple[bytes, ...]] = {
    "zip archive": (b"PK\x03\x04", b"PK\x05\x06"),
    "gzip file": b"\x1f\x8b",
    "bzip2 file": b"BZh",
    "xz file": b"\xfd7zXZ\x00",
    "workbook": b"\xd0\xcf\x11\xe0",
    "Parquet file": b"PAR1",
    "SPSS file": (b"$FL2", b"$FL3"),
    "SAS file": bytes(12) + b"\xc2\xea\x81\x60",
    "SAS transport file": b"HEADER RECORD*******LIB",
    "R file": (b"RDX2\n", b"RDX3\n", b"X\n\x00\x00\x00"),
}
_BY_SUFFIX = {".dta": "Stata file", ".arff": "ARFF file", ".parquet": "Parquet file"} | (
    dict.fromkeys((".rds", ".rda", ".rdata"), "R file")
)
_NO_TABLES = (b"%PDF", b"\x89PNG", b"\xff\xd8\xff", b"SQLi", b"7z\xbc\xaf", b"Rar!\x1a")
# The reader of R files makes several Python objects of each text cell.
_MOST_BYTES = {"workbook": MOST_WORKBOOK_BYTES, "R file": 50_000_000}


def kind_of_start(start: bytes, name: str) -> str:
    """Return the kind of a file from its first bytes, or else from its name."""
    if not start:
        raise DataError("the file is empty. Export it again.")
    if start.startswith(_NO_TABLES) or start[257:263] in (b"ustar\x00", b"ustar "):
        raise DataError("not a table in a known format. Unpack it, or save it as CSV or .xlsx.")
    kinds = (kind for kind, first in _BY_FIRST_BYTES.items() if start.startswith(first))
    return next(kinds, _BY_SUFFIX.get(PurePath(name).suffix.lower(), "text file"))


def kind_of(path: Path) -> str:
    """Return the kind of a file, and refuse one that is too large."""
    if not path.is_file():
        raise DataError("not a file. Name the file that holds the table.")
    with path.open("rb") as file:
        kind = kind_of_start(file.read(START_BYTES), path.name)
    if kind == "zip archive" and _is_workbook(path):
        kind = "workbook"
    check_size(path.stat().st_size, most_bytes(kind), f"this {kind}")
    return kind


def _is_workbook(path: Path) -> bool:
    if not zipfile.is_zipfile(path):  # Cut short. Only the name tells what it was.
        return path.suffix.lower() != ".zip"
    with zipfile.ZipFile(path) as archive:
        return any(name.startswith(("xl/", "content.xml")) for name in archive.namelist())


def most_bytes(kind: str) -> int:
    return _MOST_BYTES.get(kind, MOST_BYTES)


def check_size(size: int, limit: int, what: str) -> None:
    if size > limit:
        raise DataError(
            f"{what} is over the limit of {limit / 1e6:,.0f} MB. "
            "Keep only the rows and columns you need, and save them as Parquet."
        )
