"""Encodes a table that is in this process's memory, as shards on threads."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any

import numpy as np

from .encoding.binning import Binning, BinsFor, sample_rows
from .encoding.rows import Rows, checked_weights
from .errors import DataError
from .local_shards import LocalShards, worthwhile_shards
from .schema import Survey, as_frame
from .schema.labels import as_labels
from .shards import Shard
from .threads import Threads
from .training import Training


def encode_table(
    X: Any,
    y: Any,
    weights: Any,
    column_types: Mapping[str, str] | None,
    bins_for: BinsFor,
    n_jobs: int | None,
) -> Training:
    frame, y = as_frame(X), as_labels(y, warn=True)
    if len(y) != len(frame):
        raise DataError(f"X and y have inconsistent numbers of samples: {len(frame)} and {len(y)}")
    if weights is not None:
        weights = checked_weights(weights, len(frame))
        if not weights.any():
            raise DataError("Every sample weight is zero")
        if not weights.all():
            frame, y, weights = (
                frame.take(np.flatnonzero(weights)),
                y.take(np.flatnonzero(weights)),
                weights[weights > 0],
            )

    n_rows, max_bins, threads = len(frame), bins_for(len(frame)), Threads(n_jobs)
    schema = Survey.of(frame, y, column_types).schema()
    sample = sample_rows(n_rows, max_bins)
    values = schema.values(frame if len(sample) == n_rows else frame.take(sample), schema.binned)
    binning = Binning.from_sample(schema, values, n_rows, max_bins, threads if len(values) > 5000 else None)

    def encode(bounds: tuple[int, int]) -> Shard:
        part = slice(*bounds)
        own = None if weights is None else weights[part]
        return Shard(Rows.encode(schema, binning, frame.iloc[part], y.iloc[part], own, part.start), binning)

    count = min(threads.count, worthwhile_shards(n_rows, schema.n_dense))
    shards = threads.map(encode, list(pairwise(i * n_rows // count for i in range(count + 1))))
    return Training(schema, LocalShards(shards, binning, threads), n_rows)
