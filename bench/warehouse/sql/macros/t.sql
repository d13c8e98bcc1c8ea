-- P(T <= t) for the t distribution with df degrees of freedom.
CREATE MACRO t_cdf(t, df) AS list_transform(
    [[t::DOUBLE, df::DOUBLE]],
    lambda tc: abs((tc[1] > 0)::INT - beta_cdf(tc[2] / (tc[2] + tc[1] * tc[1]), tc[2] / 2, 0.5) / 2)
)[1];

-- The quantile at p of the t distribution with df degrees of freedom.
CREATE MACRO t_ppf(p, df) AS list_transform(
    [[least(p::DOUBLE, 1 - p::DOUBLE), df::DOUBLE / 2, sign(0.5 - p::DOUBLE)]],
    lambda tq: CASE WHEN tq[1] > 0 AND tq[2] > 0 THEN
        tq[3] * sqrt(2 * tq[2]) * sinh(_beta_logit_ppf(tq[1], tq[2], tq[2]) / 2)
    END
)[1];

-- The quantiles behind 95% confidence intervals, worked out once because a quantile costs 0.1 ms.
-- df: Degrees of freedom. More than 200 count as 200.
-- t: The 97.5% quantile of the t distribution.
CREATE TABLE _t_quantiles AS
SELECT range::INTEGER AS df, t_ppf(0.975, range) AS t FROM range(1, 201);

-- The 97.5% quantile of the normal distribution.
CREATE MACRO _z() AS 1.959963984540054::DOUBLE;

-- The row of _t_quantiles for df. NULL stays NULL, and stands for the normal distribution.
CREATE MACRO _tabled(df) AS CASE WHEN df > 200 THEN 200 ELSE df END;
