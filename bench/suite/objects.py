"""Converts a suite given in Python, with estimator objects and NumPy values, to the usual form."""

import sys
from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import count
from typing import Any

from bench.errors import SuiteError
from bench.suite.schema import SECTIONS

Raw = dict[str, Any]

_MAX_NAME_LENGTH = 60


def plain(value: Any, key: object = "") -> Any:
    """Return a copy with NumPy scalars as Python numbers, and the values of grids as lists."""
    if isinstance(value, Mapping) and key != "data":
        items = {_scalar(name): plain(item, name) for name, item in value.items()}
        is_grid = key in ("tune", "sweep")
        return {name: _listed(item) for name, item in items.items()} if is_grid else items
    return [plain(item) for item in value] if type(value) is list else _scalar(value)


def name_objects(raw: Raw, label: str) -> Raw:
    """Replace each estimator object in a suite by a name, and declare it under that name.

    `raw` is changed in place. `label` names the suite in errors.
    """
    for axis, section in SECTIONS.items():
        places = [(t, key) for t, key in _places(raw, axis) if not _only_names(t.get(key, ""))]
        if not places or not isinstance(declared := raw.get(section, {}), dict):
            continue
        raw[section] = declared
        steps = [[*_steps(table[key])] for table, key in places]
        for name, step in (pair for some in steps for pair in some if pair[0]):
            step = step if isinstance(step, dict) else {"use": step}
            if declared.setdefault(name, step) != step:
                message = "two steps have this name. Rename one."
                raise SuiteError(label, f"{section}.{name}", message)
        unnamed = {id(s): s for some in steps for name, s in some if not name and _is_step(s)}
        kinds = Counter(map(_kind, unnamed.values()))
        names = {}
        for identity, step in unnamed.items():
            names[identity] = _free_name(step, kinds[_kind(step)] > 1, declared)
            declared[names[identity]] = {"use": step}
        for (table, key), some in zip(places, steps, strict=True):
            listed = [name or names.get(id(step), step) for name, step in some]
            table[key] = listed[0] if key == "final" and len(listed) == 1 else listed
    return raw


def _places(raw: Raw, axis: str) -> Iterator[tuple[Raw, str]]:
    """Yield each place, as a dict and a key, where a suite can list one kind of step."""
    if isinstance(raw.get("matrix"), dict):
        yield raw["matrix"], axis
    if axis == "model" and isinstance(raw.get("ensembles"), dict):
        for ensemble in raw["ensembles"].values():
            if isinstance(ensemble, dict):
                yield from ((ensemble, "members"), (ensemble, "final"))


def _only_names(given: Any) -> bool:
    return not any(_is_step(step) for _, step in _steps(given))


def _steps(given: Any) -> Iterator[tuple[str, Any]]:
    """Yield a pair of a name and a step for each step given. The name is "" if it has none."""
    if isinstance(given, dict):
        given = list(given.items())
    for step in given if isinstance(given, list | tuple) else [given]:
        is_pair = isinstance(step, tuple) and len(step) == 2 and isinstance(step[0], str)
        yield step if is_pair else ("", "none" if step is None else step)


def _is_step(value: Any) -> bool:
    return hasattr(value, "fit") or hasattr(value, "fit_resample")


def _kind(step: Any) -> str:
    return step.__name__ if isinstance(step, type) else type(step).__name__


def _free_name(step: Any, has_siblings: bool, taken: Raw) -> str:
    """Return an unused name for a step: its class name, with parameters or a number if needed."""
    kind, text = _kind(step), " ".join(repr(step).split())
    readable = has_siblings and len(text) <= _MAX_NAME_LENGTH and "<" not in text
    if (name := text if readable else kind) not in taken:
        return name
    return next(name for number in count(2) if (name := f"{kind}_{number}") not in taken)


def _listed(values: Any) -> Any:
    values = values.tolist() if hasattr(values, "tolist") else values
    return list(values) if isinstance(values, tuple | range) else values


def _scalar(value: Any) -> Any:
    numpy = sys.modules.get("numpy")
    return value.item() if numpy and isinstance(value, numpy.generic) else value
