"""Grows one C4.5 tree over shards: the top by levels, the bottom by subtree jobs."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from ..encoding.binning import Binning
from ..encoding.codes import MISSING, NO_CODES, Codes, Layout
from ..kernel import kernel
from ..shards import Shard, Shards
from ..threads import Threads
from . import reach
from .c45_split import Search, choose_split, may_split, new_search
from .draft import NODES, SUBSET_BYTES, Draft, add_children, add_roots, new_draft, summarise
from .jobs import grow_and_graft
from .levels import grow_levels
from .model import MAX_DEPTH, Tree
from .nodes import LEAF, subset_bytes
from .partition import copy, heaviest_child
from .pruning import prune_top
from .rules import C45Rules

_CELLS_A_THREAD = 14_000  # Scanning fewer takes less time than waking a thread.
_NO_CASES = NO_CODES, np.zeros(0, np.int32), np.zeros(0, np.uint32), np.zeros(0, np.int64)


@dataclass(frozen=True)
class C45Grower:
    rules: C45Rules
    n_classes: int
    n_rows: int
    subtree_rows: int

    def grow(self, shards: Shards, select: Callable[[Shard], reach.Cases], seed: int) -> Tree:
        """`select` gives each shard's cases, with weights in `rules.unit`. It must be picklable."""
        if self.n_rows <= self.subtree_rows:
            draft = new_draft(1, self.n_classes, 0)
            add_roots(draft, np.array([seed]), np.zeros(1, np.int64))
            draft = grow_and_graft(shards, draft, {0: self.n_rows}, self.rules, partial(reach.plant, select))
        else:
            splitter = partial(_LevelSplitter, self.rules, self.n_classes)
            gather_up_to = self.subtree_rows if self.rules.max_depth == MAX_DEPTH else 0
            draft, small, _ = shards.nearby(grow_levels, select, splitter, seed, gather_up_to)
            top = np.setdiff1d(np.arange(draft.used[NODES]), list(small))[::-1].copy()
            if small:
                draft = grow_and_graft(shards, draft, small, self.rules)
            prune_top(draft, self.rules, top)
        return Tree.of_draft(draft, shards.binning.layout.features, self.rules.unit)


class _LevelSplitter:
    def __init__(self, rules: C45Rules, n_classes: int, binning: Binning, threads: Threads) -> None:
        self.width, self.lightest, self.max_depth = n_classes, rules.lightest, rules.max_depth
        features = binning.layout.features
        self.most_children = int(features["codes"][features["is_category"] > 0].max(initial=2))
        self._context, self._threads = (binning.layout, rules), threads
        self._subset_bytes = subset_bytes(binning.most_codes)
        self._search_of = cache(lambda thread: new_search(binning, n_classes, None))

    def split(self, draft: Draft, nodes: np.ndarray, histograms: np.ndarray) -> None:
        def choose(thread: int, part: slice) -> None:
            own = draft._replace(used=draft.used.copy())
            own.used[SUBSET_BYTES] += part.start * self._subset_bytes  # Clear of the other threads' subsets.
            _choose(own, nodes[part], histograms, *self._context, self._search_of(thread), *_NO_CASES)

        self._threads.share(choose, len(nodes), len(nodes) * histograms.shape[1] // _CELLS_A_THREAD)
        draft.used[SUBSET_BYTES] += len(nodes) * self._subset_bytes
        _apply(draft, nodes, histograms.reshape(len(histograms), -1, self.width), *self._context)


@kernel
def _choose(
    draft: Draft,
    nodes: np.ndarray,
    flats: np.ndarray,
    layout: Layout,
    rules: C45Rules,
    search: Search,
    codes: Codes,
    labels: np.ndarray,
    rows: np.ndarray,
    weights: np.ndarray,
) -> None:
    for index in nodes:
        flat = flats[draft.notes[index].slot]
        copy(flat, draft.totals[index])  # The first cell has the totals.
        summarise(draft.nodes[index], draft.totals[index], rules.unit)
        if may_split(draft.nodes[index], draft.notes[index].depth, rules):
            choose_split(draft, index, layout, rules, search, flat, codes, labels, rows, weights)


@kernel
def _apply(draft: Draft, nodes: np.ndarray, histograms: np.ndarray, layout: Layout, rules: C45Rules) -> None:
    for index in nodes:
        node, notes = draft.nodes[index], draft.notes[index]
        if node.test == LEAF:
            continue
        feature = layout.features[node.feature]
        add_children(draft, index, feature, histograms[notes.slot])
        known = 0.0
        for child in range(node.child, node.child + node.children):
            summarise(draft.nodes[child], draft.totals[child], rules.unit)
            known += draft.nodes[child].weight
        unknown = histograms[notes.slot, feature.first_cell + MISSING]
        for child in range(node.child, node.child + node.children):
            share = draft.nodes[child].share = draft.nodes[child].weight / known
            for lane in range(len(unknown)):
                draft.totals[child, lane] += int(unknown[lane] * share)
            summarise(draft.nodes[child], draft.totals[child], rules.unit)
            draft.notes[child].open = may_split(draft.nodes[child], notes.depth + 1, rules)
        notes.heaviest = heaviest_child(draft.nodes, node)
