"""Builds a warehouse from simulated predictions.

    from tests.warehouse.factory import make_board, make_table, record, simulate

    board = make_board(make_table(rows=200), repeats=2)
    run_id = record(path, (board, simulate(board, {"logistic": 0.9, "smote + forest": 0.8})))

`build(path)` does all that with defaults.
"""

from dataclasses import replace
from statistics import NormalDist

import numpy as np

from bench.data.table import Feature, Labels, Participants, Table
from bench.decide.results import ConfigResult, FoldResult, Predictions
from bench.memo import no_memo
from bench.metrics import default_predictions
from bench.outcomes import Classes
from bench.plan.board import Board
from bench.plan.parts import TEST, Part, RowSet, Split
from bench.runner import measure_and_record
from bench.stats.board import BoardStatistics
from bench.suite.schema import AXES, Design, Suite
from bench.warehouse.provenance import Provenance
from bench.warehouse.recorder import Recorder

CONFIGS = {"logistic": 0.9, "forest": 0.85, "smote + logistic": 0.88, "smote + forest": 0.7}


def make_table(name="lung", rows=200, share=0.25, classes=2, group_size=1, sites=0, seed=0, **more):
    """`share` is that of each class but the first. `more` sets other fields of the table."""
    rng = np.random.default_rng(seed)
    units = -(-rows // group_size)
    of_unit = np.zeros(units, dtype=np.int64)
    rare = np.repeat(np.arange(1, classes), round(units * share))
    of_unit[: len(rare)] = rare
    groups = np.arange(rows) // group_size
    labels = rng.permutation(of_unit)[groups]
    age = np.round(rng.normal(60 + 5 * labels, 10))
    age[rng.random(rows) < 0.05] = np.nan
    table = Table(
        name=name,
        features=(
            Feature("age", "number"),
            Feature("smoker", "binary"),
            Feature("sex", "category", ("F", "M")),
        ),
        values=np.column_stack([age, rng.integers(1, 3, rows), rng.integers(2, size=rows)]),
        target="cancer",
        outcome=Classes(labels, ("no", "yes") if classes == 2 else tuple("abcdefgh"[:classes])),
        row_ids=np.arange(rows),
        source=f"{name}.csv",
        participants=(Participants(rows, source=f"{name}.csv", sha256=more.get("sha256", "")),),
        groups=groups if group_size > 1 else None,
        sites=Labels(groups % sites, tuple(f"site {i}" for i in range(sites))) if sites else None,
        subgroups={"old": age >= 60},
    )
    outcome = replace(table.outcome, y=more.pop("labels", labels))
    return replace(table, outcome=outcome, **more)


def make_part(repeat, fold, name, rows, size):
    test, everything = RowSet.of(rows, size), RowSet.of(np.arange(size), size)
    return Part(repeat, fold, name, Split(everything.without(test), {TEST: test}), list)


def make_board(table, kind="kfold", folds=5, repeats=1, seed=0, validation="default"):
    """Stratified parts that keep groups together. A holdout tests one part in `folds`."""
    rng = np.random.default_rng(seed)
    size = len(table.outcome)
    units = np.arange(size) if table.groups is None else table.groups
    _, first, unit_of_row = np.unique(units, return_index=True, return_inverse=True)
    parts = []
    for repeat in range(repeats):
        order = np.lexsort((rng.random(len(first)), table.outcome.y[first]))
        fold_of_row = (np.argsort(order) % folds)[unit_of_row]
        names = [""] * (folds if kind == "kfold" else 1)
        if kind == "sites":
            fold_of_row, names = table.sites.codes, table.sites.names
        for fold, name in enumerate(names):
            rows = np.flatnonzero(fold_of_row == fold)
            parts.append(make_part(repeat, fold, name, rows, size))
    settings = {"kfold": {"folds": folds}, "holdout": {"test": 1 / folds}}.get(kind, {})
    design = Design(kind=kind, repeats=repeats, **settings)
    return Board(None, table, None, validation, design, np.arange(size), no_memo, parts=parts)


def predictions(rows, probabilities):
    """`probabilities` is rows by classes, or only that of the positive class."""
    probabilities = np.asarray(probabilities, dtype=float)
    if probabilities.ndim == 1:
        probabilities = np.column_stack([1 - probabilities, probabilities])
    return Predictions(rows, probabilities, default_predictions(probabilities))


def result(name, folds, **more):
    """A config named "resampler + model", or only "model"."""
    resampler, _, model = name.rpartition(" + ")
    axes = dict.fromkeys(AXES, "none") | {"imputer": "median", "scaler": "standard"}
    axes |= {"resampler": resampler or "none", "model": model, "threshold": "default"}
    return ConfigResult(name, axes, f"simulated {name}", tuple(folds), **more)


def from_probabilities(board, name, probabilities):
    """A config that gives each row of the table the same probability in every repeat."""
    probabilities = np.asarray(probabilities)
    tests = (predictions(part.rows, probabilities[part.rows]) for part in board.parts)
    return result(name, (_fold(test) for test in tests))


def simulate(board, aucs=CONFIGS, seed=0, decimals=None):
    """The baseline, and a config of about each given AUC. `decimals` makes ties."""
    rng = np.random.default_rng([seed, 1])
    labels, classes = board.table.outcome.y, len(board.table.outcome.outputs)
    prior = np.bincount(labels, minlength=classes) / len(labels)
    yield from_probabilities(board, "baseline", np.tile(prior, (len(labels), 1)))
    shared = rng.normal(size=(len(labels), classes))
    for name, auc in aucs.items():
        gap = NormalDist().inv_cdf(auc)
        signal = gap * np.eye(classes)[labels] + 0.6 * shared + 0.7 * rng.normal(size=shared.shape)
        folds = []
        for part in board.parts:
            noise = 0.15**0.5 * rng.normal(size=(len(part.rows), classes))
            odds = prior * np.exp(gap * (signal[part.rows] + noise))
            probabilities = odds / odds.sum(axis=1, keepdims=True)
            if decimals is not None:
                probabilities = probabilities[:, 1].round(decimals)
            folds.append(_fold(predictions(part.rows, probabilities)))
        yield result(name, folds)


def make_recorder(path, tables, notify=print, tag=None, **suite):
    """`suite` sets keys of the suite, such as name, metric, contrasts or clinical."""
    declared = suite.pop("datasets", {})
    datasets = {
        name: {"path": f"{name}.csv", "target": "cancer"} | declared.get(name, {})
        for name in [*(table.name for table in tables), *declared]
    }
    keys = {"name": "study", "validation": {"default": {}}, "matrix": {"model": ["logistic"]}}
    suite = Suite.model_validate(keys | {"datasets": datasets} | suite)
    return Recorder(path, suite, Provenance({"foldbench": "0"}, tag), notify)


def add_board(recorder, board, results, memo=no_memo):
    measure_and_record(BoardStatistics(board, recorder._suite, memo), results, recorder, {})


def record(path, *boards, status="finished", memo=no_memo, **suite):
    """Store one run, and return its run_id. Each of `boards` is a board and its results."""
    tables = {board.table.name: board.table for board, _ in boards}.values()
    recorder = make_recorder(path, tables, **suite)
    recorder.start()
    for table in tables:
        recorder.add_dataset(table)
    for board, results in boards:
        add_board(recorder, board, results, memo)
    return recorder.finish(status, 0, 0, {})


def build(path, aucs=CONFIGS, table=None, kind="kfold", repeats=1, seed=0, **suite):
    board = make_board(table or make_table(), kind, repeats=repeats)
    return record(path, (board, simulate(board, aucs, seed)), **suite)


def _fold(test):
    threshold = 0.5 if test.outputs.shape[1] == 2 else None
    return FoldResult(test, threshold=threshold, timings={"fit": 0.01, "predict": 0.001})
