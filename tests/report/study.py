"""A stored run that has some of everything, for the tests of commands, queries and reports."""

from dataclasses import replace

import numpy as np

from bench.data.table import Feature, Finding
from bench.decide.results import Candidate, FoldResult, MemberResult
from tests.warehouse import factory

NAMES = ["a|b", "50%_x", "<script>alert(1)</script>", "[red]", "$x^$", "=1+1"]
SECRET_AGE, SECRET_LEVEL = 987.654, "Zanzibar"


def detailed(result):
    """Adds what tuning, resampling, selection and an ensemble leave behind."""
    if result.name == "baseline":
        return result
    after = (120, 120) if result.axes["resampler"] == "smote" else (120, 40)
    folds = []
    for index, fold in enumerate(result.folds):
        params = {"depth": 3 + index % 2}
        tried = (Candidate(params, 0.8, True), Candidate({"depth": 9}, 0.7, False))
        member = MemberResult(
            result.axes["model"], params, tried, 0.8,
            counts_before=(120, 40), counts_after=after, selected=(0, 1 + index % 2),
            importances=np.array([0.6, 0.3, 0.1]), importance_kind="importance",
        )  # fmt: skip
        members = (member,)
        if result.name == "vote":
            members = tuple(replace(member, model=m, weight=0.5) for m in ("logistic", "forest"))
        chosen = 0.3 + index / 50 if result.name == "vote" else 0.5
        folds.append(
            replace(fold, members=members, train=fold.test, validation=fold.test, threshold=chosen)
        )
    return replace(result, folds=tuple(folds))


def board(table, aucs, seed=0, **design):
    made = factory.make_board(table, **design)
    return made, [detailed(each) for each in factory.simulate(made, aucs, seed)]


def record_study(path, seed=0, aucs=factory.CONFIGS | {"vote": 0.89}):
    findings = (Finding("duplicates", None, "34 rows repeat another row.", casts_doubt=True),)
    lung, results = board(factory.make_table(findings=findings, sha256="ab" * 32), aucs, seed)
    for name, rows in [("smote + svm", 3), ("smote + knn", 4)]:
        failed = FoldResult(failure=f"ValueError: only {rows} rows of the minority")
        results.append(factory.result(name, [failed, *results[1].folds[1:]]))
    results.append(factory.result("class_weight + knn", [], skipped="KNN takes no weights."))
    leaky = board(factory.make_table("leak", leaky=True), {"logistic": 0.99, "forest": 0.98})
    return factory.record(
        path,
        leaky,
        (lung, results),
        datasets={"leak": {"same_as": "lung", "resample_before_split": "smote"}},
        contrasts=[{"a": "logistic", "b": "smote + forest"}],
        claims=[
            {"config": "logistic", "metric": "roc_auc", "value": 0.995, "dataset": "lung",
             "source": "Table 3", "note": "One split.", "single_split": True},
        ],
        clinical={"prevalence": [0.01]},
    )  # fmt: skip


def record_awkward(path):
    """Every name is awkward, and one patient has values that no one else has."""
    table = factory.make_table(NAMES[2], rows=120, sites=3, classes=2)
    values = table.values.copy()
    values[0] = [SECRET_AGE, 1, 2]
    features = (
        Feature(NAMES[4], "number"),
        Feature(NAMES[5], "binary"),
        Feature(NAMES[0], "category", (NAMES[1], NAMES[3], SECRET_LEVEL)),
    )
    table = replace(
        table,
        values=values,
        features=features,
        outcome=replace(table.outcome, outputs=(NAMES[4], NAMES[5])),
        sites=replace(table.sites, names=tuple(NAMES[3:])),
        subgroups={NAMES[4]: table.row_ids % 2 == 0, "one": table.row_ids == 0},
        findings=(Finding("constant", NAMES[2], f"{NAMES[2]} is odd.", casts_doubt=True),),
    )
    aucs = dict(zip(NAMES, np.linspace(0.8, 0.9, len(NAMES)), strict=True))
    return factory.record(path, board(table, aucs, kind="sites"), name="../a b")
