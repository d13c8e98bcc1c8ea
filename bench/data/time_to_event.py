"""Read the status and follow-up columns as a time to event, and check its horizons."""

from collections.abc import Sequence

import numpy as np

from bench.arrays import Floats, Ints
from bench.data.checks.missing_times import refuse_times_missing_by_status
from bench.data.checks.screening import words_of
from bench.data.checks.time_scale import TimeScaleCheck
from bench.data.columns.sheet import Sheet
from bench.data.errors import DataError, quoted
from bench.data.event_labels import may_mean_no_event, names_the_living, without_event
from bench.data.fixes import Fix, also_where, sql_name
from bench.data.measurements import place, read_measurement
from bench.data.table import Description, Labels
from bench.data.target import MAX_CLASSES, position_of, read_labels
from bench.metrics.censoring import CENSORED, COMPETING, EVENT
from bench.outcomes import TimeToEvent
from bench.privacy import MIN_PATIENTS
from bench.suite.dataset import Dataset

_ROUND = sorted(each * 10.0**power for power in range(-3, 10) for each in (1, 2, 3, 5))
_ROUND_DAYS = [1, 3, 7, 14, 30, 60, 90, 180, 365, 730, 1095, 1826, 3652, 7305]
_ROUND_MONTHS = [1, 3, 6, 12, 24, 36, 60, 120, 240]
_STILL_FOLLOWED = 0.25  # The least share of patients at a proposed horizon.
_OTHER_UNIT = 3.5  # The nearest units, weeks and months, are 4.3 times apart.


def to_time_to_event(sheets: Sequence[Sheet], spec: Dataset, target: str) -> TimeToEvent:
    """Return the follow-up and status of all files' rows."""
    name = sheets[0].find(str(spec.follow_up), "follow_up")
    if (count := sheets[0][target].values.n_unique()) > MAX_CLASSES:
        message = (
            f'"{target}" has {count:,} values. With `follow_up`, the target is the status: '
            "whether follow-up ended with the event."
        )
        if sheets[0][name].values.n_unique() > MAX_CLASSES:
            raise DataError(f"{message} Name that column.", "target")
        swap = Fix("swap_target", "To swap the two", {"target": name, "follow_up": target})
        raise DataError(message, "target", swap)
    times = _read_follow_up(sheets, spec, name, target)
    status, labels = _status(read_labels(sheets, spec, target), sheets[0].describe(target), spec)
    # This comes before the horizon, which would otherwise be proposed on the wrong scale.
    TimeScaleCheck(sheets[0], spec, name, times[0], status[: len(times[0])] == CENSORED).run()
    statuses = np.split(status, [len(times[0])])[: len(times)]

    def files(horizons: Sequence[float]) -> list[TimeToEvent]:
        return [
            TimeToEvent.of(*each, horizons, labels) for each in zip(times, statuses, strict=True)
        ]

    def proposal() -> float | None:
        label = sheets[0].labels().get(name, name)
        rounds = _round_horizons(label, times, times[0][statuses[0] == EVENT].max(initial=0))
        return next((h for h in rounds if not any(file.why_unusable for file in files([h]))), None)

    if not spec.horizon:
        message = f'the prediction horizon is missing. Set `horizon`, in the unit of "{name}".'
        if (horizon := proposal()) is None:
            raise DataError(message, "horizon")
        comment = f'The risk is predicted by this time, in the unit of "{name}". Set your own.'
        fix = Fix(
            "set_horizon", "For one that the follow-up supports", {"horizon": horizon}, comment
        )
        raise DataError(message, "horizon", fix)
    for at, file in enumerate(each := files(spec.horizon)):
        if cause := file.why_unusable:
            cause = f"in the external file, {cause}" if at else cause
            unit = "Check that both files have one unit of time" if at else "Check its unit"
            message = f"{cause}. {unit}."
            if (horizon := proposal()) is None:
                raise DataError(message, "horizon")
            condition = "If the unit is right, and you can use a time that the data support"
            raise DataError(
                message, "horizon", Fix("other_horizon", condition, {"horizon": horizon})
            )
    if len(each) > 1 and name not in sheets[0].find_all(spec.keep, "keep"):
        _refuse_other_unit(name, *each)
    return TimeToEvent.of(np.concatenate(times), status, spec.horizon, labels)


def rare_statuses(given: Labels, groups: Ints | None) -> tuple[str, ...]:
    """Return the event statuses that so few patients have that showing them risks their privacy."""
    patients = np.arange(len(given.codes)) if groups is None else groups
    return tuple(
        name
        for code, name in enumerate(given.names)
        if len(np.unique(patients[given.codes == code])) < MIN_PATIENTS
    )


def _read_follow_up(sheets: Sequence[Sheet], spec: Dataset, name: str, target: str) -> list[Floats]:
    for sheet in sheets:
        if own_name := sheet.match(name):
            every_row = np.ones(len(sheet.row_ids), bool)
            refuse_times_missing_by_status(sheet, own_name, sheet.find(target, "target"), every_row)
    times = read_measurement(sheets, name, "follow_up", spec.keep)
    for sheet, own in zip(sheets, times, strict=True):
        if (negative := own < 0).any():
            where = also_where(spec.where, f"{sql_name(name)} >= 0")
            raise DataError(
                f'"{name}" is negative in {place(sheets, sheet, negative)}. Correct it if you can.',
                "follow_up",
                Fix("without_negative_times", "To leave those rows out", {"where": where}),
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
    if events and spec.censored is None:
        _refuse_living_as_event(names, min(events), about.name)
    if spec.censored is not None:
        censored = {position_of(value, names, about, "censored") for value in spec.censored}
    elif events and len(names) <= 2:
        censored = every - events
    elif not (censored := without_event(names, about.name)) and len(names) > 1:
        key, what = ("positive", "the event") if len(names) == 2 else ("censored", "no event")
        raise DataError(f"{holds}. Say which of them means {what}, with `{key}`.", key)
    if events & censored:
        message = f'"{spec.positive}" is the event, so it cannot be censored. Name another value.'
        raise DataError(message, "censored")
    if not (rest := every - censored):
        raise DataError(
            f"{holds}, so no one has the event. Check `where` and `censored`.", "target"
        )
    no_event = [names[at] for at in sorted(censored)]
    if not events and len(rest) > 1:
        raise DataError(
            f"{holds}. Say which is the event of interest, with `positive`. All other values but "
            f"{quoted(no_event) or 'those in `censored`'} then compete with it, so list in "
            "`censored` any that only ends the follow-up.",
            "positive",
        )
    if events and spec.censored is None:
        _refuse_censoring_as_competing([names[at] for at in sorted(rest - events)], no_event)
    members = {CENSORED: censored, EVENT: events or rest, COMPETING: rest - (events or rest)}
    codes = np.array([next(s for s in members if at in members[s]) for at in sorted(every)])
    labels = [" or ".join(names[at] for at in sorted(each)) for each in members.values()]
    return codes[given.codes], [labels[CENSORED] or "none", *filter(None, labels[EVENT:])]


def _refuse_living_as_event(names: Sequence[str], event: int, column: str) -> None:
    """Raise an error if `positive` is a label such as "alive", which means there was no event."""
    if not names_the_living(names, event, column):
        return
    message = f'"{names[event]}" in "{column}" means that there was no event, but is `positive`.'
    if len(names) != 2:
        raise DataError(f"{message} Name the event instead, or set `censored` too.", "positive")
    other = names[1 - event]
    raise DataError(
        message,
        "positive",
        Fix("other_label_is_event", f'If the event is "{other}"', {"positive": other}),
        Fix("living_is_event", "If it is the event, as a discharge can be", {"censored": [other]}),
    )


def _refuse_censoring_as_competing(competing: list[str], no_event: list[str]) -> None:
    """Stop if a label that would be a competing event may only end the follow-up."""
    if doubtful := [label for label in competing if may_mean_no_event(label)]:
        both = {"censored": [*no_event, *doubtful]}
        raise DataError(
            f"{quoted(doubtful)} would be a competing event, after which the event cannot happen.",
            "censored",
            Fix("also_censored", "If the event could still happen to those patients", both),
            Fix("competing_event", "If it could not", {"censored": no_event}),
        )


def _round_horizons(label: str, times: Sequence[Floats], last_event: float) -> list[float]:
    """Return the round horizons, such as 365 days, that follow-up supports, longest first."""
    longest, words = min(np.quantile(own, 1 - _STILL_FOLLOWED) for own in times), words_of(label)
    in_days = "day" in words or (times[0].max() > 150 and np.mean(times[0] % 1 == 0) > 0.9)
    rounds = _ROUND_MONTHS if "month" in words else _ROUND_DAYS if in_days else _ROUND
    enough = min((each for each in rounds if each >= last_event), default=np.inf)
    return [int(h) if h >= 1 else h for h in rounds[::-1] if h <= min(longest, enough)]


def _refuse_other_unit(name: str, *files: TimeToEvent) -> None:
    """Raise an error if the two files seem to give follow-up in different units of time.

    The sign is that one's follow-up is several times longer, and its event rate as much lower.
    """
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
                "event. Convert it to one unit.",
                "external",
                Fix("keep_longer_follow_up", "If both files have one unit", {"keep": [name]}),
            )
