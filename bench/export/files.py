"""Writes a model and its card atomically. An existing file is replaced only on request."""

import os
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

from bench.errors import BenchError
from bench.folders import ignore_in_git

SUFFIXES = (".joblib", ".pkl", ".pickle")


def is_portable(model: Path) -> bool:
    return model.suffix.lower() == ".json"


def card_path(model: Path) -> Path:
    """Return the path of a model's card. Two models of one name, but not of one kind, have two."""
    return model.with_name(f"{model.name}.md") if is_portable(model) else model.with_suffix(".md")


def check_free(model: Path, overwrite: bool) -> None:
    # The suffix also keeps a slip from replacing the suite, the data or the warehouse.
    if model.suffix not in SUFFIXES and not is_portable(model):
        raise BenchError(f"{model}: a model's file name must end in .joblib or .json.")
    check_all_free([model, card_path(model)], overwrite)


def check_all_free(paths: list[Path], overwrite: bool) -> None:
    for path in paths:
        if path.is_dir():
            raise BenchError(f"{path} is a folder. Name a file.")
        if os.path.lexists(path) and not overwrite:
            raise BenchError(
                f"{path} exists, and was left as it is. Name another file, "
                "or replace it with --overwrite (in Python, overwrite=True)."
            )


def write(contents: Mapping[Path, bytes], private: bool = True) -> None:
    """Write files to one folder. Only their owner can read private ones, and git ignores the first.

    A joblib model and predictions are private, as both can hold patients' rows.
    """
    first = next(iter(contents))
    try:
        first.parent.mkdir(parents=True, exist_ok=True)
        if private:
            ignore_in_git(first)
        with TemporaryDirectory(dir=first.parent, prefix=".") as staging:
            for path, content in contents.items():
                Path(staging, path.name).touch(0o600 if private else 0o666)
                Path(staging, path.name).write_bytes(content)
            for path in contents:
                Path(staging, path.name).replace(path)
    except OSError as error:
        raise BenchError(f"Cannot write {first}: {error.strerror}. Name another place.") from None
