-- The tests of two configs. Each macro takes the name of a relation of pairs, with the columns
-- run_a, id_a, run_b, id_b and metric, so that prespecified and ad hoc comparisons share the same
-- code.

-- The standard error of a mean over folds, corrected for shared training rows (Nadeau and Bengio).
-- Without test_to_train the replicates are bootstrap samples. NULL when they do not vary.
CREATE MACRO _replicate_error(variance, n, test_to_train) AS
CASE WHEN variance > 1e-20 THEN sqrt(variance * coalesce(1 / n + test_to_train, 1)) END;

-- The test to report on a board. On a single test set, some metrics have a test of their own.
CREATE MACRO _default_test(method, test_to_train) AS CASE
    WHEN method IN ('patients', 'sites') THEN method
    WHEN test_to_train IS NOT NULL THEN 'corrected_t'
    ELSE 'bootstrap'
END;

-- The tests that need only what is stored with each estimate: the test from its influences and two
-- t-tests over folds, or else the bootstrap. With only_default, just the first of them.
CREATE MACRO _replicate_evidence(pairs, only_default) AS TABLE
WITH paired AS (
    SELECT
        p.*, board.test_to_train, board.df, board.method, board.method_df, a.estimate - b.estimate AS gap,
        _default_test(board.method, board.test_to_train) AS usual,
        list_distance(a.influences, b.influences)::DOUBLE AS distance,
        CASE WHEN a.influences IS NULL OR NOT only_default THEN
            list_transform(list_zip(a.replicates, b.replicates), lambda two: two[1] - two[2])
        END AS gaps
    FROM query_table(pairs) p
    JOIN _configs c ON c.run_id = p.run_a AND c.config_id = p.id_a
    JOIN _boards board ON board.run_id = c.run_id AND board.board_id = c.board_id
    JOIN _estimates a ON a.run_id = p.run_a AND a.config_id = p.id_a AND a.metric = p.metric
    JOIN _estimates b ON b.run_id = p.run_b AND b.config_id = p.id_b AND b.metric = p.metric
    WHERE a.site IS NULL AND b.site IS NULL
),
summed AS (
    SELECT
        * EXCLUDE (gaps), list_count(gaps) AS n, list_avg(gaps) AS mean,
        list_var_samp(gaps) AS variance,
        unnest(CASE
            WHEN only_default OR usual = 'bootstrap' OR gaps IS NULL THEN [usual]
            WHEN distance IS NULL THEN ['corrected_t', 'paired_t_uncorrected']
            ELSE [usual, 'corrected_t', 'paired_t_uncorrected']
        END) AS test
    FROM paired
)
SELECT
    run_a, id_a, run_b, id_b, metric, test,
    CASE WHEN test IN ('patients', 'sites', 'bootstrap') THEN gap WHEN gap IS NOT NULL THEN mean END AS difference,
    CASE test
        WHEN 'paired_t_uncorrected' THEN _replicate_error(variance, n, 0)
        WHEN 'corrected_t' THEN _replicate_error(variance, n, test_to_train)
        WHEN 'bootstrap' THEN _replicate_error(variance, n, NULL)
        ELSE CASE WHEN distance > 1e-7 THEN distance END
    END AS std_error,
    (CASE
        WHEN test = 'paired_t_uncorrected' THEN n - 1
        WHEN test = usual AND (method = 'single' OR method_df IS NOT NULL) THEN method_df
        ELSE least(df, n - 1)
    END)::INTEGER AS df
FROM summed;

-- McNemar's counts, averaged over repeats. Groups divide them by their design effect.
CREATE MACRO _mcnemar_evidence(pairs) AS TABLE
-- One side is materialised, which leaves the optimiser no order of joins that takes quadratic time.
WITH first_side AS MATERIALIZED (
    SELECT
        p.run_a, p.id_a, p.run_b, p.id_b, p.metric, a.repeat, a.row_id,
        coalesce(r.group_id, r.row_id) AS unit, a.predicted = a.actual AS is_right
    FROM query_table(pairs) p
    JOIN _predictions a ON a.run_id = p.run_a AND a.config_id = p.id_a
    JOIN _rows r ON r.run_id = p.run_a AND r.dataset = p.dataset AND r.row_id = a.row_id
    WHERE p.metric = 'accuracy' OR a.actual = (p.metric = 'sensitivity')::INT
),
by_unit AS (
    SELECT
        a.run_a, a.id_a, a.run_b, a.id_b, a.metric, a.repeat, count(*) AS trials,
        count(*) FILTER (a.is_right AND b.predicted <> b.actual) AS only_a,
        count(*) FILTER (NOT a.is_right AND b.predicted = b.actual) AS only_b
    FROM first_side a
    JOIN _predictions b
        ON b.run_id = a.run_b AND b.config_id = a.id_b AND b.repeat = a.repeat AND b.row_id = a.row_id
    GROUP BY a.run_a, a.id_a, a.run_b, a.id_b, a.metric, a.repeat, a.unit
),
summed AS (
    SELECT
        run_a, id_a, run_b, id_b, metric,
        sum(only_a) AS only_a, sum(only_b) AS only_b, sum(trials) AS trials,
        (max(repeat) + 1)
            * greatest(1, sum(pow(only_a - only_b, 2)) / greatest(sum(only_a + only_b), 1)) AS divisor
    FROM by_unit
    GROUP BY ALL
)
SELECT
    run_a, id_a, run_b, id_b, metric, 'mcnemar' AS test, (only_a - only_b) / trials AS difference,
    only_a / divisor AS only_a, only_b / divisor AS only_b, trials / divisor AS trials
FROM summed;

-- DeLong's variance of a difference of AUCs, within each fold. Summing within groups first is
-- Obuchowski's form of it. Like all influences, it takes only a bootstrap's first samples.
CREATE MACRO _delong_evidence(pairs) AS TABLE
WITH involved AS (
    SELECT run_a AS run_id, id_a AS config_id FROM query_table(pairs)
    UNION SELECT run_b, id_b FROM query_table(pairs)
),
predicted AS (
    SELECT
        (run_id::BIGINT << 32) + config_id AS cell, run_id, config_id, repeat, fold, row_id,
        actual = 1 AS positive, probability
    FROM _predictions JOIN involved USING (run_id, config_id)
    JOIN (SELECT run_id, config_id, board_id FROM _configs) USING (run_id, config_id)
    JOIN (
        SELECT run_id, board_id, CASE kind WHEN 'bootstrap' THEN max_influence_parts ELSE repeats END AS taken
        FROM _boards
    ) USING (run_id, board_id)
    WHERE repeat < taken
),
placed AS MATERIALIZED (
    SELECT * EXCLUDE (cell), 1 / sqrt(greatest(own * (own - 1), 1)) AS weight FROM _placements('predicted')
),
-- This is materialised for the same reason as in _mcnemar_evidence.
first_side AS MATERIALIZED (
    SELECT
        p.run_a, p.id_a, p.run_b, p.id_b, a.repeat, a.fold, a.row_id, a.positive, a.placement, a.own,
        a.others, a.weight, coalesce(r.group_id, r.row_id) AS unit
    FROM query_table(pairs) p
    JOIN placed a ON a.run_id = p.run_a AND a.config_id = p.id_a
    JOIN _rows r ON r.run_id = p.run_a AND r.dataset = p.dataset AND r.row_id = a.row_id
),
-- A unit adds (moved - difference * size) to the fold's difference, so the squares can be summed
-- before the difference is known.
by_unit AS (
    SELECT
        a.run_a, a.id_a, a.run_b, a.id_b, a.repeat, a.fold,
        sum(a.positive::INTEGER * (a.placement - b.placement) / a.own) AS difference,
        sum((a.placement - b.placement) * a.weight) AS moved,
        sum(a.weight) AS size,
        min(least(a.own, a.others)) AS fewest
    FROM first_side a
    JOIN placed b ON b.run_id = a.run_b AND b.config_id = a.id_b AND b.repeat = a.repeat AND b.row_id = a.row_id
    GROUP BY a.run_a, a.id_a, a.run_b, a.id_b, a.repeat, a.fold, a.unit
),
by_fold AS (
    SELECT
        run_a, id_a, run_b, id_b, repeat, fold, sum(difference) AS gap,
        CASE WHEN min(fewest) > 1 THEN
            sum(moved * moved) - 2 * gap * sum(moved * size) + gap * gap * sum(size * size)
        END AS variance
    FROM by_unit
    GROUP BY run_a, id_a, run_b, id_b, repeat, fold
)
SELECT
    run_a, id_a, run_b, id_b, 'roc_auc' AS metric, 'delong' AS test, avg(gap) AS difference,
    CASE WHEN count(variance) = count(*) AND avg(variance) > 1e-14 THEN
        sqrt(avg(variance) * count(DISTINCT repeat) / count(*))
    END AS std_error
FROM by_fold
GROUP BY run_a, id_a, run_b, id_b;

-- What every test of each pair is made from. The pairs also have a column named family.
-- Besides the tests of its own metric, a pair gets McNemar's on accuracy and DeLong's on AUC.
CREATE MACRO _evidence(pairs) AS TABLE
WITH asked AS MATERIALIZED (
    SELECT DISTINCT
        p.family, p.run_a, p.id_a, p.run_b, p.id_b, p.metric, board.dataset, board.kind,
        CASE WHEN board.method = 'single' THEN board.method_df ELSE board.group_df END AS group_df,
        -- McNemar's and DeLong's tests count each patient once.
        NOT d.weighted AS is_plain, is_plain AND d.predicts_classes AND d.predicts_risk AS is_binary,
        is_plain AND p.metric = 'accuracy' OR is_binary AND p.metric IN ('sensitivity', 'specificity') AS counted,
        CASE
            -- Influences pair only when both runs made them by one method.
            WHEN board.test_to_train IS NOT NULL
            THEN _default_test(CASE WHEN other.method = board.method THEN board.method END, board.test_to_train)
            WHEN counted THEN 'mcnemar'
            WHEN is_binary AND p.metric = 'roc_auc' THEN 'delong'
            ELSE 'bootstrap'
        END AS default_test,
        CASE WHEN counted THEN p.metric ELSE 'accuracy' END AS counted_metric
    FROM query_table(pairs) p
    JOIN _configs c ON c.run_id = p.run_a AND c.config_id = p.id_a
    JOIN _boards board ON board.run_id = c.run_id AND board.board_id = c.board_id
    JOIN _configs c_b ON c_b.run_id = p.run_b AND c_b.config_id = p.id_b
    JOIN _boards other ON other.run_id = c_b.run_id AND other.board_id = c_b.board_id
    JOIN _datasets d ON d.run_id = board.run_id AND d.dataset = board.dataset
),
for_replicates AS (SELECT DISTINCT run_a, id_a, run_b, id_b, metric FROM asked),
for_mcnemar AS (SELECT DISTINCT run_a, id_a, run_b, id_b, dataset, counted_metric AS metric FROM asked WHERE is_plain),
for_delong AS (SELECT DISTINCT run_a, id_a, run_b, id_b, dataset FROM asked WHERE is_binary),
found AS (
    FROM _replicate_evidence('for_replicates', false)
    UNION ALL BY NAME FROM _mcnemar_evidence('for_mcnemar')
    UNION ALL BY NAME FROM _delong_evidence('for_delong')
),
tests AS (
    SELECT
        asked.family, run_a, id_a, run_b, id_b, found.metric, found.test,
        bool_or(found.metric = asked.metric AND found.test = asked.default_test) AS is_default,
        a.estimate AS estimate_a, b.estimate AS estimate_b,
        CASE WHEN found.test = 'delong' AND kind = 'bootstrap' THEN estimate_a - estimate_b ELSE found.difference END
            AS difference,
        found.std_error,
        CASE WHEN found.test = 'delong' THEN asked.group_df ELSE found.df END AS df,
        found.only_a, found.only_b, found.trials
    FROM found
    JOIN asked USING (run_a, id_a, run_b, id_b)
    JOIN _estimates a ON a.run_id = run_a AND a.config_id = id_a AND a.metric = found.metric
    JOIN _estimates b ON b.run_id = run_b AND b.config_id = id_b AND b.metric = found.metric
    WHERE a.site IS NULL AND b.site IS NULL AND CASE found.test
        WHEN 'delong' THEN true
        WHEN 'mcnemar' THEN found.metric = asked.counted_metric
        ELSE found.metric = asked.metric
    END
    GROUP BY ALL
)
FROM _against_exact('tests');

-- Makes the default test against an exact value, such as the baseline's AUC, agree with the other
-- config's own interval. Wilson's interval takes the variance at the value that is tested.
CREATE MACRO _against_exact(tests) AS TABLE
WITH gaps AS (
    SELECT
        run_id, own.config_id AS own_id, exact.config_id AS exact_id, metric,
        sqrt((exact.estimate - own.lowest) * (own.highest - exact.estimate) / own.effective_size) AS error,
        unnest([-1, 1]) AS side, own.ci_low - exact.estimate AS low_gap, own.ci_high - exact.estimate AS high_gap
    FROM _estimates exact
    JOIN _configs of_exact USING (run_id, config_id)
    JOIN _configs of_own USING (run_id, board_id)
    JOIN _estimates own USING (run_id, metric)
    WHERE own.config_id = of_own.config_id AND exact.method = 'exact' AND own.method <> 'exact'
        AND exact.site IS NULL AND own.site IS NULL
),
-- Either config of a pair may be the exact one. side is 1 when that is the second.
both_ways AS (
    SELECT
        run_id, metric, error, true AS is_default,
        CASE side WHEN 1 THEN own_id ELSE exact_id END AS id_a, own_id + exact_id - id_a AS id_b,
        CASE side WHEN 1 THEN low_gap ELSE -high_gap END AS low,
        CASE side WHEN 1 THEN high_gap ELSE -low_gap END AS high
    FROM gaps
)
SELECT e.* REPLACE (greatest(e.std_error, x.error) AS std_error), x.low AS exact_low, x.high AS exact_high
FROM query_table(tests) e
LEFT JOIN both_ways x
    ON x.run_id = e.run_a AND x.id_a = e.id_a AND x.run_id = e.run_b AND x.id_b = e.id_b
    AND x.metric = e.metric AND x.is_default = e.is_default;

-- The two-sided p-value of a difference. Without df, the statistic is taken as normal.
CREATE MACRO _p_value(difference, std_error, df) AS 2 * CASE
    WHEN df IS NULL THEN normal_cdf(-abs(difference / std_error))
    ELSE t_cdf(-abs(difference / std_error), df)
END;

-- Adds the confidence interval and the p-value to a relation of evidence. McNemar's interval is
-- Bonett and Price's.
CREATE MACRO _conclusions(evidence) AS TABLE
WITH measured AS (
    SELECT
        e.*,
        CASE WHEN e.test = 'mcnemar' THEN (e.only_a - e.only_b) / (e.trials + 2) ELSE e.difference END
            AS centre,
        CASE
            WHEN e.test = 'mcnemar'
            THEN _z() * sqrt(((e.only_a + e.only_b + 2) / (e.trials + 2) - centre * centre) / (e.trials + 2))
            ELSE coalesce(q.t, _z()) * e.std_error
        END AS margin,
        known.span
    -- The union adds the columns that only some tests have.
    FROM (
        FROM query_table(evidence)
        UNION ALL BY NAME SELECT only_a, only_b, trials, exact_low, exact_high FROM _stated_evidence WHERE false
    ) e
    LEFT JOIN (SELECT metric, max(highest - lowest) AS span FROM _metrics GROUP BY ALL) known USING (metric)
    LEFT JOIN _t_quantiles q ON q.df = _tabled(e.df)
)
SELECT
    * EXCLUDE (centre, margin, span),
    coalesce(exact_low, _within(centre - margin, -span, span)) AS ci_low,
    coalesce(exact_high, _within(centre + margin, -span, span)) AS ci_high,
    CASE WHEN test = 'mcnemar' THEN mcnemar_p(only_a, only_b) ELSE _p_value(difference, std_error, df) END
        AS p_value
FROM measured;
