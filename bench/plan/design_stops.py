"""The errors of a validation design that the data do not allow, with their fixes."""

from typing import Literal

from bench.data.fixes import DESIGN, Fix, Keys, sql_name, unused_name
from bench.errors import counted
from bench.plan.board import Board
from bench.plan.splitting import TooFewRows
from bench.plan.stops import PlanError, plan_error
from bench.suite.schema import Design

Splitting = Literal["folds", "inner_folds", "holdout", "bootstrap"]

_FEW_GROUPS = 10
_USUAL_FOLDS = 5


def design_error(board: Board, cause: str, *fixes: Fix) -> PlanError:
    """Return an error that points to the board's data set."""
    return plan_error(board.suite, f"datasets.{board.table.name}", cause, *fixes)


def too_few_rows(board: Board, shortage: TooFewRows, splitting: Splitting, folds: int) -> PlanError:
    """Return the error for a class that is too rare to be split. `folds` is how many were asked."""
    count, stratum = shortage.args
    outcome, groups = board.table.outcome, board.table.declared_groups
    parts = {
        "folds": f"{folds} folds",
        "inner_folds": f"{folds} inner folds of its training rows",
        "holdout": "every part of the holdout",
        "bootstrap": "a bootstrap, which needs 3",
    }
    amount = counted(count, "row" if board.table.groups is None else "group")
    cause = f"{outcome.stratum_name(stratum)} has {amount}: too few for {parts[splitting]}."
    choices = ["add rows"]
    if outcome.times:
        choices.append("choose another horizon")
    elif outcome.strata.max() > 1:
        choices.append("merge rare classes with `derive`")
    if splitting == "inner_folds" and count < 2:
        choices.append("do without tuning and whatever else needs inner folds")
    cause += f" The design works only if you {', or '.join(choices)}."
    if groups is not None and groups.max() < _FEW_GROUPS:
        cause += " If each stratum or site numbers its groups from 1, join the two with `derive`."
    return design_error(board, cause, *_fewer_parts(board.design, splitting, count, folds))


def _fewer_parts(design: Design, splitting: Splitting, count: int, folds: int) -> list[Fix]:
    """Return the change of design that needs only `count` rows of a class, if there is one."""
    if splitting in ("holdout", "bootstrap"):
        changes = _as_kfold(design) | {"folds": min(count, _USUAL_FOLDS)}
        fix = Fix("use_kfold", "To cross-validate instead", changes, table=DESIGN)
        return [fix] if count >= 2 else []
    if not 2 <= count < folds:
        return []
    return [Fix("fewer_folds", "To make do with these rows", {splitting: count}, table=DESIGN)]


def _as_kfold(design: Design) -> Keys:
    """Return the changes that turn a design into one k-fold partition."""
    others = sorted({"test", "validation", "repeats"} & design.model_fields_set)
    if design.resamples:  # Its default number of samples counts as set, and may not be written.
        return {"kind": "kfold", "repeats": 1}
    return {"kind": "kfold", **dict.fromkeys(others)}


def fixed_folds_error(board: Board) -> PlanError:
    """Return the error for `fold_column` with repeats or a holdout."""
    column = board.suite.datasets[board.table.name].fold_column
    # Without its role, the column would become a feature.
    changes = {"fold_column": None, "drop": [column]}
    return design_error(
        board,
        '`fold_column` fixes the folds, so it needs the kind "kfold", without repeats.',
        Fix("use_fixed_folds", "To test on those folds", _as_kfold(board.design), table=DESIGN),
        Fix("split_at_random", "To split at random", changes),
    )


def shared_groups_error(board: Board) -> PlanError:
    """Return the error for values of `group` that occur on both sides of a site or a file."""
    spec, is_external = board.suite.datasets[board.table.name], board.design.kind == "external"
    condition = "If they are the same patients, and only the others are to be tested"
    same = Fix("test_new_patients", condition, {"returning": False}, table=DESIGN)
    condition = "If the numbers only coincide"
    if spec.external:  # That file need not have the site's column.
        other = Fix("coinciding_numbers", condition, {"returning": True}, table=DESIGN)
    else:
        table, group = board.table, str(spec.group)
        taken = [group, *spec.derive, *spec.drop, *(each.name for each in table.features)]
        patient = unused_name("patient_within_site", taken)
        sql = f"{sql_name(str(spec.site))} || '/' || {sql_name(group)}"
        changes = {"derive": {patient: sql}, "group": patient, "drop": [group]}
        other = Fix("nest_patients", condition, changes)
    where = "in both files" if is_external else "at several sites"
    return design_error(board, f"some values of `group` occur {where}.", same, other)


def no_new_patients_error(board: Board) -> PlanError:
    """Return the error for a test part whose patients all have training rows."""
    condition = "If the model is meant for patients that it has seen before"
    return design_error(
        board,
        f'under "{board.design.kind}", every patient to be tested also has training rows, which '
        "flatters the scores. For new patients, choose another design.",
        Fix("test_returning_patients", condition, {"returning": True}, table=DESIGN),
    )
