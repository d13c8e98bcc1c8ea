"""Exported models as fixed rivals in a suite: `use = "model"`.

A rival's predictions become columns of the table, as an existing score's are. So the model is run
once for each row, and its updates are ordinary fits on those columns.
"""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from bench.arrays import Floats, Ints
from bench.data.columns.new_data import derive_features
from bench.data.errors import DataError, quoted
from bench.data.for_model import ADD_COLUMNS, sheet_for_model, take_predictors
from bench.data.load import cells_of
from bench.data.spelling import value_keys
from bench.data.table import Feature, Finding, Table
from bench.engine.jobs import reason_for
from bench.errors import BenchError, UnusableRows, counted
from bench.suite.schema import Suite

if TYPE_CHECKING:
    from bench.export.estimator import ExportedModel

_OUTCOMES = {
    "classification": "classes",
    "survival": "a time to event",
    "regression": "a continuous outcome",
}


@dataclass(frozen=True, eq=False)
class Rival:
    """An exported model, under the name that a suite gives it."""

    name: str
    model: "ExportedModel"

    @property
    def task(self) -> str:
        """Return the `Outcome.task` of what the model predicts."""
        contents = self.model.contents
        if contents.horizons:
            return "survival"
        return "classification" if len(contents.classes) > 1 else "regression"

    @property
    def threshold(self) -> float | None:
        return self.model.contents.threshold

    @property
    def outputs(self) -> slice:
        """Return the model's outputs that become columns: all but the redundant and the grid's."""
        contents = self.model.contents
        if contents.horizons:
            return slice(len(contents.horizons))
        return slice(1 if len(contents.classes) == 2 else 0, None)

    @property
    def columns(self) -> list[str]:
        names = self.model.contents.classes[self.outputs]
        if len(names) == 1:
            return [f"{self.name} (prediction)"]
        return [f"{self.name} (prediction for {name})" for name in names]

    def predict(self, values: Floats, lines: Ints) -> Floats:
        """Return the model's outputs for every row, or raise an error. `lines` are the file's."""
        try:
            return self.model.outputs(values)
        except UnusableRows as error:
            raise DataError(
                f"the model gives no prediction in {counted(int(error.rows.sum()), 'row')}, first "
                f"in row {lines[error.rows][0]}: {error.reason}. Correct the values, declare them "
                "`missing`, or leave those rows out with `where`."
            ) from None
        except BenchError:
            raise
        except Exception as error:  # A library's, as for a missing value without an imputer.
            raise DataError(f"the model failed on these rows: {reason_for(error)}") from error

    def with_columns(self, table: Table, outputs: Floats) -> Table:
        """Return the table with the model's outputs for its rows, as columns of a score."""
        return replace(
            table,
            features=(*table.features, *(Feature(name, "number") for name in self.columns)),
            values=np.hstack([table.values, outputs[:, self.outputs]]),
            scores=table.scores | {*self.columns},
        )

    def add_to(self, table: Table, suite: Suite) -> Table:
        """Predict a data set's rows from its files, and return its table with those columns."""
        if table.scores >= {*self.columns}:
            return table
        try:
            order = self._order_of_outputs(table)
            outputs, findings = self._predict_files(table, suite)
        except DataError as error:
            message = f'in "{table.name}", {error.message}'
            raise suite.error(f"models.{self.name}.path", message) from None
        history = self.model.about.history if self.model.about else ()
        if table.sha256 in (event.data_sha256 for event in history):
            message = (
                f'"{self.name}" was fitted on rows of this file. Its scores are too good on any '
                "row that it was trained on."
            )
            findings.append(Finding("own_training_file", None, message, casts_doubt=True))
        table = replace(table, findings=(*table.findings, *findings))
        return self.with_columns(table, outputs[:, order])

    def _predict_files(self, table: Table, suite: Suite) -> tuple[Floats, list[Finding]]:
        columns, spec = self.model.contents.columns, suite.datasets[table.name]
        own = replace(table.reading, decimal=spec.decimal, day_first=spec.day_first)
        names = [feature.name for feature in columns.features]
        outputs, findings, first_row_id = [], [], 0
        for position, cells in enumerate(cells_of(suite, table)):
            known = len(cells.findings)
            sheet = sheet_for_model(cells, columns.reading, own, spec.recode if position else {})
            derive_features(sheet, names, False, columns.unused, ADD_COLUMNS)
            sheet.keep_rows(np.isin(sheet.row_ids + first_row_id, table.row_ids))
            first_row_id += len(cells.lines)
            values, _ = take_predictors(sheet, columns.features, columns.unused)
            outputs.append(self.predict(values, sheet.lines))
            findings += [
                replace(each, message=f'For "{self.name}": {each.message}')
                for each in sheet.findings[known:]
                if each.casts_doubt
            ]
        return np.vstack(outputs), findings

    def _order_of_outputs(self, table: Table) -> Sequence[int] | slice:
        """Return the model's outputs in the table's order. Raise if it predicts something else."""
        outcome, contents = table.outcome, self.model.contents
        if outcome.task != self.task:
            kinds = _OUTCOMES[outcome.task], _OUTCOMES[self.task]
            raise DataError("the target is {}, but the model predicts {}.".format(*kinds))
        if outcome.times and outcome.times[0] not in contents.horizons:
            known = ", ".join(contents.classes[self.outputs])
            raise DataError(f"the first `horizon` must be one of the model's: {known}.")
        if self.task != "classification":
            return slice(None)
        ours, theirs = (
            value_keys(names).to_list() for names in (outcome.outputs, contents.classes)
        )
        if set(ours) == set(theirs):
            return [theirs.index(name) for name in ours]
        if len(ours) == len(theirs) == 2 and ours[0] != theirs[1] and ours[1] != theirs[0]:
            return slice(None)  # Such as 0/1 and no/yes: each has the positive class second.
        raise DataError(
            f"the classes are {quoted(outcome.outputs)}, but the model's are "
            f"{quoted(contents.classes)}. Give the target the model's classes with `derive`."
        )


def with_rivals(suite: Suite) -> Suite:
    """Load a suite's exported models, and make each read the columns of its predictions."""
    models = dict(suite.models)
    rivals: dict[object, Rival] = {}  # A model and its updates share their columns.
    for name, model in suite.models.items():
        if not model.is_exported:
            continue
        if (key := model.path or id(model.data)) not in rivals:
            rivals[key] = _rival(suite, name)
        rival = rivals[key]
        params = {"update": model.update, "horizons": rival.model.contents.horizons}
        models[name] = model.model_copy(
            update={"data": rival, "features": rival.columns, "params": params}
        )
    return suite.model_copy(update={"models": models}) if rivals else suite


def _rival(suite: Suite, name: str) -> Rival:
    from bench.export.loading import load

    given = suite.models[name]
    if isinstance(given.data, Rival):
        return given.data
    if given.path is None:
        if not hasattr(given.data, "contents"):
            raise suite.error(f"models.{name}.data", "this needs a model from bench.load_model.")
        return Rival(name, given.data)
    try:
        return Rival(name, load(suite.origin.folder / os.path.expanduser(given.path)))
    except BenchError as error:
        raise suite.error(f"models.{name}.path", str(error)) from None
