"""When two pieces of text are the same name or the same value."""

import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache

import polars as pl

# Whole numbers with more digits than a float64 holds are codes.
LONG_CODE = r"^\d{16,}$"
_FEW = 20
_INVISIBLE = dict.fromkeys(map(ord, "\u200b\u200e\u200f\u2060\ufeff\x00\x1a"))


def clean_name(name: str) -> str:
    return " ".join(unicodedata.normalize("NFC", name).translate(_INVISIBLE).split())


def name_key(name: str) -> str:
    return unicodedata.normalize("NFKC", clean_name(name)).casefold()


def match_name(name: str, names: Iterable[str]) -> str | None:
    """Return the column that `name` means, ignoring outer spaces and, if that is clear, case."""
    names = names if isinstance(names, dict) else dict.fromkeys(names)
    if clean_name(name) in names:
        return clean_name(name)
    key = name_key(name)
    alike = [other for other in names if name_key(other) == key]
    return alike[0] if len(alike) == 1 else None


def clean(cells: pl.Series) -> pl.Series:
    """Return cells without stray spaces, invisible characters and leftover quotes."""
    return (
        cells.str.normalize("NFC")
        .str.replace_all(r"\x1b\[[\d;]*m|[\u200b\u200e\u200f\u2060\ufeff]", "")
        .str.replace_all(r"[\s\p{Cc}]+", " ")
        .str.strip_chars()
        .str.replace(r'^" ?([^"]*?) ?"$', "${1}")
    )


def keys(cells: pl.Series) -> pl.Series:
    """Normalise cells so that spellings of one value are equal: `Yes` and `YES.`, `1` and `1.0`."""
    return _remembered_keys(tuple(cells)) if len(cells) <= _FEW else _keys(cells)


@lru_cache(maxsize=256)  # The columns of a wide table share their categories.
def _remembered_keys(cells: tuple[str, ...]) -> pl.Series:
    return _keys(pl.Series(cells, dtype=pl.String))


def _keys(cells: pl.Series) -> pl.Series:
    folded = cells.str.normalize("NFKC").str.to_lowercase().str.replace(r"(\p{L})\.$", "${1}")
    genotype = cells.str.contains("^(AA|Aa|aa|BB|Bb|bb)$")
    numbers = folded.set(folded.str.contains(LONG_CODE), None).cast(pl.Float64, strict=False)
    return number_text(numbers).fill_null(cells.zip_with(genotype, folded))


def number_text(numbers: pl.Series) -> pl.Series:
    return numbers.cast(pl.String).str.strip_suffix(".0").replace("-0", "0")


def as_spelled_in(cells: pl.Series, levels: Sequence[str]) -> pl.Series:
    """Match each cell to one of `levels` despite its spelling, with null if none or several fit."""
    if not levels:
        return cells.clear(len(cells))
    if set(cells.to_list()) <= {None, *levels}:
        return cells
    known = value_keys(levels)
    clear = known.is_unique()
    alike = keys(cells).replace_strict(
        known.filter(clear),
        pl.Series(levels, dtype=pl.String).filter(clear),
        default=None,
        return_dtype=pl.String,
    )
    return cells.zip_with(cells.is_in(list(levels)), alike)


def value_keys(values: Iterable[object]) -> pl.Series:
    """Normalise values that a suite or a model names, as `keys` does, to compare with cells."""
    return keys(clean(pl.Series([str(value) for value in values], dtype=pl.String)))
