"""A table's training rows and its held-out rows, as two tables."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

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
        frame = self.partition.read_compact()
        is_held = self.holdout.holds(frame)
        if self.shelf and self.shelf.forget(self.number):
            self.shelf.held_out[self.number] = frame.take(np.flatnonzero(is_held))
        return frame.take(np.flatnonzero(~is_held))

    def held_out(self) -> pd.DataFrame:
        if self.shelf and self.number in self.shelf.held_out:
            return self.shelf.held_out[self.number]
        frame = self.partition.read_compact()
        return frame.take(np.flatnonzero(self.holdout.holds(frame)))
