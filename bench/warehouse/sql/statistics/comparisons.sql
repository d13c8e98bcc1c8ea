-- The evidence for a run's prespecified comparisons. It is stored with the run.
CREATE MACRO _evidence_to_store(this_run) AS TABLE
WITH stated AS (
    SELECT 'baseline' AS family, c.config AS config_a, 'baseline' AS config_b, r.metric
    FROM _runs r JOIN _configs c USING (run_id)
    WHERE run_id = this_run AND c.config <> 'baseline'
    UNION SELECT 'contrasts', config_a, config_b, metric FROM _contrasts WHERE run_id = this_run
    UNION SELECT 'primary', c.config, p.config, r.metric
    FROM _runs r JOIN _configs p USING (run_id) JOIN _configs c USING (run_id, board_id)
    WHERE run_id = this_run AND p.is_primary_model AND c.config NOT IN (p.config, 'baseline')
),
stated_pairs AS (
    SELECT
        s.family, s.metric, a.run_id AS run_a, a.config_id AS id_a, b.run_id AS run_b,
        b.config_id AS id_b
    FROM stated s
    JOIN _configs a ON a.config = s.config_a
    JOIN _configs b ON b.config = s.config_b AND b.board_id = a.board_id
    WHERE a.run_id = this_run AND b.run_id = this_run AND a.status = 'complete' AND b.status = 'complete'
),
alike AS (
    SELECT board_id, config_id, min(config_id) OVER (
        PARTITION BY board_id, imputer, outliers, scaler, selector, resampler, model, calibration
    ) AS first
    FROM _configs
    WHERE run_id = this_run
)
SELECT
    run_a AS run_id, e.* EXCLUDE (run_a, run_b),
    -- Under a metric that ignores thresholds, configs that differ only in theirs are one.
    e.metric IN (SELECT metric FROM _run_metrics m WHERE m.run_id = e.run_a AND m.reads <> 'calls') AND row_number() OVER (
        PARTITION BY e.family, e.metric, e.test, e.is_default, a.first, b.first ORDER BY id_a, id_b
    ) > 1 AS duplicate
FROM _evidence('stated_pairs') e
JOIN alike a ON a.config_id = e.id_a
JOIN alike b ON b.config_id = e.id_b;

-- One row for each test of a prespecified pair: each config against the baseline, each against the
-- suite's primary config, and the suite's contrasts. Holm's adjustment is within a board, a family and a test; the default tests count as
-- one test. For any other pair, use compare() or pairwise_comparisons.
-- family_size: How many p-values were adjusted together.
CREATE VIEW comparisons AS
WITH ordered AS (
    SELECT
        c.*, a.board_id, a.config AS config_a, b.config AS config_b,
        CASE WHEN c.is_default THEN 'default' ELSE c.test END AS together,
        count(c.p_value) FILTER (NOT c.duplicate) OVER family AS family_size,
        -- A duplicate comes just after its original, whatever the rounding, and takes its value.
        c.p_value * CASE WHEN c.duplicate THEN 1.00001 ELSE 1 END AS place,
        count(*) FILTER (NOT c.duplicate) OVER (
            family ORDER BY place NULLS LAST RANGE UNBOUNDED PRECEDING EXCLUDE GROUP
        ) + 1 AS step
    FROM _conclusions('_stated_evidence') c
    JOIN _configs a ON a.run_id = c.run_id AND a.config_id = c.id_a
    JOIN _configs b ON b.run_id = c.run_id AND b.config_id = c.id_b
    WINDOW family AS (
        PARTITION BY c.run_id, a.board_id, c.family, CASE WHEN c.is_default THEN 'default' ELSE c.test END
    )
),
adjusted AS (
    SELECT *, CASE WHEN p_value IS NOT NULL THEN least(1,
        max((family_size - step + 1) * p_value) FILTER (NOT duplicate)
        OVER (PARTITION BY run_id, board_id, family, together ORDER BY place)
    ) END AS p_holm
    FROM ordered
)
SELECT
    k.* EXCLUDE (board_id), family, config_a, config_b, metric, test, is_default, estimate_a,
    estimate_b, difference, ci_low, ci_high, p_value, p_holm, family_size, std_error, df, only_a,
    only_b
FROM _board_keys k JOIN adjusted USING (run_id, board_id);
