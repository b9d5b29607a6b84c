"""Trees as the two-way tests of ONNX's TreeEnsembleRegressor.

A node becomes a chain of tests. The first that holds chooses the child, and the chain's end takes the rest.
A missing number is NaN, for which no test holds.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..schema import Feature
from ..tree.model import Tree
from ..tree.nodes import BLEND, BRANCHES, LEAF, THRESHOLD
from .decision import check_size

DIVIDED = -1  # The output for a row that the model would divide between branches.
MISSING_CATEGORY = -1
MAX_TESTS_AT_ONCE = 10_000_000
_STAYS = -2  # A chain's end for the categories that have no branch.


class _Node(NamedTuple):
    tree: int
    number: int
    mode: str
    slot: int = 0
    value: float = 0.0
    if_true: int = 0
    if_false: int = 0
    output: int = 0


def tree_attributes(
    trees: Sequence[Tree], outputs: np.ndarray, features: Mapping[int, Feature]
) -> dict[str, Any]:
    """For an operator that gives, for each row and tree, the `outputs` of the node where the row ends."""
    slots, nodes = {number: slot for slot, number in enumerate(features)}, []
    for number, tree in enumerate(trees):
        nodes += _two_way_nodes(number, tree, outputs[: len(tree.nodes)].tolist(), features, slots)
        outputs = outputs[len(tree.nodes) :]
        check_size(len(nodes), MAX_TESTS_AT_ONCE, "or more tests of categories", "ONNX")
    leaves = [node for node in nodes if node.mode == "LEAF"]
    return {
        "n_targets": len(trees),
        "nodes_treeids": [node.tree for node in nodes],
        "nodes_nodeids": [node.number for node in nodes],
        "nodes_modes": [node.mode for node in nodes],
        "nodes_featureids": [node.slot for node in nodes],
        "nodes_values_as_tensor": np.array([node.value for node in nodes], np.float64),
        "nodes_truenodeids": [node.if_true for node in nodes],
        "nodes_falsenodeids": [node.if_false for node in nodes],
        "target_treeids": [leaf.tree for leaf in leaves],
        "target_nodeids": [leaf.number for leaf in leaves],
        "target_ids": [leaf.tree for leaf in leaves],
        "target_weights_as_tensor": np.array([leaf.output for leaf in leaves], np.float64),
    }


def _two_way_nodes(
    number: int, tree: Tree, outputs: list[int], features: Mapping[int, Feature], slots: Mapping[int, int]
) -> Iterator[_Node]:
    """The tree's own nodes keep their numbers, and those that chains add come after them."""
    next_number = len(tree.nodes)
    for index, (test, feature) in enumerate(tree.nodes[["test", "feature"]].tolist()):
        if test == LEAF:
            yield _Node(number, index, "LEAF", output=outputs[index])
            continue
        tests, rest = _chain(tree, index, features[feature])
        links = [index, *range(next_number, next_number + len(tests) - 1)]
        next_number += len(tests) - 1
        ends = {}
        for end in sorted({rest, *(child for _, _, child in tests)} & {DIVIDED, _STAYS}):
            ends[end], next_number = next_number, next_number + 1
        for link, following, (mode, value, child) in zip(
            links, [*links[1:], ends.get(rest, rest)], tests, strict=True
        ):
            yield _Node(number, link, mode, slots[feature], value, ends.get(child, child), following)
        for end, leaf in ends.items():
            yield _Node(number, leaf, "LEAF", output=DIVIDED if end == DIVIDED else outputs[index])


def _chain(tree: Tree, index: int, feature: Feature) -> tuple[list[tuple[str, float, int]], int]:
    """The tests, as (mode, value, child), and where the other rows go."""
    node = tree.nodes[index]
    first, missing = int(node["child"]), int(node["missing"])
    if_missing = DIVIDED if missing == BLEND else first + missing
    if node["test"] == THRESHOLD:
        threshold = float(node["threshold"])
        tests = [("BRANCH_LEQ", threshold, first), ("BRANCH_GT", threshold, first + 1)]
        return [test for test in tests if test[2] != if_missing], if_missing
    if node["test"] == BRANCHES:
        branches = tree.nodes["branch"][first : first + node["children"]].tolist()
        children, rest = {branch: first + i for i, branch in enumerate(branches)}, _STAYS
    else:
        sides = tree.subset(index, len(feature.categories or ()))
        rarer = int(0 < 2 * sides.sum() <= len(sides) or sides.all())
        children = dict.fromkeys(np.flatnonzero(sides == rarer).tolist(), first + rarer)
        rest = first + 1 - rarer
    if if_missing != rest:
        children[MISSING_CATEGORY] = if_missing
    return [("BRANCH_EQ", float(category), child) for category, child in children.items()], rest
