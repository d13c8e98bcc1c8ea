"""The sample size that the reported model needs, and whether the R² that it assumes was reached."""

from collections.abc import Iterator
from math import expm1

from bench.errors import counted
from bench.report.context import SectionContext
from bench.report.literature import CITE
from bench.report.manuscript import predictors
from bench.report.manuscript.subject import Subject
from bench.report.naming import numbers
from bench.report.naming.grammar import spelled
from bench.results.board import BASELINE
from bench.results.data import RequiredSize, read_required_sizes
from bench.sample_size import against_overfitting, r2_from_auc, r2_from_concordance

R2_REACHED = 0.9  # The share of the assumed R² that counts as reaching it.
MIN_R2 = 0.001
SPARE = 2  # An R² is estimated so loosely that a sample is called enough only with this margin.


def required_size(subject: Subject) -> RequiredSize | None:
    """Return the sample size that the reported model needs, or None if it was not developed."""
    model = subject.study.stored_config.model
    return next(
        (row for row in read_required_sizes(subject.main.board) if model in row.models), None
    )


def calculation(subject: Subject, size: RequiredSize) -> Iterator[str]:
    """State for Methods how many patients were required, and that they were ample if so."""
    kind = "an" if subject.data.predicts_values else "a Cox–Snell"
    basis = size.assumption.replace("assumed to be ", "").replace(
        "the most possible", "its maximum"
    )
    basis = "" if subject.data.predicts_values else f" ({basis})"
    among = {"external": " for development", "temporal": " in all"}.get(
        subject.cohorts.divided_by, ""
    )
    parameters = spelled(size.parameters, "predictor parameter")
    model = f"a regression model with {parameters}"
    if predictors.in_the_equation(subject):
        model = f"{subject.model}, with {parameters},"
    yield (
        f"By the criteria of Riley et al {CITE['riley']}, {model} requires "
        f"{counted(size.required, subject.main.board.person)}, assuming {kind} R² of "
        f"{numbers.number(size.r2)}{basis}; {size.patients:,} were available{among}."
    )
    reached, needed = _shortfall(subject)
    if reached and needed and SPARE * needed <= size.patients:
        yield (
            "In a post hoc check, the validated performance corresponded to an R² of "
            f"about {numbers.number(reached)}, at which about "
            f"{counted(needed, subject.main.board.person)} would be required."
        )


def limitations(subject: Subject) -> Iterator[str]:
    """Say where the data were too few: for development, for the R² reached, and for validation."""
    size, person = required_size(subject), subject.main.board.person
    if size and size.patients < size.required:
        yield (
            f"The development sample ({counted(size.patients, person)}) was smaller than the "
            f"{size.required:,} required, which raises the risk of overfitting."
        )
    reached, needed = _shortfall(subject)
    if size and reached is not None and not (needed and SPARE * needed <= size.patients):
        about = f"about {numbers.number(reached)}" if reached > MIN_R2 else "almost zero"
        result = "the sample may have been too small"
        if needed and needed > size.patients:
            result = f"about {counted(needed, person)} would have been required"
        yield (
            f"The sample size calculation assumed an R² of {numbers.number(size.r2)}, whereas the "
            f"observed value was {about}, so {result}."
        )
    if scarce := subject.scarce:
        yield f"With only {scarce}{subject.setting()}, the estimates of performance are imprecise."


def _shortfall(subject: Subject) -> tuple[float | None, int | None]:
    """Return the R² that was reached if it is under the assumed one, and the size it requires."""
    size, data = required_size(subject), subject.data
    reached = _r2(subject, subject.study.panels[0]) if size else None
    if not size or reached is None or reached >= R2_REACHED * size.r2:
        return None, None
    if reached <= MIN_R2 or not (data.predicts_values or data.predicts_risk):
        return reached, None
    needed = against_overfitting(size.parameters, reached, is_continuous=data.predicts_values)
    return reached, max(int(float(f"{needed:.2g}")), size.required)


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
