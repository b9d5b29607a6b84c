"""A table's training rows and its held-out rows, as two tables."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ..reading import Partition, TableSource
from ..reading.remembering import forget
from .holdout import Holdout


def sides_of(table: TableSource, holdout: Holdout) -> tuple[TableSource, TableSource]:
    both = replace(table, partitions=tuple(_Sides(partition, holdout) for partition in table.partitions))
    return both.read_by(_Sides.training), both.read_by(_Sides.held_out)


@dataclass
class _Sides:
    partition: Partition
    holdout: Holdout
    _held_out: pd.DataFrame | None = None

    def training(self) -> pd.DataFrame:
        """A remembered partition gives way to its two sides, or the table would be in memory twice."""
        frame = self.partition.read_compact()
        is_held = self.holdout.holds(frame)
        if forget(self.partition):
            self._held_out = frame.take(np.flatnonzero(is_held))
        return frame.take(np.flatnonzero(~is_held))

    def held_out(self) -> pd.DataFrame:
        if self._held_out is not None:
            return self._held_out
        frame = self.partition.read_compact()
        return frame.take(np.flatnonzero(self.holdout.holds(frame)))
