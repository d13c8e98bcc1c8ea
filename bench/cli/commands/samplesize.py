"""`bench samplesize`: calculate how many patients a study needs, before it has any data."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from math import ceil

from bench.cli.prose import print_items
from bench.errors import BenchError, counted
from bench.report.document.tables import Numeral, Tabular
from bench.sample_size import CRITERIA, SampleSize, for_classes, for_continuous, for_time_to_event

_OUTCOMES = (
    "describe one outcome: --prevalence for classes, --rate, --horizon and --follow-up for a "
    "time to event, or --mean and --sd for a continuous one. Only classes take --auc."
)


def configure(parser: ArgumentParser) -> None:
    positive = _within(1e-9, 1e12)
    parser.add_argument(
        "--parameters", type=_within(1, 10**6, int), required=True, metavar="P",
        help="candidate coefficients, without the intercept",
    )  # fmt: skip
    fit = parser.add_mutually_exclusive_group()
    fit.add_argument("--auc", type=_within(0.501, 0.999), metavar="A", help="the expected AUC")
    fit.add_argument(
        "--r2", type=_within(1e-6, 0.999), metavar="R",
        help="the expected Cox-Snell R2 (default: 15%% of the most possible)",
    )  # fmt: skip
    parser.add_argument_group("classes").add_argument(
        "--prevalence", type=_within(1e-6, 0.999999), nargs="+", metavar="F",
        help="the share with the outcome, or that of each class",
    )  # fmt: skip
    timed = parser.add_argument_group("time to event").add_argument
    timed("--rate", type=positive, help="events for each patient and unit of time")
    timed("--horizon", type=positive, metavar="T", help="the time by which risks are predicted")
    timed("--follow-up", type=positive, metavar="T", help="the mean follow-up")
    measured = parser.add_argument_group("continuous").add_argument
    measured("--mean", type=_within(-1e12, 1e12), help="the outcome's mean")
    measured("--sd", type=positive, help="its standard deviation")


def execute(args: Namespace) -> int:
    size, events = _size(args)
    rows = [[CRITERIA[name], Numeral(f"{n:,}")] for name, n in size.criteria.items()]
    expected = f", with about {counted(ceil(events * size.required), 'event')}" if events else ""
    answer = f"At least {counted(size.required, 'patient')}{expected}."
    basis = f"For {counted(size.parameters, 'parameter')} and R² {size.r2:.3g}, {size.assumption}."
    print_items([[answer, basis], Tabular(["Riley's criterion", "patients"], rows)], "table")
    return 0


def _size(args: Namespace) -> tuple[SampleSize, float]:
    """Return the required sample size, and the expected share of patients with an event, or 0."""
    outcome = ("prevalence", "auc", "rate", "horizon", "follow_up", "mean", "sd")
    given = {name for name in outcome if getattr(args, name) is not None}
    if given - {"auc"} == {"prevalence"}:
        shares = args.prevalence if args.prevalence[1:] else [f := args.prevalence[0], 1 - f]
        if abs(sum(shares) - 1) > 0.011:
            raise BenchError(f"--prevalence: the shares add up to {sum(shares):g}, and not to 1.")
        shares = [share / sum(shares) for share in shares]
        size = for_classes(args.parameters, shares, args.auc, args.r2)
        return size, shares[0] if len(shares) == 2 else 0
    if given == {"rate", "horizon", "follow_up"}:
        size = for_time_to_event(args.parameters, args.rate, args.horizon, args.follow_up, args.r2)
        return size, args.rate * args.follow_up
    if given == {"mean", "sd"}:
        return for_continuous(args.parameters, args.mean, args.sd, args.r2), 0
    raise BenchError(_OUTCOMES)


def _within(low: float, high: float, kind: type[float] = float) -> Callable[[str], float]:
    def number(text: str) -> float:
        if not low <= (value := kind(text)) <= high:
            raise ArgumentTypeError(f"needs a number from {low:g} to {high:g}, not {text}")
        return value

    return number
