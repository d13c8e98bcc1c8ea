"""A model's default search space: the hyperparameters that `tune = "auto"` tries.

The candidates are few, because the inner folds of a small table cannot tell many apart. They are
regularised, because tuning by AUC would not notice overconfident risks.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

LARGE_ROWS = 1500
LONG_ROWS = 10_000
WIDE_COLUMNS = 100

Candidate = dict[str, Any]
Values = Sequence[tuple[Any, ...]]


@dataclass(frozen=True)
class SearchSpace:
    """The hyperparameter candidates that tuning tries, each as a tuple of values for `names`.

    The first candidate wins a tie. The number of trees or neighbours may be a list of sizes to try.
    """

    names: tuple[str, ...]
    small: Values  # Used unless one of the next two applies.
    large: Values = ()  # For a table of `LARGE_ROWS` or more.
    wide: Values = ()  # For a smaller table of `WIDE_COLUMNS` or more.
    fixed: Mapping[str, Any] = field(default_factory=dict)  # The same in every candidate.
    # Given the candidates and the table's rows, returns those that can be used.
    restrict: Callable[[list[Candidate], int], list[Candidate]] | None = None

    def candidates(self, rows: int, columns: int, size_name: str = "") -> list[Candidate]:
        """Return the hyperparameter sets to try on data of this many rows and columns.

        `size_name` is the hyperparameter for the number of trees. Above `LONG_ROWS` rows, twice the
        largest number is tried too.
        """
        candidates = []
        for values in self._values(rows, columns):
            candidate = dict(zip(self.names, values, strict=True)) | dict(self.fixed)
            if isinstance(candidate.get(size_name), list):
                sizes = candidate.pop(size_name)
                sizes = [*sizes, 2 * sizes[-1]] if rows > LONG_ROWS else sizes
                candidates += [candidate | {size_name: size} for size in sizes]
            else:
                candidates.append(candidate)
        return self.restrict(candidates, rows) if self.restrict else candidates

    def _values(self, rows: int, columns: int) -> Values:
        if rows >= LARGE_ROWS:
            return self.large or self.small
        if columns >= WIDE_COLUMNS:
            return self.wide or self.small
        return self.small
