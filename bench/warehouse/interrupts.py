"""Lets Ctrl-C stop a query. DuckDB 2.0 notices the signal only when a long query has ended."""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

import duckdb


@contextmanager
def interruptible(connection: duckdb.DuckDBPyConnection) -> Iterator[None]:
    with ExitStack() as stack:
        if os.name == "posix" and threading.current_thread() is threading.main_thread():
            # Python writes each signal's number to the pipe at once, whatever this thread is in.
            reader, writer = os.pipe()
            os.set_blocking(writer, False)
            threading.Thread(target=_watch, args=(reader, connection), daemon=True).start()
            stack.callback(os.close, writer)
            stack.callback(signal.set_wakeup_fd, signal.set_wakeup_fd(writer))
        try:
            yield
        except (duckdb.InterruptException, RuntimeError) as error:
            if isinstance(error, RuntimeError) and str(error) != "Query interrupted":
                raise
            raise KeyboardInterrupt from None


def _watch(reader: int, connection: duckdb.DuckDBPyConnection) -> None:
    with open(reader, "rb", buffering=0) as signals:
        while numbers := signals.read(16):
            if signal.SIGINT in numbers:
                with suppress(duckdb.Error):  # It has just been closed.
                    connection.interrupt()
