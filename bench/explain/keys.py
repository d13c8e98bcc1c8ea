"""What the key of every explanation covers, besides the predictor and the settings."""

from functools import cache
from pathlib import Path

from bench.arrays import digest
from bench.steps.code import library_version

_DECIDE = ("calibration", "ensembles", "metrics", "predictor", "thresholds")


@cache
def code_stamp() -> str:
    """The key of the inputs already covers the steps, NumPy, SciPy and scikit-learn."""
    package = Path(__file__).parent
    files = sorted(package.glob("*.py")) + [package.parent / f"decide/{n}.py" for n in _DECIDE]
    return digest(library_version("shap"), *(file.read_bytes() for file in files))
