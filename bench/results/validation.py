"""Reads the scores of an external validation, with what it takes to pool and to share them."""

from collections.abc import Sequence
from dataclasses import dataclass

from bench.results.board import StoredBoard
from bench.results.query import among, equals

# The errors of the mean prediction, which matter only on new data and so are not in `scores`.
_IN_THE_LARGE = ("calibration_intercept", "mean_error")
_SCORES = f"""(
    SELECT
        run_id, dataset, validation, config, metric, estimate, ci_low, ci_high, effective_size,
        CASE
            WHEN trials IS NULL THEN std_error ELSE sqrt(estimate * (1 - estimate) / effective_size)
        END AS std_error
    FROM _keys k JOIN _datasets d USING (run_id, dataset)
    JOIN _with_limits('_estimates') i USING (run_id, config_id)
    WHERE i.site IS NULL AND i.estimate IS NOT NULL
        AND (_is_scored(split_part(metric, '@', 1)) OR {among("metric", _IN_THE_LARGE)})
        AND (i.horizon IS NULL OR list_contains(d.horizons, i.horizon))
)"""


@dataclass(frozen=True)
class FullScore:
    config: str
    metric: str  # At any horizon but the first, @ and that time follow.
    estimate: float
    ci_low: float | None
    ci_high: float | None
    std_error: float | None
    effective_size: float | None


def read_full_scores(board: StoredBoard, configs: Sequence[str]) -> list[FullScore]:
    """Return every score of these configs that is defined, at every horizon."""
    return board.select(FullScore, _SCORES, among("config", configs), "ORDER BY metric")


def read_confusion_counts(board: StoredBoard, config: str) -> list[float]:
    """Return the number of rows in each cell of a config's confusion matrix."""
    return board.column("confusion", "patients", equals("config", config))
