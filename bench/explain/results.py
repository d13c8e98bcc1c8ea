"""The explanations of one fold, as they are passed to the warehouse."""

from dataclasses import dataclass

from bench.arrays import Ints
from bench.explain.drops import Drop
from bench.explain.lime import LimeWeights
from bench.explain.plan import FeatureSet
from bench.explain.shapley import ShapValues
from bench.plan.parts import Part


@dataclass(frozen=True, eq=False)
class Explanation:
    """The result of one explanation method, such as SHAP, for one config in one test fold."""

    config: str
    method: str
    part: Part
    rows: Ints  # Positions in the table.
    # For permutation and ablation, a text in place of a drop is why that set has none.
    found: ShapValues | LimeWeights | dict[FeatureSet, Drop | str] | None = None
    failure: str | None = None

    @property
    def reasons(self) -> list[str]:
        drops = self.found.values() if isinstance(self.found, dict) else ()
        return [reason for reason in (self.failure, *drops) if isinstance(reason, str)]
