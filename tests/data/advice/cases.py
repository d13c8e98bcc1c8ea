"""For each fix, by its name: the faulty forms of the cohort to which it is the right answer."""

from collections import defaultdict
from itertools import pairwise

import numpy as np
import polars as pl

from tests.data.advice.cohort import (
    AGE,
    CLASSES,
    DIED,
    FOLLOWED,
    MARKER,
    MEASURED,
    MEASUREMENTS,
    MONTHS,
    NOISE,
    PRESSURE,
    ROW,
    ROWS,
    SOME,
    TIME_TO_EVENT,
    TIMED,
    WEIGHTS,
    Case,
    replaced,
    with_cells,
    without,
)

CASES = defaultdict(list)


def case(fix, file, keys=(), **answer):
    CASES[fix].append(Case(file, dict(keys), **answer))


def timed_case(fix, file, keys=(), **answer):
    case(fix, file, TIMED | dict(keys), **{"outcome": TIME_TO_EVENT, **answer})


def measured_case(fix, file, keys=(), **answer):
    case(fix, file, MEASURED | dict(keys), **{"outcome": PRESSURE, **answer})


def beside(values):
    return [AGE, MARKER, values]


# The layout of the file.
case("no_header", CLASSES.write_csv(include_header=False), {"target": "column3"})
turned = with_cells(CLASSES, name=[f"P{row:03}" for row in ROW])
case("transpose", turned.transpose(include_header=True, column_names="name"), is_safe=True)
events = pl.concat(
    [
        with_cells(
            CLASSES.drop("died"), record_id=ROW, redcap_event_name=["baseline_arm_1"] * ROWS
        ),
        pl.DataFrame(
            {"record_id": ROW, "redcap_event_name": "day_90_arm_1", "marker": NOISE, "died": DIED}
        ),
    ],
    how="diagonal",
).select("record_id", "redcap_event_name", "age", "marker", "died")
case("redcap_baseline", events, is_safe=True)
case("redcap_outcome", events, is_safe=True)

# Cells that are not plain numbers.
for top in ("85+ years", "85 years and over"):
    ages = np.where(AGE >= 85, top, np.char.add(AGE.astype(str), " years"))
    case("read_as_bound", with_cells(CLASSES, age=ages), features=[AGE.clip(max=85), MARKER])
for top in ("85+ yrs", "85+y", "85 y+", "85 plus", "85 years or more"):
    ages = replaced(AGE, AGE >= 85, top)
    case("read_as_bound", with_cells(CLASSES, age=ages), features=[AGE.clip(max=85), MARKER])
measured_case(
    "read_as_bound",
    with_cells(MEASUREMENTS, pressure=replaced(PRESSURE, PRESSURE >= 140, "140+")),
    outcome=PRESSURE.clip(max=140),
)
measured_case(
    "keep_bounds",
    with_cells(MEASUREMENTS, pressure=replaced(PRESSURE, PRESSURE >= 140, ">140")),
    outcome=PRESSURE.clip(max=140),
)
case(
    "stray_cells_missing",
    with_cells(CLASSES, marker=replaced(MARKER, SOME, "haemolysed")),
    features=[AGE, without(MARKER, SOME)],
    is_safe=False,
)
stages = replaced(ROW % 4 + 1, SOME, "3a")
case("categories", with_cells(CLASSES, stage=stages), features=beside(stages))
cells = 1000 + (8000 * NOISE).astype(int)
with_commas = with_cells(CLASSES.drop("marker"), cells=[f"{count:,}" for count in cells])
case("decimal_point", with_commas, features=[AGE, cells], is_safe=False)
case("decimal_comma", with_commas, features=[AGE, cells / 1000], is_safe=False)
first, second = ROW % 12 + 1, ROW % 11 + 1
dated = with_cells(CLASSES, seen=[f"{a}/{b}/1970" for a, b in zip(first, second, strict=True)])
for fix, day, month in (("day_first", first, second), ("month_first", second, first)):
    days = (month - 1).astype("datetime64[M]").astype("datetime64[D]").astype(int) + day - 1
    case(fix, dated, {"keep": ["seen"]}, features=beside(days), is_safe=False)

# Codes for a missing value.
coded = np.where(SOME, 999, AGE)
case("codes_missing", with_cells(CLASSES, age=coded), features=[without(AGE, SOME), MARKER])
case("codes_missing", with_cells(CLASSES, died=np.where(SOME, 9, DIED)), rows=ROW[~SOME])
case("keep_codes", with_cells(CLASSES, age=coded), features=[coded, MARKER], is_safe=False)

# Rows that cannot be used. The cohort's own `where` must stay in force.
adults, older = {"where": "age > 50 OR marker > 6"}, (AGE > 50) | (MARKER > 6)
timed_case(
    "without_negative_times",
    with_cells(FOLLOWED, months=np.where(SOME, -MONTHS, MONTHS)),
    adults,
    rows=ROW[older & ~SOME],
)
timed_case(
    "without_empty_rows",
    with_cells(FOLLOWED, months=without(MONTHS, SOME)),
    adults,
    rows=ROW[older & ~SOME],
)
case(
    "without_zero_weights",
    with_cells(CLASSES, w=WEIGHTS * ~SOME),
    {"weight": "w", **adults},
    weights=WEIGHTS,
    rows=ROW[older & ~SOME],
)

# The kind of outcome.
case("continuous_target", MEASUREMENTS, {"target": "pressure"}, outcome=PRESSURE)
for labels in (DIED, np.where(DIED, "yes", "no")):
    case("classes_target", with_cells(CLASSES, died=labels), {"outcome": "continuous"})
measured_case("smaller_unit", with_cells(MEASUREMENTS, pressure=PRESSURE / 1e6))
timed_case("swap_target", FOLLOWED, {"target": "months", "follow_up": "died"})
as_measured = {"target": "months", "outcome": "continuous"}
case("censored_time", FOLLOWED, as_measured, outcome=TIME_TO_EVENT)
stay = with_cells(CLASSES.drop("died"), days=MONTHS, status=ROW % 2)
measured_case(
    "keep_measured_time", stay, {"target": "days"}, outcome=MONTHS, features=beside(ROW % 2)
)
case("set_horizon", FOLLOWED, {"follow_up": "months"}, outcome=TIME_TO_EVENT, is_safe=True)
timed_case("other_horizon", FOLLOWED, {"horizon": 1826}, is_safe=False)

# Which label is the event.
registry = with_cells(FOLLOWED, died=np.where(DIED, "1:DECEASED", "0:LIVING"))
case("use_follow_up", registry, outcome=TIME_TO_EVENT, is_safe=True)
timed_case("other_label_is_event", registry, {"positive": "0:LIVING"}, is_safe=False)
timed_case(
    "living_is_event",
    with_cells(FOLLOWED, died=np.where(DIED, "alive", "in hospital")),
    {"positive": "alive"},
    is_safe=False,
)
for label in ("Lost", "Alive with disease", "Withdrew consent", "LTFU"):
    three = np.where(DIED, "Dead", np.where(NOISE < 0.3, label, "Alive"))
    timed_case("also_censored", with_cells(FOLLOWED, died=three), {"positive": "Dead"})
left = (DIED == 0) & (NOISE < 0.3)
timed_case(
    "competing_event",
    with_cells(FOLLOWED, died=np.where(DIED, "Dead", np.where(left, "Transferred", "Alive"))),
    {"positive": "Dead"},
    outcome=np.column_stack([MONTHS, DIED + 2 * left]),
)
timed_case(
    "other_label_is_event",
    with_cells(FOLLOWED, died=np.where(DIED, "Dead", "Alive, no disease")),
    {"positive": "Alive, no disease"},
)

# A time that only the dead have.
two_times = with_cells(
    CLASSES,
    months_to_death=without(MONTHS, DIED == 0),
    months_to_last_follow_up=without(MONTHS, DIED == 1),
)
to_death = {"follow_up": "months_to_death"}
timed_case("last_contact", two_times, to_death, is_safe=True)
timed_case("last_contact", two_times, {"follow_up": "months_to_last_follow_up"})
timed_case(
    "last_contact", two_times.rename({"months_to_last_follow_up": "lc"}), to_death, is_safe=False
)
two_codes = np.where(DIED, "Dead", np.where(left, "Lost to follow-up", "Alive"))
timed_case("last_contact", with_cells(two_times, died=two_codes), to_death)
case(
    "censored_time",
    two_times,
    {"target": "months_to_death", "outcome": "continuous"},
    outcome=TIME_TO_EVENT,
)

# Start–stop rows. The marker changes after the first interval.
intervals = pl.DataFrame(
    [
        (
            row,
            start,
            stop,
            AGE[row],
            MARKER[row] + start / 7,
            int(DIED[row] and stop == MONTHS[row]),
        )
        for row in ROW
        for cuts in [[0, *(cut for cut in (6, 12, 18) if cut < MONTHS[row]), MONTHS[row]]]
        for start, stop in pairwise(cuts)
    ],
    schema={"id": int, "tstart": float, "tstop": float, "age": int, "marker": float, "died": int},
    orient="row",
)
timed_case("one_row_a_patient", intervals, {"follow_up": "tstop"}, is_safe=True)
timed_case("one_row_a_patient", intervals, {"follow_up": "tstop", "drop": ["tstart", "id"]})
timed_case(
    "one_row_a_patient",
    intervals,
    {"derive": {"t": "tstop - tstart"}, "follow_up": "t", "group": "id"},
)
with_lengths = intervals.with_columns(length=(pl.col("tstop") - pl.col("tstart")).round(1))
timed_case("one_row_a_patient", with_lengths, {"follow_up": "length"})
unnamed = intervals.rename({"id": "k", "tstart": "von", "tstop": "bis"})
timed_case(
    "one_row_a_patient",
    unnamed.with_columns(pl.col("von", "bis") + pl.col("age")).sort("k", -pl.col("bis")),
    {"follow_up": "bis"},
)

# Age as the time scale, and other delayed entry.
in_years, years = {"follow_up": "exit", "horizon": 2}, np.column_stack([MONTHS / 12, DIED])
by_age = with_cells(CLASSES, exit=AGE + MONTHS / 12)
case("count_from_entry", by_age, in_years, outcome=years, is_safe=True)
case("count_from_entry", by_age, {"follow_up": "exit"}, outcome=years)
case("count_from_entry", by_age.rename({"age": "alter"}), in_years, outcome=years, is_safe=False)
case("count_from_entry", by_age, in_years | {"drop": ["age"]}, outcome=years, features=[MARKER])
delay = (36 * NOISE).round(1)
delayed = with_cells(FOLLOWED, entry=delay, months=MONTHS + delay)
timed_case("count_from_entry", delayed, features=beside(delay), is_safe=True)
timed_case("drop_later_time", with_cells(FOLLOWED, x=MONTHS * NOISE * 0.9), is_safe=False)
early = (ROW % 2) / 10
timed_case("keep_time_scale", with_cells(FOLLOWED, start=early), features=beside(early))
onset = 50 + MONTHS / 3
case(
    "keep_time_from_birth",
    with_cells(CLASSES.drop("age"), age_at_onset=onset),
    {"follow_up": "age_at_onset", "horizon": 60},
    outcome=np.column_stack([onset, DIED]),
    features=[MARKER],
)

# Columns that are known only later.
case("drop_follow_up", FOLLOWED, is_safe=True)
progressed = (NOISE < 0.4) | (DIED == 1) & (NOISE < 0.7)
endpoints = with_cells(
    FOLLOWED,
    PFS_MONTHS=np.where(progressed, MONTHS * NOISE, MONTHS),
    PFS_STATUS=np.where(progressed, "1:PROGRESSION", "0:CENSORED"),
)
timed_case("drop_follow_up", endpoints)
timed_case("drop_follow_up", endpoints, {"drop": ["PFS_MONTHS"]})
timed_case("drop_follow_up", endpoints.rename({"PFS_MONTHS": "cvd_months", "PFS_STATUS": "cvd"}))
case("keep_baseline_time", with_cells(CLASSES, days=cells), features=beside(cells), is_safe=False)
case("drop_leak", with_cells(CLASSES, buried=DIED), is_safe=True)
causes = np.array(["tumour", "heart", "other"])[ROW % 3]
for placeholder in ("", "not recorded"):
    detail = np.where((DIED == 1) & (NOISE < 0.6), causes, placeholder)
    timed_case("drop_leak", with_cells(FOLLOWED, detail=detail), is_safe=True)
codes = np.where((DIED == 1) & (NOISE < 0.6), 1 + ROW % 3, 0)
timed_case("drop_leak", with_cells(FOLLOWED, detail=codes))
case("drop_leak", with_cells(CLASSES, heart_grams=without(cells, (DIED == 0) | (NOISE > 0.3))))
test = DIED * 10 + NOISE
case("keep_strong_predictor", with_cells(CLASSES, test=test), features=beside(test), is_safe=False)

# Patients and clusters.
case("group_patients", with_cells(CLASSES, patient=ROW // 2), groups=ROW // 2, is_safe=True)
case("drop_identifier", with_cells(CLASSES, id=ROW % 100), is_safe=False)
case("keep_measurement", with_cells(CLASSES, pid=ROW % 100), features=beside(ROW % 100))
stratum, unit = 30 + ROW % 15, 1 + ROW // 15 % 2
case(
    "nest_clusters",
    with_cells(CLASSES, SDMVSTRA=stratum, SDMVPSU=unit, WTMEC2YR=WEIGHTS),
    {"group": "SDMVPSU"},
    groups=2 * stratum + unit,
    weights=WEIGHTS,
)
case(
    "keep_clusters",
    with_cells(CLASSES, stratum=ROW // 150, psu=ROW % 30),
    {"group": "psu", "drop": ["stratum"]},
    groups=ROW % 30,
)

# Sampling weights.
weighted = with_cells(CLASSES, sample_weight=WEIGHTS)
case("apply_weights", weighted, weights=WEIGHTS, is_safe=True)
case("drop_weights", weighted)
case("keep_weights", weighted, features=beside(WEIGHTS), is_safe=False)


# An external file.
def twice(values):
    return np.concatenate([values, values])


both = {"features": [twice(AGE), np.append(MARKER, MARKER + 0.001)], "rows": np.arange(2 * ROWS)}
keys = {"duplicates": "independent"}
timed_case(
    "keep_longer_follow_up",
    FOLLOWED,
    keys,
    external=with_cells(FOLLOWED, marker=MARKER + 0.001, months=MONTHS * 7),
    outcome=np.column_stack([np.append(MONTHS, MONTHS * 7), twice(DIED)]),
    **both,
)
measured_case(
    "keep_other_range",
    MEASUREMENTS,
    keys,
    external=with_cells(MEASUREMENTS, marker=MARKER + 0.001, pressure=PRESSURE + 60),
    outcome=np.append(PRESSURE, PRESSURE + 60),
    **both,
)
sex = np.where(ROW % 2, "male", "female")
case(
    "recode",
    with_cells(CLASSES, sex=sex),
    keys,
    external=with_cells(CLASSES, sex=np.where(ROW % 2, "M", "F")),
    outcome=twice(DIED),
    features=[twice(AGE), twice(MARKER), twice(sex)],
    rows=np.arange(2 * ROWS),
)
