"""The limitations that a study's own results show."""

from collections.abc import Iterator
from math import expm1

from bench.errors import counted
from bench.report.context import SectionContext
from bench.report.document.blocks import Block, Detail, paragraph
from bench.report.manuscript import predictors, problems
from bench.report.manuscript.groups import Groups
from bench.report.manuscript.methods import required_size
from bench.report.manuscript.performance import miscalibration
from bench.report.manuscript.subject import Subject, where
from bench.report.naming import numbers
from bench.report.naming.grammar import opening, series
from bench.results.board import BASELINE
from bench.results.data import RequiredSize, count_incomplete_features
from bench.sample_size import against_overfitting, r2_from_auc, r2_from_concordance

R2_REACHED = 0.9  # The share of the assumed R² that counts as reaching it.
MIN_R2 = 0.001


def section(subject: Subject, groups: Groups) -> Iterator[Block]:
    study = subject.study
    found = [*_of_performance(subject, groups), *predictors.violations(subject)]
    found += [*_of_the_primary(subject), *problems.of_fits(study)]
    first = study.datasets[subject.data.dataset][0]
    of_data = [*_of_size(subject), *problems.of_data(first), *_of_design(subject)]
    yield from (paragraph(*each) for each in (found, of_data) if each)


def _of_performance(subject: Subject, groups: Groups) -> Iterator[str]:
    study = subject.study
    no_gain = [
        where(context)
        for context in study.tested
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
    if flat := groups.at_chance:
        yield (
            f"As it did not discriminate {series(flat)}, the model should not be used to rank "
            f"these {subject.people}."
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


def _of_size(subject: Subject) -> Iterator[str]:
    """Say where the data were too few: for development, for its assumed R², and for validation."""
    if size := required_size(subject):
        if size.patients < size.required:
            sample = counted(size.patients, subject.main.board.person)
            yield (
                f"The development sample ({sample}) was smaller than the {size.required:,} "
                "required, which raises the risk of overfitting."
            )
        reached = _r2(subject, subject.study.panels[0])
        if reached is not None and reached < R2_REACHED * size.r2:
            yield _optimistic_r2(subject, size, reached)
    if scarce := subject.scarce:
        yield f"With only {scarce}{subject.setting()}, the estimates of performance are imprecise."


def _optimistic_r2(subject: Subject, size: RequiredSize, reached: float) -> str:
    """Say that the sample size assumed too high an R², and what the R² reached would require."""
    data = subject.data
    about = f"only about {numbers.number(reached)}" if reached > MIN_R2 else "almost zero"
    said = (
        f"The sample size calculation assumed an R² of {numbers.number(size.r2)}, but the model "
        f"achieved {about}"
    )
    if reached <= MIN_R2 or not (data.predicts_values or data.predicts_risk):
        return f"{said}, so the calculation underestimated the sample required."
    needed = against_overfitting(size.parameters, reached, is_continuous=data.predicts_values)
    needed = int(float(f"{max(needed, size.required):.2g}"))
    than = "fewer" if needed < size.patients else "more"
    return (
        f"{said}; at that value, about {counted(needed, subject.main.board.person)} would be "
        f"required, {than} than the {size.patients:,} available."
    )


def _r2(subject: Subject, context: SectionContext) -> float | None:
    """Return the R² that the reported config reached, in the sense of the sample size criteria."""
    data, cohort = subject.data, subject.cohorts.each[0]
    if data.predicts_values:
        r2 = subject.estimate(context, "r2")
        return r2.value if r2 else None
    if not data.predicts_risk:
        scores = context.board.scores([subject.study.config, BASELINE], ["log_loss"])
        losses = [row.estimate for row in scores if row.estimate is not None]
        return -expm1(2 * (losses[0] - losses[1])) if len(losses) == 2 else None
    found = subject.estimate(context, "harrell_c" if data.has_horizon else "roc_auc")
    if found is None or found.value >= 1 or not 0 < cohort.events < cohort.rows:
        return None
    if data.has_horizon:
        events = cohort.strata[data.event or ""]
        return r2_from_concordance(max(found.value, 0.5), events / cohort.rows)
    return r2_from_auc(max(found.value, 0.5), cohort.events / cohort.rows)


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
