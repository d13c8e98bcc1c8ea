"""The levels of a category that are bands of a number, or grades of a familiar scale."""

import re
from collections.abc import Sequence

_NUMBER = r"\d+(?:\.\d+)?"
_BAND = re.compile(rf"[<>]=? ?{_NUMBER}|[≤≥] ?{_NUMBER}|{_NUMBER} ?(?:[-–] ?{_NUMBER}|\+)")
_SCALES = (
    ("none", "mild", "moderate", "severe"),
    ("low", "medium", "intermediate", "moderate", "high"),
    ("excellent", "very good", "good", "fair", "poor"),
    ("never", "former", "current"),
)


def is_band(level: str) -> bool:
    return bool(_BAND.fullmatch(level))


def is_grade(level: str) -> bool:
    return any(level.lower() in scale for scale in _SCALES)


def as_band(level: str) -> str:
    """Set a band as print does, as in "≤20" or "20–40". Any other level stays as it is."""
    if not is_band(level):
        return level
    return level.replace("<=", "≤").replace(">=", "≥").replace("-", "–").replace(" ", "")


def in_natural_order(levels: Sequence[str]) -> list[str]:
    """Put bands and grades in their order. An order that is not alphabetical was meant."""
    if list(levels) == sorted(levels):
        if all(map(is_band, levels)):
            return sorted(levels, key=_lower_end)
        for scale in _SCALES:
            if {level.lower() for level in levels} <= {*scale}:
                return sorted(levels, key=lambda level: scale.index(level.lower()))
    return list(levels)


def _lower_end(band: str) -> tuple[float, bool]:
    return float(re.findall(_NUMBER, band)[0]), band[0] not in "<≤"
