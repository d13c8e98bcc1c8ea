"""The built-in steps, one entry each. Reading the catalogue imports none of their libraries."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace

from bench.steps import sizes
from bench.steps.sizes import Params as Params
from bench.steps.sizes import Sizes


@dataclass(frozen=True)
class Cost:
    """Rough seconds for one fit at the default size. It orders the work and predicts its length."""

    fixed: float = 0.05
    per_cell: float = 1e-6
    power: float = 1.0  # Of the rows, counted in thousands.

    def seconds(self, rows: int, columns: int) -> float:
        return float(self.fixed + self.per_cell * columns * 1000 * (rows / 1000) ** self.power)


@dataclass(frozen=True)
class Entry:
    target: str  # "package.module:Class", or empty for a step that has no estimator.
    title: str  # How a Methods paragraph names it.
    defaults: Params = field(default_factory=dict)  # Departures from the library's defaults.
    quiet: Params = field(default_factory=dict)  # One thread, no output and no files.
    quiet_prediction: Params = field(default_factory=dict)  # Likewise, for `predict_proba`.
    library: str = ""  # What a class of our own is built on, besides scikit-learn.
    further_params: tuple[str, ...] = ()  # Those that the class takes only as **kwargs.
    implied: Callable[[Params], Params] = lambda params: {}  # What the suite's parameters need.
    cost: Cost = Cost()
    sizes: Sizes | None = None
    loop: str = ""  # Our faster loop over scikit-learn's trees: "forest" or "boosting".
    neighbours: str = ""  # The parameter that must stay below the minority's row count.
    needs_mixed_columns: bool = False
    weighs_rows: bool = False
    numpy_only: bool = (
        False  # Whether it spares a run the second that importing scikit-learn takes.
    )
    is_linear: bool = False  # Whether it is a regression, which has an equation.
    is_stated: bool = False  # Whether it is one without tuning or shrinkage, in the file's units.
    is_score: bool = False  # Whether it is an existing score, which no other step precedes.
    with_formula: "Entry | None" = None  # What its name means beside a formula.
    with_penalty: "Entry | None" = None  # What its name means once `alpha` is set or tuned.
    adapter: str = ""  # How it is given a time to event, in `steps/survival.py`.
    needs_classes: bool = False
    depends_on_unit: bool = False  # Whether a continuous outcome must be standardised for it.
    params_in_unit: tuple[str, ...] = ()  # Hyperparameters that make it so, once they are set.
    synonyms: tuple[tuple[str, ...], ...] = ()  # Parameters of which only one may be given.

    def with_synonyms(self, names: Iterable[str]) -> set[str]:
        names, groups = set(names), (*self.synonyms, self.sizes.names if self.sizes else ())
        return names.union(*(group for group in groups if names & {*group}))


_LIGHTGBM_FURTHER = (
    "drop_rate", "early_stopping_round", "extra_trees", "feature_fraction_bynode",
    "is_unbalance", "linear_tree", "max_bin", "max_delta_step", "max_drop", "min_data_in_bin",
    "monotone_constraints", "path_smooth", "scale_pos_weight", "skip_drop", "verbosity",
)  # fmt: skip


def _stated(name: str, title: str, module: str = "regression") -> Entry:
    target = f"bench.steps.{module}:{name}"
    return Entry(
        target, title, cost=Cost(0.001, 1e-7), numpy_only=True, is_linear=True, is_stated=True
    )


MODELS = {
    "baseline": Entry(
        "bench.steps.regression:Prior", "the class prior", cost=Cost(0.001, 1e-9), numpy_only=True
    ),
    "logistic": Entry(
        "sklearn.linear_model:LogisticRegression",
        "logistic regression",
        cost=Cost(0.004, 3e-8),
        is_linear=True,
        with_formula=_stated("Logistic", "unpenalised logistic regression"),
    ),
    "firth": _stated("Firth", "Firth's logistic regression"),
    "score": Entry(
        "bench.steps.regression:Score",
        "an existing score",
        cost=Cost(0.001, 1e-9),
        is_score=True,
        numpy_only=True,
    ),
    "knn": Entry(
        "sklearn.neighbors:KNeighborsClassifier",
        "k-nearest neighbours",
        cost=Cost(0.004, 3e-8, 2),
        sizes=sizes.KNN,
    ),
    "naive_bayes": Entry(
        "sklearn.naive_bayes:GaussianNB", "Gaussian naive Bayes", cost=Cost(0.002, 2e-8)
    ),
    "svm": Entry("sklearn.svm:SVC", "a support vector machine", cost=Cost(0.02, 4e-6, 2)),
    "sgd": Entry(
        "sklearn.linear_model:SGDClassifier",
        "a linear model fitted by stochastic gradient descent",
        defaults={"loss": "log_loss"},
        cost=Cost(0.004, 2e-7),
    ),
    "decision_tree": Entry(
        "sklearn.tree:DecisionTreeClassifier", "a decision tree", cost=Cost(0.003, 5e-7, 1.2)
    ),
    "random_forest": Entry(
        "sklearn.ensemble:RandomForestClassifier",
        "a random forest",
        cost=Cost(0.06, 7e-6, 1.2),
        sizes=sizes.FOREST,
        loop="forest",
    ),
    "extra_trees": Entry(
        "sklearn.ensemble:ExtraTreesClassifier",
        "extra trees",
        cost=Cost(0.05, 3e-6, 1.2),
        sizes=sizes.FOREST,
        loop="forest",
    ),
    "gradient_boosting": Entry(
        "sklearn.ensemble:GradientBoostingClassifier",
        "gradient boosting",
        cost=Cost(0.05, 1.5e-5, 1.1),
        sizes=sizes.GRADIENT_BOOSTING,
        loop="boosting",
    ),
    "hist_gradient_boosting": Entry(
        "sklearn.ensemble:HistGradientBoostingClassifier",
        "histogram gradient boosting",
        cost=Cost(0.12, 4e-7),
        sizes=sizes.HIST_GRADIENT_BOOSTING,
    ),
    "adaboost": Entry(
        "sklearn.ensemble:AdaBoostClassifier",
        "AdaBoost",
        cost=Cost(0.06, 4e-6, 1.1),
        sizes=sizes.ADABOOST,
    ),
    "mlp": Entry(
        "sklearn.neural_network:MLPClassifier", "a multilayer perceptron", cost=Cost(0.1, 1.5e-5)
    ),
    "xgboost": Entry(
        "xgboost:XGBClassifier",
        "XGBoost",
        quiet={"n_jobs": 1, "verbosity": 0},
        further_params=("rate_drop", "skip_drop", "one_drop", "sample_type", "normalize_type"),
        cost=Cost(0.04, 5e-7),
        sizes=sizes.XGBOOST,
    ),
    "lightgbm": Entry(
        "lightgbm:LGBMClassifier",
        "LightGBM",
        # Left alone, it chooses a layout by timing both, so that sums differ between runs.
        quiet={"n_jobs": 1, "verbose": -1, "force_col_wise": True},
        further_params=_LIGHTGBM_FURTHER,
        implied=lambda params: {"subsample_freq": 1} if "subsample" in params else {},
        cost=Cost(0.03, 4e-7),
        sizes=sizes.LIGHTGBM,
    ),
    "catboost": Entry(
        "catboost:CatBoostClassifier",
        "CatBoost",
        quiet={"thread_count": 1, "verbose": False, "allow_writing_files": False},
        quiet_prediction={"thread_count": 1},
        cost=Cost(1.5, 5e-6),
        sizes=sizes.CATBOOST,
        synonyms=(
            ("depth", "max_depth"),
            ("learning_rate", "eta"),
            ("l2_leaf_reg", "reg_lambda"),
            ("rsm", "colsample_bylevel"),
            ("border_count", "max_bin"),
        ),
    ),
}


_OF_TREES = ("min_impurity_decrease", "ccp_alpha")
_PARAMS_IN_UNIT = {
    **dict.fromkeys(("decision_tree", "random_forest", "extra_trees"), _OF_TREES),
    "gradient_boosting": (*_OF_TREES, "n_iter_no_change"),
    "hist_gradient_boosting": ("loss",),
    "lightgbm": ("objective", "reg_alpha", "min_split_gain", "max_delta_step"),
    "catboost": ("loss_function", "objective", "langevin", "posterior_sampling"),
}


def _regressor(name: str, entry: Entry) -> Entry:
    depends = name in ("svm", "sgd", "mlp", "xgboost")
    entry = replace(entry, depends_on_unit=depends, params_in_unit=_PARAMS_IN_UNIT.get(name, ()))
    target = entry.target.replace("Classifier", "Regressor").replace("SVC", "SVR")
    trees = entry.sizes if entry.sizes and entry.sizes.counts_trees else None
    loop = entry.loop.replace("boosting", "")
    return replace(entry, target=target, defaults={}, sizes=trees, loop=loop)


REGRESSORS = {
    "baseline": replace(MODELS["baseline"], target="bench.steps.regression:Mean", title="the mean"),
    "linear": Entry(
        "sklearn.linear_model:LinearRegression",
        "linear regression",
        cost=Cost(0.002, 2e-8),
        is_linear=True,
        with_formula=_stated("Linear", "linear regression"),
        with_penalty=Entry(
            "sklearn.linear_model:Ridge", "ridge regression", cost=Cost(0.002, 2e-8), is_linear=True
        ),
    ),
    **{n: _regressor(n, e) for n, e in MODELS.items() if e.target.endswith(("Classifier", "SVC"))},
}


def _of_statuses(entry: Entry) -> Entry:
    title = entry.title if entry.is_score else f"{entry.title} for the status at the horizon"
    with_formula = entry.with_formula and _of_statuses(entry.with_formula)
    return replace(entry, title=title, adapter="statuses", with_formula=with_formula)


def _forest(name: str, title: str, **defaults: object) -> Entry:
    return replace(REGRESSORS[name], title=title, defaults=defaults, adapter="leaves")


def _booster(name: str, **defaults: object) -> Entry:
    title = f"{REGRESSORS[name].title} of the hazard"
    return replace(REGRESSORS[name], title=title, defaults=defaults, adapter="rates")


_COX = replace(_stated("Cox", "Cox regression", "cox"), adapter="hazards")
# The libraries' defaults are not meant for hazards, and overfit the few events of a cohort.
SURVIVAL = {name: _of_statuses(entry) for name, entry in MODELS.items()} | {
    "baseline": replace(MODELS["baseline"], title="the cohort's own risk", adapter="typical"),
    "cox": replace(_COX, with_penalty=replace(_COX, title="ridge Cox regression", is_stated=False)),
    "random_forest": _forest(
        "random_forest", "a survival forest", min_samples_leaf=10, max_features="sqrt"
    ),
    "extra_trees": _forest(
        "extra_trees", "extra survival trees", min_samples_leaf=10, max_features=0.5
    ),
    "xgboost": _booster(
        "xgboost", objective="count:poisson", max_depth=2, learning_rate=0.1, reg_lambda=30,
        subsample=0.6, colsample_bynode=0.5,
    ),
    "lightgbm": _booster(
        "lightgbm", objective="poisson", num_leaves=4, learning_rate=0.1, reg_lambda=30
    ),
    "catboost": _booster(
        "catboost", loss_function="Poisson", depth=4, learning_rate=0.05, l2_leaf_reg=10,
        leaf_estimation_iterations=1, iterations=100,
    ),
}  # fmt: skip
# The models of each `Outcome.task`.
BY_TASK = {"classification": MODELS, "regression": REGRESSORS, "survival": SURVIVAL}
# How a model of the user's is given each task's outcome.
OWN_ADAPTERS = {"survival": "own"}

_OVER, _UNDER, _BOTH = "imblearn.over_sampling:", "imblearn.under_sampling:", "imblearn.combine:"
RESAMPLERS = {
    "none": Entry("", ""),
    "class_weight": Entry("", "inverse-frequency class weights", weighs_rows=True),
    "random_over": Entry(_OVER + "RandomOverSampler", "random oversampling"),
    "random_under": Entry(_UNDER + "RandomUnderSampler", "random undersampling"),
    "smote": Entry(_OVER + "SMOTE", "SMOTE", neighbours="k_neighbors"),
    "smotenc": Entry(
        "bench.steps.resamplers:MixedSmote",
        "SMOTE-NC",
        library="imblearn",
        neighbours="k_neighbors",
        needs_mixed_columns=True,
    ),
    "borderline_smote": Entry(
        _OVER + "BorderlineSMOTE", "borderline SMOTE", neighbours="k_neighbors"
    ),
    "svm_smote": Entry(_OVER + "SVMSMOTE", "SVM-SMOTE", neighbours="k_neighbors"),
    "kmeans_smote": Entry(
        _OVER + "KMeansSMOTE", "k-means SMOTE", defaults={"cluster_balance_threshold": 0.1}
    ),
    "adasyn": Entry(_OVER + "ADASYN", "ADASYN", neighbours="n_neighbors"),
    "smote_enn": Entry(_BOTH + "SMOTEENN", "SMOTE-ENN", neighbours="k_neighbors"),
    "smote_tomek": Entry(_BOTH + "SMOTETomek", "SMOTE-Tomek", neighbours="k_neighbors"),
}

SCALERS = {
    "none": Entry("", ""),
    "standard": Entry("sklearn.preprocessing:StandardScaler", "standard scaling"),
    "minmax": Entry("sklearn.preprocessing:MinMaxScaler", "min-max scaling"),
    "robust": Entry("sklearn.preprocessing:RobustScaler", "robust scaling"),
}

_SELECT = "bench.steps.selectors:"
SELECTORS = {
    "none": Entry("", ""),
    "pearson": Entry(_SELECT + "Pearson", "selection by Pearson correlation"),
    "chi2": Entry(_SELECT + "ChiSquare", "selection by chi-square", needs_classes=True),
    "mutual_info": Entry(_SELECT + "MutualInformation", "selection by mutual information"),
    "rfe": Entry(_SELECT + "RecursiveElimination", "recursive feature elimination"),
    "shap": Entry(_SELECT + "Shap", "selection by mean absolute SHAP value", library="xgboost"),
    "pca": Entry(
        "sklearn.decomposition:PCA", "principal components", defaults={"n_components": 0.95}
    ),
}

OUTLIERS = {
    "none": Entry("", ""),
    "iqr": Entry("bench.steps.resamplers:QuartileFilter", "an interquartile-range outlier filter"),
}

IMPUTERS = {
    "none": Entry("", ""),
    "median": Entry("bench.steps.imputers:Median", "median imputation", numpy_only=True),
    "median_indicator": Entry(
        "bench.steps.imputers:Median",
        "median imputation with missing-value indicators",
        defaults={"indicators": True},
    ),
    "knn": Entry("bench.steps.imputers:Neighbours", "nearest-neighbour imputation"),
    "iterative": Entry("bench.steps.chained:Iterative", "single imputation by chained equations"),
    "mice": Entry(
        "bench.steps.chained:Mice",
        "multiple imputation by chained equations with averaged predictions",
        defaults={"imputations": 10},
    ),
}

CATALOGUE = {
    "imputer": IMPUTERS,
    "outliers": OUTLIERS,
    "scaler": SCALERS,
    "selector": SELECTORS,
    "resampler": RESAMPLERS,
    "model": MODELS | REGRESSORS | SURVIVAL | MODELS,
}
