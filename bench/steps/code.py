"""Describes a step's code and parameters, so that the cache keys of its fits change with them."""

import sys
from collections.abc import Iterable
from dataclasses import dataclass, field, is_dataclass
from functools import partial
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from typing import Any
from uuid import uuid4

import numpy as np

from bench.arrays import digest
from bench.file_tracking import OpenedFile, UserStep, is_installed
from bench.fingerprint import (
    CORE_LIBRARIES,
    Code,
    distribution_name,
    fingerprint,
    package_version,
    parse,
    reached,
    with_parents,
)
from bench.memo import Memo
from bench.steps.catalogue import REQUIREMENTS

LIBRARIES = CORE_LIBRARIES | REQUIREMENTS


@dataclass(frozen=True)
class Source:
    """A user's module, as it was when the run was planned."""

    path: str
    text: bytes


def library_version(package: str) -> str:
    """Return the installed version of a package, given the name by which it is imported."""
    return package_version(package, LIBRARIES.get(package, ()))


def versions() -> dict[str, str]:
    """Return the versions of Python and of the modelling libraries."""
    libraries = {names[-1]: library_version(package) for package, names in LIBRARIES.items()}
    return {"python": sys.version.split()[0], **libraries}


@dataclass
class Fingerprinter:
    """Describes a run's steps for their cache keys, and collects the user's source code."""

    folders: tuple[str, ...]  # Where the user's modules are looked for, before `sys.path`.
    sources: dict[str, Source] = field(default_factory=dict)
    modules_of: dict[str, set[str]] = field(default_factory=dict)  # By each setting's family.
    used_modules: set[str] = field(default_factory=set)  # For the run's provenance.
    _code: dict[str, Code] = field(default_factory=dict)
    _revisions: dict[str, str] = field(default_factory=dict)  # By the key of each user step.
    _this_run: str = field(default_factory=lambda: uuid4().hex)

    def describe(self, value: Any, modules: set[str]) -> Any:
        """Return a description of a value whose repr is the same in any process.

        The modules that define its classes and functions are added to `modules`.
        """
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
        # Code from a notebook or a function has no source to hash, so its fits last one run.
        modules.add("__main__")
        return [self._this_run, id(value)]

    def stamp(self, modules: set[str]) -> dict[str, str]:
        """Return a digest or a version for each module, and for each module that they import."""
        ours = {name: fingerprint(name) for name in modules if name.startswith("bench.")}
        others = (each for name in modules - ours.keys() for each in with_parents(name))
        return dict(sorted({**ours, **reached(others, self._read)}.items()))

    def user_step(self, title: str, modules: set[str], memo: Memo) -> UserStep | None:
        """Return the cache identity of a step that runs the user's code, or None for any other.

        The identity includes a revision. The newest stored revision is reused if none of the files
        that it opened has changed. Otherwise there is a new one, and the step is fitted again.
        """
        known = {*LIBRARIES, *sys.stdlib_module_names}
        unknown = sorted(name for name in modules if name.partition(".")[0] not in known)
        if not unknown:
            return None
        key = digest("opened files", title, unknown)
        if key not in self._revisions:
            # The fit store writes these lists. Here they are only read.
            stored: dict[str, set[OpenedFile]] = memo(key, dict, lambda _: False)
            unchanged = (
                revision
                for revision, files in reversed(stored.items())
                if all(file.is_unchanged for file in files)
            )
            self._revisions[key] = next(unchanged, self._this_run)
        return UserStep(key, self._revisions[key])

    def note_used(self, families: Iterable[str]) -> None:
        """Record the modules that these steps need, for the run's provenance.

        `families` holds the `Setting.family` hash of each step that is fitted.
        """
        self.used_modules.update(*(self.modules_of[family] for family in families))

    def used_sources(self) -> dict[str, Source]:
        """Return the user's modules that the run uses, directly or through imports."""
        return {n: self.sources[n] for n in self.stamp(self.used_modules) if n in self.sources}

    def used_versions(self, *others: str) -> dict[str, str]:
        """Return the versions of Python, of `others` and of the packages that the run imports."""
        installed = self.stamp(self.used_modules).keys() - self.sources.keys()
        found = {"python": sys.version.split()[0]}
        for package in (*others, *sorted(name.partition(".")[0] for name in installed)):
            name = LIBRARIES[package][-1] if package in LIBRARIES else distribution_name(package)
            found[name] = library_version(package)
        return {name: version for name, version in found.items() if version != "absent"}

    @property
    def has_user_steps(self) -> bool:
        return bool(self._revisions)

    def drop_fits(self, steps: Iterable[UserStep]) -> None:
        """Give these steps new cache keys, so that their cached fits are no longer reused."""
        self._revisions |= {step.key: uuid4().hex for step in steps}

    def _read(self, name: str) -> Code:
        if name in LIBRARIES:
            return Code(library_version(name))
        if name not in self._code:
            self._code[name] = self._read_source(name)
        return self._code[name]

    def _read_source(self, name: str) -> Code:
        """Read a module of the user's. For an installed package, return only its version."""
        package = name.partition(".")[0]
        is_known = package in LIBRARIES or package in sys.stdlib_module_names
        spec = None if is_known or package == "__main__" else self._find(name)
        if spec is None or spec.origin is None:
            return Code("")
        path = Path(spec.origin)
        if path.suffix != ".py" or self._is_in_installed_package(name, path):
            return Code(library_version(package))
        self.sources[name] = source = Source(str(path), path.read_bytes())
        try:
            return parse(source.text, spec.parent or "")
        except (SyntaxError, ValueError):
            return Code(digest(source.text))  # Importing it will report the mistake.

    def _is_in_installed_package(self, name: str, path: Path) -> bool:
        depth = name.count(".") + (1 if path.stem == "__init__" else 0)
        is_beside_suite = str(path.parents[depth]) in self.folders
        return is_installed(str(path)) and not is_beside_suite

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
