"""The figures of "Table 1", by cohort and outcome. They hold only what may be shared."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import combinations
from math import inf, sqrt

import numpy as np

from bench.privacy import FEWEST_FOR_QUARTILES, FEWEST_PATIENTS, PATIENTS, WITHHELD, hidden_lines
from bench.report.cohorts import Cohorts
from bench.report.rows import Row, among, fetch, grouped
from bench.report.withheld import Withheld

MISSING = "(missing)"
_ADDED = {WITHHELD: "a rare value", MISSING: "missing"}
_KNOWN = ""  # The one level of a number.

Column = tuple[int, str | None]  # A cohort's position, and one of its strata or None for all.

# A measured outcome and the follow-up are summarised as a feature is.
_CELLS = """
WITH members AS MATERIALIZED ({members}), cells AS NOT MATERIALIZED (
    SELECT feature, kind, row_id, group_id, part, stratum, value, level
    FROM (FROM feature_values WHERE {data}) JOIN members USING (row_id)
    UNION ALL
    SELECT NULL, 'number', row_id, group_id, part, stratum, coalesce(actual_value, follow_up), NULL
    FROM members WHERE coalesce(actual_value, follow_up) IS NOT NULL
)"""
_NUMBERS = """
SELECT
    feature, part, stratum, {patients} AS patients, avg(value) AS mean, stddev_samp(value) AS sd,
    quantile_cont(value, [0.25, 0.5, 0.75]) AS quartiles
FROM cells WHERE kind = 'number' AND value IS NOT NULL GROUP BY feature, part, ROLLUP (stratum)
"""
_COUNTS = f""", named AS NOT MATERIALIZED (
    SELECT *, CASE
        WHEN kind = 'category' THEN level
        WHEN kind = 'binary' THEN format('{{{{:g}}}}', value)
        WHEN value IS NOT NULL THEN '{_KNOWN}'
    END AS name
    FROM cells
), rare AS (
    SELECT feature, name, true AS is_rare FROM named WHERE kind <> 'number'
    GROUP BY ALL HAVING {{patients}} < {FEWEST_PATIENTS}
)
SELECT
    feature, kind, part, stratum, count(*) AS n, {{patients}} AS patients, CASE
        WHEN name IS NULL THEN '{MISSING}' WHEN is_rare OR {{of_people}} THEN '{WITHHELD}' ELSE name
    END AS shown
FROM named LEFT JOIN rare USING (feature, name)
GROUP BY feature, kind, shown, part, ROLLUP (stratum)
ORDER BY shown = '{MISSING}', shown = '{WITHHELD}', try_cast(shown AS DOUBLE), shown
"""


@dataclass
class Cell:
    """A level's count and share, or a number's summaries. What is hidden is None."""

    n: int | None = None
    share: float | None = None  # Of the column's rows.
    share_of_known: float | None = None  # For differences only: it would give the number missing.
    mean: float | None = None
    sd: float | None = None
    q1: float | None = None
    median: float | None = None
    q3: float | None = None
    # Of a hidden count, what may be said: a bound that it is under, or one that it can reach.
    under: int | None = None
    at_most: int | None = None


@dataclass
class Line:
    feature: str | None  # None for a measured outcome, or for the follow-up.
    kind: str
    level: str | None  # None for a number's summaries.
    cells: dict[Column, Cell] = field(default_factory=dict)

    def is_shown(self, columns: list[Column]) -> bool:
        return all(self.cells[c].share is not None or self.cells[c].sd is not None for c in columns)


def difference(lines: list[Line], columns: list[Column]) -> float | None:
    """Return the largest absolute standardised difference between two of the columns.

    The lines are one number's, or levels of one feature, of which the hidden ones count as one.
    """
    if not (lines := [line for line in lines if line.is_shown(columns)]):
        return None
    cells = [[line.cells[column] for line in lines] for column in columns]
    gaps = (_distance(first, second) for first, second in combinations(cells, 2))
    return max((gap for gap in gaps if gap is not None), default=None)


def _distance(first: list[Cell], second: list[Cell]) -> float | None:
    """Return Mahalanobis's distance under the mean covariance, or None where it is infinite."""
    means, spread = [], np.zeros((len(first), len(first)))
    for cells in (first, second):
        means.append(
            own := np.array([c.mean if c.share is None else c.share_of_known for c in cells], float)
        )
        sd = cells[0].sd
        spread += (np.diag(own) - np.outer(own, own) if sd is None else np.array([[sd**2]])) / 2
    gap = means[0] - means[1]
    scaled = np.linalg.lstsq(spread, gap, rcond=1e-10)[0]
    return sqrt(abs(gap @ scaled)) if np.allclose(spread @ scaled, gap) else None


def characteristics(
    cohorts: Cohorts, withheld: Withheld, smallest: int
) -> dict[str | None, list[Line]]:
    """Return each feature's lines. A binary feature has none for its lower value."""
    board = cohorts.board
    cells = _CELLS.format(members=cohorts.members, data=board.data_condition)
    patients = PATIENTS if board.data.n_groups else "count(*)"
    query = _COUNTS.format(patients=patients, of_people=among("feature", withheld.people))
    counts = grouped(fetch(board.connection, cells + query), "feature")
    query = _NUMBERS.format(patients=patients)
    numbers = grouped(fetch(board.connection, cells + query), "feature")
    # A category's levels keep their stored order, such as that of SPSS's codes.
    places = {(f, v): k for f, levels in withheld.levels.items() for k, v in enumerate(levels)}
    for rows in counts.values():
        rows.sort(key=lambda row: places.get((row.feature, row.shown), len(places)))
    return {
        feature: _lines(cohorts, _merged(rows, smallest), numbers.get(feature, []), smallest)
        for feature, rows in counts.items()
    }


def _merged(counts: list[Row], smallest: int) -> list[Row]:
    """Count a category's few missing or rare values with its commonest level, and say so."""
    totals = grouped([row for row in counts if row.stratum is None], "shown")
    few = [v for v in _ADDED if v in totals and all(r.patients < smallest for r in totals[v])]
    named = [level for level in totals if level not in _ADDED]
    if counts[0].kind != "category" or not few or not named:
        return counts
    commonest = max(named, key=lambda level: sum(row.n for row in totals[level]))
    name = f"{commonest}, or {' or '.join(_ADDED[level] for level in few)}"
    merged: dict[tuple[str, int, str | None], Row] = {}
    for row in counts:
        row.shown = name if row.shown in (commonest, *few) else row.shown
        if (own := merged.setdefault((row.shown, row.part, row.stratum), row)) is not row:
            own.n, own.patients = own.n + row.n, max(own.patients, row.patients)
    return list(merged.values())


def _lines(cohorts: Cohorts, counts: list[Row], numbers: list[Row], smallest: int) -> list[Line]:
    feature, kind, levels = counts[0].feature, counts[0].kind, list(grouped(counts, "shown"))
    lines = {level: Line(feature, kind, level or None) for level in levels}
    is_pair = kind == "binary" and WITHHELD not in levels and len({*levels} - {MISSING}) == 2
    unshown = levels[0] if is_pair else None
    for part, cohort in enumerate(cohorts.each):
        sizes: dict[str | None, int] = {None: cohort.rows} | cohort.strata
        own = {(row.shown, row.stratum): row for row in counts if row.part == part}
        found = {(v, s): own.get((v, s), Row(n=0, patients=0)) for v in levels for s in sizes}
        # Where a small count needs another to be hidden, it is best the one that nobody misses.
        order = sorted(levels, key=lambda v: (v not in (unshown, _KNOWN), found[v, None].n))
        hidden: set[int] = set()
        for strata in ([None], list(cohort.strata)):
            table = [[found[level, each].patients for each in strata] for level in order]
            hidden = hidden_lines(table, smallest, hidden)
            block = [(order[index], each) for index in hidden for each in strata]
            small = [key for key in block if found[key].patients < smallest]
            gone = {level for level, _ in block}
            for stratum in strata:
                size, unseen = sizes[stratum], sum(found[each, stratum].n for each in gone)
                gaps = found[MISSING, stratum].n if MISSING in levels else 0
                for level, line in lines.items():
                    n, out_of = found[level, stratum].n, size - gaps * (level != MISSING)
                    cell = line.cells[part, stratum] = Cell()
                    if level not in gone:
                        cell.n = n
                        if line.level and out_of:
                            cell.share, cell.share_of_known = n / size, n / out_of
                    elif small == [(level, stratum)] and n < smallest:
                        cell.under = smallest  # Two such bounds and a sum could fix both counts.
                    elif n > unseen / 2 > 2 * smallest and unseen < (
                        line.cells[part, None].n or inf
                    ):
                        cell.at_most = unseen  # Subtraction gives this anyway.
        if _KNOWN in lines:
            _summarise(lines[_KNOWN], part, {r.stratum: r for r in numbers if r.part == part})
    return [line for level, line in lines.items() if level != unshown]


def _summarise(line: Line, part: int, strata: Mapping[str | None, Row]) -> None:
    """Add a number's summaries. A mean of few could be had from the others by subtraction."""
    has_few = any(row.patients < FEWEST_PATIENTS for row in strata.values())
    for stratum, row in strata.items():
        if row.patients >= FEWEST_PATIENTS and not (has_few and stratum is not None):
            cell = line.cells[part, stratum]
            cell.mean, cell.sd = row.mean, row.sd
            if row.patients >= FEWEST_FOR_QUARTILES:
                cell.q1, cell.median, cell.q3 = row.quartiles


def quarters(cohorts: Cohorts, features: list[str]) -> Iterator[Row]:
    """Yield the share of each stratum of the first cohort in each quarter of a number's ranks."""
    cells = _CELLS.format(members=cohorts.members, data=cohorts.board.data_condition)
    query = f"""{cells}, chosen AS (
        FROM cells WHERE {among("feature", features)} AND part = 0 AND value IS NOT NULL
    ), quartiles AS (
        SELECT feature, quantile_cont(value, [0.25, 0.5, 0.75]) AS cuts FROM chosen GROUP BY feature
    ), placed AS (
        SELECT feature, stratum AS actual,
            'Q' || 1 + (value > cuts[1])::INT + (value > cuts[2])::INT + (value > cuts[3])::INT AS q
        FROM chosen JOIN quartiles USING (feature)
    )
    SELECT feature, q AS level, actual,
        count(*) / sum(count(*)) OVER (PARTITION BY feature, actual) AS share
    FROM placed GROUP BY feature, q, actual ORDER BY feature, q, actual"""
    yield from fetch(cohorts.board.connection, query) if features else ()
