"""A report's blocks as a Word file: plain A4 pages, with Word's own styles and tables."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from io import BytesIO
from math import ceil
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

import docx as python_docx
from docx.document import Document
from docx.enum.section import WD_ORIENT
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import OxmlElement, parse_xml
from docx.oxml.ns import nsdecls, qn
from docx.shared import Cm, Emu, Length, Pt, RGBColor

from bench.report.document.blocks import (
    Block,
    Bullets,
    Captioned,
    Heading,
    Listing,
    Paragraph,
    Picture,
    References,
)
from bench.report.document.tables import (
    BEFORE_BRACKET,
    GAP,
    PAGE_LINE,
    Indented,
    Strong,
    Tabular,
    flush_right,
    layout,
    least_room,
    printed_width,
    shown,
)
from bench.report.document.text import printable

WIDTH, LANDSCAPE_WIDTH, TALLEST_FIGURE = Cm(16.6), Cm(25.3), Cm(21)
TABLE_TYPE, MIN_UPRIGHT_TYPE = 9, 8  # In points.
MAX_UNBROKEN_ROWS = 30  # A longer table may run over the end of a page.
UNDATED = (1980, 1, 1, 0, 0, 0)  # The same report has the same bytes.

# Each paragraph style's size, and the space before and after it, in points.
_STYLES = {
    "Normal": (11, 0, 8), "Title": (18, 0, 12), "Heading 1": (13, 16, 6), "Heading 2": (11, 12, 4),
    "Caption": (10, 8, 6), "Table Text": (TABLE_TYPE, 1, 1), "Table Note": (8.5, 4, 10),
}  # fmt: skip
_RULED_TABLE = f"""<w:style {nsdecls("w")} w:type="table" w:customStyle="1" w:styleId="Ruled">
<w:name w:val="Ruled"/><w:basedOn w:val="TableNormal"/>
<w:tblPr>
  <w:tblBorders><w:top w:val="single" w:sz="8"/><w:bottom w:val="single" w:sz="8"/></w:tblBorders>
  <w:tblCellMar><w:left w:w="100" w:type="dxa"/><w:right w:w="50" w:type="dxa"/></w:tblCellMar>
</w:tblPr>
<w:tblStylePr w:type="firstRow"><w:tcPr>
  <w:tcBorders><w:bottom w:val="single" w:sz="4"/></w:tcBorders><w:vAlign w:val="bottom"/>
</w:tcPr></w:tblStylePr></w:style>"""


def docx(blocks: Sequence[Block], images: Mapping[str, bytes]) -> bytes:
    document = _blank()
    for block in blocks:
        match block:
            case Heading():
                document.add_heading(printable(block.text), block.level - 1)
            case Paragraph():
                line = document.add_paragraph()
                if block.lead:
                    line.add_run(f"{block.lead} ", "Strong")
                line.add_run(printable(block.text))
            case Bullets():
                for item in block.items:
                    document.add_paragraph(printable(item), "List Bullet")
            case References():
                for work in block.works:
                    document.add_paragraph(printable(work), "List Number")
            case Picture():
                _add_figure(document, block, images[block.name])
            case Listing():
                _add_listing(document, block)
    document.save(dated := BytesIO())
    with ZipFile(dated) as source, ZipFile(undated := BytesIO(), "w") as archive:
        for name in source.namelist():
            archive.writestr(ZipInfo(name, UNDATED), source.read(name), ZIP_DEFLATED)
    return undated.getvalue()


def _blank() -> Document:
    document = python_docx.Document()
    about = document.core_properties
    about.author = about.comments = ""
    about.created = about.modified = datetime(*UNDATED)
    page = document.sections[0]
    page.page_width, page.page_height = Cm(21), Cm(29.7)
    page.left_margin = page.right_margin = Emu((page.page_width - WIDTH) // 2)
    footer = page.footer.paragraphs[0]
    footer.alignment = WD_ALIGN_PARAGRAPH.CENTER
    footer._p.append(OxmlElement("w:fldSimple", {qn("w:instr"): "PAGE"}))

    styles = document.styles
    styles.element.append(parse_xml(_RULED_TABLE))
    for name, (size, before, after) in _STYLES.items():
        if name not in styles:
            styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH).base_style = styles["Normal"]
        style = styles[name]
        style.element.remove_all("w:rPr")  # The template's colours and theme fonts.
        font, spacing = style.font, style.paragraph_format
        font.name, font.size, font.color.rgb = "Times New Roman", Pt(size), RGBColor(0, 0, 0)
        font.bold = name.startswith(("Title", "Heading"))
        spacing.space_before, spacing.space_after = Pt(before), Pt(after)
        spacing.line_spacing = 1.15 if name == "Normal" else 1
    styles["Title"].element.pPr.remove_all("w:pBdr")
    return document


def _add_caption(document: Document, block: Captioned, words: str) -> None:
    caption = document.add_paragraph(style="Caption")
    caption.add_run(f"{block.label}. ", "Strong")
    caption.add_run(printable(words))
    caption.paragraph_format.keep_together = True
    caption.paragraph_format.keep_with_next = isinstance(block, Listing)


def _add_figure(document: Document, picture: Picture, png: bytes) -> None:
    line = document.add_paragraph()
    line.alignment, line.paragraph_format.keep_with_next = WD_ALIGN_PARAGRAPH.CENTER, True
    line.paragraph_format.space_before, line.paragraph_format.space_after = Pt(12), Pt(0)
    shape = line.add_run().add_picture(BytesIO(png))
    scale = min(1, WIDTH / shape.width, TALLEST_FIGURE / shape.height)
    shape.width, shape.height = Emu(int(scale * shape.width)), Emu(int(scale * shape.height))
    shape._inline.docPr.set("descr", printable(picture.description))
    _add_caption(document, picture, f"{picture.caption} {picture.note}".strip())


def _add_listing(document: Document, listing: Listing) -> None:
    """Add a table whole: in smaller type if it is a little too wide, or else in landscape."""
    rows = listing.preview or listing.rows
    table = listing.shown(rows)
    is_upright = least_room(table) * MIN_UPRIGHT_TYPE <= PAGE_LINE * TABLE_TYPE
    if not is_upright:
        _turn_page(document)
    _add_caption(document, listing, listing.caption)
    _add_table(document, table, WIDTH if is_upright else LANDSCAPE_WIDTH)
    rest = f" All {len(listing.rows):,} rows are in the table's CSV file."
    note = listing.note + rest if len(rows) < len(listing.rows) else listing.note
    document.add_paragraph(printable(note.strip()), "Table Note")
    if not is_upright:
        _turn_page(document)


def _turn_page(document: Document) -> None:
    """Start a new page, in landscape if the last was upright and the other way round."""
    page = document.add_section()
    is_upright = page.orientation == WD_ORIENT.PORTRAIT
    page.orientation = WD_ORIENT.LANDSCAPE if is_upright else WD_ORIENT.PORTRAIT
    page.page_width, page.page_height = page.page_height, page.page_width


def _add_table(document: Document, part: Tabular, across: Length) -> None:
    rows, right = [list(map(Strong, part.columns)), *part.rows], flush_right(part)
    usual = PAGE_LINE * across / WIDTH  # The characters across the page in the usual type.
    room = max(usual, least_room(part) + len(GAP))
    size = Pt(int(2 * TABLE_TYPE * usual / room) / 2) if room > usual else None
    widths = layout(part, ceil(room))
    characters = [width + len(GAP) for width in widths]
    total = min(across, 1.25 * across * sum(characters) / room)
    table = document.add_table(0, len(characters), "Ruled")
    table.autofit = False
    for column, width in zip(table.columns, characters, strict=True):
        column.width = Emu(int(total * width / sum(characters)))
    style = document.styles["Table Text"].style_id  # Finding it by name for each cell is slow.
    # Numbers that lack room break before their brackets, in all of a column alike.
    narrow = [
        any(printed_width(shown(row[column])) > width + 0.01 for row in part.rows)
        for column, width in enumerate(widths)
    ]
    for index, values in enumerate(rows):
        row = table.add_row()
        for flag in ("w:cantSplit", "w:tblHeader")[: 1 if index else 2]:
            row._tr.get_or_add_trPr().append(OxmlElement(flag))
        for column, (cell, value) in enumerate(zip(row.cells, values, strict=True)):
            line, words = cell.paragraphs[0], printable(shown(value))
            if right[column] and (narrow[column] or printed_width(words) > widths[column] + 0.01):
                words = BEFORE_BRACKET.sub("\n", words)
            line._p.style = style
            run = line.add_run(words)
            run.bold, run.font.size = isinstance(value, Strong) or None, size
            look = line.paragraph_format
            look.alignment = WD_ALIGN_PARAGRAPH.RIGHT if right[column] else None
            look.left_indent = Pt(9) if isinstance(value, Indented) else None
            look.keep_with_next = len(rows) <= MAX_UNBROKEN_ROWS or index < 3
