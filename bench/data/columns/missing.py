"""Recognise missing values: marks such as NA, and codes with a label such as "Not asked"."""

import re
from collections.abc import Mapping
from functools import lru_cache

import polars as pl

from bench.data.columns.numbers import plain_numbers
from bench.data.spelling import clean, keys, value_keys

_MISSING = (
    r"^(|\?|\.|NA|na|(?i:n/a|n\.a\.?|<na>|[+-]?nan|null|\\N"
    r"|#(n/a|na|div/0!|value!|ref!|name\?|num!|null!|spill!|calc!|nv|wert!)"
    # The marks of TCGA and of the Genomic Data Commons.
    r"|\[(not (available|applicable|evaluated|reported)|unknown|discrepancy|pending|completed)\]"
    r"|'--))$"
)
_MISSING_LABEL = re.compile(
    r"\W*((system|user|data|value)[ -])?missing\b(?! [a-z]{3})\W*.*|missing (value|data)s?"
    r"|not (asked|answered|recorded|reported|stated|available|collected)|no (answer|response|data)"
    r"|fehlend(er wert)?|keine angabe",
    re.IGNORECASE,
)
# Such a label is one more category among categories, but a missing value among measurements.
_UNKNOWN_LABEL = re.compile(
    r"\W*(missing|unknown|not known|(don['’]?t|do not) know|dk|refus(ed|al)|declined|skipped"
    r"|not (applicable|done|measured|tested|assessed|sure)|inapplicable|prefer not|unbekannt)\b.*",
    re.IGNORECASE,
)


def is_missing(cells: pl.Series, missing: tuple[str, ...]) -> pl.Series:
    """Return which cells mean a missing value: "NA", "?" and the like, or a value in `missing`."""
    usual = cells.str.contains(_MISSING)
    return usual | keys(cells).is_in(value_keys(missing).to_list()) if missing else usual


@lru_cache(maxsize=64)  # The columns of a wide table mostly use the same marks.
def are_all_missing(cells: frozenset[str], missing: tuple[str, ...]) -> bool:
    """Return whether each of these cells, once cleaned, stands for a missing value."""
    return is_missing(clean(pl.Series(list(cells))), missing).all()


def without_missing(numbers: pl.Series, missing: tuple[str, ...]) -> pl.Series:
    """Return the numbers with null in place of the missing-value codes listed in `missing`."""
    if not missing:
        return numbers
    codes = plain_numbers(pl.Series(missing)).drop_nulls().to_list()
    return numbers.set(numbers.is_in(codes).fill_null(False), None)


def codes_labelled_missing(labels: Mapping[str, str], measured: bool) -> list[str]:
    """Return the codes whose value label, such as "Not asked", means a missing value.

    In a numeric column (`measured`), "Unknown" does too. Otherwise that is a category.
    """
    return [
        code
        for code, label in labels.items()
        if _MISSING_LABEL.fullmatch(label) or (measured and _UNKNOWN_LABEL.fullmatch(label))
    ]
