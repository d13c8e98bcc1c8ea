"""Follow-up times or statuses that are missing for a reason, as they often are for the living."""

import numpy as np

from bench.arrays import Mask
from bench.data.checks.follow_up import is_named_like_follow_up, is_named_like_last_contact, unit_of
from bench.data.checks.screening import dense_ranks
from bench.data.checks.significance import g_test
from bench.data.columns.sheet import Sheet
from bench.data.errors import DataError, quoted
from bench.data.fixes import Fix, sql_name, unused_name
from bench.errors import counted

_NEARLY_ALL = 0.9
_MIN_SHARE_OF_STATUS = 0.05  # Leaving out fewer of a status hardly moves the risks.
_MAX_SHARE_WITHOUT_STATUS = 0.1
_P_VALUE = 0.001
_MAX_COLUMNS_OFFERED = 3
_MAX_STATUSES_SHOWN = 6
_NEEDS_A_TIME = "Each patient needs a time: to the event, or else to the last contact."


def refuse_times_missing_by_status(sheet: Sheet, follow_up: str, target: str, rows: Mask) -> None:
    """Raise an error if nearly all rows that lack a follow-up time have some of the statuses.

    Dropping them would bias the risks. Only the rows marked in `rows` are checked for a time.
    """
    empty = (sheet[follow_up].values.is_null() & sheet[target].values.is_not_null()).to_numpy()
    empty = empty & rows
    if found := _by_status(sheet, target, empty):
        raise _empty_times_error(sheet, follow_up, empty, found)
    if sheet[follow_up].kind != "number" or sheet[follow_up].error:
        return
    # A placeholder, as a date of death in 1900, gives no time either. A few real times are 0.
    times = sheet[follow_up].numbers().to_numpy()
    for what, lacking, min_share in (
        ("negative", times < 0, _MIN_SHARE_OF_STATUS),
        ("0", times == 0, _NEARLY_ALL),
    ):
        if found := _by_status(sheet, target, lacking & rows, min_share):
            message = f'"{follow_up}" is {what} in {found}. Such times would bias every risk.'
            raise DataError(f"{message} {_NEEDS_A_TIME}", "follow_up")


def refuse_empty_statuses(sheet: Sheet, follow_up: str, target: str) -> None:
    """Raise an error if an empty status may mean "no event", so that its rows cannot be left out.

    The sign is that many rows with a follow-up time have none, or that all others have one status.
    """
    if sheet[follow_up].kind != "number" or sheet[follow_up].error:
        return
    statuses = sheet[target].values
    # A row with no time at risk, such as a baseline visit, changes no risk by being left out.
    empty = statuses.is_null().to_numpy() & (sheet[follow_up].numbers().to_numpy() > 0)
    has_one_status = statuses.drop_nulls().n_unique() == 1
    if empty.mean() > (0 if has_one_status else _MAX_SHARE_WITHOUT_STATUS):
        raise DataError(
            f'"{target}" is empty in {counted(int(empty.sum()), "row")} with a follow-up time, '
            f"first row {sheet.lines[empty][0]}. If an empty status means that there was no event, "
            "leaving these rows out would bias every risk: fill it in, in the file or with "
            "coalesce() in `derive`. If their status is unknown, leave them out with `where`.",
            "target",
        )


def _by_status(
    sheet: Sheet, target: str, lacking: Mask, min_share: float = _MIN_SHARE_OF_STATUS
) -> str:
    """Describe the rows that lack a time if they are nearly all of some statuses, or return ""."""
    if not lacking.any():
        return ""
    ranks = dense_ranks(sheet[target])
    known = np.flatnonzero(~np.isnan(ranks))
    _, firsts, statuses = np.unique(ranks[known], return_index=True, return_inverse=True)
    sizes, counts = np.bincount(statuses), np.bincount(statuses, lacking[known]).astype(np.int64)
    # The living may have several statuses, and so may the dead.
    order, total = np.argsort(-counts / sizes, kind="stable"), int(counts.sum())
    for taken in range(1, len(order)):
        here, size = int(counts[order[:taken]].sum()), int(sizes[order[:taken]].sum())
        there, rest = total - here, len(known) - size
        if here < _NEARLY_ALL * total:
            continue
        is_beyond_chance = here * rest > there * size and g_test(here, size, there, rest) < _P_VALUE
        if here < min_share * size or not is_beyond_chance:
            break
        labels = sheet[target].text().gather(known[firsts[order[:taken]]])
        named = " or ".join(quoted([label]) for label in labels[:_MAX_STATUSES_SHOWN])
        return f'{counted(total, "row")}, and in {here:,} of them "{target}" is {named}'
    return ""


def _empty_times_error(sheet: Sheet, follow_up: str, empty: Mask, rows: str) -> DataError:
    message = (
        f'"{follow_up}" is empty in {rows}. Leaving these rows out would bias every risk. '
        f"{_NEEDS_A_TIME}"
    )
    times, dates = _filled_instead(sheet, follow_up, empty)
    if dates:
        message += f" Count it to {quoted(dates)} in those rows, with coalesce() in `derive`."
    fixes = [_take_time_from(sheet, follow_up, other, len(times) == 1) for other in times]
    return DataError(message, "follow_up", *fixes[:_MAX_COLUMNS_OFFERED])


def _filled_instead(sheet: Sheet, follow_up: str, empty: Mask) -> tuple[list[str], list[str]]:
    """Return the numeric and the date columns that are filled where follow-up is `empty`.

    One of them may hold those patients' last contact.
    """
    times, dates, others = [], [], sheet[follow_up].values.is_not_null().to_numpy()
    sources = sheet.sources.get(follow_up, set())
    for name in (name for name in sheet.names if name != follow_up and name not in sources):
        column = sheet[name]
        filled = column.values.is_not_null().to_numpy()
        if filled[empty].mean() < _NEARLY_ALL:
            continue
        is_complement = others.any() and filled[others].mean() <= 1 - _NEARLY_ALL
        if column.kind == "number" and (is_complement or is_named_like_follow_up(name)):
            times.append(name)
        elif column.kind == "date" and sources:
            dates.append(name)
    # A time in another unit cannot simply be filled in.
    unit = unit_of(follow_up)
    return [name for name in times if not unit or unit_of(name) in (unit, "")], dates


def _take_time_from(sheet: Sheet, follow_up: str, other: str, is_only_choice: bool) -> Fix:
    name = unused_name("follow_up_time", sheet.names)
    sql = f"coalesce({sql_name(follow_up)}, {sql_name(other)})"
    is_safe = is_only_choice and is_named_like_last_contact(other)
    is_safe = is_safe and unit_of(follow_up) == unit_of(other) != ""
    return Fix(
        "last_contact",
        f'If "{other}" is their time, in the same unit',
        {"derive": {name: sql}, "follow_up": name},
        "Follow-up ends with the event, or else at the last contact." if is_safe else "",
    )
