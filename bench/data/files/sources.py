"""Where a data set's file is."""

import hashlib
import os
from pathlib import Path

from bench.data.faults import Absent, DataError
from bench.errors import shell_word, suggest
from bench.folders import cache_folder
from bench.suite.schema import Suite


def download_folder() -> Path:
    if folder := os.environ.get("BENCH_DATA"):
        return Path(folder).expanduser()
    return cache_folder()


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def local_file(suite: Suite, name: str, key: str) -> Path:
    """Return the file that the key "path" or "external" names."""
    spec = suite.datasets[name]
    path = suite.origin.folder / os.path.expanduser(str(getattr(spec, key)))
    if os.path.exists(path):
        return path
    if spec.optional:
        raise Absent(f'data set "{name}" is absent. Put its file at {path}')
    nearby = os.listdir(path.parent) if os.path.isdir(path.parent) else []
    cure = suggest(path.name, sorted(nearby)) if nearby else ""
    raise DataError(f"no file {path}. Paths start from the suite's folder. {cure}".strip(), key)


def downloaded_file(suite: Suite, name: str) -> Path:
    path = download_folder() / str(suite.datasets[name].file)
    if not os.path.exists(path):
        raise Absent(
            f"{path.name} is not downloaded. "
            f"Get it with: bench fetch {shell_word(suite.origin.source)}"
        )
    return path


def verify(path: Path, pinned: str) -> str:
    if (sha256 := sha256_of(path)) != pinned.lower():
        raise DataError(
            f"{path} is not the pinned file: its SHA-256 is {sha256}. "
            "Move it away and get the pinned one, or correct `sha256`.",
            "sha256",
        )
    return sha256
