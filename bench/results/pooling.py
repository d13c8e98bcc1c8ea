"""Pools the scores of several hospitals by random effects, with the SQL behind `site_summary`."""

from collections.abc import Iterable
from dataclasses import astuple, dataclass

import duckdb

from bench.results.query import Reader
from bench.warehouse.connect import OFFLINE
from bench.warehouse.schema import install_one

# Only an estimate at an end of its range needs its effective size, and half a success and failure.
_ESTIMATES = """
CREATE TABLE given (
    metric VARCHAR, lowest DOUBLE, highest DOUBLE, estimate DOUBLE, std_error DOUBLE, size DOUBLE
);
CREATE VIEW estimates AS
SELECT
    0 AS run_id, 0 AS config_id, *,
    CASE WHEN estimate IN (lowest, highest) THEN size END AS effective_size,
    CASE WHEN effective_size IS NULL THEN 0 ELSE 0.5 END AS added
FROM given
"""


@dataclass(frozen=True)
class HospitalScore:
    metric: str
    lowest: float | None  # The ends of the metric's range, which decide the scale of the pooling.
    highest: float | None
    estimate: float
    std_error: float | None
    effective_size: float | None


@dataclass(frozen=True)
class PooledScore:
    """One metric over several hospitals. The view `site_summary` describes the columns."""

    metric: str
    sites: int
    estimate: float
    ci_low: float
    ci_high: float
    prediction_low: float | None
    prediction_high: float | None
    tau: float
    i_squared: float


def pool_scores(scores: Iterable[HospitalScore]) -> list[PooledScore]:
    """Return the random-effects summary of each metric that two hospitals or more have."""
    if not (rows := [astuple(score) for score in scores]):
        return []
    with duckdb.connect(config=OFFLINE) as connection:
        install_one(connection, "_random_effects")
        connection.execute(_ESTIMATES)
        connection.executemany("INSERT INTO given VALUES (?, ?, ?, ?, ?, ?)", rows)
        return Reader(connection).select(PooledScore, "_random_effects('estimates')")
