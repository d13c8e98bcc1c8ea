import random
import re

import pytest
from markdown_it import MarkdownIt

from bench.report.document import text

AWKWARD = [
    "a|b", "50%_x", "<script>", "[red]", "$x$", "=1+1", "*a*", "_a_", "a__b__", "`a`", "a\\|b",
    "[a](b)", "![a](b)", "&amp;", "~~a~~", "# a", "- a", "1. a", "---", "> a", "a\\",
]  # fmt: skip


def random_names(count):
    chance = random.Random(0)
    alphabet = "ab1 |\\_*`[]()<>!&#;~$-+=.:/"
    names = ("".join(chance.choices(alphabet, k=chance.randint(1, 8))) for _ in range(count))
    return [name.strip() for name in names if name.strip()]


@pytest.mark.parametrize("template", ["{}", "## {}", "| {} |\n|---|"])
def test_markdown_renders_as_the_text_itself(template):
    parser = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    for name in AWKWARD + random_names(1500):
        tokens = parser.parse(template.format(text.markdown(name)))
        (inline,) = [token for token in tokens if token.type == "inline"]
        assert [(child.type, child.content) for child in inline.children] == [("text", name)]
        assert len(tokens) == len(parser.parse(template.format("plain"))), name


def test_markdown_leaves_usual_names_readable():
    assert text.markdown("smote + random_forest (C=0.1)") == "smote + random_forest (C=0.1)"


def test_control_characters_are_spelled_out():
    assert text.printable("a\x1b[31m\nb\u202e") == r"a\x1b[31m\nb\u202e"


def test_latex_spells_out_commands_and_symbols():
    assert text.latex(r"\x{50%_}") == r"\textbackslash{}x\{50\%\_\}"
    assert text.latex("[λ≥1]--") == r"{[}$\lambda$$\geq$1{]}-{}-"


@pytest.mark.parametrize("formula", ["=1+1", "+a", "-1+1", "@SUM(A1)", "\t=1", " =1"])
def test_a_formula_is_quoted_for_spreadsheets(formula):
    assert text.spreadsheet(formula) == f"'{formula}"


@pytest.mark.parametrize("label", ["-1", "+", "-", "-0.5", "1e-3", "a=b", ""])
def test_a_signed_label_is_no_formula(label):
    assert text.spreadsheet(label) == label


def test_file_names_are_harmless_and_distinct():
    names = {*AWKWARD, *random_names(500), "..", "../x", "A", "a", "con", "x" * 300, ""}
    files = {text.file_name(name) for name in names}
    assert len({file.lower() for file in files}) == len(names)
    assert all(re.fullmatch(r"\w[\w-]{0,70}", file) for file in files)
    assert text.file_name("heart_sites") == "heart_sites"


def test_a_long_list_of_names_is_cut_short():
    phrases = [text.listed(list("abcdef"[:count])) for count in (1, 2, 4, 6)]
    assert phrases == ["a", "a and b", "a, b, c and d", "a, b, c and 3 more"]
