"""The `hedgerow` command.

A subcommand is a line in COMMANDS and a module in commands/, imported only when it is chosen, that has:

    add_arguments(parser)
    run(arguments) -> dict       plain data, which --json prints
    blocks(result) -> lines and Grids, for people
"""

import argparse
import json
import os
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from importlib import import_module
from typing import Any, NoReturn

from .start_up import starting_quickly

COMMANDS = {
    "train": "fit a model, judge it, and promote it if it is no worse than the champion",
    "predict": "add a stored model's predictions to a table",
    "evaluate": "score a stored model on labelled rows",
    "compare": "cross-validate methods on data sets, and set them against C4.5",
    "models": "list the models in a store, or one model's history",
    "show": "describe a stored version",
    "export": "write a stored model as SQL, ONNX or Graphviz",
    "promote": "make a version champion, without the gate",
    "rollback": "bring back the previous champion",
    "clean": "remove old versions",
    "schedule": "retrain on a cron schedule, with Prefect's UI",
    "demo": "train on a small real table, then on a large generated one",
}
FAILED, MISUSED, INTERRUPTED = 1, 2, 130


class UsageError(Exception):
    pass


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message} (see {self.prog} --help)")


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv) or ["--help"]
    try:
        arguments = _parser(words[0]).parse_args(words)
        with _stopping_cleanly(), starting_quickly(), redirect_stdout(sys.stderr):
            result = arguments.command.run(arguments)
        _print(result, arguments)
    except SystemExit as finished:  # --help
        return int(finished.code or 0)
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return FAILED
    except KeyboardInterrupt:
        return _fail("interrupted", INTERRUPTED, "--json" in words)
    except UsageError as error:
        return _fail(str(error), MISUSED, "--json" in words)
    except Exception as error:
        from .failures import explain, flag_hint, trace

        if "--debug" in words:
            print(trace(error), file=sys.stderr)
        return _fail(explain(error) + flag_hint(error), FAILED, "--json" in words)
    return 0


def _parser(chosen: str) -> Parser:
    parser = Parser(prog="hedgerow", description="C4.5 trees, bagging and boosting, retrained safely.")
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND", title="commands")
    for name, purpose in COMMANDS.items():
        subparser = subparsers.add_parser(name, help=purpose, description=purpose, allow_abbrev=False)
        if name == chosen:
            command = import_module(f".commands.{name}", __package__)
            command.add_arguments(subparser)
            subparser.add_argument("--json", action="store_true", help="print one JSON object")
            subparser.add_argument("--debug", action="store_true", help="show where an error came from")
            subparser.set_defaults(command=command)
    return parser


def _print(result: dict[str, Any], arguments: argparse.Namespace) -> None:
    if arguments.json:
        print(json.dumps(result), flush=True)
    else:
        from .terminal import print_blocks

        print_blocks(arguments.command.blocks(result))


def _fail(message: str, code: int, as_json: bool) -> int:
    from .failures import one_line

    message = one_line(message)
    print(f"hedgerow: error: {message}", file=sys.stderr)
    if as_json:
        print(json.dumps({"status": "failed", "error": message}))
    return code


@contextmanager
def _stopping_cleanly() -> Iterator[None]:
    """SIGTERM unwinds as Ctrl-C does, so that a cluster or server that we started is closed."""
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous)
