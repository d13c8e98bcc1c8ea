"""Compare a portable model with the joblib one on the training rows, and say how it departs."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bench.arrays import Floats
from bench.errors import UnusableRows
from bench.export.estimator import ExportedModel
from bench.export.portable.columns import Source
from bench.privacy import MIN_PATIENTS
from bench.report.document.text import listed
from bench.steps.forms import NotPortable

_KEPT_IMPUTERS = ("none", "median", "median_indicator")
_ROWS_COMPARED = 2000
_MAX_NAMES = 10
# This only catches a model that was misread. The usual difference is far under 1e-6.
_TOLERANCE = 1e-4


@dataclass(frozen=True, eq=False)
class Comparison:
    """The two models of one final fit, and its training rows."""

    original: ExportedModel
    portable: ExportedModel
    sources: Sequence[Source]
    values: Floats

    def departures(self, imputer: str, narrowed: Sequence[str]) -> list[str]:
        """Describe the differences that are meant. Any other raises `NotPortable`.

        `narrowed` names the sources of derived features that have a withheld level.
        """
        values, is_replaced = self.values, imputer not in _KEPT_IMPUTERS
        codes = ([each.feature.levels.index(x) for x in each.withheld] for each in self.sources)
        withheld = np.column_stack([np.isin(*each) for each in zip(values.T, codes, strict=True)])
        has_withheld, has_missing = withheld.any(axis=1), np.isnan(values).any(axis=1)
        differences, size = self._differences(values[~has_withheld & ~(has_missing & is_replaced)])
        if (largest := differences.max(initial=0)) > _TOLERANCE * size:
            raise NotPortable(f"hyperparameters that would change a prediction by {largest:.2g}")
        affected = [each for k, each in enumerate(self.sources) if withheld[:, k].any()]
        rare = [*(each.feature.name for each in affected if each.shared), *narrowed]
        unread = [each.feature.name for each in affected if not each.shared]
        sentences = []
        if rare:
            sentences.append(
                f"Some levels of {_names(rare)} are too rare to share, and count as unseen: such a "
                "patient is scored only with --score-anyway, as if the value were missing."
            )
        if unread:
            sentences.append(
                f"The model does not read {_names(unread)}, whose levels are all too rare or too "
                "personal to share. The stated scores are those of a model that does."
            )
        if affected:
            sentences[-1] += f" {self._change(values[has_withheld], 'such a level')}"
        return [*sentences, self._imputation(imputer)] if is_replaced else sentences

    def _imputation(self, imputer: str) -> str:
        rows, having = self.values[np.isnan(self.values).any(axis=1)], "a missing value"
        if not len(rows):
            count, width = self.values.shape
            removed = np.arange(count)[:, None] % width == np.arange(width)
            rows, having = np.where(removed, np.nan, self.values), "one value removed from each"
        return (
            f'The imputer "{imputer}" is replaced: a missing value becomes the training median, or '
            f"the commonest level. {self._change(rows, having)} The stated scores are those of "
            f'"{imputer}".'
        )

    def _change(self, rows: Floats, having: str) -> str:
        found, _ = self._differences(rows)
        count = f"{len(rows):,}" if len(rows) >= MIN_PATIENTS else "few"
        return (
            f"In the {count} training rows with {having}, predictions change by "
            f"{found.sum() / (len(found) or 1):.2g} on average, and by at most "
            f"{found.max(initial=0):.2g}."
        )

    def _differences(self, rows: Floats) -> tuple[Floats, float]:
        """Return the largest difference in each row that both predict, and the outputs' size."""
        rows = rows[np.random.default_rng(0).permutation(len(rows))[:_ROWS_COMPARED]]
        expected = _outputs(self.original, rows)
        found = np.abs(_outputs(self.portable, self._as_shared(rows)) - expected)
        usable = ~np.isnan(found).any(axis=1)
        return found[usable].max(axis=1), float(np.abs(expected[usable]).max(initial=0))

    def _as_shared(self, rows: Floats) -> Floats:
        """Return rows as the portable model reads them, with withheld levels missing."""
        columns = []
        for source, own in zip(self.sources, rows.T, strict=True):
            if source.shared and source.feature.levels:
                shared = {level: code for code, level in enumerate(source.shared.levels)}
                codes = [*(shared.get(level, np.nan) for level in source.feature.levels), np.nan]
                columns.append(np.array(codes)[np.nan_to_num(own, nan=-1).astype(int)])
            elif source.shared:
                columns.append(own)
        return np.column_stack(columns)


def _names(columns: Sequence[str]) -> str:
    return listed([f'"{name}"' for name in dict.fromkeys(columns)], _MAX_NAMES)


def _outputs(model: ExportedModel, values: Floats) -> Floats:
    """Return the outputs that a model reports, with NaN for the rows that it cannot predict."""
    outputs = np.full((len(values), len(model.contents.classes)), np.nan)
    usable = np.ones(len(values), bool)
    while usable.any():
        try:
            outputs[usable] = model.outputs(values[usable])
            break
        except UnusableRows as error:
            usable[usable.copy()] = ~error.rows
    return outputs[:, : len(model.contents.horizons) or None]
