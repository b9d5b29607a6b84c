"""The grower: splits a tree level by level, from histograms summed over all shards.

For each level it sends the shards the last level's splits and asks for the histograms of the open nodes.
A node's heaviest child is not counted: its histogram is the parent's less its siblings'. Nodes that are small
enough to gather are set aside for subtree jobs. What makes a good split is up to the `Splitter`.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple, Protocol

import numpy as np

from ..allocator import keep_freed_memory
from ..encoding.binning import Binning
from ..encoding.codes import Records
from ..kernel import kernel
from ..shards import Nearby, Shard
from ..threads import Threads
from . import reach
from .draft import NODES, NONE, Draft, add_roots, new_draft
from .histogram import subtract
from .nodes import subset_bytes
from .partition import copy

HISTOGRAM_BYTES = 64 * 2**20  # A level that needs more is counted in several steps.
_ANY_DEPTH = 32  # Even two-way splits have more nodes there than fit.


class Splitter(Protocol):
    width: int  # Lanes in a histogram.
    most_children: int
    max_depth: int
    lightest: int

    def split(self, draft: Draft, nodes: np.ndarray, histograms: np.ndarray) -> None:
        """Gives the nodes their totals and, where it is worth it, a test and children.

        A node's histogram is the line that its notes have as `slot`.
        """


class Grown(NamedTuple):
    draft: Draft
    set_aside: dict[int, int]  # The number of cases at each node that was left for a job.
    last_splits: reach.Action  # The shards have not heard of these.


def grow_levels(
    shards: Nearby,
    select: Callable[[Shard], reach.Cases],
    new_splitter: Callable[[Binning, Threads], Splitter],
    seed: int,
    gather_up_to: int = 0,
    features: np.ndarray | None = None,
) -> Grown:
    """With `features`, the tree tests only those, and numbers them by their places in that list."""
    keep_freed_memory()  # For the next level's histograms.
    binning = shards.binning if features is None else shards.binning.only(features)
    splitter = new_splitter(binning, shards.threads)
    most_codes, shape = binning.most_codes, (binning.layout.n_cells, splitter.width)
    histograms = _room_for_a_level(splitter, math.prod(shape))
    at_once = len(histograms)
    draft = new_draft(256, splitter.width, 16 * most_codes)
    add_roots(draft, np.array([seed]), np.zeros(1, np.int64))
    action: reach.Action | None = partial(reach.plant, select, features=features)
    first, has_parents, set_aside = 0, False, {}

    def count(counted: np.ndarray, slots: np.ndarray, n_slots: int) -> np.ndarray:
        return shards.sum(reach.histograms, action, counted, slots, (n_slots, *shape))

    while len(nodes := first + draft.notes["open"][first : draft.used[NODES]].nonzero()[0]):
        last = int(draft.used[NODES])
        if gather_up_to:
            sizes, action = shards.sum(reach.count_cases, action, nodes), None
            small = sizes <= gather_up_to
            set_aside.update(zip(nodes[small].tolist(), sizes[small].tolist(), strict=True))
            draft.notes["open"][nodes[small]] = False
            nodes = nodes[~small]

        for start in range(0, len(nodes), at_once):
            batch = nodes[start : start + at_once]
            if has_parents and len(nodes) <= at_once:
                counted, slots = np.empty((2, last - first), np.int64)
                n_counted, n_slots = _plan_subtraction(draft.notes, first, last, counted, slots)
                counts = count(counted[:n_counted], slots[:n_counted], n_slots)
                _complete(draft.notes, first, last, counts, histograms, np.zeros(at_once, bool))
                del counts
            else:
                slots = draft.notes["slot"][batch] = np.arange(len(batch))
                histograms[: len(batch)] = count(batch, slots, len(batch))
            action = None
            draft = draft.with_room(
                len(batch) * splitter.most_children, len(batch) * subset_bytes(most_codes)
            )
            splitter.split(draft, batch, histograms)

        has_parents = len(nodes) <= at_once
        so_far = draft.trimmed()
        action = partial(reach.divide, so_far.nodes, so_far.subsets, first, splitter.lightest)
        first = last
    assert action
    return Grown(draft.trimmed(), set_aside, action)


def _room_for_a_level(splitter: Splitter, size: int) -> np.ndarray:
    widest = splitter.most_children ** min(splitter.max_depth - 1, _ANY_DEPTH)
    return np.empty((max(1, min(widest, HISTOGRAM_BYTES // (8 * size))), size), np.int64)


@kernel
def _plan_subtraction(notes: Records, first: int, last: int, counted: np.ndarray, slots: np.ndarray) -> tuple:
    """Lists the nodes to count and a slot for each. Closed siblings of a derived node share its slot."""
    n_counted = n_slots = 0
    for index in range(first, last):
        notes[index].slot = NONE
    for index in range(first, last):
        heaviest = notes[notes[index].parent].heaviest
        owner = notes[index] if notes[index].open else notes[heaviest]
        if index != heaviest and owner.open:
            if owner.slot == NONE:
                owner.slot = n_slots
                n_slots += 1
            counted[n_counted], slots[n_counted] = index, owner.slot
            n_counted += 1
    return n_counted, n_slots


@kernel
def _complete(
    notes: Records, first: int, last: int, counts: np.ndarray, histograms: np.ndarray, is_kept: np.ndarray
) -> None:
    """Leaves each heaviest child its parent's slot, and moves the other open nodes' counts to free ones."""
    for index in range(first, last):
        own, parent = notes[index], notes[notes[index].parent]
        if own.slot != NONE and notes[parent.heaviest].open:
            subtract(histograms[parent.slot], counts[own.slot])
            is_kept[parent.slot] = True
    free = 0
    for index in range(first, last):
        own, parent = notes[index], notes[notes[index].parent]
        if index == parent.heaviest:
            own.slot = parent.slot
        elif own.open:
            while is_kept[free]:
                free += 1
            copy(counts[own.slot], histograms[free])
            own.slot, is_kept[free] = free, True
