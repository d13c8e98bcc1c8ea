"""Writes a model and its card atomically. An existing file is replaced only on request."""

import os
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

from bench.errors import BenchError
from bench.folders import ignore_in_git

SUFFIXES = (".joblib", ".pkl", ".pickle")


def card_path(model: Path) -> Path:
    return model.with_suffix(".md")


def check_free(model: Path, overwrite: bool) -> None:
    # The suffix also keeps a slip from replacing the suite, the data or the warehouse.
    if model.suffix not in SUFFIXES:
        raise BenchError(f"{model}: a model's file name must end in .joblib.")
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


def write(contents: Mapping[Path, bytes]) -> None:
    """Write files to one folder, readable by their owner alone, and have git ignore the first."""
    first = next(iter(contents))
    try:
        ignore_in_git(first)  # A model or its predictions: both can hold patients' rows.
        with TemporaryDirectory(dir=first.parent, prefix=".") as staging:
            for path, content in contents.items():
                Path(staging, path.name).touch(0o600)
                Path(staging, path.name).write_bytes(content)
            for path in contents:
                Path(staging, path.name).replace(path)
    except OSError as error:
        raise BenchError(f"Cannot write {first}: {error.strerror}. Name another place.") from None
