"""Counts and summaries of the features, by cohort and outcome, for "Table 1" and its figures."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement

from bench.privacy import MIN_PATIENTS, PATIENTS, WITHHELD
from bench.results.cohorts import Cohorts
from bench.results.query import among, equals
from bench.results.withheld import Withheld

MISSING = "(missing)"
KNOWN = ""  # The one level of a numeric feature, under which its known values are counted.

# A continuous outcome and the follow-up are summarised as a feature is.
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
        WHEN value IS NOT NULL THEN '{KNOWN}'
    END AS name
    FROM cells
), rare AS (
    SELECT feature, name, true AS is_rare FROM named WHERE kind <> 'number'
    GROUP BY ALL HAVING {{patients}} < {MIN_PATIENTS}
)
SELECT
    feature, kind, part, stratum, count(*) AS n, {{patients}} AS patients, CASE
        WHEN name IS NULL THEN '{MISSING}' WHEN is_rare OR {{of_people}} THEN '{WITHHELD}' ELSE name
    END AS shown
FROM named LEFT JOIN rare USING (feature, name)
GROUP BY feature, kind, shown, part, ROLLUP (stratum)
ORDER BY shown = '{MISSING}', shown = '{WITHHELD}', try_cast(shown AS DOUBLE), shown
"""


@dataclass(frozen=True)
class LevelCount:
    """The number of rows with one level of a feature, in one cohort and outcome group."""

    feature: str | None  # None for a continuous outcome, or for the follow-up.
    kind: str
    part: int  # The cohort's position.
    stratum: str | None  # None for the whole cohort.
    n: int
    patients: int
    shown: str  # The level, or else `MISSING`, `WITHHELD` or `KNOWN`.


@dataclass(frozen=True)
class NumberSummary:
    """The mean, SD and quartiles of a numeric feature, in one cohort and outcome group.

    `part` is the cohort's position. `stratum` is the outcome group, or None for the whole cohort.
    """

    feature: str | None
    part: int
    stratum: str | None
    patients: int
    mean: float
    sd: float | None
    quartiles: list[float]


@dataclass(frozen=True)
class LevelShare:
    """The share of the rows with one outcome, `actual`, that have one level of a feature."""

    feature: str
    level: str | None
    actual: str | None
    share: float | None


@dataclass(frozen=True)
class Correlation:
    a: str
    b: str
    correlation: float | None


def read_level_counts(cohorts: Cohorts, withheld: Withheld) -> list[LevelCount]:
    """Count each level of each feature. Rare levels and people's names count as `WITHHELD`."""
    query = _COUNTS.format(patients=_patients(cohorts), of_people=among("feature", withheld.people))
    return cohorts.board.reader.records(LevelCount, _cells(cohorts) + query)


def read_number_summaries(cohorts: Cohorts) -> list[NumberSummary]:
    query = _NUMBERS.format(patients=_patients(cohorts))
    return cohorts.board.reader.records(NumberSummary, _cells(cohorts) + query)


def read_quarter_shares(cohorts: Cohorts, features: Sequence[str]) -> list[LevelShare]:
    """Return how each outcome group is spread over the quarters of each numeric feature.

    The quarters, Q1 to Q4, are cut at the quartiles. Only the development cohort is counted.
    """
    query = f"""{_cells(cohorts)}, chosen AS (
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
    return cohorts.board.reader.records(LevelShare, query) if features else []


def read_correlations(cohorts: Cohorts, features: Sequence[str]) -> list[Correlation]:
    """Return the development cohort's correlations between the features and any binary outcome."""
    board = cohorts.board
    terms = {name: f"max(value) FILTER ({equals('feature', name)})" for name in features}
    if (positive := board.data.positive) is not None:
        terms[f"{cohorts.board.data.target} = {positive}"] = (
            f"max(({equals('actual', positive)})::INTEGER)"
        )
    names = list(terms)
    pairs = list(combinations_with_replacement(range(len(names)), 2))
    (correlations,) = board.reader.column(
        f"""SELECT [{", ".join(f"corr(c{a}, c{b})" for a, b in pairs)}] FROM (
            SELECT {", ".join(f"{term} AS c{k}" for k, term in enumerate(terms.values()))}
            FROM (FROM feature_values WHERE {board.data_condition})
            JOIN ({cohorts.members}) USING (row_id)
            WHERE part = 0 AND {among("feature", features)} GROUP BY row_id
        )"""
    )
    return [
        Correlation(names[first], names[second], correlation)
        for (a, b), correlation in zip(pairs, correlations, strict=True)
        for first, second in ((a, b), (b, a))
    ]


def _cells(cohorts: Cohorts) -> str:
    return _CELLS.format(members=cohorts.members, data=cohorts.board.data_condition)


def _patients(cohorts: Cohorts) -> str:
    return PATIENTS if cohorts.board.data.n_groups else "count(*)"
