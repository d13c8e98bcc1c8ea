"""A suite and its data, checked and laid out as boards. Every mistake is found here."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from bench.data.load import Absent, load_table
from bench.data.table import Table
from bench.errors import suggest
from bench.memo import Memo
from bench.plan.choices import Resolver
from bench.plan.configs import BASELINE, Config
from bench.plan.designs import INNER_FOLDS, Layout
from bench.plan.exclusions import Exclusions
from bench.plan.fits import Fit, inner_fits, inner_work, members_to_score
from bench.plan.leak import resample_before_split
from bench.plan.matrix import Expansion
from bench.plan.parts import Part
from bench.plan.skips import Obstacles
from bench.steps.code import Fingerprinter
from bench.steps.inputs import Inputs
from bench.steps.user_modules import UserModules
from bench.suite.schema import Suite

MOST_FITS = 2_000_000


@dataclass(frozen=True, eq=False)
class BoardPlan:
    """One data set under one validation design."""

    layout: Layout
    inputs: Inputs
    parts: list[Part]
    configs: list[Config]
    skipped: dict[Config, str]
    development: "BoardPlan | None" = None  # Where the winner is chosen, if not on this board.

    @property
    def runnable(self) -> list[Config]:
        return [config for config in self.configs if config not in self.skipped]

    def inner_fits(self) -> Iterator[Fit]:
        return inner_fits(self.inputs, self.runnable, self.parts)

    def likely_outer_fits(self) -> Iterator[Fit]:
        """For estimates: which candidates and members win is not known until tuning is done."""
        members = (
            m for c in self.runnable for m in c.members[: c.combination.top if c.combination else 1]
        )
        for member in dict.fromkeys(members):
            for part in self.parts:
                if not part.has_validation:
                    yield Fit(self.inputs, part.outer, member.candidates[len(member.grid) // 2])

    def with_only(self, config: Config, part: Part) -> "BoardPlan":
        return replace(self, parts=[part], configs=[config])


@dataclass(frozen=True, eq=False)
class Plan:
    suite: Suite
    tables: list[Table]
    absent: dict[str, str]  # Optional data sets, and how to get each.
    boards: list[BoardPlan]
    user_modules: UserModules

    @property
    def boards_to_fit(self) -> list[BoardPlan]:
        return [*self.boards, *(board.development for board in self.boards if board.development)]


def plan_suite(suite: Suite, memo: Memo) -> Plan:
    folders = tuple(dict.fromkeys(map(str, suite.origin.module_folders)))
    resolver = Resolver(suite, memo, Fingerprinter(folders))
    configs = Expansion(resolver).configs()
    exclusions = Exclusions(suite, configs)
    _check_names(suite, configs)
    tables, absent, boards, fits = [], {}, [], 0
    for name, dataset in suite.datasets.items():
        try:
            table = load_table(suite, name)
        except Absent as error:
            if not dataset.optional:
                raise
            absent[name] = str(error)
            continue
        if dataset.resample_before_split:
            table = resample_before_split(table, resolver)
        tables.append(table)
        inputs = Inputs.of_table(table, suite.seed)
        for validation, design in suite.designs_of(name).items():
            layout = Layout(suite, table, validation, design, memo)
            allowed = [c for c in configs if exclusions.allow(c, name, validation)]
            _check_two_classes(suite, table, allowed)
            fits += _most_fits(layout, allowed)
            if fits > MOST_FITS:
                message = f"needs over {MOST_FITS:,} fits, the limit. Use fewer repeats, folds,"
                raise suite.error("matrix", f"{message} configs or tuned values.")
            boards.append(_board(layout, inputs, allowed, resolver))
    if boards and all(len(board.configs) == 1 for board in boards) and len(configs) > 1:
        raise suite.error("matrix.exclude", "excludes every config. Remove a rule.")
    has_two_classes = absent or any(len(table.classes) == 2 for table in tables)
    if suite.clinical.model_fields_set and not has_two_classes:
        message = "needs a data set with two classes. Remove it, or derive a target with two."
        raise suite.error("clinical", message)
    return Plan(suite, tables, absent, boards, resolver.user_modules)


def _board(layout: Layout, inputs: Inputs, configs: list[Config], resolver: Resolver) -> BoardPlan:
    parts = layout.parts()
    obstacles = Obstacles(layout.table, parts, resolver.traits, bool(inputs.may_lack.any()))
    skipped = {config: reason for config in configs if (reason := obstacles.reason(config))}
    board = BoardPlan(layout, inputs, parts, configs, skipped)
    inner_work(board.runnable, parts)  # Too few rows for inner parts is refused before any fit.
    candidates = [config for config in board.runnable if config.name != BASELINE]
    if layout.design.preselects and len(candidates) > 1:
        development = _board(layout.development(parts[0]), inputs, candidates, resolver)
        return replace(board, development=development)
    return board


def _most_fits(layout: Layout, configs: list[Config]) -> int:
    """Counted without making the parts, so that an absurd design is refused at once."""
    design, table = layout.design, layout.table
    named = table.sites if design.kind == "sites" else table.folds
    rotates = design.kind in ("kfold", "sites")
    folds = (len(named.names) if named else design.folds) if rotates else 1
    inner = folds * (design.inner_folds or INNER_FOLDS)
    if folds > 2 and not design.inner_folds:
        inner = folds * (folds - 1) // 2
    scored = sum(len({c.family for c in m.candidates}) for m in members_to_score(configs, []))
    members = {member for config in configs for member in config.members}
    return design.repeats * (scored * inner + len(members) * folds)


def _check_two_classes(suite: Suite, table: Table, configs: list[Config]) -> None:
    cut = next((c for c in configs if c.threshold.rule != "default"), None)
    if cut and len(table.classes) > 2:
        raise suite.error(
            "matrix.threshold",
            f'"{cut.axes["threshold"]}" needs two classes, and "{table.name}" has '
            f"{len(table.classes)}. Remove it, or derive a target with two.",
        )


def _check_names(suite: Suite, configs: list[Config]) -> None:
    valid = {
        "config": [config.name for config in configs],
        "data set": list(suite.datasets),
        "validation design": list(suite.validation),
    }
    for key, kind, name in _references(suite):
        if name is not None and name not in valid[kind]:
            raise suite.error(key, f'no {kind} "{name}". {suggest(name, valid[kind])}')
    for name in suite.datasets:
        if not suite.designs_of(name):
            raise suite.error(f"datasets.{name}", "no validation design lists it in `datasets`.")


def _references(suite: Suite) -> Iterator[tuple[str, str, str | None]]:
    for name, design in suite.validation.items():
        for dataset in design.datasets or ():
            yield f"validation.{name}.datasets", "data set", dataset
    for position, contrast in enumerate(suite.contrasts):
        yield f"contrasts[{position}].a", "config", contrast.a
        yield f"contrasts[{position}].b", "config", contrast.b
    for position, claim in enumerate(suite.claims):
        yield f"claims[{position}].config", "config", claim.config
        yield f"claims[{position}].dataset", "data set", claim.dataset
        yield f"claims[{position}].validation", "validation design", claim.validation


def has_only_baseline(plan: Plan) -> bool:
    return all(config.name == BASELINE for board in plan.boards for config in board.configs)
