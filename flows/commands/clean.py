"""`hedgerow clean`"""

from argparse import ArgumentParser, Namespace
from typing import Any

from ...ensemble.errors import SettingsError
from ..summary import listed
from .options import add_store, registry_of


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME")
    parser.add_argument(
        "--keep",
        type=int,
        default=10,
        metavar="N",
        help="the newest versions to keep, besides the champion and its rollback target (default: 10)",
    )
    parser.add_argument("--checkpoints", action="store_true", help="also drop unfinished runs' checkpoints")
    parser.add_argument("--dry-run", action="store_true", help="only say what would be removed")
    add_store(parser)


def run(arguments: Namespace) -> dict[str, Any]:
    registry, name = registry_of(arguments), arguments.name
    if arguments.keep < 0:
        raise SettingsError("--keep cannot be negative")
    if arguments.checkpoints and not arguments.dry_run:
        registry.drop_checkpoints(name)
    registry.require(name)
    removed = (registry.expendable if arguments.dry_run else registry.clean)(name, arguments.keep)
    return {"name": name, "removed": removed, "dry_run": arguments.dry_run}


def blocks(result: dict[str, Any]) -> list[str]:
    if not result["removed"]:
        return [f"No version of {result['name']} is old enough to remove."]
    verb = "Would remove" if result["dry_run"] else "Removed"
    return [f"{verb} these versions of {result['name']}: {listed([str(v) for v in result['removed']])}."]
