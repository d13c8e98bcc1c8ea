"""What a run records about the code that produced it."""

import subprocess
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from bench.plan.plan import Plan

_ALWAYS_USED = ("bench", "numpy", "scipy", "sklearn")


class GitState(NamedTuple):
    """The state of a git repository. Both fields are None outside one."""

    commit: str | None = None
    dirty: bool | None = None


@dataclass(frozen=True)
class Provenance:
    """A run's tag, and the code and packages that it used."""

    versions: Mapping[str, str]
    tag: str | None = None
    git: GitState = field(default_factory=GitState)
    sources: Mapping[str, bytes] = field(default_factory=dict)  # The user's modules, by name.


def provenance_of(plan: Plan, tag: str | None) -> Provenance:
    """Collect the provenance of a run that is about to start."""
    plan.code.note_used(_families(plan))
    suite, sources = plan.suite, plan.code.used_sources()
    explainers = ["shap"] if suite.explain and "shap" in suite.explain.methods else []
    files = [Path(suite.origin.source), *(Path(source.path) for source in sources.values())]
    return Provenance(
        plan.code.used_versions(*_ALWAYS_USED, *explainers),
        tag,
        git_state(suite.origin.folder, filter(Path.is_file, files)),
        {name: source.text for name, source in sources.items()},
    )


def _families(plan: Plan) -> set[str]:
    """Return the names of the kinds of model and preparation step that the run will fit."""
    configs = {config for board in plan.boards for config in board.runnable}
    members = {member for config in configs for member in (*config.members, config.final) if member}
    pipelines = (pipeline for member in members for pipeline in member.candidates)
    return {setting.family for each in pipelines for setting in (*each.steps, each.model)}


def git_state(folder: Path, files: Iterable[Path]) -> GitState:
    """Return the state of the repository that holds a folder.

    It is dirty if a tracked file has changed, or if one of `files` is in it but not tracked. Other
    untracked files, such as reports, do not count.
    """

    def git(*words: str) -> list[str]:
        command = ["git", "--no-optional-locks", "--literal-pathspecs", *words]
        done = subprocess.run(command, cwd=folder, capture_output=True, check=True)
        return done.stdout.decode(errors="surrogateescape").splitlines()

    try:
        root, commit = git("rev-parse", "--show-toplevel", "HEAD")
        inside = [str(file) for file in map(Path.resolve, files) if file.is_relative_to(root)]
        changed = git("status", "--porcelain", "--untracked-files=no")
        untracked = git("ls-files", "--others", "--", *inside) if inside else []
    except (OSError, subprocess.CalledProcessError):  # There is no git, repository or commit.
        return GitState()
    return GitState(commit, bool(changed or untracked))
