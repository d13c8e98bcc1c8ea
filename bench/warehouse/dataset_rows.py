"""Builds the warehouse rows that record a data set, so that reports do not need its file."""

from collections.abc import Iterator
from dataclasses import asdict

import numpy as np
import polars as pl

from bench.arrays import digest
from bench.data.table import Table
from bench.suite.dataset import Dataset

CELLS_AT_ONCE = 2_000_000


def dataset_rows(
    table: Table, declared: Dataset | None, values_written: set[str]
) -> Iterator[tuple[str, pl.DataFrame]]:
    values_id = digest(table.values, table.row_ids)
    summary = {
        "leaky": table.leaky,
        "source": table.source,
        "sha256": table.sha256,
        "from_file": any(each.sha256 for each in table.participants[:1]),
        "external_source": next((each.source for each in table.participants[1:]), None),
        "credit": table.credit,
        "population": declared and declared.population,
        "target": table.target,
        "target_label": table.labels.get(table.target),
        "follow_up_column": table.follow_up,
        "follow_up_label": table.labels.get(table.follow_up or ""),
        "weight_column": table.weight,
        **table.outcome.dataset_columns(),
        "n_rows": len(table.outcome),
        "n_features": len(table.features) - len(table.scores),
        "n_groups": None if table.groups is None else len(np.unique(table.groups)),
        "same_as": declared and declared.same_as,
        "resampled_before_split": declared and declared.resample_before_split,
        "values_id": values_id,
        "rare_statuses": list(table.rare_statuses),
    }
    features = [
        {"position": position, "feature": each.name, "kind": each.kind, "levels": list(each.levels)}
        | {"label": table.labels.get(each.name)}
        for position, each in enumerate(table.features)
    ]
    conditions = declared.subgroups if declared else {}
    columns = [name for name, condition in conditions.items() if condition is None]
    subgroups = [
        {
            "subgroup": name,
            "definition": conditions.get(name),
            "source_column": next((c for c in columns if name.startswith(f"{c} = ")), None),
            "row_ids": table.row_ids[members].tolist(),
        }
        for name, members in table.subgroups.items()
    ]
    patients = table.development_patients
    sizes = [
        {"model": model, "patients": patients, "required": size.required}
        | {key: getattr(size, key) for key in ("parameters", "r2", "assumption")}
        | {f"for_{criterion}": needed for criterion, needed in size.criteria.items()}
        for model, size in table.sample_sizes.items()
    ]
    labels: list[tuple[str, str | None, str]]
    labels = [(column, None, table.labels[column]) for column in columns if column in table.labels]
    labels += [(c, *each) for c, own in table.level_labels.items() for each in own.items()]
    frames = {
        "_column_labels": pl.DataFrame(
            labels, dict.fromkeys(("source_column", "level", "label"), pl.String), orient="row"
        ),
        "_sample_sizes": pl.DataFrame(sizes),
        "_datasets": pl.DataFrame(
            [summary], schema_overrides={"rare_statuses": pl.List(pl.String)}
        ),
        "_participants": pl.DataFrame(
            [asdict(each) | {"external": bool(at)} for at, each in enumerate(table.participants)]
        ),
        "_features": pl.DataFrame(
            features, schema_overrides={"levels": pl.List(pl.String), "label": pl.String}
        ),
        "_left_out": pl.DataFrame(
            {"feature": list(table.left_out), "reason": list(table.left_out.values())}
        ),
        "_findings": pl.DataFrame(map(asdict, table.findings), infer_schema_length=None),
        "_subgroups": pl.DataFrame(subgroups, infer_schema_length=None),
        "_rows": _rows(table),
    }
    for name, frame in frames.items():
        if frame.height:
            yield name, frame.with_columns(dataset=pl.lit(table.name))
    if values_id not in values_written:
        values_written.add(values_id)
        for frame in _values(table):
            yield f"_values.{values_id}", frame


def _rows(table: Table) -> pl.DataFrame:
    no = np.zeros(len(table.outcome), dtype=bool)
    columns = {
        "row_id": table.row_ids,
        **table.outcome.row_columns(),
        **({} if table.outcome.weights is None else {"weight": table.outcome.weights}),
        "external": no if table.external is None else table.external,
        "synthetic": no if table.synthetic is None else table.synthetic,
    }
    if table.groups is not None:
        columns["group_id"] = np.unique(table.groups, return_inverse=True)[1]
    frame = pl.DataFrame(columns)
    if table.sites is None:
        return frame
    return frame.with_columns(site=pl.Series(table.sites.names).gather(table.sites.codes))


def _values(table: Table) -> Iterator[pl.DataFrame]:
    """Yield the feature values in long form, ordered by feature, as that compresses best."""
    rows, features = table.values.shape
    step = max(1, CELLS_AT_ONCE // rows)
    for first in range(0, features, step):
        positions = np.arange(first, min(first + step, features), dtype=np.int32)
        yield pl.DataFrame(
            {
                "position": np.repeat(positions, rows),
                "row_id": np.tile(table.row_ids.astype(np.int32), len(positions)),
                "value": table.values[:, first : first + step].T.ravel(),
            }
        )
