import numpy as np

from bench.cli.main import main
from bench.sample_size import for_classes
from tests.study import frame, patients

MODELS = {
    "stated": {"use": "logistic", "formula": "rcs(x0, 4) + x1 * stage"},
    "few": {"use": "logistic", "features": ["x0"]},
    "index": {"use": "score", "column": "x2", "scale": "points"},
}
SUITE = {"models": MODELS, "matrix": {"model": [*MODELS, "knn"]}}


def table(rows):
    return frame(*patients(rows), stage=np.resize(["a", "b", "c"], rows))


def test_each_model_is_sized_by_its_own_parameters(study):
    [data] = study.plan(table(150), **SUITE).tables
    counts = {name: size.parameters for name, size in data.sample_sizes.items()}
    assert counts == {"stated": 3 + 1 + 2 + 2, "few": 1, "knn": 5 + 2}
    [finding] = [each for each in data.findings if each.kind == "sample_size"]
    share = data.outcome.y.mean()
    assert f"needs {for_classes(8, [share, 1 - share]).required:,} patients" in finding.message


def test_check_says_what_it_assumed_and_an_expected_auc_replaces_that(study, capsys):
    draws = {"kind": "bootstrap", "repeats": 3}
    for keys, short in (({}, True), ({"expected_auc": 0.85}, False)):
        suite = study.write(table(400), dataset=keys, validation=draws, **SUITE)
        assert main(["check", str(suite), "--warehouse", str(study.warehouse)]) == 0
        said = " ".join(capsys.readouterr().out.split())
        assert ("assumed to be 15%" if short else "from an AUC of 0.85") in said
        assert ("Expect overfitting" in said) == short
