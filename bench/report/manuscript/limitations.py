"""The limitations that a study's own results show."""

from collections.abc import Iterator

from bench.report.document.blocks import Block, Detail, paragraph
from bench.report.manuscript import predictors, problems, sample_size
from bench.report.manuscript.groups import Groups
from bench.report.manuscript.performance import miscalibration
from bench.report.manuscript.subject import Subject, where
from bench.report.naming.grammar import opening, series
from bench.results.data import count_incomplete_features

HEAVY_TAIL = 2  # Of the RMSE to the MAE. Normal errors give 1.25.


def section(subject: Subject, groups: Groups) -> Iterator[Block]:
    study = subject.study
    found = [*_of_performance(subject, groups), *predictors.violations(subject)]
    found += [*_of_the_primary(subject), *problems.of_fits(study)]
    first = study.datasets[subject.data.dataset][0]
    of_data = [*sample_size.limitations(subject), *problems.of_data(first), *_of_design(subject)]
    yield from (paragraph(*each) for each in (found, of_data) if each)


def _of_performance(subject: Subject, groups: Groups) -> Iterator[str]:
    study = subject.study
    no_gain = [
        where(context)
        for context in study.tested
        if context is not subject.main  # Results has that one.
        if any(r.beats_baseline is False for r in context.ranked if r.config == study.config)
    ]
    if no_gain:
        yield (
            f"{opening(series(list(dict.fromkeys(no_gain))))}, {subject.model} did not have a "
            f"significantly better {subject.metric(study.run.metric)} than a model without "
            "predictors."
        )
    if problem := miscalibration(subject, subject.main):
        yield (
            f"{opening(problem)}{subject.setting()}, so they should not be used without "
            "recalibration."
        )
    if faults := groups.faults:
        yield (
            f"The model {groups.stated(faults, briefly=True)}, which could lead to "
            f"inappropriate decisions for these {subject.main.board.person}s."
        )
    if poor := groups.poor_discrimination():
        yield f"{poor}, so the model should not be used to rank {subject.people} within them."
    rmse, mae = (subject.estimate(subject.main, metric) for metric in ("rmse", "mae"))
    if rmse and mae and rmse.value > HEAVY_TAIL * mae.value:
        yield (
            "The RMSE was more than twice the MAE, which reflects a few very large errors; "
            f"estimates and comparisons may therefore depend on a few {subject.people}."
        )
    if narrow := [f"in {group.name}" for group in groups.undercovered]:
        yield f"Prediction intervals were too narrow {series(narrow)}."
    config = study.stored_config
    if config.resampler != "none" and config.calibration == "none":
        yield "The classes were rebalanced without recalibration, which distorts predicted risks."
    if config.calibration == "isotonic":
        yield Detail("Isotonic recalibration creates tied risks, which can lower the AUC.")


def _of_the_primary(subject: Subject) -> Iterator[str]:
    assert subject.study.deciding
    board = subject.study.deciding.board
    if board.primary and board.why_no_primary:
        yield (
            f"We had prespecified {subject.name(board.primary.config)} as the primary model, but "
            f"obtained no estimate for it, and report {subject.model} instead."
        )


def _of_design(subject: Subject) -> Iterator[str]:
    kinds = {context.board.design.kind for context in subject.study.tested}
    if subject.data.has_horizon and subject.data.class_counts[0]:
        yield Detail("We assumed that censoring was independent of the predictors and the outcome.")
    is_imputed = any(step.imputations for step in subject.models.steps.values())
    if is_imputed and count_incomplete_features([subject.main.board]):
        yield Detail("Multiple imputation assumes that values were missing at random.")
    if "external" in kinds:
        yield "There was a single external cohort, so performance in other settings is unknown."
    elif not subject.study.stored_config.is_trained:
        yield "Performance may differ in settings other than those studied."
    elif "sites" in kinds:
        yield "Performance at sites unlike those studied is unknown."
    elif "temporal" in kinds:
        yield "Later data came from the same source, so performance in other settings is unknown."
    else:
        yield "Validation was internal only, so performance in other settings is unknown."
