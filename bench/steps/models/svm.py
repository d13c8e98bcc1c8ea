"""Support vector machines."""

from bench.steps.entry import Cost, Entry, Model
from bench.steps.search_space import LONG_ROWS, Candidate, SearchSpace


def _only_one_if_long(candidates: list[Candidate], rows: int) -> list[Candidate]:
    """Keep only the last candidate on a long table, as time grows with the square of the rows."""
    return candidates[-1:] if rows > LONG_ROWS else candidates


_TITLE, _COST = "a support vector machine", Cost(0.02, 4e-6, 2)

SVM = Model(
    "svm",
    classification=Entry(
        "sklearn.svm:SVC",
        _TITLE,
        _COST,
        search_space=SearchSpace(
            ("C", "gamma"),
            small=[(10.0, 0.003), (1.0, 0.003), (1.0, "scale")],
            wide=[(1.0, "scale"), (4.0, "scale")],
            restrict=_only_one_if_long,
        ),
        uncalibrated=Entry("bench.steps.margins:UncalibratedSVC", _TITLE, Cost(0.004, 8e-7, 2)),
    ),
    regression=Entry(
        "sklearn.svm:SVR",
        _TITLE,
        _COST,
        search_space=SearchSpace(("C",), [(0.3,), (3.0,), (1.0,)], restrict=_only_one_if_long),
        depends_on_unit=True,
    ),
)
