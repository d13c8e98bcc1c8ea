import duckdb
import numpy as np
import polars as pl
import pytest
from scipy import stats

from bench.warehouse.create import create

# Each design has this many data sets, and rounds its scores to this many decimals to make ties.
DESIGNS = {"few": (7, 8), "limit": (50, 8), "many": (51, 8), "tied": (12, 1), "zeros": (14, 8)}
MODELS, SCALERS = ["knn", "svm", "tree"], ["none", "robust"]
DIRECTIONS = {"roc_auc": 1, "brier": -1, "calibration_slope": -1}


@pytest.fixture(scope="module")
def scores():
    random, rows = np.random.default_rng(0), []
    for validation, (datasets, decimals) in DESIGNS.items():
        for metric in DIRECTIONS:
            values = random.uniform(0.6, 1.2, (datasets, 3, 2)) + np.array([[0.0], [0.1], [0.3]])
            if validation == "zeros":
                values[:4, 0] = values[:4, 1]
                values[:, 2, 0] = values[:, 2, 1]
            rows += [
                (validation, metric, f"d{d}", MODELS[m], SCALERS[s], round(value, decimals))
                for (d, m, s), value in np.ndenumerate(values)
            ]
    names = ["validation", "metric", "dataset", "model", "scaler", "estimate"]
    return pl.DataFrame(rows, names, orient="row").with_columns(
        config=pl.format("{} + {}", "scaler", "model"),
        board_id=pl.struct("validation", "dataset").rank("dense"),
        config_id=pl.struct("validation", "dataset", "model", "scaler").rank("dense"),
    )


@pytest.fixture(scope="module")
def path(scores, tmp_path_factory):
    """Run 2 has other AUCs than run 1, and other splits of the data set d0."""
    create(path := tmp_path_factory.mktemp("across") / "w.duckdb")
    with duckdb.connect(path) as connection:
        connection.register("scores_given", scores)
        connection.execute(
            """
            CREATE TEMP TABLE given AS FROM scores_given, (VALUES (1), (2)) t(run_id);
            INSERT INTO _runs BY NAME SELECT DISTINCT
                run_id, 's' AS suite, 'finished' AS status, 'roc_auc' AS metric FROM given;
            INSERT INTO _datasets BY NAME SELECT DISTINCT
                run_id, dataset, false AS leaky, 'binary' AS outcome FROM given;
            INSERT INTO _boards BY NAME SELECT DISTINCT run_id, board_id, dataset, validation,
                if(dataset = 'd0', run_id, 0) AS splits_digest, false AS weighs_parts,
                false AS pools_scores FROM given;
            INSERT INTO _configs BY NAME SELECT DISTINCT
                run_id, board_id, config_id, config, model, scaler, 'none' AS imputer,
                'none' AS outliers, 'none' AS selector, 'none' AS resampler, 'none' AS calibration,
                'default' AS threshold FROM given;
            INSERT INTO _estimates BY NAME SELECT run_id, config_id, metric,
                pow(estimate, run_id) AS estimate FROM given;
            """
        )
    return path


def by_level(scores, validation, metric, factor):
    """Data sets by levels. The slope counts by its distance from 1."""
    value = pl.col("estimate")
    value = (value - 1).abs() if metric == "calibration_slope" else value
    rows = scores.filter(validation=validation, metric=metric).with_columns(value)
    return rows.pivot(factor, index="dataset", values="estimate", aggregate_function="mean")[:, 1:]


def expected_test(differences, direction):
    rounded = differences.round(9)
    kept = rounded[rounded != 0]
    is_exact = len(kept) <= 50 and len(set(abs(kept))) == len(kept)
    how = {"method": "exact" if is_exact else "asymptotic", "correction": False}
    half = stats.t.ppf(0.975, len(differences) - 1) * stats.sem(differences)
    return {
        "datasets": len(differences),
        "wins": (direction * rounded > 0).sum(),
        "ties": (rounded == 0).sum(),
        "losses": (direction * rounded < 0).sum(),
        "mean_difference": differences.mean(),
        "ci_low": differences.mean() - half,
        "ci_high": differences.mean() + half,
        "p_value": stats.wilcoxon(kept, **how).pvalue if len(kept) else None,
    }


def holm(p_values):
    adjusted, largest = {}, 0
    for done, pair in enumerate(sorted(p_values, key=p_values.get)):
        adjusted[pair] = largest = min(1, max(largest, (len(p_values) - done) * p_values[pair]))
    return adjusted


def families(rows):
    found = pl.DataFrame(rows, infer_schema_length=None).partition_by(
        "validation", "metric", "factor", as_dict=True
    )
    assert len(found) == len(DESIGNS) * len(DIRECTIONS) * 3
    return found.items()


def test_mean_ranks_equal_scipys_for_every_metric_and_axis(stock, path, scores):
    for key, rows in families(stock(path, "FROM across_ranks WHERE run_id = 1")):
        table = by_level(scores, *key)
        ranks = stats.rankdata(-DIRECTIONS[key[1]] * table.to_numpy().round(9), axis=1)
        expected = dict(zip(table.columns, ranks.mean(axis=0), strict=True))
        assert dict(rows.select("name", "mean_rank").rows()) == pytest.approx(expected)


def test_tests_equal_scipys_with_ties_and_zero_differences(stock, path, scores):
    found = stock(path, "FROM across_comparisons WHERE run_id = 1")
    assert any(row["p_value"] is None for row in found)
    for key, rows in families(found):
        table, p_values = by_level(scores, *key), {}
        assert len(rows) == table.width * (table.width - 1)
        for row in rows.to_dicts():
            expected = expected_test(
                (table[row["a"]] - table[row["b"]]).to_numpy(), DIRECTIONS[key[1]]
            )
            assert {name: row[name] for name in expected} == pytest.approx(expected)
            if expected["p_value"] is not None:
                p_values[frozenset((row["a"], row["b"]))] = expected["p_value"]
        adjusted = holm(p_values)
        for a, b, p_holm in rows.select("a", "b", "p_holm").rows():
            assert p_holm == pytest.approx(adjusted.get(frozenset((a, b))))


def test_two_runs_are_compared_only_where_their_splits_agree(stock, path, scores):
    query = "FROM compare_across(2, 'svm', 1, 'svm', by_axis := 'model') WHERE validation = 'few'"
    (row,) = stock(path, query)
    own = scores.filter(pl.col("dataset") != "d0", validation="few", metric="roc_auc", model="svm")
    gains = own.group_by("dataset").agg((pl.col("estimate") ** 2 - pl.col("estimate")).mean())
    expected = expected_test(gains["estimate"].to_numpy(), 1)
    assert {name: row[name] for name in expected} == pytest.approx(expected)
