"""Hashes of source code and library versions, so that cached results expire when those change.

A fingerprint is made from syntax trees, so comments, docstrings and layout do not affect it.
"""

import ast
import json
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache
from importlib.metadata import PackageNotFoundError, packages_distributions, version
from pathlib import Path
from typing import NamedTuple

from bench.arrays import digest
from bench.folders import cache_folder

# The import name of each library that is not one model's, and its names on PyPI.
CORE_LIBRARIES = {
    "bench": ("foldbench",),
    "numpy": ("numpy",),
    "scipy": ("scipy",),
    "sklearn": ("scikit-learn",),
    "imblearn": ("imbalanced-learn",),
    "shap": ("shap",),
}
# Imports of these are not followed. Keys hold what they produce (a table, a split, a catalogue
# entry), or they only move results about.
_NOT_FOLLOWED = (
    "bench.data", "bench.suite", "bench.plan", "bench.steps.catalogue", "bench.steps.code",
    "bench.engine", "bench.errors", "bench.fingerprint", "bench.memo", "bench.file_tracking",
)  # fmt: skip
_ROOT = Path(__file__).parent.parent
_PARSER = digest(sys.version, Path(__file__).read_bytes())


class Code(NamedTuple):
    """The hash of one module's own code, and the names of the modules that it imports."""

    digest: str
    imports: frozenset[str] = frozenset()


@cache
def fingerprint(*names: str) -> str:
    """Hash these modules or packages of foldbench, with all the code and libraries they import."""
    modules = [module for name in names for module in _modules_of(name)]
    return digest(sorted(reached(modules, _own_code).items()))


def reached(modules: Iterable[str], read: Callable[[str], Code]) -> dict[str, str]:
    """Follow the imports from these modules, and return the hash of each module that is found."""
    found, waiting = {}, set(modules)
    while waiting:
        name = waiting.pop()
        found[name], imports = read(name)
        waiting |= imports - found.keys()
    return {name: value for name, value in found.items() if value}


def parse(text: bytes, package: str) -> Code:
    """Hash a module's source and list its imports. Relative ones start from `package`."""
    imports: set[str] = set()
    # The tree in one flat list, which takes a third of the time of `ast.dump`.
    items: list[object] = [ast.parse(text)]
    words: list[object] = []
    for item in items:
        if isinstance(item, ast.AST):
            words.append(type(item).__name__)
            items += [getattr(item, name) for name in item._fields]
            if isinstance(item, ast.Import):
                imports.update(alias.name for alias in item.names)
            elif isinstance(item, ast.ImportFrom):
                base = package.rsplit(".", item.level - 1)[0] if item.level else ""
                origin = ".".join(filter(None, (base, item.module)))
                imports.update(f"{origin}.{alias.name}" for alias in item.names if origin)
        elif isinstance(item, list):
            kept = [x for x in item if not (type(x) is ast.Expr and type(x.value) is ast.Constant)]
            words.append(len(kept))
            items += kept
        else:
            words.append(item)
    return Code(digest(words), frozenset(each for name in imports for each in with_parents(name)))


def with_parents(module: str) -> list[str]:
    """Return a module's name and those of its packages: "a.b" gives "a" and "a.b"."""
    words = module.split(".")
    return [".".join(words[:count]) for count in range(1, len(words) + 1)]


@cache
def package_version(package: str, distributions: tuple[str, ...] = ()) -> str:
    """Return the installed version of a package, given its import name and any names on PyPI."""
    for distribution in distributions or _distributions().get(package, [package]):
        with suppress(PackageNotFoundError):
            return version(distribution)
    return "absent"


def distribution_name(package: str) -> str:
    """Return the name on PyPI of the package that is imported by this name."""
    return _distributions().get(package, [package])[0]


_distributions = cache(packages_distributions)


def _modules_of(name: str) -> list[str]:
    """Return the names of all modules in a package of ours, or just the name of a module."""
    files = _ROOT.joinpath(*name.split(".")).rglob("*.py") if name.startswith("bench") else ()
    inside = [".".join(file.relative_to(_ROOT).with_suffix("").parts) for file in files]
    if not inside and not _own_code(name).digest:
        raise ModuleNotFoundError(name)
    return [module.removesuffix(".__init__") for module in inside] or [name]


@cache
def _own_code(name: str) -> Code:
    """Read a module of foldbench. For a modelling library, the version stands for the code."""
    if not name.startswith("bench."):
        is_library = name in CORE_LIBRARIES and name != "bench"
        return Code(package_version(name, CORE_LIBRARIES[name]) if is_library else "")
    path = _ROOT.joinpath(*name.split("."))
    for file in (path.with_suffix(".py"), path / "__init__.py"):
        if file.is_file():
            own, imports = _parse_once(file, ".".join(file.parent.relative_to(_ROOT).parts))
            followed = (x for x in imports if set(with_parents(x)).isdisjoint(_NOT_FOLLOWED))
            return Code(own, frozenset(followed))
    return Code("")


def _parse_once(file: Path, package: str) -> Code:
    """Parse a module, and cache the result by its text. Parsing them all takes 0.15 s a run."""
    text = file.read_bytes()
    kept = cache_folder() / "fingerprints" / digest(_PARSER, package, text)
    with suppress(OSError, ValueError):
        own, *imports = json.loads(kept.read_bytes())
        return Code(own, frozenset(imports))
    code = parse(text, package)
    with suppress(OSError):
        kept.parent.mkdir(parents=True, exist_ok=True)
        kept.write_text(json.dumps([code.digest, *code.imports]), encoding="ascii")
    return code
