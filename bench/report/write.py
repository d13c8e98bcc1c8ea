"""Writes the report of a stored run. It reads the warehouse and nothing else."""

import os
import re
from concurrent import futures
from contextlib import ExitStack
from pathlib import Path

from bench.report import verdict, wording
from bench.report.document import folder, pages
from bench.report.document.blocks import Block, Listing, Picture
from bench.report.document.tables import render
from bench.report.document.text import file_name
from bench.report.figures.style import to_files
from bench.report.outline import outline
from bench.report.picking import pick_boards, pick_run
from bench.report.rows import tabular
from bench.warehouse.file import DEFAULT_WAREHOUSE, read

DEFAULT_FOLDER = Path("reports")
MOST_WORKERS = 4  # More would wait for the queries.


def write_report(
    suite: str | Path | None = None,
    *,
    warehouse: str | Path = DEFAULT_WAREHOUSE,
    out: str | os.PathLike[str] | None = None,
    run_id: int | None = None,
    dataset: str | None = None,
    validation: str | None = None,
) -> Path:
    """Report on a suite's latest run, or on `run_id`, and return the report's folder.

    `suite` is a name or a suite file's path; without it, the suite that ran last.
    """
    blocks, drawings = [], {}
    with ExitStack() as stack:
        with read(warehouse) as connection:
            run = pick_run(connection, suite, run_id)
            boards = pick_boards(connection, run.run_id, dataset, validation)
            skipped = [] if dataset else verdict.skipped_datasets(connection, run.run_id)
            pool = _drawing_pool(len({board.dataset for board in boards if not board.leaky}))
            stack.callback(pool.shutdown, cancel_futures=True)
            for block in outline(run, boards, skipped):
                blocks.append(block)
                if isinstance(block, Picture):
                    drawings[block.name] = pool.submit(to_files, block.draw)
        figures = {name: drawing.result() for name, drawing in drawings.items()}
    target = DEFAULT_FOLDER / _folder_name(run.suite) if out is None else Path(out).expanduser()
    folder.save(target, _files(blocks, figures))
    return target


def _drawing_pool(datasets: int) -> futures.Executor:
    """Return what draws the figures while DuckDB answers the next queries."""
    if datasets < 2:  # Too few figures to repay starting workers.
        return futures.ThreadPoolExecutor(1)  # Only one, as matplotlib's settings are global.
    from joblib import cpu_count

    from bench.engine.local.processes import CONTEXT, preload

    preload([__name__, "matplotlib.backends.backend_pdf"])
    workers, state = min(cpu_count(), MOST_WORKERS), (dict(os.environ), wording.TITLES)
    return futures.ProcessPoolExecutor(workers, CONTEXT, _start_worker, state)


def _start_worker(variables: dict[str, str], titles: dict[str, str]) -> None:
    from bench.engine.local.processes import initialize_worker
    from bench.steps.user_modules import UserModules

    initialize_worker(UserModules(), variables)
    wording.TITLES |= titles


def _folder_name(suite: str) -> str:
    return suite if re.fullmatch(r"\w[\w .-]{0,99}(?<![ .])", suite) else file_name(suite)


def _files(blocks: list[Block], figures: dict[str, tuple[bytes, bytes]]) -> dict[str, bytes]:
    files: dict[str, bytes] = {}
    for name, (png, pdf) in figures.items():
        files |= {f"figures/{name}.png": png, f"figures/{name}.pdf": pdf}
    for block in blocks:
        if isinstance(block, Listing):
            files[f"tables/{block.name}.csv"] = render(tabular(block.rows), "csv").encode()
            files[f"tables/{block.name}.tex"] = pages.latex(block).encode()
    images = {name: png for name, (png, _) in figures.items()}
    files["index.html"] = pages.html(blocks, images).encode()
    files["README.md"] = pages.markdown(blocks).encode()
    return files
