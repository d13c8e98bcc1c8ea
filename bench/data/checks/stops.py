"""The errors about patients that repeat, missing-value codes and a survey's design."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence

import numpy as np
import polars as pl

from bench.arrays import Floats
from bench.data.checks.codes import outcome_codes
from bench.data.checks.follow_up import is_follow_up_of
from bench.data.checks.screening import is_sampling_weight, words_of
from bench.data.columns.coding import levels_of
from bench.data.columns.sheet import Sheet
from bench.data.errors import DataError, quoted
from bench.data.fixes import Fix, sql_name, unused_name

_STRATA = re.compile(r".*(stra|strat|strata|stratum|ststr|varstr)( id| p)?")
_SAMPLING_UNIT = re.compile(r".*(psu|secu|sampling unit).*")


def repeated_patients(name: str, values: Floats, is_ungrouped: bool) -> DataError:
    """Return the error for a patient identifier that repeats, and is not the group."""
    present = values[~np.isnan(values)]
    is_safe = is_ungrouped and len(present) == len(values)
    comment = "It repeats, so it looks like a patient. A patient's rows stay in one fold."
    return DataError(
        f'"{name}" looks like a patient identifier, and it repeats: {len(np.unique(present)):,} '
        f"values in {len(present):,} rows. A patient in both training and test rows flatters every "
        "score.",
        "group",
        Fix("group_patients", "If it names patients", {"group": name}, comment if is_safe else ""),
        Fix("drop_identifier", "If the rows are independent", {"drop": [name]}),
        Fix("keep_measurement", "If it is a measurement", {"keep": [name]}),
    )


def refuse_outcome_codes(sheet: Sheet, target: str, keep: Collection[str]) -> None:
    """Raise an error if the target has a class that means "unknown", unless it is in `keep`."""
    if target not in keep and (codes := outcome_codes(levels_of(sheet[target]))):
        cells = [int(code) if code.removeprefix("-").isdecimal() else code for code in codes]
        raise _codes_error({target: cells}, sheet.sources)


def refuse_codes(
    codes: Mapping[str, list[float]], derived: Mapping[str, set[str]], real: Collection[str]
) -> None:
    """Raise an error for columns with undeclared missing-value codes, such as 999.

    `codes` has the codes found in each column, and `derived` each derived column's sources. The
    user has confirmed the values of the columns in `real`.
    """
    cells = {
        name: [int(code) if code.is_integer() else code for code in own]
        for name, own in codes.items()
        # A derived column is judged by its sources, unless it has replaced one.
        if name not in real and name in derived.get(name, {name})
    }
    if cells:
        raise _codes_error(cells, derived)


def _codes_error(codes: Mapping[str, Sequence[object]], derived: Collection[str]) -> DataError:
    message = (
        f"{quoted(codes)} {'holds' if len(codes) == 1 else 'hold'} what looks like a code for a "
        "missing value, far from the other values."
    )
    keep = Fix("keep_codes", "If the values are real", {"keep": list(codes)})
    if not (in_file := {name: list(cells) for name, cells in codes.items() if name not in derived}):
        cells = ", ".join(str(cell) for own in codes.values() for cell in own)
        return DataError(f"{message} In `derive`, turn {cells} into NULL.", "missing", keep)
    comment = "Far from the other values. If they are real, move the column to `keep`."
    missing = Fix("codes_missing", "If the values are unknown", {"missing": in_file}, comment)
    return DataError(message, "missing", missing, keep)


def refuse_sampling_weights(numbers: Mapping[str, Floats], is_weighted: bool) -> None:
    """Raise an error for features that look like sampling weights, which are not predictors."""
    if not (names := [name for name, each in numbers.items() if is_sampling_weight(name, each)]):
        return
    message = (
        f"{quoted(names)} {'looks' if len(names) == 1 else 'look'} like sampling weights, which "
        "come from the study's design and are not predictors."
    )
    comment = "These are sampling weights. To apply some, set `weight`."
    drop = Fix("drop_weights", "To leave them out", {"drop": names}, comment)
    keep = Fix("keep_weights", "If they are measurements", {"keep": names})
    if is_weighted:
        raise DataError(message, "drop", drop, keep)
    if len(names) > 1 or not (numbers[names[0]] > 0).all():
        raise DataError(f"{message} To apply some, name them in `weight`.", "drop", drop, keep)
    comment = "It looks like sampling weights."
    apply = Fix("apply_weights", "To apply them", {"weight": names[0]}, comment)
    raise DataError(message, "weight", apply, drop, keep)


def refuse_nested_clusters(sheet: Sheet, group: str, is_weighted: bool) -> None:
    """Raise an error if `group` holds survey clusters that are numbered anew in each stratum."""
    for name in sheet.names:
        is_named = _STRATA.fullmatch(words_of(name))
        if not is_named or name == group or name in sheet.sources.get(group, ()):
            continue
        units = pl.DataFrame({"stratum": sheet[name].values, "cluster": sheet[group].values})
        units = units.drop_nulls().unique()
        strata, clusters = units["stratum"].n_unique(), units["cluster"].n_unique()
        is_survey = _SAMPLING_UNIT.fullmatch(words_of(group)) or (is_weighted and strata > clusters)
        if not is_survey or len(units) < 1.5 * clusters:
            continue
        cluster = unused_name("cluster", sheet.names)
        sql = f"{sql_name(name)} || '/' || {sql_name(group)}"
        changes = {"derive": {cluster: sql}, "group": cluster, "drop": [name, group]}
        raise DataError(
            f'"{group}" numbers the clusters within each stratum of "{name}", so its '
            f"{clusters:,} values stand for {len(units):,} clusters.",
            "group",
            Fix("nest_clusters", "To tell them apart", changes),
            Fix("keep_clusters", "If a value is one cluster in all strata", {"keep": [group]}),
        )


def refuse_censored_times(target: str, categories: Iterable[str]) -> None:
    """Raise an error if a continuous target looks like a censored time, by a status column."""
    for name in categories:
        if is_follow_up_of(target, name):
            changes = {"target": name, "follow_up": target, "outcome": None}
            raise DataError(
                f'"{target}" looks like follow-up, and "{name}" like its status. Censored '
                "times would bias a model of a continuous outcome.",
                "target",
                Fix("censored_time", "For a time to event", changes),
                Fix("keep_measured_time", "If it is a measurement", {"keep": [target]}),
            )
