"""The report's subgroups, decision curves and sample size."""

from dataclasses import replace

import numpy as np
import pytest

from bench.report.document.blocks import Listing, Picture
from bench.report.figures.style import to_files
from bench.sample_size import for_classes
from tests.report.test_write import blocks_of, named
from tests.warehouse import factory
from tests.warehouse import test_censoring_and_weights as outcomes


def test_subgroups_gains_and_sizes_are_tabled_without_names_or_rare_levels(tmp_path):
    levels = {
        "surgeon": np.resize(["Ames", "Ames", "Bell"], 200),
        "race": np.array(["rare"] * 4 + ["most"] * 146 + ["some"] * 50),
    }
    subgroups = {f"{c} = {v}": each == v for c, each in levels.items() for v in np.unique(each)}
    sizes = {"model": for_classes(12, [0.25, 0.75])}
    board = factory.make_board(factory.make_table(subgroups=subgroups, sample_sizes=sizes))
    _, model, score = factory.simulate(board, {"model": 0.9, "index": 0.7})
    factory.record(
        path := tmp_path / "w.duckdb",
        (board, [model, replace(score, is_score=True)]),
        datasets={"lung": {"subgroups": list(levels)}},
        clinical={"thresholds": [0.1, 0.3]},
    )
    blocks = blocks_of(path)
    shown = [row.subgroup for row in named(blocks, Listing, "subgroups").rows]
    assert shown == ["race = most", "race = some", "surgeon no. 1", "surgeon no. 2"]
    gaps = named(blocks, Listing, "subgroups-differences").rows
    assert [(row.subgroup, row.against) for row in gaps] == [
        ("race = some", "race = most"),
        ("surgeon no. 2", "surgeon no. 1"),
    ]
    ours, theirs = named(blocks, Listing, "net-benefit").rows[2:4]
    assert ours.cutoff == 0.2 and np.isclose(ours.gain, ours.net_benefit - theirs.net_benefit)
    [size] = named(blocks, Listing, "sample-size").rows
    assert (size.patients, size.required) == (200, sizes["model"].required)


@pytest.mark.parametrize(
    ("kind", "metric", "wanted", "unwanted"),
    [
        (
            "timed",
            "roc_auc",
            {"roc", "calibration", "decision-curves", "incidence", "auc-over-time", "follow-up"},
            {"confusion", "threshold-sweep", "risk-by-outcome", "observed", "errors"},
        ),
        (
            "values",
            "rmse",
            {"observed", "residuals", "prediction-intervals", "subgroups"},
            {"roc", "calibration", "decision-curves", "risk-groups", "subgroup-risks"},
        ),
    ],
)
def test_each_outcome_gets_the_sections_that_apply(tmp_path, kind, metric, wanted, unwanted):
    board, results = outcomes.board("study", kind, weights=outcomes.WEIGHTS * 1.0)
    board = replace(
        board, table=replace(board.table, follow_up="months" * (kind == "timed") or None)
    )
    factory.record(path := tmp_path / "w.duckdb", (board, results), metric=metric)
    blocks = [block for block in blocks_of(path) if isinstance(block, Listing | Picture)]
    names = {block.name.removeprefix("study--") for block in blocks}
    assert wanted <= names and not unwanted & names
    for block in blocks:
        if isinstance(block, Picture) and block.name.removeprefix("study--") in wanted:
            assert to_files(block.draw)[0]


def test_numbers_at_risk_are_counts_and_hide_those_under_five(tmp_path):
    rows = outcomes.ALL[:90]
    board, results = outcomes.board("study", "timed", rows)
    board = replace(board, table=replace(board.table, follow_up="months"))
    factory.record(
        path := tmp_path / "w.duckdb", (board, results), clinical={"risk_groups": [0.2, 0.55]}
    )
    _, table = named(blocks_of(path), Picture, "incidence").draw().axes
    high = outcomes.TIME[rows][outcomes.RISK[rows] >= 0.55]
    counts = [(high >= time).sum() for time in (0, 3, 6, 9, 12)]
    shown = [text.get_text() for text in table.texts[:5]]
    assert shown == ["<5" if 0 < n < 5 else str(n) for n in counts] and "<5" in shown
