"""One validation from top to bottom: its run, its findings, any updated model, and its report."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from bench.api.results import Run
from bench.api.running import run
from bench.errors import BenchError, SuiteError
from bench.export.estimator import ExportedModel
from bench.export.portable_model import PortableModel
from bench.export.rival import Rival
from bench.report.rows import Row
from bench.report.validation.facts import Findings
from bench.report.validation.summary import METHODS, Summary
from bench.results.board import boards_of
from bench.results.fits import read_predictions
from bench.validation import summarise
from bench.validation.cohort import Cohort
from bench.validation.suite import FOLDS, UPDATING, suite_of, why_no_refit, why_no_updates
from bench.validation.updated import Updater


@dataclass(eq=False)
class Job:
    """The validation of one model on one cohort."""

    rival: Rival
    cohort: Cohort
    name: str | None  # The hospital's.
    update: str | None
    wants_model: bool  # Without `update`, that is the recommended one.
    options: dict[str, Any]  # Those of `bench.run`.
    not_compared: dict[str, str] = field(default_factory=dict)  # The reasons, by method.

    def complete(self, folder: Path | None) -> tuple[Findings, ExportedModel | None]:
        """Run the validation, write any report, and return its findings and any updated model."""
        rival, cohort, done = self.rival, self.cohort, self._run()
        updates, model = summarise.learn_updates(rival, cohort), None
        with done.reading() as (connection, run_id):
            boards = boards_of(connection, run_id)
            folds = next((board for board in boards if board.validation == UPDATING), None)
            summary = summarise.summarise(rival, cohort, (boards[0], folds), updates, self.name)
            self.not_compared |= summarise.why_failed(folds)
            method, configs = self._method(summary), summarise.configs_of(folds)
            if method and folds and method in updates:
                predictions = read_predictions(folds, configs[method])
                model = Updater(rival, cohort, summary, method).with_line(
                    updates[method], predictions
                )
        if method == "refit":
            model = Updater(rival, cohort, summary, method).with_refit(self._export(done, configs))
        findings = self._findings(summary, method)
        if folder:
            _write(done, findings, folder)
        return findings, model

    def _run(self) -> Run:
        """Run the suite. If it is refused, run it without the refit, and then without updates."""
        if (
            self.wants_model
            and tuple(self.cohort.spec.horizon) != self.rival.model.contents.horizons
        ):
            raise BenchError("An updated model needs all its horizons. Leave out --horizon.")
        methods = [*METHODS[1:]]
        if reason := why_no_updates(self.cohort):
            self.not_compared = dict.fromkeys(methods, reason)
        elif reason := why_no_refit(self.rival):
            self.not_compared = {"refit": reason}
        saves_refit = self.wants_model and self.update in (None, "refit")
        while True:
            self._refuse_if_not_compared(self.update)
            methods = [method for method in methods if method not in self.not_compared]
            try:
                return run(suite_of(self.rival, self.cohort, methods, saves_refit), **self.options)
            except SuiteError as error:
                if not methods:
                    raise
                refused = ["refit"] if "refit" in methods else methods
                self.not_compared |= dict.fromkeys(
                    refused, error.message.partition(". ")[0].rstrip(".")
                )

    def _refuse_if_not_compared(self, method: str | None) -> None:
        if method in self.not_compared:
            raise BenchError(
                f"--update {method} is not possible here: {self.not_compared[method]}. "
                "Nothing was written. Choose another update, or none."
            )

    def _method(self, summary: Summary) -> str | None:
        """Return the method by which to make an updated model, or None for no model."""
        method = self.update or (summary.recommended if self.wants_model else None)
        self._refuse_if_not_compared(method)
        return None if method == "none" else method

    def _export(self, done: Run, configs: dict[str, str]) -> ExportedModel:
        options = {key: value for key, value in self.options.items() if key != "warehouse"}
        portable = isinstance(self.rival.model, PortableModel)
        options |= {"dataset": UPDATING, "validation": UPDATING, "portable": portable}
        return done.export(None, configs["refit"], **options)

    def _findings(self, summary: Summary, method: str | None) -> Findings:
        cohort = self.cohort
        return Findings(
            summary=summary,
            predictors=[
                Row(predictor=name, **asdict(unknown), outside=cohort.outside[name])
                for name, unknown in cohort.unknown.items()
            ],
            without_outcome=cohort.table.participants[0].no_outcome,
            threshold=self.rival.threshold,
            developed=summarise.development_of(self.rival, summary),
            doubts=[*summarise.doubts(self.rival, cohort, summary)],
            notes=summarise.notes(cohort),
            folds=FOLDS,
            not_compared=self.not_compared,
            saved=method,
        )


def _write(done: Run, findings: Findings, folder: Path) -> None:
    from bench.report.document.draft import Draft
    from bench.report.validation.study import add_report, save_report

    with Draft() as draft:
        with done.reading() as (connection, run_id):
            boards = boards_of(connection, run_id)
            add_report(draft, findings, [each for each in boards if each.validation != UPDATING])
        save_report(draft, findings, folder)
