-- The lower Clopper-Pearson confidence limit for k successes in n trials, at a level such as 0.95.
CREATE MACRO clopper_pearson_low(k, n, level) AS CASE WHEN level > 0 AND level < 1 THEN
    CASE WHEN k = 0 AND n > 0 THEN 0 WHEN k <= n THEN beta_ppf((1 - level) / 2, k, n - k + 1) END
END;

-- The upper Clopper-Pearson confidence limit for k successes in n trials, at a level such as 0.95.
CREATE MACRO clopper_pearson_high(k, n, level) AS 1 - clopper_pearson_low(n - k, n, level);

-- P(X <= k) for n trials that each succeed with probability p.
CREATE MACRO binomial_cdf(k, n, p) AS
CASE WHEN k >= n THEN 1 WHEN k < 0 THEN 0 ELSE beta_cdf(1 - p, n - k, k + 1) END;

-- The two-sided p-value of the exact McNemar test, from the two counts of discordant rows.
CREATE MACRO mcnemar_p(b, c) AS
CASE WHEN b + c >= 0 THEN least(1, 2 * binomial_cdf(least(b, c), b + c, 0.5)) END;
