"""The calculator as a clinician uses it, on a cohort with awkward names and planted markers."""

import base64
import re
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from selenium.webdriver import Keys

import bench
from bench.cli.main import main
from bench.export.calculator import page
from tests.export.calculator.pages import assert_page_follows_predict, fill, open_page

pytestmark = pytest.mark.xdist_group("portable")

SCRIPT = "</script><!--<script>"
LEVELS = ['a "quoted" & <b>bold</b>', "__proto__", "腫瘍 {{ 7 * 7 }}"]
PATIENT = {
    "risk": 61,
    "weight": 80.5,
    "cm": 172,
    "__proto__": 900,
    "elements": 1,
    SCRIPT: LEVELS[0],
    "smoker": "never",
    "seen": "2020-06-30",
    "bp": "150/90",
}


@pytest.fixture(scope="module")
def cohort():
    random, rows = np.random.default_rng(0), 300
    age, kg = random.integers(30, 90, rows), random.normal(78, 12, rows).round(1)
    columns = {
        "patient_id": [f"MARKER_ID_{k}" for k in range(rows)],
        "ward": ["MARKER_WHERE"] * 6 + ["general"] * (rows - 6),
        "risk": age,
        "weight": [f"{each} kg" for each in kg],
        "cm": random.integers(150, 195, rows),
        "__proto__": np.where(random.random(rows) < 0.1, 9999, random.integers(5, 3000, rows)),
        "elements": random.integers(0, 2, rows),
        SCRIPT: [*random.choice(LEVELS, rows - 2), *["MARKER_RARE"] * 2],
        "smoker": [*random.choice(["never", "current"], rows - 3), *["MARKER_SOURCE"] * 3],
        "seen": (np.datetime64("2019-01-01") + random.integers(0, 900, rows)).astype(str),
        "bp": [f"{a}/{b}" for a, b in random.integers((100, 50), (190, 99), (rows, 2))],
        "y": (random.logistic(size=rows) < (age - 70) / 10 + (kg - 78) / 15).astype(int),
    }
    return pl.DataFrame(columns)


@pytest.fixture(scope="module")
def saved(cohort, tmp_path_factory):
    folder = tmp_path_factory.mktemp("calculator")
    dataset = {
        "data": cohort,
        "target": "y",
        "where": "ward <> 'MARKER_WHERE'",
        "missing": {"__proto__": [9999]},
        "derive": {
            "bmi": "weight / (cm / 100) ^ 2",
            "smokes": "smoker IN ('current', 'pipe')",
            "cm": "cm / 2.54",
            "winter": "month(seen) IN (12, 1, 2)",
        },
        "drop": ["weight", "smoker", "ward"],
        "level_labels": {"elements": {"0": "absent", "1": "<b>present</b>"}},
        "labels": {"risk": "Age, years", "cm": "Height, inches", "y": "Death <i>in</i> hospital"},
    }
    suite = {
        "description": "Adults </p> in hospital.",
        "datasets": {"d": dataset},
        "validation": {"folds": 2},
        "matrix": {"model": "logistic", "threshold": "youden"},
    }
    run = bench.run(suite, warehouse=folder / "bench.duckdb", jobs=1, progress=False)
    run.export(folder / "model.json", jobs=1)
    return folder / "model.json"


@pytest.fixture(scope="module")
def model(saved):
    return bench.load_model(saved)


@pytest.fixture(scope="module")
def written(saved):
    return bench.calculator(saved, saved.with_name("page.html"))


@pytest.fixture
def opened(browser, written):
    browser.get(written.as_uri())
    return browser


def text_of(browser, selector):
    return browser.find_element("css selector", selector).text


def test_missing_and_impossible_values_are_treated_as_predict_treats_them(opened, model):
    changes = [
        *({name: None} for name in PATIENT),
        *({"risk": age} for age in (12, 95, 400, -3000, "old", "NA", ">65", "６１", "6e1")),
        *({"weight": kg} for kg in ("80,5", "80.5 kg", "177 lb", "80.5.1", "0x50", "Infinity")),
        *({"cm": cm} for cm in (1.72, 0, 172.5, 45)),  # The last gives an impossible bmi.
        *({"__proto__": value} for value in (9999, "9999.0", "1.250")),
        *({SCRIPT: level} for level in (*LEVELS, "MARKER_RARE", page.OTHER)),
        *({"smoker": level} for level in ("current", "pipe", page.OTHER)),
        *({"elements": code} for code in (0, 2)),
        {"seen": "2021-01-31"},
        {"bp": "150"},
        dict.fromkeys(PATIENT) | {"risk": 50},
        dict.fromkeys(PATIENT) | {"__proto__": 9999},
    ]
    rows = [{k: v if v is None else str(v) for k, v in (PATIENT | c).items()} for c in changes]
    assert 20 < assert_page_follows_predict(opened, model, pl.DataFrame(rows)) < len(rows) - 10


def test_a_mark_that_may_stand_for_thousands_is_never_read_silently(opened):
    typed = ("1,250", "1,2500", "1.250", "1.25", "1250", "1,250.5")
    comma, longer, point, small, large, both = fill(
        opened, *(PATIENT | {"__proto__": each} for each in typed)
    )
    assert "risk" not in comma and "may mean 1.25 or 1250" in comma["cautions"]
    assert longer["risk"] == point["risk"] == small["risk"] != large["risk"]
    assert "risk" not in both
    fill(opened, {"__proto__": "1.250"})
    assert "not as 1250" in text_of(opened, "form")


def test_after_a_file_with_decimal_commas_it_is_the_point_that_is_doubted(browser, model, tmp_path):
    reading = model.document.reading
    columns = tuple(replace(each, decimal=",") for each in reading.columns)
    german = model.updated(None, reading=replace(reading, columns=columns))
    open_page(browser, german, tmp_path / "page.html")
    comma, small, point = fill(browser, *({"__proto__": x} for x in ("1,250", "1.25", "1.250")))
    assert comma["risk"] == small["risk"] and "risk" not in point


def test_an_untouched_or_cleared_form_shows_no_risk(opened):
    for _ in range(2):
        assert fill(opened, {}) == [{"cautions": ""}]
        assert "%" not in text_of(opened, "#result")
        assert not opened.find_element("css selector", ".figures").is_displayed()
        assert "risk" in fill(opened, PATIENT)[0]
        opened.find_element("id", "clear").send_keys(Keys.ENTER)


def test_the_number_the_figures_and_the_influences_agree_with_python(opened, model):
    typical = {each.name: each.typical for each in model.document.features}
    patients = pl.DataFrame([PATIENT | {"risk": age} for age in (85, int(typical["risk"]))])
    risk, usual = model.predict_proba(patients)[:, 1]
    fill(opened, PATIENT | {"risk": 85})
    assert text_of(opened, "output[name=risk]") == f"{risk:.0%}"
    assert len(opened.find_elements("css selector", "#figures use")) == 100
    assert len(opened.find_elements("css selector", ".affected")) == round(100 * risk)
    assert risk > model.threshold_ and "is above the model's" in text_of(opened, "#result")
    first = opened.find_element("css selector", "#influences tr")
    assert first.text.startswith("Age, years\n85 (typical: ")
    assert float(first.get_attribute("data-change")) == pytest.approx(risk - usual, abs=1e-9)


def test_it_says_whom_it_is_for_and_how_well_it_did(opened, model):
    text, scores = text_of(opened, "body"), model.about.performance.scores
    auc = next(each for each in scores if each.metric == "roc_auc")
    assert f"{auc.estimate:.3f} ({auc.ci_low:.3f}–{auc.ci_high:.3f})" in text
    for words in ("2-fold cross-validation", "294 patients", "inclusion criteria"):
        assert words in text
    assert "not a medical device" in text and "rebalanced" not in text


def test_users_text_stays_text(opened):
    assert opened.title == text_of(opened, "h1") == "Death <i>in</i> hospital"
    assert "Adults </p> in hospital." in text_of(opened, "body")
    controls = opened.find_elements("css selector", "input, select")
    names = {each.get_attribute("name"): each.accessible_name for each in controls}
    assert names == {name: name for name in PATIENT} | {
        "risk": "Age, years",
        "weight": "weight, kg",
    }
    options = opened.find_elements("css selector", "option")
    assert {*LEVELS, "absent", "<b>present</b>"} < {each.text for each in options}
    assert not opened.find_elements("css selector", "b, i") and not opened.get_log("browser")


def test_a_column_that_derive_converts_is_not_asked_for_in_the_new_unit(opened):
    assert opened.find_element("name", "cm").accessible_name == "cm"
    assert 'computes "Height, inches" from it. Study range: 150 to' in text_of(opened, "form")


def test_it_works_by_keyboard_and_enter_submits_nothing(opened, written):
    opened.find_element("css selector", "input").send_keys("70", Keys.ENTER, Keys.TAB, "180")
    assert opened.current_url == written.as_uri()
    typed = opened.find_element("css selector", "output[name=risk]").get_attribute("data-value")
    assert float(typed) == fill(opened, {"risk": 70, "cm": 180})[0]["risk"]


def test_it_stores_nothing_and_the_browser_lets_it_load_nothing(opened, written):
    fill(opened, PATIENT)
    stored = "return [localStorage.length, sessionStorage.length, document.cookie, history.state]"
    assert opened.execute_script(stored) == [0, 0, "", None]
    assert not opened.find_elements("css selector", ":is(input, select):not([autocomplete=off])")
    assert not re.search(r'https?:|\bsrc=|href="[^#]', written.read_text(encoding="utf-8"))
    fetched = "fetch('data:,x').then(() => 'loaded', () => 'refused').then(arguments[0])"
    assert opened.execute_async_script(fetched) == "refused"
    assert any("Content Security Policy" in each["message"] for each in opened.get_log("browser"))


def test_it_fits_a_phone_and_one_printed_page(opened):
    fill(opened, PATIENT)
    assert base64.b64decode(opened.print_page()).count(b"/Type /Page\n") == 1
    phone = {"width": 320, "height": 600, "deviceScaleFactor": 1, "mobile": False}
    opened.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", phone)
    try:
        assert opened.execute_script("return document.documentElement.scrollWidth") <= 320
    finally:
        opened.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})


def test_identifiers_rare_levels_and_the_cohorts_condition_do_not_reach_the_page(written):
    assert b"marker_" not in written.read_bytes().lower()
    assert written.stat().st_size < 100_000


def test_a_rebalanced_model_warns_that_its_result_is_no_risk(browser, model, tmp_path):
    about = model.about.model_dump()
    about["procedure"]["members"][0]["steps"]["resampler"]["use"] = "smote"
    open_page(browser, model.updated(None, about=about), tmp_path / "page.html")
    assert "it is not the patient's risk" in text_of(browser, "#result")


def test_the_command_replaces_a_file_only_on_request(saved, capsys):
    out = saved.with_suffix(".html")
    out.write_text("mine")
    assert main(["calculator", str(saved)]) == 2 and out.read_text() == "mine"
    assert "--overwrite" in capsys.readouterr().err
    words = ["--title", "A & B", "--population", "Adults over 30.", "--overwrite"]
    assert main(["calculator", str(saved), *words]) == 0
    html = out.read_text(encoding="utf-8")
    assert "<title>A &amp; B</title>" in html and "Adults over 30." in html


@pytest.mark.parametrize(
    ("name", "out", "message"),
    [
        ("model.joblib", "new.html", "needs a portable model"),
        ("absent.json", "new.html", "cannot be read"),
        ("model.json", "model.json", "must end in .html"),
    ],
)
def test_a_wrong_file_is_refused(saved, capsys, name, out, message):
    words = [saved.with_name(name), "--out", saved.with_name(out), "--overwrite"]
    assert main(["calculator", *map(str, words)]) == 2
    assert message in capsys.readouterr().err and not saved.with_name("new.html").exists()


def test_a_model_with_too_many_features_is_refused(model, tmp_path, monkeypatch):
    monkeypatch.setattr(page, "MAX_FEATURES", 3)
    with pytest.raises(bench.BenchError, match="can ask for 1 to 3"):
        bench.calculator(model, tmp_path / "page.html")
