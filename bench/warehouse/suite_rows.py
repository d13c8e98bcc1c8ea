"""The rows that record a suite and its run."""

import hashlib
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from typing import Any

import polars as pl

from bench.data.table import Table
from bench.suite.schema import Suite
from bench.warehouse.provenance import Provenance


def now() -> datetime:
    return datetime.now(UTC).replace(tzinfo=None)


def run_row(
    suite: Suite, progress: dict[str, Any], provenance: Provenance, warnings: dict[str, int]
) -> pl.DataFrame:
    row = progress | {
        "suite": suite.name,
        "description": suite.description,
        "suite_text": suite.origin.text,
        "metric": suite.metric,
        "lower_is_better": suite.lower_is_better,
        "seed": suite.seed,
        "prevalences": list(suite.clinical.prevalence),
        "risk_cuts": suite.clinical.risk_groups,
        "matched_sensitivity": suite.clinical.matched_sensitivity,
        "thresholds": suite.clinical.thresholds,
        "smallest_cell": suite.report.smallest_cell,
        "clinical": "clinical" in suite.model_fields_set,
        "tag": provenance.tag,
        "git_commit": provenance.git.commit,
        "git_dirty": provenance.git.dirty,
    }
    lists = dict.fromkeys(("prevalences", "thresholds", "risk_cuts"), pl.List(pl.Float64))
    return pl.DataFrame([row], schema_overrides=lists).with_columns(
        versions=_entries(provenance.versions, pl.String()), warnings=_entries(warnings, pl.Int64())
    )


def declared_rows(suite: Suite) -> Iterator[tuple[str, pl.DataFrame]]:
    contrasts = [
        {"config_a": each.a, "config_b": each.b, "metric": each.metric or suite.metric}
        for each in suite.contrasts
    ]
    claims = [
        {"claim": position, "claimed": each.value, **each.model_dump(exclude={"value"})}
        for position, each in enumerate(suite.claims)
    ]
    labels = [
        {"axis": axis, "name": name, "label": label} for (axis, name), label in suite.labels.items()
    ]
    yield "_labels", pl.DataFrame(labels)
    yield "_contrasts", pl.DataFrame(contrasts)
    yield "_claims", pl.DataFrame(claims, infer_schema_length=None)


def source_rows(provenance: Provenance) -> pl.DataFrame:
    """Return a row for each of the user's modules."""
    return pl.DataFrame(
        {
            "module": module,
            "sha256": hashlib.sha256(content).hexdigest(),
            "text": content.decode(errors="backslashreplace"),
        }
        for module, content in sorted(provenance.sources.items())
    )


def declared_metric_rows(suite: Suite, table: Table) -> pl.DataFrame:
    """Return a row for each of the suite's own metrics that suits a table."""
    rows = [
        {
            "dataset": table.name,
            "outcome": table.outcome.kind,
            "metric": metric.name,
            "position": position,
            "title": metric.title,
            "reads": metric.reads,
            "best": metric.best,
            "lowest": metric.lowest,
            "highest": metric.highest,
            "pooled": metric.pooled,
            "definition": suite.metrics[metric.name].definition,
        }
        for position, metric in enumerate(table.outcome.declared_metrics)
    ]
    return pl.DataFrame(rows, schema_overrides=dict.fromkeys(("lowest", "highest"), pl.Float64))


def _entries(mapping: Mapping[str, Any], kind: pl.DataType) -> pl.Series:
    entries = [{"key": key, "value": value} for key, value in mapping.items()]
    return pl.Series([entries], dtype=pl.List(pl.Struct({"key": pl.String, "value": kind})))
