"""`hedgerow show`"""

import os
import webbrowser
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..report import stored_report
from ..summary import Block, Grid, listed, version_blocks
from ..versions import describe
from .options import add_model, add_store, registry_of


def add_arguments(parser: ArgumentParser) -> None:
    add_model(parser)
    view = parser.add_mutually_exclusive_group()
    view.add_argument("--tree", action="store_true", help="print the trees; a C4.5 tree as J48 does")
    view.add_argument("--rules", action="store_true", help="print a C4.5 tree as simplified rules")
    view.add_argument(
        "--report",
        nargs="?",
        const="",
        metavar="FILE",
        help="save the HTML report (default: NAME-VERSION.html), and on a terminal open it",
    )
    add_store(parser)


def run(arguments: Namespace) -> dict[str, Any]:
    registry = registry_of(arguments)
    version = describe(registry, *arguments.model)
    if arguments.tree:
        from ...ensemble.explain import trees_text

        version["text"] = trees_text(registry.load(version["name"], version["version"]))
    elif arguments.rules:
        from ..assessment import ruleset

        version["text"] = ruleset(registry, version).to_text()
    elif arguments.report is not None:
        path = os.path.abspath(arguments.report or "{name}-{version}.html".format_map(version))
        stored_report(registry, version["name"], version["version"]).save(path)
        version |= {"report": path, "text": f"The report is in {path}"}
        if os.isatty(1) and not arguments.json:
            webbrowser.open(Path(path).as_uri())
    return version


def blocks(version: dict[str, Any]) -> Iterator[Block]:
    if "text" in version:
        yield version["text"]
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
