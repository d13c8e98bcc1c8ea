"""Unpack the one table inside a .zip, .gz, .bz2 or .xz file."""

import bz2
import gzip
import lzma
import re
import zipfile
from pathlib import Path, PurePosixPath
from typing import Any

from bench.data.errors import DataError, quoted
from bench.data.files.kinds import (
    MAX_UNPACKED_BYTES,
    START_BYTES,
    check_size,
    kind_of_start,
    max_bytes,
)
from bench.errors import counted

_OPENERS: dict[str, Any] = {"gzip file": gzip.open, "bzip2 file": bz2.open, "xz file": lzma.open}
PACKED = ("zip archive", *_OPENERS)
# Folders, hidden files, and the documents that come with a table.
_NO_TABLE = re.compile(r"(?i)/$|(^|/)(\.[^/]*|(readme|licen[cs]e)[^/]*)$|\.(pdf|docx?|md|html?)$")


def unpack(path: Path, kind: str, folder: Path) -> Path:
    """Write the packed file into `folder`, and return its path."""
    if kind in _OPENERS:
        with _OPENERS[kind](path) as stream:
            # R compresses its files without adding a suffix.
            return _copy(stream, re.sub(r"(?i)\.(gz|bz2|xz)$", "", path.name), 0, folder)
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if not _NO_TABLE.search(name)]
        if len(names) != 1:
            found = f"{counted(len(names), 'file')} ({quoted(names)})" if names else "no table"
            raise DataError(f"the archive holds {found}. Unpack it, and name the table's file.")
        with archive.open(names[0]) as stream:
            return _copy(stream, names[0], archive.getinfo(names[0]).file_size, folder)


def _copy(stream: Any, name: str, stated_size: int, folder: Path) -> Path:
    """Write the stream to a file in `folder`, and stop as soon as it is over the size limit."""
    block = stream.read(START_BYTES)
    kind = kind_of_start(block, name)
    limit = min(max_bytes(kind), MAX_UNPACKED_BYTES)
    # A name from an archive is not trusted as a path, so only its suffix is kept.
    path = folder / ("table" + re.sub(r"[^\w.]", "", PurePosixPath(name).suffix[:10]))
    with path.open("wb") as file:
        while block:
            check_size(max(stated_size, file.tell() + len(block)), limit, f"the unpacked {kind}")
            file.write(block)
            block = stream.read(1 << 20)
    return path
