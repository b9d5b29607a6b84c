"""A table that keeps what it has parsed, for a run that passes over it several times."""

import threading
import uuid
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from .partition import Partition, with_plain_strings
from .shelf import Shelf
from .source import TableSource

_PAUSE_SECONDS = 0.005  # A caller that is done at once should not have to wait for a partition.


def remembering(table: TableSource, here: bool = True) -> TableSource:
    """Partitions that do not fit the shelf are parsed each time. Without `here`, only workers keep any."""
    shelf = Shelf(uuid.uuid4().hex, None if here else 0)
    partitions = (_Remembering(p.piece, p.types, shelf, i) for i, p in enumerate(table.partitions))
    return replace(table, partitions=tuple(partitions), shelf=shelf)


@contextmanager
def reading_ahead(table: TableSource) -> Iterator[None]:
    """While the caller keeps one core busy, another parses. Errors recur when the rows are wanted."""
    is_over = threading.Event()

    def parse(shelf: Shelf) -> None:
        for number, partition in enumerate(table.partitions):
            if is_over.wait(_PAUSE_SECONDS) or len(shelf.parsed) < number:
                return
            partition.typed_columns()

    is_split = len(table.partitions) > len(table.files)  # A file that is not may take minutes.
    with ThreadPoolExecutor(1, "hedgerow-ahead") as pool:
        if is_split and table.shelf and table.shelf.memory != 0:
            pool.submit(parse, table.shelf)
        try:
            yield
        finally:
            is_over.set()


@dataclass(frozen=True)
class _Remembering(Partition):
    shelf: Shelf
    number: int

    def head(self, n_rows: int) -> pd.DataFrame:
        if self.shelf.memory == 0:
            return super().head(n_rows)
        return with_plain_strings(self.read_compact().head(n_rows))  # The rest will be wanted here too.

    def typed_columns(self) -> dict[str, Any]:
        if not (columns := self.shelf.parsed.get(self.number)):
            self.shelf.offer(self.number, columns := super().typed_columns())
        return columns
