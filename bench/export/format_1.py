"""Read model files of format 1, which name our classes by the paths that they had then.

Such a file is a pickle of the model's contents. The predictor is a second pickle inside it.
"""

import pickle
import sys
from collections.abc import Callable
from importlib import import_module
from io import BytesIO
from pkgutil import resolve_name
from types import ModuleType, SimpleNamespace
from typing import Any

from bench.export.format_1_columns import upgrade_columns
from bench.export.names import CLASSES

Fields = dict[str, Any]


def _upgrade_trained(fields: Fields) -> Fields:
    """Convert the fields of a format-1 `Trained` pipeline to those of today's class.

    The imputer becomes a step of its own, and the fields about classes move into `readout`.
    """
    if (old := fields["transforms"][0]).fills is not None:
        imputer = _build("median", {})
        vars(imputer).update(fills=old.fills, indicated=old.indicated)
        fields["transforms"] = imputer, *fields["transforms"]
    readout = _build("probabilities", {name: fields.pop(name) for name in ("seen", "classes")})
    return fields | {"readout": readout}


# By stable name, for each class whose fields have changed: from its fields then to those now.
UPGRADES: dict[str, Callable[[Fields], Fields]] = {
    "packed": lambda fields: fields | {"format": 1},
    "trained": _upgrade_trained,
}

# What the outer pickle imports. These are the file's paths, so no rename applies to them.
_OUTER = (
    ("export.model", "Contents"),
    ("export.rows", "Columns"),
    ("export.packing", "Packed"),
    ("data.table", "Feature"),
    ("data.table", "Reading"),
    ("steps.code", "Source"),
)


def provide_old_paths() -> None:
    """Register placeholders for classes that have moved, so that format-1 files still unpickle."""
    for module, name in _OUTER:
        path = f"bench.{module}"
        try:
            import_module(path)
        except ModuleNotFoundError:
            sys.modules[path] = ModuleType(path)
        vars(sys.modules[path]).setdefault(name, SimpleNamespace)


def upgrade_contents(contents: Any) -> Any:
    """Convert the contents of a format-1 model file to today's `Contents`.

    Only the stored objects' attributes are read, since their classes may be placeholders.
    """
    stored = vars(contents)
    packed = vars(stored["packed"])
    sources = {name: _build("source", vars(old)) for name, old in packed["sources"].items()}
    parts = {
        "columns": upgrade_columns(vars(stored["columns"])),
        "packed": _build("packed", packed | {"sources": sources}),
    }
    return _build("contents", stored | parts)


def loads(pickled: bytes) -> Any:
    """Unpickle the predictor as today's classes."""
    return _Unpickler(BytesIO(pickled)).load()


def _build(name: str, fields: Fields) -> Any:
    return resolve_name(CLASSES[name])(**UPGRADES.get(name, dict)(fields))


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        stable = name.lstrip("_").lower()
        if not module.startswith("bench.") or stable not in CLASSES:
            return super().find_class(module, name)
        today = resolve_name(CLASSES[stable])
        if stable not in UPGRADES:
            return today

        def set_state(instance: Any, fields: Fields) -> None:
            object.__setattr__(instance, "__class__", today)
            vars(instance).update(UPGRADES[stable](fields))

        return type(name, (today,), {"__setstate__": set_state})
