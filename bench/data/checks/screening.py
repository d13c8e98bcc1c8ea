"""Recognise columns that should not be predictors, such as identifiers, dates and free text."""

import re
from typing import Literal

import numpy as np
import polars as pl

from bench.arrays import Floats
from bench.data.columns.column import Column

Exclusion = Literal[
    "empty", "identifier", "patient", "date", "free_text", "many_categories", "other"
]

MAX_LEVELS = 100  # Unless the suite names the column in `categorical` or `keep`.
_WHO = "patient|pat|pt|subject|subj|usubj|participant|person|case|record|sample|study|serial|row"
_PERSON = re.compile(
    rf"({_WHO}|hospital|chart|nhs|accession|medical record) ?(no|nr|nbr|num|number|name|key)"
    rf"|({_WHO}) ?(id|code|identifier)|id ({_WHO})|patient|subject|participant|person"
    r"|id|identifier|mrn|ssn|uuid|guid|pid|eid|(full )?name|id (no|number)"
)
_KEY = re.compile(r".* (id|mrn|uuid|identifier)|id .*")
_COUNTER = re.compile(r"index|no|nr|row|case|record|sample|unnamed 0|column1|")
_NUMBERED = re.compile(r"(.* )?(no|nr|nbr|num|number)|(nr|n[uú]m[eé]ro) .*|.*(nummer|号)")
_PERSONAL = re.compile(
    r"(first|last|given|family|sur|fore|vor|nach) ?name|((patient|home) )?(initials|address)"
    r"|e ?mail( address)?|(tele)?phone( number)?"
)
_FULL_NAME = r"^\p{Lu}[\p{L}'-]+,? (\p{Lu}\.? )?\p{Lu}[\p{L}'-]+$"
_CLINICAL_CODE = re.compile(r"\b(icd\w*|dx|diag\w*|atc|cpt|drg|morphology|histology|procedure)\b")
# Any other site, such as a primary site or a site of infection, is a part of the body.
_STUDY_SITE = re.compile(
    r"(.*\b(study|trial|recruit\w*|enrol\w*|clinic\w*|hospital|source|research) )?site( \w+)?"
)
_SITE_WORD = re.compile(
    r"\b(site|cent(er|re)|hospital|clinic|institution|data ?set|cohort|source)( (id|name|code))?$"
)
# Over a name without separators. "weight" and "wt" alone are a body's.
_SAMPLING_WEIGHT = re.compile(
    r"(.*(sampl(e|ing)|survey|svy|design|probability|ip[tc]?w|propensity|stabili[sz]ed|rak(ed|ing)"
    r"|poststrat[a-z]*|calibrat(ed|ion)|population|household|replicate|analy(sis|tic)|frequency)"
    r"|freq|samp|ipt?|case|row|pop|hh)(weights?|wgt|wght|wts?)\d*"
    r"|(weights?|wgt|wt)(sampl(e|ing)|survey|svy|design)|ip[tc]?ws?|[pafs]weight|weights|rep(wgt|wt)p?\d+"
    r"|(fnl|final|per|disc|llcp)(wgt|wt)\d*f?|wt(int|mec|saf)(\dyr|prp)|wtfa[ac]?"  # Of surveys.
)
_DATE_WORD = re.compile(r"\b(date|dob|datum|fecha|timestamp)\b")
_SERIAL_DAYS = (36_526, 49_310)  # A spreadsheet's numbers for the years 2000 to 2034.


def words_of(name: str) -> str:
    """Return the words of a name in lower case, with one space between them."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return " ".join(re.findall(r"[^\W_]+", spaced.lower()))


def dense_ranks(column: Column) -> Floats:
    """Return the rank of each row's value among the distinct values, or NaN if it is missing."""
    return column.values.rank("dense").cast(float).to_numpy()


def screen(name: str, column: Column) -> Exclusion | None:
    """Return why a column should not be a predictor, such as "date", or None if it can be one.

    The reason "patient" means an identifier whose values repeat.
    """
    if column.kind == "date" or column.kind == "other":
        return column.kind
    if column.is_empty():
        return "empty"
    values = column.values.drop_nulls()
    if column.kind == "flag":
        return None
    words = words_of(name)
    if column.kind == "number" and not (values == values.floor()).all():
        return "date" if _is_serial_date(words, values, whole=False) else None
    rows, distinct = len(values), values.n_unique()
    repeated: Exclusion = "identifier" if distinct == rows else "patient"
    if distinct >= min(5, len(column.values)):
        if _PERSON.fullmatch(words):
            return repeated
        if _KEY.fullmatch(words) and (distinct == rows or distinct > max(20, rows / 50)):
            return repeated
        if _PERSONAL.fullmatch(words):
            return "identifier"
    if column.kind == "number":
        if _is_serial_date(words, values, whole=True):
            return "date"
        return repeated if _is_numbering(words, values, distinct) else None
    if _CLINICAL_CODE.search(words) and distinct <= min(rows / 2, MAX_LEVELS):
        return None
    return None if column.error else _screen_text(values, distinct, repeated)


def _is_serial_date(words: str, values: pl.Series, whole: bool) -> bool:
    if _DATE_WORD.search(words) and (values >= 10_000).all():
        return True
    if whole and values.is_between(1900_01_01, 2099_12_31).all():
        digits = values.cast(pl.Int64).cast(pl.String)
        return not digits.str.to_date("%Y%m%d", strict=False).has_nulls()
    return whole and values.is_between(*_SERIAL_DAYS).all() and values.n_unique() >= 20


def _is_numbering(words: str, values: pl.Series, distinct: int) -> bool:
    """Return whether a column of whole numbers looks like serial numbers, and not measurements."""
    numbers = values.to_numpy()
    rows, low, high = len(numbers), numbers.min(), numbers.max()
    if distinct < 10:
        return False
    numbered = _NUMBERED.fullmatch(words)
    digits = len(f"{low:.0f}") if len(f"{low:.0f}") == len(f"{high:.0f}") else 0
    if digits >= (5 if numbered else 9) and (numbers % 10).any():  # A large count is rounded.
        return True
    if distinct == rows:
        counts_up = (numbered or _COUNTER.fullmatch(words)) and (np.diff(numbers) > 0).all()
        if high - low + 1 == rows or counts_up:
            return True
    # Measurements collide: even spread evenly over their range, this many would repeat another.
    span = high - low + 1
    expected = rows + span * np.expm1(-rows / span)
    return bool(expected >= 12 and rows - distinct <= (expected - 12) / 10)


def _screen_text(values: pl.Series, distinct: int, repeated: Exclusion) -> Exclusion | None:
    rows, levels = len(values), values.unique()
    if distinct < 8 or (distinct <= 20 and distinct < rows):
        return None
    if distinct >= rows / 50 and levels.str.contains(r"\d\d").sum() > 0.8 * distinct:
        patterns = levels.str.replace_all(r"\d+", "0").unique()
        one_pattern = len(patterns) == 1 and patterns[0].count(" ") <= 3  # More is a sentence.
        if one_pattern and not levels.str.contains(r"^\d{1,3} ?[-–/:] ?\d{1,3}(:\d\d)?$").all():
            return repeated
        if levels.str.contains(r"^[0-9A-Fa-f-]{8,}$").all():
            return repeated
    if distinct >= rows / 20 and levels.str.contains(_FULL_NAME).sum() > 0.9 * distinct:
        return repeated
    if distinct > rows / 2:
        has_spaces = levels.str.contains(" ", literal=True).any()
        return "identifier" if distinct == rows and not has_spaces else "free_text"
    return "many_categories" if distinct > MAX_LEVELS else None


def is_sampling_weight(name: str, values: Floats) -> bool:
    """Return whether a column looks like survey or sampling weights, by its name and values.

    A plain "weight" counts only if its mean is 1, as it is usually a body weight.
    """
    words = words_of(name)
    if _SAMPLING_WEIGHT.fullmatch(words.replace(" ", "")):
        return bool(
            (values > 0).any() and not (values < 0).any() and not np.isin(values, (0, 1)).all()
        )
    return words in ("weight", "wt", "wgt", "w") and bool(
        abs(values.mean() - 1) < 1e-3 < values.min()
    )


def is_named_like_study_site(name: str) -> bool:
    words = words_of(name)
    return bool(_SITE_WORD.search(words)) and not is_named_like_body_site(name)


def is_named_like_body_site(name: str) -> bool:
    words = words_of(name)
    return "site" in words.split() and not _STUDY_SITE.fullmatch(words)


def may_name_patients(name: str, column: Column) -> bool:
    """Return whether a column could be a patient identifier.

    It must hold text or whole numbers, and not be named like a site or a diagnosis.
    """
    words = words_of(name)
    if _SITE_WORD.search(words) or _CLINICAL_CODE.search(words):
        return False
    return column.kind == "text" or column.is_whole()


def stems_of(identifier: Column) -> Column:
    """Return identifiers such as S01_1, S01_2, S02_1 without their last number."""
    return Column("text", identifier.text().str.replace(r"[-_./ ][A-Za-z]{0,5}\d{1,3}$", ""))
