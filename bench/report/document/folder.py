"""Puts a report's files in a folder, and replaces only what an earlier report wrote."""

import errno
import os
from collections.abc import Iterable, Mapping
from contextlib import ExitStack, suppress
from hashlib import sha256
from pathlib import Path

from bench.errors import BenchError, RunError
from bench.report.document.text import listed

RECORD = ".bench-report"  # A fingerprint of each file written, so that edits can be noticed.
SUBFOLDERS = ("figures", "tables")
DOCUMENTS = (".md", ".html", ".docx")


def save(folder: Path, files: Mapping[str, bytes]) -> None:
    """Replace the folder's report with these files, either whole or not at all."""
    for path in [folder, *(folder / name for name in SUBFOLDERS)]:
        if path.exists() and not path.is_dir():
            raise BenchError(f"{path} is a file, and the report needs a folder. Use --out.")
    record = folder / RECORD
    recorded = set(record.read_text(errors="replace").split()) if record.exists() else set()
    fresh = {_fingerprint(name, content) for name, content in files.items()}

    present = {name for name in files if (folder / name).exists()}
    present |= {f"{sub}/{path.name}" for sub in SUBFOLDERS for path in (folder / sub).glob("*")}
    present |= {path.name for path in folder.glob("*") if path.suffix in DOCUMENTS}
    ours = {name for name in present if _is_one_of(folder, name, recorded | fresh)}
    if in_the_way := sorted(present.intersection(files) - ours):
        raise BenchError(
            f"{folder}: the report would replace {listed(in_the_way)}, which bench report did not "
            "write or which has been edited since. Nothing was written. Move what you want to "
            "keep, or choose another folder with --out."
        )

    obsolete = dict.fromkeys(ours.difference(files))
    # Record the old and the new files first, so that an interrupted report can be written again.
    changes = {RECORD: _lines(recorded | fresh), **files, **obsolete}
    _replace_together({folder / name: content for name, content in changes.items()})
    with suppress(RunError):  # The new report is complete, and the longer record does no harm.
        _replace_together({record: _lines(fresh)})


def _is_one_of(folder: Path, name: str, fingerprints: set[str]) -> bool:
    path = folder / name
    return path.is_file() and _fingerprint(name, path.read_bytes()) in fingerprints


def _fingerprint(name: str, content: bytes) -> str:
    # Git may change line ends on checkout, which is no edit.
    return sha256(name.encode() + content.replace(b"\r\n", b"\n")).hexdigest()[:16]


def _lines(fingerprints: Iterable[str]) -> bytes:
    return "".join(f"{fingerprint}\n" for fingerprint in sorted(fingerprints)).encode()


def _replace_together(changes: Mapping[Path, bytes | None]) -> None:
    """Give each file its new content, or delete it for None. After an error, none has changed.

    All content is written before any file is touched, so a full disk is noticed in time.
    """
    written = {path: content for path, content in changes.items() if content is not None}
    try:
        with ExitStack() as undo:
            for path, content in written.items():
                path.parent.mkdir(parents=True, exist_ok=True)
                undo.callback(_beside(path, "new").unlink, missing_ok=True)
                _beside(path, "new").write_bytes(content)
            for path in changes:
                if path.exists():
                    path.replace(_beside(path, "old"))
                    undo.callback(_beside(path, "old").replace, path)
                if path in written:
                    undo.callback(path.unlink, missing_ok=True)
                    _beside(path, "new").replace(path)
            undo.pop_all()
    except OSError as error:
        is_full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        fix = "Free some space" if is_full else "Check that it is writable and open in no program"
        raise RunError(
            f"Cannot write {path}: {error.strerror}. Any earlier report in that folder is "
            f"unchanged. {fix}, or choose another folder with --out."
        ) from None
    for path in changes:
        _beside(path, "old").unlink(missing_ok=True)


def _beside(path: Path, version: str) -> Path:
    """Return a hidden name for a file's old or new version, in the same folder."""
    # Not in a temporary folder: on Windows a file would keep that folder's owner-only access.
    return path.with_name(f".{path.name}.{os.getpid()}.{version}")
