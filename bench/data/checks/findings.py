"""Data checks that only warn, and change nothing. No message quotes a patient's value."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from bench.arrays import Floats, Ints, Mask
from bench.data.checks.screening import is_named_like_body_site, is_named_like_study_site
from bench.data.checks.significance import g_test
from bench.data.errors import quoted
from bench.data.table import Feature, Finding, Labels, Table
from bench.outcomes import Outcome

Features = Sequence[tuple[Feature, Floats]]

_MAX_SITES = 50
_MIN_ROWS_AT_A_SITE = 10
_MAX_SITE_FINDINGS = 5


def check_table(table: Table, features: Features, site: str | None) -> Iterator[Finding]:
    """Yield warnings about informative missingness, differences between sites, and odd columns.

    `site` is the name of the site column, if the data set has one.
    """
    yield from _informative_missingness(features, table.outcome.groupings[0])
    if site and table.sites:
        yield from _site_differences(features, site, table.sites)
    elif (likely := _likely_site(features)) and (found := [*_site_differences(features, *likely)]):
        message = (
            f'"{likely[0]}" looks like a site, and is a feature. To test on unseen sites, '
            f'set site = "{likely[0]}" and the validation kind "sites".'
        )
        yield from (Finding("likely_site", likely[0], message), *found)
    if table.external is not None:
        files = Labels(table.external.astype(np.int64), ("the training file", "the external file"))
        yield from _site_differences(features, None, files)
    for feature, values in features:
        if _is_constant(values):
            message = f'"{feature.name}" has only one value. It can go in `drop`.'
            yield Finding("constant", feature.name, message)
    yield from _separation(features, table)
    for name, mask in table.subgroups.items():
        if not mask.any():
            yield Finding("subgroup", None, f'The subgroup "{name}" has no rows.')


def _is_constant(values: Floats) -> bool:
    return bool(np.fmin.reduce(values) == np.fmax.reduce(values))


def _informative_missingness(features: Features, outcome: Outcome) -> Iterator[Finding]:
    """Report missingness that predicts the outcome, by a G-test at 1% over all the tests made."""
    sizes = np.bincount(strata := outcome.strata)
    compared = np.flatnonzero(sizes)[: None if len(sizes) > 2 else 1]  # Two make one comparison.
    # Columns that are missing in the same rows, as a panel of tests is, have one cause.
    panels: dict[bytes, tuple[list[str], Ints]] = {}
    for feature, values in features:
        if (missing := np.isnan(values)).any():
            counts = np.bincount(strata[missing], minlength=len(sizes))
            panels.setdefault(np.packbits(missing).tobytes(), ([], counts))[0].append(feature.name)
    tests = len(compared) * sum(len(names) for names, _ in panels.values())
    for names, counts in panels.values():
        tables = np.column_stack([counts, sizes, counts.sum() - counts, len(outcome) - sizes])
        p, at = min((g_test(*tables[at]), int(at)) for at in compared)
        here, size, there, rest = tables[at]
        if p * tests < 0.01 and abs(here / size - there / rest) > 0.02:
            message = (
                f"{_subject(names)} missing in {here:,} of {size:,} rows of "
                f"{outcome.stratum_name(at)} and {there:,} of {rest:,} others, so a model can "
                "learn from who was measured."
            )
            yield Finding("missingness", names[0], message, casts_doubt=True)


def _subject(names: Sequence[str]) -> str:
    return f"{quoted(names)} {'is' if len(names) == 1 else 'are'}"


def _separation(features: Features, table: Table) -> Iterator[Finding]:
    """Warn of a binary feature with a value whose rows all have the same outcome.

    Such a feature is often another outcome, and not a predictor.
    """
    strata = (outcome := table.outcome.groupings[0]).strata
    named = {each.feature for each in table.findings if each.kind in ("leak", "strong_predictor")}
    for feature, values in features:
        if feature.name in named or not (feature.kind == "binary" or len(feature.levels) == 2):
            continue
        for own in (strata[values == end.reduce(values)] for end in (np.fmin, np.fmax)):
            if len(own) and (own == own[0]).all() and (strata == own[0]).mean() ** len(own) < 1e-20:
                message = (
                    f'All {len(own):,} rows with one value of "{feature.name}" are of '
                    f"{outcome.stratum_name(own[0])}. "
                    "Add it to `drop` if it is part of the outcome."
                )
                yield Finding("separation", feature.name, message, casts_doubt=True)
                break


def _likely_site(features: Features) -> tuple[str, Labels] | None:
    """Return a feature that seems to identify the study site, with each row's site, or None.

    It is named like a site, or is a category of three or more values by which the rows are sorted.
    """
    named, in_blocks = [], []
    for feature, values in features:
        is_named = is_named_like_study_site(feature.name)
        if is_named_like_body_site(feature.name):
            continue
        if not (is_named or feature.kind == "category") or np.isnan(values).any():
            continue
        distinct, codes = np.unique(values, return_inverse=True)
        if not 2 <= len(distinct) <= _MAX_SITES:
            continue
        names = [feature.levels[int(v)] if feature.levels else f"{v:g}" for v in distinct]
        site = feature.name, Labels(codes, tuple(names))
        if is_named:
            named.append(site)
        elif 3 <= len(distinct) == np.count_nonzero(np.diff(codes)) + 1:
            in_blocks.append(site)
    return next(iter(named + in_blocks), None)


def _site_differences(features: Features, column: str | None, sites: Labels) -> Iterator[Finding]:
    """Report columns that are empty or constant at a site, if the others make that unlikely.

    Columns that differ at the same sites in the same way share one finding.
    """
    rows = {name: sites.codes == code for code, name in enumerate(sites.names)}
    rows = {name: mask for name, mask in rows.items() if mask.sum() >= _MIN_ROWS_AT_A_SITE}
    by_cause = defaultdict(list)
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
            by_cause[" and ".join(phrases)].append(feature.name)
    causes = list(by_cause.items())
    if len(causes) > _MAX_SITE_FINDINGS:
        others = [name for _, names in causes[_MAX_SITE_FINDINGS - 1 :] for name in names]
        causes[_MAX_SITE_FINDINGS - 1 :] = [("empty or constant at some sites", others)]
    origin = f' (sites in "{column}")' if column else ""
    for cause, names in causes:
        yield Finding("site", names[0], f"{_subject(names)} {cause}{origin}.", casts_doubt=True)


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
