"""Compares `tune = "auto"` with a nested random search, on the held-out tables.

python perf/against_search.py [--results FILE] [--no-peer] [--draws N] [TABLE ...]
"""

import sys
from functools import partial
from pathlib import Path

from against_peer import compare, parser_for, write_table_suite

MODELS = ["logistic", "random_forest", "lightgbm", "xgboost"]

if __name__ == "__main__":
    parser = parser_for(__doc__, "against_search.jsonl")
    parser.add_argument("--draws", type=int, default=50)
    args = parser.parse_args()
    models = {name: {"tune": "auto"} for name in MODELS}
    write = partial(write_table_suite, matrix={"model": MODELS}, models=models)
    script = Path(__file__).with_name("peer_search.py").resolve()
    compare(args, write, MODELS, [sys.executable, str(script), str(args.draws)])
