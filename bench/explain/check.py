"""Find the errors in a suite's `[explain]` table before anything is fitted."""

from itertools import combinations

from bench.errors import suggest
from bench.explain.plan import ExplainPlan
from bench.plan.plan import Plan
from bench.suite.explain import Explain
from bench.suite.schema import Suite

MAX_FEATURES = 1000  # For SHAP and LIME, whose work grows with the square of this.
MAX_ABLATED_BY_DEFAULT = 100


def check_explain(plan: Plan) -> None:
    suite, settings = plan.suite, plan.suite.explain
    if settings is None or not plan.boards:
        return
    boards = [ExplainPlan(board, settings) for board in plan.boards]
    # A name may belong to a data set that is absent, and then nothing can be said of it.
    if not (plan.absent and suite.matrix.exclude):
        _check_configs(plan, settings)
    if not plan.absent:
        _check_features(plan, settings)
    _check_rows(plan, settings, boards)
    for wanted in boards:
        _check_size(suite, wanted)
        _check_overlap(suite, wanted)


def _check_configs(plan: Plan, settings: Explain) -> None:
    valid = list(dict.fromkeys(config.name for board in plan.boards for config in board.configs))
    if settings.all_configs:
        return
    for name in settings.configs or ():
        if name not in valid:
            raise plan.suite.error("explain.configs", f'no config "{name}". {suggest(name, valid)}')


def _check_features(plan: Plan, settings: Explain) -> None:
    by_table = [[feature.name for feature in table.features] for table in plan.tables]
    valid = dict.fromkeys(name for names in by_table for name in names)
    left_out = {name: why for table in plan.tables for name, why in table.left_out.items()}
    lists = {f"explain.groups.{group}": names for group, names in settings.groups.items()}
    for key, names in {"explain.features": settings.features or [], **lists}.items():
        for name in names:
            if name in valid:
                continue
            if name in left_out:
                why = left_out[name].rstrip(".")
                raise plan.suite.error(key, f'"{name}" is not a feature ({why}). Remove it here.')
            raise plan.suite.error(key, f'no feature "{name}". {suggest(name, valid)}')
    for (key, names), group in zip(lists.items(), settings.groups, strict=True):
        if group in valid:
            raise plan.suite.error(key, "a feature has this name. Give the group another name.")
        if not any(set(names) <= set(features) for features in by_table):
            raise plan.suite.error(key, "no data set has all of these features. Split the group.")


def _check_rows(plan: Plan, settings: Explain, boards: list[ExplainPlan]) -> None:
    suite, rows = plan.suite, settings.rows
    if isinstance(rows, list) and not plan.absent:
        _check_tested(suite, "explain.rows", rows, boards)
    for name, row_ids in rows.items() if isinstance(rows, dict) else ():
        key = f"explain.rows.{name}"
        if name not in suite.datasets:
            raise suite.error(key, f'no data set "{name}". {suggest(name, suite.datasets)}')
        if name not in plan.absent:
            _check_tested(suite, key, row_ids, [s for s in boards if s.table.name == name])


def _check_tested(suite: Suite, key: str, row_ids: list[int], boards: list[ExplainPlan]) -> None:
    found = {row_id for wanted in boards for row_id in wanted.table.row_ids[wanted.listed].tolist()}
    for row_id in row_ids:
        if row_id in found:
            continue
        if any(row_id in wanted.table.row_ids for wanted in boards):
            some = ", ".join(map(str, boards[0].table.row_ids[boards[0].tested[:5]]))
            cause = "is never a test row, and only those are explained"
            raise suite.error(key, f"row {row_id} {cause}. The first test rows are {some}.")
        last = max(wanted.table.row_ids.max() for wanted in boards)
        raise suite.error(
            key,
            f"the cohort has no row {row_id}. A row_id counts the file's data rows from 0, "
            f"and the last one here is {last}.",
        )


def _check_overlap(suite: Suite, wanted: ExplainPlan) -> None:
    if not {"shap", "lime"} & {*wanted.settings.methods}:
        return
    for first, second in combinations(wanted.groups, 2):
        if shared := {*first.columns} & {*second.columns}:
            feature = wanted.table.features[min(shared)]
            raise suite.error(
                f"explain.groups.{second.name}",
                f'"{feature.name}" is also in "{first.name}", and SHAP and '
                "LIME count each feature once. Keep it in one group, or use only permutation "
                "and ablation.",
            )


def _check_size(suite: Suite, wanted: ExplainPlan) -> None:
    settings, count = wanted.settings, len(wanted.table.features)
    size = f'"{wanted.table.name}" has {count:,} features'
    if count > MAX_FEATURES and {"shap", "lime"} & {*settings.methods}:
        raise suite.error(
            "explain.methods",
            f"{size}, and SHAP and LIME take at most {MAX_FEATURES:,}. "
            'Use "permutation", or keep fewer columns.',
        )
    if "ablation" not in settings.methods:
        return
    if settings.features is None and count > MAX_ABLATED_BY_DEFAULT:
        raise suite.error(
            "explain.features",
            f"{size}, and ablation refits a config for each. List those to leave out, "
            "or write `features = []` and name `groups`.",
        )
    for features in wanted.feature_sets:
        if len(features.columns) < count:
            continue
        raise suite.error(
            f"explain.groups.{features.name}" if features.is_group else "explain.methods",
            f'without "{features.name}", "{wanted.table.name}" has no feature left to fit. '
            f"{'Make the group smaller' if features.is_group else 'Remove ablation'}.",
        )
