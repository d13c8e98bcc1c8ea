"""What code a step depends on, so that a change to that code changes the keys of its fits."""

import ast
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from importlib.machinery import ModuleSpec, PathFinder
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any
from uuid import uuid4

import numpy as np

from bench.arrays import digest

# Each library's package, and the distributions that can provide it.
LIBRARIES = {
    "bench": ("foldbench",),
    "numpy": ("numpy",),
    "scipy": ("scipy",),
    "sklearn": ("scikit-learn",),
    "imblearn": ("imbalanced-learn",),
    "xgboost": ("xgboost-cpu", "xgboost"),
    "lightgbm": ("lightgbm",),
    "catboost": ("catboost",),
    "shap": ("shap",),
}
_INSTALL_FOLDERS = {"site-packages", "dist-packages"}


@dataclass(frozen=True)
class Source:
    """A user's module, as it was when the run was planned."""

    path: str
    text: bytes


@cache
def library_version(package: str) -> str:
    for distribution in LIBRARIES[package]:
        try:
            return version(distribution)
        except PackageNotFoundError:
            continue
    return "absent"


def versions() -> dict[str, str]:
    libraries = {names[-1]: library_version(package) for package, names in LIBRARIES.items()}
    return {"python": sys.version.split()[0], **libraries}


@cache
def harness_stamp() -> str:
    """Covers what every fit runs through: our own steps, and the libraries below them."""
    package = Path(__file__).parent
    files = [*sorted(package.glob("*.py")), package.parent / "engine" / "fitting.py"]
    libraries = [library_version(name) for name in ("numpy", "scipy", "sklearn")]
    return digest(*libraries, *(file.read_bytes() for file in files))


@dataclass
class Fingerprinter:
    """Describes values for keys, and collects the user's modules that they need. One a run."""

    folders: tuple[str, ...]
    sources: dict[str, Source] = field(default_factory=dict)
    _imports: dict[str, tuple[str, set[str]]] = field(default_factory=dict)
    _stamps: dict[str, str] = field(default_factory=dict)
    _this_run: str = field(default_factory=lambda: uuid4().hex)

    def describe(self, value: Any) -> Any:
        """A stand-in for `value` whose repr is the same in any process."""
        if isinstance(value, np.generic):
            return value.item()
        if value is None or isinstance(value, bool | int | float | str):
            return value
        if isinstance(value, list | tuple):
            return [self.describe(item) for item in value]
        if isinstance(value, dict):
            return sorted((repr(name), self.describe(item)) for name, item in value.items())
        if isinstance(value, np.ndarray) and value.dtype != object:
            return digest(value)
        if hasattr(value, "get_params") and not isinstance(value, type) and _clones_blank(value):
            return [self.describe(type(value)), self.describe(value.get_params(deep=False))]
        module, name = getattr(value, "__module__", ""), getattr(value, "__qualname__", "<")
        if module in sys.modules and module != "__main__" and _is_named(value, module, name):
            return [module, name, self.stamp(module)]
        return [self._this_run, id(value)]

    def stamp(self, module: str) -> str:
        """A digest of a module and of all that it imports."""
        if module not in self._stamps:
            reached: dict[str, str] = {}
            waiting = set(_with_parents(module))
            while waiting:
                name = waiting.pop()
                if name not in self._imports:
                    self._imports[name] = self._read(name)
                reached[name], imported = self._imports[name]
                waiting |= imported - reached.keys()
            self._stamps[module] = digest(sorted(reached.items()))
        return self._stamps[module]

    def _read(self, name: str) -> tuple[str, set[str]]:
        package = name.partition(".")[0]
        if package in LIBRARIES:
            return library_version(package), set()
        spec = None if package in sys.stdlib_module_names else self._find(name)
        if spec is None:
            # What only an import hook can find, such as an editable install, may be any code.
            hooked = name == package and package not in sys.stdlib_module_names
            return (self._hooked(name) if hooked else ""), set()
        if spec.origin is None:
            return "", set()
        path = Path(spec.origin)
        if path.suffix != ".py" or _is_installed(path):
            return (_file_stamps(spec) if name == package or path.suffix != ".py" else ""), set()
        text = path.read_bytes()
        self.sources[name] = Source(str(path), text)
        imported, dynamic = _imported_by(text, spec)
        return digest(text, self._this_run if dynamic else ""), imported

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

    def _hooked(self, name: str) -> str:
        for finder in sys.meta_path:
            if spec := finder.find_spec(name, None):
                return _file_stamps(spec)
        return self._this_run if name in sys.modules else "absent"


def _clones_blank(estimator: Any) -> bool:
    """False for one that keeps its fitted state, which its parameters do not describe."""
    clone = getattr(type(estimator), "__sklearn_clone__", None)
    return clone is None or clone.__qualname__.startswith("BaseEstimator.")


def _is_named(value: Any, module: str, name: str) -> bool:
    found: Any = sys.modules[module]
    for word in name.split("."):
        found = getattr(found, word, None)
    return found is value


def _is_installed(path: Path) -> bool:
    return bool(_INSTALL_FOLDERS & set(path.parts)) or path.is_relative_to(
        sysconfig.get_path("stdlib")
    )


def _file_stamps(spec: ModuleSpec) -> str:
    """An installed package is too large to read, so sizes and times stand for its text."""
    folders = spec.submodule_search_locations or []
    files = [Path(spec.origin)] if spec.origin and spec.has_location else []
    files += [file for folder in folders for file in sorted(Path(folder).rglob("*.py"))]
    return digest([(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files])


def _with_parents(module: str) -> Iterator[str]:
    words = module.split(".")
    return (".".join(words[:count]) for count in range(1, len(words) + 1))


def _imported_by(text: bytes, spec: ModuleSpec) -> tuple[set[str], bool]:
    """The modules that the text names, and whether it loads others that it does not name."""
    try:
        nodes: Iterable[ast.AST] = ast.walk(ast.parse(text))
    except (SyntaxError, ValueError):
        return set(), False  # Importing it will report the mistake.
    names, dynamic = set(), False
    package = (spec.parent or "").split(".")
    for node in nodes:
        if isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            base = package[: len(package) - node.level + 1] if node.level else []
            origin = ".".join(word for word in (*base, node.module) if word)
            names |= {f"{origin}.{alias.name}" for alias in node.names if origin}
        elif isinstance(node, ast.Call):
            called = getattr(node.func, "attr", None) or getattr(node.func, "id", None)
            dynamic |= called in {"import_module", "__import__", "exec", "exec_module", "run_path"}
    return {module for name in names for module in _with_parents(name)}, dynamic
