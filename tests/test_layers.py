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


def anchors(page):
    """Return the anchors that GitHub gives a page's headings."""
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links_between_pages_lead_somewhere():
    for page in [*PACKAGE.parent.glob("*.md"), *DOCS.glob("*.md")]:
        for link in re.findall(r"\]\((?!https?:)([^)]+)", page.read_text(encoding="utf-8")):
            path, _, anchor = link.partition("#")
            target = page.parent / path if path else page
            assert target.exists(), (page.name, link)
            assert not anchor or anchor in anchors(target), (page.name, link)


def test_a_run_with_stored_fits_imports_no_model_library(study):
    suite = study.write(matrix={"resampler": "smote"}, models={"knn": {"tune": {"p": [1, 2]}}})
    assert study.command("run", suite).returncode == 0
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPROFILEIMPORTTIME", "1")
        again = study.command("run", suite)
    assert "0 fits computed" in again.stderr and " bench.runner" in again.stderr
    assert not re.search(r"\| +(sklearn|scipy|imblearn)$", again.stderr, re.M)


def strings_in(path):
    """Yield a module's string literals, without its docstrings."""
    tree = ast.parse(path.read_bytes())
    docstrings = {node.value for node in ast.walk(tree) if isinstance(node, ast.Expr)}
    for node in ast.walk(tree):
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            yield from [] if node in docstrings else [node.value]


def test_only_the_warehouse_and_the_results_hold_sql():
    # These evaluate the expressions in a suite, and keep the fit store in SQLite.
    others = ("data/", "engine/store.py")
    sql = re.compile(r"\b(SELECT|FROM|WHERE|JOIN) |(GROUP|ORDER) BY|IS (NOT )?NULL")
    for path in PACKAGE.rglob("*.py"):
        name = path.relative_to(PACKAGE).as_posix()
        if not name.startswith(("warehouse/", "results/", *others)):
            assert not list(filter(sql.search, strings_in(path))), name


def test_later_layers_call_no_method_that_takes_sql():
    takes_sql = re.compile(r"board\.(select\w*|column|(data_)?condition)\b|\bReader\b|\bamong\(")
    for layer in LAYERS[LAYERS.index("results") + 1 :]:
        for path in (PACKAGE / layer).rglob("*.py"):
            assert not takes_sql.search(path.read_text(encoding="utf-8")), path


def test_no_view_tells_the_kind_of_outcome_from_other_columns():
    guess = re.compile(r"\b(classes|positive|horizons) IS (NOT )?NULL|\boutcome (=|<>|IN) \(?'")
    for path in (PACKAGE / "warehouse/sql").rglob("*.sql"):
        assert not guess.search(path.read_text(encoding="utf-8")), path
