"""The title and the structured abstract of a manuscript on one data set."""

from collections.abc import Iterator

from bench.errors import counted
from bench.report.document.blocks import Block, Detail, Heading, Paragraph, paragraph
from bench.report.manuscript import comparison, design, methods, performance, predictors
from bench.report.manuscript.comparison import Difference
from bench.report.manuscript.groups import Groups
from bench.report.manuscript.subject import Subject
from bench.report.naming import numbers
from bench.report.naming.grammar import indefinite, opening, series, spelled
from bench.report.study import Study

MAX_NAMED = 3
MAX_WORDS_OF_BACKGROUND = 40  # A longer one may move to the supplement.
MAX_PREDICTORS = 5
_GRADES = {0.8: "good", 0.7: "moderate", 0: "modest"}  # Of discrimination, by the lowest AUC.
_VALIDATIONS = {"external": "external", "temporal": "temporal", "sites": "internal–external"}


def front(subject: Subject, tests: list[Difference], groups: Groups) -> Iterator[Block]:
    """Yield the title and the abstract."""
    study, predicted = subject.study, subject.names.predicted
    predicted += f" among {who}" if (who := subject.names.population) else ""
    kinds = [context.board.design.kind for context in study.tested]
    kind = next((name for each, name in _VALIDATIONS.items() if each in kinds), "internal")
    if study.stored_config.is_trained:
        title = f"Development and {kind} validation of a model to predict {predicted}"
        objective = f"To develop and validate a model that predicts {predicted}."
    else:
        title = (
            f"Validation of {subject.models.introduced(study.stored_config.model)} for {predicted}"
        )
        objective = f"To assess how accurately {subject.model} predicted {predicted}."
    yield from (Heading(1, title), Heading(2, "Abstract"), *background(study))
    yield Paragraph(objective, "Objective.")
    yield paragraph(*_methods(subject, tests), lead="Methods.")
    yield paragraph(*_results(subject, tests, groups), lead="Results.")
    yield paragraph(*_conclusions(subject, tests, groups), lead="Conclusions.")


def background(study: Study) -> Iterator[Block]:
    """Yield the suite's description, which is all that a report knows of a study's context."""
    if about := " ".join((study.run.description or "").split()):
        is_long = len(about.split()) > MAX_WORDS_OF_BACKGROUND
        yield paragraph(Detail(about) if is_long else about, lead="Background.")


def _methods(subject: Subject, tests: list[Difference]) -> Iterator[str]:
    yield from _design(subject, any(test.is_of_baseline for test in tests))
    if subject.data.has_competing_events:
        yield f"We treated {methods.competing_event(subject)} as a competing event."
    auc, oe_ratio, rmse = map(design.defined, ("AUC", "O/E ratio", "RMSE"))
    if subject.data.predicts_values:
        yield f"We assessed accuracy by {rmse} and R², and calibration by the calibration slope."
    elif subject.data.predicts_risk:
        yield (
            f"We assessed discrimination by {auc}, and calibration by {oe_ratio} and the "
            "calibration slope."
        )
    else:
        yield f"We assessed discrimination by {auc}."
    if (metric := subject.study.run.metric) not in ("roc_auc", "rmse", "r2"):
        yield f"The main measure of performance was {design.defined(subject.metric(metric))}."


def _design(subject: Subject, with_baseline: bool) -> Iterator[str]:
    """Say which models were developed, in whom, and how they were validated."""
    (first, *others), models, config = (
        subject.cohorts.each,
        subject.models,
        subject.study.stored_config,
    )
    count = len(subject.candidates)
    used = {models.configs[each].model for each in subject.candidates}
    ordered = dict.fromkeys([config.model, *(m for m in models.levels["model"] if m in used)])
    algorithms = [design.introduced(subject.study, model) for model in ordered]
    are_named = count == len(algorithms) <= MAX_NAMED
    is_primary = count > 1 and are_named and subject.winner.is_primary_model
    verb = "developed" if config.is_trained else "evaluated"
    if count == 1 or is_primary:
        name = algorithms[0]
        name = indefinite(f"{name} model") if name.endswith(" regression") else name
        what, them = f"{verb} {name}", "it"
        if own := predictors.in_the_equation(subject):
            basis = spelled(len(own), "predictor") if own[MAX_PREDICTORS:] else series(own)
            what += f" based on {basis}"
    else:
        what = f"compared {series(algorithms) if are_named else spelled(count, 'model')}"
        them = "them"
    said = f"We {what} in {subject.size(first)}"
    if others:
        cohort = "an external" if others[0].name == "External" else "a later"
        said += f", and validated {them} in {cohort} cohort of {subject.size(others[0])}"
    elif how := design.internal_validation(subject.main.board, subject.people):
        said += f", and estimated performance by {how}"
    yield f"{said}."
    if is_primary:
        rivals = algorithms[1:] + [comparison.NULL_MODEL] * with_baseline
        yield f"This prespecified primary model was compared with {series(rivals)}."
    else:
        yield methods.selection(subject)


def events(subject: Subject) -> str:
    """State how many had the outcome in each cohort, or return "" if there is no single event."""
    if not subject.data.predicts_risk:
        return ""
    names, cohorts = subject.names, subject.cohorts.each
    noun = subject.people.removesuffix("s")
    counts = [counted(cohorts[0].events, noun), *(f"{each.events:,}" for each in cohorts[1:])]
    for place, cohort in enumerate(cohorts):
        if not subject.data.has_horizon:  # Under censoring, a share would understate the risk.
            counts[place] += f" ({numbers.percent(cohort.events / cohort.rows)})"
        if cohorts[1:]:
            counts[place] += f" in {subject.cohort_name(cohort)}"
    if subject.data.has_horizon:
        return opening(f"{names.outcome} occurred{names.within} in {' and '.join(counts)}.")
    return f"We observed {names.outcome} in {' and '.join(counts)}."


def _results(subject: Subject, tests: list[Difference], groups: Groups) -> Iterator[str]:
    yield events(subject)
    yield from performance.headline(subject, subject.main, [])
    if calibration := performance.calibration(subject, subject.main):
        yield f"{opening(calibration)}."
    if groups.faults:
        yield groups.finding(groups.faults)
    yield groups.without_discrimination()
    own = [test for test in tests if subject.study.config in (test.a, test.b)]
    own = [test for place, test in enumerate(own) if place < MAX_NAMED - 1 or test.is_of_baseline]
    yield from comparison.sentences(subject, own or tests[:1])


def _conclusions(subject: Subject, tests: list[Difference], groups: Groups) -> Iterator[str]:
    auc, r2 = (subject.estimate(subject.main, metric) for metric in ("roc_auc", "r2"))
    model, but = opening(subject.model), "but"
    if auc and auc.value > 0.5 and (auc.low is None or auc.excludes(0.5)):
        grade = next(word for lowest, word in _GRADES.items() if round(auc.value, 2) >= lowest)
        said, but = f"{model} showed {grade} discrimination", "and" if grade == "modest" else "but"
    elif r2 and r2.value > 0 and (r2.low is None or r2.excludes(0)):
        share = numbers.percent(r2.value)
        said = f"{model} explained {share} of the variance in {subject.names.outcome}"
    else:
        outcome, setting = subject.names.outcome, subject.setting()
        if r2 and any(test.is_of_baseline and test.is_level for test in tests):
            yield (
                f"{model} explained little of the variance in {outcome}{setting}, and its "
                f"{subject.metric(subject.study.run.metric)} was not significantly better than "
                f"that of {comparison.NULL_MODEL}."
            )
        elif r2:
            yield f"{model} was not shown to explain any of the variance in {outcome}{setting}."
        else:
            yield f"{model} did not predict {outcome} significantly better than chance{setting}."
        said = ""
    problem, faults = performance.miscalibration(subject, subject.main), groups.faults
    if said:
        local, said = groups.stated(faults, briefly=True), said + subject.setting()
        if problem or local:
            yield f"{said}, {but} {problem or local}."
        elif performance.is_near_ideal(performance.calibration_scores(subject, subject.main)):
            yield f"{said}, with no clear evidence of miscalibration."
        else:
            yield f"{said}."
        if problem and local:
            yield f"The model {local}."
    if said and (poor := groups.poor_discrimination(with_range=True)):
        yield f"{poor}."
    if rival := comparison.better_rival(subject, tests):
        yield rival
    # Recalibration mends a fault of the whole cohort, but not that of one group.
    needs = ["revision"] if faults and faults[0].is_firm else ["recalibration"] * bool(problem)
    if subject.study.stored_config.is_trained and not subject.data.n_external:
        needs.append("further validation" if groups.sites else "external validation")
    elif subject.scarce:
        needs.append("validation in a larger cohort")
    elif needs:
        needs.append("further validation")
    if not said:
        yield f"These results do not support using {subject.model} for individual predictions."
    elif needs:
        yield f"{model if rival else 'The model'} needs {series(needs)} before use."
