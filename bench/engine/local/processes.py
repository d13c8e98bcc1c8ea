"""Starts worker processes, which use one thread each, print nothing, and end with their parent."""

import gc
import multiprocessing
import os
import signal
import sys
import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from types import ModuleType
from typing import Any

from bench.engine.threads import THREAD_VARIABLES
from bench.steps.user_modules import UserModules

_HAS_FORKSERVER = "forkserver" in multiprocessing.get_all_start_methods()
_BASE: Any = multiprocessing.get_context("forkserver" if _HAS_FORKSERVER else "spawn")
# PYTHONSAFEPATH keeps a file in the working directory from standing in for a library.
_ENVIRONMENT = dict.fromkeys((*THREAD_VARIABLES, "PYTHONSAFEPATH"), "1")
_MAX_TEMP_PATH_LENGTH = 60
_starting = threading.RLock()


class _Process(_BASE.Process):  # type: ignore[misc]
    def start(self) -> None:
        # A child would run the user's script again, so it is not told of one.
        with _worker_environment():
            script, sys.modules["__main__"] = sys.modules["__main__"], ModuleType("__main__")
            try:
                super().start()
            finally:
                sys.modules["__main__"] = script

    @property
    def exitcode(self) -> int | None:
        # pebble would wait for the task of a worker that left with status 0.
        code: int | None = super().exitcode
        return 1 if code == 0 else code


class _Context(type(_BASE)):  # type: ignore[misc]
    Process = _Process


CONTEXT = _Context()


def preload(modules: Sequence[str]) -> None:
    """Import these modules once, in the fork server, so that no worker has to import them."""
    if not _HAS_FORKSERVER:
        return
    from multiprocessing import forkserver, resource_tracker

    CONTEXT.set_forkserver_preload(["bench.engine.local.server", *modules])
    with _worker_environment():
        resource_tracker.ensure_running()
        # The server inherits the mask, so Ctrl-C cannot make it print a traceback.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
        # The server's socket lies in the temporary folder, and its path can have only 103 bytes.
        tempdir = tempfile.tempdir
        try:
            if len(os.fsencode(tempfile.gettempdir())) > _MAX_TEMP_PATH_LENGTH:
                tempfile.tempdir = "/tmp"
            forkserver.ensure_running()
        finally:
            tempfile.tempdir = tempdir
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)


@contextmanager
def _worker_environment() -> Iterator[None]:
    """Set the workers' environment variables in this process, while it starts a child."""
    with _starting:
        before = {name: os.environ[name] for name in _ENVIRONMENT if name in os.environ}
        os.environ.update(_ENVIRONMENT)
        try:
            yield
        finally:
            for name in _ENVIRONMENT.keys() - before.keys():
                del os.environ[name]
            os.environ.update(before)


def initialize_worker(user_modules: UserModules, variables: dict[str, str]) -> None:
    """Set up a new worker process with the run's environment variables and the user's modules."""
    from threadpoolctl import threadpool_limits

    _die_with_parent()
    # Python's handler would wait for a native call to return.
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    devnull = os.open(os.devnull, os.O_WRONLY)
    os.dup2(devnull, 1)
    os.dup2(devnull, 2)
    if os.environ.get("OMP_NUM_THREADS") != "1":  # The user's program started the server.
        threadpool_limits(1)
    # The server has the environment of its start, which a notebook may have changed since.
    os.environ.clear()
    os.environ.update(variables | _ENVIRONMENT)
    user_modules.install()
    gc.freeze()
    gc.set_threshold(20_000)  # Each tree makes many short-lived objects, and few cycles.
    gc.enable()


def _die_with_parent() -> None:
    """Make this process end as soon as its parent does, even in the middle of a native call."""
    parent = multiprocessing.parent_process()
    assert parent is not None
    if sys.platform == "linux":
        import fcntl

        # The kernel sends SIGIO when the pipe closes, which ends even a stuck native call.
        signal.signal(signal.SIGIO, signal.SIG_DFL)
        fcntl.fcntl(parent.sentinel, fcntl.F_SETOWN, os.getpid())
        flags = fcntl.fcntl(parent.sentinel, fcntl.F_GETFL)
        fcntl.fcntl(parent.sentinel, fcntl.F_SETFL, flags | os.O_ASYNC)
        if not parent.is_alive():
            os._exit(1)
    elif sys.platform == "win32":
        from ctypes import byref, c_void_p, windll

        # Windows itself calls TerminateProcess on us, so a stuck native call cannot delay it.
        kernel, this_process, forever, once = windll.kernel32, c_void_p(-1), -1, 8
        wait, handle = byref(c_void_p()), c_void_p(parent.sentinel)
        kernel.RegisterWaitForSingleObject(
            wait, handle, kernel.TerminateProcess, this_process, forever, once
        )
    else:
        threading.Thread(target=_exit_after, args=(parent,), daemon=True).start()


def _exit_after(parent: Any) -> None:
    parent.join()
    os._exit(1)
