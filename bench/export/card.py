"""The model card, in Markdown."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from typing import Any

import numpy as np

from bench.decide.decider import Decision
from bench.decide.ensembles import Vote
from bench.decide.predictor import Recipe
from bench.decide.scoring import plain_params
from bench.errors import counted
from bench.export.record import Record
from bench.outcomes import Outcome
from bench.plan.board import Board
from bench.plan.configs import Config
from bench.plan.designs import whole
from bench.plan.fits import deciding_part
from bench.privacy import WITHHELD
from bench.report import wording
from bench.report.document.tables import Numeral, Tabular, render, shown
from bench.report.document.text import listed, markdown
from bench.report.equation import Equation
from bench.report.points_card import INSTRUCTION, NOTE
from bench.report.rows import displayed
from bench.results.runs import StoredDataset
from bench.steps.code import versions

_MAX_LEVELS = 20
_USE = """\
`bench predict MODEL FILE` scores a file. In Python, `joblib.load(MODEL)` gives a scikit-learn
estimator; foldbench must be installed. Loading runs code from the file, so load only files that
you trust. The file can hold training rows, so guard it as you guard the data."""
_PORTABLE_USE = """\
`bench predict MODEL FILE` scores a file, and in Python `bench.load_model(MODEL)` gives an
estimator. Loading runs no code."""
DISCLOSURE = (
    "The file holds no patient's row. A tree's threshold, a spline's knot, a median or a step of "
    "an isotonic calibration can equal one patient's value, linked to nothing else. The SQL of "
    "`derive`, the codes in `missing` and any formula are stored as you wrote them, so check "
    "them before you share the file."
)


def write_card(
    record: Record,
    board: Board,
    config: Config,
    decision: Decision,
    departures: Sequence[str] | None = None,
) -> str:
    """Return a model's card. A portable model has `departures` from the joblib one, maybe none."""
    is_portable = departures is not None
    use = [_PORTABLE_USE, DISCLOSURE, _bullets(departures or ())] if is_portable else [_USE]
    sections = {
        "Scores": _scores(record, board, config),
        "Procedure": _procedure(board, config, decision),
        "Equation": _equation(record),
        "Points": _points(record),
        "Training data": _data(record, board, config, is_portable),
        "Features": _features(record, board),
        "Versions": _versions(record),
        "Use": use,
    }
    blocks = [
        f"# Model card: {markdown(config.name)}",
        markdown(
            f"Predicts {_predicted(record.data)}. Exported on {datetime.now(UTC):%Y-%m-%d} from "
            f'run {record.run.run_id} of the suite "{record.run.suite}".'
        ),
    ]
    for heading, section in sections.items():
        if paragraphs := list(filter(None, section)):
            blocks += [f"## {heading}", *paragraphs]
    return "\n\n".join(blocks) + "\n"


def _predicted(data: StoredDataset) -> str:
    """Name what the model predicts, with any horizons after the first."""
    later = [wording.time(data, horizon) for horizon in data.horizons[1:]]
    predicted = wording.predicted(data)
    return f"{predicted}, and by {listed(later, len(later))}" if later else predicted


def _scores(record: Record, board: Board, config: Config) -> Iterator[str]:
    refitted = (
        " They estimate how the whole procedure does on rows that it has not seen. The final "
        "model itself was fitted afterwards, and has not been tested."
    )
    if board.design.kind == "external":
        refitted = " The model that was tested there had the same training rows as this one."
    yield markdown(f"From {record.protocol}.{'' if config.is_fixed else refitted}")
    main, outcome = record.run.metric, board.table.outcome
    # Macro and weighted averages over classes add nothing where there are only two.
    averages = {
        n
        for n, each in outcome.metrics.items()
        if each.shown == "scores" and each.reads != "values"
    }
    hidden = averages - {main} if len(outcome.outputs[outcome.free]) == 1 else ()
    scores = sorted(
        record.scores,
        key=lambda row: (row.metric != main, row.metric, not row.is_primary, row.horizon),
    )
    yield _table(
        ["Metric", "Estimate", "95% CI"],
        [
            [
                wording.metric_heading(row.metric)
                + (f" by {row.horizon:g}" if row.horizon else ""),
                wording.number(row.estimate, digits),
                wording.interval(row.ci_low, row.ci_high, digits),
            ]
            for row in scores
            if row.metric not in hidden
            for digits in [wording.estimate_decimals(row.estimate, row.ci_low, row.ci_high)]
        ],
    )
    yield markdown(" ".join(record.remarks))


def _procedure(board: Board, config: Config, decision: Decision) -> Iterator[str]:
    yield markdown(f"{wording.capital(config.description)}. The seed is {board.suite.seed}.")
    join, picks = decision.recipe.join, decision.members
    if any(pick.scores for pick in picks):
        inner = len(deciding_part(config, whole(board)).inner)
        yield f"The final choices were made on {inner} inner folds of the training rows."
    header = ["Model", "Hyperparameters, as set or tuned"]
    rows: list[list[Any]] = [[pick.member.name, _parameters(plain_params(pick))] for pick in picks]
    if config.combination and isinstance(join, Vote):
        header.append("Share of the vote")
        for row, share in zip(rows, join.shares(len(picks)), strict=True):
            row.append(wording.number(share))
    if final := decision.final:
        rows.append([f"{final.member.name} (on top)", _parameters(plain_params(final))])
    yield _table(header, rows)
    yield from _prediction_limits(decision.recipe)
    yield from _recalibration(decision.recipe, board.table.outcome)
    if (threshold := decision.recipe.threshold) is None:
        if board.table.outcome.capabilities.predicts_classes:
            yield "The predicted class is the one with the highest probability."
    else:
        (positive,) = board.table.outcome.outputs[board.table.outcome.free]
        yield markdown(f'The predicted class is "{positive}" above the threshold {threshold:.6g}.')
    yield why_not_risks(config)


def why_not_risks(config: Config) -> str:
    """Say why a config's probabilities are not the patients' risks, or return "" if they are."""
    if config.calibration != "none":
        return ""
    if config.combination and config.combination.kind.endswith("hard"):
        return "The probabilities are shares of a vote, and are not the patients' risks."
    if config.axes["resampler"] != "none":
        return (
            "The classes were rebalanced and no calibration follows, so the probabilities rank "
            "patients but are not their risks."
        )
    return ""


def _prediction_limits(recipe: Recipe) -> Iterator[str]:
    if recipe.floor is not None:
        yield "No training outcome is negative, so predictions and their limits are clipped at 0."
    if (limits := recipe.limits) is None:
        return
    opening = "The 95% prediction interval is conformal, from the errors on the inner folds."
    below, above = ([*map(wording.measure, side)] for side in (limits.below, limits.above))
    if len(limits.knots) == 1:
        yield f"{opening} It reaches from {below[0]} below the prediction to {above[0]} above it."
        return
    yield (
        f"{opening} Its limits depend on the predicted value. Interpolate between these rows, "
        "and beyond them use the nearest row."
    )
    rows = zip(map(wording.measure, limits.knots), below, above, strict=True)
    header = ["Predicted value", "Subtract for the lower limit", "Add for the upper limit"]
    yield _table(header, [list(row) for row in rows])


def _recalibration(recipe: Recipe, outcome: Outcome) -> Iterator[str]:
    sigmoids = recipe.calibrator.sigmoids(outcome) if recipe.calibrator else {}
    if sigmoids:
        yield (
            "A probability p is recalibrated to 1 / (1 + exp(-(intercept + slope × logit(p)))), "
            "with these values from the inner folds."
        )
        yield _table(
            ["Risk by" if outcome.times else "Class", "Intercept", "Slope"],
            [
                [name, Numeral(f"{sigmoid.intercept:.6g}"), Numeral(f"{sigmoid.slope:.6g}")]
                for name, sigmoid in sigmoids.items()
            ],
        )


def _equation(record: Record) -> Iterator[str]:
    if not record.equation:
        return
    equation = Equation(record.equation, record.data)
    yield markdown(equation.caption)
    if record.equation.terms:
        for place, table in enumerate(equation.tables):
            yield from [markdown(table.caption)] if place else []
            yield render(displayed(table.rows, table.columns), "markdown").rstrip()
        yield markdown(equation.formula)
        yield _bullets(equation.notes)


def _points(record: Record) -> Iterator[str]:
    if record.points and record.points.answers:
        yield from (INSTRUCTION, render(displayed(*record.points.items), "markdown").rstrip())
        yield from (markdown(NOTE), render(displayed(*record.points.totals), "markdown").rstrip())


def _parameters(params: dict[str, Any]) -> str:
    pairs = (f"{name} = {'none' if v is None else shown(v)}" for name, v in params.items())
    return ", ".join(pairs) or "the defaults"


def _data(record: Record, board: Board, config: Config, is_portable: bool) -> Iterator[str]:
    table = board.table
    spec = board.suite.datasets[table.name]
    outcomes = table.outcome[board.rows].summary()
    for label, shared in record.withheld.classes.items():
        outcomes = outcomes.replace(f'"{label}"', f'"{shared}"')
    flagged = "It is not in the file." if is_portable else "New rows outside it are flagged."
    verb = "Validated" if config.is_fixed else "Trained"
    checksum = "SHA-256 of the file" if spec.path or spec.url else "Checksum of the values"
    yield _bullets(
        [
            f"Data set: {table.name}, from {table.source}",
            table.credit or "",
            f"{checksum}: {table.sha256}",
            f"{verb} on {counted(len(board.rows), 'row')}: {outcomes}",
            f'The rows were weighted by "{table.weight}".' if table.weight else "",
            f"Only rows that meet the suite's condition. {flagged}" if spec.where else "",
            "The external file was used only for testing." if spec.external else "",
        ]
    )
    if record.doubts:
        yield "The data checks found:"
        yield _bullets(record.doubts)


def _features(record: Record, board: Board) -> Iterator[str]:
    table = board.table
    missing = np.isnan(table.values)[board.rows].mean(axis=0)
    yield _table(
        ["Feature", "Kind", "In training", "Missing"],
        [
            [
                feature.name,
                feature.kind,
                _training_summary(record, feature.name),
                wording.percent(share, 1),
            ]
            for feature, share in zip(table.features, missing, strict=True)
        ],
    )
    # The suite's SQL and its codes for missing values can hold record numbers.
    spec = board.suite.datasets[table.name]
    yield _bullets(
        [
            "The model reads the suite's codes for missing values as missing."
            if spec.missing
            else "",
            f"It derives {listed(list(spec.derive), _MAX_LEVELS)} by the suite's SQL."
            if spec.derive
            else "",
        ]
    )


def _training_summary(record: Record, feature: str) -> str:
    """Describe a feature's levels or quartiles, without values that could identify a patient."""
    withheld = record.withheld
    if levels := withheld.levels.get(feature):
        named = [level for level in levels if not withheld.hides(feature, level)]
        hidden = len(levels) - len(named)
        return listed([*named, f"{hidden:,} withheld"] if hidden else named, _MAX_LEVELS)
    if withheld.hides(feature) or feature not in record.quartiles:
        return WITHHELD
    low, median, high = map(wording.measure, record.quartiles[feature])
    return f"median {median}, quartiles {low} and {high}"


def _versions(record: Record) -> Iterator[str]:
    then = dict(record.run.versions)
    yield _table(
        ["Software", "At export", "In the run"],
        [[name, version, then.get(name)] for name, version in versions().items()],
    )


def _table(header: Sequence[str], rows: list[list[Any]]) -> str:
    return render(Tabular(header, rows), "markdown").rstrip()


def _bullets(items: Iterable[str]) -> str:
    return "\n".join(f"- {markdown(item)}" for item in items if item)
