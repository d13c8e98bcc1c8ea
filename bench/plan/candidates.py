"""The hyperparameters that tuning tries: a grid, a random search, or the default search space."""

from collections.abc import Iterable, Mapping
from functools import partial
from itertools import product
from math import exp, floor, log, prod
from typing import Any, NamedTuple

from bench.arrays import Floats, digest
from bench.fingerprint import fingerprint
from bench.memo import Memo, RemoteCall
from bench.steps.catalogue import CATALOGUE, default_candidates
from bench.steps.search_space import Candidate
from bench.suite.steps import Range, Step

DEFAULT_TRIALS = 20
_POINTS_PER_TRIAL = 16  # Spare points, as lists and whole numbers give repeated candidates.


class TableSize(NamedTuple):
    """The size and task of a table, on which a model's default search space depends."""

    rows: int
    features: int
    task: str


def grid(values: Mapping[str, Any]) -> list[Candidate]:
    """Return every combination of the listed values, with the last parameter changing fastest."""
    return [dict(zip(values, each, strict=True)) for each in product(*values.values())]


def trials(step: Step) -> int:
    """Return the maximum number of candidates that a step's `tune` and `trials` give."""
    lists = [values for values in step.space.values() if isinstance(values, list)]
    if len(lists) < len(step.space):
        return step.trials or DEFAULT_TRIALS
    cells = prod(map(len, lists))
    return min(cells, step.trials or cells)


def searched(step: Step, seed: int, memo: Memo) -> list[Candidate]:
    """Return the candidates for a step's `tune`.

    They are the whole grid if `trials` allows that, or else the first distinct points of a
    scrambled Sobol sequence.
    """
    space, wanted = step.space, trials(step)
    if wanted == prod(len(values) if isinstance(values, list) else 0 for values in space.values()):
        return grid(space)
    request = len(space), (_POINTS_PER_TRIAL * wanted - 1).bit_length(), seed
    points = memo(digest(request, fingerprint(__name__)), RemoteCall(partial(_sobol, *request)))
    found: dict[str, Candidate] = {}
    for point in points:
        drawn = dict(zip(space, map(_value, space.values(), point.tolist()), strict=True))
        found[repr(drawn)] = drawn
        if len(found) == wanted:
            break
    return list(found.values())


def automatic(model: str, pinned: Iterable[str], size: TableSize) -> list[Candidate]:
    """Return the candidates for tune = "auto", from the model's default search space.

    The `pinned` hyperparameters, which the suite sets itself, are left out. Candidates that are
    then equal become one.
    """
    pinned = CATALOGUE["model"][model].with_synonyms(pinned)
    candidates = default_candidates(model, *size)
    each = ({k: v for k, v in one.items() if k not in pinned} for one in candidates)
    return list({repr(sorted(candidate.items())): candidate for candidate in each}.values())


def _sobol(dimensions: int, power: int, seed: int) -> Floats:
    from scipy.stats import qmc

    points: Floats = qmc.Sobol(dimensions, rng=seed).random_base2(power)
    return points


def _value(values: Range | list[Any], share: float) -> Any:
    """Return the value that lies this share of the way through a list or a range."""
    if isinstance(values, list):
        return values[int(share * len(values))]
    whole = isinstance(values.low, int) and isinstance(values.high, int)
    low, high = values.low, values.high + whole
    value = exp(log(low) + share * log(high / low)) if values.log else low + share * (high - low)
    # Six digits read well in a report, and are the same on every machine.
    rounded = floor(value) if whole else float(f"{value:.6g}")
    return type(rounded)(min(max(rounded, values.low), values.high))
