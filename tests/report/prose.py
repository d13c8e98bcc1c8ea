"""Checks every number in a manuscript's sentences and captions against SQL on the views.

A claim is a phrase with a `{}` for each number, and the query that gives those numbers. In it, `@`
stands for a word and `…` for any words. Whatever number no claim covers fails the test, so a new
sentence needs a claim here.
"""

import re

import duckdb
import pytest

SPELLED = "no one two three four five six seven eight nine".split()  # noqa: SIM905
NUMBER = rf"(−?\d[\d,]*(?:\.\d+)?%?|\b(?:{'|'.join(SPELLED[1:])})\b)"
CI = "{} (95% CI {} to {}"
# The numbers that are no results: references, conventions and versions.
FIXED = (
    r"(Table|Figure) S?\d+|\[[\d,]+\]|95% (CI|confidence|prediction)|per 1,000|above 1"
    r"|excluded [01]\.|two-sided|(under|fewer than) 5|threshold of (50%|0\.5)"
    r"|15% of its maximum|\d+\.\d+\.\d+|of one class"
    r"|is one data set|each one's|Rank 1 is|foldbench [\d.]+"
)
JARGON = re.compile(
    r"config|\w \+ \w|(?<!\bp) = |\w\.(csv|md|toml|xlsx|docx)\b|[0-9a-f]{12}|SHA-256|[a-z]_[a-z]",
    re.I,
)


def prose(markdown):
    """Return the manuscript's text, without its tables' cells, images and references."""
    lines = markdown.split("## References")[0].replace("\\", "").splitlines()
    return " ".join(line for line in lines if not line.startswith(("|", "![")))


def words(markdown):
    return len(re.sub(r"(?m)^\|.*", "", markdown.split("## References")[0]).split())


def equals(text, value):
    """Return whether a value, rounded as the text is, reads as the text does."""
    if text.lower() in SPELLED:
        return SPELLED.index(text.lower()) == value
    digits = text.rstrip("%").replace(",", "").replace("−", "-")
    scaled = 100 * value if text.endswith("%") else value
    return float(digits) == pytest.approx(scaled, abs=0.5001 / 10 ** len(digits.partition(".")[2]))


def unchecked(markdown, warehouse, claims):
    """Check the claims, and return the numbers that none of them covers."""
    text, covered = prose(markdown).replace("p < 0.001", "p = 0.000"), []
    with duckdb.connect(warehouse, read_only=True) as connection:
        for phrase, query in claims:
            pattern = re.escape(phrase).replace(r"\{\}", NUMBER).replace("…", "[^.]*?")
            pattern = pattern.replace("@", r"\w+")
            for match in re.finditer(pattern, text):
                row = connection.sql(query).fetchall()[0]
                pairs = zip(match.groups(), row, strict=True)
                assert all(equals(*pair) for pair in pairs), (match[0], row)
                covered += [match.span(k + 1) for k in range(len(row))]
    covered += [match.span() for match in re.finditer(FIXED, text)]
    return [
        text[max(match.start() - 40, 0) : match.end() + 20]
        for match in re.finditer(rf"(?<![\w.]){NUMBER}", text)
        if not any(start <= match.start() < end for start, end in covered)
    ]


def scores(config, validation, *metrics):
    parts = (
        f"(SELECT estimate, ci_low, ci_high FROM scores WHERE config = '{config}' AND validation = "
        f"'{validation}' AND metric = '{metric}' ORDER BY horizon LIMIT 1)"
        for metric in metrics
    )
    return f"FROM {', '.join(parts)}"
