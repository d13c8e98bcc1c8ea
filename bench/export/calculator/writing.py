"""Write the calculator's file, from a portable model or from its JSON file."""

from os import PathLike
from pathlib import Path

from bench.errors import BenchError
from bench.export import files
from bench.export.calculator.page import render_page
from bench.export.estimator import ExportedModel
from bench.export.loading import load
from bench.export.portable_model import PortableModel


def write_calculator(
    model: str | PathLike[str] | ExportedModel,
    out: Path,
    title: str | None,
    population: str | None,
    overwrite: bool,
) -> Path:
    """Write the page to `out`, which is replaced only with `overwrite`."""
    # The suffix also keeps a slip from replacing the model or the data.
    if out.suffix.lower() not in (".html", ".htm"):
        raise BenchError(f"{out}: a calculator's file name must end in .html.")
    files.check_all_free([out], overwrite)
    # A joblib file is not loaded, as that would run its code for nothing.
    if not isinstance(model, ExportedModel) and Path(model).suffix not in files.SUFFIXES:
        model = load(model)
    if not isinstance(model, PortableModel):
        raise BenchError(
            "A calculator needs a portable model, not a joblib one. "
            'Make one with "bench export SUITE --out model.json".'
        )
    files.write({out: render_page(model.document, title, population).encode()}, private=False)
    return out
