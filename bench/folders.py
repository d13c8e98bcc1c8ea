"""Finds the user's cache folder, and keeps files that hold patients' rows out of git."""

import os
import re
from pathlib import Path

_HEADING = b"# Added by foldbench: these hold patients' rows."


def make_private_folder(folder: Path) -> None:
    """Make a folder that only its owner can open, and whose contents git ignores."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    _ignore(folder, b"*")


def ignore_in_git(*files: Path) -> None:
    """Add each file to the .gitignore in its folder, and create that folder if needed."""
    for file in files:
        file.parent.mkdir(parents=True, exist_ok=True)
        # A new .gitignore hides itself, but not a repository's main one, which the user will edit.
        if not any((file.parent / name).exists() for name in (".gitignore", ".git")):
            _ignore(file.parent, b"/.gitignore")
        name = re.sub(rb"[\\*?\[ ]", rb"\\\g<0>", os.fsencode(file.name))
        _ignore(file.parent, b"/" + re.sub(rb"[\r\n]", b"?", name))


def _ignore(folder: Path, pattern: bytes) -> None:
    file = folder / ".gitignore"
    text = file.read_bytes() if file.exists() else b""
    lines = text.splitlines()
    if pattern not in lines:
        missing = [line for line in (_HEADING, pattern) if line not in lines]
        with file.open("ab") as out:
            if text and not text.endswith(b"\n"):
                out.write(b"\n")
            out.writelines(line + b"\n" for line in missing)


def cache_folder() -> Path:
    """Return foldbench's folder in the user's cache."""
    from platformdirs import user_cache_path

    return user_cache_path("foldbench", appauthor=False)
