-- The sigmoid recalibration that each fold learnt from its inner predictions. A probability p
-- becomes 1 / (1 + exp(-(intercept + slope * logit(p)))).
-- output: The class whose probability is recalibrated, or the horizon of a time to event.
-- intercept: The intercept on the logit scale.
-- slope: The factor on the logit of the model's probability.
CREATE VIEW recalibrations AS
SELECT k.* EXCLUDE (board_id, config_id), s.repeat, s.fold, s.output, s.intercept, s.slope
FROM _keys k JOIN _sigmoids s USING (run_id, config_id);
