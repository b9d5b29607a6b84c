"""`hedgerow evaluate`"""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from typing import Any

from ..summary import Block, drift_line, metric_blocks
from .options import add_data_options, add_model, add_store, settings_of


def add_arguments(parser: ArgumentParser) -> None:
    add_model(parser)
    parser.add_argument("data", nargs="+", metavar="DATA", help="labelled rows")
    parser.add_argument(
        "--rows",
        choices=("all", "unseen"),
        help="unseen: only rows that the model cannot have learned from (the default on its training files)",
    )
    add_store(parser)
    add_data_options(parser)


def run(arguments: Namespace) -> dict[str, Any]:
    from ..assessment import assess

    name, version = arguments.model
    return assess(settings_of(arguments, name=name, data=arguments.data), version, arguments.rows)


def blocks(result: dict[str, Any]) -> Iterator[Block]:
    rows = f"{result['metrics']['rows']:,} rows"
    which = f"all {rows}" if result["rows"] == "all" else f"{rows} that it did not learn from"
    yield f"{result['name']}, version {result['version']}, on {which}:"
    yield from metric_blocks(result["metrics"])
    yield drift_line(result["drift"])
