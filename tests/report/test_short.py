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
from tests.report.short_claims import claims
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
