"""Describe an exported model as data: its outcome, population, performance and procedure."""

import json
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any

import numpy as np

from bench.decide.decider import Decision
from bench.decide.ensembles import Vote
from bench.decide.tuning import Tuning
from bench.export.card import why_not_risks
from bench.export.labels import typed_labels
from bench.export.record import Record
from bench.metrics.censoring import CENSORED, EVENT
from bench.plan.board import Board
from bench.plan.configs import Config
from bench.portable import about
from bench.report import wording
from bench.report.naming.grammar import in_sentence
from bench.steps.catalogue import CATALOGUE
from bench.steps.setting import Setting

_KINDS = {"classification": "classes", "regression": "continuous", "survival": "time_to_event"}


def describe_model(record: Record, board: Board, config: Config, decision: Decision) -> about.About:
    """Return what the final model of a config says about itself."""
    scores = (
        about.Estimate(**{key: _finite(getattr(row, key)) for key in about.Estimate.model_fields})
        for row in record.scores
    )
    return about.About(
        outcome=_outcome(record, board),
        population=_population(record, board),
        performance=about.Performance(
            validation=record.protocol,
            metric=record.run.metric,
            scores=tuple(scores),
            remarks=tuple(filter(None, [*record.remarks, why_not_risks(config), *record.doubts])),
        ),
        labels=board.table.labels,
        level_labels=board.table.level_labels,
        procedure=_procedure(board, config, decision),
        history=(
            about.Event(
                action="exported",
                date=f"{datetime.now(UTC):%Y-%m-%d}",
                version=version("foldbench"),
                source=record.run.title,
                data_sha256=board.table.sha256,
                fingerprint=board.table.fingerprint(board.rows),
                rows=len(board.rows),
            ),
        ),
    )


def _finite(value: Any) -> Any:
    return None if isinstance(value, float) and not np.isfinite(value) else value


def _outcome(record: Record, board: Board) -> about.Target:
    table, data = board.table, record.data
    spec = board.suite.datasets[table.name]
    described = {each.name: each for each in table.reading.columns}.get(table.target)
    # The name of censoring joins those of all the statuses that mean it.
    censored = f" or {data.classes[CENSORED]} or " if data.has_horizon else ""
    statuses = described.levels if described else ()
    return about.Target(
        kind=_KINDS[table.outcome.task],  # type: ignore[arg-type]
        target=table.target,
        label=data.target_label,
        unit=described.unit if described else None,
        description=wording.predicted(data),
        outputs=table.outcome.outputs,
        labels=typed_labels(table, spec.data),
        positive=data.event,
        follow_up=table.follow_up,
        follow_up_label=data.follow_up_label,
        censored=tuple(status for status in statuses if f" or {status} or " in censored),
        has_competing_events=data.has_competing_events,
        horizons=tuple(data.horizons),
        horizon_labels=tuple(wording.time(data, horizon) for horizon in data.horizons),
        times=table.outcome.times,
        weight=table.weight,
        group=spec.group,
        thresholds=tuple(record.run.thresholds or ()),
        subgroups=spec.subgroups,
    )


def _population(record: Record, board: Board) -> about.Population:
    table = board.table
    counts = table.outcome[board.rows].dataset_columns().get("class_counts")
    who = (record.data.population or "").strip().rstrip(".")
    return about.Population(
        description=f"The model is for {in_sentence(who)}."
        if who
        else board.suite.description or None,
        dataset=table.name,
        credit=table.credit or None,
        rows=len(board.rows),
        patients=table.development_patients,
        events=counts[EVENT] if counts and record.data.predicts_risk else None,
        is_restricted=board.suite.datasets[table.name].where is not None,
    )


def _procedure(board: Board, config: Config, decision: Decision) -> about.Procedure:
    join, picks = decision.recipe.join, decision.members
    shares = (join if isinstance(join, Vote) else Vote()).shares(len(picks))
    return about.Procedure(
        members=tuple(_pipeline(board, *each) for each in zip(picks, shares, strict=True)),
        combination=config.combination.kind if config.combination else None,
        calibration=config.calibration,
        threshold=config.threshold.rule,
        threshold_value=None if config.threshold.rule == "default" else config.threshold.value,
        seed=board.suite.seed,
    )


def _pipeline(board: Board, pick: Tuning, weight: float) -> about.Pipeline:
    name, pipeline, models = pick.member.name, pick.pipeline, board.suite.models
    # A value of a sweep is named after its model, as in "forest(max_depth=5)".
    declared = models.get(name) or models.get(name.partition("(")[0])
    wanted = set(about.MODEL_OPTIONS)
    options = declared.model_dump(include=wanted, exclude_defaults=True) if declared else {}
    steps = {step.axis: _step(step, {}) for step in pipeline.steps}
    steps |= {axis: about.Step(use="none") for axis in CATALOGUE if axis not in steps}
    steps["model"] = _step(pipeline.model, options)
    return about.Pipeline(name=name, weight=weight, steps=steps)


def _step(setting: Setting, options: dict[str, Any]) -> about.Step:
    """Describe a step. It gets no name if it is a user's class, or has a value that JSON lacks."""
    try:
        params = json.loads(json.dumps(setting.params, allow_nan=False))
    except (TypeError, ValueError):
        return about.Step()
    return (
        about.Step(use=setting.use, params=params, options=options)
        if setting.is_built_in
        else about.Step()
    )
