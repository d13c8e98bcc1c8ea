"""A Methods paragraph, written from what the run stored."""

import re
from collections.abc import Iterator

from bench.errors import counted
from bench.report import verdict, wording
from bench.report.board import BASELINE, StoredBoard
from bench.report.document.blocks import Block, paragraph
from bench.report.document.text import listed
from bench.report.rows import Row, fetch, grouped, values

MOST_NAMES = 15
DEFAULT_INNER_PARTS = 5
AXES = {
    "imputer": "imputation",
    "outliers": "outlier filter",
    "scaler": "scaling",
    "selector": "feature selection",
    "resampler": "resampling",
    "model": "model",
    "calibration": "calibration",
    "threshold": "threshold",
}
INTERVALS = {
    "clopper_pearson": "Clopper and Pearson's method for proportions",
    "clopper_pearson_grouped": "Clopper and Pearson's method, widened, for clustered proportions",
    "patients": "each patient's influence on the other metrics, with the variance widened for the "
    "training rows that folds share",
    "sites": "the variance between sites, widened by a quarter of it and of that between patients",
    "corrected_t": "Nadeau and Bengio's corrected t over folds",
    "delong": "DeLong's variance for the AUC of a test set",
    "bootstrap": "a bootstrap of the patients for the other metrics of a test set",
    "sandwich": "the sandwich variance for the calibration slope of a test set",
    "wilson": "Wilson's interval as a floor where patients or errors were few",
}
EXPLAINERS = {
    "shap": "SHAP values",
    "lime": "LIME weights",
    "permutation": "permutation importances",
    "ablation": "the effects of refitting without a feature",
}


def methods(run: Row, boards: list[StoredBoard]) -> Iterator[Block]:
    for dataset in dict.fromkeys(board.dataset for board in boards):
        designs = [board for board in boards if board.dataset == dataset]
        yield paragraph(
            *_data(designs[0]), *(s for d in designs for s in (_design(d), *_choice(d)))
        )
    if not boards:
        return
    versions = listed([f"{name} {version}" for name, version in run.versions.items()], 50)
    yield paragraph(
        *_configs(boards),
        *_statistics(run, boards),
        f"The seed was {run.seed}.",
        f"This is run {run.run_id} of the suite {run.suite}, with {versions}.",
    )


def _data(board: StoredBoard) -> Iterator[str]:
    data = board.data
    origin = ", ".join(filter(None, [data.source, data.sha256 and f"SHA-256 {data.sha256}"]))
    classes = [
        f"{count:,} in class {name}"
        for name, count in zip(data.classes, data.class_counts, strict=True)
    ]
    positive = f"; {data.positive} was the positive class" if data.positive is not None else ""
    yield (
        f"The data set {data.dataset}{f' ({origin})' if origin else ''} had "
        f"{counted(data.n_rows, 'row')} and {counted(data.n_features, 'feature')}. "
        f"Its outcome was {data.target} ({', '.join(classes)}{positive})."
    )
    query = f"FROM left_out WHERE {board.data_condition} ORDER BY feature"
    if unused := values(fetch(board.connection, query), "feature"):
        yield f"The columns left out ({listed(unused, MOST_NAMES)}) were not features."
    rows_chosen = f"{board.data_condition} AND kind IN ('cohort', 'no_outcome', 'duplicates')"
    found = fetch(board.connection, f"FROM findings WHERE {rows_chosen} ORDER BY kind, message")
    yield from (row.message.replace("`where`", "The cohort's condition") for row in found)
    if board.leaky:
        yield (
            f"It was resampled ({data.resampled_before_split}) before the split, on purpose, to "
            "measure that leak. Its results were never ranked with honest ones."
        )
    if data.n_groups:
        yield f"Its rows formed {counted(data.n_groups, 'group')} of related or identical rows."


def _design(board: StoredBoard) -> str:
    design = board.design
    sentence = f"Configs were assessed by {board.protocol}"
    if design.kind in ("kfold", "holdout"):
        own_folds = board.rows("folds", "fold_name", "fold_name <> ''", "LIMIT 1")
        sentence += ", on the data's own folds" if own_folds else ", stratified by outcome"
        sentence += ", with each group kept on one side of every split" * bool(design.grouped)
    elif design.kind == "bootstrap":
        sentence += ", with each group drawn whole" * bool(design.grouped)
    decided = board.rows("part_scores", "config", "validation_score IS NOT NULL", "LIMIT 1")
    if not decided and not board.rows("candidates", "config", then="LIMIT 1"):
        return f"{sentence}."
    if design.validation_share:
        inner = "the validation part"
    elif design.inner_folds or design.folds < 3:
        inner = f"{design.inner_folds or DEFAULT_INNER_PARTS} inner folds of the training rows"
    else:
        inner = "inner folds, for which the other outer folds served"
        if board.rows("folds", "fold_name", "fold_name <> ''", "LIMIT 1"):
            inner += " (any stack, calibration or threshold was learnt on stratified folds)"
    return (
        f"{sentence}; tuning and all other decisions were made on {inner}, without the test rows."
    )


def _choice(board: StoredBoard) -> Iterator[str]:
    yield verdict.left_out(board)
    if board.winner and board.winner.development_estimate is not None:
        yield "The config to report was chosen by cross-validation on the training rows alone."


def _each(boards: list[StoredBoard], view: str, columns: str, where: str = "true") -> list[Row]:
    return [row for board in boards for row in board.rows(view, columns, where, "ORDER BY ALL")]


def _configs(boards: list[StoredBoard]) -> Iterator[str]:
    ran = f"config <> '{BASELINE}' AND status <> 'skipped'"
    rows = _each(boards, "configs", f"config, description, is_score, {', '.join(AXES)}", ran)
    trained = [row for row in rows if not row.is_score]
    steps = [
        f"{noun} ({listed(sorted(names), MOST_NAMES)})"
        for axis, noun in AXES.items()
        if (names := set(values(trained if axis in ("imputer", "scaler") else rows, axis)))
        - {"none", "default"}
    ]
    configs = grouped(rows, "config")
    if not _each(boards, "configs", "config", f"config = '{BASELINE}'"):
        scores = counted(len(grouped(rows, "model")), "existing score")
        yield f"We validated {scores}, and trained no model."
    elif configs:
        yield (
            f"We compared {counted(len(configs) + 1, 'config')}, one of them a baseline that "
            f"predicts the class prior. A config is one choice of {listed(steps, len(AXES))}."
        )
        leaks = ", apart from the declared leak" * any(board.leaky for board in boards)
        yield f"Every step was fitted on training rows only{leaks}."
    if any(b.data.positive is not None for b in boards) and "default" in values(rows, "threshold"):
        yield "By default a row was called positive when its probability was above 0.5."
    winners = [board.winner.config for board in boards if board.winner and not board.leaky]
    stated = values(_each(boards, "equations", "config", "errors IS NOT NULL"), "config")
    for name in dict.fromkeys([*winners, *stated[:MOST_NAMES]]):
        if name in configs:
            yield f"The config {name} stands for {configs[name][0].description}."


def _statistics(run: Row, boards: list[StoredBoard]) -> Iterator[str]:
    yield (
        f"Configs were ranked by {wording.metric_name(run.metric)}. Proportions are from counts "
        "summed over folds and averaged over any repeats."
    )
    used = set(values(_each(boards, "scores", "DISTINCT method"), "method")) - {"exact"}
    if any(board.rows("scores", "1", "metric = 'ici'", "LIMIT 1") for board in boards):
        yield (
            "So are the other metrics of counts, and calibration is from all folds' risks. AUC, "
            "average precision and the losses are means over folds; where there are several, "
            "average precision is corrected for what a small fold scores by chance."
        )
    else:  # A run of format 1.
        yield "Other metrics are means over folds."
    fixed = f"SELECT 1 FROM _configs WHERE run_id = {run.run_id} AND is_fixed"
    if "patients" in used and fetch(boards[0].connection, fixed):
        yield "An existing risk score is measured on all tested rows at once, with no widening."
    if any(board.data.positive is None for board in boards):
        yield "With more than two classes, a metric is the mean over each class against the rest."
    used = {part for method in used for part in re.split("_(?=wilson)", method)}
    phrases = [phrase for method, phrase in INTERVALS.items() if method in used]
    if phrases := phrases + sorted(used - INTERVALS.keys()):
        yield f"The 95% intervals used {'; '.join(phrases)}."
    if tests := grouped(_each(boards, "comparisons", "DISTINCT test", "is_default"), "test"):
        names = listed([wording.name_of_test(test) for test in tests])
        yield f"Differences were tested ({names}) with Holm's adjustment in each stated family."
    if any(board.winner for board in boards):
        yield "Hsu's simultaneous comparisons marked the configs that cannot be told from the best."
    if any(board.winner and not board.winner.preselected for board in boards):
        yield "A score that was picked on test rows was corrected for that choice (BBC-CV)."
    explained = values(
        _each(boards, "explanations", "DISTINCT method", "status = 'complete'"), "method"
    )
    if names := listed([name for method, name in EXPLAINERS.items() if method in explained], 4):
        yield f"We computed {names} on test rows, each with the fit that had not trained on them."
