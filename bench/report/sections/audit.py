"""What spans a run's boards: published figures, the leak audit, and ranks over data sets."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from bench.report import standings, wording
from bench.report.board import BASELINE, LEAKY, StoredBoard
from bench.report.document import Block, Bullets, Paragraph, Picture, paragraph
from bench.report.figures import intervals, ranks
from bench.report.focus import Focus
from bench.report.formats import Numeral
from bench.report.rows import Columns, Row, among, cell, fetch, grouped, values
from bench.report.text import counted, file_name

MOST_DRAWN = 30
MOST_LEAKS_DRAWN = 15
MOST_RANKED = 15


def claims(boards: list[StoredBoard]) -> Iterator[Block]:
    rows = [row for board in boards for row in board.claims]
    if not rows:
        return
    for leaky, kind in ((False, "our"), (True, f"the {LEAKY}")):
        if judged := [row.inside for row in rows if row.leaky == leaky and row.inside is not None]:
            yield Paragraph(
                f"Of {counted(len(judged), 'published figure')} set beside {kind} estimates, "
                f"{sum(judged)} {'lies' if sum(judged) == 1 else 'lie'} inside the 95% interval."
            )
    notes = list(dict.fromkeys(filter(None, map(_note, rows))))
    for board in boards:
        yield from _claims_on(board, notes)
    if notes:
        yield Bullets([f"Note {index + 1}: {note}" for index, note in enumerate(notes)])


def _claims_on(board: StoredBoard, notes: list[str]) -> Iterator[Block]:
    focus, rows = Focus(board, in_full=True), board.claims
    columns: dict[str, Any] = {
        "Config": cell("config"),
        "Metric": cell("metric", wording.metric_name),
        "Published": cell("claimed", wording.number),
        "Ours (95% CI)": standings.estimate_cell,
        "Inside": _where,
    }
    caption = f"Published figures beside ours on {board.name}, by {board.protocol}."
    if any(values(rows, "splits")):
        columns["Splits as good"] = _splits
        caption += (
            " For a figure from one split, the last count is how many of our test parts scored "
            "at least as well."
        )
    if any(map(_note, rows)):
        columns["Note"] = lambda row: notes.index(_note(row)) + 1 if _note(row) else None
    yield from focus.listing("claims", caption, rows, columns, rows[:MOST_DRAWN])
    drawn = [
        Row(
            **vars(row),
            name=f"{row.config}: {wording.metric_name(row.metric)}",
            published=row.claimed,
        )
        for row in rows[:MOST_DRAWN]
    ]
    if len(drawn) > 1:
        yield from focus.picture(
            "claims", f"Published figures and ours on {board.name}.", intervals.claims, drawn
        )


def _note(claim: Row) -> str:
    return ": ".join(filter(None, [claim.source, claim.note]))


def _where(claim: Row) -> str:
    if claim.inside is None:
        return "no estimate"
    return "yes" if claim.inside else "no, above" if claim.difference > 0 else "no, below"


def _splits(claim: Row) -> Numeral | None:
    return Numeral(f"{claim.splits_as_good} of {claim.splits}") if claim.splits else None


def leak_audit(boards: list[StoredBoard]) -> Iterator[Block]:
    for board in boards:
        if board.leaky:
            yield from _leak(board)


def _leak(board: StoredBoard) -> Iterator[Block]:
    metrics = list(dict.fromkeys([board.metric, "roc_auc", "accuracy"]))
    rows = board.rows(
        "leak_audit",
        where=f"{among('metric', metrics)} AND config <> '{BASELINE}'",
        # Where there is an honest twin with the same resampler, only the leak differs.
        then="""QUALIFY row_number() OVER (
            PARTITION BY config, metric ORDER BY honest_config = config, honest_config
        ) = 1""",
    )
    if not rows:
        return
    places = {row.config: place for place, row in enumerate(board.leaderboard)}
    rows.sort(key=lambda row: (places[row.config], metrics.index(row.metric)))
    main = [row for row in rows if row.metric == board.metric]
    gaps = [row.inflation for row in main if row.inflation is not None]
    yield paragraph(
        f"{board.dataset} is {rows[0].honest_dataset} with {rows[0].resampled_before_split} "
        "applied before the split. The honest configs see only real test rows.",
        f"The leak changes {wording.metric_name(board.metric)} by {wording.signed(min(gaps))} to "
        f"{wording.signed(max(gaps))}."
        if gaps
        else "",
        "The test rows differ too, since the leaky ones were resampled.",
    )
    columns: Columns = {
        "Honest config": cell("honest_config"),
        "Metric": cell("metric", wording.metric_name),
        f"{LEAKY} (95% CI)": lambda row: wording.estimate(
            row.leaky_estimate, row.leaky_low, row.leaky_high
        ),
        "Honest (95% CI)": lambda row: wording.estimate(
            row.honest_estimate, row.honest_low, row.honest_high
        ),
        "Difference": cell("inflation", wording.signed),
    }
    focus = Focus(board, in_full=True)
    caption = f"Each config with the leak and without it, by {board.protocol}."
    yield from focus.listing("leak-audit", caption, rows, columns, rows[:MOST_LEAKS_DRAWN])
    drawn = main[:MOST_LEAKS_DRAWN]
    caption = f"{wording.metric_heading(board.metric)} with the leak and without it."
    yield from focus.picture("leak-audit", caption, intervals.leak_audit, drawn, board.metric)


def across_datasets(boards: list[StoredBoard]) -> Iterator[Block]:
    if len({board.dataset for board in boards if not board.leaky}) < 2:
        return
    rows = fetch(
        boards[0].connection,
        f"""SELECT validation, factor, name, mean_rank, f.datasets, p_value, critical_difference
        FROM mean_ranks JOIN friedman f USING (run_id, validation, factor)
        WHERE run_id = {boards[0].run_id} AND {among("validation", (b.validation for b in boards))}
        ORDER BY validation, factor, mean_rank, name""",
    )
    for validation, of_design in grouped(rows, "validation").items():
        factors = grouped(of_design, "factor")
        # Whole configs are drawn when they are few. Otherwise their models and resamplers are.
        few = len(factors.get("config", ())) <= MOST_RANKED
        for factor, part in factors.items():
            if (factor == "config") == few and len(part) <= MOST_DRAWN:
                caption = (
                    f"Mean ranks of the {factor}s over {part[0].datasets} data sets. A bar joins "
                    "those that Nemenyi's test cannot tell apart. Friedman's p is "
                    f"{wording.p_value(part[0].p_value)}. Both need many independent data sets."
                )
                name = f"ranks--{file_name(validation)}--{factor}s"
                yield Picture(name, caption, partial(ranks.critical_difference, part))
