"""The base class and the field types that all sections of a suite share."""

from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

T = TypeVar("T")


def _listed(value: Any) -> Any:
    return list(value) if isinstance(value, list | tuple) else [value]


OneOrMore = Annotated[list[T], BeforeValidator(_listed)]
Share = Annotated[float, Field(gt=0, lt=1)]


class Section(BaseModel):
    """A table of a suite file. It is immutable, and refuses unknown keys and wrong types."""

    model_config = ConfigDict(frozen=True, extra="forbid", strict=True, defer_build=True)
