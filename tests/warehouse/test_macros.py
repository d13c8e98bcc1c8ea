import numpy as np
import pytest
from scipy import stats
from statsmodels.stats.proportion import proportion_confint

from bench.warehouse.create import create

rng = np.random.default_rng(0)
N = 300
P = np.r_[rng.uniform(0.001, 0.999, N - 4), 1e-6, 0.5, 0.975, 1 - 1e-6]
A, B = np.exp(rng.uniform(np.log(0.5), np.log(1e5), (2, N)))
DF = np.ceil(np.exp(rng.uniform(0, 7, N)))
Z = rng.normal(0, 4, N)
TRIALS = np.ceil(np.exp(rng.uniform(0, 13, N)))
K = np.round(TRIALS * rng.choice([0, 1, *rng.random(8)], N))
LEVEL = rng.choice([0.8, 0.9, 0.95, 0.999], N)
EXACT = proportion_confint(K, TRIALS, 1 - LEVEL, method="beta")
FEW, OTHERS = rng.integers(1, 60, (2, N))
GROUPS = np.array([2, 3, 5, 11, 120, 2000])

CASES = {
    "beta_cdf": ((stats.beta.ppf(P, A, B), A, B), P),
    "beta_ppf": ((P, A, B), stats.beta.ppf(P, A, B)),
    "t_cdf": ((Z, DF), stats.t.cdf(Z, DF)),
    "t_ppf": ((P, DF), stats.t.ppf(P, DF)),
    "normal_cdf": ((Z,), stats.norm.cdf(Z)),
    "normal_ppf": ((P,), stats.norm.ppf(P)),
    "chi2_sf": ((stats.chi2.isf(P, DF), DF), P),
    "chi2_cdf": ((stats.chi2.ppf(P, DF), DF), P),
    "chi2_ppf": ((P, DF), stats.chi2.ppf(P, DF)),
    "clopper_pearson_low": ((K, TRIALS, LEVEL), EXACT[0]),
    "clopper_pearson_high": ((K, TRIALS, LEVEL), EXACT[1]),
    "binomial_cdf": ((FEW, FEW + OTHERS, P), stats.binom.cdf(FEW, FEW + OTHERS, P)),
    "mcnemar_p": (
        (FEW, OTHERS),
        [stats.binomtest(b, b + c).pvalue for b, c in zip(FEW, OTHERS, strict=True)],
    ),
    "normal_range_ppf": (
        (np.full(6, 0.95), GROUPS),
        stats.studentized_range.ppf(0.95, GROUPS, np.inf),
    ),
}


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    path = tmp_path_factory.mktemp("macros") / "empty.duckdb"
    create(path)
    return path


@pytest.mark.parametrize("macro", CASES)
def test_a_macro_of_an_attached_file_equals_scipy_on_many_rows(stock, path, macro):
    arguments, expected = CASES[macro]
    names = ["x", "a", "p"][: len(arguments)]  # The macros use these names too.
    columns = ", ".join(
        f"unnest({[str(value) for value in values]}::DOUBLE[]) AS {name}"
        for name, values in zip(names, arguments, strict=True)
    )
    query = f"SELECT other.{macro}({', '.join(names)}) AS found FROM (SELECT {columns})"
    rows = stock(path, query, use=False)
    assert [row["found"] for row in rows] == pytest.approx(expected, rel=1e-6, abs=1e-12)


@pytest.mark.parametrize(("counts", "limits"), [("59, 62", [86.5, 99]), ("54, 54", [93.4, 100])])
def test_published_exact_intervals_are_reproduced(stock, path, counts, limits):
    calls = f"[clopper_pearson_low({counts}, 0.95), clopper_pearson_high({counts}, 0.95)]"
    [row] = stock(path, f"SELECT {calls} AS found")
    assert [round(100 * limit, 1) for limit in row["found"]] == limits


def test_an_undefined_value_is_null(stock, path):
    calls = [
        "clopper_pearson_low(0, 0, 0.95)", "clopper_pearson_high(0, 0, 0.95)",
        "clopper_pearson_low(5, 4, 0.95)", "clopper_pearson_high(-1, 4, 0.95)",
        "clopper_pearson_low(1, 4, 95)", "clopper_pearson_low(NULL, 4, 0.95)",
        "t_cdf(NULL, 4)", "t_cdf(1, 0)", "t_ppf(1, 4)", "t_ppf(0.9, NULL)", "normal_cdf(NULL)",
        "normal_ppf(2)", "chi2_sf(NULL, 1)", "mcnemar_p(NULL, 3)", "beta_cdf('nan', 1, 1)",
    ]  # fmt: skip
    [row] = stock(path, "SELECT " + ", ".join(calls))
    assert list(row.values()) == [None] * len(calls)
