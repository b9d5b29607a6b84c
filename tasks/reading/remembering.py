"""A table that keeps what it has parsed, for a process that passes over it several times."""

import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

import pyarrow as pa

from .partition import Partition
from .source import TableSource

_ALWAYS_FITS = 2**28
_SHARE_OF_MEMORY = 1 / 8  # Training needs the rest.
_PAUSE_SECONDS = 0.005  # A caller that is done at once should not have to wait for a partition.


def remembering(table: TableSource) -> TableSource:
    """Partitions beyond the budget are parsed each time. It is for one process: do not send it to workers."""
    budget = _Budget()
    return replace(table, partitions=tuple(_Remembering(p.piece, p.types, budget) for p in table.partitions))


@contextmanager
def reading_ahead(table: TableSource) -> Iterator[None]:
    """While the caller keeps one core busy, another parses. Errors recur when the rows are wanted."""
    is_over = threading.Event()

    def parse() -> None:
        for partition in table.partitions:
            if is_over.wait(_PAUSE_SECONDS) or not isinstance(partition, _Remembering):
                return
            partition.typed_columns()

    with ThreadPoolExecutor(1, "hedgerow-ahead") as pool:
        if len(table.partitions) > len(table.files):  # A file that cannot be split may take minutes.
            pool.submit(parse)
        try:
            yield
        finally:
            is_over.set()


def forget(partition: Partition) -> bool:
    """Whether there was anything to forget."""
    if not (isinstance(partition, _Remembering) and partition.kept):
        return False
    partition.kept.clear()
    pa.default_memory_pool().release_unused()
    return True


class _Budget:
    def __init__(self) -> None:
        self._asked, self._lock = 0, threading.Lock()

    def admits(self, size: int) -> bool:
        with self._lock:
            self._asked += size
            return self._asked <= _ALWAYS_FITS or self._asked <= _SHARE_OF_MEMORY * _memory_limit()


def _memory_limit() -> int:
    from distributed.system import MEMORY_LIMIT  # Knows a container's limit, but is slow to import.

    return MEMORY_LIMIT


@dataclass(frozen=True)
class _Remembering(Partition):
    budget: _Budget
    kept: dict[str, Any] = field(default_factory=dict)

    def typed_columns(self) -> dict[str, Any]:
        if self.kept:
            return self.kept
        columns = super().typed_columns()
        if self.budget.admits(sum(column.nbytes for column in columns.values())):
            self.kept.update(columns)
        return columns
