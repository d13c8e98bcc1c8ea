"""Computes the keys that the store lacks, and keeps count."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from bench.engine.fitting import Training, fit_jobs
from bench.engine.jobs import Engine, Failure, Job
from bench.engine.schedule import CostModel
from bench.engine.store import Store, Stored
from bench.plan.fits import Fit
from bench.steps.user_modules import UserModules


class Progress:
    """Is told how a wave is going. This one shows nothing."""

    def begin(self, wave: str, jobs: int) -> None: ...

    def advance(self, done: int, seconds_left: float) -> None: ...

    def end(self) -> None: ...


@dataclass
class Executor:
    store: Store
    engine: Engine
    user_modules: UserModules
    progress: Progress
    retry: bool = False  # Whether to compute stored failures again.
    fits_computed: int = 0
    fits_reused: int = 0
    warnings: Counter[str] = field(default_factory=Counter)
    _met: set[int] = field(default_factory=set)  # Hashes of the keys of earlier waves.
    _pace: CostModel = field(default_factory=CostModel)

    def fit(self, wave: str, fits: Iterable[Fit], later: Iterable[Fit] = ()) -> None:
        """`later` is about what the next wave will fit. It only adds to the time left."""
        new = {key: fit for fit in fits if hash(key := fit.key) not in self._met}
        stored = self._stored(list(new))
        missing = fit_jobs(fit for key, fit in new.items() if key not in stored)
        reused = {new[key].family: stored[key] for key in stored}
        for job in missing:
            reused.pop(new[job.keys[0]].family, None)
        self.fits_reused += len(reused)
        self.warnings.update(warning for found in reused.values() for warning in found.warnings)
        self._met.update(map(hash, new))
        del new, stored, reused
        if missing:
            self._compute(wave, missing, fit_jobs(later))

    def run(self, wave: str, jobs: Iterable[Job]) -> None:
        """For work other than plain fits, such as explanations. Results are then in the store."""
        new = {job.keys: job for job in jobs if hash(job.keys) not in self._met}
        stored = self._stored([key for keys in new for key in keys])
        missing = [job for keys, job in new.items() if not all(key in stored for key in keys)]
        self._met.update(map(hash, new))
        if missing:
            self._compute(wave, missing, ())

    def _stored(self, keys: Sequence[str]) -> dict[str, Stored]:
        stored = self.store.look_up(keys)
        return {key: found for key, found in stored.items() if not (self.retry and found.failed)}

    def _compute(self, wave: str, jobs: list[Job], later: Sequence[Job]) -> None:
        left: dict[str, float] = defaultdict(float)
        for job in (*jobs, *later):
            left[job.kind] += job.seconds
        self.progress.begin(wave, len(jobs))
        try:
            workers = self.engine.start(self.user_modules)
            for done, (job, outcome) in enumerate(self.engine.run(jobs), start=1):
                self.store.put(job.keys, outcome)
                self.fits_computed += isinstance(job.work, Training)
                self.warnings.update(outcome.warnings)
                self.warnings.update(
                    f"Not reused in later runs: a step of your own {read.name}"
                    for read in outcome.reads
                    if read.kind == "untracked"
                )
                if not isinstance(outcome.results, Failure):
                    self._pace.observe(job, outcome.seconds)
                left[job.kind] -= job.seconds
                seconds = sum(self._pace.seconds(kind, rest) for kind, rest in left.items())
                self.progress.advance(done, max(0.0, seconds) / workers)
        finally:
            self.progress.end()
