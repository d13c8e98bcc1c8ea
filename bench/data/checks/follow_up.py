"""Recognise features that are follow-up times or statuses, and so would leak the outcome."""

import re
from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np

from bench.arrays import Floats, Ints, Mask
from bench.data.checks.screening import words_of
from bench.data.table import Feature
from bench.outcomes import Outcome

# Names are matched in lower case and without separators: OS_MONTHS, os.time, "Survival (days)".
_UNIT = r"(in)?(days?|weeks?|wks?|months?|mons?|mos|mths?|years?|yrs?)"
_TIME = rf"((time|duration|length|period|{_UNIT})+|t)"
_SURVIVAL = (
    r"(overall|[a-z]+free|[a-z]+specific)?(survival|surv|srv)|os|pfs|dfs|rfs|efs|dss|css|dmfs|pfi"
    r"|dfi|ttp|tte|ttf"
)
_ENDPOINT = (
    rf"{_SURVIVAL}|(last)?(follow(ed)?up|fup?)|last(contact|seen|knownalive)|cens(or(ed|ing)?)?"
)
_EVENT = (
    r"event|death|dth|dead|died|deceased|mort(ality)?|fail(ure|ed)?|relapsed?|recur(rence|red)?"
    r"|progress(ion|ed)"
)
_FLAGS = ("", "status", "stat", "event", "flag", "ind", "cens", "censor", "censored")
_STATUS = re.compile(
    rf".*(status|{_EVENT}|cens|surviv|alive).*|({_ENDPOINT})(stat|ind)?|cnsr|delta|d\d?|stat|cause"
)
_ONLY_STATUS = re.compile(
    rf"({_ENDPOINT}|{_EVENT}|vital)?(status|stat|event|cens(or(ed)?)?)|{_EVENT}|cnsr"
)
# From the plainest names to the vaguest, which need more evidence.
_FOLLOW_UP = re.compile(
    rf"{_TIME}(of|to|until)?({_ENDPOINT}|{_EVENT})(or[a-z]+)?({_UNIT})?"
    rf"|({_ENDPOINT}|{_EVENT}|follow|obs(ervation)?|exit|person|atrisk)(free)?{_TIME}\d?"
    rf"|lenfol|permth(int|exm)|tstop|{_TIME}atrisk"
)
_LIKELY = re.compile(
    rf"{_ENDPOINT}|aval|[sdrepg]?time({_UNIT})?|n?days|weeks|months|pyears|pyrs|t2({_EVENT})"
    rf"|.*(followup|lastcontact).*(time|{_UNIT})"
)
_POSSIBLE = re.compile(rf"(?!year$){_TIME}|time\d|t[12]|stop|exit")
_ENTRY = re.compile(r"t?(start|entry|enter)(time|age)?|age(at)?entry|t(ime)?0|time1")
_LAST_CONTACT = re.compile(r"last(follow|fu|contact|seen|known)|censor")
_ENDPOINT_STATUS = re.compile(rf"({_SURVIVAL}|vital)(status|stat|event|cens(or(ed)?)?)")
_AFFIX = re.compile(rf"^{_TIME}(to|until)?|{_TIME}$")
_MIN_DISTINCT_TIMES = 11  # Fewer are the visits of a schedule.


class FollowUp(NamedTuple):
    """What is known about a column that looks like a follow-up time."""

    statuses: list[str]  # The status columns that go with it, if it is another endpoint's time.
    fit: int  # How sure it is to be the follow-up of the target itself, from 0 to 3.


def is_follow_up_of(name: str, status: str) -> bool:
    """Return whether two column names look like a follow-up time and its event indicator."""
    return is_named_like_follow_up(name) and bool(_ONLY_STATUS.fullmatch(_joined(status)))


def is_named_like_entry(name: str) -> bool:
    return bool(_ENTRY.fullmatch(_joined(name)))


def is_named_like_follow_up(name: str) -> bool:
    return bool(_FOLLOW_UP.fullmatch(word := _joined(name)) or _LIKELY.fullmatch(word))


def is_named_like_last_contact(name: str) -> bool:
    return bool(_LAST_CONTACT.search(_joined(name)))


def is_endpoint_status(feature: Feature) -> bool:
    """Return whether a feature is plainly the status of an endpoint, as DFS_STATUS is."""
    has_few_values = feature.kind == "binary" or 2 <= len(feature.levels) <= 3
    return has_few_values and bool(_ENDPOINT_STATUS.fullmatch(_joined(feature.name)))


def unit_of(name: str) -> str:
    """Return the unit of time in a column's name, or "" if it has none."""
    return next((unit for unit in ("day", "week", "month", "year") if unit in _joined(name)), "")


def follow_up_columns(
    numbers: Mapping[str, Floats],
    categories: Mapping[str, Floats],
    outcome_names: Collection[str],
    outcome: Outcome,
) -> dict[str, FollowUp]:
    """Return the numeric columns that look like follow-up times, by their names and values.

    `outcome_names` are the target's column and those from which it is derived.
    """
    found = {}
    statuses = {**numbers, **categories}
    words = {name: _joined(name) for name in statuses}
    strata = outcome.strata
    outcomes = [_joined(name) for name in outcome_names]
    is_status = any(map(_STATUS.fullmatch, outcomes))
    for name, times in numbers.items():
        stem = _AFFIX.sub("", word := words[name])
        plain, likely, possible = (n.fullmatch(word) for n in (_FOLLOW_UP, _LIKELY, _POSSIBLE))
        has_stem = len(stem) > 1 and stem != word
        if not (plain or likely or possible or has_stem):
            continue
        if not plain and len(np.unique(times[:5000])) < min(_MIN_DISTINCT_TIMES, len(times) / 2):
            continue
        # As cvd and cvd_days, or OS_STATUS and OS_MONTHS.
        own = {stem + flag for flag in _FLAGS} | {flag + stem for flag in _FLAGS}
        flags = [
            other
            for other in (statuses if has_stem else ())
            if words[other] in own and _is_positive_for_each_status(times, statuses[other])
        ]
        events = [np.bincount(strata).argmin(), *([strata.max()] if is_status else [])]
        early = any(_comes_early(times, strata == event) for event in events)
        is_own = (
            has_stem and own.intersection(outcomes) and _is_positive_for_each_status(times, strata)
        )
        # The event may be any level of a status in words, and is 1 among numbers.
        other_events = (
            statuses[flag] == code
            for flag in flags
            for code in (range(3) if flag in categories else [1])
        )
        if (
            plain
            or (likely and (is_status or early))
            or (possible and is_status and early)
            or is_own
            or (is_status and any(_comes_early(times, rows) for rows in other_events))
        ):
            fit = (1 + bool(plain)) * ((is_status or early) and not flags)
            found[name] = FollowUp(flags, 3 if is_own else fit)
    return found


def _joined(name: str) -> str:
    return words_of(name).replace(" ", "")


def _is_positive_for_each_status(times: Floats, status: Floats | Ints) -> bool:
    """Return whether the times are mostly above 0 for each of a status's two or three values.

    Follow-up is, for patients with and without the event. Years of smoking are 0 for non-smokers.
    """
    levels = np.unique(status[~np.isnan(status)])
    return 2 <= len(levels) <= 3 and all((times[status == at] > 0).mean() > 0.5 for at in levels)


def _comes_early(times: Floats, event: Mask) -> bool:
    """Return whether events have clearly shorter times, as they do when they end the follow-up."""
    with_event, without = (np.sort(times[rows & ~np.isnan(times)]) for rows in (event, ~event))
    if not len(with_event) or not len(without):
        return False
    below = np.searchsorted(with_event, without) + np.searchsorted(with_event, without, "right")
    auc = below.mean() / 2 / len(with_event)
    error = np.sqrt((1 / len(with_event) + 1 / len(without)) / 12)
    return bool(auc > max(0.62, 0.5 + 3 * error))
