"""The columns that hold existing risk scores. A model reads one only if it names it."""

from collections.abc import Iterable

from bench.data.spelling import name_key
from bench.suite.dataset import Dataset
from bench.suite.schema import Suite


def with_scores(suite: Suite, dataset: str) -> tuple[Dataset, dict[str, str]]:
    """Return a data set's settings with the columns of existing risk scores made available.

    A score's `equation` is added to `derive`, and its column is taken out of `drop`. The second
    result maps each score's column to the name of its model.
    """
    spec, models, derive = suite.datasets[dataset], {}, {}
    for name, model in suite.models.items():
        if (column := model.score_column(name)) is None:
            continue
        models[column] = name
        if model.equation is not None and not excludes_model(suite, name, dataset):
            derive[column] = model.equation
    drop = [column for column in spec.drop if name_key(column) not in map(name_key, models)]
    return spec.model_copy(update={"derive": spec.derive | derive, "drop": drop}), models


def read_only_by_scores(suite: Suite, scores: Iterable[str]) -> list[str]:
    """Return the columns of existing risk scores that no trained model names as a feature."""
    named = {
        name_key(column)
        for name, model in suite.models.items()
        if model.score_column(name) is None
        for columns in model.named_columns(name).values()
        for column in columns
    }
    return [column for column in scores if name_key(column) not in named]


def excludes_model(suite: Suite, model: str, dataset: str) -> bool:
    """Return whether an `exclude` rule removes a model from a data set under every design."""
    cell = {"model": model, "dataset": dataset}
    return any(all(cell.get(key) in rule[key] for key in rule) for rule in suite.matrix.exclude)
