"""The columns that hold existing scores. Only models that name one get to see it."""

from bench.data.spelling import name_key
from bench.suite.dataset import Dataset
from bench.suite.schema import Suite


def with_scores(suite: Suite, dataset: str) -> tuple[Dataset, dict[str, str]]:
    """Return a data set's keys with its scores derived or kept, and each score's model."""
    spec, models, derive = suite.datasets[dataset], {}, {}
    for name, model in suite.models.items():
        if (column := model.score_column(name)) is None:
            continue
        models[column] = name
        if model.equation is not None and not _is_excluded(suite, name, dataset):
            derive[column] = model.equation
    drop = [column for column in spec.drop if name_key(column) not in map(name_key, models)]
    return spec.model_copy(update={"derive": spec.derive | derive, "drop": drop}), models


def _is_excluded(suite: Suite, model: str, dataset: str) -> bool:
    cell = {"model": model, "dataset": dataset}
    return any(all(cell.get(key) in rule[key] for key in rule) for rule in suite.matrix.exclude)
