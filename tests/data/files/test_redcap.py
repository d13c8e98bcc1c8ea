import polars as pl
import pytest

from bench.data.errors import DataError
from bench.data.files.formats import read_cells
from bench.data.table import Reading

EVENTS = """record_id,redcap_event_name,age,crp,icu_days,y
1,baseline_arm_1,81,15.5,,
1,day_90_arm_1,,99,3,1
2,baseline_arm_1,68,,,
2,day_90_arm_1,,7,0,0
3,baseline_arm_1,55,4.5,,
3,day_90_arm_1,,2,1,0
"""
REPEATS = """study_id,redcap_repeat_instrument,redcap_repeat_instance,age,crp,y
1,,,81,,1
1,labs,1,,15,
1,labs,2,,99,
2,,,68,,0
2,labs,1,,7,
"""
KEYS = {"baseline_event": "baseline_arm_1", "outcome_event": "day_90_arm_1"}


@pytest.fixture
def read(tmp_path):
    def read(content, target="y", wanted=("y",), **keys):
        (tmp_path / "t.csv").write_text(content)
        cells = read_cells(tmp_path / "t.csv", Reading(**keys), wanted, [target] if target else [])
        read.findings = cells.findings
        return {name: cells.take(name).to_list() for name in list(cells.columns)}

    return read


@pytest.fixture
def fault(read):
    def fault(content, **keys):
        with pytest.raises(DataError) as caught:
            read(content, **keys)
        return caught.value

    return fault


def cured(fault, content):
    baseline = fault(content)
    keys = baseline.safe_fix.changes
    outcome = fault(content, **keys)
    return outcome.safe_fix.applied_to(keys)


def test_follow_up_comes_from_the_outcomes_event(load):
    rows = [
        f"{k},baseline_arm_1,{40 + k % 9},0,\n{k},end_arm_1,,{9 + k * k},{k % 2}" for k in range(20)
    ]
    text = "\n".join(["record_id,redcap_event_name,age,days,y", *rows])
    table = load(text, follow_up="days", horizon=99)
    assert table.outcome.follow_up.tolist() == [9 + k * k for k in range(20)]


def test_no_predictor_comes_from_after_the_baseline(read):
    table = read(EVENTS, **KEYS)
    assert table["crp"] == ["15.5", None, "4.5"]
    assert table["y"] == ["1", "0", "0"]
    assert "icu_days" not in table
    assert 'Left out "icu_days"' in read.findings[0].message


def test_the_order_of_rows_changes_no_patient(read):
    frame = pl.read_csv(EVENTS.encode(), infer_schema=False)
    for seed in range(5):
        shuffled = frame.sample(fraction=1, shuffle=True, seed=seed).write_csv()
        assert (
            pl.DataFrame(read(shuffled, **KEYS))
            .sort("record_id")
            .equals(pl.DataFrame(read(EVENTS, **KEYS)))
        )


def test_the_errors_carry_the_keys_as_cures(fault):
    assert cured(fault, EVENTS) == KEYS


def test_an_export_with_labels_is_recognised(fault, read):
    content = EVENTS.replace("record_id,redcap_event_name", "Study ID,Event Name")
    content = content.replace("icu_days", "Complete?").replace("_arm_1", " (Arm 1: Drug)")
    assert read(content, **cured(fault, content))["y"] == ["1", "0", "0"]


def test_every_arm_and_the_enrolment_are_in_the_cure(fault, read):
    content = EVENTS.replace(
        "\n3,baseline_arm_1,55,", "\n3,enrolment_arm_2,55,,,\n3,baseline_arm_2,,"
    )
    content = content.replace("3,day_90_arm_1", "3,day_90_arm_2")
    table = read(content, **cured(fault, content))
    assert [table[name][2] for name in ("age", "crp", "y")] == ["55", "4.5", "0"]


def test_the_user_chooses_among_outcome_events_and_hears_who_is_lost(fault, read):
    content = EVENTS.replace("1,day_90", "1,day_30")
    assert not fault(content, **fault(content).safe_fix.changes).fixes
    assert read(content, **KEYS)["y"] == [None, "0", "0"]
    assert "for 1 patient who" in read.findings[1].message
    assert read.findings[1].casts_doubt


def test_a_wrong_event_is_refused(fault):
    assert 'Did you mean "baseline_arm_1"' in str(fault(EVENTS, baseline_event="baseline_arm1"))
    both = dict.fromkeys(KEYS, "baseline_arm_1")
    assert 'It is filled in "day_90_arm_1"' in str(fault(EVENTS, **both))
    assert "no REDCap events" in str(fault("x,y\n1,0\n", **KEYS))


def test_a_derived_outcome_takes_its_sources_from_the_outcome_event(read):
    table = read(EVENTS, "long", derive=(("long", "icu_days > 2"),), **KEYS)
    assert table["icu_days"] == ["3", "0", "1"]
    assert "y" not in table


def test_repeats_give_no_predictors(read):
    assert read(REPEATS) == {"study_id": ["1", "2"], "age": ["81", "68"], "y": ["1", "0"]}


def test_an_outcome_in_a_repeating_instrument_must_be_one_value(fault, read):
    assert fault(REPEATS, target="crp").safe_fix.changes == {"outcome_event": "labs"}
    assert "record 1 has different values" in str(
        fault(REPEATS, target="crp", outcome_event="labs")
    )
    assert read(REPEATS, "crp", outcome_event="labs#1")["crp"] == ["15", "7"]


def test_visits_with_an_outcome_each_stay_rows(read):
    assert len(read(EVENTS.replace(",\n", ",0\n"))["y"]) == 6
    assert len(read(REPEATS, "crp", wanted=["study_id", "crp"])["crp"]) == 5


def test_new_patients_are_read_at_their_baseline(read, load):
    trained = load(EVENTS, drop="record_id", **KEYS).reading
    new = {"target": None, "wanted": ["age"], "columns": trained.columns}
    assert read(EVENTS, **new, **KEYS)["crp"] == ["15.5", None, "4.5"]
    assert read(REPEATS, **new)["age"] == ["81", "68"]
    assert read("age\n50\n", **new, **KEYS) == {"age": ["50"]}
