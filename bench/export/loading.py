"""Load an exported model from either kind of file."""

import codecs
from os import PathLike
from pathlib import Path

from bench.engine.jobs import reason_for
from bench.errors import BenchError
from bench.export import files
from bench.export.estimator import ExportedModel
from bench.export.portable_model import portable_model
from bench.portable import text

# Every joblib model starts by naming a class of `bench.export.model`, so those paths must stay.
# Other files are refused without being run.
_MARK = b"bench.export.model"
_MARK_WITHIN = 100


def load(path: str | PathLike[str]) -> ExportedModel:
    """Load a portable model or a joblib one. A file that is named .json is never run as code."""
    path = Path(path).expanduser()
    try:
        with path.open("rb") as file:
            start = file.read(_MARK_WITHIN)
            if files.is_portable(path) or start.removeprefix(codecs.BOM_UTF8).lstrip()[:1] == b"{":
                return portable_model(text.loads(start + file.read(text.MAX_BYTES)))
        if _MARK not in start:
            raise BenchError('not a model that "bench export" wrote.')
        import joblib

        model: ExportedModel = joblib.load(path)
    except BenchError as error:
        raise BenchError(f"{path}: {error}") from None
    except OSError as error:
        raise BenchError(f"{path}: cannot be read as a model: {error.strerror}.") from None
    except Exception as error:
        raise BenchError(f"{path}: damaged ({reason_for(error)}). Export it again.") from None
    return model
