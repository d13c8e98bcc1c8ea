"""Stored explanations: the importances of features, and the attributions of single rows."""

from collections.abc import Sequence
from dataclasses import dataclass

from bench.privacy import MIN_PATIENTS
from bench.results.board import StoredBoard
from bench.results.query import among, equals
from bench.results.scores import ConfigKey

SWARM_STEPS = 40

# Counts in steps of the SHAP value and thirds of the feature's ranks, so that no dot is a patient.
_SWARM = f"""
WITH explained AS (
    SELECT feature, row_id, value AS effect FROM attributions WHERE {{config}} AND method = 'shap'
), thirds AS (
    SELECT feature, row_id, floor(1.5 * (
        rank() OVER ordered - 1 + count(*) OVER ordered
    ) / count(*) OVER (PARTITION BY feature))::INTEGER AS third,
    dense_rank() OVER ordered - 1 AS side, kind
    FROM feature_values
    WHERE {{data}} AND value IS NOT NULL
    WINDOW ordered AS (PARTITION BY feature ORDER BY value)
), stepped AS (
    SELECT
        feature, effect, CASE WHEN kind = 'binary' THEN 2 * side ELSE third END AS height,
        greatest(max(abs(effect)) OVER (), 1e-9) / {SWARM_STEPS} AS step
    FROM explained LEFT JOIN thirds USING (feature, row_id)
)
SELECT feature, round(effect / step) * step AS effect, height, count(*) AS patients
FROM stepped
GROUP BY ALL
ORDER BY ALL
"""


@dataclass(frozen=True)
class Explanation:
    """The status of one explanation method, such as SHAP, for one config over all folds."""

    config: str
    method: str
    status: str
    n_rows: int  # The test predictions that were explained.


@dataclass(frozen=True)
class ExplanationFailure:
    config: str
    method: str
    fold: int
    feature: str | None  # For an ablation, the feature without which the refit failed.
    reason: str


@dataclass(frozen=True)
class Importance(ConfigKey):
    """A row of the view `importances`."""

    method: str
    feature: str
    is_group: bool
    rank: int
    importance: float
    ci_low: float | None
    ci_high: float | None
    direction: float | None
    metric: str | None
    score_with: float | None
    score_without: float | None
    folds: int
    members: list[str] | None


@dataclass(frozen=True)
class ClassImportance(ConfigKey):
    """A row of the view `class_importances`."""

    method: str
    class_: str
    actual: str | None
    feature: str
    rank: int
    importance: float
    mean_value: float
    direction: float | None
    n_rows: int


@dataclass(frozen=True)
class Attribution(ConfigKey):
    """A row of the view `attributions`: one feature's part in one prediction."""

    method: str
    repeat: int
    fold: int
    row_id: int
    feature: str
    value: float
    base_value: float
    class_: str | None
    condition: str | None
    r2: float | None
    is_group: bool


@dataclass(frozen=True)
class RowPrediction:
    """The prediction for one test row in one repeat."""

    actual: str | None
    predicted: str | None
    value: float | None  # The one predicted risk, or the predicted value.


@dataclass(frozen=True)
class SwarmCell:
    """The rows with a similar SHAP value in one tertile of a feature, for a beeswarm plot."""

    feature: str
    effect: float
    height: int | None  # From 0 for low values to 2 for high. None for a category or if missing.
    patients: int


@dataclass(frozen=True)
class ModelImportance:
    """The importance or the coefficient that a model itself reports, as a mean over folds."""

    config: str
    feature: str
    kind: str  # "importance" or "coefficient".
    importance: float


@dataclass(frozen=True)
class RiskShift:
    """The mean predicted risk of the patients whom `contrast` describes, minus that of the rest."""

    config: str
    feature: str
    contrast: str
    shift: float


def read_explanations(board: StoredBoard) -> list[Explanation]:
    return board.select(Explanation, "explanations")


def read_explanation_failures(board: StoredBoard) -> list[ExplanationFailure]:
    return board.select(ExplanationFailure, "explanation_failures", "true", "ORDER BY repeat, fold")


def read_importances(board: StoredBoard, configs: Sequence[str], method: str) -> list[Importance]:
    order = "ORDER BY is_group AND metric IS NOT NULL DESC, rank, feature"
    return board.select_configs(configs, Importance, "importances", equals("method", method), order)


def read_configs_with_importances(board: StoredBoard) -> list[str]:
    return board.column("importances", "DISTINCT config")


def read_class_importances(
    board: StoredBoard, config: str, method: str, label: str
) -> list[ClassImportance]:
    """Return the importances for the probability of one class, over all explained rows."""
    wanted = f"{_chosen(config, method)} AND actual IS NULL AND {equals('class', label)}"
    return board.select(ClassImportance, "class_importances", wanted, "ORDER BY rank, feature")


def read_importances_by_outcome(
    board: StoredBoard, config: str, method: str
) -> list[ClassImportance]:
    """Return the mean attributions among the rows of each actual class, the largest first.

    With two classes they explain the positive class's probability. With more, they explain the
    probability of the rows' own class.
    """
    which = "actual IS NOT NULL" if board.data.predicts_risk else "actual = class"
    wanted = f"{_chosen(config, method)} AND n_rows >= {MIN_PATIENTS} AND {which}"
    order = "ORDER BY round(abs(mean_value), 12) DESC, feature, actual"
    return board.select(ClassImportance, "class_importances", wanted, order)


def read_swarm(board: StoredBoard, config: str, features: Sequence[str]) -> list[SwarmCell]:
    """Return the counts behind a beeswarm plot of SHAP values, in the order of `features`."""
    chosen = among("feature", features)
    query = _SWARM.format(
        config=f"{board.condition} AND {equals('config', config)} AND {chosen}",
        data=f"{board.data_condition} AND {chosen}",
    )
    rows = board.reader.records(SwarmCell, query)
    return sorted(rows, key=lambda row: features.index(row.feature))


def read_listed_rows(board: StoredBoard) -> list[int]:
    """Return the ids of the rows that the suite asks to have explained one by one."""
    return board.column("listed_rows", "row_id", then="ORDER BY row_id")


def read_explained_rows(board: StoredBoard, config: str, method: str) -> list[int]:
    wanted = _chosen(config, method)
    return board.column("attributions", "DISTINCT row_id", wanted, "ORDER BY row_id")


def read_configs_explaining(board: StoredBoard, method: str, row_id: int) -> list[str]:
    wanted = f"{equals('method', method)} AND row_id = {row_id}"
    return board.column("attributions", "DISTINCT config", wanted)


def read_attributions(
    board: StoredBoard, config: str, method: str, row_id: int, repeat: int | None = None
) -> list[Attribution]:
    """Return a row's attributions, the largest first, by default in its first explained repeat."""
    wanted = f"{_chosen(config, method)} AND row_id = {row_id}"
    if repeat is not None:
        wanted += f" AND repeat = {repeat}"
    order = "ORDER BY repeat, abs(value) DESC, feature"
    rows = board.select(Attribution, "attributions", wanted, order)
    return [row for row in rows if row.repeat == rows[0].repeat]


def read_row_prediction(board: StoredBoard, explained: Attribution) -> RowPrediction:
    """Return the prediction that an attribution explains."""
    value = "predicted_value" if board.data.predicts_values else "probability"
    return board.select(RowPrediction, "predictions", _same_row(explained), value=value)[0]


def read_row_probabilities(board: StoredBoard, explained: Attribution) -> dict[str, float]:
    """Return each class's probability in the prediction that an attribution explains."""
    query = f"""SELECT class, probability FROM class_probabilities
        WHERE {board.condition} AND {_same_row(explained)} ORDER BY class"""
    return dict(board.reader.tuples(query))


def read_configs_with_model_importances(board: StoredBoard, *, members_too: bool) -> list[str]:
    """Return the configs whose model has importances or coefficients of its own.

    With `members_too`, an ensemble counts if one of the models in it has them.
    """
    return board.column("model_importances", "DISTINCT config", f"{members_too} OR member = model")


def has_ranked_model_importances(board: StoredBoard, config: str) -> bool:
    """Return whether the config's model has importances of its own that the warehouse ranks."""
    return bool(board.column("fold_importances", "1", _chosen(config, "model"), "LIMIT 1"))


def read_model_importances(board: StoredBoard, config: str) -> list[ModelImportance]:
    """Return a model's own importances or coefficients, as means over folds, the largest first.

    With three or more classes, their absolute values are averaged.
    """
    is_multiclass = board.data.predicts_classes and not board.data.predicts_risk
    return board.select(
        ModelImportance,
        "model_importances",
        f"{equals('config', config)} AND value IS NOT NULL",
        "GROUP BY ALL ORDER BY round(abs(importance), 12) DESC, feature",
        importance="avg(abs(value))" if is_multiclass else "avg(value)",
    )


def read_risk_shifts(board: StoredBoard, config: str) -> list[RiskShift]:
    """Return how the mean predicted risk differs between patients who differ in a feature.

    The smallest difference comes first. Those with too few patients on either side are left out.
    """
    enough = f"least(patients, other_patients) >= {MIN_PATIENTS}"
    order = "ORDER BY round(abs(shift), 12), contrast"
    return board.select_configs([config], RiskShift, "risk_shifts", enough, order)


def _chosen(config: str, method: str) -> str:
    return f"{equals('config', config)} AND {equals('method', method)}"


def _same_row(row: Attribution) -> str:
    return f"{equals('config', row.config)} AND row_id = {row.row_id} AND repeat = {row.repeat}"
