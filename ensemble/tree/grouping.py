"""C4.5 splits on subsets: orders categories by one class's proportion, and cuts them like numbers."""

from typing import NamedTuple

import numpy as np

from ..encoding.binning import Binning
from ..encoding.codes import Record
from ..kernel import helper, inlined
from .gain import Known, Sums, score_cuts
from .histogram import clear
from .nodes import add_to_subset, subset_bytes
from .rules import C45Rules
from .tally import BUCKETS, ORDERINGS, Tally, count, list_counted, new_tally

_FREE_CATEGORIES = 32  # Without the MDL correction, only categories beyond these are charged for.
_WHOLE = 1 << 30


class Grouping(NamedTuple):
    buckets: Tally
    bucket_of: np.ndarray  # By code.
    members: np.ndarray  # The bits of each feature's best subset, from its first cell on.


def new_grouping(binning: Binning, n_classes: int, most_entries: int) -> Grouping:
    members = np.empty(binning.layout.n_cells, np.uint8)
    return Grouping(
        new_tally(BUCKETS, n_classes, most_entries), np.empty(binning.most_codes, np.int64), members
    )


@helper
def score_subsets(
    known: Known,
    feature: Record,
    edges: np.ndarray,
    rules: C45Rules,
    sums: Sums,
    grouping: Grouping,
    candidate: Record,
) -> None:
    """Naming a subset costs a bit for each category, which keeps a column of thousands from fitting noise."""
    buckets, shift = grouping.buckets, known.shift
    for lane in range(1 if known.n_classes == 2 else known.n_classes):
        heavier = 0
        for other in range(known.n_classes):
            heavier += (sums.known[other], lane) > (sums.known[lane], other)
        if heavier >= ORDERINGS:
            continue
        categories = _assign_buckets(known, lane, grouping.bucket_of)
        for i, key in enumerate(known.keys):
            count(
                buckets,
                grouping.bucket_of[key >> shift] << shift | key & ((1 << shift) - 1),
                known.weights[i],
            )
        keys = buckets.keys[: list_counted(buckets, (BUCKETS + 1) << shift)]
        ordered = Known(keys, buckets.weights, shift, known.n_classes, known.weight, known.unknown)
        charge = float(max(0, categories - (2 if rules.mdl_correction else _FREE_CATEGORIES)))
        before = candidate.gain
        score_cuts(ordered, rules.min_cases, charge, feature, edges, rules, sums, candidate)
        if candidate.gain > before:
            bits = grouping.members[feature.first_cell : feature.first_cell + subset_bytes(feature.codes)]
            _list_members(known, grouping.bucket_of, candidate.below, bits)


@inlined
def _assign_buckets(known: Known, lane: int, bucket_of: np.ndarray) -> int:
    """Gives each category a bucket from 1 up. Returns how many categories there are."""
    keys, shift = known.keys, known.shift
    categories, lowest, highest, total, own = 0, _WHOLE, 0, 0, 0
    for i, key in enumerate(keys):
        total += known.weights[i]
        own += known.weights[i] * (key & ((1 << shift) - 1) == lane)
        if i + 1 == len(keys) or keys[i + 1] >> shift != key >> shift:
            proportion = bucket_of[key >> shift] = int(own / total * _WHOLE)
            lowest, highest = min(lowest, proportion), max(highest, proportion)
            categories, total, own = categories + 1, 0, 0
    for i, key in enumerate(keys):
        if i == 0 or keys[i - 1] >> shift != key >> shift:
            bucket_of[key >> shift] = 1 + (bucket_of[key >> shift] - lowest) * BUCKETS // (
                highest - lowest + 1
            )
    return categories


@inlined
def _list_members(known: Known, bucket_of: np.ndarray, last_left: int, bits: np.ndarray) -> None:
    """Lists the lighter side, so that categories which no case had here join the heavier."""
    balance = 0
    for i, key in enumerate(known.keys):
        balance += known.weights[i] if bucket_of[key >> known.shift] > last_left else -known.weights[i]
    clear(bits)
    for key in known.keys:
        if (bucket_of[key >> known.shift] > last_left) == (balance <= 0):
            add_to_subset(bits, 0, key >> known.shift)
