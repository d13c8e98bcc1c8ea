"""The checks that stop a run: repeated patients, follow-up, target leakage and codes."""

import numpy as np
import polars as pl
import pytest

from bench.data import starter

ROWS = 300


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.fixture
def patients(random):
    age = random.integers(30, 81, ROWS)
    return {
        "age": age,
        "bmi": random.normal(26, 4, ROWS).round(1),
        "y": random.integers(0, 2, ROWS),
    }


def visits(random, people, each, one_outcome=True):
    who = random.permutation(np.arange(people * each) % people)
    values = random.normal(size=(6, people))[:, who] + random.normal(0, 0.2, (6, len(who)))
    y = (random.permutation(people) % 2)[who] if one_outcome else random.integers(0, 2, len(who))
    return who, {**{f"x{at}": column for at, column in enumerate(values)}, "y": y}


@pytest.mark.parametrize("label", [int, lambda n: "".join("abcdefghij"[int(d)] for d in str(n))])
@pytest.mark.parametrize("size", [(6, 12), (15, 4), (120, 3)])
@pytest.mark.parametrize("one_outcome", [True, False])
def test_patients_are_found_in_any_order_under_any_name(refusal, random, label, size, one_outcome):
    who, columns = visits(random, *size, one_outcome)
    assert 'group = "Code"' in refusal({**columns, "Code": [label(n) for n in who]})


def test_the_identifier_is_named_and_not_the_age_that_repeats_with_it(load, refusal, random, found):
    who, columns = visits(random, 20, 5)
    columns = {"age": random.integers(20, 90, 20)[who], **columns, "Code": who}
    assert 'group = "Code"' in refusal(columns)
    assert load(columns, group="Code").groups.max() == 19
    assert load(columns, drop="Code").groups is None
    assert "Code" in found(load(columns, keep=["Code", "age"]), "identifier")


@pytest.mark.parametrize("seed", range(5))
def test_ages_hospitals_and_computed_columns_are_no_patients(load, seed):
    random = np.random.default_rng(seed)
    unit, items = random.integers(0, 25, 600), random.integers(0, 2, (6, 600))
    shifts = random.normal(0, 0.5, (3, 25))[:, unit]
    age, height, weight = (
        (mean + 10 * (shift + random.normal(size=600))).round()
        for mean, shift in zip((60, 170, 80), shifts, strict=True)
    )
    score = age + [3, 7, 12, 20, 31, 45] @ items
    columns = {"unit": unit, "age": age, "height": height, "weight": weight, "score": score}
    columns |= {f"item{at}": item for at, item in enumerate(items)}
    columns |= {"bmi": (weight / height**2 * 1e5).round(), "y": score > random.normal(130, 20, 600)}
    assert load(columns).left_out == {}


@pytest.fixture
def followed(random, patients):
    event, censoring = random.exponential(900, ROWS), random.uniform(300, 1800, ROWS)
    del patients["y"]
    return patients, np.minimum(event, censoring).round() + 1, (event < censoring).astype(int)


@pytest.mark.parametrize(
    ("time", "status"),
    [
        ("days", "status"),
        ("time", "DEATH_EVENT"),
        ("OS_MONTHS", "OS_STATUS"),
        ("OS.time", "OS"),
        ("Survival (months)", "y"),
        ("futime", "fustat"),
        ("AVAL", "CNSR"),
        ("days_to_last_follow_up", "vital_status"),
        ("TIMECVD", "CVD"),
        ("duration", "event"),
    ],
)
def test_follow_up_time_stops_the_run(load, refusal, followed, found, time, status):
    columns = {**followed[0], time: followed[1], status: followed[2]}
    assert f'"{time}" looks like follow-up' in refusal(columns, target=status)
    assert load(columns, target=status, drop=time).left_out == {time: "dropped"}
    assert time in found(load(columns, target=status, keep=time), "leak")


def test_what_is_derived_from_follow_up_is_follow_up(refusal, followed):
    columns = {**followed[0], "futime": followed[1], "y": followed[2]}
    assert '"x" looks like follow-up' in refusal(columns, derive={"x": "ln(futime)"}, drop="futime")


def test_another_endpoint_goes_with_its_time(refusal, followed, random):
    columns = {**followed[0], "pfs_months": followed[1], "pfs_status": followed[2]}
    assert '"pfs_months", "pfs_status"' in refusal({**columns, "y": random.integers(0, 2, ROWS)})


def test_durations_known_at_baseline_are_features(load, followed, random):
    columns, _, status = followed
    smokes = random.integers(0, 2, ROWS)
    names = ["diabetes_duration", "symptom_days", "years", "diagtime", "prothrombin time", "T3"]
    columns |= {name: random.integers(1, 40, ROWS) + 5 * status for name in names}
    columns |= {"smokes": smokes, "smokes_years": smokes * random.integers(1, 40, ROWS)}
    assert load({**columns, "status": status}, target="status").left_out == {}


def test_a_column_that_nearly_decides_the_outcome_or_a_class_is_named(load, random):
    fine = random.integers(0, 20, 900)
    y = np.where(random.random(900) < 0.08, random.integers(0, 3, 900), fine % 3)
    middle = np.where(y == 1, 0, random.choice([-4, 4], 900)) + random.normal(size=900)
    table = load({"fine": fine, "middle": middle, "weak": y + random.normal(size=900), "y": y})
    said = [f for f in table.findings if f.kind == "strong_predictor"]
    assert {n for n in ("fine", "middle", "weak") if any(f'"{n}"' in f.message for f in said)} == {
        "fine",
        "middle",
    }
    assert said[0].casts_doubt


def test_many_strong_predictors_are_all_named_in_two_findings(load, random, found):
    y = random.integers(0, 2, 3000)
    columns = {f"x{at}": 2.9 * y + random.normal(size=3000) for at in range(9)}
    said = found(load({**columns, "y": y}), "strong_predictor").values()
    assert len(said) == 2
    assert all(f'"{name}"' in "".join(said) for name in columns)


def test_a_second_outcome_that_implies_the_target_is_named(load, random, found):
    y, coin, rare = random.random((3, 900)) < [[0.6], [0.5], [0.01]]
    table = load({"severe": y & coin, "coin": coin, "rare": y & rare, "y": y})
    assert list(found(table, "separation")) == ["severe"]


def test_a_patients_own_value_decides_nothing_once_grouped(load, random, found):
    who, columns = visits(random, 60, 5)
    table = load({**columns, "height": random.normal(170, 9, 60)[who], "who": who}, group="who")
    assert not found(table, "strong_predictor")


@pytest.mark.parametrize(
    ("real", "codes"),
    [
        (lambda random: random.integers(18, 91, ROWS), [999]),
        (lambda random: random.integers(18, 91, ROWS), [-1]),
        (lambda random: random.normal(0, 1, ROWS), [-99, 888, 999]),
        (lambda random: random.normal(120, 20, ROWS).round(), [0]),
        (lambda random: random.normal(26, 5, ROWS).round(1), [99.9]),
        (lambda random: random.integers(1, 3, ROWS), [7, 9]),
        (lambda random: random.integers(0, 2, ROWS), [-9]),
    ],
)
def test_codes_stop_the_run_until_marked_or_kept(load, refusal, patients, random, real, codes):
    x = real(random).astype(float)
    x[:24] = np.resize(codes, 24)
    columns = {**patients, "x": x}
    assert f'missing = {{ "x" = {codes} }}' in refusal(columns)
    assert np.isnan(load(columns, missing={"x": codes}).values).sum() == 24
    assert not np.isnan(load(columns, keep="x").values).any()


@pytest.mark.parametrize("seed", range(5))
def test_a_spike_that_belongs_to_its_column_is_no_code(load, patients, seed):
    random = np.random.default_rng(seed)
    some = random.random(ROWS) < 0.6
    columns = {
        "cigarettes": some * random.normal(20, 4, ROWS).round(),
        "calcium": some * random.lognormal(4, 1.5, ROWS).round(),
        "births": random.poisson(2, ROWS),
        "saturation": (99 - random.poisson(2, ROWS)),
        "capped": random.lognormal(5.5, 1, ROWS).round().clip(0, 999),
        "change": random.integers(-9, 10, ROWS),
        "excess": (random.lognormal(2.5, 0.8, ROWS) - 8).round(),
        "trend": random.integers(-1, 2, ROWS),
        "dose": random.choice([1, 2, 4, 8], ROWS),
    }
    assert not np.isnan(load({**patients, **columns}).values).any()


def test_a_code_is_found_in_a_column_that_only_feeds_derive(load, refusal, patients):
    patients["age"][:20] = 999
    keys = {"derive": {"old": "age > 65"}, "drop": "age"}
    assert '"age" = [999]' in refusal(patients, **keys)
    assert "age" in load(patients, keep="age", **keys).left_out
    assert np.isnan(load(patients, derive={"a": "nullif(age, 999)"}, drop="age").values).any()


@pytest.mark.parametrize("classes", [(0, 1, 999), (0, 1, -9), (0, 1, 9), ("No", "Yes", "Unknown")])
def test_a_code_in_the_outcome_is_no_class_unless_kept(load, refusal, patients, classes):
    columns = {**patients, "y": [classes[2] if n < 9 else classes[n % 2] for n in range(ROWS)]}
    assert "a code for a missing value" in refusal(columns)
    assert len(load(columns, missing={"y": classes[2]}).outcome.y) == ROWS - 9
    assert len(load(columns, keep="y").outcome.outputs) == 3


def test_init_cures_many_columns_in_few_readings(patients, random, tmp_path, monkeypatch):
    coded = {f"x{n}": np.append([999] * 9, random.normal(size=ROWS - 9)) for n in range(30)}
    copies = {f"copy{n}": patients["y"] for n in range(30)}
    pl.DataFrame({**patients, **coded, **copies}).write_csv(tmp_path / "t.csv")
    readings, build = [], starter.build_table
    monkeypatch.setattr(starter, "build_table", lambda *args: readings.append(1) or build(*args))
    draft = starter.draft_suite(tmp_path / "t.csv", tmp_path / "s.toml", {"target": "y"})
    assert (len(readings), np.isnan(draft.table.values).sum()) == (3, 270)
    assert draft.table.left_out.keys() == copies.keys()
    assert 'missing = { "x0" = [999], ' in draft.text


@pytest.mark.parametrize("mean", [0.8, 1.2, 2])
@pytest.mark.parametrize("seed", range(3))
def test_zeros_among_rates_are_real_under_any_name(load, patients, mean, seed):
    random = np.random.default_rng(seed)
    years = random.uniform(0.9, 1.1, ROWS)
    rates = (random.poisson(mean * years) / years).round(3)
    assert len(load({**patients, "x": rates}).features) == 3
    assert load({**patients, "y": rates}, outcome="continuous").outcome.y.tolist() == rates.tolist()


def test_skewed_values_lack_zero_if_it_lies_where_other_columns_have_a_code(
    refusal, patients, random
):
    unmeasured = np.arange(ROWS) < 30
    pressure = np.where(unmeasured, 0, random.normal(120, 15, ROWS).round())
    insulin = np.where(np.arange(ROWS) < 120, 0, 15 + random.lognormal(4, 0.7, ROWS).round())
    assert '"insulin" = [0]' in refusal({**patients, "pressure": pressure, "insulin": insulin})


def test_a_rate_of_events_can_be_zero_but_a_heart_rate_cannot(load, refusal, patients, random):
    values = np.where(np.arange(ROWS) < 20, 0, random.normal(80, 12, ROWS).round())
    assert len(load({**patients, "attack_rate": values}).features) == 3
    assert "code for a missing value" in refusal({**patients, "heart_rate": values})


def test_a_column_that_few_have_or_that_most_survivors_lack_is_no_leak(load, patients, random):
    y, values = patients["y"], random.normal(size=ROWS)
    rare = np.where((y == 1) & (np.arange(ROWS) < 14), values, np.nan)
    mostly = np.where(random.random(ROWS) < 0.1 + 0.6 * y, values, np.nan)
    assert len(load({**patients, "rare": rare, "mostly": mostly}).features) == 4
