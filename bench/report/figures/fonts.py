"""Finds the system's fonts for letters that DejaVu Sans lacks, such as Chinese ones."""

import logging
from collections.abc import Iterator
from contextlib import suppress
from functools import cache

from matplotlib.font_manager import FontEntry, findSystemFonts, fontManager
from matplotlib.ft2font import FT2Font

USUAL = "DejaVu Sans"
# Those that Linux, macOS and Windows have for Chinese come first, so that a name has one look.
_PREFERRED = (USUAL, "Noto Sans CJK SC", "Hiragino Sans GB", "Microsoft YaHei")

# Many such fonts have one weight only, which is no news to the user.
logging.getLogger("matplotlib.font_manager").addFilter(
    lambda record: "font weight" not in record.getMessage()
)


def families(text: str) -> list[str]:
    """Return the font families that together hold the letters of a text."""
    return list(dict.fromkeys([USUAL, *filter(None, map(_family, sorted(set(text))))]))


def missing(text: str) -> list[str]:
    """Return the letters that no font holds."""
    return [letter for letter in dict.fromkeys(text) if not _family(letter)]


def legible(text: str) -> str:
    """Return text with each letter that no font holds spelled in Latin letters, not as a box."""
    if not (lacking := missing(text)):
        return text
    from anyascii import anyascii

    return text.translate({ord(letter): anyascii(letter) for letter in lacking})


@cache
def _family(letter: str) -> str | None:
    if letter.isascii():
        return USUAL
    return next((font.name for font in _fonts() if ord(letter) in _letters(font)), None)


def _fonts() -> Iterator[FontEntry]:
    yield from _known()
    yield from _installed()


@cache
def _known() -> list[FontEntry]:
    # A "Last Resort" font has every letter, as a box.
    upright = (f for f in fontManager.ttflist if f.style == "normal" and "Resort" not in f.name)
    return sorted(upright, key=_preference)


@cache
def _installed() -> list[FontEntry]:
    """Return the fonts again, with those installed since matplotlib made its list."""
    for path in set(findSystemFonts()) - {font.fname for font in fontManager.ttflist}:
        with suppress(OSError, RuntimeError):  # Such as a font of bitmaps.
            fontManager.addfont(path)
    return _known.__wrapped__()


def _preference(font: FontEntry) -> tuple[int, bool, bool, str, str]:
    place = (*_PREFERRED, font.name).index(font.name)
    return place, font.weight != 400, "Sans" not in font.name, font.name, font.fname


@cache
def _letters(font: FontEntry) -> frozenset[int]:
    with suppress(OSError, RuntimeError):  # It may be gone since.
        return frozenset(FT2Font(font.fname, face_index=font.index).get_charmap())
    return frozenset()
