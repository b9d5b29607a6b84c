"""A run of encoded rows, with their labels and case weights."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ..errors import DataError
from ..kernel import kernel
from .binning import Binning
from .codes import NO_ROWS, NO_TERMS, Codes

if TYPE_CHECKING:
    from ..schema import Schema

MAX_WEIGHT = 1e30
_CELLS_AT_ONCE = 2**22  # Bounds the floats that exist beside the codes.


def checked_weights(weights: Any, n_rows: int) -> np.ndarray:
    weights = np.array(weights, np.float64)
    if weights.ndim == 0:
        weights = np.full(n_rows, weights)
    if weights.shape != (n_rows,):
        raise DataError(f"sample_weight has shape {weights.shape}, but there are {n_rows} rows")
    bad = ~((weights >= 0) & (weights <= MAX_WEIGHT))
    if bad.any():
        raise DataError(f"Weights must be between 0 and {MAX_WEIGHT:g}, but one is {weights[bad][0]}")
    return weights


def chunks(n_rows: int, n_features: int) -> list[slice]:
    step = max(1024, _CELLS_AT_ONCE // max(1, n_features))
    return [slice(start, start + step) for start in range(0, n_rows, step)]


@dataclass(frozen=True)
class Rows:
    """Kernels need the narrow codes both by column and by row. Until it is `completed`, it has only one."""

    codes: Codes
    labels: np.ndarray  # int32 [row], or uint8 [row, label] when a row may have several.
    weights: np.ndarray | None
    start: int  # The first row's number in the whole table.

    @classmethod
    def encode(
        cls, schema: Schema, binning: Binning, frame: pd.DataFrame, y: Any, weights: Any, start: int
    ) -> Rows:
        narrow, wide = binning.empty(len(frame))
        for chunk in chunks(len(frame), len(narrow) + len(wide)):
            binning.fill(schema.values(frame.iloc[chunk]), narrow, wide, chunk.start)
        terms = schema.terms(frame) if schema.n_terms else NO_TERMS
        codes = Codes(narrow, wide, NO_ROWS, *terms)
        weights = None if weights is None else checked_weights(weights, len(frame))
        return cls(codes, np.require(schema.labels(y), requirements=["C", "W"]), weights, start)

    @classmethod
    def join(cls, parts: Sequence[Rows]) -> Rows:
        if len(parts) == 1:
            return parts[0]
        narrow, wide, by_row, starts, terms = zip(*(part.lean().codes for part in parts), strict=True)
        term_starts = np.cumsum(np.concatenate([starts[0][:1], *map(np.diff, starts)]))
        codes = Codes(np.hstack(narrow), np.hstack(wide), np.vstack(by_row), term_starts, np.hstack(terms))
        weights = [part.weights for part in parts if part.weights is not None]
        labels = np.concatenate([part.labels for part in parts])
        return cls(codes, labels, np.concatenate(weights) if weights else None, parts[0].start)

    def completed(self) -> Rows:
        narrow, by_row = self.codes.narrow, self.codes.by_row
        if narrow.shape == by_row.shape[::-1]:
            return self
        if by_row.shape == NO_ROWS.shape:
            return replace(self, codes=self.codes._replace(by_row=_transposed(narrow)))
        return replace(self, codes=self.codes._replace(narrow=_transposed(by_row)))

    def lean(self) -> Rows:
        """With one copy of the narrow codes."""
        if self.codes.narrow.shape == NO_ROWS.shape:
            return self
        return replace(self, codes=self.codes._replace(by_row=NO_ROWS))

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in (*self.codes, self.labels, self.weights) if array is not None)

    def slice(self, start: int, stop: int) -> Rows:
        """A lean copy, from the codes by column."""
        narrow = self.codes.narrow[:, start:stop].copy()
        return self._part(np.arange(start, start + narrow.shape[1]), narrow, NO_ROWS, self.start + start)

    def take(self, rows: np.ndarray) -> Rows:
        """A lean copy, from the codes by row."""
        return self._part(rows, NO_ROWS, self.codes.by_row.take(rows, axis=0), 0)

    def _part(self, rows: np.ndarray, narrow: np.ndarray, by_row: np.ndarray, start: int) -> Rows:
        codes = Codes(narrow, self.codes.wide.take(rows, axis=1), by_row, *_take_terms(self.codes, rows))
        return Rows(codes, self.labels[rows], None if self.weights is None else self.weights[rows], start)

    def map_arrays(self, function: Callable[[np.ndarray], np.ndarray]) -> Rows:
        weights = None if self.weights is None else function(self.weights)
        return Rows(Codes(*map(function, self.codes)), function(self.labels), weights, self.start)


def _take_terms(codes: Codes, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    if not len(codes.term_starts):
        return NO_TERMS
    firsts = codes.term_starts[rows]
    counts = codes.term_starts[rows + 1] - firsts
    starts = np.r_[0, np.cumsum(counts)]
    return starts, codes.terms[np.repeat(firsts - starts[:-1], counts) + np.arange(starts[-1])]


def _transposed(codes: np.ndarray) -> np.ndarray:
    out = np.empty(codes.shape[::-1], codes.dtype)
    _transpose(codes, out)
    return out


@kernel
def _transpose(codes: np.ndarray, out: np.ndarray) -> None:
    """In tiles, which NumPy's own copy does not use."""
    for top in range(0, codes.shape[0], 128):
        for left in range(0, codes.shape[1], 128):
            for i in range(top, min(top + 128, codes.shape[0])):
                line = codes[i, left : left + 128]
                for j in range(len(line)):
                    out[np.uint64(left + j), np.uint64(i)] = line[j]
