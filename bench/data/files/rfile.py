"""Read the data frames in R's .rds, .rda and .RData files."""

import warnings
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import rdata

from bench.data.errors import DataError, check_shape
from bench.data.files.cells import Cells, best_sheet, candidate_sheets, from_series, with_levels
from bench.data.table import Reading

_MAX_SEQUENCE_VALUES = 20_000_000
_UNITS_PER_DAY = {"secs": 86_400, "mins": 1_440, "hours": 24, "days": 1, "weeks": 1 / 7}
_SAVE_ALONE = 'In R, save the table alone with saveRDS(table, "table.rds").'
_Attributes = Mapping[str, Any]


@dataclass
class _Frame:
    columns: Mapping[str, Any]
    attributes: _Attributes


@dataclass
class _Labelled:
    """A column that the package haven took from SPSS, Stata or SAS."""

    codes: pl.Series
    labels: dict[float | str, str]


def read_r(path: Path, reading: Reading, wanted: Collection[str]) -> Cells:
    """Read the data frame that `sheet` names, or else the one with the wanted columns."""
    content = _load(path, reading)
    objects = content if isinstance(content, dict) else {"": content}
    frames = {str(name): each for name, each in objects.items() if isinstance(each, _Frame)}
    tables = {
        name: (list(columns), len(columns) * len(_series(next(iter(columns.values())))))
        for name in candidate_sheets(list(frames), reading)
        if (columns := frames[name].columns)
    }
    if not tables:
        raise DataError("the file holds no data frame. In R, save as.data.frame() of your table.")
    name = best_sheet(tables, wanted)
    cells = _cells(frames[name])
    if len(frames) > 1 and name != reading.sheet:
        cells.note(f'Read data frame "{name}" of {len(frames)}. `sheet` names another.')
    return cells


def _load(path: Path, reading: Reading) -> Any:
    """Return the file's R objects, with the classes in `_CLASSES` converted."""
    expanded = 0

    def expand(name: bytes) -> Any:
        def checked(state: Any) -> Any:
            nonlocal expanded  # R stores 1:1e9 in a few bytes.
            expanded += int(state.value[0]) if name.startswith(b"compact") else 0
            if expanded > _MAX_SEQUENCE_VALUES:
                raise DataError(
                    f"its sequences, such as 1:n, are over the limit of {_MAX_SEQUENCE_VALUES:,} "
                    "values. Save only the rows you need."
                )
            return rdata.parser.DEFAULT_ALTREP_MAP[name](state)

        return checked

    with warnings.catch_warnings(action="ignore"):  # The library warns of each unknown class.
        constructors = {name: expand(name) for name in rdata.parser.DEFAULT_ALTREP_MAP}
        try:
            parsed = rdata.parser.parse_file(path, altrep_constructor_dict=constructors)
        except (DataError, MemoryError, OSError, UnicodeError):
            raise
        except Exception as error:
            raise DataError(
                "this R file cannot be read: it is damaged, or it holds an object that only R can "
                f"read, such as a function or a fitted model. {_SAVE_ALONE}"
            ) from error
        encoding = reading.encoding or parsed.extra.encoding or "utf-8"
        try:
            return rdata.conversion.convert(parsed, _CLASSES, default_encoding=encoding)
        except (MemoryError, UnicodeError):
            raise
        except Exception as error:
            raise DataError(
                "this R file holds an object that only R can read, such as a function or a fitted "
                f"model. {_SAVE_ALONE}"
            ) from error


def _cells(frame: _Frame) -> Cells:
    if len(frame.columns) < len(frame.attributes["names"]):  # The library keeps the last.
        raise DataError("two columns have one name. In R, pass the names through make.unique().")
    columns = dict(frame.columns)
    row_names = _series(frame.attributes.get("row.names", ()))
    if row_names.dtype == pl.String and row_names.cast(pl.Int64, strict=False).has_nulls():
        columns = {"": row_names, **columns}  # As write.csv puts them.
    series = [_series(column) for column in columns.values()]
    check_shape(len(series[0]), len(series))
    cells = from_series(_series(np.array(list(columns), object)).to_list(), series)
    labels = {
        name: column.labels
        for name, column in zip(cells.columns, columns.values(), strict=True)
        if isinstance(column, _Labelled)
    }
    return replace(cells, value_labels=labels)


def _series(column: Any) -> pl.Series:
    """Return an R vector as a polars series, with null for NA."""
    if isinstance(column, pl.Series | _Labelled):
        return column.codes if isinstance(column, _Labelled) else column
    if isinstance(column, _Frame):
        column = list(_series(next(iter(column.columns.values()))))
    if isinstance(column, list | dict):  # A list column is later reported as unusable.
        return pl.Series([[0]] * len(column))
    values = np.ma.asarray(column)
    if values.ndim > 1:  # scale() gives a matrix of one column.
        return _series(values.ravel() if values.size == len(values) else list(values))
    if values.dtype.kind in "biuf":
        missing = np.ma.getmaskarray(values) | np.isnan(values.data)
        return pl.Series(values.data).set(pl.Series(missing), None)
    cells = values.tolist()
    if any(isinstance(cell, bytes) for cell in cells):  # The library could not decode these.
        raise UnicodeError
    return pl.Series([None if cell is None else str(cell) for cell in cells], dtype=pl.String)


def _factor(codes: Any, attributes: _Attributes) -> pl.Series:
    levels = _series(attributes["levels"]).cast(pl.String)
    positions = _series(codes).cast(pl.Int64).replace(0, None) - 1
    return with_levels(levels, levels).gather(positions)


def _datetimes(values: Any, microseconds: float) -> pl.Series:
    return (_series(values) * microseconds).cast(pl.Int64, strict=False).cast(pl.Datetime("us"))


def _posixct(seconds: Any, attributes: _Attributes) -> pl.Series:
    """Return a POSIXct vector in the time zone that it names."""
    times = _datetimes(seconds, 1e6)
    if zone := str(attributes.get("tzone", [""])[0]):
        with suppress(pl.exceptions.ComputeError):  # R also shows an unknown zone's times in UTC.
            return times.dt.replace_time_zone("UTC").dt.convert_time_zone(zone)
    return times


def _labelled(values: Any, attributes: _Attributes) -> _Labelled:
    codes, named = _series(values), attributes.get("labels")
    if "na_values" in attributes:
        codes = codes.replace(_series(attributes["na_values"]).to_list(), None)
    if "na_range" in attributes:
        codes = codes.set(codes.is_between(*attributes["na_range"]).fill_null(False), None)
    if named is None or not hasattr(named, "coords"):  # The library drops the labels of text codes.
        return _Labelled(codes, {})
    return _Labelled(codes, {c: str(label) for label, c in named.to_series().dropna().items()})


_CLASSES: dict[str | bytes, Any] = {
    "data.frame": _Frame,
    "factor": _factor,
    "Date": lambda days, _: _datetimes(days, 86_400e6),
    "POSIXct": _posixct,
    "difftime": lambda spans, attributes: _series(spans) / _UNITS_PER_DAY[attributes["units"][0]],
    "haven_labelled": _labelled,
    "integer64": lambda bits, _: pl.Series(np.asarray(bits).view("i8")).replace(-(2**63), None),
}
