"""A column that only an existing score reads changes no fold and no finding."""

import numpy as np
import polars as pl
import pytest

from bench.data.load import load_table
from bench.plan.plan import plan_suite
from bench.suite.load import load_suite

ROWS, COPIES = 150, 60
OUTCOMES = {
    "classes": {},
    "time to event": {"follow_up": "t", "horizon": 1},
    "measurement": {"outcome": "continuous"},
}


def cohort(random, outcome):
    columns = {f"x{k}": random.normal(size=ROWS).round(2) for k in range(4)}
    columns["y"] = random.integers(0, 2, ROWS)
    columns["x0"] = np.where(random.random(ROWS) < 0.5 * columns["y"] + 0.1, np.nan, columns["x0"])
    columns["hospital"] = random.choice(["A", "B", "C"], ROWS)
    if outcome == "time to event":
        columns["t"] = random.exponential(2, ROWS)
    if outcome == "measurement":
        columns["y"] = columns["y"] + random.normal(size=ROWS)
    frame = pl.DataFrame(columns)
    return pl.concat([frame, frame.head(COPIES)])


def scores(random, frame):
    noise, y = random.random(len(frame)), frame["y"].to_numpy()
    return {
        "noise": noise,
        "constant at a site": np.where(frame["hospital"] == "A", 0.5, noise),
        "strong": (y > y.mean()) * 0.85 + noise,
        "points": random.integers(0, 30, len(frame)),
    }


def suite(frame, keys, **models):
    dataset = {"data": frame, "target": "y", **keys}
    return load_suite({"datasets": {"d": dataset}, "models": {"knn": {}, **models}})


@pytest.mark.parametrize("outcome", OUTCOMES)
@pytest.mark.parametrize(("seed", "duplicates"), [(0, "auto"), (1, "together"), (2, "drop")])
def test_a_score_changes_no_row_group_or_finding(outcome, seed, duplicates):
    random, keys = np.random.default_rng(seed), OUTCOMES[outcome] | {"duplicates": duplicates}
    frame = cohort(random, outcome)
    plain = load_table(suite(frame, keys), "d")
    assert "duplicates" in {finding.kind for finding in plain.findings}
    by_column = {"use": "score", "column": "theirs"}
    by_equation = {"use": "score", "equation": "2 * theirs"}
    for values in scores(random, frame).values():
        for model, drop in ((by_column, []), (by_equation, ["theirs"])):
            scored = suite(frame.with_columns(theirs=values), keys | {"drop": drop}, rival=model)
            table = load_table(scored, "d")
            assert table.findings == plain.findings
            np.testing.assert_array_equal(table.row_ids, plain.row_ids)
            np.testing.assert_array_equal(table.groups, plain.groups)


def test_a_score_changes_no_fold():
    random = np.random.default_rng(0)
    frame = cohort(random, "classes")
    scored = frame.with_columns(theirs=random.random(len(frame)))
    suites = suite(frame, {}), suite(scored, {}, theirs={"use": "score", "column": "theirs"})
    plans = [plan_suite(each, lambda key, compute, *rest: compute()) for each in suites]
    without, with_score = ([part.rows.tolist() for part in p.boards[0].parts] for p in plans)
    assert without == with_score
