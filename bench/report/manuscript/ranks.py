"""A ranking of methods over data sets, as the sentences, tables and figures of a paper."""

from collections.abc import Iterator
from dataclasses import replace

from bench.report import wording
from bench.report.across import pictures, sentences, summary
from bench.report.across.ranking import LEVEL, NO_STEP, Ranking
from bench.report.across.table import PaperTable
from bench.report.document.blocks import Block, Detail, Listing, cited, paragraph
from bench.report.naming import numbers
from bench.report.naming.grammar import opening, series, spelled
from bench.report.rows import grouped, values, with_columns
from bench.results.across import CONFIG

MAX_COLUMNS = 6  # Of methods in the table of scores.
MAX_DIFFERENCES = 4
MAX_NAMED = 3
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
    others = rivals(ranking)
    most = MAX_DIFFERENCES if is_main else 2
    stated = others if len(others) <= most else others[: most // 2]
    said = [*overall(ranking), *(difference(ranking, rival) for rival in stated)]
    if stated != others:
        said.append(f"After adjustment, {_verdict(ranking)}.")
    said.append(_restriction(ranking))
    first = f"{said[0].removesuffix('.')}{cited(shown)}."
    if not is_main:
        yield from (paragraph(first, *said[1:2], *map(Detail, said[2:])), *shown)
        return
    scores, spread = _scores(ranking), pictures.differences(ranking)
    each = f"{scores.ref} and {spread.ref} give the results on each data set."
    # A result against the reference never moves to the supplement.
    further = [
        (str if other.beats(rival, other.reference) else Detail)(difference(other, rival))
        for other in secondary(ranking)
        for rival in _plain_rivals(other)
    ]
    yield from (
        paragraph(first, *said[1:], Detail(_by_other_step(ranking)), each),
        paragraph(*further),
        *shown,
        scores,
        spread,
    )
    yield from _hyperparameters(ranking)


def rivals(ranking: Ranking) -> list[str]:
    """Return the methods that the reference is compared with, best first."""
    return [name for name in ranking.ranks if name != ranking.reference]


def secondary(ranking: Ranking) -> list[Ranking]:
    """Return the same comparison by discrimination and by overall error, where they exist."""
    found = [
        replace(ranking, pool=replace(ranking.pool, metric=metric), against=ranking.reference)
        for metric in SECONDARY
        if metric != ranking.pool.metric and all(metric in b.metrics for b in ranking.boards)
    ]
    return [each for each in found if ranking.reference in each.ranks and rivals(each)]


def _plain_rivals(ranking: Ranking) -> list[str]:
    """Return two rivals for a secondary metric: leaving the step out, and then the best."""
    return sorted(rivals(ranking), key=lambda name: name != NO_STEP)[:2]


def _harms(ranking: Ranking) -> Iterator[tuple[Ranking, str]]:
    """Yield each secondary metric by which the reference is significantly worse, with the rival."""
    for other in secondary(ranking):
        better = [name for name in _plain_rivals(other) if other.beats(name, other.reference)]
        if better:
            yield other, better[0]


def _same_discrimination(ranking: Ranking) -> Iterator[Ranking]:
    """Yield the ranking by AUC if it shows no gain, though the main metric may by its threshold."""
    if ranking.boards[0].metrics[ranking.pool.metric].reads == "calls":
        for other in (each for each in secondary(ranking) if each.pool.metric == "roc_auc"):
            if not other.differ(other.reference, _plain_rivals(other)[0]):
                yield other


def _hyperparameters(ranking: Ranking) -> Iterator[Block]:
    if shown := [picture for _, picture in pictures.sweeps(ranking.by(CONFIG))]:
        said = f"We also examined how the {ranking.metric_name} varied with the hyperparameters"
        yield paragraph(Detail(f"{said}{cited(shown)}."))
        yield from shown


def overall(ranking: Ranking) -> Iterator[str]:
    """Say whether three or more methods differ, and which have the best mean ranks."""
    if len(ranking.ranks) < 3 or (p := ranking.best.p_value) is None:
        return
    over = sentences.averaged(ranking)
    yield (
        f"{f'Averaged over {over}, the' if over else 'The'} {ranking.metric_name} "
        f"{'differed' if p < LEVEL else 'did not differ'} significantly among the "
        f"{spelled(len(ranking.ranks), ranking.noun)} (Friedman test, {numbers.p_value(p)})."
    )
    (best, first), *others = grouped(ranking.ranks.values(), "mean_rank").items()
    verb = "shared" if first[1:] else "had"
    said = f"{_named(ranking, values(first, 'name'))} {verb} the best mean rank ({best:.2f})"
    for rank, second in others[:1]:
        said += f", followed by {_named(ranking, values(second, 'name'))} ({rank:.2f})"
    yield opening(f"{said}.")


def findings(ranking: Ranking) -> Iterator[str]:
    """State the results for the abstract, including those that the conclusion warns of."""
    yield from overall(ranking)
    yield from (difference(ranking, rival) for rival in _plain_rivals(ranking))
    yield _by_other_step(ranking)
    yield from (difference(each, _plain_rivals(each)[0]) for each in _same_discrimination(ranking))
    yield from (difference(other, rival) for other, rival in _harms(ranking))


def difference(ranking: Ranking, rival: str) -> str:
    """Compare the reference with a rival. Only a significant difference is given a direction."""
    first, metric = ranking.reference, ranking.metric_name
    test, a, b = ranking.tests[first, rival], ranking.title(first), ranking.title(rival)
    if test.p_holm is None:
        return f"{opening(a)} and {b} had the same {metric} on every data set."
    means = [ranking.ranks[name].mean for name in (first, rival)]
    size = test.mean_difference, test.ci_low, test.ci_high
    digits = max(wording.decimals(max(means, key=abs)), numbers.decimals(*size))
    details = [
        f"mean {' vs '.join(numbers.number(mean, digits) for mean in means)}",
        f"difference {numbers.number(size[0], digits)}, {numbers.interval(*size[1:], digits)}",
        f"{'adjusted ' if len(ranking.ranks) > 2 else ''}{numbers.p_value(test.p_holm)}",
    ]
    if ranking.differ(first, rival):
        is_better = ranking.beats(first, rival)
        way = "higher" if is_better == (ranking.direction > 0) else "lower"
        count = test.wins if is_better else test.losses
        details.insert(0, f"{way} on {count} of {test.datasets} data sets")
        said = f"{a} had a significantly {_way(ranking, is_better)} {metric} than {b}"
        if rival == NO_STEP:
            verb = "improved" if is_better else "worsened"
            said = f"compared with {b}, {a} significantly {verb} the {metric}"
    else:
        said = f"the {metric} did not differ significantly between {a} and {b}"
    return f"{opening(said)} ({'; '.join(each.removesuffix(', ') for each in details)})."


def _restriction(ranking: Ranking) -> str:
    """Name the other steps that the comparison rests on, if it could not use all of them."""
    assert ranking.naming
    kept = [
        ranking.naming.step(axis, level)
        for axis, levels in ranking.matched.items()
        if set(levels) < set(ranking.naming.levels[axis])
        for level in levels
    ]
    why = f"with which every {ranking.noun} could be evaluated"
    return f"This comparison is restricted to {series(kept)}, {why}." if kept else ""


def _by_other_step(ranking: Ranking) -> str:
    """Give the range of the main difference over what was averaged out, such as the models."""
    if not ranking.averaged_over:
        return ""
    axis, levels = next(iter(ranking.averaged_over.items()))
    pair, found = (ranking.reference, _plain_rivals(ranking)[0]), []
    for level in levels:
        within = replace(ranking, pool=replace(ranking.pool, where={axis: [level]}))
        if test := within.tests.get(pair):
            found.append((test.mean_difference, ranking.by(axis).title(level)))
    if len({size for size, _ in found}) < 2:
        return ""
    digits = wording.decimals(ranking.best.mean)
    each = [f"{numbers.number(size, digits)} with {name}" for size, name in sorted(found)]
    span = f"ranged from {each[0]} to {each[-1]}" if each[MAX_NAMED:] else f"was {series(each)}"
    return (
        f"By {ranking.by(axis).noun}, the mean difference in {ranking.metric_name} between "
        f"{' and '.join(map(ranking.title, pair))} {span}."
    )


def _way(ranking: Ranking, is_better: bool) -> str:
    """Return "higher" or "lower", or "better" or "worse" for a metric whose lowest is best."""
    good, bad = ("higher", "lower") if ranking.direction > 0 else ("better", "worse")
    return good if is_better else bad


def _named(ranking: Ranking, names: list[str]) -> str:
    return series([*map(ranking.title, names)], MAX_NAMED - 1, f"other {ranking.noun}s")


def _some_rivals(ranking: Ranking, names: list[str]) -> str:
    """Name some of the rivals, or else those that are not among them, or else count them."""
    rest = [name for name in rivals(ranking) if name not in names]
    if len(names) > 2 and len(rest) < len(names) and len(rest) <= MAX_NAMED:
        but = f" except {_named(ranking, rest)}" if rest else ""
        return f"all other {ranking.noun}s{but}"
    if len(names) <= MAX_NAMED:
        return _named(ranking, names)
    return f"{spelled(len(names))} of the {spelled(len(names + rest), f'other {ranking.noun}')}"


def _verdict(ranking: Ranking) -> str:
    """Say which rivals the reference is significantly better than, and which worse."""
    own, metric, others = ranking.reference, ranking.metric_name, rivals(ranking)
    beaten = [name for name in others if ranking.beats(own, name)]
    better = [name for name in others if ranking.beats(name, own)]
    rest = [name for name in others if name not in beaten + better]
    clauses = [
        f"a significantly {_way(ranking, is_better)} {metric} than {_some_rivals(ranking, names)}"
        for is_better, names in ((True, beaten), (False, better))
        if names
    ]
    alike = " or ".join(map(ranking.title, rest))
    if not clauses:
        alike = f"any other {ranking.noun}" if rest[2:] else alike
        return f"{ranking.title(own)} did not differ significantly in {metric} from {alike}"
    said = f"{ranking.title(own)} had {', but '.join(clauses)}"
    if rest and len(others) <= MAX_NAMED:
        said += f", {'and' if better else 'but'} did not differ significantly from {alike}"
    return said


def conclusion(ranking: Ranking, setting: str) -> Iterator[str]:
    over = f", averaged over {over}" if (over := sentences.averaged(ranking)) else ""
    yield f"On these data sets{setting}{over}, {_verdict(ranking)}."
    for other in _same_discrimination(ranking):
        pair = map(other.title, (other.reference, _plain_rivals(other)[0]))
        yield f"The AUC did not differ significantly between {' and '.join(pair)}."
    name = ranking.title(ranking.reference)
    for other, rival in _harms(ranking):
        if rival == NO_STEP:
            yield f"Compared with {other.title(rival)}, {name} worsened the {other.metric_name}."
        else:
            worse = f"{_way(other, False)} {other.metric_name}"
            yield f"{opening(name)} had a {worse} than {other.title(rival)}."
    if sentences.is_powerless(len(ranking.best.datasets), len(ranking.tests) // 2):
        yield "The data sets were too few for the test to detect a difference."


def _ranks(ranking: Ranking) -> Listing:
    rows = [with_columns(row, wins_of=row.against) for row in summary.rows(ranking)]
    caption = (
        f"Mean rank and mean {ranking.metric_name} of the {ranking.noun}s over "
        f"{spelled(len(ranking.best.datasets), 'data set')}."
    )
    adjusted = (
        ", with Holm's adjustment over all pairs; CIs are unadjusted" if len(rows) > 2 else ""
    )
    note = (
        f"Rank 1 is the best. {sentences.record(ranking)} Differences are the reference minus "
        f"the {ranking.noun} in the row. P-values are from Wilcoxon signed-rank tests{adjusted}."
    )
    name, head = pictures.file_of(ranking, "ranks"), rows[: pictures.MAX_SHOWN]
    return Listing(name, caption, rows, summary.columns(ranking), head, note=note)


def _scores(ranking: Ranking) -> Listing:
    table = PaperTable(ranking, MAX_COLUMNS)
    name, rows = pictures.file_of(ranking, "scores"), table.rows
    note = f"{table.note} {sentences.not_shown(ranking, table.methods)}".strip()
    return Listing(name, table.title, rows, table.columns, rows, note=note)
