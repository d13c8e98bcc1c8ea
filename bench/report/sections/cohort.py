"""The data: "Table 1", the features by outcome, and what the checks found."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property, partial

from bench.privacy import MIN_PATIENTS, WITHHELD
from bench.report import wording
from bench.report.characteristics import (
    Cell,
    Column,
    Line,
    characteristics,
    difference,
)
from bench.report.context import SectionContext
from bench.report.document.blocks import Block, Listing
from bench.report.document.tables import Indented, Numeral
from bench.report.figures import distributions, grids
from bench.report.naming.grammar import opening
from bench.report.rows import Row, cell, grouped, values
from bench.results.characteristics import (
    MISSING,
    Correlation,
    LevelShare,
    read_correlations,
    read_quarter_shares,
)
from bench.results.cohorts import Cohorts
from bench.results.data import read_features, read_smallest_cell
from bench.results.withheld import read_findings, read_withheld

MAX_PANELS = 12
MAX_LEVELS_DRAWN = 6
MAX_CORRELATED = 16
# Of the short report's table. The supplement has the rest.
MAX_FEATURES, MAX_LEVELS, MAX_STRATA = 30, 12, 3
MAX_TABLE_FEATURES = 100  # Features. The rest of a wide data set's are only in its CSV file.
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
        self.smallest = read_smallest_cell(context.board)
        self.names = context.names
        self.labels = {
            f.feature: self.names.heading(f.feature) for f in read_features(context.board)
        }

    @cached_property
    def lines(self) -> dict[str | None, list[Line]]:
        found = characteristics(self.cohorts, read_withheld(self.context.board), self.smallest)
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
        """Return Table 1 for the short report: the whole table if it fits, or else an extract."""
        few = [name for name in self.strongest if len(self.lines[name]) <= MAX_LEVELS]
        by_outcome = len(self._strata(0)) <= MAX_STRATA
        if len(few[:MAX_FEATURES]) == len(self.labels) and by_outcome:
            return self.whole
        table = self._table("table-1", few[:MAX_FEATURES], 0, by_outcome)
        caption = table.caption
        if len(few) > MAX_FEATURES:
            caption += f" It has the {MAX_FEATURES} predictors that differ most by outcome."
        return replace(table, caption=f"{caption} {self.whole.ref} is complete.")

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
        """Return a table of the features in cohort number `part`, overall and by outcome.

        The first cohort's table also has a column for any external or later cohort.
        """
        cohorts, strata = self.cohorts, self._strata(part) if by_outcome else []
        own = cohorts.each[part]
        headings = {(part, None): f"{own.name} (n = {own.rows:,})"} | {
            (part, s): f"{self.names.stratum(s)} (n = {own.strata[s]:,})" for _, s in strata if s
        }
        differences = {"smd": strata} if by_outcome else {}
        columns: dict[str, Callable[[Row], object]] = {"Characteristic": self._name}
        columns |= {heading: partial(self._cell, key) for key, heading in headings.items()}
        columns |= {"SMD by outcome": cell("smd", _difference)} if by_outcome else {}
        if len(cohorts.each) > 1:
            caption, by = f"Characteristics of the {own.name.lower()} cohort", " by outcome"
        else:
            caption, by = f"Characteristics of the {self.context.people}", ", by outcome"
        if self.data.predicts_values:
            by = f", overall and in the lower and upper halves of {self.names.outcome}"
        caption += by if by_outcome else ""
        for other in cohorts.each[part + 1 :]:
            headings[1, None], differences["smd_cohorts"] = "", [(0, None), (1, None)]
            columns[f"{other.name} (n = {other.rows:,})"] = partial(self._cell, (1, None))
            columns["SMD by cohort"] = cell("smd_cohorts", _difference)
            caption += f", and of the {other.name.lower()} cohort"
        wanted = {None, *features}
        chosen = [lines for feature, lines in self.lines.items() if feature in wanted]
        rows = [row for lines in chosen for row in self._rows(lines, list(headings), differences)]
        table = Listing(self.context.file(name), f"{caption}.", rows, columns)
        shown = {None, *features[:MAX_TABLE_FEATURES]}
        preview = [row for row in rows if row.feature in shown]
        return replace(table, preview=preview, note=self._note(table, len(strata)))

    def _rows(
        self, lines: list[Line], columns: list[Column], differences: dict[str, list[Column]]
    ) -> Iterator[Row]:
        """Yield one feature's rows of the table.

        A category starts with a row for its name alone.
        """
        first = lines[0]
        feature = first.feature
        label = self.labels[feature] if feature else self._outcome_label
        place = {"dataset": self.data.dataset, "feature": feature, "label": label}
        is_nested = first.kind == "category" or first.level in (MISSING, WITHHELD)
        is_nested |= any(line.level == WITHHELD for line in lines)
        title = Line(feature, first.kind, None, {column: Cell() for column in columns})
        for line in [title, *lines] if is_nested and first.level is not None else lines:
            cells = [line.cells[column] for column in columns]
            summary = "n (%)" if line.level else "" if line is title else "median (IQR)"
            if any(each.mean is not None and each.median is None for each in cells):
                summary = "mean (SD)"
            row: dict[str, object] = {**place, "level": line.level, "summary": summary}
            row["is_nested"] = bool(line.level) and (is_nested or line.level == MISSING)
            for column, each in zip(columns, cells, strict=True):
                row |= {_key(column, name): getattr(each, name) for name in _STATISTICS}
            is_level = row["is_nested"] and line.level != MISSING
            compared = _known(lines) if line is title else [] if is_level else [line]
            for name, pair in differences.items():  # The halves of an outcome differ by design.
                smd = difference(compared, pair) if feature or name != "smd" else None
                is_exact = all(each.is_shown(pair) for each in lines if each.level == MISSING)
                row[name] = smd if is_exact or smd is None else round(smd, 2)
            yield Row(**row)

    @property
    def _outcome_label(self) -> str:
        data = self.data
        if data.has_horizon:
            unit = self.names.time_unit
            return f"Time observed, {unit}s" if unit else "Time observed"
        return self.names.heading(data.target)

    def _name(self, row: Row) -> str:
        if row.is_nested:
            return Indented(
                "Missing" if row.level == MISSING else self.names.level(row.feature, row.level)
            )
        if row.level:
            return opening(self.names.having(row.feature or self.data.target, row.level))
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
        largest = " (by outcome, the largest between any pair of groups)" if strata > 2 else ""
        has_differences = any(heading.startswith("SMD by") for heading in table.columns)
        kinds = [text for key, text in _SUMMARIES.items() if key in values(table.rows, "summary")]
        parts = [
            f"Values are {'unweighted ' if self.data.weighted else ''}{' or '.join(kinds)}.",
            f"SMD, absolute standardised mean difference{largest}." if has_differences else "",
            "Outcomes are those at the end of follow-up." if self.data.has_horizon else "",
            "The outcome is split at its median." if self.data.predicts_values else "",
            f"Counts under {self.smallest}, and figures that would reveal them, are hidden "
            f"({HIDDEN}) or bounded."
            if any(c.startswith((HIDDEN, "<", "≤")) for c in cells)
            else "",
            f"{WITHHELD} merges people's names and values that under {MIN_PATIENTS} "
            f"{self.context.board.person}s have."
            if WITHHELD in values(table.rows, "level")
            else "",
        ]
        return " ".join(filter(None, parts))

    def _by_outcome(self) -> list[Block]:
        strata = self._strata(0)
        shares: dict[str, list[LevelShare]] = {}
        for name in self.strongest:
            lines = _known(self.lines[name])
            known = [line for line in lines if line.is_shown(strata)]
            if known and len(lines) <= MAX_LEVELS_DRAWN and len(shares) < MAX_PANELS:
                shares[name] = [
                    LevelShare(name, line.level, s[1], line.cells[s].share)
                    for line in known
                    for s in strata
                ]
        numbers = [name for name, rows in shares.items() if rows[0].level is None]
        shares |= grouped(read_quarter_shares(self.cohorts, numbers), "feature")
        caption = "The features that differ most by outcome, as shares of each outcome"
        if len(self.cohorts.each) > 1:
            caption += f" in the {self.cohorts.each[0].name.lower()} cohort"
        caption += "."
        if numbers:
            caption += " Q1 to Q4 are a number's quarters, from the lowest."
        names = {s: self.names.stratum(s) for _, s in strata if s}
        drawn = [row for rows in shares.values() for row in rows]
        return self.context.picture(
            "features", caption, distributions.features_by_outcome, drawn, names
        )

    def _correlations(self) -> list[Correlation]:
        """Return the first cohort's correlations, but none that could reveal a hidden count."""
        strata = self._strata(0)
        firsts = (self.lines[name][0] for name in self.strongest)
        features = [
            str(line.feature)
            for line in firsts
            if line.kind != "category" and line.level not in (MISSING, WITHHELD)
            if line.is_shown(strata)
        ][:MAX_CORRELATED]
        return read_correlations(self.cohorts, features) if len(features) > 1 else []


def _known(lines: list[Line]) -> list[Line]:
    return [line for line in lines if line.level != MISSING]


def _key(column: Column, statistic: str) -> str:
    """Return a column of the CSV file, such as mean, mean_yes or second_mean."""
    part, stratum = column
    name = f"second_{statistic}" if part else statistic
    return name if stratum is None else f"{name}_{stratum}"


def _difference(value: float | None) -> str:
    return "" if value is None else wording.number(value, 2)


def findings(context: SectionContext) -> Iterator[Block]:
    columns = {
        "Check": cell("kind", lambda kind: kind.replace("_", " ")),
        "Finding": cell("message"),
    }
    rows = read_findings(context.board)
    yield from context.listing("findings", "What the data checks found.", rows, columns)
