"""How slow, repeatable work is remembered between runs."""

from collections.abc import Callable
from typing import Protocol, TypeVar

T = TypeVar("T")


class Memo(Protocol):
    def __call__(self, key: str, compute: Callable[[], T], /) -> T: ...


def no_memo(key: str, compute: Callable[[], T], /) -> T:
    return compute()
