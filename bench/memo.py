"""How slow, repeatable work is remembered between runs."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

T = TypeVar("T")


class Memo(Protocol):
    def __call__(
        self, key: str, compute: Callable[[], T], /, lasts: Callable[[T], bool] | None = None
    ) -> T:
        """A value for which `lasts` is false is computed again next time."""


def no_memo(key: str, compute: Callable[[], T], /, lasts: object = None) -> T:
    return compute()


@dataclass(frozen=True)
class RemoteCall(Generic[T]):
    """Picklable work that needs scikit-learn. A worker, which has imported it, may do it."""

    work: Callable[[], T]

    def __call__(self) -> T:
        return self.work()
