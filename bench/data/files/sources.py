"""Find, download and verify a data set's file. Nothing else in the package uses the internet."""

import hashlib
import logging
import os
from pathlib import Path

from bench.data.errors import Absent, DataError
from bench.data.files import openml
from bench.errors import RunError, shell_word, suggest
from bench.folders import cache_folder
from bench.suite.dataset import Dataset
from bench.suite.many_datasets import is_pattern
from bench.suite.schema import Suite

_TIMEOUT_SECONDS = 30


def download_folder() -> Path:
    """Return the folder of downloaded files: BENCH_DATA, or else the user's cache folder."""
    if folder := os.environ.get("BENCH_DATA"):
        return Path(folder).expanduser()
    return cache_folder()


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def local_file(suite: Suite, name: str, key: str) -> Path:
    """Return the file that the key "path" or "external" names."""
    spec = suite.datasets[name]
    path = suite.origin.folder / os.path.expanduser(str(getattr(spec, key)))
    if os.path.exists(path):
        return path
    if spec.optional:
        raise Absent(f'data set "{name}" is absent. Put its file at {path}')
    if key == "path" and is_pattern(str(spec.path)):
        raise DataError(f"no file matches {path}. Paths start from the suite's folder.", key)
    nearby = os.listdir(path.parent) if os.path.isdir(path.parent) else []
    hint = suggest(path.name, sorted(nearby)) if nearby else ""
    raise DataError(f"no file {path}. Paths start from the suite's folder. {hint}".strip(), key)


def _download_path(spec: Dataset) -> Path:
    return download_folder() / (f"openml/{spec.openml}.parquet" if spec.openml else str(spec.file))


def downloaded_file(suite: Suite, name: str) -> Path:
    """Return the file of a data set that `bench fetch` must have downloaded."""
    spec = suite.datasets[name]
    if not os.path.exists(path := _download_path(spec)):
        # One message for all of OpenML's data sets, which a suite may list by the hundred.
        what = "A data set from OpenML" if spec.openml else path.name
        how = f"bench fetch {shell_word(suite.origin.source)}"
        how = how if suite.origin.is_file else "bench.fetch(suite)"
        raise Absent(f"{what} is not downloaded. Get it with: {how}")
    return path


def verify(path: Path, pinned: str) -> str:
    """Return the file's SHA-256, or raise an error if it differs from the suite's (`pinned`)."""
    if (sha256 := sha256_of(path)) != pinned.lower():
        raise DataError(
            f"{path} is not the pinned file: its SHA-256 is {sha256}. "
            "Move it away and get the pinned one, or correct `sha256`.",
            "sha256",
        )
    return sha256


def fetch_dataset(suite: Suite, name: str) -> tuple[Path, bool]:
    """Download a data set's file, or verify it if it exists. Return it, and whether it is new."""
    spec = suite.datasets[name]
    path = _download_path(spec)
    if spec.openml:
        if is_new := not path.exists():
            openml.download(spec.openml, path)
        return path, is_new
    if path.exists():
        try:
            verify(path, str(spec.sha256))
        except DataError as error:
            raise suite.error(f"datasets.{name}.sha256", str(error)) from None
        return path, False

    import pooch

    pooch.get_logger().setLevel(logging.WARNING)
    try:
        pooch.retrieve(
            spec.url,
            known_hash=f"sha256:{spec.sha256}",
            fname=path.name,
            path=path.parent,
            downloader=pooch.HTTPDownloader(timeout=_TIMEOUT_SECONDS, chunk_size=1 << 16),
        )
    except OSError as error:  # The errors of `requests` are OSErrors too.
        raise RunError(
            f'data set "{name}": could not get {spec.url} ({_reason(error)}). '
            f"Try again, or get the file another way and save it as {path}"
        ) from None
    except ValueError:
        raise suite.error(
            f"datasets.{name}.sha256",
            f"the file at {spec.url} has another SHA-256, so it was not kept. "
            "Check that the address names the raw file, at a fixed version.",
        ) from None
    return path, True


def _reason(error: OSError) -> str:
    if (response := getattr(error, "response", None)) is not None:
        return f"HTTP {response.status_code}"
    return error.strerror or type(error).__name__
