from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from scipy.optimize import linprog

from bench.data.table import Feature
from bench.privacy import hidden_lines
from bench.report.document.blocks import Listing
from tests.report.test_write import blocks_of, named
from tests.warehouse import factory


def table_one(folder, table, **suite):
    factory.build(folder / "w.duckdb", {"logistic": 0.8}, table, **suite)
    return named(blocks_of(folder / "w.duckdb"), Listing, "--cohort")


def cells(listing):
    return {row[0]: list(row[1:]) for row in listing.shown().rows}


def with_column(values, feature, table):
    return replace(table, features=(feature,), values=np.array(values, float)[:, None])


def test_it_equals_numpy(tmp_path):
    data = factory.make_table(rows=600)
    listing = table_one(tmp_path, data)
    rows = {(row.feature, row.level): row for row in listing.rows}
    (age, smoker, _), (other_age, other_smoker, _) = (
        data.values[data.outcome.y == k].T for k in (1, 0)
    )
    ages = rows["age", None]
    assert [ages.q1_yes, ages.median_yes, ages.q3_yes] == [*np.nanpercentile(age, [25, 50, 75])]
    assert ages.mean == pytest.approx(np.nanmean(data.values[:, 0]))
    spread = np.sqrt((np.nanvar(age, ddof=1) + np.nanvar(other_age, ddof=1)) / 2)
    assert ages.smd == pytest.approx((np.nanmean(age) - np.nanmean(other_age)) / spread)
    assert rows["age", "(missing)"].n == np.isnan(data.values[:, 0]).sum()
    p, q = (smoker == 2).mean(), (other_smoker == 2).mean()
    assert rows["smoker", "2"].smd == pytest.approx(
        abs(p - q) / np.sqrt((p - p * p + q - q * q) / 2)
    )
    assert cells(listing)["Smoker 2"][2] == f"{(smoker == 2).sum()} ({p:.1%})"
    assert [*listing.columns][1:4] == [
        "All (n = 600)",
        "No cancer (n = 450)",
        "Cancer (n = 150)",
    ]


@pytest.mark.parametrize(
    ("smallest", "shown"),
    [(5, ["43 (21.5%)", "†", "<5", ""]), (1, ["43 (21.5%)", "40 (26.7%)", "3 (6.0%)", "0.58"])],
)
def test_a_small_count_is_hidden_with_all_that_gives_it(tmp_path, smallest, shown):
    data = factory.make_table()
    flag = np.zeros(200)
    flag[np.flatnonzero(data.outcome.y)[:3]] = flag[np.flatnonzero(data.outcome.y == 0)[:40]] = 1
    data = with_column(flag, Feature("flag", "binary"), data)
    listing = table_one(tmp_path, data, report={"smallest_cell": smallest})
    assert cells(listing) == {"Flag": shown}
    (row,) = listing.rows
    assert {row.n_yes, row.share_yes, row.n_no, row.share_no, row.smd} == {None} or smallest == 1


def test_a_percentage_does_not_give_away_a_few_missing_values(tmp_path):
    flag = [np.nan] * 2 + [1] * 99 + [0] * 99
    data = with_column(flag, Feature("flag", "binary"), factory.make_table())
    shown = cells(table_one(tmp_path, data))
    assert (shown["Flag"][0], shown["Missing"][0]) == ("99 (49.5%)", "<5")


def test_a_few_missing_values_of_a_category_count_with_its_commonest_level(tmp_path):
    smoker = [np.nan] * 2 + [1] * 58 + [0] * 140
    data = with_column(smoker, Feature("smoker", "category", ("no", "yes")), factory.make_table())
    shown = {name: row[0] for name, row in cells(table_one(tmp_path, data)).items()}
    assert shown == {"Smoker": "", "No, or missing": "142 (71.0%)", "Yes": "58 (29.0%)"}


def test_a_mean_of_few_patients_cannot_be_had_from_the_others(tmp_path):
    data = factory.make_table()
    lab = np.where(data.outcome.y == 1, np.nan, np.arange(200))
    lab[np.flatnonzero(data.outcome.y)[0]] = 1000
    first, _ = table_one(tmp_path, with_column(lab, Feature("lab", "number"), data)).rows
    assert first.mean and {first.mean_no, first.mean_yes, first.median_no, first.smd} == {None}


def test_no_hidden_count_under_five_follows_from_the_sums():
    """A linear program finds each hidden cell's least and greatest value."""
    random = np.random.default_rng(0)
    for _ in range(60):
        table = random.choice([0, 1, 3, 4, 5, 9, 30], size=random.integers(2, 5, 2))
        hidden = sorted(hidden_lines(table.tolist(), 5, set()))
        small = (table > 0) & (table < 5)
        assert not np.delete(small, hidden, axis=0).any()
        block, (height, width) = table[hidden], (len(hidden), table.shape[1])
        sums = np.vstack([np.repeat(np.eye(height), width, 1), np.tile(np.eye(width), height)])
        for i, j in product(range(height), range(width)):
            # A cell that is all of its line or column is that sum, which has its own rule.
            if 0 < block[i, j] < min(5, table[hidden[i]].sum(), table[:, j].sum()):
                one = np.eye(block.size)[i * width + j]
                low, high = (
                    sign * linprog(sign * one, A_eq=sums, b_eq=sums @ block.ravel()).fun
                    for sign in (1, -1)
                )
                assert high - low > 0.99, table


def test_a_category_has_one_difference_by_yang_and_daltons_formula(tmp_path):
    data = factory.make_table(rows=600)
    stage = np.minimum(
        np.random.default_rng(0).integers(3, size=600) + data.outcome.y * (data.row_ids % 2), 2
    )
    data = with_column(stage, Feature("stage", "category", ("I", "II", "III")), data)
    p, q = (
        np.bincount(stage[data.outcome.y == k])[1:] / (data.outcome.y == k).sum() for k in (0, 1)
    )
    spread = (np.diag(p + q) - np.outer(p, p) - np.outer(q, q)) / 2
    expected = np.sqrt((p - q) @ np.linalg.inv(spread) @ (p - q))
    assert [row.smd for row in table_one(tmp_path, data).rows] == [
        pytest.approx(expected),
        None,
        None,
        None,
    ]


def test_a_wide_table_is_cut_in_the_short_report_and_whole_in_the_supplement(tmp_path):
    data = factory.make_table()
    values = np.random.default_rng(0).normal(size=(200, 40))
    values[:, -1] += data.outcome.y
    features = tuple(Feature(f"gene {k}", "number") for k in range(40))
    assert len(table_one(tmp_path, replace(data, features=features, values=values)).rows) == 40
    short = named(blocks_of(tmp_path / "w.duckdb"), Listing, "table-1")
    assert len(short.rows) == 30 and short.rows[-1].feature == "gene 39"
