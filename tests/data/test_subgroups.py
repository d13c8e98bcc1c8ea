import polars as pl


def test_a_listed_column_gives_a_subgroup_for_each_level_and_for_its_gaps(load, cohort):
    stage = [1, 2, 10, None] * 30
    table = load({**cohort, "stage": stage}, subgroups=["smoker", "stage"], drop="stage")
    levels = ["smoker = No", "smoker = Yes", "stage = 1", "stage = 2", "stage = 10"]
    assert list(table.subgroups) == [*levels, "stage = (missing)"]
    assert table.subgroups["stage = 2"].tolist() == [each == 2 for each in stage]
    assert table.subgroups["stage = (missing)"].tolist() == [each is None for each in stage]


def test_an_external_files_levels_are_read_as_the_training_files(load, cohort, tmp_path):
    theirs = {"age": [30, 40], "marker": [1.5, 2.5], "smoker": ["yes", "NO"], "y": [0, 1]}
    pl.DataFrame(theirs).write_csv(path := tmp_path / "other.csv")
    table = load(cohort, {"kind": "external"}, external=path, subgroups="smoker")
    assert list(table.subgroups) == ["smoker = No", "smoker = Yes"]
    assert table.subgroups["smoker = Yes"][-2:].tolist() == [True, False]


def test_a_column_that_cannot_give_subgroups_is_refused(refusal, cohort):
    assert "Make bands" in refusal(cohort, subgroups=["marker"])
    assert 'Did you mean "smoker"?' in refusal(cohort, subgroups=["smokr"])
    assert "give columns" in refusal(cohort, subgroups=[1])
