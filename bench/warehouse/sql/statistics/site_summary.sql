-- The inverse of the logit, on a metric's own scale.
CREATE MACRO _from_logit(logit, lowest, highest) AS _from_share(1 / (1 + exp(-logit)), lowest, highest);

-- A random-effects summary of each metric over the sites, on the logit scale: DerSimonian and
-- Laird's variance between sites, and Hartung and Knapp's interval, never narrower than the plain t.
-- sites: How many sites have a value.
-- estimate: The metric at a typical site.
-- prediction_low: The lower limit of the 95% range for a new site. It needs three sites.
-- prediction_high: Its upper limit.
-- tau: The standard deviation between sites, on the logit scale.
-- i_squared: The share of the variation between sites that chance does not explain.
CREATE VIEW site_summary AS
WITH sized AS (
    SELECT
        run_id, config_id, metric, lowest, highest, _to_share(estimate, lowest, highest) AS share,
        least(effective_size, CASE
            WHEN std_error > 0 AND share > 0 AND share < 1 THEN share * (1 - share)
                / pow(std_error * coalesce(1 / (highest - lowest), 1 - share), 2)
        END) AS size
    FROM _estimates
    WHERE site IS NOT NULL AND estimate IS NOT NULL AND _is_scored(metric) AND lowest IS NOT NULL
        AND method <> 'exact'
),
-- Half a success and half a failure are added, so that a perfect site has a logit.
logits AS (
    SELECT
        *, ln((share * size + 0.5) / ((1 - share) * size + 0.5)) AS y,
        1 / (1 / (share * size + 0.5) + 1 / ((1 - share) * size + 0.5)) AS w
    FROM sized
    WHERE size IS NOT NULL
),
spread AS (
    SELECT
        *, count(*) OVER alike AS sites,
        sum(w * y * y) OVER alike - pow(sum(w * y) OVER alike, 2) / sum(w) OVER alike AS q,
        sum(w) OVER alike - sum(w * w) OVER alike / sum(w) OVER alike AS scale
    FROM logits
    WINDOW alike AS (PARTITION BY run_id, config_id, metric)
),
reweighted AS (
    SELECT *, greatest(0, (q - sites + 1) / scale) AS tau2, 1 / (1 / w + tau2) AS u
    FROM spread
    WHERE sites > 1
),
pooled AS (
    SELECT
        run_id, config_id, metric, lowest, highest, sites, max(q) AS q, max(tau2) AS tau2,
        sum(u * y) / sum(u) AS mean,
        greatest(1, (sum(u * y * y) - sum(u) * mean * mean) / (sites - 1)) / sum(u) AS variance
    FROM reweighted
    GROUP BY run_id, config_id, metric, lowest, highest, sites
)
SELECT
    k.* EXCLUDE (board_id, config_id), metric, sites, _from_logit(mean, lowest, highest) AS estimate,
    _from_logit(mean - of_mean.t * sqrt(variance), lowest, highest) AS ci_low,
    _from_logit(mean + of_mean.t * sqrt(variance), lowest, highest) AS ci_high,
    _from_logit(mean - of_site.t * sqrt(variance + tau2), lowest, highest) AS prediction_low,
    _from_logit(mean + of_site.t * sqrt(variance + tau2), lowest, highest) AS prediction_high,
    sqrt(tau2) AS tau, 1 - (sites - 1) / greatest(q, sites - 1) AS i_squared
FROM _keys k
JOIN pooled USING (run_id, config_id)
JOIN _t_quantiles of_mean ON of_mean.df = _tabled(sites - 1)
LEFT JOIN _t_quantiles of_site ON of_site.df = _tabled(sites - 2);
