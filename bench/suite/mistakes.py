"""Rewrites Pydantic's validation errors as messages about the keys of a suite."""

import re
from collections.abc import Mapping
from typing import Any, get_args

from pydantic import BaseModel, ValidationError

from bench.errors import SuiteError, suggest
from bench.suite.schema import Suite

_EXPECTED = {
    "int_type": "a whole number, without quotes",
    "float_type": "a number, without quotes",
    "bool_type": "true or false, without quotes",
    "string_type": "text in quotes",
    "list_type": "a list in [brackets]",
    "dict_type": "a table",
    "model_type": "a table",
}


def describe(
    error: ValidationError, raw: Mapping[str, Any], source: str, named_designs: bool
) -> SuiteError:
    """Return the most helpful of Pydantic's errors as a `SuiteError`.

    `raw` is the suite that was validated, and `named_designs` says whether its user gave the
    validation designs names.
    """
    # A misspelt key also shows as a missing one, and the misspelling is the better message.
    mistake = min(error.errors(), key=lambda found: found["type"] != "extra_forbidden")
    kind, place, value = mistake["type"], mistake["loc"], mistake["input"]
    if kind == "extra_forbidden" and place[-1] == "primary":
        message = 'write primary = "NAME" at the top of the suite, above the first [table].'
    elif kind == "extra_forbidden":
        message = f"unknown key. {suggest(str(place[-1]), _keys_at(place[:-1]))}"
    elif kind == "missing":
        message = "this key is required. Add it."
    elif kind == "literal_error":
        valid = re.findall("'([^']*)'", mistake["ctx"]["expected"])
        message = f'"{value}" is not allowed. {suggest(str(value), valid)}'
    elif kind == "value_error":
        message = f"{mistake['ctx']['error']}."
    elif kind == "string_too_short":
        message = "it must not be empty."
    elif kind == "string_pattern_mismatch" and place[-1] == "sha256":
        message = "it needs the 64 letters and digits that `sha256sum` prints for the file."
    elif kind == "too_short" and not value:
        message = "it needs at least one entry."
    elif kind in _EXPECTED:
        shown = repr(value) if isinstance(value, str | int | float | list) else type(value).__name__
        message = f"it needs {_EXPECTED[kind]}, not {shown}."
    else:
        message = f"{mistake['msg'].replace('Input should', 'it should', 1)}, not {value!r}."
    if place[:1] == ("validation",) and len(place) > 1 and not named_designs:
        # The loader named the one design, so the user has never seen that name.
        raw, place = {"validation": raw["validation"][place[1]]}, (place[0], *place[2:])
    return SuiteError(source, _key(place, raw, keep_last=kind == "missing"), message)


def _key(place: tuple[int | str, ...], raw: Any, keep_last: bool) -> str:
    """Return the dotted key, without the names of union members that pydantic adds."""
    words = []
    for step in place:
        in_list = isinstance(raw, list) and isinstance(step, int)
        if in_list or (isinstance(raw, Mapping) and step in raw):
            raw = raw[step]
            words.append(f"[{step}]" if in_list else f".{step}")
    if keep_last:
        words.append(f".{place[-1]}")
    return "".join(words).lstrip(".")


def _keys_at(place: tuple[int | str, ...]) -> list[str]:
    """Return the keys that are valid in the section at this place of a suite."""
    section: type[BaseModel] = Suite
    steps = iter(place)
    for step in steps:
        annotation = section.model_fields[str(step)].annotation
        section = next(
            inner
            for inner in (annotation, *get_args(annotation))
            if isinstance(inner, type) and issubclass(inner, BaseModel)
        )
        if annotation is not section and type(None) not in get_args(annotation):
            next(steps)  # The name or position of one entry.
    keys = [key for key in section.model_fields if key != "origin"]
    return [*keys, "extends"] if section is Suite else keys
