"""Exporting a portable model from a run, and predicting with it."""

import re

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sklearn.metrics import get_scorer

import bench
from bench.cli.main import main
from bench.export.portable.summary import rounded_outwards
from bench.portable.schema import Calibration, Line
from tests.export.portable.kinds import FEW_TREES, OUTCOMES, cohort, run_of
from tests.study import Study

QUIET = {"jobs": 1, "progress": False}
NEW = cohort(60, seed=1)


def both(run, config, path):
    """Return a config's joblib model, and its portable one as it is loaded from its file."""
    run.export(path, config, **QUIET)
    return run.export(config=config, **QUIET), bench.load_model(path)


def assert_same_table(first, second, rows=NEW, **options):
    tables = (model.predict_table(rows, **options).predictions for model in (first, second))
    tables = (table.drop("outside_range", "outside_cohort", strict=False) for table in tables)
    assert_frame_equal(*tables, rel_tol=0, abs_tol=1e-6)


@pytest.fixture(scope="module")
def binary(tmp_path_factory):
    models = {"xgboost": {"params": FEW_TREES}, "knn": {"params": {"n_neighbors": 25}}}
    vote = {"members": ["logistic", "xgboost"], "kind": "weighted_soft", "weights": [1, 3]}
    ensembles = {"vote": vote, "hard": {"members": ["logistic", "xgboost"], "kind": "hard"}}
    matrix = {"model": ["logistic", "knn", *ensembles], "calibration": "isotonic"}
    folder = tmp_path_factory.mktemp("binary")
    matrix["threshold"] = "youden"
    run = run_of(folder, "binary", models=models, ensembles=ensembles, matrix=matrix)
    return run, *both(run, "vote + isotonic + youden", folder / "vote.json")


def test_a_calibrated_vote_gives_the_table_of_the_joblib_model(binary):
    _, model, portable = binary
    assert_same_table(model, portable)
    assert portable.threshold_ == model.threshold_ != 0.5
    assert portable.about == model.about and not portable.document.departures


def test_a_portable_model_has_the_methods_of_the_joblib_one(binary):
    _, model, portable = binary
    assert portable.score(NEW, NEW["died"]) == model.score(NEW, NEW["died"])
    auc = get_scorer("roc_auc")
    assert auc(portable, NEW, NEW["died"]) == pytest.approx(auc(model, NEW, NEW["died"]))
    assert list(portable.feature_names_in_) == list(model.feature_names_in_)
    assert list(portable.classes_) == ["no", "yes"] and portable.positive_class_ == "yes"
    assert "Loading runs no code" in portable.card


def test_both_kinds_take_the_same_update_and_keep_it_when_saved(binary, tmp_path):
    step = Calibration(maps=[Line(scale="logit", intercept=np.log(2), slope=1)])
    for model, name in zip(binary[1:], ["new.joblib", "new.json"], strict=True):
        model.updated(step).save(tmp_path / name)
        updated, before = bench.load_model(tmp_path / name), model.predict_proba(NEW)[:, 1]
        assert updated.predict_proba(NEW)[:, 1] == pytest.approx(2 * before / (1 + before))
        assert updated.identity != model.identity


def test_a_model_is_not_saved_under_the_other_kind_of_name(binary, tmp_path):
    for model, name in zip(binary[1:], ["model.json", "model.joblib"], strict=True):
        with pytest.raises(bench.BenchError, match="so name a"):
            model.save(tmp_path / name)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("model", "cause"), [("knn", "neighbours"), ("hard", "a hard vote")])
def test_another_config_is_refused_with_the_best_portable_one(binary, tmp_path, model, cause):
    run, config = binary[0], f"{model} + isotonic + youden"
    scores = dict(run.leaderboard.select("config", "estimate").iter_rows())
    best = next(name for name in scores if name.startswith(("logistic", "vote")))
    with pytest.raises(bench.BenchError, match=cause) as refused:
        run.export(tmp_path / "model.json", config, **QUIET)
    loss = f"{scores[config] - scores[best]:.3f}" if scores[config] > scores[best] else "nothing"
    assert f'is "{best}", which loses {loss} in AUC' in str(refused.value)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("outcome", "options"),
    [
        ("binary", []),
        ("continuous", []),
        ("competing", ["--follow-up=months", "--horizon=12", "--positive=relapse"]),
    ],
)
def test_the_starter_suite_is_portable(tmp_path, monkeypatch, capsys, outcome, options):
    monkeypatch.chdir(tmp_path)
    keys = OUTCOMES[outcome]
    cohort(120).drop(keys["drop"]).write_csv("cohort.csv")
    main(["init", "cohort.csv", "--target", keys["target"], *options, "--out", "suite.toml"])
    suite = tmp_path / "suite.toml"
    suite.write_text(suite.read_text().replace("folds = 5", "folds = 2\ninner_folds = 2"))
    run = bench.run(suite, **QUIET)
    assert main(["export", "suite.toml", "--out", "best.json", "--jobs", "1"]) == 0
    assert "can equal one patient's value" in capsys.readouterr().out
    assert_same_table(*both(run, "ensemble", tmp_path / "ensemble.json"))


def test_predicting_with_a_regression_imports_no_modelling_library(tmp_path, monkeypatch, request):
    stored = request.path.parent / "format_1"
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    done = Study(tmp_path).command("predict", stored / "cox.json", stored / "new.csv")
    assert "Scored 8 rows" in done.stderr and " bench.portable.evaluate" in done.stderr
    libraries = "sklearn|scipy|lightgbm|xgboost|catboost|joblib|imblearn|pandas"
    assert not re.search(rf"\| +({libraries})$", done.stderr, re.M)


def planted():
    """Return a cohort with "MARK" in each text, and 7654 in each number, that must stay private."""
    data, row = cohort(), pl.int_range(240)
    many = ["Ann Marksa", "Bob Marksb", "Cy Marksc", "Di Marksd", "Ed Markse"]
    return data.with_columns(
        patient=pl.format("MARK-{}", row // 2),
        mrn=76540000 + row,
        surgeon=pl.Series(many * 48),
        # Two patients have each rare level.
        stage=pl.when(row < 4).then(pl.lit("MARK stage")).otherwise("stage"),
        ward=pl.when(row < 6).then(pl.lit("MARK ward")).otherwise(pl.format("W{}", row % 3)),
        unit=pl.when(row >= 230).then(pl.lit("MARK unit")).otherwise(pl.format("U{}", row % 2)),
        status=pl.when(row.is_between(10, 11)).then(pl.lit("MARK moved")).otherwise("status"),
        marker=pl.when(row == 20).then(27.654).otherwise("marker"),
    )


@pytest.fixture(scope="module")
def private(tmp_path_factory):
    dataset = {
        "group": "patient",
        "censored": ["alive", "MARK moved"],
        "where": "unit <> 'MARK unit' AND mrn <> 76540100 AND NOT withdrawn",
        "derive": {"first_ward": "ward = 'W1'", "withdrawn": "patient = 'MARK-77'"},
        "drop": ["died", "kind", "stay", "ward", "mrn", "withdrawn"],
        "keep": ["surgeon"],
        "missing": {"mrn": [76549999], "age": [999]},
        "level_labels": {"stage": {"MARK stage": "MARK label", "I": "early"}},
        "subgroups": {"old": "age >= 60", "listed": "mrn < 76540050", "odd": "ward <> 'MARK ward'"},
    }
    models = {
        "stated": {"use": "cox", "formula": "age + first_ward + stage * sex"},
        "lightgbm": {"params": FEW_TREES | {"min_child_samples": 2, "num_leaves": 8}},
    }
    folder = tmp_path_factory.mktemp("private")
    matrix = {"model": ["cox", "vote"], "imputer": ["median", "knn"]}
    models["cox"], ensembles = {"params": {"alpha": 5.0}}, {"vote": {"members": [*models]}}
    sections = {"models": models, "ensembles": ensembles, "matrix": matrix}
    return folder, run_of(folder, "competing", planted(), dataset, **sections)


@pytest.mark.parametrize("config", ["cox", "knn + vote"])
def test_no_identifier_rare_level_or_condition_reaches_the_file(private, config):
    folder, run = private
    model = run.export(folder / "private.json", config, overwrite=True, **QUIET)
    for name in ("private.json", "private.json.md"):
        text = (folder / name).read_text(encoding="utf-8")
        assert not re.findall(
            r".{30}(?:MARK|Marks|\b7654\d{4}\b|27\.654\b|withdrawn =).{30}", text, re.S
        )
    assert model.about.population.is_restricted
    assert model.about.outcome.subgroups == {"old": "age >= 60"}
    assert model.about.level_labels == {"stage": {"I": "early"}}
    assert [source.name for source in model.document.sources] == ["ward"]
    assert model.document.reading.missing == (("age", "999"),)


def test_the_export_says_how_far_it_departs_from_the_joblib_model(private):
    folder, run = private
    model, portable = both(run, "knn + cox", folder / "departing.json")
    assert all(f"MARK {each}" in str(model.contents.columns.reading) for each in ("unit", "ward"))
    rows = planted().filter(pl.col("unit") != "MARK unit", pl.col("mrn") != 76540100)
    rows = rows.filter(pl.col("patient") != "MARK-77")
    with pytest.warns(UserWarning, match="unseen"):
        risks = [each.predict_risks(rows, score_anyway=True) for each in (model, portable)]
    differences = np.abs(np.subtract(*risks)).max(axis=1)
    said = " ".join(portable.document.departures)
    assert f"{differences.mean():.2g} on average, and by at most {differences.max():.2g}" in said
    assert '"stage"' in said and '"ward"' in said and 'not read "surgeon"' in said
    assert 'The imputer "knn" is replaced' in said
    reasons = portable.predict_table(rows).predictions["reason"]
    assert reasons[:6].str.contains("unseen").all() and reasons[6:].is_null().all()


def test_a_rare_level_is_the_only_difference_for_a_model_that_imputes_medians(tmp_path):
    # These headings could be of people's names, but their values are not.
    data = (
        planted()
        .select(cohort().columns)
        .with_columns(
            mother=pl.Series(["yes", "no", "no"] * 80),
            doctor=pl.Series([100.5, 103, None, 108] * 60),
        )
    )
    run = run_of(tmp_path, "binary", data, matrix={"model": "logistic"})
    model, portable = both(run, "logistic", tmp_path / "model.json")
    assert_same_table(model, portable, data[4:])
    with pytest.warns(UserWarning, match="unseen"):
        given = portable.predict_proba(data[:4], score_anyway=True)
    assert given == pytest.approx(model.predict_proba(data[:4].with_columns(stage=None)))


def test_the_rounded_median_of_an_identifier_is_a_departure_with_its_size(tmp_path):
    row = pl.int_range(240)
    data = cohort().with_columns(mrn=pl.when(row > 20).then(76543210 + 1000 * row))
    run = run_of(tmp_path, "binary", data, {"keep": ["mrn"]}, matrix={"model": "logistic"})
    model, portable = both(run, "logistic", tmp_path / "model.json")
    change = np.abs(model.predict_proba(data[:21]) - portable.predict_proba(data[:21])).max(axis=1)
    (said,) = portable.document.departures
    assert '"mrn" becomes a rounded median' in said and change.max() > 1e-3
    assert f"{change.mean():.2g} on average, and by at most {change.max():.2g}" in said


def test_a_derive_that_no_hospital_would_load_is_refused_at_export(tmp_path):
    dataset = {"derive": {"code": "lpad(stage, 4, '0')"}}
    run = run_of(tmp_path, "binary", cohort(), dataset, matrix={"model": "logistic"})
    with pytest.raises(bench.BenchError, match=r"derive\.code: .* lpad\(\).* as \.joblib"):
        run.export(tmp_path / "model.json", **QUIET)


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("ward IN ('W1', 'mark  WARD')", 'value "mark  WARD" of "ward", which under 5 patients'),
        ("CASE upper(ward) WHEN 'MARK WARD' THEN 'W0' ELSE ward END", "under 5 patients"),
        ("CASE WHEN mrn = 76540100 THEN 1 ELSE age END", '"76540100" of "mrn", which identifies'),
        ("if(patient = 'MARK-7', 1, age)", '"MARK-7" of "patient", which identifies'),
        ("surgeon = 'Bob Marksb'", "identifies a person"),
        ("CASE WHEN ward NOT IN ('W0', 'W1', '') THEN 'other' ELSE ward END", None),
        ("CASE WHEN marker = 27.654 OR mrn % 2 > 0 THEN 'MARK ward' ELSE ward END", None),
    ],
)
def test_a_derive_that_looks_for_a_rare_level_or_a_person_is_refused(tmp_path, sql, message):
    data = cohort().with_columns(planted()["patient", "mrn", "surgeon", "ward", "marker"])
    dataset = {"derive": {"made": sql}, "group": "patient", "keep": ["made"]}
    models = {"stated": {"use": "logistic", "params": {"C": 1}, "features": ["made", "age"]}}
    dataset["drop"] = ["kind", "stay", "status", "months", "mrn", "surgeon", "ward"]
    run = run_of(tmp_path, "binary", data, dataset, models=models)
    if message is None:
        assert run.export(portable=True, **QUIET).document.reading.derive == (("made", sql),)
    else:
        with pytest.raises(bench.BenchError, match=rf"derive\.made: .*{message}.* as \.joblib"):
            run.export(tmp_path / "model.json", **QUIET)
        assert not (tmp_path / "model.json").exists()


def test_a_rounded_range_holds_the_values_and_is_not_much_wider():
    random = np.random.default_rng(0)
    for centre, width in random.normal(size=(300, 2)) * 10.0 ** random.integers(-4, 6, (300, 2)):
        low, high = sorted([centre, centre + width])
        wider = rounded_outwards(low, high)
        assert wider[0] < low <= high < wider[1] <= wider[0] + 1.6 * abs(width)
    assert rounded_outwards(29, 77) == (25, 80) and rounded_outwards(85, 603) == (80, 700)
