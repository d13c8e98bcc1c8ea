"""The fork server imports this module first, so every worker starts with these imports done."""

import gc
from importlib import import_module

gc.disable()  # Collecting garbage would be a tenth of the imports' time. Each worker enables it.
for _module in ("bench.engine.local.worker", "bench.engine.fitting", "pebble"):
    import_module(_module)
