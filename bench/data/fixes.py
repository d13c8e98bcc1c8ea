"""Suggested fixes as values: messages are printed from them, and `bench init` applies them."""

import json
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Any

Keys = dict[str, Any]  # The keys of one table in a suite, such as a data set.

DESIGN = "validation"  # As `Fix.table`: the validation design that the error is about.

_LISTS_OF_COLUMNS = ("drop", "keep", "categorical")
_MAX_COLUMNS_SHOWN = 20


@dataclass(frozen=True)
class Fix:
    """A change to the keys of a data set, or of another table, that resolves an error.

    A list or a table is added to what its key already holds. Any other value replaces the key's
    value, and None removes the key.
    """

    name: str  # A literal. `tests/data/advice` must hold a case of this name.
    condition: str  # It opens the printed sentence, as in "If the values are real".
    changes: Keys
    # Given only if the fix is safe: `bench init` then applies it, and writes this as a comment.
    comment: str = ""
    table: str = ""  # DESIGN, or a table such as "models.NAME". By default it is the data set.

    @property
    def is_safe(self) -> bool:
        return bool(self.comment)

    def applied_to(self, keys: Mapping[str, Any]) -> Keys:
        """Return the table's keys with this fix applied."""
        merged = _merged(dict(keys), self.changes)
        return {key: value for key, value in merged.items() if value is not None}

    def __str__(self) -> str:
        *first, last = (_instruction(key, value) for key, value in self.changes.items())
        steps = f"{', '.join(first)} and {last}" if first else last
        place = {"": "", DESIGN: " in the validation design"}.get(self.table, f" in [{self.table}]")
        return f"{self.condition}, {steps}{place}."


def _merged(old: Any, new: Any) -> Any:
    if isinstance(old, dict) and isinstance(new, dict):
        return old | {key: _merged(old.get(key), value) for key, value in new.items()}
    if isinstance(old, list) and isinstance(new, list):
        return list(dict.fromkeys([*old, *new]))
    return new


def _instruction(key: str, value: Any) -> str:
    if value is None:
        return f"remove `{key}`"
    hidden = len(value) - _MAX_COLUMNS_SHOWN if isinstance(value, list | dict) else 0
    more = f" (and {hidden:,} more)" if hidden > 0 else ""
    if key in _LISTS_OF_COLUMNS:
        return f"add {', '.join(map(to_toml, value[:_MAX_COLUMNS_SHOWN]))}{more} to `{key}`"
    if isinstance(value, dict):
        value = dict(islice(value.items(), _MAX_COLUMNS_SHOWN))
    return f"set {key} = {to_toml(value)}{more}"


def to_toml(value: object) -> str:
    """Write a value as TOML. Text with double quotes, as SQL has, is written without escapes."""
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{_json(k)} = {to_toml(v)}" for k, v in value.items()) + " }"
    if isinstance(value, str) and '"' in value and value.isprintable():
        if "'" not in value:
            return f"'{value}'"
        if "''" not in value and not value.endswith("'"):
            return f"'''{value}'''"
    return _json(value)


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False).replace("\x7f", r"\u007f")


def sql_name(column: str) -> str:
    """Quote a column's name for SQL."""
    return '"' + column.replace('"', '""') + '"'


def sql_text(text: str) -> str:
    """Quote a text constant for SQL."""
    return "'" + text.replace("'", "''") + "'"


def also_where(where: str | None, condition: str) -> str:
    """Return a `where` that adds a condition to the one that the suite already has."""
    return condition if where is None else f"({where}) AND {condition}"


def unused_name(name: str, columns: Collection[str]) -> str:
    """Return a name for a derived column that replaces none of the existing columns."""
    taken = {column.casefold() for column in columns}
    while name.casefold() in taken:
        name += "_"
    return name
