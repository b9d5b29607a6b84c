"""Adds up trees' votes for encoded rows."""

from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from ..encoding.binning import Binning
from ..encoding.codes import MISSING, Codes, Record, Records, read_code
from ..kernel import helper, inlined, kernel
from ..maths import TOLERANCE
from .locate import RUN, SWEEP_NODES, Places, locate, new_places
from .model import Tree
from .nodes import LEAF, NO_CHILD, child_for


class Voting(IntEnum):
    """What a tree adds for a row, times its strength. Rows that lack a tested value blend their leaves."""

    SCORES = 0  # The leaf's values.
    PROBABILITY = 1  # The leaf's values over its weight.
    MAJORITY = 2  # One, for the most probable class.
    CONFIDENCE = 3  # (S_k + 1) / (S + K), for the most probable class k, from the leaf's weights S.


_SCORES, _PROBABILITY, _MAJORITY, _CONFIDENCE = map(int, Voting)
_CLASS_NUMBER = 4  # Not a vote: adds the most probable class's number to the first line.
_TABLE_CLASSES = 32


class _Scratch(NamedTuple):
    table: np.ndarray  # [class, node]: each leaf's vote, in a small tree.
    mixture: np.ndarray
    confidence: np.ndarray
    stack: np.ndarray
    shares: np.ndarray


class Forest:
    """Trees laid end to end, so that one kernel call serves them all."""

    def __init__(self, trees: Sequence[Tree], n_classes: int) -> None:
        self.n_classes = n_classes
        self.trees = trees[0] if len(trees) == 1 else Tree(*map(_concatenated, zip(*trees, strict=True)))
        self.starts = np.cumsum(
            [(0, 0, 0), *((len(t.nodes), len(t.subsets), len(t.values)) for t in trees)], axis=0
        )
        self._most_nodes = max(len(tree.nodes) for tree in trees)

    def add_votes(
        self, binning: Binning, codes: Codes, strengths: np.ndarray, voting: int, out: np.ndarray
    ) -> None:
        """Adds to `out[class, row]` the votes of as many trees as there are `strengths`."""
        table = np.empty((min(len(out), _TABLE_CLASSES), SWEEP_NODES))
        stack = np.empty(self._most_nodes, np.int64), np.empty(self._most_nodes)
        scratch = _Scratch(table, np.empty(self.n_classes), np.empty(self.n_classes), *stack)
        places = new_places(out.shape[1], binning.most_codes)
        _add_votes(
            self.trees,
            self.starts,
            strengths,
            int(voting),
            binning.layout.features,
            codes,
            places,
            scratch,
            out,
        )


def classify(tree: Tree, n_classes: int, binning: Binning, codes: Codes, out: np.ndarray) -> None:
    """Writes each row's most probable class to `out`, which holds floats."""
    out[:] = 0
    Forest([tree], n_classes).add_votes(binning, codes, np.ones(1), _CLASS_NUMBER, out[None])


def _concatenated(arrays: Sequence[np.ndarray]) -> np.ndarray:
    """As bytes, since NumPy copies records field by field."""
    return np.concatenate([array.view(np.uint8) for array in arrays]).view(arrays[0].dtype)


@kernel
def _add_votes(
    trees: Tree,
    starts: np.ndarray,
    strengths: np.ndarray,
    voting: int,
    features: Records,
    codes: Codes,
    places: Places,
    scratch: _Scratch,
    out: np.ndarray,
) -> None:
    n_classes = len(scratch.mixture)
    for first in range(0, out.shape[1], RUN):
        at = places.at[: min(RUN, out.shape[1] - first)]
        for t, strength in enumerate(strengths):
            values = slice(starts[t, 2], starts[t + 1, 2])
            nodes = trees.nodes[starts[t, 0] : starts[t + 1, 0]]
            tree = Tree(nodes, trees.subsets[starts[t, 1] :], trees.classes[values], trees.values[values])
            locate(tree, features, codes, first, len(at), places)

            tabled = len(nodes) <= min(SWEEP_NODES, len(at)) and len(out) <= _TABLE_CLASSES
            if tabled:
                _add_from_table(tree, at, voting, strength, n_classes, scratch.table, out, first)
                if (voting == _SCORES and not _may_blend(nodes)) or _are_past_the_tests(at, nodes):
                    continue
            for i, index in enumerate(at):
                if nodes[index].test != LEAF:
                    _add_blend(tree, features, codes, int(index), first + i, voting, strength, scratch, out)
                elif not tabled:
                    _add_leaf(tree, nodes[index], voting, strength, n_classes, out, first + i)


@inlined
def _may_blend(nodes: Records) -> bool:
    found = False
    for node in nodes:
        found |= node.test != LEAF and node.missing < 0
    return found


@inlined
def _are_past_the_tests(at: np.ndarray, nodes: Records) -> bool:
    """A quick proof that all rows are at leaves, in a tree whose leaves all come last."""
    first = np.uint32(len(nodes))
    for i in range(len(at)):
        first = min(first, at[i])
    found = True
    for node in nodes[first:]:
        found &= node.test == LEAF
    return found


@inlined
def _add_leaf(
    tree: Tree, leaf: Record, voting: int, strength: float, n_classes: int, out: np.ndarray, at: int
) -> None:
    if voting == _CLASS_NUMBER:
        out[0, at] += leaf.label
    elif voting == _MAJORITY:
        out[leaf.label, at] += strength
    elif voting == _CONFIDENCE:
        out[leaf.label, at] += strength * ((leaf.weight - leaf.errors + 1) / (leaf.weight + n_classes))
    else:
        scale = strength if voting == _SCORES else strength / leaf.weight
        for j in range(leaf.first_value, leaf.first_value + leaf.n_values):
            out[tree.classes[j], at] += scale * tree.values[j]


@inlined
def _add_from_table(
    tree: Tree,
    at: np.ndarray,
    voting: int,
    strength: float,
    n_classes: int,
    table: np.ndarray,
    out: np.ndarray,
    first: int,
) -> None:
    for index, node in enumerate(tree.nodes):
        for k in range(len(table)):
            table[k, index] = 0.0
        if node.test == LEAF:
            _add_leaf(tree, node, voting, strength, n_classes, table, index)
    for k in range(len(table)):
        votes, line, voted = table[k], out[k, first:], False
        for index in range(len(tree.nodes)):
            voted |= votes[index] != 0
        for i in range(len(at) if voted else 0):
            line[i] += votes[at[i]]


@helper
def _add_blend(
    tree: Tree,
    features: Records,
    codes: Codes,
    index: int,
    row: int,
    voting: int,
    strength: float,
    scratch: _Scratch,
    out: np.ndarray,
) -> None:
    mixture, confidence, stack, shares = scratch.mixture, scratch.confidence, scratch.stack, scratch.shares
    for k in range(len(mixture)):
        mixture[k] = confidence[k] = 0.0
    stack[0], shares[0] = index, 1.0
    waiting, laplace = 1, 0.0
    while waiting:
        waiting -= 1
        node, share = tree.nodes[stack[waiting]], shares[waiting]
        if node.test != LEAF:
            code = read_code(codes, features[node.feature], row)
            child = child_for(tree.nodes, tree.subsets, node, code)
            if child != NO_CHILD:
                stack[waiting] = child
                waiting += 1
                continue
            if code == MISSING:
                for child in range(node.child, node.child + node.children):
                    stack[waiting], shares[waiting] = child, share * tree.nodes[child].share
                    waiting += 1
                continue
        # A leaf, or a category that no training case had here: that predicts as its parent does.
        scale, smoothed = (
            share if voting == _SCORES else share / node.weight,
            share / (node.weight + len(mixture)),
        )
        laplace += smoothed
        for j in range(node.first_value, node.first_value + node.n_values):
            mixture[tree.classes[j]] += scale * tree.values[j]
            confidence[tree.classes[j]] += smoothed * tree.values[j]

    if voting <= _PROBABILITY:
        for k in range(len(mixture)):
            out[k, row] += strength * mixture[k]
        return
    best, most = 0, 0.0
    for probability in mixture:
        most = max(most, probability)
    while best + 1 < len(mixture) and mixture[best] < most - TOLERANCE:
        best += 1
    if voting == _CLASS_NUMBER:
        out[0, row] += best
    else:
        out[best, row] += strength * (1.0 if voting == _MAJORITY else confidence[best] + laplace)
