"""The errors and findings about features that are not known when the prediction is made."""

from collections.abc import Collection, Iterator, Mapping, Sequence

from bench.arrays import Floats, Ints
from bench.data.checks.leakage import Leakage, LeakageTest, rows_filled_only_with_event
from bench.data.errors import DataError, quoted
from bench.data.fixes import Fix
from bench.data.table import Feature, Finding
from bench.outcomes import Outcome

_MAX_COLUMNS_SHOWN = 6
_ACCURACY_THAT_CASTS_DOUBT = 0.95  # A balanced accuracy.


def follow_up(
    evidence: Mapping[str, str], own: Sequence[str], keep: Collection[str]
) -> Iterator[Finding]:
    """Raise an error for features that are follow-up times, or warn of those listed in `keep`.

    `evidence` maps each such column to the evidence in words, which is "" if it is only the name.
    `own` are the columns that may be the follow-up time of the target itself.
    """
    if leaks := [name for name in evidence if name not in keep]:
        raise _follow_up_error(leaks, evidence, [name for name in own if name in leaks])
    for name, sign in evidence.items():
        message = f'"{name}" looks like follow-up, and is a feature because of `keep`.'
        if sign:
            message = (
                f'"{name}" {sign}, and is kept by `keep`. The table is leaky: its scores flatter.'
            )
        yield Finding("leak", name, message, casts_doubt=True)


def _follow_up_error(leaks: list[str], evidence: Mapping[str, str], own: list[str]) -> DataError:
    seen = [f'"{name}" {evidence[name]}.' for name in leaks[:_MAX_COLUMNS_SHOWN] if evidence[name]]
    cause = (
        f"{quoted(leaks)} {'looks' if len(leaks) == 1 else 'look'} like follow-up, "
        "which is not known when the prediction is made."
    )
    comment = "The time to the event or to censoring." if len(own) == 1 else ""
    fixes = [
        Fix("use_follow_up", "For a time to event", {"follow_up": name}, comment)
        for name in own[:_MAX_COLUMNS_SHOWN]
    ]
    comment = "Follow-up is not known at baseline. Move a column to `keep` if it is."
    comment = " ".join([comment, *map(str, fixes)])
    fixes.append(Fix("drop_follow_up", "To leave it out", {"drop": leaks}, comment))
    fixes.append(Fix("keep_baseline_time", "If it is known at baseline", {"keep": leaks}))
    return DataError(" ".join([*seen, cause]), "follow_up" if len(own) == 1 else "drop", *fixes)


def copied_target(evidence: Mapping[str, str], keep: Collection[str]) -> Iterator[Finding]:
    """Raise an error for features that copy a continuous target, or warn of those in `keep`."""
    if leaks := [name for name in evidence if name not in keep]:
        raise _leak_error(leaks, _tells_the_outcome(evidence[leaks[0]]))
    yield from (_kept_leak(name, _tells_the_outcome(sign)) for name, sign in evidence.items())


def filled_after_event(
    features: Mapping[Feature, Floats], outcome: Outcome, groups: Ints | None, keep: Collection[str]
) -> Iterator[Finding]:
    """Raise an error for features that only patients with the event have, such as cause of death.

    One that is listed in `keep` gives a warning instead.
    """
    evidence = {
        name: f"is filled in only after the event ({count:,} rows have it)"
        for name, count in rows_filled_only_with_event(features, outcome, groups).items()
    }
    if leaks := [name for name in evidence if name not in keep]:
        raise _leak_error(leaks, evidence[leaks[0]])
    yield from (_kept_leak(name, sign) for name, sign in evidence.items())


def judge_features(
    features: Mapping[Feature, Floats], outcome: Outcome, groups: Ints | None
) -> dict[str, Leakage]:
    """Return each feature's leakage test: how well it alone predicts the outcome."""
    if not features:
        return {}
    tests = [LeakageTest(each, len(features), groups) for each in outcome.groupings]
    return {
        feature.name: max(
            (test.judge(feature, values) for test in tests),
            key=lambda each: (each.leaks, each.nearly_decides, each.score),
        )
        for feature, values in features.items()
    }


def target_leakage(
    judged: Mapping[str, Leakage], outcome: Outcome, keep: Collection[str]
) -> Iterator[Finding]:
    """Raise an error for features that give away the outcome, and warn of those that nearly do.

    One that is listed in `keep` gives only a warning.
    """
    accuracy = {name: f"balanced accuracy {each.score:.1%}" for name, each in judged.items()}
    if leaks := [name for name, each in judged.items() if each.leaks and name not in keep]:
        raise _leak_error(leaks, _tells_the_outcome(accuracy[leaks[0]]))
    if not (named := [name for name, each in judged.items() if each.leaks or each.nearly_decides]):
        return
    what = "the outcome" if outcome.groupings[0].strata.max() < 2 else "a class of the outcome"
    weaker = []
    for rank, name in enumerate(sorted(named, key=lambda name: -judged[name].score)):
        if judged[name].leaks:
            yield _kept_leak(name, _tells_the_outcome(accuracy[name]))
        elif rank == 0 or judged[name].score >= _ACCURACY_THAT_CASTS_DOUBT:
            message = (
                f'"{name}" nearly decides {what} ({accuracy[name]}). '
                "Check that it is known when the prediction is made."
            )
            yield Finding("strong_predictor", name, message, casts_doubt=True)
        else:
            weaker.append(f'"{name}" ({judged[name].score:.1%})')
    if weaker:
        yield Finding(
            "strong_predictor", None, f"Also nearly deciding {what}: {', '.join(weaker)}."
        )


def _tells_the_outcome(evidence: str) -> str:
    return f"alone tells the outcome ({evidence})"


def _leak_error(leaks: list[str], what_it_does: str) -> DataError:
    also = f" The same holds for {quoted(leaks[1:])}." if leaks[1:] else ""
    comment = "A column that gives away the outcome belongs in `keep` only if known before it."
    return DataError(
        f"{quoted(leaks[:1])} {what_it_does}.{also}",
        "drop",
        Fix("drop_leak", "To leave it out", {"drop": leaks}, comment),
        Fix("keep_strong_predictor", "If it is truly known before the outcome", {"keep": leaks}),
    )


def _kept_leak(name: str, what_it_does: str) -> Finding:
    message = f'"{name}" {what_it_does}, and is kept by `keep`.'
    return Finding("leak", name, message, casts_doubt=True)
