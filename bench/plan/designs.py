"""Divides the rows into training rows and test parts, for each kind of validation design."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, partial
from math import ceil

import numpy as np

from bench.arrays import Ints
from bench.data.table import Labels
from bench.plan import design_stops
from bench.plan.board import Board
from bench.plan.design_stops import Splitting, design_error
from bench.plan.parts import TEST, TRAIN, VALIDATION, InnerFold, Part, RowSet, Split, leave_each_out
from bench.plan.splitting import Splitter, TooFewRows

INNER_FOLDS = 5
_MIN_FOLDS_FOR_SHARING = 3
_HORIZON_FIX = "Choose another horizon, or another design."
_COLUMN_OF_KIND = {"sites": "site", "temporal": "time", "external": "external"}


def parts_of(board: Board) -> list[Part]:
    """Split the rows by the validation design, and return its test parts, such as the folds.

    Raises a `SuiteError` if the data do not allow that design.
    """
    kind, table = board.design.kind, board.table
    given = {"sites": table.sites, "temporal": table.times, "external": table.external}
    if kind in given and given[kind] is None:
        raise board.suite.error(
            f"datasets.{table.name}.{_COLUMN_OF_KIND[kind]}",
            f'this key is required by validation kind "{kind}". Add it.',
        )
    parts = _DESIGNS[kind](board)
    for part in parts:
        if part.train_size and not table.outcome[part.outer.train.rows].varies:
            where = f'"{part.name}"' if part.name else "the test rows"
            message = f"without {where}, only {table.outcome.unvaried} is left to train on."
            raise design_error(board, f"{message} Choose another design.")
        if part.train_size and (problem := table.outcome[part.outer.train.rows].why_unusable):
            raise design_error(
                board, f"in the training rows of one part, {problem}. {_HORIZON_FIX}"
            )
    if all(problems := [table.outcome[part.rows].why_unusable for part in parts]):
        raise design_error(board, f'in the test rows of "{kind}", {problems[0]}. {_HORIZON_FIX}')
    return parts


def whole(board: Board) -> Part:
    """Return a split that trains on every row and tests none, for the final model."""
    everything = _row_set(board, board.rows)
    outer = Split(everything, {TEST: _row_set(board, board.rows[:0])})
    named = board.table.sites if board.design.kind == "sites" else board.table.folds
    reuses_folds = board.design.kind in ("kfold", "sites") and not board.design.inner_folds
    if not reuses_folds or named is None:
        count = board.design.folds if reuses_folds else None
        return Part(0, 0, "", outer, partial(inner_split, board, everything, count))
    folds = (_held_out(board, rows) for rows in _rows_by_name(board, named).values())
    inner_folds = [InnerFold.of(everything.without(out), tested) for out, tested in folds]
    return Part(0, 0, "", outer, lambda: inner_folds, find_stratified=partial(_stratified, board))


def inner_split(board: Board, train: RowSet, folds: int | None = None) -> list[InnerFold]:
    """Split training rows into new, stratified inner folds."""
    rows = np.unique(train.rows)  # So a row's copies stay on one side.
    folds = folds or board.design.inner_folds or default_inner_folds(board, rows)
    with _enough_rows(board, "inner_folds", folds):
        assigned = _splitter(board, rows).folds(folds)[0]
    return leave_each_out(train, [_row_set(board, rows[assigned == fold]) for fold in range(folds)])


def _kfold(board: Board) -> list[Part]:
    design, rows = board.design, board.rows
    if board.table.folds is not None:
        if design.repeats > 1:
            raise design_stops.fixed_folds_error(board)
        return _named_parts(board, board.table.folds, "fold_column")
    with _enough_rows(board, "folds", design.folds):
        assigned = _splitter(board, rows).folds(design.folds, design.repeats)
    each = ([("", rows[folds == k]) for k in range(design.folds)] for folds in assigned)
    return [p for repeat, folds in enumerate(each) for p in _cross_validate(board, repeat, folds)]


def _sites(board: Board) -> list[Part]:
    assert board.table.sites is not None
    return _named_parts(board, board.table.sites, "site")


def _holdout(board: Board) -> list[Part]:
    design, rows, parts = board.design, board.rows, []
    if board.table.folds is not None:
        raise design_stops.fixed_folds_error(board)
    shares = (design.test, design.validation) if design.validation else (design.test,)
    for repeat in range(design.repeats):
        with _enough_rows(board, "holdout"):
            assigned = _splitter(board, rows).holdout(shares, repeat)
        validation = rows[assigned == 1] if design.validation else None
        train, test = rows[assigned < 0], rows[assigned == 0]
        parts.append(_single_part(board, repeat, train, test, validation))
    return parts


def _bootstrap(board: Board) -> list[Part]:
    """Return a part for each bootstrap sample, which is tested on the out-of-bag rows."""
    rows, parts = board.rows, []
    with _enough_rows(board, "bootstrap"):
        for repeat, counts in enumerate(
            _splitter(board, rows).bootstrap_counts(board.design.repeats)
        ):
            train = _row_set(board, np.repeat(rows, counts))
            outer = _outer(board, train, {TEST: _row_set(board, rows[counts == 0])})
            parts.append(Part(repeat, 0, "", outer, partial(inner_split, board, train)))
    return parts


def _temporal(board: Board) -> list[Part]:
    assert board.table.times is not None
    rows = board.rows
    times = board.table.times[rows]
    first_tested = np.sort(times)[-ceil(board.design.test * len(rows))]
    # Rows of one time stay on one side.
    late = times >= first_tested if first_tested > times.min() else times > first_tested
    if not late.any():
        raise design_error(board, "every row has the same time, so none is later. Check `time`.")
    return [_single_part(board, 0, rows[~late], rows[late])]


def _all_rows(board: Board) -> list[Part]:
    """Return one test part with every row, for existing scores, which need no training rows."""
    split = Split(_row_set(board, board.rows[:0]), {TEST: _row_set(board, board.rows)})
    return [Part(0, 0, "", split, list)]


def _external(board: Board) -> list[Part]:
    assert board.table.external is not None
    return [_single_part(board, 0, board.rows, np.flatnonzero(board.table.external))]


def _named_parts(board: Board, named: Labels, key: str) -> list[Part]:
    """Return a part for each value of a column, such as each site, which is left out in turn."""
    rows = _rows_by_name(board, named)
    if len(rows) < 2:
        message = "this column has only one value, and at least two are needed."
        raise board.suite.error(f"datasets.{board.table.name}.{key}", message)
    parts = _cross_validate(board, 0, list(rows.items()))
    return [replace(part, find_stratified=partial(_stratified, board)) for part in parts]


def _stratified(board: Board, part: Part) -> list[InnerFold]:
    """Return stratified inner folds for a test part.

    They are its own inner folds if their class counts are within one row of proportional, and else
    a new split.
    """
    labels = board.table.outcome.strata
    counts = np.array(
        [np.bincount(labels[p.held_out.rows], minlength=labels.max() + 1) for p in part.inner]
    )
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    alike = np.abs(counts - expected).max() <= 1 and counts[expected > 0].all()
    return list(part.inner) if alike else inner_split(board, part.outer.train)


def _rows_by_name(board: Board, named: Labels) -> dict[str, Ints]:
    codes = named.codes[board.rows]
    return {named.names[code]: board.rows[codes == code] for code in np.unique(codes)}


def _cross_validate(board: Board, repeat: int, named_rows: list[tuple[str, Ints]]) -> list[Part]:
    """Return a part for each fold.

    Where it can, a part uses the other folds as its inner folds. Two parts then share the fit that
    leaves out both their folds.
    """
    everything = _row_set(board, board.rows)
    folds, tested = zip(*(_held_out(board, rows) for _, rows in named_rows), strict=True)

    @cache
    def without_both(first: int, second: int) -> Split:
        train = everything.without(folds[first]).without(folds[second])
        return Split(train, {"first": tested[first], "second": tested[second]})

    def other_folds(fold: int) -> list[InnerFold]:
        pairs = ((min(fold, k), max(fold, k)) for k in range(len(folds)) if k != fold)
        return [InnerFold(without_both(a, b), "second" if a == fold else "first") for a, b in pairs]

    shared = len(folds) >= _MIN_FOLDS_FOR_SHARING and not board.design.inner_folds
    parts = []
    for fold, (name, _) in enumerate(named_rows):
        train = everything.without(folds[fold])
        inner = partial(other_folds, fold) if shared else partial(inner_split, board, train)
        outer = _outer(board, train, {TEST: tested[fold]})
        left_out = folds[fold].count - tested[fold].count
        parts.append(Part(repeat, fold, name, outer, inner, left_out=left_out))
    return parts


def _single_part(
    board: Board, repeat: int, rows: Ints, test: Ints, validation: Ints | None = None
) -> Part:
    train = _row_set(board, rows)
    sets = {TEST: _row_set(board, _new_patients(board, test, rows))}
    if validation is not None:
        outer = _outer(board, train, sets | {VALIDATION: _row_set(board, validation)})
        return Part(repeat, 0, "", outer, lambda: [InnerFold(outer, VALIDATION)])
    inner, left_out = partial(inner_split, board, train), len(test) - sets[TEST].count
    return Part(repeat, 0, "", _outer(board, train, sets), inner, left_out)


def _held_out(board: Board, rows: Ints) -> tuple[RowSet, RowSet]:
    """Return a fold's rows, and those of them that are tested.

    At a left-out site, patients who also have rows at another site may be left untested.
    """
    if board.design.kind != "sites":
        return (_row_set(board, rows),) * 2
    others = np.setdiff1d(board.rows, rows, assume_unique=True)
    return _row_set(board, rows), _row_set(board, _new_patients(board, rows, others))


def _new_patients(board: Board, test: Ints, train: Ints) -> Ints:
    """Return the test rows whose group has no training row."""
    design, groups, declared = board.design, board.table.groups, board.table.declared_groups
    if groups is None or design.returning:
        return test
    # Two hospitals may each count their patients from 1.
    unclear = design.returning is None and design.kind != "temporal"
    if unclear and declared is not None and np.isin(declared[test], declared[train]).any():
        raise design_stops.shared_groups_error(board)
    new = test[~np.isin(groups[test], groups[train])]
    if not len(new):
        raise design_stops.no_new_patients_error(board)
    return new


def _outer(board: Board, train: RowSet, sets: dict[str, RowSet]) -> Split:
    """Return the split that trains on `train` and predicts `sets`, such as the test rows.

    It also predicts the training rows, if the design scores those.
    """
    scored = board.design.train_scores
    if scored is None:
        scored = board.design.kind not in ("kfold", "sites")
    return Split(train, sets | {TRAIN: train.distinct} if scored else sets)


def _splitter(board: Board, rows: Ints) -> Splitter:
    groups = None if board.table.groups is None else board.table.groups[rows]
    return Splitter(board.table.outcome.strata[rows], groups, board.suite.seed, board.memo)


def _row_set(board: Board, rows: Ints) -> RowSet:
    return RowSet.of(rows, len(board.table.outcome))


def default_inner_folds(board: Board, rows: Ints) -> int:
    """Return five, or fewer if the rarest class among these rows is too small for five folds."""
    return max(2, min(INNER_FOLDS, _splitter(board, rows).rarest()[0]))


@contextmanager
def _enough_rows(board: Board, splitting: Splitting, folds: int = 0) -> Iterator[None]:
    """Turn `TooFewRows` into a message for the user."""
    try:
        yield
    except TooFewRows as shortage:
        raise design_stops.too_few_rows(board, shortage, splitting, folds) from None


_DESIGNS = {
    "kfold": _kfold,
    "holdout": _holdout,
    "bootstrap": _bootstrap,
    "sites": _sites,
    "temporal": _temporal,
    "external": _external,
    "all_rows": _all_rows,
}
