"""The executor computes the results that the fit store lacks, and counts the fits."""

from collections import Counter, defaultdict
from collections.abc import Generator, Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from itertools import chain

from bench.engine.bundles import Finished, run_bundled
from bench.engine.fitting import Training, fit_jobs
from bench.engine.jobs import Engine, Job
from bench.engine.reuse import ReuseChecker
from bench.engine.store import Store, Stored
from bench.plan.fits import Fit
from bench.plan.plan import Plan
from bench.steps.user_modules import UserModules


class Observer:
    """A listener to a run's plan, messages and progress. This base class shows nothing."""

    def planned(self, plan: Plan) -> None: ...

    def notify(self, message: str) -> None: ...

    def begin(self, phase: str, jobs: int) -> None: ...

    def advance(self, done: int, seconds_left: float) -> None: ...

    def end(self) -> None: ...


@dataclass
class Executor:
    """Runs jobs on an engine, phase by phase, and puts their results in the fit store."""

    store: Store
    engine: Engine
    user_modules: UserModules
    observer: Observer
    retry: bool = False  # Whether to compute stored failures again.
    checker: ReuseChecker | None = None  # Without one, stored fits are reused unchecked.
    fits_computed: int = 0
    fits_reused: int = 0
    fits_checked: int = 0
    warnings: Counter[str] = field(default_factory=Counter)
    _seen: set[int] = field(default_factory=set)  # Hashes of the keys of earlier phases.

    def fit(self, phase: str, fits: Iterable[Fit], later: Iterable[Fit] = ()) -> None:
        """Compute the fits that are not cached. `phase` names them in the progress display.

        `later` is a guess at the next phase's fits, and only adds to the estimate of time left.
        Raise `StaleFits` if a user's own step no longer gives its cached predictions.
        """
        new = {key: fit for fit in fits if hash(key := fit.key) not in self._seen}
        stored = self._stored(list(new))
        if self.checker:
            self._check(self.checker, new, stored)
        missing = fit_jobs(fit for key, fit in new.items() if key not in stored)
        reused = {new[key].family: stored[key] for key in stored}
        for job in missing:
            reused.pop(new[job.keys[0]].family, None)
        fixed = {fit.family for fit in new.values() if fit.pipeline.model.is_fixed}
        self.fits_reused += len(reused.keys() - fixed)
        self.warnings.update(warning for found in reused.values() for warning in found.warnings)
        self._seen.update(map(hash, new))
        del new, stored, reused
        if missing:
            self._compute(phase, missing, fit_jobs(later))

    def run(self, phase: str, jobs: Iterable[Job]) -> None:
        """Compute and store the missing results of other jobs, such as explanations."""
        new = {job.keys: job for job in jobs if hash(job.keys) not in self._seen}
        stored = self._stored([key for keys in new for key in keys])
        missing = [job for keys, job in new.items() if not all(key in stored for key in keys)]
        self._seen.update(map(hash, new))
        if missing:
            self._compute(phase, missing, ())

    def _stored(self, keys: Sequence[str]) -> dict[str, Stored]:
        stored = self.store.look_up(keys)
        return {key: found for key, found in stored.items() if not (self.retry and found.failed)}

    def _check(
        self, checker: ReuseChecker, fits: Mapping[str, Fit], stored: Mapping[str, Stored]
    ) -> None:
        if chosen := checker.choose(fits, stored):
            jobs = [job for fit in chosen for job in fit_jobs([fit])]
            finished = chain.from_iterable(self._results("Checks of stored fits", jobs))
            results = {job.keys[0]: new for job, new in finished}
            self.fits_checked += len(chosen)
            checker.compare(chosen, results)
        checker.accept(fits)

    def _compute(self, phase: str, jobs: list[Job], later: Sequence[Job]) -> None:
        with closing(self._results(phase, jobs, later)) as results:
            for finished in results:
                self.store.put(finished)
                for job, result in finished:
                    if isinstance(job.work, Training) and job.work.learns:
                        self.fits_computed += 1
                    self.warnings.update(result.warnings)

    def _results(
        self, phase: str, jobs: list[Job], later: Sequence[Job] = ()
    ) -> Generator[Finished, None, None]:
        """Run the jobs and yield their results, while the observer shows the progress."""
        seconds_left: dict[str, float] = defaultdict(float)  # As estimated, by kind of job.
        for job in (*jobs, *later):
            seconds_left[job.kind] += job.seconds
        self.observer.begin(phase, len(jobs))
        try:
            workers, done = self.engine.start(self.user_modules), 0
            for finished in run_bundled(self.engine, jobs, workers):
                yield finished
                done += len(finished)
                for job, _ in finished:
                    seconds_left[job.kind] -= job.seconds
                seconds = sum(self.engine.costs.seconds(*each) for each in seconds_left.items())
                self.observer.advance(done, max(0.0, seconds) / workers)
        finally:
            self.observer.end()
