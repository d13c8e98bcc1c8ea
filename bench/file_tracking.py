"""Tracks the files that a user's own step opens, so that its fits are not reused after one changes.

Python's `open` audit event shows the files that Python code opens. It does not show what native
code, another process or an environment variable gives a step. For those, `engine/reuse.py`
computes a stored fit again and compares the predictions.
"""

import hashlib
import os
import stat
import sys
import sysconfig
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache, lru_cache
from importlib.util import source_from_cache
from pathlib import Path
from typing import Any, NamedTuple

_CLOCK_TICK_SECONDS = 0.02  # A file's modification time can lag this far behind the clock.


class UserStep(NamedTuple):
    """A step that runs code of the user's, or of a package that foldbench does not know."""

    key: str  # The fit store keeps the lists of files that the step has opened under this key.
    # A random name that is part of its fits' keys. A new one makes all stored fits obsolete.
    revision: str


class OpenedFile(NamedTuple):
    path: str  # As the step gave it, so a relative path follows the working directory.
    sha256: str

    @property
    def is_unchanged(self) -> bool:
        try:
            return self.sha256 == _content_hash(self.path)
        except OSError:
            return False


@dataclass
class FileLog:
    """The user steps of one job, and the files that were opened for reading while it ran."""

    steps: set[UserStep] = field(default_factory=set)
    files: set[OpenedFile] = field(default_factory=set)
    started: float = field(default_factory=time.time)


_running: list[FileLog] = []  # The log of the job that this worker is running, if any.
_hashing = threading.local()  # Hashing a file opens it, which must not be logged in turn.


@contextmanager
def file_log() -> Iterator[FileLog]:
    """Yield a log for the job that runs in the block. It stays empty unless `track` is called."""
    _running.append(log := FileLog())
    try:
        yield log
    finally:
        _running.pop()


def track(step: UserStep) -> None:
    """Log the files that the running job opens from now on. Outside a job, do nothing."""
    if _running:
        _install_audit_hook()
        _running[-1].steps.add(step)


def is_installed(path: str) -> bool:
    """Return whether a file belongs to Python itself or to an installed package."""
    return os.path.abspath(path).startswith(_install_folders(*sys.path))


@cache
def _install_folders(*import_path: str) -> tuple[str, ...]:
    folders = [Path(entry).absolute() for entry in import_path]
    installed = [
        folder
        for folder in folders
        if folder.name in ("site-packages", "dist-packages") or any(folder.glob("*.dist-info"))
    ]
    installed += [Path(sysconfig.get_path("stdlib")), Path(__file__).parent]
    return tuple(f"{folder}{os.sep}" for folder in installed)


@cache
def _install_audit_hook() -> None:
    sys.addaudithook(_on_audit_event)


def _on_audit_event(event: str, args: tuple[Any, ...]) -> None:
    if event != "open" or not _running or getattr(_hashing, "is_busy", False):
        return
    log, (path, _, flags) = _running[-1], args
    is_reading = not flags & (os.O_WRONLY | os.O_TRUNC)
    if log.steps and is_reading and not isinstance(path, int):
        _hashing.is_busy = True
        try:
            with suppress(OSError, ValueError):  # The call to `open` will report these itself.
                _log_file(log, os.fsdecode(path))
        finally:
            _hashing.is_busy = False


def _log_file(log: FileLog, path: str) -> None:
    # A package's version stands for its files, and the kernel's files change all the time.
    if is_installed(path) or path.startswith(("/proc/", "/sys/")):
        return
    if Path(path).parent.name == "__pycache__":
        path = source_from_cache(path)
    status = os.stat(path)
    is_own_output = status.st_mtime > log.started - _CLOCK_TICK_SECONDS  # Such as a checkpoint.
    if stat.S_ISREG(status.st_mode) and not is_own_output:
        log.files.add(OpenedFile(path, _content_hash(path)))


def _content_hash(path: str) -> str:
    status = os.stat(path)
    if not stat.S_ISREG(status.st_mode):  # Reading a pipe could wait for ever.
        return ""
    return _cached_hash(path, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


@lru_cache(maxsize=4096)
def _cached_hash(path: str, *file_status: int) -> str:
    """Return a file's SHA-256. It is computed again only when the file's status has changed."""
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
