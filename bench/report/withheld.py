"""What the rule of `bench.privacy` keeps out of a stored data set's report and model card."""

import re
from dataclasses import dataclass

from bench import privacy
from bench.data.faults import quoted
from bench.privacy import FEWEST_FOR_QUARTILES, FEWEST_PATIENTS, PATIENTS, WITHHELD
from bench.report.board import StoredBoard
from bench.report.rows import Row, among, fetch, values
from bench.report.wording import STATUSES

_CELLS = "feature_values JOIN cohort USING (run_id, dataset, row_id)"
# Findings are written for the terminal, with the suite's keys and advice on them.
_IN_PROSE = {
    "`where` keeps": "The inclusion criteria keep",
    "(by|because of) `keep`": "on purpose",
    "Check that it is known before": "That is valid only if it is known before the outcome",
    r"(?<=\.) [^.]*`(keep|drop|group)`[^.]*\.": "",
}
_IS_SITE = "reason = 'the site column'"


@dataclass(frozen=True)
class Withheld:
    people: set[str]  # The columns that name or number people.
    levels: dict[str, list[str]]  # Every value of each category, and of the site column.
    common: set[tuple[str, str]]  # The columns and values that enough patients have.
    site: str  # The site column.
    classes: dict[str, str]  # As `shared_classes` gives them.

    @classmethod
    def of(cls, board: StoredBoard, binary_too: bool = False) -> "Withheld":
        """Count each value's patients. With `binary_too`, a number's two values are levels."""

        def rows(columns: str, source: str, rest: str) -> list[Row]:
            query = f"SELECT {columns} FROM {source} WHERE {board.data_condition} AND {rest}"
            return fetch(board.connection, query)

        # A leaky data set has copies of rows and no groups, so its patients cannot be counted.
        enough = f"{PATIENTS} >= {FEWEST_PATIENTS} AND NOT {board.leaky} AS common"
        categories = rows("feature, levels", "features", "kind = 'category'")
        levels = {row.feature: row.levels for row in categories}
        site = next(iter(values(rows("feature", "left_out", _IS_SITE), "feature")), "")
        sites = rows(f"site, {enough}", "cohort", "site IS NOT NULL GROUP BY site")
        common = {(site, row.site) for row in sites if row.common}
        kinds = ["category"] * bool(levels) + ["binary"] * binary_too
        levels[site] = values(sites, "site")
        people = {name for name, texts in levels.items() if privacy.names_people(name, texts)}
        people |= set(values(rows("feature", "findings", "kind = 'identifier'"), "feature"))

        columns = f"feature, kind, coalesce(level, format('{{:g}}', value)) AS name, {enough}"
        wanted = f"{among('kind', kinds)} AND name IS NOT NULL GROUP BY ALL ORDER BY name"
        for row in rows(columns, _CELLS, wanted) if kinds else ():
            if row.kind == "binary":
                levels.setdefault(row.feature, []).append(row.name)
            if row.common:
                common.add((row.feature, row.name))
        return cls(people, levels, common, site, shared_classes(board))

    def hides(self, column: str, level: str | None = None) -> bool:
        """Return whether a column's value must not be shown. A number has no `level`."""
        is_rare = column in self.levels and (column, level) not in self.common
        return is_rare or column in self.people


def shared_classes(board: StoredBoard) -> dict[str, str]:
    """Return each class of the outcome, with the name under which it may be shown.

    In a time to event, censoring and the competing event may each merge several statuses, as in
    "died or suicide". Those that too few patients have are withheld: "died or (withheld)".
    """
    shared = {label: label for label in board.data.classes or ()}
    rare = _rare_statuses(board)
    for label, role in zip(shared, STATUSES if rare else (), strict=False):
        parts = f" or {label} or "
        for status in sorted(rare, key=len, reverse=True):
            parts = parts.replace(f" or {status} or ", " or ")
        common = parts.removeprefix(" or ").removesuffix(" or ")
        if common != label and role != "event":  # The suite itself is about the event.
            shared[label] = f"{common} or {WITHHELD}" if common else f"(withheld: {role})"
    return shared


def _rare_statuses(board: StoredBoard) -> list[str]:
    data = board.data
    if not data.horizons:
        return []
    query = f"SELECT rare_statuses FROM _datasets WHERE {board.data_condition}"
    stored: list[str] | None = fetch(board.connection, query)[0].rare_statuses
    if stored is not None:
        return stored
    # An older run did not count the statuses that it merged, so any of them may be rare.
    sizes = zip(data.classes, data.class_counts, strict=True)
    return [label for label, size in sizes if 0 < size < FEWEST_PATIENTS or " or " in label]


def findings(board: StoredBoard, where: str = "true") -> list[Row]:
    """Return the data checks' findings without withheld values, those that cast doubt first."""
    condition = f"{board.data_condition} AND ({where})"
    query = f"FROM findings WHERE {condition} ORDER BY NOT casts_doubt, kind, message"
    if rows := fetch(board.connection, query):
        withheld = Withheld.of(board)
        hidden = {
            quoted([level])
            for column, levels in withheld.levels.items()
            for level in levels
            if withheld.hides(column, level) and level not in (board.data.classes or ())
        }
        hidden |= {quoted([status]) for status in _rare_statuses(board)}
        for row in rows:
            row.message = privacy.without_values(row.message, hidden - {f'"{row.feature}"'})
            for pattern, words in _IN_PROSE.items():
                row.message = re.sub(pattern, words, row.message)
    return rows


def quartiles(board: StoredBoard, where: str = "true") -> dict[str, list[float]]:
    """Return the quartiles of each number that enough patients have, among some `cohort` rows."""
    query = f"""SELECT feature, quantile_cont(value, [0.25, 0.5, 0.75]) AS cuts FROM {_CELLS}
        WHERE {board.data_condition} AND kind = 'number' AND value IS NOT NULL AND ({where})
        GROUP BY feature HAVING {PATIENTS} >= {FEWEST_FOR_QUARTILES}"""
    return {row.feature: row.cuts for row in fetch(board.connection, query)}
