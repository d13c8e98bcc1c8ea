"""Make the portable model of a final fit, or refuse and name the best portable config."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict

import numpy as np
from pydantic import ValidationError

from bench.data.columns.derive_limits import check_derive
from bench.data.errors import DataError
from bench.decide.calibration import Calibrator, Isotonic, Sigmoid
from bench.decide.decider import Decision
from bench.errors import BenchError
from bench.export.card import write_card
from bench.export.model import JoblibModel
from bench.export.portable.columns import Source, Terms
from bench.export.portable.comparison import Comparison
from bench.export.portable.members import obstacles, portable_members
from bench.export.portable.sharing import Sharing
from bench.export.portable_model import PortableModel, portable_model
from bench.export.record import Record
from bench.plan.board import Board
from bench.plan.configs import Config
from bench.portable import schema
from bench.report import wording
from bench.report.document.text import listed
from bench.steps.forms import NotPortable
from bench.steps.setting import Pipeline


def to_portable(
    model: JoblibModel, record: Record, board: Board, config: Config, decision: Decision
) -> PortableModel:
    """Return the portable model of a joblib one, with its own card."""
    try:
        if found := [*_obstacles(config, decision.recipe.members)]:
            raise NotPortable(listed(list(dict.fromkeys(found)), 5))
        imputer = decision.recipe.members[0].steps[0].use
        sources = sources_of(sharing := Sharing(board), imputer != "none")
        portable = portable_model(_document(model, decision, sources, sharing))
        behind = sharing.sources(list(portable.feature_names_in_))
        narrowed = [
            each.name for summary, each in behind if summary.has_withheld_level and each.levels
        ]
        comparison = Comparison(model, portable, sources, board.table.values[board.rows])
        departures = comparison.departures(imputer, narrowed)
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


def sources_of(sharing: Sharing, imputes: bool) -> list[Source]:
    """Return each feature of the training table, with what may be shared of it."""
    sources = []
    for feature in sharing.table.features:
        summary, shared = sharing.feature(feature, imputes)
        commonest = 0 if shared else int(np.bincount(summary.values.astype(int)).argmax())
        sources.append(Source(feature, shared, commonest))
    return sources


def _document(
    model: JoblibModel, decision: Decision, sources: Sequence[Source], sharing: Sharing
) -> schema.Document:
    recipe, about, terms = decision.recipe, model.about, Terms()
    assert about is not None
    if not (features := [source.shared for source in sources if source.shared]):
        raise NotPortable("features whose levels are all too rare to share")
    pipelines = [(pick.member.name, pick.pipeline) for pick in decision.members]
    members = tuple(portable_members(model.packed.predictor, pipelines, sources, terms))
    names = [each.name for each in features]
    reading, about = sharing.share(names, about)
    try:
        check_derive(reading)
    except DataError as error:
        fix = "Write it more simply, put the column in the data file, or export as .joblib."
        raise BenchError(f"{error.key}: {error} {fix}") from None
    try:
        sharing.check_quoted(reading)
    except DataError as error:
        raise BenchError(f"{error.key}: {error}") from None
    for member in members:
        if not member.suits(about.outcome):
            raise NotPortable(f'the objective of "{member.name}", or a class that it never saw')
    try:
        return schema.Document(
            config=model.config,
            about=about,
            features=tuple(features),
            sources=tuple(each for _, each in sharing.sources(names)),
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
