"""`hedgerow models`"""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from ...tasks.store import History, Registry
from ..summary import Block, Grid, figure
from .options import add_store, registry_of


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("name", nargs="?", metavar="NAME", help="show this model's versions and history")
    add_store(parser)


def run(arguments: Namespace) -> dict[str, Any]:
    registry, name = registry_of(arguments), arguments.name
    if name is None:
        return {"store": registry.url(), "models": [_overview(registry, name) for name in registry.names()]}
    versions, history = registry.require(name), registry.history(name)
    return {
        "name": name,
        "champion": history.champion,
        "versions": [_facts(registry, name, version, history) for version in versions],
        "history": [asdict(entry) for entry in history.entries],
    }


def blocks(result: dict[str, Any]) -> Iterator[Block]:
    if "history" in result:
        rows = [(str(facts["version"]), facts["status"], *_cells(facts)) for facts in result["versions"]]
        yield Grid(("version", "status", *_HEADER), rows)
        rows = [(_minute(e["time"]), str(e["version"]), e["action"], e["reason"]) for e in result["history"]]
        yield Grid(("time (UTC)", "version", "action", "reason"), rows)
    elif result["models"]:
        rows = [
            (m["name"], str(m["versions"]), str(m["champion"] or "-"), *_cells(m)) for m in result["models"]
        ]
        yield Grid(("name", "versions", "champion", *_HEADER), rows)
    else:
        yield f"There are no models in {result['store']}"


_HEADER = ("method", "rows", "error", "trained (UTC)")


def _overview(registry: Registry, name: str) -> dict[str, Any]:
    history = registry.history(name)
    facts = _facts(registry, name, history.champion, history) if history.champion else {}
    return {"name": name, "champion": history.champion, "versions": len(registry.versions(name)), **facts}


def _facts(registry: Registry, name: str, version: int, history: History) -> dict[str, Any]:
    manifest = registry.manifest(name, version)
    facts = {key: manifest[key] for key in ("version", "digest", "created")}
    if "metrics" in manifest:
        error = manifest["metrics"]["scores"]["error"]["value"]
        facts |= {"method": manifest["method"], "rows": manifest["profile"]["rows"], "error": error}
    return facts | {"status": history.status(version)}


def _cells(facts: dict[str, Any]) -> tuple[str, ...]:
    created = _minute(facts.get("created", "-"))
    if "method" not in facts:
        return "-", "-", "-", created
    return facts["method"], f"{facts['rows']:,}", figure("error", facts["error"]), created


def _minute(time: str) -> str:
    return time[:16].replace("T", " ")
