"""The status and follow-up columns to a time to event, with horizons that the files support."""

import re
from collections.abc import Sequence

import numpy as np

from bench.arrays import Floats, Ints
from bench.data.checks.screening import words_of
from bench.data.columns.sheet import Sheet
from bench.data.faults import DataError, quoted
from bench.data.fixes import Fix
from bench.data.measurements import place, read_measurement
from bench.data.table import Description, Labels
from bench.data.target import MOST_CLASSES, plain_positive, position_of, read_labels
from bench.metrics.censoring import CENSORED, COMPETING, EVENT
from bench.outcomes import TimeToEvent
from bench.privacy import FEWEST_PATIENTS
from bench.suite.dataset import Dataset

_NO_EVENT = re.compile(r"(0 )?(censor(ed|ing)?|alive|living|no event|event free|none)|0|no|false")
# Under such a name, some files write 1 for the event and others for its absence.
_EITHER_WAY = re.compile(r"cens(or|\b)|cnsr|alive|surviv(ed|or)|^survival$|free$")
_ROUND = sorted(each * 10.0**power for power in range(-3, 10) for each in (1, 2, 3, 5))
_ROUND_DAYS = [1, 3, 7, 14, 30, 60, 90, 180, 365, 730, 1095, 1826, 3652, 7305]
_ROUND_MONTHS = [1, 3, 6, 12, 24, 36, 60, 120, 240]
_STILL_FOLLOWED = 0.25  # The least share of patients at a proposed horizon.
_OTHER_UNIT = 3.5  # The nearest units, weeks and months, are 4.3 times apart.


def to_time_to_event(sheets: Sequence[Sheet], spec: Dataset, target: str) -> TimeToEvent:
    """Return the follow-up and status of all files' rows."""
    name = sheets[0].find(str(spec.follow_up), "follow_up")
    if (count := sheets[0][target].values.n_unique()) > MOST_CLASSES:
        swapped = sheets[0][name].values.n_unique() <= MOST_CLASSES
        cure = f'Swap them: target = "{name}" and follow_up = "{target}".'
        raise DataError(
            f'"{target}" has {count:,} values. With `follow_up`, the target is the status: '
            f"whether follow-up ended with the event. {cure if swapped else 'Name that column.'}",
            "target",
        )
    times = _read_follow_up(sheets, spec, name)
    status, labels = _status(read_labels(sheets, spec, target), sheets[0].describe(target), spec)
    statuses = np.split(status, [len(times[0])])[: len(times)]

    def files(horizons: Sequence[float]) -> list[TimeToEvent]:
        return [
            TimeToEvent.of(*each, horizons, labels) for each in zip(times, statuses, strict=True)
        ]

    def proposal() -> float | None:
        label = sheets[0].labels().get(name, name)
        rounds = _round_horizons(label, times, times[0][statuses[0] == EVENT].max(initial=0))
        return next((h for h in rounds if not any(file.test_fault for file in files([h]))), None)

    if not spec.horizon:
        message = f'the risk is predicted by a time: set `horizon`, in the unit of "{name}".'
        if (horizon := proposal()) is None:
            raise DataError(message, "horizon")
        comment = f'The risk is predicted by this time, in the unit of "{name}". Set your own.'
        fix = Fix(
            "set_horizon", "For one that the follow-up supports", {"horizon": horizon}, comment
        )
        raise DataError(message, "horizon", fix)
    for at, file in enumerate(each := files(spec.horizon)):
        if fault := file.test_fault:
            fault = f"in the external file, {fault}" if at else fault
            unit = "Check that both files have one unit of time" if at else "Check its unit"
            example = (
                f", or set one that the data support, such as {h:g}" if (h := proposal()) else ""
            )
            raise DataError(f"{fault}. {unit}{example}.", "horizon")
    if len(each) > 1 and name not in sheets[0].find_all(spec.keep, "keep"):
        _refuse_other_unit(name, *each)
    return TimeToEvent.of(np.concatenate(times), status, spec.horizon, labels)


def rare_statuses(given: Labels, groups: Ints | None) -> tuple[str, ...]:
    """Return the values of the status column that too few patients have for them to be shared."""
    patients = np.arange(len(given.codes)) if groups is None else groups
    return tuple(
        name
        for code, name in enumerate(given.names)
        if len(np.unique(patients[given.codes == code])) < FEWEST_PATIENTS
    )


def _read_follow_up(sheets: Sequence[Sheet], spec: Dataset, name: str) -> list[Floats]:
    times = read_measurement(sheets, name, "follow_up", spec.keep)
    for sheet, own in zip(sheets, times, strict=True):
        if (negative := own < 0).any():
            raise DataError(
                f'"{name}" is negative in {place(sheets, sheet, negative)}. Correct it, '
                f"or leave those rows out with where = '\"{name}\" >= 0'.",
                "follow_up",
            )
    if np.isin(times[0], (0, 1)).all():
        raise DataError(f'"{name}" holds only 0 or 1. Name the column of times.', "follow_up")
    return times


def _status(given: Labels, about: Description, spec: Dataset) -> tuple[Ints, list[str]]:
    """Return each row's status, and the names of censoring, the event and any competing ones."""
    names, every = given.names, set(range(len(given.names)))
    events = (
        set() if spec.positive is None else {position_of(spec.positive, names, about, "positive")}
    )
    holds = f'"{about.name}" holds {quoted(names)}'
    if spec.censored is not None:
        censored = {position_of(value, names, about, "censored") for value in spec.censored}
    elif events and len(names) <= 2:
        censored = every - events
    elif not (censored := _plainly_censored(names, about.name)) and len(names) > 1:
        key, what = ("positive", "the event") if len(names) == 2 else ("censored", "no event")
        raise DataError(f"{holds}. Say which of them means {what}, with `{key}`.", key)
    if events & censored:
        message = f'"{spec.positive}" is the event, so it cannot be censored. Name another value.'
        raise DataError(message, "censored")
    if not (rest := every - censored):
        raise DataError(
            f"{holds}, so no one has the event. Check `where` and `censored`.", "target"
        )
    if not events and len(rest) > 1:
        raise DataError(
            f"{holds}. Say which is the event of interest, with `positive`. "
            "The other events compete with it.",
            "positive",
        )
    members = {CENSORED: censored, EVENT: events or rest, COMPETING: rest - (events or rest)}
    codes = np.array([next(s for s in members if at in members[s]) for at in sorted(every)])
    labels = [" or ".join(names[at] for at in sorted(each)) for each in members.values()]
    return codes[given.codes], [labels[CENSORED] or "none", *filter(None, labels[EVENT:])]


def _plainly_censored(names: Sequence[str], column: str) -> set[int]:
    """Return the labels that can only mean that follow-up ended without an event."""
    worded = {at for at, name in enumerate(names) if _NO_EVENT.fullmatch(words_of(name))}
    plain = plain_positive(names)
    if _EITHER_WAY.search(words_of(column)):
        return {at for at in worded if words_of(names[at]) not in ("0", "no", "false")}
    return worded if plain is None else {1 - plain}


def _round_horizons(label: str, times: Sequence[Floats], last_event: float) -> list[float]:
    """Return the round times at which enough patients are still followed, the best first."""
    longest, words = min(np.quantile(own, 1 - _STILL_FOLLOWED) for own in times), words_of(label)
    in_days = "day" in words or (times[0].max() > 150 and np.mean(times[0] % 1 == 0) > 0.9)
    rounds = _ROUND_MONTHS if "month" in words else _ROUND_DAYS if in_days else _ROUND
    enough = min((each for each in rounds if each >= last_event), default=np.inf)
    return [int(h) if h >= 1 else h for h in rounds[::-1] if h <= min(longest, enough)]


def _refuse_other_unit(name: str, *files: TimeToEvent) -> None:
    """Stop if one file's follow-up is far longer, and its events come as much more slowly."""
    horizon = max(files[0].horizons)
    lengths = [np.quantile(file.follow_up, 0.9) for file in files]
    waits = [  # The time at risk for each event.
        file.follow_up.clip(max=horizon).sum()
        / (file.status[file.follow_up <= horizon] == EVENT).sum()
        for file in files
    ]
    for one, other, word in ((1, 0, "longer"), (0, 1, "shorter")):
        if all(each[one] > _OTHER_UNIT * each[other] > 0 for each in (lengths, waits)):
            raise DataError(
                f'"{name}" seems to have another unit in the external file: follow-up is '
                f"{lengths[one] / lengths[other]:.0f} times {word}, and so is the wait for an "
                "event. Convert it, or name it in `keep` if both files have one unit.",
                "external",
            )
