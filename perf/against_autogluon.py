"""Compares the ensemble that `bench init` writes with AutoGluon, on the held-out tables.

python -m venv ENV && ENV/bin/pip install "autogluon.tabular[lightgbm,catboost]" xgboost-cpu
python perf/against_autogluon.py --python ENV/bin/python [--results FILE] [--no-peer] [TABLE ...]
"""

from pathlib import Path

from against_peer import compare, parser_for
from harness import BENCH, timed


def write_starter(folder: Path) -> None:
    timed(
        [*BENCH, "init", "table.csv", "--target", "y", "--positive", "1", "--out", "suite.toml"],
        folder,
    )


if __name__ == "__main__":
    parser = parser_for(__doc__, "against_autogluon.jsonl")
    parser.add_argument("--python", type=Path, required=True, help="of AutoGluon's environment")
    args = parser.parse_args()
    script = Path(__file__).with_name("peer_autogluon.py").resolve()
    compare(args, write_starter, ["ensemble"], [str(args.python.absolute()), "-I", str(script)])
