-- A value on the scale on which sites are pooled, back on its metric's own.
CREATE MACRO _unpooled(y, link, lowest, highest) AS CASE link
    WHEN 'logit' THEN _from_share(1 / (1 + exp(-y)), lowest, highest)
    WHEN 'log' THEN exp(_within(y, NULL, 700))
    ELSE _within(y, lowest, highest)
END;

-- Pools the estimates of several sites by random effects, as the view site_summary describes. It
-- takes the name of a relation with columns of _estimates, and with `added`: the successes and
-- failures that are added to a bounded metric, so that a perfect site has a logit.
CREATE MACRO _random_effects(estimates) AS TABLE
WITH linked AS (
    SELECT
        run_id, config_id, metric, lowest, highest, estimate, std_error, effective_size, added,
        CASE
            WHEN lowest IS NULL THEN 'identity'
            WHEN highest IS NULL AND count(effective_size) OVER (PARTITION BY run_id, config_id, metric) = 0 THEN 'log'
            ELSE 'logit'
        END AS link
    FROM query_table(estimates)
), sized AS (
    SELECT
        *, CASE WHEN link = 'logit' THEN _to_share(estimate, lowest, highest) END AS share,
        least(effective_size, CASE
            WHEN std_error > 0 AND share > 0 AND share < 1 THEN share * (1 - share)
                / pow(std_error * coalesce(1 / (highest - lowest), 1 - share), 2)
        END) AS size
    FROM linked
),
scaled AS (
    SELECT
        *,
        CASE link
            WHEN 'logit' THEN ln((share * size + added) / ((1 - share) * size + added))
            WHEN 'log' THEN ln(estimate)
            ELSE estimate
        END AS y,
        CASE link
            WHEN 'logit' THEN 1 / (1 / (share * size + added) + 1 / ((1 - share) * size + added))
            WHEN 'log' THEN pow(estimate / std_error, 2)
            ELSE pow(std_error, -2)
        END AS w
    FROM sized
    WHERE CASE WHEN link = 'logit' THEN size IS NOT NULL ELSE std_error > 0 AND (link = 'identity' OR estimate > 0) END
),
spread AS (
    SELECT
        *, count(*) OVER alike AS sites,
        sum(w * y * y) OVER alike - pow(sum(w * y) OVER alike, 2) / sum(w) OVER alike AS q,
        sum(w) OVER alike - sum(w * w) OVER alike / sum(w) OVER alike AS scale
    FROM scaled
    WINDOW alike AS (PARTITION BY run_id, config_id, metric)
),
reweighted AS (
    SELECT *, greatest(0, (q - sites + 1) / scale) AS tau2, 1 / (1 / w + tau2) AS u
    FROM spread
    WHERE sites > 1
),
pooled AS (
    SELECT
        run_id, config_id, metric, link, lowest, highest, sites, max(q) AS q, max(tau2) AS tau2,
        sum(u * y) / sum(u) AS mean,
        greatest(1, (sum(u * y * y) - sum(u) * mean * mean) / (sites - 1)) / sum(u) AS variance
    FROM reweighted
    GROUP BY run_id, config_id, metric, link, lowest, highest, sites
)
SELECT
    run_id, config_id, metric, sites, _unpooled(mean, link, lowest, highest) AS estimate,
    _unpooled(mean - of_mean.t * sqrt(variance), link, lowest, highest) AS ci_low,
    _unpooled(mean + of_mean.t * sqrt(variance), link, lowest, highest) AS ci_high,
    _unpooled(mean - of_site.t * sqrt(variance + tau2), link, lowest, highest) AS prediction_low,
    _unpooled(mean + of_site.t * sqrt(variance + tau2), link, lowest, highest) AS prediction_high,
    sqrt(tau2) AS tau, 1 - (sites - 1) / greatest(q, sites - 1) AS i_squared
FROM pooled
JOIN _t_quantiles of_mean ON of_mean.df = _tabled(sites - 1)
LEFT JOIN _t_quantiles of_site ON of_site.df = _tabled(sites - 2);
