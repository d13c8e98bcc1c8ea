"""Decides which subgroups a hospital's report may show without revealing a small count."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

from bench.privacy import MIN_PATIENTS, hidden_lines
from bench.results.subgroups import Overlap


@dataclass(frozen=True)
class Hidden:
    """The subgroups of which something is withheld."""

    counts: set[str]
    scores: set[str]  # An O/E ratio and its interval would give away the number of events.


def hidden_subgroups(columns: Mapping[str, str | None], overlaps: Sequence[Overlap]) -> Hidden:
    """Return what to withhold, so that no count of 1 to 4 is shown or follows by subtraction.

    `columns` has each subgroup's column, or None for a condition.
    """
    hidden = Hidden(set(), set())
    for family in _families(columns):
        parts: dict[frozenset[str], list[Overlap]] = {}
        for overlap in overlaps:
            parts.setdefault(family.intersection(overlap.subgroups), []).append(overlap)
        # With more parts than there are subgroups and a total, subtraction cannot give a part.
        if len(parts) > len(family) + 1:
            continue
        large = [part for part in parts if _patients(parts[part])[0] >= MIN_PATIENTS]
        if len(large) < len(parts):
            hidden.counts.update(family)
        large.sort(key=lambda part: (sum(each.rows for each in parts[part]), sorted(part)))
        lines = [_patients(parts[part])[1:] for part in large]
        hidden.scores.update(*(large[k] for k in hidden_lines(lines, MIN_PATIENTS, set())))
    return hidden


def _families(columns: Mapping[str, str | None]) -> Iterator[frozenset[str]]:
    """Yield the sets of subgroups that a reader could subtract from each other or the cohort."""
    for column in set(columns.values()):
        names = [name for name in columns if columns[name] == column]
        yield frozenset(names)
        if column is None:
            yield from map(frozenset, (*combinations(names, 1), *combinations(names, 2)))


def _patients(overlaps: Sequence[Overlap]) -> tuple[int, int, int]:
    """Count all patients, those with the event and those without. Only a small count is exact."""
    had = {patient for each in overlaps for patient in each.with_event}
    had_not = {patient for each in overlaps for patient in each.without_event}
    return len(had | had_not), len(had), len(had_not)
