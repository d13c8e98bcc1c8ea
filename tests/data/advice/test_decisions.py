"""Where no fix is safe, a stop says what the user must decide. All stops come at once."""

import numpy as np
import polars as pl
import pytest

from bench.cli.main import main
from bench.data.errors import DataError
from bench.data.load import build_table
from bench.suite.load import load_suite
from tests.data.advice import cohort
from tests.data.advice.cases import intervals, two_times
from tests.data.advice.cohort import CLASSES, DIED, FOLLOWED, SOME, TIMED, replaced, with_cells


def read(frame, **keys):
    dataset = {"data": frame, "target": "died", **keys}
    return build_table(load_suite({"datasets": {"d": dataset}, "matrix": {"model": "knn"}}), "d")


def stop(frame, **keys):
    with pytest.raises(DataError) as caught:
        read(frame, **keys)
    return caught.value


@pytest.mark.parametrize(
    ("without_event", "event"),
    [
        ("0:LIVING", "1:DECEASED"),
        ("1:LIVING", "0:DECEASED"),
        ("Alive", "Dead"),
        ("0:DiseaseFree", "1:Recurred/Progressed"),
        ("0:ALIVE OR DEAD TUMOR FREE", "1:DEAD WITH TUMOR"),
        ("no-recurrence-events", "recurrence-events"),
        ("censored", "not censored"),
        ("n", "y"),
    ],
)
@pytest.mark.parametrize("share", [0.2, 0.8])
def test_words_decide_the_event_however_common_it_is(without_event, event, share):
    truth = share > cohort.NOISE
    labels = np.where(truth, event, without_event)
    assert read(with_cells(CLASSES, died=labels)).outcome.y.tolist() == truth.tolist()
    assert (
        read(with_cells(FOLLOWED, died=labels), **TIMED).outcome.status.tolist() == truth.tolist()
    )


@pytest.mark.parametrize(
    "labels",
    [
        ["A", "B"],
        [1, 2],
        ["0:DECEASED", "1:DISCHARGED"],
        ["0=Died of disease", "1=Alive with disease"],
        ["0:Relapsed", "1:Well"],
        ["0:Failure", "1:In remission"],
        [0, 1, 2],
        ["alive", "relapse", "dead"],
    ],
)
def test_other_labels_are_never_guessed(labels):
    values = np.resize([*labels, labels[-1]], cohort.ROWS)
    errors = [stop(with_cells(FOLLOWED, died=values), **TIMED)]
    if len(labels) == 2:
        errors.append(stop(with_cells(CLASSES, died=values)))
    assert all(error.key == "positive" and not error.fixes for error in errors)


def test_patients_who_were_lost_are_censored_and_no_competing_event():
    labels = np.where(DIED, "Dead", np.where(SOME, "Lost to follow-up", "Alive"))
    assert read(with_cells(FOLLOWED, died=labels), **TIMED).outcome.status.tolist() == DIED.tolist()


def test_yes_is_the_living_in_a_column_that_is_named_so():
    frame = with_cells(FOLLOWED.drop("died"), alive=np.where(DIED, "no", "yes"))
    assert "no event" in stop(frame, **TIMED, target="alive", positive="yes").message


def test_an_init_that_stops_midway_writes_no_guess(tmp_path, capsys):
    labels = np.where(cohort.NOISE < 0.8, "1:DECEASED", "0:LIVING")
    frame = with_cells(FOLLOWED, died=labels, stage=replaced(cohort.ROW % 4, SOME, "3a"))
    frame.write_csv(tmp_path / "t.csv")
    suite = tmp_path / "s.toml"
    assert main(["init", str(tmp_path / "t.csv"), "--target", "died", "--out", str(suite)]) == 0
    assert "Before it can run" in capsys.readouterr().out
    assert load_suite(suite).datasets["t"].positive is None


@pytest.mark.parametrize(
    "cell", ["<LOD", "BLQ", "not detected", "> ULOQ", "less than LOD", "<6 months"]
)
def test_a_value_beyond_a_limit_is_never_offered_as_missing(cell):
    error = stop(with_cells(CLASSES, marker=replaced(cohort.MARKER, SOME, cell)))
    assert "limit" in error.message
    assert not error.fixes


@pytest.mark.parametrize("where", [None, "months_to_death IS NOT NULL", "months_to_death > 0"])
def test_the_living_are_never_left_out_for_having_no_time_of_death(where):
    frame = two_times.drop("months_to_last_follow_up")
    error = stop(frame, follow_up="months_to_death", horizon=24, where=where)
    assert "last contact" in error.message
    assert not error.fixes


@pytest.mark.parametrize("placeholder", [0, -1400 - cohort.ROW])
def test_the_living_are_never_left_out_or_censored_at_a_placeholder(placeholder):
    error = stop(with_cells(FOLLOWED, months=np.where(DIED, cohort.MONTHS, placeholder)), **TIMED)
    assert "last contact" in error.message
    assert not error.fixes


def test_deaths_on_the_first_day_are_real():
    months = np.where((DIED == 1) & (cohort.NOISE < 0.2), 0, cohort.MONTHS)
    assert read(with_cells(FOLLOWED, months=months), **TIMED).outcome.follow_up.min() == 0


def test_the_dead_of_several_causes_are_never_left_out_for_having_no_time():
    causes = DIED * (1 + cohort.ROW % 2)
    frame = with_cells(FOLLOWED, died=causes, months=cohort.without(cohort.MONTHS, DIED == 1))
    assert not stop(frame, **TIMED, positive=1).fixes


def test_an_age_in_days_as_the_time_scale_is_not_blamed_on_the_age_in_years():
    frame = with_cells(CLASSES, exit=(365.25 * cohort.AGE + 30.4 * cohort.MONTHS).round())
    assert "looks like an age" in stop(frame, follow_up="exit", horizon=70 * 365).message


def test_a_bound_in_another_unit_is_neither_read_nor_offered_as_missing():
    ages = np.where(SOME, "18+ months", np.char.add(cohort.AGE.astype(str), " years"))
    assert not stop(with_cells(CLASSES, age=ages)).fixes


def test_a_date_of_last_contact_is_named_for_a_derived_follow_up():
    start = np.datetime64("2015-01-01") + cohort.ROW
    end = (start + (cohort.MONTHS * 30).astype(int)).astype(str)
    frame = with_cells(CLASSES, start=start, death=np.where(DIED, end, ""), seen=end)
    derive = {"days": "date_diff('day', start, death)"}
    assert '"seen"' in stop(frame, derive=derive, follow_up="days", horizon=365).message


def test_intervals_get_no_fix_unless_they_make_one_row_for_each_patient():
    keys = {"follow_up": "tstop", "horizon": 24}
    recurrent = intervals.with_columns(died=pl.col("died") | (pl.col("tstop") == 12).cast(int))
    for frame, said in (
        (intervals.drop("id"), "identifies"),
        (recurrent, "which event"),
        (pl.concat([intervals, intervals]), "multi-state"),
    ):
        error = stop(frame, **keys)
        assert said in error.message
        assert not error.fixes


def test_check_reports_every_stop_of_every_table_at_once(tmp_path, capsys):
    with_cells(CLASSES, age=np.where(SOME, 999, cohort.AGE), buried=DIED).write_csv(
        tmp_path / "a.csv"
    )
    with_cells(CLASSES, died=DIED + 1).write_csv(tmp_path / "b.csv")
    with_cells(CLASSES, died=cohort.ROW < 3).write_csv(tmp_path / "c.csv")
    CLASSES.write_csv(tmp_path / "fine.csv")
    names = ("a", "b", "c", "fine", "absent")
    tables = [f'datasets.{name} = {{ path = "{name}.csv", target = "died" }}' for name in names]
    (suite := tmp_path / "s.toml").write_text("\n".join([*tables, 'matrix.model = "logistic"']))
    assert main(["check", str(suite), "--warehouse", str(tmp_path / "w.duckdb")]) == 2
    printed = capsys.readouterr().err
    assert "5 things stop this suite" in printed
    for key in ("a.missing", "a.drop", "b.positive", "c", "absent.path"):
        assert f"datasets.{key}: " in printed


def test_an_empty_status_for_the_living_stops_until_it_is_filled_in():
    blank = FOLLOWED.with_columns(pl.col("died").replace(0, None))
    assert "coalesce()" in str(stop(blank, **TIMED))
    filled = read(blank, **TIMED, derive={"died": "coalesce(died, 0)"})
    np.testing.assert_array_equal(filled.outcome.y, read(FOLLOWED, **TIMED).outcome.y)


def test_start_stop_rows_with_a_status_only_on_the_last_are_found_once_it_is_filled_in():
    is_last = pl.col("tstop") == pl.col("tstop").max().over("id")
    blank = intervals.with_columns(died=pl.when(is_last).then("died"))
    keys = TIMED | {"follow_up": "tstop"}
    assert not stop(blank, **keys).fixes
    [fix] = stop(blank, **keys, derive={"died": "coalesce(died, 0)"}).fixes
    assert fix.name == "one_row_a_patient"


def test_a_few_unknown_statuses_are_left_out():
    is_unknown = pl.int_range(pl.len()) % 50 == 0
    blank = FOLLOWED.with_columns(died=pl.when(~is_unknown).then("died"))
    assert len(read(blank, **TIMED).outcome) == blank["died"].count()
