"""The supplement's Methods: every file, config and library, from what the run stored."""

from collections.abc import Iterator

from bench.errors import counted
from bench.report import wording
from bench.report.document.blocks import Block, Listing, Paragraph, paragraph
from bench.report.document.text import listed
from bench.report.literature import CITE
from bench.report.naming.models import model_names
from bench.report.rows import Row, cell, grouped, values
from bench.report.sections.statistics import Statistics
from bench.report.study import Study
from bench.results.board import BASELINE, StoredBoard
from bench.results.data import (
    read_files,
    read_left_out_columns,
)
from bench.results.methods import (
    has_decisions,
    has_own_folds,
    read_candidates,
    read_explanation_methods,
    read_fixed_values,
)
from bench.results.runs import StoredRun
from bench.results.withheld import shared_classes

MAX_NAMES = 60
MAX_DESCRIBED = 40
DEFAULT_INNER_PARTS = 5
AXES = {
    "model": "model",
    "imputer": "imputation",
    "outliers": "outlier filter",
    "scaler": "scaling",
    "selector": "feature selection",
    "resampler": "resampling",
    "calibration": "calibration",
    "threshold": "threshold",
}
EXPLAINERS = {
    "shap": f"SHAP values {CITE['lundberg']}",
    "lime": "LIME weights",
    "permutation": "permutation importances",
    "ablation": "the effects of refitting without a feature",
}


def in_detail(study: Study) -> Iterator[Block]:
    """Yield what the manuscript's Methods leave to the supplement."""
    for board in (context.board for context in study.contexts if context.in_full):
        unused = [f"{name} ({why})" for name, why in read_left_out_columns(board).items()]
        yield paragraph(
            *_source(board),
            *_outcome(board),
            f"These columns were not features: {listed(unused, 30)}." if unused else "",
            f"It was resampled ({board.data.resampled_before_split}) before the split, on purpose, "
            "to measure that leak, and never ranked with honest data."
            if board.leaky
            else "",
        )
    yield from of_the_run(study, study)


def of_the_run(study: Study, designs: Study) -> Iterator[Block]:
    """Describe the configs, the statistics and the software. `designs` has each design once."""
    yield from map(Paragraph, study.skipped)
    yield from _names(study)
    yield paragraph(*_compared(study), *_hyperparameters(study), *_explained(study))
    statistics = Statistics(study)
    yield paragraph(*_inner_folds(designs), *statistics.choice())
    yield paragraph(*statistics.measures())
    yield paragraph(*statistics.intervals() if designs is study else (), *statistics.in_detail())
    yield paragraph(_software(study.run))


def _names(study: Study) -> Iterator[Block]:
    models = model_names(study.boards[0])
    rows = [Row(name=models.heading(c, threshold=True), config=c) for c in models.configs]
    caption = (
        "The manuscript's name for each config. A config is a model with its preparation steps, "
        "and this supplement and the warehouse use the suite's name for it."
    )
    if rows:
        yield Listing("names", caption, rows, {"Name": cell("name"), "Config": cell("config")})


def _source(board: StoredBoard) -> Iterator[str]:
    data = board.data
    files = [(file.source, file.sha256) for file in read_files(board)]
    first, *others = (
        f"{source} (SHA-256 {checksum})" if checksum else source
        for source, checksum in files or [(data.source, data.sha256)]
    )
    if not data.from_file:
        first = "a data frame" if data.source == "frame" else f"the built-in table {data.source}"
    size = counted(data.n_development, board.unit)
    yield (
        f"The data set {data.dataset} had {size} and {counted(data.n_features, 'feature')}, "
        f"from {first}."
    )
    if data.n_external:
        source = "".join(f", from {each}" for each in others)
        yield f"The external cohort had {counted(data.n_external, board.unit)}{source}."
    if data.credit:
        yield f"Data credit: {data.credit.rstrip('.')}."


def _outcome(board: StoredBoard) -> Iterator[str]:
    data = board.data
    if data.has_horizon:
        censored, _, *competing = shared_classes(board).values()
        times = listed([wording.time(data, each) for each in data.horizons], len(data.horizons))
        yield f"We predicted the risk of {data.target} = {data.event} by {times}."
        is_censored = bool(data.class_counts[0])
        roles = [f'The status "{censored}" was censoring' if is_censored else "No one was censored"]
        roles += [f'"{name}" was a competing event' for name in competing]
        yield f"{', and '.join(roles)}."
    elif data.predicts_risk:
        yield f"We predicted the risk of {wording.outcome(data)}."
    elif data.predicts_classes:
        classes = len(data.classes)
        yield f"We predicted the risk of each of the {classes} classes of {data.target_name}."
    else:
        yield f"We predicted the value of {data.target_name}."
    if data.weighted:
        yield f"Sampling weights ({data.weight_column}) applied to fits, metrics and intervals."
        unused = "strata" if board.has_visits else "strata and clusters"
        yield f"Survey {unused} were not used."
    if data.n_groups:
        alike = (
            f"Rows of one {board.person}, and identical rows,"
            if board.has_visits
            else "Identical rows"
        )
        yield f"{alike} formed groups, which intervals treat as one."


def _compared(study: Study) -> Iterator[str]:
    rows = [row for row in study.configs if row.config != BASELINE]
    trained = [row for row in rows if row.is_trained]
    imported = list(dict.fromkeys(row.model for row in rows if row.is_imported))
    steps = [
        f"{noun} ({listed(sorted(names), MAX_NAMES)})"
        for axis, noun in AXES.items()
        if (names := set(values(trained if axis in ("imputer", "scaler") else rows, axis)))
        - {"none", "default"}
    ]
    if len(rows) == len(study.configs):
        scores = counted(len(grouped(rows, "model")), "existing score")
        yield f"We validated {scores}, and developed no new model."
    elif rows:
        yield (
            f"We compared {counted(len(grouped(rows, 'config')), 'config')} with a baseline that "
            f"ignores the features. Each is one choice of {listed(steps, len(AXES))}."
        )
        leaks = (
            ", apart from the declared leak" if any(board.leaky for board in study.boards) else ""
        )
        if imported:
            yield (
                f"We did not fit {listed(imported)} with foldbench. We imported the predictions "
                "for the same test rows, and measured them in the same way."
            )
        if not all(row.is_imported for row in rows):
            every = "Every other" if imported else "Every"
            yield f"{every} step was fitted on training rows only{leaks}."
    if methods := study.recalibrations:
        yield (
            "Each existing score was tested as it is, and after recalibration on the training "
            f"rows ({listed(methods)})."
        )


def _hyperparameters(study: Study) -> Iterator[str]:
    """Describe the winners and one config of each model, with their hyperparameters."""
    winners = [b.winner.config for b in study.boards if b.winner and not b.leaky]
    models = grouped([row for row in study.configs if row.config != BASELINE], "model")
    plainest = [min(values(rows, "config"), key=len) for rows in models.values()]
    names = list(dict.fromkeys([*winners, *plainest[:MAX_DESCRIBED]]))
    fixed, tried = read_fixed_values(study.boards, names), read_candidates(study.boards, names)
    for row in {row.config: row for row in study.configs if row.config in names}.values():
        yield f"The config {row.config} consists of {row.description}."
        for member, own in grouped(grouped(fixed, "config").get(row.config, []), "member").items():
            yield f"For {member}, {', '.join(f'{r.parameter} = {r.value}' for r in own)}."
        for member, some in grouped(grouped(tried, "config").get(row.config, []), "member").items():
            yield f"For {member}, tuning tried {listed(list(grouped(some, 'params')), 30)}."

    if any(row.is_trained for row in study.configs):
        yield "Other hyperparameters were foldbench's defaults."


def _inner_folds(study: Study) -> Iterator[str]:
    rows = [
        Row(part=part, setting=b.design.setting) for b in study.boards if (part := _inner_parts(b))
    ]
    parts = grouped(rows, "part")
    if used := [
        f"{part} for results {listed(list(grouped(same, 'setting')))}" if len(parts) > 1 else part
        for part, same in parts.items()
    ]:
        yield f"Tuning and other decisions never saw test rows, and used {'; '.join(used)}."


def _inner_parts(board: StoredBoard) -> str:
    """Describe the rows that tuning used, such as "5 inner folds", or return "" without tuning."""
    design = board.design
    if not has_decisions(board):
        return ""
    if design.validation_share:
        return "the validation part"
    if design.inner_folds or design.folds < 3:
        return f"{design.inner_folds or DEFAULT_INNER_PARTS} inner folds of the training rows"
    unlike = (
        " (stratified ones for stacks, calibration and thresholds)" if has_own_folds(board) else ""
    )
    return f"the other outer folds as inner folds{unlike}"


def _explained(study: Study) -> Iterator[str]:
    found = read_explanation_methods(study.boards)
    if names := listed([name for method, name in EXPLAINERS.items() if method in found], 4):
        yield f"We computed {names} on test rows, each with a fit that had not seen them."


def _software(run: StoredRun) -> str:
    versions = [
        f"{name} {version} {CITE['pedregosa']}" if name == "scikit-learn" else f"{name} {version}"
        for name, version in run.versions.items()
    ]
    return f"Run {run.run_id} used {listed(versions, 50)}. The seed was {run.seed}."
