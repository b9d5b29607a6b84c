"""Path-dependent TreeSHAP, by quadrature.

On the way to a leaf of value v, let `taken` be the part of the row that one column's tests let through and
`usual` the part of the training weight. That column's Shapley value from the leaf is

    v (taken - usual) * integral over t in [0, 1] of the product, over the path's other columns,
                        of t * taken + (1 - t) * usual.

The integrand is a polynomial, so Gauss-Legendre points give it exactly with one point for two columns.
Nothing needs `taken` to be 0 or 1, which is how a missing value blends. Every row visits every leaf, so the
innermost loops run over a block of rows and are vectorised.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..encoding.codes import Record
from ..kernel import helper, inlined, kernel
from ..tree.model import Tree
from ..tree.nodes import BLEND, BRANCHES, LEAF, NO_CHILD, SUBSET, THRESHOLD, find_branch, in_subset
from ..tree.votes import Forest
from .nodes import levels, tested_features

BLOCK = 128
_PATH_CELLS = 2**22  # Blocks of rows shrink before a very deep tree's path outgrows this.


class _Rules(NamedTuple):
    """Gauss-Legendre rules on [0, 1]. Line q has the rule with q points."""

    sizes: np.ndarray  # How many points each tree needs.
    points: np.ndarray
    weights: np.ndarray


class _Path(NamedTuple):
    """By depth. Arrays of rows have them on their last axis."""

    node: np.ndarray
    visited: np.ndarray  # How many of the node's branches.
    column: np.ndarray  # That was tested to get here.
    last_test: np.ndarray  # By column: the depth of its latest test on the path, or 0.
    earlier_test: np.ndarray
    usual: np.ndarray
    taken: np.ndarray
    inverse: np.ndarray  # [depth, point, row]: 1 / the column's factor.
    product: np.ndarray  # [depth, point, row]: all the columns' factors, times the point's weight.
    integral: np.ndarray


class Shapley:
    """For trees whose values add up. `slots` and `columns` map a feature to its input and to its player."""

    def __init__(self, trees: Sequence[Tree], slots: np.ndarray, columns: np.ndarray, n_classes: int) -> None:
        self._forest, self._slots, self._columns = Forest(trees, n_classes), slots, columns
        depths = np.array([len(levels(tree)) for tree in trees])
        players = [len(set(columns[tested_features([tree])])) for tree in trees]
        sizes = np.maximum((np.minimum(depths, players) + 1) // 2, 1)
        points, weights = np.zeros((2, sizes.max() + 1, sizes.max()))
        for size in np.unique(sizes):
            roots, masses = np.polynomial.legendre.leggauss(size)
            points[size, :size], weights[size, :size] = (roots + 1) / 2, masses / 2
        self._rules, self._depth = _Rules(sizes, points, weights), int(depths.max())

    def values(self, inputs: np.ndarray, n_columns: int) -> np.ndarray:
        """From inputs [row, slot] to Shapley values [row, column, class]."""
        n_rows, n_classes, depths = len(inputs), self._forest.n_classes, self._depth + 1
        n_points = self._rules.points.shape[1]
        block = max(1, min(BLOCK, n_rows, _PATH_CELLS // (depths * n_points)))
        n_blocks = -(-n_rows // block)
        padded = np.zeros((n_blocks * block, inputs.shape[1]))
        padded[:n_rows] = inputs
        blocks = padded.reshape(n_blocks, block, inputs.shape[1]).transpose(0, 2, 1).copy()
        node, visited, column, earlier_test = np.zeros((4, depths), np.int64)
        path = _Path(
            node,
            visited,
            column,
            np.zeros(n_columns, np.int64),
            earlier_test,
            np.ones(depths),
            np.ones((depths, block)),
            np.ones((depths, n_points, block)),
            np.ones((depths, n_points, block)),
            np.empty(block),
        )
        out, forest = np.zeros((n_blocks, n_columns, n_classes, block)), self._forest
        _add_forest(forest.trees, forest.starts, self._slots, self._columns, self._rules, blocks, path, out)
        return out.transpose(0, 3, 1, 2).reshape(-1, n_columns, n_classes)[:n_rows]


@kernel
def _add_forest(
    trees: Tree,
    starts: np.ndarray,
    slots: np.ndarray,
    columns: np.ndarray,
    rules: _Rules,
    blocks: np.ndarray,
    path: _Path,
    out: np.ndarray,
) -> None:
    for b in range(len(blocks)):
        for t, size in enumerate(rules.sizes):
            values = slice(starts[t, 2], starts[t + 1, 2])
            nodes = trees.nodes[starts[t, 0] : starts[t + 1, 0]]
            tree = Tree(nodes, trees.subsets[starts[t, 1] :], trees.classes[values], trees.values[values])
            for q in range(size):
                for i in range(len(path.integral)):
                    path.product[0, q, i] = rules.weights[size, q]
            _add_tree(tree, slots, columns, rules.points[size, :size], blocks[b], path, out[b])


@helper
def _add_tree(
    tree: Tree,
    slots: np.ndarray,
    columns: np.ndarray,
    points: np.ndarray,
    inputs: np.ndarray,
    path: _Path,
    out: np.ndarray,
) -> None:
    depth, path.visited[0] = 0, 0
    while depth >= 0:
        node, branch = tree.nodes[path.node[depth]], path.visited[depth]
        # The categories that no case had at a node are one more branch: a leaf with the node's own values.
        if branch == node.children + (node.test == BRANCHES):
            if depth:
                path.last_test[path.column[depth]] = path.earlier_test[depth]
            depth -= 1
            continue
        path.visited[depth] += 1
        depth += 1
        column, is_empty = columns[node.feature], branch == node.children
        path.column[depth], path.earlier_test[depth] = column, path.last_test[column]
        path.last_test[column] = depth
        path.node[depth] = path.node[depth - 1] if is_empty else node.child + branch
        child, taken = tree.nodes[path.node[depth]], path.taken[depth]
        if is_empty:
            path.visited[depth] = node.children + 1
            if not _find_stopped(tree, node, inputs[slots[node.feature]], taken):
                continue
        else:
            path.visited[depth] = 0
            _find_taken(tree, node, child, branch, inputs[slots[node.feature]], taken)
        _extend(path, depth, 0.0 if is_empty else child.share, points)
        if is_empty or child.test == LEAF:
            _add_leaf(tree, child, path, depth, len(points), out)


@inlined
def _find_taken(
    tree: Tree, node: Record, child: Record, branch: int, values: np.ndarray, taken: np.ndarray
) -> None:
    if_missing = child.share if node.missing == BLEND else 1.0 * (node.missing == branch)
    if node.test == THRESHOLD:
        threshold, if_above = node.threshold, float(branch)
        for i in range(len(values)):
            taken[i] = if_above if values[i] > threshold else 1 - if_above
    elif node.test == SUBSET:
        for i in range(len(values)):
            taken[i] = (
                in_subset(tree.subsets, node.cut, int(values[i] + 1 if values[i] >= 0 else 0)) == branch
            )
    else:
        category = float(child.branch)
        for i in range(len(values)):
            taken[i] = 1.0 if values[i] == category else 0.0
    for i in range(len(values)):
        taken[i] = if_missing if np.isnan(values[i]) else taken[i]


@inlined
def _find_stopped(tree: Tree, node: Record, values: np.ndarray, taken: np.ndarray) -> bool:
    found = False
    for i in range(len(values)):
        taken[i] = values[i] >= 0 and find_branch(tree.nodes, node, int(values[i])) == NO_CHILD
        found |= taken[i] > 0
    return found


@inlined
def _extend(path: _Path, depth: int, share: float, points: np.ndarray) -> None:
    """Replaces the factor of the column's earlier test, if any: depth 0 holds ones."""
    earlier = path.earlier_test[depth]
    taken, taken_earlier = path.taken[depth], path.taken[earlier]
    usual = path.usual[depth] = share * path.usual[earlier]
    for i in range(len(taken)):
        taken[i] *= taken_earlier[i]
    for q, t in enumerate(points):
        inverse, inverse_earlier = path.inverse[depth, q], path.inverse[earlier, q]
        product, product_above = path.product[depth, q], path.product[depth - 1, q]
        for i in range(len(taken)):
            factor = t * taken[i] + (1 - t) * usual
            inverse[i] = 1 / (factor + 1e-300)
            product[i] = product_above[i] * inverse_earlier[i] * factor


@inlined
def _add_leaf(tree: Tree, leaf: Record, path: _Path, depth: int, n_points: int, out: np.ndarray) -> None:
    integral = path.integral
    for d in range(1, depth + 1):
        if path.last_test[path.column[d]] != d:
            continue
        for i in range(len(integral)):
            integral[i] = 0.0
        for q in range(n_points):
            product, inverse = path.product[depth, q], path.inverse[d, q]
            for i in range(len(integral)):
                integral[i] += product[i] * inverse[i]
        taken, usual = path.taken[d], path.usual[d]
        for j in range(leaf.first_value, leaf.first_value + leaf.n_values):
            value, line = tree.values[j], out[path.column[d], tree.classes[j]]
            for i in range(len(integral)):
                line[i] += value * integral[i] * (taken[i] - usual)
