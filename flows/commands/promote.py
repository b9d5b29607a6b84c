"""`hedgerow promote`"""

from argparse import ArgumentParser, Namespace
from typing import Any

from ...ensemble.errors import SettingsError
from .options import add_model, add_store, registry_of


def add_arguments(parser: ArgumentParser) -> None:
    add_model(parser, "NAME@VERSION", "the version to serve")
    parser.add_argument("--reason", default="promoted by hand", help="a note for the history")
    add_store(parser)


def run(arguments: Namespace) -> dict[str, Any]:
    name, version = arguments.model
    if version is None:
        raise SettingsError(f"say which version to promote, as in {name}@3")
    registry_of(arguments).promote(name, version, arguments.reason)
    return {"name": name, "champion": version}


def blocks(result: dict[str, Any]) -> list[str]:
    return [f"Version {result['champion']} is the champion of {result['name']}."]
