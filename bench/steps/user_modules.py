"""Imports a user's modules from the source text that was read when the run was planned.

The fits' keys were made from that text. So an edit during a run, stale bytecode or a worker without
the file cannot change what runs.
"""

import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib.abc import MetaPathFinder, SourceLoader
from importlib.machinery import ModuleSpec
from importlib.util import spec_from_file_location
from types import ModuleType

from bench.steps.code import Source


@dataclass(eq=False)
class _Loader(SourceLoader):
    source: Source

    def get_filename(self, fullname: str) -> str:
        return self.source.path

    def get_data(self, path: str) -> bytes:
        return self.source.text


@dataclass(frozen=True, eq=False)
class UserModules(MetaPathFinder):
    """An import finder for the user's modules. Others are looked for in `folders` too."""

    sources: Mapping[str, Source] = field(default_factory=dict)
    folders: tuple[str, ...] = ()

    def find_spec(
        self, fullname: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if source := self.sources.get(fullname):
            return spec_from_file_location(fullname, source.path, loader=_Loader(source))
        if any(name.startswith(f"{fullname}.") for name in self.sources):
            return ModuleSpec(fullname, None, is_package=True)
        return None

    def install(self) -> None:
        """Make the modules importable for the rest of this process, as a worker does."""
        sys.meta_path.insert(0, self)
        sys.path.extend(self.folders)
        sys.dont_write_bytecode = True

    @contextmanager
    def installed(self) -> Iterator[None]:
        """Make the modules importable in a block, and then put the process's own back."""
        packages = {name.partition(".")[0] for name in self.sources}

        def take_out() -> dict[str, ModuleType]:
            names = [name for name in sys.modules if name.partition(".")[0] in packages]
            return {name: sys.modules.pop(name) for name in names}

        theirs, path, bytecode = take_out(), sys.path[:], sys.dont_write_bytecode
        self.install()
        try:
            yield
        finally:
            take_out()
            sys.modules.update(theirs)
            sys.meta_path.remove(self)
            sys.path[:], sys.dont_write_bytecode = path, bytecode
