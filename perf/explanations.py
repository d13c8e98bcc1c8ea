"""SHAP and LIME against their libraries' usual loops, on the same fitted predictors.

    BENCH_DATA=FOLDER python perf/explanations.py {shap,lime} {lung,continuous} [--models ...]

`lung` is every test row of the lung survey in five folds. `continuous` is 40 test rows of one fold
of the breast cancer table, which has 30 measurements. Times are CPU seconds on one thread. Each
side has its own process, and its import and compiling are timed apart.

SHAP's error is the RMS distance, on a few rows a fold, from values with all training rows as the
background and 1,024 coalitions a pair of rows. `shap.Explainer` keeps only 100 background rows, so
`--same-background` gives both sides and the reference the same 100, leaving only the error of
sampling coalitions. LIME's error is the RMS distance from the lime package with another seed.
"""

import argparse
import multiprocessing
import os
import tempfile
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from time import process_time
from typing import Any

import numpy as np

from bench.arrays import Floats, Ints, Mask
from bench.decide.ensembles import Vote
from bench.decide.predictor import Recipe
from bench.explain.coalitions import MAX_COALITIONS, coalitions
from bench.explain.fold_model import FoldModel
from bench.explain.lime import lime_job
from bench.explain.shapley import ShapExplainer, shap_job
from bench.memo import no_memo
from bench.plan.parts import RowSet
from bench.plan.plan import plan_suite
from bench.steps.inputs import Inputs
from bench.suite.explain import Explain
from bench.suite.load import load_suite

MODELS = ["random_forest", "mlp", "svm", "knn"]
ROWS_CHECKED = 4  # Of each fold.
DEFAULTS = Explain()


@dataclass(frozen=True)
class Case:
    inputs: Inputs
    fitted: FoldModel
    training: RowSet
    is_discrete: Mask
    predict: Callable[[Floats], Floats]

    @property
    def rows(self) -> Floats:
        return self.inputs.values[self.fitted.rows]

    @property
    def players(self) -> Ints:
        return np.arange(len(self.is_discrete))

    @property
    def training_rows(self) -> Floats:
        return self.inputs.values[self.training.rows]


def cases(args: argparse.Namespace, model: str) -> Iterator[Case]:
    dataset = 'builtin = "breast_cancer"'
    if args.table == "lung":
        file = Path(os.environ["BENCH_DATA"]).resolve() / "lung_survey.csv"
        dataset = f"path = '{file}'\ntarget = 'LUNG_CANCER'"
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "suite.toml"
        path.write_text(f'[datasets.d]\n{dataset}\n[matrix]\nmodel = "{model}"')
        board = plan_suite(load_suite(path), no_memo).boards[0]
    inputs, features = board.inputs, board.table.features
    pipeline = next(c for c in board.configs if c.name == model).members[0].candidates[0]
    for part in board.parts if args.table == "lung" else board.parts[:1]:
        recipe = Recipe(part.outer.train, (pipeline,), Vote(), None, 0.5)
        stored = recipe.refit(inputs).predict(inputs.values[part.test.rows])
        order = np.random.default_rng(0).permutation(part.test.count)
        kept = np.sort(order if args.table == "lung" else order[:40])
        fitted = FoldModel(recipe, part.test, part.test.rows[kept], stored[kept])
        training = part.outer.train
        if args.same_background:
            some = np.random.default_rng(0).choice(training.rows, 100, replace=False)
            training = RowSet.of(some, len(inputs.outcome.y))
        is_discrete = np.array([feature.kind != "number" for feature in features])
        yield Case(inputs, fitted, training, is_discrete, fitted.refit(inputs).predict)


def checked(count: int) -> Any:
    return np.linspace(0, count - 1, ROWS_CHECKED).astype(int)


def our_shap(case: Case, samples: int) -> Floats:
    (found,) = shap_job(case.fitted, case.training, case.players, samples, None, case.inputs)
    return found.values[..., 0]


def their_shap(case: Case, _: int) -> Floats:
    import shap

    explainer = shap.Explainer(lambda x: case.predict(x)[:, 1], case.training_rows, seed=0)
    return np.asarray(explainer(case.rows, silent=True).values)


def reference_shap(case: Case, _: int) -> Floats:
    rows, values = checked(len(case.rows)), np.zeros(case.rows.shape)
    explainer = ShapExplainer(
        case.predict, case.training_rows, case.training.count * MAX_COALITIONS, case.players
    )
    found = explainer.explain(case.rows[rows], case.fitted.stored[rows], [(1, row) for row in rows])
    values[rows] = found.values[..., 1]
    return values


def our_lime(case: Case, _: int) -> Floats:
    chosen = case.training, case.players, DEFAULTS.lime_samples, case.is_discrete
    return lime_job(case.fitted, *chosen, case.inputs)[0].values[..., 0]


def their_lime(case: Case, _: int, seed: int = 0, only: Any = None) -> Floats:
    """With every feature kept, which spares it the time of selecting some."""
    from lime.lime_tabular import LimeTabularExplainer

    discrete, rows = np.flatnonzero(case.is_discrete).tolist(), case.rows
    explainer = LimeTabularExplainer(
        case.training_rows,
        categorical_features=discrete,
        feature_selection="none",
        random_state=seed,
    )
    values = np.zeros(rows.shape)
    for row in range(len(rows)) if only is None else only:
        found = explainer.explain_instance(rows[row], case.predict, num_features=rows.shape[1])
        for feature, weight in found.as_map()[1]:
            values[row, feature] = weight
    return values


def reference_lime(case: Case, samples: int) -> Floats:
    return their_lime(case, samples, seed=1, only=checked(len(case.rows)))


def start(side: str) -> None:
    if side == "their_shap":
        import shap

        shap.Explainer(lambda x: x.sum(axis=1), np.eye(12))(np.ones((1, 12)), silent=True)
    elif side == "our_shap":
        coalitions(2, 2)
    elif side == "their_lime":
        import lime.lime_tabular  # noqa: F401


def measure(side: str, args: argparse.Namespace) -> tuple[float, list[float], list[Floats]]:
    """Seconds to start; then, for each model, seconds and the values of the checked rows."""
    import sklearn.ensemble  # noqa: F401

    warnings.simplefilter("ignore")
    began = process_time()
    start(side)
    starting, seconds, values = process_time() - began, [], []
    for model in args.models:
        total, found = 0.0, []
        for case in cases(args, model):
            began = process_time()
            each = globals()[side](case, args.shap_samples)
            total += process_time() - began
            found.append(each[checked(len(each))])
        seconds.append(total)
        values.append(np.concatenate(found))
    return starting, seconds, values


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("method", choices=["shap", "lime"])
    parser.add_argument("table", choices=["lung", "continuous"])
    parser.add_argument("--models", nargs="+", default=MODELS)
    parser.add_argument("--same-background", action="store_true")
    parser.add_argument("--shap-samples", type=int, default=DEFAULTS.shap_samples)
    args = parser.parse_args()
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    with ProcessPoolExecutor(
        1, multiprocessing.get_context("spawn"), max_tasks_per_child=1
    ) as pool:
        sides = [f"{side}_{args.method}" for side in ("our", "their", "reference")]
        ours, theirs, (_, _, reference) = pool.map(measure, sides, [args] * 3)

    print(f"{'model':15}{'ours, s':>9}{'theirs, s':>11}{'ratio':>8}{'our error':>11}{'theirs':>9}")
    totals = [(sum(seconds), np.concatenate(values)) for _, seconds, values in (ours, theirs)]
    lines = zip(args.models, *ours[1:], *theirs[1:], reference, strict=True)
    total = ("total", *totals[0], *totals[1], np.concatenate(reference))
    for name, our_time, our_values, their_time, their_values, truth in [*lines, total]:
        errors = [np.sqrt(np.mean((each - truth) ** 2)) for each in (our_values, their_values)]
        times = f"{our_time:9.2f}{their_time:11.2f}{their_time / our_time:8.1f}"
        print(f"{name:15}{times}{errors[0]:11.5f}{errors[1]:9.5f}")
    print(f"{'once a process':15}{ours[0]:9.2f}{theirs[0]:11.2f}")


if __name__ == "__main__":
    main()
