"""The statistical part of the supplement's Methods, from what the run stored."""

from collections.abc import Iterator
from functools import cached_property

from bench.metrics import Metric, metrics_of
from bench.report import wording
from bench.report.document.text import listed
from bench.report.literature import CITE
from bench.report.study import Study
from bench.results.board import AVERAGE_PRECISION, StoredBoard
from bench.results.comparisons import read_contrasts
from bench.results.methods import VarianceRule, has_fixed_scores, read_variance_rules
from bench.results.resampling import read_configs_with_optimism
from bench.results.runs import StoredDataset, StoredMetric

_DEFINITIONS = {
    "harrell_c": f"Harrell's C {CITE['harrell']} uses all follow-up.",
    "uno_c": f"Uno's C {CITE['uno']} ends at the first horizon.",
    "oe_ratio": "O/E is observed over mean predicted risk.",
    "ici": f"The integrated calibration index (ICI) {CITE['austin']} is the risks' mean distance "
    "from the calibration curve, a four-knot restricted cubic spline.",
}


class Statistics:
    """Writes the sentences of Methods on the metrics and confidence intervals in the report."""

    def __init__(self, study: Study) -> None:
        self.study = study
        self.boards = [context.board for context in study.tested] or study.boards
        claimed = [row.metric for board in study.boards for row in board.claims]
        own = study.metrics if study.deciding else [study.run.metric]
        self.records = {n: m for b in self.boards for n, m in metrics_of(b.data.outcome).items()}
        self.declared = {n: m for b in self.boards for n, m in b.metrics.items() if m.definition}
        known = self.records.keys() | self.declared
        self.metrics = [name for name in dict.fromkeys([*own, *claimed]) if name in known]

    @cached_property
    def _rules(self) -> dict[tuple[str, str], VarianceRule]:
        return {(r.dataset, r.validation): r for r in read_variance_rules(self.boards[0])}

    def choice(self) -> Iterator[str]:
        """Say how the winners were chosen, and how their scores were corrected for the choice."""
        study, metric = self.study, wording.metric_name(self.study.run.metric)
        winners = [board.winner for board in self.boards if board.winner]
        if any(winner.is_primary_model for winner in winners):
            yield "The primary config was declared in advance."
        elif any(winner.development_estimate is not None for winner in winners):
            which = (
                "The reported config" if study.deciding else "An external or later test's winner"
            )
            yield f"{which} had the best cross-validated {metric} on the training rows."
        else:
            yield f"Configs were ranked by {metric} on the test rows."
        if any(winner.configs > 2 and not winner.preselected for winner in winners):
            rule = next(iter(self._rules.values()), None)
            form = f" in linear form ({rule.simulations:,} normal samples)" if rule else ""
            yield (
                f"Where test rows picked the winner, its {metric} alone was corrected by bootstrap "
                f"bias correction {CITE['tsamardinos']}{form}."
            )
        if any(winner.configs > 1 for winner in winners):
            yield (
                f"Hsu's method {CITE['hsu']} marked the configs that are not significantly worse "
                "than the best."
            )
        drawn = (each for each in study.tested if each.board.design.kind == "bootstrap")
        if any(study.config in read_configs_with_optimism(each.board) for each in drawn):
            yield f"Optimism was corrected by Harrell's method {CITE['harrell']}."

    def measures(self) -> Iterator[str]:
        """Say how the metrics are defined and estimated."""
        each = (board.data for board in self.boards)  # One with the most to explain.
        data = max(each, key=lambda row: (row.has_horizon, row.has_competing_events))
        if data.has_horizon:
            yield (
                "Metrics at a horizon use inverse probability of censoring weights "
                f"{CITE['blanche']} from the Kaplan–Meier curve of the rows scored."
            )
            if data.has_competing_events:
                yield f"Patients with a competing event count as controls {CITE['wolbers']}."
        yield from (text for metric, text in _DEFINITIONS.items() if metric in self.metrics)
        for name in filter(self.declared.get, self.metrics):
            yield f"The metric {wording.metric_name(name)} is {self.declared[name].definition}."
        if "calibration_slope" in self.metrics:
            yield f"The calibration slope is that of {_slope(data)}."
        if any(b.data.predicts_classes and not b.data.predicts_risk for b in self.boards):
            yield "With over two classes, binary metrics are means of each class against the rest."
        elif any(self._record(name).reads == "calls" for name in self.metrics):
            yield self._threshold()
        if any(board.design.has_several_parts for board in self.boards):
            yield from self._pooling()

    def _record(self, name: str) -> Metric | StoredMetric:
        return self.declared.get(name) or self.records[name]

    def _is_pooled(self, name: str) -> bool:
        """Return whether a metric is computed on all folds' rows at once, and not fold by fold.

        In runs of warehouse format 1, only proportions were.
        """
        return bool(self._record(name).pooled if self._rules else self.records[name].trials)

    def _threshold(self) -> str:
        if not self.study.deciding:
            return "Risks above 0.5 were classified as positive, unless a config set a threshold."
        if self.study.stored_config.threshold == "default":
            return "Risks above 0.5 were classified as positive."
        return "Risks above the config's threshold were classified as positive."

    def _pooling(self) -> Iterator[str]:
        means = [name for name in self.metrics if not self._is_pooled(name)]
        if not means:
            yield "Metrics pool the predictions of all folds."
            return
        rest = ", and the other metrics pool all folds" if len(means) < len(self.metrics) else ""
        are = "are means" if means[1:] else "is a mean"
        yield f"{wording.capital(_names(means))} {are} over folds{rest}."
        if any(rule.weighs_parts for rule in self._rules.values()):
            yield "Sites and fixed folds are weighted by their size."
        if AVERAGE_PRECISION in means and any(b.adjusts_average_precision for b in self.boards):
            yield "Each fold's average precision was adjusted for chance, which small folds raise."

    def intervals(self) -> Iterator[str]:
        """Say how each confidence interval and test was made."""
        yield "Confidence intervals (CIs) are 95%."
        said = dict.fromkeys(s for board in self.boards for s in self._intervals_on(board))
        yield from sorted(said, key=lambda text: text.startswith(("Proportions", "Over groups")))
        if self.study.deciding and (board := self.study.panels[-1].board).contrasts:
            tests = sorted({row.test for row in read_contrasts(board)})
            if names := listed([wording.name_of_test(board, test) for test in tests]):
                yield f"Contrasts had two-sided tests ({names}), adjusted by Holm {CITE['holm']}."

    def _intervals_on(self, board: StoredBoard) -> Iterator[str]:
        used = {row.metric: row.method or "" for row in self.study.scores(board) if row.is_primary}
        metrics: dict[str, list[str]] = {}  # By method.
        for name in filter(used.get, self.metrics):
            metrics.setdefault(used[name].removesuffix("_wilson"), []).append(name)
        rule = self._rules.get((board.dataset, board.validation))
        where = wording.capital(board.design.setting)
        if rule and (some := metrics.get(rule.method)) and rule.method != "corrected_t":
            yield f"{where}, {self._widened(rule)}."
            how = f"from {rule.influence_samples} bootstrap samples"
            built_in = [self.records[name] for name in some if name not in self.declared]
            if exact := [record.name for record in built_in if record.influence]:
                rest = f", and otherwise {how}" if exact != some else ""
                how = f"analytic for {_names(exact)}{rest}"
            yield f"Influences are {how}."
            shape = f", in Wilson's form {CITE['wilson']} for proportions like the AUC"
            is_share = any(record.floor is not None for record in built_in)
            yield f"Intervals use the t distribution{shape if is_share else ''}."
            if rule.method == "patients" and has_fixed_scores(board):
                if rule.pools_scores:
                    yield "An existing risk score's AUC is from all tested rows at once."
                yield "An existing risk score's variance is not widened."
        if "corrected_t" in metrics:
            yield f"{where}, they are Nadeau and Bengio's corrected t intervals {CITE['nadeau']}."
        sources = {
            "delong": f"DeLong's method {CITE['delong']}",
            "sandwich": "analytic influences",
            "bootstrap": f"{rule.bootstrap_samples} bootstrap samples" if rule else "a bootstrap",
        }
        if parts := [
            f"{source} for {'the rest' if m == 'bootstrap' and some[2:] else _names(some)}"
            for m, source in sources.items()
            if (some := metrics.get(m))
        ]:
            times = f"t({rule.method_df})" if rule and rule.method_df else "1.96"
            yield f"{where}, they are ±{times} standard errors, from {'; '.join(parts)}."
        for method in (each for each in metrics if each.startswith("clopper_pearson")):
            which = f" ({_names(metrics[method])})" if len(metrics[method]) == 1 else ""
            widening = (rule.class_widening if rule else None) or 1
            widened = f", with the counts divided by {widening:.3g}" if widening > 1 else ""
            yield f"Proportions{which} have Clopper–Pearson intervals {CITE['clopper']}{widened}."
            if "grouped" in method:
                yield "Over groups, sites or weights, their counts allow for the design effect."
        if any(used.get(name, "").endswith("_wilson") for name in self.metrics):
            few = f"few {board.person}s or errors"
            yield f"With {few}, intervals include Wilson's {CITE['wilson']}."

    def _widened(self, rule: VarianceRule) -> str:
        """Say how the variance is widened where one fold's test rows train the other folds."""
        person = self.boards[0].person
        is_grouped = any(board.design.grouped for board in self.boards)
        unit = f"{person}'s or group" if is_grouped else person
        source = f"from each {unit}'s influence on the estimate {CITE['ledell']}"
        factor = f"{rule.widening:.4g}"
        if rule.method == "sites":
            variance = f"{1 + rule.widening:.4g} times that between sites plus {factor} times that"
            variance += f" {source}"
        else:
            variance = f"{source}, widened by a factor of {factor} as folds share training rows"
        return f"the variance is {variance}"

    def in_detail(self) -> Iterator[str]:
        """Yield the constants and the special cases of the confidence intervals."""
        person = self.boards[0].person
        if any(rule.method == "patients" for rule in self._rules.values()):
            yield (
                f"The factor on the {person}s' variance is 1.75 − 0.25 / repeats. For repeated "
                f"holdouts and the bootstrap, the repeats are the tests that a {person} gets on "
                f"average, and the excess over 1 shrinks with the share of {person}s tested. "
                f"Degrees of freedom are one less than the {person}s of the smallest stratum, and "
                "at most 200. The O/E ratio's interval is symmetric in its logarithm."
            )
            if any(board.data.predicts_values for board in self.boards):
                yield (
                    "The intervals of RMSE and MAE are on the log scale. The upper limit has no "
                    f"more degrees of freedom than the effective number of {person}s who carry the "
                    "errors' variance, minus one, and at least two."
                )
        has_classes = any(board.data.predicts_classes for board in self.boards)
        if has_classes and any((rule.class_widening or 1) > 1 for rule in self._rules.values()):
            yield (
                "Predicted classes also vary with the training rows. So proportions' counts are "
                "divided as stated, and the variance of F1 and similar metrics is multiplied by a "
                "further factor of up to 4/3, or 1.6 over sites."
            )
        if rule := next((r for r in self._rules.values() if r.kind == "bootstrap"), None):
            first = rule.max_influence_parts
            yield f"Under the bootstrap, influences are from the first {first} draws."
        if self._rules:
            yield (
                "Where a proportion amounts to fewer than five errors or successes, its interval "
                f"is no narrower than Wilson's for a few trials for each {person} of the smallest "
                "stratum."
            )
        yield "Differences are paired, and Holm's adjustment is within each family of comparisons."


def _slope(data: StoredDataset) -> str:
    """Name the regression whose slope is the calibration slope."""
    if data.predicts_values:
        return "observed on predicted"
    if not data.has_horizon:
        return "a logistic model on the risk's logit"
    cox = "a Cox model (pseudo-observations, if events share under 15 times)"
    model = "pseudo-observations" if data.has_competing_events else cox
    return f"{model} on the risk's complementary log-log"


def _names(metrics: list[str]) -> str:
    return listed([wording.metric_name(metric) for metric in metrics], len(metrics))
