"""Sums up the stored run of a validation: the model's scores, and the update to recommend."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from importlib.metadata import version
from typing import Any

import numpy as np

from bench.errors import UnusableFit, counted
from bench.export.rival import Rival
from bench.metrics import LATER, metrics_of
from bench.privacy import MIN_PATIENTS
from bench.report.naming.data import data_names
from bench.report.validation.facts import Developed, cohort_size
from bench.report.validation.summary import METHODS, Estimate, Summary, UpdateResult
from bench.results.board import StoredBoard
from bench.results.cohorts import read_tested_size
from bench.results.validation import FullScore, read_confusion_counts, read_full_scores
from bench.steps.updating import Update, learn_update
from bench.validation.cohort import Cohort
from bench.validation.recommendation import miscalibrated, recommended
from bench.validation.suite import MODELS

FEW_EVENTS = 100
_IMPLAUSIBLE_RATIO = 4  # Of observed to expected events, either way.


def learn_updates(rival: Rival, cohort: Cohort) -> dict[str, Update]:
    """Fit the new intercept, and the new intercept and slope, to all rows, where they exist."""
    outcome, found = cohort.table.outcome, {}
    outputs = cohort.outputs
    if outcome.times:  # With fewer horizons than the model's, the grid of times is another.
        by_time = dict(zip(rival.model.contents.classes, outputs.T, strict=True))
        unknown = np.full(len(outputs), np.nan)
        outputs = np.column_stack([by_time.get(time, unknown) for time in outcome.outputs])
    for method in ("intercept", "slope"):
        with suppress(UnusableFit):  # Its cross-validation fails too, and gives the reason.
            found[method] = learn_update(outcome, outputs, method == "slope", cohort.table.groups)
    return found


def configs_of(board: StoredBoard | None) -> dict[str, str]:
    """Return the name of each method's config, for those that have a score on the leaderboard."""
    ranked = {row.model: row.config for row in board.leaderboard if row.rank} if board else {}
    return {method: ranked[model] for method, model in MODELS.items() if model in ranked}


def why_failed(board: StoredBoard | None) -> dict[str, str]:
    """Return why each method that was tried has no score, without any advice for a suite."""
    reasons = {row.model: row.reason for row in board.configs} if board else {}
    return {
        method: (reasons[model] or "its score is undefined").partition(". ")[0].rstrip(".")
        for method, model in MODELS.items()
        if model in reasons and method not in configs_of(board)
    }


def summarise(
    rival: Rival,
    cohort: Cohort,
    boards: tuple[StoredBoard, StoredBoard | None],
    updates: Mapping[str, Update],
    name: str | None,
) -> Summary:
    """Return the aggregates that may be shared. `boards` has the whole cohort, and the folds."""
    whole, folds = boards
    size, names, config = read_tested_size(whole), data_names(whole), MODELS["none"]
    # From a proportion and its total, a reader can work out the cells of the confusion matrix.
    counts = read_confusion_counts(whole, config) if whole.data.predicts_classes else []
    has_small_cell = any(0 < count < MIN_PATIENTS for count in counts)
    scores = _estimates(whole, read_full_scores(whole, [config]), not has_small_cell)
    off = miscalibrated(scores, updates.get("slope"))
    results = _update_results(folds, updates, off) if folds else {}
    return Summary(
        version=version("foldbench"),
        name=name,
        model=rival.model.identity,
        outcome=whole.data.outcome,  # type: ignore[arg-type]
        predicted=names.predicted,
        horizons={names.time(horizon): horizon for horizon in whole.data.horizons},
        is_development_cohort=is_development_cohort(rival, cohort),
        patients=size.patients,
        rows=size.rows,
        events=size.events if whole.data.predicts_risk else None,
        scores=scores,
        updates=results,
        recommended=recommended(results),
    )


def _estimates(
    board: StoredBoard, scores: Iterable[FullScore], with_classes: bool
) -> dict[str, Estimate]:
    found, metrics = {}, metrics_of(board.data.outcome)
    for score in scores:
        metric = metrics[score.metric.partition(LATER)[0]]
        if (with_classes or metric.reads != "calls") and np.isfinite(score.estimate):
            keys = ["estimate", "ci_low", "ci_high", "std_error"]
            is_at_an_end = score.estimate in (metric.lowest, metric.highest)
            keys += ["effective_size"] if is_at_an_end and score.effective_size else []
            values = {key: getattr(score, key) for key in keys}
            finite = {k: v if v is not None and np.isfinite(v) else None for k, v in values.items()}
            found[score.metric] = Estimate.model_validate(finite)
    return found


def _update_results(
    board: StoredBoard, updates: Mapping[str, Update], off: set[str]
) -> dict[str, UpdateResult]:
    configs = configs_of(board)
    scores = read_full_scores(board, list(configs.values()))
    standings = [row for row in board.leaderboard if row.config in configs.values()]
    # The baseline is ranked too. If it beats every method, the best of those stands.
    good = [row.config for row in standings if row.tied_with_best or row is standings[0]]
    return {
        method: UpdateResult(
            **(_coefficients(board, updates[method]) if method in updates else {}),
            is_clearly_worse=configs[method] not in good,
            is_miscalibrated=method in off,
            scores=_estimates(board, (s for s in scores if s.config == configs[method]), False),
        )
        for method in METHODS
        if method in configs
    }


def _coefficients(board: StoredBoard, update: Update) -> dict[str, Any]:
    data, found = board.data, {"scale": update.scale, "intercept": update.intercepts[0]}
    if data.has_horizon:
        times = map(data_names(board).time, data.horizons)
        found["intercepts"] = dict(zip(times, update.intercepts, strict=False))
    elif len(update.intercepts) > 1:
        found["intercept"] = None
        found["intercepts"] = dict(zip(data.classes, update.intercepts, strict=True))
    if update.has_slope:
        found |= {"slope": update.slope, "slope_std_error": update.slope_error}
    return found


def is_development_cohort(rival: Rival, cohort: Cohort) -> bool:
    """Return whether the model was fitted or updated on this cohort, or on a part of it."""
    table, is_whole_file = cohort.table, cohort.spec.where is None
    if (about := rival.model.about) is None:
        return is_whole_file and table.sha256 in rival.model.card
    fingerprint, (file,) = table.fingerprint(), table.participants
    return any(
        event.fingerprint == fingerprint
        # Two sets of one file's rows overlap for certain if they have more rows than it has.
        or (event.data_sha256 == table.sha256 and event.rows + len(table.row_ids) > file.in_file)
        or (event.data_sha256 == table.sha256 and is_whole_file)
        for event in about.history
    )


def _shares_a_file(rival: Rival, cohort: Cohort) -> bool:
    history = rival.model.about.history if rival.model.about else ()
    sha256 = cohort.table.sha256
    return sha256 in rival.model.card or any(event.data_sha256 == sha256 for event in history)


def doubts(rival: Rival, cohort: Cohort, summary: Summary) -> Iterator[str]:
    """Yield what a reader must know before trusting the scores."""
    if summary.is_development_cohort:
        yield (
            "The model was fitted on these patients, or on some of them. This is therefore no "
            "external validation, and the performance is too optimistic."
        )
    elif _shares_a_file(rival, cohort):
        yield (
            "The model was fitted on other records of the same file. This is an external "
            "validation only if the two groups have no patient in common."
        )
    if summary.events is not None:
        fewer, kind = min((summary.events, "had"), (summary.rows - summary.events, "did not have"))
        if fewer < FEW_EVENTS:
            yield (
                f"Only {counted(fewer, 'patient' if summary.rows == summary.patients else 'row')} "
                f"{kind} the event. With under {FEW_EVENTS}, the estimates are imprecise, "
                "those of calibration most of all."
            )
    ratio, auc = summary.scores.get("oe_ratio"), summary.scores.get("roc_auc")
    is_far_off = ratio and not 1 / _IMPLAUSIBLE_RATIO < ratio.estimate < _IMPLAUSIBLE_RATIO
    if is_far_off or (auc and auc.ci_high is not None and auc.ci_high < 0.5):
        times = ", and that follow-up has the same unit" if summary.horizons else ""
        yield (
            "The predictions were very far from the outcomes. Check that the outcome is coded as "
            f"at development{times}."
        )
    for finding in cohort.table.findings:
        if finding.kind in ("missing_column", "weight"):
            yield finding.message


def notes(cohort: Cohort) -> list[str]:
    """Return what was noticed in reading the file, and is not counted or reported elsewhere."""
    reported = (
        "missing_column",
        "weight",
        "no_outcome",
        "cohort",
        "unseen_category",
        "far_outside",
    )
    return [each.message for each in cohort.table.findings if each.kind not in reported]


def development_of(rival: Rival, summary: Summary) -> Developed | None:
    """Return what the model's file says of its own development, if it says anything."""
    if (about := rival.model.about) is None:
        return None
    first = next(iter(summary.horizons.values()), None)
    scores = {
        each.metric + ("" if each.horizon in (None, first) else f"{LATER}{each.horizon:.12g}"): each
        for each in about.performance.scores
    }
    population = about.population
    size = cohort_size(population.patients, population.rows, population.events)
    updates = [event.action for event in about.history if event.action != "exported"]
    return Developed(size, about.performance.validation, scores, updates)
