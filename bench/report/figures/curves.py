"""Curves over thresholds and probabilities."""

import numpy as np
from matplotlib.figure import Figure

from bench.arrays import Floats
from bench.metrics.calibration import KNOTS, smooth_curve
from bench.privacy import MIN_PATIENTS
from bench.report.figures import style
from bench.report.figures.panels import Panels, columns
from bench.report.rows import Rows, values

UNIT = (-0.02, 1.02)
RISK_BINS = 20
TAIL = 0.01  # The share of the predictions beyond each end of a calibration curve.
SWEPT = ("sensitivity", "specificity", "precision", "accuracy")


def roc(rows: Rows) -> Figure:
    """Draw ROC curves from rows of panel, config, false_positive_rate, sensitivity."""
    panels = Panels(rows, 3.4)
    for (axes,), part in panels:
        axes.plot([0, 1], [0, 1], **style.REFERENCE)
        for index, curve in panels.series(part):
            points = columns(curve, "false_positive_rate", "sensitivity")
            panels.line(axes, index, *np.insert(points, 0, 0, axis=1))
        axes.set(xlim=UNIT, ylim=UNIT)
    return panels.finish("1 − specificity", "Sensitivity")


def precision_recall(rows: Rows) -> Figure:
    """Draw precision-recall curves from rows of panel, config, recall, precision, prevalence."""
    panels = Panels(rows, 3.4)
    lowest = min(*values(rows, "prevalence"), *values(rows, "precision"))
    for (axes,), part in panels:
        chance = axes.axhline(part[0].prevalence, **style.REFERENCE)
        panels.lines(axes, part, "recall", "precision", drawstyle="steps-pre")
        axes.set(xlim=UNIT, ylim=(max(UNIT[0], lowest - 0.1), 1.01))
    return panels.finish("Recall (sensitivity)", "Precision", more=[(chance, "Prevalence")])


def calibration(rows: Rows, person: str = "patient") -> Figure:
    """Draw smoothed calibration curves, with a histogram of the predicted risks below.

    The rows are those of the view `_risk_counts`, with the further columns panel and patients.
    """
    panels = Panels(rows, 4.2, (4, 1))
    drawn = [
        (column, index, curve[0].patients, columns(curve, "risk", "tests"), _smoothed(curve))
        for column, part in panels
        for index, curve in panels.series(part)
    ]
    # Low risks would fill only a corner of the unit square.
    highest = max(max(smooth[0].max(), smooth[1].max()) for *_, smooth in drawn)
    top = min(1.08 * highest, 1)
    edges = np.linspace(0, top, RISK_BINS + 1)
    for (axes, below), index, patients, (risks, tests), smooth in drawn:
        panels.line(axes, index, *smooth)
        bars = np.histogram(risks, edges, weights=tests * patients / tests.sum())[0]
        below.stairs(
            np.where(bars >= MIN_PATIENTS, bars, 0), edges, linewidth=0.9, **style.series(index)
        )
    for axes in panels.grid[0]:
        axes.plot([0, top], [0, top], **style.REFERENCE)
        axes.set(xlim=top * np.array(UNIT), ylim=top * np.array(UNIT))
        axes.locator_params(nbins=5)
    return panels.finish("Predicted risk", "Observed risk", f"{person.title()}s")


def _smoothed(rows: Rows) -> tuple[Floats, Floats, Floats]:
    """Return a grid of predicted risks, the calibration curve on it, and its 95% band.

    The band is from a Bayesian bootstrap.
    """
    rows = sorted(rows, key=lambda row: (row.risk, row.positive))
    risks, positive, tests, mass, squares = columns(
        rows, "risk", "positive", "tests", "weight", "squares"
    )
    each = rows[0].patients / tests.sum()  # The share of a patient that one test stands for.
    passed = each * np.cumsum(tests)
    knots = np.interp(np.array(KNOTS) * passed[-1], passed, risks)[:, None]
    margin = max(MIN_PATIENTS, TAIL * passed[-1])
    ends = np.interp([margin, passed[-1] - margin], passed, risks)
    at = np.linspace(ends[0], ends[1], 60)
    risks, positive, mass, squares = (a[mass > 0] for a in (risks, positive, mass, squares))
    counts = each * mass * mass / squares  # Kish's effective numbers.
    draws = np.random.default_rng(0).gamma(counts, mass / counts, (400, len(counts)))
    [curves] = smooth_curve(risks[None], positive > 0, np.vstack([mass, draws]).T, knots, at[None])
    low, high = np.quantile(curves[:, 1:], [0.025, 0.975], axis=1)
    least = min(3 * len(KNOTS) / passed[-1], 1)  # The rule of three, where the curve is at 0 or 1.
    return at, curves[:, 0], np.array([np.minimum(low, 1 - least), np.maximum(high, least)])


def decision(rows: Rows, gains: Rows, whole: bool) -> Figure:
    """Draw decision curves, and below them any `gains` in net benefit over an existing score.

    Unless `whole` is set, the axis ends soon after the last threshold with a visible net benefit.
    """
    visible = 0.03 * max(values(rows, "net_benefit"))
    last = max((row.cutoff for row in rows if row.net_benefit > max(visible, 0)), default=1)
    end = 1 if whole else max(1.3 * last, 0.1)
    rows, gains = ([row for row in each if row.cutoff <= end] for each in (rows, gains))
    panels = Panels(rows, 4.6, (2, 1)) if gains else Panels(rows, 3.1)
    banded = [row for row in rows if row.config == rows[0].config]
    heights = [*values(rows, "net_benefit"), *values(rows, "treat_all")]
    top = max(0.01, *heights, *filter(None, values(banded, "ci_high")))
    bottom = max(min([0, *filter(None, values(banded, "ci_low"))]), -0.15 * top)
    cutoffs = values(rows, "cutoff")
    for (axes, *lower), part in panels:
        _, first = next(panels.series(part))
        (everyone,) = axes.plot(
            *columns(first, "cutoff", "treat_all"), color="black", linewidth=0.7
        )
        no_one = axes.axhline(0, **style.REFERENCE)
        panels.lines(axes, part, "cutoff", "net_benefit")
        axes.set_ylim(bottom - 0.03 * top, 1.03 * top)
        axes.set_xlim(min(cutoffs), max(cutoffs))
        for below in lower:
            below.axhline(0, **style.REFERENCE)
            panels.lines(below, [r for r in gains if r.panel == part[0].panel], "cutoff", "gain")
    if gains:
        panels.grid[1, 0].set_ylim(*np.clip(panels.grid[1, 0].get_ylim(), -top, top))
    labels = ["Net benefit", "Gain over the score"][: len(panels.grid)]
    more = [(everyone, "Treat all"), (no_one, "Treat none")]
    return panels.finish("Risk threshold", *labels, more=more)


def threshold_sweep(rows: Rows, chosen: list[float], titles: dict[str, str]) -> Figure:
    """Draw the metrics that have `titles` by cutoff, and mark each fold's chosen threshold."""
    figure, axes = style.single(2.7, "Threshold", "Score")
    entries = []
    for index, (metric, title) in enumerate(titles.items()):
        scores = np.array(values(rows, metric), dtype=float)
        (line,) = axes.plot(values(rows, "cutoff"), scores, **style.series(index))
        entries.append((line, title))
    marks = sorted(set(chosen))
    (used,) = axes.plot(marks, [0.03] * len(marks), "|", color="black", markersize=9, mew=0.6)
    axes.set(xlim=UNIT, ylim=UNIT)
    style.legend(figure, [*entries, (used, "Thresholds used")], 3)
    return figure
