"""Compare a portable model with the joblib one on the training rows, and say how it departs."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np

from bench.arrays import Floats, Mask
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

_RARE = (
    "Some levels of {} are too rare to share, and count as unseen: such a patient is scored only "
    "with --score-anyway, as if the value were missing."
)
_RARE_SOURCE = (
    "Some levels of {}, which `derive` reads, are too rare to share, and count as unseen: such a "
    "patient is scored only with --score-anyway. `derive` then gets the level as it is."
)
_UNREAD = (
    "The model does not read {}, whose levels are all too rare or too personal to share. The "
    "stated scores are those of a model that does."
)
_REPLACED = (
    'The imputer "{0}" is replaced: a missing value becomes the training median, or the commonest '
    'level. {1} The stated scores are those of "{0}".'
)
_ROUNDED = "A missing value of {} becomes a rounded median, as the exact one could be a patient's."


@dataclass(frozen=True, eq=False)
class Comparison:
    """The two models of one final fit, and its training rows."""

    original: ExportedModel
    portable: ExportedModel
    sources: Sequence[Source]
    values: Floats

    def departures(self, imputer: str, narrowed: Sequence[str]) -> list[str]:
        """Describe the differences that are meant, with their sizes. Others raise `NotPortable`.

        `narrowed` names the sources of derived features that have a withheld level.
        """
        values, sources, is_replaced = self.values, self.sources, imputer not in _KEPT_IMPUTERS
        codes = ([each.feature.levels.index(x) for x in each.withheld] for each in sources)
        withheld = np.column_stack([np.isin(*each) for each in zip(values.T, codes, strict=True)])
        is_read = np.array([each.shared is not None for each in sources])
        is_rounded = np.array([*map(_has_rounded_fill, sources, values.T)])
        departs = (withheld | (np.isnan(values) & (is_rounded | is_replaced))).any(axis=1)
        differences, size = self._differences(values[~departs])
        if (largest := differences.max(initial=0)) > _TOLERANCE * size:
            raise NotPortable(f"hyperparameters that would change a prediction by {largest:.2g}")
        sentences = []
        for cells, text in ((withheld & is_read, _RARE), (withheld & ~is_read, _UNREAD)):
            if cells.any():
                change = self._change(values[cells.any(axis=1)], "such a level")
                sentences.append(f"{text.format(self._names(cells.any(axis=0)))} {change}")
        if narrowed:
            sentences.append(_RARE_SOURCE.format(_quoted(narrowed)))
        if is_replaced:
            change = self._change_if_missing(np.ones(len(sources), bool))
            sentences.append(_REPLACED.format(imputer, change))
        elif is_rounded.any():
            change = self._change_if_missing(is_rounded)
            sentences.append(f"{_ROUNDED.format(self._names(is_rounded))} {change}")
        return sentences

    def _names(self, chosen: Mask) -> str:
        return _quoted([each.feature.name for each in compress(self.sources, chosen)])

    def _change_if_missing(self, columns: Mask) -> str:
        """Say how predictions change where one of these columns is missing, or is made so."""
        rows = self.values[np.isnan(self.values[:, columns]).any(axis=1)]
        if len(rows):
            return self._change(rows, "a missing value")
        rows = self.values.copy()
        rows[np.arange(len(rows)), np.resize(np.flatnonzero(columns), len(rows))] = np.nan
        return self._change(rows, "one value removed from each")

    def _change(self, rows: Floats, having: str) -> str:
        found, _ = self._differences(rows)
        count = f"{len(rows):,}" if len(rows) >= MIN_PATIENTS else "few"
        sample = f"{_ROWS_COMPARED:,} of " if len(rows) > _ROWS_COMPARED else ""
        return (
            f"In {sample}the {count} training rows with {having}, predictions change by "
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


def _has_rounded_fill(source: Source, values: Floats) -> bool:
    fill, known = source.shared and source.shared.fill, values[~np.isnan(values)]
    return isinstance(fill, float) and len(known) > 0 and fill != np.median(known)


def _quoted(columns: Sequence[str]) -> str:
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
