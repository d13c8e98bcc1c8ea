"""What the terminal, the report and the card say of a run is true, and is said in full."""

import re
import warnings

import numpy as np
import pytest
import statsmodels.api as sm
from scipy.special import expit

import bench
from bench.cli.main import main
from bench.engine.jobs import perform, reason_for
from bench.errors import UnusableFit
from bench.report.write import write_report
from tests.study import followed, frame, patients

QUIET = {"jobs": 1, "progress": False}


def line_of(text, start):
    return next(line for line in text.splitlines() if line.startswith(start))


def test_a_ratio_that_would_be_unreadable_is_given_for_a_round_unit(study):
    values, labels = patients(400, 3, 0)
    values *= [60_000, 0.002, 20]
    suite = study.write(
        frame(values, labels), matrix={}, models={"m": {"use": "logistic", "formula": "x0+x1+x2"}}
    )
    card = bench.run(suite, warehouse=study.warehouse, **QUIET).export(**QUIET).card
    equation = card.partition("## Equation")[2]
    fit = sm.Logit(labels, sm.add_constant(values / [10_000, 0.001, 1])).fit(disp=0)
    for column, unit in enumerate([" per 10,000", " per 0.001", ""]):
        found = re.search(
            rf"([\d.]+) \(([\d.]+)–([\d.]+)\){unit} \|$", line_of(equation, f"| x{column} ")
        )
        expected = np.exp([fit.params[column + 1], *fit.conf_int()[column + 1]])
        assert list(map(float, found.groups())) == pytest.approx(expected, rel=0.005)


def test_the_checklist_and_methods_say_that_a_score_was_recalibrated(study):
    values, labels = patients()
    table = frame(values, labels, old=expit(2 * values[:, 0]))
    models = {"old": {"use": "score", "column": "old"}}
    study.run(table, models=models, matrix={"model": ["old"], "calibration": ["none", "sigmoid"]})
    folder = write_report(warehouse=study.warehouse, out=study.folder / "report")
    checklist, report = (
        (folder / name).read_text("utf-8") for name in ("tripod-ai.md", "README.md")
    )
    assert "recalibration" in line_of(checklist, "| 12f ") and "Table" in line_of(
        checklist, "| 24 "
    )
    assert "was updated" not in line_of(checklist, "| 24 ")
    assert "unchanged and after logistic recalibration" in report


def test_a_single_config_has_no_mark_and_no_footnote(study, capsys):
    values, labels = patients()
    table = frame(values, labels, old=expit(values[:, 0]))
    study.run(table, matrix={}, models={"old": {"use": "score", "column": "old"}})
    assert main(["leaderboard", "--warehouse", str(study.warehouse)]) == 0
    assert "*" not in capsys.readouterr().out


def test_the_penalty_warning_is_whole_and_names_the_cause(study):
    values, time, status = followed(300, competing=True)
    values[:, 3] = (status != 2) & (np.arange(300) % 4 == 0)
    dataset = {"follow_up": "t", "horizon": 6, "positive": 1, "censored": 0}
    run = study.run(frame(values, status, t=time), dataset=dataset, matrix={"model": ["cox"]})
    (warning,) = run.warnings
    assert warning.startswith("The Cox model of the competing events took a small penalty")
    assert warning.endswith("or remove the term.")


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        ("Scale the data, e.g. With a scaler. More.", "Scale the data, e.g. With a scaler"),
        ("It stopped after\n  ten rounds:\nSTOP", "It stopped after ten rounds"),
        ("word " * 40 + "end. More.", "word " * 40 + "end"),
    ],
)
def test_a_librarys_warning_keeps_its_whole_first_sentence(message, shown):
    result = perform(lambda _: [warnings.warn(message, stacklevel=1)], None)
    assert result.warnings == (f"UserWarning: {shown}",)


def test_only_a_librarys_error_is_shortened_and_then_visibly():
    assert reason_for(ValueError("words " * 200)).endswith(" words [...]")
    assert reason_for(UnusableFit("words " * 200 + "Do this")).endswith("Do this")
