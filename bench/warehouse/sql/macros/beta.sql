-- Three habits keep the distribution macros right and fast:
-- * list_transform([expr], lambda v: body)[1] means "let v = expr in body". A macro's argument is
--   otherwise pasted in at each use, and nested macros grow exponentially.
-- * Lambda variables carry a prefix, so that they cannot capture a caller's column.
-- * In DuckDB 1.x, list_reduce is wrong when its lambda captures a column and the lists differ in
--   length. So a reducer either captures nothing or runs over a list of fixed length.
-- The macros of this folder are pasted into each other word by word, so they hold no strings.

-- The continued fraction 1 + d1 / (1 + d2 / ...), from its terms in reverse order.
CREATE MACRO _continued_fraction(terms) AS
list_reduce(terms, lambda cf_tail, cf_term: 1 + cf_term / cf_tail, 1.0::DOUBLE);

-- The logarithm of the beta function.
CREATE MACRO _log_beta(a, b) AS lgamma(a) + lgamma(b) - lgamma(a + b);

-- The beta distribution function for 0 < x < (a + 1) / (a + b + 2): Abramowitz and Stegun 26.5.8.
CREATE MACRO _beta_lower_tail(x, a, b) AS
exp(a * ln(x) + b * ln(1 - x) - _log_beta(a, b)) / a / _continued_fraction(list_transform(
    range(
        2 * (24 + 5 * cbrt(least(a, b)))::BIGINT
            + CASE WHEN greatest(a, b) > 50 AND least(a, b) < 5 THEN 60 ELSE 0 END,
        0, -1
    ),
    lambda bt_j: x / ((a + bt_j - 1) * (a + bt_j)) * CASE
        WHEN bt_j % 2 = 0 THEN (bt_j / 2) * (b - bt_j / 2)
        ELSE -(a + (bt_j - 1) / 2) * (a + b + (bt_j - 1) / 2)
    END
));

-- P(X <= x) for a beta distribution with shapes a and b.
CREATE MACRO beta_cdf(x, a, b) AS list_transform(
    list_transform([[x::DOUBLE, a::DOUBLE, b::DOUBLE]], lambda bc_in: CASE
        WHEN bc_in[1] < (bc_in[2] + 1) / (bc_in[2] + bc_in[3] + 2)
        THEN [bc_in[1], bc_in[2], bc_in[3], 0]
        ELSE [1 - bc_in[1], bc_in[3], bc_in[2], 1]  -- The upper tail, by symmetry.
    END),
    lambda bc: CASE WHEN bc[2] > 0 AND bc[3] > 0 AND isfinite(bc[2] + bc[3]) THEN CASE
        WHEN bc[1] <= 0 THEN bc[4]
        WHEN bc[1] <= 1 THEN abs(bc[4] - _beta_lower_tail(bc[1], bc[2], bc[3]))
    END END
)[1];

-- The logit of a beta quantile for p <= 0.5, by Newton steps. The logarithm of the distribution
-- function is concave in the logit, so they need no bracket.
CREATE MACRO _beta_logit_ppf(p, a, b) AS list_reduce(
    [0, 0, 0, 0, 0, 0, 0, 0]::DOUBLE[],
    lambda bn_u, bn_step: list_transform(
        [beta_cdf(1 / (1 + exp(-bn_u)), a, b)],
        lambda bn_f: CASE WHEN bn_f > 0 THEN
            bn_u - ln(bn_f / p) * bn_f / exp(a * bn_u - (a + b) * ln(1 + exp(bn_u)) - _log_beta(a, b))
        ELSE bn_u END
    )[1],
    ln(a / b) - 0.75 * sqrt(-2 * ln(2 * p) * (1 / a + 1 / b))
);

-- The quantile at p of a beta distribution with shapes a and b.
CREATE MACRO beta_ppf(p, a, b) AS list_transform(
    list_transform([[p::DOUBLE, a::DOUBLE, b::DOUBLE]], lambda bq_in: CASE
        WHEN bq_in[1] <= 0.5 THEN [bq_in[1], bq_in[2], bq_in[3], 1]
        ELSE [1 - bq_in[1], bq_in[3], bq_in[2], -1]
    END),
    lambda bq: CASE WHEN bq[2] > 0 AND bq[3] > 0 THEN CASE
        WHEN bq[1] = 0 THEN (1 - bq[4]) / 2
        WHEN bq[1] > 0 THEN 1 / (1 + exp(-bq[4] * _beta_logit_ppf(bq[1], bq[2], bq[3])))
    END END
)[1];
