from itertools import product
from math import comb

import numpy as np
import pytest

from bench.errors import UnusableFit
from bench.explain.coalitions import coalitions
from bench.explain.shapley import ShapExplainer, background_size


def tangled(rows):
    """Features interact up to the fifth order, and the last one is never used."""
    x = np.nan_to_num(rows[:, :-1], nan=0.7)
    score = x @ np.linspace(1, -1, x.shape[1]) + x[:, 0] * x[:, 1] * x[:, 2] - (x[:, 3] > 0)
    return 1 / (1 + np.exp(-score[:, None]))


def three_classes(rows):
    odds = np.exp(rows[:, :3] * rows[:, 1:4])
    return odds / odds.sum(axis=1, keepdims=True)


def brute_force(predict, row, background):
    n = len(row)
    masks = list(product([False, True], repeat=n))
    worth = {mask: predict(np.where(mask, row, background)).mean(axis=0) for mask in masks}
    return np.array(
        [
            sum(
                (worth[(*mask[:k], True, *mask[k + 1 :])] - worth[mask]) / comb(n - 1, sum(mask))
                for mask in masks
                if not mask[k]
            )
            / n
            for k in range(n)
        ]
    )


def table(rows, features, seed=0):
    random = np.random.default_rng(seed)
    values = random.normal(size=(rows, features))
    values[:, 1] = values[:, 1] > 0
    return values


def explain(predict, rows, background, samples=8000, first=0, players=None):
    seeds = [(0, first + k) for k in range(len(rows))]
    return ShapExplainer(
        predict, background, samples, np.array(players or range(rows.shape[1]))
    ).explain(rows, predict(rows), seeds)


@pytest.mark.parametrize("seed", range(3))
def test_few_features_get_exact_shapley_values_also_with_gaps(seed):
    values = table(60, 6, seed)
    values[::4, 2] = np.nan
    found = explain(tangled, values[:5], values[5:])
    expected = [brute_force(tangled, row, values[5:])[:, 0] for row in values[:5]]
    np.testing.assert_allclose(found.values[..., 0], expected, atol=1e-12)
    np.testing.assert_allclose(found.base, tangled(values[5:]).mean())


def test_each_of_three_classes_gets_its_own_values():
    values = table(30, 5)
    found = explain(three_classes, values[:3], values[3:])
    expected = [brute_force(three_classes, row, values[3:]) for row in values[:3]]
    np.testing.assert_allclose(found.values, expected, atol=1e-12)


def test_sampled_values_are_close_to_brute_force_and_add_up():
    values = table(254, 11)
    rows, background = values[:4], values[4:]
    found = explain(tangled, rows, background)
    expected = np.array([brute_force(tangled, row, background)[:, 0] for row in rows])
    errors = np.abs(found.values[..., 0] - expected)
    assert 0 < errors.max() < 0.01
    assert errors.mean() < 0.03 * np.abs(expected).mean()
    np.testing.assert_allclose(found.base + found.values.sum(axis=1), tangled(rows))
    assert not found.values[:, -1].any()


def test_a_wide_table_gets_a_linear_models_exact_values():
    values, weights = (table(24, 70) > 0).astype(float), np.linspace(-1, 1, 70) / 80

    def linear(rows):
        return 0.5 + np.outer(rows @ weights, [1])

    found = explain(linear, values[:4], values[4:], samples=1000)
    expected = (values[:4] - values[4:].mean(axis=0)) * weights
    np.testing.assert_allclose(found.values[..., 0], expected, atol=1e-12)


def test_each_distinct_row_is_predicted_once_in_large_batches():
    values, asked = (table(300, 9) > 0).astype(float), []
    values[::5, 0] = np.nan

    def recording(rows):
        asked.append(rows)
        return tangled(rows)

    seeds = [(0, k) for k in range(200)]
    ShapExplainer(recording, values[200:], 8000, np.arange(values.shape[1])).explain(
        values[:200], tangled(values[:200]), seeds
    )
    every = np.nan_to_num(np.concatenate(asked), nan=9)
    assert len(np.unique(every, axis=0)) == len(every) > 300
    assert len(asked) <= 3


def test_a_rows_values_do_not_depend_on_the_other_rows():
    values = table(110, 12)
    together = explain(tangled, values[:10], values[10:]).values
    alone = explain(tangled, values[7:8], values[10:], first=7).values
    np.testing.assert_allclose(alone[0], together[7], atol=1e-12)


def test_a_row_equal_to_all_of_the_background_gets_zeros():
    assert not explain(tangled, np.ones((1, 6)), np.ones((4, 6))).values.any()


def test_values_that_would_not_add_up_are_refused():
    rows, stored = np.ones((2, 6)), np.array([[0.5], [0.9]])
    with pytest.raises(UnusableFit, match="miss the stored probability"):
        ShapExplainer(tangled, np.ones((4, 6)), 1000, np.arange(6)).explain(
            rows, stored, [(0, 0), (0, 1)]
        )


def test_numpys_global_generator_is_left_alone():
    np.random.seed(5)
    expected = np.random.random()
    np.random.seed(5)
    coalitions(13, 77)
    assert np.random.random() == expected


def test_the_background_grows_when_rows_differ_in_few_features():
    values, rows = table(400, 20), np.arange(400)
    assert 190 < background_size(values, rows, 8000) < 220
    assert 370 < background_size((values > 0).astype(float), rows, 8000) < 430


def test_a_group_is_one_player_whose_features_are_never_mixed():
    values = table(40, 5)

    def with_copies(rows):
        assert (rows[:, 1] == rows[:, 3]).all()
        return tangled(np.delete(rows, 3, axis=1))

    wide = np.insert(values, 3, values[:, 1], axis=1)
    found = explain(with_copies, wide[:4], wide[4:], players=[0, 1, 2, 1, 3, 4])
    expected = [brute_force(tangled, row, values[4:])[:, 0] for row in values[:4]]
    np.testing.assert_allclose(found.values[..., 0], expected, atol=1e-12)
