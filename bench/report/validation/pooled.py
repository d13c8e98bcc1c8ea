"""The report of a meta-analysis of several hospitals' validations."""

import json
from collections.abc import Iterator
from dataclasses import asdict
from functools import partial
from importlib.metadata import version
from pathlib import Path

from bench.errors import BenchError
from bench.metrics import LATER, metrics_of
from bench.report import ranking, wording
from bench.report.document.blocks import (
    Block,
    Heading,
    Listing,
    Picture,
    References,
    paragraph,
    section,
)
from bench.report.document.draft import Draft
from bench.report.figures.pooled import forest
from bench.report.literature import CITE
from bench.report.naming import numbers
from bench.report.naming.grammar import opening, spelled
from bench.report.rows import Row, cell, with_columns
from bench.report.validation.facts import (
    MAIN,
    method_name,
    metric_title,
    scores_in_words,
    shown_metrics,
)
from bench.report.validation.pooled_facts import Pooled
from bench.report.validation.summary import FILE_NAME as OF_A_HOSPITAL

FILE_NAME = "pooled.json"
_FEW_HOSPITALS = 5


def write_pooled(pooled: Pooled, folder: Path) -> None:
    """Write the report, its forest plots and the unrounded results to a folder."""
    if (folder / OF_A_HOSPITAL).exists():
        raise BenchError(f"{folder} holds a hospital's validation. Give --out another folder.")
    content = {
        "model": pooled.first.model,
        "hospitals": list(pooled.hospitals),
        "scores": {name: asdict(score) for name, score in sorted(pooled.scores.items())},
    }
    with Draft() as draft:
        draft.add(_blocks(pooled), "README.md", "index.html", "manuscript.docx")
        draft.save(folder, (FILE_NAME, json.dumps(content, indent=1, ensure_ascii=False).encode()))


def _blocks(pooled: Pooled) -> Iterator[Block]:
    first, hospitals = pooled.first, spelled(len(pooled.hospitals), "hospital")
    yield Heading(1, f"External validation of a model for {first.predicted} at {hospitals}")
    yield paragraph(
        f"We pooled the external validations of an existing model for {first.predicted} at "
        f"{hospitals}, with {pooled.size}.",
        f"At a typical hospital, the model had {scores_in_words(first, pooled.scores)}.",
        _range(pooled),
        *pooled.remarks,
    )
    yield from section(2, "Methods", [_methods(pooled)])
    yield from section(2, "Results", _results(pooled))
    yield from (Heading(2, "References"), References())


def _range(pooled: Pooled) -> str:
    score = pooled.scores.get(MAIN[pooled.first.outcome][0])
    if not score or score.prediction_low is None or score.prediction_high is None:
        return ""
    digits = numbers.decimals(score.estimate, score.prediction_low, score.prediction_high)
    low, high = (numbers.number(x, digits) for x in (score.prediction_low, score.prediction_high))
    title = metric_title(pooled.first, score.metric)
    return f"At a new hospital, its {title} is expected to lie between {low} and {high}."


def _methods(pooled: Pooled) -> Block:
    return paragraph(
        f"Each hospital tested the same model (identifier {pooled.first.model[:12]}), unchanged, "
        "on its own patients, and shared only the estimates and their standard errors.",
        "We pooled each measure by a random-effects model, with DerSimonian and Laird's variance "
        f"between hospitals {CITE['dersimonian']}.",
        "The AUC and other bounded measures were pooled as logits, the ratio of observed to "
        "expected events (O/E) and other positive measures as logarithms, and the rest on their "
        "own scale.",
        "The 95% confidence intervals (CIs) are Hartung and Knapp's, and never narrower than the "
        "plain t interval.",
        "The range at a new hospital is a 95% prediction interval, from the t distribution with "
        "two degrees of freedom fewer than there were hospitals.",
        "I² is the share of the variation between hospitals that chance does not explain.",
        f"We used foldbench {version('foldbench')}.",
    )


def _results(pooled: Pooled) -> Iterator[Block]:
    rows, columns = pooled.table()
    each, figures = _hospitals(pooled), [*_forests(pooled)]
    table = Listing("pooled", "Performance pooled over the hospitals.", rows, columns, rows)
    plots = "".join(f" and {figure.ref}" for figure in figures)
    yield paragraph(
        f"Each hospital's results are in {each.ref}{plots}, and their summary in {table.ref}.",
        "With so few hospitals, the variation between them is poorly known, and the intervals "
        "are wide."
        if len(pooled.hospitals) < _FEW_HOSPITALS
        else "",
    )
    yield each
    yield table
    yield from figures


def _scores(pooled: Pooled, names: list[str]) -> list[Row]:
    return [
        Row(hospital=hospital, metric=name, estimate=s.estimate, ci_low=s.ci_low, ci_high=s.ci_high)
        for hospital, summary in pooled.hospitals.items()
        for name in names
        if (s := summary.scores.get(name))
    ]


def _hospitals(pooled: Pooled) -> Listing:
    first = pooled.first
    main = [name for name in MAIN[first.outcome] if name != "brier"]
    scores = {row.hospital: row for row in ranking.side_by_side(_scores(pooled, main), "hospital")}
    empty = dict.fromkeys(f"{name}{end}" for name in main for end in ("", "_low", "_high"))
    rows = [
        Row(
            **{"hospital": name, "patients": each.patients, "events": each.events}
            | empty
            | vars(scores.get(name, Row())),
            recommended=each.recommended and opening(method_name(each, each.recommended)),
        )
        for name, each in pooled.hospitals.items()
    ]
    columns = {"Hospital": cell("hospital"), "Patients": cell("patients", wording.count)}
    columns |= {} if first.events is None else {"Events": cell("events", wording.count)}
    columns |= {opening(metric_title(first, name)): ranking.limits_cell(name) for name in main}
    columns["Recommended"] = cell("recommended", lambda text: text or wording.NO_VALUE)
    at = "".join(f" at {time}" for time in [*first.horizons][:1])
    return Listing(
        "hospitals", f"Performance{at} at each hospital, with 95% CIs.", rows, columns, rows
    )


def _forests(pooled: Pooled) -> Iterator[Picture]:
    """Yield a forest plot of the main metrics, at each horizon."""
    first, metrics = pooled.first, metrics_of(pooled.first.outcome)
    main = [name for name in MAIN[first.outcome] if name != "brier"]
    by_time: dict[str, list[Row]] = {}
    for name in shown_metrics(first, pooled.scores):
        base, _, time = name.partition(LATER)
        if base in main:
            best, title = metrics[base].best, opening(metric_title(first, name, with_horizon=True))
            ideal = None if isinstance(best, str) else best
            facts = {"title": title, "ideal": ideal, "is_ratio": metrics[base].is_ratio}
            by_time.setdefault(time, []).append(with_columns(pooled.scores[name], **facts))
    caption = (
        "Forest plot of the model's performance. Lines are 95% CIs, and the diamond is the pooled "
        "estimate with its CI."
    )
    if len(pooled.hospitals) > 2:
        caption += " The bar below it is the 95% prediction interval for a new hospital."
    for position, summaries in enumerate(by_time.values()):
        rows = _scores(pooled, [summary.metric for summary in summaries])
        name = f"forest-{position + 1}" if position else "forest"
        yield Picture(name, caption, partial(forest, rows, summaries))
