"""Chooses the engine for a run, and the libraries that its workers import in advance."""

from pathlib import Path

from bench.engine.jobs import Engine
from bench.engine.local.pool import LocalPool
from bench.engine.local.processes import preload
from bench.errors import BenchError
from bench.steps.catalogue import CATALOGUE, MODELS
from bench.suite.schema import SECTIONS, Suite
from bench.suite.steps import Model


def open_engine(suite: Suite, folder: Path, jobs: int | None, scheduler: str | None) -> Engine:
    """Return a Dask cluster if a scheduler is given, or else a pool of local processes."""
    if jobs is not None and jobs < 1:
        raise BenchError(f"jobs is {jobs}, and must be 1 or more. Leave it out to use every core.")
    if scheduler is not None:
        from bench.engine.dask.cluster import Cluster
        from bench.engine.dask.registry import WorkerRegistry

        needs = _libraries(suite), _user_packages(suite)
        return Cluster(WorkerRegistry(scheduler, suite.time_limit, *needs), jobs)
    return LocalPool(jobs, suite.time_limit, folder, _libraries(suite))


def preload_libraries(suite: Suite) -> None:
    """Start importing the suite's libraries for the local workers, while the data are loaded."""
    preload(_libraries(suite))


def _libraries(suite: Suite) -> list[str]:
    """Return the modules that implement the built-in steps of a suite."""
    only_bootstraps = all(design.resamples for design in suite.validation.values())
    if only_bootstraps and all(_needs_only_numpy(suite, name) for name in suite.matrix.model):
        return []  # Any other step's library is then imported by the worker that needs it.
    modules = {"sklearn.model_selection"}
    in_ensembles = [
        name for e in suite.ensembles.values() for name in (*e.members, e.final or "logistic")
    ]
    for axis, entries in CATALOGUE.items():
        declared = getattr(suite, SECTIONS[axis])
        for name in (*getattr(suite.matrix, axis), *in_ensembles):
            use = declared[name].use if name in declared else None
            entry = entries.get(use if isinstance(use, str) else name)
            if entry and entry.target:
                modules.add(entry.target.partition(":")[0])
    return sorted(modules)


def _needs_only_numpy(suite: Suite, name: str) -> bool:
    model = suite.models.get(name, Model())
    entry = MODELS.get(model.use if isinstance(model.use, str) else name)
    entry = entry.with_formula if entry and entry.with_formula and model.formula else entry
    return bool(entry and entry.numpy_only)


def _user_packages(suite: Suite) -> set[str]:
    """Return the top-level packages of the steps that are not built in."""
    sections = (getattr(suite, section) for section in SECTIONS.values())
    uses = [step.use for section in sections for step in section.values()]
    uses += [name for axis in SECTIONS for name in getattr(suite.matrix, axis)]
    uses += [name for e in suite.ensembles.values() for name in (*e.members, e.final)]
    uses += [metric.use for metric in suite.metrics.values()]
    modules = [use.partition(":")[0] for use in uses if isinstance(use, str) and ":" in use]
    modules += [use.__module__ for use in uses if hasattr(use, "__module__")]
    return {module.partition(".")[0] for module in modules}
