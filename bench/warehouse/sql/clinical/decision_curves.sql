-- The cutoffs of a decision curve: both ends of a range, and the hundredths between them, or finer
-- steps where that would leave under ten.
CREATE MACRO _cutoffs(low, high) AS list_transform(
    [greatest(100, pow(10, ceil(1 - log10(high - low) - 1e-9)))],
    lambda steps: list_sort(list_distinct([low, high] || list_transform(
        range(floor(low * steps)::BIGINT + 1, ceil(high * steps)::BIGINT), lambda step: step / steps
    )))
)[1];

-- The cutoffs of a run's decision curves, as one row with the list cuts.
CREATE MACRO _run_cutoffs(of_run) AS TABLE
SELECT _cutoffs(coalesce(thresholds[1], 0.01), coalesce(thresholds[2], 0.99)) AS cuts
FROM _runs r
WHERE r.run_id = of_run;

-- How far one set of risks is ahead of another in net benefit, in each cell and at each cutoff. It
-- takes the name of a table with the columns of _tested, cell, and other, the second risk. Where
-- that is NULL no one is treated, and the result is the net benefit itself. The second table
-- has one row of board and cuts: as arguments, they would be carried along with every row.
CREATE MACRO _net_benefits(table_of_risks, table_of_settings) AS TABLE
WITH settings AS MATERIALIZED (
    SELECT board, cuts FROM query_table(table_of_settings)
), passed AS (
    SELECT
        cell, positive, patient, status_weight AS known, repeats / reach AS turns, other IS NOT NULL AS paired,
        CASE WHEN board['method'] <> 'patients' THEN repeat::BIGINT << 32 | fold END AS part,
        list(len(list_filter(cuts, lambda c: probability > c))) AS ours,
        list(len(list_filter(cuts, lambda c: other > c))) AS theirs
    FROM query_table(table_of_risks) CROSS JOIN settings
    WHERE status_weight > 0
    GROUP BY ALL
), alike AS MATERIALIZED (
    -- Patients with the same calls are counted together, so a large table makes few rows. They
    -- become copies of one weight, with the same sum of weights and of their squares.
    SELECT
        cell, positive, turns, paired, part, ours, theirs, min(patient) AS patient, len(ours) AS tests,
        CASE WHEN apart IS NULL THEN pow(sum(known), 2) / sum(known * known) ELSE 1 END AS copies,
        sum(known) / copies AS weight
    FROM (SELECT *, CASE WHEN count(*) OVER (PARTITION BY cell, patient) > 1 THEN patient END AS apart FROM passed)
    GROUP BY cell, positive, turns, paired, part, ours, theirs, apart
), swept AS MATERIALIZED (
    SELECT
        * EXCLUDE (cell, ours, theirs), {name: cell, cutoff: cutoff} AS cell, cutoff / (1 - cutoff) AS odds,
        CASE WHEN positive THEN 1 ELSE -odds END AS worth,
        len(list_filter(ours, lambda n: n >= step)) - len(list_filter(theirs, lambda n: n >= step)) AS extra,
        weight * extra * worth AS numerator, weight * tests AS denominator
    FROM alike CROSS JOIN (SELECT unnest(cuts) AS cutoff, generate_subscripts(cuts, 1) AS step FROM settings)
), counted AS (
    -- Under five patients of a kind do not show their own variance, so three more are allowed for.
    SELECT
        cell, paired, sum(copies * denominator * worth) / sum(copies * denominator) AS treat_all,
        3 * turns / sum(copies * denominator) AS three,
        three * (sum(copies * abs(extra) * positive::INTEGER) < 5 * turns)::INTEGER
            * coalesce(avg(weight) FILTER (positive), avg(weight)) AS of_cases,
        three * (sum(copies * abs(extra) * (NOT positive)::INTEGER) < 5 * turns)::INTEGER * odds
            * coalesce(avg(weight) FILTER (NOT positive), avg(weight)) AS of_others
    FROM swept
    GROUP BY cell, paired, turns, odds
),
-- With follow-up, the estimate is Vickers's, from the Aalen-Johansen curve of those who are
-- treated. Inverse probability of censoring weights give its variance, and are used instead where
-- their follow-up ends before the horizon.
sides AS (
    SELECT
        cell, least(follow_up, horizon) AS exit, status = 0 AND follow_up < horizon AS is_lost, positive,
        weight / sum(weight) OVER (PARTITION BY cell) AS share, unnest([probability, other]) AS risk,
        unnest([1, -1]) AS side
    FROM query_table(table_of_risks)
    WHERE follow_up IS NOT NULL
), treated AS (
    SELECT
        cell, cutoff, side, exit, sum(share) AS leaving, sum(share * is_lost::INTEGER) AS lost,
        sum(share * positive::INTEGER) AS events,
        sum(leaving) OVER (PARTITION BY cell, cutoff, side ORDER BY exit DESC) AS at_risk
    FROM sides JOIN (SELECT unnest(cuts) AS cutoff FROM settings) ON risk > cutoff
    GROUP BY cell, cutoff, side, exit
), of_side AS (
    SELECT
        cell, cutoff, side * max(at_risk) * (sum(free * events / at_risk) - cutoff) / (1 - cutoff) AS benefit,
        arg_max(lost, exit) > 0 AS ends_early
    FROM (
        SELECT *, coalesce(product(1 - (leaving - lost) / at_risk) OVER earlier, 1) AS free
        FROM treated
        WINDOW earlier AS (
            PARTITION BY cell, cutoff, side ORDER BY exit ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
        )
    )
    GROUP BY cell, cutoff, side
), followed AS (
    SELECT {name: cell, cutoff: cutoff} AS cell, sum(benefit) AS benefit
    FROM of_side
    GROUP BY of_side.cell, cutoff
    HAVING NOT bool_or(ends_early)
)
SELECT
    cell['name'] AS cell, cell['cutoff'] AS cutoff, coalesce(benefit, estimate) AS net_benefit, treat_all,
    net_benefit - sqrt(margin ^ 2 + of_others ^ 2 + paired::INTEGER * of_cases ^ 2) AS ci_low,
    net_benefit + sqrt(margin ^ 2 + of_cases ^ 2 + paired::INTEGER * of_others ^ 2) AS ci_high
FROM _ratios('swept', (SELECT board FROM settings)) JOIN counted USING (cell) LEFT JOIN followed USING (cell)
-- An ORDER BY in the views would keep their filters from sparing the other configs' work. Their
-- join returns these rows last first.
ORDER BY 1 DESC, 2 DESC;

-- Each config's net benefit (Vickers and Elkin), over the suite's thresholds or otherwise at 0.01,
-- ... 0.99. Treating no one gives 0. For a time to event, the outcome is the event by the first
-- horizon.
-- cutoff: The threshold probability: the risk above which one would act.
CREATE VIEW decision_curves AS
SELECT
    k.* EXCLUDE (board_id, config_id), cutoff, net_benefit, treat_all,
    ci_low, ci_high
FROM _risk_keys k, LATERAL (
    WITH risks AS (
        SELECT *, 0 AS cell, NULL::DOUBLE AS other FROM _tested(k.run_id, k.config_id)
    ), chosen AS (
        FROM _run_cutoffs(k.run_id), _config_boards b WHERE b.run_id = k.run_id AND b.config_id = k.config_id
    )
    FROM _net_benefits('risks', 'chosen')
);

-- The decision curves in each subgroup that has test rows.
-- cutoff: The threshold probability: the risk above which one would act.
CREATE VIEW subgroup_decision_curves AS
SELECT
    k.* EXCLUDE (board_id, config_id), cell AS subgroup, cutoff,
    net_benefit, treat_all, ci_low, ci_high
FROM _risk_keys k, LATERAL (
    WITH risks AS (
        SELECT *, NULL::DOUBLE AS other FROM _tested_by_subgroup(k.run_id, k.config_id, k.dataset)
    ), chosen AS (
        FROM _run_cutoffs(k.run_id), _config_boards b WHERE b.run_id = k.run_id AND b.config_id = k.config_id
    )
    FROM _net_benefits('risks', 'chosen')
);

-- Each config's gain in net benefit over each existing score, on the same patients.
-- score: The config of the existing score.
-- cutoff: The threshold probability: the risk above which one would act.
-- gain: The config's net benefit minus the score's.
CREATE VIEW net_benefit_gains AS
SELECT
    k.* EXCLUDE (board_id, config_id), cell AS score, cutoff, net_benefit AS gain,
    ci_low, ci_high
FROM _risk_keys k, LATERAL (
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
    ), chosen AS (
        SELECT cuts, board
        FROM _run_cutoffs(k.run_id), _boards board
        WHERE board.run_id = k.run_id AND board.board_id = k.board_id
    )
    FROM _net_benefits('risks', 'chosen')
);
