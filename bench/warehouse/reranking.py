"""Ranks the configs of several runs together, from their stored estimates."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from duckdb import DuckDBPyConnection

from bench.arrays import Floats
from bench.metrics import TIE_BREAKERS, Metric, Sample, metrics_of
from bench.plan.configs import BASELINE
from bench.stats.ranking import Ranking, Score, preselect, rank
from bench.warehouse.board_rows import ranking_rows
from bench.warehouse.matching import Entry, RunBoard

# The columns of `_standings` that need the variance of the difference between two configs.
_MARKS = ("tied_with_best", "beats_baseline", "chance_best", "corrected_estimate")
_ESTIMATES = """
    SELECT
        config_id, main.estimate, main.method, main.trials, main.std_error, main.effective_size,
        coalesce(main.influences, main.ranking_influences) AS influences, loss.estimate AS loss
    FROM _configs JOIN _estimates main USING (config_id)
    LEFT JOIN (FROM _estimates WHERE metric = $loss AND site IS NULL) loss USING (config_id)
    WHERE board_id = $board_id AND main.is_main AND main.site IS NULL
    ORDER BY config_id
"""


@dataclass(frozen=True)
class _StoredRule:
    method: str
    df: int | None


def rank_board(
    target: DuckDBPyConnection,
    board_id: int,
    origins: Sequence[RunBoard],
    entries: Mapping[int, Entry],
) -> bool:
    """Rank the configs of one data set and validation design, and store the ranks in `target`.

    `origins` lists the runs that they come from, and `entries` has the configs by their ids in
    `target`. Return False if they could be ranked but not tested against each other, because the
    runs estimated their variances in different ways.
    """
    [(metric_name, outcome, method, df)] = target.execute(
        """SELECT metric, outcome, method, method_df
        FROM _boards JOIN _datasets USING (dataset), _runs WHERE board_id = ?""",
        [board_id],
    ).fetchall()
    rows = target.sql(_ESTIMATES, params={"board_id": board_id, "loss": TIE_BREAKERS[outcome]}).pl()
    if rows.is_empty():
        return True
    metric = metrics_of(outcome).get(metric_name) or _declared_metric(target, metric_name)
    complete = [entries[config_id] for config_id in rows["config_id"]]
    names = [entry.name for entry in complete]
    columns = {name: rows[name].to_numpy() for name in rows.columns if name != "influences"}
    lengths = set(rows["influences"].list.len())
    is_paired = (
        len({each.estimator for each in origins}) == len(lengths) == 1 and None not in lengths
    )
    influences = rows["influences"].to_list() if is_paired else np.zeros((rows.height, 1))
    columns["influences"] = np.array(influences, dtype=np.float32)
    scores = dict(zip(names, map(Score, columns["estimate"], columns["loss"]), strict=True))
    candidates = {entry.name: _distinct_key(entry, metric) for entry in complete}
    with np.errstate(invalid="ignore", divide="ignore"):
        ranking = rank(candidates, scores, [columns], _StoredRule(method, df), metric)
    if not is_paired:
        ranking = replace(ranking, columns=ranking.columns | dict.fromkeys(_MARKS))
    ranking = _preselected(ranking, complete, metric)
    for table, standings in ranking_rows(ranking, dict(zip(names, rows["config_id"], strict=True))):
        if standings.height:
            target.register("new_rows", standings.fill_nan(None).to_arrow())
            target.execute(f"INSERT INTO {table} BY NAME SELECT run_id, n.* FROM _runs, new_rows n")
    return is_paired


def _declared_metric(connection: DuckDBPyConnection, name: str) -> Metric:
    """Return a suite's own metric, with all that ranking needs. Its function is not stored."""

    def not_stored(sample: Sample) -> Floats:
        raise LookupError(f"the function of {name} is not stored")

    query = "SELECT reads, best, lowest, highest FROM _declared_metrics WHERE metric = ? LIMIT 1"
    [(reads, best, lowest, highest)] = connection.execute(query, [name]).fetchall()
    floor = None if lowest is None else 1.0
    return Metric(name, name, not_stored, reads, best, lowest, highest, floor=floor)


def _distinct_key(entry: Entry, metric: Metric) -> object:
    """Return a key that is equal for configs which count as one candidate in the ranking.

    Those are configs that differ only in their threshold, under a metric that ignores it, like AUC.
    """
    if not metric.ignores_threshold:
        return entry.name
    steps = [step for axis, step in entry.origin.axes.items() if axis != "threshold"]
    return entry.origin.risks, *steps


def _preselected(ranking: Ranking, entries: Sequence[Entry], metric: Metric) -> Ranking:
    """Choose the winner by the scores on the training rows, as external validation does.

    The ranking is returned unchanged if no run chose that way, or if a config lacks such a score.
    """
    rivals = [entry for entry in entries if entry.name != BASELINE]
    development = {
        entry.name: Score(entry.origin.development, np.nan)
        for entry in rivals
        if entry.origin.development is not None
    }
    is_known = len(development) == len(rivals) or len(rivals) == 1
    if ranking.names and is_known and any(entry.origin.is_preselected for entry in entries):
        return preselect(ranking, development, metric)
    return ranking
