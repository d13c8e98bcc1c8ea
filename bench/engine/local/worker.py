"""The worker processes that both engines use. One that hangs or crashes is replaced."""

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
from bench.engine.local.processes import CONTEXT, initialize_worker
from bench.memo import RemoteCall, T
from bench.steps.inputs import Inputs
from bench.steps.user_modules import UserModules

# polars has system calls restart after a signal, so only a wait with a time-out notices Ctrl-C.
POLL_SECONDS = 0.2
_MAX_BYTES_SENT_WITH_JOB = 100_000


def share(inputs: Inputs, folder: Path) -> Inputs | Path:
    """Return a small table itself, or the path of a file from which workers map a large one."""
    if inputs.values.nbytes <= _MAX_BYTES_SENT_WITH_JOB:
        return inputs
    import joblib

    path = folder / inputs.variant
    if not path.exists():
        joblib.dump(inputs, path)
    return path


@lru_cache(maxsize=1)
def _load_mapped(path: Path) -> Inputs:
    import joblib

    inputs: Inputs = joblib.load(path, mmap_mode="r")
    return replace(
        inputs,
        values=np.asarray(inputs.values),
        outcome=replace(inputs.outcome, y=np.asarray(inputs.outcome.y)),
    )


def serialize(work: Work) -> bytes | Failure:
    """Pickle a job's work, so that only the worker process has to import the user's code."""
    try:
        return pickle.dumps(work)
    except Exception as error:
        return Failure(reason_for(error))


def _perform(work: bytes | Failure, inputs: Inputs | Path) -> JobResult:
    if isinstance(work, Failure):
        return JobResult(work)
    # Unpickling may import the user's code, and that must fail the job rather than the worker.
    return perform(
        lambda table: pickle.loads(work)(table),
        _load_mapped(inputs) if isinstance(inputs, Path) else inputs,
    )


class Worker:
    """One worker process, with a time limit for each job.

    It is a pebble pool of size one, so that jobs which share prepared rows can be sent to the same
    process.
    """

    def __init__(self, user_modules: UserModules, time_limit: float) -> None:
        from pebble import CONSTS, ProcessPool

        CONSTS.sleep_unit = 0.02  # A pool takes this long to stop, and 0.1 s by default.
        self._time_limit, self.is_stopped = time_limit, False
        self._pool = ProcessPool(
            1,
            initializer=initialize_worker,
            initargs=[user_modules, dict(os.environ)],
            context=CONTEXT,
        )

    def submit(self, work: bytes | Failure, inputs: Inputs | Path) -> Future[JobResult]:
        try:
            return self._pool.schedule(_perform, [work, inputs], timeout=self._time_limit)
        except Exception as error:
            failed: Future[JobResult] = Future()
            failed.set_exception(error if self._pool.active else BrokenProcessPool())
            return failed

    def call(self, call: RemoteCall[T]) -> T:
        """Run the call in the worker without a time limit, or here if the worker has died."""
        from pebble import ProcessExpired

        with suppress(ProcessExpired, BrokenProcessPool):
            if self._pool.active:
                future: Future[T] = self._pool.schedule(call)
                while not wait([future], POLL_SECONDS).done:
                    pass
                return future.result()
        return call()

    def result(self, future: Future[JobResult]) -> JobResult | None:
        """Return a job's result, or None if the worker died between jobs and is now stopped."""
        from pebble import ProcessExpired

        try:
            return future.result()
        except BrokenProcessPool:
            self.stop()
            return None
        except TimeoutError:
            reason = f"timed out after {self._time_limit:g} s; the suite's time_limit sets this"
            return JobResult(Failure(reason), seconds=self._time_limit)
        except ProcessExpired as error:
            return JobResult(Failure(f"the worker process crashed{_crash_cause(error.exitcode)}"))
        except Exception as error:
            return JobResult(Failure(reason_for(error)))

    def stop(self) -> None:
        self.is_stopped = True
        self._pool.stop()  # type: ignore[no-untyped-call]

    def join(self) -> None:
        self._pool.join()


class Workers:
    """Numbered workers, each started when it is first needed."""

    def __init__(self, time_limit: float) -> None:
        self._time_limit = time_limit
        self._current: dict[int, Worker] = {}
        self._started: list[Worker] = []

    def get(self, number: int, user_modules: UserModules) -> Worker:
        if number not in self._current or self._current[number].is_stopped:
            self._current[number] = Worker(user_modules, self._time_limit)
            self._started.append(self._current[number])
        return self._current[number]

    def close(self) -> None:
        for worker in self._started:
            worker.stop()
        while self._started:
            self._started.pop().join()


def _crash_cause(exit_code: int | None) -> str:
    if not exit_code or exit_code > 0:
        return ": it exited during the fit"
    name = signal.Signals(-exit_code).name
    return f": killed by {name}{', perhaps for lack of memory' if name == 'SIGKILL' else ''}"
