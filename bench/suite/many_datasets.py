"""Expands a `[datasets.NAME]` table with several files or OpenML ids into one data set for each."""

import glob
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from bench.errors import SuiteError
from bench.suite.dataset import SOURCES
from bench.suite.objects import Raw


def is_pattern(path: str) -> bool:
    return "*" in path or "?" in path


def matching_files(path: str, folder: Path) -> list[str]:
    """Return the files that a pattern matches, in order. Any other path is returned as it is.

    So is a pattern that matches nothing, which is then reported like any missing file.
    """
    path = os.path.expanduser(path)
    if not is_pattern(path) or os.path.exists(folder / path):
        return [path]
    # Brackets are common in the names of folders, so they stand for themselves.
    found = glob.glob(path.replace("[", "[[]"), root_dir=folder, recursive=True)
    # Excel leaves a lock file, whose name starts with ~$, beside an open workbook.
    files = [f for f in found if (folder / f).is_file() and not Path(f).name.startswith("~$")]
    return sorted(files) or [path]


def expand_datasets(raw: Raw, folder: Path, label: str, overlay: Callable[[Raw, Raw], Raw]) -> Raw:
    """Return the suite with each entry that lists several files or ids split into one for each.

    An entry without a source adds its keys to the data set of the same name, through `overlay`.
    `label` names the suite in errors.
    """
    tables: Raw = raw["datasets"]
    sources = {
        name: found
        for name, table in tables.items()
        if isinstance(table, dict) and (found := _sources(name, table, folder, label))
    }
    members = {member for found in sources.values() for member, _ in found}
    additions = {
        name: table
        for name, table in tables.items()
        if name in members and isinstance(table, dict) and not table.keys() & SOURCES
    }
    datasets = {}
    for name, table in tables.items():
        if name in additions:
            continue
        own = [(member, table | source) for member, source in sources.get(name, ())]
        for member, keys in own or [(name, table)]:
            if member in datasets:
                message = (
                    f'two data sets would be named "{member}". Rename one of them, or narrow the '
                    "pattern. A file's data set is named after the file, without its ending."
                )
                raise SuiteError(label, f"datasets.{name}", message)
            datasets[member] = overlay(keys, additions[member]) if member in additions else keys
    groups = {
        name: [member for member, _ in found]
        for name, found in sources.items()
        if name not in datasets
    }
    return _with_groups_spelled_out(raw, groups) | {"datasets": datasets}


def _sources(name: str, table: Raw, folder: Path, label: str) -> list[tuple[str, Raw]]:
    """Return the name and the source of each of a table's data sets, or none if it is just one."""
    path, ids = table.get("path"), table.get("openml")
    for key in ("path", "openml"):
        if isinstance(given := table.get(key), list | tuple | dict) and not given:
            raise SuiteError(label, f"datasets.{name}.{key}", "it needs at least one entry.")
    if isinstance(ids, dict):
        return [(member, {"openml": each}) for member, each in ids.items()]
    if isinstance(ids, list | tuple):
        return [(f"{name}_{each}", {"openml": each}) for each in ids]
    is_list = isinstance(path, list | tuple)
    paths: Any = path if is_list else [path]
    if not all(isinstance(each, str | os.PathLike) for each in paths):
        return []
    files = [file for each in paths for file in matching_files(os.fspath(each), folder)]
    if not is_list and files == [os.path.expanduser(paths[0])]:
        return []
    return [(Path(file).stem, {"path": file}) for file in dict.fromkeys(files)]


def _with_groups_spelled_out(raw: Raw, groups: dict[str, list[str]]) -> Raw:
    """Expand each name of a group of data sets, in validation designs and `exclude` rules."""

    def spelled_out(table: Any, key: str) -> Any:
        if not (isinstance(table, dict) and isinstance(table.get(key), str | list)):
            return table
        names = [table[key]] if isinstance(table[key], str) else table[key]
        return table | {key: [each for name in names for each in groups.get(str(name), [name])]}

    if not groups:
        return raw
    raw = dict(raw)
    if isinstance(designs := raw.get("validation"), dict):
        raw["validation"] = {name: spelled_out(each, "datasets") for name, each in designs.items()}
    if isinstance(matrix := raw.get("matrix"), dict) and (rules := matrix.get("exclude")):
        rules = rules if isinstance(rules, list | tuple) else [rules]
        raw["matrix"] = matrix | {"exclude": [spelled_out(rule, "dataset") for rule in rules]}
    return raw
