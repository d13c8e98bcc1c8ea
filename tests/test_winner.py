"""Under external and temporal validation, the test rows have no part in choosing the winner."""

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import bench
from tests.study import frame, patients

MATRIX = {"model": ["decision_tree", "logistic"]}


def cohorts(flip):
    """With `flip`, the later rows reverse the outcome, so that the worst model tests best."""
    (values, labels), (later, outcomes) = patients(160), patients(40, seed=1)
    return (values, labels), (later, 1 - outcomes if flip else outcomes)


def expected(values, labels):
    model = make_pipeline(StandardScaler(), LogisticRegression())
    folds = StratifiedKFold(5, shuffle=True, random_state=42)
    return cross_val_score(model, values, labels, cv=folds, scoring="roc_auc").mean()


@pytest.mark.parametrize("kind", ["external", "temporal"])
def test_the_winner_does_not_depend_on_the_test_outcomes(study, kind):
    ranks = []
    for flip in (False, True):
        early, late = cohorts(flip)
        if kind == "external":
            frame(*late).write_csv(study.folder / "other.csv")
            table, keys = frame(*early), {"external": "other.csv"}
        else:
            both = (np.concatenate(pair) for pair in zip(early, late, strict=True))
            table, keys = frame(*both, day=np.arange(200) // 40), {"time": "day"}
        study.run(table, dataset=keys, validation={"kind": kind}, matrix=MATRIX)
        (winner,) = study.view("winners").to_dicts()
        assert (winner["config"], winner["preselected"]) == ("logistic", True)
        assert winner["development_estimate"] == pytest.approx(expected(*early))
        assert (winner["corrected_estimate"], winner["optimism"]) == (winner["estimate"], 0)
        assert len(study.view("leaderboard")) == 3
        ranks.append(winner["rank"])
    assert ranks == [1, 3]

    run = bench.open(study.warehouse).run()
    assert run.export(suite=study.folder / "suite.toml", jobs=1).config == "logistic"
    if kind == "external":
        text = (run.report(study.folder / "report") / "README.md").read_text(encoding="utf-8")
        assert "We selected logistic regression, which" in text and "correction" not in text


def test_external_validation_takes_the_winner_of_the_suites_cross_validation(study):
    early, late = cohorts(flip=True)
    frame(*late).write_csv(study.folder / "other.csv")
    designs = {"cv": {"folds": 3}, "other": {"kind": "external"}}
    run = study.run(
        frame(*early), dataset={"external": "other.csv"}, validation=designs, matrix=MATRIX
    )
    assert run.fits_computed == 3 * (3 + 1)
    inside, outside = study.view("winners").sort("validation").to_dicts()
    assert (inside["config"], inside["estimate"]) == (
        outside["config"],
        outside["development_estimate"],
    )
