"""Adds cases into a histogram: int64 [cell, lane].

A case adds its weight to one lane, its class, or to the only lane when `lanes` is None. With `vectors`,
its "weight" is instead the number of a line there, which it adds to all lanes at once.
"""

import numpy as np

from ..encoding.codes import ABSENT, PRESENT, TOTAL_CELL, Codes, Layout, Record
from ..fours import four, in_fours
from ..intrinsics import LANES, add_lanes, prefetch
from ..kernel import helper, inlined

_FEATURES_AT_ONCE = 32  # Few enough cells to stay in the cache.
_LOOK_AHEAD = 32
_RUN = 8192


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


@inlined
def _four_lanes(lanes: np.ndarray | None, rows: np.ndarray, first: int) -> tuple:
    a, b, c, d = four(rows, first)
    return _lane(lanes, a), _lane(lanes, b), _lane(lanes, c), _lane(lanes, d)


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
    # The usual widths as constants, which leaves no loop over lanes.
    if vectors is not None and width == LANES:
        _add_by_rows(layout, codes, rows, weights, lanes, vectors, flat, LANES, 0)
    elif vectors is not None and width == 2 * LANES:
        _add_by_rows(layout, codes, rows, weights, lanes, vectors, flat, 2 * LANES, 0)
    else:
        done = 0 if lanes is None else _add_by_columns(layout, codes, rows, weights, lanes, flat, width)
        _add_by_rows(layout, codes, rows, weights, lanes, vectors, flat, width, done)

    if len(layout.narrow_cells):
        add_up_total(layout.narrow_cells[-1], layout.narrow_stop, flat, width)
    else:
        for i in range(len(rows)):
            _add(flat, width, TOTAL_CELL, _lane(lanes, rows[i]), weights[i], lanes, vectors)

    if len(codes.term_starts):
        for i in range(len(rows)):
            prefetch(codes.term_starts, int(rows[min(i + 2 * _LOOK_AHEAD, len(rows) - 1)]))
            prefetch(codes.terms, codes.term_starts[rows[min(i + _LOOK_AHEAD, len(rows) - 1)]])
            for term in codes.terms[codes.term_starts[rows[i]] : codes.term_starts[rows[i] + 1]]:
                cell = layout.term_cells[np.uint32(term)] + PRESENT
                _add(flat, width, cell, _lane(lanes, rows[i]), weights[i], lanes, vectors)
        for cell in layout.term_cells:
            for lane in range(width):
                present = flat[(cell + PRESENT) * width + lane]
                flat[(cell + ABSENT) * width + lane] = flat[TOTAL_CELL * width + lane] - present

    if len(flat) > layout.first_wide_cell * width:
        for slot, first_cell in enumerate(layout.wide_cells):
            _add_column(codes.wide[slot], rows, weights, lanes, vectors, flat[first_cell * width :], width)


@inlined
def _add_column(
    column: np.ndarray,
    rows: np.ndarray,
    weights: np.ndarray,
    lanes: np.ndarray | None,
    vectors: np.ndarray | None,
    cells: np.ndarray,
    width: int,
) -> None:
    for i in range(0, in_fours(len(rows)), 4):
        (a, b, c, d), own = four(rows, i), four(weights, i)
        found, own_lanes = (column[a], column[b], column[c], column[d]), _four_lanes(lanes, rows, i)
        for j in range(4):
            _add(cells, width, int(found[j]), own_lanes[j], own[j], lanes, vectors)
    for i in range(in_fours(len(rows)), len(rows)):
        _add(cells, width, int(column[rows[i]]), _lane(lanes, rows[i]), weights[i], lanes, vectors)


@helper
def count_feature(
    feature: Record, codes: np.ndarray, weights: np.ndarray, vectors: np.ndarray, flat: np.ndarray, width: int
) -> None:
    """Writes one feature's cells alone, from its code for each case. One lane needs no `vectors`."""
    cells = flat[feature.first_cell * width : (feature.first_cell + feature.codes) * width]
    clear(cells)
    if width == 1:
        for i in range(len(weights)):
            _add(cells, 1, int(codes[i]), 0, weights[i], None, None)
    else:
        for i in range(len(weights)):
            _add(cells, width, int(codes[i]), 0, weights[i], None, vectors)


@inlined
def add_up_total(first_cell: int, stop: int, flat: np.ndarray, width: int) -> None:
    """From the cells of any one feature, since every case is in one of them."""
    for lane in range(width):
        total = 0
        for cell in range(first_cell, stop):
            total += flat[np.uint64(cell * width + lane)]
        flat[TOTAL_CELL * width + lane] = total


@helper
def _add_by_columns(
    layout: Layout,
    codes: Codes,
    rows: np.ndarray,
    weights: np.ndarray,
    lanes: np.ndarray,
    flat: np.ndarray,
    width: int,
) -> int:
    """Consecutive rows, as a root has, are faster four columns at a time. Returns how many it added."""
    if len(rows) < _RUN or not _are_consecutive(rows):
        return 0
    done, step = len(layout.narrow_cells) // 4 * 4, np.uint64(width)
    for start in range(0, len(rows), _RUN):
        run, first = weights[start : start + _RUN], rows[start]
        for slot in range(0, done, 4):
            columns, cells = codes.narrow[slot:], layout.narrow_cells[slot:]
            a, b, c, d = columns[0, first:], columns[1, first:], columns[2, first:], columns[3, first:]
            to_a, to_b = flat[cells[0] * width :], flat[cells[1] * width :]
            to_c, to_d = flat[cells[2] * width :], flat[cells[3] * width :]
            own = lanes[first:]
            for i in range(len(run)):
                lane, weight = np.uint64(own[i]), run[i]
                found = a[i], b[i], c[i], d[i]
                to_a[found[0] * step + lane] += weight
                to_b[found[1] * step + lane] += weight
                to_c[found[2] * step + lane] += weight
                to_d[found[3] * step + lane] += weight
    return done


@inlined
def _are_consecutive(rows: np.ndarray) -> bool:
    found = rows[-1] - rows[0] == len(rows) - 1
    for i in range(len(rows) if found else 0):
        found &= rows[i] == np.uint32(rows[0] + i)
    return found


@inlined
def _add_by_rows(
    layout: Layout,
    codes: Codes,
    rows: np.ndarray,
    weights: np.ndarray,
    lanes: np.ndarray | None,
    vectors: np.ndarray | None,
    flat: np.ndarray,
    width: int,
    first_slot: int,
) -> None:
    n_narrow, by_row = len(layout.narrow_cells), codes.by_row
    for first in range(first_slot, n_narrow, _FEATURES_AT_ONCE):
        cells = layout.narrow_cells[first : first + _FEATURES_AT_ONCE]
        for i in range(0, in_fours(len(rows)), 4):
            for row in four(rows, min(i + _LOOK_AHEAD, len(rows) - 4)):
                prefetch(by_row, int(row) * n_narrow + first)
                prefetch(by_row, int(row) * n_narrow + first + len(cells) - 1)
            (a, b, c, d), own, own_lanes = four(rows, i), four(weights, i), _four_lanes(lanes, rows, i)
            for place in range(len(cells)):
                slot, cell = np.uint64(first + place), cells[place]
                found = by_row[a, slot], by_row[b, slot], by_row[c, slot], by_row[d, slot]
                for j in range(4):
                    _add(flat, width, cell + found[j], own_lanes[j], own[j], lanes, vectors)
        for i in range(in_fours(len(rows)), len(rows)):
            line, lane, weight = by_row[rows[i], first:], _lane(lanes, rows[i]), weights[i]
            for place in range(len(cells)):
                _add(flat, width, cells[place] + line[place], lane, weight, lanes, vectors)


@inlined
def clear(flat: np.ndarray) -> None:
    for i in range(len(flat)):
        flat[i] = 0


@inlined
def subtract(flat: np.ndarray, other: np.ndarray) -> None:
    for i in range(len(flat)):
        flat[i] -= other[i]
