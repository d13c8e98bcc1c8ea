"""The Methods section of an external validation."""

from collections.abc import Iterator

from bench.report.context import SectionContext
from bench.report.document.blocks import Block, paragraph, section
from bench.report.literature import CITE
from bench.report.naming.grammar import series, spelled
from bench.report.validation import facts
from bench.report.validation.facts import Findings
from bench.report.validation.summary import TOLERANCE
from bench.results.board import StoredBoard
from bench.results.subgroups import count_subgroups

_MAX_PREDICTORS = 15
_UPDATES = {
    "binary": "logistic regression on the log odds of the predicted risk",
    "multiclass": "multinomial regression on the logarithms of the predicted probabilities",
    "time_to_event": "{} regression on the complementary log-log of the predicted risk, with "
    "follow-up cut at the longest horizon",
    "continuous": "linear regression on the predicted value",
}
_CALIBRATION = {
    "multiclass": "the slope",
    "continuous": "the slope, or in the mean relative to the RMSE",
}


def methods(findings: Findings, context: SectionContext) -> Iterator[Block]:
    board = context.board
    yield from section(3, "The model", [paragraph(*_model(findings, context))])
    yield from section(3, "Statistical analysis", [paragraph(*_analysis(findings, board))])
    if len(findings.summary.updates) > 1:
        yield from section(3, "Updating the model", [paragraph(*_updating(findings, board))])


def _model(findings: Findings, context: SectionContext) -> Iterator[str]:
    summary, developed = findings.summary, findings.developed
    predictors = [context.names.feature(row.predictor) for row in findings.predictors]
    later = [*summary.horizons][1:]
    yield (
        f"The model (identifier {summary.model[:12]}) predicts {summary.predicted}"
        f"{f', and the risk by {series(later, 9)},' if later else ''} from "
        f"{spelled(len(predictors), 'predictor')}: {series(predictors, _MAX_PREDICTORS)}."
    )
    if developed and developed.updates:
        updates = series([facts.method_name(summary, method) for method in developed.updates])
        yield f"It had been updated before with {updates}, most recently in {developed.size}."
    elif developed:
        yield f"It had been developed in {developed.size}."
    if developed and developed.scores:
        yield f"The performance that was reported for it came from {developed.design}."
    yield "We applied it unchanged to every eligible patient with a known outcome."
    yield "Missing predictor values were handled by the model itself, as it was developed to do."


def _analysis(findings: Findings, board: StoredBoard) -> Iterator[str]:
    data, have = board.data, findings.summary.scores
    yield "The whole cohort served as one test set."
    if data.predicts_values:
        yield (
            "We assessed the predictions by R², the root mean squared error (RMSE), the mean "
            "absolute error (MAE), the mean error (observed minus predicted) and the slope of the "
            "observed on the predicted values."
        )
    else:
        concordance = f", Harrell's C {CITE['harrell']} and Uno's C {CITE['uno']}"
        yield (
            "We assessed discrimination by the area under the ROC curve (AUC)"
            f"{concordance if data.has_horizon else ''}, and overall accuracy by the Brier score."
        )
        line = "slope" if data.has_horizon else "intercept and slope"
        of_risk = f"the ratio of observed to expected events (O/E), the calibration {line}, "
        yield (
            f"We assessed calibration by {of_risk if data.predicts_risk else ''}a smoothed "
            f"calibration curve and the integrated calibration index (ICI) {CITE['austin']}."
        )
    if data.predicts_risk:
        yield f"Decision curves show the net benefit {CITE['vickers']}."
    elif data.predicts_classes:
        yield "Measures for two classes are means of each class against the rest."
    if data.has_horizon:
        yield (
            "Measures at a horizon used inverse probability of censoring weights "
            f"{CITE['blanche']}, from the Kaplan–Meier curve of censoring in this cohort."
        )
    if data.has_competing_events:
        yield f"Patients with a competing event counted as controls {CITE['wolbers']}."
    yield from _intervals(board, "sensitivity" in have)
    if count_subgroups(board):
        yield "We repeated the analysis in subgroups, without adjusting for multiple comparisons."
    yield f"We used foldbench {findings.summary.version}."


def _intervals(board: StoredBoard, has_proportions: bool) -> Iterator[str]:
    used = {(row.method or "").partition("_")[0] for row in board.scores([board.ranked[0].config])}
    sources = {
        "delong": f"DeLong's method for the AUC {CITE['delong']}",
        "clopper": f"Clopper and Pearson's for proportions {CITE['clopper']}"
        if has_proportions
        else "",
        "sandwich": "sandwich variances",
        "bootstrap": "the bootstrap",
    }
    used -= set() if has_proportions else {"clopper"}
    named = [text for method, text in sources.items() if method in used]
    yield f"The 95% confidence intervals (CIs) came from {series(named)}."
    if board.has_visits:
        yield "They allow for several rows of one patient."


def _updating(findings: Findings, board: StoredBoard) -> Iterator[str]:
    summary = findings.summary
    names = [facts.method_name(summary, method) for method in summary.updates if method != "none"]
    count = spelled(len(names), "update")
    yield f"We compared the model as it is with {count}: {'; '.join(names)}."
    if {"intercept", "slope"} & summary.updates.keys():
        hazard = "Fine–Gray" if board.data.has_competing_events else "Cox"
        method = _UPDATES[summary.outcome].format(hazard)
        yield f"The new coefficients were maximum likelihood estimates, from {method}."
    if "refit" in summary.updates:
        yield "The refit kept the predictors and hyperparameters, and estimated all else again."
    metric = facts.metric_title(summary, facts.MAIN[summary.outcome][-1], with_horizon=True)
    yield (
        f"All were assessed by {spelled(findings.folds)}-fold cross-validation on the same folds "
        f"(seed {board.run.seed}), so no update was tested on the patients it was estimated from."
    )
    judged = _CALIBRATION.get(summary.outcome, "the O/E ratio or the slope")
    yield (
        f"We recommended the simplest option whose {metric} was not significantly worse than the "
        f"best, by Hsu's method {CITE['hsu']}, and that left no clear miscalibration: a "
        f"significant error of over {TOLERANCE:.0%} in {judged}."
    )
