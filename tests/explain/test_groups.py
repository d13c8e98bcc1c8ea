import polars as pl
import pytest

from tests.study import Study


def test_shap_and_lime_give_a_group_one_value_in_place_of_its_features(tmp_path):
    study = Study(tmp_path)
    explain = {"groups": {"useful": ["x1", "x0", "x4"]}, "rows": [3], "sample": 20}
    explain["methods"] = ["shap", "lime", "permutation"]
    study.run(explain={**explain, "shap_samples": 500, "lime_samples": 500})
    for method in "shap", "lime":
        ranked = study.view("importances", method=method).sort("rank")
        assert ranked["rank"].to_list() == [1, 2, 3, 4]
        assert ranked["feature", "members", "direction"].row(0) == (
            "useful",
            ["x0", "x1", "x4"],
            None,
        )
        assert set(ranked["feature"][1:]) == {"x2", "x3", "x5"}
    row = study.view("attributions", row_id=3)
    assert row.filter("is_group", method="lime")["condition"].item() == "useful as in this row"
    total = row.filter(method="shap").select(pl.sum("value") + pl.first("base_value")).item()
    assert total == pytest.approx(study.risks("logistic")[3])
    shuffled = study.view("importances", method="permutation", rank=1).sort("is_group")
    assert shuffled["is_group"].to_list() == [False, True]
    assert shuffled["importance"][0] < shuffled["importance"][1]
