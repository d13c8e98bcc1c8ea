"""Figures of the stability of predictions under the bootstrap, and learning curves."""

from matplotlib.figure import Figure

from bench.report.figures import style
from bench.report.rows import Rows, grouped, values


def stability(rows: Rows, noun: str) -> Figure:
    """Draw the 95% range of predictions over bootstrap samples, against the mean prediction.

    The rows have config, risk, low and high. `noun` names the prediction in the axes' labels.
    """
    figure, axes = style.single(
        3.3, f"Mean {noun} over bootstrap samples", f"{noun.title()} in 95% of samples"
    )
    axes.axline((rows[0].risk, rows[0].risk), slope=1, **style.REFERENCE)
    lines = []
    for index, (config, part) in enumerate(grouped(rows, "config").items()):
        x, low, high = (values(part, name) for name in ("risk", "low", "high"))
        line, _ = axes.plot(x, low, x, high, marker=style.MARKERS[index], **style.series(index))
        axes.fill_between(x, low, high, color=line.get_color(), alpha=0.1, linewidth=0)
        lines.append((line, config))
    style.legend(figure, lines)
    return figure


def learning_curves(rows: Rows, metric_title: str) -> Figure:
    """Draw each config's score against the number of training rows, with its confidence band."""
    figure, axes = style.single(2.9, "Training rows", f"{metric_title} (95% CI)")
    lines = []
    for index, (config, part) in enumerate(grouped(rows, "config").items()):
        x, y, low, high = (values(part, n) for n in ("train_size", "estimate", "ci_low", "ci_high"))
        (line,) = axes.plot(x, y, marker=style.MARKERS[index], **style.series(index))
        axes.fill_between(x, low, high, color=line.get_color(), alpha=0.1, linewidth=0)
        lines.append((line, config))
    axes.set_xlim(left=0)
    style.legend(figure, lines)
    return figure
