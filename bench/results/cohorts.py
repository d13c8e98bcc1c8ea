"""Counts a data set's rows: in each cohort by outcome, and in the test sets."""

from dataclasses import dataclass

from bench.errors import counted
from bench.privacy import PATIENTS
from bench.results.board import StoredBoard
from bench.results.query import equals
from bench.results.withheld import shared_classes
from bench.warehouse.schema import literal

HALVES = ("lower half", "upper half")  # The strata of a continuous outcome.
_NAMES = {"": ["All"], "external": ["Development", "External"], "temporal": ["Earlier", "Later"]}

_MEMBERS = f"""
SELECT *, ({{is_second}})::INTEGER AS part, coalesce({{actual}}, CASE
    WHEN actual_value <= median(actual_value) FILTER (NOT ({{is_second}})) OVER ()
    THEN {literal(HALVES[0])} ELSE {literal(HALVES[1])}
END) AS stratum
FROM cohort WHERE {{data}}
"""


@dataclass(frozen=True)
class CohortSize:
    rows: int
    patients: int  # Fewer than the rows where those form groups.
    events: int  # The rows with the event that is predicted, by the first horizon.


@dataclass(frozen=True)
class Cohort(CohortSize):
    name: str
    strata: dict[str, int]  # The rows with each outcome.


@dataclass(frozen=True)
class Cohorts:
    """The development cohort of a data set, and then any external or later one."""

    board: StoredBoard  # Any of the data set's.
    members: str  # SQL for the view `cohort`, with each row's `part` (0 or 1) and `stratum`.
    each: list[Cohort]
    divided_by: str  # The kind of design that tests the second cohort, or "" without one.

    @property
    def events(self) -> int | None:
        """Count the events outside any external file, if the risk of one event is predicted."""
        own = self.each[:1] if self.divided_by == "external" else self.each
        return sum(cohort.events for cohort in own) if self.board.data.predicts_risk else None

    def size(self, cohort: Cohort) -> str:
        """Return a cohort's size, such as "80 patients" or "195 observations in 32 clusters"."""
        noun = self.board.person if self.board.unit == "patient" else "observation"
        size = counted(cohort.rows, noun)
        return f"{size} in {counted(cohort.patients, 'cluster')}" if self.board.has_visits else size


def read_cohorts(boards: list[StoredBoard]) -> Cohorts:
    """Count the rows of one data set by cohort and outcome. `boards` are its validation designs.

    The rows of an external file form a second cohort, or else the later rows of a temporal design.
    """
    board, kind, is_second = boards[0], "", "false"
    # If some later rows were left out of the test, the splits do not say which rows are later.
    temporal = [b for b in boards if b.design.kind == "temporal" and not b.untested]
    if board.data.n_external:
        kind = is_second = "external"
    elif temporal:
        kind, is_second = "temporal", _is_tested(temporal[0])
    classes = shared_classes(board)
    cases = " ".join(f"WHEN {literal(a)} THEN {literal(b)}" for a, b in classes.items())
    actual = f"CASE actual {cases} END" if classes else "actual"
    members = _MEMBERS.format(is_second=is_second, actual=actual, data=board.data_condition)
    rows = board.reader.tuples(
        f"""SELECT part, stratum, {_sizes(board)} FROM ({members})
        GROUP BY part, ROLLUP (stratum) ORDER BY part"""
    )
    counts = {(part, stratum): n for part, stratum, n, *_ in rows}
    cohorts = []
    for part, stratum, n, patients, events in rows:
        if stratum is None:  # The row for the whole cohort.
            strata = {name: counts.get((part, name), 0) for name in classes.values() or HALVES}
            cohorts.append(Cohort(n, patients, events, _NAMES[kind][part], strata))
    return Cohorts(board, members, cohorts, kind)


def read_tested_size(board: StoredBoard) -> CohortSize:
    """Count the rows, patients and events that were in a test set at least once."""
    wanted = f"{board.data_condition} AND {_is_tested(board)}"
    return board.reader.records(CohortSize, f"SELECT {_sizes(board)} FROM cohort WHERE {wanted}")[0]


def has_event(board: StoredBoard) -> str:
    """Return SQL for whether a row of the view `cohort` has the event that is predicted."""
    data = board.data
    if data.event is None:
        return "false"
    in_time = f" AND follow_up <= {literal(data.horizons[0])}" if data.has_horizon else ""
    return equals("actual", data.event) + in_time


def _sizes(board: StoredBoard) -> str:
    return f"count(*), {PATIENTS}, count(*) FILTER ({has_event(board)})"


def _is_tested(board: StoredBoard) -> str:
    return f"row_id IN (SELECT row_id FROM splits WHERE {board.condition})"
