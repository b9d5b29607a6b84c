"""Adds cases into a histogram: int64 [cell, lane].

A case adds its weight to one lane, its class, or to the only lane when `lanes` is None. With `vectors`,
its "weight" is instead the number of a line there, which it adds to all lanes at once.
"""

import numpy as np

from ..encoding.codes import ABSENT, PRESENT, TOTAL_CELL, Codes, Layout
from ..intrinsics import LANES, add_lanes, prefetch
from ..kernel import helper, inlined

_FEATURES_AT_ONCE = 32  # Few enough cells to stay in the cache.
_LOOK_AHEAD = 32


@inlined
def _add(
    flat: np.ndarray,
    width: int,
    cell: int,
    lane: int,
    weight: int,
    lanes: np.ndarray | None,
    vectors: np.ndarray | None,
) -> None:
    if vectors is not None:
        add_lanes(flat, cell * width, vectors, weight * width)
        for first in range(LANES, width, LANES):
            add_lanes(flat, cell * width + first, vectors, weight * width + first)
    elif lanes is not None:
        flat[np.uint64(cell * width + lane)] += weight
    else:
        flat[np.uint64(cell)] += weight


@inlined
def _lane(lanes: np.ndarray | None, row: int) -> int:
    return 0 if lanes is None else int(lanes[row])


@helper
def add_cases(
    layout: Layout,
    codes: Codes,
    rows: np.ndarray,
    weights: np.ndarray,
    lanes: np.ndarray | None,
    vectors: np.ndarray | None,
    flat: np.ndarray,
    width: int,
) -> None:
    """`flat` is the histogram as one line. It may stop short of the wide features' cells."""
    for i in range(len(rows)):
        _add(flat, width, TOTAL_CELL, _lane(lanes, rows[i]), weights[i], lanes, vectors)

    # The usual widths as constants, which leaves no loop over lanes.
    if vectors is not None and width == LANES:
        _add_narrow(layout, codes, rows, weights, lanes, vectors, flat, LANES)
    elif vectors is not None and width == 2 * LANES:
        _add_narrow(layout, codes, rows, weights, lanes, vectors, flat, 2 * LANES)
    else:
        _add_narrow(layout, codes, rows, weights, lanes, vectors, flat, width)

    if len(codes.term_starts):
        for i in range(len(rows)):
            for term in codes.terms[codes.term_starts[rows[i]] : codes.term_starts[rows[i] + 1]]:
                cell = layout.first_term_cell + 3 * term + PRESENT
                _add(flat, width, cell, _lane(lanes, rows[i]), weights[i], lanes, vectors)
        for cell in range(layout.first_term_cell, layout.first_wide_cell, 3):
            for lane in range(width):
                present = flat[(cell + PRESENT) * width + lane]
                flat[(cell + ABSENT) * width + lane] = flat[TOTAL_CELL * width + lane] - present

    if len(flat) > layout.first_wide_cell * width:
        for slot, first_cell in enumerate(layout.wide_cells):
            column = codes.wide[slot]
            for i in range(len(rows)):
                _add(
                    flat,
                    width,
                    first_cell + column[rows[i]],
                    _lane(lanes, rows[i]),
                    weights[i],
                    lanes,
                    vectors,
                )


@inlined
def _add_narrow(
    layout: Layout,
    codes: Codes,
    rows: np.ndarray,
    weights: np.ndarray,
    lanes: np.ndarray | None,
    vectors: np.ndarray | None,
    flat: np.ndarray,
    width: int,
) -> None:
    n_narrow = len(layout.narrow_cells)
    for first in range(0, n_narrow, _FEATURES_AT_ONCE):
        cells = layout.narrow_cells[first : first + _FEATURES_AT_ONCE]
        for i in range(len(rows)):
            ahead = int(rows[min(i + _LOOK_AHEAD, len(rows) - 1)]) * n_narrow + first
            prefetch(codes.by_row, ahead)
            prefetch(codes.by_row, ahead + len(cells) - 1)
            line, lane, weight = codes.by_row[rows[i], first:], _lane(lanes, rows[i]), weights[i]
            for slot in range(len(cells)):
                _add(flat, width, cells[slot] + line[slot], lane, weight, lanes, vectors)


@inlined
def clear(flat: np.ndarray) -> None:
    for i in range(len(flat)):
        flat[i] = 0


@inlined
def subtract(flat: np.ndarray, other: np.ndarray) -> None:
    for i in range(len(flat)):
        flat[i] -= other[i]
