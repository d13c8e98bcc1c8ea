"""Compares `tune = "auto"` with each model's defaults, on the held-out tables.

python perf/against_defaults.py [--results FILE] [TABLE ...]
"""

from functools import partial

from against_peer import compare, parser_for, write_table_suite
from portfolio_pool import POOLS

if __name__ == "__main__":
    parser = parser_for(__doc__, "against_defaults.jsonl")
    parser.set_defaults(no_peer=True)
    models = {f"{name}_auto": {"use": name, "tune": "auto"} for name in POOLS}
    configs = [*POOLS, *models]
    write = partial(write_table_suite, matrix={"model": configs}, models=models)
    compare(parser.parse_args(), write, configs, [])
