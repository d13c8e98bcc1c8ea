"""Which patients the configs get wrong, in groups."""

from collections.abc import Iterator

from bench.errors import counted
from bench.privacy import FEWEST_PATIENTS, PATIENTS
from bench.report import wording
from bench.report.context import SectionContext, needs
from bench.report.document.blocks import Block, Paragraph
from bench.report.rows import among, cell, fetch

MOST_FEATURES = 15
KINDS = ("True positives", "Missed", "False alarms", "True negatives")

_PROFILES = f"""
WITH called AS (
    SELECT row_id, CASE
        WHEN actual = d.positive AND predicted = actual THEN 0
        WHEN actual = d.positive THEN 1
        WHEN predicted <> actual THEN 2
        ELSE 3
    END AS outcome
    FROM predictions JOIN datasets d USING (run_id, dataset) WHERE {{config}}
), cells AS (
    SELECT
        feature, value, outcome, row_id, group_id, coalesce(weight, 1) AS weight,
        stddev_samp(value) OVER (PARTITION BY feature) AS spread
    FROM feature_values JOIN cohort USING (run_id, dataset, row_id) JOIN called USING (row_id)
    WHERE {{data}} AND value IS NOT NULL
), means AS (
    SELECT feature, outcome, sum(weight * value) / sum(weight) AS mean, any_value(spread) AS spread
    FROM cells
    GROUP BY feature, outcome
    -- A class's mean is in Table 1, so one of its two cells would give the other away.
    QUALIFY min({PATIENTS}) OVER (PARTITION BY feature, outcome // 2) >= {FEWEST_PATIENTS}
)
SELECT
    feature, max(mean) FILTER (outcome = 0) AS true_positives,
    max(mean) FILTER (outcome = 1) AS missed, max(mean) FILTER (outcome = 2) AS false_alarms,
    max(mean) FILTER (outcome = 3) AS true_negatives
FROM means
GROUP BY feature
HAVING coalesce(missed, false_alarms) IS NOT NULL
ORDER BY round(
    greatest(abs(missed - true_positives), abs(false_alarms - true_negatives))
        / nullif(max(spread), 0), 9
) DESC NULLS LAST, feature
LIMIT {MOST_FEATURES}
"""


@needs("calls")
def errors(context: SectionContext) -> Iterator[Block]:
    board = context.board
    if not context.subject:
        return
    classes = board.rows(
        "hard_patients",
        "actual, count(*) AS patients, count(*) FILTER (share_wrong > 0.5) AS hard",
        then="GROUP BY actual ORDER BY actual",
    )
    shares = "; ".join(
        f"{row.hard:,} of the {row.patients:,} in class {row.actual}" for row in classes
    )
    yield Paragraph(
        f"Most configs get the same {counted(sum(row.hard for row in classes), 'test row')} "
        f"wrong: {shares}."
    )
    for close_up in context.close_ups:
        yield from _profiles(close_up)


@needs("positive")
def _profiles(context: SectionContext) -> Iterator[Block]:
    board = context.board
    config = f"{board.condition} AND {among('config', context.subject)}"
    rows = fetch(board.connection, _PROFILES.format(config=config, data=board.data_condition))
    rows = [row for row in rows if row.feature not in context.withheld.people]
    columns = {kind: cell(kind.lower().replace(" ", "_"), wording.measure) for kind in KINDS}
    caption = (
        f"Mean feature values by what {context.subject[0]} did, for the features on which its "
        f"errors stand out most. A class with a mean of under {FEWEST_PATIENTS} patients "
        "is left out."
    )
    yield from context.listing("errors", caption, rows, {"Feature": cell("feature"), **columns})
