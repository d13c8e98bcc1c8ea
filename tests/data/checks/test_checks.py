import numpy as np
import pytest
from sklearn.metrics import roc_curve

from bench.data.checks.leakage import LeakageTest
from bench.data.table import Feature
from bench.outcomes import Classes

ROWS = 120
NAMES = ["Al", "Bo", "Cy", "Di", "Ed", "Jo"]
RANDOM = np.random.default_rng(1)
NO_FEATURES = {
    "counter": (RANDOM.permutation(ROWS) + 500, "an identifier"),
    "MRN": (RANDOM.choice(10**6, ROWS, replace=False), "an identifier"),
    "PatientID": (RANDOM.choice(10**6, ROWS, replace=False), "an identifier"),
    "barcode": (RANDOM.choice(10**9, ROWS, replace=False) + 10**9, "an identifier"),
    "Admission No.": (np.sort(RANDOM.choice(9000, ROWS, replace=False)), "an identifier"),
    "Fallnummer": (RANDOM.choice(10**6, ROWS, replace=False) + 10**6, "an identifier"),
    "ref": ([f"X-{n:04}" for n in range(ROWS)], "an identifier"),
    "": (range(ROWS), "an identifier"),
    "seen": ([f"2020-01-{n % 28 + 1:02}" for n in range(ROWS)], "a date"),
    "admission date": (RANDOM.integers(30_000, 45_000, ROWS), "a date"),
    "notes": ([f"felt {'very ' * n}ill" for n in range(ROWS)], "free text"),
    "remark": ([f"seen on ward {n} by the night team" for n in range(ROWS)], "free text"),
    "admitted": ([20200101 + 100 * (n % 12) + n % 27 for n in range(ROWS)], "a date"),
    "Initials": ([NAMES[n % 6] for n in range(ROWS)], "an identifier"),
    "blank": ([""] * ROWS, "empty"),
}


@pytest.mark.parametrize("name", NO_FEATURES)
def test_identifiers_dates_and_free_text_are_left_out_with_a_finding(load, cohort, name):
    values, reason = NO_FEATURES[name]
    table = load({name: values, **cohort})
    assert table.left_out == {name or "column1": reason}
    assert table.findings[0].feature == (name or "column1")


def test_keep_makes_an_identifier_or_a_date_a_feature(load, cohort, cells):
    table = load({**cohort, "id": range(ROWS), "on": ["1970-01-03"] * ROWS}, keep=["id", "on"])
    assert cells(table, "id") == list(range(ROWS))
    assert cells(table, "on") == [2] * ROWS


@pytest.mark.parametrize("rows", [15, 40, 300, 3000])
@pytest.mark.parametrize("seed", range(3))
def test_measurements_are_not_taken_for_identifiers(load, rows, seed):
    random = np.random.default_rng(seed)
    columns = {
        "platelets": random.normal(250_000, 60_000, rows).astype(int),
        "birth weight": np.sort(random.normal(3300, 500, rows).astype(int)),
        "viral load": random.lognormal(10, 2, rows).astype(int),
        "age": np.sort(random.integers(18, 90, rows)),
        "uric acid": random.integers(100, 600, rows),
        "body mass index": random.integers(16, 45, rows),
        "number of cases": random.poisson(20, rows),
        "copy number": random.lognormal(8, 2, rows).astype(int),
        "cell number": random.integers(100, 999, rows) * 1000,
        "ward_id": random.integers(0, 4, rows),
        "patient": random.choice(["in", "out"], rows),
        "drug name": random.choice(list("abcdef"), rows),
        "y": np.arange(rows) % 2,
    }
    assert load(columns).left_out == {}


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("patient_id", RANDOM.integers(0, 50, ROWS)),
        ("subject#", np.arange(ROWS) // 2 * 7),
        ("who", [f"P{n % 40:03}" for n in range(ROWS)]),
        ("who", [f"{a} {b}son" for a in NAMES for b in NAMES] * 3 + ["Ann Lee"] * 12),
        ("who", [f"{a} {b}son".upper() for a in NAMES for b in NAMES[:5]] * 4),
        ("ref", np.tile(RANDOM.choice(10**9, 40, replace=False) + 10**9, 3)),
    ],
)
def test_an_identifier_that_repeats_needs_group_or_drop(load, refusal, cohort, name, values):
    columns = {**cohort, name: values}
    assert f'group = "{name}". If the rows are independent, add "{name}" to `drop`' in refusal(
        columns
    )
    assert load(columns, group=name).groups.max() + 1 == len(set(values))
    assert load(columns, drop=name).groups is None


@pytest.mark.parametrize("label", [int, "mouse {}".format])
def test_blocks_of_rows_with_one_outcome_are_patients_under_any_name(load, refusal, cohort, label):
    who = np.sort(np.random.default_rng(0).integers(0, 14, ROWS))
    columns = {**cohort, "Tier": [label(n) for n in who]}
    assert load(columns).left_out == {}
    assert 'group = "Tier"' in refusal({**columns, "y": who % 2})


def test_diagnosis_codes_are_categories_and_no_patients(load, cohort):
    assert load({**cohort, "ICD10": [f"C{10 + n % 25}.1" for n in range(ROWS)]}).left_out == {}


def test_recordings_of_one_person_stay_together(load, cohort):
    names = [f"voice_S{n // 4:02}_{n % 4}" for n in range(ROWS)]
    assert load({**cohort, "name": names}).groups is None
    columns = {**cohort, "name": names, "y": np.arange(ROWS) // 4 % 2}
    assert load(columns).groups.tolist() == [n // 4 for n in range(ROWS)]
    assert load(columns, drop="name").groups is None


LEAKS = {
    "copy": lambda y, noise: 1 - y,
    "words": lambda y, noise: np.where(y, np.where(noise > 0, "chemo", "surgery"), "none"),
    "score": lambda y, noise: y * 100 + noise,
    "gaps": lambda y, noise: np.where(y, noise, np.nan),
    "copy with a slip": lambda y, noise: y ^ (np.arange(len(y)) == 0),
}


@pytest.mark.parametrize("leak", LEAKS.values(), ids=LEAKS)
def test_a_column_that_gives_away_the_outcome_stops_the_run(load, refusal, cohort, found, leak):
    columns = {**cohort, "x": leak(np.array(cohort["y"]), np.array(cohort["marker"]) - 5)}
    assert '"x" alone tells the outcome' in refusal(columns)
    assert load(columns, drop="x").left_out == {"x": "dropped"}
    assert "x" in found(load(columns, keep="x"), "leak")


def test_a_leak_is_found_among_three_classes(refusal, cohort):
    y = np.arange(ROWS) % 3
    assert "alone tells" in refusal({"y": y, "x": (y + 1) % 3 * 100 + np.array(cohort["marker"])})


@pytest.mark.parametrize("seed", range(10))
def test_a_strong_predictor_is_no_leak(load, seed):
    random = np.random.default_rng(seed)
    y = random.random(300) < 0.15
    columns = {
        "marker": random.normal(size=300) + 3 * y,  # AUC 0.98
        "test": y ^ (random.random(300) < 0.06),
        "y": y,
    }
    assert len(load(columns).features) == 2


def test_a_tiny_table_may_be_sorted_by_chance(load):
    assert len(load({"x": [1, 2, 3, 7, 8, 9], "y": [0, 0, 0, 1, 1, 1]}).features) == 1


@pytest.mark.parametrize("seed", range(5))
def test_the_best_cut_is_that_of_the_roc_curve(seed):
    random = np.random.default_rng(seed)
    y = (random.random(200) < 0.3).astype(int)
    x = (random.normal(size=200) + y).round(1)
    false, true, _ = roc_curve(y, x)
    score = LeakageTest(Classes(y, ("0", "1")), 1).judge(Feature("x", "number"), -x).score
    assert score == pytest.approx((1 + (true - false).max()) / 2)


def test_only_missingness_that_predicts_the_outcome_is_reported(load, cohort, found):
    random, y = np.random.default_rng(2), np.array(cohort["y"])
    columns = {f"x{n}": np.where(random.random(ROWS) < 0.2, np.nan, 1.5) for n in range(50)}
    columns["telling"] = np.where(random.random(ROWS) < 0.6 * y, np.nan, 1.5)
    assert list(found(load({**cohort, **columns}), "missingness")) == ["telling"]


@pytest.mark.parametrize("keys", [{"site": "hospital"}, {}])
def test_a_column_that_is_empty_or_constant_at_one_site_is_reported(load, cohort, found, keys):
    site, marker = np.array(["A", "B", "C"] * 40), np.array(cohort["marker"])
    columns = {
        "hospital": site,
        "unmeasured": np.where(site == "A", np.nan, marker),
        "filled": np.where(site == "B", 0, marker),
        "rare": np.arange(ROWS) == 0,
    }
    messages = found(load({**cohort, **columns}, **keys), "site")
    assert list(messages) == ["unmeasured", "filled"]
    assert 'empty at "A"' in messages["unmeasured"]
    assert 'constant at "B"' in messages["filled"]


def test_constant_columns_and_bounds_are_reported(load, cohort, found):
    assert load(cohort).findings == ()
    extra = {f"c{n}": [7] * ROWS for n in range(4)}
    table = load({**cohort, **extra, "lab": [">5000.00", "<0.6", "3"] * 40})
    assert list(found(table, "constant")) == list(extra)
    assert "80 censored values" in found(table, "censored")["lab"]


def test_findings_hold_no_cell_of_a_patient(load, cohort):
    secrets = {
        "mrn": [f"SECRET{n}" for n in range(ROWS)],
        "who": [f"SECRET{n // 2}" for n in range(ROWS)],
        "notes": [f"SECRET note {'a' * n}" for n in range(ROWS)],
        "lab": [">98765", "3"] * 60,
    }
    table = load({**cohort, **secrets}, group="who")
    assert len(table.findings) == 3
    assert not any(word in repr(table) for word in ("SECRET", ">98765"))
    assert not any("98765" in finding.message for finding in table.findings)


@pytest.fixture
def by_organ(cohort):
    """Thirty columns, each of which is measured at only some of six sites."""
    random, site = np.random.default_rng(3), np.arange(ROWS) % 6
    columns = {
        f"test{k}": np.where((k + 1) >> site & 1, np.nan, random.normal(size=ROWS))
        for k in range(30)
    }
    return {**cohort, **columns}, np.array(list("ABCDEF"))[site]


@pytest.mark.parametrize("name", ["TUMOR_SITE", "Primary Site", "site_of_resection"])
@pytest.mark.parametrize("in_blocks", [False, True])
def test_a_tumours_site_is_no_hospital(load, by_organ, name, in_blocks):
    columns, site = by_organ
    order = site.argsort() if in_blocks else np.arange(ROWS)
    table = load({key: np.array(each)[order] for key, each in {**columns, name: site}.items()})
    assert not {"site", "likely_site"} & {finding.kind for finding in table.findings}


def test_differences_between_sites_give_few_findings(load, by_organ, found):
    columns, site = by_organ
    assert len(found(load({**columns, "study_site": site}), "site")) == 5


def test_columns_with_one_cause_share_a_finding(load, cohort, found):
    random, site = np.random.default_rng(4), np.array(["A", "B", "C"] * 40)
    unmeasured = random.random(ROWS) < 0.6 * np.array(cohort["y"])
    for rows, kind in ((site == "A", "site"), (unmeasured, "missingness")):
        panel = {name: np.where(rows, np.nan, random.normal(size=ROWS)) for name in ("na", "k")}
        (message,) = found(load({**cohort, **panel, "hospital": site}), kind).values()
        assert message.startswith('"na", "k" are ')
