"""Checks a validation's options, and turns them into a data set's keys and back."""

import re
from collections.abc import Iterator, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from bench.data.errors import DataError
from bench.data.fixes import Fix
from bench.errors import BenchError, shell_word, suggest
from bench.export import files
from bench.export.portable_model import PortableModel
from bench.export.rival import Rival
from bench.report.validation.summary import FILE_NAME
from bench.suite.dataset import Dataset
from bench.suite.mistakes import describe
from bench.validation.cohort import Cohort, read_cohort

# The keys of a data set that a validation takes, each with its option on the command line.
OPTIONS = {
    "target": "--target", "positive": "--positive", "follow_up": "--time",
    "censored": "--censored", "horizon": "--horizon", "group": "--group", "weight": "--weight",
    "subgroups": "--subgroup", "where": "--where", "derive": "--derive", "missing": "--missing",
    "recode": "--recode", "keep": "--keep", "sheet": "--sheet", "encoding": "--encoding",
    "decimal": "--decimal", "day_first": "--day-first",
}  # fmt: skip
_ONLY_IN_PYTHON = (
    "header",
    "transpose",
    "baseline_event",
    "outcome_event",
    "labels",
    "level_labels",
)
_OF_THE_OUTCOME = ("target", "positive", "follow_up", "horizon", "censored", "outcome")


def check_places(
    rival: Rival, folder: Path | None, save: Path | None, warehouse: Path | None, overwrite: bool
) -> None:
    """Refuse, before any work, a file that cannot be saved or that must not be sent on."""
    is_portable = isinstance(rival.model, PortableModel)
    if save:
        files.check_free(save, overwrite)
        if files.is_portable(save) != is_portable:
            suffix = ".json" if is_portable else ".joblib"
            raise BenchError(f"{save}: this model's update must be a {suffix} file too.")
    if folder is None:
        return
    if folder.exists() and not folder.is_dir():
        raise BenchError(f"{folder} is a file, and the report needs a folder. Use --out.")
    private = {"--warehouse": warehouse, "--save": None if is_portable else save}
    for option, path in private.items():
        if path and path.resolve().is_relative_to(folder.resolve()):
            raise BenchError(
                f"{path} can hold patients' rows, and {folder} is meant to be shared. "
                f"Give {option} a place outside that folder."
            )
    if save and save.resolve() == (folder / FILE_NAME).resolve():
        raise BenchError(f"{save} is where the scores are written. Give --save another name.")


def cohort_of(rival: Rival, data: Any, keys: Mapping[str, Any], allow_missing: bool) -> Cohort:
    """Read a cohort from a file or a frame, by the model's description and then by `keys`."""
    is_file = isinstance(data, str | PathLike)
    source = Path(data).expanduser() if is_file else data
    if is_file and not source.exists():
        raise BenchError(f"{source}: no such file.")
    try:
        return read_cohort(rival, source, _dataset(rival, source, keys), allow_missing)
    except DataError as error:
        raise BenchError(f"{f'{source}: ' if is_file else ''}{_in_options(error)}") from None


def _dataset(rival: Rival, source: Any, given: Mapping[str, Any]) -> Dataset:
    """Return how to read the cohort: as the model's file says, unless `given` says otherwise."""
    valid = [*OPTIONS, *_ONLY_IN_PYTHON]
    for key in given.keys() - valid:
        raise BenchError(f'bench.validate takes no "{key}". {suggest(key, valid)}')
    given = {key: value for key, value in given.items() if value is not None}
    keys = _from_model(rival)
    if given.keys() & {"target", "positive"}:
        keys.pop("censored", None)
    keys |= given
    needed = ["target", "follow_up"] if rival.task == "survival" else ["target"]
    if absent := [OPTIONS[key] for key in needed if key not in keys]:
        raise BenchError(
            "This model was exported by an earlier foldbench, and does not say which columns hold "
            f"its outcome. Name them with {' and '.join(absent)}."
        )
    if "follow_up" in keys and rival.task != "survival":
        raise BenchError("This model does not predict a time to event. Leave out --time.")
    about = rival.model.about
    keys["labels"] = _labels(rival) | given.get("labels", {})
    keys["level_labels"] = (getattr(about, "level_labels", {}) if about else {}) | given.get(
        "level_labels", {}
    )
    try:
        spec = Dataset.model_validate(keys | {"data": source})
    except ValidationError as error:
        raise BenchError(str(describe(error, keys, "", False))) from None
    known = rival.model.contents.horizons
    if not {*spec.horizon} <= {*known}:
        listed = ", ".join(f"{horizon:g}" for horizon in known)
        raise BenchError(f"--horizon must be among the model's horizons: {listed}.")
    return spec


def _from_model(rival: Rival) -> dict[str, Any]:
    """Return the keys that describe the model's outcome. An old file holds only some of them."""
    model, contents = rival.model, rival.model.contents
    if model.about:
        keys = model.about.outcome.dataset_keys()
        return {key: keys[key] for key in _OF_THE_OUTCOME if keys.get(key) is not None}
    if rival.task == "survival":
        return {"horizon": list(contents.horizons)}
    if rival.task == "regression":
        return {"target": contents.classes[0], "outcome": "continuous"}
    return {"positive": contents.classes[1]} if len(contents.classes) == 2 else {}


def _labels(rival: Rival) -> dict[str, str]:
    """Return the labels of the model's columns, and of those that hold its predictions."""
    about, outputs = rival.model.about, rival.model.contents.classes[rival.outputs]
    if rival.task == "survival":
        times = (about and about.outcome.horizon_labels) or [f"time {time}" for time in outputs]
        own = [f"Predicted risk by {time}" for time in times]
    elif len(outputs) > 1:
        own = [f"Predicted probability of {name}" for name in outputs]
    else:
        own = ["Predicted value" if rival.task == "regression" else "Predicted risk"]
    return (about.labels if about else {}) | dict(zip(rival.columns, own, strict=False))


def _in_options(error: DataError) -> str:
    """Reword an error in a data set, which names a suite's keys, for the command's options."""
    message = re.sub(r"`(\w+)`", lambda key: OPTIONS.get(key[1], key[1]), error.message)
    message = message.replace("the external file", "this file")
    usable = [fix for fix in error.fixes if fix.changes.keys() <= OPTIONS.keys()]
    return " ".join([message, *map(_advice, usable)])


def _advice(fix: Fix) -> str:
    words = (
        " ".join([OPTIONS[key], *map(shell_word, values)])
        for key, value in fix.changes.items()
        for values in _arguments(value)
    )
    condition = fix.condition.replace("the external file", "this file")
    return f"{condition}, add {' '.join(words)}."


def _arguments(value: Any) -> Iterator[tuple[Any, ...]]:
    """Yield the arguments of each use of an option, as (column, old, new) for `recode`."""
    if isinstance(value, dict):
        yield from ((key, *rest) for key, item in value.items() for rest in _arguments(item))
    else:
        yield from ((item,) for item in (value if isinstance(value, list) else [value]))
