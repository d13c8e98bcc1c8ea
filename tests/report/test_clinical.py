"""The report's subgroups, decision curves and sample size."""

from dataclasses import replace

import numpy as np

from bench.report.document.blocks import Listing
from bench.sample_size import for_classes
from tests.report.test_write import blocks_of, named
from tests.warehouse import factory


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
