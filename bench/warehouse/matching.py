"""Matches the results of several runs, so that they can be ranked on one leaderboard.

A board is one data set under one validation design, and a config is a model with its preparation
steps. Both are matched by name.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from math import isclose
from typing import NamedTuple

from duckdb import DuckDBPyConnection

from bench.errors import BenchError
from bench.plan.configs import BASELINE
from bench.suite.schema import AXES


class BoardName(NamedTuple):
    dataset: str
    validation: str


@dataclass(frozen=True)
class RunBoard:
    """The ids and the splits of one data set under one validation design, in one stored run."""

    run_id: int
    board_id: int
    splits_digest: str  # A hash of its rows, outcomes and test folds.
    estimator: str  # Equal for boards whose variances were estimated by the same rules.


@dataclass(frozen=True)
class RunConfig:
    """The stored result of one config, in one run, on one data set and validation design."""

    run_id: int
    config_id: int
    board: BoardName
    name: str
    axes: dict[str, str]
    # Hashes of its predictions, and None if it has none. A threshold changes only the second.
    risks: int | None
    classes: int | None
    # Whether its board's winner was chosen on the training rows, by the first run's metric.
    is_preselected: bool = False
    development: float | None = None  # Its score on the training rows, if it had rivals.
    estimate: float | None = None  # Of the first run's metric.

    @property
    def predictions(self) -> tuple[int | None, int | None]:
        return self.risks, self.classes


class Entry(NamedTuple):
    """A config of a combined leaderboard: where it comes from, and what it is called there."""

    origin: RunConfig
    name: str
    axes: dict[str, str]


def read_boards(
    connection: DuckDBPyConnection, run_ids: Sequence[int]
) -> dict[BoardName, list[RunBoard]]:
    """Return, for each data set and validation design, the runs that have it.

    Each list is in the order of `run_ids`.
    """
    rows = connection.execute(
        """SELECT dataset, validation, run_id, board_id, splits_digest,
            (method, round(widening, 9), method_df, weighs_parts, pools_scores)::VARCHAR
        FROM _boards WHERE list_contains($ids, run_id)
        ORDER BY list_position($ids, run_id), board_id""",
        {"ids": run_ids},
    ).fetchall()
    boards = defaultdict(list)
    for dataset, validation, *fields in rows:
        boards[BoardName(dataset, validation)].append(RunBoard(*fields))
    return dict(boards)


def read_configs(
    connection: DuckDBPyConnection, run_ids: Sequence[int], metric: str
) -> list[RunConfig]:
    """Return the runs' configs, in the order of `run_ids`."""
    # Predictions are rounded, as their last digits can depend on the machine. The outer hash mixes
    # a row's fields, which the inner one only joins by XOR.
    rows = connection.execute(
        f"""WITH hashed AS (
            SELECT
                run_id, config_id, bit_xor(hash(hash(repeat, fold, row_id, predicted))) AS classes,
                bit_xor(hash(hash(
                    repeat, fold, row_id, round(probability, 9), predicted_value::FLOAT,
                    list_transform(probabilities, lambda p: round(p, 9))
                ))) AS risks
            FROM _predictions WHERE list_contains($ids, run_id) GROUP BY ALL
        )
        SELECT
            run_id, config_id, dataset, validation, config, [{", ".join(AXES)}], risks, classes,
            coalesce(preselected, false) AND kind IN ('external', 'temporal'),
            development_estimate, estimate
        FROM _configs JOIN _boards USING (run_id, board_id)
        LEFT JOIN (FROM _standings JOIN _runs USING (run_id) WHERE metric = $metric)
            USING (run_id, config_id)
        LEFT JOIN (FROM _estimates WHERE metric = $metric AND site IS NULL)
            USING (run_id, config_id)
        LEFT JOIN hashed USING (run_id, config_id)
        WHERE list_contains($ids, run_id) ORDER BY list_position($ids, run_id), config_id""",
        {"ids": run_ids, "metric": metric},
    ).fetchall()
    configs = []
    for run_id, config_id, dataset, validation, name, steps, *results in rows:
        board, axes = BoardName(dataset, validation), dict(zip(AXES, steps, strict=True))
        configs.append(RunConfig(run_id, config_id, board, name, axes, *results))
    return configs


def check_metric(
    connection: DuckDBPyConnection,
    labels: Mapping[int, str],
    metric: str,
    configs: Sequence[RunConfig],
) -> None:
    """Refuse runs that do not all have the metric, or that declare it in different ways."""
    parameters = {"ids": list(labels), "metric": metric}
    own = "WHERE list_contains($ids, run_id) AND metric = $metric"
    measured = connection.execute(f"SELECT DISTINCT run_id FROM _estimates {own}", parameters)
    if lacking := labels.keys() - {run_id for (run_id,) in measured.fetchall()}:
        raise BenchError(
            f"Run {labels[min(lacking)]} has no {metric}, by which the first run ranks. Name "
            "another run first, or run its suite again with that metric."
        )
    query = f"SELECT DISTINCT definition, reads, best FROM _declared_metrics {own}"
    definitions = connection.execute(query, parameters).fetchall()
    # A function's body can change under one name. Equal predictions then score differently.
    scores = defaultdict(set)
    for config in configs if definitions else ():
        if config.estimate is not None:
            scores[config.board, config.predictions].add(config.estimate)
    if len(definitions) > 1 or any(
        not isclose(min(s), max(s), abs_tol=1e-6) for s in scores.values()
    ):
        raise BenchError(
            f"The runs compute {metric} in different ways, so they cannot be ranked together. Run "
            "their suites again with one definition of it."
        )


def entries_of(configs: Sequence[RunConfig], labels: Mapping[int, str]) -> list[Entry]:
    """List the configs of a combined leaderboard, merging those that several runs share.

    A config whose predictions differ between runs is listed once for each version, as NAME @LABEL.
    A version has the same name on all data sets, so that a table across them has one row for it.
    """
    by_name: dict[str, dict[int, dict[BoardName, RunConfig]]] = defaultdict(dict)
    for config in configs:
        by_name[config.name].setdefault(config.run_id, {})[config.board] = config
    kept: list[tuple[RunConfig, str]] = []
    for name, by_run in by_name.items():
        versions = _versions(by_run, is_single=name == BASELINE)
        for run_id, version in versions.items():
            suffix = f" @{labels[run_id]}" if len(versions) > 1 else ""
            kept += [(config, suffix) for config in version.values()]
    run_ids = list(labels)
    kept.sort(key=lambda pair: (run_ids.index(pair[0].run_id), pair[0].config_id))
    unchanged = {
        step for c, suffix in kept if not suffix and c.name != BASELINE for step in c.axes.items()
    }
    return [_entry(config, suffix, unchanged) for config, suffix in kept]


def _versions(
    by_run: Mapping[int, dict[BoardName, RunConfig]], is_single: bool
) -> dict[int, dict[BoardName, RunConfig]]:
    """Group the runs into versions of one config: runs with equal predictions share a version.

    The result maps the id of each version's first run to its config on each data set and design.
    With `is_single`, all the runs count as one version.
    """
    versions: dict[int, dict[BoardName, RunConfig]] = {}
    for run_id, own in by_run.items():
        equal = (
            first
            for first, version in versions.items()
            if is_single
            or all(own[b].predictions == version[b].predictions for b in own.keys() & version)
        )
        version = versions.setdefault(next(equal, run_id), {})
        for board, config in own.items():
            if version.setdefault(board, config).development is None:
                version[board] = replace(version[board], development=config.development)
    return versions


def _entry(config: RunConfig, suffix: str, unchanged: set[tuple[str, str]]) -> Entry:
    """Add a run's suffix, such as " @v2", to a config's name and to the step that likely changed.

    That is taken to be a step which is not in `unchanged`, the steps of the configs that are equal
    in all runs. Rankings by model or by resampler then keep the versions apart too.
    """
    causes = (
        axis
        for axis in ("model", "resampler", *config.axes)
        if config.axes[axis] != "none" and (axis, config.axes[axis]) not in unchanged
    )
    axis = next(causes, "model")
    return Entry(config, config.name + suffix, config.axes | {axis: config.axes[axis] + suffix})
