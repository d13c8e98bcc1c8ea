"""The `[datasets.NAME]` section."""

from typing import Any, Literal, Self

from pydantic import Field, model_validator

from bench.suite.base import OneOrMore, Section

Cell = str | int | float | bool


class Dataset(Section):
    path: str | None = None
    url: str | None = None
    sha256: str | None = Field(None, pattern="^[0-9a-fA-F]{64}$")
    file: str | None = None
    builtin: str | None = None
    data: Any = None  # A polars or pandas frame, from the Python API.
    optional: bool = False
    same_as: str | None = None  # Another data set, whose keys the loader has already copied.

    sheet: str | int | None = None
    header: bool = True
    encoding: str | None = None

    target: str | None = None
    positive: Cell | None = None
    missing: list[Cell] | dict[str, OneOrMore[Cell]] = []
    derive: dict[str, str] = {}
    where: str | None = None
    drop: OneOrMore[str] = []
    keep: OneOrMore[str] = []
    categorical: OneOrMore[str] = []

    group: str | None = None
    fold_column: str | None = None
    site: str | None = None
    time: str | None = None
    external: str | None = None
    duplicates: Literal["auto", "together", "independent", "drop"] = "auto"
    subgroups: dict[str, str] = {}

    resample_before_split: str | None = None
    keep_integers: bool = False

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        sources = [self.path, self.url, self.builtin, self.data]
        if sum(source is not None for source in sources) != 1:
            raise ValueError('give exactly one of "path", "url" and "builtin"')
        if self.url and not (self.sha256 and self.file):
            raise ValueError('a "url" also needs "sha256" and "file", the name to save it under')
        if self.target is None and self.builtin is None:
            raise ValueError('"target" is missing: name the column that holds the outcome')
        return self
