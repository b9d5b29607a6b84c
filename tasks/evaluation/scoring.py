"""Scoring a table's partitions, each on the worker that reads it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from ...ensemble.errors import DataError
from ..mapping import map_partitions
from ..prediction import add_predictions
from ..reading import Partition, TableSource

Scored = tuple[pd.DataFrame, Counter[str]]


def score_partitions(
    table: TableSource, model: Any, keep: Sequence[str] | None, explain: bool, client: Any
) -> Iterator[Scored]:
    """The rows as the files have them, with predictions, and each column's count of unseen categories."""
    both = table.read_by(Partition.read_with_verbatim)
    return map_partitions(_score, both, model, keep, explain, client=client)


def _score(
    frames: tuple[pd.DataFrame, pd.DataFrame], model: Any, keep: Sequence[str] | None, explain: bool
) -> Scored:
    typed, verbatim = frames
    features = typed.loc[:, [column.name for column in model.schema_.columns]]
    added = add_predictions(features, model).iloc[:, features.shape[1] :]
    if explain:
        from ...ensemble.explain import explanation_columns

        added = pd.concat([added, explanation_columns(model, features)], axis=1)
    kept = verbatim if keep is None else verbatim.loc[:, list(keep)]
    if taken := [name for name in added.columns if name in kept.columns]:
        raise DataError(
            f"the table already has a column {taken[0]!r}: rename it, or list the others with --keep"
        )
    return pd.concat([kept, added], axis=1), Counter(model.schema_.unseen(features))
