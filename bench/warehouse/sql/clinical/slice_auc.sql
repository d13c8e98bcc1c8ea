-- The share of pairs in which the positive row has the higher probability, for a list of structs
-- of risk and hit. Sorting ties both ways gives each tied pair half a point.
CREATE MACRO _list_auc(cases) AS list_transform(
    [{
        hits: list_sum(list_transform(cases, lambda c: c.hit)),
        ranks: list_sum(list_transform(
            list_sort(list_transform(cases, lambda c: [c.risk, c.hit])), lambda c, i: c[2] * i
        )) - list_sum(list_transform(
            list_sort(list_transform(cases, lambda c: [c.risk, -c.hit])), lambda c, i: c[2] * i
        )),
        size: len(cases)
    }],
    lambda s: (s.ranks - s.hits * (s.hits + 1)) / nullif(2 * s.hits * (s.size - s.hits), 0)
)[1];

-- An aggregate: the AUC of any slice of one config's predictions, as the mean over the folds in
-- which the slice has both classes. For example, slice_auc(actual = 'YES', probability, repeat,
-- fold). It ignores sampling weights and censoring. For those, declare a subgroup.
CREATE MACRO slice_auc(is_positive, probability, repeat, fold) AS list_transform(
    [list({part: [repeat, fold], risk: probability, hit: is_positive::INTEGER})
        FILTER (probability IS NOT NULL AND is_positive IS NOT NULL)],
    lambda everyone: list_avg(list_transform(
        list_transform(
            list_distinct(list_transform(everyone, lambda e: e.part)),
            lambda part: list_filter(everyone, lambda e: e.part = part)
        ),
        lambda in_part: _list_auc(in_part)
    ))
)[1];
