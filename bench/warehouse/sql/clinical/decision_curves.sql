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
), steps AS MATERIALIZED (
    SELECT unnest(cuts) AS cutoff, generate_subscripts(cuts, 1) AS step, cutoff / (1 - cutoff) AS odds FROM settings
), sides AS MATERIALIZED (
    -- A row for each of the two risks, which is above the cutoffs of the first `passed` steps. Rows are
    -- summed by that number before they meet the cutoffs, which is ten times as fast on a large table.
    SELECT
        cell, side, positive, patient, status_weight AS known, repeats / reach AS turns, weight,
        least(follow_up, horizon) AS exit, status = 0 AND follow_up < horizon AS is_lost,
        CASE WHEN board['method'] <> 'patients' THEN repeat::BIGINT << 32 | fold END AS part,
        len(list_filter(cuts, lambda c: risk > c)) AS passed
    FROM (SELECT *, unnest([probability, other]) AS risk, unnest([1, -1]) AS side FROM query_table(table_of_risks))
    CROSS JOIN settings
    WHERE risk IS NOT NULL
), terms AS (
    SELECT
        {name: cell, cutoff: cutoff} AS cell, part, CASE WHEN side = 1 THEN known ELSE 0 END AS denominator,
        CASE WHEN passed < step THEN 0 WHEN positive THEN side * known ELSE -odds * side * known END AS numerator
    FROM (SELECT cell, part, side, positive, passed, sum(known) AS known FROM sides WHERE known > 0 GROUP BY ALL), steps
), spans AS (
    -- A patient's treated rows are the same at each step above `next`, up to `passed`.
    SELECT
        cell, passed, coalesce(lead(passed) OVER down, 0) AS next,
        sum(sum(side * known * positive::INTEGER)) OVER down AS hits,
        sum(sum(side * known * (NOT positive)::INTEGER)) OVER down AS alarms,
        sum(sum(known * (side = 1)::INTEGER)) OVER (PARTITION BY cell, patient) AS own
    FROM sides
    WHERE known > 0
    GROUP BY cell, patient, passed
    WINDOW down AS (PARTITION BY cell, patient ORDER BY passed DESC ROWS UNBOUNDED PRECEDING)
), swept AS (
    SELECT
        cell, step, sum(hh - 2 * odds * ha + odds * odds * aa) AS nn, sum(hd - odds * ad) AS nd
    FROM (
        SELECT
            cell, passed, next, sum(hits * hits) AS hh, sum(hits * alarms) AS ha, sum(alarms * alarms) AS aa,
            sum(hits * own) AS hd, sum(alarms * own) AS ad
        FROM spans
        GROUP BY cell, passed, next
    ) JOIN steps ON step > next AND step <= passed
    GROUP BY cell, step
), everyone AS (
    SELECT
        cell, turns, sum(own) AS total, sum(own * own) AS dd, sum(events) AS all_events,
        bool_or(paired) AS paired
    FROM (
        SELECT
            cell, turns, bool_or(side = -1) AS paired, sum(known * (side = 1)::INTEGER) AS own,
            sum(known * (side = 1 AND positive)::INTEGER) AS events
        FROM sides
        WHERE known > 0
        GROUP BY cell, turns, patient
    )
    GROUP BY cell, turns
), alike AS MATERIALIZED (
    -- Patients with the same calls count as copies of one weight, with the same sum of weights and of their squares.
    SELECT
        cell, positive, ours, theirs, apart,
        CASE WHEN apart IS NULL THEN pow(sum(known), 2) / sum(known * known) ELSE 1 END AS copies,
        sum(known) / copies AS weight
    FROM (
        SELECT
            cell, positive, known, part, list(passed) FILTER (side = 1) AS ours,
            coalesce(list(passed) FILTER (side = -1), []) AS theirs,
            CASE WHEN count(*) OVER (PARTITION BY cell, patient) > 1 THEN patient END AS apart
        FROM sides
        WHERE known > 0
        GROUP BY cell, positive, patient, known, part
    )
    GROUP BY cell, positive, part, ours, theirs, apart
), effective AS (
    SELECT cell, coalesce(sum(copies) FILTER (apart IS NULL), 0) + count(DISTINCT apart) AS n FROM alike GROUP BY cell
), kinds AS (
    -- The effective number of cases and of others who are treated at each step, and their usual weight.
    SELECT
        cell, step, sum(treated * positive::INTEGER) AS cases, sum(treated * (NOT positive)::INTEGER) AS others,
        sum(weights) / sum(kinds) AS usual,
        coalesce(sum(weights) FILTER (positive) / sum(kinds) FILTER (positive), usual) AS of_a_case,
        coalesce(sum(weights) FILTER (NOT positive) / sum(kinds) FILTER (NOT positive), usual) AS of_another
    FROM (
        SELECT
            *, copies * abs(len(list_filter(ours, lambda n: n >= step)) - len(list_filter(theirs, lambda n: n >= step)))
                AS treated
        FROM (
            SELECT cell, positive, ours, theirs, sum(copies) AS copies, sum(weight) AS weights, count(*) AS kinds
            FROM alike
            GROUP BY ALL
        ), steps
    )
    GROUP BY cell, step
), counted AS MATERIALIZED (
    -- Under five patients of a kind do not show their own variance, so three more are allowed for.
    SELECT
        {name: cell, cutoff: cutoff} AS cell, n, coalesce(nn, 0) AS nn, coalesce(nd, 0) AS nd, dd, paired,
        (all_events - odds * (total - all_events)) / total AS treat_all, 3 * turns / total AS three,
        three * (cases < 5 * turns)::INTEGER * of_a_case AS of_cases,
        three * (others < 5 * turns)::INTEGER * odds * of_another AS of_others
    FROM everyone JOIN effective USING (cell) CROSS JOIN steps JOIN kinds USING (cell, step)
    LEFT JOIN swept USING (cell, step)
),
-- With follow-up, the estimate is Vickers's, from the Aalen-Johansen curve of those who are
-- treated. Inverse probability of censoring weights give its variance, and are used instead where
-- their follow-up ends before the horizon.
turning AS (
    SELECT *, NOT is_lost AND lag(is_lost, 1, false) OVER (PARTITION BY cell, side ORDER BY exit, is_lost) AS is_turn
    FROM (
        SELECT cell, side, passed, exit, is_lost, positive, sum(weight) AS weight
        FROM sides
        WHERE exit IS NOT NULL
        GROUP BY ALL
    )
), exits AS (
    -- Events with no censoring between them, and the censorings that follow, make one step of the curve.
    SELECT
        cell, side, passed, is_lost, positive, weight / sum(weight) OVER (PARTITION BY cell, side) AS share,
        sum(is_turn::INTEGER) OVER (PARTITION BY cell, side ORDER BY exit, is_lost) AS turn
    FROM turning
), treated AS (
    SELECT
        cell, cutoff, side, turn, sum(share) AS leaving, sum(share * is_lost::INTEGER) AS lost,
        sum(share * positive::INTEGER) AS events,
        sum(leaving) OVER (PARTITION BY cell, cutoff, side ORDER BY turn DESC) AS at_risk
    FROM exits JOIN steps ON step <= passed
    GROUP BY cell, cutoff, side, turn
), of_side AS (
    SELECT
        cell, cutoff, side * max(at_risk) * (sum(free * events / at_risk) - cutoff) / (1 - cutoff) AS benefit,
        arg_max(lost, turn) > 0 AS ends_early
    FROM (
        SELECT *, coalesce(product(1 - (leaving - lost) / at_risk) OVER earlier, 1) AS free
        FROM treated
        WINDOW earlier AS (
            PARTITION BY cell, cutoff, side ORDER BY turn ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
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
FROM _ratios('terms', 'counted', (SELECT board FROM settings)) JOIN counted USING (cell) LEFT JOIN followed USING (cell)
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
