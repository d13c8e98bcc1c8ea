"""A clinician who follows the printed card, or reads the nomogram, gets the model's prediction."""

import re
from contextlib import contextmanager
from itertools import combinations

import numpy as np
import polars as pl
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg

from bench.errors import SuiteError
from bench.metrics.logistic import expit, logit
from bench.report import verdict
from bench.report.context import SectionContext
from bench.report.document.tables import render
from bench.report.figures import style
from bench.report.figures.nomogram import Axis, Mark, draw_nomogram
from bench.report.sections.nomogram import nomogram
from bench.report.sections.points import card
from bench.results.board import boards_of
from bench.warehouse.file import read
from tests.export.portable.kinds import cohort, run_of

pytestmark = pytest.mark.xdist_group("points")

RARE = "MARKER-OF-ONE-WARD"
DATA = cohort(500).with_columns(
    stage=pl.when(pl.int_range(500) < 4).then(pl.lit(RARE)).otherwise("stage"),
    died=pl.when(pl.int_range(500) < 4).then(pl.lit("yes")).otherwise("died"),
    seldom=(pl.int_range(500) % 125 == 7).cast(int),
)
ADDITIVE = "rcs(age, 4) + log(marker) + sex + stage + C(grade) + smoker"
SECTIONS = {
    "binary": {
        "models": {
            "stated": {"use": "logistic", "formula": ADDITIVE},
            "crossed": {"use": "logistic", "formula": "age * sex"},
            "empty": {"use": "points", "features": ["seldom"]},
            "few": {"use": "points", "features": ["sex", "age"], "tune": {"max_items": [2, 3]}},
        },
        "matrix": {
            "model": ["stated", "crossed", "logistic", "points", "few", "empty"],
            "calibration": ["none", "sigmoid"],
        },
    },
    "competing": {
        "models": {"stated": {"use": "fine_gray", "formula": ADDITIVE}},
        "matrix": {"model": ["stated", "cox", "points"]},
    },
    "continuous": {
        "models": {"stated": {"use": "linear", "formula": ADDITIVE}},
        "matrix": {"model": ["stated", "points"]},
    },
}


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folders = {outcome: tmp_path_factory.mktemp(outcome) for outcome in SECTIONS}
    return {o: (run_of(f, o, DATA, **SECTIONS[o]), f / "bench.duckdb") for o, f in folders.items()}


@contextmanager
def context_of(runs, outcome, config):
    with read(runs[outcome][1]) as connection:
        yield SectionContext(boards_of(connection, 1)[0], in_full=True, reported=(config,))


def view(runs, outcome, name):
    with read(runs[outcome][1]) as connection:
        return connection.sql(f"FROM {name}").pl()


def predictions(runs, outcome, config, patients, portable=False):
    """The exported model's risk by each horizon, or its one risk or value."""
    model = runs[outcome][0].export(config=config, portable=portable, jobs=1, progress=False)
    outputs = model.outputs(model.contents.columns.read(patients.with_columns(seldom=0)).values)
    return outputs[:, {"binary": [1], "competing": [0, 1], "continuous": [0]}[outcome]]


def by_hand(lines, patient):
    """Add up a patient's points from the card's printed text alone."""
    total, features, feature = 0, {}, ""
    for name, value, points in lines:
        feature = name.lower() or feature
        features.setdefault(feature, []).append((value, int(points)))
    for feature, answers in features.items():
        own = [points for text, points in answers if holds(text.rstrip("*"), patient[feature])]
        (points,) = own or {points for text, points in answers if text.endswith("*")}
        total += points
    return total


def holds(text, value):
    if value is None:
        return False
    if band := re.fullmatch(r"(?:([\d.]+) (?:or more|to ))?(?:[Uu]nder ([\d.]+))?", text):
        return float(band[1] or "-inf") <= value < float(band[2] or "inf")
    return {"F": "Female", "M": "Male", 0: "No", 1: "Yes"}.get(value, value) in text.split("; ")


@pytest.mark.parametrize(
    ("outcome", "config"),
    [("binary", "points"), ("binary", "few + sigmoid"), ("competing", "points")],
)
def test_the_printed_card_gives_the_risks_of_both_exported_models(runs, outcome, config):
    with context_of(runs, outcome, config) as context:
        _, items, table = card(context)
    lines = items.shown().rows
    assert 2 <= sum(int(points) > 0 for *_, points in lines) <= 8
    risks = {total: own for total, *own in (vars(row).values() for row in table.rows)}
    assert min(risks) == 0 and (np.diff([*risks.values()], axis=0) > 0).all()
    # Every age and many markers are exactly at a cut-off.
    patients = pl.concat([DATA[:4], cohort(400, seed=1)], how="diagonal").with_columns(
        pl.col("marker").round(1),
        age=pl.when(pl.int_range(404) % 9 > 0).then("age"),
        stage=pl.when(pl.int_range(404) == 9).then(pl.lit("unseen")).otherwise("stage"),
    )
    expected = np.array([risks[by_hand(lines, each)] for each in patients.iter_rows(named=True)])
    for portable in (False, True):
        found = predictions(runs, outcome, config, patients, portable)
        assert found == pytest.approx(expected, abs=1e-12)


def test_the_exported_models_card_has_the_points_and_the_risks(runs):
    with context_of(runs, "binary", "points") as context:
        _, *tables = card(context)
    model = runs["binary"][0].export(config="points", jobs=1, progress=False)
    assert all(render(table.shown(), "markdown").rstrip() in model.card for table in tables)


def test_a_score_without_items_says_so(runs):
    with context_of(runs, "binary", "empty") as context:
        (sentence,) = card(context)
    assert sentence.text.endswith(f"every patient a risk of {(DATA['died'] == 'yes').mean():.1%}.")


def test_a_rare_level_is_on_no_card_and_no_nomogram(runs):
    for name in ("points_items", "nomograms"):
        levels = {*view(runs, "binary", name)["level"]}
        assert "III" in levels and RARE not in levels


def test_the_leaderboard_and_the_report_give_the_cost_against_the_best_other_model(runs):
    board = view(runs, "competing", "leaderboard")
    scores = dict(board.select("config", "estimate").rows())
    best = max(["stated", "cox"], key=scores.get)
    with context_of(runs, "competing", "stated") as context:
        line, (sentence, *_) = verdict.cost_of_points(context.board), card(context)
    assert f"points minus {best} is {scores['points'] - scores[best]:+.3f}" in line
    size, word = re.search(r"was ([\d.]+) (lower|higher) than", sentence.text).groups()
    difference = float(size) * (-1 if word == "lower" else 1)
    assert difference == pytest.approx(scores["points"] - scores[best], abs=0.005)


def test_another_outcome_skips_the_score_with_the_reason(runs, study):
    (reason,) = view(runs, "continuous", "configs").filter(status="skipped")["reason"]
    assert reason == "a points score needs two classes or a time to event"
    table = DATA.select("age", y="kind")
    (board,) = study.plan(table, matrix={"model": ["logistic", "points"]}).boards
    assert [*board.skipped.values()] == [reason]


def test_the_score_is_listed_once_whatever_prepares_the_other_models(study):
    matrix = {"imputer": ["knn"], "resampler": ["smote", "class_weight"], "scaler": ["minmax"]}
    matrix["model"] = ["points", "logistic", "vote"]
    (board,) = study.plan(matrix=matrix, ensembles={"vote": {"kind": "greedy"}}).boards
    (config,) = (c for c in board.configs if "points" in [member.name for member in c.members])
    steps = [step.use for step in config.members[0].candidates[0].steps]
    assert (config.name, steps) == ("points", ["median"])


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"formula": "log(x0 + 9)"}, "formula: a points score finds its own cut-offs"),
        ({"params": {"max_items": 0}}, 'max_items: "max_items" must be a whole number from 1'),
        ({"params": {"items": 5}}, 'Did you mean "max_items"'),
    ],
)
def test_a_key_that_does_not_suit_the_score_is_refused(study, keys, message):
    with pytest.raises(SuiteError, match=message):
        study.plan(matrix={"model": ["points"]}, models={"points": keys})


def scales_of(figure):
    """Return each named scale's lines, each with the position of the tick beside each label."""
    (axes,) = figure.axes
    names = [text for text in axes.texts if text.get_position()[0] < -1]
    labels = iter(text.get_text() for text in axes.texts if text not in names)
    scales = {}
    for strokes in axes.collections[:-1]:
        *ticks, line = strokes.get_segments()
        name = [text for text in names if text.get_position()[1] < line[0, 1]][-1].get_text()
        scales.setdefault(name, []).append({next(labels): tick[0, 0] for tick in ticks})
    return scales


def position(lines, value):
    """Find a level on a scale, or a number between two of its ticks."""
    marked = {text: x for line in lines for text, x in line.items()}
    if (level := {"F": "Female", "M": "Male"}.get(value, str(value))) in marked:
        return marked[level]
    for line in lines:
        at, ticks = zip(*sorted((number(text), x) for text, x in line.items()), strict=True)
        if at[0] <= value <= at[-1]:
            return np.interp(value, at, ticks)
    return np.nan


def number(text):
    return float({"No": 0, "Yes": 1}.get(text, text.replace("−", "-").rstrip("%")))


@pytest.mark.parametrize(
    ("outcome", "config"),
    [("binary", "stated"), ("binary", "logistic + sigmoid"), ("competing", "stated"),
     ("continuous", "stated")],
)  # fmt: skip
def test_reading_the_nomogram_with_a_ruler_gives_the_models_prediction(runs, outcome, config):
    with context_of(runs, outcome, config) as context:
        (picture,) = nomogram(context)
    scales = scales_of(picture.draw())
    (points,), (totals,) = scales.pop("Points"), scales.pop("Total points")
    patients = cohort(100, seed=2).drop_nulls().with_columns(seldom=0)
    features = [name for name in scales if name.lower() in patients.columns]
    places = np.array([[position(scales[f], x) for x in patients[f.lower()]] for f in features])
    total = 100 * places.sum(axis=0) / points["100"]
    place = np.array([position([totals], each) for each in total])
    expected = predictions(runs, outcome, config, patients)[:, ::-1]  # The horizons are 12 and 6.
    for (line,), wanted in zip([*scales.values()][len(features) :], expected.T, strict=True):
        ticks, values = np.array(sorted((x, number(text)) for text, x in line.items())).T
        readable = (ticks[0] <= place) & (place <= ticks[-1])
        assert readable.mean() > 0.75
        if outcome == "continuous":
            found, tolerance = np.interp(place, ticks, values), 0.3
        else:
            found, tolerance = expit(np.interp(place, ticks, logit(values / 100))), 0.015
        assert found[readable] == pytest.approx(wanted[readable], abs=tolerance)


def test_the_stored_ticks_give_the_prediction_exactly(runs):
    ticks = view(runs, "binary", "nomograms").filter(config="stated")
    random, patients, totals = np.random.default_rng(0), {}, np.zeros(30)
    for (feature,), own in ticks.group_by("feature", maintain_order=True):
        chosen = own[random.integers(len(own), size=30)]
        patients[feature] = chosen["level"].fill_null(chosen["value"].cast(str))
        totals += chosen["points"].to_numpy()
    risks = expit(ticks["intercept"][0] + ticks["slope"][0] * totals)
    assert predictions(runs, "binary", "stated", pl.DataFrame(patients))[:, 0] == pytest.approx(
        risks
    )


def test_an_interaction_or_a_second_hazard_leaves_no_nomogram(runs):
    assert {*view(runs, "binary", "nomograms")["model"]} == {"stated", "logistic"}
    assert {*view(runs, "competing", "nomograms")["model"]} == {"stated"}


def test_long_names_and_many_levels_are_all_drawn_apart_and_within_the_figure():
    random = np.random.default_rng(0)
    levels = [
        Mark(100 * random.random() ** 2, f"Ward {k} " + "of surgery " * (k % 7)) for k in range(25)
    ]
    numbers = [Mark(k / 3, f"{250_000 * k:,}") for k in range(12)]
    features = [Axis("A name that goes on " * 9, levels, False), Axis("x", numbers, True)]
    risks = [Axis("Risk", [Mark(3 * k, f"{k}%") for k in range(1, 30)], True)]
    figure = style.styled(lambda: draw_nomogram(features, 104, risks))
    renderer, texts = FigureCanvasAgg(figure).get_renderer(), figure.axes[0].texts
    assert sum(text.get_text().startswith("Ward") for text in texts) == len(levels)
    boxes = [text.get_window_extent(renderer) for text in texts]
    assert all(figure.bbox.contains(*corner) for box in boxes for corner in box.corners())
    assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))
