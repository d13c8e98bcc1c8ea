"""Every table writes numbers by their significant digits, whatever the unit."""

import re

import numpy as np
import pytest

from bench.report import wording

NUMBER = re.compile(r"[-+]?[\d,]+(?:\.\d+)?(?:e[-+]\d+)?")


def read(text):
    return [float(each.replace(",", "")) for each in NUMBER.findall(text)]


@pytest.mark.parametrize(
    "write", [wording.number, wording.signed, wording.measure, wording.observed]
)
def test_a_number_of_any_size_reads_back_as_itself(write):
    random = np.random.default_rng(0)
    for value in (10 ** random.uniform(-12, 14, 2000) * random.choice([-1, 1], 2000)).tolist():
        is_coarse = 0.01 <= abs(value) < 0.1 and write in (wording.number, wording.signed)
        assert read(write(value)) == [pytest.approx(value, rel=0.05 if is_coarse else 0.005, abs=0)]


@pytest.mark.parametrize("write", [wording.estimate, wording.difference])
def test_an_estimate_that_is_clear_of_zero_keeps_its_size_and_its_limits_differ(write):
    random = np.random.default_rng(1)
    for size, spread in (10 ** random.uniform([-7, -5], [9, 0.7], (2000, 2))).tolist():
        value, low, high = read(write(size, size * np.exp(-spread), size * np.exp(spread)))
        assert value == pytest.approx(size, rel=0.05, abs=0)
        assert low <= value <= high
        assert low < high


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        (wording.estimate(0.8123, 0.7501, 0.8749), "0.812 (0.750–0.875)"),
        (wording.estimate(0.00041234, 0.0003, 0.00052), "0.000412 (0.000300–0.000520)"),
        (wording.estimate(0.0001, -0.02, 0.02), "0.000 (-0.020 to 0.020)"),
        (wording.number(53.412), "53.41"),
        (wording.number(-2e-17), "0.000"),
        (wording.number(1.234e-8), "1.23e-08"),
        (wording.measure(123456.7), "123,457"),
        (wording.observed(2.5), "2.5"),
        (wording.observed(1990), "1990"),
        (wording.p_value(0.0042), "0.004"),
        (wording.percent(0.003), "0.3%"),
        (wording.percent(0.9996, 1), "99.96%"),
        (wording.percent(1), "100%"),
    ],
)
def test_examples(written, expected):
    assert written == expected
