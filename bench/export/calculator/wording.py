"""What the page says about the model: its outcome, its population and its performance."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from bench import metrics
from bench.errors import counted
from bench.portable.about import About, Target
from bench.portable.schema import Document
from bench.report import wording
from bench.report.naming.grammar import name_and_unit

# The metrics that the page shows beside the suite's own, with what each tells a clinician.
_MEANINGS = {
    "harrell_c": "How often the earlier event has the higher risk: 0.5 is chance, 1 is perfect",
    "roc_auc": "How well it tells patients apart: 0.5 is chance, 1 is perfect",
    "rmse": "The size of a typical error",
    "r2": "The share of the variation that it explains: 1 is perfect",
    "calibration_slope": "1 is ideal; below 1, its predictions are too extreme",
    "oe_ratio": "1 is ideal; below 1, its risks are too high on average",
}
_AT_THRESHOLD = {
    "sensitivity": "The share of those with the outcome who are above the threshold",
    "specificity": "The share of those without it who are not",
}
_UPDATES = {
    "intercept": "given a new intercept or baseline",
    "slope": "recalibrated",
    "refit": "refitted",
}
_YES = ("1", "true", "yes")


class Output(NamedTuple):
    """One of several classes or horizons."""

    position: int  # Among the model's outputs.
    name: str  # Of its column in the table of `bench predict`.
    label: str


class Score(NamedTuple):
    name: str
    meaning: str
    estimate: str


@dataclass(frozen=True)
class Texts:
    """The page's words that depend on the model."""

    title: str
    result: str  # The heading of the result.
    unit: str | None
    expected: str  # It follows "12 of 100 patients like this one".
    threshold: str | None
    warning: str | None
    outputs: list[Output]
    population: list[str]
    model: list[str]
    validation: str
    scores: list[Score]
    remarks: tuple[str, ...]


def describe(document: Document, title: str | None, population: str | None) -> Texts:
    """Return the page's words. `title` and `population` replace the model's own."""
    about, outcome = document.about, document.about.outcome
    by = f" by {_horizons(outcome)[0]}" if outcome.horizons else ""
    result, expected = f"Predicted risk{by}", f"are expected to have this outcome{by}"
    if outcome.kind == "continuous":
        result = "Predicted value"
    elif outcome.positive is None:
        result, expected = "Most probable class", "are expected to be in this class"
    # The default threshold of 50% was chosen for no clinical purpose.
    threshold = None if about.procedure.threshold == "default" else document.threshold
    return Texts(
        title=title or wording.capital(_outcome_name(about)),
        result=result,
        unit=outcome.unit or name_and_unit(outcome.label or outcome.target)[1],
        expected=expected,
        threshold=None if threshold is None else wording.percent(threshold, 1),
        warning=_warning(document),
        outputs=_outputs(about),
        population=list(_population(about, population)),
        model=list(_model(document)),
        validation=f"From {about.performance.validation}.",
        scores=list(_scores(about, has_threshold=threshold is not None)),
        remarks=about.performance.remarks,
    )


def class_names(about: About) -> list[str]:
    labels = about.level_labels.get(about.outcome.target, {})
    return [labels.get(name, name) for name in about.outcome.outputs]


def _outcome_name(about: About) -> str:
    outcome = about.outcome
    if label := about.level_labels.get(outcome.target, {}).get(outcome.positive or ""):
        return label
    name = outcome.label or outcome.target
    if outcome.positive is None or (outcome.label and outcome.positive.lower() in _YES):
        return name
    return f"{name} = {outcome.positive}"


def _horizons(outcome: Target) -> tuple[str, ...]:
    return outcome.horizon_labels or tuple(f"time {each:g}" for each in outcome.horizons)


def _warning(document: Document) -> str | None:
    members = document.about.procedure.members
    resamplers = (each.steps["resampler"].use for each in members if "resampler" in each.steps)
    if document.calibration or all(name == "none" for name in resamplers):
        return None
    return (
        "This model was trained on rebalanced classes and not calibrated. Its result ranks "
        "patients, but it is not the patient's risk, and is too high for the rarer outcome."
    )


def _outputs(about: About) -> list[Output]:
    """Return the outputs to list, if there are several classes or horizons."""
    outcome = about.outcome
    names = [f"probability_{name}" for name in outcome.outputs]
    if len(outcome.horizons) > 1:
        order = sorted(range(len(outcome.horizons)), key=outcome.horizons.__getitem__)
        return [Output(k, names[k], f"By {_horizons(outcome)[k]}") for k in order]
    if outcome.kind == "classes" and len(names) > 2:
        return [Output(k, names[k], label) for k, label in enumerate(class_names(about))]
    return []


def _population(about: About, given: str | None) -> Iterator[str]:
    cohort = about.population
    if description := given or cohort.description:
        yield description
    events = "" if cohort.events is None else f", with {counted(cohort.events, 'event')}"
    rows = "" if cohort.rows == cohort.patients else f" ({counted(cohort.rows, 'row')})"
    patients = f"{counted(cohort.patients, 'patient')}{rows}"
    origin = f'developed on {patients} of the data set "{cohort.dataset}"'
    if len(about.history) > 1:
        origin = f"last updated on {patients}"
    yield (
        f"It was {origin}{events}. Use it only for patients like those. In another hospital, "
        "time or population it may be wrong, and it should be validated there first."
    )
    if cohort.is_restricted:
        unstated = "" if given else " Ask the model's authors for them."
        yield f"The study had inclusion criteria, which this page does not check.{unstated}"
    if cohort.credit:
        yield f"Data: {cohort.credit}"


def _model(document: Document) -> Iterator[str]:
    outcome, (exported, *updates) = document.about.outcome, document.about.history
    competing = (
        " The risk allows for competing events, after which the outcome can no longer happen."
        if outcome.has_competing_events
        else ""
    )
    yield f"It gives {outcome.description or _outcome_name(document.about)}.{competing}"
    yield (
        f'The model is "{document.config}", exported on {exported.date} with foldbench '
        f"{exported.version}."
    )
    for update in updates:
        yield (
            f"On {update.date} it was {_UPDATES[update.action]} on "
            f"{counted(update.rows, 'row')} of {update.source}."
        )


def _scores(about: About, has_threshold: bool) -> Iterator[Score]:
    outcome, performance = about.outcome, about.performance
    meanings = {performance.metric: ""} | _MEANINGS | (_AT_THRESHOLD if has_threshold else {})
    titles = {metric.name: metric.title for metric in metrics.ALL}
    horizons = dict(zip(outcome.horizons, _horizons(outcome), strict=True))
    for metric, meaning in meanings.items():
        name = wording.capital(titles.get(metric, metric))
        for score in sorted(performance.scores, key=lambda score: score.horizon or 0):
            if score.metric == metric and score.horizon in (None, *horizons):
                by = f" by {horizons[score.horizon]}" if score.horizon else ""
                estimate = wording.estimate(score.estimate, score.ci_low, score.ci_high)
                yield Score(name + by, meaning, estimate)
                meaning = ""
