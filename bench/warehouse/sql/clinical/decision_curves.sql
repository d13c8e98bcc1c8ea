-- The cutoffs of a decision curve: both ends of a range, and the hundredths between them, or finer
-- steps where that would leave under ten.
CREATE MACRO _cutoffs(low, high) AS list_transform(
    [greatest(100, pow(10, ceil(1 - log10(high - low) - 1e-9)))],
    lambda steps: list_sort(list_distinct([low, high] || list_transform(
        range(floor(low * steps)::BIGINT + 1, ceil(high * steps)::BIGINT), lambda step: step / steps
    )))
)[1];

-- The keys of _binary_keys, with what the net benefit needs.
-- board: Its board, from _config_boards.
-- cutoffs: Those of its decision curves.
CREATE VIEW _decision_keys AS
SELECT k.*, board, _cutoffs(coalesce(r.thresholds[1], 0.01), coalesce(r.thresholds[2], 0.99)) AS cutoffs
FROM _binary_keys k
JOIN _runs r USING (run_id)
JOIN _config_boards USING (run_id, config_id);

-- How far one set of risks is ahead of another in net benefit, in each cell and at each cutoff. It
-- takes the name of a table with the columns of _tested, cell and other, the second risk. Where
-- that is NULL no one is treated, and the result is the net benefit itself.
CREATE MACRO _net_benefits(table_of_risks, board, cutoffs) AS TABLE
WITH grid AS (
    SELECT cutoffs AS cuts  -- In DuckDB 1.3 a lambda cannot go over a column of the outer query.
), passed AS (
    SELECT
        cell, positive, patient, repeats / reach AS turns, other IS NOT NULL AS paired,
        count(*) OVER (PARTITION BY cell, patient) > 1 AS recurs,
        CASE WHEN coalesce(board['method'], '') <> 'patients' THEN repeat::BIGINT << 32 | fold END AS part,
        len(list_filter(cuts, lambda c: probability > c)) AS ours,
        len(list_filter(cuts, lambda c: other > c)) AS theirs
    FROM query_table(table_of_risks) CROSS JOIN grid
), alike AS MATERIALIZED (
    -- Patients who were tested once are counted together, so a large table makes few rows.
    SELECT
        cell, positive, turns, paired, part, ours, theirs, min(patient) AS patient,
        CASE WHEN recurs THEN 1 ELSE count(*) END AS copies, count(*) / copies AS tests
    FROM passed
    GROUP BY cell, positive, turns, paired, part, ours, theirs, recurs, CASE WHEN recurs THEN passed.patient END
), swept AS MATERIALIZED (
    SELECT
        * EXCLUDE (cell), {name: cell, cutoff: cutoff} AS cell, cutoff / (1 - cutoff) AS odds,
        CASE WHEN positive THEN 1 ELSE -odds END AS worth,
        (ours >= step)::INTEGER - (theirs >= step)::INTEGER AS extra,
        tests * extra * worth AS numerator, tests AS denominator
    FROM alike CROSS JOIN (SELECT unnest(cuts) AS cutoff, generate_subscripts(cuts, 1) AS step FROM grid)
), counted AS (
    -- Under five patients of a kind do not show their own variance, so three more are allowed for.
    SELECT
        cell, paired, sum(copies * tests * worth) / sum(copies * tests) AS treat_all,
        3 * turns / sum(copies * tests) AS three,
        three * (sum(copies * tests * abs(extra) * positive::INTEGER) < 5 * turns)::INTEGER AS of_cases,
        three * (sum(copies * tests * abs(extra) * (NOT positive)::INTEGER) < 5 * turns)::INTEGER * odds
            AS of_others
    FROM swept
    GROUP BY cell, paired, turns, odds
)
SELECT
    cell['name'] AS cell, cell['cutoff'] AS cutoff, estimate, treat_all,
    estimate - sqrt(margin ^ 2 + of_others ^ 2 + paired::INTEGER * of_cases ^ 2) AS ci_low,
    estimate + sqrt(margin ^ 2 + of_cases ^ 2 + paired::INTEGER * of_others ^ 2) AS ci_high
FROM _ratios('swept', board) JOIN counted USING (cell);

-- Each config's net benefit (Vickers and Elkin), over the suite's thresholds or else at 0.01, ... 0.99.
-- Treating no one gives 0.
-- cutoff: The risk above which one would act.
CREATE VIEW decision_curves AS
SELECT
    k.* EXCLUDE (board_id, config_id, board, cutoffs), cutoff, estimate AS net_benefit, treat_all,
    ci_low, ci_high
FROM _decision_keys k, LATERAL (
    WITH risks AS (SELECT *, 0 AS cell, NULL::DOUBLE AS other FROM _tested(k.run_id, k.config_id))
    FROM _net_benefits('risks', k.board, k.cutoffs)
)
ORDER BY k.run_id, k.config_id, cutoff;

-- The decision curves in each subgroup that has test rows.
-- cutoff: The risk above which one would act.
CREATE VIEW subgroup_decision_curves AS
SELECT
    k.* EXCLUDE (board_id, config_id, board, cutoffs), cell AS subgroup, cutoff,
    estimate AS net_benefit, treat_all, ci_low, ci_high
FROM _decision_keys k, LATERAL (
    WITH risks AS (SELECT *, NULL::DOUBLE AS other FROM _tested_by_subgroup(k.run_id, k.config_id, k.dataset))
    FROM _net_benefits('risks', k.board, k.cutoffs)
)
ORDER BY k.run_id, k.config_id, subgroup, cutoff;

-- Each config's gain in net benefit over each existing score, on the same patients.
-- score: The config of the existing score.
-- cutoff: The risk above which one would act.
-- gain: The config's net benefit less the score's.
CREATE VIEW net_benefit_gains AS
SELECT
    k.* EXCLUDE (board_id, config_id, board, cutoffs), cell AS score, cutoff, estimate AS gain,
    ci_low, ci_high
FROM _decision_keys k JOIN _boards design ON design.run_id = k.run_id AND design.board_id = k.board_id, LATERAL (
    WITH existing AS (
        -- A score's first config is the score as it is.
        SELECT min(config_id) AS config_id, arg_min(config, config_id) AS cell
        FROM _configs
        WHERE run_id = k.run_id AND board_id = k.board_id AND is_score AND status = 'complete'
        GROUP BY model
    ), risks AS (
        SELECT t.*, cell, p.probability AS other
        FROM _tested(k.run_id, k.config_id) t
        JOIN _predictions p USING (repeat, fold, row_id)
        JOIN existing USING (config_id)
        WHERE p.run_id = k.run_id AND p.config_id <> k.config_id
    )
    FROM _net_benefits('risks', design, k.cutoffs)
)
ORDER BY k.run_id, k.config_id, score, cutoff;
