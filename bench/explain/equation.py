"""A regression's equation in the file's units, from a fit on all development rows."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

from bench.arrays import Floats
from bench.decide.predictor import Recipe
from bench.engine.fitting import step_context
from bench.errors import UnusableFit
from bench.outcomes.outcome import IDENTITY
from bench.privacy import MIN_PATIENTS
from bench.steps.imputers import Median
from bench.steps.inputs import Inputs
from bench.steps.model_matrix import Column, ModelMatrix, level_name, spline
from bench.steps.preparation import Prepared, apply_step, transform
from bench.steps.regression import with_intercept
from bench.steps.training import train

MAX_COLUMNS = 1000
MAX_PROFILED = 50
_POINTS = 50  # On a spline's curve.
_STEP = 0.01  # In standard deviations: so small that no risk comes to round to 0 or 1.
_NONLINEAR = "a step or the calibration makes it non-linear"

Row = dict[str, Any]


class Estimates(NamedTuple):
    """A regression's coefficients and their covariance matrix, for each imputed data set."""

    coefficients: Floats
    covariances: Floats | None
    df: int  # Without missing values.
    uses_t: bool = False  # Whether the df apply even then.

    def of(self, contrasts: Floats) -> Iterator[Row]:
        """Yield each contrast's estimate and 95% confidence limits, pooled by Rubin's rules."""
        each = self.coefficients @ contrasts.T
        errors = np.full(len(contrasts), np.nan)
        quantiles = np.full(len(contrasts), NormalDist().inv_cdf(0.975))
        if self.covariances is not None:
            variances = (contrasts @ self.covariances.mean(axis=0) * contrasts).sum(axis=1)
            variances[variances <= 0] = np.nan  # As of a baseline hazard.
            if (count := len(each)) > 1 or self.uses_t:
                from scipy.special import stdtrit

                quantiles = stdtrit(np.full(len(contrasts), self.df), 0.975)
            if count > 1:
                between = (1 + 1 / count) * each.var(axis=0, ddof=1)
                variances = variances + between
                lost = between / np.maximum(variances, np.finfo(float).tiny)
                observed = (self.df + 1) / (self.df + 3) * self.df * (1 - lost)
                df = 1 / (lost**2 / (count - 1) + 1 / observed)  # Barnard and Rubin's.
                quantiles = stdtrit(df, 0.975)
            errors = np.sqrt(variances)
        for mean, error, t in zip(each.mean(axis=0), errors, quantiles, strict=True):
            known = not np.isnan(error)
            limits = {"standard_error": error, "low": mean - t * error, "high": mean + t * error}
            yield {"coefficient": mean} | {k: v if known else None for k, v in limits.items()}


@dataclass(frozen=True)
class Estimation:
    """A job that fits one regression, and returns its rows for the warehouse's equation tables."""

    recipe: Recipe

    def __call__(self, inputs: Inputs) -> list[dict[str, list[Row]]]:
        (pipeline,), seed = self.recipe.members, inputs.seed
        inputs = replace(inputs, can_be_missing=np.ones_like(inputs.can_be_missing))
        raw = Prepared.of(inputs, self.recipe.train.rows, pipeline.model.predictors)
        step = pipeline.steps[0]
        with step_context(step, seed):
            copies = (replace(raw, imputation=k) for k in range(step.imputations))
            states = [apply_step(copy, step, seed) for copy in copies]
        each, trained, lasts = zip(*(self._fit(state, seed) for state in states), strict=True)
        link = "log_hazard" if hasattr(trained[0], "log_hazard") else raw.outcome.link.name
        obstacle, encode = self._why_no_standard_errors(), raw.outcome.readout().encode
        models = [model.parts[0].model if hasattr(model, "parts") else model for model in trained]
        is_plain = raw.groups is None and raw.row_weights is None
        covariances, errors, limits = None, None, None
        if not obstacle:
            fits = zip(models, lasts, strict=True)
            covariances = np.array(
                [m.covariance(s.rows, encode(s.y), s.groups, s.row_weights) for m, s in fits]
            )
            errors = "information" if is_plain else "sandwich"
        profiles = errors == "information" and len(each) == 1 and len(each[0]) <= MAX_PROFILED
        if profiles and hasattr(models[0], "profile_limits"):
            errors, limits = "profile", models[0].profile_limits(lasts[0].rows, lasts[0].y)
        df = len(raw.y) - len(each[0]) if raw.groups is None else len(np.unique(raw.groups)) - 1
        tests = []
        if errors == "information" and hasattr(models[0], "hazard_tests"):
            found = models[0].hazard_tests(lasts[0].rows, encode(lasts[0].y), lasts[0].terms)
            tests = [dict(zip(("term", "chi2", "df"), test, strict=True)) for test in found]
        estimates = Estimates(
            np.array(each), covariances, df, hasattr(models[0], "estimates_spread")
        )
        summary = {"errors": errors, "no_errors_after": obstacle, "imputations": len(states)}
        terms, encoder = list(_terms(raw, states[0], estimates)), states[0].transforms[-1]
        for term, (low, high) in zip(terms, () if limits is None else limits, strict=False):
            term.update(low=low, high=high)
        return [
            {
                "_equations": [summary | {"link": link, "clipped_at": self.recipe.floor}],
                "_hazard_tests": tests,
                "_coefficients": terms,
                "_equation_variables": list(_variables(raw, states[0])),
                "_spline_effects": list(_curves(raw, encoder, estimates)),
            }
        ]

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

    def _fit(self, encoded: Prepared, seed: int) -> tuple[Floats, Any, Prepared]:
        """Fit the pipeline, and return its coefficients, its model and its prepared rows.

        The coefficients are finite differences of the predictions on the link scale. So they are in
        the file's units, and include any scaling and calibration.
        """
        (pipeline,), state, rows = self.recipe.members, encoded, encoded.rows
        if rows.shape[1] > MAX_COLUMNS:
            raise UnusableFit(f"it has over {MAX_COLUMNS:,} columns")
        for step in pipeline.steps[1:]:
            with step_context(step, seed):
                state = apply_step(state, step, seed)
        with step_context(pipeline.model, seed):
            trained = train(state, pipeline.model, seed)

        # With competing events the risk is not linear on any scale, but the hazard is.
        log_hazard = getattr(trained.model, "log_hazard", None)
        link = IDENTITY if log_hazard else state.outcome.link
        if log_hazard and self.recipe.calibrator:
            raise UnusableFit(_NONLINEAR)

        def given(rows: Floats) -> Floats:
            rows = transform(state.transforms[len(encoded.transforms) :], rows.copy())
            if log_hazard:
                return np.asarray(log_hazard(rows))
            unclipped = replace(self.recipe, floor=None)
            return unclipped.finish(trained.outputs(rows))[0][:, state.outcome.free.start]

        centre, steps = rows.mean(axis=0), _STEP * np.where(np.ptp(rows, 0), rows.std(axis=0), 1)
        first, *moved = link.of(given(np.vstack([centre, centre + np.diag(steps)])))
        slopes = np.where(np.abs(rises := moved - first) > 1e-13, rises / steps, 0)
        found, wanted = np.append(first - slopes @ centre, slopes), given(rows)
        slack = 1e-7 * max(1, np.abs(wanted).max())
        if not np.allclose(link.inverse(with_intercept(rows) @ found), wanted, rtol=0, atol=slack):
            raise UnusableFit(_NONLINEAR)
        return found, trained.model, state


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


def _curves(raw: Prepared, matrix: Any, estimates: Estimates) -> Iterator[Row]:
    """Yield points on each spline's curve, relative to the variable's median.

    The other features are held at their medians or modes.
    """
    if not isinstance(matrix, ModelMatrix):
        return
    assert raw.is_category is not None
    typical = np.tile(
        Median().fit(raw.rows, None, raw.is_category, raw.can_be_missing).fills, (_POINTS + 1, 1)
    )
    for basis in matrix.bases:
        values = np.sort(basis(raw.rows)[:, 0])
        values = values[~np.isnan(values)]
        edge = max(MIN_PATIENTS - 1, len(values) // 100)  # So no extreme value is shown.
        if not basis.knots or len(values) <= 2 * edge:
            continue
        grid = np.append(np.median(values), np.linspace(values[edge], values[-edge - 1], _POINTS))
        rows = typical.copy()
        if not basis.expression.arguments:  # Other terms of the same column move with it.
            rows[:, [*basis.positions.values()]] = grid[:, None]
        each = [spline(grid, basis.knots) if b is basis else b(rows) for b in matrix.bases]
        columns = matrix.combine(each, typical[:, :0])
        contrasts = np.zeros((_POINTS, estimates.coefficients.shape[1]))
        contrasts[:, 1 : 1 + columns.shape[1]] = columns[1:] - columns[0]
        for value, row in zip(grid[1:], estimates.of(contrasts), strict=True):
            yield row | {"variable": basis.name, "value": value, "reference": grid[0]}
