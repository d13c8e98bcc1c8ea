from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit

from bench.cli.main import main
from bench.errors import BenchError
from bench.report import wording
from tests.warehouse.factory import from_probabilities, make_board, make_table, record, simulate

BOARD = make_board(make_table(rows=600, share=0.2))
# The log odds of a model whose risks are right.
LOGITS = np.random.default_rng(0).normal(BOARD.table.outcome.y) - 0.5 + np.log(0.25)


@pytest.fixture
def printed(tmp_path, capsys):
    def run(results, command="leaderboard", **suite):
        record(tmp_path / "w.duckdb", (BOARD, [*simulate(BOARD, {}), *results]), **suite)
        assert main([command, "--warehouse", str(tmp_path / "w.duckdb")]) == 0
        return " ".join(capsys.readouterr().out.split())

    return run


@pytest.mark.parametrize(
    ("logits", "named"),
    [(LOGITS, None), (LOGITS + np.log(4), "O/E ratio"), (3 * LOGITS + 2, "calibration slope")],
)
def test_a_leaderboard_says_when_its_winners_risks_are_off(printed, logits, named):
    text = printed([from_probabilities(BOARD, "model", expit(logits))])
    assert ("poorly calibrated" in text) == bool(named) and (named or "") in text
    assert "Corrected" not in text


def test_the_correction_is_printed_with_its_interval(printed):
    text = printed(list(simulate(BOARD, {"a": 0.8, "b": 0.8}))[1:])
    assert "(95% CI 0." in text.partition("picked from 2 configs")[2]


def test_a_leaderboard_says_when_isotonic_ties_changed_the_auc(printed):
    plain = from_probabilities(BOARD, "model", expit(LOGITS))
    tied = from_probabilities(BOARD, "model", expit(LOGITS).round(1))
    tied = replace(tied, name="model + isotonic", axes=tied.axes | {"calibration": "isotonic"})
    assert "changed the AUC of model from" in printed([plain, tied])
    assert "can change the AUC" in printed([tied])
    assert "Isotonic" not in printed([plain, replace(tied, folds=plain.folds)])


def test_a_contrast_without_a_test_is_named(printed):
    results = [from_probabilities(BOARD, "a", expit(LOGITS))]
    text = printed(results, "compare", contrasts=[{"a": "a", "b": "b"}])
    assert "The contrast a vs b has no test here" in text


def test_a_contrast_that_no_board_can_hold_is_refused(study):
    with pytest.raises(BenchError, match="no data set and design has both"):
        study.run(
            matrix={"model": ["logistic", "knn"], "exclude": [{"model": "knn"}]},
            contrasts=[{"a": "logistic", "b": "knn"}],
        )


@pytest.mark.parametrize("metric", ["oe_ratio", "calibration_slope"])
def test_a_metric_that_is_best_at_one_cannot_rank(study, metric):
    with pytest.raises(BenchError, match="cannot rank or tune"):
        study.run(metric=metric)


def test_a_limit_that_rounds_to_zero_keeps_its_sign():
    assert wording.difference(0.01, -0.0004, 0.02) == "+0.010 (-0.000 to +0.020)"
    assert wording.signed(-1e-17) == "+0.000"
