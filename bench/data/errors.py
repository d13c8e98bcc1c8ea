"""The errors raised in reading a data set, and the limits on its size."""

from collections.abc import Iterable

from bench.data.fixes import Fix
from bench.errors import BenchError

MAX_BYTES = 4_000_000_000
MAX_WORKBOOK_BYTES = 200_000_000
MAX_SHEET_CELLS = 100_000_000
MAX_COLUMNS = 25_000
MAX_CELLS = 500_000_000


class DataError(BenchError):
    """An error in a data set. `key` is the suite's key at fault, or "" for the file itself.

    The message gives the cause, and anything that only the user can decide. A change to the suite
    is never spelled out in it, but given as a `Fix`, which is printed after the message.
    """

    def __init__(self, message: str, key: str = "", *fixes: Fix) -> None:
        super().__init__(message, key, *fixes)
        self.message, self.key, self.fixes = message, key, fixes

    def __str__(self) -> str:
        return " ".join([self.message, *map(str, self.fixes)])

    @property
    def safe_fix(self) -> Fix | None:
        """Return the fix that `bench init` may apply without asking, if there is one."""
        return next((fix for fix in self.fixes if fix.is_safe), None)


class Absent(BenchError):
    """A data set's file is not on this machine. The message says how to get it."""


def check_shape(rows: int, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise DataError(
            f"{columns:,} columns are over the limit of {MAX_COLUMNS:,}. "
            "Give each patient a row, and keep only the columns you need."
        )
    if rows * columns > MAX_CELLS:
        raise DataError(
            f"{rows * columns:,} cells are over the limit of {MAX_CELLS:,}. "
            "Keep only the rows and columns you need."
        )


def quoted(names: Iterable[str], most: int = 6) -> str:
    shown = [f'"{name if len(name) <= 60 else name[:57] + "..."}"' for name in names]
    more = f" and {len(shown) - most:,} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + more
