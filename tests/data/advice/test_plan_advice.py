"""Following the advice of a stop in planning gives the right test parts."""

from copy import deepcopy

import numpy as np
import pytest

from bench.data.fixes import DESIGN
from bench.plan.plan import plan_suite
from bench.plan.stops import PlanError
from bench.suite.load import load_suite
from tests.data.advice.cohort import CLASSES
from tests.data.advice.plan_cases import PLAN_CASES, PlanCase, with_events
from tests.data.advice.test_advice import partition, save


def suite_of(case, folder):
    keys = {"path": str(folder / save(case.file, folder / "cohort.csv")), "target": "died"}
    if case.external is not None:
        keys["external"] = str(folder / save(case.external, folder / "external.csv"))
    suite = {"datasets": {"d": keys | case.keys}, "validation": {"v": case.design}}
    return deepcopy({"matrix": {"model": "decision_tree"}} | suite | case.suite)


def plan(suite):
    return plan_suite(load_suite(suite), lambda key, compute, *rest: compute())


def stop(suite):
    with pytest.raises(PlanError) as caught:
        plan(suite)
    return caught.value


@pytest.mark.parametrize(
    ("name", "position"), [(name, at) for name, own in PLAN_CASES.items() for at in range(len(own))]
)
def test_following_the_advice_gives_the_known_test_parts(name, position, tmp_path):
    case = PLAN_CASES[name][position]
    error = stop(suite := suite_of(case, tmp_path))
    (fix,) = [fix for fix in error.fixes if fix.name == name]
    assert str(fix) in str(error)
    section, table = {"": "datasets.d", DESIGN: "validation.v"}.get(fix.table, fix.table).split(".")
    suite[section][table] = fix.applied_to(suite[section][table])

    (board,) = plan(suite).boards
    assert [feature.name for feature in board.table.features] == ["age", "marker"]
    assert len(board.parts) == case.parts
    assert sorted(np.concatenate([part.rows for part in board.parts])) == case.tested.tolist()
    if case.fold_of_row is not None:
        assert {frozenset(part.rows) for part in board.parts} == partition(case.fold_of_row)
    patients = board.table.declared_groups
    assert (len(board.rows) if patients is None else len(set(patients))) == case.patients


@pytest.mark.parametrize("kind", ["kfold", "holdout", "bootstrap"])
def test_no_design_is_offered_for_a_class_of_one_row(kind, tmp_path):
    error = stop(suite_of(PlanCase(with_events(1), {}, {"kind": kind}, parts=0), tmp_path))
    assert "add rows" in error.message
    assert not error.fixes


def test_too_few_groups_may_be_numbered_within_strata(tmp_path):
    file = CLASSES.with_columns(unit=np.arange(len(CLASSES)) % 2)
    error = stop(suite_of(PlanCase(file, {"group": "unit"}, {}, parts=0), tmp_path))
    assert "numbers its groups from 1" in error.message
