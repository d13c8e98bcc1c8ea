import numpy as np
import pytest

from bench.data.checks.near_copies import NearCopySearch

PATIENTS = 150


def stacked(random, copies=5, width=10, digits=2, patients=PATIENTS):
    """Return imputed copies of noise in a random order, and each row's patient."""
    who = random.permutation(np.arange(patients * copies) % patients)
    values = random.normal(50, 1, (patients, width))[who]
    imputed = (random.random((patients, width)) < 0.12)[who]
    return np.where(imputed, random.normal(50, 1, values.shape), values).round(digits), who


def as_columns(values, outcome):
    return {**{f"x{at}": column for at, column in enumerate(values.T)}, "y": outcome}


def search(values, groups=None):
    return NearCopySearch(list(values.T), [False] * values.shape[1], groups).sets()


def same_set(sets):
    return sets[:, None] == sets


def share_found(sets, who):
    """Return the share of patients whose rows are one set, with no other row."""
    return (same_set(sets) == same_set(who)).all(axis=1).mean()


@pytest.mark.parametrize(("copies", "digits"), [(2, 2), (5, 2), (5, 8), (25, 2)])
def test_stacked_imputations_stay_in_one_fold(load, found, copies, digits):
    random = np.random.default_rng(copies)
    values, who = stacked(random, copies, digits=digits)
    columns = as_columns(values, random.integers(0, 2, PATIENTS)[who])
    table = load(columns)
    assert share_found(table.groups, who) > 0.97
    assert found(table, "near_copies")
    assert not found(table, "strong_predictor")
    assert load(columns, duplicates="independent").groups is None


def test_a_measurement_that_near_copies_share_is_no_identifier_and_no_leak(load):
    random = np.random.default_rng(0)
    values, who = stacked(random)
    columns = as_columns(values, random.integers(0, 2, PATIENTS)[who])
    columns["platelets"] = random.integers(100, 600, PATIENTS)[who]
    columns["ratio"] = random.random(PATIENTS)[who]
    table = load(columns)
    assert len(table.features) == 12
    assert {finding.kind for finding in table.findings} == {"duplicates", "near_copies"}


@pytest.mark.parametrize("follow_up", [False, True])
def test_stacked_imputations_of_a_few_rounded_measurements_are_found(load, follow_up):
    random, who = np.random.default_rng(5), np.arange(5 * PATIENTS) % PATIENTS
    columns = {"sex": random.choice(["m", "f"], PATIENTS)[who], "y": (who % 3 == 0) * 1}
    for name, mean, imputed in (
        ("age", 60, 0),
        ("sbp", 130, 0),
        ("bmi", 60, 0.3),
        ("ldl", 99, 0.3),
    ):
        own, other = random.normal(mean, 12, (2, len(who))).round()
        columns[name] = np.where((random.random(PATIENTS) < imputed)[who], other, own[who])
    keys = {"follow_up": "days", "horizon": 365} if follow_up else {}
    if follow_up:
        columns["days"] = random.integers(1, 2000, PATIENTS)[who]
    by_patient = load(columns, **keys).groups.reshape(5, PATIENTS)
    assert (by_patient == by_patient[0]).all(axis=0).mean() > (0.98 if follow_up else 0.85)


def test_the_order_of_the_rows_changes_nothing():
    random = np.random.default_rng(1)
    values, _ = stacked(random, width=6)
    order = random.permutation(len(values))
    assert np.array_equal(same_set(search(values)[order]), same_set(search(values[order])))


def test_one_patient_who_was_entered_twice_with_a_correction_is_found():
    values = np.random.default_rng(2).normal(size=(300, 20)).round(3)
    values[-1, 1:] = values[0, 1:]
    assert search(values).tolist() == [*range(299), 0]


def test_rows_of_one_declared_group_give_no_finding():
    values, who = stacked(np.random.default_rng(3))
    assert search(values, who) is None


def test_a_large_table_is_searched_when_a_sample_shows_near_copies():
    random = np.random.default_rng(4)
    values = random.normal(size=(30_000, 8)).round(4)
    assert search(values) is None
    values[:600, 1:] = values[600:1200, 1:]
    sets = search(values)
    assert np.array_equal(sets[:600], sets[600:1200])
    assert sets.max() + 1 == 29_400


@pytest.mark.parametrize("seed", range(10))
def test_patients_who_are_only_alike_are_no_near_copies(seed):
    random, rows = np.random.default_rng(seed), 1500
    trait, hospital = random.normal(size=rows), random.integers(0, 200, rows)
    height, weight = (random.normal(mean, 10, rows).round() for mean in (170, 80))
    age = (60 + 8 * trait + random.normal(0, 8, rows)).round()
    step, unmeasured = np.where(random.random(rows) < 0.3, 10, 1), random.random(rows) < 0.3
    signs = random.normal(100, 15, (6, rows))
    tables = [
        [age, *(2 * trait + random.logistic(size=(25, rows)) > 1)],
        [age, height, weight, weight / height**2, np.sqrt(height * weight)],
        [age, weight, hospital, random.integers(50, 900, 200)[hospital]],
        [*(signs / step).round() * step],
        [age, *np.where(unmeasured, 100.3, signs.round(1))],
    ]
    assert all(search(np.array(columns, float).T) is None for columns in tables)
