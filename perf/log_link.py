"""Measure how often the 95% confidence intervals of a log-linear regression cover the truth.

python perf/log_link.py [STUDIES]
"""

import sys

import numpy as np
from scipy import stats

from bench.steps.log_linear import LogLinear

SLOPES = np.array([0.4, 0.7, 0.0])  # Of a number, of a flag and of noise.
# Each has a mean of 1.
ERRORS = {
    "gamma": lambda random, rows: random.gamma(1.5, 1 / 1.5, rows),
    "log-normal": lambda random, rows: random.lognormal(-0.5, 1, rows),
    "40% zeros": lambda random, rows: (random.random(rows) < 0.6) * random.gamma(2, 1 / 1.2, rows),
}


def covers(random, rows, errors):
    columns = [random.normal(size=rows), random.random(rows) < 0.25, random.normal(size=rows)]
    values = np.column_stack(columns)
    y = np.exp(1 + values @ SLOPES) * errors(random, rows)
    model = LogLinear().fit(values, y)
    standard_errors = np.sqrt(model.covariance(values, y, None).diagonal()[1:])
    return np.abs(model.coef_ - SLOPES) < stats.t.ppf(0.975, rows - 4) * standard_errors


def main(studies=1000):
    random = np.random.default_rng(0)
    print("| rows | errors | number | flag | noise |\n|--:|---|--:|--:|--:|")
    for rows in (100, 400):
        for name, errors in ERRORS.items():
            shares = np.mean([covers(random, rows, errors) for _ in range(studies)], axis=0)
            print(f"| {rows} | {name} | {' | '.join(f'{share:.1%}' for share in shares)} |")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
