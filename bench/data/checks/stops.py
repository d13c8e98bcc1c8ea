"""The checks that stop a run, each with its cause and its cure. One stop names every column."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

import numpy as np

from bench.arrays import Floats, Ints
from bench.data.checks.codes import outcome_codes
from bench.data.checks.follow_up import is_entry, is_follow_up_of
from bench.data.checks.leakage import LeakageTest
from bench.data.checks.screening import is_sampling_weight
from bench.data.columns.coding import levels_of
from bench.data.columns.sheet import Sheet
from bench.data.faults import DataError, quoted
from bench.data.fixes import Fix
from bench.data.table import Feature, Finding
from bench.outcomes import Outcome

_CODES_WHY = "Far from the other values. If they are real, name the column in `keep` instead."
_MOST_COLUMNS_SHOWN = 6
_CASTS_DOUBT = 0.95  # A balanced accuracy.


def repeated_patients(name: str, values: Floats, curable: bool) -> DataError:
    present = values[~np.isnan(values)]
    is_safe = curable and len(present) == len(values)
    comment = "It repeats, so it looks like a patient. A patient's rows stay in one fold."
    return DataError(
        f'"{name}" looks like a patient identifier, and it repeats: {len(np.unique(present)):,} '
        f"values in {len(present):,} rows. A patient in both training and test rows flatters every "
        "score.",
        "group",
        Fix("group_patients", "If it names patients", {"group": name}, comment if is_safe else ""),
        Fix("drop_identifier", "If the rows are independent", {"drop": [name]}),
        Fix("keep_measurement", "If it is a measurement", {"keep": [name]}),
    )


def refuse_outcome_codes(sheet: Sheet, target: str, keep: Collection[str]) -> None:
    if target not in keep and (codes := outcome_codes(levels_of(sheet[target]))):
        cells = [int(code) if code.removeprefix("-").isdecimal() else code for code in codes]
        raise _codes_fault({target: cells}, sheet.sources)


def refuse_codes(
    codes: Mapping[str, list[float]], derived: Mapping[str, set[str]], real: Collection[str]
) -> None:
    cells = {
        name: [int(code) if code.is_integer() else code for code in own]
        for name, own in codes.items()
        # A derived column is judged by its sources, unless it has replaced one.
        if name not in real and name in derived.get(name, {name})
    }
    if cells:
        raise _codes_fault(cells, derived)


def _codes_fault(codes: Mapping[str, Sequence[object]], derived: Collection[str]) -> DataError:
    message = (
        f"{quoted(codes)} {'holds' if len(codes) == 1 else 'hold'} what looks like a code for a "
        "missing value, far from the other values."
    )
    keep = Fix("keep_codes", "If the values are real", {"keep": list(codes)})
    if not (in_file := {name: list(cells) for name, cells in codes.items() if name not in derived}):
        cells = ", ".join(str(cell) for own in codes.values() for cell in own)
        return DataError(f"{message} In `derive`, turn {cells} into NULL.", "missing", keep)
    missing = Fix("codes_missing", "If they are codes", {"missing": in_file}, _CODES_WHY)
    return DataError(message, "missing", missing, keep)


def refuse_sampling_weights(numbers: Mapping[str, Floats], is_weighted: bool) -> None:
    if not (names := [name for name, each in numbers.items() if is_sampling_weight(name, each)]):
        return
    message = (
        f"{quoted(names)} {'looks' if len(names) == 1 else 'look'} like sampling weights, which "
        "describe no patient."
    )
    comment = "These are sampling weights. To apply some, set `weight`."
    drop = Fix("drop_weights", "To leave them out", {"drop": names}, comment)
    keep = Fix("keep_weights", "If they are measurements", {"keep": names})
    if is_weighted:
        raise DataError(message, "drop", drop, keep)
    if len(names) > 1 or not (numbers[names[0]] > 0).all():
        raise DataError(f"{message} To apply some, name them in `weight`.", "drop", drop, keep)
    comment = "It looks like sampling weights."
    apply = Fix("apply_weights", "To apply them", {"weight": names[0]}, comment)
    raise DataError(message, "weight", apply, drop, keep)


def refuse_censored_times(target: str, features: Iterable[Feature]) -> None:
    for feature in features:
        if feature.kind != "number" and is_follow_up_of(target, feature.name):
            raise DataError(
                f'"{target}" looks like follow-up, which by "{feature.name}" can end without the '
                f'event. Set target = "{feature.name}" and follow_up = "{target}", without '
                f'`outcome`. If it is a measurement, name "{target}" in `keep`.',
                "target",
            )


def refuse_late_entry(numbers: Mapping[str, Floats], name: str, follow_up: Floats) -> None:
    for start in (each for each, values in numbers.items() if is_entry(each, values, follow_up)):
        raise DataError(
            f'"{start}" looks like the time at which a row entered, and follow-up must count from '
            f"""then. Set derive = {{ t = '"{name}" - "{start}"' }} and follow_up = "t". """
            f'If "{name}" does count from entry, name "{start}" in `keep`.',
            "follow_up",
        )


def follow_up(
    signs: Mapping[str, str], own: Sequence[str], keep: Collection[str]
) -> Iterator[Finding]:
    """Stop at follow-up among the features. `own` are those that may be the target's."""
    if leaks := [name for name in signs if name not in keep]:
        seen = [f'"{name}" {signs[name]}.' for name in leaks[:_MOST_COLUMNS_SHOWN] if signs[name]]
        own = [name for name in own if name in leaks]
        cause = (
            f"{quoted(leaks)} {'looks' if len(leaks) == 1 else 'look'} like follow-up: it ends "
            "with the event, so it is not known when the prediction is made."
        )
        comment = "The time to the event or to censoring." if len(own) == 1 else ""
        fixes = [
            Fix("use_follow_up", "For a time to event", {"follow_up": name}, comment)
            for name in own[:_MOST_COLUMNS_SHOWN]
        ]
        comment = "Follow-up is not known at baseline. Move a column to `keep` if it is."
        comment = " ".join([comment, *map(str, fixes)])
        fixes.append(Fix("drop_follow_up", "To leave it out", {"drop": leaks}, comment))
        fixes.append(Fix("keep_baseline_time", "If it is known at baseline", {"keep": leaks}))
        raise DataError(" ".join([*seen, cause]), "follow_up" if len(own) == 1 else "drop", *fixes)
    for name, sign in signs.items():
        message = f'"{name}" looks like follow-up, and is a feature because of `keep`.'
        if sign:
            message = (
                f'"{name}" {sign}, and is kept by `keep`. The table is leaky: its scores flatter.'
            )
        yield Finding("leak", name, message, casts_doubt=True)


def copied_target(signs: Mapping[str, str], keep: Collection[str]) -> Iterator[Finding]:
    if leaks := [name for name in signs if name not in keep]:
        raise _leak_fault(leaks, signs[leaks[0]])
    yield from (_kept_leak(name, sign) for name, sign in signs.items())


def _leak_fault(leaks: list[str], sign: str) -> DataError:
    also = f" So does each of {quoted(leaks[1:])}." if leaks[1:] else ""
    comment = "A column that gives away the outcome belongs in `keep` only if known before it."
    return DataError(
        f"{quoted(leaks[:1])} alone tells the outcome ({sign}).{also}",
        "drop",
        Fix("drop_leak", "To leave it out", {"drop": leaks}, comment),
        Fix("keep_strong_predictor", "If it is truly known before the outcome", {"keep": leaks}),
    )


def _kept_leak(name: str, sign: str) -> Finding:
    message = f'"{name}" alone tells the outcome ({sign}), and is kept by `keep`.'
    return Finding("leak", name, message, casts_doubt=True)


def target_leakage(
    features: Mapping[Feature, Floats], outcome: Outcome, groups: Ints | None, keep: Collection[str]
) -> Iterator[Finding]:
    tests = [LeakageTest(each, len(features), groups) for each in outcome.groupings]
    judged = {
        feature.name: max(
            (test.judge(feature, values) for test in tests),
            key=lambda each: (each.leaks, each.nearly_decides, each.score),
        )
        for feature, values in features.items()
    }
    if leaks := [name for name, each in judged.items() if each.leaks and name not in keep]:
        raise _leak_fault(leaks, f"balanced accuracy {judged[leaks[0]].score:.1%}")
    named = [name for name, each in judged.items() if each.leaks or each.nearly_decides]
    what = "the outcome" if outcome.groupings[0].strata.max() < 2 else "a class of the outcome"
    weaker = []
    for rank, name in enumerate(sorted(named, key=lambda name: -judged[name].score)):
        accuracy = f"balanced accuracy {judged[name].score:.1%}"
        if judged[name].leaks:
            yield _kept_leak(name, accuracy)
        elif rank == 0 or judged[name].score >= _CASTS_DOUBT:
            message = f'"{name}" nearly decides {what} ({accuracy}). Check that it is known before.'
            yield Finding("strong_predictor", name, message, casts_doubt=True)
        else:
            weaker.append(f'"{name}" ({judged[name].score:.1%})')
    if weaker:
        yield Finding(
            "strong_predictor", None, f"Also nearly deciding {what}: {', '.join(weaker)}."
        )
