"""Takes a published table as it is, under `keep = "*"`: what would stop a run is only reported."""

from collections.abc import Callable
from dataclasses import replace

from bench.data.errors import DataError
from bench.data.table import Finding, Table
from bench.suite.dataset import Dataset

# After these fixes, the check reports each kept column by itself.
_REPORTED_ANYWAY = ("keep_strong_predictor", "keep_baseline_time", "keep_measurement")


def as_finding(error: DataError, column: str) -> Finding:
    message = f"{error.message} The table is used as it is, because of `keep`."
    return Finding("kept", column, message, casts_doubt=True)


def refuse_or_report(error: DataError, column: str, spec: Dataset, findings: list[Finding]) -> None:
    """Raise an error about a column that is left out. For a published table, only report it.

    Keeping that column would not do, as it would then become a feature.
    """
    if not spec.keeps_all:
        raise error
    if (finding := as_finding(error, column)) not in findings:
        findings.append(finding)


def build_as_published(build: Callable[[Dataset], Table], spec: Dataset) -> Table:
    """Build the table, turning each error that `keep` would resolve into a warning.

    Any other error is still raised, as the table then cannot be read at all.
    """
    findings: list[Finding] = []
    while True:
        try:
            table = build(spec)
        except DataError as error:
            fix = next((fix for fix in error.fixes if fix.changes.keys() == {"keep"}), None)
            if fix is None or not (new := [c for c in fix.changes["keep"] if c not in spec.keep]):
                raise
            spec = spec.model_copy(update={"keep": [*spec.keep, *new]})
            if fix.name not in _REPORTED_ANYWAY:
                findings.append(as_finding(error, new[0]))
        else:
            return replace(table, findings=(*findings, *table.findings))
