"""The data: "Table 1", the features by outcome, and what the checks found."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import combinations_with_replacement

from bench.privacy import FEWEST_PATIENTS, PATIENTS, WITHHELD
from bench.report import withheld, wording
from bench.report.context import SectionContext, needs
from bench.report.document.blocks import Block
from bench.report.document.tables import Numeral
from bench.report.figures import distributions, grids
from bench.report.rows import Row, among, cell, fetch, grouped, values
from bench.warehouse.schema import literal

MOST_PANELS = 12
MOST_LEVELS_DRAWN = 6
MOST_CORRELATED = 16
PREVIEWED = 20

_CELLS = """
cells AS (
    SELECT feature, kind, row_id, group_id, actual, value, level
    FROM feature_values JOIN cohort USING (run_id, dataset, row_id)
    WHERE {data}
)"""
_NUMBERS = f"""
WITH {_CELLS}
SELECT
    feature, actual, count(value) AS n,
    CASE WHEN {PATIENTS} FILTER (value IS NOT NULL) >= {FEWEST_PATIENTS}
    THEN avg(value) END AS mean,
    CASE WHEN mean IS NOT NULL THEN stddev_samp(value) END AS sd
FROM cells WHERE kind = 'number' GROUP BY feature, actual
"""
# A number's levels are the quarters of its ranks, which are named without their limits.
_LEVELS = f"""
WITH {_CELLS}, quartiles AS (
    SELECT feature, quantile_cont(value, [0.25, 0.5, 0.75]) AS cuts
    FROM cells WHERE kind = 'number' GROUP BY feature
), counted AS (
    SELECT feature, kind, actual, count(*) AS n, {PATIENTS} AS patients, CASE kind
        WHEN 'category' THEN level
        WHEN 'binary' THEN format('{{{{:g}}}}', value)
        ELSE 'Q' || 1 + (value > cuts[1])::INT + (value > cuts[2])::INT + (value > cuts[3])::INT
    END AS name
    FROM cells LEFT JOIN quartiles USING (feature)
    GROUP BY feature, kind, actual, name
), merged AS (
    SELECT feature, kind, actual, n, CASE
        WHEN name IS NOT NULL AND {{of_people}} THEN '{WITHHELD}'
        WHEN name IS NULL OR kind = 'number' THEN name
        WHEN sum(patients) OVER (PARTITION BY feature, name) >= {FEWEST_PATIENTS} THEN name
        ELSE '{WITHHELD}'
    END AS level
    FROM counted
)
SELECT feature, kind, level, actual, sum(n)::BIGINT AS n
FROM merged JOIN (SELECT feature, position FROM features WHERE {{data}}) USING (feature)
GROUP BY position, feature, kind, level, actual
ORDER BY position, level = '{WITHHELD}' NULLS LAST, try_cast(level AS DOUBLE), level, actual
"""
# Without a positive class, there are no rows.
_WITH_OUTCOME = f"""
WITH {_CELLS}
SELECT feature, corr(value, (actual = (SELECT positive FROM datasets WHERE {{data}}))::INTEGER) AS r
FROM cells GROUP BY feature HAVING isfinite(r)
"""


@needs("classes")
def cohort(context: SectionContext) -> Iterator[Block]:
    board, data = context.board, context.board.data
    sizes = dict(zip(data.classes, data.class_counts, strict=True))
    of_people = among("feature", context.withheld.people)
    levels = fetch(board.connection, _LEVELS.format(data=board.data_condition, of_people=of_people))
    yield from _table_one(context, levels, sizes)

    by_feature = grouped(levels, "feature")
    features = {name: part for name, part in by_feature.items() if len(grouped(part, "level")) > 1}
    strongest = sorted(features, key=lambda name: -round(_association(features[name], sizes), 9))
    few_levels = [
        name for name in strongest if len(grouped(features[name], "level")) <= MOST_LEVELS_DRAWN
    ]
    drawn = [
        Row(feature=name, level=r.level or "gap", actual=r.actual, share=r.n / sizes[r.actual])
        for name in few_levels[:MOST_PANELS]
        for r in features[name]
    ]
    caption = "The features that differ most by outcome, as shares of each class."
    shown = values(drawn, "level")
    caption += " Q1 to Q4 are a number's quarters, from the lowest." * ("Q1" in shown)
    caption += " A gap is a missing value." * ("gap" in shown)
    classes = {actual: f"{data.target} = {actual}" for actual in data.classes}
    yield from context.picture(
        "features", caption, distributions.features_by_outcome, drawn, classes
    )
    numeric = [name for name in strongest if features[name][0].kind != "category"]
    caption = "Correlations of the numeric features that differ most by outcome."
    pairs = _correlations(context, numeric[:MOST_CORRELATED])
    yield from context.picture("correlations", caption, grids.correlations, pairs)


def findings(context: SectionContext) -> Iterator[Block]:
    columns = {
        "Check": cell("kind", lambda kind: kind.replace("_", " ")),
        "Finding": cell("message"),
    }
    rows = withheld.findings(context.board)
    yield from context.listing("findings", "What the data checks found.", rows, columns)


def _table_one(context: SectionContext, levels: list[Row], sizes: dict[str, int]) -> list[Block]:
    board = context.board
    query = _NUMBERS.format(data=board.data_condition)
    numbers = grouped(fetch(board.connection, query), "feature")
    query = _WITH_OUTCOME.format(data=board.data_condition)
    r = {row.feature: row.r for row in fetch(board.connection, query)}
    rows = []
    for feature, part in grouped(levels, "feature").items():
        by_level = grouped(part, "level")
        missing = sum(values(by_level.pop(None, []), "n"))
        lines: dict[str | None, list[Row]] = by_level
        if part[0].kind == "number" and WITHHELD not in by_level:
            lines = {None: numbers[feature]}
        elif part[0].kind == "binary" and WITHHELD not in by_level:
            lines = dict(list(by_level.items())[-1:])
        for level, found in lines.items():
            row = Row(feature=feature, level=level, missing=missing, r=r.get(feature))
            for actual in sizes:
                known = sum(
                    each.n for each in part if each.actual == actual and each.level is not None
                )
                mine = next((each for each in found if each.actual == actual), Row(n=0))
                vars(row).update({
                    f"n_{actual}": mine.n,
                    f"share_{actual}": mine.n / known if known and level is not None else None,
                    f"mean_{actual}": getattr(mine, "mean", None),
                    f"sd_{actual}": getattr(mine, "sd", None),
                })  # fmt: skip
            rows.append(row)
    columns: dict[str, Callable[[Row], object]] = {
        "Feature": lambda row: row.feature if row.level is None else f"{row.feature} = {row.level}"
    }
    columns |= {f"{name} (n = {size:,})": partial(_summary, name) for name, size in sizes.items()}
    columns["Missing"] = cell("missing", wording.count)
    caption = f"The cohort by {board.data.target}: mean (SD), or count (share of the known values)."
    if r:
        columns["r"] = cell("r", wording.signed)
        caption += f" r is the correlation with {board.data.target} = {board.data.positive}."
    if any(row.level == WITHHELD for row in rows):
        caption += (
            f" People's names, and values that under {FEWEST_PATIENTS} patients have, "
            f"are merged as {WITHHELD}."
        )
    return context.listing("cohort", caption, rows, columns, rows[:PREVIEWED], whole=True)


def _summary(actual: str, row: Row) -> Numeral:
    n, share, mean, sd = (getattr(row, f"{name}_{actual}") for name in ("n", "share", "mean", "sd"))
    if row.level is not None:
        return Numeral(f"{n:,} ({wording.percent(share)})")
    text = f"{wording.measure(mean)} ({wording.measure(sd)})"
    return wording.NO_VALUE if mean is None else Numeral(text)


def _association(counts: list[Row], sizes: dict[str, int]) -> float:
    """Return Pearson's chi-square of a feature and the outcome, less its degrees of freedom."""
    levels, total = grouped(counts, "level"), sum(sizes.values())
    ratios = (
        row.n**2 / (sum(values(level, "n")) * sizes[row.actual])
        for level in levels.values()
        for row in level
    )
    return float(total * (sum(ratios) - 1) - (len(levels) - 1) * (len(sizes) - 1))


def _correlations(context: SectionContext, features: list[str]) -> list[Row]:
    if len(features) < 2:
        return []
    board = context.board
    terms = {name: f"max(value) FILTER (feature = {literal(name)})" for name in features}
    if board.data.positive is not None:
        outcome = f"{board.data.target} = {board.data.positive}"
        terms[outcome] = f"max((actual = {literal(board.data.positive)})::INTEGER)"
    names = list(terms)
    pairs = list(combinations_with_replacement(range(len(names)), 2))
    (found,) = fetch(
        board.connection,
        f"""WITH {_CELLS.format(data=board.data_condition)}
        SELECT [{", ".join(f"corr(c{a}, c{b})" for a, b in pairs)}] AS r FROM (
            SELECT {", ".join(f"{term} AS c{index}" for index, term in enumerate(terms.values()))}
            FROM cells WHERE {among("feature", features)} GROUP BY row_id
        )""",
    )
    return [
        Row(a=names[first], b=names[second], correlation=r)
        for (a, b), r in zip(pairs, found.r, strict=True)
        for first, second in ((a, b), (b, a))
    ]
