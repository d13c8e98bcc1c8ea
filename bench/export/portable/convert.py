"""Make the portable model of a final fit, check it, and measure how far it departs from that."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import asdict

import numpy as np
from pydantic import ValidationError

from bench.arrays import Floats, Mask
from bench.decide.calibration import Calibrator, Isotonic, Sigmoid
from bench.decide.decider import Decision
from bench.errors import BenchError, UnusableRows, counted
from bench.export.card import write_card
from bench.export.estimator import ExportedModel
from bench.export.model import JoblibModel
from bench.export.portable.columns import Source, Terms
from bench.export.portable.members import obstacles, portable_members
from bench.export.portable.sharing import Sharing
from bench.export.portable_model import PortableModel, portable_model
from bench.export.record import Record
from bench.plan.board import Board
from bench.plan.configs import Config
from bench.portable import schema
from bench.portable.about import About
from bench.report import wording
from bench.report.document.text import listed
from bench.steps.forms import NotPortable
from bench.steps.setting import Pipeline

_KEPT_IMPUTERS = ("none", "median", "median_indicator")
_ROWS_CHECKED = 2000
# This only catches a model that was misread. The usual difference is under 1e-6.
_TOLERANCE = 1e-4


def to_portable(
    model: JoblibModel, record: Record, board: Board, config: Config, decision: Decision
) -> PortableModel:
    """Return the portable model of a joblib one, or refuse and name the best portable config."""
    try:
        if found := [*_obstacles(config, decision.recipe.members)]:
            raise NotPortable(listed(list(dict.fromkeys(found)), 5))
        sharing, imputer = Sharing(board), decision.recipe.members[0].steps[0]
        sources = list(_sources(board, sharing, imputer.use != "none", record.withheld.people))
        portable = portable_model(_document(model, decision, sources, sharing))
        departures = list(_departures(model, portable, board, sources, imputer.use))
    except NotPortable as error:
        raise BenchError(_refusal(str(error), record, board, config)) from None
    card = write_card(record, board, config, decision, departures)
    return portable.updated(None, card=card, departures=departures)


def _obstacles(config: Config, pipelines: Sequence[Pipeline]) -> Iterator[str]:
    kind = config.combination.kind if config.combination else ""
    if kind.endswith(("hard", "stacking")):
        yield "stacking" if kind == "stacking" else "a hard vote"
    yield from (name for pipeline in pipelines for name in obstacles(pipeline))


def _refusal(cause: str, record: Record, board: Board, config: Config) -> str:
    message = (
        f'"{config.name}" cannot be a portable model, because of {cause}. Regressions, LightGBM '
        "and XGBoost can, and so can soft votes and greedy ensembles of them."
    )
    portable = {
        other.name
        for other in board.runnable
        if other is not config
        and not any(_obstacles(other, [c for member in other.members for c in member.candidates]))
    }
    estimates = {row.config: row.estimate for row in record.ranked if row.estimate is not None}
    if (best := next((name for name in estimates if name in portable), None)) is None:
        return f"{message} Add one to the suite and run it again, or export this one as .joblib."
    metric, write = board.table.outcome.metrics[record.run.metric], wording.writer(record.data)
    message += f' The best portable config is "{best}"'
    if config.name in estimates:
        loss = metric.sign * (estimates[config.name] - estimates[best])
        name = wording.metric_name(metric.name)
        change = f"{write(loss)} in {name}" if loss > 0 else f"nothing in {name}"
        message += (
            f", which loses {change} ({write(estimates[best])} against "
            f"{write(estimates[config.name])})"
        )
    return f"{message}. Name that config, or export this one as .joblib."


def _sources(board: Board, sharing: Sharing, imputes: bool, people: set[str]) -> Iterator[Source]:
    """Yield each feature with what may be shared of it, and its median or commonest level."""
    for feature in board.table.features:
        summary, shared = (
            sharing.features[feature.name],
            sharing.feature(feature.name, feature.kind),
        )
        fill: float | str | None = shared.typical
        if feature.levels and not shared.levels:
            yield Source(feature, None, int(np.bincount(summary.values.astype(int)).argmax()))
            continue
        if not feature.levels and feature.name not in people:  # An identifier's is rounded.
            fill = float(np.median(summary.values)) if len(summary.values) else 0.0
        had_missing = len(summary.values) < len(board.rows)
        facts = {"fill": fill if imputes else None, "had_missing": had_missing}
        yield Source(feature, schema.Feature(**dict(shared) | facts))


def _document(
    model: JoblibModel, decision: Decision, sources: Sequence[Source], sharing: Sharing
) -> schema.Document:
    recipe, about, terms = decision.recipe, model.about, Terms()
    assert about is not None
    if not (features := [source.shared for source in sources if source.shared]):
        raise NotPortable("features whose levels are all too rare to share")
    pipelines = [(pick.member.name, pick.pipeline) for pick in decision.members]
    members = tuple(portable_members(model.packed.predictor, pipelines, sources, terms))
    reading, inputs, outcome = sharing.share([each.name for each in features], about.outcome)
    for member in members:
        if not member.suits(outcome):
            raise NotPortable(f'the objective of "{member.name}", or a class that it never saw')
    about = _without_rare_references(about.model_copy(update={"outcome": outcome}), sources)
    try:
        return schema.Document(
            config=model.config,
            about=about,
            features=tuple(features),
            sources=inputs,
            reading=reading,
            terms=tuple(terms.terms),
            members=members,
            calibration=(_calibration(recipe.calibrator),) if recipe.calibrator else (),
            floor=recipe.floor,
            threshold=recipe.threshold,
            limits=schema.Limits(**asdict(recipe.limits)) if recipe.limits else None,
        )
    except ValidationError as error:
        raise NotPortable(f"a limit of the format: {error.errors()[0]['msg']}") from None


def _calibration(calibrator: Calibrator) -> schema.Calibration:
    maps: list[schema.Line | schema.Curve] = []
    for each in calibrator.maps:
        assert isinstance(each, Sigmoid | Isotonic)
        is_line = isinstance(each, Sigmoid)
        maps.append(
            schema.Line(scale="logit", **vars(each)) if is_line else schema.Curve(**vars(each))
        )
    return schema.Calibration(maps=tuple(maps))


def _hidden_levels(source: Source) -> list[str]:
    shared = source.shared.levels if source.shared else ()
    return [level for level in source.feature.levels if level not in shared]


def _without_rare_references(about: About, sources: Sequence[Source]) -> About:
    """Remove the reference from each C(column, "level") of a formula if that level is withheld."""
    hidden = [re.escape(level) for source in sources for level in _hidden_levels(source)]
    plain = about.model_dump()
    for member in plain["procedure"]["members"]:
        if hidden and "formula" in (options := member["steps"]["model"]["options"]):
            call = rf"""(\b(?:C|factor)\([^(),]*),\s*(["'`]?)(?:{"|".join(hidden)})\2\s*\)"""
            options["formula"] = re.sub(call, r"\1)", options["formula"])
    return About.model_validate(plain)


def _departures(
    model: JoblibModel,
    portable: PortableModel,
    board: Board,
    sources: Sequence[Source],
    imputer: str,
) -> Iterator[str]:
    """Compare the two models on the training rows, and describe the differences that are meant.

    Any other difference raises `NotPortable`.
    """
    values = board.table.values[board.rows]
    rare = np.column_stack([_is_hidden(*each) for each in zip(sources, values.T, strict=True)])
    has_rare, is_replaced = rare.any(axis=1), imputer not in _KEPT_IMPUTERS
    has_missing = np.isnan(values).any(axis=1) & is_replaced

    def differences(rows: Floats) -> Floats:
        rows = rows[np.random.default_rng(0).permutation(len(rows))[:_ROWS_CHECKED]]
        given = _outputs(portable, _as_shared(rows, sources))
        found = np.abs(given - _outputs(model, rows))[:, : len(model.contents.horizons) or None]
        return np.asarray(found[~np.isnan(found).any(axis=1)].max(axis=1, initial=0))

    def how_far(rows: Floats) -> str:
        found = differences(rows)
        mean, most = (found.mean(), found.max()) if len(found) else (0.0, 0.0)
        return f"moves a prediction by {mean:.2g} on average, and by at most {most:.2g}"

    scale = np.abs(model.packed.answers).max(initial=1)
    if (found := differences(values[~has_rare & ~has_missing]).max(initial=0)) > _TOLERANCE * scale:
        raise NotPortable(f"hyperparameters that would change its predictions by {found:.2g}")
    if has_rare.any():
        names = [f'"{each.feature.name}"' for k, each in enumerate(sources) if rare[:, k].any()]
        unread = [f'"{each.feature.name}"' for each in sources if not each.shared]
        yield (
            f"Levels of {listed(names, 10)} are too rare or too personal to share, and count as "
            "unseen: such a patient is scored only with --score-anyway, as if the value were "
            f"missing. In the {counted(int(has_rare.sum()), 'training row')} with one, that "
            f"{how_far(values[has_rare])}."
            + (f" The model does not read {listed(unread, 10)} at all." if unread else "")
        )
    if is_replaced:
        rows, where = (
            values[has_missing],
            f"In the {counted(int(has_missing.sum()), 'training row')} with one",
        )
        if not len(rows):
            blanks = np.arange(len(values))[:, None] % len(sources) == np.arange(len(sources))
            rows, where = np.where(blanks, np.nan, values), "With one value of each row removed"
        yield (
            f'The imputer "{imputer}" is replaced: a missing value becomes the training median, or '
            f"the commonest level. {where}, that {how_far(rows)}. The stated scores are those of "
            f'"{imputer}".'
        )


def _is_hidden(source: Source, values: Floats) -> Mask:
    return np.isin(values, [source.feature.levels.index(x) for x in _hidden_levels(source)])


def _as_shared(values: Floats, sources: Sequence[Source]) -> Floats:
    """Return rows of the table as the portable model reads them, with withheld levels missing."""
    columns = []
    for source, own in zip(sources, values.T, strict=True):
        if source.shared and source.feature.levels:
            shared = {level: code for code, level in enumerate(source.shared.levels)}
            codes = [*(shared.get(level, np.nan) for level in source.feature.levels), np.nan]
            columns.append(np.array(codes)[np.nan_to_num(own, nan=-1).astype(int)])
        elif source.shared:
            columns.append(own)
    return np.column_stack(columns)


def _outputs(model: ExportedModel, values: Floats) -> Floats:
    """Return a model's outputs, with NaN for the rows that it cannot predict."""
    outputs = np.full((len(values), len(model.contents.classes)), np.nan)
    usable = np.ones(len(values), bool)
    while usable.any():
        try:
            outputs[usable] = model.outputs(values[usable])
            break
        except UnusableRows as error:
            usable[usable.copy()] = ~error.rows
    return outputs
