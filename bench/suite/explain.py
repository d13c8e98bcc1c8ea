"""The `[explain]` section."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from bench.suite.base import OneOrMore, Section

Method = Literal["shap", "lime", "permutation", "ablation"]
Names = Annotated[OneOrMore[str], Field(min_length=1)]

_METHODS_OF_KEY = {
    "sample": ("shap", "lime"),
    "shap_samples": ("shap",),
    "background": ("shap",),
    "lime_samples": ("lime",),
    "shuffles": ("permutation",),
    "features": ("permutation", "ablation"),
}


class Explain(Section):
    """Which explanations to compute, and for which configs and rows."""

    methods: OneOrMore[Method] = ["shap", "lime"]
    configs: Names | None = None  # Names, or "all".
    top: int | None = Field(None, ge=1)
    rows: Literal["all"] | list[int] | dict[str, list[int]] | None = None
    sample: int | None = Field(None, ge=1)
    repeats: int | None = Field(None, ge=1)
    features: OneOrMore[str] | None = None
    groups: dict[str, Names] = {}
    shap_samples: int = Field(8000, ge=100, le=1_000_000)
    background: int | None = Field(None, ge=1, le=10_000)
    lime_samples: int = Field(8192, ge=100, le=131_072)
    shuffles: int | None = Field(None, ge=1, le=1000)

    @property
    def all_configs(self) -> bool:
        return self.configs == ["all"]

    def listed_rows(self, dataset: str) -> list[int]:
        """Return the row_ids that `rows` lists for a data set."""
        rows = self.rows.get(dataset, []) if isinstance(self.rows, dict) else self.rows
        return sorted(set(rows)) if isinstance(rows, list) else []

    @field_validator("rows", mode="before")
    @classmethod
    def _rows_are_ids(cls, rows: Any) -> Any:
        if type(rows) is int:
            raise ValueError(f"write `sample = {rows}` for that many, or `rows = [{rows}]` for one")
        lists = list(rows.values()) if isinstance(rows, dict) else [rows]
        are_ids = all(isinstance(x, list) and x and {*map(type, x)} == {int} for x in lists)
        if rows not in (None, "all") and not (lists and are_ids):
            raise ValueError('give "all", row_ids such as [0, 15], or such a list by data set')
        return rows

    @model_validator(mode="after")
    def _keys_agree(self) -> Self:
        if self.rows == "all" and self.sample:
            raise ValueError('give rows = "all" or "sample", not both')
        if self.all_configs and self.top:
            raise ValueError('give configs = "all" or "top", not both')
        if self.features == [] and not self.groups:
            raise ValueError('"features" is empty, so "groups" needs at least one entry')
        for key in sorted(self.model_fields_set & _METHODS_OF_KEY.keys()):
            is_set = getattr(self, key) != type(self).model_fields[key].default
            if is_set and self.methods and not {*self.methods} & {*_METHODS_OF_KEY[key]}:
                wanted = " or ".join(f'"{method}"' for method in _METHODS_OF_KEY[key])
                raise ValueError(f'"{key}" needs {wanted} among the methods')
        return self
