"""Escapes users' text for the terminal, Markdown, LaTeX, spreadsheets and file names.

HTML is escaped by its template, and figures switch matplotlib's mathtext off. Both take text
that has been through `printable`.
"""

import re
import unicodedata
from hashlib import sha256

MAX_FILE_NAME_LENGTH = 60

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_MARKDOWN = re.compile(
    r"""[\\`*\[\]<>|~$&#@]
    | (?<![^\W_])_ | _(?![^\W_])    # Inside a word, an underscore is no emphasis.
    | :(?=//|[\w+-]+:) | (?<=www)\. # Bare links and emoji.
    | ^[-+=](?=[-+=\s]|$)           # A bullet or a rule.
    """,
    re.VERBOSE,
)
_NUMBERED_ITEM = re.compile(r"^(\d+)([.)])(?=\s|$)")
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)?([eE][-+]?\d+)?")
_WINDOWS_DEVICE = re.compile(r"con|prn|aux|nul|(com|lpt)\d")
_BEYOND_PDFLATEX = re.compile("[^\x00-\u017f–—‘’“”†‡•…‰€™]+")

_GREEK = "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ"


def _greek_command(letter: str) -> str:
    name = unicodedata.name(letter).split()[-1].lower().replace("lamda", "lambda")
    return f"$\\{name if letter.islower() else name.title()}$"


_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    # After a row's closing `\\`, these would be read as its options.
    | {character: f"{{{character}}}" for character in "[]*"}
    | {letter: _greek_command(letter) for letter in _GREEK}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "`": r"\textasciigrave{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "≥": r"$\geq$",
        "≤": r"$\leq$",
        "≈": r"$\approx$",
        "≠": r"$\neq$",
        "−": "$-$",
    }
)


def printable(text: str) -> str:
    """Return text as one line for a terminal, with control characters spelled out."""
    return _CONTROL.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def markdown(text: str) -> str:
    """Escape text for a paragraph, a heading or a table cell of GitHub's Markdown."""
    escaped = _MARKDOWN.sub(r"\\\g<0>", printable(text).strip())
    return _NUMBERED_ITEM.sub(r"\1\\\2", escaped)


def latex(text: str) -> str:
    """Escape text for LaTeX. Under pdfLaTeX, letters that it lacks are transliterated to Latin."""
    escaped = re.sub("-(?=-)", "-{}", printable(text).translate(_LATEX))
    return _BEYOND_PDFLATEX.sub(_by_engine, escaped)


def _by_engine(match: re.Match[str]) -> str:
    from anyascii import anyascii

    # Only XeLaTeX and LuaLaTeX have this command.
    return rf"\ifdefined\Umathchar {match[0]}\else {latex(anyascii(match[0]))}\fi{{}}"


def spreadsheet(text: str) -> str:
    """Escape a CSV cell so that no spreadsheet runs it. Labels such as -1 and + stay."""
    bare = text.strip()
    if bare.startswith(("=", "+", "-", "@")) and not _NUMBER.fullmatch(bare):
        return f"'{text}"
    return text


def file_name(text: str) -> str:
    """Return one harmless path component, without "--". Different texts get different names."""
    plain = re.sub(r"[^a-z0-9_]+", "-", text.lower())[:MAX_FILE_NAME_LENGTH].strip("-")
    if plain == text and plain and not _WINDOWS_DEVICE.fullmatch(plain):
        return plain
    return f"{plain}-{sha256(text.encode(errors='replace')).hexdigest()[:6]}".lstrip("-")


def listed(names: list[str], most: int = 3) -> str:
    """Join names into a phrase: "a, b and c", or "a, b, c and 4 more"."""
    if len(names) > most + 1:
        names = [*names[:most], f"{len(names) - most:,} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
