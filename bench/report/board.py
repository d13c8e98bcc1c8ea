"""One data set under one validation design of a stored run, and how to query it."""

from dataclasses import dataclass, field
from functools import cached_property

from duckdb import DuckDBPyConnection

from bench.errors import counted
from bench.report import wording
from bench.report.rows import Row, fetch
from bench.warehouse.schema import literal

BASELINE = "baseline"
LEAKY = "LEAKY"


@dataclass(frozen=True)
class StoredBoard:
    connection: DuckDBPyConnection
    run: Row  # Its row of the view `runs`.
    design: Row  # Its row of the view `boards`.
    data: Row  # Its row of the view `datasets`, with `n_external`: the external file's rows.
    has_siblings: bool  # Whether its data set has other designs too.
    metrics: dict[str, Row]  # The rows of the table `_metrics` for its kind of outcome.
    # Answers by their SQL, shared by a run's boards. Most of a query's time goes on planning it.
    answers: dict[str, list[Row]] = field(default_factory=dict, repr=False)
    scope: str = "true"  # SQL for the run's boards that are read together.

    @property
    def run_id(self) -> int:
        return int(self.design.run_id)

    @property
    def metric(self) -> str:
        return str(self.run.metric)

    @property
    def dataset(self) -> str:
        return str(self.design.dataset)

    @property
    def validation(self) -> str:
        return str(self.design.validation)

    @property
    def leaky(self) -> bool:
        return bool(self.design.leaky)

    @property
    def headline(self) -> list[str]:
        """Return the metrics to show beside the suite's, the most wanted first."""
        places = {row.headline: name for name, row in self.metrics.items()}
        return [places[place] for place in sorted(places.keys() - {None})]

    @property
    def name(self) -> str:
        name = f"{self.dataset} / {self.validation}" if self.has_siblings else self.dataset
        return f"{name} ({LEAKY})" if self.leaky else name

    @property
    def title(self) -> str:
        """Return its name, size and design. No row of an external file is ever trained on."""
        size = counted(self.data.n_rows - self.data.n_external, "row")
        tested = f" of {counted(self.data.n_external, 'row')}" * (self.design.kind == "external")
        return f"{self.name}: {size}, {self.protocol}{tested}"

    @cached_property
    def has_visits(self) -> bool:
        """Return whether a column groups the rows by patient. Identical rows form groups too."""
        own = self.data_condition
        query = f"""SELECT 1 FROM left_out WHERE {own} AND reason = 'the group column'
            UNION SELECT 1 FROM findings WHERE {own} AND kind = 'group'"""
        return bool(self.data.n_groups and fetch(self.connection, query))

    @property
    def unit(self) -> str:
        """Return what one row is called."""
        return "row" if self.leaky or self.has_visits else "patient"

    @property
    def data_condition(self) -> str:
        return f"run_id = {self.run_id} AND dataset = {literal(self.dataset)}"

    @property
    def condition(self) -> str:
        return f"{self.data_condition} AND validation = {literal(self.validation)}"

    def rows(self, view: str, columns: str = "*", where: str = "true", then: str = "") -> list[Row]:
        """Return this board's rows of a view. `then` holds clauses such as ORDER BY."""
        sql = f"SELECT {columns} FROM {view} WHERE {self.condition} AND ({where}) {then}"
        return [Row(**vars(row)) for row in self._answer(sql)]

    def _answer(self, sql: str) -> list[Row]:
        if sql not in self.answers:
            self.answers[sql] = fetch(self.connection, sql)
        return self.answers[sql]

    def _share_of(self, view: str, then: str = "") -> list[Row]:
        """Return this board's rows of a view that is read once for all in its scope."""
        rows = self._answer(f"FROM {view} WHERE run_id = {self.run_id} AND {self.scope} {then}")
        return [r for r in rows if (r.dataset, r.validation) == (self.dataset, self.validation)]

    @cached_property
    def labels(self) -> dict[str, str]:
        """Return the label of each feature that has one of its own."""
        own = "label IS NOT NULL QUALIFY count(*) OVER (PARTITION BY label) = 1"
        rows = self._answer(
            f"FROM features WHERE {self.data_condition} AND {own} ORDER BY position"
        )
        return {row.feature: row.label for row in rows}

    @cached_property
    def leaderboard(self) -> list[Row]:
        return self._share_of("leaderboard")

    @cached_property
    def winner(self) -> Row | None:
        return next(iter(self._share_of("winners")), None)

    @cached_property
    def untested(self) -> int:
        """Count the rows left out of the tests, as their patients also have training rows."""
        return sum(fold.left_out for fold in self.rows("folds", "left_out"))

    @cached_property
    def contrasts(self) -> list[tuple[str, str]]:
        """Return the pairs of configs that the suite compares, in its order."""
        query = f"FROM _contrasts WHERE run_id = {self.run_id} ORDER BY rowid"
        return [(row.config_a, row.config_b) for row in self._answer(query)]

    @cached_property
    def claims(self) -> list[Row]:
        # The view is slow to plan, and most suites list none.
        listed = self._answer(f"SELECT 1 FROM _claims WHERE run_id = {self.run_id}")
        return self._share_of("claims", "ORDER BY claim") if listed else []

    def top(self, count: int | None) -> list[Row]:
        """Return the leaderboard's head, and the winner and the baseline wherever they stand."""
        always = (BASELINE, self.winner and self.winner.config)
        return [
            row
            for place, row in enumerate(self.leaderboard)
            if count is None or place < count or row.config in always
        ]

    @property
    def setting(self) -> str:
        """Return where a score is from, to open a sentence."""
        settings: dict[str, str] = {
            "kfold": "in cross-validation",
            "bootstrap": "out of bag",
            "holdout": "on the holdout" + "s" * (self.design.repeats > 1),
            "sites": "at left-out sites",
            "temporal": "in the later cohort",
            "external": "in the external cohort",
            "all_rows": "in the main cohort",
        }
        return settings[self.design.kind]

    @property
    def protocol(self) -> str:
        """Return the validation design, in a phrase."""
        design = self.design
        if design.kind == "bootstrap":
            return f"{counted(design.repeats, 'bootstrap draw')}, tested out of bag"
        if design.kind == "holdout":
            held = [share for share in (design.validation_share, design.test_share) if share]
            shares = "/".join(f"{100 * share:.3g}" for share in [1 - sum(held), *held])
            phrase = f"{shares} {'holdout' if len(held) == 1 else 'train/validation/test split'}"
        else:
            phrase = {
                "kfold": f"{design.folds}-fold cross-validation",
                "sites": f"leaving out each of {counted(design.folds, 'site')} in turn",
                "temporal": "training on earlier rows and testing on later ones",
                "external": "testing on an external file",
                "all_rows": "testing on all rows, with nothing trained",
            }[design.kind]
        return f"{phrase}, repeated {design.repeats} times" if design.repeats > 1 else phrase


def boards_of(connection: DuckDBPyConnection, run_id: int) -> list[StoredBoard]:
    """Return a run's boards in the suite's order, with the honest ones first."""
    run = f"run_id = {int(run_id)}"
    designs = fetch(
        connection,
        f"""SELECT boards.*
        FROM boards JOIN _boards USING (run_id, dataset, validation)
        WHERE {run} ORDER BY leaky, board_id""",
    )
    query = f"""SELECT datasets.*, coalesce(n, 0) AS n_external FROM datasets LEFT JOIN (
        SELECT dataset, count(*) AS n FROM _rows WHERE {run} AND external GROUP BY dataset
    ) USING (dataset) WHERE {run}"""
    data = {row.dataset: row for row in fetch(connection, query)}
    names = [design.dataset for design in designs]
    known = fetch(connection, "FROM _metrics ORDER BY position")
    wording.TITLES |= {row.metric: row.title for row in known}

    def metrics(dataset: Row) -> dict[str, Row]:
        return {row.metric: row for row in known if row.outcome == dataset.outcome}

    answers: dict[str, list[Row]] = {}
    return [
        StoredBoard(connection, stored, each, of, names.count(of.dataset) > 1, metrics(of), answers)
        for stored in fetch(connection, f"FROM runs WHERE {run}")
        for each in designs
        for of in [data[each.dataset]]
    ]
