import numpy as np
import pytest

from bench.report.context import SectionContext
from bench.report.document.blocks import Listing, Picture
from bench.report.figures.style import to_files
from bench.report.sections.explanations import explanations
from bench.results.board import boards_of
from bench.results.explanations import SWARM_STEPS
from bench.warehouse.file import read
from tests.warehouse import factory

TABLE = factory.make_table(rows=100)
EFFECTS = np.nan_to_num(TABLE.values - [60, 1.5, 0.5]) * [0.01, 0.1, 0.01]
LISTED = 7


@pytest.fixture(scope="module")
def blocks(tmp_path_factory):
    path = tmp_path_factory.mktemp("explained") / "bench.duckdb"
    board = factory.make_board(TABLE)
    place = {"dataset": "lung", "validation": "default"}
    recorder = factory.make_recorder(path, [TABLE])
    recorder.start()
    recorder.add_dataset(TABLE)
    factory.add_board(recorder, board, factory.simulate(board, {"forest": 0.9}))
    recorder.add_rows("_listed_rows", place | {"row_id": [LISTED]})
    for index, (method, part) in enumerate((m, p) for m in ("shap", "lime") for p in board.parts):
        key = {"explanation_id": index}
        fold = {"method": method, "repeat": 0, "fold": part.fold, "n_rows": [len(part.rows)]}
        recorder.add_rows("_explanations", key | place | fold | {"config": "forest"})
        for position, feature in enumerate(TABLE.features):
            cells = {
                "row_id": part.rows,
                "position": position,
                "value": EFFECTS[part.rows, position],
            }
            conditions = [f"{feature.name} of row {row} > $1$" for row in part.rows]
            lime = {"condition": conditions, "r2": 0.8} if method == "lime" else {}
            recorder.add_rows("_attributions", key | cells | lime | {"class": 1, "base_value": 0.2})
    recorder.finish("finished", 0, 0, {})
    with read(path) as connection:
        found = explanations(SectionContext(boards_of(connection, 1)[0], in_full=True))
        return {(type(block), block.name.removeprefix("lung--")): block for block in found}


def test_only_a_listed_row_is_shown_by_itself(blocks):
    pictures = {name for kind, name in blocks if kind is Picture}
    assert pictures == {"shap", "shap-beeswarm", "lime-by-class", f"lime-row-{LISTED}"}
    (axes,) = blocks[Picture, f"lime-row-{LISTED}"].draw().axes
    assert sorted(bar.get_width() for bar in axes.patches) == pytest.approx(sorted(EFFECTS[LISTED]))
    assert all(f"row {LISTED} " in label.get_text() for label in axes.get_yticklabels())


def test_importances_are_mean_sizes(blocks):
    found = {row.feature: row.estimate for row in blocks[Listing, "shap"].rows}
    assert [found[each.name] for each in TABLE.features] == pytest.approx(abs(EFFECTS).mean(axis=0))


def test_lime_is_averaged_within_each_class(blocks):
    for label, axes in enumerate(blocks[Picture, "lime-by-class"].draw().axes):
        expected = EFFECTS[TABLE.outcome.y == label].mean(axis=0)
        assert sorted(bar.get_width() for bar in axes.patches) == pytest.approx(sorted(expected))


def test_the_beeswarm_holds_rounded_values_and_three_heights(blocks):
    ages = blocks[Picture, "shap-beeswarm"].draw().axes[0].collections[0]
    step = abs(EFFECTS).max() / SWARM_STEPS
    expected = np.sort(EFFECTS[:, 0])
    found = np.sort(ages.get_offsets()[:, 0].data)
    np.testing.assert_allclose(found, expected, atol=step / 2 + 1e-12)
    np.testing.assert_allclose(found / step, np.round(found / step), atol=1e-9)
    assert len(np.unique(ages.get_facecolors(), axis=0)) == 4  # Three, and missing.


def test_the_bars_can_be_saved(blocks):
    png, pdf = to_files(blocks[Picture, "shap"].draw)
    assert png.startswith(b"\x89PNG") and pdf.startswith(b"%PDF")
