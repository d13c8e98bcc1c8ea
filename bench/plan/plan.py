"""Plan a run: load the data, build the configs, and split each data set by each design."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache
from itertools import product

import numpy as np

from bench.arrays import Ints
from bench.data.load import Absent, load_table
from bench.data.scores import excludes_model
from bench.data.table import Finding, Table
from bench.errors import BenchError, SuiteError, combined, counted
from bench.memo import Memo
from bench.outcomes import Outcome
from bench.plan.board import Board
from bench.plan.candidates import TableSize
from bench.plan.checks import (
    check_configs,
    check_contrasts,
    check_metrics,
    check_names,
    primary_config,
)
from bench.plan.choices import Resolver
from bench.plan.configs import BASELINE, Config
from bench.plan.declared_metrics import check_all_used, with_declared_metrics
from bench.plan.derived_boards import apparent, development, smaller
from bench.plan.designs import INNER_FOLDS, parts_of
from bench.plan.exclusions import check_exclusions, is_excluded
from bench.plan.fits import inner_work, members_to_score
from bench.plan.imported import with_imported
from bench.plan.leak import resample_before_split
from bench.plan.matrix import ConfigBuilder
from bench.plan.predictors import check_predictors
from bench.plan.sample_sizes import with_sample_sizes
from bench.plan.skips import skip_reasons
from bench.steps.code import Fingerprinter
from bench.steps.inputs import Inputs
from bench.steps.user_modules import UserModules
from bench.suite.schema import Suite
from bench.suite.steps import AUTO

MAX_FITS = 2_000_000


@dataclass(frozen=True, eq=False)
class Plan:
    """Everything that a run will compute. All errors in the suite have been found by now."""

    suite: Suite
    tables: list[Table]
    absent: dict[str, str]  # The optional data sets whose files are missing, and how to get each.
    boards: list[Board]
    code: Fingerprinter

    @property
    def user_modules(self) -> UserModules:
        return UserModules(self.code.sources, self.code.folders)

    @property
    def boards_to_fit(self) -> list[Board]:
        return [*self.boards, *(each for board in self.boards for each in board.derived)]


def plan_suite(
    suite: Suite, memo: Memo, code: Fingerprinter | None = None, read_predictions: bool = True
) -> Plan:
    """Load and check a suite's data and configs, and split the rows. Nothing is fitted.

    The errors of all data sets are raised together. To plan a run again, pass the first plan's
    `code`, which holds the user's modules as they were. Without `read_predictions`, the files of
    imported predictions need not exist yet.
    """
    loaded, absent, errors = _load_tables(suite)  # First, as the workers are still importing.
    folders = tuple(dict.fromkeys(map(str, suite.origin.module_folders)))
    resolver = Resolver(suite, memo, code or Fingerprinter(folders))
    has_auto = any(step.tune == AUTO for step in suite.models.values())

    @cache
    def built(outcome: type[Outcome], size: TableSize | None) -> tuple[Config, list[Config]]:
        builder = ConfigBuilder(replace(resolver, size=size, task=outcome.task), outcome)
        configs = builder.configs()
        check_exclusions(suite, configs)
        check_names(suite, configs)
        check_contrasts(suite, configs)
        primary_config(suite, configs)
        return builder.baseline(), configs

    configs: list[Config] = []
    for name in absent:
        with _collecting(errors):
            built(suite.datasets[name].outcome_type, None)
    tables, boards, fits = [], [], 0
    for name, table in loaded.items():
        with _collecting(errors):
            if suite.datasets[name].resample_before_split:
                table = resample_before_split(table, resolver)
            table = with_declared_metrics(table, resolver)
            trained_on = max(1, len(table.features) - len(table.scores))
            size = TableSize(len(_training_rows(table)), trained_on, table.outcome.task)
            baseline, configs = built(type(table.outcome), size if has_auto else None)
            own = []
            for board in _empty_boards(table, baseline, configs, resolver):
                fits += _max_fits(board) * (1 + len(suite.shares))
                if fits > MAX_FITS:
                    message = f"it needs over {MAX_FITS:,} fits, the limit. Use fewer repeats,"
                    raise suite.error("matrix", f"{message} folds, configs or tuned values.")
                own.append(_with_derived_boards(_with_parts(board, resolver), resolver))
            table = replace(table, findings=(*table.findings, *_unseen_categories(table, own)))
            table = replace(table, findings=(*table.findings, *_imported(suite, configs, own)))
            tables.append(table := with_sample_sizes(table, own))
            boards += [replace(board, table=table) for board in own]
    if errors:
        raise combined(errors)
    if not absent:
        check_all_used(resolver, tables)
    boards = with_imported(suite, boards, configs if read_predictions else [])
    if read_predictions and boards and configs and all(map(_has_only_baseline, boards)):
        raise suite.error("matrix.exclude", "this excludes every config. Remove a rule.")
    has_thresholds = absent or not all(table.outcome.refuses("risk") for table in tables)
    if suite.clinical.model_fields_set and not has_thresholds:
        message = "this needs two classes or a time to event. Remove it, or derive such a target."
        raise suite.error("clinical", message)
    return Plan(suite, tables, absent, boards, resolver.code)


@contextmanager
def _collecting(errors: list[BenchError]) -> Iterator[None]:
    """Add an error in the suite to `errors`, and go on."""
    try:
        yield
    except SuiteError as error:
        errors.append(error)


def _load_tables(suite: Suite) -> tuple[dict[str, Table], dict[str, str], list[BenchError]]:
    """Return the tables, how to get each optional one that is absent, and the others' errors."""
    tables, absent = {}, {}
    errors: list[BenchError] = []
    for name, dataset in suite.datasets.items():
        try:
            with _collecting(errors):
                tables[name] = _with_exported_models(load_table(suite, name), suite)
        except Absent as error:
            if dataset.optional:
                absent[name] = str(error)
            else:
                errors.append(error)
    return tables, absent, errors


def _with_exported_models(table: Table, suite: Suite) -> Table:
    """Add the predictions of the suite's exported models, which `with_rivals` has loaded."""
    for name, model in suite.models.items():
        if model.is_exported and not excludes_model(suite, name, table.name):
            table = model.data.add_to(table, suite)
    return table


def _training_rows(table: Table) -> Ints:
    rows = np.arange(len(table.outcome))
    return rows if table.external is None else rows[~table.external]


def _empty_boards(
    table: Table, baseline: Config, configs: list[Config], resolver: Resolver
) -> Iterator[Board]:
    """Yield a `Board` for each of a table's validation designs, with its configs but no splits."""
    suite, rows = resolver.suite, _training_rows(table)
    inputs = Inputs.of_table(table, suite.seed)
    check_metrics(suite, table)
    declared = primary_config(suite, configs)
    for validation, design in suite.designs_of(table.name).items():
        allowed = [c for c in configs if not is_excluded(suite, c, table.name, validation)]
        check_configs(suite, table, allowed, resolver.traits)
        check_predictors(suite, table, allowed)
        fitted = [config for config in allowed if not config.is_imported]
        if fitted != allowed or not _trains_nothing(suite, fitted):
            fitted.insert(0, baseline)
        elif design.kind == "kfold":
            design = design.model_copy(update={"kind": "all_rows", "folds": 1, "repeats": 1})
        primary = next((config.name for config in allowed if config.name == declared), None)
        yield Board(
            suite, table, inputs, validation, design, rows, resolver.memo, fitted, primary=primary
        )


def _trains_nothing(suite: Suite, configs: list[Config]) -> bool:
    """Return whether all configs are fixed existing scores, so that no row is needed for training.

    That is not so if the suite names the baseline or asks for explanations.
    """
    named = [*suite.matrix.model, *(name for each in suite.contrasts for name in (each.a, each.b))]
    return (
        bool(configs)
        and all(c.is_fixed for c in configs)
        and not (BASELINE in named or suite.explain)
    )


def _with_parts(board: Board, resolver: Resolver) -> Board:
    """Split a board's rows, and find the configs that must be skipped.

    If the design chooses its winner on the training rows, that cross-validation is added too.
    """
    board = _with_skipped(replace(board, parts=(parts := parts_of(board))), resolver)
    candidates = [config for config in board.runnable if config.name != BASELINE]
    if board.preselects and len(candidates) > 1:
        inner = development(replace(board, configs=candidates), parts[0])
        return replace(board, development=_with_parts(inner, resolver))
    return board


def _with_skipped(board: Board, resolver: Resolver) -> Board:
    """Return the board with its skipped configs. Raise if it has too few rows for inner folds."""
    board = replace(board, skipped=skip_reasons(board, resolver.traits))
    inner_work(board.runnable, board.parts)
    return board


def _with_derived_boards(board: Board, resolver: Resolver) -> Board:
    """Add to a board the extra evaluations for its bootstrap optimism and learning curves."""
    curves = {}
    for share, each in smaller(board):
        try:
            curves[share] = _with_skipped(each, resolver)
        except SuiteError:
            message = f'{share:g} leaves too few rows of "{board.table.name}" for inner folds.'
            raise board.suite.error("learning_curve.shares", f"{message} Raise it.") from None
    return replace(board, apparent=apparent(board), smaller=curves)


def _unseen_categories(table: Table, boards: list[Board]) -> Iterator[Finding]:
    """Yield a finding for each feature with a level that some test rows have but training lacks."""
    for feature, column in zip(table.features, table.values.T, strict=True):
        unseen = np.zeros(len(column), dtype=bool)
        for part in (p for b in boards for p in b.parts if feature.levels and p.train_size):
            unseen[part.rows] |= ~np.isin(column[part.rows], column[part.outer.train.rows])
        if rows := int((unseen & ~np.isnan(column)).sum()):
            message = f'"{feature.name}" is imputed in {counted(rows, "row")} when tested, '
            message += "as no training row has that category."
            yield Finding("unseen_category", feature.name, message)


def _imported(suite: Suite, configs: list[Config], boards: list[Board]) -> Iterator[Finding]:
    """Yield a finding for each model on these boards whose predictions were made elsewhere."""
    used = (
        config.axes["model"]
        for config, board in product(configs, boards)
        if config.is_imported and not is_excluded(suite, config, board.table.name, board.validation)
    )
    for name in dict.fromkeys(used):
        message = (
            f'foldbench did not fit "{name}". Its predictions were made elsewhere for the same '
            "test rows, so nothing here shows that those rows were kept out of its training."
        )
        yield Finding("imported", None, message, casts_doubt=True)


def _max_fits(board: Board) -> int:
    """Estimate the fits for one data set and design, so that a huge run is refused at once."""
    design, table, configs = board.design, board.table, board.configs
    named = table.sites if design.kind == "sites" else table.folds
    rotates = design.kind in ("kfold", "sites")
    folds = (len(named.names) if named else design.folds) if rotates else 1
    inner = folds * (design.inner_folds or INNER_FOLDS)
    if folds > 2 and not design.inner_folds:
        inner = folds * (folds - 1) // 2
    scored = sum(len({c.family for c in m.candidates}) for m in members_to_score(configs))
    members = {member for config in configs for member in config.members}
    return design.repeats * (scored * inner + len(members) * folds)


def has_only_baseline(plan: Plan) -> bool:
    return all(map(_has_only_baseline, plan.boards))


def _has_only_baseline(board: Board) -> bool:
    return not board.imported and all(config.name == BASELINE for config in board.configs)
