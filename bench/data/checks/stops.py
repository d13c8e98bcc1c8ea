"""The checks that stop a run, each with its cause and its cure. One stop names every column."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

import numpy as np

from bench.arrays import Floats, Ints
from bench.data.checks.codes import outcome_codes
from bench.data.checks.leakage import LeakageTest
from bench.data.columns.coding import levels_of
from bench.data.columns.sheet import Sheet
from bench.data.faults import DataError, quoted
from bench.data.table import Feature, Finding
from bench.outcomes import Outcome

_CODES_WHY = "Far from the other values. If they are real, name the column in `keep` instead."
_MOST_COLUMNS_SHOWN = 6
_CASTS_DOUBT = 0.95  # A balanced accuracy.


def repeated_patients(name: str, values: Floats, curable: bool) -> DataError:
    present = values[~np.isnan(values)]
    return DataError(
        f'"{name}" looks like a patient identifier, and it repeats: {len(np.unique(present)):,} '
        f"values in {len(present):,} rows. A patient in both training and test rows flatters every "
        f'score. Set group = "{name}", or add it to `drop` if the rows are independent, '
        "or to `keep` if it is a measurement.",
        "group",
        cure=name if curable and len(present) == len(values) else None,
        why="It repeats, so it looks like a patient. A patient's rows stay in one fold.",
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
    shown = list(codes.items())[:_MOST_COLUMNS_SHOWN]
    setting = ", ".join(f'"{name}" = {cells}'.replace("'", '"') for name, cells in shown)
    more = " (`bench init` writes them all)" if len(codes) > len(shown) else ""
    cure = {name: cells for name, cells in codes.items() if name not in derived}
    how = f"Set missing = {{ {setting} }}{more}" if cure else f"In `derive`, make NULL of {setting}"
    return DataError(
        f"{quoted(codes)} {'holds' if len(codes) == 1 else 'hold'} what looks like a code for a "
        f"missing value, far from the other values. {how}, or name a column in `keep` if its "
        "values are real.",
        "missing",
        cure or None,
        _CODES_WHY,
    )


def follow_up(columns: Iterable[str], keep: Collection[str]) -> Iterator[Finding]:
    names = dict.fromkeys(columns)
    if leaks := [name for name in names if name not in keep]:
        raise DataError(
            f"{quoted(leaks)} {'looks' if len(leaks) == 1 else 'look'} like follow-up: it ends "
            "with the event, so it is not known when the prediction is made. Add it to `drop`, "
            "or to `keep` if it is known at baseline.",
            "drop",
            leaks,
            "Follow-up is not known at baseline. Move a column to `keep` if it is.",
        )
    for name in names:
        message = f'"{name}" looks like follow-up, and is a feature because of `keep`.'
        yield Finding("leak", name, message, casts_doubt=True)


def target_leakage(
    features: Mapping[Feature, Floats], outcome: Outcome, groups: Ints | None, keep: Collection[str]
) -> Iterator[Finding]:
    test = LeakageTest(outcome, len(features), groups)
    judged = {feature.name: test.judge(feature, values) for feature, values in features.items()}
    if leaks := [name for name, each in judged.items() if each.leaks and name not in keep]:
        also = f" So does each of {quoted(leaks[1:])}." if leaks[1:] else ""
        raise DataError(
            f"{quoted(leaks[:1])} alone tells the outcome (balanced accuracy "
            f"{judged[leaks[0]].score:.1%}).{also} Add it to `drop`, or to `keep` if it is truly "
            "known before the outcome.",
            "drop",
            leaks,
            "A column that alone gives away the outcome belongs in `keep` only if known before it.",
        )
    named = [name for name, each in judged.items() if each.leaks or each.nearly_decides]
    what = "the outcome" if outcome.strata.max() < 2 else "a class of the outcome"
    weaker = []
    for rank, name in enumerate(sorted(named, key=lambda name: -judged[name].score)):
        accuracy = f"(balanced accuracy {judged[name].score:.1%})"
        if judged[name].leaks:
            message = f'"{name}" alone tells the outcome {accuracy}, and is kept by `keep`.'
            yield Finding("leak", name, message, casts_doubt=True)
        elif rank == 0 or judged[name].score >= _CASTS_DOUBT:
            message = f'"{name}" nearly decides {what} {accuracy}. Check that it is known before.'
            yield Finding("strong_predictor", name, message, casts_doubt=True)
        else:
            weaker.append(f'"{name}" ({judged[name].score:.1%})')
    if weaker:
        yield Finding(
            "strong_predictor", None, f"Also nearly deciding {what}: {', '.join(weaker)}."
        )
