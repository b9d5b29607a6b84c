"""A table's training rows and its held-out rows, as two tables."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ..reading import Partition, TableSource
from ..reading.shelf import Shelf
from .holdout import Holdout


def sides_of(table: TableSource, holdout: Holdout) -> tuple[TableSource, TableSource]:
    parts = (
        _Sides(partition, number, table.shelf, holdout) for number, partition in enumerate(table.partitions)
    )
    both = replace(table, partitions=tuple(parts))
    return both.read_by(_Sides.training), both.read_by(_Sides.held_out)


@dataclass(frozen=True)
class _Sides:
    partition: Partition
    number: int
    shelf: Shelf | None
    holdout: Holdout

    def training(self) -> pd.DataFrame:
        """A remembered partition gives way to its two sides, or the table would be in memory twice."""
        columns, is_held = self._read()
        if self.shelf and self.shelf.parsed.pop(self.number, None):
            self.shelf.held_out[self.number] = self._side(columns, is_held)
        return self._side(columns, ~is_held)

    def held_out(self) -> pd.DataFrame:
        if self.shelf and self.number in self.shelf.held_out:
            return self.shelf.held_out[self.number]
        return self._side(*self._read())

    def _read(self) -> tuple[dict[str, Any], np.ndarray]:
        columns = self.partition.typed_columns()
        return columns, self.holdout.holds(self.partition.frame(columns))

    def _side(self, columns: dict[str, Any], is_wanted: np.ndarray) -> pd.DataFrame:
        """Copied by Arrow, into the memory of the partitions that have given way."""
        rows = pa.array(np.flatnonzero(is_wanted))
        return self.partition.frame({name: column.take(rows) for name, column in columns.items()})
