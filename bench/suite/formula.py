"""Parses a model formula in R's notation. The text is never run as code."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise

from bench.errors import counted

MAX_TERMS = 500
DEFAULT_KNOTS = 5
# Each transform and operator, with the NumPy function that computes it.
TRANSFORMS = {
    "I": "positive", "log": "log", "log2": "log2", "log10": "log10", "log1p": "log1p",
    "exp": "exp", "sqrt": "sqrt", "abs": "abs", "pmin": "minimum", "pmax": "maximum",
}  # fmt: skip
OPERATORS = {
    "<": "less", "<=": "less_equal", ">": "greater", ">=": "greater_equal", "==": "equal",
    "+": "add", "-": "subtract", "*": "multiply", "/": "divide", "^": "power",
}  # fmt: skip
_PRECEDENCE = dict.fromkeys(OPERATORS, 1) | {"+": 2, "-": 2, "*": 3, "/": 3, ":": 4, "^": 6}
_SIGN = 5  # The precedence of a leading minus.
_CLOSING = {"(": ")", "[": "]"}
_TOKEN = re.compile(
    r"""(?P<number>(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?(?![\w.]))|(?P<name>[\w.]+)"""
    r"""|(?P<quoted>`[^`]+`|"[^"]+"|'[^']+')|\*\*|[<>=]=|\S"""
)
_QUOTE = "Put `backticks` around a name that holds spaces or signs"


@dataclass(frozen=True)
class Expression:
    """A node of a formula's syntax tree."""

    kind: str  # "name", "number", "call" or "operator".
    value: str
    arguments: tuple["Expression", ...] = ()
    text: str = field(default="", compare=False)  # As it was written.

    @property
    def names(self) -> tuple[str, ...]:
        """Return the columns that the expression uses."""
        own = (self.value,) if self.kind == "name" else ()
        return (*own, *(name for argument in self.arguments for name in argument.names))


@dataclass(frozen=True)
class Variable:
    """A column or a transform of columns, which can enter the model as a spline or a category."""

    expression: Expression
    knots: int | tuple[float, ...] = ()  # How many, or where.
    as_category: bool = False
    reference: str | None = None

    @classmethod
    def named(cls, name: str) -> "Variable":
        return cls(Expression("name", name, text=name))


Term = tuple[Variable, ...]  # A product of variables.


def parse_formula(text: str) -> tuple[Term, ...]:
    """Return the terms, with interactions after main effects, or raise ValueError."""
    try:
        parser = _Parser(text.strip().removeprefix("~"))
        whole = parser.expression()
        parser.take("")
        return tuple(sorted(_terms(whole), key=len))
    except RecursionError:
        raise ValueError("the formula is too long or too deeply nested. Simplify it") from None


class _Parser:
    def __init__(self, text: str) -> None:
        self.text, self.tokens, self.at = text, list(_TOKEN.finditer(text)), 0

    @property
    def next(self) -> str:
        word = self.tokens[self.at][0] if self.at < len(self.tokens) else ""
        return "^" if word == "**" else word

    def take(self, word: str) -> None:
        if self.next != word:
            raise self.unexpected()
        self.at += 1

    def unexpected(self) -> ValueError:
        if self.next == "~":
            return ValueError('give only what follows "~", since `target` names the outcome')
        if not self.next:
            return ValueError("the formula ends too early. Check its brackets and its last sign")
        return ValueError(f'the parser did not expect "{self.next}". {_QUOTE}')

    def expression(self, above: int = 0) -> Expression:
        first, left = self.at, self.operand()
        while _PRECEDENCE.get(sign := self.next, 0) > above:
            self.at += 1
            right = self.expression(_PRECEDENCE[sign] - (1 if sign == "^" else 0))
            left = Expression("operator", sign, (left, right), self.since(first))
        return left

    def operand(self) -> Expression:
        first, word = self.at, self.next
        kind = self.tokens[first].lastgroup if word else None
        if not kind and word not in ("-", *_CLOSING):
            raise self.unexpected()
        self.at += 1
        if word == "-":
            inner = self.expression(_SIGN)
            if inner.kind == "number":
                return Expression("number", str(-float(inner.value)), text=self.since(first))
            return Expression(
                "operator", "-", (Expression("number", "0"), inner), word + inner.text
            )
        if word == "(":
            inner = self.expression()
            self.take(")")
            return inner
        if word == "[":  # As R's c().
            return Expression("call", "c", self.arguments("]"), self.since(first))
        if kind == "name" and self.next == "(":
            self.at += 1
            return Expression("call", word, self.arguments(")"), self.since(first))
        word = word[1:-1] if kind == "quoted" else word
        return Expression("number" if kind == "number" else "name", word, text=word)

    def arguments(self, closing: str) -> tuple[Expression, ...]:
        found = [self.expression()]
        while self.next == ",":
            self.at += 1
            found.append(self.expression())
        self.take(closing)
        return tuple(found)

    def since(self, first: int) -> str:
        return " ".join(
            self.text[self.tokens[first].start() : self.tokens[self.at - 1].end()].split()
        )


def _terms(node: Expression) -> list[Term]:
    """Expand an expression into the model's terms, as R does: a*b gives a, b and a:b."""
    if node.kind == "number" and node.value == "1":
        return []
    if node.kind == "number" or (node.value == "-" and node.arguments[-1:] == (_ONE,)):
        raise ValueError(f'remove "{node.text}": a model always has its intercept. {_QUOTE}')
    if node.kind != "operator":
        return [(_variable(node),)]
    sign, (left, right) = node.value, node.arguments
    first = _terms(left)
    if sign == "^" and len(first) > 1 and right.value in ("2", "3"):
        pairs = _distinct([*first, *_products(first, first)])
        return pairs if right.value == "2" else _distinct([*pairs, *_products(pairs, first)])
    if sign not in ("+", "-", "*", ":"):
        raise ValueError(f"a formula takes arithmetic only inside I(). Write I({node.text})")
    second = _terms(right)
    if sign == "-":
        if not {*map(frozenset, second)} <= {*map(frozenset, first)}:
            fix = f"For a difference, write I({node.text}). {_QUOTE}"
            raise ValueError(f'the formula has no term "{right.text}" to remove. {fix}')
        return [term for term in first if frozenset(term) not in map(frozenset, second)]
    products = () if sign == "+" else _products(first, second)
    return _distinct([*products] if sign == ":" else [*first, *second, *products])


_ONE = Expression("number", "1")


def _products(first: list[Term], second: list[Term]) -> Iterator[Term]:
    return (tuple(dict.fromkeys(a + b)) for a in first for b in second)


def _distinct(terms: list[Term]) -> list[Term]:
    found: dict[frozenset[Variable], Term] = {}
    for term in terms:
        found.setdefault(frozenset(term), term)
    if len(found) > MAX_TERMS:
        raise ValueError(f"the formula has over {MAX_TERMS} terms, the limit. Use fewer terms")
    return list(found.values())


def _variable(node: Expression) -> Variable:
    if node.kind == "call" and node.value in ("C", "factor"):
        column, *rest = node.arguments
        if column.kind != "name" or len(rest) > 1 or any(each.arguments for each in rest):
            raise ValueError(f"cannot read {node.text}. Write C(column) or C(column, 'reference')")
        return Variable(column, as_category=True, reference=rest[0].value if rest else None)
    is_spline = node.kind == "call" and node.value == "rcs"
    expression = node.arguments[0] if is_spline else node
    _check_arithmetic(expression)
    if not expression.names:
        raise ValueError(f"{node.text} names no column. Use a column in it, or remove it")
    return Variable(expression, _knots(node) if is_spline else ())


def _knots(spline: Expression) -> int | tuple[float, ...]:
    match spline.arguments[1:]:
        case ():
            return DEFAULT_KNOTS
        case (Expression("number", "3" | "4" | "5" | "6" | "7" as count),):
            return int(count)
        case (Expression("call", "c", listed),) if all(each.kind == "number" for each in listed):
            knots = tuple(float(each.value) for each in listed)
            if len(knots) > 2 and all(a < b for a, b in pairwise((-math.inf, *knots, math.inf))):
                return knots
    raise ValueError(
        f"cannot read the knots of {spline.text}. Give their number, from 3 to 7, as in "
        "rcs(age, 4), or at least three rising values, as in rcs(age, [30, 45, 60])"
    )


def _check_arithmetic(node: Expression) -> None:
    if node.kind == "operator" and node.value not in OPERATORS:
        raise ValueError(f'cannot compute {node.text}. Inside a transform, multiply with "*"')
    if node.kind == "call":
        if node.value in ("rcs", "C"):
            raise ValueError(f"cannot transform {node.text}. Put {node.value}() outermost")
        if node.value not in TRANSFORMS:
            known = ", ".join(["rcs", "C", *TRANSFORMS])
            raise ValueError(
                f'there is no transform "{node.value}". Use `derive`, or one of: {known}'
            )
        if len(node.arguments) != (wanted := 2 if node.value in ("pmin", "pmax") else 1):
            raise ValueError(
                f"cannot compute {node.text}: {node.value} takes {counted(wanted, 'value')}"
            )
    for argument in node.arguments:
        _check_arithmetic(argument)
