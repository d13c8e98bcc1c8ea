"""Follow-up times that are missing for one status, as a time to death is for the living."""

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
_P_VALUE = 0.001
_MAX_COLUMNS_OFFERED = 3


def refuse_times_missing_by_status(sheet: Sheet, follow_up: str, target: str, rows: Mask) -> None:
    """Raise an error if nearly all rows that lack a follow-up time have the same status.

    Dropping them would bias the risks. Only the rows marked in `rows` are checked for a time.
    """
    if not (empty := sheet[follow_up].values.is_null().to_numpy() & rows).any():
        return
    statuses = dense_ranks(sheet[target])
    known = ~np.isnan(statuses)
    if not (empty := empty & known).any():
        return
    of_status = statuses == np.bincount(statuses[empty].astype(np.int64)).argmax()
    here, size = int((empty & of_status).sum()), int(of_status.sum())
    there, rest = int(empty.sum()) - here, int(known.sum()) - size
    is_one_status = here >= _NEARLY_ALL * empty.sum() and here >= _MIN_SHARE_OF_STATUS * size
    is_beyond_chance = here * rest > there * size and g_test(here, size, there, rest) < _P_VALUE
    if not (is_one_status and is_beyond_chance):
        return

    label = sheet[target].text()[int(of_status.argmax())]
    message = (
        f'"{follow_up}" is empty in {counted(here + there, "row")}, and in {here:,} of them '
        f'"{target}" is {quoted([label])}. Leaving these rows out would bias every risk. Each '
        "patient needs a time: to the event, or else to the last contact."
    )
    times, dates = _filled_instead(sheet, follow_up, empty)
    if dates:
        message += f" Count it to {quoted(dates)} in those rows, with coalesce() in `derive`."
    fixes = [_take_time_from(sheet, follow_up, other, len(times) == 1) for other in times]
    raise DataError(message, "follow_up", *fixes[:_MAX_COLUMNS_OFFERED])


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
