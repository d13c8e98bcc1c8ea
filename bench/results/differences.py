"""What differs between two runs: their suites, data, code, versions and scores."""

import difflib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from duckdb import DuckDBPyConnection

from bench.results.query import Reader, equals
from bench.results.runs import StoredRun

SECTIONS = ("suite", "data", "code", "versions", "scores")
SPLITS = "rows and splits"
_SHORT_HASH = 12
# Each fact about a data set, as an expression over its stored row.
_DATA_FACTS = {
    "source": "source",
    "skipped": "skipped",
    "file's SHA-256": f"CASE WHEN from_file THEN left(sha256, {_SHORT_HASH}) END",
    "feature values": f"left(values_id, {_SHORT_HASH})",
    "rows": "n_rows",
    "target": "target",
    "classes": "array_to_string(classes, ', ')",
    "class counts": "array_to_string(class_counts, ', ')",
    "positive class": "positive",
    "horizons": "array_to_string(horizons, ', ')",
}


@dataclass(frozen=True)
class Difference:
    """One thing that differs between runs A and B. `a` or `b` is None where that run lacks it."""

    section: str  # One of SECTIONS.
    dataset: str | None
    validation: str | None
    name: str  # A fact, a module, a package or a config.
    a: str | None
    b: str | None
    patch: str | None = None  # For the suite and for a module, the unified diff of its text.
    metric: str | None = None
    estimate_a: float | None = None
    estimate_b: float | None = None
    difference: float | None = None  # B less A. None unless both have the same rows and splits.


class _Key(NamedTuple):
    dataset: str | None
    validation: str | None
    name: str


_Facts = Mapping[_Key, Any]


def read_differences(
    connection: DuckDBPyConnection, a: StoredRun, b: StoredRun
) -> list[Difference]:
    """Return what differs from run `a` to run `b`. Scores are those of the first run's metric."""
    reader, ids = Reader(connection), (a.run_id, b.run_id)
    data_a, data_b = (_data(reader, run_id) for run_id in ids)
    suites = ({"suite": _of_run(reader, run_id, "suite_text") or ""} for run_id in ids)
    sources = (
        dict(reader.tuples(f"SELECT module, text FROM _sources WHERE run_id = {run_id}"))
        for run_id in ids
    )
    versions = ({_Key(None, None, n): v for n, v in run.versions.items()} for run in (a, b))
    paired = {
        key[:2] for key, value in data_a.items() if key.name == SPLITS and data_b.get(key) == value
    }
    scores_a, scores_b = (_scores(reader, run_id, a.metric) for run_id in ids)
    return [
        *_of_texts("suite", *suites),
        *_of_facts("data", *_in_brief(data_a, data_b)),
        *_of_facts("code", *(_git(reader, run_id) for run_id in ids)),
        *_of_texts("code", *sources),
        *_of_facts("versions", *versions),
        *_of_scores(scores_a, scores_b, a.metric, paired),
    ]


def _of_facts(section: str, a: _Facts, b: _Facts) -> Iterator[Difference]:
    for key in {**a, **b}:
        if a.get(key) != b.get(key):
            yield Difference(section, *key, a.get(key), b.get(key))


def _of_texts(section: str, a: Mapping[str, str], b: Mapping[str, str]) -> Iterator[Difference]:
    for name in sorted({**a, **b}):
        before, after = (texts.get(name, "").splitlines() for texts in (a, b))
        lines = list(difflib.unified_diff(before, after, n=1, lineterm=""))[2:]  # No file names.
        if lines or (name in a) != (name in b):
            states = ("present" if name in a else None, "present" if name in b else None)
            yield Difference(section, None, None, name, *states, patch="\n".join(lines))


def _of_scores(a: _Facts, b: _Facts, metric: str, paired: set[Any]) -> Iterator[Difference]:
    for key in {**a, **b}:
        (status_a, score_a), (status_b, score_b) = (x.get(key, (None, None)) for x in (a, b))
        change = None if score_a is None or score_b is None else score_b - score_a
        is_equal = score_a == score_b if change is None else abs(change) < 1e-9
        if status_a != status_b or not is_equal:
            change = change if key[:2] in paired else None
            yield Difference(
                "scores", *key, status_a, status_b, None, metric, score_a, score_b, change
            )


def _in_brief(a: _Facts, b: _Facts) -> list[_Facts]:
    """Drop the details of any data set that only one run has. Its source is kept."""
    shared = {key.dataset for key in a} & {key.dataset for key in b}
    return [
        {k: v for k, v in facts.items() if k.dataset in shared or k.name in ("source", "skipped")}
        for facts in (a, b)
    ]


def _of_run(reader: Reader, run_id: int, column: str) -> Any:
    return reader.column(f"SELECT {column} FROM _runs WHERE run_id = {run_id}")[0]


def _git(reader: Reader, run_id: int) -> _Facts:
    commit = _of_run(reader, run_id, f"left(git_commit, {_SHORT_HASH})")
    is_dirty = _of_run(reader, run_id, "git_dirty")
    return {_Key(None, None, "git commit"): f"{commit} with changes" if is_dirty else commit}


def _data(reader: Reader, run_id: int) -> _Facts:
    own = f"WHERE run_id = {run_id}"
    facts: dict[_Key, str | None] = {}
    columns = ", ".join(f"({expression})::VARCHAR" for expression in _DATA_FACTS.values())
    for dataset, *values in reader.tuples(f"SELECT dataset, {columns} FROM _datasets {own}"):
        facts |= {_Key(dataset, None, n): v for n, v in zip(_DATA_FACTS, values, strict=True)}
    for dataset, name, kind in reader.tuples(f"SELECT dataset, feature, kind FROM _features {own}"):
        facts[_Key(dataset, None, f"feature {name}")] = kind
    splits = f"SELECT dataset, validation, left(splits_digest, {_SHORT_HASH}) FROM _boards {own}"
    return facts | {_Key(d, v, SPLITS): digest for d, v, digest in reader.tuples(splits)}


def _scores(reader: Reader, run_id: int, metric: str) -> _Facts:
    """Return the status and the estimate of each config."""
    rows = reader.tuples(
        f"""SELECT dataset, validation, config, status, estimate
        FROM _configs JOIN _boards USING (run_id, board_id)
        LEFT JOIN (FROM _estimates WHERE site IS NULL AND {equals("metric", metric)})
            USING (run_id, config_id)
        WHERE run_id = {run_id} ORDER BY config_id"""
    )
    return {_Key(*key): (status, estimate) for *key, status, estimate in rows}
