"""The `[metrics.NAME]` section."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from bench.suite.base import OneOrMore, Section
from bench.suite.steps import Bound, is_import_path


class DeclaredMetric(Section):
    """A metric of the user's choice: any function of `y_true` and `y_pred`."""

    use: Any  # "package.module:function", or the function itself.
    reads: Literal["class", "probability", "value"]
    params: dict[str, Any] = {}
    lower_is_better: bool = False
    range: Annotated[OneOrMore[Bound], Field(min_length=2, max_length=2)] | None = None
    label: str | None = Field(None, min_length=1)

    @property
    def definition(self) -> str:
        """Return the call that computes it, such as "fbeta_score(y_true, y_pred, beta=2)"."""
        use = self.use
        name = use if isinstance(use, str) else getattr(use, "__name__", type(use).__name__)
        arguments = ["y_true", "y_pred", *(f"{k}={value!r}" for k, value in self.params.items())]
        return f"{name.replace(':', '.')}({', '.join(arguments)})"

    @field_validator("use")
    @classmethod
    def _is_a_function(cls, use: Any) -> Any:
        if not (is_import_path(use) if isinstance(use, str) else callable(use)):
            raise ValueError('name a function, as in "sklearn.metrics:fbeta_score"')
        return use

    @model_validator(mode="after")
    def _range_rises(self) -> Self:
        if self.range and self.range[0] >= self.range[1]:
            raise ValueError('"range" needs the lowest possible value first, and then the highest')
        return self
