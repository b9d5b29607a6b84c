"""A table that keeps what it has parsed, for a process that passes over it several times."""

import threading
from dataclasses import dataclass, field, replace
from typing import Any

from .partition import Partition
from .source import TableSource

_ALWAYS_FITS = 2**28
_SHARE_OF_MEMORY = 1 / 8  # Training needs the rest.


def remembering(table: TableSource) -> TableSource:
    """Partitions beyond the budget are parsed each time. It is for one process: do not send it to workers."""
    budget = _Budget()
    return replace(table, partitions=tuple(_Remembering(p.piece, p.types, budget) for p in table.partitions))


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
