"""The points score."""

from dataclasses import replace

from bench.steps.entry import Cost, Entry, Model

_POINTS = Entry(
    "bench.steps.points.score:Points",
    "a points score",
    Cost(0.01, 5e-7),
    numpy_only=True,
    is_points=True,
    portable=lambda score: score.form(),
    methods="A points score's items, cut-offs and whole-number points were chosen within each "
    "training set, to approximate a penalised regression on all predictors.",
)

POINTS = Model(
    "points",
    classification=_POINTS,
    survival=replace(
        _POINTS,
        target="bench.steps.points.score:HazardPoints",
        adapter="subdistribution",
        methods_with_competing_events="Its risks are from a Fine–Gray model of the total.",
    ),
)
