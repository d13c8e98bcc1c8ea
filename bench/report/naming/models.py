"""The names of a run's configs and steps, such as "the random forest with SMOTE"."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import TypeVar

from bench.report.document.text import listed
from bench.report.naming import grammar
from bench.results.board import BASELINE, StoredBoard
from bench.results.naming import ConfigSteps, StoredStep, read_config_steps, read_steps

K = TypeVar("K")
Key = tuple[str, str]  # An axis and one of its values.

# What the values of each axis are, in the order in which a config's name gives them.
KINDS = {
    "model": "model",
    "imputer": "imputation method",
    "outliers": "outlier filter",
    "scaler": "scaling method",
    "selector": "selection method",
    "resampler": "resampling method",
    "calibration": "recalibration method",
    "threshold": "threshold",
}
PREPARATION = ("imputer", "outliers", "scaler", "selector", "resampler")
_FIXED = {
    ("imputer", "none"): "no imputation",
    ("outliers", "none"): "no outlier filter",
    ("scaler", "none"): "no scaling",
    ("selector", "none"): "no predictor selection",
    ("resampler", "none"): "no resampling",
    ("calibration", "none"): "no recalibration",
    ("calibration", "sigmoid"): "logistic recalibration",
    ("calibration", "isotonic"): "isotonic recalibration",
    ("threshold", "default"): "the default threshold",
    ("model", BASELINE): "the null model",
}
_UNSAID = {("scaler", "standard"), ("threshold", "default"), ("calibration", "none")}
_UNSAID |= {("outliers", "none"), ("selector", "none")}
# The parts of a title that Methods states once, and that a name can do without.
_DETAIL = re.compile(
    r"^unpenalised | of the hazard| for the status at the horizon| by chained equations.*"
    r"|^inverse-frequency |(?<=highest )inner |(?<=least )inner |(?<= a)n inner"
)
_NAMED_REGRESSION = re.compile(r"((?:ridge )?(?:Cox|Fine–Gray|log-linear)) regression")
_COUNTABLE = re.compile(
    r".*\b(model|score|forest|tree|ensemble|network|classifier|index|machine|rule|equation)"
)


class ModelNames:
    """Gives each config and each step of a run a name of its own.

    A name has the model and only those steps in which the run's configs differ. It may be a plural,
    as in "extra trees", so sentences must not make it the subject of "is" or "was".
    """

    def __init__(
        self,
        configs: Sequence[ConfigSteps],
        steps: Sequence[StoredStep],
        label: Callable[[str, str], str | None] = lambda axis, name: None,
    ) -> None:
        self.configs = {row.config: row for row in configs}
        self.steps = {(step.axis, step.name): step for step in steps}
        prepared = [row for row in configs if row.is_prepared]
        # The values of each axis. An existing score, for one, has no preparation.
        self.levels = {
            axis: list(
                {getattr(r, axis): 0 for r in (prepared if axis in PREPARATION else configs)}
            )
            for axis in KINDS
        }
        keys = dict.fromkeys([*((a, n) for a in KINDS for n in self.levels[a]), *self.steps])
        self._labels = {key: text for key in keys if (text := label(*key))}
        self._names = self._distinct_steps([key for key in keys if key not in _FIXED]) | _FIXED
        self._full = _numbered({row.config: self._compose(row, True) for row in configs})

    def __call__(self, config: str, *, threshold: bool = False) -> str:
        """Name a config inside a sentence.

        Configs that differ only in their threshold have one name, unless `threshold` is set.
        """
        if (row := self.configs.get(config)) is None:
            return _FIXED["model", BASELINE] if config == BASELINE else config
        return self._full[config] if threshold else self._compose(row, False)

    def heading(self, config: str, *, threshold: bool = False) -> str:
        """Name a config in a table or a legend, as in "Random forest with SMOTE"."""
        return heading(self(config, threshold=threshold))

    def step(self, axis: str, name: str) -> str:
        """Name one value of an axis inside a sentence, as in "SMOTE" or "no resampling"."""
        return self._names.get((axis, name)) or grammar.words(name)

    def introduced(self, model: str) -> str:
        """Name a value of the model axis at its first mention, as in "a random forest"."""
        name = self.step("model", model)
        if ("model", model) in self._labels:
            return name
        if not name.startswith("the "):
            return re.sub("^(LightGBM|XGBoost|CatBoost)", r"gradient boosting (\1)", name)
        return grammar.indefinite(name.removeprefix("the "))

    @property
    def varied(self) -> list[str]:
        """Return the axes, besides the model, in which the configs differ."""
        return [axis for axis in KINDS if axis != "model" and len(self.levels[axis]) > 1]

    def _compose(self, row: ConfigSteps, threshold: bool) -> str:
        axes = [axis for axis in self.varied if axis not in PREPARATION or row.is_prepared]
        keys = [(axis, getattr(row, axis)) for axis in axes]
        steps = [self._names[key] for key in keys if key not in _UNSAID and key[0] != "threshold"]
        used = [step for step in steps if not step.startswith("no ")]
        unused = [step.removeprefix("no ") for step in steps if step not in used]
        name = self._names["model", row.model]
        if used:
            name += f" with {listed(used, len(used))}"
        if unused:
            name += f"{' but no' if used else ' without'} {' or '.join(unused)}"
        if threshold and "threshold" in axes and row.threshold != "default":
            name += f" at {self._names['threshold', row.threshold]}"
        return name

    def _distinct_steps(self, keys: list[Key]) -> dict[Key, str]:
        """Name the steps, adding words from the suite where two of one axis would be alike."""
        names = {key: self._default(key) for key in keys}
        uses = Counter((axis, name) for (axis, _), name in names.items())
        for key, name in names.items():
            if uses[key[0], name] > 1 and key not in self._labels:
                names[key] = _qualified(name, key)
        by_axis = ({k: name for k, name in names.items() if k[0] == axis} for axis in KINDS)
        return {key: name for each in by_axis for key, name in _numbered(each).items()}

    def _default(self, key: Key) -> str:
        (axis, name), step = key, self.steps.get(key)
        declared, _, swept = name.partition("(")
        values = f" ({swept.replace('=', ' ').replace('_', ' ')}" if swept else ""
        if label := self._labels.get(key):
            label = label.removesuffix(f" ({swept}") if swept else label
            needs_article = _COUNTABLE.fullmatch(label) and not grammar.has_determiner(label)
            if re.fullmatch(r"The .*|[A-Z][a-z]+( [a-z-]+)+", label):  # Written as a heading is.
                label = grammar.in_sentence(label)
            return (f"the {grammar.in_sentence(label)}" if needs_article else label) + values
        if step is None or (step.is_own and axis == "model"):
            own = grammar.words(declared.rpartition(":")[2])
            if axis == "model":
                own = f"the {own}" if _COUNTABLE.fullmatch(own) else f"the {own} model"
            return f"a threshold of {name}" if axis == "threshold" else own + values
        title = _NAMED_REGRESSION.sub(r"a \1 model", _DETAIL.sub("", step.title))
        title = title.replace("a survival forest", "a random forest").replace(
            "survival trees", "trees"
        )
        if axis == "threshold":
            return title
        return (re.sub("^an? ", "the ", title) if axis == "model" else title) + values


def heading(name: str) -> str:
    """Turn a name for sentences into one for a table or a legend."""
    return grammar.opening(grammar.without_article(name))


def _qualified(name: str, key: Key) -> str:
    """Add the suite's own words to a name: "the full Cox model" for `full`, which uses `cox`."""
    axis, declared = key
    known = re.sub(r"\W", "", name.lower())
    own = [w for w in grammar.words(declared.partition("(")[0]).split() if w.lower() not in known]
    if not own:
        return name
    if axis != "model":
        return f"{name} ({' '.join(own)})"
    noun = grammar.without_article(name).removeprefix("existing ")
    return f"the {' '.join(own)} {noun}{'' if name.startswith('the ') else ' model'}"


def _numbered(names: Mapping[K, str]) -> dict[K, str]:
    """Number the names that occur more than once."""
    uses, seen = Counter(names.values()), Counter[str]()
    distinct = {}
    for key, name in names.items():
        seen[name] += 1
        distinct[key] = f"{name} (variant {seen[name]})" if uses[name] > 1 else name
    return distinct


def model_names(board: StoredBoard) -> ModelNames:
    """Return the names of the configs of a board's run. They are the same on all its boards."""
    return board.reader.cached(("model names", board.run_id), partial(_read, board))


def _read(board: StoredBoard) -> ModelNames:
    return ModelNames(read_config_steps(board), read_steps(board), board.label)
