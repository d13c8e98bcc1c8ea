"""A record, made in a worker, of what the jobs with a user's own step read.

Audit hooks report opened files, listed folders, processes and sockets. Python has no event for
a repeated import, a test for a file or an environment variable, so those functions are wrapped.
A worker that runs only built-in steps installs none of this.
"""

import builtins
import importlib
import os
import re
import sys
import sysconfig
import threading
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache, wraps
from importlib.machinery import ExtensionFileLoader
from importlib.util import source_from_cache
from traceback import walk_stack
from types import FrameType
from typing import Any

from bench.fingerprint import LIBRARIES
from bench.reads.state import Kind, OwnStep, Read, state

# Their versions stand for their code, and Python sees the files that they are asked to read.
_KNOWN = {*LIBRARIES, "pandas", "joblib", "threadpoolctl", "cloudpickle"}
_KNOWN |= {"sksurv", "numexpr", "ecos", "osqp"}  # scikit-survival, and what it imports.
# What these read is no input of a fit: cached bytecode, the count of cores, a warning's line.
_IGNORED_CALLERS = {
    "importlib._bootstrap", "importlib.metadata", "joblib.externals.loky.backend.context",
    "linecache", "platform", "tempfile", "threadpoolctl",
}  # fmt: skip
_UNPICKLERS = {"pickle", "cloudpickle.cloudpickle", "bench.steps.setting"}
_UNTRACKED = {
    **dict.fromkeys(
        ("subprocess.Popen", "os.system", "os.fork", "os.posix_spawn", "os.spawn"),
        "starts a process",
    ),
    **dict.fromkeys(("socket.connect", "socket.sendto"), "uses the network"),
    "sqlite3.connect": "opens a database",
    "ctypes.dlopen": "loads native code",
    "os.chdir": "changes the working directory",
}
_EVENTS = {"open", "os.listdir", "os.scandir", "os.mkdir", "ctypes.dlsym", *_UNTRACKED}
_NATIVE_READER = re.compile(r"(LGBM_|XG).*([fF]ile|URI|LoadModel)")
_INSTALLED = re.compile(r".*[/\\](?:site|dist)-packages[/\\](.+)")
_STDLIB = sys.stdlib_module_names
_SYSTEM = (sysconfig.get_path("stdlib") + os.sep, "/proc/", "/sys/")


@dataclass(eq=False)
class Record:
    steps: set[OwnStep] = field(default_factory=set)
    packages: set[str] = field(default_factory=set)
    reads: set[Read] = field(default_factory=set)
    written: set[str] = field(default_factory=set)  # Files and folders that the job made itself.


@dataclass
class _Worker:
    folders: tuple[str, ...] = ()
    fixed: Collection[str] = ()  # The variables that are the same in every worker.
    job: Record | None = None
    # A package can keep what an earlier job read, so jobs that share one share their reads.
    earlier: list[Record] = field(default_factory=list)
    busy: set[int] = field(default_factory=set)  # The threads that are inside a hook.


worker = _Worker()


@contextmanager
def recording() -> Iterator[Record]:
    """Yield a job's record, which is complete after the block. It stays empty without `watch`."""
    worker.job = job = Record()
    try:
        yield job
    finally:
        worker.job = None
        if job.steps:
            _complete(job)


def watch(step: OwnStep) -> None:
    """Record the rest of the current job, if this is a worker."""
    if job := worker.job:
        _install()
        job.steps.add(step)
        job.packages |= step.packages


def _complete(job: Record) -> None:
    job.reads.update(_read("library", name) for name in job.packages & _KNOWN)
    job.packages -= _KNOWN
    job.reads.update(_read("missing", name) for name in job.packages - sys.modules.keys())
    job.packages &= sys.modules.keys()
    sent = {module for step in job.steps for module in step.sent}
    for name, module in list(sys.modules.items()):
        top = name.partition(".")[0]
        # A package may keep its native code beside it, as polars does in _polars_runtime.
        owner = top[1:].partition("_")[0] if top[:1] == "_" and top not in job.packages else top
        spec = getattr(module, "__spec__", None) if owner in job.packages else None
        if spec and isinstance(spec.loader, ExtensionFileLoader):
            job.reads.add(Read("untracked", f"imports {owner}, whose native code can read files"))
        elif spec and spec.has_location and name not in sent:
            _add_path(job, "file", spec.origin)
    for other in [other for other in worker.earlier if other.packages & job.packages]:
        worker.earlier.remove(other)
        job.packages |= other.packages
        job.reads |= other.reads
    if job.packages:
        worker.earlier.append(job)


def _read(kind: Kind, name: str) -> Read:
    return Read(kind, name, state(kind, name, worker.folders))


def _add_path(job: Record, kind: Kind, given: Any) -> None:
    if isinstance(given, int):  # A descriptor, whose opening was seen.
        return
    path = os.fsdecode("." if given is None else given)
    if path.endswith(".pyc"):
        with suppress(ValueError):
            path = source_from_cache(path)
    if path in job.written or os.path.dirname(path) in job.written or path == os.devnull:
        return
    if (inside := _INSTALLED.fullmatch(path)) and kind == "file":
        job.reads.add(_read("installed", inside[1].replace(os.sep, "/")))
    elif inside or not path.startswith(_SYSTEM):
        read = _read(kind, path)
        untracked = Read("untracked", "reads a pipe or a device")
        job.reads |= {untracked if read.state == "device" else read, _read("place", "")}


def _on_audit(job: Record, caller: FrameType, event: str, args: tuple[Any, ...]) -> None:
    replaces = event == "open" and args[2] & (os.O_TRUNC | os.O_EXCL)
    creates = event == "os.mkdir" and not os.path.exists(args[0])
    if (replaces or creates) and not isinstance(args[0], int):
        job.written.add(os.fsdecode(args[0]))
    if _is_ignored(job, caller):
        return
    if event in _UNTRACKED:
        job.reads.add(Read("untracked", _UNTRACKED[event]))
    elif event == "ctypes.dlsym":
        if _NATIVE_READER.fullmatch(str(args[1])):
            job.reads.add(Read("untracked", "has a booster's native code read a file"))
    elif event in ("os.listdir", "os.scandir"):
        _add_path(job, "listing", args[0])
    elif event == "open" and not args[2] & (os.O_WRONLY | os.O_TRUNC | os.O_EXCL):
        _add_path(job, "file", args[0])


def _on_file_test(job: Record, caller: FrameType, path: Any = None, *_: Any, **more: Any) -> None:
    if more.get("dir_fd") is None and not _is_ignored(job, caller):
        _add_path(job, "file", path)


def _on_getcwd(job: Record, caller: FrameType) -> None:
    if not _is_ignored(job, caller):
        job.reads.add(_read("place", ""))


def _on_variable(job: Record, caller: FrameType, _: Any, name: str | None = None) -> None:
    frames = (each for each, _ in walk_stack(caller) if _package(each) not in _STDLIB)
    is_input = name not in worker.fixed and not _is_ignored(job, caller)
    if is_input and _is_own(job, next(frames, caller)):
        everything = Read("untracked", "reads all environment variables")
        job.reads.add(everything if name is None else _read("variable", name))


def _on_import(job: Record, caller: FrameType, name: str, *more: Any, **named: Any) -> None:
    package = name.partition(".")[0]
    is_relative = not package or named.get("level") or any(more[3:])
    # A pickle imports for whoever loads it, and pandas hands Parquet files to pyarrow.
    is_pickle = caller.f_globals.get("__name__") in _UNPICKLERS
    counts = is_pickle or name == "pyarrow.parquet" or _is_own(job, caller)
    if counts and not is_relative and package not in _STDLIB:
        job.packages.add(package)
        if package == "catboost":
            _watch_catboost()


@cache
def _watch_catboost() -> None:
    """Record the models that CatBoost loads, which its native code opens without an event."""

    def on_load(job: Record, _: FrameType, self: Any, fname: Any = None, *a: Any, **k: Any) -> None:
        _add_path(job, "file", fname)

    _wrap(importlib.import_module("catboost").CatBoost, "load_model", on_load)


def _package(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__")).partition(".")[0]


def _is_own(job: Record, frame: FrameType) -> bool:
    """Return whether the code is the user's, or of a package that the user's code imported."""
    package = _package(frame)
    if package in _KNOWN or package in _STDLIB:
        return False
    imported = any(package in record.packages for record in (job, *worker.earlier))
    return imported or not _INSTALLED.match(frame.f_code.co_filename)


def _is_ignored(job: Record, caller: FrameType) -> bool:
    for frame, _ in walk_stack(caller):
        if frame.f_globals.get("__name__") in _IGNORED_CALLERS:
            return True
        if _is_own(job, frame):
            break
    return False


def _dispatch(handle: Callable[..., None], /, *args: Any, **named: Any) -> None:
    job, thread = worker.job, threading.get_ident()
    if job and job.steps and thread not in worker.busy:
        worker.busy.add(thread)
        try:
            handle(job, sys._getframe(2), *args, **named)
        except (TypeError, ValueError):
            pass  # The function that was called so will say what is wrong.
        finally:
            worker.busy.discard(thread)


def _wrap(owner: Any, name: str, handle: Callable[..., None]) -> None:
    function = getattr(owner, name)

    @wraps(function)
    def wrapper(*args: Any, **named: Any) -> Any:
        _dispatch(handle, *args, **named)
        return function(*args, **named)

    setattr(owner, name, wrapper)


@cache
def _install() -> None:
    def audit(event: str, args: tuple[Any, ...]) -> None:
        if event in _EVENTS:
            _dispatch(_on_audit, event, args)

    sys.addaudithook(audit)
    _wrap(builtins, "__import__", _on_import)
    _wrap(importlib, "import_module", _on_import)
    _wrap(os, "getcwd", _on_getcwd)
    for name in ("stat", "lstat", "access"):
        _wrap(os, name, _on_file_test)
    for name in ("exists", "isfile", "isdir"):  # On Windows these do not call `os.stat`.
        _wrap(os.path, name, _on_file_test)
    for name in ("__getitem__", "__iter__"):
        _wrap(type(os.environ), name, _on_variable)
