"""Grows a confidence-rated tree in one call, on a small table that is all in one shard.

There a level's trip through Python takes longer than its counting. The tree is the one that `grow_levels`
would give. Where nodes draw most of the features, a child's histogram is its parent's less its sibling's.
Otherwise each node counts just the features that it draws.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..encoding.codes import Records, read_codes
from ..kernel import helper, inlined, kernel
from ..shards import Shard, Summing
from .draft import NODES, Draft, add_roots, new_draft
from .flags import View
from .histogram import add_cases, add_up_total, clear, count_feature, subtract
from .levels import HISTOGRAM_BYTES
from .merit import Scan, ScoreRules, new_scan, width_for
from .nodes import LEAF, subset_bytes
from .partition import Spare
from .reach import START, STOP, Cases, Reach, arrange_level, plant, spare_for
from .scored import CHOICE, apply, choose, draw_features

_MOST_ROWS = 50_000
_SHARED = 0  # The slot of every node that has no histogram of its own.
_FEW_DRAWN = 1 / 3
_NO_VECTORS = np.zeros((0, 0), np.int64)  # For None, which would have the kernel compiled twice.


class _Job(NamedTuple):
    tested: View
    counted: View
    rows: np.ndarray
    weights: np.ndarray
    vectors: np.ndarray
    spans: np.ndarray
    histograms: np.ndarray  # [slot, cell, lane]
    flats: np.ndarray  # The same, as [slot, cells x lanes].
    counts_all: bool  # Or else only the features that a node draws.


def fits_one_call(shards: Summing, n_rows: int) -> bool:
    return n_rows <= _MOST_ROWS and shards.sum(_has_all_rows, n_rows) > 0


def _has_all_rows(shard: Shard, n_rows: int) -> int:
    return int(len(shard.rows) == n_rows)


def grow_in_one_call(
    shard: Shard, select: Callable[[Shard], Cases], rules: ScoreRules, seed: int, features: np.ndarray | None
) -> Draft:
    """Leaves the shard knowing which cases reach each node."""
    plant(select, shard, features)
    reach: Reach = shard.state["reach"]
    layout, most_codes = reach.tested.layout, shard.binning.most_codes
    rows, weights, _, vectors = reach.cases
    width, most_leaves = width_for(rules.n_lanes), min(2**rules.max_depth, len(rows) + 1)
    draft = new_draft(2 * most_leaves, width, most_leaves * subset_bytes(most_codes))
    add_roots(draft, np.array([seed]), np.zeros(1, np.int64))
    reach.make_room(len(draft.nodes))

    size = layout.n_cells * width
    counts_all = layout.n_terms > 0 or rules.max_features > _FEW_DRAWN * len(layout.features)
    n_slots = 1 + (min(most_leaves // 2, HISTOGRAM_BYTES // (8 * size)) if counts_all else 0)
    flats = shard.scratch("histograms", n_slots * size, np.int64).reshape(n_slots, size)
    vectors = _NO_VECTORS if vectors is None else vectors
    histograms = flats.reshape(n_slots, -1, width)
    job = _Job(
        reach.tested, reach.counted, rows, weights, vectors, reach.spans, histograms, flats, counts_all
    )
    scan = new_scan(len(layout.features), most_codes, rules.n_lanes)
    _grow(draft, job, rules, np.empty(1, CHOICE), scan, spare_for(shard, len(rows)))
    return draft.trimmed()


@kernel
def _grow(draft: Draft, job: _Job, rules: ScoreRules, choices: Records, scan: Scan, spare: Spare) -> None:
    (layout, codes), free_slot = job.tested, _SHARED + 1
    features = layout.features
    root = last = int(np.int64(0))  # A plain 0 would have the callees compiled again for that constant.
    if free_slot < len(job.flats):
        _count_all(draft, root, free_slot, job)
        free_slot += 1
    while last < draft.used[NODES]:
        first, last = last, draft.used[NODES]
        for index in range(first, last):
            notes = draft.notes[index]
            if notes.open:
                drawn = scan.drawn[: draw_features(notes.seed, rules.max_features, scan.drawn)]
                if notes.slot == _SHARED and job.counts_all:
                    _count_all(draft, index, int(notes.slot), job)
                elif notes.slot == _SHARED:
                    _count_drawn(index, drawn, job, spare.codes)
                choose(job.histograms[notes.slot], drawn, features, rules, scan, choices[0])
                apply(draft, index, job.histograms[notes.slot], choices[0], layout, rules, scan)
        nodes = draft.nodes[: draft.used[NODES]]
        arrange_level(nodes, draft.subsets, first, features, codes, job.rows, job.weights, job.spans, spare)
        for index in range(first, last):
            if free_slot < len(job.flats) and draft.notes[index].slot != _SHARED:
                free_slot += _pass_histogram(draft, index, free_slot, job)


@inlined
def _pass_histogram(draft: Draft, index: int, free_slot: int, job: _Job) -> bool:
    """Counts the smaller child, and leaves the rest to the larger. False if neither may be split."""
    node, slot = draft.nodes[index], draft.notes[index].slot
    smaller, larger = node.child, node.child + 1
    if node.test == LEAF or not (draft.notes[smaller].open or draft.notes[larger].open):
        return False
    if 2 * job.spans[smaller, STOP] > job.spans[index, START] + job.spans[index, STOP]:
        smaller, larger = larger, smaller
    _count_all(draft, smaller, free_slot, job)
    subtract(job.flats[slot], job.flats[free_slot])
    draft.notes[larger].slot = slot
    return True


@helper
def _count_all(draft: Draft, index: int, slot: int, job: _Job) -> None:
    (rows, weights), flat, width = _cases_at(index, job), job.flats[slot], job.histograms.shape[2]
    layout, codes = job.counted
    clear(flat)
    if width == 1:
        add_cases(layout, codes, rows, weights, None, None, flat, width)
    else:
        add_cases(layout, codes, rows, weights, None, job.vectors, flat, width)
    draft.notes[index].slot = slot


@inlined
def _count_drawn(index: int, drawn: np.ndarray, job: _Job, codes: np.ndarray) -> None:
    (rows, weights), flat, width = _cases_at(index, job), job.flats[_SHARED], job.histograms.shape[2]
    features = job.tested.layout.features
    for f in drawn:
        read_codes(job.tested.codes, features[f], rows, codes)
        count_feature(features[f], codes, weights, job.vectors, flat, width)
    any_one = features[drawn[0]]
    add_up_total(any_one.first_cell, any_one.first_cell + any_one.codes, flat, width)


@inlined
def _cases_at(index: int, job: _Job) -> tuple:
    own = slice(job.spans[index, START], job.spans[index, STOP])
    return job.rows[own], job.weights[own]
