"""For each fix that planning offers, by its name: the suites to which it is the right answer."""

from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from tests.data.advice.cohort import CLASSES, MARKER, ROW, ROWS, with_cells


@dataclass
class PlanCase:
    """A suite that cannot be planned, and the test parts that following the advice must give."""

    file: pl.DataFrame
    keys: dict
    design: dict
    parts: int
    tested: np.ndarray = field(default_factory=ROW.copy)  # Each of these rows is tested once.
    fold_of_row: np.ndarray | None = None
    patients: int = ROWS
    external: pl.DataFrame | None = None
    suite: dict = field(default_factory=dict)  # Its other tables.


PLAN_CASES = defaultdict(list)


def case(fix, *arguments, **answer):
    PLAN_CASES[fix].append(PlanCase(*arguments, **answer))


def with_events(count):
    return with_cells(CLASSES, died=ROW % (ROWS // count) == 0)


# A class that is too rare for the design.
tuned = {"models": {"decision_tree": {"tune": {"max_depth": [1, 2]}}}}
case("fewer_folds", with_events(3), {}, {}, parts=3)
case("fewer_folds", with_events(6), {}, {"folds": 3, "inner_folds": 5}, parts=3, suite=tuned)
wards = with_cells(CLASSES, ward=ROW % 4)
case("fewer_folds", wards, {"group": "ward"}, {}, parts=4, fold_of_row=ROW % 4, patients=4)
case("use_kfold", with_events(2), {}, {"kind": "bootstrap"}, parts=2)
case("use_kfold", with_events(3), {}, {"kind": "holdout", "validation": 0.1, "test": 0.1}, parts=3)

# Folds that the file gives.
with_folds, by_column = with_cells(CLASSES, k=ROW % 3), {"fold_column": "k"}
for design in ({"repeats": 2}, {"kind": "holdout", "test": 0.3}):
    case("use_fixed_folds", with_folds, by_column, design, parts=3, fold_of_row=ROW % 3)
case("split_at_random", with_folds, by_column, {"repeats": 2}, parts=10, tested=ROW.repeat(2))

# One value of `group` on both sides of a split.
by_site, sites = {"group": "patient", "site": "hospital"}, {"kind": "sites"}
moved = with_cells(CLASSES, hospital=ROW // 100, patient=np.where(ROW >= 290, ROW - 290, ROW))
case("test_new_patients", moved, by_site, sites, parts=3, tested=ROW[10:290], patients=290)
from_one = with_cells(CLASSES, hospital=ROW // 100, patient=ROW % 100)
case("nest_patients", from_one, by_site, sites, parts=3, fold_of_row=ROW // 100)
numbered = with_cells(CLASSES, patient=ROW)
others = with_cells(numbered, marker=MARKER[::-1] + 0.001, patient=ROW + 250)
for fix, tested in (("test_new_patients", ROW[50:]), ("coinciding_numbers", ROW)):
    answer = {"parts": 1, "tested": ROWS + tested, "patients": 550}
    case(fix, numbered, {"group": "patient"}, {"kind": "external"}, external=others, **answer)
visits = with_cells(CLASSES, patient=ROW % 100, visit=ROW // 100)
case(
    "test_returning_patients",
    visits,
    {"group": "patient", "time": "visit"},
    {"kind": "temporal"},
    parts=1,
    tested=ROW[200:],
    patients=100,
)

# Models and ensembles.
penalised = {"use": "logistic", "formula": "age + marker", "params": {"C": 0.1}}
suite = {"matrix": {"model": "mine"}, "models": {"mine": penalised}}
case("penalised_logistic", CLASSES, {}, {}, parts=5, suite=suite)
best_three = {"kind": "soft", "members": ["knn", "decision_tree"], "top": 3}
suite = {"matrix": {"model": "mine"}, "ensembles": {"mine": best_three}}
case("fewer_members", CLASSES, {}, {}, parts=5, suite=suite)
