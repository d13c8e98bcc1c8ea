"""The short report, for each kind of outcome, on a development and an external cohort."""

import csv
import re
from hashlib import sha256

import numpy as np
import polars as pl
import pytest

import bench
from bench.cli.main import main
from bench.report.document.blocks import Listing, Picture
from bench.report.sections import participants
from bench.report.study import Study as Stored
from bench.results.board import boards_of
from bench.results.methods import read_variance_rules
from bench.stats import bootstrap, partition, ranking
from bench.warehouse.file import read
from tests.report import prose
from tests.report.prose import CI, scores
from tests.report.test_write import blocks_of, named
from tests.study import Study

OUTCOMES = {
    "classes": {"target": "y", "drop": ["days", "level"]},
    "time to event": {
        "target": "y", "follow_up": "days", "horizon": 60, "drop": ["level"], "positive": 1,
        "derive": {"y": "CASE WHEN y = 0 AND level > 20 THEN 2 ELSE y END"},
        "level_labels": {"y": {"1": "relapse", "2": "death"}},
    },
    "continuous": {"target": "level", "outcome": "continuous", "drop": ["days", "y"]},
}  # fmt: skip
REGRESSIONS = {"classes": "logistic", "time to event": "cox", "continuous": "linear"}
ITEMS = """1 2 3a 3b 3c 4 5a 5b 6a 6b 6c 7 8a 8b 8c 9a 9b 9c 10 11 12a 12b 12c 12d 12e 12f 12g 13 14
15 16 17 18a 18b 18c 18d 18e 18f 19 20a 20b 20c 21 22 23a 23b 24 25 26 27a 27b 27c"""


def cohort(rows, seed):
    random = np.random.default_rng(seed)
    age, marker = random.normal(60 + seed, 10, rows).round(), random.normal(size=rows).round(3)
    time, end = random.exponential(150 / np.exp(marker)), random.uniform(20, 200, rows)
    columns = {
        "age": age,
        "marker": np.where(random.random(rows) < 0.15, np.nan, marker),
        "stage": random.choice(["I", "II", "III"], rows),
        "days": np.minimum(time, end).round(1),
        "level": (20 + 2 * marker + random.normal(size=rows)).round(2),
        "y": (time < end).astype(int),
    }
    return pl.DataFrame(columns).fill_nan(None)


@pytest.fixture(scope="module", params=OUTCOMES)
def study(request, tmp_path_factory):
    study = Study(tmp_path_factory.mktemp("short"))
    cohort(250, 3).write_csv(study.folder / "external.csv")
    dataset = {"external": "external.csv", "where": "age >= 45", "labels": {"age": "Age, years"}}
    dataset["subgroups"] = ["stage"]
    suite = study.write(
        cohort(400, 0),
        dataset | OUTCOMES[request.param],
        validation={"cv": {"repeats": 2}, "outside": {"kind": "external"}},
        models={
            "stated": {"use": REGRESSIONS[request.param], "formula": "age + marker + stage"},
            "random_forest": {"params": {"n_estimators": 5}},
        },
        matrix={"model": ["stated", "random_forest"]},
        contrasts=[{"a": "stated", "b": "random_forest"}],
        primary="stated",
    )
    bench.run(suite, warehouse=study.warehouse, jobs=1, progress=False).report(study.folder / "out")
    return study


def text(study, name="README.md"):
    return (study.folder / "out" / name).read_text(encoding="utf-8")


def table(study, name):
    return list(csv.DictReader(text(study, f"tables/{name}.csv").splitlines()))


def sizes(study):
    return [len(study.view("cohort", external=side)) for side in (False, True)]


def test_it_is_short(study):
    assert prose.words(text(study)) <= 1800
    for word, most in (("Figure", 8), ("Table", 5)):
        numbers = re.findall(rf"^\*\*{word} (\d+)\.", text(study), re.M)
        assert 3 <= len(numbers) <= most and numbers == [str(k + 1) for k in range(len(numbers))]


def test_no_size_pools_the_cohorts(study, capsys):
    development, external = sizes(study)
    assert (development, external) == tuple(
        (cohort(*a)["age"] >= 45).sum() for a in ((400, 0), (250, 3))
    )
    main(["leaderboard", "--warehouse", str(study.warehouse)])
    main(["check", str(study.folder / "suite.toml")])
    for each in (text(study), text(study, "supplement.md"), capsys.readouterr().out):
        assert re.search(rf"\b{development} (rows|patients)", each)
        assert re.search(rf"\b{external} (rows|patients)", each)
        assert not re.search(
            rf"(?<![\d.]){development + external} (rows|patients)|n = {development + external}",
            each,
        )


def test_it_has_a_journals_sections_and_none_of_the_suites_words(study):
    assert re.findall(r"(?m)^## (.*)", text(study)) == [
        "Abstract", "Methods", "Results", "Limitations", "References",
    ]  # fmt: skip
    leads = re.findall(r"(?m)^\*\*([A-Za-z]+)\.\*\*", text(study))
    assert leads == ["Objective", "Methods", "Results", "Conclusions"]
    cells = text(study).split("## References")[0].replace("(n = ", "(")
    assert not prose.JARGON.findall(re.sub(r"\(figures/.*", "", cells))
    assert "the random forest" in text(study) and "LightGBM" not in text(study)


EVENT = "actual = '1' AND coalesce(follow_up, 0) <= 60"
SIZES = "SELECT count(*) FILTER (NOT external), count(*) FILTER (external) FROM cohort"
OUTSIDE = "config = 'stated' AND validation = 'outside'"
CURVE = f"""WITH curve AS (
    SELECT *, net_benefit > greatest(treat_all, 0) + 1e-9 AS ahead
    FROM decision_curves WHERE {OUTSIDE}
)"""
EFFECT = """coalesce(ratio, difference), ci_low, ci_high
    FROM effects WHERE config = 'stated' AND validation = 'cv'"""
RATIO = "{}, 95% CI {} to {}"
OVERALL = "(SELECT max(treat_all * (1 - cutoff) + cutoff) FROM curve)"


def claims():
    """Yield each phrase that holds a number, with the query that gives it."""
    yield "in {} patients, and validated it in an external cohort of {} patients", SIZES
    yield "comprised {} patients, and the external cohort {} patients", SIZES
    yield "included {} patients in the development cohort and {} patients", SIZES
    yield "After {} exclusions", "SELECT sum(outside_cohort) FROM participants"
    yield "in {} patients in the development cohort and {} in", f"{SIZES} WHERE {EVENT}"
    yield (
        "in {} patients ({}) in the development cohort and {} ({})",
        f"""
        SELECT count(*) FILTER (NOT external AND {EVENT}),
            avg(({EVENT})::INT) FILTER (NOT external),
            count(*) FILTER (external AND {EVENT}), avg(({EVENT})::INT) FILTER (external)
        FROM cohort""",
    )
    yield "only {} events", f"SELECT count(*) FROM cohort WHERE external AND {EVENT}"
    yield "only {} non-events", f"SELECT count(*) FROM cohort WHERE external AND NOT ({EVENT})"
    for phrase in ("{}-day risk", "within {} days", "AUC at {} days", "incidence at {} days"):
        yield phrase, "SELECT horizons[1] FROM datasets"
    factor = "SELECT widening FROM _boards WHERE kind = 'kfold'"
    yield from (("multiplied by {} because", factor), ("by at least {} because", factor))
    yield "in {} groups of", "SELECT count(*) FROM value_bins GROUP BY config, validation"
    yield (
        "and the mean {} (standard deviation {})",
        "SELECT avg(actual_value), stddev(actual_value) FROM cohort WHERE NOT external",
    )
    for phrase in ("The {} candidate predictors", "all {} predictors"):
        yield phrase, "SELECT count(*) FROM features"
    yield (
        "Missing values in {} predictor",
        """
        SELECT count(DISTINCT feature) FROM feature_values WHERE value IS NULL AND level IS NULL""",
    )
    yield "adjustment for {} subgroups", "SELECT count(DISTINCT subgroup) FROM subgroup_scores"
    aucs = f"FROM subgroup_scores WHERE {OUTSIDE} AND metric = 'roc_auc'"
    yield (
        "from {} to {} across the {} models",
        """SELECT min(estimate), max(estimate), count(*) FROM leaderboard
        WHERE validation = 'outside' AND config <> 'baseline'""",
    )
    yield "(AUC {} to {})", f"SELECT min(estimate), max(estimate) {aucs}"
    yield "compared {} models", "SELECT count(DISTINCT model) - 1 FROM configs"
    yield "{}-fold cross-validation", "SELECT folds FROM boards WHERE kind = 'kfold'"
    size = "FROM sample_size WHERE model = 'stated'"
    yield (
        "with {} predictor parameters, requires {} patients",
        f"SELECT parameters, required {size}",
    )
    yield "assuming … R² of {}", f"SELECT r2 {size}"
    yield "{} were available", f"SELECT patients {size}"
    yield "({} patients) was smaller than the {} required", f"SELECT patients, required {size}"
    quartiles = "SELECT median({0}), quantile_cont({0}, 0.25), quantile_cont({0}, 0.75)"
    yield (
        "median age was {} years (interquartile range {} to {})",
        f"""{quartiles.format("value")}
        FROM feature_values JOIN cohort USING (row_id) WHERE feature = 'age' AND NOT external""",
    )
    yield (
        "median level in the development cohort was {} (interquartile range {} to {})",
        f"""
        {quartiles.format("actual_value")} FROM cohort WHERE NOT external""",
    )
    cohorts = (
        "SELECT min({0}) FILTER (cohort = 'development'), min({0}) FILTER (cohort = 'external')"
    )
    yield (
        "follow-up was {} days in the development cohort and {} days",
        f"""
        {cohorts.format("median_follow_up")} FROM follow_up""",
    )
    yield "days was {} and {}, resp", f"{cohorts.format('observed')} FROM follow_up"

    for place, name in (("In cross-validation", "cv"), ("In the external cohort", "outside")):
        auc = scores("stated", name, "roc_auc")
        yield f"{place}, the … model had an AUC of {CI}", auc
        yield from ((f"{place}, the AUC was {CI}{end}", auc) for end in (").", ";"))
        yield f"{place}, logistic regression had an AUC of {CI}", scores("stated", name, "roc_auc")
        errors = scores("stated", name, "rmse", "r2")
        yield f"{place}, linear regression had an RMSE of {CI}) and an R² of {CI}", errors
        yield f"{place}, the RMSE was {CI}) and the R² {CI}", errors
        both = scores("stated", name, "oe_ratio", "calibration_slope")
        yield f"{place}, the O/E ratio was {CI}) and the calibration slope {CI}", both
        yield (
            f"{place}, the calibration slope was {CI}",
            scores("stated", name, "calibration_slope"),
        )
    yield f"The O/E ratio was {CI}) and the calibration slope {CI}", both
    yield f"The calibration slope was {CI}", scores("stated", "outside", "calibration_slope")
    yield "explained {} of", f"SELECT r2 FROM leaderboard WHERE {OUTSIDE}"
    yield (
        f"sensitivity in the external cohort was {CI}) and specificity {CI}",
        scores("stated", "outside", "sensitivity", "specificity"),
    )
    yield f"mean absolute error in the external cohort was {CI}", scores("stated", "outside", "mae")
    yield (
        "compared with {} when",
        "SELECT mae FROM leaderboard WHERE config = 'baseline' AND validation = 'outside'",
    )
    yield (
        f"mean width of {{}} and contained {CI}",
        f"""
        SELECT width, coverage, ci_low, ci_high FROM prediction_intervals WHERE {OUTSIDE}""",
    )
    contrast = """p_holm FROM comparisons
        WHERE family = 'contrasts' AND is_default AND validation = 'outside'"""
    against = "than that of the random forest (95% CI {} to {}; p = {})"
    yield f"was {{}} higher {against}", f"SELECT difference, ci_low, ci_high, {contrast}"
    yield (
        "that of the random forest (difference {}, 95% CI {} to {}; p = {})",
        f"SELECT difference, ci_low, ci_high, {contrast}",
    )
    yield f"was {{}} lower {against}", f"SELECT -difference, -ci_high, -ci_low, {contrast}"

    yield (
        "thresholds from {} to {}",
        f"""{CURVE} SELECT min(cutoff), max(cutoff) FROM (
        SELECT *, round(100 * cutoff) - row_number() OVER (ORDER BY cutoff) AS stretch
        FROM curve WHERE ahead) GROUP BY stretch ORDER BY count(*) DESC LIMIT 1""",
    )
    yield (
        f"threshold of {{}}, close to the overall risk, the net benefit was {CI}), … {{}} true",
        f"""
        {CURVE} SELECT cutoff, net_benefit, ci_low, ci_high, 1000 * net_benefit FROM curve
        ORDER BY abs(cutoff - {OVERALL}) LIMIT 1""",
    )
    for group, word in (("low", "low"), ("middle", "intermediate"), ("high", "high")):
        own = f"FROM risk_groups WHERE {OUTSIDE} AND risk_group = '{group}'"
        yield f"{CI}) in the {word}-risk", f"SELECT observed, ci_low, ci_high {own}"
        yield (
            f"{word}-risk group ({{}} predicted vs {{}}",
            f"SELECT mean_probability, observed {own}",
        )
    for side, name in (("left", "cv"), ("right", "outside")):
        yield (
            f"{{}} and {{}} in the {side}",
            f"""SELECT cuts[1], cuts[2] FROM risk_groups
            WHERE config = 'stated' AND validation = '{name}'""",
        )
    yield (
        "predicted risks of {} and {}. ",
        f"SELECT cuts[1], cuts[2] FROM risk_groups WHERE {OUTSIDE}",
    )
    for stage in ("I", "II", "III"):
        own = f"FROM subgroup_scores WHERE {OUTSIDE} AND subgroup = 'stage = {stage}' AND metric"
        limits, place = "estimate, ci_low, ci_high", f"in @ with stage {stage}"
        for end in (" ", ".", ","):
            yield f"{CI}) {place}{end}", f"SELECT {limits} {own} IN ('roc_auc', 'rmse')"
        yield (
            f"{place} by {{}} ({{}} predicted vs {{}} observed; O/E ratio {RATIO}",
            f"""SELECT abs(1 - 1 / estimate), risk / estimate, risk, {limits} FROM (
                SELECT coalesce(
                    (SELECT estimate {own} = 'observed_risk'), avg((actual = '1')::INT)
                ) AS risk
                FROM cohort JOIN feature_values USING (row_id) WHERE external AND level = '{stage}'
            ), (SELECT * {own} = 'oe_ratio')""",
        )
        level = "IN ('oe_ratio', 'mean_error')"
        yield f"estimated {place} ({{}}, 95% CI {{}} to {{}}", f"SELECT {limits} {own} {level}"
    levels = f"FROM subgroup_scores WHERE {OUTSIDE} AND metric {level}"
    ends = "SELECT min(estimate), max(estimate)"
    yield "from {} to {} across subgroups", f"{ends} {levels}"
    yield (
        "from {} to {} in the other subgroups",
        f"{ends} FROM ({levels} ORDER BY ci_high - ci_low LIMIT 2)",
    )

    for stage in ("I", "II", "III"):
        own = f"{OUTSIDE} AND subgroup = 'stage = {stage}' AND metric = 'calibration_slope'"
        slope = f"SELECT estimate, ci_low, ci_high FROM subgroup_scores WHERE {own}"
        yield f"stage {stage} (calibration slope {{}}, 95% CI {{}} to {{}}", slope
        effect = f"{EFFECT} AND level = '{stage}'"
        yield f"with stage {stage} (…ratio {{}}, 95% CI {{}} to {{}}", f"SELECT {effect}"
    for feature in ("age", "marker"):
        yield (
            f"{feature} ({{}} vs {{}}…; … {{}}, 95% CI {{}} to {{}}",
            f"SELECT high, low, {EFFECT} AND feature = '{feature}'",
        )
    tests = "SELECT p_value FROM proportional_hazards WHERE validation = 'cv' AND term ="
    for phrase in ("global test, p = {}", "significant (p = {})"):
        yield phrase, f"{tests} 'global'"


def test_each_number_in_its_sentences_equals_the_warehouses(study):
    assert prose.unchecked(text(study), study.warehouse, claims()) == []


def test_the_counts_of_table_one_equal_the_warehouses(study):
    cells = study.view("feature_values").join(study.view("cohort"), on="row_id")
    headings = re.findall(r"\| (?:Development|External) \(n = (\d+)\)", text(study))
    assert list(map(int, headings)) == sizes(study) and "| Age, years |" in text(study)
    rows = [row for row in table(study, "d--cv--cohort") if row["level"]]
    assert len(rows) == 4
    for row in rows:
        own = cells.filter(feature=row["feature"])
        is_gap = pl.col("value").is_null() & pl.col("level").is_null()
        own = own.filter(is_gap if row["level"] == "(missing)" else pl.col("level") == row["level"])
        assert int(row["n"]) == len(own.filter(external=False))
        assert int(row["second_n"]) == len(own.filter(external=True))
        for actual in own["actual"].drop_nulls().unique():
            assert int(row[f"n_{actual}"]) == len(own.filter(external=False, actual=actual))


def test_the_flow_counts_each_file(study):
    with read(study.warehouse) as connection:
        boards = boards_of(connection, 1)
        stored = Stored(boards[0].run, boards, [])
        (boxes,) = participants.flow_of(stored, stored.cohorts["d"]).draw.args
    for name, in_file, size in zip(
        ("Development", "External"), (400, 250), sizes(study), strict=True
    ):
        firsts = [box.lines[0] for box in boxes if box.cohort == name][:3]
        assert [int(re.search(r"\d+", line)[0]) for line in firsts] == [
            in_file,
            in_file - size,
            size,
        ]


def test_internal_and_external_results_stand_side_by_side(study):
    (winner,) = study.view("winners", validation="outside")["config"]
    tested, *rows = table(study, "d--performance")
    titles = {"Cross-validation": "cv", "External cohort": "outside"}
    assert [int(tested[title]) for title in titles] == sizes(study)
    slope = next(row for row in rows if row["measure"].startswith("Calibration slope"))
    for title, validation in titles.items():
        own = study.view("scores", config=winner, validation=validation, metric="calibration_slope")
        assert [float(slope[title + end]) for end in ("", "_low", "_high")] == [
            own[name][0] for name in ("estimate", "ci_low", "ci_high")
        ]


def test_the_supplement_gives_the_widening_and_checksums_and_each_citation_a_reference(study):
    methods = text(study, "supplement.md").split("## Methods in detail")[1]
    references = text(study).split("## References")[1]
    assert "a factor of 1.625" in methods  # 1.75 - 0.25 / 2
    for file in ("table.csv", "external.csv"):
        assert (
            f"{file} (SHA-256 {sha256((study.folder / file).read_bytes()).hexdigest()})" in methods
        )
    cited = {n for each in re.findall(r"\\\[([\d,]+)\\\]", text(study)) for n in each.split(",")}
    assert cited == set(re.findall(r"^(\d+)\. ", references, re.M))


def test_methods_count_the_samples_that_the_statistics_took(study):
    with read(study.warehouse) as connection:
        rule = read_variance_rules(boards_of(connection, 1)[0])[0]
    assert (rule.influence_samples, rule.bootstrap_samples, rule.simulations) == (
        bootstrap.SAMPLES, bootstrap.SAMPLES_OF_ONE_PART, ranking.SIMULATIONS,
    )  # fmt: skip
    assert rule.max_influence_parts == partition.MAX_BOOTSTRAP_PARTS


def test_the_checklist_has_every_item_and_claims_only_what_was_done(study):
    rows = {row["item"]: row for row in table(study, "tripod-ai")}
    assert list(rows) == ITEMS.split() and "| 27c |" in text(study, "tripod-ai.md")
    assert all(rows[item]["report"].startswith("No") for item in ("12f", "13", "17", "24"))
    assert "not compared" in rows["23b"]["report"] and "Table 1" in rows["20c"]["report"]
    (place,) = re.findall(r"Table \d", rows["22"]["report"])
    assert re.search(rf"\*\*{place}\.\*\*.*(oefficients|ratios|Differences)", text(study))


def test_a_data_frames_digest_is_not_called_a_checksum(tmp_path):
    frame = cohort(100, 0).drop("days", "level")
    suite = {"datasets": {"d": {"data": frame, "target": "y"}}, "matrix": {"model": ["logistic"]}}
    run = bench.run(suite, warehouse=tmp_path / "w.duckdb", jobs=1, progress=False)
    report = (run.report(tmp_path / "out") / "supplement.md").read_text(encoding="utf-8")
    assert "from a data frame" in report and "SHA-256" not in report


def test_a_temporal_design_describes_the_earlier_and_the_later_rows(tmp_path):
    frame = cohort(200, 0).drop("days", "level").with_row_index("year")
    suite = {
        "datasets": {"d": {"data": frame, "target": "y", "time": "year"}},
        "validation": {"cv": {"folds": 2}, "later": {"kind": "temporal", "test": 0.25}},
        "matrix": {"model": ["logistic"]},
    }
    bench.run(suite, warehouse=tmp_path / "w.duckdb", jobs=1, progress=False)
    blocks = blocks_of(tmp_path / "w.duckdb")
    assert {"Earlier (n = 150)", "Later (n = 50)"} < {*named(blocks, Listing, "cv--cohort").columns}
    (boxes,) = named(blocks, Picture, "flow").draw.args
    assert "2-fold cross-validation, on both cohorts" in [box.lines[0] for box in boxes]
