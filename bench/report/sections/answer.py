"""The report's opening: the main result, and the warnings to read it with."""

from collections.abc import Iterator
from itertools import accumulate

from bench.errors import counted
from bench.report import verdict, wording
from bench.report.context import SectionContext
from bench.report.document.blocks import Block, Bullets, Listing, Paragraph, paragraph, ref
from bench.report.document.text import listed
from bench.report.rows import Row, cell, grouped
from bench.report.study import Study
from bench.results.board import BASELINE, LEAKY, StoredBoard
from bench.results.cohorts import Cohort, Cohorts
from bench.results.withheld import StoredFinding, read_findings

MAX_BOARDS = 3  # More are left to a table.
MAX_WARNINGS = 6  # Of several data sets. More go into a table.
MAX_WORDS_OF_FINDINGS = 80  # Further findings are named by their kind.


def of_one(study: Study, cohorts: Cohorts) -> Iterator[Block]:
    """Yield the opening paragraph and the warnings of a report on a single data set."""
    board, (first, *others) = cohorts.board, cohorts.each
    configs = len({r.config for c in study.tested for r in c.board.leaderboard} - {BASELINE})
    is_chosen = configs > 1 and any(
        c.board.winner and c.board.winner.preselected for c in study.panels
    )
    choice = (
        f"The chosen config is {study.config}, by the training rows alone." if is_chosen else ""
    )
    if (winner := study.deciding and study.deciding.board.winner) and winner.is_primary_model:
        choice = verdict.correction(winner)
    tested = "".join(
        f", and tested {'them' if configs > 1 else 'it'} in {_size(cohorts, each)} of the "
        f"{each.name.lower()} cohort"
        for each in others
    )
    yield paragraph(
        f"We assessed {counted(configs, 'config')} (a config is a model with its preparation "
        f"steps) for predicting {wording.outcome(board.data)} in {_size(cohorts, first)}{tested}.",
        choice,
        "Results use sampling weights." if board.data.weighted else "",
        *(sentence for context in study.panels for sentence in _result(study, context)),
    )
    yield from warnings(study)


def findings_on(boards: list[StoredBoard]) -> Iterator[Block]:
    """Yield a paragraph with the main result of each data set and design, unless there are many."""
    honest = [board for board in boards if not board.leaky] or boards
    yield from map(finding, honest if len(honest) <= MAX_BOARDS else ())


def finding(board: StoredBoard) -> Paragraph:
    if not (winner := board.winner):
        return paragraph(f"{board.title}.", "No config could be ranked.")
    if board.leaky:
        return paragraph(f"{board.title}.", verdict.best(winner))
    return paragraph(
        f"{board.title}.",
        verdict.best(winner),
        verdict.correction(winner),
        verdict.ties(board),
        verdict.baseline(winner),
    )


def _size(cohorts: Cohorts, cohort: Cohort) -> str:
    has_events = cohorts.board.data.predicts_risk
    size = cohorts.size(cohort)
    return f"{size} ({cohort.events:,} with the outcome)" if has_events else size


def _result(study: Study, context: SectionContext) -> Iterator[str]:
    board, config = context.board, study.config
    winner, score = board.winner, study.score(board, board.metric)
    if not winner or not score:
        return
    value = verdict.score(score)
    where = wording.capital(board.design.setting)
    if winner.config != config:
        yield f"{where}, {config} has {value}, and {winner.config} scores best."
    elif winner.preselected or winner.candidates == 1:
        rank = f" and rank {winner.rank}" if winner.rank > 1 else ""
        yield f"{where}, {config} has {value}{rank}."
    else:
        yield f"{where}, the best config is {config}, with {value}."
        yield verdict.correction(winner)
    if context is study.panels[-1]:
        yield _calibration(study, context)
    if context is study.panels[0]:
        if winner.config == config and winner.rank == 1:
            yield verdict.tie_break(board)
            yield verdict.ties(board)
        yield verdict.baseline(winner)


def _calibration(study: Study, context: SectionContext) -> str:
    found = (study.score(context.board, metric) for metric in ("calibration_slope", "oe_ratio"))
    parts = [
        f"{wording.metric_name(r.metric)} is {wording.estimate(r.estimate, r.ci_low, r.ci_high)}"
        for r in found
        if r
    ]
    winner = context.board.winner
    whose = "Its" if winner and winner.config == study.config else f"For {study.config}, its"
    return f"{whose} {' and its '.join(parts)}." if parts else ""


def warnings(study: Study) -> Iterator[Block]:
    """Yield the warnings about the data and the results, as bullets or as a table."""

    def name(board: StoredBoard, text: str) -> str:
        return "" if study.deciding and not board.leaky else text

    rows = [Row(about="", doubt=text) for text in study.skipped]
    for board in study.boards:
        for text in filter(None, _of_board(study, board)):
            if (
                not (about := name(board, board.name.removesuffix(f" ({LEAKY})")))
                and board.has_siblings
            ):
                text = f"{wording.capital(board.design.setting)}, {text[0].lower()}{text[1:]}"
            rows.append(Row(about=about, doubt=text))
    # Variants of a data set repeat its findings.
    told: set[str] = set()
    for context in (context for context in study.contexts if context.in_full):
        found = read_findings(context.board, doubts_only=True)
        # A leaky board has its own warning.
        new = [row for row in found if row.kind != "leaky" and row.message not in told]
        told.update(row.message for row in new)
        about = name(context.board, context.board.dataset)
        rows += [Row(about=about, doubt=text) for text in _found(context, new)]
    rows = [
        Row(about=listed(list(grouped(same, "about")), len(same)), doubt=doubt)
        for doubt, same in grouped(rows, "doubt").items()
    ]
    if len(rows) > MAX_WARNINGS and not study.deciding:
        columns = {"Data": cell("about"), "Warning": cell("doubt")}
        table = Listing("doubts", "Warnings about the results.", rows, columns, rows)
        yield Paragraph(
            f"Read these results with the {len(rows):,} warnings of {table.ref} in mind."
        )
        yield table
    elif rows:
        yield Paragraph("Read these results with the following in mind:")
        yield Bullets([f"{row.about}: {row.doubt}" if row.about else row.doubt for row in rows])


def _of_board(study: Study, board: StoredBoard) -> list[str]:
    failed = sum(len(each.configs) for each in verdict.unranked(board) if each.status == "failed")
    failures = f"{counted(failed, 'config')} failed and got no rank." if failed else ""
    if board.leaky:
        return [verdict.leak_warning(board), failures]
    miscalibration = verdict.miscalibration(board, study.scores(board))
    gain = verdict.no_gain(board.winner) if board.winner else "No config could be ranked."
    own = (row for row in board.leaderboard if study.deciding and row.config == study.config)
    if not gain and any(row.beats_baseline is False for row in own):
        gain = "The reported config does not beat the baseline by more than chance could explain."
    return [
        verdict.against_primary(board),
        gain,
        miscalibration
        if study.deciding
        else miscalibration and "The winner's risks are poorly calibrated.",
        verdict.left_out(board),
        verdict.isotonic_ties(board),
        failures,
    ]


def _found(context: SectionContext, rows: list[StoredFinding]) -> Iterator[str]:
    """Yield the data checks' findings up to a word limit, and a sentence that counts the rest.

    One finding of each kind comes first.
    """
    turns = [
        (turn, row) for kind in grouped(rows, "kind").values() for turn, row in enumerate(kind)
    ]
    rows = [row for _, row in sorted(turns, key=lambda pair: pair[0])]
    lengths = accumulate(len(row.message.split()) for row in rows)
    fit = max(1, sum(length <= MAX_WORDS_OF_FINDINGS for length in lengths))
    yield from (row.message for row in rows[:fit])
    if rest := rows[fit:]:
        kinds = [kind.replace("_", " ") for kind in grouped(rest, "kind")]
        table = ref(Listing, context.file("findings"))
        yield f"{table} has {len(rest):,} more that cast doubt ({listed(kinds, len(kinds))})."
