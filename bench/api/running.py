"""The functions that fit or load models. Each imports its slow libraries only when called."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from bench.api.results import FilePath, Run, absolute
from bench.api.warehouse import Warehouse
from bench.errors import BenchError, RunError
from bench.report import verdict
from bench.report.document.text import listed
from bench.results.board import boards_of
from bench.results.picking import suite_name_in
from bench.warehouse.create import prepare_to_create
from bench.warehouse.file import DEFAULT_WAREHOUSE
from bench.warehouse.tags import check_tag

if TYPE_CHECKING:
    import polars as pl

    from bench.export.estimator import ExportedModel
    from bench.suite.load import SuiteSource

_MAX_CAUSES = 5


class NothingComputed(RunError):
    """Every config failed or was skipped. `run.failures` has the reason for each fold."""

    def __init__(self, run: Run) -> None:
        with run.reading() as (connection, run_id):
            causes = [c for board in boards_of(connection, run_id) for c in verdict.unranked(board)]
        lines = [f"{listed(cause.configs)}: {cause.reason}" for cause in causes[:_MAX_CAUSES]]
        super().__init__("\n".join(["no config could be computed.", *lines]))
        self.run = run


def run(
    suite: SuiteSource,
    *,
    tag: str | None = None,
    warehouse: FilePath = DEFAULT_WAREHOUSE,
    jobs: int | None = None,
    scheduler: str | None = None,
    retry: bool = False,
    progress: bool = True,
) -> Run:
    """Run a suite, reusing any fits that are cached, and store the results in the warehouse.

    `suite` is a TOML file's path, or a dict with the same keys, which may hold frames and
    estimators. `tag` names the run. `jobs` is the number of worker processes, `scheduler` a Dask
    cluster's address, and `retry` tries failed fits again. Progress goes to standard error.
    """
    from bench.engine.engines import preload_libraries
    from bench.suite.load import load_suite

    if tag is not None:
        check_tag(tag)
    try:
        loaded = load_suite(suite)
    except BenchError:
        _record_unreadable(suite, absolute(warehouse), tag)
        raise
    if not absolute(warehouse).exists():  # Start a first run's slow steps during the imports.
        if scheduler is None:
            preload_libraries(loaded)
        prepare_to_create()
    from bench.progress import observer
    from bench.runner import Options, run_suite

    options = Options(absolute(warehouse), jobs, scheduler, retry, observer(progress), tag)
    done = run_suite(loaded, options)
    result = Run(
        Warehouse(options.warehouse),
        done.run_id,
        loaded.name,
        done.fits_computed,
        done.fits_reused,
        done.warnings,
        done.recorder.reading,
        loaded,
        tag,
    )
    if not done.has_scores:
        raise NothingComputed(result)
    return result


def _record_unreadable(suite: SuiteSource, warehouse: Path, tag: str | None) -> None:
    from bench.warehouse.recorder import record_refusal

    if isinstance(suite, Mapping):
        record_refusal(warehouse, str(suite.get("name", "suite")), "failed", tag)
    elif isinstance(suite, str | os.PathLike) and os.path.isfile(suite):  # Not a mistyped path.
        record_refusal(warehouse, suite_name_in(Path(suite)), "failed", tag)


def fetch(suite: SuiteSource) -> dict[str, Path]:
    """Download the suite's data sets that have a `url` or an `openml` id, and return their files.

    A file that is there already is not downloaded again.
    """
    from bench.data.files.sources import fetch_dataset
    from bench.suite.load import load_suite

    loaded = load_suite(suite)
    names = [name for name, spec in loaded.datasets.items() if spec.is_downloaded]
    return {name: fetch_dataset(loaded, name)[0] for name in names}


def splits(suite: SuiteSource, *, training: bool = False) -> pl.DataFrame:
    """Return the dataset, validation, repeat, fold and row_id of each test row. Nothing is fitted.

    With `training`, return each fold's training rows instead. A row_id counts the rows from 0.
    """
    import polars as pl

    from bench.export.rival import with_rivals
    from bench.memo import no_memo
    from bench.plan.imported import split_rows
    from bench.plan.plan import plan_suite
    from bench.suite.load import load_suite

    plan = plan_suite(with_rivals(load_suite(suite)), no_memo, read_predictions=False)
    if not plan.boards:
        raise RunError("every data set is absent, so there is nothing to split.")
    return pl.concat(split_rows(board, training) for board in plan.boards)


def load_model(path: FilePath) -> ExportedModel:
    """Load an exported model. A joblib file runs code, so load only those that you trust."""
    from bench.export.loading import load

    return load(path)


def calculator(
    model: FilePath | ExportedModel,
    out: FilePath,
    *,
    title: str | None = None,
    population: str | None = None,
    overwrite: bool = False,
) -> Path:
    """Write a portable model, or its JSON file, as one offline web page, and return its path.

    `title` names the outcome, and `population` says whom the model is for.
    """
    from bench.export.calculator.writing import write_calculator

    return write_calculator(model, Path(out).expanduser(), title, population, overwrite)
