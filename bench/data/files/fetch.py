"""Pinned downloads. Nothing else in the package uses the internet."""

import logging
from pathlib import Path

from bench.data.faults import DataError
from bench.data.files.sources import download_folder, verify
from bench.errors import RunError
from bench.suite.schema import Suite

_PATIENCE_SECONDS = 30


def fetch_dataset(suite: Suite, name: str) -> tuple[Path, bool]:
    """Return a `url` data set's file, and whether it is new. An old one is only verified."""
    spec = suite.datasets[name]
    path = download_folder() / str(spec.file)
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
            downloader=pooch.HTTPDownloader(timeout=_PATIENCE_SECONDS, chunk_size=1 << 16),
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
