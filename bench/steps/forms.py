"""A fitted estimator as plain numbers, from which its portable model is made."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from bench.arrays import Floats


class NotPortable(Exception):
    """A fitted model has no portable form. The message names the part that has none."""


class Split(NamedTuple):
    """A node of a tree. A row goes left if its value is at most the threshold."""

    column: int
    threshold: float | frozenset[int]  # For a category, the codes of the levels that go left.
    missing_left: bool
    left: "Node"
    right: "Node"


Node = Split | float  # A leaf is its value.


@dataclass(frozen=True, eq=False)
class Score:
    """The function intercept + rows @ coefficients + scale * (the sum of the trees' leaves)."""

    intercept: float = 0.0
    coefficients: Floats | None = None
    trees: Sequence[Node] = ()
    scale: float = 1.0
    float32: bool = False  # Whether the sum and the link are rounded as XGBoost rounds them.


@dataclass(frozen=True, eq=False)
class Form:
    """An estimator's scores on the columns that it was given, and the link to its predictions.

    The link is "identity", "log", "logit" or "softmax". Two classes need only one score.
    """

    link: str
    scores: Sequence[Score]
    factor: float = 1.0  # On the predictions.

    @classmethod
    def linear(cls, link: str, intercepts: Any, coefficients: Any) -> "Form":
        """Return the form of a regression, with one score for each of its intercepts."""
        pairs = zip(np.atleast_1d(intercepts), np.atleast_2d(coefficients), strict=True)
        return cls(link, [Score(float(intercept), slopes) for intercept, slopes in pairs])

    @classmethod
    def constant(cls, outputs: Floats) -> "Form":
        """Return the form of a model that predicts the same for everyone."""
        return cls("identity", [Score(output) for output in outputs.tolist()])
