"""Grows one C4.5 tree over shards: the top by levels, the bottom by subtree jobs."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from ..encoding.binning import Binning
from ..encoding.codes import MISSING, NO_CODES, TOTAL_CELL, Codes, Layout
from ..kernel import kernel
from ..shards import Shard, Shards
from . import reach
from .c45_split import Search, choose_split, may_split, new_search
from .draft import NODES, Draft, add_children, add_roots, new_draft, summarise
from .jobs import grow_and_graft
from .levels import grow_levels
from .model import MAX_DEPTH, Tree
from .nodes import LEAF
from .partition import copy, heaviest_child
from .pruning import prune_top
from .rules import C45Rules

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
            splitter = _LevelSplitter(shards.binning, self.rules, self.n_classes)
            gather_up_to = self.subtree_rows if self.rules.max_depth == MAX_DEPTH else 0
            draft, small = grow_levels(shards, select, splitter, seed, gather_up_to)
            top = np.setdiff1d(np.arange(draft.used[NODES]), list(small))[::-1].copy()
            if small:
                draft = grow_and_graft(shards, draft, small, self.rules)
            prune_top(draft, self.rules, top)
        return Tree.of_draft(
            draft, shards.binning.layout.features, lambda totals, _: totals * self.rules.unit
        )


class _LevelSplitter:
    def __init__(self, binning: Binning, rules: C45Rules, n_classes: int) -> None:
        self.cells, self.width, self.lightest = binning.layout.n_cells, n_classes, rules.lightest
        features = binning.layout.features
        self.most_children = int(features["codes"][features["is_category"] > 0].max(initial=2))
        self._context = binning.layout, rules, new_search(binning, n_classes, None)

    def split(self, draft: Draft, nodes: np.ndarray, histograms: np.ndarray) -> None:
        cells = histograms.reshape(len(nodes), -1, self.width)
        _split_level(draft, nodes, histograms, cells, *self._context, *_NO_CASES)


@kernel
def _split_level(
    draft: Draft,
    nodes: np.ndarray,
    flats: np.ndarray,
    histograms: np.ndarray,
    layout: Layout,
    rules: C45Rules,
    search: Search,
    codes: Codes,
    labels: np.ndarray,
    rows: np.ndarray,
    weights: np.ndarray,
) -> None:
    for i, index in enumerate(nodes):
        node, notes = draft.nodes[index], draft.notes[index]
        copy(histograms[i, TOTAL_CELL], draft.totals[index])
        summarise(node, draft.totals[index], rules.unit)
        if may_split(node, notes.depth, rules):
            choose_split(draft, index, layout, rules, search, flats[i], codes, labels, rows, weights)
        if node.test == LEAF:
            continue
        feature = layout.features[node.feature]
        add_children(draft, index, feature, histograms[i])
        known = 0.0
        for child in range(node.child, node.child + node.children):
            summarise(draft.nodes[child], draft.totals[child], rules.unit)
            known += draft.nodes[child].weight
        unknown = histograms[i, feature.first_cell + MISSING]
        for child in range(node.child, node.child + node.children):
            share = draft.nodes[child].share = draft.nodes[child].weight / known
            for lane in range(len(unknown)):
                draft.totals[child, lane] += int(unknown[lane] * share)
            summarise(draft.nodes[child], draft.totals[child], rules.unit)
            draft.notes[child].open = may_split(draft.nodes[child], notes.depth + 1, rules)
        notes.heaviest = heaviest_child(draft.nodes, node)
