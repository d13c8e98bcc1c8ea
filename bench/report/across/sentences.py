"""The sentences that interpret a ranking across data sets. Each is "" where it does not apply."""

from bench.errors import counted
from bench.report import wording
from bench.report.across.ranking import LEVEL, Ranking
from bench.report.document.text import listed
from bench.report.naming.grammar import series, spelled
from bench.results.across import CONFIG
from bench.results.board import BASELINE

MAX_NAMED = 3


def setting(ranking: Ranking, *, ranked: bool = False) -> str:
    """Say which data sets, design and configs the scores are from, as in "on 5 data sets, by…".

    With `ranked`, count the data sets that the mean ranks are from.
    """
    protocols = listed(list(dict.fromkeys(board.design.protocol for board in ranking.boards)))
    limits = [f"{axis} = {' or '.join(levels)}" for axis, levels in ranking.pool.where.items()]
    where = f", where {listed(limits, len(limits))}" if limits else ""
    count = f"{len(ranking.boards):,}"
    if ranked and ranking.ranks and len(ranking.best.datasets) < len(ranking.boards):
        count = f"{len(ranking.best.datasets):,} of {count}"
    return f"on {count} data sets, by {protocols}{where}"


def finding(ranking: Ranking) -> str:
    """Name the best config or step, and say from which others it differs significantly."""
    if not ranking.ranks:
        return "There are no mean ranks: they need two configs that share two data sets."
    best = ranking.best
    leaders = [name for name, row in ranking.ranks.items() if row.mean_rank == best.mean_rank]
    return (
        f"Of {len(ranking.ranks):,} {ranking.noun}s, {listed(leaders)} "
        f"{'share' if leaders[1:] else 'has'} the best mean rank over {len(best.datasets)} data "
        f"sets, {best.mean_rank:.2f}. {friedman(ranking)} {_wilcoxon(ranking)}"
    ).strip()


def friedman(ranking: Ranking) -> str:
    if (p := ranking.best.p_value) is None:
        return "All tie on every data set."
    verdict = "shows" if p < LEVEL else "does not show"
    return f"Friedman's test {verdict} that they differ ({stated_p(p)})."


def stated_p(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {wording.p_value(p)}"


def _wilcoxon(ranking: Ranking) -> str:
    pairs = sum(test.p_value is not None for test in ranking.tests.values()) // 2
    if not pairs:
        return ""
    name, datasets = ranking.reference, len(ranking.best.datasets)
    others = [other for other in ranking.ranks if ranking.differ(name, other)]
    test = "Wilcoxon's test" + (
        f" with Holm's adjustment over {pairs:,} pairs" if pairs > 1 else ""
    )
    if not others and is_powerless(datasets, pairs):
        return f"{datasets} data sets are too few for {test} to show any difference."
    which = listed(others) or f"no other {ranking.noun}"
    if len(others) > MAX_NAMED:
        which = f"{len(others):,} other {ranking.noun}s"
    verb = "differ" if len(others) > 1 else "differs"
    return f"By {test}, {which} {verb} significantly from {name}."


def is_powerless(datasets: int, pairs: int = 1) -> bool:
    """Return whether even a win on every data set would fail the exact test."""
    return bool(pairs * 2.0 ** (1 - datasets) >= LEVEL)


def brief_omissions(ranking: Ranking) -> str:
    """Count the configs and the data sets that the mean ranks leave out."""
    if not ranking.ranks:
        return ""
    counts = {
        "config": len(_declared(ranking)) - len(ranking.ranks),
        "data set": len(ranking.datasets) - len(ranking.best.datasets),
    }
    left_out = listed([counted(count, noun) for noun, count in counts.items() if count])
    return left_out and f"For lack of scores, the ranks leave out {left_out}."


def record(ranking: Ranking) -> str:
    """Explain the column or the row of wins, ties and losses."""
    name = ranking.title(ranking.reference)
    if ranking.naming:
        return f"W/T/L counts the data sets on which the reference, {name}, won, tied and lost."
    return f"W/T/L counts the wins, ties and losses against {name}."


def averaged(ranking: Ranking) -> str:
    """Say what a step's scores are averaged over, as in "the three models"."""
    axes = ranking.averaged_over
    nouns = {axis: ranking.by(axis).noun for axis in axes}
    if len(axes) > 1:
        count = max(len(score.config_ids) for score in ranking.scores.values())
        return f"the same {spelled(count, 'combination')} of {series([*nouns.values()])}"
    return "".join(f"the {spelled(len(levels), nouns[axis])}" for axis, levels in axes.items())


def matching(ranking: Ranking) -> str:
    """Say which configs were averaged to give each step, such as each model, its score."""
    if over := averaged(ranking):
        return f"Each {ranking.noun}'s score on a data set is its average over {over}."
    configs = ranking.by(CONFIG)
    if len(configs.names) == len(ranking.names):
        return ""
    return f"The {ranking.noun}s are compared on {configs.noun}s that differ in nothing else."


def omissions(ranking: Ranking) -> str:
    """Name the configs and the data sets that the mean ranks leave out."""
    configs = ranking.by(CONFIG)
    if not configs.ranks:
        return ""
    lacking = {
        config: [name for name in configs.datasets if (config, name) not in configs.scores]
        for config in _declared(configs)
    }
    sentences = []
    if unranked := [
        f"{configs.title(config)} "
        f"(no score on {len(datasets)} of {len(configs.datasets)} data sets)"
        for config, datasets in lacking.items()
        if config not in configs.ranks
        # A paper says elsewhere which configs could not be fitted at all.
        if not ranking.naming or datasets != configs.datasets
    ]:
        sentences.append(f"The mean ranks leave out {listed(unranked)}.")
    if incomplete := [config for config in configs.ranks if lacking[config]]:
        names = [name for name in configs.datasets if name not in configs.best.datasets]
        has = "had" if ranking.naming else "have" if incomplete[1:] else "has"
        which = "data set" if len(names) == 1 else "data sets"
        sentences.append(
            f"The mean ranks leave out the {which} {listed(names)}, where "
            f"{listed([*map(configs.title, incomplete)])} {has} no score."
        )
    return " ".join(sentences)


def _declared(ranking: Ranking) -> list[str]:
    """Return the pool's configs, whether or not they have a score."""
    limits = ranking.pool.where.items()
    rows = (row for board in ranking.boards for row in board.configs if row.config != BASELINE)
    return sorted({r.config for r in rows if all(getattr(r, a) in levels for a, levels in limits)})


def not_shown(ranking: Ranking, shown: list[str]) -> str:
    hidden = len(ranking.names) - len(shown)
    return f"Not shown: {counted(hidden, f'more {ranking.noun}')}." if hidden else ""
