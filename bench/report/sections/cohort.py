"""The data: "Table 1", the features by outcome, and what the checks found."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property, partial
from itertools import combinations_with_replacement

from bench.privacy import FEWEST_PATIENTS, WITHHELD
from bench.report import withheld, wording
from bench.report.characteristics import (
    MISSING,
    Cell,
    Column,
    Line,
    characteristics,
    difference,
    quarters,
)
from bench.report.cohorts import Cohorts
from bench.report.context import SectionContext
from bench.report.document.blocks import Block, Listing
from bench.report.document.tables import Indented, Numeral
from bench.report.figures import distributions, grids
from bench.report.rows import Row, among, cell, fetch, grouped, values
from bench.warehouse.schema import literal

MOST_PANELS = 12
MOST_LEVELS_DRAWN = 6
MOST_CORRELATED = 16
# Of the short report's table. The supplement has the rest.
MOST_FEATURES, MOST_LEVELS, MOST_STRATA = 30, 12, 3
LONGEST_TABLE = 100  # Features. The rest of a wide data set's are only in its CSV file.
HIDDEN = Numeral("†")
_SUMMARIES = {
    "median (IQR)": "medians (interquartile ranges)",
    "mean (SD)": "means (standard deviations)",
    "n (%)": "counts (% of the column)",
}
_STATISTICS = ("n", "share", "mean", "sd", "q1", "median", "q3", "under", "at_most")


class TableOne:
    """A data set's characteristics, as tables and figures."""

    def __init__(self, context: SectionContext, cohorts: Cohorts) -> None:
        self.context, self.cohorts, self.data = context, cohorts, context.board.data
        board = context.board
        query = f"SELECT smallest_cell AS n FROM _runs WHERE run_id = {board.run_id}"
        stated = fetch(board.connection, query)[0].n
        self.smallest: int = FEWEST_PATIENTS if stated is None else stated
        query = f"FROM features WHERE {board.data_condition} ORDER BY position"
        self.labels = {r.feature: r.label or r.feature for r in fetch(board.connection, query)}

    @cached_property
    def lines(self) -> dict[str | None, list[Line]]:
        found = characteristics(self.cohorts, self.context.withheld, self.smallest)
        return {name: found[name] for name in [None, *self.labels] if name in found}

    @cached_property
    def strongest(self) -> list[str]:
        """Return the features, those that differ most by outcome first."""
        strata = self._strata(0)

        def strength(name: str) -> float:
            return round(difference(_known(self.lines[name]), strata) or 0, 9)

        return sorted(self.labels, key=strength, reverse=True)

    @cached_property
    def main(self) -> Listing:
        """Return the short report's table, which is the supplement's first where all of it fits."""
        few = [name for name in self.strongest if len(self.lines[name]) <= MOST_LEVELS]
        by_outcome = len(self._strata(0)) <= MOST_STRATA
        if len(few[:MOST_FEATURES]) == len(self.labels) and by_outcome:
            return self.whole
        table = self._table("table-1", few[:MOST_FEATURES], 0, by_outcome)
        rest = f" It has the {len(few[:MOST_FEATURES])} features that differ most by outcome."
        rest *= len(few) > MOST_FEATURES
        return replace(table, caption=f"{table.caption}{rest} {self.whole.ref} is complete.")

    @cached_property
    def whole(self) -> Listing:
        return self._table("cohort", list(self.labels), 0)

    def blocks(self) -> Iterator[Block]:
        yield self.whole
        if len(self.cohorts.each) > 1:
            yield self._table("second-cohort", list(self.labels), 1)
        yield from self._by_outcome()
        caption = "Correlations of the numeric features that differ most by outcome."
        yield from self.context.picture(
            "correlations", caption, grids.correlations, self._correlations()
        )

    def _strata(self, part: int) -> list[Column]:
        return [(part, name) for name, size in self.cohorts.each[part].strata.items() if size]

    def _table(self, name: str, features: list[str], part: int, by_outcome: bool = True) -> Listing:
        """Return one cohort by outcome, and after the first cohort the second as a whole."""
        cohorts, strata = self.cohorts, self._strata(part) * by_outcome
        own = cohorts.each[part]
        headings = {(part, None): f"{own.name} (n = {own.rows:,})"} | {
            (part, s): f"{cohorts.stratum_name(s)} (n = {own.strata[s]:,})" for _, s in strata if s
        }
        differences = {"smd": strata} if by_outcome else {}
        columns: dict[str, Callable[[Row], object]] = {"Characteristic": self._name}
        columns |= {heading: partial(self._cell, key) for key, heading in headings.items()}
        columns |= {"SMD by outcome": cell("smd", _difference)} if by_outcome else {}
        caption = f"Characteristics of the {self.context.board.unit}s" + ", by outcome" * by_outcome
        if len(cohorts.each) > 1:
            caption = (
                f"Characteristics of the {own.name.lower()} cohort" + " by outcome" * by_outcome
            )
        for other in cohorts.each[part + 1 :]:
            headings[1, None], differences["smd_cohorts"] = "", [(0, None), (1, None)]
            columns[f"{other.name} (n = {other.rows:,})"] = partial(self._cell, (1, None))
            columns["SMD by cohort"] = cell("smd_cohorts", _difference)
            caption += f", and of the {other.name.lower()} cohort"
        wanted = {None, *features}
        chosen = [lines for feature, lines in self.lines.items() if feature in wanted]
        rows = [row for lines in chosen for row in self._rows(lines, list(headings), differences)]
        table = Listing(self.context.file(name), f"{caption}.", rows, columns)
        shown = {None, *features[:LONGEST_TABLE]}
        preview = [row for row in rows if row.feature in shown]
        return replace(table, preview=preview, note=self._note(table, len(strata)))

    def _rows(
        self, lines: list[Line], columns: list[Column], differences: dict[str, list[Column]]
    ) -> Iterator[Row]:
        """Yield a feature's rows. A category's first has only its name."""
        first = lines[0]
        feature = first.feature
        label = self.labels[feature] if feature else self._outcome_label
        place = {"dataset": self.data.dataset, "feature": feature, "label": label}
        is_nested = first.kind == "category" or first.level in (MISSING, WITHHELD)
        is_nested |= any(line.level == WITHHELD for line in lines)
        title = Line(feature, first.kind, None, {column: Cell() for column in columns})
        for line in [title] * (is_nested and first.level is not None) + lines:
            cells = [line.cells[column] for column in columns]
            summary = "n (%)" if line.level else "" if line is title else "median (IQR)"
            if any(each.mean is not None and each.median is None for each in cells):
                summary = "mean (SD)"
            row = place | {"level": line.level, "summary": summary}
            row["is_nested"] = bool(line.level) and (is_nested or line.level == MISSING)
            for column, each in zip(columns, cells, strict=True):
                row |= {_key(column, name): getattr(each, name) for name in _STATISTICS}
            is_level = row["is_nested"] and line.level != MISSING
            compared = _known(lines) if line is title else [] if is_level else [line]
            for name, pair in differences.items():  # The halves of an outcome differ by design.
                gap = difference(compared, pair) if feature or name != "smd" else None
                is_exact = all(each.is_shown(pair) for each in lines if each.level == MISSING)
                row[name] = gap if is_exact or gap is None else round(gap, 2)
            yield Row(**row)

    @property
    def _outcome_label(self) -> str:
        data = self.data
        if data.horizons:
            return f"Observed follow-up ({data.follow_up_label or data.follow_up_column})"
        return str(data.target_label or data.target)

    def _name(self, row: Row) -> str:
        if row.is_nested:
            return Indented("Missing" if row.level == MISSING else row.level)
        if row.level:
            return f"{row.label} = {row.level}"
        return f"{row.label}, mean (SD)" if row.summary == "mean (SD)" else str(row.label)

    def _cell(self, column: Column, row: Row) -> str:
        found = (getattr(row, _key(column, name)) for name in _STATISTICS)
        n, share, mean, sd, q1, median, q3, under, at_most = found
        if not row.summary:
            return ""
        if row.level and n is not None:
            return Numeral(f"{n:,} ({wording.percent(share, 1)})") if n else Numeral("0")
        if row.level:
            return Numeral(f"<{under}" if under else f"≤{at_most:,}" if at_most else HIDDEN)
        if mean is None:
            return wording.NO_VALUE if n == 0 else HIDDEN
        if row.summary == "mean (SD)":
            return Numeral(f"{wording.measure(mean)} ({wording.measure(sd)})")
        low, middle, high = map(wording.observed, (q1, median, q3))
        return Numeral(f"{middle} ({low}{' to ' if q1 < 0 else '–'}{high})")

    def _note(self, table: Listing, strata: int) -> str:
        cells = {each for row in table.shown().rows for each in row[1:]}
        largest = "largest " * (strata > 2)
        of_levels = " (Mahalanobis for categories)" * ("" in values(table.rows, "summary"))
        has_differences = any(heading.startswith("SMD by") for heading in table.columns)
        kinds = [text for key, text in _SUMMARIES.items() if key in values(table.rows, "summary")]
        parts = [
            f"Values are {'unweighted ' * bool(self.data.weighted)}{' or '.join(kinds)}.",
            f"SMD is the {largest}absolute standardised difference of known values{of_levels}."
            * has_differences,
            "Outcomes are as at the end of follow-up." * bool(self.data.horizons),
            "The outcome is cut at its median." * (not self.data.classes),
            f"Counts under {self.smallest}, and figures that would reveal them, are hidden "
            f"({HIDDEN}) or bounded." * any(c.startswith((HIDDEN, "<", "≤")) for c in cells),
            f"{WITHHELD} merges people's names and values that under {FEWEST_PATIENTS} patients "
            "have." * (WITHHELD in values(table.rows, "level")),
        ]
        return " ".join(filter(None, parts))

    def _by_outcome(self) -> list[Block]:
        strata = self._strata(0)
        shares: dict[str, list[Row]] = {}
        for name in self.strongest:
            lines = _known(self.lines[name])
            known = [line for line in lines if line.is_shown(strata)]
            if known and len(lines) <= MOST_LEVELS_DRAWN and len(shares) < MOST_PANELS:
                shares[name] = [
                    Row(feature=name, level=line.level, actual=s[1], share=line.cells[s].share)
                    for line in known
                    for s in strata
                ]
        numbers = [name for name, rows in shares.items() if rows[0].level is None]
        shares |= grouped(list(quarters(self.cohorts, numbers)), "feature")
        caption = "The features that differ most by outcome, as shares of each outcome"
        caption += f"{f' in the {self.cohorts.each[0].name.lower()} cohort' * self._has_two}."
        caption += " Q1 to Q4 are a number's quarters, from the lowest." * bool(numbers)
        names = {s: self.cohorts.stratum_name(s) for _, s in strata if s}
        drawn = [row for rows in shares.values() for row in rows]
        return self.context.picture(
            "features", caption, distributions.features_by_outcome, drawn, names
        )

    @property
    def _has_two(self) -> bool:
        return len(self.cohorts.each) > 1

    def _correlations(self) -> list[Row]:
        """Return them for the first cohort. Those of a binary feature could give hidden counts."""
        board, strata = self.context.board, self._strata(0)
        firsts = (self.lines[name][0] for name in self.strongest)
        features = [
            str(line.feature)
            for line in firsts
            if line.kind != "category" and line.level not in (MISSING, WITHHELD)
            if line.is_shown(strata)
        ][:MOST_CORRELATED]
        if len(features) < 2:
            return []
        terms = {name: f"max(value) FILTER (feature = {literal(name)})" for name in features}
        if (positive := self.data.positive) is not None:
            outcome = self.cohorts.stratum_name(positive)
            terms[outcome] = f"max((actual = {literal(positive)})::INTEGER)"
        names = list(terms)
        pairs = list(combinations_with_replacement(range(len(names)), 2))
        (found,) = fetch(
            board.connection,
            f"""SELECT [{", ".join(f"corr(c{a}, c{b})" for a, b in pairs)}] AS r FROM (
                SELECT {", ".join(f"{term} AS c{k}" for k, term in enumerate(terms.values()))}
                FROM (FROM feature_values WHERE {board.data_condition})
                JOIN ({self.cohorts.members}) USING (row_id)
                WHERE part = 0 AND {among("feature", features)} GROUP BY row_id
            )""",
        )
        return [
            Row(a=names[first], b=names[second], correlation=r)
            for (a, b), r in zip(pairs, found.r, strict=True)
            for first, second in ((a, b), (b, a))
        ]


def _known(lines: list[Line]) -> list[Line]:
    return [line for line in lines if line.level != MISSING]


def _key(column: Column, statistic: str) -> str:
    """Return a column of the CSV file, such as mean, mean_yes or second_mean."""
    part, stratum = column
    return "second_" * part + statistic + ("" if stratum is None else f"_{stratum}")


def _difference(value: float | None) -> str:
    return "" if value is None else wording.number(value, 2)


def findings(context: SectionContext) -> Iterator[Block]:
    columns = {
        "Check": cell("kind", lambda kind: kind.replace("_", " ")),
        "Finding": cell("message"),
    }
    rows = withheld.findings(context.board)
    yield from context.listing("findings", "What the data checks found.", rows, columns)
