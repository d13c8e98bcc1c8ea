"""Every kind of portable model, each fitted once without a run, with rows that test it hard."""

from functools import cache
from pathlib import Path

import numpy as np

from bench.decide.ensembles import Vote
from bench.decide.predictor import Recipe
from bench.export.portable.columns import Terms
from bench.export.portable.convert import sources_of
from bench.export.portable.members import portable_members
from bench.export.portable.sharing import Sharing
from bench.memo import no_memo
from bench.plan.designs import whole
from bench.plan.plan import plan_suite
from bench.portable import text
from bench.portable.about import Target
from bench.portable.evaluate import Evaluator
from bench.portable.schema import Document
from bench.steps.catalogue import BY_TASK
from bench.suite.load import load_suite
from tests.export.portable.kinds import FEW_TREES, FORMULA, OUTCOMES, cohort

ABOUT = text.loads((Path(__file__).parent / "format_1/cox.json").read_bytes()).about
KINDS = {"classification": "classes", "regression": "continuous", "survival": "time_to_event"}
OUTCOME_OF = {"classification": "binary", "regression": "continuous", "survival": "competing"}
BOOSTERS = ("lightgbm", "xgboost")
PENALTY = {"params": {"alpha": 3.0}}


def fitted(outcome, model, steps=(), data=None, dataset=(), **sections):
    """Return a model fitted on all rows, the evaluator of its JSON text, and the training rows."""
    if model["use"] in BOOSTERS:
        model = model | {"params": FEW_TREES | model.get("params", {})}
    data = cohort() if data is None else data
    suite = {
        "datasets": {"d": {"data": data, **OUTCOMES[outcome], **dict(dataset)}},
        "models": {} if model["use"] == "baseline" else {"m": model},
        "matrix": {"model": "baseline" if model["use"] == "baseline" else "m", **dict(steps)},
        **sections,
    }
    (board,) = plan_suite(load_suite(suite), no_memo).boards
    config = next(c for c in board.runnable if c.axes["model"] == suite["matrix"]["model"])
    pipeline, table = config.members[0].candidates[0], board.table
    predictor = Recipe(whole(board).outer.train, (pipeline,), Vote(), None, None).refit(
        board.inputs
    )
    sources, terms = sources_of(Sharing(board), pipeline.steps[0].use != "none"), Terms()
    members = tuple(portable_members(predictor, [("m", pipeline)], sources, terms))
    target = Target(
        kind=KINDS[table.outcome.task],
        target=table.target,
        outputs=table.outcome.outputs,
        labels=table.outcome.outputs,
        horizons=getattr(table.outcome, "horizons", ()),
        times=table.outcome.times,
    )
    document = Document(
        config="m",
        about=ABOUT.model_copy(update={"outcome": target}),
        features=[source.shared for source in sources],
        reading=table.reading,
        terms=terms.terms,
        members=members,
    )
    return predictor, Evaluator(text.loads(text.dumps(document))), table.values


def at_splits(document, rows):
    """Return rows with a number exactly at each of its thresholds, and just above."""
    names, found = [feature.name for feature in document.features], [rows[:0]]
    scores = (score for member in document.members for score in member.scores)
    splits = {n[:2] for s in scores for tree in s.trees for n in tree if isinstance(n, tuple)}
    for term, threshold in splits:
        operator, feature, *_ = document.terms[term].value
        if operator == "value" and abs(threshold) < 1e30:
            for value in (threshold, np.nextafter(threshold, np.inf)):
                found.append(rows[:12].copy())
                found[-1][:, names.index(feature)] = value
    return np.vstack(found)


def _entries():
    """Yield a case for each model in the catalogue that has a portable form."""
    for task, entries in BY_TASK.items():
        for name, entry in entries.items():
            formula = entry if entry.is_prespecified and entry.is_linear else entry.with_formula
            variants = [
                ("", entry, {}),
                ("-formula", formula, {"formula": FORMULA}),
                ("-penalty", entry.with_penalty, PENALTY),
            ]
            for suffix, variant, keys in variants:
                if variant and variant.portable:
                    yield f"{task}-{name}{suffix}", _case(OUTCOME_OF[task], name, **keys)


def _case(outcome, use, steps=(), more=(), **keys):
    return {"outcome": outcome, "model": {"use": use, **keys}, "steps": steps, **dict(more)}


_STEPS = {
    "indicators": {"imputer": "median_indicator", "resampler": "class_weight"},
    "selected": {"scaler": "minmax", "selector": "pearson", "resampler": "smote"},
    "components": {"scaler": "robust", "selector": "pca", "outliers": "iqr"},
}
_FOUR = {"selectors": {"pearson": {"params": {"k": 4}}}}
_NOT_IMPUTED = {"imputer": "none"}
_UNSCALED = {"scaler": "none"}
_ONE_CAUSE = {"dataset": {"censored": ["alive", "death"]}}
_WEIGHTED = {"dataset": {"weight": "w"}, "data": cohort().with_columns(w=np.arange(240) % 3 + 1.0)}
_NATIVE = {
    "lightgbm:LGBMClassifier": {"min_child_samples": 5, **FEW_TREES},
    "xgboost:XGBClassifier": {"enable_categorical": True, "max_cat_to_onehot": 1, **FEW_TREES},
}
_PARAMS = {
    "lightgbm-dart": ("binary", {"boosting_type": "dart"}),
    "lightgbm-forest": ("binary", {"boosting_type": "rf", "subsample": 0.6}),
    "lightgbm-stopped": ("binary", {"n_estimators": 200, "early_stopping_round": 3}),
    "lightgbm-huber": ("continuous", {"objective": "huber"}),
    "xgboost-stopped": ("binary", {"n_estimators": 200, "early_stopping_rounds": 3}),
    "xgboost-forest": ("binary", {"num_parallel_tree": 2, "subsample": 0.6, "n_estimators": 5}),
    "xgboost-absolute": ("continuous", {"objective": "reg:absoluteerror"}),
}
CASES = {
    **dict(_entries()),
    **{f"multiclass-{use}": _case("multiclass", use) for use in ("logistic", "sgd", *BOOSTERS)},
    **{f"one-cause-{use}": _case("competing", use, more=_ONE_CAUSE) for use in ("cox", "xgboost")},
    **{f"log-{use}": _case("continuous", use, link="log") for use in ("linear", *BOOSTERS)},
    **{
        f"{name}-{use}": _case("binary", use, steps, _FOUR)
        for name, steps in _STEPS.items()
        for use in ("logistic", *BOOSTERS)
    },
    **{f"unscaled-{use}": _case("binary", use, _UNSCALED) for use in BOOSTERS},
    **{f"not-imputed-{use}": _case("binary", use, _NOT_IMPUTED) for use in BOOSTERS},
    **{
        f"categories-{use.partition(':')[0]}": _case(
            "binary", use, _NOT_IMPUTED, frame=True, params=params
        )
        for use, params in _NATIVE.items()
    },
    **{
        name: _case(outcome, name.partition("-")[0], params=params)
        for name, (outcome, params) in _PARAMS.items()
    },
    "log-penalty": _case("continuous", "linear", link="log", **PENALTY),
    "log-formula": _case("continuous", "linear", link="log", formula=FORMULA),
    "weighted-formula": _case(
        "binary",
        "logistic",
        {"imputer": "median_indicator", "selector": "pearson"},
        _WEIGHTED,
        formula=FORMULA,
    ),
    "some-features": _case("binary", "logistic", features=["stage", "marker"]),
    "ridge-by-class": _case("continuous", "sklearn.linear_model:Ridge"),
    "horizons-by-class": _case("competing", "sklearn.linear_model:LogisticRegression"),
}


@cache
def exported(case):
    """Return a case's fitted predictor, its portable model's evaluator, and rows of values.

    The rows are the training rows, mixed ones, some with missing values, and some at every split.
    """
    predictor, evaluator, values = fitted(**CASES[case])
    random = np.random.default_rng(0)
    mixed = random.permuted(values, axis=0)
    blanked = np.where(random.random(values.shape) < 0.3, np.nan, mixed)
    rows = np.vstack([values, mixed, blanked, at_splits(evaluator.document, values)])
    return predictor, evaluator, rows
