import csv
import json
import pickle
import re
import shutil
import subprocess
from dataclasses import replace
from html import unescape
from types import SimpleNamespace

import numpy as np
import pytest
from markdown_it import MarkdownIt
from PIL import Image

from bench.cli.main import main
from bench.data.table import Finding
from bench.decide.results import FoldResult
from bench.report.document import pages
from bench.report.document.blocks import Listing, Picture
from bench.report.document.numbering import numbered, resolved
from bench.report.figures import style
from bench.report.outline import Outline
from bench.report.study import Study
from bench.report.write import write_report
from bench.results.board import boards_of
from bench.warehouse.file import read
from tests.report import prose
from tests.report.study import NAMES, SECRET_AGE, SECRET_LEVEL, record_awkward, record_study
from tests.warehouse import factory


def fetch(connection, query):
    return [SimpleNamespace(**row) for row in connection.sql(query).pl().iter_rows(named=True)]


@pytest.fixture(scope="module")
def warehouse(tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "bench.duckdb"
    record_study(path)
    record_awkward(path)
    return path


@pytest.fixture(scope="module")
def study(warehouse):
    out = warehouse.parent / "study"
    assert (
        main(["report", "suites/study.toml", "--warehouse", str(warehouse), "--out", str(out)]) == 0
    )
    return out


@pytest.fixture(scope="module")
def awkward(warehouse):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(warehouse.parent)
        return write_report(warehouse=warehouse).resolve()


def blocks_of(path, run_id=1):
    with read(path) as connection:
        boards = boards_of(connection, run_id)
        outline = Outline(Study(boards[0].run, boards, []))
        labels = {}
        documents = [
            list(numbered(each, "", labels)) for each in (outline.short(), outline.supplement())
        ]
        return [block for each in documents for block in resolved(each, labels)]


def readme(folder, name="README.md"):
    return (folder / name).read_text(encoding="utf-8")


def markdown(folder):
    return readme(folder) + "\n" + readme(folder, "supplement.md")


def table(folder, name):
    with (folder / f"tables/{name}.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def named(blocks, kind, ending):
    (block,) = [each for each in blocks if isinstance(each, kind) and each.name.endswith(ending)]
    return block


def test_it_opens_with_the_answer(study, warehouse):
    with read(warehouse) as connection:
        (winner,) = fetch(connection, "FROM winners WHERE run_id = 1 AND NOT leaky")
    abstract = readme(study).split("\n## Methods")[0]
    value = f"{winner.estimate:.2f} (95% CI {winner.ci_low:.2f} to {winner.ci_high:.2f})"
    assert f"had an AUC of {value}" in abstract
    assert f"the AUC was {winner.corrected_estimate:.2f}" in abstract
    limitations = readme(study).split("## Limitations")[1]
    assert "Some records were identical" in limitations and "fitting failed" in limitations
    assert not prose.JARGON.findall(prose.prose(readme(study)))


def test_the_leaderboard_equals_the_view_in_every_format(study, warehouse):
    with read(warehouse) as connection:
        rows = fetch(connection, "FROM leaderboard WHERE run_id = 1 AND NOT leaky")
    saved = table(study, "lung--leaderboard")
    assert [(r["config"], float(r["ci_low"])) for r in saved] == [
        (r.config, r.ci_low) for r in rows
    ]
    for file in ("supplement.md", "supplement.html", "tables/lung--leaderboard.tex"):
        text = (study / file).read_text(encoding="utf-8")
        models = [row for row in rows if row.config != "baseline"]  # Its AUC has no interval.
        assert all(f"{r.estimate:.3f} ({r.ci_low:.3f}–{r.ci_high:.3f})" in text for r in models)


def test_the_error_analysis_equals_a_direct_mean(study, warehouse):
    with read(warehouse) as connection:
        missed = fetch(
            connection,
            """SELECT row_id FROM predictions SEMI JOIN winners USING (run_id, dataset, config)
            WHERE run_id = 1 AND NOT leaky AND actual = 'yes' AND predicted = 'no'""",
        )
    ages = factory.make_table().values[[row.row_id for row in missed], 0]
    (age,) = [row for row in table(study, "lung--errors") if row["feature"] == "age"]
    assert float(age["missed"]) == pytest.approx(np.nanmean(ages))


def test_one_missed_patient_cannot_be_found_by_subtraction(tmp_path):
    cohort = factory.make_table()
    board, risks = factory.make_board(cohort), 0.1 + 0.8 * cohort.outcome.y
    risks[np.flatnonzero(cohort.outcome.y == 1)[:1]] = 0.1
    risks[np.flatnonzero(cohort.outcome.y == 0)[:20]] = 0.9
    model = factory.from_probabilities(board, "model", np.column_stack([1 - risks, risks]))
    factory.record(tmp_path / "w.duckdb", (board, [model]))
    errors = named(blocks_of(tmp_path / "w.duckdb"), Listing, "errors")
    assert {(row.true_positives, row.missed) for row in errors.rows} == {(None, None)}
    assert all(row.false_alarms is not None for row in errors.rows)


def test_it_shows_what_the_run_has_in_both_formats_of_each(study):
    def stems(pattern):
        return {path.stem.split("--")[-1] for path in study.glob(pattern)}

    assert stems("tables/*.csv") == stems("tables/*.tex") >= {
        "cohort", "leaderboard", "comparisons", "contrasts", "class-counts", "parameters",
        "subgroups", "risk-groups", "failures", "timings", "claims", "leak-audit", "part-scores",
        "members", "selected-features", "model-importances", "predictive-values", "errors",
    }  # fmt: skip
    assert stems("figures/*.png") == stems("figures/*.pdf") >= {
        "leaderboard", "heat-map", "roc", "precision-recall", "calibration", "decision-curves",
        "threshold-sweep", "confusion", "risk-by-outcome", "subgroups", "risk-groups", "features",
        "correlations", "leak-audit",
    }  # fmt: skip
    linked = set(re.findall(r"\]\((figures/.*?)\)", markdown(study)))
    assert linked == {f"figures/{path.name}" for path in study.glob("figures/*.png")}
    assert {Image.open(study / name).width for name in linked} == {style.COLUMN * style.DPI}


def test_a_claim_stands_beside_our_estimate(study):
    assert re.search(
        r"\| logistic \| AUC \| 0\.995 \| 0\.898 .* \| no, above \| 0 of 5 \|", markdown(study)
    )
    assert "Table 3: One split." in markdown(study) and "| 0.995 |" in readme(study)


def test_everything_from_a_leaky_board_is_marked(study, warehouse):
    files = list(study.glob("tables/leak--*.tex"))
    assert files and all("LEAKY" in file.read_text(encoding="utf-8") for file in files)
    assert all(row["leaky"] == "true" for file in files for row in table(study, file.stem))
    assert (
        "LEAKY" in named(blocks_of(warehouse), Picture, "leaky--leaderboard").draw().get_suptitle()
    )


def test_every_figure_can_be_sent_to_a_worker(warehouse):
    for picture in (block for block in blocks_of(warehouse) if isinstance(block, Picture)):
        assert callable(pickle.loads(pickle.dumps(picture.draw)))


def test_the_supplement_names_the_checksum_the_seed_and_the_versions(study):
    methods = readme(study, "supplement.md").split("## Methods")[1]
    assert all(part in methods for part in ("ab" * 32, "seed was 42", "foldbench 0"))


def test_the_same_run_gives_the_same_markdown(study, warehouse):
    assert pages.markdown(blocks_of(warehouse)).startswith(readme(study))


def test_a_suites_name_cannot_lead_out_of_the_reports_folder(awkward, warehouse):
    assert awkward.parent == warehouse.parent.resolve() / "reports"


def test_awkward_names_stay_text(awkward):
    rendered = MarkdownIt("commonmark").enable("table").render(markdown(awkward))
    page = readme(awkward, "supplement.html")
    assert "<script" not in rendered and page.count("<script") == 1
    for html in (rendered, page):
        assert set(NAMES) <= {unescape(cell) for cell in re.findall("<td[^>]*>(.*?)</td>", html)}
    for file in awkward.glob("tables/*.csv"):
        cells = (cell for row in table(awkward, file.stem) for cell in [*row, *row.values()])
        assert not any(cell.startswith("=") for cell in cells)


def test_no_file_holds_one_patients_values(awkward):
    for file in [*awkward.glob("*.md"), *awkward.glob("tables/*")]:
        text = file.read_text(encoding="utf-8")
        assert SECRET_LEVEL not in text and str(SECRET_AGE)[:5] not in text
    assert "under 5 tested patients: 1 subgroup" in markdown(awkward)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_latex_compiles(study, awkward, tmp_path):
    tables = [*study.glob("tables/*.tex"), *awkward.glob("tables/*.tex")]
    body = "\\clearpage\n".join(file.read_text(encoding="utf-8") for file in tables)
    preamble = "\\documentclass{article}\\usepackage{booktabs,rotating}\\begin{document}\n"
    (tmp_path / "all.tex").write_text(f"{preamble}{body}\\end{{document}}", encoding="utf-8")
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "all.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, errors="replace", text=True)
    assert done.returncode == 0, done.stdout[-2000:]


PROBE = """<script>
const figure = document.querySelector("[id$=--leaderboard][id^=table]");
const column = n => [...figure.querySelectorAll("tbody tr")]
  .filter(row => row.offsetHeight).map(row => row.cells[n].textContent);
const seen = {};
figure.querySelectorAll("th")[2].click();
seen.rising = column(2);
figure.querySelectorAll("th")[2].click();
seen.falling = column(2);
const filter = figure.querySelector("input");
filter.value = "[RED";
filter.dispatchEvent(new Event("input"));
seen.filtered = column(1);
seen.images = [...document.images].map(image => image.src.slice(0, 5));
onload = () => {
  seen.widths = [...document.images].map(image => image.naturalWidth);
  document.body.textContent = JSON.stringify(seen);
};
</script>"""


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")
def test_the_page_sorts_and_filters_in_a_browser_without_a_network(awkward, tmp_path):
    page = readme(awkward, "supplement.html")
    assert not re.search(r'(src|href)="(?!data:|#|README.md)', page)
    (probed := tmp_path / "index.html").write_text(page + PROBE, encoding="utf-8")
    command = [
        "chromium", "--headless", "--no-sandbox", "--disable-gpu", "--dump-dom",
        "--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND",
        f"--user-data-dir={tmp_path / 'profile'}", probed.as_uri(),
    ]  # fmt: skip
    dom = subprocess.run(command, capture_output=True, text=True, check=True, timeout=120).stdout
    seen = json.loads(unescape(re.search("<body>(.*)</body>", dom, re.S)[1]))
    rising, falling = ([cell[:5] for cell in seen[order]] for order in ("rising", "falling"))
    assert len(rising) == 7 and rising == sorted(rising) == falling[::-1]
    assert seen["filtered"] == ["[red]"]
    assert set(seen["images"]) == {"data:"} and set(seen["widths"]) == {700}


def test_three_classes_and_several_data_sets_get_what_applies_to_them(tmp_path):
    boards = [
        factory.make_board(
            factory.make_table(name, rows=60, classes=3, seed=seed), "holdout", folds=3
        )
        for seed, name in enumerate("ab")
    ]
    factory.record(tmp_path / "w.duckdb", *((board, factory.simulate(board)) for board in boards))
    blocks = blocks_of(tmp_path / "w.duckdb")
    assert any("roc" in block.name for block in blocks if isinstance(block, Picture))
    assert len(named(blocks, Listing, "a--cohort").columns) == 6
    out = write_report(warehouse=tmp_path / "w.duckdb", out=tmp_path / "out")
    # Workers drew these, and just as this process does.
    for ending in ("a--confusion", "a--leaderboard", "ranks--default--configs"):
        picture = named(blocks, Picture, ending)
        files = [out / "figures" / f"{picture.name}.{kind}" for kind in ("png", "pdf")]
        assert tuple(file.read_bytes() for file in files) == style.to_files(picture.draw)


def test_a_run_in_which_everything_failed_still_has_a_report(tmp_path):
    board = factory.make_board(replace(factory.make_table(), subgroups={}))
    failed = factory.result("svm", 5 * [FoldResult(failure="out of memory")])
    factory.record(tmp_path / "w.duckdb", (board, [failed]))
    text = pages.markdown(blocks_of(tmp_path / "w.duckdb"))
    assert "No config could be ranked" in text and "out of memory" in text


def test_details_move_to_the_supplement_to_keep_it_short_and_warnings_never_do(tmp_path):
    kinds = [*["missingness"] * 30, "leak", "unheard of"]
    findings = [Finding(kind, "age", f"{kind} {'word ' * 20}", True) for kind in kinds]
    table = factory.make_table(findings=tuple(findings))
    factory.build(tmp_path / "w.duckdb", table=table, description="word " * 1500)
    text, supplement = pages.markdown(blocks_of(tmp_path / "w.duckdb")).split("# Supplement")
    assert prose.words(text) <= 1800 and "word " * 1499 in supplement
    for warning in ("Age may reveal the outcome", "Missingness of age", "one further concern"):
        assert warning in text.split("## Limitations")[1]


def test_it_says_when_the_reported_config_is_no_better_than_chance_on_another_design(tmp_path):
    data = factory.make_table(rows=400)
    first, second = (
        factory.make_board(data),
        factory.make_board(data, "holdout", folds=2, validation="half"),
    )
    aucs = {first: {"a": 0.95, "b": 0.7}, second: {"a": 0.5, "b": 0.95}}
    factory.record(
        tmp_path / "w.duckdb", *((b, factory.simulate(b, own)) for b, own in aucs.items())
    )
    text = pages.markdown(blocks_of(tmp_path / "w.duckdb")).split("# Supplement")[0]
    assert "In the held-out data, the a model did not have a significantly better AUC" in text


def test_no_small_risk_group_or_subgroup_can_be_found_by_subtraction(tmp_path):
    data = factory.make_table()
    data = replace(data, subgroups={"most": data.row_ids > 2, "half": data.row_ids > 99})
    board, risks = factory.make_board(data), np.where(data.row_ids < 100, 0.1, 0.5)
    risks[-3:] = 0.9
    model = factory.from_probabilities(board, "model", np.column_stack([1 - risks, risks]))
    factory.record(tmp_path / "w.duckdb", (board, [model]))
    blocks = blocks_of(tmp_path / "w.duckdb")
    groups = named(blocks, Listing, "risk-groups").rows
    assert [(row.risk_group, row.patients, row.positives) for row in groups] == [
        ("low", 100, data.outcome.y[:100].sum()),
        ("middle and high", 100, data.outcome.y[100:].sum()),
    ]
    subgroups = named(blocks, Listing, "subgroups").rows
    assert {row.subgroup: row.patients for row in subgroups} == {"half": 100, "most": None}
    (fit,) = named(blocks, Listing, "--calibration").rows
    with read(tmp_path / "w.duckdb") as connection:
        (slope,) = fetch(connection, "FROM scores WHERE metric = 'calibration_slope'")
    assert (fit.slope_low, fit.slope_high) == (slope.ci_low, slope.ci_high)
