"""The arrays that kernels read rows from.

Each value is a *code*: 0 when it is missing, else 1 + its bin or category. A *cell* is one code of one
feature; a histogram has a line for each cell.
"""

from typing import Any, NamedTuple

import numpy as np

from ..kernel import helper, inlined

MISSING = 0
ABSENT, PRESENT = 1, 2  # The codes of a term,
TERM_CODES = 3  # and how many it has with MISSING, which is never used.
NARROW, TERM, WIDE = 0, 1, 2  # Where a feature's codes are kept, in the order of their cells.
TOTAL_CELL = 0  # Counts every row, whatever its codes.

FEATURE = np.dtype(
    [
        ("storage", "i4"),
        ("slot", "i4"),  # Its place among the features with the same storage.
        ("codes", "i4"),  # How many, MISSING included.
        ("is_category", "i4"),
        ("first_cell", "i8"),
        ("first_edge", "i8"),
        ("values", "i8"),  # About how many different values share the bins, or 0 if each has its own.
        ("gap", "f8"),  # J48 does not cut between values this close,
        ("is_crowded", "i8"),  # and this says whether there are any.
    ]
)

# A structured array and its elements. Kernels read fields as attributes, which NumPy's types forbid.
Records = Any
Record = Any


class Layout(NamedTuple):
    """Where each feature's codes and cells are."""

    features: Records  # FEATURE
    edges: np.ndarray  # The largest value of each bin: edges[feature.first_edge + code - 1].
    narrow_cells: np.ndarray  # Each narrow feature's first cell, by slot.
    term_cells: np.ndarray
    wide_cells: np.ndarray
    narrow_stop: int  # Where the last narrow feature's cells end.
    first_wide_cell: int
    n_cells: int

    @property
    def n_terms(self) -> int:
        return len(self.term_cells)


class Codes(NamedTuple):
    narrow: np.ndarray  # uint8 [slot, row]
    wide: np.ndarray  # uint32 [slot, row]
    by_row: np.ndarray  # uint8 [row, slot]: `narrow` again, for histograms. Empty when predicting.
    term_starts: np.ndarray  # Row r has the sorted terms[term_starts[r] : term_starts[r + 1]].
    terms: np.ndarray


NO_TERMS = np.zeros(0, np.int64), np.zeros(0, np.int32)
NO_ROWS = np.zeros((0, 0), np.uint8)
NO_CODES = Codes(NO_ROWS, np.zeros((0, 0), np.uint32), NO_ROWS, *NO_TERMS)

_FEW_ROWS = 512  # So few that their lines of `by_row` stay in the cache from one feature to the next.


@helper
def _term_code(term_starts: np.ndarray, terms: np.ndarray, term: int, row: int) -> int:
    for i in range(term_starts[row], term_starts[row + 1]):
        if terms[i] >= term:
            return PRESENT if terms[i] == term else ABSENT
    return ABSENT


@inlined
def read_code(codes: Codes, feature: Record, row: int) -> int:
    if feature.storage == NARROW:
        return int(codes.narrow[feature.slot, row])
    if feature.storage == WIDE:
        return int(codes.wide[feature.slot, row])
    return _term_code(codes.term_starts, codes.terms, feature.slot, row)


@inlined
def read_codes(codes: Codes, feature: Record, rows: np.ndarray, out: np.ndarray) -> None:
    slot = np.uint32(feature.slot)
    if feature.storage == WIDE:
        for i in range(len(rows)):
            out[i] = codes.wide[slot, rows[i]]
    elif feature.storage == TERM:
        for i in range(len(rows)):
            out[i] = _term_code(codes.term_starts, codes.terms, feature.slot, int(rows[i]))
    elif not len(codes.narrow) or (len(rows) < _FEW_ROWS and len(codes.by_row)):
        for i in range(len(rows)):
            out[i] = codes.by_row[rows[i], slot]
    else:
        for i in range(len(rows)):
            out[i] = codes.narrow[slot, rows[i]]
