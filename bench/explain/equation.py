"""A regression's equation in the file's units, from a fit on all development rows."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from bench.arrays import Floats, Ints
from bench.decide.predictor import Recipe
from bench.engine.fitting import step_context
from bench.errors import UnusableFit
from bench.explain.effects import Effects
from bench.explain.estimates import Estimates, Profile, Row
from bench.explain.nomogram import nomogram
from bench.outcomes.outcome import IDENTITY, Link
from bench.steps.imputers import Median
from bench.steps.inputs import Inputs
from bench.steps.model_matrix import Column, ModelMatrix, level_name
from bench.steps.preparation import Prepared, apply_step, transform
from bench.steps.regression import Firth, with_intercept
from bench.steps.survival import Hazards
from bench.steps.training import train

MAX_COLUMNS = 1000
MAX_PROFILED = 50
_STEP = 0.01  # In standard deviations: so small that no risk comes to round to 0 or 1.
_NONLINEAR = "a step or the calibration makes it non-linear"


class _Fitted(NamedTuple):
    """A regression that was fitted to one imputed data set."""

    model: Any
    state: Prepared  # The rows that the model was given.
    link: Link
    # The intercept and the coefficients. A model of hazards has them for each cause.
    lines: list[Floats]
    baselines: Floats | None = None  # Causes by intervals: log cumulative hazards at terms of 0.

    def estimator(self, cause: int = 0) -> Any:
        return self.model.parts[cause].model if hasattr(self.model, "parts") else self.model

    def y(self, cause: int = 0) -> Any:
        """Return the outcome as a cause's estimator was given it."""
        outcome = self.state.outcome
        if isinstance(self.model, Hazards):
            outcome = [each.outcome for each, _ in self.model.problems(self.state, None)][cause]
        return outcome.readout().encode(outcome.y)

    def covariance(self, cause: int) -> Floats:
        state = self.state
        given = state.rows, self.y(cause), state.groups, state.row_weights
        return np.asarray(self.estimator(cause).covariance(*given))


@dataclass(frozen=True)
class Estimation:
    """A job that fits one regression, and returns its rows for the warehouse's equation tables."""

    recipe: Recipe
    clusters: Ints | None = None  # Of the training rows: they replace the groups in the variance.

    def __call__(self, inputs: Inputs) -> list[dict[str, list[Row]]]:
        (pipeline,), seed = self.recipe.members, inputs.seed
        inputs = replace(inputs, can_be_missing=np.ones_like(inputs.can_be_missing))
        raw = Prepared.of(inputs, self.recipe.train.rows, pipeline.model.predictors)
        step = pipeline.steps[0]
        with step_context(step, seed):
            copies = (replace(raw, imputation=k) for k in range(step.imputations))
            states = [apply_step(copy, step, seed) for copy in copies]
        obstacle = self._why_no_standard_errors()
        if self.clusters is not None and not obstacle:  # Later steps then fit as without them.
            raw, *states = (replace(state, groups=self.clusters) for state in (raw, *states))
        fits = [self._fit(state, seed) for state in states]
        first = fits[0]
        model, errors, tests = first.estimator(), None, []
        estimates = _estimates(raw, fits, 0, has_errors=not obstacle)
        if not obstacle:
            is_plain = raw.groups is None and raw.row_weights is None
            is_plain_model = not getattr(model, "needs_sandwich", False)
            errors = "information" if is_plain and is_plain_model else "sandwich"
            is_small = len(fits) == 1 and len(first.lines[0]) <= MAX_PROFILED
            if is_plain and is_small and isinstance(model, Firth):
                profile = Profile(model, first.state.rows, first.y())
                errors, estimates = "profile", estimates._replace(profile=profile)
            if is_plain and hasattr(model, "hazard_tests"):
                found = model.hazard_tests(first.state.rows, first.y(), first.state.terms)
                tests = [dict(zip(("term", "chi2", "df"), test, strict=True)) for test in found]
        summary = {"errors": errors, "no_errors_after": obstacle, "imputations": len(states)}
        effects = Effects(raw, states[0].transforms[-1], estimates)
        tables = {
            "_equations": [summary | {"link": first.link.name, "clipped_at": self.recipe.floor}],
            "_hazard_tests": tests,
            "_coefficients": list(_terms(raw, states[0], estimates)),
            "_equation_variables": list(_variables(raw, states[0])),
            "_spline_effects": list(effects.curves()),
            "_feature_effects": list(effects.effects()),
            "_term_tests": list(effects.tests()),
            "_baseline_hazards": list(_baselines(fits)),
        }
        if len(first.lines) > 1:
            competing = _estimates(raw, fits, 1, has_errors=not obstacle)
            tables["_competing_coefficients"] = list(_terms(raw, states[0], competing))[1:]
        else:
            tables["_nomograms"] = nomogram(raw, states[0], estimates.coefficients.mean(axis=0))
        return [tables]

    def _why_no_standard_errors(self) -> str | None:
        """Name what makes the usual standard errors invalid, such as a penalty, or return None."""
        (pipeline,) = self.recipe.members
        axes = {step.axis for step in pipeline.steps}
        entry = pipeline.model.entry
        causes = {
            "a fit without a formula"
            if entry.with_penalty
            else "a penalty": not entry.is_prespecified,
            "class weights": any(step.entry.weighs_rows for step in pipeline.steps),
            "resampling": "resampler" in axes,
            "selection": "selector" in axes,
            "recalibration": self.recipe.calibrator,
            "weighting for censoring": entry.adapter == "statuses",
        }
        return next((cause for cause, applies in causes.items() if applies), None)

    def _fit(self, encoded: Prepared, seed: int) -> _Fitted:
        """Fit the pipeline to encoded rows, and find its equation in their columns."""
        (pipeline,), state = self.recipe.members, encoded
        if encoded.rows.shape[1] > MAX_COLUMNS:
            raise UnusableFit(f"it has over {MAX_COLUMNS:,} columns")
        for step in pipeline.steps[1:]:
            with step_context(step, seed):
                state = apply_step(state, step, seed)
        with step_context(pipeline.model, seed):
            trained = train(state, pipeline.model, seed)
        model, unclipped = trained.model, replace(self.recipe, floor=None)
        line_of = partial(_line, encoded.rows, state.transforms[len(encoded.transforms) :])
        if not isinstance(model, Hazards):
            link, output = getattr(model, "link", state.outcome.link), state.outcome.free.start
            line = line_of(lambda rows: unclipped.finish(trained.outputs(rows))[0][:, output], link)
            return _Fitted(model, state, link, [line])
        # With competing events the risk is not linear on any scale, but each hazard is.
        if self.recipe.calibrator:
            raise UnusableFit(_NONLINEAR)
        lines = [line_of(partial(model.score, k), IDENTITY) for k in range(len(model.parts))]
        baselines = model.baselines + np.array(lines)[:, :1]
        lines[0][0] = baselines[0, model.at[0]]
        competes = state.outcome.capabilities.has_competing_events
        link = IDENTITY._replace(name=model.link_name if competes else Hazards.link_name)
        return _Fitted(model, state, link, lines, baselines)


def _line(
    rows: Floats, steps: tuple[Any, ...], predict: Callable[[Floats], Floats], link: Link
) -> Floats:
    """Return the intercept and coefficients with which the steps and `predict` act on the rows.

    They are finite differences of the predictions on the link scale. So they are in the file's
    units, and include any scaling and calibration.
    """

    def given(rows: Floats) -> Floats:
        return predict(transform(steps, rows.copy()))

    centre, moves = rows.mean(axis=0), _STEP * np.where(np.ptp(rows, 0), rows.std(axis=0), 1)
    first, *moved = link.of(given(np.vstack([centre, centre + np.diag(moves)])))
    slopes = np.where(np.abs(rises := moved - first) > 1e-13, rises / moves, 0)
    found, wanted = np.append(first - slopes @ centre, slopes), given(rows)
    slack = 1e-7 * max(1, np.abs(wanted).max())
    if not np.allclose(link.inverse(with_intercept(rows) @ found), wanted, rtol=0, atol=slack):
        raise UnusableFit(_NONLINEAR)
    return found


def _estimates(raw: Prepared, fits: Sequence[_Fitted], cause: int, has_errors: bool) -> Estimates:
    """Collect the imputations' estimates for a cause. Only a model of hazards has a second one."""
    if cause and any(fit.estimator(cause).fault for fit in fits):  # It took a penalty.
        has_errors = False
    lines = np.array([fit.lines[cause] for fit in fits])
    covariances = np.array([fit.covariance(cause) for fit in fits]) if has_errors else None
    df = len(raw.y) - lines.shape[1] if raw.groups is None else len(np.unique(raw.groups)) - 1
    return Estimates(lines, covariances, df, hasattr(fits[0].estimator(), "estimates_spread"))


def _baselines(fits: Sequence[_Fitted]) -> Iterator[Row]:
    """Yield each cause's baseline at the end of each interval over which the risk is summed.

    Only the times of the outputs are given, as the other ends are patients' own times.
    """
    if not (each := [fit.baselines for fit in fits if fit.baselines is not None]):
        return
    times = dict(zip(fits[0].model.at.tolist(), fits[0].state.outcome.times, strict=True))
    for cause, baseline in zip(("event", "competing"), np.mean(each, axis=0), strict=False):
        for k, hazard in enumerate(np.exp(baseline)):
            yield {"cause": cause, "step": k + 1, "time": times.get(k), "cumulative_hazard": hazard}


def _terms(raw: Prepared, encoded: Prepared, estimates: Estimates) -> Iterator[Row]:
    columns = [Column("intercept", ()), *_columns(raw, encoded)]
    for column, row in zip(columns, estimates.of(np.eye(len(columns))), strict=True):
        yield row | {
            "term": column.name,
            "features": [raw.features[k].name for k in column.features],
            "categories": [raw.features[k].name for k, _ in column.levels],
            "levels": [level for _, level in column.levels],
        }


def _columns(raw: Prepared, encoded: Prepared) -> Iterator[Column]:
    *earlier, encoder = encoded.transforms
    if isinstance(encoder, ModelMatrix):
        yield from encoder.columns
    else:
        yield from (Column(raw.features[k].name, (k,)) for k in encoder.numbers)
        for k, codes in encoder.levels.items():
            for level in (level_name(raw.features[k], code) for code in codes):
                yield Column(f"{raw.features[k].name}={level}", (k,), ((k, level),))
    for k in (k for step in earlier for k in getattr(step, "indicated", ())):
        yield Column(f"missing({raw.features[k].name})", (k,))


def _variables(raw: Prepared, encoded: Prepared) -> Iterator[Row]:
    """Yield each feature's imputed value, and each variable's knots or levels."""
    *earlier, encoder = encoded.transforms
    fills = next((step.fills for step in earlier if isinstance(step, Median)), None)
    patients = np.arange(len(raw.y)) if raw.groups is None else raw.groups
    found: dict[str, Row] = {}

    def row(name: str, positions: list[int]) -> Row:
        known = ~np.isnan(raw.rows[:, positions]).any(axis=1)
        features = [raw.features[k].name for k in positions]
        new = {"variable": name, "features": features, "patients": len(np.unique(patients[known]))}
        return found.setdefault(name, new)

    for k, feature in enumerate(raw.features):
        row(feature.name, [k])["imputed"] = None if fills is None else level_name(feature, fills[k])
    for basis in encoder.bases if isinstance(encoder, ModelMatrix) else ():
        own = row(basis.name, [*basis.positions.values()])
        if basis.knots:
            own["knots"] = list(basis.knots)
        if basis.levels:
            own["reference_level"] = next(iter(basis.levels.values()))
            codes = raw.rows[:, [*basis.positions.values()]]
            if not (np.isin(codes, [*basis.levels]) | np.isnan(codes)).all():
                own["other_levels"] = basis.levels[basis.others]
    yield from found.values()
