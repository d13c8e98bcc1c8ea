"""The Methods of a manuscript on one data set."""

from collections.abc import Iterator

from bench.report.document.blocks import Block, Detail, paragraph, section
from bench.report.literature import CITE
from bench.report.manuscript import design, predictors, sample_size
from bench.report.manuscript.comparison import Difference
from bench.report.manuscript.design import defined
from bench.report.manuscript.groups import Groups
from bench.report.manuscript.subject import Subject, where
from bench.report.naming.data import UNKNOWN
from bench.report.naming.grammar import opening, series, spelled
from bench.results.data import (
    count_incomplete_features,
    read_features,
)
from bench.results.equations import read_equation
from bench.results.fits import EnsembleMember, read_ensemble_members
from bench.results.methods import read_explanation_methods, read_variance_rules
from bench.results.resampling import read_configs_with_optimism
from bench.results.withheld import shared_classes

FEW_PREDICTORS, MAX_PREDICTORS = 6, 15
_MEASURED_ANYWAY = ("roc_auc", "rmse", "mae", "r2", "brier", "harrell_c", "accuracy")


def methods(subject: Subject, tests: list[Difference], groups: Groups) -> Iterator[Block]:
    study = subject.study
    data = paragraph(*_cohorts(subject), *outcome(subject), *_predictors(subject))
    yield from section(3, "Data and outcome", [data])
    if size := sample_size.required_size(subject):
        yield from section(3, "Sample size", [paragraph(*sample_size.calculation(subject, size))])
    models = paragraph(
        *design.models(study, len(subject.candidates)),
        selection(subject, in_full=True),
        *_ensembles(subject),
        *predictors.specification(subject),
        _predictors_of_the_rivals(subject),
        "A model without predictors served as the reference."
        * any(t.is_of_baseline for t in tests),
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
    size = subject.size(first)
    if population.startswith(f"{subject.people} "):
        size = f"{first.rows:,} {population}"
    elif population:
        yield f"We studied {population}."
    if others:
        name, other = opening(subject.cohort_name(first)), subject.cohort_name(others[0])
        yield f"{name} comprised {size}, and {other} {subject.size(others[0])}."
    else:
        yield f"The analysis included {size}."
    if credit := subject.data.credit:
        yield design.source(credit)
    if subject.data.weighted:
        yield "Fits and estimates used sampling weights, but no survey strata."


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
        origin = f" of {names.time_origin}" if names.time_origin and names.time_unit else ""
        yield f"The outcome was {names.outcome}{names.within}{origin}."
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
        said = f"The {spelled(count)} candidate predictors were {series(names, count)}."
        yield Detail(said) if count > FEW_PREDICTORS else said
    else:
        yield f"There were {count:,} candidate predictors."
    unknown = [
        name
        for name, each in zip(names, features, strict=True)
        if any(level.lower() in UNKNOWN for level in each.levels)
    ]
    if unknown:
        yield f"For {series(unknown)}, unknown values formed a separate category."
    if incomplete := count_incomplete_features([board]):
        which = spelled(incomplete, "predictor")
        yield from design.imputation(subject.study, f"Missing values in {which}")
    else:
        yield "No other values were missing." if unknown else "No predictor had missing values."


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


def _predictors_of_the_rivals(subject: Subject) -> str:
    """Say that the other models had every predictor, if the reported regression has fewer."""
    count, configs = subject.data.n_features, {row.config: row for row in subject.study.configs}
    rivals = [configs[config] for config in subject.candidates[1:]]
    if not rivals or not 0 < len(predictors.in_the_equation(subject)) < count:
        return ""
    for row in rivals:
        stored = read_equation(subject.study.tested[0].board, row.config)
        used = {name for each in stored.variables for name in each.features} if stored else None
        is_whole = row.is_trained and subject.models.configs[row.config].selector == "none"
        if not is_whole or (used and len(used) < count):
            return ""
    return f"The other {'models' if rivals[1:] else 'model'} used all the candidate predictors."


def _ensembles(subject: Subject) -> Iterator[str]:
    """Name the members of each ensemble."""
    models = subject.models
    members: dict[str, list[EnsembleMember]] = {}
    for row in read_ensemble_members(subject.main.board):
        members.setdefault(models.configs[row.config].model, []).append(row)
    for ensemble, rows in members.items():
        names = {models.step("model", row.member.partition(" #")[0]): 0 for row in rows}
        verb = "chose among" if all(row.weight == 1 for row in rows) else "combined"
        verb = verb if len(names) > 1 else "used"
        yield Detail(f"{opening(models.step('model', ensemble))} {verb} {series(list(names))}.")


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
    if board.metric not in _MEASURED_ANYWAY:
        yield f"The main measure of performance was {defined(subject.metric(board.metric))}."
    yield _intervals(subject)
    if data.predicts_values:
        yield Detail(
            "CIs for the RMSE and MAE were formed on the log scale, with an upper limit that "
            "allows for skewed errors."
        )
    if "shap" in read_explanation_methods([each.board for each in subject.study.tested]):
        yield Detail(f"We computed SHAP values {CITE['lundberg']} on the test data.")


def _intervals(subject: Subject) -> str:
    said = "Performance is reported with 95% confidence intervals (CIs)"
    resampled = [each for each in subject.study.tested if each.board.design.has_several_parts]
    if not resampled or not subject.study.stored_config.is_trained:
        return f"{said}."
    board = resampled[0].board
    factors = [
        rule.widening
        for rule in read_variance_rules(board)
        if (rule.dataset, rule.validation) == (board.dataset, board.design.validation)
        if rule.method == "patients"
    ]
    least = "at least " * subject.data.predicts_classes  # A proportion's factor is larger.
    how = f"multiplied by {least}{factors[0]:.4g}" if factors else "inflated"
    return (
        f"{said}; {where(resampled[0])}, these are approximate, with variances {how} because the "
        "training sets overlap."
    )


def _tests(subject: Subject, tests: list[Difference], groups: Groups) -> Iterator[str]:
    if tests:
        metrics = series(list({subject.metric(test.metric): 0 for test in tests}))
        unit = {"patients": subject.main.board.person, "sites": "site"}.get(tests[0].test)
        kind = f"tests paired by {unit}" if unit else "paired tests"
        said = f"Differences in {metrics} between models were assessed by two-sided {kind}"
        if any(test.is_adjusted for test in tests):
            said += f", with Holm's adjustment {CITE['holm']} of the p-values"
            if any(test.is_of_baseline for test in tests) and len(tests) > 1:
                said += (
                    ", treating comparisons with the model without predictors as a separate family"
                )
            said += "; CIs are unadjusted"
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
    if places:
        error = ", including the mean error (observed minus predicted value),"
        error *= subject.data.predicts_values
        yield f"We also estimated performance{error} {' and '.join(places)}, with unadjusted CIs."
    if groups.sites:
        yield f"Sites were pooled by random-effects meta-analysis {CITE['dersimonian']}."
