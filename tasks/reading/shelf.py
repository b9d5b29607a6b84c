"""What one process keeps of a table between passes over it."""

import threading
from typing import Any
from weakref import WeakValueDictionary

import pandas as pd

from ..machine import memory_limit

_SHARE_OF_MEMORY = 1 / 8  # Training needs the rest.

_shelves: WeakValueDictionary[str, Shelf] = WeakValueDictionary()


class Shelf:
    """By partition number. It travels empty, and becomes the other process's own shelf of that name."""

    def __init__(self, name: str, memory: int | None) -> None:
        self.memory = memory  # The process's limit, or None for the machine's.
        self.parsed: dict[int, dict[str, Any]] = {}
        self.held_out: dict[int, pd.DataFrame] = {}
        self._name, self._asked, self._lock = name, 0, threading.Lock()
        _shelves[name] = self

    def __reduce__(self) -> tuple:
        return _own_shelf, (self._name,)

    def numbers(self) -> set[int]:
        return {*self.parsed, *self.held_out}

    def offer(self, number: int, columns: dict[str, Any]) -> None:
        with self._lock:
            self._asked += sum(column.nbytes for column in columns.values())
            if self._fits(self._asked):
                self.parsed[number] = columns

    def _fits(self, size: int) -> bool:
        return size <= _SHARE_OF_MEMORY * (memory_limit() if self.memory is None else self.memory)


def _own_shelf(name: str) -> Shelf:
    """It has no room until a holder takes it up."""
    return _shelves.get(name) or Shelf(name, memory=0)
