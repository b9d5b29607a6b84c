"""A tree's nodes, and which way a code goes at each."""

import numpy as np

from ..encoding.codes import MISSING, Record, Records
from ..kernel import inlined

# What a node tests.
LEAF = 0
THRESHOLD = 1  # Values up to `threshold` take the first child, the rest the second.
BRANCHES = 2  # A child for each category that training rows had here. Other categories stop at this node.
SUBSET = 3  # Categories whose bit is set take the second child.

BLEND = -1  # A missing value goes down every branch, by the children's shares.
NO_CHILD = -1

NODE = np.dtype(
    [
        ("feature", "<i4"),
        ("cut", "<i4"),  # THRESHOLD: the last code of the first child. SUBSET: where its bits start.
        ("child", "<i4"),  # Children are consecutive, from this one.
        ("children", "<i4"),
        ("branch", "<i4"),  # Under a BRANCHES node, the category that leads here.
        ("first_value", "<i4"),  # In a finished tree, where the node's class weights or scores are.
        ("n_values", "<i4"),
        ("label", "<i2"),  # The heaviest class.
        ("test", "i1"),
        ("missing", "i1"),  # The child that takes missing values, 0 or 1, or BLEND.
        ("threshold", "<f8"),
        ("share", "<f8"),  # Of the parent's weight that had a value.
        ("weight", "<f8"),
        ("errors", "<f8"),  # The weight of the other classes.
    ]
)


@inlined
def subset_bytes(n_codes: int) -> int:
    return (n_codes + 7) >> 3


@inlined
def in_subset(subsets: np.ndarray, start: int, code: int) -> int:
    return (subsets[np.uint64(start + (code >> 3))] >> (code & 7)) & 1


@inlined
def add_to_subset(subsets: np.ndarray, start: int, code: int) -> None:
    subsets[start + (code >> 3)] |= 1 << (code & 7)


@inlined
def find_branch(nodes: Records, node: Record, branch: int) -> int:
    found, remaining = int(node.child), int(node.children)
    while remaining > 1:
        half = remaining >> 1
        found += half * (nodes[found + half].branch <= branch)
        remaining -= half
    return found if nodes[found].branch == branch else NO_CHILD


@inlined
def child_for(nodes: Records, subsets: np.ndarray, node: Record, code: int) -> int:
    """The one child that takes a code, or NO_CHILD."""
    if code == MISSING:
        return NO_CHILD if node.missing == BLEND else node.child + node.missing
    if node.test == THRESHOLD:
        return node.child + (code > node.cut)
    if node.test == SUBSET:
        return node.child + in_subset(subsets, node.cut, code)
    return find_branch(nodes, node, code - 1)
