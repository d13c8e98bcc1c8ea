"""The errors of planning that suggest a change to the suite."""

from bench.data.fixes import Fix
from bench.errors import SuiteError
from bench.suite.schema import Suite


class PlanError(SuiteError):
    """An error at one key of a suite. Its fixes are printed after the cause."""

    fixes: tuple[Fix, ...] = ()


def plan_error(suite: Suite, key: str, cause: str, *fixes: Fix) -> PlanError:
    """Return an error, for the caller to raise. `cause` also says what only the user can decide."""
    error = PlanError(suite.origin.source, key, " ".join([cause, *map(str, fixes)]))
    error.fixes = fixes
    return error
