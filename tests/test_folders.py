import shutil
import subprocess

import pytest

from bench.folders import ignore_in_git, make_private_folder
from tests.warehouse.factory import build

pytestmark = pytest.mark.skipif(not shutil.which("git"), reason="needs git")


def staged(folder):
    for command in ("init -q", "add .", "ls-files -z"):
        done = subprocess.run(
            ["git", *command.split()], cwd=folder, capture_output=True, check=True
        )
    return set(done.stdout.decode().split("\0")[:-1])


def test_git_stages_the_users_queries_but_not_the_warehouse(tmp_path):
    build(tmp_path / "warehouse" / "bench.duckdb")
    make_private_folder(tmp_path / "warehouse" / "bench.duckdb.fits")
    mine = {"warehouse/queries/best.sql", "warehouse/bench.duckdb.md"}
    ours = {"bench.duckdb.wal", "bench.duckdb.waiting/run/started", "bench.duckdb.fits/store"}
    for name in [*mine, *(f"warehouse/{name}" for name in ours)]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    assert staged(tmp_path) == mine


def test_a_users_gitignore_is_added_to_once_and_a_name_is_no_pattern(tmp_path):
    (tmp_path / ".gitignore").write_text("secret.csv")
    for name in ("secret.csv", "#[ab] é.duckdb", "#a é.duckdb"):
        (tmp_path / name).touch()
    for _ in range(2):
        ignore_in_git(tmp_path / "#[ab] é.duckdb")
    assert staged(tmp_path) == {".gitignore", "#a é.duckdb"}
    assert (tmp_path / ".gitignore").read_bytes().count(b"duckdb") == 1
