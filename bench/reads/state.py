"""The things that a step can read, and the present state of each."""

import hashlib
import os
import stat
import sys
from collections.abc import Sequence
from functools import lru_cache
from importlib.machinery import PathFinder
from typing import Literal, NamedTuple

from bench.arrays import digest
from bench.fingerprint import library_version

Kind = Literal[
    "file",
    "listing",
    "variable",
    "place",  # The folders that a path may have been made from.
    "installed",  # A file of an installed package, by its path inside site-packages.
    "library",
    "missing",  # A package that could not be imported.
    "untracked",  # Its name says what the step did.
]


class Read(NamedTuple):
    kind: Kind
    name: str
    state: str = ""


class OwnStep(NamedTuple):
    """A step that runs code of the user's."""

    name: str  # The key of its records in the fit store.
    # Part of its fits' keys. It names one record of reads, and is replaced when any has changed.
    epoch: str
    packages: frozenset[str]
    sent: frozenset[str]  # The modules whose text is in those keys already.


def is_unchanged(read: Read, folders: Sequence[str]) -> bool:
    return read.kind != "untracked" and read.state == state(read.kind, read.name, folders)


def state(kind: Kind, name: str, folders: Sequence[str] = ()) -> str:
    """Return a text that changes when the thing does. `folders` hold the user's modules."""
    try:
        match kind:
            case "file":
                return _content_hash(name)
            case "listing":
                return digest(sorted(os.listdir(name)))
            case "variable":
                return digest(os.environ.get(name))
            case "place":
                return digest(os.getcwd(), list(folders))
            case "installed":
                paths = (os.path.join(folder, name) for folder in sys.path)
                return _content_hash(next(filter(os.path.exists, paths), ""))
            case "library":
                return library_version(name)
            case "missing":
                found = any(finder.find_spec(name, None) for finder in sys.meta_path)
                return str(found or bool(PathFinder.find_spec(name, list(folders))))
    except (OSError, ValueError) as error:
        return type(error).__name__
    return ""


def _content_hash(path: str) -> str:
    found = os.stat(path)
    if not stat.S_ISREG(found.st_mode):
        return "folder" if stat.S_ISDIR(found.st_mode) else "device"
    return _hash(path, found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns)


@lru_cache(maxsize=4096)
def _hash(path: str, *unless_changed: int) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
