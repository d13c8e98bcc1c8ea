"""Marker values are planted wherever a patient's can stand, and sought in all that is shared."""

import re
import zlib

import duckdb
import numpy as np
import pytest

import bench
from bench import privacy
from bench.report.write import write_report
from tests.study import Study, followed, frame, patients

QUIET = {"jobs": 1, "progress": False}
PATIENTS, VISITS = 60, 10
SURGEONS = ["Quillon", "Quarrie", "Quenby"]
CONTACTS = [f"{first} Quixley" for first in ("Ann", "Bob", "Cy", "Di", "Ed", "Flo")]
MARKERS = {
    "a name under a telling heading": "|".join(SURGEONS),
    "a name under another heading": "Quixley",
    "a category of one patient with many rows": "Bishop",
    "a category of rows that were left out": "Astronaut",
    "a site of one patient": "Atlantis",
    "a record number": r"7,?70\d,?\d\d\d|7\.70\d*e",
    "a maximum": r"98,?76[45]|9\.87\d*e",
    "a minimum": r"-87,?65[34]|8\.76\d*e",
    "the rare value of a binary feature": "31337",
    "a subgroup of one patient": "Zebedee",
    "a library's text": "Xanadu",
}
OWN = """
import warnings
class Loud:
    def fit(self, X, y):
        warnings.warn("Xanadu")
        raise ValueError("could not convert 'Xanadu'")
    def predict_proba(self, X): ...
class Picky:
    def fit(self, X, y): return self
    def predict_proba(self, X):
        if len(X) > 600: raise KeyError("Xanadu")
        return [[0.5, 0.5]] * len(X)
"""


def planted_table():
    random, rows = np.random.default_rng(0), PATIENTS * VISITS
    values, labels = patients(rows, 2, 1)
    patient = np.arange(rows) // VISITS
    values[:2, 1] = 98764.5, -87653.5
    job = random.choice(["nursing", "farming"], rows).astype(object)
    job[patient == 0], job[patient == 59] = "Bishop", "Astronaut"
    labels[patient == 0] = np.arange(VISITS) > 0
    site = np.where(patient == 2, "Atlantis", np.array(["north", "south", "west"])[patient % 3])
    return frame(
        values,
        labels,
        mrn=7700000 + 7 * patient,
        job=job.tolist(),
        surgeon=random.choice(SURGEONS, rows),
        seen=random.choice(CONTACTS, rows),
        hospital=site,
        dose=np.where(patient == 0, 31337, 0),
        lab=np.where(patient == 2, np.nan, random.normal(size=rows).round(2)),
    )


def pdf_text(pdf):
    """Matplotlib splits a word wherever two letters are kerned."""
    streams = re.findall(rb"stream\n(.*?)\nendstream", pdf, re.DOTALL)
    drawn = b"".join(zlib.decompress(stream) for stream in streams if stream.startswith(b"x"))
    lines = re.findall(rb"\[ (\(.*?\)) \] TJ", drawn, re.DOTALL)
    return b"\n".join(b"".join(re.findall(rb"\((.*?)(?<!\\)\)", line)) for line in lines)


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    """The text of each file that is meant to be shared, by its name."""
    study = Study(tmp_path_factory.mktemp("privacy"))
    (study.folder / "own.py").write_text(OWN)
    dataset = {
        "group": "mrn",
        "site": "hospital",
        "keep": ["seen", "surgeon"],
        "where": "mrn NOT IN (7700413) -- withdrew: 7700413",
        "derive": {"flagged": "x0 > 0 OR mrn = 7700021"},
        "missing": {"lab": 7700028},
        "subgroups": {"Zebedee": "mrn = 7700035", "high": "x0 > 0 AND mrn <> 7700042"},
    }
    suite = study.write(
        planted_table(),
        dataset,
        description="",
        validation={"kind": "sites"},
        models={"loud": {"use": "own:Loud"}, "picky": {"use": "own:Picky"}},
        matrix={"model": ["logistic", "loud", "picky"]},
        explain={"configs": ["logistic", "picky"], "methods": ["lime"], "rows": [0]},
    )
    run = bench.run(suite, warehouse=study.warehouse, **QUIET)
    assert "Xanadu" in run.view("failures")["reason"][0]
    assert "Xanadu" in run.view("explanation_failures")["reason"][0]
    return shared_texts(study, run.export(config="logistic", **QUIET).card)


def shared_texts(study, card):
    folder = write_report(warehouse=study.warehouse, out=study.folder / "report")
    texts = {"card": card}
    for file in folder.rglob("*.*"):
        content = pdf_text(file.read_bytes()) if file.suffix == ".pdf" else file.read_bytes()
        # A PNG shows what its PDF does, and its bytes or their base64 can match by chance.
        content = re.sub(rb"base64,[\w+/=]+", b"", content) * (file.suffix != ".png")
        texts[file.name] = f"{file.name}\n{content.decode(errors='replace')}"
    return texts


@pytest.mark.parametrize("planted", MARKERS)
def test_nothing_shared_holds(shared, planted):
    pattern = re.compile(rf"(?<![\w.])({MARKERS[planted]})", re.I)
    assert {
        name: found[0] for name, text in shared.items() if (found := pattern.search(text))
    } == {}


def test_what_many_patients_share_is_still_shown(shared):
    for name in ("card", "README.md", "index.html", "d--cohort.tex", "d--features.pdf"):
        assert "farming" in shared[name].lower()
    assert "north" in shared["d--sites.pdf"] and "high" in shared["d--subgroups.csv"]
    assert "x0" in shared["d--lime-row-0.pdf"] and "ValueError" in shared["d--failures.csv"]
    assert '"lab" is empty at (withheld)' in shared["card"]
    low, median, high = np.percentile(planted_table()["x0"][:-VISITS], [25, 50, 75])
    assert f"median {median:#.3g}, quartiles {low:#.3g} and {high:#.3g}" in shared["card"]


def test_a_status_or_a_level_of_few_patients_is_withheld_from_a_time_to_event(study):
    values, time, status = followed(competing=True)
    words = np.array(["alive", "relapse", "died"], object)[status]
    words[np.flatnonzero(status == 2)[0]] = "Quenby or Quarrie"
    words[np.flatnonzero(status == 0)[:4]] = "Quillon"
    job = np.where(words == "Quillon", "Quixley", np.where(values[:, 3] > 0, "nurse", "cook"))
    suite = study.write(
        frame(values, words.tolist(), t=time, job=job),
        {"follow_up": "t", "horizon": 6, "positive": "relapse", "censored": ["alive", "Quillon"]},
        matrix={"model": ["cox", "separated"]},
        models={"separated": {"use": "cox", "formula": "x0 + job"}},
    )
    run = bench.run(suite, warehouse=study.warehouse, **QUIET)
    texts = shared_texts(study, run.export(config="cox", **QUIET).card)
    assert [name for name, text in texts.items() if re.search("[Qq]u(enb|arr|ill|ixl)", text)] == []
    assert "died or (withheld)" in texts["card"] and "alive or (withheld)" in texts["card"]
    assert "death or a rare event as a competing event" in texts["README.md"]
    assert "| Alive or (withheld) (n = " in texts["README.md"]

    with duckdb.connect(study.warehouse) as connection:  # As after a migration from format 2.
        connection.execute("UPDATE _datasets SET rare_statuses = NULL")
    texts = shared_texts(study, "")
    assert [name for name, text in texts.items() if re.search("[Qq]u(enb|arr|ill|ixl)", text)] == []


def test_sites_that_are_people_are_numbered_and_few_patients_have_no_quartiles(study):
    patient = np.arange(150) // 10
    table = frame(*patients(), mrn=patient, surgeon=np.array(SURGEONS)[patient % 3])
    suite = study.write(table, {"group": "mrn", "site": "surgeon"}, validation={"kind": "sites"})
    card = bench.run(suite, warehouse=study.warehouse, **QUIET).export(**QUIET).card
    assert "| x0 | number | (withheld) |" in card
    folder = write_report(warehouse=study.warehouse, out=study.folder / "report")
    report = (folder / "supplement.md").read_text(encoding="utf-8")
    assert "Site 3" in report and not any(name in report for name in SURGEONS)


@pytest.mark.parametrize(
    ("heading", "values", "people"),
    [
        ("Patient_Name", ["ann", "bob"], True),
        ("referringDoctor", ["a", "b"], True),
        ("Nachname", ["Abel", "Brandt"], True),
        ("by", ["Dr. Abel", "Prof Brandt"], True),
        ("by", ["Abel, Ann", "J. O'Neil"], True),
        ("by", CONTACTS, True),
        ("drug name", ["Aspirin", "Warfarin"], False),
        ("hospital_name", ["Mayo Clinic", "Royal Free"], False),
        ("patient type", ["in", "out"], False),
        ("smoking", ["Never Smoked", "Former Smoker", "Current Smoker"], False),
        ("pain", ["typical angina", "atypical angina", "no pain", "at rest", "at night"], False),
        ("empty", [], False),
    ],
)
def test_names_are_known_by_their_heading_or_their_form(heading, values, people):
    assert privacy.names_people(heading, values) == people


@pytest.mark.parametrize(
    ("reason", "shown"),
    [
        ("ValueError: bad cell: 'Smith'", "ValueError"),
        ("oops: Smith", "oops"),
        ("a refit failed (CatBoostError: Smith)", "a refit failed (CatBoostError"),
        ("the worker process crashed", "the worker process crashed"),
        ("too small for a stack: one row", "too small for a stack: one row"),
    ],
)
def test_a_reason_ends_where_a_librarys_text_starts(reason, shown):
    assert privacy.without_library_text(reason) == shown
