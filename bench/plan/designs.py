"""Each validation design, as parts."""

from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from math import ceil

import numpy as np

from bench.arrays import Ints
from bench.data.table import Labels, Table
from bench.errors import SuiteError, counted
from bench.memo import Memo
from bench.plan.parts import Part, Piece, RowSet, Split, leave_each_out
from bench.plan.splitting import Splitter, TooFewRows
from bench.suite.schema import Design, Suite

INNER_FOLDS = 5
_FEWEST_PARTS_SHARED = 3
_COLUMN_OF_KIND = {"sites": "site", "temporal": "time", "external": "external"}


@dataclass(frozen=True, eq=False)
class Layout:
    """One design on one table."""

    suite: Suite
    table: Table
    validation: str
    design: Design
    memo: Memo
    only_rows: Ints | None = None

    @cached_property
    def splitter(self) -> Splitter:
        return Splitter(self.table.labels, self.table.groups, self.suite.seed, self.memo)

    @cached_property
    def own_rows(self) -> Ints:
        """All but those of an external test file."""
        if self.only_rows is not None:
            return self.only_rows
        external = self.table.external
        return np.arange(len(self.table.labels)) if external is None else np.flatnonzero(~external)

    def parts(self) -> list[Part]:
        kind, table = self.design.kind, self.table
        given = {"sites": table.sites, "temporal": table.times, "external": table.external}
        if kind in given and given[kind] is None:
            raise self.suite.error(
                f"datasets.{table.name}.{_COLUMN_OF_KIND[kind]}",
                f'this key is required by validation kind "{kind}". Add it.',
            )
        try:
            parts: list[Part] = getattr(self, f"_{kind}")()
        except TooFewRows as shortage:
            if kind == "kfold":
                wanted = f"{self.design.folds} folds", "Lower `folds`"
            else:
                wanted = "every part of the holdout", "Use larger shares or k-fold"
            raise self._too_few(shortage, *wanted) from None
        for part in parts:
            if np.ptp(table.labels[part.outer.train.rows]) == 0:
                where = f'"{part.name}"' if part.name else "the test rows"
                message = f"without {where}, only one class is left to train on."
                raise self._error(f"{message} Choose another design.")
        return parts

    def development(self, part: Part) -> "Layout":
        """Return a cross-validation of the part's training rows, to choose the winner on.

        It is the suite's own k-fold design where there is one, so that both share their fits.
        """
        rows = part.outer.train.rows
        folds = max(2, min(INNER_FOLDS, self.splitter.among(rows).rarest().count))
        design = Design(folds=folds, inner_folds=self.design.inner_folds)
        if self.design.kind == "external":
            own = self.suite.designs_of(self.table.name).values()
            design = next((other for other in own if other.kind == "kfold"), design)
        name = f"{self.validation}, to choose its winner"
        return replace(self, validation=name, design=design, only_rows=rows)

    def whole(self) -> Part:
        """A part that trains on every row and tests none, for the final model."""
        everything = self._set(self.own_rows)
        outer = Split(everything, (self._set(self.own_rows[:0]),), outer=True)
        named = self.table.sites if self.design.kind == "sites" else self.table.folds
        if self.design.inner_folds or self.design.kind not in ("kfold", "sites"):
            return Part(0, 0, "", outer, partial(self.inner_split, everything))
        if named is None:
            return Part(0, 0, "", outer, partial(self.inner_split, everything, self.design.folds))
        folds = (self._held_out(rows) for rows in self._rows_by_name(named).values())
        pieces = [Piece(Split(everything.without(out), (tested,)), 0) for out, tested in folds]
        return Part(0, 0, "", outer, lambda: pieces, find_stratified=self._stratified)

    def inner_split(self, train: RowSet, folds: int | None = None) -> list[Piece]:
        rows = train.rows
        splitter = self.splitter.among(rows)
        rarest = splitter.rarest().count
        folds = folds or self.design.inner_folds or max(2, min(INNER_FOLDS, rarest))
        try:
            assigned = splitter.folds(folds)[0]
        except TooFewRows as shortage:
            cure = "Lower `inner_folds`" if self.design.inner_folds else "Tune nothing"
            raise self._too_few(
                shortage, f"{folds} inner folds of its training rows", cure
            ) from None
        return leave_each_out(train, [self._set(rows[assigned == fold]) for fold in range(folds)])

    def _kfold(self) -> list[Part]:
        design, rows = self.design, self.own_rows
        if self.table.folds is not None:
            if design.repeats > 1:
                raise self._error("`fold_column` fixes the folds, so `repeats` must be 1.")
            return self._named_parts(self.table.folds, "fold_column")
        assigned = self.splitter.among(rows).folds(design.folds, design.repeats)
        return [
            part
            for repeat, folds in enumerate(assigned)
            for part in self._rotate(repeat, [("", rows[folds == k]) for k in range(design.folds)])
        ]

    def _sites(self) -> list[Part]:
        assert self.table.sites is not None
        return self._named_parts(self.table.sites, "site")

    def _holdout(self) -> list[Part]:
        design, rows, parts = self.design, self.own_rows, []
        if self.table.folds is not None:
            raise self._error('`fold_column` needs validation kind "kfold". Remove one of them.')
        shares = (design.test, design.validation) if design.validation else (design.test,)
        for repeat in range(design.repeats):
            assigned = self.splitter.among(rows).holdout(shares, repeat)
            validation = rows[assigned == 1] if design.validation else None
            parts.append(self._single(repeat, rows[assigned < 0], rows[assigned == 0], validation))
        return parts

    def _temporal(self) -> list[Part]:
        assert self.table.times is not None
        rows = self.own_rows
        times = self.table.times[rows]
        first_tested = np.sort(times)[-ceil(self.design.test * len(rows))]
        # Rows of one time stay on one side.
        late = times >= first_tested if first_tested > times.min() else times > first_tested
        if not late.any():
            raise self._error("every row has the same time, so none is later. Check `time`.")
        return [self._single(0, rows[~late], rows[late])]

    def _external(self) -> list[Part]:
        assert self.table.external is not None
        return [self._single(0, self.own_rows, np.flatnonzero(self.table.external))]

    def _named_parts(self, named: Labels, key: str) -> list[Part]:
        rows = self._rows_by_name(named)
        if len(rows) < 2:
            message = "has only one value, and at least two are needed."
            raise self.suite.error(f"datasets.{self.table.name}.{key}", message)
        parts = self._rotate(0, list(rows.items()))
        return [replace(part, find_stratified=self._stratified) for part in parts]

    def _stratified(self, part: Part) -> list[Piece]:
        """Return its inner parts if they are stratified to within a row, or else new ones."""
        labels, classes = self.table.labels, len(self.table.classes)
        counts = np.array(
            [np.bincount(labels[p.held_out.rows], minlength=classes) for p in part.inner]
        )
        expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
        alike = np.abs(counts - expected).max() <= 1 and counts[expected > 0].all()
        return list(part.inner) if alike else self.inner_split(part.outer.train)

    def _rows_by_name(self, named: Labels) -> dict[str, Ints]:
        codes = named.codes[self.own_rows]
        return {named.names[code]: self.own_rows[codes == code] for code in np.unique(codes)}

    def _rotate(self, repeat: int, named_rows: list[tuple[str, Ints]]) -> list[Part]:
        """Each fold is tested once, and its inner parts are the other folds."""
        everything = self._set(self.own_rows)
        folds, tested = zip(*(self._held_out(rows) for _, rows in named_rows), strict=True)

        @cache
        def without_both(first: int, second: int) -> Split:
            train = everything.without(folds[first]).without(folds[second])
            return Split(train, (tested[first], tested[second]))

        def other_folds(fold: int) -> list[Piece]:
            others = (other for other in range(len(folds)) if other != fold)
            return [Piece(without_both(*sorted((fold, k))), int(k > fold)) for k in others]

        shared = len(folds) >= _FEWEST_PARTS_SHARED and not self.design.inner_folds
        parts = []
        for fold, (name, _) in enumerate(named_rows):
            train = everything.without(folds[fold])
            inner = partial(other_folds, fold) if shared else partial(self.inner_split, train)
            outer, left_out = (
                self._outer(train, tested[fold]),
                folds[fold].count - tested[fold].count,
            )
            parts.append(Part(repeat, fold, name, outer, inner, left_out=left_out))
        return parts

    def _single(self, repeat: int, rows: Ints, test: Ints, validation: Ints | None = None) -> Part:
        train = self._set(rows)
        if validation is None:
            outer = self._outer(train, self._set(self._new_patients(test, rows)))
            left_out = len(test) - outer.blocks[0].count
            return Part(repeat, 0, "", outer, partial(self.inner_split, train), left_out=left_out)
        outer = self._outer(train, self._set(test), self._set(validation))
        return Part(repeat, 0, "", outer, lambda: [Piece(outer, 1)], has_validation=True)

    def _held_out(self, rows: Ints) -> tuple[RowSet, RowSet]:
        """Return a fold's rows, and those of them that are tested."""
        if self.design.kind != "sites":
            return (self._set(rows),) * 2
        others = np.setdiff1d(self.own_rows, rows, assume_unique=True)
        return self._set(rows), self._set(self._new_patients(rows, others))

    def _new_patients(self, test: Ints, train: Ints) -> Ints:
        """Return the test rows whose group has no training row."""
        design, groups, declared = self.design, self.table.groups, self.table.declared_groups
        if groups is None or design.returning:
            return test
        # Two hospitals may each count their patients from 1.
        unclear = design.returning is None and design.kind != "temporal"
        if unclear and declared is not None and np.isin(declared[test], declared[train]).any():
            where = "in both files" if design.kind == "external" else "at several sites"
            raise self._error(
                f"some values of `group` occur {where}. If they are the same patients, set "
                "returning = false in the validation design, to test only on the others. "
                "If the numbers only coincide, set returning = true."
            )
        new = test[~np.isin(groups[test], groups[train])]
        if not len(new):
            raise self._error(
                f'under "{design.kind}", every patient to be tested also has training rows, which '
                "flatters the scores. Choose another design. If the model is meant for patients "
                "that it has seen before, set returning = true in the validation design."
            )
        return new

    def _outer(self, train: RowSet, *blocks: RowSet) -> Split:
        scored = self.design.train_scores
        if scored is None:
            scored = self.design.kind not in ("kfold", "sites")
        return Split(train, (*blocks, train) if scored else blocks, outer=True)

    def _set(self, rows: Ints) -> RowSet:
        return RowSet.of(rows, len(self.table.labels))

    def _too_few(self, shortage: TooFewRows, parts: str, cure: str) -> SuiteError:
        unit = "group" if shortage.grouped else "row"
        amount = counted(shortage.count, unit)
        return self._error(
            f'class "{self.table.classes[shortage.label]}" has {amount}: too few for {parts}. '
            f"{cure}, merge rare classes with `derive`, or add rows."
        )

    def _error(self, message: str) -> SuiteError:
        return self.suite.error(f"datasets.{self.table.name}", message)
