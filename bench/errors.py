"""The errors and warnings that users see, and helpers for writing their messages."""

import os
import re
import shlex
from collections.abc import Iterable
from difflib import get_close_matches
from typing import Any

MAX_NAMES_LISTED = 20


class BenchError(Exception):
    """Bad input. The message names the cause and the fix, and is shown without a traceback."""

    exit_status = 2


class RunError(BenchError):
    """The input was fine, but the run could not be carried out."""

    exit_status = 1


class SuiteError(BenchError):
    """An error at one key of a suite. It is shown as "file: key: message"."""

    def __init__(self, source: str, key: str, message: str) -> None:
        super().__init__(source, key, message)
        self.source, self.key, self.message = source, key, message

    def __str__(self) -> str:
        return ": ".join(part for part in (self.source, self.key, self.message) if part)


class SuiteErrors(SuiteError):
    """Several errors of one suite. Each is printed in its own paragraph."""

    def __init__(self, *errors: BenchError) -> None:
        paragraphs = [f"{len(errors)} things stop this suite.", *map(str, errors)]
        super().__init__("", "", "\n\n".join(paragraphs))
        self.args = self.errors = errors


def combined(errors: Iterable[BenchError]) -> BenchError:
    """Return one error that reports each of these once."""
    distinct = {
        str(each): each
        for error in errors
        for each in (error.errors if isinstance(error, SuiteErrors) else [error])
    }
    return SuiteErrors(*distinct.values()) if len(distinct) > 1 else distinct.popitem()[1]


class UnusableFit(Exception):
    """A fit failed for a reason that we can explain. Users see the message alone, in full."""


class UnusableRows(UnusableFit):
    """A model cannot predict some rows.

    `rows` is a mask of those rows, and `reason` says what is wrong with any one of them.
    """

    def __init__(self, message: str, rows: Any, reason: str) -> None:
        super().__init__(message)
        self.rows, self.reason = rows, reason


class FitWarning(UserWarning):
    """A warning of our own about a fit. Users see all of its message, without the class's name."""


def counted(count: int, noun: str) -> str:
    """Return a count with its noun, such as "1 row" or "1,200 rows"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def shell_word(text: object) -> str:
    """Quote a word of a suggested command for the user's shell."""
    if os.name != "nt":
        return shlex.quote(str(text))
    return str(text) if re.fullmatch(r"[\w.:/\\-]+", str(text)) else f'"{text}"'


def suggest(name: str, valid: Iterable[str]) -> str:
    """Return a sentence that offers the nearest valid name, or else lists the valid ones."""
    names = {candidate.casefold(): candidate for candidate in valid}
    if nearest := get_close_matches(name.casefold(), names, n=1):
        return f'Did you mean "{names[nearest[0]]}"?'
    if not names:
        return "There are none to choose from."
    listed = ", ".join(list(names.values())[:MAX_NAMES_LISTED])
    return f"Choose from: {listed}{', ...' if len(names) > MAX_NAMES_LISTED else '.'}"
