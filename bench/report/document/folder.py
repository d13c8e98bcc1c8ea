"""Puts a report's files in a folder, and replaces only what an earlier report wrote."""

import os
from collections.abc import Iterable, Mapping
from hashlib import sha256
from pathlib import Path

from bench.errors import BenchError
from bench.report.document.text import listed

RECORD = ".bench-report"  # A fingerprint of each file written, so that edits can be noticed.
SUBFOLDERS = ("figures", "tables")
DOCUMENTS = (".md", ".html", ".docx")


def save(folder: Path, files: Mapping[str, bytes]) -> None:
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

    for name in SUBFOLDERS:
        (folder / name).mkdir(parents=True, exist_ok=True)
    # Until the end, both reports are on record, so an interrupted one can be written again.
    _replace(folder, {RECORD: _lines(recorded | fresh), **files})
    for name in ours.difference(files):
        (folder / name).unlink()
    _replace(folder, {RECORD: _lines(fresh)})


def _is_one_of(folder: Path, name: str, fingerprints: set[str]) -> bool:
    path = folder / name
    return path.is_file() and _fingerprint(name, path.read_bytes()) in fingerprints


def _fingerprint(name: str, content: bytes) -> str:
    # Git may change line ends on checkout, which is no edit.
    return sha256(name.encode() + content.replace(b"\r\n", b"\n")).hexdigest()[:16]


def _lines(fingerprints: Iterable[str]) -> bytes:
    return "".join(f"{fingerprint}\n" for fingerprint in sorted(fingerprints)).encode()


def _replace(folder: Path, files: Mapping[str, bytes]) -> None:
    # Not in a temporary folder: on Windows a file would keep that folder's owner-only access.
    draft = folder / f"{RECORD}-{os.getpid()}"
    try:
        for name, content in files.items():
            draft.write_bytes(content)
            draft.replace(folder / name)
    finally:
        draft.unlink(missing_ok=True)
