"""A ranking of methods over data sets, as the sentences, tables and figures of a paper."""

from collections.abc import Iterator
from dataclasses import replace

from bench.report.across import pictures, sentences, summary
from bench.report.across.ranking import Ranking
from bench.report.across.table import PaperTable
from bench.report.document.blocks import Block, Detail, Listing, cited, paragraph
from bench.report.naming import numbers
from bench.report.naming.grammar import opening, series, spelled
from bench.results.across import CONFIG

MAX_COLUMNS = 6  # Of methods in the table of scores.
MAX_DIFFERENCES = 4
SECONDARY = ("roc_auc", "brier")


def questions(configs: Ranking) -> list[Ranking]:
    """Return the ranking of each step that varies, and that of the configs, the main one first.

    If one method on an axis is the user's own, the others are compared with it, and that axis
    comes first. Otherwise the primary config is the reference, or else the best.
    """
    assert configs.naming
    rankings = [*configs.axes, configs]
    if len(configs.naming.levels["model"]) == len(configs.naming.varied) == 1:
        only = configs.by(configs.naming.varied[0])  # The same ranks, under shorter names.
        rankings = [only] if only.ranks else rankings
    found = [replace(each, against=_reference(each)) for each in rankings]
    return sorted(found, key=lambda each: (each.against is None, each.factor in (CONFIG, "model")))


def _reference(ranking: Ranking) -> str | None:
    assert ranking.naming
    names = ranking.naming
    own = {key for key, step in names.steps.items() if step.is_own}
    if ranking.factor != CONFIG:
        found = [name for name in ranking.ranks if (ranking.factor, name) in own]
    elif (primary := ranking.boards[0].primary) and primary.config in ranking.ranks:
        found = [primary.config]
    else:
        rows = (names.configs[config] for config in ranking.ranks)
        found = [r.config for r in rows if any(getattr(r, axis) == name for axis, name in own)]
    return found[0] if len(found) == 1 else None


def section(ranking: Ranking, *, is_main: bool) -> Iterator[Block]:
    """Yield a ranking's findings. The main one also has each data set's scores and differences."""
    table, diagram = _ranks(ranking), pictures.diagram(ranking)
    shown: list[Block] = [table, diagram] if len(ranking.ranks) > 2 else [table]
    first = leader(ranking, shown)
    if is_main:
        scores, spread = _scores(ranking), pictures.differences(ranking)
        each = f"{scores.ref} and {spread.ref} give the results on each data set."
        said = [first, *differences(ranking, MAX_DIFFERENCES), _significance(ranking), each]
        yield from (paragraph(*said), *shown, scores, spread, paragraph(*_other_metrics(ranking)))
    else:
        stated = map(Detail, differences(ranking, 1))
        yield from (paragraph(first, *stated, Detail(_significance(ranking))), *shown)
    if is_main:
        yield from _hyperparameters(ranking)


def _other_metrics(ranking: Ranking) -> Iterator[str]:
    """State the difference in discrimination and in overall error, against a plain rival."""
    reference = ranking.reference
    rival = next(n for n in ["none", *ranking.ranks] if n in ranking.ranks and n != reference)
    for metric in SECONDARY:
        if metric != ranking.pool.metric and all(metric in b.metrics for b in ranking.boards):
            other = replace(ranking, pool=replace(ranking.pool, metric=metric))
            if (reference, rival) in other.tests:
                yield Detail(_difference(other, reference, rival))


def _hyperparameters(ranking: Ranking) -> Iterator[Block]:
    if shown := [picture for _, picture in pictures.sweeps(ranking.by(CONFIG))]:
        said = f"We also examined how the {ranking.metric_name} varied with the hyperparameters"
        yield paragraph(Detail(f"{said}{cited(shown)}."))
        yield from shown


def leader(ranking: Ranking, shown: list[Block] | None = None) -> str:
    """Say which method has the best mean rank, and whether the ranks differ."""
    best = ranking.best
    names = [ranking.title(n) for n, r in ranking.ranks.items() if r.mean_rank == best.mean_rank]
    details = [f"{best.mean_rank:.2f}"]
    if best.p_value is not None and len(ranking.ranks) > 2:
        details.append(f"Friedman test, {numbers.p_value(best.p_value)}")
    details += filter(None, [cited(shown or []).strip(" ()")])
    return (
        f"Of the {spelled(len(ranking.ranks), ranking.noun)}, {series(names, 2)} "
        f"{'shared' if names[1:] else 'had'} the best mean rank ({'; '.join(details)})."
    )


def differences(ranking: Ranking, most: int) -> Iterator[str]:
    """State the reference's mean difference from its best rivals, with its direction and size."""
    rivals = [name for name in ranking.ranks if name != ranking.reference]
    return (_difference(ranking, ranking.reference, rival) for rival in rivals[:most])


def _difference(ranking: Ranking, first: str, second: str) -> str:
    test, a, b = ranking.tests[first, second], ranking.title(first), ranking.title(second)
    metric = ranking.metric_name
    if test.p_holm is None or test.mean_difference is None:
        return f"{opening(a)} and {b} had the same {metric} on every data set."
    size, interval = numbers.difference(test.mean_difference, test.ci_low, test.ci_high)
    p = f"{'adjusted ' if len(ranking.ranks) > 2 else ''}{numbers.p_value(test.p_holm)}"
    record = f"better on {test.wins} of {test.wins + test.ties + test.losses} data sets"
    if ranking.factor in (CONFIG, "model"):
        said = f"The mean {metric} of {a} was {size} than that of {b}"
    else:
        said = f"The mean {metric} was {size} with {a} than with {b}".replace(
            "with no ", "without "
        )
    return f"{said} ({'; '.join(filter(None, [interval, record, p]))})."


def _outcomes(ranking: Ranking) -> tuple[list[str], list[str]]:
    """Name the methods that are significantly worse than the reference, and those better."""
    own = ranking.ranks[ranking.reference].mean_rank
    apart = [r for name, r in ranking.ranks.items() if ranking.differ(ranking.reference, name)]
    worse = [ranking.title(row.name) for row in apart if row.mean_rank >= own]
    return worse, [ranking.title(row.name) for row in apart if row.mean_rank < own]


def _significance(ranking: Ranking) -> str:
    if len(ranking.ranks) == 2:  # The one p-value says it all.
        return ""
    return f"After adjustment, {_verdict(ranking)}."


def _verdict(ranking: Ranking) -> str:
    name, (worse, better) = ranking.title(ranking.reference), _outcomes(ranking)
    clauses = [
        f"significantly {how} than {series(names, 2, f'other {ranking.noun}s')}"
        for how, names in (("better", worse), ("worse", better))
        if names
    ]
    if clauses:
        return f"{name} performed {', but '.join(clauses)}"
    others = [ranking.title(each) for each in ranking.ranks if each != ranking.reference]
    rivals = f"any other {ranking.noun}" if others[2:] else " or ".join(others)
    return f"{name} did not differ significantly from {rivals}"


def conclusion(ranking: Ranking) -> str:
    said = f"On these data sets, {_verdict(ranking)}."
    first, second, *_ = ranking.ranks.values()
    if first.name == ranking.reference and first.mean_rank < second.mean_rank:
        said = said.replace(" did not differ", " ranked first, but did not differ", 1)
    if sentences.is_powerless(len(ranking.best.datasets), len(ranking.tests) // 2):
        said += " The data sets were too few for the test to detect a difference."
    return said


def _ranks(ranking: Ranking) -> Listing:
    rows = summary.rows(ranking)
    caption = (
        f"Mean rank and mean {ranking.metric_name} of the {ranking.noun}s over "
        f"{spelled(len(ranking.best.datasets), 'data set')}."
    )
    note = (
        f"Wins, ties and losses (W/T/L), differences and Holm-adjusted p-values are against "
        f"{ranking.title(ranking.reference)}."
    )
    name, head = pictures.file_of(ranking, "ranks"), rows[: pictures.MAX_SHOWN]
    return Listing(name, caption, rows, summary.columns(ranking), head, note=note)


def _scores(ranking: Ranking) -> Listing:
    table = PaperTable(ranking, MAX_COLUMNS)
    name, rows = pictures.file_of(ranking, "scores"), table.rows
    note = f"{table.note} {sentences.not_shown(ranking, table.methods)}".strip()
    return Listing(name, table.title, rows, table.columns, rows, note=note)
