"""What exported models share, whatever their outcome and file: reading and scoring new rows."""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from typing import Any, NamedTuple, NoReturn, Protocol, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from bench.arrays import Floats, Mask
from bench.data.columns.column import CellIssue
from bench.data.columns.new_data import NewRows
from bench.data.columns.reader import Recode
from bench.data.table import Finding
from bench.decide.conformal import PredictionLimits
from bench.engine.jobs import reason_for
from bench.errors import BenchError, UnusableRows
from bench.export.rows import Columns
from bench.portable.about import About
from bench.portable.schema import Calibration


class Predicts(Protocol):
    """A model's calculation, from feature values to outputs."""

    def predict(self, values: Floats) -> Floats: ...


@dataclass(frozen=True, eq=False, repr=False)
class Contents:
    """An exported model. A joblib file holds exactly this."""

    config: str
    columns: Columns
    classes: tuple[str, ...]  # The names of the outputs. Of two classes, the positive is second.
    labels: tuple[Any, ...]  # The same, as the user's values.
    threshold: float | None
    packed: Predicts
    card: str
    horizons: tuple[float, ...] = ()  # Of the first outputs.
    limits: PredictionLimits | None = None
    # These are JSON, so that a joblib file names none of their classes.
    about: str | None = None  # An `About`. Formats 1 and 2 have none.
    updates: tuple[str, ...] = ()  # Each is a `Calibration` that follows `packed`.

    def __repr__(self) -> str:
        return f"<{self.config}>"


class Scored(NamedTuple):
    predictions: pl.DataFrame
    findings: list[Finding]


class ExportedModel:
    """A model fitted on all rows, with the methods of a scikit-learn estimator.

    It predicts for a data frame or a file, whose columns are matched by name, or for an array.
    `card` is a Markdown text that says how it was made and how well it did.
    """

    def __init__(self, contents: Contents) -> None:
        self.contents = contents

    @property
    def config(self) -> str:
        return self.contents.config

    @property
    def card(self) -> str:
        return self.contents.card

    @property
    def about(self) -> About | None:
        """Return its outcome, performance and history, or None for a file of format 1 or 2."""
        stored = self.contents.about
        return None if stored is None else About.model_validate_json(stored)

    @property
    def identity(self) -> str:
        """Return a hash that differs between any two models that predict differently."""
        raise NotImplementedError

    @property
    def feature_names_in_(self) -> NDArray[Any]:
        return np.array([feature.name for feature in self.contents.columns.features], dtype=object)

    @property
    def n_features_in_(self) -> int:
        return len(self.contents.columns.features)

    def predict_table(
        self,
        X: Any,
        ids: Sequence[str] = (),
        allow_missing: bool = False,
        score_anyway: bool = False,
        recode: Recode | None = None,
        **reading: Any,
    ) -> Scored:
        """Return the table that `bench predict` writes, and the findings about the rows.

        `ids` names columns to copy to the table. `allow_missing` treats an absent column as all
        missing. `score_anyway` also predicts the rows that have a `reason` against them. `recode`
        maps values to those of the training file, as in `{"sex": {"M": "Male"}}`. `reading` may set
        `sheet`, `encoding`, `decimal` and `day_first` for this file.
        """
        columns = self.contents.columns
        rows = columns.read(X, allow_missing, score_anyway, recode, **reading)
        rows, outputs = self._scores(rows, score_anyway)
        reasons = [f"{issue.column} {issue.what}".strip() for issue in rows.issues]
        flagged = np.array([issue.rows for issue in rows.issues], bool).reshape(-1, len(outputs)).T
        predictions = {
            "row_id": rows.row_ids,
            **self._columns(outputs),
            "outside_range": _listed(self.feature_names_in_, columns.outside(rows.values)),
            "missing": _listed(self.feature_names_in_, np.isnan(rows.values)),
            "reason": _listed(reasons, flagged),
            **({} if rows.outside_cohort is None else {"outside_cohort": rows.outside_cohort}),
        }
        copied = columns.copy(X, [ids] if isinstance(ids, str) else ids, **reading)
        renamed = {f"input_{n}" if n in predictions else n: cells for n, cells in copied.items()}
        return Scored(pl.DataFrame(renamed | predictions), list(columns.findings(rows)))

    def outputs(self, values: Floats) -> Floats:
        """Return the predictions for rows in the form of `Table.values`, as rows by outputs."""
        return self.contents.packed.predict(values)

    def updated(self, step: Calibration | None, **changes: Any) -> Self:
        """Return a copy with a further step of calibration.

        `changes` may replace its `about`, `card`, `threshold` and `limits`.
        """
        raise NotImplementedError

    def save(self, path: str | PathLike[str], overwrite: bool = False) -> None:
        """Write the model's file, and the card beside it as Markdown."""
        raise NotImplementedError

    def explain_columns(self) -> str:
        """Return a sentence on what the columns of `predict_table` mean, or ""."""
        raise NotImplementedError

    def _columns(self, outputs: Floats) -> dict[str, pl.Series]:
        """Return the prediction columns of `predict_table`. A row that was not scored has nulls."""
        raise NotImplementedError

    def fit(self, X: Any, y: Any = None) -> NoReturn:
        # Doing nothing instead would let cross_val_score test it on its own training rows.
        raise BenchError(
            "An exported model is fitted already, and cannot be fitted again. "
            "Its card has its cross-validated scores. For other data, run the suite on them."
        )

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def _checked(self, X: Any, score_anyway: bool = False, **options: Any) -> Floats:
        """Read and predict new rows, and warn of each issue that makes a prediction doubtful."""
        columns = self.contents.columns
        rows = columns.read(X, score_anyway=score_anyway, **options)
        rows, outputs = self._scores(rows, score_anyway)
        for finding in columns.findings(rows):
            if finding.casts_doubt:
                warnings.warn(finding.message, stacklevel=3)
        return outputs

    def _scores(self, rows: NewRows, score_anyway: bool) -> tuple[NewRows, Floats]:
        """Predict the rows that can be scored, and give the others NaN.

        Also return the rows, with a reason added for each that the model itself refused.
        """
        sound = ~rows.has_issue | score_anyway
        outputs = np.full((len(rows.values), len(self.contents.classes)), np.nan)
        while sound.any():
            values = rows.values if sound.all() else rows.values[sound]
            try:
                outputs[sound] = self.outputs(values)
                break
            except UnusableRows as error:
                refused = np.zeros_like(sound)
                refused[sound] = error.rows
                issue = CellIssue("", "undefined", refused, error.reason)
                rows, sound = replace(rows, issues=(*rows.issues, issue)), sound & ~refused
            except BenchError:
                raise
            except Exception as error:
                missing = np.isnan(values).any(axis=0) & (self.contents.columns.missing == 0)
                empty = self.feature_names_in_[missing]
                fix = f' It may need a value in "{empty[0]}".' if len(empty) else ""
                message = f"The model failed on these rows: {reason_for(error)}{fix}"
                raise BenchError(message) from error
        return rows, outputs


def _listed(titles: Iterable[str], marked: Mask) -> pl.Series:
    """Return one text for each row of `marked`, which lists the titles of its true columns."""
    texts = np.full(len(marked), "", dtype=object)
    for title, rows in zip(titles, marked.T, strict=True):
        texts[rows] += f"; {title}"
    return pl.Series(texts.tolist(), dtype=pl.String).str.slice(2).replace("", None)
