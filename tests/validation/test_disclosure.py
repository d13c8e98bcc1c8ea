import re

import polars as pl
import pytest

import bench
from tests.validation.cohorts import QUIET, hospital, model

pytestmark = pytest.mark.filterwarnings("ignore")


def levels(name, *sizes):
    """A column for 100 ill patients and then 200 others, from each level's numbers of the two."""
    ill, well = (
        [f"{name}{level}" for level, size in enumerate(sizes) for _ in range(size[side])]
        for side in (0, 1)
    )
    return pl.Series(name, ill + well)


COHORT = hospital(300, seed=4).with_columns(
    levels("a", (50, 100), (50, 100)),
    levels("b", (3, 40), (27, 60), (70, 100)),  # Few events.
    levels("c", (1, 2), (49, 98), (50, 100)),  # Few patients.
    levels("d", (2, 1), (1, 3), (27, 96), (70, 100)),  # Few events in the two tiny levels.
    levels("e", (30, 50), (2, 20), (68, 130)),
    ill=(pl.int_range(300) < 100).cast(int),
)


def shown(folder, subgroups):
    bench.validate(model(), COHORT, out=folder, subgroups=subgroups, **QUIET)
    assert "subgroup" not in (folder / "validation.json").read_text()
    table = pl.read_csv(folder / "tables/cohort--subgroups.csv")
    return {
        re.search(r"[a-e]\d|most|inner|outer|old", name, re.I)[0].lower(): (patients, events)
        for name, patients, events in table["subgroup", "patients", "events"].rows()
    }


def test_no_small_count_follows_from_the_levels_of_a_column(tmp_path):
    assert shown(tmp_path, [*"abcd"]) == {
        "a0": (150, 50), "a1": (150, 50), "b2": (170, 70),
        **dict.fromkeys(["c1", "c2", "d2", "d3"], (None, None)),
    }  # fmt: skip


def test_no_small_count_follows_from_a_condition_and_the_cohort_or_another_condition(tmp_path):
    conditions = {"most": "b <> 'b0'", "inner": "e = 'e0'", "outer": "e <> 'e2'", "old": "age > 60"}
    assert [*shown(tmp_path, conditions)] == ["old"]
