"""What a benchmark's manuscript says of its outcomes, its metrics and its threshold."""

from collections.abc import Iterator, Sequence

from bench.report import wording
from bench.report.manuscript import design
from bench.report.naming import numbers
from bench.report.naming.grammar import series
from bench.report.naming.models import ModelNames
from bench.results.board import StoredBoard

Boards = Sequence[StoredBoard]

# Those of the metrics that a name alone does not define.
_DEFINITIONS = {
    "accuracy": "the proportion classified correctly",
    "balanced_accuracy": "the mean over classes of the proportion classified correctly",
    "sensitivity": "the proportion of a class that was detected",
    "specificity": "the proportion outside a class that was not assigned to it",
    "precision": "the proportion of those assigned to a class that belonged to it",
    "npv": "the proportion of those not assigned to a class that did not belong to it",
    "f1": "the harmonic mean of precision and recall",
    "kappa": "the agreement of predicted and observed classes beyond chance",
    "average_precision": "a summary of the precision–recall curve",
    "brier": "the mean squared error of the predicted probabilities",
    "scaled_brier": "the relative reduction in the Brier score from a model without predictors",
    "integrated_brier": "the mean squared error of the predicted risks over follow-up",
    "log_loss": "the mean negative log-likelihood",
    "ici": "the mean absolute difference between predicted and smoothed observed risks",
    "harrell_c": "the proportion of comparable pairs that were ordered correctly",
    "uno_c": "a concordance with inverse probability of censoring weights",
    "r2": "the proportion of variance explained",
}
_AVERAGES = {"macro": "averaged over classes", "weighted": "averaged over classes by their size"}
_IN_THE_OUTCOMES_UNIT = ("rmse", "mae")


def _are_binary(boards: Boards) -> bool:
    return all(board.data.predicts_classes and board.data.predicts_risk for board in boards)


def outcomes(boards: Boards) -> str:
    """Say which kind of outcome the data sets have, and which of two classes is the positive."""
    data = [board.data for board in boards]
    if all(each.predicts_values for each in data):
        return "All outcomes were continuous."
    if all(each.has_horizon for each in data):
        return "All outcomes were times to an event."
    if not all(each.predicts_classes for each in data):
        return ""
    if not _are_binary(boards):
        return f"The outcomes had {wording.span([len(each.classes) for each in data])} classes."
    counts = [dict(zip(each.classes, each.class_counts, strict=True)) for each in data]
    shares = [
        own[each.positive or ""] / sum(own.values()) for each, own in zip(data, counts, strict=True)
    ]
    span = " to ".join(dict.fromkeys(map(wording.percent, (min(shares), max(shares)))))
    if max(shares) <= 0.5:
        return (
            "Each outcome was analysed as binary, with the minority class as positive; it made up "
            f"{span} of the observations."
        )
    return f"All outcomes were binary, and the positive class made up {span} of the observations."


def introduced(boards: Boards, metric: str) -> str:
    """Name a metric at its first mention, with any abbreviation spelled out."""
    if metric == "g_mean" and _are_binary(boards):
        return "the geometric mean of sensitivity and specificity (G-mean)"
    return design.defined(numbers.metric(metric, is_clinical=False))


def _defined(boards: Boards, metric: str) -> str:
    base, _, average = metric.rpartition("_")
    meaning = _DEFINITIONS.get(metric, "")
    if average in _AVERAGES and (each := _DEFINITIONS.get(base.replace("recall", "sensitivity"))):
        meaning = f"{each}, {_AVERAGES[average]}"
    stored = boards[0].metrics[metric]
    if stored.definition:
        meaning = "defined in the supplement"
    notes = "; ".join(filter(None, [meaning, "lower is better" if stored.best == "lowest" else ""]))
    name = introduced(boards, metric)
    if notes and name.endswith(")"):
        return f"{name[:-1]}; {notes})"
    return f"{name} ({notes})" if notes else name


def definitions(boards: Boards, metrics: Sequence[str]) -> Iterator[str]:
    """Define the primary metric, which is the first, and any others."""
    first, *others = (_defined(boards, metric) for metric in metrics)
    yield f"The primary measure of performance was {first}."
    yield secondary(others)


def secondary(names: list[str]) -> str:
    verb = "Secondary measures were" if names[1:] else "The secondary measure was"
    return f"{verb} {series(names)}." if names else ""


def _reads_classes(boards: Boards, metric: str) -> bool:
    return boards[0].metrics[metric].reads == "calls"


def at_threshold(boards: Boards, metric: str, models: ModelNames) -> str:
    """Return " and at a threshold of 0.5" if the metric depends on that, or else ""."""
    is_fixed = models.levels["threshold"] == ["default"] and _reads_classes(boards, metric)
    return " and at a threshold of 0.5" if is_fixed and _are_binary(boards) else ""


def classification(boards: Boards, metric: str, models: ModelNames) -> str:
    """Say how probabilities became classes, if a metric needs that and no step of the suite did."""
    if models.levels["threshold"] != ["default"] or not _reads_classes(boards, metric):
        return ""
    rule = "as positive if their predicted probability exceeded 0.5"
    if not any(board.data.predicts_risk for board in boards):
        return "Observations were assigned to their most probable class."
    if not _are_binary(boards):
        rule += ", or with more classes, to the most probable"
    return f"Observations were classified {rule}."


def limitations(boards: Boards, metric: str, models: ModelNames) -> Iterator[str]:
    """Say what the metric's threshold or its unit means for the comparison."""
    name = numbers.metric(metric, is_clinical=False)
    if at_threshold(boards, metric, models):
        yield (
            "The classification threshold was fixed at 0.5; moving it might change the "
            f"{name} as much as resampling does."
            if "resampler" in models.varied
            else f"The classification threshold was fixed at 0.5, and the {name} depends on it."
        )
    if metric in _IN_THE_OUTCOMES_UNIT:
        yield (
            f"The {name} is in each outcome's own unit, so outcomes on larger scales weigh more "
            "in the means and the pairwise tests."
        )
