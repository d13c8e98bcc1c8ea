"""Methods, in a paper's prose, from what the run stored."""

from collections.abc import Iterable, Iterator

from bench.errors import counted
from bench.report import wording
from bench.report.document.blocks import Block, Paragraph, paragraph
from bench.report.document.text import listed
from bench.report.literature import CITE
from bench.report.rows import Row, grouped, values
from bench.report.sections.statistics import Statistics
from bench.report.study import Study
from bench.results.board import BASELINE, StoredBoard
from bench.results.data import (
    count_incomplete_features,
    read_files,
    read_left_out_columns,
    read_required_sizes,
)
from bench.results.methods import (
    has_decisions,
    has_own_folds,
    read_candidates,
    read_explanation_methods,
    read_fixed_values,
    read_tuned_models,
)
from bench.results.runs import StoredRun
from bench.results.scores import StoredConfig
from bench.results.withheld import shared_classes

MAX_NAMES = 6  # In the short report. The supplement lists them all.
MAX_FILES = 4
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
IMPUTERS = {
    "none": "left to the model",
    "median": "replaced by the median or commonest level",
    "median_indicator": "replaced by the median or commonest level, with an indicator",
    "knn": "imputed from the nearest rows",
    "iterative": "imputed once by chained equations",
    "mice": f"multiply imputed by chained equations {CITE['van_buuren']}, with the outcome in "
    "training rows only, and the predictions were averaged",
}
EXPLAINERS = {
    "shap": f"SHAP values {CITE['lundberg']}",
    "lime": "LIME weights",
    "permutation": "permutation importances",
    "ablation": "the effects of refitting without a feature",
}


def methods(study: Study, shown: set[str]) -> Iterator[Paragraph]:
    """Yield the short report's Methods. `shown` names its tables and figures, as in "roc"."""
    if not study.boards:
        return
    firsts = [contexts[0].board for contexts in study.datasets.values()] or study.boards[:1]
    if len(firsts) == 1:
        yield paragraph(*_source(firsts[0]), *_outcome(firsts[0]), *_sample_size(firsts[0]))
    else:
        sources = [sentence for board in firsts for sentence in _source(board)]
        yield paragraph(
            *(sources if len(firsts) <= MAX_FILES else ()),
            f"The supplement describes each of the {len(firsts)} data sets, with its source.",
        )
    yield paragraph(*compared_configs(study, MAX_NAMES), *_reported(study), *missing_values(study))
    statistics = Statistics(study)
    yield paragraph(*validation(study), *statistics.choice())
    yield paragraph(*statistics.measures(shown), *_explained(study, shown))
    yield paragraph(*statistics.intervals())
    yield paragraph(software(study.run))


def in_detail(study: Study) -> Iterator[Block]:
    """Yield what the short report's Methods leave to the supplement."""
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
    if study.boards:
        yield paragraph(
            *compared_configs(study, 60), *hyperparameters(study), *_explained(study, EXPLAINERS)
        )
        yield paragraph(*Statistics(study).in_detail())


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


def _sample_size(board: StoredBoard) -> Iterator[str]:
    if sizes := read_required_sizes(board):
        row = min(sizes, key=lambda size: (-size.required, size.models))
        r2 = wording.number(row.r2, wording.decimals(row.r2) - 1)
        yield (
            f"For the largest model's {counted(row.parameters, 'parameter')}, Riley's criteria "
            f"{CITE['riley']} ask for {row.required:,} patients (R² {r2}, "
            f"{row.assumption}), and there were {row.patients:,}."
        )


def compared_configs(study: Study, most: int) -> Iterator[str]:
    rows = [row for row in study.configs if row.config != BASELINE]
    trained = [row for row in rows if row.is_trained]
    imported = list(dict.fromkeys(row.model for row in rows if row.is_imported))
    steps = [
        f"{noun} ({listed(sorted(names), most)})"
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


def _reported(study: Study) -> Iterator[str]:
    if not study.deciding:
        models = {*values(study.configs, "model")} - {BASELINE}
        configs = {row.config: row for row in study.configs if row.config != BASELINE}
        for row in configs.values() if len(configs) <= MAX_FILES else ():
            yield f"The config {row.config} consists of {row.description}."
        tuned = read_tuned_models(study.boards)
        if 0 < len(tuned) < len(models):
            yield f"Only {listed(tuned, MAX_NAMES)} had tuned hyperparameters."
        yield "The supplement describes each model, with its hyperparameters."
        return
    yield f"The reported config, {study.config}, consists of {study.stored_config.description}."
    yield from _about_models([study.stored_config])
    candidates = read_candidates([study.deciding.board], [study.config])
    if tried := {(each.member, each.candidate) for each in candidates}:
        metric = wording.fold_metric_name(study.run.metric)
        yield f"Tuning took the best mean inner {metric} of {counted(len(tried), 'candidate')}."
    if study.stored_config.is_trained:
        yield "Hyperparameters not listed in the supplement were foldbench's defaults."


def hyperparameters(study: Study) -> Iterator[str]:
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

    yield from _about_models(study.configs)


def _about_models(configs: list[StoredConfig]) -> Iterable[str]:
    """Return each distinct sentence that the run stored about these configs' models."""
    return dict.fromkeys(sentence for row in configs for sentence in row.methods)


def missing_values(study: Study) -> Iterator[str]:
    if not (features := count_incomplete_features(study.boards)):
        yield "No feature had a missing value."
        return
    used = (
        [study.stored_config]
        if study.deciding and study.stored_config.is_trained
        else study.configs
    )
    names = grouped([row for row in used if row.config != BASELINE and row.is_trained], "imputer")
    if ways := [IMPUTERS.get(name, f"imputed by {name}") for name in names]:
        where = f", in {counted(features, 'feature')}," if study.deciding else ""
        yield f"Missing values{where} were {', or '.join(ways)}."


def validation(study: Study) -> Iterator[str]:
    internal = [board for board in study.boards if board.design.kind != "external"]
    if designs := list(dict.fromkeys(map(_design, internal))):
        yield f"Validation was by {'; and by '.join(designs)}."
    if any(
        b.design.grouped and b.design.kind in ("kfold", "holdout", "bootstrap") for b in internal
    ):
        yield "Splits kept groups whole."
    if len(internal) < len(study.boards):
        yield "Each config was fitted on all development rows, then tested on the external cohort."
    rows = [
        Row(part=part, setting=b.design.setting) for b in study.boards if (part := _inner_parts(b))
    ]
    parts = grouped(rows, "part")
    if used := [
        f"{part} for results {listed(list(grouped(same, 'setting')))}" if len(parts) > 1 else part
        for part, same in parts.items()
    ]:
        yield f"Tuning and other decisions never saw test rows, and used {'; '.join(used)}."


def _design(board: StoredBoard) -> str:
    kind, how = board.design.kind, ""
    if kind in ("kfold", "holdout"):
        how = ", stratified by outcome" if not board.data.predicts_values else ""
        how = ", on the data's own folds" if has_own_folds(board) else how
    return board.design.protocol + how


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


def _explained(study: Study, shown: Iterable[str]) -> Iterator[str]:
    if wanted := EXPLAINERS.keys() & shown:
        found = wanted.intersection(read_explanation_methods(study.boards))
        if names := listed([name for method, name in EXPLAINERS.items() if method in found], 4):
            yield f"We computed {names} on test rows, each with a fit that had not seen them."


def software(run: StoredRun) -> str:
    versions = [
        f"{name} {version} {CITE['pedregosa']}" if name == "scikit-learn" else f"{name} {version}"
        for name, version in run.versions.items()
    ]
    return f"Run {run.run_id} had {listed(versions, 50)} installed. The seed was {run.seed}."
