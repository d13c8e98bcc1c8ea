"""Upgrade what a model of format 1 knows of its features and of how their cells are read."""

from typing import Any

from bench.data.table import Feature, Reading
from bench.export.rows import Columns


def upgrade_columns(stored: dict[str, Any]) -> Columns:
    """Return today's columns. Stored objects are mere records: read them with `vars`."""
    return Columns(
        features=tuple(Feature(**vars(feature)) for feature in stored["features"]),
        reading=Reading(**vars(stored["reading"])),
        lowest=stored["lowest"],
        highest=stored["highest"],
        missing=stored["missing"],
    )
