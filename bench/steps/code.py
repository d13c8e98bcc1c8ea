"""What a step's key says of its code, and the user's modules that it needs."""

import sys
import sysconfig
from dataclasses import dataclass, field, is_dataclass
from functools import partial
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from typing import Any
from uuid import uuid4

import numpy as np

from bench.arrays import digest
from bench.fingerprint import (
    LIBRARIES,
    Code,
    fingerprint,
    library_version,
    parse,
    reached,
    with_parents,
)
from bench.memo import Memo
from bench.reads.state import OwnStep, Read, is_unchanged

_INSTALL_FOLDERS = {"site-packages", "dist-packages"}


@dataclass(frozen=True)
class Source:
    """A user's module, as it was when the run was planned."""

    path: str
    text: bytes


def versions() -> dict[str, str]:
    libraries = {names[-1]: library_version(package) for package, names in LIBRARIES.items()}
    return {"python": sys.version.split()[0], **libraries}


@dataclass
class Fingerprinter:
    """A run's describer of values for keys, which collects the user's modules that they need."""

    folders: tuple[str, ...]
    sources: dict[str, Source] = field(default_factory=dict)
    _code: dict[str, Code] = field(default_factory=dict)
    _epochs: dict[str, str] = field(default_factory=dict)
    _this_run: str = field(default_factory=lambda: uuid4().hex)

    def describe(self, value: Any, modules: set[str]) -> Any:
        """Return a stand-in whose repr is the same in any process, and add to `modules`."""
        if isinstance(value, np.generic):
            return value.item()
        if value is None or isinstance(value, bool | int | float | str):
            return value
        describe = partial(self.describe, modules=modules)
        if isinstance(value, list | tuple):
            return [describe(item) for item in value]
        if isinstance(value, dict):
            return sorted((repr(name), describe(item)) for name, item in value.items())
        if isinstance(value, np.ndarray) and value.dtype != object:
            return digest(value)
        if hasattr(value, "get_params") and not isinstance(value, type) and _clones_unfitted(value):
            return describe([type(value), value.get_params(deep=False)])
        if isinstance(value, partial):
            return describe([value.func, value.args, value.keywords])
        module, name = getattr(value, "__module__", None) or "", getattr(value, "__qualname__", "<")
        is_ours = module.startswith("bench.")
        if is_ours and is_dataclass(value) and not isinstance(value, type):
            return describe([type(value), vars(value)])
        if is_ours or (module != "__main__" and _is_importable(value, module)):
            modules.add(module)
            return [module, name]
        modules.add("__main__")
        return [self._this_run, id(value)]

    def stamp(self, modules: set[str]) -> dict[str, str]:
        """Return a digest of each module, and of each that their text imports."""
        ours = {name: fingerprint(name) for name in modules if name.startswith("bench.")}
        others = (each for name in modules - ours.keys() for each in with_parents(name))
        return dict(sorted({**ours, **reached(others, self._read)}.items()))

    def own_step(self, title: str, modules: set[str], memo: Memo) -> OwnStep | None:
        """Return a step's record of user code, or None if it runs only the known libraries."""
        own = {name for name in modules if name.partition(".")[0] not in LIBRARIES}
        if not own:
            return None
        sent = frozenset(self.stamp(own).keys() & self.sources.keys())
        name = digest("reads", title, sorted(own))
        if name not in self._epochs:
            # The fit store writes these records, each before the first result that needs it.
            records: dict[str, set[Read]] = memo(name, dict, lambda _: False)
            valid = (
                epoch
                for epoch, reads in reversed(records.items())
                if all(is_unchanged(read, self.folders) for read in reads)
            )
            self._epochs[name] = next(valid, self._this_run)
        packages = {module.partition(".")[0] for module in (*own, *sent)} - sys.stdlib_module_names
        return OwnStep(name, self._epochs[name], frozenset(packages - {"__main__"}), sent)

    def _read(self, name: str) -> Code:
        if name in LIBRARIES:
            return Code(library_version(name))
        if name not in self._code:
            self._code[name] = self._read_source(name)
        return self._code[name]

    def _read_source(self, name: str) -> Code:
        """Read a module of the user's. Any other is recorded when a fit imports it."""
        package = name.partition(".")[0]
        is_known = package in LIBRARIES or package in sys.stdlib_module_names
        spec = None if is_known or package == "__main__" else self._find(name)
        path = Path(spec.origin or "") if spec else Path()
        if spec is None or path.suffix != ".py" or _is_installed(path):
            return Code("")
        self.sources[name] = source = Source(str(path), path.read_bytes())
        try:
            return parse(source.text, spec.parent or "")
        except (SyntaxError, ValueError):
            return Code(digest(source.text))  # Importing it will report the mistake.

    def _find(self, name: str) -> ModuleSpec | None:
        parent = name.rpartition(".")[0]
        if not parent:
            PathFinder.invalidate_caches()
            return PathFinder.find_spec(name, [*self.folders, *sys.path])
        above = self._find(parent)
        if above is None or above.submodule_search_locations is None:
            return None
        spec = PathFinder.find_spec(name.rpartition(".")[2], [*above.submodule_search_locations])
        if spec:
            spec.name = name
        return spec


def _clones_unfitted(estimator: Any) -> bool:
    """Return whether a clone drops the fitted state, which parameters do not describe."""
    clone = getattr(type(estimator), "__sklearn_clone__", None)
    return clone is None or clone.__qualname__.startswith("BaseEstimator.")


def _is_importable(value: Any, module: str) -> bool:
    found: Any = sys.modules.get(module)
    for word in getattr(value, "__qualname__", "<").split("."):
        found = getattr(found, word, None)
    return found is value


def _is_installed(path: Path) -> bool:
    in_stdlib = path.is_relative_to(sysconfig.get_path("stdlib"))
    return in_stdlib or not _INSTALL_FOLDERS.isdisjoint(path.parts)
