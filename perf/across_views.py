"""Times the views across data sets on 200 data sets by 50 configs, whose scores are random.

python perf/across_views.py
"""

import tempfile
import time
from pathlib import Path

import duckdb
from harness import use_two_cores

from bench.warehouse.create import create

FILL = """
INSERT INTO _runs BY NAME
SELECT 1 AS run_id, 'study' AS suite, 'finished' AS status, 'roc_auc' AS metric;
INSERT INTO _datasets BY NAME
SELECT 1 AS run_id, 'table' || range AS dataset, false AS leaky, 'binary' AS outcome
FROM range(200);
INSERT INTO _boards BY NAME
SELECT 1 AS run_id, range AS board_id, 'table' || range AS dataset, 'default' AS validation
FROM range(200);
INSERT INTO _configs BY NAME
SELECT
    1 AS run_id, range // 50 AS board_id, range AS config_id, 'median' AS imputer,
    'none' AS outliers, 'standard' AS scaler, 'none' AS selector, 'none' AS calibration,
    'default' AS threshold, 'resampler' || range % 10 AS resampler,
    'model' || range // 10 % 5 AS model, resampler || ' + ' || model AS config
FROM range(200 * 50);
INSERT INTO _estimates BY NAME
SELECT run_id, config_id, metric, round(random(), 3) AS estimate
FROM _configs, _metrics WHERE outcome = 'binary';
"""


def main() -> None:
    use_two_cores()
    with tempfile.TemporaryDirectory() as scratch:
        create(path := Path(scratch) / "bench.duckdb")
        with duckdb.connect(path) as connection:
            connection.execute(FILL)
        for view in ("across_ranks", "across_comparisons"):
            with duckdb.connect(path, read_only=True, config={"threads": 2}) as connection:
                connection.execute("SET enable_progress_bar = false")
                started, used = time.perf_counter(), time.process_time()
                rows = connection.execute(f"FROM {view} WHERE metric = 'brier'").fetchall()
                seconds, cpu = time.perf_counter() - started, time.process_time() - used
            print(f"{view}: {len(rows):,} rows in {seconds:.2f} s, and {cpu:.2f} CPU seconds")


if __name__ == "__main__":
    main()
