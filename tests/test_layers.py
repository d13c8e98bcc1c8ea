import ast
import re
from pathlib import Path

import pytest

import bench
from bench.cli.main import COMMANDS

PACKAGE = Path(bench.__file__).parent
DOCS = PACKAGE.parent / "docs"
TABLE = (DOCS / "architecture.md").read_text(encoding="utf-8").partition("## A run")[0]
LAYERS = [
    name for row in re.findall(r"^\| (`.*?) \|", TABLE, re.M) for name in re.findall(r"\w+", row)
]


def layers_imported(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


def test_imports_point_one_way_as_the_architecture_guide_says():
    for path in PACKAGE.rglob("*.py"):
        layer = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        if not layer.startswith("__"):
            used = {
                name.split(".")[1] for name in layers_imported(path) if name.startswith("bench.")
            }
            assert used <= set(LAYERS[: LAYERS.index(layer) + 1]), path


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_is_documented(command):
    assert any(f"bench {command}" in page.read_text(encoding="utf-8") for page in DOCS.glob("*.md"))


def test_links_between_pages_lead_somewhere():
    for page in [PACKAGE.parent / "README.md", *DOCS.glob("*.md")]:
        for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text(encoding="utf-8")):
            assert (page.parent / target).exists(), (page.name, target)


def test_a_run_with_stored_fits_imports_no_model_library(study):
    suite = study.write(matrix={"resampler": "smote"}, models={"knn": {"tune": {"p": [1, 2]}}})
    assert study.command("run", suite).returncode == 0
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPROFILEIMPORTTIME", "1")
        again = study.command("run", suite)
    assert "0 fits computed" in again.stderr and " bench.runner" in again.stderr
    assert not re.search(r"\| +(sklearn|scipy|imblearn)$", again.stderr, re.M)
