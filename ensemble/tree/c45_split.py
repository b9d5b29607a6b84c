"""Chooses a node's split by C4.5's rules, from a histogram or straight from the cases."""

from typing import NamedTuple

import numpy as np

from ..encoding.binning import Binning
from ..encoding.codes import (
    MISSING,
    PRESENT,
    Codes,
    Layout,
    Record,
    Records,
    read_code,
    read_codes,
)
from ..kernel import helper, inlined
from ..maths import TOLERANCE
from ..randomness import mix
from .draft import Draft, start_subset
from .gain import (
    BY_CUTS,
    CANDIDATE,
    NO_GAIN,
    Known,
    Sums,
    as_weight,
    least_side,
    new_sums,
    score_branches,
    score_cuts,
    set_aside_unknown,
)
from .grouping import Grouping, new_grouping, score_subsets
from .histogram import clear
from .nodes import BRANCHES, THRESHOLD, subset_bytes
from .partition import copy
from .rules import C45Rules
from .tally import Tally, count, list_counted, list_histogram, new_tally


class Search(NamedTuple):
    tally: Tally
    grouping: Grouping
    sums: Sums
    classes: np.ndarray  # The node's classes,
    lanes: np.ndarray  # and each class's place among them.
    case_lanes: np.ndarray
    case_codes: np.ndarray
    order: np.ndarray
    term_weights: np.ndarray  # Of the node's cases that have each term.
    candidates: Records


def new_search(binning: Binning, n_classes: int, most_cases: int | None) -> Search:
    """Scratch for `choose_split`. `most_cases` is None when it will only be given histograms."""
    n_features, most_codes = len(binning.layout.features), binning.most_codes
    entries = min(most_codes * n_classes, most_cases or 2**62)
    classes, lanes = np.empty((2, n_classes), np.int64)
    case_lanes, case_codes = np.empty((2, most_cases or 0), np.uint32)
    return Search(
        new_tally(most_codes, n_classes, entries),
        new_grouping(binning, n_classes, entries),
        new_sums(n_classes, entries),
        classes,
        lanes,
        case_lanes,
        case_codes,
        np.empty(n_features, np.int64),
        np.empty(binning.layout.n_terms, np.int64),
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
    node, totals, tally, sums = draft.nodes[index], draft.totals[index], search.tally, search.sums
    n_classes, shift, total = _renumber_classes(totals, search)
    for i in range(len(rows)):
        search.case_lanes[i] = search.lanes[labels[rows[i]]]
    n_features, width = len(layout.features), len(totals)
    for f in range(n_features):
        search.order[f] = f
    # Most terms are too rare at a node to make a branch, so they are weighed in one pass and not listed.
    _weigh_terms(layout, flat, width, codes, rows, weights, search.term_weights)
    first_term, fewest = n_features - len(search.term_weights), as_weight(least_side(rules, total), rules)

    valid = 0
    for tried in range(n_features):
        if tried >= rules.max_features and valid:
            break
        candidate = search.candidates[valid]
        candidate.feature = _draw_feature(search.order, tried, rules, draft.notes[index].seed)
        if candidate.feature >= first_term and search.term_weights[candidate.feature - first_term] < fewest:
            continue
        candidate.gain, feature = NO_GAIN, layout.features[candidate.feature]
        if feature.first_cell * width < len(flat):
            cells = flat[feature.first_cell * width :]
            length = list_histogram(tally, cells, feature.codes, width, search.classes[:n_classes], shift)
        else:
            read_codes(codes, feature, rows, search.case_codes)
            for i in range(len(rows)):
                count(tally, (int(search.case_codes[i]) << shift) | int(search.case_lanes[i]), weights[i])
            length = list_counted(tally, feature.codes << shift)
        skip, unknown = set_aside_unknown(tally, length, shift, n_classes, sums)
        if skip == length or tally.keys[skip] >> shift == tally.keys[length - 1] >> shift:
            continue

        known = Known(
            tally.keys[skip:length], tally.weights[skip:], shift, n_classes, total - unknown, unknown
        )
        edges = layout.edges[feature.first_edge :]
        if not feature.is_category:
            least, charge = least_side(rules, known.weight), BY_CUTS if rules.mdl_correction else 0.0
            if not len(rows) or _has_known_rows(codes, feature, rows, unknown, 2 * least):
                score_cuts(known, least, charge, feature, edges, rules, sums, candidate)
        elif feature.codes > rules.subsets_above + 1:
            score_subsets(known, feature, edges, rules, sums, search.grouping, candidate)
        else:
            score_branches(known, rules, sums, candidate)
        valid += candidate.gain >= 0

    winner = _best_ratio(search.candidates[:valid], layout.features, rules)
    if winner >= 0:
        _set_test(draft, node, search.candidates[winner], layout, rules, search.grouping.members)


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
def _weigh_terms(
    layout: Layout,
    flat: np.ndarray,
    width: int,
    codes: Codes,
    rows: np.ndarray,
    weights: np.ndarray,
    out: np.ndarray,
) -> None:
    clear(out)
    if len(flat):
        for lane in range(width):
            present = flat[PRESENT * width + lane :]
            for term in range(len(out)):
                out[term] += present[np.uint64(layout.term_cells[term] * width)]
    elif len(out):
        for i, row in enumerate(rows):
            for term in codes.terms[codes.term_starts[row] : codes.term_starts[row + 1]]:
                out[term] += weights[i]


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
        branches = (
            feature.codes - 1 if feature.is_category and feature.codes <= rules.subsets_above + 1 else 0
        )
        if branches < rules.many_values - TOLERANCE:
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
def _set_test(
    draft: Draft, node: Record, candidate: Record, layout: Layout, rules: C45Rules, members: np.ndarray
) -> None:
    node.feature = candidate.feature
    feature = layout.features[node.feature]
    if feature.is_category:
        node.test = BRANCHES
        if feature.codes > rules.subsets_above + 1:
            start_subset(draft, node, feature.codes)
            copy(
                members[feature.first_cell :],
                draft.subsets[node.cut : node.cut + subset_bytes(feature.codes)],
            )
        return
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
