"""A model that `bench export` wrote, as a fixed rival in a suite."""

from bench.steps.entry import Cost, Entry, Model

_EXPORTED = Entry(
    "bench.steps.updating:Settings",
    "an existing model",
    Cost(0.001, 1e-9),
    numpy_only=True,
    is_score=True,
    adapter="bench.steps.updating:Exported",
)

EXPORTED = Model("model", classification=_EXPORTED, regression=_EXPORTED, survival=_EXPORTED)
