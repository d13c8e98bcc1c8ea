"""Array types, and the digest that keys are made from."""

import hashlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Mask = NDArray[np.bool_]


def digest(*parts: Any) -> str:
    """A hash of arrays, bytes and values whose `repr` is stable between processes."""
    state = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            state.update(f"{part.dtype}{part.shape}".encode())
            state.update(np.ascontiguousarray(part).data)
        else:
            text = part if isinstance(part, bytes) else repr(part).encode()
            state.update(b"%d:%b" % (len(text), text))
    return state.hexdigest()[:32]
