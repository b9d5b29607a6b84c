"""The target: which classes a table has, and each row's class."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..errors import DataError
from .cells import Lookup, factorize, text_of, without_look_alikes
from .frames import names_of
from .limits import MAX_CLASSES, check_limit

_IF_CLASSES = "Hedgerow predicts classes: if these are classes, make the column a category."
_NO_OR_YES = Lookup([False, True])


def as_labels(y: Any, *, warn: bool = False) -> pd.Series | pd.DataFrame:
    """One label a row as a Series, or several 0/1 labels as a DataFrame."""
    if y is None:
        raise DataError("Training requires y to be passed, but the target y is None.")
    if isinstance(y, pd.api.extensions.ExtensionArray | pd.Index):
        y = pd.Series(y)
    if not isinstance(y, pd.Series | pd.DataFrame):
        cells = y.toarray() if hasattr(y, "toarray") else np.asarray(y)
        if cells.dtype.kind in "US":
            cells = np.asarray(y, dtype=object)  # a list may mix strings and numbers
        if cells.ndim not in (1, 2) or cells.shape[1:] == (0,):
            raise DataError(f"y should be a 1d array, or a matrix of 0 and 1; its shape is {cells.shape}.")
        y = (pd.Series if cells.ndim == 1 else pd.DataFrame)(cells, dtype=cells.dtype, copy=False)
    if isinstance(y, pd.DataFrame) and y.shape[1] == 1:
        if warn:
            from sklearn.exceptions import DataConversionWarning

            message = "A column-vector y was passed when a 1d array was expected. Use y.ravel()."
            warnings.warn(message, DataConversionWarning, stacklevel=4)
        return y.iloc[:, 0]
    return y


def label_matrix(y: pd.DataFrame) -> np.ndarray:
    matrix = np.empty(y.shape, np.uint8)
    for position, (name, cells) in enumerate(y.items()):
        found = _NO_OR_YES.find_all(cells, np.int8, absent=-1)
        if (found < 0).any():
            wrong = text_of(cells.iloc[found.argmin()])
            raise DataError(
                f"Unknown label type: with several labels each is 0 or 1, but {name!r} has {wrong!r}."
            )
        matrix[:, position] = found
    return matrix


def sort_values(values: Iterable[Any]) -> tuple:
    """Numbers in order, then the rest by their text. Only the first of 1, 1.0 and "1" is kept."""

    def order(value: Any) -> tuple:
        is_number = isinstance(value, int | float)
        return (not is_number, value if is_number else text_of(value), type(value).__name__)

    return tuple(one_per_spelling(sorted(values, key=order)).values())


def one_per_spelling(values: Iterable[Any]) -> dict[str, Any]:
    spelt: dict[str, Any] = {}
    for value in values:
        spelt.setdefault(text_of(value), value)
    return spelt


def join_declared(first: tuple | None, second: tuple | None) -> tuple | None:
    """Parts that declare the same categories keep their order; otherwise all the categories are sorted."""
    if not first or not second or first == second:
        return first or second or (second if first is None else first)
    return sort_values(first + second)


@dataclass(frozen=True)
class LabelSurvey:
    name: str
    seen: tuple
    dtype: str
    declared: tuple | None = None
    multi_label: bool = False

    @classmethod
    def of(cls, y: pd.Series | pd.DataFrame) -> LabelSurvey:
        if isinstance(y, pd.DataFrame):
            label_matrix(y)
            names = y.columns.tolist() if isinstance(y.columns, pd.RangeIndex) else names_of(y)
            return cls("The target", tuple(names), _dtype_name(y.columns.dtype), multi_label=True)
        name = "The target" if y.name is None else f"The target {y.name!r}"
        codes, values = factorize(y)
        if (codes < 0).any():
            raise DataError(f"Input y contains NaN: {(codes < 0).sum():,} rows have no label.")
        values = [value.item() if isinstance(value, np.generic) else value for value in values]
        if isinstance(y.dtype, pd.CategoricalDtype):
            values = [value if isinstance(value, int | float) else text_of(value) for value in values]
            seen = [values[code] for code in np.flatnonzero(np.bincount(codes))]
            return cls(name, sort_values(seen), _dtype_name(y.dtype.categories.dtype), tuple(values))
        for value in values:
            if not isinstance(value, str | int | float):
                raise DataError(f"Unknown label type: {name} holds a {type(value).__name__}. {_IF_CLASSES}")
            if isinstance(value, float) and not value.is_integer():
                raise _continuous(name, f"has values such as {value}")
        return cls(name, sort_values(values), _dtype_name(y.dtype))

    def __post_init__(self) -> None:
        check_limit(len(self.declared or self.seen), MAX_CLASSES, "classes (is the target continuous?)")

    def __add__(self, other: LabelSurvey) -> LabelSurvey:
        if self.multi_label or other.multi_label:
            if self.seen != other.seen:
                raise DataError("The parts of the table have different label columns.")
            return self
        dtypes = [part.dtype for part in (self, other) if part.seen] or [self.dtype]
        seen = sort_values(self.seen + other.seen)
        return LabelSurvey(
            self.name, seen, np.result_type(*dtypes).name, join_declared(self.declared, other.declared)
        )

    def classes(self, n_rows: int) -> tuple:
        """The classes seen, in tie order."""
        if self.multi_label:
            return self.seen
        spelt = one_per_spelling(self.seen)
        seen = tuple(spelt[text] for text in without_look_alikes(list(spelt)))
        count = len(seen)
        if count == 1:
            raise DataError(f"{self.name} has only 1 class, {seen[0]!r}. Training needs at least two.")
        if self.declared is not None:
            place = {text: index for index, text in enumerate(one_per_spelling(self.declared))}
            return tuple(sorted(seen, key=lambda value: place.get(text_of(value), len(place))))
        if self.dtype != "object" and (count > max(20, n_rows / 2) or count > max(100, n_rows / 10)):
            raise _continuous(self.name, f"has {count:,} different numbers in {n_rows:,} rows")
        if count > max(100, 0.9 * n_rows):
            raise DataError(f"{self.name} looks like an identifier: {count:,} values in {n_rows:,} rows.")
        return seen


def _dtype_name(dtype: Any) -> str:
    plain = getattr(dtype, "numpy_dtype", dtype)
    return plain.name if isinstance(plain, np.dtype) and plain.kind in "biuf" else "object"


def _continuous(name: str, evidence: str) -> DataError:
    return DataError(f"Unknown label type: continuous. {name} {evidence}. {_IF_CLASSES}")
