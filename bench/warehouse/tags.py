"""Tags are names that users give to runs. A tag serves wherever a run's id does."""

import re

from bench.errors import BenchError

RunName = int | str  # A run's id, or its tag.

_TAG = re.compile(r"\w[\w.+/:=-]{0,59}")


def check_tag(tag: object) -> None:
    """Refuse a tag that could be taken for a run's id or for an option, or that needs quotes."""
    if not isinstance(tag, str) or not _TAG.fullmatch(tag):
        raise BenchError(
            f'"{tag}" cannot be a tag. Use up to 60 letters, digits and the signs _ . + - / : =, '
            "and start with a letter or a digit."
        )
    if tag.isdecimal():
        raise BenchError(f'The tag "{tag}" would be taken for a run\'s id. Use "v{tag}" instead.')


def id_or_tag(text: str) -> RunName:
    """Read a run's name as it is typed on the command line."""
    return int(text) if text.isdecimal() else text
