"""The records that describe a built-in step, and a built-in model for each kind of outcome."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from bench.steps.forms import Form
from bench.steps.search_space import SearchSpace
from bench.steps.sizes import Sizes
from bench.steps.stopping import Batch, EarlyStopping

Params = Mapping[str, Any]

BY_CAUSE = "Cause-specific hazards were combined into the cumulative incidence."


@dataclass(frozen=True)
class Cost:
    """A rough estimate of one fit's time. It orders the work, and forecasts a run's length."""

    fixed: float = 0.05  # Seconds.
    per_cell: float = 1e-6  # Seconds for each cell of a table of 1,000 rows.
    power: float = 1.0  # The time grows with this power of the number of rows.

    def seconds(self, rows: int, columns: int) -> float:
        return float(self.fixed + self.per_cell * columns * 1000 * (rows / 1000) ** self.power)


@dataclass(frozen=True)
class Entry:
    """The catalogue's description of one model or preparation step.

    Only `target`, which names its class, and `title` are required.
    """

    target: str  # "package.module:Class", or empty for a step that has no estimator.
    title: str  # Its name inside a sentence, such as "a random forest".
    cost: Cost = Cost()

    # The library.
    requirement: tuple[str, ...] = ()  # For one besides scikit-learn, its names on PyPI.
    library: str = ""  # A package that a class of ours imports, besides scikit-learn.
    numpy_only: bool = False  # Whether it runs without importing scikit-learn, which is slow.
    quiet: Params = field(default_factory=dict)  # Options for one thread, no output and no files.
    quiet_prediction: Params = field(default_factory=dict)  # The same, for predicting.

    # Hyperparameters.
    defaults: Params = field(default_factory=dict)  # Where ours differ from the library's.
    search_space: SearchSpace | None = None  # What `tune = "auto"` tries.
    implied: Callable[[Params], Params] = lambda params: {}  # Those that the given ones need.
    further_params: tuple[str, ...] = ()  # Those that the class takes only as **kwargs.
    refused_params: Mapping[str, str] = field(default_factory=dict)  # Each with the reason.
    synonyms: tuple[tuple[str, ...], ...] = ()  # Groups of names for one hyperparameter.

    # How a model is fitted.
    sizes: Sizes | None = None  # How to read smaller models off one larger fit.
    early_stopping: EarlyStopping | None = None
    fit: Callable[[Any, Batch], Any] | None = None  # Used in place of the estimator's own.
    # For a model assembled from other fits: a key of `survival.ADAPTERS`, or "module:Class".
    adapter: str = ""
    depends_on_unit: bool = False  # Whether a continuous outcome must be standardised for it.
    params_in_unit: tuple[str, ...] = ()  # Hyperparameters that make that so, once they are set.

    # What kind of model it is.
    is_linear: bool = False  # Whether it is a regression, which has an equation.
    is_prespecified: bool = False  # Whether it is a regression without tuning or a penalty.
    is_score: bool = False  # Whether it is an existing score, which no other step precedes.
    portable: Callable[[Any], Form] | None = None  # Gives a fitted estimator's portable form.
    is_points: bool = False  # Whether it is a points score, which has a card.
    with_formula: "Entry | None" = None  # What its name means when it is given a formula.
    with_penalty: "Entry | None" = None  # What its name means once `alpha` is set or tuned.
    uncalibrated: "Entry | None" = None  # A cheaper fit whose outputs only rank the rows alike.
    with_log_link: "Entry | None" = None  # What its name means with link = "log".
    link: str = "identity"  # "log" if it fits the logarithm of a continuous outcome's mean.

    # Sentences for the report's Methods.
    methods: str = ""
    methods_with_competing_events: str = ""  # Stated in addition.

    # Resamplers and selectors.
    neighbours: str = ""  # The hyperparameter that must be below the smallest class's row count.
    needs_mixed_columns: bool = False  # Whether it needs both numbers and categories.
    needs_classes: bool = False
    weighs_rows: bool = False  # Whether it balances the classes by weights.

    @property
    def package(self) -> str:
        """Return the top-level package of its class."""
        return self.target.partition(":")[0].partition(".")[0]

    def with_synonyms(self, names: Iterable[str]) -> set[str]:
        """Return the names of these hyperparameters, and all other names that they go by."""
        names, groups = set(names), (*self.synonyms, self.sizes.names if self.sizes else ())
        return names.union(*(group for group in groups if names & {*group}))


@dataclass(frozen=True)
class Model:
    """A built-in model: its name in suites, and its entry for each kind of outcome that it suits.

    Without an entry for `survival`, its classifier predicts the status at each horizon.
    """

    name: str
    classification: Entry | None = None
    regression: Entry | None = None
    survival: Entry | None = None

    def entry(self, task: str) -> Entry | None:
        """Return the entry for "classification", "regression" or "survival", or None."""
        by_task = {
            "classification": self.classification,
            "regression": self.regression,
            "survival": self.survival or (self.classification and _at_horizon(self.classification)),
        }
        return by_task[task]


def of_the_hazard(booster: Entry) -> Entry:
    """Turn a boosting regressor's entry into that of a survival model of each cause's hazard.

    The caller adds `defaults` that select the Poisson loss. They should also regularise more than
    the library's, which overfit the few events of a cohort.
    """
    reason = "the hazard is fitted with a Poisson loss. Remove it."
    return replace(
        booster,
        title=f"{booster.title} of the hazard",
        adapter="rates",
        refused_params=dict.fromkeys(("objective", "loss_function"), reason),
        methods="The hazard was modelled with a Poisson loss and a Cox baseline hazard.",
        methods_with_competing_events=BY_CAUSE,
    )


def or_log_link(booster: Entry, loss: Params) -> Entry:
    """Let a boosting regressor take link = "log". `loss` selects its library's Poisson loss."""
    reason = 'link = "log" sets the loss. Remove one of them.'
    logged = replace(
        booster,
        title=f"{booster.title} with a log link",
        link="log",
        defaults={**booster.defaults, **loss},
        refused_params=dict.fromkeys(("loss", "objective", "loss_function"), reason),
        methods="Fitting used a Poisson loss.",
    )
    return replace(booster, with_log_link=logged)


def _at_horizon(classifier: Entry) -> Entry:
    """Turn a classifier's entry into that of a survival model of the status at each horizon."""
    if classifier.is_score:
        return replace(classifier, adapter="statuses")
    return replace(
        classifier,
        title=f"{classifier.title} for the status at the horizon",
        adapter="statuses",
        with_formula=classifier.with_formula and _at_horizon(classifier.with_formula),
        methods="Training used inverse probability of censoring weights.",
    )
