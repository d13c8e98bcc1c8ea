-- P(Z <= z) for the standard normal distribution.
CREATE MACRO normal_cdf(z) AS
list_transform([z::DOUBLE], lambda nc: abs((nc > 0)::INT - chi2_sf(nc * nc, 1) / 2))[1];

-- The quantile at p of the standard normal distribution, by Newton steps in the lower tail.
CREATE MACRO normal_ppf(p) AS sign(0.5 - p::DOUBLE) * list_transform(
    [least(p::DOUBLE, 1 - p::DOUBLE)],
    lambda nq: CASE WHEN nq > 0 THEN list_reduce(
        [0, 0, 0, 0, 0, 0]::DOUBLE[],
        lambda nq_z, nq_step: list_transform(
            [normal_cdf(nq_z)],
            lambda nq_f: nq_z - ln(nq_f / nq) * nq_f * sqrt(2 * pi()) * exp(nq_z * nq_z / 2)
        )[1],
        -0.9 * sqrt(-2 * ln(2 * nq))
    ) END
)[1];

-- P(R <= r) for the range R of k standard normal values, by the trapezoid rule over the largest.
CREATE MACRO _range_cdf(r, k) AS list_sum(list_transform(
    list_transform(range(-48, 57), lambda rc_i: rc_i / 8),
    lambda rc_z: exp(-rc_z * rc_z / 2) * pow(normal_cdf(rc_z) - normal_cdf(rc_z - r), k - 1)
)) * k / 8 / sqrt(2 * pi());

-- The quantile at p of the range of k standard normal values, by bisection.
CREATE MACRO normal_range_ppf(p, k) AS CASE WHEN p > 0 AND p < 1 AND k >= 2 THEN list_reduce(
    list_transform(range(24), lambda rq_i: 4 / pow(2, rq_i)),
    lambda rq_r, rq_step: rq_r + rq_step * sign(p - _range_cdf(rq_r, k)),
    8.0::DOUBLE
) END;
