"""Data checks that report and change nothing. No message holds a patient's value."""

from collections.abc import Iterator, Sequence
from math import erfc, log, sqrt

import numpy as np

from bench.arrays import Floats, Ints, Mask
from bench.data.checks.screening import SITE_WORD, words_of
from bench.data.faults import quoted
from bench.data.table import Feature, Finding, Labels, Table
from bench.errors import counted

Features = Sequence[tuple[Feature, Floats]]

_MOST_SITES = 50
_FEWEST_ROWS_AT_A_SITE = 10
_EVENTS_A_FEATURE = 10


def check_table(table: Table, columns: list[Floats], site: str | None) -> Iterator[Finding]:
    """`columns` are the table's values, and `site` names its site column."""
    features = list(zip(table.features, columns, strict=True))
    yield from _telling_gaps(features, table.outcome.y, table.outcome.outputs)
    if site and table.sites:
        yield from _site_gaps(features, site, table.sites)
    elif (likely := _likely_site(features)) and (gaps := list(_site_gaps(features, *likely))):
        message = (
            f'"{likely[0]}" looks like a site, and is a feature. To test on unseen sites, '
            f'set site = "{likely[0]}" and the validation kind "sites".'
        )
        yield from (Finding("likely_site", likely[0], message), *gaps)
    if table.external is not None:
        files = Labels(table.external.astype(np.int64), ("the training file", "the external file"))
        yield from _site_gaps(features, None, files)
    yield from _constant_columns(features)
    own = table.outcome.y if table.external is None else table.outcome.y[~table.external]
    yield from _few_events(features, own, table.outcome.outputs)
    for name, mask in table.subgroups.items():
        if not mask.any():
            yield Finding("subgroup", None, f'The subgroup "{name}" has no rows.')


def _constant_columns(features: Features) -> Iterator[Finding]:
    for feature, values in features:
        if _is_constant(values):
            message = f'"{feature.name}" has only one value. It can go in `drop`.'
            yield Finding("constant", feature.name, message)


def _is_constant(values: Floats) -> bool:
    return bool(np.fmin.reduce(values) == np.fmax.reduce(values))


def _telling_gaps(features: Features, labels: Ints, classes: Sequence[str]) -> Iterator[Finding]:
    """Missingness that predicts the outcome, by a G-test at 1% over all the tests made."""
    sizes = np.bincount(labels, minlength=len(classes))
    gaps = {f.name: np.bincount(labels[np.isnan(v)], minlength=len(sizes)) for f, v in features}
    gaps = {name: counts for name, counts in gaps.items() if counts.any()}
    tests = len(gaps) * (1 if len(sizes) == 2 else len(sizes))
    for name, counts in gaps.items():
        splits = [
            (
                int(counts[at]),
                int(size),
                int(counts.sum() - counts[at]),
                len(labels) - int(size),
                at,
            )
            for at, size in enumerate(sizes)
            if 0 < size < len(labels)
        ]
        here, size, there, rest, at = min(splits, key=lambda split: g_test(*split[:4]))
        if (
            g_test(here, size, there, rest) * tests < 0.01
            and abs(here / size - there / rest) > 0.02
        ):
            yield Finding(
                "missingness",
                name,
                f'"{name}" is missing in {here:,} of {size:,} rows of class "{classes[at]}" and '
                f"{there:,} of {rest:,} others, so a model can learn from who was measured.",
                casts_doubt=True,
            )


def g_test(here: int, size: int, there: int, rest: int) -> float:
    """Return the p-value for `here` of `size` against `there` of `rest`."""

    def likelihood(hits: int, trials: int) -> float:
        return sum(count * log(count / trials) for count in (hits, trials - hits) if count)

    gain = likelihood(here, size) + likelihood(there, rest) - likelihood(here + there, size + rest)
    return erfc(sqrt(max(gain, 0)))


def _likely_site(features: Features) -> tuple[str, Labels] | None:
    """A column that is named like a site, or whose three or more values come in blocks."""
    named, in_blocks = [], []
    for feature, values in features:
        is_named = bool(SITE_WORD.search(words_of(feature.name)))
        if not (is_named or feature.kind == "category") or np.isnan(values).any():
            continue
        distinct, codes = np.unique(values, return_inverse=True)
        if not 2 <= len(distinct) <= _MOST_SITES:
            continue
        names = [feature.levels[int(v)] if feature.levels else f"{v:g}" for v in distinct]
        site = feature.name, Labels(codes, tuple(names))
        if is_named:
            named.append(site)
        elif 3 <= len(distinct) == np.count_nonzero(np.diff(codes)) + 1:
            in_blocks.append(site)
    return next(iter(named + in_blocks), None)


def _site_gaps(features: Features, column: str | None, sites: Labels) -> Iterator[Finding]:
    """Columns that are empty or constant at a site, where the other sites make that unlikely."""
    rows = {name: sites.codes == code for code, name in enumerate(sites.names)}
    rows = {name: mask for name, mask in rows.items() if mask.sum() >= _FEWEST_ROWS_AT_A_SITE}
    for feature, values in features:
        if feature.name == column:
            continue
        states = {name: _state_at(values, mask) for name, mask in rows.items() if not mask.all()}
        phrases = [
            f"{state} at {quoted(names)}"
            for state in ("empty", "almost empty", "constant")
            if (names := [name for name in states if states[name] == state])
        ]
        if phrases:
            origin = f' (sites in "{column}")' if column else ""
            message = f'"{feature.name}" is {" and ".join(phrases)}{origin}.'
            yield Finding("site", feature.name, message, casts_doubt=True)


def _state_at(values: Floats, site: Mask) -> str | None:
    here = values[site]
    present = here[~np.isnan(here)]
    if len(present) <= 0.05 * len(here):
        if np.isnan(values[~site]).mean() > 0.9:
            return None
        return "almost empty" if len(present) else "empty"
    if not _is_constant(present):
        return None
    elsewhere = values[~site & ~np.isnan(values)]
    if len(elsewhere) and (elsewhere == present[0]).mean() ** len(present) < 1e-5:
        return "constant"
    return None


def _few_events(features: Features, labels: Ints, classes: Sequence[str]) -> Iterator[Finding]:
    sizes = np.bincount(labels, minlength=len(classes))
    terms = sum(max(1, len(feature.levels) - 1) for feature, _ in features)
    if (each := sizes.min() / terms) < _EVENTS_A_FEATURE:
        yield Finding(
            "few_events",
            None,
            f'Class "{classes[int(sizes.argmin())]}" has {counted(int(sizes.min()), "row")} for '
            f"{counted(terms, 'feature')}, counting categories: {each:.1f} each, where "
            f"{_EVENTS_A_FEATURE} is usual. Expect wide intervals.",
            casts_doubt=bool(each < 2),
        )
