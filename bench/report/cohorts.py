"""A data set's rows as one cohort or two, each divided by outcome."""

from dataclasses import dataclass

from bench.errors import counted
from bench.privacy import PATIENTS
from bench.report import wording
from bench.report.board import StoredBoard
from bench.report.rows import among, fetch, grouped
from bench.report.withheld import shared_classes
from bench.warehouse.schema import literal

HALVES = ("lower half", "upper half")  # Of an outcome without classes.
_NAMES = {"": ["All"], "external": ["Development", "External"], "temporal": ["Earlier", "Later"]}

_MEMBERS = f"""
SELECT *, ({{tests}})::INTEGER AS part, coalesce({{actual}}, CASE
    WHEN actual_value <= median(actual_value) FILTER (NOT ({{tests}})) OVER ()
    THEN {literal(HALVES[0])} ELSE {literal(HALVES[1])}
END) AS stratum
FROM cohort WHERE {{data}}
"""


def has_event(board: StoredBoard) -> str:
    """Return SQL for whether a row of the view `cohort` has the event that is predicted."""
    event, horizons = wording.event(board.data), board.data.horizons
    in_time = f" AND follow_up <= {literal(horizons[0])}" if horizons else ""
    return among("actual", [] if event is None else [event]) + in_time


@dataclass(frozen=True)
class Cohort:
    name: str
    rows: int
    patients: int  # Fewer than the rows where those form groups.
    events: int  # The rows with the event that is predicted, by the first horizon.
    strata: dict[str, int]  # The rows with each outcome.


@dataclass(frozen=True)
class Cohorts:
    board: StoredBoard  # Any of the data set's.
    members: str  # SQL: the view `cohort`, with each row's `part` (0 or 1) and `stratum`.
    each: list[Cohort]
    divided_by: str  # The kind of design that tests a second cohort, or "".

    @classmethod
    def of(cls, boards: list[StoredBoard]) -> "Cohorts":
        """Set apart the rows of an external file, or else the later ones of a temporal design."""
        board, kind, tests = boards[0], "", "false"
        # A later row that was left out of the test cannot be told from an earlier one.
        temporal = [b for b in boards if b.design.kind == "temporal" and not b.untested]
        if board.data.n_external:
            kind = tests = "external"
        elif temporal:
            kind = "temporal"
            tests = f"row_id IN (SELECT row_id FROM splits WHERE {temporal[0].condition})"
        classes = shared_classes(board)
        cases = " ".join(f"WHEN {literal(a)} THEN {literal(b)}" for a, b in classes.items())
        actual = f"CASE actual {cases} END" if classes else "actual"
        members = _MEMBERS.format(tests=tests, actual=actual, data=board.data_condition)
        query = f"""SELECT part, stratum, count(*) AS n, {PATIENTS} AS patients,
                count(*) FILTER ({has_event(board)}) AS events
            FROM ({members}) GROUP BY part, ROLLUP (stratum) ORDER BY part"""
        each = []
        for part, rows in grouped(fetch(board.connection, query), "part").items():
            found = {row.stratum: row for row in rows}
            strata = {s: found[s].n if s in found else 0 for s in classes.values() or HALVES}
            whole = found[None]
            each.append(Cohort(_NAMES[kind][part], whole.n, whole.patients, whole.events, strata))
        return cls(board, members, each, kind)

    @property
    def events(self) -> int | None:
        """Count the events outside any external file, if there is one kind to predict."""
        own = self.each[: 1 if self.divided_by == "external" else None]
        return None if wording.event(self.board.data) is None else sum(c.events for c in own)

    def stratum_name(self, stratum: str) -> str:
        data = self.board.data
        return f"{data.target}{' =' if data.classes else ','} {stratum}"

    def size(self, cohort: Cohort) -> str:
        """Return a cohort's size, such as "80 patients" or "195 rows in 32 groups"."""
        if not self.board.has_visits:
            return counted(cohort.rows, self.board.unit)
        return f"{counted(cohort.rows, 'row')} in {counted(cohort.patients, 'group')}"
