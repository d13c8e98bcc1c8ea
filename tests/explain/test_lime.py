import numpy as np
import pytest
from sklearn.linear_model import Ridge

from bench.data.table import Feature
from bench.explain.bins import Bins
from bench.explain.lime import _LocalFit, lime_weights


def risks(score):
    return score[:, None]


def curved(x):
    score = x[:, 0] - np.log(x[:, 1]) + x[:, 0] * x[:, 3] + 2 * (x[:, 4] == 2) + (x[:, 2] > 60)
    return risks(1 / (1 + np.exp(-score)))


def both_classes(x):
    return np.hstack([1 - curved(x), curved(x)])


def mixed(rows, seed):
    random = np.random.default_rng(seed)
    numbers = random.normal(size=rows), random.lognormal(size=rows), random.integers(30, 80, rows)
    return np.column_stack([*numbers, random.random(rows) < 0.8, random.integers(0, 4, rows)])


def explain(predict, training, rows, discrete, seed=0, players=None):
    bins = [Bins.of(training[:, k], rows[:, k], k in discrete) for k in range(rows.shape[1])]
    return lime_weights(
        predict, bins, predict(rows), 8192, seed, np.array(players or range(len(bins)))
    )


def condition(found, row, position, feature):
    return found.conditions[position][found.codes[row, position]].text(feature)


@pytest.mark.parametrize("seed", range(2))
def test_weights_are_as_close_to_the_lime_packages_as_two_of_its_seeds(seed):
    from lime.lime_tabular import LimeTabularExplainer

    training, rows = np.split(mixed(280, seed), [250])

    def theirs(state):
        explainer = LimeTabularExplainer(training, categorical_features=[3, 4], random_state=state)
        each = [explainer.explain_instance(row, both_classes, num_features=5) for row in rows]
        weights = [[weight for _, weight in sorted(one.as_map()[1])] for one in each]
        return np.array(weights), [one.intercept[1] for one in each], [one.score for one in each]

    (first, intercepts, r2), (second, *_) = theirs(1), theirs(2)
    ours = explain(curved, training, rows, {3, 4}, seed)
    distances = [np.linalg.norm(ours.values[..., 0] - each) for each in (first, second)]
    assert np.mean(distances) <= np.linalg.norm(first - second)
    np.testing.assert_allclose(ours.intercepts[:, 0], intercepts, atol=0.03)
    np.testing.assert_allclose(ours.r2[:, 0], r2, atol=0.05)


def test_the_local_fit_is_scikit_learns_weighted_ridge():
    random = np.random.default_rng(0)
    drawn, outputs = random.integers(0, 3, (4, 5000)), random.random((5000, 3))
    outputs[:, 0] += drawn[0]
    codes, own = np.array([0, 1, 2, 1]), random.random(3)
    meets, targets = np.vstack([np.ones(4), codes == drawn.T]), np.vstack([own, outputs])
    kernel = np.sqrt(np.exp(-(4 - meets.sum(axis=1)) / 1.5**2))
    weights, intercepts, r2 = _LocalFit(drawn, outputs)(codes, own)
    for k in range(3):
        ridge = Ridge().fit(meets, targets[:, k], kernel)
        expected = [*ridge.coef_, ridge.intercept_, ridge.score(meets, targets[:, k], kernel)]
        np.testing.assert_allclose([*weights[:, k], intercepts[k], r2[k]], expected, atol=1e-9)


@pytest.mark.parametrize("discrete", [{0}, set()])
def test_a_value_that_most_rows_share_keeps_its_effect(discrete):
    values = np.random.default_rng(0).random((300, 2))
    values[:, 0] = values[:, 0] < 0.85
    found = explain(lambda x: risks(0.3 * x[:, 0]), values, np.array([[1, 0.5]]), discrete)
    np.testing.assert_allclose(found.values[0, :, 0], [0.3, 0], atol=0.002)
    assert found.r2[0, 0] > 0.99


def test_being_missing_is_a_condition_with_a_weight():
    values = mixed(300, 0)
    values[::3, 0], values[:, 1] = np.nan, np.nan
    found = explain(lambda x: risks(0.4 * np.isnan(x[:, 0])), values, values[:2], {3, 4})
    np.testing.assert_allclose(found.values[0, :, 0], [0.4, 0, 0, 0, 0], atol=0.002)
    assert condition(found, 0, 0, Feature("NEU", "number")) == "NEU is missing"


def test_a_constant_model_has_no_weights_and_no_r2():
    values = mixed(50, 0)
    found = explain(lambda x: risks(np.full(len(x), 0.3)), values, values[:2], {3, 4})
    assert not found.values.any() and np.isnan(found.r2).all()


def test_a_level_that_training_lacked_is_named():
    values = mixed(50, 0)
    values[0, 4] = 4
    found = explain(curved, values[1:], values[:1], {3, 4})
    assert condition(found, 0, 4, Feature("site", "category", tuple("abcde"))) == "site = e"


@pytest.mark.parametrize(("centre", "scale"), [(0, 1), (1e6, 0.01), (0, 1e-9), (-40, 300)])
def test_every_condition_is_true_of_its_row_as_written(centre, scale):
    values = np.random.default_rng(0).normal(centre, scale, 400)
    bins = Bins.of(values[:200], values[200:], False)
    texts = [each.text(Feature("x", "number")) for each in bins.conditions()]
    assert max(map(len, texts)) < 36
    for value, code in zip(values, bins.codes(values), strict=True):
        assert eval(texts[code], {"x": value})


def test_whole_quartiles_are_written_plainly():
    bins = Bins.of(np.array([50.0, 57, 62, 68, 80]), np.array([70.0]), False)
    texts = [each.text(Feature("AGE", "number")) for each in bins.conditions()]
    assert texts[:4] == ["AGE <= 57", "57 < AGE <= 62", "62 < AGE <= 68", "AGE > 68"]


def test_a_group_of_one_hot_columns_gets_the_weight_of_their_category():
    values = mixed(260, 0)

    def one_hot(x):
        assert (x[:, 4:].sum(axis=1) == 1).all()
        return curved(np.column_stack([x[:, :4], x[:, 4:].argmax(axis=1)]))

    wide = np.column_stack([values[:, :4], np.eye(4)[values[:, 4].astype(int)]])
    players = [0, 1, 2, 3, 4, 4, 4, 4]
    found = explain(one_hot, wide[:250], wide[250:], range(3, 8), players=players)
    expected = explain(curved, values[:250], values[250:], {3, 4})
    np.testing.assert_allclose(found.values[:, 4], expected.values[:, 4], atol=0.02)


def test_a_group_of_many_numbers_gets_its_weight_though_no_training_row_is_like_it():
    training, rows = np.split(np.random.default_rng(0).normal(size=(205, 9)), [200])
    found = explain(
        lambda x: risks(0.5 + x[:, 1:].sum(axis=1) / 40), training, rows, (), players=[0] + [1] * 8
    )
    expected = (rows - training.mean(axis=0))[:, 1:].sum(axis=1) / 40
    np.testing.assert_allclose(found.values[:, 1, 0], expected, atol=0.003)
