"""One pass over a table before training: exact counts, and a sample for everything else."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import reduce
from operator import add
from typing import Any

import numpy as np
import pandas as pd

from ...ensemble.errors import DataError
from ...ensemble.schema import text_of
from ...ensemble.schema.cells import without_look_alikes
from ...ensemble.schema.labels import LabelSurvey
from .. import map_partitions
from ..reading import Partition, TableSource
from ..reading.partition import with_plain_strings
from .holdout import Holdout, Timeline, moments
from .labels import Target, class_numbers

FEW_ROWS = 1000  # below this, a holdout would cost too much of the table and say too little
SAMPLE_ROWS = 10_000
SAMPLE_CELLS = 1_000_000


@dataclass(frozen=True)
class Census:
    """Of the labelled rows. Those of partitions add up, in row order."""

    n_read: int  # all rows, also those that do not count
    n_rows: int
    n_unlabelled: int
    classes: Counter[str]
    missing: Counter[str]
    sample: pd.DataFrame  # indexed by position in the table; all of a small one
    lots: np.ndarray  # a random number for each row of the sample: the lowest stay in it
    distinct: np.ndarray  # hashes of up to FEW_ROWS different rows, or keys
    timeline: Timeline | None

    @classmethod
    def of(cls, frame: pd.DataFrame, target: Target, holdout: Holdout) -> Census:
        frame = frame.reset_index(drop=True)
        features, labels, _, n_unlabelled = target.split(frame)
        rows = frame if len(features) == len(frame) else frame.take(features.index)
        distinct = np.unique(holdout.identify(rows.head(2 * FEW_ROWS)))
        if len(distinct) < FEW_ROWS:
            distinct = pd.unique(holdout.identify(rows))
        lots = np.random.default_rng([len(rows), *distinct[:8].tolist()]).random(len(rows))
        sample, lots = _draw(rows, lots)
        return cls(
            len(frame),
            len(rows),
            n_unlabelled,
            _count_classes(labels, target),
            Counter({str(column): int(values.array.isna().sum()) for column, values in features.items()}),
            with_plain_strings(sample),
            lots,
            distinct[:FEW_ROWS],
            Timeline.of(moments(rows, holdout.time)) if holdout.time else None,
        )

    def __add__(self, other: Census) -> Census:
        later = other.sample.set_axis(other.sample.index + self.n_read)
        samples = [sample for sample in (self.sample, later) if len(sample)] or [later]
        return Census(
            self.n_read + other.n_read,
            self.n_rows + other.n_rows,
            self.n_unlabelled + other.n_unlabelled,
            self.classes + other.classes,
            self.missing + other.missing,
            *_draw(pd.concat(samples), np.concatenate([self.lots, other.lots])),
            np.union1d(self.distinct, other.distinct)[:FEW_ROWS],
            self.timeline + other.timeline if self.timeline and other.timeline else None,
        )

    def too_small_for(self, holdout: Holdout) -> bool:
        """Copies of a row share a side, so without a key it is the different rows that count."""
        return not holdout.time and (self.n_rows if holdout.key else len(self.distinct)) < FEW_ROWS


def add_up(function: Callable[..., Any], table: Any, client: Any, *arguments: Any) -> Any:
    """The sum, in row order, of what a function makes of each partition."""
    return reduce(add, map_partitions(function, table, *arguments, client=client))


def take_census(table: TableSource, target: Target, holdout: Holdout, client: Any) -> Census:
    census = add_up(Census.of, table.read_by(Partition.read_compact), client, target, holdout)
    if not census.n_rows:
        raise DataError(f"no row has a label in {', '.join(map(repr, target.columns))}")
    return census if target.multi_label else replace(census, classes=_merge_look_alikes(census.classes))


def _merge_look_alikes(counts: Counter[str]) -> Counter[str]:
    names, merged = without_look_alikes(sorted(counts)), Counter[str]()
    for number, count in zip(class_numbers(list(counts), names), counts.values(), strict=True):
        merged[names[number]] += count
    return merged


def _count_classes(labels: Any, target: Target) -> Counter[str]:
    LabelSurvey.of(labels)  # refuses a continuous target, before its values are counted
    if target.multi_label:
        return Counter(dict(zip(target.columns, target.marks(labels, ()).sum(axis=0).tolist(), strict=True)))
    counts = pd.Series(labels).value_counts()
    return Counter({text_of(label): int(count) for label, count in counts.items() if count})


def _draw(rows: pd.DataFrame, lots: np.ndarray) -> tuple[pd.DataFrame, np.ndarray]:
    size = int(np.clip(SAMPLE_CELLS // rows.shape[1], FEW_ROWS, SAMPLE_ROWS))
    drawn = np.sort(np.argpartition(lots, size)[:size]) if len(lots) > size else np.arange(len(lots))
    return rows.take(drawn), lots[drawn]
