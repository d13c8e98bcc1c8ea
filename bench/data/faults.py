"""What goes wrong in reading a data set, and the limits on its size."""

from collections.abc import Iterable
from typing import Any

from bench.errors import BenchError

MOST_BYTES = 4_000_000_000
MOST_WORKBOOK_BYTES = 200_000_000
MOST_SHEET_CELLS = 100_000_000
MOST_COLUMNS = 25_000
MOST_CELLS = 500_000_000


class DataError(BenchError):
    """A fault that one key of the data set is about. No key stands for the file itself."""

    def __init__(self, message: str, key: str = "", cure: Any = None, why: str = "") -> None:
        super().__init__(message)
        self.key = key
        # A safe value for the key, where there is one. `bench init` writes it, with `why` as its
        # comment. A list or a table is added to what the key already holds.
        self.cure, self.why = cure, why


class Absent(BenchError):
    """A data set's file is not on this machine. The message says how to get it."""


def check_shape(rows: int, columns: int) -> None:
    if columns > MOST_COLUMNS:
        raise DataError(
            f"{columns:,} columns are over the limit of {MOST_COLUMNS:,}. "
            "Give each patient a row, and keep only the columns you need."
        )
    if rows * columns > MOST_CELLS:
        raise DataError(
            f"{rows * columns:,} cells are over the limit of {MOST_CELLS:,}. "
            "Keep only the rows and columns you need."
        )


def quoted(names: Iterable[str], most: int = 6) -> str:
    shown = [f'"{name if len(name) <= 60 else name[:57] + "..."}"' for name in names]
    more = f" and {len(shown) - most:,} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + more
