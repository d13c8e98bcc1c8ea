"""Reading a validation cohort. Nothing here runs a suite, but for exporting the models."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest

import bench
from bench.export.rival import Rival
from bench.validation.request import cohort_of
from bench.validation.summarise import is_development_cohort
from tests.validation.cohorts import hospital, model

OTHER = hospital(seed=1)


def read(data, kind="binary", allow_missing=False, **keys):
    return cohort_of(Rival("model", model(kind)), data, keys, allow_missing)


def edited(**changes):
    """The second hospital, with each column's first cells replaced."""
    return OTHER.with_columns(
        pl.Series(name, [*cells, *OTHER[name][len(cells) :]], strict=False)
        for name, cells in changes.items()
    )


def test_hard_patients_are_scored_and_counted_and_only_those_without_an_outcome_leave():
    data = edited(ill=[None], age=[50.0, None, 9000.0, 105.0], ward=["east", "east", "north"])
    cohort = read(data)
    assert cohort.table.row_ids.tolist() == list(range(1, 300))
    assert cohort.table.participants[0].no_outcome == 1
    assert (vars(cohort.unknown["age"]), cohort.unknown["ward"].unseen) == (
        {"missing": 1, "unseen": 0, "extreme": 1}, 1,
    )  # fmt: skip
    assert cohort.outside["age"] == 1
    as_missing = edited(age=[50.0, None, None, 105.0], ward=["east", "east", None])[1:]
    assert cohort.outputs == pytest.approx(model().predict_proba(as_missing))


@pytest.mark.parametrize(
    ("data", "keys"),
    [
        (OTHER.with_columns(pl.col("sex").replace({"F": "0", "M": "1"})),
         {"recode": {"sex": {"0": "F", "1": "M"}}}),
        (OTHER.with_columns(mg=pl.col("marker") * 1000).drop("marker"),
         {"derive": {"marker": "mg / 1000"}}),
        (OTHER.with_columns(pl.col("marker") * 1000), {"derive": {"marker": "marker / 1000"}}),
        (OTHER.with_columns(result=pl.when(pl.col("ill") > 0).then(2).otherwise(1)).drop("ill"),
         {"target": "result", "positive": "2"}),
        (pl.concat([OTHER, hospital(50, 2).with_columns(age=5.0)]), {"where": "age > 18"}),
    ],
)  # fmt: skip
def test_options_make_another_layout_give_the_same_cohort(data, keys):
    cohort, plain = read(data, **keys), read(OTHER)
    assert cohort.outputs == pytest.approx(plain.outputs)
    assert (cohort.table.outcome.y == plain.table.outcome.y).all()


def test_a_files_own_code_for_missing_values_applies():
    cohort = read(edited(marker=[4.0, 4.0]), missing={"marker": ["4"]})
    assert cohort.unknown["marker"].missing >= 2


@pytest.mark.parametrize(
    ("data", "keys", "message"),
    [
        (OTHER.drop("marker"), {}, '1 missing column: "marker".*--derive.*--allow-missing'),
        (OTHER.drop("ill"), {}, '"sick" is derived from "ill", which is not in the file.*--target'),
        (OTHER.with_columns(pl.col("sex").replace({"F": "Female", "M": "Male"})), {},
         "add --recode sex Female F --recode sex Male M"),
        (OTHER.with_columns(pl.col("marker") * 1000), {}, '"marker" is far outside'),
        (OTHER.with_columns(pl.format("{} mg", "marker")), {}, r"has a unit.* Convert it\.$"),
        (edited(marker=["high"]), {}, '"marker" is not a number in 1 row.*--recode'),
        (OTHER.with_columns(ill=0), {}, "Two classes are needed"),
        (OTHER.with_columns(ill=(pl.int_range(300) < 4) * 1), {}, "only 4 patients.*needs 5"),
        (OTHER.with_columns(patient=pl.int_range(300) // 2), {}, "add --group patient"),
        (OTHER, {"follow_up": "months"}, "does not predict a time to event"),
        (OTHER, {"wher": "true"}, 'Did you mean "where"'),
        (OTHER, {"subgroups": ["nothing"]}, 'no column "nothing"'),
        (OTHER, {"kind": "competing", "horizon": [6]}, "among the model's horizons: 24, 12"),
        (OTHER.with_columns(pl.col("months") / 30), {"kind": "competing"}, "Check its unit"),
    ],
)  # fmt: skip
def test_a_cohort_that_would_mislead_is_refused_with_the_option_that_fixes_it(data, keys, message):
    with pytest.raises(bench.BenchError, match=message):
        read(data, **keys)


def test_an_absent_predictor_can_be_allowed_and_is_then_missing_for_everyone():
    cohort = read(OTHER.drop("marker"), allow_missing=True)
    assert cohort.unknown["marker"].missing == 300


def test_a_declared_patient_keeps_their_rows_together():
    cohort = read(OTHER.with_columns(patient=pl.int_range(300) // 2), group="patient")
    assert (cohort.table.groups == np.arange(300) // 2).all()


def test_a_cohort_without_competing_events_or_without_one_class_is_read():
    cohort = read(OTHER.filter(pl.col("status") != "death"), "competing")
    assert cohort.table.outcome.labels == ("censored", "relapse")
    cohort = read(OTHER.filter(pl.col("grade") != "a"), "classes")
    assert cohort.table.outcome.outputs == ("a", "b", "c")
    assert set(cohort.table.outcome.y) == {1, 2}


def test_the_training_rows_are_known_again_in_another_order_and_file(tmp_path):
    hospital().reverse().write_csv(tmp_path / "again.csv", separator=";")
    rival = Rival("model", model())
    assert is_development_cohort(rival, read(tmp_path / "again.csv"))
    assert not is_development_cohort(rival, read(OTHER))


def test_a_released_model_asks_for_its_outcome():
    released = bench.load_model(Path(__file__).parents[1] / "export/format_2/cox.pkl")
    with pytest.raises(bench.BenchError, match="Name them with --target and --time"):
        cohort_of(Rival("model", released), OTHER, {}, False)
