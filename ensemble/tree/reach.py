"""A shard's side of growing a tree: which of its cases reach which node."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..encoding.codes import Codes, Layout, Records
from ..kernel import inlined, kernel
from ..shards import Shard, aligned
from .excerpt import excerpt
from .flags import View, for_counting
from .histogram import add_cases
from .nodes import LEAF
from .partition import Spare, arrange, copy, hand_down, heaviest_child

START, STOP, UNKNOWN = 0, 1, 2  # Columns of `Reach.spans`.


class Cases(NamedTuple):
    """What a tree learns from on one shard. `add_cases` says how they add up. The grower reorders them."""

    rows: np.ndarray  # uint32
    weights: np.ndarray  # int64
    lanes: np.ndarray | None = None  # int32, by row
    vectors: np.ndarray | None = None


@dataclass
class Reach:
    tested: View  # The shard's features, or an excerpt.
    counted: View  # The same, as histograms are best filled.
    cases: Cases
    spans: np.ndarray  # [node]: where its cases are.

    def of(self, node: int) -> slice:
        return slice(*self.spans[node, :UNKNOWN])

    def make_room(self, n_nodes: int) -> None:
        known, self.spans = self.spans, np.zeros((n_nodes, 3), np.int64)
        self.spans[: len(known)] = known


Action = Callable[[Shard], None]  # Sent along with the next question, to save a round trip.


def plant(select: Callable[[Shard], Cases], shard: Shard, features: np.ndarray | None = None) -> None:
    """With `features`, the tree sees no others, and knows these by their places in that list."""
    cases = select(shard)
    tested = View(shard.binning.layout, shard.rows.codes)
    if features is not None:
        assert cases.lanes is None
        tested = counted = excerpt(shard, cases.rows, features)
        cases.rows[:] = np.arange(len(cases.rows), dtype=np.uint32)
    else:
        counted = for_counting(shard) if cases.lanes is None else tested  # C4.5 counts by column too.
    shard.state["reach"] = Reach(tested, counted, cases, np.array([[0, len(cases.rows), 0]]))


def divide(nodes: Records, subsets: np.ndarray, first: int, lightest: int, shard: Shard) -> None:
    """Applies the splits of the nodes from `first` on."""
    reach: Reach = shard.state["reach"]
    reach.make_room(len(nodes))
    spans, (layout, codes), (rows, weights) = reach.spans, reach.tested, reach.cases[:2]
    spare = spare_for(shard, len(rows))
    if arrange_level(nodes, subsets, first, layout.features, codes, rows, weights, spans, spare):
        size = _add_fractions(nodes, first, lightest, rows, weights, spans.copy(), rows[:0], weights[:0])
        out = shard.zeros(size, np.uint32), shard.zeros(size, np.int64)
        _add_fractions(nodes, first, lightest, rows, weights, spans, *out)
        reach.cases = reach.cases._replace(rows=out[0], weights=out[1])


def spare_for(shard: Shard, n_cases: int) -> Spare:
    return Spare(
        shard.scratch("spare codes", n_cases + 1, np.uint32),
        shard.scratch("spare rows", n_cases + 1, np.uint32),
        shard.scratch("spare weights", n_cases + 1, np.int64),
        np.empty(shard.binning.most_codes + 3, np.int64),
    )


def drop_spare(shard: Shard) -> None:
    """Once no more is to be divided, subtree jobs can use that memory."""
    for name in "spare codes", "spare rows", "spare weights":
        shard.state.pop(name, None)


def count_cases(shard: Shard, action: Action, nodes: np.ndarray) -> np.ndarray:
    action(shard)
    spans = shard.state["reach"].spans
    return spans[nodes, STOP] - spans[nodes, START]


def histograms(
    shard: Shard, action: Action | None, nodes: np.ndarray, slots: np.ndarray, shape: tuple
) -> np.ndarray:
    """Adds each node's cases into its slot of an array [slot, cell, lane]."""
    if action:
        action(shard)
    reach: Reach = shard.state["reach"]
    out = aligned(np.zeros, math.prod(shape), np.int64).reshape(shape[0], shape[1] * shape[2])
    _fill_histograms(*reach.counted, *reach.cases, reach.spans, nodes, slots, shape[2], out)
    return out


@kernel
def _fill_histograms(
    layout: Layout,
    codes: Codes,
    rows: np.ndarray,
    weights: np.ndarray,
    lanes: np.ndarray | None,
    vectors: np.ndarray | None,
    spans: np.ndarray,
    nodes: np.ndarray,
    slots: np.ndarray,
    width: int,
    out: np.ndarray,
) -> None:
    for i in range(len(nodes)):
        start, stop = spans[nodes[i], START], spans[nodes[i], STOP]
        add_cases(layout, codes, rows[start:stop], weights[start:stop], lanes, vectors, out[slots[i]], width)


@kernel
def arrange_level(
    nodes: Records,
    subsets: np.ndarray,
    first: int,
    features: Records,
    codes: Codes,
    rows: np.ndarray,
    weights: np.ndarray,
    spans: np.ndarray,
    spare: Spare,
) -> bool:
    """True if some cases must be divided into fractions."""
    fractional = False
    for index in range(first, len(nodes)):
        node, start, stop = nodes[index], spans[index, START], spans[index, STOP]
        if node.test != LEAF:
            arrange(
                nodes,
                subsets,
                node,
                features[node.feature],
                codes,
                rows[start:stop],
                weights[start:stop],
                spare,
            )
            for i in range(node.children):
                spans[node.child + i, START] = start + spare.bounds[i]
                spans[node.child + i, STOP] = start + spare.bounds[i + 1]
            spans[index, UNKNOWN] = start + spare.bounds[node.children]
            fractional |= spans[index, UNKNOWN] < stop
    return fractional


@kernel
def _add_fractions(
    nodes: Records,
    first: int,
    lightest: int,
    rows: np.ndarray,
    weights: np.ndarray,
    spans: np.ndarray,
    out_rows: np.ndarray,
    out_weights: np.ndarray,
) -> int:
    """Copies every leaf's cases, the new leaves' with their fractions. Returns the room that this needs."""
    size, newest = 0, len(nodes)
    for index in range(len(nodes)):
        node = nodes[index]
        if node.test == LEAF and index < newest:
            size = _move(rows, weights, spans[index], out_rows, out_weights, size)
        elif node.test != LEAF and index >= first:
            newest, heaviest = min(newest, node.child), heaviest_child(nodes, node)
            start, stop = spans[index, UNKNOWN], spans[index, STOP]
            for child in range(node.child, node.child + node.children):
                size = _move(rows, weights, spans[child], out_rows, out_weights, size)
                size += hand_down(
                    nodes, node, child, child == heaviest, lightest,
                    rows[start:stop], weights[start:stop], out_rows[size:], out_weights[size:],
                )  # fmt: skip
                spans[child, STOP] = size
    return size


@inlined
def _move(
    rows: np.ndarray,
    weights: np.ndarray,
    span: np.ndarray,
    out_rows: np.ndarray,
    out_weights: np.ndarray,
    to: int,
) -> int:
    stop = to + span[STOP] - span[START]
    copy(rows[span[START] :], out_rows[to:stop])
    copy(weights[span[START] :], out_weights[to:stop])
    span[START], span[STOP] = to, stop
    return stop
