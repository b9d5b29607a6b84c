"""The table and the cluster that settings ask for."""

import hashlib
import math
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import fields
from typing import Any

from ..ensemble.errors import DataError
from ..ensemble.schema import no_such_column
from ..tasks.filesystem import open_url
from ..tasks.reading import ReadOptions, SourceFile, TableSource, open_table
from .settings import ClusterSettings, Settings, refuse_unknown


def open_data(
    urls: Sequence[str], settings: Settings, types: Mapping[str, str] | None = None, schema: Any = None
) -> TableSource:
    """Columns are read by the given types, or by a model's schema."""
    refuse_unknown(settings.read, {field.name for field in fields(ReadOptions)} - {"column_types"}, "read.")
    return open_table(list(urls), ReadOptions(**settings.read, column_types=types or {}), schema=schema)


def require_columns(table: TableSource, columns: Iterable[str | None]) -> None:
    for column in columns:
        if column is not None and column not in table.columns:
            raise DataError(no_such_column(column, table.columns))


def pin_files(table: TableSource) -> list[dict[str, Any]]:
    """Each file with a mark of its content, so that an export that was merely written again is no news."""
    return [
        {"url": file.url, "size": file.size, "modified": file.modified, "content": _content_mark(file)}
        for file in table.files
    ]


def _content_mark(file: SourceFile) -> str:
    if file.is_remote and file.modified:
        mark = file.version  # an object store's ETag
    else:
        files, path = open_url(file.url)
        stream: Any
        with files.open(path, "rb") as stream:
            mark = hashlib.file_digest(stream, "sha256").hexdigest()
    return "/".join([*map("=".join, file.folder_values), mark])


def wants_cluster(table: TableSource, settings: ClusterSettings, worthwhile_bytes: float = math.inf) -> bool:
    """Otherwise the work stays on this process's threads, which is quickest."""
    is_large = sum(file.size for file in table.files) >= worthwhile_bytes
    return settings.workers != 0 and (is_large or bool(settings.model_dump(exclude_defaults=True)))


def cluster_for(
    table: TableSource, settings: ClusterSettings, worthwhile_bytes: float = math.inf
) -> AbstractContextManager:
    """Gives a Dask client, or None."""
    if not wants_cluster(table, settings, worthwhile_bytes):
        return nullcontext()
    from ..tasks.cluster.connect import open_cluster

    return open_cluster(**settings.model_dump(exclude_defaults=True))
