"""Decides what the report and the model card may show, as both are meant to be shared.

They hold counts, and summaries of enough patients. They hold no value that few patients have, no
person's name, and no text that can quote a cell, such as a suite's SQL or a library's error.
"""

import re
from collections.abc import Collection, Iterable, Sequence, Set

# A mean, a rate or a value that stands for fewer patients could give one of them away.
MIN_PATIENTS = 5
# Each quarter then holds enough patients. A minimum or a maximum is never shown.
MIN_FOR_QUARTILES = 4 * MIN_PATIENTS
# SQL that counts the patients in the view `cohort`, where one patient's visits are one group.
PATIENTS = "count(DISTINCT coalesce(group_id, row_id))"
WITHHELD = "(withheld)"

_ROLE = (
    "patient|subject|participant|person|mother|father|spouse|guardian|nextofkin|contact"
    "|doctor|physician|surgeon|clinician|consultant|nurse|midwife|therapist|[a-z]+ologist"
)
# Matched against a column's heading in lower case, with everything but its letters removed.
_PEOPLE_HEADING = re.compile(
    rf"(pt|pat|gp)?(names?|nom|nombre|nome|naam)|(pt|pat|gp)?id|gp|({_ROLE})(id|code|no|number)?"
    rf"|.*(({_ROLE}|first|last|given|family|full|middle|maiden|sur|fore|vor|nach)(en)?names?"
    r"|doctor|physician|surgeon|initials|address|email|phone|phonenumber|mrn|ssn)"
    rf"|nameof(the)?({_ROLE})"
)
_WORD = r"[^\W\d_][^\W\d_'-]*(?:['-][^\W\d_]+)*"
_FORMAL_NAME = re.compile(
    rf"(Dr|Prof|Mrs?|Ms|Miss)\.? .+|([A-Z]\. ?)+{_WORD}|{_WORD}, {_WORD}\.?|{_WORD} ([A-Z]\.)+"
)
_FULL_NAME = re.compile(rf"{_WORD}( [A-Z]\.?)? {_WORD}")
# Fewer pairs of capitalised words are more often categories, such as "Never Smoked".
_MIN_FULL_NAMES = 5
# Where a library's words start: `engine.jobs.reason_for` puts the exception's class before them.
_EXCEPTION = re.compile(r"(^\w+|\b\w*(Error|Exception|Warning)):( .*|$)", re.DOTALL)


def names_people(heading: str, values: Collection[str]) -> bool:
    """Return whether a column of text holds people's names, by its heading or by its values."""
    if _PEOPLE_HEADING.fullmatch(re.sub(r"[\W\d_]", "", heading.lower())):
        return True
    capitalised = [v for v in values if all(word[0].isupper() for word in v.split())]
    formal = {value for value in capitalised if _FORMAL_NAME.fullmatch(value)}
    full = formal | {value for value in capitalised if _FULL_NAME.fullmatch(value)}
    enough = 0.75 * len(values)
    return len(formal) > enough or (len(full) > enough and len(full) >= _MIN_FULL_NAMES)


def without_library_text(reason: str) -> str:
    """Cut a library's message from a failure's reason, as it can quote a patient's values.

    The name of the exception's class stays.
    """
    return _EXCEPTION.sub(r"\1", reason)


def without_values(message: str, quoted_values: Iterable[str]) -> str:
    """Replace each of the quoted values in a message with "(withheld)"."""
    for value in sorted(quoted_values, key=len, reverse=True):
        message = message.replace(value, WITHHELD)
    return message


def hidden_lines(lines: Sequence[Sequence[int]], smallest: int, given: Set[int]) -> set[int]:
    """Return the indices of the lines to suppress in a table of counts whose totals are shown.

    A line is suppressed if it is one of `given`, or has a count above 0 and under `smallest`.
    Further lines are then suppressed, from the top, until subtracting from the totals reveals
    neither a suppressed line nor a small count.
    """

    def has_small(counts: Iterable[int]) -> bool:
        return any(0 < count < smallest for count in counts)

    filled = [index for index, line in enumerate(lines) if any(line)]
    hidden = {index for index in filled if index in given or has_small(lines[index])}
    for index in filled:
        sums = map(sum, zip(*(lines[each] for each in hidden), strict=True))
        if len(hidden) == 1 or has_small(sums):
            hidden.add(index)
    return hidden
