"""How a model reads a table."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from . import stored
from .cells import Lookup, factorize, text_of
from .columns import Column, Feature
from .frames import as_array, as_frame, check_width, locate
from .labels import as_labels, label_matrix
from .text import distinct_pairs

# Up to this many rows, a loop over the cells is quicker than asking pandas for each column.
_FEW_ROWS = 16
_PLAIN_NUMBERS: Any = (float, int, np.float32, np.integer, np.bool_)


@dataclass(frozen=True)
class Schema:
    columns: tuple[Column, ...]
    inputs: tuple[str, ...]  # every column of the training table, in order, with those left out
    left_out: dict[str, str]  # column -> reason
    classes: tuple  # those seen, in tie order; the labels' names if multi_label
    n_declared_classes: int
    label_dtype: str = "object"
    multi_label: bool = False

    @cached_property
    def features(self) -> tuple[Feature, ...]:
        """In column order, except that all terms come last."""
        terms_last = sorted(self.columns, key=lambda column: column.kind == "text")
        return tuple(feature for column in terms_last for feature in column.features())

    @cached_property
    def n_terms(self) -> int:
        return sum(len(column.terms) for column in self.columns)

    @property
    def n_dense(self) -> int:
        """Of features that are not terms."""
        return len(self.features) - self.n_terms

    @cached_property
    def binned(self) -> list[int]:
        """The features that are numbers, and so need bins."""
        return [index for index, feature in enumerate(self._dense_features) if feature.categories is None]

    def class_array(self) -> np.ndarray:
        return np.array(self.classes, dtype=self.label_dtype)

    def values(self, frame: Any, features: Sequence[int] | None = None) -> np.ndarray:
        """Floats of shape [rows, features]: by default every feature but the terms.

        A category is its index, a term 0 or 1, and a missing or unseen value NaN. The result may be
        a read-only view of the input, in any memory order.
        """
        chosen = self._dense_features if features is None else [self.features[index] for index in features]
        columns = self._dense_columns if features is None else [self._by_name[f.column] for f in chosen]
        if not isinstance(frame, pd.DataFrame) and features is None and self._is_plain_numbers:
            cells = as_array(frame) if isinstance(frame, np.ndarray) else None
            if cells is not None and cells.dtype in (np.float32, np.float64):
                check_width(cells.shape[1], self.inputs)
                return cells
        frame = as_frame(frame)
        positions = locate(frame, [column.name for column in columns], self.inputs)
        if all(column.kind == "numeric" for column in columns):
            if (block := _float_block(frame, positions)) is not None:
                return block
        elif len(frame) <= _FEW_ROWS and (block := _encode_cells(frame, positions, columns)) is not None:
            return block
        return _encode_columns(frame, positions, columns, chosen)

    def terms(self, frame: Any) -> tuple[np.ndarray, np.ndarray]:
        """Row r has the sorted, distinct term numbers `terms[starts[r]:starts[r + 1]]`."""
        frame = as_frame(frame)
        if not self.n_terms:
            return np.zeros(len(frame) + 1, np.int64), np.empty(0, np.int32)
        all_rows, all_terms, first_term = [], [], 0
        for column, cells in self._cells_of(frame, "text"):
            rows, terms = column.find_terms(cells)
            all_rows.append(rows)
            all_terms.append(terms + first_term)
            first_term += len(column.terms)
        rows, terms = distinct_pairs(np.concatenate(all_rows), np.concatenate(all_terms))
        return np.searchsorted(rows, np.arange(len(frame) + 1)).astype(np.int64), terms

    def labels(self, y: Any) -> np.ndarray:
        """Each row's index in `classes` (-1 if it is not there), or a uint8 matrix if multi_label."""
        y = as_labels(y)
        if isinstance(y, pd.Series):
            return self._class_lookup.find_all(y, np.int32, absent=-1)
        names = tuple(map(str, self.classes))
        return label_matrix(y.iloc[:, locate(y, names, names)])

    def unseen(self, frame: Any) -> dict[str, int]:
        """For each column that has any, how many cells hold a category that training never saw."""
        counts = {}
        for column, cells in self._cells_of(as_frame(frame), "category"):
            codes, values = factorize(cells)
            is_unseen = np.array([*(v != "" and column.lookup.find(v) < 0 for v in values), False])
            if count := int(is_unseen[codes].sum()):
                counts[column.name] = count
        return counts

    def fingerprint(self) -> dict[str, Any]:
        """What a digest should cover: all that decides predictions, but not how the table was stored."""
        return {
            "columns": [[c.name, c.kind, list(c.categories), list(c.terms)] for c in self.columns],
            "classes": [text_of(label) for label in self.classes],
            "multi_label": self.multi_label,
        }

    def to_dict(self) -> dict[str, Any]:
        return stored.to_dict(self._fields())

    @classmethod
    def from_dict(cls, data: Any) -> Schema:
        return cls(**stored.from_dict(data))

    def __getstate__(self) -> dict[str, Any]:
        return self._fields()

    def _fields(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def _cells_of(self, frame: pd.DataFrame, kind: str) -> list[tuple[Column, pd.Series]]:
        columns = [column for column in self.columns if column.kind == kind]
        positions = locate(frame, [column.name for column in columns], self.inputs)
        return [
            (column, frame.iloc[:, position]) for column, position in zip(columns, positions, strict=True)
        ]

    @cached_property
    def _by_name(self) -> dict[str, Column]:
        return {column.name: column for column in self.columns}

    @cached_property
    def _dense_features(self) -> tuple[Feature, ...]:
        return self.features[: self.n_dense]

    @cached_property
    def _dense_columns(self) -> list[Column]:
        return [self._by_name[feature.column] for feature in self._dense_features]

    @cached_property
    def _is_plain_numbers(self) -> bool:
        return not self.left_out and all(column.kind == "numeric" for column in self.columns)

    @cached_property
    def _class_lookup(self) -> Lookup:
        return Lookup(self.classes)


def _float_block(frame: pd.DataFrame, positions: list[int]) -> np.ndarray | None:
    """Numeric columns in one piece, with no copy if pandas holds them so. None if any needs converting."""
    is_everything = positions == list(range(frame.shape[1]))
    if len(frame) <= _FEW_ROWS and (cells := frame.to_numpy()).dtype.kind in "fiu":
        cells = cells if is_everything else cells[:, positions]
    else:
        part = frame if is_everything else frame.iloc[:, positions]
        if not all(isinstance(dtype, np.dtype) and dtype.kind in "fiu" for dtype in set(part.dtypes)):
            return None
        cells = part.to_numpy()
    return cells.astype(np.float32 if np.can_cast(cells.dtype, np.float32) else np.float64, copy=False)


def _encode_cells(frame: pd.DataFrame, positions: list[int], columns: list[Column]) -> np.ndarray | None:
    """The short way for a few rows of plain numbers and categories. None if there is anything else."""
    encoded = []
    for row in [frame.iloc[0].tolist()] if len(frame) == 1 else frame.to_numpy(object).tolist():
        for position, column in zip(positions, columns, strict=True):
            cell = row[position]
            if type(cell) is str and column.kind == "category":
                encoded.append(column.index_or_nan(cell))
            elif column.kind not in ("numeric", "category"):
                return None
            elif cell is None or cell is pd.NA or (isinstance(cell, float) and math.isnan(cell)):
                encoded.append(math.nan)
            elif not isinstance(cell, _PLAIN_NUMBERS) or not -(2**53) < cell < 2**53:
                return None
            elif column.kind == "numeric":
                encoded.append(cell)
            elif cell == int(cell):
                encoded.append(column.index_or_nan(cell))
            else:
                return None
    return np.array(encoded, np.float64).reshape(len(frame), len(columns))


def _encode_columns(
    frame: pd.DataFrame, positions: list[int], columns: list[Column], features: Sequence[Feature]
) -> np.ndarray:
    dtypes, flags, places_by_position = frame.dtypes.tolist(), [], defaultdict(list)
    for place, position in enumerate(positions):
        is_boolean = isinstance(dtypes[position], np.dtypes.BoolDType)
        is_flag = is_boolean and columns[place].kind in ("numeric", "category")
        (flags if is_flag else places_by_position[position]).append(place)
    has_numbers = any(column.kind in ("numeric", "date") for column in columns)
    block = np.empty((len(frame), len(features)), np.float64 if has_numbers else np.float32, order="F")
    if flags:  # In one piece, since they come by the hundred from `get_dummies`.
        if_false, if_true = np.array([columns[place].flag_values for place in flags], np.float32).T
        cells = frame.iloc[:, [positions[place] for place in flags]].to_numpy()
        block[:, flags] = np.where(cells, if_true, if_false)
    for position, places in places_by_position.items():
        encoded = columns[places[0]].encode(frame.iloc[:, position], [features[place] for place in places])
        for place, values in zip(places, encoded, strict=True):
            block[:, place] = values
    return block
