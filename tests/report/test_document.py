import re
import shutil
import subprocess
import time
from functools import partial
from html import unescape
from io import BytesIO
from zipfile import ZipFile

import docx
import numpy as np
import pytest
from markdown_it import MarkdownIt

from bench.report.document.blocks import (
    Bullets,
    Heading,
    Links,
    Listing,
    Paragraph,
    Picture,
    References,
    cite,
    ref,
)
from bench.report.document.draft import Draft
from bench.report.document.tables import (
    GAP,
    Indented,
    Numeral,
    Strong,
    Tabular,
    layout,
    parts,
)
from bench.report.document.word import LANDSCAPE_WIDTH, WIDTH
from bench.report.document.word import docx as to_word
from bench.report.figures import style
from bench.report.rows import Row, cell

AWKWARD = ["</w:t><w:br/>", '{ INCLUDETEXT "x" }', "&amp; **b** $x$", "年龄", "=1+1"]
ESTIMATE = Numeral("0.912 (0.880–0.944)")


def listing(name, names, **more):
    rows = [Row(name=each, n=index) for index, each in enumerate(names)]
    return Listing(
        name, f"Of {name}.", rows, {"Name": cell("name"), "n (<all>)": cell("n")}, **more
    )


def wide(columns):
    headings = {f"Data set {index}": lambda row: ESTIMATE for index in range(columns)}
    rows = [Row(name="hist_gradient_boosting_with_smote")]
    return Listing("wide", "Wide.", rows, {"Config": cell("name"), **headings})


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("document")
    cohort = listing("cohort", [Strong("Grade"), Indented("I"), Indented("二")], note="A note.")
    figure = Picture("poster", "A poster. It is wide.", partial(style.canvas, 3, width=9))
    short = [
        Heading(1, "Title"),
        Paragraph(f"See {figure.ref}, {cohort.ref} and {ref(Listing, 'rest')} {cite('Zed')}."),
        Heading(2, "Results"), cohort, figure, wide(12),
        Bullets([f"Again {cite('Abel', 'Zed')}."]),
        Heading(2, "References"), References(), Links({"supplement.md": "More"}),
    ]  # fmt: skip
    rest = [Heading(1, "More"), Heading(2, "Moved"), cohort, Heading(2, "Stays")]
    with Draft() as draft:
        draft.add(short, "README.md", "index.html", "manuscript.docx")
        draft.add([*rest, listing("rest", [cohort.ref])], "supplement.md", prefix="S")
        draft.save(folder)
    return folder


def read(folder, name):
    if name.endswith(".docx"):
        return "\n".join(each.text for each in docx.Document(folder / name).paragraphs)
    text = (folder / name).read_text(encoding="utf-8")
    return re.sub("<.*?>", "", MarkdownIt().render(text) if name.endswith(".md") else text)


@pytest.mark.parametrize("name", ["README.md", "index.html", "manuscript.docx"])
def test_every_format_numbers_tables_figures_and_citations_alike(folder, name):
    text = read(folder, name)
    assert "See Figure 1, Table 1 and Table S1 [1]." in text and "Again [1,2]." in text
    assert "Table 1. Of cohort." in text and "Figure 1. A poster." in text and "A note." in text
    assert re.search(r"References\s+Zed\s+Abel", text)


def test_a_heading_reads_in_html_as_it_was_written(folder):
    assert "n (<all>)" in unescape(read(folder, "index.html")).splitlines()


def test_the_supplement_repeats_nothing_and_keeps_no_empty_heading(folder):
    text = read(folder, "supplement.md")
    assert "Table S1. Of rest." in text and "| Table 1 |" in text
    assert "Of cohort" not in text and "Moved" not in text and "Stays" in text
    assert "Table 1,0" in read(folder, "tables/rest.csv")


def test_a_reference_to_nothing_is_an_error(tmp_path):
    with Draft() as draft, pytest.raises(KeyError):
        draft.add([Paragraph(ref(Picture, "absent"))], "README.md")
        draft.save(tmp_path)


def test_word_gets_its_own_headings_and_tables_and_all_fits_the_page(folder):
    document = docx.Document(folder / "manuscript.docx")
    styles = {each.text: each.style.name for each in document.paragraphs}
    assert [styles[each] for each in ("Title", "Results", "Table 1. Of cohort.")] == [
        "Title", "Heading 1", "Caption",
    ]  # fmt: skip
    cohort, whole = document.tables
    names = [each.paragraphs[0] for each in cohort.column_cells(0)]
    assert [each.text for each in names] == ["Name", "Grade", "I", "二"]
    assert names[1].runs[0].bold and names[2].paragraph_format.left_indent > 0
    assert [each.text.split() for each in whole.rows[1].cells].count(ESTIMATE.split()) == 12
    assert [page.page_width > page.page_height for page in document.sections] == [
        False,
        True,
        False,
    ]
    assert WIDTH < sum(column.width for column in whole.columns) < 1.001 * LANDSCAPE_WIDTH
    (shape,) = document.inline_shapes
    assert shape.width <= WIDTH and shape.width / shape.height == pytest.approx(3, rel=1e-3)


def test_users_text_stays_text_in_word():
    names = [*AWKWARD, "nul\0 bell\a \uffff"]
    written = to_word([Heading(1, names[-1]), Bullets(names), listing("a", names)], {})
    cells = docx.Document(BytesIO(written)).tables[0].column_cells(0)[1:]
    assert [each.text for each in cells] == [*AWKWARD, r"nul\x00 bell\x07 \uffff"]
    assert not re.search(rb"<w:(br|fld|instr)", ZipFile(BytesIO(written)).read("word/document.xml"))


def test_the_same_blocks_give_the_same_word_file_at_another_time(monkeypatch):
    blocks = [Heading(1, "Title"), listing("a", AWKWARD)]
    first = to_word(blocks, {})
    monkeypatch.setattr(time, "time", lambda: 2e9)
    assert to_word(blocks, {}) == first


@pytest.mark.parametrize("seed", range(30))
def test_the_parts_of_any_table_fit_and_lose_no_column(seed):
    chance = np.random.default_rng(seed)
    count = chance.integers(0, 20)
    row = ["name " * chance.integers(1, 20)]
    row += [[ESTIMATE, 12, "word " * 9][kind] for kind in chance.integers(3, size=count)]
    table = Tabular([f"{i} {'heading ' * chance.integers(4)}" for i in range(count + 1)], [row])
    found = list(parts(table, 80))
    assert all(
        sum(layout(part, 80)) + len(GAP) * (len(part.columns) - 1) <= 80.01 for part in found
    )
    assert {part.columns[0] for part in found} == {table.columns[0]}
    assert [name for part in found for name in part.columns[1:]] == table.columns[1:]


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_wide_nested_and_chinese_latex_tables_compile_and_fit_the_page(folder):
    (folder / "all.tex").write_text(
        r"\documentclass{article}\usepackage{booktabs,rotating}"
        r"\textwidth=16cm\textheight=23cm\begin{document}"
        r"\input{tables/cohort}\input{tables/wide}\end{document}"
    )
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "all.tex"]
    done = subprocess.run(command, cwd=folder, capture_output=True, errors="replace", text=True)
    assert done.returncode == 0 and "Overfull" not in done.stdout, done.stdout[-2000:]
