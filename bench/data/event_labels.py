"""Tell from a target's labels, such as "dead" and "alive", which one is the event.

How frequent a label is plays no part.
"""

import re
from collections.abc import Sequence

from bench.data.checks.screening import words_of
from bench.data.spelling import value_keys

# Pairs of labels that make it plain which one is positive: the second.
PLAIN_PAIRS = [
    ("0", "1"), ("-1", "1"), ("no", "yes"), ("n", "y"), ("false", "true"), ("f", "t"),
    ("negative", "positive"), ("neg", "pos"), ("absent", "present"), ("unchecked", "checked"),
]  # fmt: skip
_CODED = re.compile(r"(\d+) ?[:=.)-]? ?([^\W\d].*)")  # As in 1:DECEASED.
_EVENT_FREE = re.compile(
    r"censor(ed|ing)?|alive|living|surviv(ed|or)|no event|lost to follow ?up"
    r"|(event|disease|progression|recurrence|relapse) ?free"
)
# A label that only starts with such words can stop a guess, but decides nothing.
_HINTS_AT_NO_EVENT = re.compile(
    rf"({_EVENT_FREE.pattern}|lost|loss to|ltfu|lfu|withdr\w+|drop(ped)? ?out|emigrat\w+|moved"
    r"|transferred|end of (study|follow ?up)|(in )?remission|ned)\b"
)
_HINTS_AT_AN_EVENT = re.compile(r"(dead|deceased|died|death|relapse|recurre|progress(ed|ion)$)")
_STARTS_WITH_THE_LIVING = re.compile(r"(still )?(alive|living)\b")
_NEGATION = re.compile(r"(no|non|not|without) ")
# Under such a name, some files write 1 for the event and others for its absence.
_EITHER_WAY = re.compile(r"cens(or|\b)|cnsr|alive|surviv(ed|or)|^survival$|free$")
_NAMED_FOR_THE_LIVING = re.compile(r"(is |still )?(alive|living|survived|survivor)")


def code_of(label: str) -> str | None:
    """Return the number before a label's words, as 1 is in 1:DECEASED."""
    return match[1] if (match := _CODED.fullmatch(label)) else None


def _words(label: str) -> str:
    return words_of(match[2] if (match := _CODED.fullmatch(label)) else label)


def plain_positive(labels: Sequence[str]) -> int | None:
    """Return the position of the positive one of two labels, if they are a pair such as no/yes."""
    keys = value_keys(labels).to_list()
    return next((keys.index(pair[1]) for pair in PLAIN_PAIRS if set(pair) == set(keys)), None)


def positive_by_words(labels: Sequence[str]) -> int | None:
    """Return the position of the event among two labels, or None if their text does not tell."""
    event_free = without_event(labels, "")
    return 1 - event_free.pop() if len(event_free) == 1 else None


def without_event(labels: Sequence[str], column: str) -> set[int]:
    """Return the positions of the labels that can only mean that there was no event."""
    words = [_words(label) for label in labels]
    worded = {at for at, each in enumerate(words) if _EVENT_FREE.fullmatch(each) or each == "none"}
    if _EITHER_WAY.search(words_of(column)):
        return worded
    if (plain := plain_positive(labels)) is not None:
        return {1 - plain}
    worded |= {at for at, each in enumerate(words) if each in ("0", "no", "false")}
    if worded:
        return worded
    negated = {at for at, each in enumerate(words) if _NEGATION.sub("", each, 1) == words[at - 1]}
    if len(labels) == 2 and len(negated) == 1:
        return negated
    coded_zero = {at for at, label in enumerate(labels) if code_of(label) == "0"}
    # The code 0 decides only if no label's words speak against it.
    hinted = {at for at, label in enumerate(labels) if may_mean_no_event(label)}
    if hinted and not hinted & coded_zero:
        return set()
    return {at for at in coded_zero if not _HINTS_AT_AN_EVENT.match(words[at])}


def may_mean_no_event(label: str) -> bool:
    """Return whether a label starts as those of censoring do, such as "alive with disease"."""
    return bool(_HINTS_AT_NO_EVENT.match(_words(label)))


def names_the_living(labels: Sequence[str], position: int, column: str) -> bool:
    """Return whether a label says that the patient is alive, or otherwise free of the event."""
    if _NAMED_FOR_THE_LIVING.fullmatch(words_of(column)) and plain_positive(labels) == position:
        return True
    words = _words(labels[position])
    if _EVENT_FREE.fullmatch(words):
        return True
    # Beside another label for the living, "alive with disease" is an event.
    living = [label for label in labels if _STARTS_WITH_THE_LIVING.match(_words(label))]
    return living == [labels[position]]
