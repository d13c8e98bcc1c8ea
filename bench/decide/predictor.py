"""The recipe for training a config's final predictor, and the fitted predictor itself."""

from dataclasses import dataclass, replace

import numpy as np

from bench.arrays import Floats, Ints, digest
from bench.decide.calibration import Calibrator
from bench.decide.conformal import PredictionLimits
from bench.decide.ensembles import Stack, Vote, stack_features
from bench.decide.thresholds import predicted_classes
from bench.engine.fitting import refit
from bench.plan.parts import RowSet
from bench.steps.inputs import Inputs
from bench.steps.setting import Pipeline
from bench.steps.training import Averaged, Trained


@dataclass(frozen=True, eq=False)
class Recipe:
    """All that is needed to train a tuned config again on the same rows.

    That is its pipelines with their chosen hyperparameters, how their predictions are combined, and
    its calibrator, threshold and prediction interval.
    """

    train: RowSet
    members: tuple[Pipeline, ...]
    join: Vote | Stack
    calibrator: Calibrator | None
    threshold: float | None  # None unless there are two classes.
    floor: float | None = None  # A lower prediction is raised to it.
    limits: PredictionLimits | None = None

    @property
    def key(self) -> str:
        """Return a hash that, together with the table's key, identifies the predictions."""
        join = self.join
        pipelines = self.members if isinstance(join, Vote) else (*self.members, join.final)
        return digest(
            self.train,
            [(pipeline.family, pipeline.model.size) for pipeline in pipelines],
            join if isinstance(join, Vote) else join.inputs.key,
            self.calibrator,
            self.floor,
        )

    def finish(self, joined: Floats) -> tuple[Floats, Ints]:
        """Return the final predictions and predicted classes, from the models' combined output.

        The output is calibrated, and raised to `floor`, where the recipe has those.
        """
        outputs = clipped(self.calibrator(joined) if self.calibrator else joined, self.floor)
        return outputs, predicted_classes(outputs, self.threshold)

    def refit(self, inputs: Inputs) -> "Predictor":
        """Train the predictor. Its imputers are ready for a missing value in any feature."""
        inputs = replace(inputs, can_be_missing=np.ones_like(inputs.can_be_missing))
        members = tuple(refit(inputs, self.train, pipeline) for pipeline in self.members)
        if isinstance(self.join, Vote):
            return Predictor(members, self.join, self.calibrator, self.threshold, self.floor)
        rows = len(self.join.inputs.outcome)
        final = refit(self.join.inputs, RowSet.of(np.arange(rows), rows), self.join.final)
        return Predictor(members, final, self.calibrator, self.threshold, self.floor)


@dataclass(frozen=True, eq=False)
class Predictor:
    """A config's fitted models with its vote or stack, its calibrator and its threshold."""

    members: tuple[Trained | Averaged, ...]
    join: Vote | Trained | Averaged
    calibrator: Calibrator | None
    threshold: float | None
    floor: float | None = None

    def predict(self, values: Floats) -> Floats:
        """Return the predictions for rows in the form of `Table.values`, as rows by outputs."""
        each, join = [member.predict(values) for member in self.members], self.join
        if isinstance(join, Vote):
            joined = join(each)
        else:
            joined = join.predict(stack_features(each, self.members[0].readout.free))
        return clipped(self.calibrator(joined) if self.calibrator else joined, self.floor)


def clipped(outputs: Floats, floor: float | None) -> Floats:
    return outputs if floor is None else np.maximum(outputs, floor)
