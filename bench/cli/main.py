"""The `bench` command. A command's module is imported only when that command is given."""

import atexit
import errno
import gc
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from io import TextIOWrapper

from bench.cli.arguments import ArgumentParser
from bench.errors import BenchError, suggest

# Each is a module of `bench.cli.commands` with `configure(parser)` and `execute(args) -> int`.
COMMANDS = {
    "samplesize": "count the patients that a study needs, before there are data",
    "init": "write a starter suite for your data file",
    "check": "validate a suite and its data, and count the fits to do",
    "fetch": "download the data of suites, from their addresses or from OpenML",
    "splits": "write each fold's test rows, for predictions from other software",
    "run": "compute what is missing, and print the leaderboard",
    "runs": "list past runs, or delete one",
    "leaderboard": "show the leaderboard of a past run, or of several together",
    "compare": "test whether one config is better than another",
    "diff": "show what differs between two runs",
    "merge": "add the runs of another warehouse to this one",
    "explain": "show a config's importances, or one patient's explanation",
    "sql": "query the warehouse, read-only",
    "report": "write a manuscript, with its supplement, tables and figures",
    "export": "refit a config on all rows, and save it as joblib or JSON",
    "predict": "score a new file with an exported model",
    "calculator": "write a portable model as one web page that works offline",
    "validate": "test an exported model on a cohort with outcomes, and update it",
    "pool": "pool several hospitals' validations of one model",
}
INTERRUPTED = 130


def main(argv: Sequence[str] | None = None) -> int:
    atexit.register(gc.freeze)  # The last garbage collection takes a tenth of a short command.
    gc.set_threshold(200_000)  # Imports make many objects, and little garbage.
    words = list(sys.argv[1:] if argv is None else argv)
    if isinstance(sys.stdout, TextIOWrapper):  # A file or pipe gets the same bytes on any system.
        encoding = None if sys.stdout.isatty() else "utf-8"
        sys.stdout.reconfigure(encoding=encoding, errors="backslashreplace", newline="\n")
    try:
        status = _dispatch(words)
        sys.stdout.flush()
        return status
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        return INTERRUPTED
    except (BenchError, OSError) as error:
        if _is_closed_pipe(error):
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return 0
        from bench.report.document.text import printable

        lines = [printable(line) for line in str(error).split("\n")]
        print("error:", "\n".join(lines), file=sys.stderr)
        return error.exit_status if isinstance(error, BenchError) else 1


def _is_closed_pipe(error: Exception) -> bool:
    """Return whether the output's pipe was closed. Windows reports that as an invalid argument."""
    if os.name == "nt" and isinstance(error, OSError) and error.errno == errno.EINVAL:
        return error.filename is None
    return isinstance(error, BrokenPipeError)


def _dispatch(words: list[str]) -> int:
    parser = ArgumentParser(
        prog="bench", description="Compare prediction models on clinical tables, without leaks."
    )
    parser.add_argument("--version", action="store_true", help="show the version")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND")
    if words and not words[0].startswith("-") and words[0] not in COMMANDS:
        raise BenchError(f'no command "{words[0]}". {suggest(words[0], COMMANDS)}')
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary)
        if words[:1] == [name]:
            module = import_module(f"bench.cli.commands.{name}")
            module.configure(command)
            command.set_defaults(execute=module.execute)
    args = parser.parse_args(words)
    if "execute" in args:
        return int(args.execute(args))
    if args.version:
        from importlib.metadata import version

        print("foldbench", version("foldbench"))
    else:
        parser.print_help()
    return 0
