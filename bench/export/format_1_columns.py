"""Upgrade a format-1 model's features and reading settings to today's column descriptions."""

from dataclasses import replace
from typing import Any

import polars as pl

from bench.data.columns.numbers import plain_numbers
from bench.data.columns.sheet import number_facts
from bench.data.spelling import name_key
from bench.data.table import Description, Feature, Reading, Stage
from bench.export.rows import Columns

_KEPT = ("sheet", "header", "encoding", "missing", "derive", "categorical")


def upgrade_columns(stored: dict[str, Any]) -> Columns:
    """Convert the attributes of a format-1 model's `Columns` to today's class."""
    features = tuple(Feature(**vars(feature)) for feature in stored["features"])
    lowest, highest, old = stored["lowest"], stored["highest"], vars(stored["reading"])
    derived = {name_key(name) for name, _ in old["derive"]}

    def described(name: str, kind: Any, stage: Stage, **facts: Any) -> Description:
        missing = tuple(
            cell
            for column, cell in old["missing"]
            if stage == "file" and name_key(column or name) == name_key(name)
        )
        facts |= {"decimal": old["decimal"], "day_first": old["day_first"], "missing": missing}
        return Description(name, kind, stage, **facts)

    spelled = {name_key(feature.name): feature.name for feature in features}
    found = {}
    for key, kind in old["sql_types"]:
        name = key.removesuffix(" derived") if key.removesuffix(" derived") in derived else key
        stage: Stage = "file" if name == key else "derived"
        name, whole = spelled.get(name, name), kind == "whole"
        found[name, stage] = described(
            name, "number" if whole else kind, stage, whole=whole, in_sql=True
        )
    for feature, low, high in zip(features, lowest, highest, strict=True):
        stage = "derived" if name_key(feature.name) in derived else "file"
        if feature.kind == "category":
            numeric = not plain_numbers(pl.Series(feature.levels)).has_nulls()
            about = described(
                feature.name, "number" if numeric else "text", stage, levels=feature.levels
            )
        else:
            facts = number_facts(float(low), float(high), feature.kind == "binary")
            about = described(feature.name, "number", stage, **facts)
        if (in_sql := found.get((feature.name, stage))) is not None:
            about = replace(
                about, stage="cohort", kind="date" if in_sql.kind == "date" else about.kind
            )
        found[feature.name, about.stage] = about
    reading = Reading(**{key: old[key] for key in _KEPT}, columns=tuple(found.values()))
    return Columns(features, reading, lowest, highest, stored["missing"])
