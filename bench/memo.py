"""How slow, repeatable work is remembered between runs."""

from collections.abc import Callable
from functools import partial
from typing import Protocol, TypeVar

T = TypeVar("T")


class Memo(Protocol):
    def __call__(
        self, key: str, compute: Callable[[], T], /, cache_if: Callable[[T], bool] | None = None
    ) -> T:
        """Return the key's value. Compute it if need be, and keep it unless `cache_if` is false."""


def no_memo(key: str, compute: Callable[[], T], /, cache_if: object = None) -> T:
    return compute()


class RemoteCall(partial[T]):
    """Picklable work that needs scikit-learn. A worker, which has imported it, may do it."""
