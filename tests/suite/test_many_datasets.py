import tomllib

import numpy as np
import polars as pl
import pytest

from bench.cli.main import main
from bench.data.load import load_table
from bench.errors import SuiteError
from bench.suite.load import load_suite


def table(seed, classes=("a", "b")):
    random = np.random.default_rng(seed)
    y = [classes[0]] * 20 + [classes[1]] * 60
    return pl.DataFrame({"x": random.normal(size=80), "z": random.normal(size=80), "y": y})


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "study [2]"
    (folder / "data").mkdir(parents=True)
    table(0).write_csv(folder / "data/one.csv")
    table(1, ("b", "a")).write_csv(folder / "data/two.v2.csv")
    (folder / "data/~$one.csv").touch()
    return folder


def suite_in(folder, text, name="s.toml"):
    (folder / name).write_text(f'{text}\n[matrix]\nmodel = "knn"\n')
    return load_suite(folder / name)


ALL = '[datasets.all]\npath = "data/*.csv"\ntarget = "y"\npositive = "minority"\n'


def test_a_pattern_gives_each_file_a_data_set_with_the_shared_keys(folder):
    suite = suite_in(folder, ALL + '[datasets.one]\ndrop = "z"')
    assert list(suite.datasets) == ["one", "two.v2"]
    one, two = (load_table(suite, name) for name in suite.datasets)
    assert (one.outcome.outputs[1], two.outcome.outputs[1]) == ("a", "b")
    assert one.outcome.y.sum() == two.outcome.y.sum() == 20
    assert (len(one.features), len(two.features)) == (1, 2)


def test_a_pattern_starts_from_the_suite_that_holds_it(folder):
    suite_in(folder, ALL)
    suite = suite_in(folder.parent, 'extends = "study [2]/s.toml"', "child.toml")
    assert [len(load_table(suite, name).outcome) for name in suite.datasets] == [80, 80]


def test_the_name_of_many_data_sets_stands_for_each_of_them(folder):
    suite = load_suite(
        {
            "datasets": {
                "files": {"path": [folder / "data/one.csv"], "target": "y"},
                "ml": {"openml": [37, 38]},
                "named": {"openml": {"sick": 38}},
            },
            "validation": {"datasets": ["ml", "sick"]},
            "matrix": {"model": "knn", "exclude": {"dataset": "ml"}},
        }
    )
    assert [each.openml for each in suite.datasets.values()] == [None, 37, 38, 38]
    assert suite.validation["kfold"].datasets == ["ml_37", "ml_38", "sick"]
    assert suite.matrix.exclude == [{"dataset": ["ml_37", "ml_38"]}]


def test_two_files_of_one_name_and_a_pattern_without_files_are_refused(folder):
    with pytest.raises(SuiteError, match=r"datasets\.all\.path: no file matches"):
        load_table(suite_in(folder, ALL.replace(".csv", ".dat")), "all")
    table(2).write_parquet(folder / "data/one.parquet")
    with pytest.raises(SuiteError, match='two data sets would be named "one"'):
        suite_in(folder, ALL.replace(".csv", ""))


def load(frame, **keys):
    datasets = {"d": {"data": frame, "target": "y", "positive": "minority", **keys}}
    return load_table(load_suite({"datasets": datasets, "matrix": {"model": "knn"}}), "d")


def test_the_target_can_be_the_last_column():
    assert load(table(0).rename({"y": "typeGlass"}), target=-1).target == "typeGlass"


def test_minority_yields_to_a_class_of_that_name_and_is_never_guessed():
    assert load(table(0, ("few", "Minority"))).outcome.y.sum() == 60
    with pytest.raises(SuiteError, match="equally often"):
        load(table(0).head(40))


def test_a_published_table_is_taken_as_it_is_and_its_findings_are_kept():
    frame = table(0).with_columns(
        id=pl.int_range(80).shuffle(0),
        copy=(pl.col("y") == "a") * 5 + pl.col("x") / 10,
        glucose=pl.when(pl.int_range(80) % 10 == 0).then(-999).otherwise(100 + 9 * pl.col("z")),
    )
    with pytest.raises(SuiteError, match="tells the outcome"):
        load(frame)
    kept = load(frame, keep="*")
    np.testing.assert_array_equal(kept.values, frame.drop("y").to_numpy())
    doubted = [each.feature for each in kept.findings if each.casts_doubt]
    assert sorted(doubted) == ["copy", "glucose", "id"]
    with pytest.raises(SuiteError, match='no column "nope"'):
        load(frame, keep="*", drop="nope")


def test_a_published_tables_repeated_names_are_reported_and_stay_out_of_the_features():
    kept = load(table(0).with_columns(name=pl.format("P{}", pl.int_range(80) // 2)), keep="*")
    assert [feature.name for feature in kept.features] == ["x", "z"]
    [finding] = [each for each in kept.findings if each.casts_doubt]
    assert "it repeats" in finding.message


def test_init_takes_several_files_and_fixes_each_on_its_own(folder, monkeypatch):
    leaky = table(2).with_columns(copy=(pl.col("y") == "a") * 5 + pl.col("x") / 10)
    leaky.write_csv(folder / "data/three.csv")
    monkeypatch.chdir(folder)
    options = ["--target", "y", "--positive", "minority"]
    assert main(["init", "data/*.csv", *options]) == 0
    written = tomllib.loads((folder / "suites/benchmark.toml").read_text())["datasets"]
    assert written["files"]["path"] == "../data/*.csv"
    assert written["three"] == {"drop": ["copy"]}
    suite = load_suite("suites/benchmark.toml")
    assert [len(load_table(suite, name).features) for name in suite.datasets] == [2, 2, 2]

    files = ["data/one.csv", "data/three.csv"]
    assert main(["init", *files, *options, "--keep", "*", "--out", "two.toml"]) == 0
    suite = load_suite("two.toml")
    assert [len(load_table(suite, name).features) for name in suite.datasets] == [2, 3]
