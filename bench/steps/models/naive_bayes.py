"""Naive Bayes."""

from bench.steps.entry import Cost, Entry, Model
from bench.steps.search_space import SearchSpace

NAIVE_BAYES = Model(
    "naive_bayes",
    classification=Entry(
        "sklearn.naive_bayes:GaussianNB",
        "Gaussian naive Bayes",
        Cost(0.002, 2e-8),
        search_space=SearchSpace(("var_smoothing",), [(3.0,), (1.0,), (1e-9,)]),
    ),
)
