"""The figures of a ranking across data sets, each with its caption and all its data."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import combinations
from statistics import fmean

from bench.report import wording
from bench.report.across import sentences, summary
from bench.report.across.ranking import Ranking, noun_for
from bench.report.document.blocks import Picture
from bench.report.document.text import file_name
from bench.report.figures import across, ranks
from bench.report.naming.grammar import spelled, words
from bench.report.rows import Row, grouped, with_columns
from bench.results.across import CONFIG, FACTORS, read_seconds

MAX_SHOWN = 15
# The name of a level that a sweep made, such as "knn(n_neighbors=5, p=1)".
_SWEPT = re.compile(r"(?P<step>.+?)\((?P<values>\w+=.*)\)")


def pictures(ranking: Ranking) -> dict[str, Picture]:
    """Return every figure of a ranking, by a short name."""
    if not ranking.ranks:
        return {}
    found = {"ranks": diagram(ranking), "differences": differences(ranking)}
    if against_time := time(ranking):
        found["time"] = against_time
    return found | {f"sweep of {step}": each for step, each in sweeps(ranking)}


def file_of(ranking: Ranking, subject: str) -> str:
    """Return the name of a table's or a figure's file, without its ending."""
    design, noun = ranking.boards[0].validation, noun_for(ranking.factor)
    return f"{subject}--{file_name(design)}--{file_name(noun)}s"


def diagram(ranking: Ranking) -> Picture:
    """Return the critical-difference diagram."""
    rows = list(ranking.ranks.values())[:MAX_SHOWN]
    joined = bars(ranking, [row.name for row in rows])
    test = "Wilcoxon signed-rank test"
    test += "s with Holm's adjustment" if len(ranking.ranks) > 2 else ""
    caption = [
        f"Mean ranks of the {ranking.noun}s by {ranking.metric_name} over "
        f"{spelled(len(ranking.best.datasets), 'data set')}.",
        f"{_meaning_of_bars(ranking, [row.name for row in rows])} ({test}).",
        f"These are the best of {len(ranking.ranks)}." if len(ranking.ranks) > MAX_SHOWN else "",
    ]
    named = [with_columns(row, name=ranking.heading(row.name)) for row in rows]
    draw = partial(ranks.critical_difference, named, joined)
    return Picture(file_of(ranking, "ranks"), " ".join(filter(None, caption)), draw)


def _meaning_of_bars(ranking: Ranking, names: list[str]) -> str:
    joined, noun, metric = bars(ranking, names), ranking.noun, ranking.metric_name
    unjoined = [
        (names[a], names[b])
        for a, b in combinations(range(len(names)), 2)
        if not any(first <= a and b <= last for first, last in joined)
    ]
    all_differ = all(ranking.differ(*pair) for pair in unjoined)
    if not joined:
        which = f"All {noun}s" if all_differ else f"Adjacent {noun}s"
        return f"{which} differed significantly in {metric}"
    said = f"A bar joins adjacent {noun}s that did not differ significantly in {metric}"
    return (
        said
        if all_differ
        else f"{said}, but the lack of a bar does not imply a significant difference"
    )


def bars(ranking: Ranking, names: list[str]) -> list[tuple[int, int]]:
    """Return the bars of a critical-difference diagram, as first and last positions in `names`.

    A bar covers a longest run of neighbours among which no pair differs significantly.
    """
    found: list[tuple[int, int]] = []
    for first in range(len(names)):
        last = first
        while last + 1 < len(names) and not any(
            ranking.differ(name, names[last + 1]) for name in names[first : last + 1]
        ):
            last += 1
        if last > first and (not found or last > found[-1][1]):
            found.append((first, last))
    return found


def differences(ranking: Ranking) -> Picture:
    """Return the figure of each method's difference from the reference, on each data set."""
    reference, metric = ranking.reference, ranking.metric_name
    rivals = [row for row in summary.rows(ranking) if row.name != reference]
    rows = [
        with_columns(
            row,
            name=ranking.heading(row.name),
            differences=ranking.differences(*ranking.pair(row.name)),
        )
        for row in rivals[:MAX_SHOWN]
    ]
    name, other = ranking.title(reference), f"the {ranking.noun} named on the left"
    first, second = (name, other) if ranking.naming else (other, name)
    sign = "positive" if ranking.direction > 0 else "negative"
    caption = (
        f"Differences in {metric} on each data set: {first} minus {second}. "
        f"{wording.capital(sign)} values favour {first}. Points mark its wins and losses, and "
        "the diamond and line show the mean difference with its 95% confidence interval."
    )
    if len(rivals) > MAX_SHOWN:
        caption += f" These are the best of {len(rivals)} rivals."
    label = f"Difference in {metric} from {name} ({sign} is better)"
    if ranking.naming:
        label = f"Difference in {metric} ({sign} favours {name})"
    draw = partial(across.differences, rows, label, ranking.direction)
    return Picture(file_of(ranking, "differences"), caption, draw)


def time(ranking: Ranking) -> Picture | None:
    """Return the figure of mean score against mean fitting time, or None without timings."""
    seconds, rows = read_seconds(ranking.pool), []
    for name, rank in ranking.ranks.items():
        ids = [
            each for dataset in rank.datasets for each in ranking.scores[name, dataset].config_ids
        ]
        if mean_seconds := fmean(seconds.get(each, 0) for each in ids):
            rows.append(Row(name=ranking.heading(name), mean=rank.mean, seconds=mean_seconds))
    caption = (
        f"Mean {ranking.metric_name} against the mean time for one fold, over "
        f"{len(ranking.best.datasets)} data sets. The time covers tuning, preparation with any "
        "resampling, fitting and predicting, on one core unless a model has more threads. The line "
        f"is the Pareto front: no other {ranking.noun} is both faster and better."
    )
    draw = partial(across.pareto, rows, _mean_label(ranking), ranking.direction)
    return Picture(file_of(ranking, "time"), caption, draw) if rows else None


def sweeps(ranking: Ranking) -> Iterator[tuple[str, Picture]]:
    """Yield each step that has a `sweep`, with a figure of its score by hyperparameter value."""
    for axis in FACTORS[1:] if ranking.factor == CONFIG else [ranking.factor]:
        levels = ranking.by(axis)
        swept = [Row(name=n, **m.groupdict()) for n in levels.ranks if (m := _SWEPT.fullmatch(n))]
        for step, cells in grouped(swept, "step").items():
            if len(cells) > 1:
                yield step, _sweep(levels, step, cells)


def _sweep(ranking: Ranking, step: str, cells: list[Row]) -> Picture:
    settings = {
        cell.name: dict(re.findall(r"(\w+)=(.*?)(?:, (?=\w+=)|$)", cell.values)) for cell in cells
    }
    best = cells[0].name
    # The hyperparameter with the most values goes along the axis, and the others make the series.
    along = max(settings[best], key=lambda name: len({s.get(name) for s in settings.values()}))
    rows, top = [], ranking.ranks[best].mean
    for name, setting in settings.items():
        test = ranking.tests.get((name, best))
        limits = (test.ci_low, test.ci_high) if test else (None, None)
        low, high = (top + (limit or 0) for limit in limits)
        series = ", ".join(f"{key} = {value}" for key, value in setting.items() if key != along)
        mean = ranking.ranks[name].mean
        rows.append(Row(series=series, x=setting.get(along, ""), mean=mean, low=low, high=high))
    caption = (
        f"Mean {ranking.metric_name} of {ranking.title(best).partition('(')[0].strip()} by "
        f"{words(along)}. A bar is the 95% confidence interval of the paired difference from the "
        f"setting with the best mean rank. {sentences.matching(ranking)}"
    )
    name = f"{file_of(ranking, 'sweep')}--{file_name(step)}"
    return Picture(name, caption, partial(across.sweep, rows, along, _mean_label(ranking)))


def _mean_label(ranking: Ranking) -> str:
    return wording.capital(f"mean {ranking.metric_name}")
