"""Ask the shap library which coalitions of features to predict, and how to weigh each.

Its explainers are linear in the predictions. So one run on a dummy model, which has an output
for each coalition, gives weights that hold for every model and row. The real predictions can then
be made in large batches.
"""

import warnings
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib import import_module
from importlib.util import find_spec
from types import SimpleNamespace
from typing import Any

import numpy as np

from bench.arrays import Floats, Mask

MAX_COALITIONS = 1024


@dataclass(frozen=True, eq=False)
class Coalitions:
    """The subsets of features to predict, and the weights that turn those into Shapley values.

    The Shapley values are `weights.T` times the predictions for the empty set, the full set, and
    each row of `masks`.
    """

    masks: Mask  # Coalitions by players.
    weights: Floats


@lru_cache(maxsize=128)
def coalitions(players: int, budget: int) -> Coalitions:
    """Choose the subsets of features (coalitions) to predict, for Shapley values.

    `players` is the number of features. All subsets are used if there are at most `budget`.
    Otherwise they come from random permutations, each taken forwards and backwards.
    """
    budget = min(budget, MAX_COALITIONS)
    permutations = max(1, budget // (2 * players))
    is_exact = 2**players - 2 <= max(budget, 2 * players)
    outputs = 2**players if is_exact else 2 * players * permutations
    numbers = {np.full(players, present).tobytes(): int(present) for present in (False, True)}

    def indicators(rows: Floats) -> Floats:
        asked = [numbers.setdefault(row.tobytes(), len(numbers)) for row in rows.astype(bool)]
        return np.equal.outer(asked, np.arange(outputs)).astype(float)

    shap, nobody, everybody = _shap(), np.zeros((1, players)), np.ones((1, players))
    state = np.random.get_state()  # The explainer seeds NumPy's global generator.
    try:
        if is_exact:
            explainer, most = shap.ExactExplainer(indicators, nobody), outputs
        else:
            explainer = shap.PermutationExplainer(indicators, nobody, seed=0)
            most = permutations * (2 * players + 1)
        weights = explainer(everybody, max_evals=most, silent=True).values[0].T
    finally:
        np.random.set_state(state)
    masks = np.frombuffer(b"".join(numbers), dtype=bool).reshape(-1, players)
    return Coalitions(masks[2:], np.ascontiguousarray(weights[: len(numbers)]))


@cache
def _shap() -> Any:
    """Import shap without compiling it, which takes seconds and would save milliseconds here."""
    # Newer versions of shap come compiled, and without numba.
    config = import_module("numba").config if find_spec("numba") else SimpleNamespace(DISABLE_JIT=0)
    before, config.DISABLE_JIT = config.DISABLE_JIT, True
    try:
        with warnings.catch_warnings(action="ignore"):
            import shap
    finally:
        config.DISABLE_JIT = before
    return shap
