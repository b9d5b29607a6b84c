"""Subtree jobs: gathers the cases of small nodes from the shards, and grafts what grows from them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ..allocator import return_freed_pages
from ..encoding.binning import Binning
from ..encoding.codes import MISSING
from ..encoding.rows import Rows
from ..shards import Shard, Shards
from . import reach
from .c45_split import new_search
from .draft import NODES, SUBSET_BYTES, Draft, add_roots, new_draft
from .levels import HISTOGRAM_BYTES
from .nodes import LEAF, SUBSET
from .partition import new_spare
from .rules import C45Rules
from .subtree import Job, grow_subtrees

_BATCH_CASES = 20_000  # Smaller nodes share a job.
_HISTOGRAM_SLOTS = 18
_TALLY_COST = 6  # Of tallying one value, in additions to a histogram.
_TERMS_TALLIED = 0.1  # The others are too rare at a small node.


@dataclass(frozen=True)
class Order:
    """The nodes of one job."""

    nodes: np.ndarray
    seeds: np.ndarray
    depths: np.ndarray
    rules: C45Rules
    n_classes: int
    action: Callable[[Shard], None] | None


class Piece(NamedTuple):
    """One shard's cases for a job: a row for each, node after node."""

    rows: Rows
    weights: np.ndarray
    counts: np.ndarray


def grow_and_graft(
    shards: Shards, draft: Draft, sizes: dict[int, int], rules: C45Rules, action: reach.Action | None = None
) -> Draft:
    """Replaces the nodes in `sizes` by pruned subtrees. An `action` needs there to be just one."""
    batches: list[list[int]] = []
    room = 0
    for node in sorted(sizes, key=lambda node: -sizes[node]):
        if not batches or sizes[node] > room:
            batches.append([])
            room = _BATCH_CASES
        batches[-1].append(node)
        room -= sizes[node]
    seeds, depths, n_classes = draft.notes["seed"], draft.notes["depth"], draft.totals.shape[1]
    orders = [
        Order(np.array(b), seeds[b], depths[b].astype(np.int64), rules, n_classes, action) for b in batches
    ]
    subtrees = shards.regroup(_take, orders, _grow)
    if len(orders) > 1:
        return_freed_pages()  # What other threads have freed is of no use to this one.
    draft = draft.with_room(sum(len(s.nodes) for s in subtrees), sum(len(s.subsets) for s in subtrees))
    for order, grown in zip(orders, subtrees, strict=True):
        _graft(draft, order.nodes, grown)
    return draft


def _take(shard: Shard, order: Order) -> Piece:
    if order.action:
        order.action(shard)
    reach.drop_spare(shard)
    reached: reach.Reach = shard.state["reach"]
    cases, spans = reached.cases, [reached.of(node) for node in order.nodes]
    rows, weights = (np.concatenate([array[span] for span in spans]) for array in (cases.rows, cases.weights))
    table = replace(shard.rows, labels=cases.lanes, weights=None).take(rows)
    return Piece(table, weights, np.array([span.stop - span.start for span in spans]))


def _assemble(pieces: list[Piece]) -> tuple[Rows, np.ndarray, np.ndarray, np.ndarray]:
    """One table, its cases' rows and weights node after node, and the nodes' bounds. Frees the pieces."""
    counts = np.array([piece.counts for piece in pieces])
    roots = np.concatenate([np.repeat(np.arange(len(each), dtype=np.uint16), each) for each in counts])
    by_root = np.argsort(roots, kind="stable").astype(np.uint32)
    weights = np.concatenate([piece.weights for piece in pieces])[by_root]
    table = Rows.join([piece.rows for piece in pieces])
    pieces.clear()
    return table.completed(), by_root, weights, np.r_[0, counts.sum(axis=0).cumsum()]


def _grow(binning: Binning, pieces: list[Piece], order: Order) -> Draft:
    table, by_root, weights, bounds = _assemble(pieces)
    n_cases, n_roots, most_codes = len(table), len(order.nodes), binning.most_codes
    if n_cases > _BATCH_CASES and not order.action:
        return_freed_pages()  # Each job touches other parts of its ample arrays, and those would add up.

    cells = binning.layout.first_wide_cell * order.n_classes
    histograms = np.empty((min(_HISTOGRAM_SLOTS, HISTOGRAM_BYTES // (8 * cells)), cells), np.int64)
    histogram_cases = _histogram_cases(binning, order.rules, cells)
    complete = all(codes.min(initial=1) != MISSING for codes in (table.codes.narrow, table.codes.wide))
    scratch = new_search(binning, order.n_classes, n_cases), new_spare(n_cases, most_codes)
    room, has_categories = 2 * n_cases + 8, binning.layout.features["is_category"].any()
    cases_a_leaf = min(max(order.rules.min_cases, 1), 8)  # A guess: multiway splits may leave fewer.
    while True:
        case_room = room if complete else 8 * room
        cases = np.empty(case_room, np.uint32), np.empty(case_room, np.int64)
        job = Job(table.codes, table.labels, *cases, histograms, histogram_cases, complete, most_codes)
        job.rows[:n_cases], job.weights[:n_cases] = by_root, weights
        n_nodes = int(room / cases_a_leaf) + n_roots + min(most_codes, n_cases) + 3
        draft = new_draft(n_nodes, order.n_classes, 64 * n_nodes * has_categories + 2 * most_codes)
        add_roots(draft, order.seeds, order.depths)
        notes = draft.notes[:n_roots]
        notes["start"], notes["stop"], notes["free"] = bounds[:-1], bounds[1:], n_cases
        if grow_subtrees(draft, n_roots, job, binning.layout, order.rules, *scratch):
            # Pruning the top needs the notes of the roots alone.
            return Draft(*(array.copy() for array in draft.trimmed()._replace(notes=notes)))
        room *= 4


def _histogram_cases(binning: Binning, rules: C45Rules, cells: int) -> int:
    layout = binning.layout
    tallied = len(layout.narrow_cells) + _TERMS_TALLIED * layout.n_terms
    tried = tallied * rules.max_features / len(layout.features)
    saving = tried * _TALLY_COST - len(layout.narrow_cells)
    return int(2 * cells / saving) + 1 if saving > 0 else 2**62


def _graft(draft: Draft, roots: np.ndarray, grown: Draft) -> None:
    start, bits = draft.used.tolist()
    stop = start + len(grown.nodes)
    draft.nodes[start:stop], draft.totals[start:stop] = grown.nodes, grown.totals
    draft.subsets[bits : bits + len(grown.subsets)] = grown.subsets
    draft.used[NODES], draft.used[SUBSET_BYTES] = stop, bits + len(grown.subsets)
    nodes = draft.nodes[start:stop]
    nodes["child"] += start * (nodes["test"] != LEAF)
    nodes["cut"] += bits * (nodes["test"] == SUBSET)
    tops = nodes[: len(roots)]
    tops["branch"], tops["share"] = draft.nodes["branch"][roots], draft.nodes["share"][roots]
    draft.nodes[roots] = tops
    draft.totals[roots], draft.notes[roots] = grown.totals[: len(roots)], grown.notes
