"""Simulated studies for perf/intervals.py: cohorts, splits and four quick models, really fitted.

Each model is fitted twice, on two overlapping sets of equally informative features. So "tree a" and
"tree b" are equally good, and any difference between them is chance.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, ndtri, softmax
from sklearn.tree import DecisionTreeClassifier

FEATURES = {"a": slice(0, 6), "b": slice(2, 8)}
WITHIN_PATIENT = 0.7  # The correlation between the features of one patient's rows.
# On which a fitted model's true value is measured. One test set's truth is that of one model.
NEW_PATIENTS, NEW_PATIENTS_FOR_ONE_MODEL = 2000, 10_000


@dataclass(frozen=True)
class Scenario:
    auc: float  # That of the best possible classifier.
    patients: int = 300
    prevalence: float = 0.12  # Of each class but the first.
    kind: str = "kfold"
    folds: int = 5  # Or sites. A holdout tests one part in so many.
    repeats: int = 1
    rows_each: int = 1
    classes: int = 2
    site_spread: float = 0.0  # The standard deviation of the signal's strength between sites.
    site_shares: tuple[float, ...] | None = None  # Equal by default.

    @property
    def has_one_test_set(self):
        return self.kind == "holdout" and self.repeats == 1


UNEVEN = (0.42, 0.28, 0.15, 0.09, 0.05, 0.01)
SCENARIOS = {
    "noise": Scenario(0.5),
    "0.75": Scenario(0.75),
    "0.90": Scenario(0.9),
    "0.985": Scenario(0.985),
    "100 patients": Scenario(0.8, 100, 0.3),
    "1,000 patients": Scenario(0.8, 1000, 0.15),
    "ten folds": Scenario(0.85, folds=10),
    "noise, 5 repeats": Scenario(0.5, repeats=5),
    "0.85, 5 repeats": Scenario(0.85, repeats=5),
    "groups": Scenario(0.85, 80, 0.3, rows_each=4),
    "groups, 3 repeats": Scenario(0.85, 80, 0.3, rows_each=4, repeats=3),
    "three classes": Scenario(0.8, prevalence=0.2, classes=3),
    "holdout": Scenario(0.85, kind="holdout", folds=4),
    "holdout of 1,000": Scenario(0.8, 1000, 0.3, kind="holdout", folds=4),
    "3 holdouts": Scenario(0.85, kind="holdout", repeats=3),
    "20 holdouts": Scenario(0.85, kind="holdout", repeats=20),
    "like sites": Scenario(0.8, 600, 0.2, kind="sites", folds=6),
    "unlike sites": Scenario(0.8, 600, 0.2, kind="sites", folds=6, site_spread=0.35),
    "uneven like sites": Scenario(0.8, 600, 0.2, kind="sites", folds=6, site_shares=UNEVEN),
    "uneven unlike sites": Scenario(
        0.8, 600, 0.2, kind="sites", folds=6, site_spread=0.35, site_shares=UNEVEN
    ),
    "four like sites": Scenario(0.8, 1200, 0.3, kind="sites", folds=4),
    "out of bag, noise": Scenario(0.5, 200, 0.25, kind="bootstrap", repeats=30),
    "out of bag": Scenario(0.8, 200, 0.25, kind="bootstrap", repeats=30),
}


def cohort(scenario, patients, rows_each, sites, rng):
    """Return features, labels, each row's patient and each row's site."""
    others = scenario.classes - 1
    shares = [1 - others * scenario.prevalence] + [scenario.prevalence] * others
    labels = rng.choice(scenario.classes, patients, p=shares)
    site = np.arange(patients) % sites
    if scenario.site_shares:
        site = np.searchsorted(np.cumsum(scenario.site_shares), np.arange(patients) / patients)
    strength = 1 + scenario.site_spread * rng.normal(size=sites)
    directions = np.array([np.zeros(8), np.ones(8), np.resize([1, -1], 8)])
    centres = ndtri(scenario.auc) / np.sqrt(3) * directions[labels] * strength[site, None]
    patient = np.arange(patients).repeat(rows_each)
    lasting = centres + np.sqrt(WITHIN_PATIENT) * rng.normal(size=centres.shape)
    x = lasting[patient] + np.sqrt(1 - WITHIN_PATIENT) * rng.normal(size=(len(patient), 8))
    return x, labels[patient], patient, site[patient]


def linear(x, y, new):
    """Ridge logistic regression, each class against the rest."""
    x, new = (np.column_stack([each, np.ones(len(each))]) for each in (x, new))
    penalty = np.diag([1.0] * (x.shape[1] - 1) + [1e-6])
    risks = []
    for target in y.T:
        weights = np.zeros(x.shape[1])
        for _ in range(7):
            p = expit(x @ weights)
            curvature = (x.T * p * (1 - p)) @ x + penalty
            weights += np.linalg.solve(curvature, x.T @ (target - p) - penalty @ weights)
        risks.append(expit(new @ weights))
    return np.transpose(risks / np.sum(risks, axis=0))


def knn(x, y, new, neighbours=7):
    distances = (x**2).sum(axis=1) - 2 * new @ x.T
    return y[np.argpartition(distances, neighbours, axis=1)[:, :neighbours]].mean(axis=1)


def tree(x, y, new):
    model = DecisionTreeClassifier(min_samples_leaf=3, random_state=0)
    model.fit(x.astype(np.float32), y.argmax(axis=1), check_input=False)
    return model.predict_proba(new.astype(np.float32), check_input=False)


def boosting(x, y, new, rounds=30):
    """Gradient boosting of stumps."""
    cuts = np.sort(x, axis=0)[np.arange(1, 12) * len(x) // 12]
    left, new_left = ((each[:, None] < cuts).reshape(len(each), -1) for each in (x, new))
    share = left.mean(axis=0)
    left, new_left = ((each - share) / np.sqrt(share * (1 - share)) for each in (left, new_left))
    start, steps = np.log(y.mean(axis=0)), np.zeros((left.shape[1], y.shape[1]))
    for _ in range(rounds):
        odds = np.exp(start + left @ steps)
        residuals = y - odds / odds.sum(axis=1, keepdims=True)
        gains = left.T @ residuals / len(x)
        best = (gains**2).sum(axis=1).argmax()
        steps[best] += 2 * gains[best]
        start = start + 2 * residuals.mean(axis=0)
    return softmax(start + new_left @ steps, axis=1)


MODELS = (linear, knn, tree, boosting)
CONFIGS = [f"{model.__name__} {features}" for model in MODELS for features in FEATURES]


def predict(x, labels, new, classes):
    """Return configs by new rows by classes."""
    y = np.eye(classes)[labels]
    return np.array([fit(x[:, f], y, new[:, f]) for fit in MODELS for f in FEATURES.values()])


def splits(scenario, labels, patient, site, rng):
    """Yield each part's repeat, fold, training rows and test mask. Parts keep patients whole."""
    of_patient = labels[:: scenario.rows_each]
    for repeat in range(scenario.repeats):
        if scenario.kind == "bootstrap":
            drawn = rng.integers(len(labels), size=len(labels))
            yield repeat, 0, drawn, ~np.isin(patient, drawn)
            continue
        order = np.lexsort((rng.random(len(of_patient)), of_patient))
        folds = site if scenario.kind == "sites" else (np.argsort(order) % scenario.folds)[patient]
        for fold in range(1 if scenario.kind == "holdout" else scenario.folds):
            yield repeat, fold, folds != fold, folds == fold


def study(scenario, rng):
    """Return a cohort, its parts' predictions, and one part's predictions for new patients."""
    x, labels, patient, site = cohort(
        scenario, scenario.patients, scenario.rows_each, scenario.folds, rng
    )
    size = NEW_PATIENTS_FOR_ONE_MODEL if scenario.has_one_test_set else NEW_PATIENTS
    new, new_labels, *_ = cohort(scenario, size, 1, scenario.folds, rng)
    parts = []
    for repeat, fold, train, test in splits(scenario, labels, patient, site, rng):
        asked = x[test] if parts else np.vstack([x[test], new])
        found = predict(x[train], labels[train], asked, scenario.classes)
        if not parts:
            for_new = found[:, test.sum() :]
        parts.append((repeat, fold, np.flatnonzero(test), found[:, : test.sum()].copy()))
    return (labels, patient, site), parts, (new_labels, for_new)
