"""An argument parser that never drops the value of a repeated option."""

import argparse
from typing import Any


class ArgumentParser(argparse.ArgumentParser):
    """A parser that collects a repeated list option, and refuses any other repeated value."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self.register("action", None, _StoreOnce)  # The action of an option that names none.


class _StoreOnce(argparse.Action):
    def __call__(
        self,
        parser: argparse.ArgumentParser,
        namespace: argparse.Namespace,
        values: Any,
        option_string: str | None = None,
    ) -> None:
        given = vars(namespace).setdefault("given_options", set())
        if self.dest in given:
            if self.nargs not in ("+", "*"):
                raise argparse.ArgumentError(self, "takes one value, but was given more than once")
            values = [*getattr(namespace, self.dest), *values]
        given.add(self.dest)
        setattr(namespace, self.dest, values)
