import logging
from functools import partial

import pytest
from matplotlib.font_manager import fontManager

from bench.report.document.blocks import Paragraph
from bench.report.document.draft import Draft
from bench.report.figures import fonts, style

pytestmark = pytest.mark.filterwarnings("error:Glyph .* missing")
needs_a_font = pytest.mark.skipif(bool(fonts.missing("龄")), reason="needs a Chinese font")


def chart(name):
    figure, axes = style.single(1.5, x=name)
    style.name_rows(axes, [name, "age"])
    return figure


@pytest.fixture
def only_dejavu_is_listed(monkeypatch):
    """Makes matplotlib's list of fonts older than the system's Chinese one."""
    listed = [font for font in fontManager.ttflist if "mpl-data" in font.fname]
    monkeypatch.setattr(fontManager, "ttflist", listed)
    caches = (fonts._family, fonts._known, fonts._installed)
    for cached in caches:
        cached.cache_clear()
    yield
    for cached in caches:
        cached.cache_clear()


@needs_a_font
def test_chinese_names_are_drawn_with_a_font_that_has_them(caplog):
    assert style.label("年龄") == "年龄"
    (png, pdf), (other, _) = (style.to_files(partial(chart, name)) for name in ("年龄", "性别"))
    assert png != other and b"LastResort" not in pdf  # Boxes would look alike.
    assert not [record for record in caplog.records if record.levelno >= logging.WARNING]


@needs_a_font
def test_a_font_is_found_that_was_installed_after_matplotlib(only_dejavu_is_listed):
    assert fonts.missing("年龄") == []


@needs_a_font
def test_chinese_names_wrap_by_their_width():
    assert style.label("龄" * 20, width=20).split() == 2 * ["龄" * 10]


def test_without_a_font_names_are_spelled_and_the_cure_is_given(
    only_dejavu_is_listed, monkeypatch, tmp_path, caplog
):
    monkeypatch.setattr(fonts, "findSystemFonts", list)
    assert style.to_files(partial(chart, "年龄")) == style.to_files(partial(chart, "NianLing"))
    with Draft() as draft:
        draft.add([Paragraph("年龄")], "README.md")
        draft.save(tmp_path)
    assert "年 and 龄" in caplog.text and "fonts-noto-cjk" in caplog.text
