"""Pickle our classes under stable names, so that renaming or moving one breaks no saved model."""

import pickle
import re
from io import BytesIO
from pkgutil import resolve_name
from typing import Any
from uuid import uuid4

import cloudpickle

# Saved models hold the names on the left: never change one. When a class is renamed or moved,
# change its path on the right. When its fields change, add an upgrade to the migration.
CLASSES = {
    "contents": "bench.export.estimator:Contents",
    "columns": "bench.export.rows:Columns",
    "feature": "bench.data.table:Feature",
    "reading": "bench.data.table:Reading",
    "description": "bench.data.table:Description",
    "packed": "bench.export.packing:Packed",
    "source": "bench.steps.code:Source",
    "predictor": "bench.decide.predictor:Predictor",
    "vote": "bench.decide.ensembles:Vote",
    "calibrator": "bench.decide.calibration:Calibrator",
    "sigmoid": "bench.decide.calibration:Sigmoid",
    "isotonic": "bench.decide.calibration:Isotonic",
    "predictionlimits": "bench.decide.conformal:PredictionLimits",
    "rescaledmeans": "bench.steps.outcome_scaling:RescaledMeans",
    "trained": "bench.steps.training:Trained",
    "probabilities": "bench.outcomes.classes:Probabilities",
    "median": "bench.steps.imputers:Median",
    "averaged": "bench.steps.training:Averaged",
    "coding": "bench.steps.coding:Coding",
    "codedcolumn": "bench.steps.coding:Column",
    "onehot": "bench.steps.imputers:OneHot",
    "neighbourimputer": "bench.steps.imputers:Neighbours",
    "iterative": "bench.steps.chained:Iterative",
    "mice": "bench.steps.chained:Mice",
    "conditional": "bench.steps.chained:Conditional",
    "prior": "bench.steps.regression:Prior",
    "means": "bench.outcomes.continuous:Means",
    "risks": "bench.outcomes.time_to_event:Risks",
    "mean": "bench.steps.survival:Typical",
    "linear": "bench.steps.regression:Linear",
    "loglinear": "bench.steps.log_linear:LogLinear",
    "cox": "bench.steps.cox:Cox",
    "hazards": "bench.steps.survival:Hazards",
    "finegray": "bench.steps.cox:FineGray",
    "subdistribution": "bench.steps.survival:Subdistribution",
    "rates": "bench.steps.survival:Rates",
    "leaves": "bench.steps.survival:Leaves",
    "statuses": "bench.steps.survival:Statuses",
    "typical": "bench.steps.survival:Typical",
    "logrates": "bench.steps.survival:LogRates",
    "curves": "bench.steps.survival:Curves",
    "encoder": "bench.steps.encoding:Encoder",
    "subset": "bench.steps.predictors:Subset",
    "framereadout": "bench.steps.predictors:FrameReadout",
    "expression": "bench.suite.formula:Expression",
    "basis": "bench.steps.model_matrix:Basis",
    "modelmatrix": "bench.steps.model_matrix:ModelMatrix",
    "logistic": "bench.steps.regression:Logistic",
    "firth": "bench.steps.regression:Firth",
    "score": "bench.steps.regression:Score",
    "points": "bench.steps.points.score:Points",
    "hazardpoints": "bench.steps.points.score:HazardPoints",
    "pointsitem": "bench.steps.points.score:Item",
    "forest": "bench.steps.forests:Forest",
    "calibratedmargin": "bench.steps.margins:CalibratedMargin",
    "adapter": "bench.steps.margins:_Adapter",
    "heldoutmargin": "bench.steps.margins:HeldOutMargin",
    "margins": "bench.steps.margins:_Margins",
    "pearson": "bench.steps.selectors:Pearson",
    "chisquare": "bench.steps.selectors:ChiSquare",
    "mutualinformation": "bench.steps.selectors:MutualInformation",
    "recursiveelimination": "bench.steps.selectors:RecursiveElimination",
    "shap": "bench.steps.selectors:Shap",
}
_UUID = re.compile("[0-9a-f]{32}")
_NAMES = {path: name for name, path in CLASSES.items()}


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def persistent_id(self, obj: Any) -> str | None:
        return _NAMES.get(f"{obj.__module__}:{obj.__qualname__}") if isinstance(obj, type) else None

    def reducer_override(self, obj: Any) -> Any:
        """Give a class that is pickled by value a new tracking id.

        With the id that it has in the notebook that defined it, loading the model there would
        rewrite that class, and tie its methods to the values that the variables have now.
        """
        reduced = super().reducer_override(obj)
        if reduced is NotImplemented or not isinstance(obj, type):
            return reduced
        make, args, *rest = reduced
        fresh = (uuid4().hex if isinstance(a, str) and _UUID.fullmatch(a) else a for a in args)
        return make, tuple(fresh), *rest


class _Unpickler(pickle.Unpickler):
    def persistent_load(self, name: str) -> Any:
        return resolve_name(CLASSES[name])


def dumps(value: Any) -> bytes:
    """Pickle `value`. Classes that cannot be imported, such as a notebook's, go in by value."""
    _Pickler(file := BytesIO(), protocol=5).dump(value)
    return file.getvalue()


def loads(pickled: bytes) -> Any:
    return _Unpickler(BytesIO(pickled)).load()
