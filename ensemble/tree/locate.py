"""Finds how far each of a run of rows gets down a tree without dividing: a leaf, or a node that must blend.

Small two-way trees are *swept*: each node in turn moves on the rows that stand at it, a vector of rows
at a time. That looks at every node for every row, yet beats following pointers many times over.
Other trees partition the rows node by node, and the last few rows walk alone.
"""

from typing import NamedTuple

import numpy as np

from ..encoding.codes import MISSING, NARROW, TERM, WIDE, Codes, Record, Records, read_code
from ..kernel import helper, inlined
from .model import Tree
from .nodes import BLEND, BRANCHES, LEAF, NO_CHILD, SUBSET, child_for, in_subset, subset_bytes
from .partition import Spare, arrange, new_spare

SWEEP_NODES = 255
RUN = 4096  # Rows at a time: their places and a few columns of codes fit in the fastest cache.
_FEW = 12
_FEW_CODES = 12  # Comparing bytes with each of so many beats shifting words.
_MOST_WIDE_SUBSETS = 16  # These cannot be tested a vector at a time.


class Places(NamedTuple):
    at: np.ndarray  # The result: a node for each row.
    swept: np.ndarray
    sides: np.ndarray
    rows: np.ndarray
    pending: np.ndarray  # (node, start, stop) for rows still on their way.
    spare: Spare


def new_places(n_rows: int, most_codes: int) -> Places:
    size = min(n_rows, RUN)
    at, rows = np.empty((2, size), np.uint32)
    swept, sides = np.empty((2, size), np.uint8)
    return Places(at, swept, sides, rows, np.empty((size + 1, 3), np.int64), new_spare(size, most_codes))


@helper
def locate(tree: Tree, features: Records, codes: Codes, first: int, count: int, places: Places) -> None:
    if count > _FEW and _can_sweep(tree.nodes, features):
        _sweep(tree, features, codes, first, places.swept[:count], places.sides[:count])
        for i in range(count):
            places.at[i] = places.swept[i]
        return

    for i in range(count):
        places.rows[i] = first + i
    pending, waiting = places.pending, 1
    pending[0, 0], pending[0, 1], pending[0, 2] = 0, 0, count
    while waiting:
        waiting -= 1
        index, start, stop = pending[waiting, 0], pending[waiting, 1], pending[waiting, 2]
        node, rows = tree.nodes[index], places.rows[start:stop]
        if node.test != LEAF and len(rows) > max(_FEW, node.children):
            arrange(tree.nodes, tree.subsets, node, features[node.feature], codes, rows, None, places.spare)
            bounds = places.spare.bounds
            for i in range(node.children):
                pending[waiting, 0] = node.child + i
                pending[waiting, 1], pending[waiting, 2] = start + bounds[i], start + bounds[i + 1]
                waiting += bounds[i + 1] > bounds[i]
            rows = rows[bounds[node.children] :]
        elif node.test != LEAF:
            for row in rows:
                places.at[row - first] = _walk(tree, features, codes, index, int(row))
            continue
        for row in rows:
            places.at[np.uint64(row - first)] = index


@inlined
def _walk(tree: Tree, features: Records, codes: Codes, index: int, row: int) -> int:
    while tree.nodes[index].test != LEAF:
        node = tree.nodes[index]
        child = child_for(tree.nodes, tree.subsets, node, read_code(codes, features[node.feature], row))
        if child == NO_CHILD:
            break
        index = child
    return index


@inlined
def _can_sweep(nodes: Records, features: Records) -> bool:
    if len(nodes) > SWEEP_NODES:
        return False
    wide_subsets = 0
    for node in nodes:
        if node.test != LEAF:
            if node.test == BRANCHES or features[node.feature].storage == TERM:
                return False
            wide_subsets += node.test == SUBSET and features[node.feature].storage == WIDE
    return wide_subsets <= _MOST_WIDE_SUBSETS


@inlined
def _sweep(
    tree: Tree, features: Records, codes: Codes, first: int, at: np.ndarray, sides: np.ndarray
) -> None:
    for i in range(len(at)):
        at[i] = 0
    for index, node in enumerate(tree.nodes):
        if node.test == LEAF:
            continue
        feature = features[node.feature]
        if node.test == SUBSET:
            _find_sides(tree.subsets[node.cut :], feature, codes, first, sides)
            _move_on(at, sides, np.uint8(1), index, node)
        elif feature.storage == NARROW:
            _move_on(at, codes.narrow[feature.slot, first:], np.uint8(node.cut), index, node)
        else:
            _move_on(at, codes.wide[feature.slot, first:], np.uint32(node.cut), index, node)


@helper
def _find_sides(subset: np.ndarray, feature: Record, codes: Codes, first: int, sides: np.ndarray) -> None:
    """Writes codes for a threshold to test: MISSING, or 1 outside the subset and 2 within it."""
    if feature.storage == WIDE:
        wide = codes.wide[feature.slot, first:]
        for i in range(len(sides)):
            sides[i] = int(wide[i] != MISSING) << in_subset(subset, 0, int(wide[i]))
        return
    narrow, bits = codes.narrow[feature.slot, first:], subset[: subset_bytes(feature.codes)]
    if feature.codes <= _FEW_CODES:
        _compare_each(narrow, bits, feature.codes, sides)
        return
    # A narrow feature's subset fits in four words, and choosing among those needs no lookup.
    a, b, c, d = _word(bits), _word(bits[8:]), _word(bits[16:]), _word(bits[24:])
    for i in range(len(sides)):
        code = narrow[i]
        word = (d if code & 64 else c) if code & 128 else (b if code & 64 else a)
        sides[i] = int(code != MISSING) << ((word >> (code & 63)) & 1)


@inlined
def _compare_each(narrow: np.ndarray, subset: np.ndarray, n_codes: int, sides: np.ndarray) -> None:
    for i in range(len(sides)):
        sides[i] = narrow[i] != MISSING
    for code in range(1, n_codes):
        if in_subset(subset, 0, code):
            for i in range(len(sides)):
                sides[i] += narrow[i] == np.uint8(code)


@inlined
def _word(bits: np.ndarray) -> int:
    word = 0
    for i in range(min(len(bits), 8)):
        word |= int(bits[i]) << (8 * i)
    return word


@helper
def _move_on(at: np.ndarray, column: np.ndarray, cut: np.integer, index: int, node: Record) -> None:
    here, left, code_type = np.uint8(index), np.uint8(node.child), type(cut)
    if node.missing == BLEND:
        for i in range(len(at)):
            place, code = at[i], column[i]
            at[i] = np.uint8(left + (code > cut)) if (place == here) & (code != MISSING) else place
        return
    # Less one, MISSING wraps round to the largest code, and so goes right without a test of its own.
    shift, cut = code_type(node.missing), code_type(cut - node.missing)
    for i in range(len(at)):
        place, code = at[i], code_type(column[i] - shift)
        at[i] = np.uint8(left + (code > cut)) if place == here else place
