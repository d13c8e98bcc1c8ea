"""The manuscript of a benchmark: its numbers, and the direction of its findings."""

import re
from itertools import permutations, product
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats

import bench
from bench.report.across.ranking import Ranking
from tests.report import prose
from tests.report.test_manuscript import manuscript, part
from tests.study import frame, patients
from tests.warehouse import factory

NAMES = [f"set {letter}" for letter in "abcdefghij"]
METRICS = {"AUC": "roc_auc", "Brier score": "brier", "G-mean": "g_mean"}


def boards(names=NAMES):
    tables = (factory.make_table(name, rows=120, seed=k) for k, name in enumerate(names))
    return [factory.make_board(table, folds=3) for table in tables]


def simulated(path, aucs, **suite):
    results = ((board, factory.simulate(board, aucs, k)) for k, board in enumerate(boards()))
    factory.record(path, *results, **suite)
    return manuscript(path)


def claims(factor, titles, metric="roc_auc"):
    """Yield each phrase that holds a number, with its query. `titles` names the factor's levels."""
    yield "{} data sets", "SELECT count(*) FROM datasets"
    for noun, column in (("models", "model"), ("types of model", "model"), ("pipelines", "config")):
        yield (
            f"{{}} {noun}",
            f"SELECT count(DISTINCT {column}) FROM configs WHERE config <> 'baseline'",
        )
    yield "{} resampling methods", "SELECT count(DISTINCT resampler) FROM configs"
    yield "{} observations", "SELECT max(n_rows) FROM datasets"
    yield "{} predictors", "SELECT max(n_features) FROM datasets"
    yield "{}-fold", "SELECT max(folds) FROM boards"
    shares = "FROM (SELECT avg((actual = positive)::INT) AS share FROM cohort JOIN datasets "
    shares += "USING (dataset) GROUP BY dataset)"
    yield "made up {} to {} of", f"SELECT min(share), max(share) {shares}"
    yield "made up {} of", f"SELECT min(share) {shares}"
    yield "level was {}", "SELECT 0.05::DOUBLE"
    for phrase in ("exceeded {}", "fixed at {}"):
        yield phrase, "SELECT 0.5::DOUBLE"
    best = "SELECT min(corrected_estimate), max(corrected_estimate) FROM winners"
    yield "from {} on the … to {} on", best
    counts = "SELECT count(*) AS n FROM winners GROUP BY config ORDER BY n DESC"
    yield "performed best on {} of", counts
    yield "data sets, followed by … on {}", f"{counts} OFFSET 1"
    own = f"factor = '{factor}'"
    yield "(Friedman test, p = {}", f"SELECT p_value FROM friedman WHERE {own}"
    ranks = f"SELECT mean_rank FROM mean_ranks WHERE {own} ORDER BY mean_rank"
    yield "best mean rank ({})", ranks
    yield "), followed by … ({})", f"{ranks} OFFSET 1"
    sizes = "mean {} vs {}; difference {}, 95% CI {} to {}; …p = {}"
    for (a, b), (name, metric) in product(permutations(titles, 2), METRICS.items()):
        where = f"WHERE {own} AND metric = '{metric}'"
        means = ", ".join(
            f"(SELECT avg(estimate) FROM scores WHERE metric = '{metric}' AND {factor} = '{each}' "
            "AND config <> 'baseline')"
            for each in (a, b)
        )
        test = f"""{means}, mean_difference, ci_low, ci_high, p_holm
            FROM across_comparisons {where} AND a = '{a}' AND b = '{b}'"""
        first, second = titles[a], titles[b]
        alike = f"{name} did not differ significantly between {first} and {second}"
        yield f"{alike} ({sizes}", f"SELECT {test}"
        up, down = ("lower", "higher") if metric == "brier" else ("higher", "lower")
        good, bad = ("better", "worse") if metric == "brier" else ("higher", "lower")
        for word, verb, way, count in (
            (good, "improved", up, "wins"),
            (bad, "worsened", down, "losses"),
        ):
            for said in (
                f"{first[1:]} had a significantly {word} {name} than {second}",
                f"with {second}, {first} significantly {verb} the {name}",
            ):
                yield f"{said} ({way} on {{}} of …; {sizes}", f"SELECT {count}, {test}"


@pytest.mark.parametrize(
    "aucs", [{"good": 0.9, "fair": 0.75, "poor": 0.6}, {"good": 0.9, "fair": 0.89}], ids=len
)
def test_each_number_of_a_benchmark_equals_the_warehouses(tmp_path, aucs):
    text = simulated(tmp_path / "w", aucs)
    titles = {name: f"the {name} model" for name in aucs}
    assert prose.unchecked(text, tmp_path / "w", claims("config", titles)) == []
    rivals = " and ".join(f"{name} model" for name in list(aucs)[1:])
    assert text.startswith(f"# Good model versus {rivals}: a benchmark on 10 data sets\n")
    assert ("Friedman" in text) == ("djust" in text) == (len(aucs) > 2)
    if len(aucs) == 2:
        assert not re.search("higher|lower|better|worse", part(text, "Abstract"))
    else:  # Every pair differs, so the diagram has no bar.
        assert "A bar" not in text and "| 10/0/0 |" in text


def test_a_gain_in_the_main_metric_does_not_hide_a_worse_brier_score(tmp_path):
    def results(board, seed):
        random, y = np.random.default_rng(seed), board.table.outcome.y
        for model, signal in (("logistic", 0.8), ("knn", 0.5)):
            logits = signal * (y - 0.5) + random.normal(0, 0.4, len(y))
            for prefix, shift in (("", -1.1), ("smote + ", 0)):
                risks = stats.logistic.cdf(logits + shift)
                yield factory.from_probabilities(board, prefix + model, np.c_[1 - risks, risks])

    path = tmp_path / "w"
    factory.record(path, *((b, [*results(b, k)]) for k, b in enumerate(boards())), metric="g_mean")
    text = manuscript(path)
    abstract = part(text, "Abstract")
    assert text.startswith("# SMOTE versus no resampling: a benchmark")
    assert "and results were averaged over these models" in abstract
    assert "SMOTE had a significantly higher G-mean than no resampling" in abstract
    assert "SMOTE worsened the Brier score" in abstract.split("Conclusions")[1]
    assert "exceeded 0.5" in part(text, "Methods") and "| Mean G-mean |" in text
    for limitation in ("not tuned", "not repeated", "fixed at 0.5"):
        assert limitation in part(text, "Limitations")
    assert prose.words(text) <= 1800 and not prose.JARGON.findall(prose.prose(text))

    gains = """(SELECT model, avg(estimate * if(resampler = 'smote', 2, -2)) AS gain FROM scores
        WHERE metric = 'g_mean' AND config <> 'baseline' GROUP BY model)"""
    own = [
        *claims("resampler", {"smote": "SMOTE", "none": "no resampling"}),
        ("was {} with … and {} with", f"SELECT min(gain), max(gain) FROM {gains}"),
    ]
    assert prose.unchecked(text.split("### Comparison of models")[0], path, own) == []


def test_steps_that_share_only_some_models_are_said_to_be_compared_on_those(tmp_path):
    aucs = {"logistic": 0.9, "smote + logistic": 0.6, "knn": 0.8}
    text = simulated(tmp_path / "w", aucs)
    assert "This comparison is restricted to the logistic model, with" in text
    assert "Compared with no resampling, SMOTE significantly worsened the AUC" in text
    assert "averaged" not in part(text, "Abstract")


def fitted(path, datasets=(), **suite):
    own = {n: {"data": frame(*patients(seed=k)), "target": "y"} for k, n in enumerate("ab")}
    bench.run({"datasets": own | dict(datasets), **suite}, warehouse=path, jobs=1, progress=False)
    return manuscript(path)


def test_a_primary_model_comes_first_and_is_not_said_to_be_corrected(tmp_path):
    text = fitted(tmp_path / "w", matrix={"model": ["logistic", "knn"]}, primary="knn")
    assert text.startswith("# K-nearest neighbours versus logistic regression: a benchmark on two")
    assert "| Primary model |" in text and "correct" not in text


def test_methods_say_that_some_data_were_resampled_before_the_split(tmp_path):
    leaky = {"c": {"same_as": "a", "resample_before_split": "smote"}}
    text = fitted(tmp_path / "w", leaky, matrix={"model": "knn", "resampler": ["none", "smote"]})
    assert "copies of the data before the split" in part(text, "Methods")
    assert "Only the training data were resampled" not in text


def test_a_single_best_score_is_no_range(tmp_path):
    first, second = boards(NAMES[:2])
    aucs, backwards = {"good": 0.9, "fair": 0.8}, np.eye(2)[1 - second.table.outcome.y] * 0.6 + 0.2
    useless = [factory.from_probabilities(second, name, backwards) for name in aucs]
    results = factory.simulate(first, aucs), [*factory.simulate(second, {}), *useless]
    factory.record(tmp_path / "w", *zip((first, second), results, strict=True))
    results = part(manuscript(tmp_path / "w"), "Results")
    assert re.search(r"best model was 0\.\d+ \(95% CI [^)]+\) on the data set “set a”", results)


def test_an_ensemble_of_tuned_models_is_not_said_to_be_untuned(tmp_path):
    models = {"knn": {"tune": {"n_neighbors": [3, 9]}}, "logistic": {}}
    text = fitted(tmp_path / "w", models=models, ensembles={"both": {"kind": "greedy"}})
    assert "may have put logistic regression at a disadvantage" in text


def test_limitations_that_do_not_apply_are_left_out(tmp_path):
    models = {"knn": {"tune": {"n_neighbors": [3, 9]}}}
    text = fitted(tmp_path / "w", models=models, validation={"folds": 2, "repeats": 2})
    assert not re.search("tuned|repeated|threshold", part(text, "Limitations"))
    assert "ranged from" in part(text, "Abstract") and "best" not in part(text, "Results")


@pytest.mark.parametrize("direction", [1, -1])
def test_the_better_of_two_is_the_one_that_wilcoxons_test_favours(direction):
    random = np.random.default_rng(0)
    for _ in range(50):
        gains = random.standard_cauchy(12).round(1)  # With ties, and means that mislead.
        ranking = SimpleNamespace(
            direction=direction, differ=lambda a, b: True, differences=lambda a, b, d=gains: d
        )
        p = stats.wilcoxon(direction * gains, alternative="greater", method="approx").pvalue
        assert Ranking.beats(ranking, "a", "b") == (p < 0.5)
