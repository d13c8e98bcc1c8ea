"""What the value labels of an SPSS, Stata or SAS column say about its codes."""

import re
from collections.abc import Collection, Mapping

_NO_VALUE = re.compile(
    r"\W*((system|user|data|value)[ -])?missing\b(?! [a-z]{3})\W*.*|missing (value|data)s?"
    r"|not (asked|answered|recorded|reported|stated|available|collected)|no (answer|response|data)"
    r"|fehlend(er wert)?|keine angabe",
    re.IGNORECASE,
)
# Among categories these may be one more. Among measurements they are no amount.
_NO_AMOUNT = re.compile(
    r"\W*(missing|unknown|not known|(don['’]?t|do not) know|dk|refus(ed|al)|declined|skipped"
    r"|not (applicable|done|measured|tested|assessed|sure)|inapplicable|prefer not|unbekannt)\b.*",
    re.IGNORECASE,
)
_MOST_ANCHORS = 3  # A scale may have labels at its ends and in its middle.


def labels_missing(labels: Mapping[str, str], measured: bool) -> list[str]:
    """Return the codes whose label says that there is no value."""
    return [
        code
        for code, label in labels.items()
        if _NO_VALUE.fullmatch(label) or (measured and _NO_AMOUNT.fullmatch(label))
    ]


def names_categories(labelled: Collection[str], seen: Collection[str]) -> bool:
    """Return whether numeric codes are categories, rather than a scale with a few labels."""
    bare = [float(code) for code in set(seen) - set(labelled)]
    if not bare:
        return bool(seen)
    anchors = [float(code) for code in labelled]
    if len(bare) >= len(anchors):
        return False
    return len(anchors) > _MOST_ANCHORS or not any(min(anchors) < x < max(anchors) for x in bare)
