"""Turn a config's fitted models into the members of a portable model."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from bench.decide.ensembles import Vote
from bench.decide.predictor import Predictor
from bench.export.portable.columns import Column, Source, Terms, columns_after
from bench.portable import schema
from bench.steps.catalogue import MODEL_ENTRIES
from bench.steps.forms import Form, Node, NotPortable, Score, Split
from bench.steps.outcome_scaling import RescaledMeans
from bench.steps.predictors import FrameReadout
from bench.steps.setting import Pipeline, Setting
from bench.steps.survival import Adapted, Hazards, LogRates, Statuses, Typical
from bench.steps.training import Averaged, Trained

# A suite may name a built-in model's class in place of its name.
_BY_CLASS = {
    entry.target: entry.portable
    for each in MODEL_ENTRIES
    for entry in (each, each.with_penalty)
    if entry and entry.portable
}


def form_reader(model: Setting) -> Callable[[Any], Form] | None:
    """Return the function that gives a fitted model's portable form, or None if it has none."""
    return model.entry.portable if model.is_built_in else _BY_CLASS.get(model.entry.target)


def obstacles(pipeline: Pipeline) -> Iterator[str]:
    """Name the steps of a pipeline that no portable model can hold."""
    for step in pipeline.steps:
        if not step.is_built_in and step.axis not in ("outliers", "resampler"):
            yield f"the {step.axis} {step.entry.title}"
    if form_reader(pipeline.model) is None:
        yield pipeline.model.entry.title


def portable_members(
    predictor: Predictor,
    pipelines: Sequence[tuple[str, Pipeline]],
    sources: Sequence[Source],
    terms: Terms,
) -> Iterator[schema.Member]:
    """Yield a member for each named pipeline, or under multiple imputation one for each of its."""
    assert isinstance(predictor.join, Vote)
    shares = predictor.join.shares(len(pipelines))
    for (name, pipeline), fitted, share in zip(pipelines, predictor.members, shares, strict=True):
        each = fitted.each if isinstance(fitted, Averaged) else (fitted,)
        for number, trained in enumerate(each, 1):
            form, further = _whole_form(trained, pipeline.model)
            columns = columns_after(trained.transforms, sources)
            yield schema.Member(
                name=f"{name}, imputation {number}" if each[1:] else name,
                weight=share / len(each),
                link=form.link,  # type: ignore[arg-type]
                factor=form.factor,
                scores=tuple(_in_terms(score, columns, terms) for score in form.scores),
                **further,
            )


def _whole_form(trained: Trained, setting: Setting) -> tuple[Form, dict[str, Any]]:
    """Return a model's form, and the further keys that the link of a survival model needs."""
    if not isinstance(model := trained.model, Adapted):
        return _form(trained, setting), {}
    if isinstance(model, Typical):
        return Form.constant(model.risks), {}
    forms = [_form(part, setting) for part in model.parts]
    links, scores = {form.link for form in forms}, [s for form in forms for s in form.scores]
    if isinstance(model, Hazards) and links == {"identity"}:
        scores = [_rescaled(*each) for each in zip(scores, model.slopes.tolist(), strict=True)]
        baselines = np.exp(model.baselines).tolist()
        return Form("hazards", scores), {"baselines": baselines, "at": model.at.tolist()}
    if isinstance(model, Statuses) and links == {"logit"}:
        further = {"at": model.nearest.tolist(), "powers": model.powers.tolist()}
        return Form("horizons", scores), further
    raise NotPortable(setting.entry.title)


def _form(trained: Trained, setting: Setting) -> Form:
    """Return the form of one estimator, with the conversion of its predictions."""
    read, readout = form_reader(setting), trained.readout
    assert read is not None
    form = read(trained.model)
    match readout.readout if isinstance(readout, FrameReadout) else readout, form.link:
        case LogRates(), "log":
            return replace(form, link="identity")
        case RescaledMeans(centre=centre, scale=scale), "identity":
            return replace(form, scores=[_rescaled(each, scale, centre) for each in form.scores])
        case RescaledMeans(centre=0, scale=scale), "log":
            return replace(form, factor=scale)
        case LogRates() | RescaledMeans(), _:
            raise NotPortable(f"{setting.entry.title} with this objective")
    return form


def _rescaled(score: Score, factor: float, offset: float = 0.0) -> Score:
    coefficients = None if score.coefficients is None else score.coefficients * factor
    intercept = score.intercept * factor + offset
    scale = score.scale * factor if score.trees else 1.0
    return replace(score, intercept=intercept, coefficients=coefficients, scale=scale)


def _in_terms(score: Score, columns: Sequence[Column], terms: Terms) -> schema.Score:
    """Restate a score of prepared columns as one of terms, in the features' own units."""
    intercept = score.intercept
    coefficients: dict[str, float] = defaultdict(float)
    if score.coefficients is not None:
        for column, coefficient in zip(columns, score.coefficients.tolist(), strict=True):
            intercept += coefficient * column.at(column.term if column.is_constant else 0.0)
            if not column.is_constant:
                coefficients[terms.name(column)] += coefficient * column.slope
    return schema.Score(
        intercept=intercept,
        coefficients=coefficients,
        scale=score.scale,
        float32=score.float32,
        trees=_flat_trees(score.trees, columns, terms),
    )


def _flat_trees(trees: Sequence[Node], columns: Sequence[Column], terms: Terms) -> Any:
    """Return each tree as a list of nodes, without the branches that no patient can take."""
    splits: dict[Column, list[list[Any]]] = defaultdict(list)

    def add(node: Node, nodes: list[Any]) -> list[Any]:
        if not isinstance(node, Split):
            nodes.append(float(node))
            return nodes
        column = columns[node.column]
        if isinstance(node.threshold, frozenset):
            assert column.category is not None
            column = column.category.is_among(list(node.threshold))
            node = Split(node.column, 0.5, not node.missing_left, node.right, node.left)
        if column.is_constant:
            return add(node.left if column.at(column.term) <= node.threshold else node.right, nodes)
        split = [terms.position(column), node.threshold, node.missing_left]
        splits[column].append(split)
        nodes.append(split)
        for child in (node.left, node.right):
            split.append(len(nodes))
            add(child, nodes)
        return nodes

    flat = [add(tree, []) for tree in trees]
    for column, own in splits.items():
        thresholds = column.unscaled(np.array([split[1] for split in own], float))
        for split, threshold in zip(own, thresholds.tolist(), strict=True):
            split[1] = threshold
    return flat
