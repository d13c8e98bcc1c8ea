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
    methods="Cut-offs and whole-number points were chosen within each training "
    "set, to approximate a penalised regression on all candidate predictors.",
)

POINTS = Model(
    "points",
    classification=_POINTS,
    survival=replace(
        _POINTS,
        target="bench.steps.points.score:HazardPoints",
        adapter="subdistribution",
        methods_with_competing_events="A Fine–Gray model converted total points to risks.",
    ),
)
