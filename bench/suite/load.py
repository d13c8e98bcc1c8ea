"""Reads a TOML file or a dict as a `Suite`. Each error names the file and the key."""

import json
import re
import tomllib
import unicodedata
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from bench.errors import BenchError, SuiteError, suggest
from bench.suite.dataset import SOURCES
from bench.suite.many_datasets import expand_datasets
from bench.suite.mistakes import describe
from bench.suite.objects import Raw, name_objects, plain
from bench.suite.schema import SECTIONS, Origin, Suite

SuiteSource = str | PathLike[str] | Mapping[str, Any] | Suite

MAX_SUITE_BYTES = 5_000_000
_PARAMETER_TABLES = ("params", "tune", "sweep")


def load_suite(source: SuiteSource) -> Suite:
    """Read and validate a suite, with any suites that it extends."""
    if isinstance(source, Suite):
        return source
    if isinstance(source, Mapping):
        label, folder, name = "suite", Path(), "suite"
        raw = plain(source)
        text = json.dumps(raw, indent=2, skipkeys=True, default=_describe_object)
    else:
        path = Path(source)
        label, folder, name = str(path), path.parent, path.stem
        raw, text = _read(path)
    if "origin" in raw:
        raise SuiteError(label, "origin", "unknown key. Remove it.")
    raw, bases = _extend(raw, label, folder, seen=[])
    text += "".join(f"\n\n# Extends {path.name}:\n{base}" for path, base in bases)
    folders = [folder.resolve(), *(path.parent for path, _ in bases), Path.cwd()]
    is_file = not isinstance(source, Mapping)
    origin = Origin(source=label, is_file=is_file, folder=folder, text=text, module_folders=folders)
    named_designs = bool(_tables(raw.get("validation")))
    raw = {"name": name, **_normalise(raw, label), "origin": origin}
    if _tables(raw.get("datasets")):
        raw = expand_datasets(raw, folder, label, _overlay)
    if isinstance(raw["name"], str):  # Names that look alike must be one suite in the warehouse.
        raw["name"] = " ".join(unicodedata.normalize("NFC", raw["name"]).split())
    try:
        suite = Suite.model_validate(raw)
    except ValidationError as error:
        raise describe(error, raw, label, named_designs) from None
    suite.check_metric_names()
    return suite


def _describe_object(value: Any) -> str:
    # A frame's repr would put patients' values into the warehouse's copy of the suite.
    is_frame = hasattr(type(value), "columns")
    return f"<{type(value).__name__}>" if is_frame else repr(value)


def _read(path: Path) -> tuple[Raw, str]:
    try:
        if path.stat().st_size > MAX_SUITE_BYTES:
            raise BenchError(f"{path}: over 5 MB, so not a suite. For data, use `bench init`.")
        content = path.read_bytes()
        # Notepad's "Unicode" is UTF-16, and always starts with this mark.
        encoding = "utf-16" if content[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig"
        text = re.sub("\r\n?", "\n", content.decode(encoding))
        return tomllib.loads(text), text
    except FileNotFoundError:
        nearby = [str(other) for other in sorted(path.parent.glob("*.toml"))]
        fix = suggest(str(path), nearby) if nearby else "`bench init` writes one."
        raise BenchError(f"{path}: no such suite. {fix}") from None
    except OSError as error:
        raise BenchError(f"{path}: cannot be read as a suite: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise BenchError(f"{path}: not UTF-8 text. Save the suite as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise BenchError(f"{path}: not valid TOML: {error}.{_toml_fix(path, text)}") from None


def _toml_fix(path: Path, text: str) -> str:
    """Return a hint at the likeliest reason why a text is not valid TOML."""
    if path.suffix.lower() != ".toml":
        return " If this is your data, `bench init` writes a suite for it."
    if re.search("^```", text, re.MULTILINE):
        return " Remove the ``` lines that were copied with it."
    if re.search("[“”‘’]", text):
        return ' Use straight quotes ("), not curly ones.'
    if "\u00a0" in text:
        return " Replace its non-breaking spaces with plain ones."
    if "\\" in text:
        return " Write paths with / or in single quotes."
    return ' Text needs "quotes", and a key may stand only once.'


def _extend(
    raw: Raw, label: str, folder: Path, seen: list[Path]
) -> tuple[Raw, list[tuple[Path, str]]]:
    """Merge a suite into the one that it `extends`.

    Return the result, and the path and text of each suite that was extended.
    """
    if "extends" not in raw:
        return raw, []
    parent = raw.pop("extends")
    if not isinstance(parent, str):
        raise SuiteError(label, "extends", "it needs the path of one suite, in quotes.")
    path = folder / parent
    if path.resolve() in seen:
        raise SuiteError(
            label,
            "extends",
            f'"{parent}" ends up extending itself. Remove one `extends` of the loop.',
        )
    try:
        base, text = _read(path)
    except BenchError as error:
        raise SuiteError(label, "extends", str(error)) from None
    base, ancestors = _extend(base, str(path), path.parent, [*seen, path.resolve()])
    base.pop("name", None)
    for table in (*_tables(base.get("datasets")).values(), *_tables(base.get("models")).values()):
        for key in table.keys() & {"path", "external"}:
            table[key] = _absolute(table[key], path.parent)
    return _overlay(base, raw), [(path.resolve(), text), *ancestors]


def _absolute(given: Any, folder: Path) -> Any:
    """Return a path, or each path of a list, as an absolute one that starts from `folder`."""
    if isinstance(given, list):
        return [_absolute(each, folder) for each in given]
    return str((folder / Path(given).expanduser()).resolve()) if isinstance(given, str) else given


def _tables(section: Any) -> dict[str, Raw]:
    """Return the entries of a section that are tables themselves."""
    if not isinstance(section, dict):
        return {}
    return {name: table for name, table in section.items() if isinstance(table, dict)}


def _overlay(base: Raw, child: Raw) -> Raw:
    """Merge two tables key by key, with the child's values winning.

    A key of the child also removes the keys that it contradicts: a `path` removes the base's `url`.
    """
    merged = dict(base)
    if child.keys() & SOURCES:
        merged = {k: v for k, v in base.items() if k not in {*SOURCES, "sha256", "file"}}
    moved = {name for key in _PARAMETER_TABLES for name in _tables(child).get(key, {})}
    for key, table in _tables(base).items():
        if key in _PARAMETER_TABLES:
            merged[key] = {name: value for name, value in table.items() if name not in moved}
    for key, value in child.items():
        old = merged.get(key)
        mergeable = isinstance(value, dict) and isinstance(old, dict)
        if mergeable and key == "validation":
            mergeable = "kind" not in value and bool(_tables(value)) == bool(_tables(old))
        merged[key] = _overlay(merged[key], value) if mergeable else value
    return merged


def _normalise(raw: Raw, label: str) -> Raw:
    """Expand a suite's short forms, such as a single unnamed design, to the schema's full form."""
    raw = dict(raw)
    designs = raw.get("validation", {})
    if isinstance(designs, dict) and not _tables(designs):
        raw["validation"] = {str(designs.get("kind", "kfold")): designs}
    for section in SECTIONS.values():
        if isinstance(raw.get(section), dict):
            raw[section] = {
                name: step if isinstance(step, dict) else {"use": step}
                for name, step in raw[section].items()
            }
    matrix = raw.get("matrix", {})
    declared = [*_tables(raw.get("models")), *_tables(raw.get("ensembles"))]
    if isinstance(matrix, dict):
        raw["matrix"] = {"model": declared, **matrix} if declared else matrix
    if datasets := _tables(raw.get("datasets")):
        filled = {name: _fill_dataset(name, datasets, label) for name in datasets}
        raw["datasets"] = {**raw["datasets"], **filled}
    for section in ("contrasts", "claims"):
        if isinstance(raw.get(section), list):
            raw[section] = [_spell_metric(entry) for entry in raw[section]]
    return name_objects(dict(_spell_metric(raw)), label)


def _spell_metric(table: Any) -> Any:
    if isinstance(table, dict) and table.get("metric") == "recall":
        return {**table, "metric": "sensitivity"}
    return table


def _fill_dataset(name: str, datasets: dict[str, Raw], label: str) -> Raw:
    """Return a data set with the keys that it inherits through `same_as`."""
    dataset = {k: str(v) if isinstance(v, PathLike) else v for k, v in datasets[name].items()}
    other = dataset.get("same_as")
    if not isinstance(other, str):
        return dataset
    originals = [key for key, table in datasets.items() if "same_as" not in table]
    if other not in originals:
        message = f'no data set "{other}" with a source of its own. {suggest(other, originals)}'
        raise SuiteError(label, f"datasets.{name}.same_as", message)
    return _overlay(_fill_dataset(other, datasets, label), dataset)
