"""Validates an exported model on a cohort, and pools several hospitals' validations."""

from __future__ import annotations

import os
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from bench.api.results import FilePath, absolute
from bench.api.running import load_model
from bench.errors import BenchError, suggest
from bench.report.document.prose import passage
from bench.warehouse.create import prepare_to_create

if TYPE_CHECKING:
    from bench.export.estimator import ExportedModel
    from bench.report.validation.facts import Findings
    from bench.report.validation.pooled_facts import Pooled
    from bench.report.validation.summary import Estimate, UpdateResult

UPDATES = ("intercept", "slope", "refit")


@dataclass(frozen=True, repr=False)
class Validation:
    """The result of `validate`. Printing it shows what the command prints."""

    findings: Findings
    updated: ExportedModel | None  # The updated model, if one was asked for.

    @property
    def scores(self) -> dict[str, Estimate]:
        """Return the scores of the model as it is, by metric, as validation.json has them."""
        return self.findings.summary.scores

    @property
    def updates(self) -> dict[str, UpdateResult]:
        """Return each update's coefficients and cross-validated scores. "none" is no update."""
        return self.findings.summary.updates

    @property
    def recommended(self) -> str | None:
        """Return the simplest of `updates` that is neither clearly worse nor miscalibrated."""
        return self.findings.summary.recommended

    def __repr__(self) -> str:
        return passage(self.findings.items(), "markdown")


def validate(
    model: FilePath | ExportedModel,
    data: Any,
    *,
    out: FilePath | None = None,
    name: str | None = None,
    update: str | None = None,
    save: FilePath | None = None,
    overwrite: bool = False,
    allow_missing: bool = False,
    warehouse: FilePath | None = None,
    jobs: int | None = None,
    progress: bool = True,
    **keys: Any,
) -> Validation:
    """Test an exported model on a file or a frame with outcomes, and compare ways to update it.

    With `out`, write the report and validation.json to that folder. `name` is the hospital's.
    `update` makes an updated model ("intercept", "slope" or "refit"), and `save` writes it, or else
    the recommended one. The run is deleted afterwards, unless `warehouse` names a file to keep it
    in. Further `keys` are those of a suite's data set, such as `where`, `recode` and `target`.
    """
    if out is not None:  # One server starts the workers that fit, and those that draw.
        from bench.report.document.drawing import prepare_workers

        prepare_workers("sklearn.model_selection")
    prepare_to_create()

    from bench.api.validation_job import Job
    from bench.export.rival import Rival
    from bench.validation import request

    folder, saved, kept = (
        None if path is None else absolute(path) for path in (out, save, warehouse)
    )
    if update is not None and update not in UPDATES:
        raise BenchError(f'no update "{update}". {suggest(update, UPDATES)}')
    rival = Rival("model", load_model(model) if isinstance(model, str | os.PathLike) else model)
    request.check_places(rival, folder, saved, kept, overwrite)
    cohort = request.cohort_of(rival, data, keys, allow_missing)
    with ExitStack() as stack:
        if not kept:  # It holds the patients' rows, and only its owner can open this folder.
            scratch = stack.enter_context(TemporaryDirectory(ignore_cleanup_errors=True))
            kept = Path(scratch, "validation.duckdb")
        options = {"warehouse": kept, "jobs": jobs, "progress": progress}
        job = Job(rival, cohort, name, update, bool(update or saved), options)
        result = Validation(*job.complete(folder))
    if saved and result.updated:
        result.updated.save(saved, overwrite)
    return result


def pool(files: Iterable[FilePath], *, out: FilePath | None = None) -> Pooled:
    """Pool several hospitals' validation.json files by random effects.

    With `out`, write the report and its forest plot to that folder.
    """
    from bench.validation.pooling import pool_files

    given = [files] if isinstance(files, str | os.PathLike) else files
    pooled = pool_files([Path(file).expanduser() for file in given])
    if out is not None:
        from bench.report.validation.pooled import write_pooled

        write_pooled(pooled, Path(out).expanduser())
    return pooled
