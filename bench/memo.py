"""The interface for caching slow, repeatable work between runs. The fit store implements it."""

from collections.abc import Callable
from functools import partial
from typing import Protocol, TypeVar

T = TypeVar("T")


class Memo(Protocol):
    """A cache that computes a value only if its key is new."""

    def __call__(
        self, key: str, compute: Callable[[], T], /, cache_if: Callable[[T], bool] | None = None
    ) -> T:
        """Return the key's cached value, or else compute it.

        A computed value is cached, unless `cache_if` returns False for it.
        """


def no_memo(key: str, compute: Callable[[], T], /, cache_if: object = None) -> T:
    """Compute the value without any cache."""
    return compute()


class RemoteCall(partial[T]):
    """A picklable call that needs scikit-learn.

    The fit store has a worker run it, so that the main process is spared that slow import.
    """
