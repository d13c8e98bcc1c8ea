"""Draft a commented starter suite for a user's file, or for several."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from bench.data.errors import DataError
from bench.data.fixes import Keys, to_toml, unused_name
from bench.data.load import build_table, read_training_file
from bench.data.scales import is_measurement, is_scale
from bench.data.table import Table
from bench.errors import BenchError, SuiteError, shell_word
from bench.outcomes import Outcome
from bench.suite.load import load_suite
from bench.suite.many_datasets import matching_files
from bench.suite.schema import Suite

_MIN_SKEWNESS = 1  # From here on, a model of the mean's logarithm is offered.
CLASSES = "classes"
_ONLY_THE_USER_KNOWS = {"", "target", "positive", "censored", "horizon", "sheet", "encoding"}
_EXAMPLES = {
    "positive": ('"yes"', "The class or the event to detect."),
    "drop": ('["notes"]', "Columns that are no features, such as other outcomes."),
    "keep": ('["code"]', "Columns that are fine, whatever a data check says."),
    "categorical": ('["stage"]', "Numbers that stand for categories."),
    "missing": ("{ glucose = [0] }", "Cells that mean missing, besides NA, ? and the like."),
    "group": ('"patient"', "Rows of one group stay in one fold."),
    "site": ('"hospital"', 'For kind = "sites" below.'),
    "where": ('"age >= 18"', "SQL: the cohort."),
    "weight": ('"survey_weight"', "Sampling weights."),
    "labels": ('{ age = "Age, years" }', "How the report names columns."),
    "derive": ('{ old = "age >= 60" }', "SQL: new or replaced columns."),
}
_TEMPLATE = """\
# `bench check` on this file shows how the data is read, and `bench run` runs it.
seed = 42
metric = "{metric}"  # Ranks the leaderboard and guides tuning.

[datasets.{name}]
{dataset}

[validation]
kind = "kfold"  # Or "holdout", "sites", "temporal", "external".
folds = {folds}
repeats = 1  # More repeats give steadier estimates.

[matrix]  # Every combination is one config.
model = {models}  # Also "random_forest", "xgboost", "catboost", ...
"""
_RESAMPLING = """\
# Resamplers raise every predicted risk, which AUC does not show. Calibrate after them.
# resampler = ["none", "class_weight", "smote"]
# calibration = "sigmoid"
"""
# By the outcome's task: its regression, a grid for that, and what else the matrix may hold.
_MODELS = {
    "classification": ("logistic", "  # Or your own grid: { C = [0.1, 1.0, 10.0] }", _RESAMPLING),
    "survival": ("cox", "", ""),
    "regression": ("linear", "", ""),
}
_TUNING = """
# Tuning is nested: it never sees the test fold.
[models.{model}]
tune = "auto"{grid}

[models.lightgbm]
tune = "auto"

[ensembles.ensemble]
kind = "greedy"  # A weighted mean of the settings that the other models try.
"""
_LOG_LINK = """
# The outcome is skewed. This model predicts its mean too, but its effects are ratios.
[models.log_linear]
use = "linear"
link = "log"  # lightgbm takes this key too.
tune = "auto"
"""


@dataclass
class Starter:
    """A drafted suite, and what `bench init` says about it."""

    text: str = ""
    table: Table | None = None
    chosen: list[str] = field(default_factory=list)  # Lines that the user should look at.
    to_do: str | None = None  # An error that only the user can decide on.


def draft_suite(data: Path, out: Path, keys: Keys) -> Starter:
    """Draft a suite from the data set's keys that the user gave, with each safe fix applied."""
    starter, keys, comments = _apply_safe_fixes(data, keys, may_be_scale=True)
    written = _key_lines(keys, comments)
    starter.chosen = [line for key, line in written.items() if key in comments]
    lines = [_path_line(_relative(data, out.parent)), *written.values()]
    hidden = {*keys, *(["positive"] if "outcome" in keys else [])}
    lines += [
        f"# {key} = {value}  # {comment}"
        for key, (value, comment) in _EXAMPLES.items()
        if key not in hidden
    ]
    name = re.sub(r"[^A-Za-z0-9_-]+", "_", data.stem).strip("_") or "data"
    outcome = _suite(data, keys).datasets["data"].outcome_type
    if is_skewed := _is_skewed(starter.table):
        starter.chosen.append('link = "log" in the model log_linear, as the outcome is skewed.')
    starter.text = _text(name, lines, outcome, _folds(starter.table), is_skewed)
    return starter


def draft_benchmark(files: Sequence[Path], out: Path, given: Keys) -> Starter:
    """Draft a suite with a data set for each file. A file that needs fixes gets its own table."""
    stems = [file.stem for file in files]
    if repeated := next((stem for stem in stems if stems.count(stem) > 1), None):
        raise BenchError(f'two files would give a data set named "{repeated}". Rename one.')
    paths = [_relative(file, out.parent) for file in files]
    lines = [_path_line(_as_pattern(paths, out.parent)), *_key_lines(given, {}).values()]
    starter, to_do, outcomes, folds = Starter(), [], [], []
    for file in files:
        try:
            own, keys, comments = _apply_safe_fixes(file, given)
        except BenchError as error:
            message = str(error).removeprefix(f"{file.name}: ")
            raise BenchError(f"{file}: {message}") from None
        if added := {key: value for key, value in keys.items() if given.get(key) != value}:
            written = _key_lines(added, comments).values()
            lines += ["", f"[datasets.{to_toml(file.stem)}]", *written]
            starter.chosen += [f"for {file.stem}: {line}" for line in written]
        if own.to_do:
            to_do.append(f"{file.stem}: {own.to_do}")
        outcomes.append(_suite(file, keys).datasets["data"].outcome_type)
        folds.append(_folds(own.table))
        if outcomes[-1] is not outcomes[0]:
            raise BenchError(
                f"{files[0]} and {file} have different kinds of outcome. Give each kind a suite."
            )
    starter.to_do = " ".join(to_do) or None
    starter.text = _text(unused_name("files", stems), lines, outcomes[0], min(folds))
    return starter


def _as_pattern(paths: list[str], folder: Path) -> str | list[str]:
    """Return a pattern if one matches just these files, or else their list."""
    first = Path(paths[0])
    pattern = (first.parent / f"*{first.suffix}").as_posix()
    # The suite's folder may not exist yet, and then no path could lead through it.
    found = matching_files(os.path.abspath(folder.resolve() / pattern), Path())
    is_exact = set(found) == {os.path.abspath(folder.resolve() / path) for path in paths}
    return pattern if is_exact else paths


def _path_line(path: str | list[str]) -> str:
    return f"path = {to_toml(path)}  # From this file's folder."


def _key_lines(keys: Keys, comments: dict[str, list[str]]) -> dict[str, str]:
    """Return each key's line of TOML, with the comments of the fixes that set it."""
    lines: dict[str, str] = {}
    for key, value in keys.items():
        line = f"{key} = {to_toml(value)}"
        if key in comments:
            above = "".join(lines.values())
            new = [each for each in dict.fromkeys(comments[key]) if each not in above]
            line += f"  # {' '.join(new) or 'See above.'}"
        lines[key] = line
    return lines


def _text(
    name: str, lines: list[str], outcome: type[Outcome], folds: int, log: bool = False
) -> str:
    """Return a whole suite, given the name and the lines of its data set's table."""
    model, grid, hints = _MODELS[outcome.task]
    can_tune = folds > 2  # With two rows in a class, none is left for an inner fold.
    models = [model, "log_linear"] if log else [model]
    text = _TEMPLATE.format(
        metric=outcome.default_metric,
        name=name,
        dataset="\n".join(lines),
        folds=folds,
        models=to_toml([*models, "lightgbm", "ensemble"] if can_tune else [*models, "lightgbm"]),
    )
    text += hints + (_TUNING.format(model=model, grid=grid) if can_tune else "")
    return text + _LOG_LINK if log else text


def _apply_safe_fixes(
    data: Path, given: Keys, may_be_scale: bool = False
) -> tuple[Starter, Keys, dict[str, list[str]]]:
    """Load the table, applying each error's suggested fix if that needs no decision by the user.

    Returns the draft, the data set's keys after the fixes, and the fixes' comments by key.
    """
    comments: dict[str, list[str]] = {}
    # These keys are valid only once a fix has found the follow-up.
    waiting = set() if "follow_up" in given else given.keys() & {"horizon", "censored"}
    keys = {key: value for key, value in given.items() if key not in waiting}
    may_be_measured = not given.keys() & {"positive", "follow_up", "outcome", *waiting}
    if keys.get("outcome") == CLASSES:  # A suite says so by leaving the key out.
        del keys["outcome"]
    while True:
        # The target's values can be counted only once the fixes have made it readable.
        if may_be_measured and (why := _why_continuous(data, keys, may_be_scale)) is not None:
            may_be_measured = False
            if why:
                keys["outcome"], comments["outcome"] = "continuous", [why]
        try:
            starter = Starter(table=build_table(_suite(data, keys), "data"))
            break
        except DataError as error:
            fix = error.safe_fix
            is_misspelt = error.key in given and str(error).startswith("no column")
            if is_misspelt or (fix is None and error.key in _ONLY_THE_USER_KNOWS):
                raise BenchError(f"{error}{_as_options(error, given, keys)}") from None
            if fix is None or fix.applied_to(keys) == keys:
                starter = Starter(to_do=str(error))
                break
            keys = fix.applied_to(keys)
            if "follow_up" in keys:
                keys |= {key: given[key] for key in sorted(waiting)}
            for key in fix.changes:
                comments.setdefault(key, []).append(fix.comment)
    if waiting and "follow_up" not in keys:
        raise BenchError(f"--{min(waiting)} needs --follow-up, the column of follow-up times.")
    return starter, keys, comments


def _as_options(error: DataError, given: Keys, keys: Keys) -> str:
    """Return a sentence that names the `bench init` option for the suite key in an error, or ""."""
    if f"`{error.key}`" not in str(error):
        return ""
    found = "follow_up" in keys and "follow_up" not in given
    follow_up = f", with --follow-up {shell_word(keys['follow_up'])}" if found else ""
    return f" Here, that is --{error.key}{follow_up}."


def _suite(data: Path, keys: Keys) -> Suite:
    datasets = {"data": {"path": os.path.abspath(data), **keys}}
    try:
        return load_suite({"datasets": datasets, "matrix": {"model": "baseline"}})
    except SuiteError as error:
        key = error.key.removeprefix("datasets.data").strip(".").partition("[")[0]
        raise BenchError(f"--{key}: {error.message}" if key else error.message) from None


def _why_continuous(data: Path, keys: Keys, may_be_scale: bool) -> str | None:
    """Say why the target is continuous. Return "" if it is not, or None if it cannot be read."""
    spec = _suite(data, keys | {"outcome": "continuous"}).datasets["data"]
    with suppress(DataError):  # Building the table meets it again.
        sheet = read_training_file(data, spec)
        if is_measurement(sheet, target := sheet.find(keys["target"], "target")):
            return "The target is a measurement."
        if may_be_scale and is_scale(sheet, target):
            return f"The target seems to be a scale. If not, use bench init --outcome {CLASSES}."
        return ""
    return None


def _is_skewed(table: Table | None) -> bool:
    """Return whether the outcome is a number that is never negative, with a long upper tail."""
    if table is None or table.outcome.floor is None:
        return False
    y = table.outcome.y
    return bool(np.mean((y - y.mean()) ** 3) > _MIN_SKEWNESS * y.std() ** 3)


def _folds(table: Table | None) -> int:
    """Return the number of cross-validation folds: five, or fewer if a class is too small."""
    if table is None:
        return 5
    units = np.arange(len(table.outcome)) if table.groups is None else table.groups
    strata = table.outcome.strata
    fewest = min(len(np.unique(units[strata == each])) for each in np.unique(strata))
    return max(2, min(5, fewest))


def _relative(path: Path, folder: Path) -> str:
    path, folder = path.parent.resolve() / path.name, folder.resolve()
    shared = path.anchor == folder.anchor and path.parts[1:2] == folder.parts[1:2]
    return Path(os.path.relpath(path, folder) if shared else path).as_posix()
