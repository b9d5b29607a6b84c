"""A column's distinct values with their counts, in bounded space."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from . import limits
from .arrow import pc


@dataclass(frozen=True)
class DistinctValues:
    """Every distinct value while they fit the limits; past them, the values with the lowest hashes.

    Those are a fair sample, with exact counts, and the same sample however the column was cut.
    """

    values: pa.Array
    counts: np.ndarray
    cutoff: int | None = None  # the lowest hash that was dropped

    @classmethod
    def of(cls, strings: pa.Array, counts: np.ndarray | None = None) -> DistinctValues:
        return cls._count(strings, counts, None)

    def __add__(self, other: DistinctValues) -> DistinctValues:
        return self._count(
            pa.concat_arrays([self.values, other.values]),
            np.concatenate([self.counts, other.counts]),
            min((part.cutoff for part in (self, other) if part.cutoff is not None), default=None),
        )

    @property
    def is_complete(self) -> bool:
        return self.cutoff is None

    @classmethod
    def _count(cls, strings: pa.Array, counts: np.ndarray | None, cutoff: int | None) -> DistinctValues:
        coded = strings.dictionary_encode()
        values = coded.dictionary
        codes = coded.indices.fill_null(len(values)).to_numpy()
        totals = np.bincount(codes, counts, len(values) + 1)[:-1].astype(np.int64)
        sizes = pc.binary_length(values).to_numpy()
        kept = sizes > 0
        if (
            cutoff is not None
            or kept.sum() > limits.MAX_CATEGORIES
            or sizes.sum() > limits.MAX_DISTINCT_BYTES
        ):
            objects = values.to_numpy(zero_copy_only=False)
            hashes = pd.util.hash_array(objects, categorize=False)  # pyright: ignore
            cutoff = _lower_cutoff(hashes[kept], sizes[kept], cutoff)
            kept &= hashes < cutoff
        return cls(values.filter(kept), totals[kept], cutoff)


def _lower_cutoff(hashes: np.ndarray, sizes: np.ndarray, cutoff: int | None) -> int:
    order = np.argsort(hashes)
    fitting = np.searchsorted(np.cumsum(sizes[order]), limits.MAX_DISTINCT_BYTES, side="right")
    first_dropped = hashes[order[min(fitting, limits.MAX_CATEGORIES) :][:1]].tolist()
    return min(first_dropped if cutoff is None else [cutoff, *first_dropped])
