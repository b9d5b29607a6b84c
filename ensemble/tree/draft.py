"""A tree while it grows: nodes, and the grower's notes on each."""

from typing import NamedTuple

import numpy as np

from ..encoding.codes import MISSING, Record, Records
from ..kernel import helper, inlined, kernel
from ..maths import TOLERANCE
from ..randomness import mix
from .nodes import BLEND, BRANCHES, LEAF, NO_CHILD, NODE, SUBSET, child_for, subset_bytes

NONE = -1
NODES, SUBSET_BYTES = 0, 1  # Indexes of `Draft.used`.

NOTES = np.dtype(
    [
        ("seed", "i8"),
        ("parent", "i4"),
        ("depth", "i4"),
        ("heaviest", "i4"),  # The child with the largest share.
        ("slot", "i4"),  # Which histogram is this node's.
        ("open", "i8"),  # Whether the node may yet be split.
        ("estimate", "f8"),  # Pessimistic errors of the pruned subtree.
        ("grown_errors", "f8"),  # Training errors of the subtree before pruning.
        # The rest is used only within a subtree job.
        ("start", "i8"),  # The node's cases.
        ("stop", "i8"),
        ("unknown", "i8"),  # Where those that lack the tested value begin.
        ("free", "i8"),  # Where the descendants' fractional cases may go.
        ("template", "i4"),  # The node whose splits to repeat, after a raise.
        ("last", "i4"),  # The child to visit last, which inherits the histogram.
        ("visited", "i4"),
        ("counted", "i4"),  # Whether the slot holds the node's histogram.
    ]
)


class Draft(NamedTuple):
    nodes: Records  # NODE
    notes: Records  # NOTES
    totals: np.ndarray  # int64 [node, lane]
    subsets: np.ndarray
    used: np.ndarray

    def with_room(self, nodes: int, subsets: int) -> Draft:
        """This draft, or a larger copy, with room for that many more nodes and subset bytes."""
        n_nodes, n_bytes = self.used.tolist()
        if n_nodes + nodes <= len(self.nodes) and n_bytes + subsets <= len(self.subsets):
            return self
        larger = new_draft(2 * n_nodes + nodes, self.totals.shape[1], 2 * n_bytes + subsets)
        for target, source in zip(larger, self.trimmed(), strict=True):
            target[: len(source)] = source
        return larger

    def trimmed(self) -> Draft:
        n_nodes, n_bytes = self.used.tolist()
        nodes, notes, totals = self.nodes[:n_nodes], self.notes[:n_nodes], self.totals[:n_nodes]
        return Draft(nodes, notes, totals, self.subsets[:n_bytes], self.used)


def new_draft(nodes: int, width: int, subsets: int) -> Draft:
    totals, used = np.empty((nodes, width), np.int64), np.zeros(2, np.int64)
    return Draft(np.empty(nodes, NODE), np.empty(nodes, NOTES), totals, np.empty(subsets, np.uint8), used)


@inlined
def make_leaf(node: Record) -> None:
    node.test, node.feature, node.missing = LEAF, NONE, BLEND
    node.cut = node.child = node.children = 0
    node.threshold = 0.0


@helper
def add_node(draft: Draft, parent: int, branch: int) -> int:
    index = draft.used[NODES]
    draft.used[NODES] += 1
    node, notes = draft.nodes[index], draft.notes[index]
    make_leaf(node)
    node.branch, node.share = branch, 1.0
    notes.parent, notes.depth, notes.template, notes.slot, notes.counted = parent, 0, NONE, 0, False
    if parent != NONE:
        notes.depth = draft.notes[parent].depth + 1
        notes.seed = mix(draft.notes[parent].seed, -2 - branch)
    for lane in range(draft.totals.shape[1]):
        draft.totals[index, lane] = 0
    return index


@kernel
def add_roots(draft: Draft, seeds: np.ndarray, depths: np.ndarray) -> None:
    for i in range(len(seeds)):
        notes = draft.notes[add_node(draft, NONE, 0)]
        notes.seed, notes.depth, notes.open = seeds[i], depths[i], True


@inlined
def add_children(draft: Draft, index: int, feature: Record, histogram: np.ndarray) -> None:
    """Adds the children that a node's test calls for, with the totals of the cases that go wholly to each."""
    node, cells = draft.nodes[index], histogram[feature.first_cell : feature.first_cell + feature.codes]
    node.child = draft.used[NODES]
    for branch in range(feature.codes - 1 if node.test == BRANCHES else 2):
        if node.test != BRANCHES or _any(cells[branch + 1]):
            add_node(draft, index, branch)
    node.children = draft.used[NODES] - node.child
    for code in range(MISSING, feature.codes):
        child = child_for(draft.nodes, draft.subsets, node, code)
        if child != NO_CHILD:
            for lane in range(cells.shape[1]):
                draft.totals[child, lane] += cells[code, lane]


@inlined
def _any(line: np.ndarray) -> bool:
    found = False
    for weight in line:
        found |= weight != 0
    return found


@inlined
def start_subset(draft: Draft, node: Record, n_codes: int) -> None:
    node.test, node.cut = SUBSET, draft.used[SUBSET_BYTES]
    draft.used[SUBSET_BYTES] += subset_bytes(n_codes)
    for i in range(node.cut, draft.used[SUBSET_BYTES]):
        draft.subsets[i] = 0


@inlined
def summarise(node: Record, totals: np.ndarray, unit: float) -> None:
    """Sets a node's weight, class and errors from its class totals. The first of equal classes wins."""
    total, label, most = 0, 0, 0.0
    for lane in range(len(totals)):
        total += totals[lane]
        if totals[lane] * unit > most + TOLERANCE:
            label, most = lane, totals[lane] * unit
    node.label, node.weight, node.errors = label, total * unit, (total - totals[label]) * unit


@kernel
def put_in_order(draft: Draft, features: Records, order: np.ndarray, out: Records, bits: np.ndarray) -> tuple:
    """Copies the nodes that the root reaches, breadth first. Returns the counts of nodes and subset bytes."""
    order[0] = 0
    done, count, n_bytes = 0, 1, 0
    while done < count:
        out[done] = draft.nodes[order[done]]
        node = out[done]
        if node.test != LEAF:
            for child in range(node.children):
                order[count + child] = node.child + child
            node.child = count
            count += node.children
        if node.test == SUBSET:
            size = subset_bytes(features[node.feature].codes)
            for i in range(size):
                bits[n_bytes + i] = draft.subsets[node.cut + i]
            node.cut = n_bytes
            n_bytes += size
        done += 1
    return count, n_bytes
