"""Checks that several validations are of one model, and pools their scores."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from bench.errors import BenchError
from bench.metrics import LATER, metrics_of
from bench.report.validation.pooled_facts import Pooled
from bench.report.validation.summary import FILE_NAME, Summary, read_summary
from bench.results.pooling import HospitalScore, pool_scores

MAX_FILES = 200


def pool_files(given: Sequence[Path]) -> Pooled:
    """Pool validation.json files, or the folders that hold them, by random effects."""
    if len(given) > MAX_FILES:
        raise BenchError(f"{len(given):,} files are over the limit of {MAX_FILES}. Pool fewer.")
    paths = [path / FILE_NAME if path.is_dir() else path for path in given]
    summaries = [*map(read_summary, paths)]
    _check_alike(paths, summaries)
    named = dict(zip(_names(paths, summaries), summaries, strict=True))
    hospitals = {name: each for name, each in named.items() if not each.is_development_cohort}
    left_out = [name for name in named if name not in hospitals]
    if len(hospitals) < 2:
        why = " The model's own development cohort does not count." if left_out else ""
        raise BenchError(f"Pooling needs the {FILE_NAME} of two hospitals or more.{why}")
    scores = pool_scores(_poolable(list(hospitals.values())))
    return Pooled(hospitals, {score.metric: score for score in scores}, left_out)


def _check_alike(paths: list[Path], summaries: list[Summary]) -> None:
    seen: dict[object, Path] = {}
    for path, summary in zip(paths, summaries, strict=True):
        first = summaries[0]
        if summary.model != first.model:
            raise BenchError(
                f"{paths[0]} and {path} are of different models ({first.model[:12]} and "
                f"{summary.model[:12]}). Have every hospital validate the same file, not an "
                "updated or newly exported one."
            )
        if (own := [*summary.horizons.values()]) != (theirs := [*first.horizons.values()]):
            times = (", ".join(f"{time:g}" for time in each) for each in (theirs, own))
            raise BenchError(
                f"{paths[0]} and {path} have different horizons ({'; '.join(times)}). "
                "Have every hospital validate with the same --horizon."
            )
        key = summary.rows, summary.events, *(round(s.estimate, 9) for s in summary.scores.values())
        if key in seen:
            raise BenchError(
                f"{seen[key]} and {path} hold the same validation, which would count twice. "
                "Give each hospital once."
            )
        seen[key] = path


def _names(paths: list[Path], summaries: list[Summary]) -> list[str]:
    """Name each hospital as it named itself, or else by its file or that file's folder."""
    names = [
        summary.name or (path.resolve().parent.name if path.name == FILE_NAME else path.stem)
        for path, summary in zip(paths, summaries, strict=True)
    ]
    return [f"{name} ({k})" if names.count(name) > 1 else name for k, name in enumerate(names, 1)]


def _poolable(summaries: list[Summary]) -> Iterator[HospitalScore]:
    metrics = metrics_of(summaries[0].outcome)
    for summary in summaries:
        for name, score in summary.scores.items():
            if (metric := metrics.get(name.partition(LATER)[0])) is None:
                continue
            # A hospital withholds these where it has few errors, so the rest would be biased.
            if metric.reads != "calls" or all(name in each.scores for each in summaries):
                numbers = score.estimate, score.std_error, score.effective_size
                yield HospitalScore(name, metric.lowest, metric.highest, *numbers)
