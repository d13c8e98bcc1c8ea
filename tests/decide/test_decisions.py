import json

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.ensemble import StackingClassifier, VotingClassifier
from sklearn.isotonic import IsotonicRegression
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score, f1_score, recall_score
from sklearn.model_selection import (
    GridSearchCV,
    PredefinedSplit,
    StratifiedKFold,
    cross_val_predict,
    cross_val_score,
)
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from bench.decide.calibration import Isotonic, Sigmoid
from bench.decide.inner import OutOfFold
from bench.decide.thresholds import choose_threshold
from bench.outcomes import Classes
from bench.plan.configs import Threshold
from tests.study import Study, frame, patients

pytestmark = pytest.mark.xdist_group("decisions")

VALUES, LABELS = patients(200, minority=0.3)
NAMES = ["logistic", "knn", "naive_bayes"]
MODELS = {
    "logistic": {"tune": {"C": [0.001, 1.0]}},
    "knn": {"tune": {"n_neighbors": [3, 15]}},
    "naive_bayes": {"tune": {"var_smoothing": [1e-9, 1.0]}},
    "tree": {"use": "decision_tree", "tune": {"max_depth": [1, 3]}},
}
ENSEMBLES = {
    kind: {"kind": kind, "members": NAMES}
    for kind in ("soft", "hard", "weighted_soft", "weighted_hard", "stacking")
} | {
    "pair": {"kind": "hard", "members": NAMES[:2]},
    "given": {"kind": "weighted_soft", "members": NAMES, "weights": [3, 1, 1]},
    "best_two": {"members": NAMES, "top": 2},
    "tree_on_top": {"kind": "stacking", "members": NAMES, "final": "tree"},
}
ESTIMATORS = [LogisticRegression(), KNeighborsClassifier(), GaussianNB()]


@pytest.fixture(scope="module")
def done(tmp_path_factory):
    study = Study(tmp_path_factory.mktemp("decisions"))
    matrix = {
        "model": [*NAMES, *ENSEMBLES],
        "calibration": ["none", "sigmoid", "isotonic"],
        "threshold": ["default", "youden", 0.2, "sensitive"],
    }
    thresholds = {"sensitive": {"use": "sensitivity", "params": {"value": 0.9}}}
    study.run(
        frame(VALUES, LABELS),
        matrix=matrix,
        models=MODELS,
        ensembles=ENSEMBLES,
        thresholds=thresholds,
    )
    return study


@pytest.fixture(scope="module")
def script(done):
    """For the first fold: its training rows, inner splits, tuned members and their scores."""
    folds = done.folds()
    train, inner = folds != 0, PredefinedSplit(folds[folds != 0])
    members, scores = [], []
    for name, estimator in zip(NAMES, ESTIMATORS, strict=True):
        steps = make_pipeline(StandardScaler(), estimator)
        grid = {f"{steps.steps[1][0]}__{k}": v for k, v in MODELS[name]["tune"].items()}
        search = GridSearchCV(steps, grid, scoring="roc_auc", cv=inner)
        search.fit(VALUES[train], LABELS[train])
        members.append((name, clone(search.best_estimator_)))
        scores.append(search.best_score_)
    return train, inner, members, scores


def assert_equal_on_first_fold(study, config, estimator, train):
    estimator.fit(VALUES[train], LABELS[train])
    ours = study.view("predictions", config=config, fold=0).sort("row_id")
    assert ours["predicted"].cast(int).to_list() == estimator.predict(VALUES[~train]).tolist()
    if hasattr(estimator, "predict_proba"):
        expected = estimator.predict_proba(VALUES[~train])[:, 1]
        assert ours["probability"].to_numpy() == pytest.approx(expected, abs=1e-9)


def test_votes_equal_the_voting_classifier(done, script):
    train, _, members, scores = script
    best = [members[k] for k in np.argsort(scores)[:0:-1]]
    for config, vote in {
        "soft": VotingClassifier(members, voting="soft"),
        "hard": VotingClassifier(members),
        "pair": VotingClassifier(members[:2]),
        "weighted_soft": VotingClassifier(members, voting="soft", weights=scores),
        "weighted_hard": VotingClassifier(members, weights=scores),
        "given": VotingClassifier(members, voting="soft", weights=[3, 1, 1]),
        "best_two": VotingClassifier(best, voting="soft"),
    }.items():
        assert_equal_on_first_fold(done, config, vote, train)
    assert set(done.risks("pair")) == {0, 0.5, 1}
    picked = done.view("ensemble_members", config="best_two", fold=0)
    assert set(picked["member"]) == {name for name, _ in best}
    weights = done.view("ensemble_members", config="weighted_soft", fold=0)
    expected = dict(zip(NAMES, np.array(scores) / sum(scores), strict=True))
    assert dict(weights.select("member", "weight").rows()) == pytest.approx(expected)


def test_stacks_equal_the_stacking_classifier(done, script):
    train, inner, members, _ = script
    assert_equal_on_first_fold(done, "stacking", StackingClassifier(members, cv=inner), train)
    tree = DecisionTreeClassifier(random_state=42)
    tuned = GridSearchCV(tree, {"max_depth": [1, 3]}, scoring="roc_auc", cv=inner)
    assert_equal_on_first_fold(
        done, "tree_on_top", StackingClassifier(members, tuned, cv=inner), train
    )


def test_inner_scores_are_stored_for_each_candidate(done, script):
    train, inner, _, _ = script
    for params, stored in done.view("candidates", config="knn", fold=0)[
        "params", "inner_score"
    ].rows():
        steps = make_pipeline(StandardScaler(), KNeighborsClassifier(**json.loads(params)))
        expected = cross_val_score(steps, VALUES[train], LABELS[train], cv=inner, scoring="roc_auc")
        assert stored == pytest.approx(expected.mean())


def platt(risks, labels):
    cases, others = labels.sum(), (1 - labels).sum()
    targets = np.where(labels, (cases + 1) / (cases + 2), 1 / (others + 2))
    model = LogisticRegression(C=np.inf, tol=1e-12, solver="newton-cholesky")
    twice = np.tile(logit(risks), (2, 1)), np.repeat([1, 0], len(labels))
    model.fit(*twice, sample_weight=np.concatenate([targets, 1 - targets]))
    return lambda new: model.predict_proba(logit(new))[:, 1]


def logit(risks):
    return np.log(risks / (1 - risks))[:, None]


def best_cut(risks, labels, merit):
    seen = np.unique(risks)
    cuts = [seen[0] / 2 or -1e-12, *((seen + np.append(seen[1:], 1)) / 2)]
    return max(cuts, key=lambda cut: (round(merit(labels, risks > cut), 10), -cut))


def sensitivity(labels, called):
    return called[labels == 1].mean()


def specificity(labels, called):
    return 1 - called[labels == 0].mean()


def sensitive(labels, called):
    return specificity(labels, called) if sensitivity(labels, called) >= 0.9 else -1


def test_calibration_and_thresholds_are_learnt_from_inner_predictions(done, script):
    train, inner, members, _ = script
    labels, raw = LABELS[train], done.risks("logistic", fold=0)
    risks = cross_val_predict(
        members[0][1], VALUES[train], labels, cv=inner, method="predict_proba"
    )[:, 1]
    assert done.risks("logistic + sigmoid", fold=0) == pytest.approx(
        platt(risks, labels)(raw), abs=1e-7
    )
    isotonic = IsotonicRegression(out_of_bounds="clip").fit(risks, labels)
    assert done.risks("logistic + isotonic", fold=0) == pytest.approx(isotonic.predict(raw))
    cut = best_cut(risks, labels, lambda *rows: sensitivity(*rows) + specificity(*rows))
    for config, expected in {"logistic + youden": cut, "logistic + threshold 0.2": 0.2}.items():
        assert done.view("thresholds", config=config, fold=0)["chosen_threshold"][
            0
        ] == pytest.approx(expected)
        called = done.view("predictions", config=config, fold=0).sort("row_id")["predicted"]
        assert (called == "1").to_list() == (raw > expected).tolist()


def test_a_calibrated_stack_with_a_threshold_is_cross_fitted_at_each_step(done, script):
    train, inner, members, _ = script
    labels, soft = LABELS[train], {"cv": inner, "method": "predict_proba"}
    features = np.column_stack(
        [cross_val_predict(m, VALUES[train], labels, **soft)[:, 1] for _, m in members]
    )
    stacked = cross_val_predict(LogisticRegression(), features, labels, **soft)[:, 1]
    calibrated = np.empty_like(stacked)
    for others, held in inner.split():
        calibrated[held] = platt(stacked[others], labels[others])(stacked[held])
    config = "stacking + sigmoid + sensitive"
    expected = platt(stacked, labels)(done.risks("stacking", fold=0))
    assert done.risks(config, fold=0) == pytest.approx(expected, abs=1e-7)
    chosen = done.view("thresholds", config=config, fold=0)["chosen_threshold"][0]
    assert chosen == pytest.approx(best_cut(calibrated, labels, sensitive), abs=1e-7)


@pytest.mark.parametrize("seed", range(6))
def test_thresholds_equal_brute_force_and_ties_go_to_the_lowest(seed):
    random = np.random.default_rng(seed)
    labels = random.permutation(np.arange(30) % 3 == 0).astype(int)
    risks = (random.random(30) * 0.8 + 0.3 * labels - 0.05).clip(0, 1).round(1)
    evidence = OutOfFold(
        Classes(labels, ("a", "b")), 0 * labels, np.column_stack([1 - risks, risks])
    )
    for threshold, merit in {
        Threshold("accuracy"): accuracy_score,
        Threshold("f1"): f1_score,
        Threshold("youden"): lambda y, called: recall_score(y, called, average="macro"),
        Threshold("sensitivity", 0.9): sensitive,
        Threshold("specificity", 0.8): lambda *r: sensitivity(*r) if specificity(*r) >= 0.8 else -1,
        Threshold("cost", 4): lambda y, called: -(4 * (y > called) + (called > y)).sum(),
    }.items():
        assert choose_threshold(threshold, evidence) == best_cut(risks, labels, merit), threshold


@pytest.mark.parametrize("seed", range(10))
def test_calibration_never_reverses_a_ranking(seed):
    random = np.random.default_rng(seed)
    risks, positive = random.random(40).round(seed % 3), random.random(40) < 0.3
    grid = np.linspace(0, 1, 50)
    assert (np.diff(Sigmoid.learn(risks, positive, np.ones(len(risks)))(grid)) > 0).all()
    reference = IsotonicRegression(out_of_bounds="clip").fit(risks, positive)
    assert Isotonic.learn(risks, positive, np.ones(len(risks)))(grid) == pytest.approx(
        reference.predict(grid)
    )


def test_certain_answers_do_not_flatten_a_sigmoid():
    random = np.random.default_rng(0)
    risks = random.choice([0, 0.2, 0.4, 0.6, 0.8, 1], 4000, p=[0.6, *[0.08] * 5])
    positive = random.random(4000) < risks.clip(0.01, 0.99)
    low, high = Sigmoid.learn(risks, positive, np.ones(len(risks)))(np.array([0.2, 0.8]))
    assert low < 0.3 and high > 0.7


def test_calibration_repairs_what_resampling_does(study):
    table = frame(*patients(500, minority=0.1))
    study.run(
        table,
        matrix={"resampler": "smote", "model": "logistic", "calibration": ["none", "sigmoid"]},
    )
    assert study.risks("smote + logistic").mean() > 0.25
    assert study.risks("smote + logistic + sigmoid").mean() == pytest.approx(0.1, abs=0.02)


def test_adding_votes_thresholds_and_calibration_computes_no_fit(study):
    models = {name: MODELS[name] for name in NAMES}
    study.run(matrix={"model": NAMES}, models=models)
    votes = {
        name: ensemble for name, ensemble in ENSEMBLES.items() if ensemble.get("kind") != "stacking"
    }
    matrix = {"model": [*NAMES, *votes], "calibration": "isotonic", "threshold": ["f1", 0.3]}
    assert study.run(matrix=matrix, models=models, ensembles=votes).fits_computed == 0


def test_a_pool_gives_one_member_of_each_algorithm(study):
    models = {
        "logistic": {"sweep": {"C": [0.5, 1.0, 2.0]}},
        "knn": {"sweep": {"n_neighbors": [1, 2]}},
    }
    ensembles = {"top": {"members": list(models), "top": 2, "one_per_algorithm": True}}
    study.run(matrix={"model": "top"}, models=models, ensembles=ensembles)
    members = study.view("ensemble_members", config="top", fold=0)["member"]
    assert sorted(name.partition("(")[0] for name in members) == ["knn", "logistic"]


@pytest.mark.parametrize("metric", ["f1", "log_loss", "average_precision", "accuracy"])
def test_a_holdout_is_tuned_on_five_inner_parts_by_the_suites_metric(study, metric):
    grid = [1, 3, 7, 15, 45]
    study.run(
        frame(VALUES, LABELS),
        metric=metric,
        validation={"kind": "holdout"},
        matrix={"scaler": "none", "model": "knn"},
        models={"knn": {"tune": {"n_neighbors": grid}}},
    )
    train = ~np.isin(np.arange(len(LABELS)), study.view("splits")["row_id"])
    search = GridSearchCV(
        KNeighborsClassifier(),
        {"n_neighbors": grid},
        scoring=metric.replace("log_loss", "neg_log_loss"),
        cv=StratifiedKFold(5, shuffle=True, random_state=42),
    )
    assert_equal_on_first_fold(study, "unscaled + knn", search, train)
    scores = study.view("part_scores", config="unscaled + knn", metric="accuracy")
    assert scores["train_score"][0] == pytest.approx(
        search.best_estimator_.score(VALUES[train], LABELS[train])
    )


def test_more_classes_work_through_every_ensemble_and_calibration(study):
    values, labels = patients(classes=3)
    ensembles = {kind: ENSEMBLES[kind] for kind in ("hard", "soft", "stacking")}
    matrix = {
        "scaler": "none",
        "model": list(ensembles),
        "calibration": ["none", "sigmoid", "isotonic"],
    }
    study.run(frame(values, labels), matrix=matrix, ensembles=ensembles)
    folds, members = study.folds(), list(zip(NAMES, ESTIMATORS, strict=True))
    stack = StackingClassifier(members, cv=PredefinedSplit(folds[folds != 0]))
    expected = stack.fit(values[folds != 0], labels[folds != 0]).predict_proba(values[folds == 0])
    ours = study.view("class_probabilities", config="unscaled + stacking", fold=0).sort(
        "row_id", "class"
    )
    assert ours["probability"].to_numpy() == pytest.approx(expected.ravel(), abs=1e-9)
    board = study.view("leaderboard")
    assert len(board) == 10 and board["estimate"].sort()[1] > 0.65
