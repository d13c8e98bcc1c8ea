"""The sections that declare steps and ensembles."""

from functools import cached_property
from os import PathLike, fspath
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Discriminator, Field, Tag, field_validator, model_validator

from bench.suite.base import OneOrMore, Section
from bench.suite.formula import Term, parse_formula


def _one_line(given: Any) -> Any:
    return " ".join(given.split()) if isinstance(given, str) else given


AUTO = "auto"
PREDICTIONS, EXPORTED = "predictions", "model"  # As `use`.
Values = Annotated[list[Any], Field(min_length=1)]
Bound = Annotated[float, Field(allow_inf_nan=False)]
# A name inside a sentence, such as "the Cox model". It is kept on one line.
Label = Annotated[str, BeforeValidator(_one_line), Field(min_length=1, max_length=120)]


def is_import_path(text: str) -> bool:
    """Return whether a text has the form "package.module:name"."""
    module, _, name = text.partition(":")
    return all(word.isidentifier() for word in (*module.split("."), *name.split(".")))


class Range(Section):
    """A range to tune a hyperparameter over. It holds whole numbers if both ends are whole."""

    low: Bound | int
    high: Bound | int
    log: bool = False

    @model_validator(mode="before")
    @classmethod
    def _is_a_range(cls, given: dict[str, Any]) -> Any:
        ends = [given.get("low"), given.get("high")]
        if given.keys() - {"low", "high", "log"} or not {*map(type, ends)} <= {int, float}:
            raise ValueError("give a list, or a range such as { low = 1, high = 9, log = true }")
        return given

    @model_validator(mode="after")
    def _rises(self) -> Self:
        if self.low >= self.high:
            raise ValueError('"low" must be below "high"')
        if self.log and self.low <= 0:
            raise ValueError('with log = true, "low" must be above 0')
        return self


def _by_type(value: Any) -> str:
    return "<table>" if isinstance(value, dict) else "<other>"


_Space = Annotated[
    Annotated[Range, Tag("<table>")] | Annotated[Values, Tag("<other>")], Discriminator(_by_type)
]
_Tune = Annotated[
    Annotated[dict[str, _Space], Tag("<table>")] | Annotated[Literal["auto"], Tag("<other>")],
    Discriminator(_by_type),
]


class Step(Section):
    """A declared model, imputer, resampler, selector, scaler, outlier filter or threshold."""

    use: Any = None  # A built-in name, "package.module:Class", or an estimator object.
    label: Label | None = None
    params: dict[str, Any] = {}
    tune: _Tune = {}
    trials: int | None = Field(default=None, ge=1)
    sweep: dict[str, Values] = {}

    @property
    def space(self) -> dict[str, Range | list[Any]]:
        """Return the range or list of each tuned hyperparameter, sorted by name."""
        return {} if isinstance(self.tune, str) else dict(sorted(self.tune.items()))

    @model_validator(mode="after")
    def _keys_agree(self) -> Self:
        names = [*self.params, *self.space, *self.sweep]
        for name in names:
            if names.count(name) > 1:
                raise ValueError(f'"{name}" may be in only one of params, tune and sweep')
        if self.trials and not self.space:
            raise ValueError('"trials" needs ranges or lists in "tune"')
        return self


class Model(Step):
    """A declared model, an existing score, an exported model, or predictions made elsewhere."""

    features: Annotated[OneOrMore[str], Field(min_length=1)] | None = None
    formula: str | None = None
    link: Literal["identity", "log"] = "identity"
    frame: bool = False
    threads: int = Field(default=1, ge=1, le=1024)
    # Of an exported model or of predictions made elsewhere: a file, or an object from Python.
    path: str | None = None
    data: Any = None
    update: Literal["intercept", "slope"] | None = None  # Of an exported model.
    # Of an existing score.
    column: str | None = None
    equation: str | None = None
    scale: Literal["risk", "percent", "points"] | None = None

    @property
    def is_imported(self) -> bool:
        """Return whether its predictions come from a file or a frame, so that nothing is fitted."""
        return isinstance(self.use, str) and self.use == PREDICTIONS

    @property
    def is_exported(self) -> bool:
        """Return whether it is a model that `bench export` wrote."""
        return isinstance(self.use, str) and self.use == EXPORTED

    @cached_property
    def terms(self) -> tuple[Term, ...]:
        return parse_formula(self.formula) if self.formula else ()

    def score_column(self, name: str) -> str | None:
        """Return the column that holds an existing risk score, or None for any other model.

        A score given by an `equation` gets a derived column, which is named after the model.
        """
        return self.column if self.equation is None else f"{name} (score)"

    def named_columns(self, name: str) -> dict[str, list[str]]:
        """Return the columns that this model names, under the key that names them."""
        if (column := self.score_column(name)) is not None:
            return {"column" if self.equation is None else "equation": [column]}
        names = [name for term in self.terms for each in term for name in each.expression.names]
        return {"formula": names, "features": self.features or []}

    @field_validator("path", mode="before")
    @classmethod
    def _as_text(cls, path: Any) -> Any:
        return fspath(path) if isinstance(path, PathLike) else path

    @field_validator("formula")
    @classmethod
    def _can_be_read(cls, formula: str | None) -> str | None:
        if formula is not None and not parse_formula(formula):
            raise ValueError('the formula has no term. The model without any is "baseline"')
        return formula

    @model_validator(mode="after")
    def _keys_go_together(self) -> Self:
        if self.formula and self.frame:
            raise ValueError('give "formula" or "frame", not both')
        return self

    @model_validator(mode="after")
    def _has_one_source_if_imported(self) -> Self:
        sources = [key for key in ("path", "data") if getattr(self, key) is not None]
        if self.is_exported:
            if len(sources) != 1:
                raise ValueError('give "path", the exported file, or in Python the model as "data"')
            if others := self.model_fields_set - {"use", "path", "data", "label", "update"}:
                raise ValueError(f'an exported model is fixed, so remove "{min(others)}"')
            return self
        if self.update:
            raise ValueError(f'"update" needs use = "{EXPORTED}"')
        if sources and not self.is_imported:
            raise ValueError(f'"{sources[0]}" needs use = "{PREDICTIONS}" or "{EXPORTED}"')
        if self.is_imported and len(sources) != 1:
            raise ValueError('give "path", the file of predictions, or in Python a frame as "data"')
        if self.is_imported and (
            others := self.model_fields_set - {"use", "path", "data", "label"}
        ):
            raise ValueError(f'predictions are not fitted, so remove "{min(others)}"')
        return self


class Ensemble(Section):
    """A model that combines the predictions of other models."""

    kind: Literal["soft", "hard", "weighted_soft", "weighted_hard", "stacking", "greedy"] = "soft"
    label: Label | None = None
    members: OneOrMore[str] = []  # With `top` or "greedy", by default the matrix's other models.
    top: int | None = Field(None, ge=1)
    one_per_algorithm: bool = False
    weights: list[Annotated[float, Field(gt=0, allow_inf_nan=False)]] | None = None
    final: str | None = None  # By default plain logistic regression, whatever the suite declares.

    @model_validator(mode="after")
    def _keys_suit_the_kind(self) -> Self:
        if not self.members and not self.top and self.kind != "greedy":
            raise ValueError('give "members", a list of models, or "top", how many to pick')
        if len(set(self.members)) < len(self.members):
            raise ValueError('"members" lists a model twice. For a larger share, use "weights"')
        if self.final and self.kind != "stacking":
            raise ValueError('"final" needs kind = "stacking"')
        if self.weights and not self.kind.startswith("weighted"):
            raise ValueError('"weights" needs kind = "weighted_soft" or "weighted_hard"')
        if self.weights and len(self.weights) != len(self.members):
            raise ValueError('"weights" needs one number for each of "members"')
        if self.one_per_algorithm and self.kind == "greedy":
            raise ValueError('"one_per_algorithm" does not apply to kind = "greedy". Remove it')
        if self.one_per_algorithm and not self.top:
            raise ValueError('"one_per_algorithm" needs "top", the number of members to pick')
        return self
