"""The checks of a time to event, a measurement and sampling weights."""

import numpy as np
import pytest

ROWS = 300
TIMED = {"follow_up": "days", "horizon": 365}
MEASURED = {"outcome": "continuous"}
STAY = np.random.default_rng(2).integers(1, 60, ROWS)


@pytest.mark.parametrize(
    "copy",
    [
        lambda days, y: np.minimum(days, 100 + STAY),
        lambda days, y: np.minimum(days, 100 + STAY) - 1,
        lambda days, y: (days / 30.44).round(1),
        lambda days, y: days // 365,
    ],
)
def test_a_copy_of_the_follow_up_stops_the_run_or_makes_it_leaky(load, refusal, timed, copy):
    columns = {**timed, "x": copy(timed["days"], timed["y"])}
    assert '"x" looks like follow-up' in refusal(columns, **TIMED)
    table = load(columns, **TIMED, keep="x")
    (finding,) = [each for each in table.findings if each.kind == "leak"]
    assert finding.casts_doubt and "leaky" in finding.message and not table.leaky


def test_a_copy_is_seen_through_a_change_of_unit(refusal, timed):
    columns = {**timed, "x": np.minimum(timed["days"], 100 + STAY)}
    keys = {"follow_up": "t", "horizon": 1, "derive": {"t": "days / 365.25"}}
    assert '"x" equals the follow-up time' in refusal(columns, **keys)


@pytest.mark.parametrize("seed", range(10))
def test_small_whole_numbers_that_go_with_the_follow_up_are_features(load, seed):
    random, rows = np.random.default_rng(seed), 200 * (seed + 1)
    frailty = random.normal(size=rows)
    years = np.ceil(random.exponential(4 * np.exp(-frailty))).clip(max=10)
    columns = {
        f"x{k}": (4 - k * frailty + random.normal(size=rows)).round().clip(1, 10) for k in range(4)
    }
    columns |= {"shock": frailty > 1, "visits": random.poisson(3, rows), "t": years}
    assert len(load({**columns, "y": years < 10}, follow_up="t", horizon=3).features) == 6


@pytest.mark.parametrize(
    "copy",
    [lambda days, y: y == 1, lambda days, y: y > 0, lambda days, y: (y == 1) & (days <= 365)],
)
def test_a_copy_of_the_status_stops_the_run(refusal, timed, copy):
    timed["y"] *= 1 + np.arange(ROWS) % 2
    said = refusal({**timed, "x": copy(timed["days"], timed["y"])}, **TIMED, positive=1)
    assert '"x" alone tells the outcome' in said


@pytest.mark.parametrize(
    "copy",
    [
        lambda y: y + STAY / 20,
        lambda y: -np.log(y),
        lambda y: np.where(STAY < 40, y, y[::-1]),
        lambda y: np.where(y > 145, "high", "normal"),
    ],
)
def test_a_near_copy_of_a_measurement_stops_the_run(load, refusal, measured, found, copy):
    columns = {**measured, "x": copy(measured["y"])}
    assert '"x" alone tells the outcome' in refusal(columns, **MEASURED)
    assert list(found(load(columns, **MEASURED, keep="x"), "leak")) == ["x"]


def test_a_baseline_value_and_the_weeks_of_a_pregnancy_are_features(load, measured):
    y = measured["y"].round()
    columns = {**measured, "y": y, "before": y + STAY // 3 - 10, "weeks": y // 4 + STAY // 5}
    assert len(load(columns, **MEASURED).features) == 4


def test_the_age_that_follow_up_counts_from_can_be_kept_as_a_copy(load, timed, found):
    timed["exit"] = timed["age"] + timed.pop("days") / 365
    keys = {"derive": {"t": '"exit" - age', "years_old": "age"}, "keep": "years_old"}
    table = load(timed, follow_up="t", horizon=1, **keys)
    assert len(table.features) == 2 and not found(table, "leak")


def test_a_column_that_is_named_like_an_entry_time_stops_the_run(refusal, timed):
    columns = {**timed, "tstart": STAY, "days": timed["days"] + STAY}
    assert """'"days" - "tstart"'""" in refusal(columns, **TIMED)


def test_a_censored_time_is_no_measurement(refusal, load, timed):
    timed["status"] = timed.pop("y")
    assert 'follow_up = "days"' in refusal(timed, target="days", **MEASURED)
    assert load(timed, target="days", keep="days", **MEASURED).target == "days"


@pytest.mark.parametrize("kind", ["timed", "measured"])
def test_gaps_patients_and_copies_are_found_under_every_outcome(
    load, refusal, found, request, kind
):
    columns, keys = request.getfixturevalue(kind), TIMED if kind == "timed" else MEASURED
    sick = columns["days"] < 300 if kind == "timed" else columns["y"] > 135
    lab = np.where(sick & (STAY < 35), np.nan, STAY * 0.37)
    assert "lab" in found(load({**columns, "lab": lab}, **keys), "missingness")
    twice = {name: np.repeat(values, 2) for name, values in columns.items()}
    assert load(twice, **keys).groups.max() == ROWS - 1
    assert len(load(twice, **keys, duplicates="drop").outcome) == ROWS
    noise = np.random.default_rng(0).normal(size=(4, 2 * ROWS))
    visits = {f"x{k}": np.repeat(noise[k, :ROWS], 2) + noise[k - 1] / 9 for k in range(4)}
    assert 'group = "nn"' in refusal({**twice, **visits, "nn": np.arange(2 * ROWS) // 2}, **keys)


@pytest.mark.parametrize(
    "name", ["sample_weight", "SurveyWt", "WTMEC2YR", "iptw", "_LLCPWT", "weight"]
)
def test_an_undeclared_sampling_weight_stops_the_run(load, refusal, cohort, name):
    columns = {**cohort, name: STAY[:120] / STAY[:120].mean()}
    assert f'set weight = "{name}"' in refusal(columns)
    assert len(load(columns, keep=name).features) == 4


def test_a_bodys_weight_is_a_feature(load, cohort):
    names = [
        "weight",
        "wt",
        "Weight (kg)",
        "birth_weight",
        "wt.loss",
        "final weight",
        "bwt",
        "repwt",
    ]
    assert not load(cohort | dict.fromkeys(names, 50.5 + STAY[:120])).left_out


@pytest.mark.parametrize(
    ("file", "copies"),
    [("grace", ["revascdays", "los"]), ("whas", ["lenstay"])]
    + [(file, []) for file in ("veteran", "tumor", "metabric", "flchain", "nwtco")],
)
def test_burks_tables_stop_at_their_copies_alone(load, refusal, shared_data, found, file, copies):
    path = shared_data / "survival" / f"{file}.csv"
    keys = {"target": "status", "follow_up": "time", "horizon": 120}
    assert all(f'"{name}" equals the follow-up' in refusal(path, **keys) for name in copies)
    assert {*found(load(path, **keys, keep=copies + ["sysbp"] * (file == "grace")), "leak")} == {
        *copies
    }


def test_shared_coarse_features_are_copies_only_with_the_same_outcome(load, timed):
    age = 40 + STAY // 2
    coarse = {**timed, "age": age, "marker": age // 3 + timed["marker"].round()}
    assert load({name: coarse[name] for name in ("age", "marker", "y")}).groups is not None
    assert load(coarse, **TIMED).groups is None
    again = {name: np.append(values, values[:60]) for name, values in coarse.items()}
    groups = load(again, **TIMED).groups
    assert (groups[ROWS:] == groups[:60]).all() and groups.max() > ROWS - 10


def test_rows_with_the_same_fine_features_stay_together_whatever_their_outcome(load, measured):
    twice = {name: np.repeat(values, 2) for name, values in measured.items()}
    assert (
        load({**twice, "y": twice["y"] + np.arange(600) % 2}, **MEASURED).groups.max() == ROWS - 1
    )
