import errno
import os
from itertools import count
from pathlib import Path

import pytest

from bench.errors import BenchError
from bench.report.document.folder import save

FIRST = {"README.md": b"one\n", "figures/old.png": b"old", "tables/a.csv": b"a"}
SECOND = {"README.md": b"two\n", "tables/a.csv": b"a"}


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.name[0] != ".")
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def test_a_new_report_replaces_the_old_and_keeps_the_users_files(tmp_path):
    save(tmp_path, FIRST)
    mine = {"notes.md": b"mine", "figures/copy.png": b"old"}
    for name, content in mine.items():
        (tmp_path / name).write_bytes(content)
    save(tmp_path, SECOND)
    assert contents(tmp_path) == SECOND | mine


def test_an_edited_figure_outlives_its_report(tmp_path):
    save(tmp_path, FIRST)
    (tmp_path / "figures/old.png").write_bytes(b"retouched")
    save(tmp_path, SECOND)
    assert contents(tmp_path) == SECOND | {"figures/old.png": b"retouched"}


@pytest.mark.parametrize("after_a_report", [False, True])
def test_a_users_readme_is_refused_and_nothing_changes(tmp_path, after_a_report):
    if after_a_report:
        save(tmp_path, FIRST)
    (tmp_path / "README.md").write_text("my own words")
    before = contents(tmp_path)
    with pytest.raises(BenchError, match=r"README\.md.*--out"):
        save(tmp_path, SECOND)
    assert contents(tmp_path) == before


def test_line_ends_changed_by_git_are_no_edit(tmp_path):
    save(tmp_path, FIRST)
    (tmp_path / "README.md").write_bytes(b"one\r\n")
    save(tmp_path, SECOND)
    assert contents(tmp_path) == SECOND


def test_a_file_in_place_of_the_folder_is_refused(tmp_path):
    (tmp_path / "out").write_text("mine")
    with pytest.raises(BenchError, match="needs a folder"):
        save(tmp_path / "out", FIRST)


def test_a_document_that_the_new_report_lacks_is_removed(tmp_path):
    save(tmp_path, FIRST | {"tripod-ai.md": b"of another run"})
    save(tmp_path, SECOND)
    assert contents(tmp_path) == SECOND


@pytest.mark.parametrize("operation", ["write_bytes", "replace"])
@pytest.mark.parametrize("error", [OSError(errno.ENOSPC, "No space left"), KeyboardInterrupt()])
def test_a_failure_at_any_step_leaves_one_whole_report(tmp_path, monkeypatch, operation, error):
    second = SECOND | {"tables/a.csv": b"b", "figures/new.png": b"new"}
    original, outcomes = getattr(Path, operation), []
    for failing in range(12):
        folder, calls = tmp_path / str(failing), count()
        save(folder, FIRST)

        def fail_once(*args, calls=calls, failing=failing):
            if next(calls) == failing:
                raise error
            return original(*args)

        with monkeypatch.context() as patch:
            patch.setattr(Path, operation, fail_once)
            try:
                save(folder, second)
                assert contents(folder) == second
            except BenchError as failure:
                assert str(failure).startswith(f"Cannot write {folder}{os.sep}")
                assert "No space left" in str(failure)
                assert contents(folder) == FIRST
            except KeyboardInterrupt:
                assert contents(folder) in (FIRST, second)
        outcomes.append(contents(folder))
        assert [path.name for path in folder.rglob(".*")] == [".bench-report"]
        save(folder, second)
        assert contents(folder) == second
    assert (outcomes[0], outcomes[-1]) == (FIRST, second)
