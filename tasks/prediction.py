"""Adds a model's predictions to a table."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ..ensemble.classifier import Classifier
from ..ensemble.errors import DataError
from .partitions import Partition, is_dask_frame, open_data, partitions_of, patiently
from .reading import ReadOptions

if TYPE_CHECKING:
    import dask.dataframe as dd
    from distributed import Client


def predict(
    model: Classifier, data: Any, *, client: Client | None = None, read_options: ReadOptions | None = None
) -> dd.DataFrame:
    """A lazy Dask DataFrame: the columns of `data`, then `prediction` and `probability_<class>`.

    The first partition of a file is read at once, on `client`'s cluster if there is one, to learn its types.
    """
    import dask
    import dask.config
    import dask.dataframe as dd
    from dask.delayed import delayed

    data = open_data(data, read_options, model.schema_)
    if is_dask_frame(data):
        frames, empty = data.to_delayed(), data._meta
    else:
        frames = [delayed(_read)(delayed(each, traverse=False)) for each in partitions_of(data)]
        on_cluster = client is not None and not isinstance(data, pd.DataFrame)
        empty = frames[0].head(0).compute(scheduler=client if on_cluster else "synchronous")
    shared = delayed(model, traverse=False)  # One task, which each worker fetches once.
    parts = [delayed(add_predictions)(frame, shared) for frame in frames]
    with dask.config.set({"dataframe.convert-string": False}):
        return dd.from_delayed(parts, meta=add_predictions(empty, model), verify_meta=False)


def _read(partition: Partition) -> pd.DataFrame:
    return patiently(partition.read)


def add_predictions(frame: pd.DataFrame, model: Classifier) -> pd.DataFrame:
    """A multi-label model has a column `prediction_<label>` for each label."""
    classes = model.classes_
    probabilities = model.predict_proba(frame) if len(frame) else np.zeros((0, len(classes)))
    decided = model.decide(probabilities)
    if model.schema_.multi_label:
        columns = {f"prediction_{name}": decided[:, i] for i, name in enumerate(classes)}
    else:
        columns = {"prediction": pd.Series(decided, dtype=pd.Series(classes).dtype).array}
    columns |= {f"probability_{name}": probabilities[:, i] for i, name in enumerate(classes)}
    if taken := [name for name in columns if name in frame.columns]:
        raise DataError(f"The table already has a column named {taken[0]!r}. Rename it or leave it out.")
    return pd.concat([frame, pd.DataFrame(columns, index=frame.index)], axis=1)
