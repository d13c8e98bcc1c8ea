"""Writes the report of a stored run. It reads the warehouse and nothing else."""

import os
import re
from collections.abc import Callable
from pathlib import Path

from bench.errors import counted
from bench.report import verdict
from bench.report.across.ranking import is_benchmark
from bench.report.document.blocks import Picture
from bench.report.document.draft import Draft
from bench.report.document.text import file_name
from bench.report.outline import Outline
from bench.report.sections.tripod import checklist
from bench.report.study import Study
from bench.results.picking import pick_boards, pick_run
from bench.warehouse.file import DEFAULT_WAREHOUSE, read
from bench.warehouse.tags import RunName

DEFAULT_FOLDER = Path("reports")
_SHORT = ("README.md", "index.html", "manuscript.docx")
_SUPPLEMENT = ("supplement.md", "supplement.html")


def write_report(
    suite: str | Path | None = None,
    *,
    warehouse: str | Path = DEFAULT_WAREHOUSE,
    out: str | os.PathLike[str] | None = None,
    run_id: RunName | None = None,
    dataset: str | None = None,
    validation: str | None = None,
    notify: Callable[[str], None] = lambda message: None,
) -> Path:
    """Report on a suite's latest run, or on one by its id or tag, and return the folder.

    `suite` is a name or a suite file's path; without it, the suite that ran last. `notify`
    is told how far the report of a benchmark is, and if the outcome needs a label.
    """
    with Draft() as draft:
        with read(warehouse) as connection:
            run = pick_run(connection, suite, run_id)
            boards = pick_boards(connection, run.run_id, dataset, validation)
            skipped = [] if dataset else verdict.skipped_datasets(connection, run.run_id)
            study = Study(run, boards, skipped)
            if is_benchmark(boards):
                _add_benchmark(draft, study, notify)
            else:
                _add_study(draft, study, notify)
        target = DEFAULT_FOLDER / _folder_name(run.suite) if out is None else Path(out).expanduser()
        draft.save(target)
    return target


def _add_study(draft: Draft, study: Study, notify: Callable[[str], None]) -> None:
    if study.deciding and (names := study.deciding.names).lacks_labels:
        notify(
            f'The manuscript predicts "{names.predicted}". For better names, give the data set '
            "`labels` and `level_labels`, and run the suite again."
        )
    outline = Outline(study)
    short = draft.add(outline.short(), *_SHORT)
    rest = draft.add(outline.supplement(), *_SUPPLEMENT, prefix="S")
    if study.is_clinical:
        draft.add(checklist(study, short, rest), "tripod-ai.md", prefix="T")


def _add_benchmark(draft: Draft, study: Study, notify: Callable[[str], None]) -> None:
    outline = Outline(study)
    notify(f"Comparing the configs across {len(study.datasets):,} data sets.")
    short = draft.add(outline.short(), *_SHORT)
    notify("Making the supplement's tables.")
    rest = draft.add(outline.supplement(), *_SUPPLEMENT, prefix="S")
    figures = sum(isinstance(block, Picture) for block in [*short, *rest])
    notify(f"Drawing {counted(figures, 'figure')}, and writing the files.")


def _folder_name(suite: str) -> str:
    return suite if re.fullmatch(r"\w[\w .-]{0,99}(?<![ .])", suite) else file_name(suite)
