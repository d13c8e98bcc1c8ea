"""Builds the suite of a validation: the model on the whole cohort, and its updates in folds."""

from dataclasses import replace
from typing import Any

import numpy as np

from bench.export.rival import Rival
from bench.outcomes import TimeToEvent
from bench.plan.choices import THRESHOLDS
from bench.portable.about import Procedure, Step
from bench.report.validation.facts import MAIN
from bench.suite.schema import SECTIONS
from bench.validation.cohort import NAME, Cohort

AS_IT_IS, UPDATING = "whole", "updating"  # The validation designs. The second has its own data set.
FOLDS = 5
# The name of each way to update the model, as a model of the suite.
MODELS = {"none": "model", "intercept": "new_intercept", "slope": "new_slope", "refit": "refit"}
Keys = dict[str, Any]


def why_no_updates(cohort: Cohort) -> str:
    """Say why the cohort cannot be cross-validated, or return "" if it can."""
    strata, groups = cohort.table.outcome.strata, cohort.table.groups
    patients = np.arange(len(strata)) if groups is None else groups
    if min(len(np.unique(patients[strata == k])) for k in range(strata.max() + 1)) < FOLDS:
        return f"an outcome has too few patients for {FOLDS} folds"
    return ""


def why_no_refit(rival: Rival) -> str:
    """Say why the model's file does not allow a refit, or return "" if it does."""
    if (about := rival.model.about) is None:
        return "an earlier foldbench exported the model without its hyperparameters"
    steps = [step for member in about.procedure.members for step in member.steps.values()]
    if any(step.use is None for step in steps):
        return "the model holds a class that is not built in"
    if about.procedure.combination == "stacking" or any(step.use == "score" for step in steps):
        return "a stack or an existing score cannot be rebuilt from its file"
    return ""


def suite_of(rival: Rival, cohort: Cohort, methods: list[str], saves_refit: bool) -> Keys:
    """Return a suite that tests the model, and cross-validates these methods of updating it.

    A threshold that a refit would learn affects none of the scores that are compared, so it is
    learnt only if `saves_refit`.
    """
    about, outcome, datasets = rival.model.about, cohort.table.outcome, _datasets(cohort)
    exported = {"use": "model", "data": rival}
    models: Keys = {MODELS["none"]: exported | {"label": "the model"}}
    models |= {MODELS[m]: exported | {"update": m} for m in methods if m in ("intercept", "slope")}
    names = [*models, *([MODELS["refit"]] if "refit" in methods else [])]
    suite: Keys = {
        "name": "validation",
        "seed": about.procedure.seed if about else 42,
        "metric": MAIN[outcome.kind][-1],
        "datasets": datasets,
        "validation": {AS_IT_IS: {"datasets": list(datasets)}},
        "models": models,
        "matrix": {"model": names, "exclude": []},
    }
    if methods:
        # A copy without the subgroups, which would take most of the time and are not shown.
        folded = replace(cohort.table, name=UPDATING, subgroups={})
        suite["validation"][UPDATING] = {"folds": FOLDS, "datasets": [UPDATING]}
        datasets[UPDATING] = datasets[NAME] | {"data": folded, "subgroups": {}}
        suite["matrix"]["exclude"].append({"validation": AS_IT_IS, "model": names[1:]})
    if about and about.outcome.thresholds:
        suite["clinical"] = {"thresholds": list(about.outcome.thresholds)}
    if about and "refit" in methods:
        _add_refit(suite, about.procedure, saves_refit)
    return suite


def _datasets(cohort: Cohort) -> Keys:
    """Return the cohort, and for each later horizon a copy that has this horizon first.

    Curves and subgroups are always those of a data set's first horizon.
    """
    table, spec = cohort.table, cohort.spec
    keys = spec.model_dump(include={"target", "positive", "follow_up", "horizon", "outcome"})
    keys |= spec.model_dump(include={"censored", "weight", "group", "where", "subgroups"})
    datasets = {NAME: keys | {"data": table}}
    if isinstance(outcome := table.outcome, TimeToEvent):
        for position, horizon in enumerate(outcome.horizons[1:], 2):
            given = outcome.follow_up, outcome.status.astype(np.int64)
            later = TimeToEvent.of(*given, [horizon], outcome.labels, outcome.weights)
            own = replace(table, name=f"horizon-{position}", outcome=later)
            datasets[own.name] = keys | {"data": own, "horizon": [horizon]}
    return datasets


def _add_refit(suite: Keys, procedure: Procedure, with_threshold: bool) -> None:
    """Add the model's own pipeline to the suite, with the hyperparameters that it was given."""
    matrix, fixed, refit = suite["matrix"], list(suite["models"]), MODELS["refit"]
    members = {f"member_{k}": member for k, member in enumerate(procedure.members, 1)}
    if procedure.combination:
        kind = "weighted_hard" if procedure.combination.endswith("hard") else "weighted_soft"
        weights = [member.weight for member in members.values()]
        suite["ensembles"] = {refit: {"kind": kind, "members": [*members], "weights": weights}}
    else:
        members = {refit: procedure.members[0]}
    suite["models"] |= {name: _declared(each.steps["model"]) for name, each in members.items()}
    for axis in SECTIONS.keys() - {"model"}:
        # All members were prepared alike, but a regression may have done without the scaler.
        used = (each.steps[axis] for each in procedure.members if each.steps[axis].use != "none")
        step = next(used, Step(use="none"))
        matrix[axis] = [step.use]
        if step.params:
            suite[SECTIONS[axis]] = {step.use: _declared(step)}
    order = list(procedure.members[0].steps)  # Those in use come first, in the order of fitting.
    later = [order.index(axis) for axis in ("scaler", "selector") if matrix[axis] != ["none"]]
    matrix["resample_first"] = order.index("resampler") < max(later, default=0)
    if procedure.calibration != "none":
        matrix["calibration"] = [procedure.calibration]
        matrix["exclude"].append({"model": fixed, "calibration": procedure.calibration})
    if with_threshold and procedure.threshold != "default":
        takes_value = "{}" in THRESHOLDS.get(procedure.threshold, "")
        params = {"value": procedure.threshold_value} if takes_value else {}
        suite["thresholds"] = {"own": {"use": procedure.threshold, "params": params}}
        matrix["threshold"] = ["default", "own"]
        matrix["exclude"].append({"model": fixed, "threshold": "own"})
        matrix["exclude"].append({"model": refit, "threshold": "default"})


def _declared(step: Step) -> Keys:
    return {"use": step.use, "params": dict(step.params), **step.options}
