"""A job, which is the unit of work that every engine runs, and its result."""

import pickle
import re
import textwrap
import time
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from bench.errors import FitWarning, UnusableFit
from bench.file_tracking import FileLog, file_log
from bench.memo import RemoteCall, T
from bench.steps.inputs import Inputs
from bench.steps.user_modules import UserModules

Work = Callable[[Inputs], Sequence[Any]]

MAX_MESSAGE_LENGTH = 400
# A full stop that ends no abbreviation, or a line break that is not followed by a small letter.
_SENTENCE_END = re.compile(r"(?<!e\.g)(?<!i\.e)\.\s+(?![a-z\d\s])|\n\s*(?![a-z\s])")


@dataclass(frozen=True, eq=False)
class Job:
    """Work for one worker process, such as a fit, whose results are stored under `keys`."""

    keys: tuple[str, ...]
    inputs: Inputs
    work: Work  # Picklable. It gives one result for each key.
    batch: str  # The jobs of a batch share prepared rows, so they go to one worker.
    order: str  # A batch is sorted by this, so that jobs with the same preparation are adjacent.
    kind: str  # Such as the model's name. `CostModel` corrects the estimates of each kind.
    seconds: float  # The estimated run time.
    may_be_bundled: bool = False  # A user's step may not, as its time cannot be estimated.
    threads: int = 1  # How many cores it takes.


@dataclass(frozen=True)
class Failure:
    """The reason why a job failed, which is stored in place of its result."""

    reason: str
    # A time-out or a crash may be the machine's fault, so only other failures are stored.
    repeatable: bool = False


@dataclass(frozen=True)
class JobResult:
    """What a worker sends back for a job."""

    results: list[bytes] | Failure  # Pickled, as the store keeps them.
    warnings: tuple[str, ...] = ()
    seconds: float = 0.0
    file_log: FileLog | None = None  # Only of a job that holds a user's step.


class CostModel:
    """Corrects the jobs' estimated run times by how long earlier jobs of their kind really took."""

    def __init__(self) -> None:
        self._estimated: dict[str, float] = defaultdict(float)
        self._measured: dict[str, float] = defaultdict(float)

    def observe(self, job: Job, result: JobResult) -> None:
        if not isinstance(result.results, Failure):
            self._estimated[job.kind] += job.seconds
            self._measured[job.kind] += result.seconds

    def seconds(self, kind: str, estimate: float) -> float:
        known = self._estimated.get(kind)
        return estimate * self._measured[kind] / known if known else estimate

    def of(self, *jobs: Job) -> float:
        """Return the corrected estimate of the seconds that these jobs take together."""
        return sum(self.seconds(job.kind, job.seconds) for job in jobs)


class Engine(Protocol):
    """Runs jobs in worker processes, either on this machine or on a Dask cluster."""

    costs: CostModel  # It has observed every result that `run` has yielded.

    def call(self, call: RemoteCall[T]) -> T:
        """Run the call in this process or in a worker, whichever is faster."""

    def start(self, user_modules: UserModules) -> int:
        """Get ready to run jobs that may import these modules. Return the number of workers."""

    def run(self, jobs: Sequence[Job], threads: int = 1) -> Iterator[tuple[Job, JobResult]]:
        """Run jobs that each use `threads` cores, and yield each job with its result.

        As many run at the same time as there are cores for, and always at least one.
        """

    def close(self) -> None: ...


def perform(work: Work, inputs: Inputs) -> JobResult:
    """Run a job's work in this process, and record its warnings, time and opened files."""
    started = time.perf_counter()
    results: list[bytes] | Failure
    with warnings.catch_warnings(record=True) as caught, file_log() as log:
        warnings.resetwarnings()
        for for_developers in (DeprecationWarning, ResourceWarning):
            warnings.simplefilter("ignore", for_developers)
        try:
            results = [pickle.dumps(result, pickle.HIGHEST_PROTOCOL) for result in work(inputs)]
        except BaseException as error:
            transient = isinstance(error, MemoryError | OSError | ImportError)
            results = Failure(reason_for(error), repeatable=not transient)
    summaries = set(map(_summary, caught))
    seconds = time.perf_counter() - started
    return JobResult(results, tuple(sorted(summaries)), seconds, log if log.steps else None)


def reason_for(error: BaseException) -> str:
    """Describe an exception in one line. Only a library's message is ever shortened."""
    if isinstance(error, UnusableFit):
        return " ".join(str(error).split())
    return f"{type(error).__name__}: {_shortened(str(error))}"


def _summary(warning: warnings.WarningMessage) -> str:
    """Describe a warning in one line. Of a library's message, only the first sentence is kept."""
    message = str(warning.message).strip()
    if warning.category is FitWarning:
        return message
    sentence = _SENTENCE_END.split(message)[0].rstrip(".:")
    return f"{warning.category.__name__}: {_shortened(sentence)}"


def _shortened(message: str) -> str:
    return textwrap.shorten(message, MAX_MESSAGE_LENGTH, placeholder=" [...]")
