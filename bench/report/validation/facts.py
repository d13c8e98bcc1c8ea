"""What the report of a validation states, with the sentences and tables that pooling shares.

The terminal shows these too, so nothing here imports matplotlib.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from bench.errors import counted
from bench.metrics import LATER, metrics_of
from bench.report import ranking, wording
from bench.report.document.prose import Item
from bench.report.document.tables import Numeral
from bench.report.naming import numbers
from bench.report.naming.grammar import indefinite, opening, series
from bench.report.rows import Columns, Row, cell, displayed, values
from bench.report.validation.summary import Estimate, Summary
from bench.results.pooling import PooledScore

# The metrics that tables show, of those that an outcome has.
SHOWN = (
    "roc_auc", "harrell_c", "uno_c", "r2", "rmse", "mae", "mean_error", "oe_ratio",
    "calibration_intercept", "calibration_slope", "ici", "brier", "scaled_brier", "sensitivity",
    "specificity", "precision", "npv", "accuracy",
)  # fmt: skip
# By outcome: the metrics of the opening and the forest plot, and then the one that ranks updates.
MAIN = {
    "binary": ("roc_auc", "oe_ratio", "calibration_slope", "brier"),
    "time_to_event": ("roc_auc", "oe_ratio", "calibration_slope", "brier"),
    "multiclass": ("roc_auc", "ici", "brier"),
    "continuous": ("r2", "mean_error", "calibration_slope", "rmse"),
}


# What a predictor's value can be besides known and within its range at development.
UNUSUAL = {
    "missing": "missing",
    "unseen": "unknown category",
    "extreme": "implausible",
    "outside": "outside the range",
}
TIED_MEANS = f"{ranking.TIED} The best, or not significantly worse than the best."


def metric_title(summary: Summary, name: str, with_horizon: bool = False) -> str:
    """Name a metric inside a sentence, and with `with_horizon` also the time that it is of."""
    base, _, time = name.partition(LATER)
    metric = metrics_of(summary.outcome)[base]
    title = numbers.metric(base) if base in ("precision", "npv") else metric.title
    if not with_horizon or metric.output is None:
        return title
    times = (text for text, at in summary.horizons.items() if not time or at == float(time))
    return f"{title} at {next(times)}"


def shown_metrics(summary: Summary, present: Iterable[str]) -> list[str]:
    """Return the names of the metrics to show, those at the first horizon first."""
    times = ["", *(f"{LATER}{time:.12g}" for time in [*summary.horizons.values()][1:])]
    names = set(present)
    return [name + time for time in times for name in SHOWN if name + time in names]


def method_name(summary: Summary, method: str) -> str:
    """Name a way to update the model, as in "a new intercept and slope"."""
    level = {"time_to_event": "a new baseline hazard", "multiclass": "new intercepts"}
    first = level.get(summary.outcome, "a new intercept")
    both = f"{first} and {'a new ' if summary.outcome == 'multiclass' else ''}slope"
    return {"none": "no update", "intercept": first, "slope": both, "refit": "a refit"}[method]


def cohort_size(patients: int, rows: int, events: int | None, times: Iterable[str] = ()) -> str:
    """Write a cohort's size, as in "686 patients (285 events by 5 years)", by the first time."""
    by = "".join(f" by {time}" for time in [*times][:1])
    more = [counted(rows, "row")] if rows != patients else []
    more += [] if events is None else [counted(events, "event") + by]
    return counted(patients, "patient") + (f" ({', '.join(more)})" if more else "")


def scores_in_words(summary: Summary, scores: Mapping[str, Estimate | PooledScore]) -> str:
    """Write the main scores as a list, as in "an AUC of 0.83 (95% CI 0.78 to 0.88) and …"."""
    names = [name for name in MAIN[summary.outcome] if name in scores and name != "brier"]
    return series([
        f"{indefinite(metric_title(summary, name))} of "
        f"{numbers.with_ci(scores[name].estimate, scores[name].ci_low, scores[name].ci_high)}"
        for name in names
    ])  # fmt: skip


def score_table(summary: Summary) -> tuple[list[Row], Columns]:
    """Return the rows and columns of a table of the model's scores, at every horizon."""
    rows = [
        Row(
            metric=name,
            measure=opening(metric_title(summary, name, with_horizon=True)),
            **summary.scores[name].model_dump(exclude={"effective_size"}),
        )
        for name in shown_metrics(summary, summary.scores)
    ]
    return rows, {"Measure": cell("measure"), "Estimate (95% CI)": ranking.estimate_cell}


def update_table(summary: Summary) -> tuple[list[Row], Columns]:
    """Return the rows and columns of a table of the updates' cross-validated scores."""
    *others, main = MAIN[summary.outcome]
    rows = []
    for method, result in summary.updates.items():
        row: dict[str, object] = {"update": opening(method_name(summary, method))}
        row["is_clearly_worse"] = result.is_clearly_worse
        for name in (main, *others):
            score = result.scores.get(name)
            for end, field in (("", "estimate"), ("_low", "ci_low"), ("_high", "ci_high")):
                row[name + end] = getattr(score, field, None)
        rows.append(Row(**row))

    def marked(row: Row) -> Numeral:
        mark = " " if row.is_clearly_worse else ranking.TIED
        return Numeral(ranking.limits_cell(main)(row) + mark)

    columns = {"Update": cell("update"), f"{opening(metric_title(summary, main))} (95% CI)": marked}
    for name in others:  # An updated mean error is near 0, and needs no more digits for that.
        largest = max((abs(value or 0) for value in values(rows, name)), default=0)
        write = partial(wording.number, digits=wording.decimals(largest))
        columns[opening(metric_title(summary, name))] = cell(name, write)
    return rows, columns


def coefficient_table(summary: Summary) -> tuple[list[Row], Columns]:
    """Return the rows and columns of a table of the updates' coefficients, from all patients."""
    rows = [
        Row(
            update=opening(method_name(summary, method)),
            output=output,
            intercept=intercept,
            slope=1.0 if result.slope is None else result.slope,
            slope_std_error=result.slope_std_error,
        )
        for method, result in summary.updates.items()
        if result.scale
        for output, intercept in result.intercepts.items() or [(None, result.intercept)]
    ]
    by = {"time_to_event": "Horizon", "multiclass": "Class"}.get(summary.outcome)
    return rows, {
        "Update": cell("update"),
        **({by: cell("output")} if by else {}),
        "Intercept": cell("intercept", wording.number),
        "Slope": cell("slope", wording.number),
        "Its standard error": cell("slope_std_error", wording.number),
    }


def update_formula(summary: Summary) -> str:
    """Say how an update's coefficients turn a prediction into the updated one."""
    return {
        "binary": "A risk p becomes 1 / (1 + exp(−(intercept + slope × logit(p)))).",
        "multiclass": "A class's probability p becomes exp(intercept + slope × log(p)), divided "
        "by the sum of this over the classes.",
        "time_to_event": "A risk p becomes 1 − exp(−exp(intercept + slope × log(−log(1 − p)))).",
        "continuous": "A predicted value v becomes intercept + slope × v.",
    }[summary.outcome]


def recommendation(summary: Summary) -> str:
    """Say which update is recommended, and why."""
    if (method := summary.recommended) is None:
        return ""
    metric, name = metric_title(summary, MAIN[summary.outcome][-1]), method_name(summary, method)
    if method == "none":
        text = f"We recommend the model as it is, since no update clearly improved its {metric}."
    elif method == next(m for m, each in summary.updates.items() if not each.is_clearly_worse):
        text = f"We recommend {name}, the simplest option that was not clearly worse than the best."
    else:
        text = (
            f"We recommend {name}, since a simpler option would leave the model clearly "
            f"miscalibrated, though with a similar {metric}."
        )
    if summary.updates[method].is_miscalibrated:
        return f"{text} That leaves it clearly miscalibrated, so use its predictions with care."
    return text


@dataclass(frozen=True)
class Developed:
    """What a model's file says of its development."""

    size: str
    design: str  # Of the validation that gave the scores.
    scores: Mapping[str, object]  # By metric, each with its estimate, ci_low and ci_high.
    updates: Sequence[str]  # The methods by which it has been updated since.


@dataclass(frozen=True)
class Findings:
    """The results of a validation: those that validation.json holds, and those that it does not."""

    summary: Summary
    predictors: list[Row]  # Each has its `predictor`, and a count for each key of `UNUSUAL`.
    without_outcome: int
    threshold: float | None
    developed: Developed | None
    doubts: list[str]
    notes: list[str]  # On how the file was read.
    folds: int
    not_compared: dict[str, str]  # The reasons, by method. They may quote a patient's value.
    saved: str | None  # The method by which an updated model was made.

    @property
    def size(self) -> str:
        summary = self.summary
        return cohort_size(summary.patients, summary.rows, summary.events, summary.horizons)

    def items(self) -> Iterator[Item]:
        """Yield the result as the terminal shows it."""
        summary = self.summary
        yield [f"Tested the model for {summary.predicted} in {self.size}.", *self._counts()]
        yield self.notes
        yield displayed(*score_table(summary))
        yield self.doubts
        if len(summary.updates) > 1:
            yield [f"Updating, under {self.folds}-fold cross-validation. {TIED_MEANS}"]
            yield displayed(*update_table(summary), essential=2)
        rows, columns = coefficient_table(summary)
        if rows:
            yield [f"Coefficients, from all patients. {update_formula(summary)}"]
            yield displayed(rows, columns)
        reasons = self.not_compared.items()
        failed = [f"Could not assess {method_name(summary, m)}: {why}." for m, why in reasons]
        yield [*failed, recommendation(summary)]

    def _counts(self) -> Iterator[str]:
        if self.without_outcome:
            yield f"Left out {counted(self.without_outcome, 'row')} without an outcome."
        for key, text in UNUSUAL.items():
            counts = [
                f"{row.predictor} {n:,}" for row in self.predictors if (n := getattr(row, key))
            ]
            how = {"missing": "", "outside": ", and used as given"}.get(key, ", so missing")
            yield f"{opening(text)}{how}: {series(counts)}." if counts else ""
