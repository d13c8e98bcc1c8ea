"""The user's cache folder, and the files with patients' rows that git must ignore."""

import os
import re
from pathlib import Path

_HEADING = b"# Added by foldbench: these hold patients' rows."


def make_private_folder(folder: Path) -> None:
    """Make a folder that is ours alone. Only its owner may open it, and git ignores all of it."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    _ignore(folder, b"*")


def ignore_in_git(*files: Path) -> None:
    """Make each file's folder, and name the file in its .gitignore. Nothing else is hidden."""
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
            out.write(b"\n" * (text[-1:] not in b"\n") + b"\n".join(missing) + b"\n")


def cache_folder() -> Path:
    """Return foldbench's folder in the user's cache."""
    from platformdirs import user_cache_path

    return user_cache_path("foldbench", appauthor=False)
