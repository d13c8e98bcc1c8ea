"""Models exported by release 0.2.0 still open, and give the predictions that they gave then."""

import io
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import bench
from bench.cli.main import main

pytestmark = pytest.mark.filterwarnings("ignore")

STORED = Path(__file__).parent / "format_2"
NEW = STORED / "new.csv"
MODELS = [
    "stated", "vote", "stack", "selected", "linear", "regressors", "mean", "cox", "hazards",
    "curves", "typical",
]  # fmt: skip


def assert_as_released(name, csv):
    """Compare all but the wording of a reason, which may change."""
    given, expected = (
        pl.read_csv(file).with_columns(pl.col("reason").is_null())
        for file in (io.StringIO(csv), STORED / f"{name}.csv")
    )
    assert_frame_equal(given, expected, rel_tol=1e-7, abs_tol=1e-9)


@pytest.mark.parametrize("name", MODELS)
def test_a_released_model_predicts_as_it_did_and_can_be_saved_again(name, capsys, tmp_path):
    assert main(["predict", str(STORED / f"{name}.pkl"), str(NEW)]) == 0
    assert_as_released(name, capsys.readouterr().out)
    model = bench.load_model(STORED / f"{name}.pkl")
    model.save(tmp_path / "again.joblib")
    again = bench.load_model(tmp_path / "again.joblib")
    assert_as_released(name, again.predict_table(NEW).predictions.write_csv())
    assert again.card == model.card and model.card.startswith("# Model card")
