"""Whatever would change a reader's mind is in the manuscript, and chance findings are not."""

import re
from dataclasses import replace
from types import SimpleNamespace

import duckdb
import numpy as np
import pytest
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from bench.errors import BenchError
from bench.report.document import pages
from bench.report.document.blocks import Detail, Paragraph, Picture, paragraph
from bench.report.document.numbering import numbered, resolved
from bench.report.manuscript.groups import Group, Groups
from bench.report.manuscript.length import within_limits
from bench.report.manuscript.subject import Estimate
from bench.report.outline import Outline
from bench.report.study import Study
from bench.results.board import boards_of
from bench.sample_size import for_classes, r2_from_auc, r2_from_concordance
from bench.warehouse.file import read
from tests.report import prose
from tests.report.prose import CI, scores
from tests.study import frame, patients
from tests.warehouse import factory


def manuscript(path):
    with read(path) as connection:
        boards, labels = boards_of(connection, 1), {}
        blocks = list(numbered(Outline(Study(boards[0].run, boards, [])).short(), "", labels))
        return pages.markdown(resolved(blocks, labels))


def part(text, heading):
    return text.split(f"\n## {heading}\n")[1].split("\n## ")[0]


def test_a_miscalibrated_subgroup_is_in_the_abstract_with_its_size(tmp_path):
    data = factory.make_table(rows=600)
    women, y = data.row_ids % 2 == 0, data.outcome.y
    data = replace(data, subgroups={"sex = F": women, "sex = M": ~women})
    risks = np.where(women, 0.55, 1.45) * np.where(y == 1, 0.4, 0.2)
    board = factory.make_board(data)
    model = factory.from_probabilities(board, "model", np.column_stack([1 - risks, risks]))
    factory.record(tmp_path / "w", (board, [model]), datasets={"lung": {"subgroups": ["sex"]}})
    text, share = manuscript(tmp_path / "w"), 1 - risks[women].sum() / y[women].sum()
    assert f"underestimated the risk in women by {share:.0%}" in part(text, "Abstract")
    assert "underestimated the risk in women" in part(text, "Limitations")


def test_thirty_well_calibrated_subgroups_seldom_reach_the_abstract():
    random, groups = np.random.default_rng(0), object.__new__(Groups)
    groups.subject = SimpleNamespace(main=None, estimate=lambda context, metric: None)
    groups.sites, groups._level, alarms = [], "oe_ratio", 0
    for _ in range(400):
        ratios = np.exp(random.normal(0, 0.3, 30)[:, None] + [0, -1.96 * 0.3, 1.96 * 0.3])
        groups.subgroups = [Group("g", {"oe_ratio": Estimate(*each)}) for each in ratios]
        alarms += bool(Groups.faults.func(groups))
    assert 0.02 < alarms / 400 < 0.08  # Without an adjustment, it would be 79%.


def test_unconverged_fits_and_an_unreached_r2_are_limitations(tmp_path):
    data = factory.make_table(rows=400, sample_sizes={"weak": for_classes(3, [0.25, 0.75])})
    board = factory.make_board(data)
    factory.record(tmp_path / "w", (board, factory.simulate(board, {"weak": 0.6})))
    with duckdb.connect(tmp_path / "w") as connection:
        connection.execute("UPDATE _runs SET warnings = MAP {'ConvergenceWarning: lbfgs': 12}")
        ((auc,),) = connection.sql("SELECT estimate FROM winners").fetchall()
    limitations = part(manuscript(tmp_path / "w"), "Limitations")
    assert "did not converge in 12 model fits" in limitations
    assert prose.equals(re.search(r"was about ([\d.]+),", limitations)[1], r2_from_auc(auc, 0.25))


def test_a_subgroup_without_discrimination_is_in_the_abstract(tmp_path):
    data = factory.make_table(rows=2000)
    women, y = data.row_ids % 2 == 0, data.outcome.y
    data = replace(data, subgroups={"sex = F": women, "sex = M": ~women})
    risks = expit(-1 + np.random.default_rng(0).normal(size=2000) + 2 * y * ~women)
    board = factory.make_board(data)
    model = factory.from_probabilities(board, "model", np.column_stack([1 - risks, risks]))
    factory.record(tmp_path / "w", (board, [model]), datasets={"lung": {"subgroups": ["sex"]}})
    text = manuscript(tmp_path / "w")
    found = re.search(r"the AUC was ([\d.]+) \(.*?\) in women", part(text, "Abstract"))
    assert float(found[1]) == pytest.approx(roc_auc_score(y[women], risks[women]), abs=0.015)
    assert "poor within some subgroups defined by sex" in part(text, "Limitations")


def test_an_ample_sample_is_no_limitation_although_its_r2_was_not_reached(tmp_path):
    data = factory.make_table(rows=6000, sample_sizes={"weak": for_classes(3, [0.25, 0.75])})
    board = factory.make_board(data)
    factory.record(tmp_path / "w", (board, factory.simulate(board, {"weak": 0.63})))
    text = manuscript(tmp_path / "w")
    r2, needed = re.search(r"R² of about ([\d.]+), at which about ([\d,]+) pat", text).groups()
    by_riley = 3 / ((0.9 - 1) * np.log(1 - float(r2) / 0.9))
    assert int(needed.replace(",", "")) == pytest.approx(by_riley, rel=0.05)
    assert "sample size" not in part(text, "Limitations")


def test_the_population_is_in_the_title_and_names_the_people(study):
    dataset = {"population": "Participants in a screening trial."}
    study.run(frame(*patients()), dataset=dataset, validation={"folds": 2})
    text = manuscript(study.warehouse)
    assert text.split("\n")[0].endswith(" among participants in a screening trial")
    assert "patients" not in text


def test_the_r2_of_a_concordance_is_that_of_rileys_example():
    assert r2_from_concordance(0.69, 161 / 1200) == pytest.approx(0.052, abs=5e-4)


def test_a_term_that_breaks_proportional_hazards_is_named(study):
    random = np.random.default_rng(0)
    values = np.column_stack([random.integers(2, size=300), random.normal(size=300)])
    time = random.weibull(np.where(values[:, 0], 0.6, 3)).round(3) + 0.001  # The hazards cross.
    table = frame(values, (time < 2).astype(int), years=np.minimum(time, 2))
    dataset = {"follow_up": "years", "horizon": 1, "labels": {"x0": "Surgery"}}
    models = {"m": {"use": "cox", "formula": "x0 + x1"}}
    study.run(table, dataset=dataset, matrix={}, models=models, validation={"folds": 2})
    text = manuscript(study.warehouse)
    assert "non-proportional hazards for surgery (p" in part(text, "Results")
    assert "hazards were not proportional for surgery," in part(text, "Limitations")


def test_thresholds_are_one_row_under_auc_and_the_imputations_are_counted(study):
    values, labels = patients()
    values[::9, 0] = np.nan
    matrix = {"imputer": ["mice"], "model": ["logistic", "knn"], "threshold": ["default", 0.3]}
    imputers = {"mice": {"params": {"imputations": 2, "rounds": 1}}}
    study.run(frame(values, labels), matrix=matrix, imputers=imputers, validation={"folds": 2})
    text = manuscript(study.warehouse)
    rows = re.findall(r"(?m)^\| ([A-Za-z -]+) \|", text.split("of each model")[1].split("##")[0])
    assert sorted(rows[2:]) == ["K-nearest neighbours", "Logistic regression", "No predictors"]
    assert "with two imputations" in text and not prose.JARGON.search(prose.prose(text))


def test_the_best_rival_is_not_the_same_model_recalibrated(study):
    matrix = {"model": ["logistic", "knn"], "calibration": ["none", "sigmoid"]}
    study.run(frame(*patients()), matrix=matrix, primary="logistic", validation={"folds": 2})
    abstract = part(manuscript(study.warehouse), "Abstract")
    assert "that of k-nearest neighbours" in abstract and "equalled" not in abstract


def test_a_sweep_is_one_model_and_an_ensemble_of_one_combines_nothing(study):
    models = {"knn": {"sweep": {"n_neighbors": [1, 2, 9]}}, "logistic": {}}
    study.run(frame(*patients()), matrix={}, models=models, ensembles={"pick": {"top": 1}})
    methods = part(manuscript(study.warehouse), "Methods")
    names = "k-nearest neighbours, logistic regression and a model selector"
    assert f"five settings of three models: {names}." in methods
    assert re.search("The model selector (chose among|used) ", methods)


def test_subgroups_keep_the_suites_order_and_a_concordance_takes_an_article(study):
    values, labels = patients()
    table = frame(values, labels).with_columns(days=np.arange(len(labels)) * 7 % 50 + 1)
    subgroups = {"young": "x0 < 0", "aged": "x0 >= 0", "men": "x1 < 0"}
    dataset = {"follow_up": "days", "horizon": 30, "subgroups": subgroups}
    study.run(table, dataset=dataset, matrix={"model": ["cox"]}, metric="harrell_c")
    text = manuscript(study.warehouse)
    assert re.findall(r"(?m)^\| (Young|Aged|Men)\b", text) == ["Young", "Aged", "Men"]
    assert "a Harrell C-index of" in text and not re.search(r"(?i)\b(the|a) Harrell's", text)


def test_a_label_for_a_value_that_the_column_lacks_is_refused(study):
    with pytest.raises(BenchError, match=r'level_labels: "y" has no value "2"\. Choose from: 0, 1'):
        study.run(frame(*patients()), dataset={"level_labels": {"y": {"2": "death"}}})


def test_each_number_for_three_classes_equals_the_warehouses(tmp_path):
    board = factory.make_board(factory.make_table(classes=3))
    factory.record(tmp_path / "w", (board, factory.simulate(board, {"best": 0.9, "other": 0.7})))
    test = "difference, ci_low, ci_high, p_value FROM compare(1, 'best', 1, 'other') LIMIT 1"
    sizes = "FROM (SELECT count(*) AS n FROM cohort GROUP BY actual)"
    claims = {
        **{f"{word} {{}} patients": "SELECT count(*) FROM cohort" for word in ("in", "included")},
        "{} models": "SELECT count(*) - 1 FROM configs",
        "{} classes": f"SELECT count(*) {sizes}",
        "sizes ranged from {} to {}": f"SELECT min(n), max(n) {sizes}",
        "The {} candidate": "SELECT count(*) FROM features",
        "values in {} predictor": "SELECT count(DISTINCT feature) FROM feature_values "
        "WHERE value IS NULL AND level IS NULL",
        "age was {} (interquartile range {} to {})": "SELECT median(value), quantile_cont(value, "
        "0.25), quantile_cont(value, 0.75) FROM feature_values WHERE feature = 'age'",
        "{} were female": "SELECT avg((level = 'F')::INT) FROM feature_values "
        "WHERE feature = 'sex'",
        f"{CI}) in the old": "SELECT estimate, ci_low, ci_high FROM subgroup_scores "
        "WHERE config = 'best'",
        "at least {}": "SELECT widening FROM _boards",
        "{}-fold": "SELECT folds FROM boards",
        f"an AUC of {CI}": scores("best", "default", "roc_auc"),
        f"the AUC was {CI}": "SELECT corrected_estimate, corrected_low, corrected_high "
        "FROM winners",
        f"index was {CI}": scores("best", "default", "ici"),
        f"assigned {CI}": scores("best", "default", "accuracy"),
        "{} higher than … CI {} to {}; p = {}": f"SELECT {test}",
    }
    assert prose.unchecked(manuscript(tmp_path / "w"), tmp_path / "w", claims.items()) == []


def test_details_and_then_figures_move_out_but_findings_stay():
    figures = [Picture(f"f{k}", "A figure. " + "word " * 200, None) for k in range(10)]
    finding, detail = "finding " * 900, Detail("A detail of " + "words " * 50 + "ends.")
    kept, moved = within_limits([paragraph(finding, detail), *figures])
    assert kept[0].text == finding.strip() and kept[1:] == figures[:4]
    assert moved == [Paragraph(detail), *figures[4:]]
    assert len(within_limits(replace(each, caption="Short.") for each in figures)[0]) == 8
