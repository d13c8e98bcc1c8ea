"""Type aliases for NumPy arrays, and hashing of arrays and values for cache keys."""

import hashlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Mask = NDArray[np.bool_]
Hashes = NDArray[np.uint64]


def digest(*parts: Any) -> str:
    """Return a hash of arrays, bytes and values whose `repr` is stable between processes."""
    state = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            state.update(f"{part.dtype}{part.shape}".encode())
            state.update(np.ascontiguousarray(part).data)
        else:
            text = part if isinstance(part, bytes) else repr(part).encode()
            state.update(b"%d:%b" % (len(text), text))
    return state.hexdigest()[:32]


def hash_cells(values: Floats, salts: Hashes | np.uint64) -> Hashes:
    """Hash each cell with SplitMix64, after adding its column's salt. All NaNs hash alike."""
    bits: Hashes = np.where(np.isnan(values), np.nan, values).view(np.uint64)
    bits += salts
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
        bits ^= bits >> np.uint64(shift)
        bits *= np.uint64(factor)
    return bits


def find_rows(rows: Floats, among: Floats) -> Ints:
    """Return the position in `among` of a row equal to each of `rows`, or -1 if there is none.

    Each position is used once, so a second copy of a row needs a second copy in `among`.
    """
    unclaimed: dict[bytes, list[int]] = {}
    for position in reversed(range(len(among))):
        unclaimed.setdefault(among[position].tobytes(), []).append(position)
    return np.array([(unclaimed.get(row.tobytes()) or [-1]).pop() for row in rows])
