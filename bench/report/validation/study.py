"""The short report of an external validation, with its TRIPOD+AI checklist."""

from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path

from bench.errors import counted
from bench.privacy import MIN_PATIENTS
from bench.report import ranking, wording
from bench.report.context import SectionContext, subject_of
from bench.report.document.blocks import (
    Block,
    Bullets,
    Captioned,
    Heading,
    Listing,
    References,
    paragraph,
    section,
)
from bench.report.document.draft import Draft
from bench.report.document.tables import Numeral
from bench.report.naming import numbers
from bench.report.naming.grammar import opening, series
from bench.report.rows import Row, cell, with_columns
from bench.report.sections import performance, tripod
from bench.report.sections.cohort import TableOne
from bench.report.validation import facts, groups, methods
from bench.report.validation.facts import Findings
from bench.report.validation.summary import FILE_NAME
from bench.results.board import StoredBoard
from bench.results.cohorts import read_cohorts
from bench.results.data import read_files

_SUBJECTS = {
    "roc": "the ROC curve", "calibration": "the calibration curve",
    "decision-curves": "the net benefit", "observed": "observed against predicted values",
    "residuals": "the residuals", "subgroups": "the performance in subgroups",
}  # fmt: skip


def add_report(draft: Draft, findings: Findings, boards: Sequence[StoredBoard]) -> None:
    """Add the documents of a validation. `boards` has the model's results at each horizon."""
    contexts = [
        SectionContext(board, in_full=True, reported=(board.ranked[0].config,)) for board in boards
    ]
    short = draft.add(_blocks(findings, contexts), "README.md", "index.html", "manuscript.docx")
    is_updated = len(findings.summary.updates) > 1
    draft.add(tripod.validation_checklist(short, is_updated), "tripod-ai.md", prefix="T")


def save_report(draft: Draft, findings: Findings, folder: Path) -> None:
    draft.save(folder, (FILE_NAME, findings.summary.to_bytes()))


def _blocks(findings: Findings, contexts: list[SectionContext]) -> Iterator[Block]:
    summary, first = findings.summary, contexts[0]
    is_external = not summary.is_development_cohort
    kind = "External validation" if is_external else "Apparent performance"
    at = f" at {summary.name}" if summary.name else ""
    yield Heading(1, f"{kind} of a model for {summary.predicted}{at}")
    yield paragraph(
        f"We {'externally validated' if is_external else 'tested'} an existing model for "
        f"{summary.predicted} in {findings.size}.",
        f"The model had {facts.scores_in_words(summary, summary.scores)}.",
        _calibration(findings),
        facts.recommendation(summary),
    )
    yield from [Bullets(findings.doubts)] if findings.doubts else []
    yield from section(2, "Methods", methods.methods(findings, first))
    yield Heading(2, "Results")
    yield from section(3, "Participants", _participants(findings, first))
    yield from section(3, "Performance", _performance(findings, contexts))
    each = [block for own in contexts for block in groups.subgroups(own, own is first)]
    yield from section(3, "Subgroups", chain(_cited(each), each))
    yield from section(3, "Updating", _updating(findings))
    yield from (Heading(2, "References"), References())


def _calibration(findings: Findings) -> str:
    """Say in which direction the predictions were wrong, where the confidence intervals show it."""
    errors = []
    for name, ideal, below, above in (
        ("mean_error", 0, "too high on average", "too low on average"),
        ("oe_ratio", 1, "too high on average", "too low on average"),
        ("calibration_slope", 1, "too extreme", "too close to the mean"),
    ):
        score = findings.summary.scores.get(name)
        if score and score.ci_low is not None and score.ci_high is not None:
            errors += [below] if score.ci_high < ideal else [above] if score.ci_low > ideal else []
    return f"Its predictions were {series(errors)}." if errors else ""


def _participants(findings: Findings, context: SectionContext) -> Iterator[Block]:
    (file,), table = (
        read_files(context.board),
        TableOne(context, read_cohorts([context.board])).main,
    )
    reasons = {"were not eligible": file.outside_cohort, "had no outcome": file.no_outcome}
    left_out = [f"{count:,} that {reason}" for reason, count in reasons.items() if count]
    rows = [
        with_columns(row, predictor=context.names.heading(row.predictor))
        for row in findings.predictors
        if any(count for name, count in vars(row).items() if name != "predictor")
    ]
    unusual = _unusual_values(rows)
    yield paragraph(
        f"Of {counted(file.in_file, 'record')}, we left out {series(left_out)}."
        if left_out
        else "",
        f"{table.ref} describes the {'remaining ' if left_out else ''}{findings.size}.",
        f"No one was left out for a missing or unusual predictor value ({unusual.ref})."
        if rows
        else "Every predictor was known, and within its range at development.",
    )
    yield from (table, *([unusual] if rows else []))


def _unusual_values(rows: list[Row]) -> Listing:
    def shared(count: int) -> object:
        return f"<{MIN_PATIENTS}" if 0 < count < MIN_PATIENTS else count

    def written(value: object) -> Numeral:
        return wording.count(value) if isinstance(value, int) else Numeral(value)

    rows = [
        with_columns(row, **{key: shared(getattr(row, key)) for key in facts.UNUSUAL})
        for row in rows
    ]
    columns = {"Predictor": cell("predictor")}
    columns |= {opening(text): cell(key, written) for key, text in facts.UNUSUAL.items()}
    caption = "Numbers of missing and unusual predictor values."
    note = (
        "Unknown categories and implausible values were treated as missing. Other values outside "
        "the range at development were used as they were."
    )
    return Listing("unusual-values", caption, rows, columns, rows, note=note)


def _performance(findings: Findings, contexts: list[SectionContext]) -> Iterator[Block]:
    rows, columns = facts.score_table(findings.summary)
    if before := findings.developed and findings.developed.scores:
        ends = {"": "estimate", "_low": "ci_low", "_high": "ci_high"}
        for row in rows:
            own = before.get(row.metric)
            vars(row).update({f"before{end}": getattr(own, key, None) for end, key in ends.items()})
        columns = {
            "Measure": columns["Measure"],
            "This cohort": ranking.estimate_cell,
            "As reported before": ranking.limits_cell("before"),
        }
    note = "Measures use sampling weights." if contexts[0].board.data.weighted else ""
    if findings.threshold is not None and "sensitivity" in findings.summary.scores:
        note += f" Risks above {numbers.number(findings.threshold)} were classified as positive."
    elif contexts[0].board.data.predicts_classes and "accuracy" not in findings.summary.scores:
        note += (
            " Measures of classification are withheld, as they would reveal a count under "
            f"{MIN_PATIENTS}."
        )
    caption = "Performance of the model as it is, with 95% CIs."
    table = Listing("performance", caption, rows, columns, rows, note=note.strip())
    figures = [figure for context in contexts for figure in _figures(context)]
    yield from _cited(figures, f"The model's performance is in {table.ref}.")
    yield from (table, *figures)


def _figures(context: SectionContext) -> Iterator[Block]:
    data, own = context.board.data, [context]
    if data.predicts_values:
        yield from performance.observed_values(own)
        return
    yield from (*performance.roc(own), *performance.calibration(own))
    if data.predicts_risk:
        yield from performance.decision_curves(own, *performance.net_benefits(own))


def _cited(blocks: list[Block], first: str = "") -> Iterator[Block]:
    """Yield a paragraph that cites each table and figure, by what it shows."""
    by_subject: dict[str, list[str]] = {}
    for block in blocks:
        if isinstance(block, Captioned):
            subject = _SUBJECTS[subject_of(block)]
            by_subject.setdefault(subject, []).append(block.ref)
    parts = [f"{subject} in {series(refs, 99)}" for subject, refs in by_subject.items()]
    if parts or first:
        yield paragraph(first, f"We show {series(parts)}." if parts else "")


def _updating(findings: Findings) -> Iterator[Block]:
    summary = findings.summary
    failed = [facts.method_name(summary, method) for method in findings.not_compared]
    missing = f"We could not assess {series(failed)} in this cohort." if failed else ""
    if len(summary.updates) < 2:
        yield paragraph(missing)
        return
    rows, columns = facts.update_table(summary)
    at = "".join(f" at {time}" for time in [*summary.horizons][:1])
    caption = f"Cross-validated performance{at} of the model as it is and after each update."
    compared = Listing("updates", caption, rows, columns, rows, note=facts.TIED_MEANS)
    rows, columns = facts.coefficient_table(summary)
    caption = "Coefficients of the updates, estimated in all patients."
    note = facts.update_formula(summary)
    fitted = Listing("update-coefficients", caption, rows, columns, rows, note=note)
    saved = findings.saved and facts.method_name(summary, findings.saved)
    yield paragraph(
        f"The updates are compared in {compared.ref}"
        + (f", and their coefficients are in {fitted.ref}." if rows else "."),
        missing,
        facts.recommendation(summary),
        f"We made a model with {saved}, which has not been tested in other patients."
        if saved
        else "",
    )
    yield from (compared, *([fitted] if rows else []))
