"""Make the files in this folder from simulated hospitals: python -m tests.validation.format_1.make

Run it with foldbench 0.3.0, the first release that writes format 1. The files stand for those that
hospitals have sent, so never make them again to pass a test.
"""

from pathlib import Path

import bench
from tests.validation.cohorts import QUIET, hospital, model

if __name__ == "__main__":
    for name, data in {"North": hospital(300, 1), "South": hospital(400, 2, shift=0.5)}.items():
        summary = bench.validate(model(), data, name=name, **QUIET).findings.summary
        Path(__file__).with_name(f"{name.lower()}.json").write_bytes(summary.to_bytes())
