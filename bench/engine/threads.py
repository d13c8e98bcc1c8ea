"""Sets how many threads the numerical libraries of a worker process use."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

# A library reads one of these when it is first imported.
THREAD_VARIABLES = (
    "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS",
    "NUMBA_NUM_THREADS", "POLARS_MAX_THREADS", "LOKY_MAX_CPU_COUNT",
)  # fmt: skip


@contextmanager
def using_threads(threads: int) -> Iterator[None]:
    """Let numerical libraries use this many threads inside the context, and one afterwards.

    The number does not depend on --jobs, because it can change the last digits of a sum.
    """
    if threads == 1:
        yield
        return
    _set_threads(threads)
    try:
        yield
    finally:
        _set_threads(1)


def _set_threads(threads: int) -> None:
    from threadpoolctl import threadpool_limits

    # Numba refuses to run once its variable has changed.
    names = (name for name in THREAD_VARIABLES if name != "NUMBA_NUM_THREADS")
    os.environ.update(dict.fromkeys(names, str(threads)))
    threadpool_limits(threads)
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(threads)
