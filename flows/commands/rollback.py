"""`hedgerow rollback`"""

from argparse import ArgumentParser, Namespace
from typing import Any

from . import promote
from .options import add_store, registry_of

blocks = promote.blocks


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME")
    parser.add_argument("--reason", default="rolled back by hand", help="a note for the history")
    add_store(parser)


def run(arguments: Namespace) -> dict[str, Any]:
    return {
        "name": arguments.name,
        "champion": registry_of(arguments).rollback(arguments.name, arguments.reason),
    }
