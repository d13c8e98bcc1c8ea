-- One config's test predictions with their risk group as cell, and the cuts between the groups.
-- Unless the suite gives cuts, a time to event is cut at tertiles, as its risks depend on the
-- horizon.
CREATE MACRO _tested_by_risk(of_run, of_config) AS TABLE
SELECT
    *, {
        name: CASE WHEN probability < cuts[1] THEN 'low' WHEN probability < cuts[2] THEN 'middle' ELSE 'high' END,
        cuts: cuts
    } AS cell
FROM _tested(of_run, of_config) CROSS JOIN (
    SELECT coalesce(
        (SELECT risk_cuts FROM _runs r WHERE r.run_id = of_run),
        list_transform(quantile_cont(probability, [1 / 3, 2 / 3]), lambda cut: format('{:.3g}', cut)::DOUBLE),
        [0.3, 0.7]
    ) AS cuts
    FROM _tested(of_run, of_config)
    WHERE horizon IS NOT NULL
);

-- One config's rows of risk_groups.
CREATE MACRO _risk_groups(of_run, of_config) AS TABLE
WITH banded AS (FROM _tested_by_risk(of_run, of_config))
SELECT cell['name'] AS risk_group, * EXCLUDE (cell), cell['cuts'] AS cuts FROM _observed_risks('banded');

-- Observed risk in the low, middle and high risk groups of each config. An empty group has no row.
CREATE VIEW risk_groups AS
SELECT k.* EXCLUDE (board_id, config_id), bands.*
FROM _risk_keys k, LATERAL (FROM _risk_groups(k.run_id, k.config_id)) bands
ORDER BY k.run_id, k.config_id, mean_probability;

-- The cumulative incidence in each risk group, in 60 equal steps from 0 to the longest horizon.
-- Without competing events it is 1 minus the Kaplan-Meier curve. With over 5,000 patients, times
-- are rounded up to a fifth of a step.
-- time: The time, in the unit of follow_up.
-- at_risk: Test rows that were followed this long without any event, averaged over repeats.
-- observed: The Aalen-Johansen estimate of the risk by then, with pointwise confidence limits in
-- ci_low and ci_high. NULL once the group's follow-up has ended.
CREATE VIEW incidence_curves AS
SELECT k.* EXCLUDE (board_id, config_id), curves.*
FROM _risk_keys k JOIN _datasets d USING (run_id, dataset), LATERAL (
    WITH followed AS MATERIALIZED (
        -- A row is taken once in each group that it falls in, however many repeats put it there.
        SELECT
            cell AS band, row_id, follow_up, status, clustered, unit, count(*) / repeats AS turns,
            sum(weight) AS weight, d.horizons AS horizons, any_value(clustering) AS clustering
        FROM _tested_by_risk(k.run_id, k.config_id)
        GROUP BY cell, row_id, follow_up, status, clustered, unit, repeats, d.horizons
    ), numbered AS MATERIALIZED (
        SELECT band, dense_rank() OVER (ORDER BY band, step) AS cell, longest * (step / 60) AS horizon
        FROM (SELECT DISTINCT band, list_max(horizons) AS longest FROM followed), range(61) AS grid (step)
    ), of_unit AS (
        SELECT
            band, unit, clustered, any_value(clustering) AS clustering, sum(weight) AS own,
            CASE WHEN any_value(size) <= 5000 THEN unit END AS apart,
            list_sort(list({exit: exit, status: CASE WHEN exit <= longest THEN status ELSE 0 END, share: share})) AS members
        FROM (
            SELECT
                *, count(*) OVER () AS size, list_max(horizons) AS longest,
                round(weight / sum(weight) OVER (PARTITION BY band, unit), 12) AS share,
                CASE WHEN size <= 5000 THEN follow_up
                    ELSE longest * (least(ceil(follow_up / longest * 300), 301) / 300)
                END AS exit
            FROM followed
        )
        GROUP BY band, unit, clustered
    ), merged AS (
        -- Patients whose rows are alike are taken together, with the same sum of weights and of their squares.
        SELECT
            * EXCLUDE (member, total), member['exit'] AS follow_up, member['status'] AS status,
            total * member['share'] AS weight
        FROM (
            SELECT
                band, clustered, min(unit) AS unit, any_value(clustering) AS clustering, sum(own) AS total,
                sum(own) * sum(own) / sum(own * own) AS stands_for, unnest(members) AS member
            FROM of_unit
            GROUP BY band, clustered, apart, members
        )
    ), stepped AS (
        SELECT
            * EXCLUDE (band), status = 1 AND follow_up <= horizon AS positive, 0 AS repeat,
            1 AS repeats, 1 AS reach, true AS is_weighted, NULL::DOUBLE AS probability
        FROM merged JOIN numbered USING (band)
    ), remaining AS (
        SELECT cell, sum(CASE WHEN follow_up >= horizon THEN turns ELSE 0 END) AS at_risk
        FROM followed JOIN numbered USING (band)
        GROUP BY cell
    )
    SELECT band['name'] AS risk_group, horizon AS time, at_risk, observed, ci_low, ci_high, band['cuts'] AS cuts
    FROM _observed_risks('stepped') JOIN remaining USING (cell) JOIN numbered USING (cell)
) curves
WHERE d.has_horizon;
