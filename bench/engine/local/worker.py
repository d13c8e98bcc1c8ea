"""One worker process, which is replaced when a job hangs or kills it."""

import os
import pickle
import signal
from concurrent.futures import Future, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from bench.engine.jobs import Failure, JobResult, Work, perform, reason_for
from bench.engine.local.processes import CONTEXT, become_worker
from bench.memo import RemoteCall, T
from bench.steps.inputs import Inputs
from bench.steps.user_modules import UserModules

# polars has system calls restart after a signal, so only a wait with a time-out notices Ctrl-C.
LONGEST_WAIT = 0.2
_LARGEST_SENT_WITH_JOBS = 100_000


def share(inputs: Inputs, folder: Path) -> Inputs | Path:
    """A large table is written once, and mapped into each worker's memory."""
    if inputs.values.nbytes <= _LARGEST_SENT_WITH_JOBS:
        return inputs
    import joblib

    path = folder / inputs.variant
    if not path.exists():
        joblib.dump(inputs, path)
    return path


@lru_cache(maxsize=1)
def _mapped(path: Path) -> Inputs:
    import joblib

    inputs: Inputs = joblib.load(path, mmap_mode="r")
    return replace(
        inputs,
        values=np.asarray(inputs.values),
        outcome=replace(inputs.outcome, y=np.asarray(inputs.outcome.y)),
    )


def _perform(work: bytes, inputs: Inputs | Path) -> JobResult:
    # Unpickling may import the user's code, and that must fail the job rather than the worker.
    return perform(
        lambda table: pickle.loads(work)(table),
        _mapped(inputs) if isinstance(inputs, Path) else inputs,
    )


class Lane:
    """A pebble pool of one, so that jobs which share prepared rows meet the same process."""

    def __init__(self, user_modules: UserModules, time_limit: float) -> None:
        from pebble import ProcessPool

        self._time_limit = time_limit
        self._pool = ProcessPool(
            1, initializer=become_worker, initargs=[user_modules, dict(os.environ)], context=CONTEXT
        )

    def submit(self, work: Work | bytes, inputs: Inputs | Path) -> Future[JobResult]:
        """Work may come pickled, so that a user's code never enters Dask's own processes."""
        try:
            pickled = work if isinstance(work, bytes) else pickle.dumps(work)
            return self._pool.schedule(_perform, [pickled, inputs], timeout=self._time_limit)
        except Exception as error:
            failed: Future[JobResult] = Future()
            failed.set_exception(error if self._pool.active else BrokenProcessPool())
            return failed

    def call(self, errand: RemoteCall[T]) -> T:
        """Without a time limit. It is done here after all if the worker is lost."""
        from pebble import ProcessExpired

        with suppress(ProcessExpired, BrokenProcessPool):
            if self._pool.active:
                future: Future[T] = self._pool.schedule(errand)
                while not wait([future], LONGEST_WAIT).done:
                    pass
                return future.result()
        return errand()

    def outcome(self, future: Future[JobResult]) -> JobResult | None:
        """None when the worker died between jobs. Then the lane is of no further use."""
        from pebble import ProcessExpired

        try:
            return future.result()
        except BrokenProcessPool:
            return None
        except TimeoutError:
            reason = f"timed out after {self._time_limit:g} s; the suite's time_limit sets this"
            return JobResult(Failure(reason), seconds=self._time_limit)
        except ProcessExpired as error:
            return JobResult(Failure(f"the worker process crashed{_how(error.exitcode)}"))
        except Exception as error:
            return JobResult(Failure(reason_for(error)))

    def stop(self) -> None:
        self._pool.stop()  # type: ignore[no-untyped-call]

    def join(self) -> None:
        self._pool.join()


def _how(exit_code: int | None) -> str:
    if not exit_code or exit_code > 0:
        return ": it exited during the fit"
    name = signal.Signals(-exit_code).name
    return f": killed by {name}{', perhaps for lack of memory' if name == 'SIGKILL' else ''}"
