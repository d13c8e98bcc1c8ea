"""scikit-learn's own loader reads a cache that these tests fill, so nothing is downloaded."""

import gzip
import hashlib
import json
from urllib.error import URLError

import numpy as np
import pytest

import bench
from bench.cli.main import main
from bench.data.load import Absent, load_table
from bench.errors import RunError
from bench.suite.load import load_suite

COLUMNS = {"row": "numeric", "mass": "numeric", "ward": ["1", "2"], "class": ["well", "ill"]}
ROWS = [
    (k, round(20 + k * 7 % 13 / 3, 2), "12"[k % 2], "well" if k % 5 else "ill") for k in range(40)
]


@pytest.fixture
def cache(tmp_path, monkeypatch):
    """Puts a data set into scikit-learn's cache."""
    monkeypatch.setenv("SCIKIT_LEARN_DATA", str(tmp_path / "sklearn"))
    monkeypatch.setenv("BENCH_DATA", str(tmp_path / "downloads"))

    def offline(*_, **__):
        raise URLError("no network")

    monkeypatch.setattr("sklearn.datasets._openml.urlopen", offline)
    monkeypatch.setattr("sklearn.datasets._openml.time.sleep", lambda _: None)

    def cache(data_id, sparse=False):
        kinds = {n: k if k == "numeric" else "{" + ",".join(k) + "}" for n, k in COLUMNS.items()}
        cells = [[f"{k} {v}" if sparse else str(v) for k, v in enumerate(row)] for row in ROWS]
        lines = [("{%s}" if sparse else "%s") % ",".join(row) for row in cells]
        header = [f"@attribute {name} {kind}" for name, kind in kinds.items()]
        arff = "\n".join(["@relation toy", *header, "@data", *lines, ""])
        description = {
            "id": str(data_id), "name": "toy", "version": "1", "status": "active",
            "description": "", "format": "Sparse_ARFF" if sparse else "ARFF",
            "url": f"https://openml.invalid/data/{data_id}.arff",
            "md5_checksum": hashlib.md5(arff.encode()).hexdigest(),
        }  # fmt: skip
        features = [
            {
                "index": str(k), "name": name, "number_of_missing_values": "0",
                "data_type": "numeric" if kind == "numeric" else "nominal", "is_ignore": "false",
                "is_target": json.dumps(name == "class"),
                "is_row_identifier": json.dumps(name == "row"),
            }
            for k, (name, kind) in enumerate(COLUMNS.items())
        ]  # fmt: skip
        api = "api/v1/json/data"
        for name, text in {
            f"data/{data_id}.arff": arff,
            f"{api}/{data_id}": json.dumps({"data_set_description": description}),
            f"{api}/features/{data_id}": json.dumps({"data_features": {"feature": features}}),
            f"{api}/qualities/{data_id}": "{}",
        }.items():
            path = tmp_path / f"sklearn/openml/openml.org/{name}.gz"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(gzip.compress(text.encode()))

    return cache


def test_dense_and_sparse_data_sets_are_fetched_and_then_read_alike(cache, tmp_path):
    cache(1)
    cache(2, sparse=True)
    path = tmp_path / "s.toml"
    path.write_text(
        '[datasets.ml]\nopenml = [1, 2]\npositive = "minority"\n[matrix]\nmodel = "knn"'
    )
    suite = load_suite(path)
    with pytest.raises(Absent, match="bench fetch"):
        load_table(suite, "ml_1")
    assert main(["fetch", str(path)]) == 0
    for name in suite.datasets:
        table = load_table(suite, name)
        assert [(f.name, f.levels) for f in table.features] == [("mass", ()), ("ward", ("1", "2"))]
        np.testing.assert_array_equal(table.values, [(row[1], row[2] == "2") for row in ROWS])
        assert table.outcome.y.tolist() == [row[3] == "ill" for row in ROWS]
        assert table.credit.startswith("toy, version 1, from OpenML")


def test_a_failed_download_names_the_id_and_leaves_nothing(cache, tmp_path):
    suite = {"datasets": {"d": {"openml": 3}}, "matrix": {"model": "knn"}}
    with pytest.raises(RunError, match=r"OpenML's data set 3 \(.*no network"):
        bench.fetch(suite)
    assert not (tmp_path / "downloads").exists()
    with pytest.raises(Absent, match=r"bench\.fetch\(suite\)"):
        load_table(load_suite(suite), "d")
