"""Chooses the engine for a run, and the libraries that its workers import in advance."""

from pathlib import Path

from bench.engine.jobs import Engine
from bench.engine.local.pool import LocalPool
from bench.engine.local.processes import preload
from bench.errors import BenchError
from bench.steps.catalogue import CATALOGUE
from bench.steps.entry import Entry
from bench.suite.schema import SECTIONS, Suite
from bench.suite.steps import Model, Step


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
    in_ensembles = [
        name for e in suite.ensembles.values() for name in (*e.members, e.final or "logistic")
    ]
    modules, needs_library = set(), bool(in_ensembles) or _splits_with_library(suite)
    for axis, entries in CATALOGUE.items():
        declared = getattr(suite, SECTIONS[axis])
        for name in (*getattr(suite.matrix, axis), *in_ensembles):
            step = declared.get(name)
            entry = entries.get(step.use if step and isinstance(step.use, str) else name)
            if entry and entry.target:
                modules.add(entry.target.partition(":")[0])
            # A model that needs only NumPy is not scaled, unless another step needs it to be.
            needs_library |= axis != "scaler" and not _needs_only_numpy(entry, step)
    return sorted({"sklearn.model_selection", *modules}) if needs_library else []


def _splits_with_library(suite: Suite) -> bool:
    kinds = {design.kind for design in suite.validation.values()}
    has_groups = any(dataset.group for dataset in suite.datasets.values())
    return "holdout" in kinds or (has_groups and kinds != {"bootstrap"})


def _needs_only_numpy(entry: Entry | None, step: Step | None) -> bool:
    """Guess whether a step runs without scikit-learn. A wrong guess only costs time."""
    if entry is None or (step and (step.params or step.tune or step.sweep)):
        return False
    if isinstance(step, Model) and step.formula:
        entry = entry.with_formula or entry
    return entry.numpy_only or not entry.target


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
