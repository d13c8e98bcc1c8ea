"""The file validation.json: the aggregates of one validation that a hospital may send on."""

import json
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from bench.errors import BenchError
from bench.portable.checksum import checksum

FILE_NAME = "validation.json"
FORMAT = 1
KIND = "foldbench validation"
MAX_BYTES = 1_000_000
# From the simplest to the most complex. "none" is the model as it is.
METHODS = ("none", "intercept", "slope", "refit")
# A smaller miscalibration needs no update. It is a share of 1 for the O/E ratio and the slope, and
# of the RMSE for the mean error.
TOLERANCE = 0.1

Count = Annotated[int, Field(ge=0)]
_ASK_AGAIN = "Ask for the file as `bench validate` wrote it."


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


class Estimate(_Part):
    """A metric with its 95% confidence interval."""

    estimate: float
    ci_low: float | None
    ci_high: float | None
    std_error: float | None = Field(ge=0)
    # Only at an end of the metric's range, where the standard error is no guide for pooling.
    effective_size: float | None = Field(default=None, gt=0)


class UpdateResult(_Part):
    """One way to update the model: its coefficients on all rows, and its cross-validated scores."""

    scale: str | None = None  # On which the update is intercept + slope × prediction.
    intercept: float | None = None  # At the first horizon. None for three or more classes.
    intercepts: dict[str, float] = {}  # By horizon, or by class if there are three or more.
    slope: float | None = None
    slope_std_error: float | None = None
    is_clearly_worse: bool  # Than the best way.
    is_miscalibrated: bool = False  # Whether it leaves a clear miscalibration as it is.
    scores: dict[str, Estimate]


class Summary(_Part):
    """The contents of validation.json."""

    format: Literal[1] = 1
    kind: Literal["foldbench validation"] = "foldbench validation"
    version: str  # Of foldbench.
    name: str | None  # The hospital's, if it gave one.
    model: str  # The model's identity.
    outcome: Literal["binary", "multiclass", "time_to_event", "continuous"]
    predicted: str  # Such as "the 5-year risk of recurrence".
    horizons: dict[str, float]  # By their wording, such as "5 years".
    is_development_cohort: bool  # Whether the model was fitted on these patients.
    patients: Count
    rows: Count
    events: Count | None  # By the first horizon. None unless one risk is predicted.
    scores: dict[str, Estimate]  # At any horizon but the first, the name ends as in "@730".
    updates: dict[str, UpdateResult]  # By the names in `METHODS`.
    recommended: str | None

    def to_bytes(self) -> bytes:
        """Return the file's content, with the checksum by which an edit is noticed."""
        content = self.model_dump(mode="json", exclude_unset=True)
        content = {"format": self.format, "kind": self.kind} | content
        text = json.dumps(content | {"sha256": checksum(content)}, indent=1, ensure_ascii=False)
        return f"{text}\n".encode()


def read_summary(path: Path) -> Summary:
    """Read a validation.json. Raise an error if it is damaged, edited, too new or too large."""
    try:
        with path.open("rb") as file:
            raw = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise BenchError(f"{path}: cannot be read: {error.strerror}.") from None
    if len(raw) > MAX_BYTES:
        raise BenchError(f"{path}: over {MAX_BYTES // 10**6} MB, so not a {FILE_NAME}.")
    try:
        content = json.loads(raw)
    except (ValueError, RecursionError):
        raise BenchError(f"{path}: not a {FILE_NAME}, or a damaged one. {_ASK_AGAIN}") from None
    if not isinstance(content, dict) or content.get("kind") != KIND:
        raise BenchError(f"{path}: not a {FILE_NAME}. `bench validate` writes one.")
    if isinstance(number := content.get("format"), int) and number > FORMAT:
        raise BenchError(
            f"{path}: it has format {number}, and this foldbench reads formats up to {FORMAT}. "
            "Upgrade foldbench."
        )
    if content.pop("sha256", None) != checksum(content):
        raise BenchError(f"{path}: edited or damaged, as its checksum shows. {_ASK_AGAIN}")
    try:
        return Summary.model_validate(content)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        raise BenchError(f"{path}: {place}: {first['msg']}. {_ASK_AGAIN}") from None
