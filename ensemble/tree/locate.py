"""Finds how far each of a run of rows gets down a tree without dividing: a leaf, or a node that must blend.

Small trees of thresholds are *swept*: each node in turn moves on the rows that stand at it, a vector of rows
at a time. That looks at every node for every row, yet beats following pointers many times over.
Other trees partition the rows node by node, and the last few rows walk alone.
"""

from typing import NamedTuple

import numpy as np

from ..encoding.codes import MISSING, NARROW, TERM, Codes, Record, Records, read_code
from ..kernel import helper, inlined
from .model import Tree
from .nodes import BLEND, LEAF, NO_CHILD, THRESHOLD, child_for
from .partition import Spare, arrange, new_spare

SWEEP_NODES = 255
RUN = 4096  # Rows at a time: their places and a few columns of codes fit in the fastest cache.
_FEW = 12


class Places(NamedTuple):
    at: np.ndarray  # The result: a node for each row.
    swept: np.ndarray
    rows: np.ndarray
    pending: np.ndarray  # (node, start, stop) for rows still on their way.
    spare: Spare


def new_places(n_rows: int, most_codes: int) -> Places:
    size = min(n_rows, RUN)
    at, rows = np.empty((2, size), np.uint32)
    return Places(
        at, np.empty(size, np.uint8), rows, np.empty((size + 1, 3), np.int64), new_spare(size, most_codes)
    )


@helper
def locate(tree: Tree, features: Records, codes: Codes, first: int, count: int, places: Places) -> None:
    if count > _FEW and _can_sweep(tree.nodes, features):
        _sweep(tree.nodes, features, codes, first, places.swept[:count])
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
    for node in nodes:
        if node.test != LEAF and (node.test != THRESHOLD or features[node.feature].storage == TERM):
            return False
    return True


@inlined
def _sweep(nodes: Records, features: Records, codes: Codes, first: int, at: np.ndarray) -> None:
    for i in range(len(at)):
        at[i] = 0
    for index, node in enumerate(nodes):
        if node.test == LEAF:
            continue
        feature = features[node.feature]
        if feature.storage == NARROW:
            _move_on(at, codes.narrow[feature.slot, first:], np.uint8(node.cut), index, node)
        else:
            _move_on(at, codes.wide[feature.slot, first:], np.uint32(node.cut), index, node)


@helper
def _move_on(at: np.ndarray, column: np.ndarray, cut: np.integer, index: int, node: Record) -> None:
    here, left, right = np.uint8(index), np.uint8(node.child), np.uint8(node.child + 1)
    if_missing = here if node.missing == BLEND else np.uint8(node.child + node.missing)
    for i in range(len(at)):
        place, code = at[i], column[i]
        onward = right if code > cut else left
        onward = if_missing if code == MISSING else onward
        at[i] = onward if place == here else place
