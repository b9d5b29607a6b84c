"""Any accepted input as a DataFrame, and finding columns in it."""

import difflib
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ..errors import DataError, SettingsError
from .limits import MAX_COLUMNS, check_limit

COLUMN_TYPES = ("numeric", "category", "text", "date", "identifier", "ignore")

# The key in `DataFrame.attrs` under which a reader passes on the column types that a dtype cannot express.
TYPES_ATTRIBUTE = "hedgerow_column_types"

# The name of a column index that `as_frame` made up. Such columns match a model's by position.
_BY_POSITION = "position"


def as_frame(X: Any) -> pd.DataFrame:
    """A DataFrame as it is; an array or nested list, without a copy, with columns x0, x1 and so on."""
    if isinstance(X, pd.DataFrame):
        return X
    if hasattr(X, "to_pandas"):
        return as_frame(X.to_pandas())
    cells = as_array(X)
    names = pd.Index(_positional_names(cells.shape[1]), dtype=object, name=_BY_POSITION)
    return pd.DataFrame(cells, columns=names, dtype=object if cells.dtype.kind in "OUS" else None, copy=False)


def as_array(X: Any) -> np.ndarray:
    if type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype.kind == "f":
        return X
    from sklearn.utils import check_array

    if isinstance(X, np.ma.MaskedArray):
        X = np.where(np.ma.getmaskarray(X), np.nan if X.dtype.kind in "fiu" else None, X.data)  # pyright: ignore
    elif isinstance(X, list | tuple) and np.asarray(X).dtype.kind in "US":
        X = np.array(X, dtype=object)  # or NumPy would turn the numbers beside a string into strings
    return check_array(X, dtype=None, ensure_all_finite=False, input_name="X")  # pyright: ignore


def _positional_names(count: int) -> list[str]:
    return [f"x{position}" for position in range(count)]


def names_of(frame: pd.DataFrame) -> list[str]:
    return [str(name) for name in frame.columns.tolist()]


def check_names(names: Sequence[str]) -> None:
    check_limit(len(names), MAX_COLUMNS, "columns")
    if len(set(names)) < len(names):
        name, count = Counter(names).most_common(1)[0]
        raise DataError(f"{count} columns are named {name!r}. Give each its own name.")


def check_column_types(column_types: Mapping[str, str], names: Iterable[str]) -> None:
    names = set(names)
    for name, kind in column_types.items():
        if kind not in COLUMN_TYPES:
            raise SettingsError(f"column_types: {name!r} cannot be {kind!r}. Choose from {COLUMN_TYPES}.")
        if name not in names:
            raise SettingsError(f"column_types: {no_such_column(name, sorted(names))}")


def no_such_column(name: str, names: Sequence[str]) -> str:
    """The message for a missing column, with the nearest name."""
    by_folded = {other.casefold(): other for other in names}
    if nearest := difflib.get_close_matches(name.casefold(), by_folded, n=1):
        return f"There is no column {name!r}. Did you mean {by_folded[nearest[0]]!r}?"
    shown = ", ".join(repr(other[:40]) for other in names[:12]) + (", ..." if len(names) > 12 else "")
    return f"There is no column {name!r}. The columns are {shown}."


def check_width(width: int, inputs: Sequence[str]) -> None:
    if width != len(inputs):
        raise DataError(f"X has {width} features, but Hedgerow is expecting {len(inputs)} features as input.")


def locate(frame: pd.DataFrame, wanted: Sequence[str], inputs: tuple[str, ...]) -> list[int]:
    """Where the wanted columns are in the frame. `inputs` names the columns that the model was fitted on."""
    names = names_of(frame)
    if frame.columns.name == _BY_POSITION or _names_mean_nothing(frame, names, inputs):
        check_width(len(names), inputs)
        names = inputs
    positions = dict(zip(names, range(len(names)), strict=True))
    if len(positions) < len(names):
        check_names([name for name in names if name in wanted])
    try:
        return [positions[name] for name in wanted]
    except KeyError as error:
        spare = [name for name in names if name not in wanted] or names
        raise DataError(f"{no_such_column(error.args[0], spare)} The model needs it.") from None


def _names_mean_nothing(frame: pd.DataFrame, names: list[str], inputs: tuple[str, ...]) -> bool:
    if not set(inputs).isdisjoint(names):
        return False
    return isinstance(frame.columns, pd.RangeIndex) or list(inputs) == _positional_names(len(inputs))
