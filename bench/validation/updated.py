"""Makes the updated model, which takes patients as the original does and says where it is from."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np
import polars as pl

from bench.decide.conformal import PredictionLimits, learn_limits
from bench.decide.inner import OutOfFold
from bench.errors import BenchError
from bench.export.estimator import ExportedModel
from bench.export.portable_model import PortableModel
from bench.export.rival import Rival
from bench.metrics import CLIP, LATER, metrics_of
from bench.portable import about, schema
from bench.report.document.prose import Item, passage
from bench.report.document.text import markdown
from bench.report.rows import displayed
from bench.report.validation import facts
from bench.report.validation.summary import Summary
from bench.steps.updating import Update, apply_update
from bench.validation.cohort import Cohort
from bench.validation.suite import FOLDS

_DESIGN = f"{FOLDS}-fold cross-validation of the update"
_UNTESTED = "The updated model has not been tested in patients other than those it was updated on."


@dataclass(frozen=True, eq=False)
class Updater:
    """Makes the model that one method of updating gives on a whole cohort."""

    rival: Rival
    cohort: Cohort
    summary: Summary
    method: str

    def with_line(self, update: Update, predictions: pl.DataFrame) -> ExportedModel:
        """Return the model with a new intercept, and perhaps slope, after its own calibration.

        `predictions` are the update's under cross-validation, from which any limits are learnt.
        """
        model, outcome = self.rival.model, self.cohort.table.outcome
        if update.slope <= 0:
            raise BenchError(
                f"The new slope is {update.slope:.3f}, so the updated model would reverse the "
                "order of the patients. Check the outcome's coding, or use --update refit."
            )
        limits = None if outcome.has_unit else (CLIP, 1 - CLIP)
        line = {"scale": update.scale, "slope": update.slope, "limits": limits}
        maps = (schema.Line.model_validate(line | {"intercept": a}) for a in update.intercepts)
        threshold = self._threshold(update)
        return model.updated(
            schema.Calibration(maps=tuple(maps)),
            config=self._config,
            **self._about(),
            card=self._card(model.card, threshold),
            threshold=threshold,
            limits=self._limits(predictions) if outcome.has_unit else None,
        )

    def with_refit(self, refit: ExportedModel) -> ExportedModel:
        """Return the export of a refit, with the original's outcome and history."""
        original = self.rival.model
        kept: dict[str, object] = {"labels": original.contents.labels}
        if isinstance(original, PortableModel):
            kept = {"reading": original.document.reading, "sources": original.document.sources}
        return refit.updated(
            None,
            **kept,
            config=self._config,
            **self._about(),
            card=self._card(
                refit.card.replace(f" {markdown(refit.config)} ", " the refit "),
                refit.contents.threshold,
            ),
        )

    @property
    def _config(self) -> str:
        return f"{self.rival.model.config}, with {facts.method_name(self.summary, self.method)}"

    def _threshold(self, update: Update) -> float | None:
        """Keep a threshold that states a risk. Move any other, so that it flags the same people."""
        threshold, described = self.rival.threshold, self.rival.model.about
        if threshold is None:
            return None
        if described:
            procedure = described.procedure
            is_rebalanced = any(m.steps["resampler"].use != "none" for m in procedure.members)
            is_a_risk = not (is_rebalanced and procedure.calibration == "none")
            is_a_risk &= procedure.threshold in ("default", "fixed")
        else:
            is_a_risk = threshold == round(threshold, 2)
        moved = apply_update(update, np.array([[1 - threshold, threshold]]))[0, 1]
        return threshold if is_a_risk else float(moved)

    def _limits(self, predictions: pl.DataFrame) -> PredictionLimits | None:
        table, ordered = self.cohort.table, predictions.sort("row_id")
        folds, values = ordered["fold"].to_numpy(), ordered.select("predicted_value").to_numpy()
        return learn_limits(OutOfFold(table.outcome, folds, values), table.outcome.floor)

    def _about(self) -> dict[str, about.About]:
        """Replace what a model says of its population and performance, and extend its history."""
        original, summary, table = self.rival.model.about, self.summary, self.cohort.table
        if original is None:  # The card alone says where such a model is from.
            return {}
        name = summary.name or "the updating cohort"
        event = about.Event(
            action=self.method,  # type: ignore[arg-type]
            date=f"{datetime.now(UTC):%Y-%m-%d}",
            version=summary.version,
            source=name,
            data_sha256=table.sha256,
            fingerprint=table.fingerprint(),
            rows=summary.rows,
            parent=summary.model,
        )
        sizes = summary.model_dump(include={"rows", "patients", "events"})
        is_restricted = original.population.is_restricted or self.cohort.spec.where is not None
        performance = about.Performance(
            validation=_DESIGN,
            metric=original.performance.metric,
            scores=tuple(self._scores()),
            remarks=(_UNTESTED,),
        )
        changes = {
            "population": about.Population(dataset=name, is_restricted=is_restricted, **sizes),
            "performance": performance,
            "history": (*original.history, event),
        }
        return {"about": original.model_copy(update=changes)}

    def _scores(self) -> Iterator[about.Estimate]:
        horizons, metrics = [*self.summary.horizons.values()], metrics_of(self.summary.outcome)
        for name, score in self.summary.updates[self.method].scores.items():
            metric, _, time = name.partition(LATER)
            has_horizon = horizons and metrics[metric].output == 0
            horizon = float(time or horizons[0]) if has_horizon else None
            ends = score.model_dump(include={"estimate", "ci_low", "ci_high"})
            yield about.Estimate(metric=metric, horizon=horizon, **ends)

    def _card(self, base: str, threshold: float | None) -> str:
        """Write the card. It keeps those sections of `base` that still describe the model."""
        summary, original = self.summary, self.rival.model
        result, at = summary.updates[self.method], f" at {summary.name}" if summary.name else ""
        only = summary.model_copy(
            update={"scores": result.scores, "updates": {self.method: result}}
        )
        size = facts.cohort_size(summary.patients, summary.rows, summary.events, summary.horizons)
        origin = (
            f'Predicts {summary.predicted}. It is the model "{original.config}" (identifier '
            f"{summary.model}), updated on {datetime.now(UTC):%Y-%m-%d} with "
            f"{facts.method_name(summary, self.method)} in "
            f"{size}{at}. "
            f"The checksum of those data is {self.cohort.table.sha256}."
        )
        scores: list[Item] = [[f"From {_DESIGN}. {_UNTESTED}"], displayed(*facts.score_table(only))]
        sections = {"Scores": passage(scores, "markdown").rstrip()}
        kept = dict(re.findall(r"^## (.*)\n\n((?s:.*?))\n*(?=^## |\Z)", base, re.M))
        wanted = ["Procedure", "Equation", "Features", "Use"]
        if result.scale:
            steps: list[Item] = [
                [
                    "The original model's prediction is updated as follows.",
                    facts.update_formula(only),
                ]
            ]
            steps.append(displayed(*facts.coefficient_table(only)))
            if threshold is not None:
                steps.append([f"The positive class is predicted above {threshold:.6g}."])
            sections["Update"] = passage(steps, "markdown").rstrip()
            wanted.remove("Procedure")
            if "Equation" in kept and "Update" not in kept:
                sections["Equation of the original model"] = kept["Equation"]
            wanted.remove("Equation")
        sections |= {heading: kept[heading] for heading in wanted if heading in kept}
        blocks = [f"# Model card: {markdown(self._config)}", markdown(origin)]
        blocks += [f"## {heading}\n\n{text}" for heading, text in sections.items()]
        return "\n\n".join(blocks) + "\n"
