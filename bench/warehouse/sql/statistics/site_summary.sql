-- A random-effects summary of each metric over the sites: DerSimonian and Laird's variance between
-- sites, and Hartung and Knapp's confidence interval, which is never narrower than the plain t
-- interval. Bounded metrics and log loss are pooled as logits, others above 0 (O/E, RMSE) as
-- logarithms, and the rest as they are.
-- sites: How many sites have a value.
-- estimate: The metric at a typical site.
-- prediction_low: The lower limit of the 95% prediction interval for a new site. It needs three
-- sites.
-- prediction_high: Its upper limit.
-- tau: The standard deviation between sites, on the scale of the pooling.
-- i_squared: The share of the variation between sites that chance does not explain.
CREATE VIEW site_summary AS
WITH of_sites AS (
    SELECT run_id, config_id, metric, lowest, highest, estimate, std_error, effective_size, 0.5 AS added
    FROM _estimates
    WHERE site IS NOT NULL AND estimate IS NOT NULL AND _is_scored(metric) AND method <> 'exact'
)
SELECT k.* EXCLUDE (board_id, config_id), pooled.* EXCLUDE (run_id, config_id)
FROM _keys k JOIN _random_effects('of_sites') pooled USING (run_id, config_id);
