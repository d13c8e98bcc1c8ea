"""Reads stored data without the values that could identify a patient, for reports and model cards.

`bench.privacy` defines how many patients must share a value before it may be shown.
"""

import re
from dataclasses import dataclass, replace

from bench import privacy
from bench.data.errors import quoted
from bench.privacy import MIN_FOR_QUARTILES, MIN_PATIENTS, PATIENTS, WITHHELD
from bench.results.board import StoredBoard
from bench.results.data import read_features, read_left_out_columns
from bench.results.query import among
from bench.results.runs import STATUSES

_CELLS = "feature_values JOIN cohort USING (run_id, dataset, row_id)"
# Findings are written for the terminal, with the suite's keys and advice on them.
_IN_PROSE = {
    "`where` keeps": "The inclusion criteria keep",
    "(by|because of) `keep`": "on purpose",
    "Check that it is known before": "That is valid only if it is known before the outcome",
    r"(?<=\.) [^.]*`(keep|drop|group)`[^.]*\.": "",
}


@dataclass(frozen=True)
class StoredFinding:
    """A row of the view `findings`: something that the data checks found."""

    run_id: int
    suite: str
    latest: bool
    dataset: str
    leaky: bool
    kind: str
    feature: str | None
    message: str
    casts_doubt: bool


@dataclass(frozen=True)
class Withheld:
    """Which values of a data set must not be shown, as they could identify a patient."""

    people: set[str]  # The columns that hold people's names or numbers.
    levels: dict[str, list[str]]  # Every value of each category, and of the site column.
    common: set[tuple[str, str]]  # The columns and values that enough patients have.
    site: str  # The name of the site column.
    classes: dict[str, str]  # As `shared_classes` gives them.

    def hides(self, column: str, level: str | None = None) -> bool:
        """Return whether a column's value must not be shown. A number has no `level`."""
        is_rare = column in self.levels and (column, level) not in self.common
        return is_rare or column in self.people


def read_withheld(board: StoredBoard, *, binary_too: bool = False) -> Withheld:
    """Find the values that too few patients have, and the columns that name people.

    With `binary_too`, the two values of a binary feature count as levels, and can be rare.
    """
    # A leaky data set has copies of rows and no groups, so its patients cannot be counted.
    has_enough = f"{PATIENTS} >= {MIN_PATIENTS} AND NOT {board.leaky}"
    levels = {f.feature: f.levels for f in read_features(board) if f.kind == "category"}
    kinds = ["category"] if levels else []
    if binary_too:
        kinds.append("binary")

    left_out = read_left_out_columns(board)
    site = next((name for name, reason in left_out.items() if reason == "the site column"), "")
    sites = board.reader.tuples(
        f"""SELECT site, {has_enough} FROM cohort
        WHERE {board.data_condition} AND site IS NOT NULL GROUP BY site"""
    )
    common = {(site, name) for name, is_common in sites if is_common}
    levels[site] = [name for name, _ in sites]
    people = {name for name, texts in levels.items() if privacy.names_people(name, texts)}
    people |= {f.feature for f in _findings(board) if f.kind == "identifier" and f.feature}

    query = f"""SELECT feature, kind, coalesce(level, format('{{:g}}', value)) AS name, {has_enough}
        FROM {_CELLS} WHERE {board.data_condition} AND {among("kind", kinds)} AND name IS NOT NULL
        GROUP BY ALL ORDER BY name"""
    for feature, kind, name, is_common in board.reader.tuples(query) if kinds else ():
        if kind == "binary":
            levels.setdefault(feature, []).append(name)
        if is_common:
            common.add((feature, name))
    return Withheld(people, levels, common, site, shared_classes(board))


def shared_classes(board: StoredBoard) -> dict[str, str]:
    """Return each class of the outcome, with the name under which it may be shown.

    In a time to event, censoring and the competing event may each merge several statuses, as in
    "died or suicide". Those that too few patients have are withheld: "died or (withheld)".
    """
    shared = {label: label for label in board.data.classes}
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
    if not data.has_horizon:
        return []
    query = f"SELECT rare_statuses FROM _datasets WHERE {board.data_condition}"
    stored: list[str] | None = board.reader.column(query)[0]
    if stored is not None:
        return stored
    # An older run did not count the statuses that it merged, so any of them may be rare.
    sizes = zip(data.classes, data.class_counts, strict=True)
    return [label for label, size in sizes if 0 < size < MIN_PATIENTS or " or " in label]


def _findings(board: StoredBoard) -> list[StoredFinding]:
    order = "ORDER BY NOT casts_doubt, kind, message"
    wanted = "true" if board.is_clinical else "kind <> 'sample_size'"
    return board.select_data(StoredFinding, "findings", wanted, order)


def read_findings(board: StoredBoard, *, doubts_only: bool = False) -> list[StoredFinding]:
    """Return the findings of the data checks, without values that could identify a patient.

    Those that cast doubt on the scores come first. `doubts_only` leaves out the others.
    """
    findings = [each for each in _findings(board) if each.casts_doubt or not doubts_only]
    if not findings:
        return []
    withheld = read_withheld(board)
    hidden = {
        quoted([level])
        for column, levels in withheld.levels.items()
        for level in levels
        if withheld.hides(column, level) and level not in board.data.classes
    }
    hidden |= {quoted([status]) for status in _rare_statuses(board)}
    return [replace(each, message=_redacted_message(each, hidden)) for each in findings]


def _redacted_message(finding: StoredFinding, hidden: set[str]) -> str:
    message = privacy.without_values(finding.message, hidden - {f'"{finding.feature}"'})
    for pattern, words in _IN_PROSE.items():
        message = re.sub(pattern, words, message)
    return message


def read_quartiles(board: StoredBoard, *, external_too: bool) -> dict[str, list[float]]:
    """Return the quartiles of each numeric feature that is known for enough patients."""
    query = f"""SELECT feature, quantile_cont(value, [0.25, 0.5, 0.75]) FROM {_CELLS}
        WHERE {board.data_condition} AND kind = 'number' AND value IS NOT NULL
            AND ({external_too} OR NOT external)
        GROUP BY feature HAVING {PATIENTS} >= {MIN_FOR_QUARTILES}"""
    return dict(board.reader.tuples(query))
