import numpy as np
import pandas as pd
import pytest
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from bench.data.checks import duplicates


def with_copies(cohort, copies):
    return {name: values + values[:copies] for name, values in cohort.items()}


def survey(seed, rows=300):
    """Different patients with correlated symptoms, so that some answer alike."""
    random = np.random.default_rng(seed)
    illness = random.normal(size=rows)
    symptoms = [(illness + random.normal(size=rows) > 0).astype(float) for _ in range(8)]
    return [random.normal(62, 8, rows).round(), *symptoms]


@pytest.mark.parametrize("seed", range(5))
def test_identical_sets_are_those_of_pandas(seed):
    values = np.random.default_rng(seed).choice([0.0, -0.0, 1.0, 2.0, np.nan], (400, 4))
    expected = pd.DataFrame(values + 0.0).groupby([0, 1, 2, 3], dropna=False).ngroup()
    assert np.array_equal(duplicates.identical_sets(list(values.T)), pd.factorize(expected)[0])


@pytest.mark.parametrize("seed", range(10))
def test_components_are_those_of_scipy(seed):
    random = np.random.default_rng(seed)
    groups, sets = (pd.factorize(random.integers(0, n, 200))[0] for n in (150, 300))
    linked = (groups[:, None] == groups) | (sets[:, None] == sets)
    expected = pd.factorize(connected_components(coo_array(linked))[1])[0]
    assert np.array_equal(duplicates.components(groups, sets), expected)


def test_auto_tells_copies_from_patients_who_answer_alike():
    cohorts = [survey(seed) for seed in range(40)]
    assert all(duplicates.count_repeats(columns) > 10 for columns in cohorts)
    assert not any(duplicates.permutation_test(columns)[0] for columns in cohorts)
    copied = [[np.concatenate([c, c[:60]]) for c in columns] for columns in cohorts]
    assert all(duplicates.permutation_test(columns)[0] for columns in copied)


def test_each_setting_does_what_it_says(load, cohort):
    columns = with_copies(cohort, 10)
    columns["y"][-1] ^= 1
    together = [*range(120), *range(10)]
    assert load(columns).groups.tolist() == together
    assert load(columns, duplicates="together").groups.tolist() == together
    assert load(columns, duplicates="independent").groups is None
    dropped = load(columns, duplicates="drop", subgroups={"late": "row_id > 100"})
    assert dropped.row_ids.tolist() == [*range(120), 129]
    assert dropped.groups.tolist() == [*range(120), 9]
    assert np.array_equal(dropped.subgroups["late"], dropped.row_ids > 100)


def test_rows_that_differ_only_in_an_identifier_are_identical(load, cohort):
    assert load({**with_copies(cohort, 5), "id": range(125)}).groups.max() == 119


def test_a_common_profile_is_split_as_usual(load, cohort):
    for copies, largest in ((19, 20), (20, 1)):
        columns = {name: v + v[:1] * copies + v[1:2] for name, v in cohort.items()}
        groups = load(columns).groups
        assert (groups == groups[0]).sum() == largest


def test_identical_rows_join_their_groups(load, cohort):
    table = load({**with_copies(cohort, 2), "g": np.arange(122) // 2}, group="g")
    assert table.declared_groups[[0, 121]].tolist() == [0, 60]
    assert np.flatnonzero(table.groups == 0).tolist() == [0, 1, 120, 121]


@pytest.mark.parametrize(("kind", "key"), [("sites", "site"), ("temporal", "time")])
def test_copies_are_grouped_under_every_design(load, cohort, kind, key):
    columns = {**with_copies(cohort, 3), "at": [1] * 60 + [2] * 63}
    assert load(columns, {"kind": kind}, **{key: "at"}).groups[-3:].tolist() == [0, 1, 2]


def test_copies_in_two_of_the_users_folds_are_reported(load, cohort, found):
    columns = {**with_copies(cohort, 3), "at": [1] * 60 + [2] * 63}
    assert "3 identical sets" in found(load(columns, fold_column="at"), "overlap")[None]
