"""Bootstrap draws, and the smaller training sets of learning curves."""

import numpy as np
import pytest

from bench.errors import SuiteError
from tests.study import frame, patients

VALUES, LABELS = patients()
GROUPS = np.arange(len(LABELS)) // 3
DESIGNS = {
    "draws": {"kind": "bootstrap", "repeats": 20},
    "folds": {},
    "split": {"kind": "holdout", "validation": 0.2},
}


def whole_groups(rows):
    counts = np.bincount(rows, minlength=len(GROUPS)).reshape(-1, 3)
    return (counts == counts[:, :1]).all()


@pytest.fixture
def boards(study):
    table = frame(VALUES, LABELS, patient=GROUPS)
    more = {"validation": DESIGNS, "learning_curve": {"shares": [0.7, 0.4, 1]}}
    return study.plan(table, dataset={"group": "patient"}, **more).boards


def test_a_draw_takes_whole_groups_and_no_copy_crosses_a_split(boards):
    assert len({part.outer.key for part in boards[0].parts}) == 20
    for part in boards[0].parts:
        drawn = part.outer.train.rows
        assert len(drawn) == len(LABELS) > len(set(drawn)) and whole_groups(drawn)
        assert part.rows.tolist() == sorted({*range(len(LABELS))} - {*drawn})
        for fold in part.inner:
            train, held = fold.split.train.rows, fold.held_out.rows
            assert not {*GROUPS[train]} & {*GROUPS[held]}
            assert train.tolist() == drawn[~np.isin(drawn, held)].tolist()


def test_smaller_training_sets_are_nested_stratified_and_of_whole_groups(boards):
    def by_class(rows):
        ill = len({*GROUPS[rows][LABELS[rows] == 1]})
        return np.array([ill, len({*GROUPS[rows]}) - ill])

    for board in boards:
        assert [*board.smaller] == [0.4, 0.7]
        each = (b.parts for b in (*board.smaller.values(), board))
        for small, middle, full in zip(*each, strict=True):
            rows = [part.outer.train.rows for part in (small, middle, full)]
            assert {*rows[0]} < {*rows[1]} < {*rows[2]} and all(map(whole_groups, rows))
            assert np.abs(by_class(rows[0]) - 0.4 * by_class(rows[2])).max() < 1
            assert small.test == full.test
        assert all({*fold.split.train.rows} <= {*rows[0]} for fold in small.inner)


def test_a_bootstrap_has_200_draws_unless_told_and_more_draws_keep_the_first(study):
    usual, few = study.plan(validation={"a": {"kind": "bootstrap"}, "b": DESIGNS["draws"]}).boards
    assert len(usual.parts) == 200
    assert [p.outer.key for p in few.parts] == [p.outer.key for p in usual.parts[:20]]


def test_too_few_rows_are_refused_before_any_fit(study):
    with pytest.raises(SuiteError, match=r"learning_curve\.shares.*too few rows"):
        matrix = {"model": "logistic", "calibration": "sigmoid"}
        study.plan(matrix=matrix, learning_curve={"shares": 0.01})
    with pytest.raises(SuiteError, match="too few for a bootstrap"):
        rare = (np.arange(len(LABELS)) < 2).astype(int)
        study.plan(frame(VALUES, rare), validation={"a": DESIGNS["draws"]})
