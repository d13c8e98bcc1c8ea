"""The matrices that are timed, for both the suite and the plain script."""

RESAMPLERS = ["none", "smote", "random_over"]
TREES = {"n_estimators": [50, 100, 200], "max_depth": [3, 6]}
SEVEN = {
    "logistic": {"C": [0.01, 0.1, 1.0, 10.0]},
    "knn": {"n_neighbors": [3, 5, 9, 15]},
    "decision_tree": {"max_depth": [2, 4, 6, None]},
    "random_forest": TREES,
    "gradient_boosting": TREES,
    "xgboost": TREES,
    "lightgbm": TREES,
}
CASES = {
    "tuned": SEVEN,
    "treeless": {
        "logistic": SEVEN["logistic"],
        "knn": SEVEN["knn"],
        "svm": {"C": [0.3, 1.0, 3.0]},
        "mlp": {"alpha": [0.001, 0.1]},
    },
    "untuned": {name: {} for name in SEVEN},
    "tiny": {"logistic": {}},
    "decisions": {name: SEVEN[name] for name in ("logistic", "knn", "random_forest", "xgboost")},
}
