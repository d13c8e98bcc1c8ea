"""Writes the report of a stored run. It reads the warehouse and nothing else."""

import os
import re
from pathlib import Path

from bench.report import verdict
from bench.report.document.draft import Draft
from bench.report.document.text import file_name
from bench.report.outline import Outline
from bench.report.sections.tripod import checklist
from bench.report.study import Study
from bench.results.picking import pick_boards, pick_run
from bench.warehouse.file import DEFAULT_WAREHOUSE, read
from bench.warehouse.tags import RunName

DEFAULT_FOLDER = Path("reports")


def write_report(
    suite: str | Path | None = None,
    *,
    warehouse: str | Path = DEFAULT_WAREHOUSE,
    out: str | os.PathLike[str] | None = None,
    run_id: RunName | None = None,
    dataset: str | None = None,
    validation: str | None = None,
) -> Path:
    """Report on a suite's latest run, or on one by its id or tag, and return the folder.

    `suite` is a name or a suite file's path; without it, the suite that ran last.
    """
    with Draft() as draft:
        with read(warehouse) as connection:
            run = pick_run(connection, suite, run_id)
            boards = pick_boards(connection, run.run_id, dataset, validation)
            skipped = [] if dataset else verdict.skipped_datasets(connection, run.run_id)
            outline = Outline(Study(run, boards, skipped))
            short = draft.add(outline.short(), "README.md", "index.html", "manuscript.docx")
            rest = draft.add(outline.supplement(), "supplement.md", "supplement.html", prefix="S")
            draft.add(checklist(outline.study, short, rest), "tripod-ai.md", prefix="T")
        target = DEFAULT_FOLDER / _folder_name(run.suite) if out is None else Path(out).expanduser()
        draft.save(target)
    return target


def _folder_name(suite: str) -> str:
    return suite if re.fullmatch(r"\w[\w .-]{0,99}(?<![ .])", suite) else file_name(suite)
