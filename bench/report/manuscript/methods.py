"""The Methods of a manuscript on one data set."""

import re
from collections.abc import Iterator

from bench.errors import counted
from bench.report.document.blocks import Block, Detail, paragraph, section
from bench.report.literature import CITE
from bench.report.manuscript import design, predictors
from bench.report.manuscript.comparison import Difference
from bench.report.manuscript.design import defined
from bench.report.manuscript.groups import Groups
from bench.report.manuscript.subject import Subject
from bench.report.naming import numbers
from bench.report.naming.grammar import in_sentence, opening, series, spelled
from bench.results.data import (
    RequiredSize,
    count_incomplete_features,
    read_features,
    read_required_sizes,
)
from bench.results.fits import read_ensemble_members
from bench.results.methods import has_own_risk_groups, read_explanation_methods
from bench.results.resampling import read_configs_with_optimism
from bench.results.withheld import shared_classes

MAX_PREDICTORS = 15
MAX_WORDS_OF_A_CREDIT = 30  # A longer one may move to the supplement.
_UNKNOWN = ("unknown", "not known", "missing", "not recorded", "not reported")
_MEASURED_ANYWAY = ("roc_auc", "rmse", "mae", "r2", "brier", "harrell_c", "accuracy")


def methods(subject: Subject, tests: list[Difference], groups: Groups) -> Iterator[Block]:
    study = subject.study
    data = paragraph(*_cohorts(subject), *outcome(subject), *_predictors(subject))
    yield from section(3, "Data and outcome", [data])
    if size := required_size(subject):
        yield from section(3, "Sample size", [paragraph(_sample_size(subject, size))])
    models = paragraph(
        *design.models(study, len(subject.candidates)),
        selection(subject, in_full=True),
        *_ensembles(subject),
        *predictors.specification(subject),
        *design.fitting(study),
    )
    yield from section(3, "Models", [models])
    analysis = [
        paragraph(
            *design.validation(study.tested, subject.people),
            *_resampled(subject),
            *_measures(subject),
        ),
        paragraph(
            *_tests(subject, tests, groups),
            *predictors.analysis(subject),
            design.software(study),
            "The supplement gives further details.",
        ),
    ]
    yield from section(3, "Statistical analysis", analysis)


def _cohorts(subject: Subject) -> Iterator[str]:
    first, *others = subject.cohorts.each
    population = subject.names.population
    is_counted = not others and population.startswith(f"{subject.people} ")
    if population:
        yield f"We studied {f'{first.rows:,} ' * is_counted}{population}."
    if others:
        name, other = opening(subject.cohort_name(first)), subject.cohort_name(others[0])
        yield f"{name} comprised {subject.size(first)}, and {other} {subject.size(others[0])}."
    elif not is_counted:
        yield f"The analysis included {subject.size(first)}."
    if credit := subject.data.credit:
        said = _source(credit)
        yield Detail(said) if len(said.split()) > MAX_WORDS_OF_A_CREDIT else said
    if subject.data.weighted:
        yield "Fits and estimates used sampling weights, but no survey strata."


def _source(credit: str) -> str:
    """Credit the data: in a sentence if the credit is a noun with its article, or else as it is."""
    credit = " ".join(credit.split()).rstrip(".")
    if re.match("[Tt]he |an? ", credit):
        return f"The data came from {in_sentence(credit)}."
    return f"Data source: {credit}."


def outcome(subject: Subject) -> Iterator[str]:
    """Define the outcome, with its horizons and any competing event."""
    data, names = subject.data, subject.names
    if data.predicts_values:
        unit = names.unit(data.target)
        yield f"We modelled {names.outcome}{f' ({unit})' if unit else ''} as a continuous outcome."
    elif not data.predicts_risk:
        classes = series([names.status(each) for each in data.classes])
        yield f"The outcome had {spelled(len(data.classes))} classes: {classes}."
    elif not data.has_horizon:
        is_named = names.outcome != "the outcome"
        yield f"The outcome was {names.outcome if is_named else 'binary'}."
    else:
        said = f"The outcome was {names.outcome}{names.within}"
        yield f"{said}."
        if data.has_competing_events:
            yield _competing_events(names.merged_statuses(_competing_status(subject)))
        if later := [names.time(each) for each in data.horizons[1:]]:
            yield Detail(f"We also predicted the risk at {series(later, len(later))}.")


def _competing_events(events: list[str]) -> str:
    if len(events) == 1:
        return f"We treated {events[0]} as a competing event."
    events = sorted(events, key=lambda event: "other" in event.split())
    if all(event.startswith("death from ") for event in events):
        causes = [event.removeprefix("death from ") for event in events]
        return f"Deaths from {series(causes)} were competing events."
    return f"The competing events were {series(events)}."


def _competing_status(subject: Subject) -> str:
    return list(shared_classes(subject.main.board).values())[-1]


def competing_event(subject: Subject) -> str:
    return subject.names.status(_competing_status(subject))


def _predictors(subject: Subject) -> Iterator[str]:
    board, count = subject.main.board, subject.data.n_features
    if not any(row.is_trained for row in subject.study.configs):
        return
    features = read_features(board)[:count]
    names = [subject.names.feature(each.feature) for each in features]
    if count == 1:
        yield f"The only predictor was {names[0]}."
    elif count <= MAX_PREDICTORS:
        yield Detail(f"The {spelled(count)} candidate predictors were {series(names, count)}.")
    else:
        yield f"There were {count:,} candidate predictors."
    unknown = [
        name
        for name, each in zip(names, features, strict=True)
        if any(level.lower() in _UNKNOWN for level in each.levels)
    ]
    if unknown:
        yield f"For {series(unknown)}, unknown values formed a separate category."
    if incomplete := count_incomplete_features([board]):
        which = spelled(incomplete, "predictor")
        yield from design.imputation(subject.study, f"Missing values in {which}")
    else:
        yield "No other values were missing." if unknown else "No predictor had missing values."


def required_size(subject: Subject) -> RequiredSize | None:
    """Return the sample size that the reported model needs, or None if it was not developed."""
    model = subject.study.stored_config.model
    return next(
        (row for row in read_required_sizes(subject.main.board) if model in row.models), None
    )


def _sample_size(subject: Subject, size: RequiredSize) -> str:
    kind = "an" if subject.data.predicts_values else "a Cox–Snell"
    basis = size.assumption.replace("assumed to be ", "").replace(
        "the most possible", "its maximum"
    )
    basis = "" if subject.data.predicts_values else f" ({basis})"
    among = {"external": " for development", "temporal": " in all"}.get(
        subject.cohorts.divided_by, ""
    )
    return (
        f"By the criteria of Riley et al {CITE['riley']}, a regression model with "
        f"{spelled(size.parameters, 'predictor parameter')} requires "
        f"{counted(size.required, subject.main.board.person)}, assuming {kind} R² of "
        f"{numbers.number(size.r2)}{basis}; {size.patients:,} were available{among}."
    )


def selection(subject: Subject, *, in_full: bool = False) -> str:
    """Say how the reported model was chosen, if there was a choice."""
    winner, model = subject.winner, subject.full_name(subject.study.config)
    metric = subject.metric(winner.metric)
    if len(subject.candidates) == 1:
        return ""
    if winner.is_primary_model:
        return f"We prespecified {model} as the primary model."
    if winner.preselected:
        cohorts = subject.cohorts.each
        place = subject.cohort_name(cohorts[0]) if cohorts[1:] else "the training data"
        return f"We selected {model}, which had the best cross-validated {metric} in {place}."
    if not in_full:
        return ""
    return (
        f"We selected the model with the best {metric}, and corrected its estimate for this "
        f"selection {CITE['tsamardinos']}."
    )


def _ensembles(subject: Subject) -> Iterator[str]:
    """Name the members of each ensemble."""
    models = subject.models
    members: dict[str, dict[str, None]] = {}
    for row in read_ensemble_members(subject.main.board):
        own = members.setdefault(models.configs[row.config].model, {})
        own[models.step("model", row.member.partition(" #")[0])] = None
    for ensemble, names in members.items():
        yield Detail(f"{opening(models.step('model', ensemble))} combined {series(list(names))}.")


def _resampled(subject: Subject) -> Iterator[str]:
    study = subject.study
    kinds = {context.board.design.kind: context.board for context in study.tested}
    if "bootstrap" in kinds and study.config in read_configs_with_optimism(kinds["bootstrap"]):
        yield f"We also corrected the apparent performance for optimism {CITE['harrell']}."
    if subject.cohorts.divided_by == "temporal" and study.stored_config.is_trained:
        internal = "Internal validation and the" if len(kinds) > 1 else "The"
        yield f"{internal} final model used both cohorts."


def _measures(subject: Subject) -> Iterator[str]:
    data, board = subject.data, subject.main.board
    if data.predicts_values:
        yield (
            "We measured accuracy by the root mean squared error (RMSE), mean absolute error "
            "(MAE) and R², and calibration by the slope of observed on predicted values."
        )
        yield f"Prediction intervals were obtained by conformal inference {CITE['lei']}."
    else:
        timed = "time-dependent " if data.has_horizon else ""
        auc = f"the {timed}area under the receiver operating characteristic curve (AUC)"
        if data.predicts_risk:
            yield (
                f"We assessed discrimination by {auc}; calibration by the ratio of observed to "
                "expected risk (O/E ratio), the calibration slope and smoothed curves; and "
                f"usefulness by decision curve analysis {CITE['vickers']}."
            )
        else:
            yield (
                f"We assessed discrimination by {auc} and calibration by the integrated "
                f"calibration index {CITE['austin']}, each averaged over the comparisons of one "
                "class with the rest."
            )
    if data.has_horizon:
        controls = f"; {subject.people} with a competing event were counted as non-cases"
        yield (
            f"Censoring was handled by inverse probability weighting {CITE['blanche']}"
            f"{controls if data.has_competing_events else ''}."
        )
        if not has_own_risk_groups(board):
            yield Detail("Risk groups were formed at the tertiles of predicted risk.")
    if board.metric not in _MEASURED_ANYWAY:
        yield f"The main measure of performance was {defined(subject.metric(board.metric))}."
    said = "Estimates are given with 95% confidence intervals (CIs)"
    is_resampled = any(context.board.design.has_several_parts for context in subject.study.tested)
    if is_resampled and subject.study.stored_config.is_trained:
        said += ", which in internal validation" if subject.cohorts.each[1:] else ", which"
        said += " allow for the overlap between training sets"
    yield f"{said}."
    if "shap" in read_explanation_methods([each.board for each in subject.study.tested]):
        yield Detail(f"We computed SHAP values {CITE['lundberg']} on the test data.")


def _tests(subject: Subject, tests: list[Difference], groups: Groups) -> Iterator[str]:
    if tests:
        metrics = series(list({subject.metric(test.metric): 0 for test in tests}))
        said = f"Differences in {metrics} between models were assessed by two-sided paired tests"
        if any(test.is_adjusted for test in tests):
            said += f", with Holm's adjustment {CITE['holm']} for multiple comparisons"
        if not tests[0].is_planned:
            said += "; the comparison with the best rival was not prespecified"
        yield f"{said}."
    if len(subject.candidates) > 1:
        yield Detail(
            f"We used Hsu's method {CITE['hsu']} to identify the models that were not "
            "significantly worse than the best."
        )
    by = {group.defined_by: 0 for group in groups.subgroups}
    places = ["in subgroups" if "" in by else f"in subgroups defined by {series(list(by))}"]
    places = places * bool(by) + ["at each site"] * bool(groups.sites)
    if places and (subject.data.predicts_risk or subject.data.predicts_values):
        yield Detail(
            f"We also assessed performance {' and '.join(places)}, with Bonferroni's adjustment "
            "for tests of miscalibration."
        )
    if groups.sites:
        yield f"Sites were pooled by random-effects meta-analysis {CITE['dersimonian']}."
