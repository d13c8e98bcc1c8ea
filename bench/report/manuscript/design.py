"""The sentences of Methods that hold for any number of data sets: models, validation, software."""

import re
from collections.abc import Iterator, Sequence

from bench.report.context import SectionContext
from bench.report.document.blocks import Detail
from bench.report.literature import CITE
from bench.report.naming.grammar import in_sentence, opening, series, spelled
from bench.report.naming.models import KINDS, PREPARATION, ModelNames, model_names
from bench.report.study import Study
from bench.results.board import BASELINE, StoredBoard
from bench.results.data import count_incomplete_features, read_features
from bench.results.methods import has_own_folds, read_tuned_models
from bench.results.scores import StoredConfig
from bench.results.withheld import read_findings

MAX_WORDS_OF_A_CREDIT = 30  # A longer one may move to the supplement.
_IMPUTED = {
    "median imputation": "replaced by the median for numeric predictors and by the most common "
    "category for others",
    "median imputation with missing-value indicators": "replaced by the median or the most common "
    "category, with indicators of missingness",
    "no imputation": "left for the models to handle",
}
_PROPER_NAMES = {
    "python": "Python", "numpy": "NumPy", "scipy": "SciPy", "lightgbm": "LightGBM",
    "xgboost": "XGBoost", "catboost": "CatBoost", "shap": "SHAP",
}  # fmt: skip
_SPELLED_OUT = {
    "AUC": "area under the receiver operating characteristic curve (AUC)",
    "RMSE": "root mean squared error (RMSE)",
    "MAE": "mean absolute error (MAE)",
    "MCC": "Matthews correlation coefficient (MCC)",
    "G-mean": "geometric mean of the recalls of the classes (G-mean)",
    "O/E ratio": "ratio of observed to expected risk (O/E ratio)",
}
_ALWAYS_USED = ("python", "foldbench", "scikit-learn")
_NOT_MODELLING = ("numpy", "scipy", "duckdb", "polars")  # The supplement lists every library.


def defined(metric: str) -> str:
    """Name a metric at its first mention, with any abbreviation spelled out."""
    return f"the {_SPELLED_OUT.get(metric, metric)}"


def source(credit: str) -> str:
    """Credit the data: in a sentence if the credit is a noun with its article, or else as it is."""
    credit = " ".join(credit.split()).rstrip(".")
    is_noun = re.match("[Tt]he |an? ", credit)
    said = f"The data came from {in_sentence(credit)}." if is_noun else f"Data source: {credit}."
    return Detail(said) if len(credit.split()) > MAX_WORDS_OF_A_CREDIT else said


def introduced(study: Study, model: str) -> str:
    """Name a model at its first mention, as the kind that it is for this outcome."""
    name = model_names(study.boards[0]).introduced(model)
    if all(board.data.has_competing_events for board in study.boards):
        name = re.sub("^a (ridge )?Cox", r"a cause-specific \1Cox", name)
    if all(board.data.has_horizon for board in study.boards):
        name = re.sub("^a random forest", "a random survival forest", name)
    return re.sub("^a log-linear model", "a log-linear (quasi-Poisson) model", name)


def _type_of(study: Study, model: str) -> str:
    """Introduce a model without the values of its sweep, which follow its name in brackets."""
    name = introduced(study, model)
    return name.rsplit(" (", 1)[0] if "(" in model else name


def models(study: Study, count: int, noun: str = "model") -> Iterator[str]:
    """Say which models were compared, and in which steps they differed. There are `count`."""
    names = model_names(study.boards[0])
    rows = [row for row in study.configs if row.config != BASELINE]
    used = [model for model in names.levels["model"] if any(row.model == model for row in rows)]
    types = list(dict.fromkeys(_type_of(study, model) for model in used))
    algorithms = series(types)
    settings = f"{spelled(len(used), 'setting')} of " if len(used) > len(types) else ""
    varied = [axis for axis in names.varied if axis != "threshold"]
    steps = [levels_of(names, axis) for axis in varied]
    if not any(row.is_trained for row in rows):
        yield f"We evaluated {algorithms}, and developed no new model."
    elif len(used) == 1 and not steps:
        yield f"We fitted {algorithms}."
    elif not steps:
        kinds = f"{spelled(len(types), 'model')}: {algorithms}" if types[1:] else algorithms
        yield f"We compared {settings}{kinds}."
    else:
        kinds = f"{spelled(len(types))} types of model ({algorithms})" if types[1:] else algorithms
        combined = f"{settings}{kinds} with {series(steps)}"
        yield f"We compared {spelled(count, noun)}, which combined {combined}."
    if imported := list({names.step("model", row.model): 0 for row in rows if row.is_imported}):
        yield f"Predictions of {series(imported)} were made separately, for the same test sets."
    if methods := [names.step("calibration", each) for each in study.recalibrations]:
        yield f"Existing scores were tested unchanged and after {series(methods)}."
    for model, row in {row.model: row for row in rows if row.is_updated}.items():
        what = "intercept and slope" if "new slope" in row.description else "intercept"
        yield f"We re-estimated the {what} of {names.step('model', model)} in the training data."
    if "threshold" in names.varied:
        thresholds = [
            "a risk threshold of 50%" if each == "default" else names.step("threshold", each)
            for each in names.levels["threshold"]
        ]
        yield Detail(f"For classification, we used {series(thresholds)}.")


def levels_of(names: ModelNames, axis: str) -> str:
    """List an axis's values, as in "two resampling methods (none and SMOTE)"."""
    levels = ["none" if each == "none" else names.step(axis, each) for each in names.levels[axis]]
    return f"{spelled(len(levels), KINDS[axis])} ({series(levels)})"


def imputation(study: Study, what: str) -> Iterator[str]:
    """Say how missing values were handled. `what` is the sentence's subject."""
    names, ways = model_names(study.boards[0]), []
    for imputer in names.levels["imputer"]:
        step, name = names.steps.get(("imputer", imputer)), names.step("imputer", imputer)
        if step and step.imputations:
            ways.append(
                f"multiply imputed by chained equations {CITE['van_buuren']}, with "
                f"{spelled(step.imputations, 'imputation')}"
            )
        else:
            default = _IMPUTED.get(f"{name} imputation", f"handled by {name}")
            ways.append(_IMPUTED.get(name, default))
    if ways:
        yield f"{what} were {', or '.join(dict.fromkeys(ways))}."
    if any(step.imputations for step in names.steps.values()):
        yield (
            "The outcome informed imputation in the training data only, and predictions were "
            "averaged over the imputations."
        )


def fitting(study: Study) -> Iterator[str]:
    """Name the steps that all models share, and say how they and the tuning were fitted."""
    names = model_names(study.boards[0])
    rows = [row for row in study.configs if row.is_trained and row.config != BASELINE]
    if not rows:
        return
    yield from _of_each_model(names, rows)
    has_numbers = any(f.kind == "number" for b in study.boards for f in read_features(b))
    shared = [
        names.step(axis, level)
        for axis in (*PREPARATION[1:], "calibration", "threshold")
        if axis not in names.varied
        for level in names.levels[axis]
        if level not in ("none", "default")
        # A prespecified regression is not scaled.
        if axis != "scaler" or ((axis, level) in names.steps and has_numbers)
    ]
    including = f", including {series(shared)}," if shared else ""
    if shared or {*names.varied} & {*PREPARATION} or count_incomplete_features(study.boards):
        yield f"All preprocessing{including} was based on the training data alone."
    if any(board.leaky for board in study.boards):
        yield "To measure data leakage, we also resampled copies of the data before the split."
    elif any(row.resampler != "none" for row in rows):
        yield "Only the training data were resampled."
    tuned = [names.step("model", each) for each in read_tuned_models(study.boards)]
    tuned.sort(key=lambda name: " with " in name)  # Or it would seem to be with the next one.
    if tuned:
        on_a_part = all(board.design.validation_share for board in study.boards)
        how = "on a separate validation set" if on_a_part else "by nested cross-validation"
        yield f"The hyperparameters of {series(tuned)} were tuned {how}."
    else:
        yield Detail("We did not tune hyperparameters.")


def _of_each_model(names: ModelNames, rows: Sequence[StoredConfig]) -> Iterator[str]:
    """Say how each model was fitted, in one sentence for the models that were fitted alike."""
    users: dict[str, dict[str, None]] = {}
    for row in sorted(rows, key=lambda row: names.levels["model"].index(row.model)):
        for sentence in row.methods:
            users.setdefault(sentence, {})[names.step("model", row.model)] = None
    clauses: dict[str, list[str]] = {}
    for sentence, models in users.items():
        cited = f" {CITE['fine']}" if "subdistribution" in sentence else ""
        clause = sentence[0].lower() + sentence[1:].removesuffix(".") + cited
        clauses.setdefault(series(list(models), 3, "other models"), []).append(clause)
    yield from (Detail(f"For {which}, {', and '.join(own)}.") for which, own in clauses.items())


def validation(contexts: Sequence[SectionContext], people: str) -> Iterator[str]:
    """Describe each distinct validation design."""
    boards = [context.board for context in contexts]
    kinds = {board.design.kind for board in boards}
    if internal := list(
        dict.fromkeys(filter(None, (internal_validation(b, people) for b in boards)))
    ):
        place = " in the development cohort" if "external" in kinds else ""
        yield f"We estimated performance{place} by {'; and by '.join(internal[:3])}."
    if together := dict.fromkeys(filter(None, map(kept_together, boards))):
        yield f"Records {' or '.join(together)} were never divided between training and test sets."
    if "temporal" in kinds:
        yield f"For temporal validation, we trained on earlier {people} and tested on later ones."
    if "external" in kinds:
        yield "For external validation, we applied each final model without refitting."


def kept_together(board: StoredBoard) -> str:
    """Say which records a random split kept together, or return "" if it kept none."""
    if not board.design.grouped or board.design.kind not in ("kfold", "holdout", "bootstrap"):
        return ""
    if board.has_visits:
        return "from the same cluster"
    if any(row.kind == "near_copies" for row in read_findings(board)):
        return "that were probable copies (see the supplement)"
    return "with identical predictor values"


def internal_validation(board: StoredBoard, people: str) -> str:
    """Name a design that splits one cohort, to follow "by". Return "" for any other."""
    design = board.design
    stratified = "" if board.data.predicts_values else ", stratified by outcome"
    times = "twice" if design.repeats == 2 else f"{spelled(design.repeats)} times"
    repeated = f", repeated {times}" if design.repeats > 1 else ""
    match design.kind:
        case "kfold" if has_own_folds(board):
            return "cross-validation on predefined folds"
        case "kfold":
            return f"{design.folds}-fold cross-validation{stratified}{repeated}"
        case "holdout":
            share = f"{100 * (design.test_share or 0):.3g}%"
            return f"holding out a random {share} of the {people}{stratified}{repeated}"
        case "bootstrap":
            return f"{design.repeats:,} bootstrap samples, testing on the {people} left out of each"
        case "sites":
            sites = spelled(design.folds, "site")
            return f"internal–external cross-validation, leaving out each of the {sites} in turn"
    return ""


def software(study: Study) -> str:
    """Name the harness and the modelling libraries that the run used, with their versions."""
    # Earlier releases, which stored no steps, listed every library that was installed.
    is_exact, names = bool(model_names(study.boards[0]).steps), []
    for name, version in study.run.versions.items():
        if name in _ALWAYS_USED or (is_exact and name not in _NOT_MODELLING):
            cited = f" {CITE['pedregosa']}" if name == "scikit-learn" else ""
            names.append(f"{_PROPER_NAMES.get(name, name)} {version}{cited}")
    return opening(f"analyses used {series(names, 8, 'other libraries')}.") if names else ""
