"""A table as features, labels and weights."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ..ensemble.errors import DataError, SettingsError
from ..ensemble.schema import no_such_column
from ..ensemble.schema.cells import factorize, to_numbers
from ..ensemble.schema.frames import check_names, names_of


def split_target(
    frame: pd.DataFrame, target: str | Sequence[str], weight: str | None = None
) -> tuple[pd.DataFrame, pd.Series | pd.DataFrame, np.ndarray | None, int]:
    """The features, labels and weights of the rows that count, and how many rows had no label.

    Several target columns make a multi-label target. Rows with no label or with weight 0 are dropped.
    """
    names = names_of(frame)
    check_names(names)
    targets = [str(name) for name in target] if isinstance(target, list | tuple) else [str(target)]
    if weight in targets:
        raise SettingsError(f"Column {weight!r} cannot be both the target and the weight.")
    roles = targets if weight is None else [*targets, weight]
    for name in roles:
        if name not in names:
            raise DataError(no_such_column(name, names))
    frame = frame.set_axis(names, axis=1)

    kept = np.logical_and.reduce([_has_label(frame.loc[:, name]) for name in targets])
    n_unlabelled = len(frame) - int(kept.sum())
    weights = None
    if weight is not None:
        weights = _weights(frame.loc[:, weight], kept)
        kept &= weights != 0
        weights = weights[kept]
    if not kept.all():
        frame = frame.loc[kept]
    y = frame.loc[:, targets] if len(targets) > 1 else _whole_if_possible(frame.loc[:, targets[0]])
    return frame.drop(columns=roles), y, weights, n_unlabelled


def _has_label(labels: pd.Series) -> np.ndarray:
    if labels.dtype.kind in "fiub":
        return labels.notna().to_numpy()
    codes, values = factorize(labels)
    return np.array([*(value != "" for value in values), False]).take(codes)


def _weights(cells: pd.Series, is_labelled: np.ndarray) -> np.ndarray:
    weights = to_numbers(cells).astype(np.float64)
    is_wrong = is_labelled & ~(np.isfinite(weights) & (weights >= 0))
    if is_wrong.any():
        raise DataError(
            f"The weight column {cells.name!r} holds {weights[is_wrong][0]}. "
            "Each labelled row needs a finite weight of 0 or more."
        )
    return weights


def _whole_if_possible(labels: pd.Series) -> pd.Series:
    """A file or a missing label can make floats of whole numbers. As classes they are integers."""
    if labels.dtype.kind != "f":
        return labels
    values = labels.to_numpy()
    is_whole = (np.abs(values) < 2**53) & (values == np.rint(values))
    return labels.astype(np.int64) if is_whole.all() else labels
