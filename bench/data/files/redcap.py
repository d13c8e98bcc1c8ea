"""Reshape a REDCap export with events or repeating instruments to one row for each patient."""

import re
from collections.abc import Collection
from dataclasses import replace

import numpy as np
import polars as pl

from bench.data.columns.expressions import names_in
from bench.data.errors import DataError, quoted
from bench.data.files.cells import Cells
from bench.data.fixes import Fix
from bench.data.spelling import match_name, name_key
from bench.data.table import Finding, Reading
from bench.errors import counted, suggest

# Each column's name in an export of raw values, and in an export of labels.
_STRUCTURE = {
    "event": ("redcap_event_name", "Event Name"),
    "instrument": ("redcap_repeat_instrument", "Repeat Instrument"),
    "instance": ("redcap_repeat_instance", "Repeat Instance"),
}
_ARM = r"_arm_\d+[a-z]?$| \(Arm \d+.*"
_ENTRY = re.compile(r"(?i)(baseline|enroll?ment|screening)([ _]visit)?")
_NOT_REPEATED = pl.col("instrument").is_null()


def one_row_per_patient(
    cells: Cells, reading: Reading, wanted: Collection[str], targets: Collection[str]
) -> Cells:
    """Reshape a REDCap export to one row for each patient.

    The outcome is taken from `outcome_event`, and all other columns from `baseline_event`. Any
    other table is returned unchanged. `targets` names the outcome's columns, and is empty for new
    patients.
    """
    structure = _structure(list(cells.columns))
    keys = [key for key in ("baseline_event", "outcome_event") if getattr(reading, key)]
    if not structure:
        if keys and not reading.is_trained:
            raise DataError("the table has no REDCap events. Remove this key.", keys[0])
        return cells
    columns = {name: cells.peek(name) for name in cells.columns}
    record, rows = structure["record"], _describe_rows(columns, structure)
    outcome = _sources(targets, reading, columns)
    outcome = [name for name in outcome if name not in structure.values()]
    needed = outcome if targets else [n for w in wanted if (n := match_name(w, columns))]
    if not keys and _is_long(rows, [columns[n] for n in needed], record, wanted, targets):
        return cells
    if rows.drop("at").is_duplicated().any():
        raise DataError(
            f'a value of "{record}" has two rows for one event. Remove the copy, or move the '
            "column of record IDs to the front, where REDCap puts it."
        )

    baseline = _baseline(rows, reading)
    patients = baseline["record"].unique(maintain_order=True)
    taken = {name: _by_patient(column, baseline, patients) for name, column in columns.items()}
    for role in structure.keys() - {"record"}:
        del taken[structure[role]]
    findings = []
    if outcome and (later := _outcome_rows(rows, baseline, columns, outcome, reading)) is not None:
        for name in outcome:
            if _filled(columns[name]).gather(later["at"]).any():
                _refuse_two_outcomes(name, columns[name], later)
                taken[name] = _by_patient(columns[name], later, patients)
                findings += _outcomes_elsewhere(name, columns[name], rows, baseline, later)
    lost = [n for n in taken if not _filled(taken[n]).any() and _filled(columns[n]).any()]
    message = f"Made one row for each of {counted(len(patients), 'patient')}, from the baseline."
    if without := rows["record"].n_unique() - len(patients):
        message += f" Left out {counted(without, 'patient')} with no baseline row."
    if lost:
        message += f" Left out {quoted(lost)}: filled only in other events or in repeats."
    if not reading.is_trained:  # For new patients, these are missing values.
        taken = {name: column for name, column in taken.items() if name not in lost}
    findings.insert(0, Finding("events", None, message, casts_doubt=bool(without)))
    lines = cells.lines[baseline.unique("record", keep="first", maintain_order=True)["at"]]
    return replace(cells, columns=taken, lines=lines, rows=None, findings=cells.findings + findings)


def _structure(names: list[str]) -> dict[str, str]:
    """Return the columns that hold the record, event, instrument and instance, by role."""
    has_labels = "Complete?" in names or "Repeat Instance" in names
    found = {
        role: name
        for role, spellings in _STRUCTURE.items()
        for name in spellings[: 1 + has_labels]
        if name in names
    }
    if not found.keys() & {"event", "instrument"}:
        return {}
    before = names[max(min(map(names.index, found.values())) - 1, 0)]
    return {"record": "record_id" if "record_id" in names else before, **found}


def _text(column: pl.Series) -> pl.Series:
    text = column.cast(pl.String).str.strip_chars()
    return text.replace(["", "NA", "NaN"], None)  # These are R's and pandas's missing values.


def _filled(column: pl.Series) -> pl.Series:
    return (column if column.dtype.is_nested() else _text(column)).is_not_null()


def _describe_rows(columns: dict[str, pl.Series], structure: dict[str, str]) -> pl.DataFrame:
    """Return each row's position (`at`), record, event, instrument and instance."""
    found = {role: _text(columns[name]) for role, name in structure.items()}
    rows = pl.DataFrame(found).with_columns(
        pl.lit(None, pl.String).alias(role) for role in _STRUCTURE if role not in found
    )
    rows = rows.with_columns(pl.col("instance").str.strip_suffix(".0")).with_row_index("at")
    return rows.drop_nulls("record")


def _sources(targets: Collection[str], reading: Reading, columns: Collection[str]) -> list[str]:
    """Return the file's columns that the targets are, or are derived from."""
    names = set(map(name_key, targets))
    for name, sql in reversed(reading.derive):
        if name_key(name) in names:
            names.remove(name_key(name))
            names.update(map(name_key, names_in(sql, f"derive.{name}")))
    return [name for name in columns if name_key(name) in names]


def _is_long(
    rows: pl.DataFrame,
    needed: list[pl.Series],
    record: str,
    wanted: Collection[str],
    targets: Collection[str],
) -> bool:
    """Return whether the rows need no reshaping, as when each visit has its own outcome."""
    if not needed or rows["record"].is_unique().all():
        return True
    filled = np.any([_filled(column).to_numpy() for column in needed], axis=0)
    used = rows.filter(filled[rows["at"]])
    if not targets:
        return bool(rows["event"].is_not_null().any() or used["instrument"].is_not_null().any())
    is_grouped = any(match_name(name, [record]) for name in wanted)
    return len(used) == len(rows) or (is_grouped and used["record"].is_duplicated().any())


def _named(rows: pl.DataFrame, names: str, key: str) -> pl.DataFrame:
    """Return the rows of events or instruments, written as "name, name" or as "name#instance"."""
    known = [*rows["event"].drop_nulls().unique(), *rows["instrument"].drop_nulls().unique()]
    chosen = pl.lit(False)
    for part in [names] if names in known else map(str.strip, names.split(",")):
        name, _, instance = (part, "", "") if part in known else part.partition("#")
        is_named = (pl.col("event") == name) | (pl.col("instrument") == name)
        chosen |= is_named & (pl.col("instance") == instance) if instance else is_named
        if key and name not in known:
            raise DataError(f'no event or instrument "{name}". {suggest(name, sorted(known))}', key)
    return rows.filter(chosen)


def _events(rows: pl.DataFrame) -> dict[str, list[str]]:
    """Return the events in the study's order, each with its names in the study's arms."""
    steps = rows.drop_nulls("event").with_columns(step=pl.int_range(pl.len()).over("record"))
    events = steps.group_by(stem=pl.col("event").str.replace(_ARM, ""), maintain_order=True).agg(
        pl.col("event").unique(maintain_order=True), pl.col("step").mean()
    )
    return dict(events.sort("step", maintain_order=True).select("stem", "event").rows())


def _baseline(rows: pl.DataFrame, reading: Reading) -> pl.DataFrame:
    """Return the rows of the baseline event. Repeating instruments, which may be later, are not."""
    if rows["event"].is_not_null().any():
        if reading.baseline_event is None:
            raise _no_baseline(_events(rows))
        # A file of new patients may lack an arm.
        rows = _named(rows, reading.baseline_event, "" if reading.is_trained else "baseline_event")
    rows = rows.filter(_NOT_REPEATED & (pl.col("instance").fill_null("1") == "1"))
    if rows.is_empty():
        event = f' in the event "{reading.baseline_event}"' if reading.baseline_event else ""
        raise DataError(f"no patient has a baseline row{event}. Export the baseline's instruments.")
    return rows


def _no_baseline(events: dict[str, list[str]]) -> DataError:
    """Return the error that asks for `baseline_event`, and suggests the likely one."""
    entry = [stem for stem in events if _ENTRY.fullmatch(stem)] or list(events)
    last = next((at for at, stem in enumerate(entry) if "baseline" in stem.lower()), 0)
    stems = entry[: last + 1] if _ENTRY.fullmatch(entry[0]) else entry[:1]
    baseline = ", ".join(name for stem in stems for name in events[stem])
    fix = Fix(
        "redcap_baseline",
        "If this is the event whose values may be predictors",
        {"baseline_event": baseline},
        "Predictors come from this REDCap event alone. Check that it is the baseline.",
    )
    message = "this REDCap export has several rows for each patient, one for each event."
    return DataError(message, "baseline_event", fix)


def _outcome_rows(
    rows: pl.DataFrame,
    baseline: pl.DataFrame,
    columns: dict[str, pl.Series],
    outcome: list[str],
    reading: Reading,
) -> pl.DataFrame | None:
    """Return the rows that hold the outcome, or None if the baseline rows do."""
    filled = np.any([_filled(columns[name]).to_numpy() for name in outcome], axis=0)
    recorded = rows.filter(filled[rows["at"]])
    later = recorded.join(baseline, "at", how="anti", maintain_order="left")
    if reading.outcome_event:
        chosen = _named(rows, reading.outcome_event, "" if reading.is_trained else "outcome_event")
        if filled[chosen["at"]].any():
            return chosen
    elif later.is_empty():
        return None
    places = [", ".join(names) for names in _events(later).values()]
    places = places or later["instrument"].unique(maintain_order=True).to_list()
    if reading.outcome_event:
        where = f"It is filled in {quoted(places)}." if places else "Remove this key."
        raise DataError(f"{quoted(outcome)} is empty in this event. {where}", "outcome_event")
    message = f"{quoted(outcome)} is recorded after the baseline, in {quoted(places)}."
    if len(places) > 1:  # The last is no safe choice: those who died before it have no row there.
        raise DataError(
            f"{message} Name the one that is the outcome in `outcome_event`.", "outcome_event"
        )
    comment = "The REDCap event or repeating instrument that holds the outcome."
    fix = Fix("redcap_outcome", "To read it from there", {"outcome_event": places[0]}, comment)
    raise DataError(message, "outcome_event", fix)


def _with_values(column: pl.Series, rows: pl.DataFrame) -> pl.DataFrame:
    values = column.gather(rows["at"])
    return rows.with_columns(value=values).filter(_filled(values))


def _by_patient(column: pl.Series, rows: pl.DataFrame, patients: pl.Series) -> pl.Series:
    """Return each patient's last value among the rows."""
    last = _with_values(column, rows).unique("record", keep="last")
    return patients.to_frame().join(last, "record", how="left", maintain_order="left")["value"]


def _refuse_two_outcomes(name: str, column: pl.Series, rows: pl.DataFrame) -> None:
    conflicts = _with_values(_text(column), rows).filter(
        pl.col("value").n_unique().over("record") > 1
    )
    if len(conflicts):
        first = conflicts.row(0, named=True)
        raise DataError(
            f'record {first["record"]} has different values of "{name}" in these rows. Name one '
            f'event, or one instance as in "{first["instrument"] or first["event"]}#1". To keep '
            "every row, remove the event keys and set `group` to the record ID.",
            "outcome_event",
        )


def _outcomes_elsewhere(
    name: str, column: pl.Series, rows: pl.DataFrame, baseline: pl.DataFrame, later: pl.DataFrame
) -> list[Finding]:
    """Return a finding if some patients have their outcome only outside `outcome_event`."""
    others = _with_values(column, rows.join(baseline, "at", how="anti"))
    lost = others.join(_with_values(column, later), "record", how="anti")["record"].n_unique()
    message = (
        f'"{name}" is missing in `outcome_event` for {counted(lost, "patient")} who have it '
        "elsewhere. If their outcome ended their follow-up, leaving them out biases the results."
    )
    return [Finding("events", name, message, casts_doubt=True)] if lost else []
