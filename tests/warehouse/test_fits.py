from dataclasses import replace

import numpy as np
import pytest

from bench.data.table import Finding
from bench.decide.results import Candidate, MemberResult
from tests.warehouse.factory import (
    build,
    make_board,
    make_table,
    predictions,
    record,
    result,
    simulate,
)

AWKWARD = "a|b'; DROP TABLE _runs; --"


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    table = make_table(
        rows=60,
        row_ids=np.arange(60) * 2 + 5,
        findings=(Finding("constant", None, AWKWARD, casts_doubt=True),),
        left_out={"name": "an identifier"},
    )
    board = make_board(table, folds=2)
    _, plain = simulate(board, {"plain": 0.8})
    folds = []
    for i, (fold, other) in enumerate(zip(plain.folds, board.parts[::-1], strict=True)):
        tree = MemberResult(
            "tree",
            {"depth": 3, "criterion": "gini"},
            (Candidate({"depth": 2}, None, False), Candidate({"depth": 3}, 0.8, True)),
            inner_score=0.8,
            weight=0.75,
            counts_before=(22, 8),
            counts_after=(22, 22 if i else 8),
            selected=(0, 2) if i else (0,),
            importances=np.array([0.7, np.nan, 0.3]),
            importance_kind="importance",
        )
        knn = MemberResult("knn", {}, (), 0.7, 0.25, tree.counts_before, tree.counts_after)
        train = predictions(other.rows, table.outcome.y[other.rows])
        validation = predictions(other.rows, np.full(len(other.rows), 0.1))
        parts = {"train": train, "validation": validation}
        folds.append(replace(fold, members=(tree, knn), threshold=0.2 + i / 2, **parts))
    path = tmp_path_factory.mktemp("fits") / "study.duckdb"
    record(path, (board, [result("smote + vote", folds)]))
    return path, table, folds


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("fold, chosen_threshold FROM thresholds", [(0, 0.2), (1, 0.7)]),
        ("DISTINCT member, weight FROM ensemble_members", [("knn", 0.25), ("tree", 0.75)]),
        (
            "DISTINCT params, inner_score, chosen FROM candidates",
            [('{"depth": 2}', None, False), ('{"depth": 3}', 0.8, True)],
        ),
        (
            "DISTINCT parameter, value, tuned FROM chosen_parameters",
            [("criterion", "gini", False), ("depth", "3", True)],
        ),
        (
            "fold, rows_before, rows_after, no_op FROM class_counts WHERE class = 'yes'",
            [(0, 8, 8, True), (1, 8, 22, False)],
        ),
        ("feature, frequency FROM selection_frequency", [("age", 1), ("sex", 0.5), ("smoker", 0)]),
        (
            "DISTINCT feature, value FROM model_importances",
            [("age", 0.7), ("sex", 0.3), ("smoker", None)],
        ),
        ("train_score, validation_score FROM part_scores WHERE metric = 'roc_auc'", [(1, 0.5)]),
        ("DISTINCT stage, seconds FROM timings", [("fit", 0.01), ("predict", 0.001)]),
        ("message, casts_doubt FROM findings", [(AWKWARD, True)]),
        ("feature, reason FROM left_out", [("name", "an identifier")]),
    ],
)
def test_what_a_run_decided_and_found_can_be_read_back(stock, study, query, expected):
    rows = stock(study[0], f"SELECT {query} ORDER BY ALL")
    assert [tuple(row.values()) for row in rows] == expected


def test_text_with_gaps_is_read_back(stock, tmp_path):
    findings = [Finding("gaps", f"feature {i % 9}" if i % 2 else None, "") for i in range(4000)]
    build(tmp_path / "w.duckdb", {}, make_table(rows=40, findings=tuple(findings)))
    assert stock(tmp_path / "w.duckdb", "SELECT count(feature) AS n FROM findings") == [{"n": 2000}]


def test_features_and_subgroups_join_predictions_by_the_files_row_numbers(stock, study):
    path, table, folds = study
    rows = stock(
        path,
        """
        SELECT row_id, actual, probability, age.value, sex.level, subgroup IS NOT NULL
        FROM predictions
        JOIN splits USING (run_id, dataset, repeat, fold, row_id)
        JOIN (FROM feature_values WHERE feature = 'age') age USING (run_id, dataset, row_id)
        JOIN (FROM feature_values WHERE feature = 'sex') sex USING (run_id, dataset, row_id)
        LEFT JOIN subgroup_rows USING (run_id, dataset, row_id)
        ORDER BY row_id
        """,
    )
    risks = np.empty(60)
    for fold in folds:
        risks[fold.test.rows] = fold.test.outputs[:, 1]
    assert [tuple(row.values()) for row in rows] == [
        (
            row_id,
            table.outcome.outputs[y],
            risk,
            None if np.isnan(age) else age,
            "FM"[int(sex)],
            age >= 60,
        )
        for row_id, y, risk, (age, _, sex) in zip(
            table.row_ids, table.outcome.y, risks, table.values, strict=True
        )
    ]
