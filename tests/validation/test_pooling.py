import json
from pathlib import Path

import pytest

import bench
from bench.report.validation.summary import MAX_BYTES, Estimate, read_summary

STORED = Path(__file__).parent / "format_1"
# Each hospital's estimate and standard error.
GIVEN = {
    "roc_auc": [(0.83, 0.025), (0.75, 0.06), (0.7, 0.04), (0.79, 0.02), (0.88, 0.03)],
    "oe_ratio": [(0.96, 0.06), (1.35, 0.05), (1.09, 0.045), (0.7, 0.1), (1.02, 0.08)],
    "calibration_slope": [(0.88, 0.1), (0.85, 0.3), (0.9, 0.13), (0.87, 0.09), (0.91, 0.2)],
}
# From metafor 4.8.0, for logit(AUC), log(O/E) and the slope, with the delta method's errors:
# fit <- rma(yi, sei = sei, method = "DL", test = "adhoc"); predict(fit, pi.type = "Riley")
METAFOR = {
    "roc_auc": (0.795068, 0.696629, 0.867634, 0.546561, 0.925856, 0.315023, 0.723453),
    "oe_ratio": (1.031822, 0.782546, 1.360503, 0.539428, 1.973676, 0.177801, 0.907362),
    "calibration_slope": (0.881147, 0.725632, 1.036661, 0.702891, 1.059402, 0, 0),
}


def estimate(value, error, **more):
    return Estimate(estimate=value, ci_low=value, ci_high=value, std_error=error, **more)


@pytest.fixture
def write(tmp_path):
    def write(position, **changes):
        scores = {name: estimate(*each[position]) for name, each in GIVEN.items()}
        changes["scores"] = scores | changes.get("scores", {})
        summary = read_summary(STORED / "north.json").model_copy(update={"name": None} | changes)
        (path := tmp_path / f"hospital-{position}.json").write_bytes(summary.to_bytes())
        return path

    return write


def test_pooled_results_equal_metafors(write):
    scores = bench.pool(map(write, range(5))).scores
    for name, expected in METAFOR.items():
        assert tuple(vars(scores[name]).values())[2:] == pytest.approx(expected, abs=1e-6)


def test_files_of_format_1_are_still_read_and_pooled():
    pooled = bench.pool([STORED / "north.json", STORED / "south.json"])
    assert [(name, each.patients) for name, each in pooled.hospitals.items()] == [
        ("North", 300), ("South", 400),
    ]  # fmt: skip
    low, high = sorted(each.scores["roc_auc"].estimate for each in pooled.hospitals.values())
    assert low < pooled.scores["roc_auc"].estimate < high
    assert {(each.prediction_low, each.prediction_high) for each in pooled.scores.values()} == {
        (None, None)
    }
    assert "three hospitals" in repr(pooled)


def test_a_perfect_hospital_counts_and_withheld_scores_of_classes_are_pooled_for_none(write):
    perfect = {"roc_auc": estimate(1.0, 0.0, effective_size=20), "sensitivity": estimate(0.8, 0.1)}
    files = [
        write(0, scores=perfect),
        write(1, scores={"sensitivity": estimate(0.7, 0.1)}),
        write(2),
    ]
    scores = bench.pool(files).scores
    assert scores["roc_auc"].sites == 3 and "sensitivity" not in scores


def test_the_development_cohort_is_left_out(write):
    pooled = bench.pool([write(0), write(1, is_development_cohort=True), write(2)])
    assert list(pooled.hospitals) == ["hospital-0", "hospital-2"]
    assert "We left out hospital-1" in repr(pooled)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"model": "0" * 64}, "different models"),
        ({"horizons": {"1 year": 1}}, "different horizons"),
    ],
)
def test_files_that_do_not_belong_together_are_refused(write, changes, message):
    with pytest.raises(bench.BenchError, match=message):
        bench.pool([write(0), write(1, **changes)])


def test_one_validation_does_not_count_twice_or_alone(write, tmp_path):
    first = write(0).rename(tmp_path / "first.json")
    with pytest.raises(bench.BenchError, match="the same validation"):
        bench.pool([first, write(1), write(0, name="Another name")])
    with pytest.raises(bench.BenchError, match="two hospitals or more"):
        bench.pool([first])


def test_a_report_does_not_replace_a_hospitals_own(write, tmp_path):
    first = write(0).rename(tmp_path / "validation.json")
    with pytest.raises(bench.BenchError, match="holds a hospital's validation"):
        bench.pool([first, write(1)], out=tmp_path)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda text: text[:200], "damaged"),
        (lambda text: text.replace('"patients": 300', '"patients": 301'), "edited"),
        (lambda text: text.replace('"format": 1', '"format": 2'), "Upgrade foldbench"),
        (lambda text: "[" * 100_000, "damaged"),
        (lambda text: '{"kind": "foldbench portable model"}', "not a validation.json"),
        (lambda text: text + " " * MAX_BYTES, "over 1 MB"),
    ],
)
def test_a_file_that_is_not_as_it_was_written_is_refused(edit, message, tmp_path):
    (tmp_path / "v.json").write_text(edit((STORED / "north.json").read_text()))
    with pytest.raises(bench.BenchError, match=message):
        read_summary(tmp_path / "v.json")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_another_layout_encoding_or_spelling_of_numbers_is_no_edit(encoding, tmp_path):
    content = json.loads((STORED / "north.json").read_text(), parse_int=float)
    text = json.dumps(content, indent=4, sort_keys=True).replace("\n", "\r\n")
    (tmp_path / "v.json").write_bytes(text.encode(encoding))
    assert read_summary(tmp_path / "v.json") == read_summary(STORED / "north.json")
