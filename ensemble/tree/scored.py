"""Chooses the splits of confidence-rated trees."""

from functools import cache

import numpy as np

from ..encoding.binning import Binning
from ..encoding.codes import TOTAL_CELL, Layout, Record, Records
from ..kernel import helper, inlined, kernel
from ..randomness import uniform
from ..threads import Threads
from .draft import NONE, Draft, add_children, start_subset
from .merit import Scan, ScoreRules, best_cut, mass_of, merit_of, new_scan, width_for
from .nodes import THRESHOLD, add_to_subset
from .partition import copy, heaviest_child
from .ranking import bucket_categories, category_spreads, chance_gain, last_on_the_left
from .tally import ORDERINGS

_CELLS_A_THREAD = 100_000  # Scanning fewer takes less time than waking a thread.

CHOICE = np.dtype(
    [("merit", "f8"), ("feature", "i8"), ("cut", "i8"), ("missing", "i8"), ("ordered_by", "i8")]
)


class ScoreSplitter:
    most_children, lightest = 2, 0

    def __init__(self, rules: ScoreRules, binning: Binning, threads: Threads) -> None:
        self.width, self._layout, self._rules = width_for(rules.n_lanes), binning.layout, rules
        self.max_depth, self._threads = rules.max_depth, threads
        n_features = len(binning.layout.features)
        self._scan_of = cache(lambda thread: new_scan(n_features, binning.most_codes, rules.n_lanes))

    def split(self, draft: Draft, nodes: np.ndarray, histograms: np.ndarray) -> None:
        cells, notes = histograms.reshape(len(histograms), -1, self.width), draft.notes[nodes]
        choices = np.empty(len(nodes), CHOICE)

        def choose_part(thread: int, part: slice) -> None:
            scan = self._scan_of(thread)
            _choose_each(cells, notes[part], self._layout.features, self._rules, scan, choices[part])

        self._threads.share(choose_part, len(nodes), len(nodes) * cells[0].size // _CELLS_A_THREAD)
        _apply_each(draft, nodes, cells, choices, self._layout, self._rules, self._scan_of(0))


@kernel
def _choose_each(
    histograms: np.ndarray,
    notes: Records,
    features: Records,
    rules: ScoreRules,
    scan: Scan,
    choices: Records,
) -> None:
    for i, own in enumerate(notes):
        drawn = scan.drawn[: draw_features(own.seed, rules.max_features, scan.drawn)]
        choose(histograms[own.slot], drawn, features, rules, scan, choices[i])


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
        unsplit += merit_of(totals[label], rules)
    choice.feature, choice.merit = NONE, unsplit + 1e-6 / rules.unit

    for f in drawn:
        feature = features[f]
        cells = histogram[feature.first_cell : feature.first_cell + feature.codes]
        if not feature.is_category:
            _consider(choice, f, 0, 0.0, best_cut(cells, totals, choice.merit, rules, scan))
            continue
        # Among many categories some grouping always fits the noise, so each is charged its share.
        bound, categories = category_spreads(cells, totals, rules, scan.spreads)
        charge = chance_gain(categories, feature) * rules.noise / rules.unit
        if bound - charge <= (choice.merit - unsplit) / 2:
            continue
        for _ in range(min(rules.n_lanes, ORDERINGS)):
            label = 0
            for other in range(rules.n_lanes):
                label = other if scan.spreads[other] > scan.spreads[label] else label
            scan.spreads[label] = -np.inf
            count = bucket_categories(cells, totals, label, rules, scan)
            found = best_cut(scan.buckets[:count], totals, choice.merit + charge, rules, scan)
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
        apply(draft, index, histograms[draft.notes[index].slot], choices[i], layout, rules, scan)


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
    node.label, node.weight, node.errors = 0, mass_of(draft.totals[index]) * rules.unit, 0.0
    if choice.feature == NONE:
        return
    feature = layout.features[choice.feature]
    node.feature, node.missing = choice.feature, max(choice.missing, 0)
    if feature.is_category:
        cells = histogram[feature.first_cell : feature.first_cell + feature.codes]
        bucket_categories(cells, draft.totals[index], choice.ordered_by, rules, scan)
        start_subset(draft, node, feature.codes)
        last = last_on_the_left(choice.cut, scan)
        for code in range(1, feature.codes):
            if scan.bucket_of[code] > last:
                add_to_subset(draft.subsets, node.cut, code)
    else:
        node.test, node.cut = THRESHOLD, choice.cut
        node.threshold = layout.edges[feature.first_edge + choice.cut - 1]

    add_children(draft, index, feature, histogram)
    for child in range(node.child, node.child + 2):
        own = draft.nodes[child]
        own.label, own.weight, own.errors = 0, mass_of(draft.totals[child]) * rules.unit, 0.0
        own.share = own.weight / node.weight
        draft.notes[child].open = notes.depth + 1 < rules.max_depth and own.weight >= 2 * rules.min_weight
    notes.heaviest = heaviest_child(draft.nodes, node)
    if choice.missing == NONE:
        node.missing = notes.heaviest - node.child
