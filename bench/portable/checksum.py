"""The checksum by which an edit of a shared JSON file is noticed."""

import hashlib
import json
from typing import Any


def checksum(data: Any) -> str:
    """Return the SHA-256 of JSON data, whatever its layout, key order or spelling of numbers."""
    numbers_alike = json.loads(json.dumps(data), parse_int=_number, parse_float=_number)
    return hashlib.sha256(json.dumps(numbers_alike, sort_keys=True).encode()).hexdigest()


def _number(text: str) -> float:
    return float(text) + 0.0  # Some programs write -0.0 as 0.
