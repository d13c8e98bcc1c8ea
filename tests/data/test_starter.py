import os
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from bench.cli.main import main
from bench.data.load import load_table
from bench.suite.load import load_suite


@pytest.fixture
def init(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def init(data, target, *options):
        assert main(["init", str(data), "--target", target, *options]) == 0
        suite = load_suite(Path("suites", f"{Path(data).stem}.toml"))
        return load_table(suite, next(iter(suite.datasets)))

    return init


def test_a_starter_suite_loads_as_it_is_and_says_what_it_chose(init, cohort, capsys):
    outcome = np.where(np.arange(120) % 3, "well", "ill")
    columns = {**cohort, "patient id": np.arange(120) // 2, 'the "end"\\': outcome, "copy": outcome}
    pl.DataFrame(columns).write_csv("my data (2).csv")
    table = init("my data (2).csv", 'the "end"\\', "--positive", "ill")
    assert table.outcome.outputs == ("well", "ill")
    assert table.groups.max() == 59
    assert table.left_out["copy"] == "dropped"
    printed = capsys.readouterr().out
    assert all(f"Set {key} = " in printed for key in ("group", "drop"))
    path = '"suites\\my data (2).toml"' if os.name == "nt" else "'suites/my data (2).toml'"
    assert printed.endswith(f"Next: bench run {path}\n")


@pytest.mark.parametrize("cases", [2, 3, 40])
def test_a_starter_suite_runs_with_an_ensemble_wherever_it_can_tune(init, cohort, capsys, cases):
    pl.DataFrame({**cohort, "y": np.arange(120) % (120 // cases) == 0}).write_csv("t.csv")
    init("t.csv", "y")
    capsys.readouterr()
    assert main(["run", "suites/t.toml", "--jobs", "1"]) == 0
    printed = capsys.readouterr().out
    assert "lightgbm" in printed
    assert ("ensemble" in printed) == (cases > 2)


@pytest.mark.parametrize(("kind", "model"), [("timed", "cox"), ("measured", "linear")])
def test_the_starter_of_each_outcome_runs_unedited(init, request, capsys, kind, model):
    columns = request.getfixturevalue(kind) | {"sample_weight": np.arange(300) % 7 + 1.5}
    pl.DataFrame(columns).rename({"y": "death"}).write_csv("t.csv")
    table = init("t.csv", "death")
    assert [feature.name for feature in table.features] == ["age", "marker"]
    assert (table.follow_up, table.weight) == ("days" if kind == "timed" else None, "sample_weight")
    capsys.readouterr()
    assert main(["check", "suites/t.toml"]) == 0
    weights, printed = columns["sample_weight"], " ".join(capsys.readouterr().out.split())
    assert f"count as {weights.sum() ** 2 / (weights**2).sum():.0f}" in printed
    assert kind != "timed" or f"{(columns['days'] >= 730).sum()} at 730" in printed
    assert main(["run", "suites/t.toml", "--jobs", "1"]) == 0
    printed = capsys.readouterr().out
    assert all(name in printed for name in (model, "lightgbm", "ensemble"))


@pytest.mark.parametrize(
    ("name", "unit", "horizon"), [("time", 1, 730), ("os_months", 30.4, 24), ("years", 365, 2)]
)
def test_a_proposed_horizon_is_round_and_a_quarter_reach_it(init, timed, name, unit, horizon):
    timed[name] = timed.pop("days") / unit
    pl.DataFrame(timed).write_csv("t.csv")
    assert init("t.csv", "y", "--follow-up", name).outcome.horizons == (horizon,)
    assert (timed[name] >= horizon).mean() >= 0.25


def test_of_two_times_neither_is_chosen_but_both_are_offered(init, timed, capsys):
    days = timed.pop("days")
    pl.DataFrame({**timed, "rtime": days // 2, "dtime": days}).rename({"y": "death"}).write_csv(
        "t.csv"
    )
    assert main(["init", "t.csv", "--target", "death", "--follow-up", "dtim"]) == 2
    assert init("t.csv", "death").follow_up is None
    printed = capsys.readouterr().out
    assert all(f'set follow_up = "{name}"' in printed for name in ("rtime", "dtime"))


def test_a_status_of_1_and_2_is_never_guessed(init, timed, capsys):
    pl.DataFrame(timed).with_columns(status=pl.col("y") + 1).drop("y").write_csv("t.csv")
    assert main(["init", "t.csv", "--target", "status"]) == 2
    assert "--positive" in capsys.readouterr().err
    outcome = init("t.csv", "status", "--positive", "2", "--horizon", "90", "365").outcome
    assert (outcome.status.tolist(), outcome.horizons) == (timed["y"].tolist(), (90, 365))


def test_a_target_with_a_bound_is_still_a_measurement(init, measured):
    cells = np.where(measured["y"] >= 145, "145+", measured["y"].astype(str))
    pl.DataFrame({**measured, "y": cells}).write_csv("t.csv")
    assert init("t.csv", "y").outcome.y.tolist() == measured["y"].clip(max=145).tolist()


def test_a_scale_with_rare_or_unused_points_is_continuous_but_codes_are_classes(init, capsys):
    random = np.random.default_rng(0)
    points = np.append(10, random.integers(0, 7, 199))
    codes = np.array([3, 6, 0, 5, 1, 4, 2])[points % 7]
    x = (points + random.normal(size=200)).round(2)
    for name, y in {"scale": points, "codes": codes, "forced": points}.items():
        pl.DataFrame({"x": x, "pain": y}).write_csv(f"{name}.csv")
    assert init("scale.csv", "pain").outcome.kind == "continuous"
    assert main(["check", "suites/scale.toml"]) == 0
    assert init("codes.csv", "pain").outcome.kind == "multiclass"
    assert init("forced.csv", "pain", "--outcome", "classes").outcome.kind == "multiclass"
    assert "link" not in capsys.readouterr().out


def test_a_skewed_outcome_is_offered_a_log_link(init, measured, capsys):
    cost = np.random.default_rng(0).lognormal(7, 1, 300).round()
    pl.DataFrame({**measured, "y": cost}).write_csv("t.csv")
    init("t.csv", "y")
    suite = load_suite("suites/t.toml")
    assert suite.models["log_linear"].link == "log" and "log_linear" in suite.matrix.model
    assert 'link = "log"' in capsys.readouterr().out
    assert main(["check", "suites/t.toml"]) == 0


def test_a_suite_is_never_overwritten(init, cohort, capsys):
    pl.DataFrame(cohort).write_csv("t.csv")
    Path("mine.toml").write_text("mine")
    assert main(["init", "t.csv", "--target", "y", "--out", "mine.toml"]) == 2
    assert Path("mine.toml").read_text() == "mine"
    assert "--out" in capsys.readouterr().err


def test_a_wrong_target_writes_nothing(init, cohort, capsys):
    pl.DataFrame(cohort).write_csv("t.csv")
    assert main(["init", "t.csv", "--target", "smokr"]) == 2
    assert 'Did you mean "smoker"?' in capsys.readouterr().err
    assert not Path("suites").exists()


def test_a_stray_cell_is_left_for_the_user_to_decide(init, capsys):
    Path("t.csv").write_text("x,y\n1,0\n2,1\nabout 3,0\n")
    assert main(["init", "t.csv", "--target", "y"]) == 0
    assert 'Before it can run: row 4, column "x"' in capsys.readouterr().out
    assert "about 3" not in Path("suites/t.toml").read_text()


# The target, rows and features, groups, and findings that must be there.
PUBLIC = {
    "lung_survey.csv": ("LUNG_CANCER", (309, 15), 275, {("duplicates", None)}),
    "pulmonary.csv": ("PULMONARY_DISEASE", (5000, 17), None, set()),
    "ovarian.xlsx": (
        "TYPE", (349, 49), None,
        {("identifier", "SUBJECT_ID"), ("missingness", "NEU"), ("missingness", "HE4")},
    ),
    "pima.csv": ("Outcome", (768, 8), None, set()),
    "stroke.csv": ("stroke", (5110, 10), None, {("identifier", "id")}),
    "heart_sites.csv": ("num", (920, 14), 918, {("identifier", "id"), ("site", "chol")}),
    "cervical.csv": ("Biopsy", (858, 35), None, {("constant", "STDs:AIDS")}),
    "parkinsons.data": ("status", (195, 22), 32, {("identifier", "name")}),
    # The rows that a third party appended hold many copies.
    "lung_synthetic.csv": ("LUNG_CANCER", (34_864, 15), 27_501, {("duplicates", None)}),
}  # fmt: skip


@pytest.mark.parametrize("file", PUBLIC)
def test_every_public_table_loads_from_its_starter_suite(init, shared_data, file):
    target, shape, groups, findings = PUBLIC[file]
    table = init(shared_data / file, target)
    assert table.values.shape == shape
    assert (None if table.groups is None else table.groups.max() + 1) == groups
    assert findings <= {(finding.kind, finding.feature) for finding in table.findings}


def test_zeros_are_codes_in_five_columns_of_the_pima_table(init, shared_data):
    table = init(shared_data / "pima.csv", "Outcome")
    assert np.isnan(table.values).sum(axis=0).tolist() == [0, 5, 35, 227, 374, 11, 0, 0]


def test_the_public_tables_have_their_known_counts(load, shared_data, found):
    survey = load(shared_data / "lung_survey.csv", target="LUNG_CANCER", duplicates="drop")
    assert np.bincount(survey.outcome.y).tolist() == [38, 238]
    synthetic = load(
        shared_data / "lung_synthetic.csv", target="LUNG_CANCER", where="row_id < 20000"
    )
    assert (synthetic.outcome.y.sum(), synthetic.groups) == (17_432, None)
    ovarian = load(shared_data / "ovarian.xlsx", target="TYPE")
    assert np.isnan(ovarian.values).sum() == 544
    assert sum(int(text.split()[2]) for text in found(ovarian, "censored").values()) == 14
