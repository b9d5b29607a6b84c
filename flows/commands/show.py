"""`hedgerow show`"""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from typing import Any

from ...ensemble.errors import SettingsError
from ..summary import Block, Grid, listed, version_blocks
from ..versions import describe
from .options import add_model, add_store, registry_of


def add_arguments(parser: ArgumentParser) -> None:
    add_model(parser)
    parser.add_argument("--tree", action="store_true", help="print a c45 model's tree, as J48 does")
    add_store(parser)


def run(arguments: Namespace) -> dict[str, Any]:
    registry = registry_of(arguments)
    version = describe(registry, *arguments.model)
    if arguments.tree:
        model = registry.load(version["name"], version["version"])
        if not hasattr(model, "to_text"):
            raise SettingsError(
                f"--tree prints a single tree, from --method c45, not a {type(model).__name__}"
            )
        version["tree"] = model.to_text()
    return version


def blocks(version: dict[str, Any]) -> Iterator[Block]:
    if "tree" in version:
        yield version["tree"]
        return
    yield from version_blocks(version)
    lineage = [("created", version["created"]), ("digest", version["digest"])]
    if "data" in version:
        lineage += [
            ("data", listed([file["url"] for file in version["data"]["files"]])),
            ("parameters", ", ".join(f"{name}={value!r}" for name, value in version["parameters"].items())),
            ("flow run", (version["flow_run"] or {}).get("name", "none")),
        ]
    yield Grid(("status", version["status"]), lineage)
