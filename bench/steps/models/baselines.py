"""The baseline, which ignores the features, and existing scores."""

from dataclasses import replace

from bench.steps.entry import Cost, Entry, Model
from bench.steps.forms import Form

_COST = Cost(0.001, 1e-9)
_PRIOR = Entry(
    "bench.steps.regression:Prior",
    "the class prior",
    _COST,
    numpy_only=True,
    portable=lambda prior: Form.constant(prior.shares),
)

BASELINE = Model(
    "baseline",
    classification=_PRIOR,
    regression=replace(_PRIOR, title="the mean", adapter="typical"),
    survival=replace(_PRIOR, title="the cohort's own risk", adapter="typical"),
)

SCORE = Model(
    "score",
    classification=Entry(
        "bench.steps.regression:Score", "an existing score", _COST, is_score=True, numpy_only=True
    ),
)
