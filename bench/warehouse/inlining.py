"""Inlines SQL macros into the macros that call them.

DuckDB looks for a macro's own calls only in the database in use, so `study.t_cdf(2, 4)` on an
attached file would not find `beta_cdf`.
"""

import re
from collections.abc import Mapping

_HEAD = re.compile(r"\(([\w, ]*)\) AS\s")


def inlined(body: str, macros: Mapping[str, str]) -> str:
    """Replace each macro call in the SQL `body` with that macro's own expression.

    `body` and the values of `macros` are the text after a macro's name in CREATE MACRO. They must
    hold no string literal, as the replacement is textual.
    """
    code = re.sub("--.*", "", body)
    call = re.compile(rf"\b({'|'.join(macros)})\(")
    while found := call.search(code):
        arguments, end = _arguments(code, found.end())
        code = f"{code[: found.start()]}({_applied(macros[found[1]], arguments)}){code[end:]}"
    return code


def _applied(body: str, arguments: list[str]) -> str:
    _, parameters, expression = _HEAD.split(re.sub("--.*", "", body), maxsplit=1)
    given = dict(zip(re.findall(r"\w+", parameters), arguments, strict=False))
    return re.sub(
        r"\w+",
        lambda word: f"({given[word[0]]})" if word[0] in given else word[0],
        expression.strip().removesuffix(";"),
    )


def _arguments(code: str, start: int) -> tuple[list[str], int]:
    """Return a SQL call's arguments, which begin at `start`, and the position after the call."""
    arguments, depth = [""], 0
    for at, character in enumerate(code[start:], start):
        depth += (character in "([") - (character in ")]")
        if depth < 0:
            return arguments, at + 1
        if character == "," and depth == 0:
            arguments.append("")
        else:
            arguments[-1] += character
    raise ValueError(f"a bracket is not closed in {code}")
