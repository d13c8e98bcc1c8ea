"""The reported model's discrimination, calibration and errors: in sentences, and as a table."""

from collections.abc import Iterator, Mapping
from functools import partial

from bench.report import ranking, wording
from bench.report.context import SectionContext
from bench.report.document.blocks import Block, Detail, Listing, cited, paragraph
from bench.report.document.tables import Numeral
from bench.report.manuscript.subject import Estimate, Subject, where
from bench.report.naming import numbers
from bench.report.naming.grammar import opening, series, spelled
from bench.report.rows import Columns, Row, cell, grouped, with_columns
from bench.report.sections import performance as figures
from bench.report.sections import recalibration
from bench.results.board import BASELINE
from bench.results.clinical import read_coverage
from bench.results.cohorts import read_tested_size
from bench.results.fits import read_threshold_ranges
from bench.results.resampling import read_optimism

TOLERATED = 0.1  # An O/E ratio or a slope within this of 1 is no fault, however certain.
WIDE = 0.8  # A wider interval of either says little about calibration.
MAX_THRESHOLDS = 3
MIN_SHARE_AT_DEFAULT = 0.2  # A lower sensitivity or specificity at 50% is only in the table.
_OPTIMISM = "Bootstrap, corrected for optimism"
_ABBREVIATIONS = {
    "roc_auc": "AUC, area under the receiver operating characteristic curve",
    "ici": "ICI, integrated calibration index",
    "mae": "MAE, mean absolute error",
    "oe_ratio": "O/E, observed over expected risk",
    "rmse": "RMSE, root mean squared error",
}


def section(subject: Subject) -> Iterator[Block]:
    """Yield the findings on performance, with their table and figures."""
    panels, table = subject.study.panels, _table(subject)
    first: list[Block]
    if subject.data.predicts_values:
        first, second = [], list(figures.observed_values(panels))
    else:
        first, second = figures.roc(panels), figures.calibration(panels)
    said = [*headline(subject, panels[0], [table, *first]), *_optimism(subject)]
    said += [sentence for each in panels[1:] for sentence in headline(subject, each, None)]
    yield paragraph(*said, *_errors(subject), *_classification(subject))
    yield from (table, *first)
    yield paragraph(
        *(_interpreted(subject, each, second if each is panels[0] else []) for each in panels),
        *_coverage(subject),
        Detail(recalibration.sentence(panels[-1], subject.study.config)),
    )
    yield from second


def headline(subject: Subject, context: SectionContext, shown: list[Block] | None) -> Iterator[str]:
    """State the main scores in one validation, and their correction for the choice of a model.

    `shown` are the tables and figures to cite. It is None if the last sentence named the model.
    """
    board = context.board
    usual = ["rmse", "r2"] if subject.data.predicts_values else ["roc_auc"]
    scores = {m: e for m in [board.metric, *usual] if (e := subject.estimate(context, m))}
    if not scores:
        return
    if shown is not None:
        had = series([subject.stated(metric, each) for metric, each in scores.items()])
        is_new = not (subject.winner.preselected and subject.candidates[1:])  # To the reader.
        model = subject.full_name(subject.study.config) if is_new else subject.model
        yield f"{opening(where(context))}, {model} had {had}{cited(shown)}."
    else:
        yield f"{opening(where(context))}, the {_were(subject, scores)}."
    winner, own = board.winner, scores.get(board.metric)
    if not winner or winner.config != subject.study.config or winner.preselected:
        return
    if own and winner.corrected_estimate is not None and len(subject.candidates) > 1:
        corrected = Estimate(winner.corrected_estimate, winner.corrected_low, winner.corrected_high)
        correction = (
            f"correction for selecting the best of {spelled(len(subject.candidates))} models"
        )
        if numbers.with_ci(*corrected) == numbers.with_ci(*own):
            yield f"The {subject.metric(board.metric)} was unchanged by {correction}."
        else:
            yield f"After {correction}, the {_were(subject, {board.metric: corrected})}."


def _were(subject: Subject, scores: Mapping[str, Estimate]) -> str:
    """State some scores, as in "O/E ratio was 1.14 (…) and the calibration slope 0.70 (…)"."""
    said = [
        f"{subject.metric(metric)}{'' if place else ' was'} "
        f"{numbers.with_ci(*estimate, subject.unit(metric))}"
        for place, (metric, estimate) in enumerate(scores.items())
    ]
    return series([said[0], *(f"the {each}" for each in said[1:])])


def calibration_scores(subject: Subject, context: SectionContext) -> dict[str, Estimate]:
    """Return the O/E ratio and the calibration slope, or without those the ICI."""
    for metrics in (("oe_ratio", "calibration_slope"), ("ici",)):
        if found := {m: e for m in metrics if (e := subject.estimate(context, m))}:
            return found
    return {}


def calibration(subject: Subject, context: SectionContext) -> str:
    """State the scores of calibration as a clause, or return "" if there are none."""
    found = calibration_scores(subject, context)
    said = f"the {_were(subject, found)}" if found else ""
    return said.replace("the ICI", "the integrated calibration index")


def is_near_ideal(scores: Mapping[str, Estimate]) -> bool:
    """Return whether the intervals of the O/E ratio and the slope all include 1."""
    ratios = [each for metric, each in scores.items() if metric != "ici"]
    return bool(ratios) and all(each.low is not None and not each.excludes(1) for each in ratios)


def _interpreted(subject: Subject, context: SectionContext, shown: list[Block]) -> str:
    """State the scores of calibration in one validation, and what they mean."""
    if not (found := calibration_scores(subject, context)):
        return f"Calibration{subject.setting(context)} was assessed graphically{cited(shown)}."
    said = subject.starting(calibration(subject, context), context) + cited(shown)
    if problem := miscalibration(subject, context):
        return f"{said}, suggesting that {problem}."
    if context is not subject.main or not is_near_ideal(found):
        return f"{said}."
    is_wide = any((each.high or 0) - (each.low or 0) > WIDE for each in found.values())
    return f"{said}{', so calibration remains uncertain' if is_wide else ''}."


def miscalibration(subject: Subject, context: SectionContext) -> str:
    """Say how the predictions were off, as in "predicted risks were too extreme", or return ""."""
    words = {
        "oe_ratio": ("were too high on average", "were too low on average"),
        "calibration_slope": ("were too extreme", "varied too little"),
    }
    faults = [
        pair[estimate.value > 1]
        for metric, pair in words.items()
        if (estimate := subject.estimate(context, metric))
        if estimate.excludes(1) and abs(estimate.value - 1) > TOLERATED
    ]
    what = "predictions" if subject.data.predicts_values else "predicted risks"
    return f"{what} {' and '.join(faults)}" if faults else ""


def _optimism(subject: Subject) -> Iterator[str]:
    metric = subject.main.board.metric
    for context in subject.study.tested:
        if context.board.design.kind != "bootstrap":
            continue
        for row in read_optimism(context.board, [subject.study.config]):
            if row.metric == metric and row.corrected is not None:
                value = numbers.with_ci(
                    row.corrected, row.ci_low, row.ci_high, subject.unit(metric)
                )
                yield f"The apparent {subject.metric(metric)}, corrected for optimism, was {value}."
                return


def _errors(subject: Subject) -> Iterator[str]:
    """Set a continuous outcome's errors beside those of predicting its mean."""
    if not (mae := subject.estimate(subject.main, "mae")):
        return
    unit = subject.unit("mae")
    rows = subject.main.board.scores([BASELINE], ["mae"])
    nulls = [numbers.with_ci(r.estimate, None, None, unit) for r in rows if r.estimate is not None]
    if subject.main.board.metric != "mae":
        said = f"The mean absolute error{subject.setting()} was {numbers.with_ci(*mae, unit)}"
        said += "".join(
            f", compared with {x} when the mean was predicted for everyone" for x in nulls
        )
        yield f"{said}."
    elif nulls:
        yield f"Predicting the mean for everyone gave an MAE of {nulls[0]}{subject.setting()}."


def _classification(subject: Subject) -> Iterator[str]:
    """State the sensitivity and specificity of the reported model, at each of its thresholds."""
    board, config, models = subject.main.board, subject.study.config, subject.models
    if not subject.data.predicts_classes:
        return
    if not subject.data.predicts_risk:
        if board.metric != "accuracy" and (share := subject.estimate(subject.main, "accuracy")):
            correct = numbers.percent_with_ci(*share)
            yield f"The model assigned {correct} of the {subject.people} to the correct class."
        return
    alike = (row.config for row in board.ranked if models(row.config) == models(config))
    configs = list(dict.fromkeys([config, *alike]))[:MAX_THRESHOLDS]
    scores = grouped(board.scores(configs, ["sensitivity", "specificity"]), "config")
    for each, rows in scores.items():
        shares = {
            row.metric: numbers.percent_with_ci(row.estimate, row.ci_low, row.ci_high)
            for row in rows
            if row.estimate is not None
        }
        # With a rare outcome, almost no one's risk passes 50%, which nobody chose as a threshold.
        is_idle = models.configs[each].threshold == "default" and not subject.reads_threshold()
        is_idle &= any((row.estimate or 0) < MIN_SHARE_AT_DEFAULT for row in rows)
        if len(shares) == 2 and not is_idle:
            said = (
                f"At {_threshold(subject, each)}, sensitivity{subject.setting()} was "
                f"{shares['sensitivity']} and specificity {shares['specificity']}."
            )
            yield said if each == config else Detail(said)


def _threshold(subject: Subject, config: str) -> str:
    """Name a config's threshold with its value, as in "a risk threshold of 50%"."""
    ranges = {row.config: row for row in read_threshold_ranges(subject.main.board)}
    if (used := ranges.get(config)) is None:
        return "a risk threshold of 50%"
    name = subject.models.step("threshold", subject.models.configs[config].threshold)
    value = numbers.percent(used.median)
    if name.startswith("a threshold of"):
        return f"a risk threshold of {value}"
    return f"{name} ({'' if used.lowest == used.highest else 'median '}risk {value})"


def _coverage(subject: Subject) -> Iterator[str]:
    if not subject.data.predicts_values:
        return
    for row in read_coverage(subject.main.board, [subject.study.config]):
        share = numbers.percent_with_ci(row.coverage, row.ci_low, row.ci_high)
        width = numbers.with_ci(row.width, None, None, subject.unit("mae"))
        yield (
            f"The 95% prediction intervals had a mean width of {width} and contained {share} of "
            f"the observed values{subject.setting()}."
        )


def _table(subject: Subject) -> Listing:
    """Return the table of the reported config's metrics, with a column for each validation."""
    study, names, data = subject.study, subject.names, subject.data
    lines: dict[str, dict[str, object]] = {}  # By the line's name, and then the column's.

    def add(name: str, column: str, row: object) -> None:
        lines.setdefault(opening(name), {})[column] = row

    columns, metrics = [], study.metrics
    for context in study.tested:
        board, title = context.board, context.title
        tested = read_tested_size(board)
        add(subject.people, title, Row(estimate=tested.rows))
        if data.predicts_risk:
            add(f"With {names.outcome}{names.within}", title, Row(estimate=tested.events))
        optimism = read_optimism(board, [study.config]) if board.design.kind == "bootstrap" else []
        corrected = {row.metric: with_columns(row, estimate=row.corrected) for row in optimism}
        columns += [title, _OPTIMISM] if corrected else [title]
        scores = grouped(study.scores(board), "metric")
        for metric in metrics:
            for row in sorted(scores.get(metric, []), key=lambda row: not row.is_primary):
                word = "to" if metric in ("uno_c", "integrated_brier") else "at"
                at = f" {word} {names.time(row.horizon)}" if row.horizon else ""
                unit = f", {subject.unit(metric)}" if subject.unit(metric) else ""
                name = subject.metric(metric) + at + unit
                add(name, title, row)
                if row.is_primary and metric in corrected:
                    add(name, _OPTIMISM, corrected[metric])
    rows = wide("measure", lines, list(dict.fromkeys(columns)))
    cells: Columns = {"Measure": cell("measure"), **{c: partial(_cell, c) for c in columns}}
    notes = ["Values in brackets are 95% CIs."]
    if data.predicts_classes and data.predicts_risk:
        notes.append(f"Classification is at {_threshold(subject, study.config)}.")
    if data.weighted:
        notes.append("Measures use sampling weights; counts do not.")
    if short := [text for metric, text in _ABBREVIATIONS.items() if metric in metrics]:
        notes.append(f"{'; '.join(short)}.")
    name, caption = study.tested[0].file("performance"), f"Performance of {subject.model}."
    return Listing(name, caption, rows, cells, rows, note=" ".join(notes))


def wide(key: str, lines: Mapping[str, Mapping[str, object]], columns: list[str]) -> list[Row]:
    """Turn `lines`, scores by row name and column name, into rows of estimates and CI limits."""
    rows = []
    for name, cells in lines.items():
        row: dict[str, object] = {key: name}
        for column in columns:
            for end, field in (("", "estimate"), ("_low", "ci_low"), ("_high", "ci_high")):
                row[column + end] = getattr(cells.get(column), field, None)
        rows.append(Row(**row))
    return rows


def _cell(column: str, row: Row) -> Numeral:
    value = getattr(row, column)
    return wording.count(value) if isinstance(value, int) else ranking.limits_cell(column)(row)
