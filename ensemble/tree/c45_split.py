"""Chooses a node's split by C4.5's rules, from a histogram or straight from the cases."""

from typing import NamedTuple

import numpy as np

from ..encoding.binning import Binning
from ..encoding.codes import MISSING, Codes, Layout, Record, Records, read_code, read_codes
from ..kernel import helper, inlined
from ..maths import TOLERANCE
from ..randomness import mix
from .draft import Draft, start_subset
from .gain import (
    CANDIDATE,
    NO_GAIN,
    Sums,
    least_side,
    new_sums,
    score_branches,
    score_cuts,
    set_aside_unknown,
)
from .nodes import BRANCHES, THRESHOLD, add_to_subset
from .rules import C45Rules
from .tally import BUCKETS, Tally, count, list_counted, list_histogram, new_tally

_ORDERINGS = 4  # Subsets are sought among the orderings by this many of the heaviest classes.
_FREE_CATEGORIES = 32  # Without the MDL correction, only categories beyond these are charged for.


class Search(NamedTuple):
    tally: Tally
    buckets: Tally
    sums: Sums
    classes: np.ndarray  # The node's classes,
    lanes: np.ndarray  # and each class's place among them.
    case_lanes: np.ndarray
    case_codes: np.ndarray
    bucket_of: np.ndarray  # By code.
    order: np.ndarray
    candidates: Records


def new_search(binning: Binning, n_classes: int, most_cases: int | None) -> Search:
    """Scratch for `choose_split`. `most_cases` is None when it will only be given histograms."""
    n_features, most_codes = len(binning.layout.features), binning.most_codes
    entries = min(most_codes * n_classes, most_cases or 2**62)
    classes, lanes = np.empty((2, n_classes), np.int64)
    case_lanes, case_codes = np.empty((2, most_cases or 0), np.uint32)
    return Search(
        new_tally(most_codes, n_classes, entries),
        new_tally(BUCKETS, n_classes, entries),
        new_sums(n_classes, entries),
        classes,
        lanes,
        case_lanes,
        case_codes,
        np.empty(most_codes, np.int64),
        np.empty(n_features, np.int64),
        np.empty(n_features + 1, CANDIDATE),
    )


@inlined
def may_split(node: Record, depth: int, rules: C45Rules) -> bool:
    return (
        depth < rules.max_depth and node.errors >= TOLERANCE and node.weight > 2 * rules.min_cases - TOLERANCE
    )


@helper
def choose_split(
    draft: Draft,
    index: int,
    layout: Layout,
    rules: C45Rules,
    search: Search,
    flat: np.ndarray,
    codes: Codes,
    labels: np.ndarray,
    rows: np.ndarray,
    weights: np.ndarray,
) -> None:
    """Sets the node's test, or leaves it a leaf. Features past the end of `flat` are read from the cases."""
    totals, tally, sums = draft.totals[index], search.tally, search.sums
    n_classes, shift, total = _renumber_classes(totals, search)
    for i in range(len(rows)):
        search.case_lanes[i] = search.lanes[labels[rows[i]]]
    n_features, width = len(layout.features), len(totals)
    for f in range(n_features):
        search.order[f] = f

    valid, tried, winner = 0, 0, -1
    while True:
        if winner >= 0:
            f = search.candidates[winner].feature  # A winning subset is tallied again, to list its members.
        else:
            f = _draw_feature(search.order, tried, rules, draft.notes[index].seed)
        feature = layout.features[f]
        if feature.first_cell * width < len(flat):
            cells = flat[feature.first_cell * width :]
            length = list_histogram(tally, cells, feature.codes, width, search.classes[:n_classes], shift)
        else:
            read_codes(codes, feature, rows, search.case_codes)
            for i in range(len(rows)):
                count(tally, (int(search.case_codes[i]) << shift) | int(search.case_lanes[i]), weights[i])
            length = list_counted(tally, feature.codes << shift)
        skip, unknown = set_aside_unknown(tally.keys[:length], tally.weights, shift, n_classes, sums)
        keys, amounts, known = tally.keys[skip:length], tally.weights[skip:length], total - unknown
        if winner >= 0:
            _set_subset(
                draft, draft.nodes[index], feature, keys, amounts, shift, search, search.candidates[winner]
            )
            return

        candidate = search.candidates[valid]
        candidate.feature, candidate.gain = f, NO_GAIN
        if len(keys) and keys[0] >> shift != keys[-1] >> shift:
            if not feature.is_category:
                least, charge = least_side(rules, known), -1.0 if rules.mdl_correction else 0.0
                if not len(rows) or _has_known_rows(codes, feature, rows, unknown, 2 * least):
                    edges = layout.edges
                    score_cuts(
                        keys,
                        amounts,
                        shift,
                        n_classes,
                        known,
                        unknown,
                        least,
                        charge,
                        feature,
                        edges,
                        rules,
                        sums,
                        candidate,
                    )
            elif rules.subsets:
                _score_subsets(
                    keys,
                    amounts,
                    shift,
                    n_classes,
                    known,
                    unknown,
                    feature,
                    layout.edges,
                    rules,
                    search,
                    candidate,
                )
            else:
                score_branches(keys, amounts, shift, n_classes, known, unknown, rules, sums, candidate)
        valid += candidate.gain >= 0
        tried += 1
        if tried == n_features or (tried >= rules.max_features and valid):
            winner = _best_ratio(search.candidates[:valid], layout.features, rules)
            if winner < 0 or _set_test(draft.nodes[index], search.candidates[winner], layout, rules):
                return


@inlined
def _renumber_classes(totals: np.ndarray, search: Search) -> tuple:
    n_classes = shift = total = 0
    for label in range(len(totals)):
        if totals[label]:
            search.classes[n_classes], search.lanes[label] = label, n_classes
            search.sums.totals[n_classes] = totals[label]
            total += totals[label]
            n_classes += 1
    while 1 << shift < n_classes:
        shift += 1
    return n_classes, shift, total


@inlined
def _draw_feature(order: np.ndarray, tried: int, rules: C45Rules, seed: int) -> int:
    if rules.max_features < len(order):
        drawn = tried + mix(seed, tried) % (len(order) - tried)
        order[tried], order[drawn] = order[drawn], order[tried]
    return order[tried]


@inlined
def _has_known_rows(codes: Codes, feature: Record, rows: np.ndarray, unknown: int, needed: float) -> bool:
    """J48 counts rows here, not weight."""
    if not unknown:
        return len(rows) > needed - TOLERANCE
    for row in rows:
        needed -= read_code(codes, feature, int(row)) != MISSING
        if needed < TOLERANCE:
            return True
    return False


@inlined
def _best_ratio(candidates: Records, features: Records, rules: C45Rules) -> int:
    """The highest ratio among those with at least average gain."""
    gains, averaged = 0.0, 0
    for candidate in candidates:
        feature = features[candidate.feature]
        if not feature.is_category or feature.codes - 1 < rules.many_values - TOLERANCE:
            gains += candidate.gain
            averaged += 1
    best, best_ratio = -1, 0.0
    for i, candidate in enumerate(candidates):
        if (
            averaged
            and candidate.gain >= gains / averaged - 1e-3
            and candidate.ratio > best_ratio + TOLERANCE
        ):
            best, best_ratio = i, candidate.ratio
    return best


@inlined
def _set_test(node: Record, candidate: Record, layout: Layout, rules: C45Rules) -> bool:
    """False if the test is a subset, whose members remain to be listed."""
    node.feature = candidate.feature
    feature = layout.features[node.feature]
    if feature.is_category:
        node.test = BRANCHES
        return not rules.subsets
    edges = layout.edges[feature.first_edge :]
    low, high = candidate.below, candidate.above - 1
    if rules.exact:
        # The largest value in the whole table that is not past the midpoint, give or take J48's tolerance.
        midpoint, tolerance = edges[low - 1] / 2 + edges[high] / 2, feature.gap / 10
        while low < high:
            middle = (low + high + 1) // 2
            low, high = (middle, high) if edges[middle - 1] <= midpoint + tolerance else (low, middle - 1)
        if low > candidate.below and edges[low - 1] - edges[low - 2] < tolerance:
            low = high = low - 1  # J48 takes the two for one value.
    node.test, node.cut = THRESHOLD, (low + high) // 2
    node.threshold = edges[node.cut - 1]
    return True


@helper
def _bucket_categories(
    keys: np.ndarray, weights: np.ndarray, shift: int, lane: int, bucket_of: np.ndarray
) -> int:
    """Gives each category a bucket from 1 up, by its proportion of one class. Returns how many there are."""
    categories, lowest, highest = 0, 1 << 30, 0
    total = own = 0
    for i in range(len(keys)):
        total += weights[i]
        own += weights[i] * (keys[i] & ((1 << shift) - 1) == lane)
        if i + 1 == len(keys) or keys[i + 1] >> shift != keys[i] >> shift:
            proportion = bucket_of[keys[i] >> shift] = int(own / total * (1 << 30))
            lowest, highest = min(lowest, proportion), max(highest, proportion)
            categories, total, own = categories + 1, 0, 0
    for i in range(len(keys)):
        if i == 0 or keys[i - 1] >> shift != keys[i] >> shift:
            code = keys[i] >> shift
            bucket_of[code] = 1 + (bucket_of[code] - lowest) * BUCKETS // (highest - lowest + 1)
    return categories


@helper
def _score_subsets(
    keys: np.ndarray,
    weights: np.ndarray,
    shift: int,
    n_classes: int,
    known: int,
    unknown: int,
    feature: Record,
    edges: np.ndarray,
    rules: C45Rules,
    search: Search,
    candidate: Record,
) -> None:
    """Orders the categories and cuts them like numbers. Naming a subset costs a bit for each category."""
    buckets, sums = search.buckets, search.sums
    for lane in range(1 if n_classes == 2 else n_classes):
        heavier = 0
        for other in range(n_classes):
            heavier += (sums.known[other], lane) > (sums.known[lane], other)
        if heavier >= _ORDERINGS:
            continue
        categories = _bucket_categories(keys, weights, shift, lane, search.bucket_of)
        for i in range(len(keys)):
            count(
                buckets,
                search.bucket_of[keys[i] >> shift] << shift | keys[i] & ((1 << shift) - 1),
                weights[i],
            )
        length = list_counted(buckets, (BUCKETS + 1) << shift)
        charge = float(max(0, categories - (2 if rules.mdl_correction else _FREE_CATEGORIES)))
        ordered, before = buckets.keys[:length], candidate.gain
        score_cuts(
            ordered,
            buckets.weights,
            shift,
            n_classes,
            known,
            unknown,
            rules.min_cases,
            charge,
            feature,
            edges,
            rules,
            sums,
            candidate,
        )
        if candidate.gain > before:
            candidate.ordered_by = lane


@inlined
def _set_subset(
    draft: Draft,
    node: Record,
    feature: Record,
    keys: np.ndarray,
    weights: np.ndarray,
    shift: int,
    search: Search,
    candidate: Record,
) -> None:
    """Lists the lighter side, so that categories which no case had here join the heavier."""
    _bucket_categories(keys, weights, shift, candidate.ordered_by, search.bucket_of)
    balance = 0
    for i in range(len(keys)):
        balance += weights[i] if search.bucket_of[keys[i] >> shift] > candidate.below else -weights[i]
    start_subset(draft, node, feature.codes)
    for key in keys:
        if (search.bucket_of[key >> shift] > candidate.below) == (balance <= 0):
            add_to_subset(draft.subsets, node.cut, key >> shift)
