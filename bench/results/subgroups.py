"""Scores in parts of the test rows: at each site, and in each declared subgroup."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from bench.privacy import MIN_PATIENTS, PATIENTS
from bench.results.board import StoredBoard
from bench.results.cohorts import has_event
from bench.results.query import among, equals
from bench.warehouse.schema import literal

ALL_SITES = "Summary"

_SCORES = """
SELECT config, subgroup, cutoff, metric, estimate, ci_low, ci_high, NULL AS against
FROM subgroup_scores WHERE {wanted} AND subgroup IN {shown}
UNION ALL BY NAME
SELECT
    config, subgroup_a AS subgroup, subgroup_b AS against, metric, difference AS estimate, ci_low,
    ci_high
FROM subgroup_differences WHERE {wanted} AND subgroup_a IN {shown} AND subgroup_b IN {shown}
ORDER BY subgroup, metric
"""


@dataclass(frozen=True)
class SiteScore:
    site: str
    test_size: int | None  # None for the random-effects summary, whose site is `ALL_SITES`.
    metric: str
    estimate: float | None
    ci_low: float | None
    ci_high: float | None


@dataclass(frozen=True)
class SubgroupSize:
    """The tested rows of a subgroup, each counted once however often it was tested."""

    subgroup: str
    source_column: str | None  # The column of which it is a level, or None for a condition.
    patients: int
    rows: int
    events: int


@dataclass(frozen=True)
class Overlap:
    """The rows of a data set that are in exactly these subgroups."""

    subgroups: list[str]
    rows: int
    with_event: list[int]  # Their first `MIN_PATIENTS` patients, which show whether they are few.
    without_event: list[int]


@dataclass(frozen=True)
class SubgroupScore:
    """A metric in a subgroup, or its difference from that in the subgroup `against`."""

    config: str
    subgroup: str
    cutoff: float | None  # The risk threshold of a net benefit.
    metric: str
    estimate: float | None
    ci_low: float | None
    ci_high: float | None
    against: str | None


@dataclass(frozen=True)
class SubgroupCoverage:
    """The share of a subgroup's test rows inside their prediction intervals."""

    config: str
    subgroup: str
    coverage: float
    ci_low: float | None
    ci_high: float | None
    width: float


def read_site_scores(board: StoredBoard, config: str, metrics: Sequence[str]) -> list[SiteScore]:
    """Return a row for each site and metric, and then the random-effects summaries."""
    wanted = f"{equals('config', config)} AND {among('metric', metrics)}"
    summary = {"site": literal(ALL_SITES), "test_size": "NULL"}
    return [
        *board.select(SiteScore, "site_scores", wanted, "ORDER BY fold, metric"),
        *board.select(SiteScore, "site_summary", wanted, "ORDER BY metric", **summary),
    ]


def count_subgroups(board: StoredBoard) -> int:
    """Count the subgroups that the suite declares, including empty ones."""
    query = f"SELECT count(*) FROM _subgroups WHERE {board.data_condition}"
    return int(board.reader.column(query)[0])


def read_subgroup_sizes(board: StoredBoard) -> list[SubgroupSize]:
    """Return the sizes of the subgroups, in the order of the suite."""
    return board.select(
        SubgroupSize,
        """(SELECT *, rowid AS place, unnest(row_ids) AS row_id FROM _subgroups)
        JOIN cohort USING (run_id, dataset, row_id) JOIN splits USING (run_id, dataset, row_id)""",
        "true",
        "GROUP BY ALL ORDER BY min(place)",
        patients=PATIENTS,
        rows="count(DISTINCT row_id)",
        events=f"count(DISTINCT row_id) FILTER ({has_event(board)})",
    )


def read_overlaps(board: StoredBoard) -> list[Overlap]:
    first = f"coalesce(list(DISTINCT patient) FILTER ({{}})[:{MIN_PATIENTS}], [])"
    query = f"""
        WITH members AS (
            SELECT subgroup, unnest(row_ids) AS row_id FROM _subgroups WHERE {board.data_condition}
        ), marked AS (
            SELECT
                row_id, coalesce(group_id, row_id) AS patient, {has_event(board)} AS had,
                list_sort(coalesce(list(subgroup) FILTER (subgroup IS NOT NULL), [])) AS subgroups
            FROM cohort LEFT JOIN members USING (row_id) WHERE {board.data_condition} GROUP BY ALL
        )
        SELECT subgroups, count(*), {first.format("had")}, {first.format("NOT had")}
        FROM marked GROUP BY subgroups
    """
    return board.reader.records(Overlap, query)


def read_subgroup_scores(
    board: StoredBoard, configs: Sequence[str], subgroups: Iterable[str]
) -> list[SubgroupScore]:
    """Return the scores of those subgroups that are large enough, and their differences."""
    wanted = f"{board.condition} AND {among('config', configs)}"
    large = f"{wanted} AND patients >= {MIN_PATIENTS} AND {among('subgroup', subgroups)}"
    shown = f"(SELECT subgroup FROM subgroup_scores WHERE {large})"
    return board.reader.records(SubgroupScore, _SCORES.format(wanted=wanted, shown=shown))


def read_subgroup_coverage(
    board: StoredBoard, configs: Sequence[str], subgroups: Iterable[str]
) -> list[SubgroupCoverage]:
    view, wanted = "subgroup_prediction_intervals", among("subgroup", subgroups)
    return board.select_configs(configs, SubgroupCoverage, view, wanted, "ORDER BY subgroup")
