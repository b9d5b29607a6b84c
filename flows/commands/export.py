"""`hedgerow export`"""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from typing import Any

from ...ensemble.errors import SettingsError
from ..summary import Block
from .options import add_model, add_store, registry_of

FORMAT_OPTIONS = {"sql": ("table", "dialect", "column"), "onnx": (), "dot": ("tree",)}


def add_arguments(parser: ArgumentParser) -> None:
    add_model(parser)
    parser.add_argument("--format", required=True, choices=FORMAT_OPTIONS)
    parser.add_argument("--out", required=True, metavar="FILE", help="a path or s3:// URL")
    parser.add_argument("--table", metavar="NAME", help="sql: the table to read, as NAME or SCHEMA.NAME")
    parser.add_argument("--dialect", choices=("duckdb", "sqlite"), help="sql: the database (default: duckdb)")
    parser.add_argument("--column", metavar="NAME", help="sql: the column to add (default: prediction)")
    parser.add_argument("--tree", type=int, metavar="N", help="dot: draw only this tree, counting from 1")
    add_store(parser)


def run(arguments: Namespace) -> dict[str, Any]:
    from ...ensemble import export
    from ...tasks.filesystem import redact, write_whole

    given = {
        option: value
        for options in FORMAT_OPTIONS.values()
        for option in options
        if (value := getattr(arguments, option)) is not None
    }
    if misplaced := sorted(given.keys() - FORMAT_OPTIONS[arguments.format]):
        raise SettingsError(f"--{misplaced[0]} does not apply to --format {arguments.format}")
    if arguments.format == "sql" and "table" not in given:
        raise SettingsError("name the table that the query reads with --table")
    registry, (name, version) = registry_of(arguments), arguments.model
    version = registry.resolve(name, version)
    model = registry.load(name, version)
    if arguments.format == "sql":
        content = export.to_sql(model, **given).encode()
    else:
        content = (
            export.to_onnx(model) if arguments.format == "onnx" else export.to_dot(model, **given).encode()
        )
    write_whole(arguments.out, content)
    return {
        "name": name,
        "version": version,
        "format": arguments.format,
        "out": redact(arguments.out),
        "bytes": len(content),
    }


def blocks(result: dict[str, Any]) -> Iterator[Block]:
    yield "Wrote {name}, version {version}, to {out} ({bytes:,} bytes).".format_map(result)
