-- The regularised upper incomplete gamma function: a series below a + 1, else a continued fraction.
CREATE MACRO _gamma_upper_tail(x, a) AS CASE
    WHEN x < a + 1 THEN 1 - exp(a * ln(x) - x - lgamma(a + 1)) * list_reduce(
        list_transform(range((30 + 9 * sqrt(a))::BIGINT, 0, -1), lambda gt_m: x / (a + gt_m)),
        lambda gt_sum, gt_ratio: 1 + gt_sum * gt_ratio,
        1.0::DOUBLE
    )
    ELSE exp(a * ln(x) - x - lgamma(a)) / (x + 1 - a) / _continued_fraction(list_transform(
        range((60 + 2 * sqrt(a))::BIGINT, 0, -1),
        lambda gt_m: -gt_m * (gt_m - a) / ((x + 2 * gt_m - 1 - a) * (x + 2 * gt_m + 1 - a))
    ))
END;

-- P(X > x) for the chi-square distribution with df degrees of freedom.
CREATE MACRO chi2_sf(x, df) AS list_transform(
    [[x::DOUBLE / 2, df::DOUBLE / 2]],
    lambda cs: CASE WHEN cs[2] > 0 THEN CASE
        WHEN cs[1] <= 0 THEN 1
        WHEN isinf(cs[1]) THEN 0
        WHEN isfinite(cs[1]) THEN _gamma_upper_tail(cs[1], cs[2])
    END END
)[1];

-- P(X <= x) for the chi-square distribution with df degrees of freedom.
CREATE MACRO chi2_cdf(x, df) AS 1 - chi2_sf(x, df);

-- The quantile at p of the chi-square distribution, by bisection on its logarithm.
CREATE MACRO chi2_ppf(p, df) AS CASE WHEN p > 0 AND p < 1 AND df > 0 THEN exp(list_reduce(
    list_transform(range(50), lambda cq_i: 64 / pow(2, cq_i)),
    lambda cq_log, cq_step: cq_log + cq_step * sign(chi2_sf(exp(cq_log), df) - (1 - p)),
    0.0::DOUBLE
)) END;
