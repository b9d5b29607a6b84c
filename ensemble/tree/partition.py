"""Sends a node's cases to its children.

A *case* is a row number and an integer weight. `arrange` reorders a node's cases in place:

    | child 0 | child 1 | ... | no single child |
    ^ bounds[0]               ^ bounds[children]

Those at the end lack the tested value. `hand_down` gives each child its fraction of them.
"""

from typing import NamedTuple

import numpy as np

from ..encoding.codes import MISSING, Codes, Record, Records, read_codes
from ..kernel import helper, inlined
from .nodes import BLEND, BRANCHES, NO_CHILD, THRESHOLD, find_branch, in_subset


class Spare(NamedTuple):
    """Scratch with room for the largest node."""

    codes: np.ndarray
    rows: np.ndarray
    weights: np.ndarray
    bounds: np.ndarray


def new_spare(n_cases: int, most_codes: int) -> Spare:
    codes, rows = np.empty((2, n_cases + 1), np.uint32)
    return Spare(codes, rows, np.empty(n_cases + 1, np.int64), np.empty(most_codes + 3, np.int64))


@helper
def arrange(
    nodes: Records,
    subsets: np.ndarray,
    node: Record,
    feature: Record,
    codes: Codes,
    rows: np.ndarray,
    weights: np.ndarray | None,
    spare: Spare,
) -> None:
    """Keeps the order within each group, so that rows are still read from low addresses to high."""
    groups = spare.codes[: len(rows)]
    read_codes(codes, feature, rows, groups)
    blended = _codes_to_groups(nodes, subsets, node, groups)
    if node.children == 2 and not blended:
        spare.bounds[0] = 0
        spare.bounds[1] = _halve(groups, rows, weights, spare.weights)
        spare.bounds[2] = len(rows)
    else:
        _sort_by_group(groups, node.children + 1, rows, weights, spare)


@inlined
def _codes_to_groups(nodes: Records, subsets: np.ndarray, node: Record, groups: np.ndarray) -> bool:
    unplaced = np.uint32(node.children)
    missing = unplaced if node.missing == BLEND else np.uint32(node.missing)
    cut = np.uint32(node.cut)
    if node.test == THRESHOLD:
        for i in range(len(groups)):
            groups[i] = missing if groups[i] == MISSING else np.uint32(groups[i] > cut)
    elif node.test == BRANCHES:
        for i in range(len(groups)):
            child = find_branch(nodes, node, int(groups[i]) - 1)
            groups[i] = unplaced if child == NO_CHILD else np.uint32(child - node.child)
    else:
        for i in range(len(groups)):
            side = np.uint32(in_subset(subsets, int(cut), int(groups[i])))
            groups[i] = missing if groups[i] == MISSING else side
    blended = False
    for i in range(len(groups)):
        blended |= groups[i] == unplaced
    return blended


@inlined
def _halve(sides: np.ndarray, rows: np.ndarray, weights: np.ndarray | None, spare_weights: np.ndarray) -> int:
    """Rows that go right wait in the part of `sides` that has been read."""
    # Writes each case to both sides and advances only one: there is no branch to mispredict.
    left = right = np.uint64(0)
    for i in range(len(rows)):
        side = np.uint64(sides[i])
        rows[left] = sides[right] = rows[i]
        if weights is not None:
            weights[left] = spare_weights[right] = weights[i]
        right += side
        left += np.uint64(1) - side
    copy(sides, rows[left:])
    if weights is not None:
        copy(spare_weights, weights[left:])
    return int(np.int64(left))


@inlined
def _sort_by_group(
    groups: np.ndarray, n_groups: int, rows: np.ndarray, weights: np.ndarray | None, spare: Spare
) -> None:
    bounds = spare.bounds
    for group in range(n_groups + 2):
        bounds[group] = 0
    for group in groups:
        bounds[group + 2] += 1
    for group in range(n_groups):
        bounds[group + 2] += bounds[group + 1]
    for i in range(len(rows)):
        place = bounds[groups[i] + 1]
        bounds[groups[i] + 1] += 1
        spare.rows[place] = rows[i]
        if weights is not None:
            spare.weights[place] = weights[i]
    copy(spare.rows, rows)
    if weights is not None:
        copy(spare.weights, weights)


@inlined
def copy(source: np.ndarray, target: np.ndarray) -> None:
    for i in range(len(target)):
        target[i] = source[i]


@inlined
def heaviest_child(nodes: Records, node: Record) -> int:
    """The last of equals, as in J48."""
    heaviest = int(node.child)
    for child in range(node.child + 1, node.child + node.children):
        if (nodes[child].share - nodes[heaviest].share) * node.weight > -1e-6:
            heaviest = child
    return heaviest


@inlined
def _fraction(weight: int, share: float, lightest: int) -> int:
    fraction = int(weight * share)
    return fraction if fraction >= lightest and share > 1e-6 else 0


@helper
def hand_down(
    nodes: Records,
    parent: Record,
    child: int,
    is_heaviest: bool,
    lightest: int,
    rows: np.ndarray,
    weights: np.ndarray,
    out_rows: np.ndarray,
    out_weights: np.ndarray,
) -> int:
    """Writes a child's fractions of cases that lack the tested value, and returns how many there are.

    The heaviest child takes whatever its siblings do not, so children's histograms add up to their parent's.
    """
    count = 0
    for i in range(len(rows)):
        if is_heaviest:
            weight = weights[i]
            for sibling in range(parent.child, parent.child + parent.children):
                if sibling != child:
                    weight -= _fraction(weights[i], nodes[sibling].share, lightest)
        else:
            weight = _fraction(weights[i], nodes[child].share, lightest)
        if weight > 0:
            if count < len(out_rows):
                out_rows[count], out_weights[count] = rows[i], weight
            count += 1
    return count
