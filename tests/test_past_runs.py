"""Tags, provenance and `bench diff`, on real runs of a user's own model."""

import hashlib
import json
import shutil
import subprocess
from importlib.metadata import version

import pytest

import bench
from bench.cli.main import main
from bench.warehouse.provenance import git_state
from tests.study import Study
from tests.warehouse.factory import build, make_table

pytestmark = pytest.mark.skipif(not shutil.which("git"), reason="needs git")

MODULE = """import helper, chardet
from sklearn.linear_model import LogisticRegression

class Mine(LogisticRegression):
    def fit(self, X, y):
        return super().fit(X * {}, y)
"""


def git(folder, *words):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
    done = subprocess.run(["git", *identity, *words], cwd=folder, capture_output=True, check=True)
    return done.stdout.decode().strip()


def commit_all(folder):
    for words in (["init"], ["add", "."], ["commit", "-m", "Start"]):
        git(folder, *words)
    return git(folder, "rev-parse", "HEAD")


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    study = Study(tmp_path_factory.mktemp("past"))
    (study.folder / "helper.py").write_text("")
    (study.folder / "mine.py").write_text(MODULE.format("1"))
    keys = {"models": {"mine": {"use": "mine:Mine"}, "unused": {"use": "catboost"}}}
    suite = study.write(matrix={"model": ["mine", "knn"]}, **keys)
    study.commit = commit_all(study.folder)
    for tag in ("v1", "v2"):
        words = ["run", str(suite), "--tag", tag, "--jobs=1", f"--warehouse={study.warehouse}"]
        assert main(words) == 0
        (study.folder / "mine.py").write_text(MODULE.format("(X > 0)"))
        study.write(matrix={"model": ["mine", "knn", "naive_bayes"]}, **keys)
    return study


@pytest.fixture
def command(study, capsys):
    def run(*words, status=0, path=study.warehouse):
        assert main([*words, f"--warehouse={path}"]) == status
        return "".join(capsys.readouterr())

    return run


def test_a_run_records_its_tag_its_commit_and_its_code(study):
    past = bench.open(study.warehouse)
    found = past.runs.select("tag", "git_commit", "git_dirty").rows()
    assert found == [("v1", study.commit, False), ("v2", study.commit, True)]
    text = (study.folder / "mine.py").read_bytes()
    sources = past.run("v2").view("sources").select("module", "sha256", "text").rows()
    assert sources[1:] == [("mine", hashlib.sha256(text).hexdigest(), text.decode())]
    assert sources[0][0] == "helper"


def test_versions_are_those_of_the_packages_that_the_run_used(study):
    versions = dict(
        bench.open(study.warehouse)
        .sql("SELECT unnest(map_keys(versions)), unnest(map_values(versions)) FROM runs")
        .rows()
    )
    assert {*versions} == {"python", "foldbench", "numpy", "scipy", "scikit-learn", "chardet"}
    assert versions["chardet"] == version("chardet")


def test_only_untracked_code_of_the_run_makes_a_commit_dirty(tmp_path):
    assert git_state(tmp_path, []) == (None, None)
    (tmp_path / "suite.toml").touch()
    commit = commit_all(tmp_path)
    (tmp_path / "new.py").touch()
    assert git_state(tmp_path, [tmp_path / "suite.toml", tmp_path.parent / "x.py"]) == (
        commit,
        False,
    )
    assert git_state(tmp_path, [tmp_path / "new.py"]) == (commit, True)


@pytest.mark.parametrize(
    "words",
    ["leaderboard --run {}", "compare mine knn --run {}", "compare mine --run 2 --against-run {}"],
)
def test_a_tag_serves_as_the_runs_id(command, words):
    assert command(*words.format("v1").split()) == command(*words.format(1).split())


def test_a_tag_is_checked_before_anything_runs(study, command):
    assert 'Use "v7"' in command("run", "suite.toml", "--tag", "7", status=2)
    assert "cannot be a tag" in command("run", "suite.toml", "--tag", "a b", status=2)
    assert "Did you mean" in command("leaderboard", "--run", "v11", status=2)


def test_a_repeated_tag_names_its_latest_run_and_deletes_none(tmp_path, command, caplog):
    path = tmp_path / "bench.duckdb"
    for name, tag in [("a", "paper"), ("b", "paper"), ("b", "a")]:
        build(path, {"knn": 0.8}, name=name, tag=tag)
    past = bench.open(path)
    assert past.run("paper").run_id == 2 and "Runs 1 and 2 have the tag" in caplog.text
    assert [past.run("a").run_id, past.run("a", tag="paper").run_id] == [1, 1]
    assert past.run(tag="a").run_id == 3
    assert "one at a time" in command("runs", "--delete", "paper", status=2, path=path)
    assert "Deleted run 3" in command("runs", "--delete", "a", path=path)


def test_a_diff_shows_what_changed_and_nothing_else(study, command):
    past = bench.open(study.warehouse)
    found = past.diff("v1", "v2")
    assert found.select("section", "name").rows() == [
        ("suite", "suite"),
        ("code", "git commit"),
        ("code", "mine"),
        ("scores", "mine"),
        ("scores", "naive_bayes"),
    ]
    before, after = (past.run(n).leaderboard.filter(config="mine")["estimate"][0] for n in (1, 2))
    assert found["difference"][3] == pytest.approx(after - before)
    assert json.loads(command("diff", "v1", "v2", "--format=json")) == found.to_dicts()
    assert "+        return super().fit(X * (X > 0), y)" in command("diff", "v1", "v2")
    assert past.diff(1, 1).is_empty()


def test_a_diff_takes_no_difference_of_scores_on_other_rows(tmp_path, command):
    path = tmp_path / "bench.duckdb"
    for rows in (200, 150):
        build(path, {"knn": 0.8}, table=make_table(rows=rows))
    found = bench.open(path).diff(1, 2)
    assert found.filter(name="rows").select("a", "b").rows() == [("200", "150")]
    assert found.filter(section="scores").height and found["difference"].is_null().all()
    assert "not paired" in command("diff", "1", "2", path=path)
