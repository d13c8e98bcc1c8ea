"""What went wrong in the fits and what the data checks found, in a paper's words."""

import re
from collections.abc import Iterator

from bench.errors import counted
from bench.report import verdict
from bench.report.context import SectionContext
from bench.report.document.blocks import Listing, ref
from bench.report.manuscript.datasets import named
from bench.report.naming.grammar import opening, series, spelled
from bench.report.naming.models import model_names
from bench.report.rows import grouped
from bench.report.study import Study
from bench.results.data import read_features
from bench.results.withheld import read_findings

MAX_NAMED = 3
_NOT_CONVERGED = re.compile(r"ConvergenceWarning|(not|failed to) converge")
_PENALISED = "took a small penalty"
# What each kind of finding means for the results. The braces take the features that it concerns.
FINDINGS = {
    "leak": "{} may reveal the outcome, in which case performance is overstated",
    "strong_predictor": "{} almost determined the outcome, so performance on these data "
    "depends heavily on that information being available",
    "separation": "{} had a value at which the outcome was always the same, so it may reveal the "
    "outcome and inflate performance",
    "missingness": "missingness of {} was related to the outcome, so the models may have learnt "
    "from who was measured",
    "site": "at some sites, {} had no recorded values or no variation",
    "identifier": "we kept {} among the predictors despite a resemblance to an identifier",
    "kept": "we kept {} in the data despite a failed data check",
    "missing_column": "the external cohort had no values of {}",
    "duplicates": "some records were identical, and may be copies",
    "near_copies": "some records were nearly identical and may be copies, so we kept them together "
    "in validation",
    "overlap": "identical records occurred in different folds, which may overstate performance",
    "no_outcome": "over a tenth of the records had no outcome and were excluded, which may cause "
    "selection bias",
    "sample_size": "the sample was far smaller than the models require",
    "imported": "we could not verify that the imported predictions were made without the test data",
}


def of_fits(study: Study) -> Iterator[str]:
    """Say which models could not be fitted, and how many fits did not converge."""
    if study.skipped:
        yield f"We could not obtain {spelled(len(study.skipped), 'further data set')}."
    warnings = study.run.warnings or {}
    if fits := sum(n for text, n in warnings.items() if _NOT_CONVERGED.search(text)):
        yield (
            f"The optimiser did not converge in {spelled(fits, 'model fit')}, so the performance "
            "of the affected models may be understated."
        )
    if fits := sum(n for text, n in warnings.items() if _PENALISED in text):
        yield (
            f"In {spelled(fits, 'fit')}, a Cox model needed a small penalty because a coefficient "
            "could not otherwise be estimated."
        )
    for status, why in (("failed", "fitting failed"), ("skipped", "the data did not allow it")):
        causes = [each for each in verdict.unranked(*study.boards) if each.status == status]
        if not causes:
            continue
        models = model_names(study.boards[0])
        names = list({models(config): 0 for each in causes for config in each.configs})
        datasets = list({name: 0 for each in causes for name in each.datasets})
        on = f" on {named(datasets)}" if len(study.datasets) > 1 else ""
        which = series(names, MAX_NAMED - 1, "other models")
        yield f"We could not evaluate {which}{on}, because {why} (see the supplement)."


def predictors_of(context: SectionContext, kind: str) -> str:
    """Name the predictors that one kind of finding concerns, or return "" if it names none."""
    rows = [row for row in read_findings(context.board, doubts_only=True) if row.kind == kind]
    found = {name for row in rows for name in [row.feature, *re.findall('"([^"]*)"', row.message)]}
    own = [each.feature for each in read_features(context.board) if each.feature in found]
    return series([*map(context.names.feature, own)], MAX_NAMED, "other predictors")


def of_data(context: SectionContext) -> Iterator[str]:
    """State each kind of finding that casts doubt on a data set's results."""
    board, others = context.board, 0
    for kind, rows in grouped(read_findings(board, doubts_only=True), "kind").items():
        which = predictors_of(context, kind)
        if kind == "sample_size":  # It has sentences of its own.
            continue
        if kind in FINDINGS:
            yield f"{opening(FINDINGS[kind].format(which or 'a predictor'))}."
        else:
            others += len(rows)
    if others:
        table = ref(Listing, context.file("findings"))
        yield f"Checks of the data raised {spelled(others, 'further concern')} ({table})."
    if untested := board.untested:
        yield (
            f"We left {counted(untested, 'observation')} out of testing, because related "
            "observations were used for training."
        )
