"""Splits and leaves of confidence-rated trees.

Each (row, label) has a signed weight g and a curvature h, packed in one integer as g * 2^32 + h, so that one
addition sums both. With exponential loss h = |g|, so the weights W+ and W- are (H + G) / 2 and (H - G) / 2.

| loss        | a split maximises, over leaves and labels | a leaf's score              |
|-------------|-------------------------------------------|-----------------------------|
| exponential | -Z = -2 sqrt(W+ W-)                       | ln((W+ + e) / (W- + e)) / 2 |
| logistic    | G^2 / (H + e), as Newton's method does    | G / (H + e)                 |

A *lane* of a histogram holds one label's sums, or those of a group of labels.
Missing values all take one branch, whichever gains more.
"""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from ..encoding.binning import Binning
from ..encoding.codes import MISSING, TOTAL_CELL, WIDE, Layout, Record, Records
from ..intrinsics import LANES, bits_float, float_bits
from ..kernel import helper, inlined, kernel
from ..maths import portable_log
from ..randomness import uniform
from ..threads import Threads
from .draft import NONE, Draft, add_children, start_subset
from .histogram import clear
from .nodes import THRESHOLD, add_to_subset
from .partition import copy, heaviest_child
from .tally import BUCKETS, ORDERINGS

_CATEGORY_PRIOR = 10.0  # Draws a light category's rank towards the node's mean, in units of noise.
_CATEGORY_CHARGE = 2 / math.pi  # Of the noise: what grouping random categories gains for each of them.
_WIDE_LUCK = 3.0  # Standard deviations.
_RARE_CATEGORY = 0.6  # Of the noise. Lighter ones, of two or three rows, all take one branch.
_LONGEST_STEP = 4.0
_CELLS_A_THREAD = 100_000  # Scanning fewer takes less time than waking a thread.

CHOICE = np.dtype(
    [("merit", "f8"), ("feature", "i8"), ("cut", "i8"), ("missing", "i8"), ("ordered_by", "i8")]
)


class ScoreRules(NamedTuple):
    unit: float
    n_lanes: int  # Those in use; a histogram may be wider.
    exponential: bool
    smoothing: float  # e above.
    min_weight: float  # The curvature, over all labels, that each child needs.
    noise: float  # What a split of random labels would gain.
    max_depth: int
    max_features: int


class Scan(NamedTuple):
    sums: np.ndarray
    gains: np.ndarray
    masses: np.ndarray
    buckets: np.ndarray  # [bucket, lane]
    bucket_of: np.ndarray
    ranks: np.ndarray
    spreads: np.ndarray
    drawn: np.ndarray


def width_for(n_lanes: int) -> int:
    return 1 if n_lanes == 1 else -(-n_lanes // LANES) * LANES


def new_scan(layout: Layout, most_codes: int, n_lanes: int) -> Scan:
    size = max(most_codes, BUCKETS + 1)
    sums, bucket_of = np.empty((2, size), np.int64)
    gains, masses, ranks = np.empty((3, size))
    buckets = np.empty((BUCKETS + 1, width_for(n_lanes)), np.int64)
    drawn = np.empty(len(layout.features), np.int64)
    return Scan(sums, gains, masses, buckets, bucket_of, ranks, np.empty(n_lanes), drawn)


class ScoreSplitter:
    most_children, lightest = 2, 0

    def __init__(self, rules: ScoreRules, binning: Binning, threads: Threads) -> None:
        self.width, self._layout, self._rules = width_for(rules.n_lanes), binning.layout, rules
        self._threads = threads
        self._scan_of = cache(lambda thread: new_scan(binning.layout, binning.most_codes, rules.n_lanes))

    def split(self, draft: Draft, nodes: np.ndarray, histograms: np.ndarray) -> None:
        cells, seeds = histograms.reshape(len(nodes), -1, self.width), draft.notes["seed"][nodes]
        choices = np.empty(len(nodes), CHOICE)

        def choose_part(thread: int, part: slice) -> None:
            scan = self._scan_of(thread)
            _choose_each(cells[part], seeds[part], self._layout.features, self._rules, scan, choices[part])

        self._threads.share(choose_part, len(nodes), cells.size // _CELLS_A_THREAD)
        _apply_each(draft, nodes, cells, choices, self._layout, self._rules, self._scan_of(0))


def leaf_scores(packed: np.ndarray, rules: ScoreRules) -> np.ndarray:
    """[leaf, label]"""
    g, h = (packed >> 32) * rules.unit, (packed & 0xFFFFFFFF) * rules.unit
    if rules.exponential:
        return portable_log((h + g + 2 * rules.smoothing) / (h - g + 2 * rules.smoothing)) / 2
    return np.clip(g / (h + rules.smoothing), -_LONGEST_STEP, _LONGEST_STEP)


@inlined
def _g(packed: int) -> float:
    return float(np.int32(packed >> 32))


@inlined
def _h(packed: int) -> float:
    return float(np.int32(packed))


@inlined
def _merit(packed: int, rules: ScoreRules) -> float:
    """In integer units, as are all gains here."""
    g, h = _g(packed), _h(packed)
    if rules.exponential:
        return 2 * (h - math.sqrt((h - g) * (h + g)))
    return g * g / (h + rules.smoothing / rules.unit)


@inlined
def _mass(totals: np.ndarray) -> float:
    mass = 0.0
    for packed in totals:
        mass += _h(packed)
    return mass


@inlined
def _is_common(category: np.ndarray, rules: ScoreRules) -> bool:
    return _mass(category) > _RARE_CATEGORY * rules.noise / rules.unit


@inlined
def _merits(left: int, right: int, rules: ScoreRules) -> float:
    if rules.exponential:
        return _merit(left, rules) + _merit(right, rules)
    # Over a common denominator, since division is most of the work.
    on_left, on_right = _h(left) + rules.smoothing / rules.unit, _h(right) + rules.smoothing / rules.unit
    return (_g(left) ** 2 * on_right + _g(right) ** 2 * on_left) / (on_left * on_right)


@helper
def _best_cut(cells: np.ndarray, totals: np.ndarray, to_beat: float, rules: ScoreRules, scan: Scan) -> tuple:
    """The best merit, the last code on the left (0 if no cut is better), and the side of missing values."""
    count, least, mass = len(cells) - 1, rules.min_weight / rules.unit, _mass(totals)
    sums, gains, masses = scan.sums[:count], scan.gains[:count], scan.masses[:count]
    has_missing = _mass(cells[MISSING]) > 0
    best, best_cut, best_side = to_beat, 0, NONE
    for side in range(1 + has_missing):
        for i in range(count):
            gains[i] = masses[i] = 0.0
        for lane in range(rules.n_lanes):
            left, total = cells[MISSING, lane] * (1 - side), totals[lane]
            for i in range(count):
                left += cells[i + 1, lane]
                sums[i] = left
            for i in range(count):
                gains[i] += _merits(sums[i], total - sums[i], rules)
                masses[i] += _h(sums[i])
        top = 0  # Positive floats sort as their bits do, and only a maximum of integers is vectorised.
        for i in range(count):
            gains[i] = gains[i] if (masses[i] >= least) & (mass - masses[i] >= least) else 0.0
            top = max(top, float_bits(gains[i]))
        if bits_float(top) > best:
            best, best_side, first = bits_float(top), side if has_missing else NONE, 0
            while gains[first] != best:
                first += 1
            last = first  # Cut in the middle of a run of empty bins.
            while last + 1 < count and gains[last + 1] == best and masses[last + 1] == masses[first]:
                last += 1
            best_cut = 1 + (last if last + 1 == count else (first + last) // 2)
    return best, best_cut, best_side


@helper
def _bucket_categories(
    cells: np.ndarray, totals: np.ndarray, label: int, rules: ScoreRules, scan: Scan
) -> None:
    """Sums the categories into buckets by their score for one label, so that they can be cut like numbers."""
    mean, prior = _g(totals[label]) / (_h(totals[label]) + 1), _CATEGORY_PRIOR * rules.noise / rules.unit
    lowest = highest = 0.0
    for code in range(1, len(cells)):
        h = _h(cells[code, label])
        scan.ranks[code] = (
            (_g(cells[code, label]) - mean * h) / (h + prior) if _is_common(cells[code], rules) else 0.0
        )
        lowest, highest = min(lowest, scan.ranks[code]), max(highest, scan.ranks[code])
    for bucket in scan.buckets:
        clear(bucket)
    per_rank = (BUCKETS - 1) / (highest - lowest + 1e-12)
    for code in range(len(cells)):
        scan.bucket_of[code] = 1 + int((scan.ranks[code] - lowest) * per_rank) if code != MISSING else 0
        for lane in range(rules.n_lanes):
            scan.buckets[scan.bucket_of[code], lane] += cells[code, lane]


@inlined
def _category_spreads(cells: np.ndarray, totals: np.ndarray, rules: ScoreRules, spreads: np.ndarray) -> tuple:
    """What a branch for each category would gain on each label.

    Returns their sum, and how many categories of equal weight would fit noise as well as the common ones do.
    A category's noise grows with the root of its weight, so a long tail counts for little.
    """
    bound = roots = mass = 0.0
    for label in range(rules.n_lanes):
        spreads[label] = -_merit(totals[label], rules)
    for code in range(len(cells)):
        if _is_common(cells[code], rules):
            roots += math.sqrt(_mass(cells[code]))
            mass += _mass(cells[code])
        if _mass(cells[code]) > 0:
            for label in range(rules.n_lanes):
                spreads[label] += _merit(cells[code, label], rules)
    for label in range(rules.n_lanes):
        bound += spreads[label]
    return bound, roots * roots / max(mass, 1.0)


@inlined
def _chance_gain(categories: float, feature: Record) -> float:
    """In units of noise. It varies by the root of the count, which among hundreds outweighs a real split."""
    luck = _WIDE_LUCK * math.sqrt(categories) if feature.storage == WIDE else 0.0
    return max(0.0, categories - 3) * _CATEGORY_CHARGE + luck


@kernel
def _choose_each(
    histograms: np.ndarray,
    seeds: np.ndarray,
    features: Records,
    rules: ScoreRules,
    scan: Scan,
    choices: Records,
) -> None:
    for i, seed in enumerate(seeds):
        drawn = scan.drawn[: draw_features(seed, rules.max_features, scan.drawn)]
        choose(histograms[i], drawn, features, rules, scan, choices[i])


@inlined
def draw_features(seed: int, wanted: int, out: np.ndarray) -> int:
    """Lists those that one node may test, of as many as `out` has room for. Returns their number."""
    count = 0
    for f in range(len(out)):
        out[count] = f
        count += uniform(seed, f) * (len(out) - f) < wanted - count
    return count


@helper
def choose(
    histogram: np.ndarray, drawn: np.ndarray, features: Records, rules: ScoreRules, scan: Scan, choice: Record
) -> None:
    totals = histogram[TOTAL_CELL]
    unsplit = 0.0
    for label in range(rules.n_lanes):
        unsplit += _merit(totals[label], rules)
    choice.feature, choice.merit = NONE, unsplit + 1e-6 / rules.unit

    for f in drawn:
        feature = features[f]
        cells = histogram[feature.first_cell : feature.first_cell + feature.codes]
        if not feature.is_category:
            _consider(choice, f, 0, 0.0, _best_cut(cells, totals, choice.merit, rules, scan))
            continue
        # Among many categories some grouping always fits the noise, so each is charged its share.
        bound, categories = _category_spreads(cells, totals, rules, scan.spreads)
        charge = _chance_gain(categories, feature) * rules.noise / rules.unit
        if bound - charge <= (choice.merit - unsplit) / 2:
            continue
        for _ in range(min(rules.n_lanes, ORDERINGS)):
            label = 0
            for other in range(rules.n_lanes):
                label = other if scan.spreads[other] > scan.spreads[label] else label
            scan.spreads[label] = -np.inf
            _bucket_categories(cells, totals, label, rules, scan)
            found = _best_cut(scan.buckets, totals, choice.merit + charge, rules, scan)
            _consider(choice, f, label, charge, found)


@inlined
def _consider(choice: Record, feature: int, ordered_by: int, charge: float, found: tuple) -> None:
    merit, cut, missing = found
    if cut:
        choice.merit, choice.feature, choice.ordered_by = merit - charge, feature, ordered_by
        choice.cut, choice.missing = cut, missing


@kernel
def _apply_each(
    draft: Draft,
    nodes: np.ndarray,
    histograms: np.ndarray,
    choices: Records,
    layout: Layout,
    rules: ScoreRules,
    scan: Scan,
) -> None:
    for i, index in enumerate(nodes):
        apply(draft, index, histograms[i], choices[i], layout, rules, scan)


@helper
def apply(
    draft: Draft,
    index: int,
    histogram: np.ndarray,
    choice: Record,
    layout: Layout,
    rules: ScoreRules,
    scan: Scan,
) -> None:
    """Gives the node its totals, and the chosen test and its children."""
    node, notes = draft.nodes[index], draft.notes[index]
    copy(histogram[TOTAL_CELL], draft.totals[index])
    node.label, node.weight, node.errors = 0, _mass(draft.totals[index]) * rules.unit, 0.0
    if choice.feature == NONE:
        return
    feature = layout.features[choice.feature]
    node.feature, node.missing = choice.feature, max(choice.missing, 0)
    if feature.is_category:
        cells = histogram[feature.first_cell : feature.first_cell + feature.codes]
        _bucket_categories(cells, draft.totals[index], choice.ordered_by, rules, scan)
        start_subset(draft, node, feature.codes)
        for code in range(1, feature.codes):
            if scan.bucket_of[code] > choice.cut:
                add_to_subset(draft.subsets, node.cut, code)
    else:
        node.test, node.cut = THRESHOLD, choice.cut
        node.threshold = layout.edges[feature.first_edge + choice.cut - 1]

    add_children(draft, index, feature, histogram)
    for child in range(node.child, node.child + 2):
        own = draft.nodes[child]
        own.label, own.weight, own.errors = 0, _mass(draft.totals[child]) * rules.unit, 0.0
        own.share = own.weight / node.weight
        draft.notes[child].open = notes.depth + 1 < rules.max_depth and own.weight >= 2 * rules.min_weight
    notes.heaviest = heaviest_child(draft.nodes, node)
    if choice.missing == NONE:
        node.missing = notes.heaviest - node.child
