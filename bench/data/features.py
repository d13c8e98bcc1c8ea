"""Which columns are features, and their values."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from bench.arrays import Floats, Ints
from bench.data.checks.duplicates import straddling
from bench.data.checks.leakage import SUSPICIOUS, Giveaway
from bench.data.checks.screening import MOST_LEVELS, Verdict, names_people, people_in, screen
from bench.data.columns.coding import labels_of
from bench.data.columns.column import Column
from bench.data.columns.sheet import Sheet
from bench.data.columns.values import cell_findings, encode, external_column
from bench.data.faults import DataError, quoted
from bench.data.table import Feature, Finding
from bench.suite.dataset import Dataset

_REASONS: dict[Verdict, str] = {
    "empty": "empty",
    "identifier": "an identifier",
    "patient": "an identifier",
    "date": "a date",
    "free_text": "free text",
    "many_categories": f"text with over {MOST_LEVELS} values",
    "other": "neither numbers nor text",
}


@dataclass
class Choice:
    features: list[Feature] = field(default_factory=list)
    columns: list[Floats] = field(default_factory=list)
    left_out: dict[str, str] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)
    people: Ints | None = None  # Groups that an identifier's stem shows.


def choose_features(
    sheets: Sequence[Sheet],
    spec: Dataset,
    roles: Mapping[str, str],
    labels: Ints,
    groups: Ints | None,
) -> Choice:
    """Only the main file's rows are judged. `roles` maps columns to the keys that name them."""
    main = sheets[0]
    labels = labels[: len(main.row_ids)]
    keep = {main.find(name, "keep") for name in spec.keep}
    categorical = {main.find(name, "categorical") for name in spec.categorical}
    choice = Choice(left_out=_ruled_out(main, spec, roles, keep))
    giveaway = Giveaway(labels, len(main.names))
    for name in main.names:
        if name in choice.left_out or roles.get(name) == "target":
            main.release(name)
            continue
        column = main[name]
        main.release(name)
        verdict = screen(name, column)
        ungrouped = groups is None and choice.people is None
        if verdict is None and ungrouped and names_people(column, labels):
            verdict = "patient"
        if verdict in ("free_text", "many_categories") and name in categorical:
            verdict = None
        if verdict and (name not in keep or verdict in ("empty", "other")):
            _leave_out(choice, name, column, verdict, labels, groups)
            continue
        if verdict in ("identifier", "patient"):
            message = f'"{name}" looks like an identifier, and is a feature because of `keep`.'
            choice.findings.append(Finding("identifier", name, message, casts_doubt=True))
        by_file = name in main.cells.categorical and name not in main.sources
        is_category = name in categorical or by_file or (column.kind == "text" and not column.fault)
        parts = [column, *(external_column(sheet, name, is_category) for sheet in sheets[1:])]
        feature, values = encode(name, parts, is_category)
        choice.features.append(feature)
        choice.columns.append(values)
        choice.findings += cell_findings(name, parts)
        choice.findings += _leak_findings(name, *giveaway.judge(feature, values), name in keep)
    if not choice.features:
        raise DataError(
            "no column is left as a feature. Check `drop`, or name some in `keep`.", "keep"
        )
    return choice


def _ruled_out(
    main: Sheet, spec: Dataset, roles: Mapping[str, str], keep: set[str]
) -> dict[str, str]:
    target = next(name for name, key in roles.items() if key == "target")
    behind = main.sources.get(target, set()) - {target}
    reasons = {main.find(name, "drop"): "dropped" for name in spec.drop}
    reasons |= dict.fromkeys(sorted(behind), "the target is derived from it")
    reasons |= {name: f"the {key.removesuffix('_column')} column" for name, key in roles.items()}
    for name in sorted(keep & reasons.keys()):
        raise DataError(
            f'"{name}" cannot be a feature ({reasons[name]}). Remove it from `keep`.', "keep"
        )
    del reasons[target]
    for name, sources in main.sources.items():
        if name != target and name not in keep and sources & {target, *behind}:
            reasons.setdefault(name, "derived from the target or its sources")
    return reasons


def _leave_out(
    choice: Choice, name: str, column: Column, verdict: Verdict, labels: Ints, groups: Ints | None
) -> None:
    if verdict == "patient":
        _refuse_unless_grouped(name, column, groups)
    choice.left_out[name] = _REASONS[verdict]
    kind = "identifier" if verdict == "patient" else verdict
    cure = "" if verdict in ("empty", "other") else " `keep` makes it a feature."
    choice.findings.append(
        Finding(kind, name, f'"{name}" is left out: it is {_REASONS[verdict]}.{cure}')
    )
    if verdict == "identifier" and groups is None and choice.people is None:
        choice.people = people_in(column, labels)
        if choice.people is not None:
            message = (
                f'Without its last number, "{name}" names {choice.people.max() + 1:,} people, each '
                f'with one outcome. Their rows stay in one fold. Set `group`, or drop "{name}", '
                "to split otherwise."
            )
            choice.findings.append(Finding("group", name, message))


def _refuse_unless_grouped(name: str, column: Column, groups: Ints | None) -> None:
    present = column.values.is_not_null().to_numpy()
    people = labels_of(column.rows(present))
    if groups is not None and not straddling(people.codes, groups[: len(present)][present]):
        return
    raise DataError(
        f'"{name}" looks like a patient identifier, and it repeats: {len(people.names):,} values '
        f"in {len(people.codes):,} rows. A patient in both training and test rows flatters every "
        f'score. Set group = "{name}", or add it to `drop` if the rows are independent, '
        "or to `keep` if it is a measurement.",
        "group",
        cure=name if groups is None and present.all() else None,
    )


def _leak_findings(name: str, score: float, leaks: bool, kept: bool) -> list[Finding]:
    told = f"{quoted([name])} alone tells the outcome (balanced accuracy {score:.1%})."
    if leaks and not kept:
        raise DataError(
            f"{told} Add it to `drop`, or to `keep` if it is truly known before the outcome.",
            "drop",
            cure=[name],
        )
    if leaks:
        return [Finding("leak", name, f"{told} It is a feature because of `keep`.", True)]
    if score >= SUSPICIOUS:
        return [
            Finding("strong_predictor", name, f"{told} Check that it is known beforehand.", True)
        ]
    return []
