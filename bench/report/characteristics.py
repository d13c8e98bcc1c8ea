"""The cells of "Table 1", by cohort and outcome. Counts that are too small are hidden."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import combinations
from math import inf, sqrt

import numpy as np

from bench.privacy import MIN_FOR_QUARTILES, MIN_PATIENTS, WITHHELD, hidden_lines
from bench.report.naming.levels import in_natural_order
from bench.report.rows import grouped
from bench.results.characteristics import (
    KNOWN,
    MISSING,
    LevelCount,
    NumberSummary,
    read_level_counts,
    read_number_summaries,
)
from bench.results.cohorts import Cohorts
from bench.results.withheld import Withheld

_ADDED = {WITHHELD: "a rare value", MISSING: "missing"}

Column = tuple[int, str | None]  # A cohort's position, and one of its strata or None for all.


@dataclass
class Cell:
    """A cell of Table 1: a level's count and share, or a numeric feature's summaries.

    A figure that is hidden for privacy is None.
    """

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
    """A line of the table: one level of a feature, or the summaries of a numeric one."""

    feature: str | None  # None for a measured outcome, or for the follow-up.
    kind: str
    level: str | None  # None for a number's summaries.
    cells: dict[Column, Cell] = field(default_factory=dict)

    def is_shown(self, columns: list[Column]) -> bool:
        return all(self.cells[c].share is not None or self.cells[c].sd is not None for c in columns)


def difference(lines: list[Line], columns: list[Column]) -> float | None:
    """Return the largest absolute standardised mean difference (SMD) between two of the columns.

    `lines` are those of one feature. Its hidden levels count as a single level.
    """
    if not (lines := [line for line in lines if line.is_shown(columns)]):
        return None
    cells = [[line.cells[column] for line in lines] for column in columns]
    distances = (_distance(first, second) for first, second in combinations(cells, 2))
    return max((each for each in distances if each is not None), default=None)


def _distance(first: list[Cell], second: list[Cell]) -> float | None:
    """Return the Mahalanobis distance under the mean covariance, or None where it is infinite."""
    means, spread = [], np.zeros((len(first), len(first)))
    for cells in (first, second):
        means.append(
            own := np.array([c.mean if c.share is None else c.share_of_known for c in cells], float)
        )
        sd = cells[0].sd
        spread += (np.diag(own) - np.outer(own, own) if sd is None else np.array([[sd**2]])) / 2
    offset = means[0] - means[1]
    scaled = np.linalg.lstsq(spread, offset, rcond=1e-10)[0]
    return sqrt(abs(offset @ scaled)) if np.allclose(spread @ scaled, offset) else None


def characteristics(
    cohorts: Cohorts, withheld: Withheld, smallest: int
) -> dict[str | None, list[Line]]:
    """Return the lines of Table 1 for each feature. Counts under `smallest` are hidden.

    A binary feature gets a line only for its higher value.
    """
    counts = grouped(read_level_counts(cohorts, withheld), "feature")
    numbers = grouped(read_number_summaries(cohorts), "feature")
    ordered = {feature: in_natural_order(levels) for feature, levels in withheld.levels.items()}
    places = {(f, v): k for f, levels in ordered.items() for k, v in enumerate(levels)}
    for rows in counts.values():
        rows.sort(key=lambda row: places.get((row.feature or "", row.shown), len(places)))
    return {
        feature: _lines(cohorts, _merged(rows, smallest), numbers.get(feature, []), smallest)
        for feature, rows in counts.items()
    }


def _merged(counts: list[LevelCount], smallest: int) -> list[LevelCount]:
    """Merge a category's missing or rare values into its most common level, if they are few.

    That level is renamed, as in "white, or missing".
    """
    totals = grouped([row for row in counts if row.stratum is None], "shown")
    few = [v for v in _ADDED if v in totals and all(r.patients < smallest for r in totals[v])]
    named = [level for level in totals if level not in _ADDED]
    if counts[0].kind != "category" or not few or not named:
        return counts
    commonest = max(named, key=lambda level: sum(row.n for row in totals[level]))
    name = f"{commonest}, or {' or '.join(_ADDED[level] for level in few)}"
    merged: dict[tuple[str, int, str | None], LevelCount] = {}
    for row in counts:
        shown = name if row.shown in (commonest, *few) else row.shown
        key = (shown, row.part, row.stratum)
        own = merged.get(key) or replace(row, shown=shown, n=0)
        merged[key] = replace(own, n=own.n + row.n, patients=max(own.patients, row.patients))
    return list(merged.values())


def _lines(
    cohorts: Cohorts, counts: list[LevelCount], numbers: list[NumberSummary], smallest: int
) -> list[Line]:
    """Return one feature's lines, hiding small counts and those that would reveal them."""
    feature, kind, levels = counts[0].feature, counts[0].kind, list(grouped(counts, "shown"))
    lines = {level: Line(feature, kind, level or None) for level in levels}
    is_pair = kind == "binary" and WITHHELD not in levels and len({*levels} - {MISSING}) == 2
    unshown = levels[0] if is_pair else None
    for part, cohort in enumerate(cohorts.each):
        sizes: dict[str | None, int] = {None: cohort.rows} | cohort.strata
        own = {(row.shown, row.stratum): row for row in counts if row.part == part}
        no_rows = replace(counts[0], n=0, patients=0)
        found = {(v, s): own.get((v, s), no_rows) for v in levels for s in sizes}
        # If a second count must be hidden too, prefer one that the table does not show anyway.
        order = sorted(levels, key=lambda v: (v not in (unshown, KNOWN), found[v, None].n))
        hidden: set[int] = set()
        for strata in ([None], list(cohort.strata)):
            table = [[found[level, each].patients for each in strata] for level in order]
            hidden = hidden_lines(table, smallest, hidden)
            block = [(order[index], each) for index in hidden for each in strata]
            small = [key for key in block if found[key].patients < smallest]
            gone = {level for level, _ in block}
            for stratum in strata:
                size, unseen = sizes[stratum], sum(found[each, stratum].n for each in gone)
                missing = found[MISSING, stratum].n if MISSING in levels else 0
                for level, line in lines.items():
                    n = found[level, stratum].n
                    out_of = size if level == MISSING else size - missing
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
        if KNOWN in lines:
            _summarise(lines[KNOWN], part, {r.stratum: r for r in numbers if r.part == part})
    return [line for level, line in lines.items() if level != unshown]


def _summarise(line: Line, part: int, strata: Mapping[str | None, NumberSummary]) -> None:
    """Add a numeric feature's summaries to its line.

    If one stratum is too small, all are hidden, as its mean would follow from the others.
    """
    has_few = any(row.patients < MIN_PATIENTS for row in strata.values())
    for stratum, row in strata.items():
        if row.patients >= MIN_PATIENTS and not (has_few and stratum is not None):
            cell = line.cells[part, stratum]
            cell.mean, cell.sd = row.mean, row.sd
            if row.patients >= MIN_FOR_QUARTILES:
                cell.q1, cell.median, cell.q3 = row.quartiles
