import json
import re
import zipfile
from contextlib import redirect_stdout
from io import StringIO
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import brier_score_loss, roc_auc_score

import bench
from bench.cli.main import main
from bench.report.validation.summary import read_summary
from tests.validation.cohorts import QUIET, hospital, model

pytestmark = pytest.mark.filterwarnings("ignore")

OTHER = hospital(600, seed=1, shift=1.2)
SICK = (OTHER["ill"] > 0).to_numpy()
RELEASED = Path(__file__).parents[1] / "export"


@pytest.fixture(scope="module")
def done(tmp_path_factory):
    """The command, on a file with markers in its name, identifiers, a rare level and `where`."""
    folder = tmp_path_factory.mktemp("validate")
    model().save(folder / "model.json")
    OTHER.with_columns(
        pl.Series("ward", ["MARKER-ward", *OTHER["ward"][1:]]),
        patient_id=pl.format("MARKER-{}", pl.int_range(600)),
    ).write_csv(folder / "MARKER.csv")
    words = ["validate", folder / "model.json", folder / "MARKER.csv", "--out", folder / "out"]
    words += ["--where", "patient_id <> 'MARKER-9999'", "--jobs", 1, "--save", folder / "new.json"]
    with redirect_stdout(StringIO()) as printed:
        assert main([*map(str, words), "--warehouse", str(folder / "kept.duckdb")]) == 0
    data = pl.read_csv(folder / "MARKER.csv")
    return SimpleNamespace(
        folder=folder,
        printed=" ".join(printed.getvalue().split()),
        file=json.loads((folder / "out/validation.json").read_text()),
        risks=model().predict_proba(data, score_anyway=True)[:, 1],
        data=data,
    )


def test_the_scores_are_the_textbooks_on_the_whole_cohort(done):
    scores = {name: score["estimate"] for name, score in done.file["scores"].items()}
    assert (done.file["patients"], done.file["events"]) == (600, SICK.sum())
    assert scores["roc_auc"] == pytest.approx(roc_auc_score(SICK, done.risks))
    assert scores["brier"] == pytest.approx(brier_score_loss(SICK, done.risks))
    assert scores["oe_ratio"] == pytest.approx(SICK.mean() / done.risks.mean())
    assert scores["sensitivity"] == pytest.approx((done.risks[SICK] > model().threshold_).mean())
    alone = done.file["updates"]["intercept"]["intercept"]
    assert scores["calibration_intercept"] == pytest.approx(alone, abs=1e-5)
    assert scores["calibration_slope"] == pytest.approx(done.file["updates"]["slope"]["slope"])
    for score in done.file["scores"].values():
        assert score["ci_low"] <= score["estimate"] <= score["ci_high"] and score["std_error"] > 0


def test_an_update_is_cross_validated_as_a_plain_script_would(done):
    query = "SELECT fold FROM splits WHERE validation = 'updating' ORDER BY row_id"
    folds = bench.open(done.folder / "kept.duckdb").sql(query)["fold"].to_numpy()
    logits, updated = logit(done.risks)[:, None], np.empty(600)
    for fold in range(5):
        line = LogisticRegression(C=np.inf, tol=1e-9).fit(
            logits[folds != fold], SICK[folds != fold]
        )
        updated[folds == fold] = line.predict_proba(logits[folds == fold])[:, 1]
    found = done.file["updates"]["slope"]["scores"]["brier"]["estimate"]
    assert found == pytest.approx(brier_score_loss(SICK, updated), abs=1e-6)


def test_the_simplest_update_that_is_not_clearly_worse_is_recommended_and_printed(done):
    worse = {name: each["is_clearly_worse"] for name, each in done.file["updates"].items()}
    assert worse == {"none": True, "intercept": False, "slope": False, "refit": False}
    assert done.file["recommended"] == "intercept"
    assert "We recommend a new intercept," in done.printed
    assert f"{done.file['updates']['intercept']['intercept']:.3f}" in done.printed
    assert "Unknown category, so missing: ward 1." in done.printed


def test_the_saved_model_adds_the_update_and_says_where_it_is_from(done):
    new, update = bench.load_model(done.folder / "new.json"), done.file["updates"]["intercept"]
    risks = new.predict_proba(done.data, score_anyway=True)[:, 1]
    assert risks == pytest.approx(expit(update["intercept"] + logit(done.risks)))
    assert risks.mean() == pytest.approx(SICK.mean())
    # Its threshold was learnt, so it still flags the same patients.
    assert ((risks > new.threshold_) == (done.risks > model().threshold_)).all()
    event = new.about.history[-1]
    assert (event.action, event.parent, event.rows) == ("intercept", model().identity, 600)
    stated = {score.metric: score.estimate for score in new.about.performance.scores}
    assert stated == {name: score["estimate"] for name, score in update["scores"].items()}
    assert new.identity != model().identity and model().identity in new.card


def test_no_marker_or_path_reaches_what_is_shared(done):
    files = [path for path in (done.folder / "out").rglob("*") if path.is_file()]
    assert not [path for path in files if path.suffix in (".duckdb", ".sqlite", ".joblib")]
    for path in [*files, done.folder / "new.json", done.folder / "new.json.md"]:
        content = path.read_bytes()
        if path.suffix == ".docx":
            content = zipfile.ZipFile(path).read("word/document.xml")
        if path.suffix not in (".png", ".pdf"):
            content = re.sub(rb"base64,[^\"]*", b"", content)
            for secret in (b"MARKER", b"1234.5678", str(done.folder).encode()):
                assert secret not in content, (path, secret)


def test_the_report_is_of_an_external_validation_and_its_checklist_has_the_updates(done):
    report = (done.folder / "out/README.md").read_text()
    assert report.startswith("# External validation of a model for the risk of")
    for heading in ("Participants", "Performance", "Subgroups", "Updating"):
        assert f"### {heading}\n" in report
    assert "config" not in report and "| Women | " in report
    for label in re.findall(r"\*\*((?:Table|Figure) \d+)\.\*\*", report):
        assert len(re.findall(rf"{label}\b", report)) > 1, label
    items = pl.read_csv(done.folder / "out/tables/tripod-ai.csv").rows_by_key("item", named=True)
    assert items["12f"][0]["report"] == "Updating the model"
    sections = {*re.findall(r"^#+ (.*)", report, re.M)}
    for (item,) in items.values():
        place = re.sub(r"(,| and)? ?(Table|Figure) \d+", "", item["report"])
        assert len(place.split()) > 3 or place in {"", *sections}, item
    (table, _) = re.findall(r"Table \d", items["24"][0]["report"])
    assert f"**{table}.** Cross-validated performance" in report


def test_a_refit_of_a_joblib_model_keeps_its_hyperparameters(tmp_path):
    original = model("classes", portable=False)
    bench.validate(original, OTHER, update="refit", save=tmp_path / "new.joblib", **QUIET)
    new = bench.load_model(tmp_path / "new.joblib")
    (member,) = new.packed.predictor.members
    assert member.model.C == 0.3 and new.about.population.rows == 600
    observed = OTHER["grade"].value_counts(normalize=True).sort("grade")["proportion"].to_numpy()
    assert new.predict_proba(OTHER).mean(axis=0) == pytest.approx(observed, abs=1e-3)
    assert [event.action for event in new.about.history] == ["exported", "refit"]


def test_an_updated_continuous_model_gets_limits_that_cover_the_new_hospital():
    original = model("continuous")
    result = bench.validate(original, OTHER, update="slope", **QUIET)
    later = hospital(3000, seed=2, shift=1.2)

    def coverage(each):
        low, high = each.predict_interval(later, score_anyway=True).T
        return later["stay"].is_between(pl.Series(low), pl.Series(high)).mean()

    assert coverage(original) < 0.7 and 0.92 < coverage(result.updated) < 0.98
    update = result.updates["slope"]
    expected = update.intercept + update.slope * original.predict(OTHER)
    assert result.updated.predict(OTHER) == pytest.approx(expected)


def test_competing_events_are_validated_and_updated_at_every_horizon(tmp_path):
    original = model("competing")
    result = bench.validate(original, OTHER, out=tmp_path, update="slope", **QUIET)
    assert min(result.scores[name].estimate for name in ("oe_ratio", "oe_ratio@12")) > 1.4
    update, before = result.updates["slope"], original.predict_risks(OTHER)
    lines = [*update.intercepts.values()] + update.slope * np.log(-np.log1p(-before))
    # The few risks near 1 whose order in time the lines reverse are put back in order.
    expected = np.minimum.accumulate(-np.expm1(-np.exp(lines)), axis=1)
    assert result.updated.predict_risks(OTHER) == pytest.approx(expected)
    for name in ("oe_ratio", "oe_ratio@12"):
        assert update.scores[name].estimate == pytest.approx(1, abs=0.05)
    for figure in ("calibration", "decision-curves", "subgroups"):
        assert len([*tmp_path.glob(f"figures/*--{figure}.png")]) == 2
    assert read_summary(tmp_path / "validation.json").horizons == {"2 years": 24, "1 year": 12}


def test_scores_of_classes_are_withheld_where_they_would_reveal_a_small_count():
    risks = pl.Series(model().predict_proba(OTHER)[:, 1])
    missed = SICK & (risks <= model().threshold_).to_numpy()
    result = bench.validate(model(), OTHER.filter(~missed | (missed.cumsum() <= 2)), **QUIET)
    assert "roc_auc" in result.scores
    assert not {"sensitivity", "npv", "accuracy", "f1", "mcc"} & result.scores.keys()


@pytest.mark.parametrize("path", ["format_1/vote.pkl", "format_2/stated.pkl"])
def test_a_released_model_is_validated_and_updated_but_not_refitted(path, tmp_path):
    released, file = bench.load_model(RELEASED / path), (RELEASED / path).with_name("new.csv")
    data = pl.read_csv(file, separator=";", infer_schema=False)
    data = data.filter(released.predict_table(file).predictions["reason"].is_null())
    data = pl.concat([data] * (1 + 40 // len(data)))
    sick = np.arange(len(data)) % 3 == 0
    data.with_columns(y=pl.Series(sick * 1)).write_csv(tmp_path / "new.csv", separator=";")
    options = {"target": "y", "positive": 1, "update": "intercept", "save": tmp_path / "m.joblib"}
    result = bench.validate(released, tmp_path / "new.csv", **options, **QUIET)
    assert "earlier foldbench" in result.findings.not_compared["refit"]
    new = bench.load_model(tmp_path / "m.joblib")
    risks = new.predict_table(tmp_path / "new.csv").predictions["probability"]
    assert risks.mean() == pytest.approx(sick.mean()) and released.identity in new.card


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"warehouse": "out/w.duckdb"}, "can hold patients' rows"),
        ({"save": "new.joblib"}, "must be a .json file too"),
        ({"save": "out/validation.json"}, "where the scores are written"),
        ({"update": "slop"}, 'Did you mean "slope"'),
    ],
)
def test_a_wrong_place_is_refused_before_any_work(options, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(bench.BenchError, match=message):
        bench.validate(model(), OTHER, out="out", **options)
    assert not [*tmp_path.iterdir()]
