"""Each of several data sets, with its size and its best method."""

from collections import Counter
from collections.abc import Iterator

from bench.report import ranking, wording
from bench.report.across.ranking import paper_noun
from bench.report.document.blocks import Detail, Listing, cited
from bench.report.manuscript.subject import SETTINGS
from bench.report.naming import numbers
from bench.report.naming.grammar import opening, series
from bench.report.naming.models import model_names
from bench.report.rows import Columns, Row, cell, values
from bench.report.study import Study
from bench.results.board import BASELINE, StoredBoard

MAX_STATED = 3  # More results are left to the table.
_OF_THE_WINNER = ("config", "corrected_estimate", "corrected_low", "corrected_high")


def named(datasets: list[str]) -> str:
    """Name data sets inside a sentence. The quotes make a name of a word such as "default"."""
    names = series([f"“{name}”" for name in datasets], MAX_STATED)
    return f"the data set{'s' if datasets[1:] else ''} {names}"


def is_corrected(board: StoredBoard) -> bool:
    """Return whether the winner was picked by its test score, which was therefore corrected."""
    winner = board.winner
    if not winner or winner.is_primary_model or winner.preselected:
        return False
    return winner.candidates > 1 and winner.corrected_estimate is not None


def _subject(study: Study) -> str:
    """Name what has its score shown for each data set, as in "best pipeline"."""
    models = model_names(study.boards[0])
    winners = [board.winner for board in study.boards if board.winner]
    if len(models.configs) == 1:
        return paper_noun(models)
    which = "primary" if winners and all(each.is_primary_model for each in winners) else "best"
    return f"{which} {paper_noun(models)}"


def datasets_table(study: Study) -> Listing:
    boards, models = study.boards, model_names(study.boards[0])
    reads_threshold = boards[0].metrics[study.run.metric].reads == "calls"
    rows = [
        Row(
            board=board.name,
            outcome=board.data.target_label,
            credit=board.data.credit,
            rows=board.data.n_development,
            features=board.data.n_features,
            smallest_class=_smallest_share(board),
            **{name: getattr(board.winner, name, None) for name in _OF_THE_WINNER},
            source=board.data.source,
            sha256=board.data.sha256,
        )
        for board in boards
    ]
    has_classes = any(values(rows, "smallest_class"))
    smallest = "Minority class" if all(b.data.predicts_risk for b in boards) else "Smallest class"
    subject, noun = _subject(study), paper_noun(models)
    columns: Columns = {
        "Data set": cell("board"),
        **({"Outcome": cell("outcome")} if all(values(rows, "outcome")) else {}),
        **({"Source": cell("credit")} if len({*values(rows, "credit")}) > 1 else {}),
        "Observations": cell("rows", wording.count),
        "Predictors": cell("features", wording.count),
        **({smallest: cell("smallest_class", wording.percent)} if has_classes else {}),
        opening(subject): lambda row: (
            row.config and models.heading(row.config, threshold=reads_threshold)
        ),
        ranking.estimate_heading(boards[0], study.run.metric): lambda row: wording.estimate(
            row.corrected_estimate, row.corrected_low, row.corrected_high
        ),
    }
    metric = numbers.metric(study.run.metric, is_clinical=False)
    caption = f"Characteristics of the data sets, and the {metric} of the {subject} on each."
    notes = []
    if any(map(is_corrected, boards)):
        where = "" if all(map(is_corrected, boards)) else " wherever test scores selected it"
        notes.append(
            f"The {metric} is corrected for the optimism of selecting the best {noun}{where}, so "
            "it can be worse than the uncorrected scores in other tables."
        )
    if subject.startswith("best") and any(board.primary for board in boards):
        notes.append(f"The primary {noun} is shown instead wherever it has a score.")
    return Listing("datasets", caption, rows, columns, rows, note=" ".join(notes))


def _smallest_share(board: StoredBoard) -> float | None:
    counts = board.data.class_counts
    return min(counts) / sum(counts) if board.data.predicts_classes else None


def each_dataset(study: Study, table: Listing | None = None) -> Iterator[str]:
    """State the range of the best scores, or each of them if there are few."""
    models, metric = model_names(study.boards[0]), study.run.metric
    see = cited([table] if table else [])
    found = [
        (board, winner, winner.corrected_estimate or winner.estimate)
        for board in study.boards
        if (winner := board.winner) and not board.leaky and winner.config != BASELINE
    ]
    if not found:
        yield f"No model could be evaluated{see}."
        return
    subject, are_corrected = _subject(study), all(is_corrected(board) for board, _, _ in found)
    start = "After correction for selection, the" if are_corrected else "The"
    start += f" {numbers.metric(metric, is_clinical=False)} of the {subject}"
    if len(found) == 1:
        [(board, winner, score)] = found
        value = numbers.with_ci(score, winner.corrected_low, winner.corrected_high)
        yield f"{start} was {value} on {named([board.dataset])}{see}."
        return
    (low, _, least), *_, (high, _, most) = sorted(found, key=lambda each: each[2])
    yield (
        f"{start} ranged from {numbers.number(least)} on {named([low.dataset])} to "
        f"{numbers.number(most)} on “{high.dataset}”{see}."
    )
    if len(found) <= MAX_STATED:
        for board, winner, score in found:
            value = numbers.with_ci(score, winner.corrected_low, winner.corrected_high)
            said = f"{models(winner.config)} had {numbers.a_metric(metric, False)} of {value}"
            where = f" {SETTINGS[board.design.kind]}" if board.has_siblings else ""
            yield Detail(f"On {named([board.dataset])}, {said}{where}.")
    elif subject.startswith("best"):
        design = found[0][0].validation
        winners = [models(w.config) for board, w, _ in found if board.validation == design]
        where = f" {found[0][0].design.setting}" if len(winners) < len(found) else ""
        yield Detail(_most_often(winners, where))


def _most_often(winners: list[str], where: str) -> str:
    """Name the most frequent winner and the runner-up, unless too many share either place."""
    places: dict[int, list[str]] = {}
    for name, count in Counter(winners).most_common():
        places.setdefault(count, []).append(name)
    (most, first), *others = places.items()
    if most == 1 or len(first) > MAX_STATED:
        return ""
    said = f"{series(first)} {'each ' if first[1:] else ''}performed best{where}"
    said += f" on {most} of {len(winners)} data sets"
    for count, second in others[:1]:
        if len(second) == 1 or (count > 1 and len(second) <= MAX_STATED):
            said += f", followed by {series(second)} on {count}{' each' if second[1:] else ''}"
    return opening(f"{said}.")
