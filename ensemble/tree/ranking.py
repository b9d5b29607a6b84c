"""Splits of categories in a confidence-rated tree: ranked by one label's score, they are cut like numbers."""

import math

import numpy as np

from ..encoding.codes import MISSING, WIDE, Record
from ..kernel import helper, inlined
from .histogram import clear
from .merit import Scan, ScoreRules, g_of, h_of, mass_of, merit_of
from .tally import BUCKETS

_CATEGORY_PRIOR = 10.0  # Draws a light category's rank towards the node's mean, in units of noise.
_CATEGORY_CHARGE = 2 / math.pi  # Of the noise: what grouping random categories gains for each of them.
_WIDE_LUCK = 3.0  # Standard deviations.
_RARE_CATEGORY = 0.6  # Of the noise. Lighter ones, of two or three rows, all take one branch.


@inlined
def _is_common(mass: float, rules: ScoreRules) -> bool:
    return mass > _RARE_CATEGORY * rules.noise / rules.unit


@helper
def bucket_categories(
    cells: np.ndarray, totals: np.ndarray, label: int, rules: ScoreRules, scan: Scan
) -> int:
    """Sums the categories into buckets by their score for one label. Returns how many places those take."""
    mean, prior = g_of(totals[label]) / (h_of(totals[label]) + 1), _CATEGORY_PRIOR * rules.noise / rules.unit
    lowest = highest = 0.0
    for code in range(1, len(cells)):
        g, h = g_of(cells[code, label]), h_of(cells[code, label])
        scan.masses[code] = mass_of(cells[code])
        scan.ranks[code] = (g - mean * h) / (h + prior) if _is_common(scan.masses[code], rules) else 0.0
        lowest, highest = min(lowest, scan.ranks[code]), max(highest, scan.ranks[code])
    places, per_rank = scan.places[: BUCKETS + 1], (BUCKETS - 1) / (highest - lowest + 1e-12)
    clear(places)
    scan.bucket_of[MISSING] = 0
    for code in range(1, len(cells)):
        scan.bucket_of[code] = 1 + int((scan.ranks[code] - lowest) * per_rank)
        places[scan.bucket_of[code]] |= scan.masses[code] > 0
    # A few categories leave most buckets empty, and each would cost a merit for every lane.
    count = 0
    for bucket in range(len(places)):
        if places[bucket] or bucket <= 1:
            clear(scan.buckets[count])
            count += 1
        places[bucket] = count - 1
    for code in range(len(cells)):
        bucket = scan.buckets[places[scan.bucket_of[code]]]
        for lane in range(rules.n_lanes):
            bucket[lane] += cells[code, lane]
    return count


@inlined
def last_on_the_left(cut: int, scan: Scan) -> int:
    """The bucket for a cut after that place. Categories that the node lacks then go to the nearer side."""
    first = last = 0
    for bucket in range(BUCKETS + 1):
        first += scan.places[bucket] < cut
        last += scan.places[bucket] <= cut
    return BUCKETS if last > BUCKETS else (first + last - 1) // 2


@inlined
def category_spreads(cells: np.ndarray, totals: np.ndarray, rules: ScoreRules, spreads: np.ndarray) -> tuple:
    """What a branch for each category would gain on each label.

    Returns their sum, and how many categories of equal weight would fit noise as well as the common ones do.
    A category's noise grows with the root of its weight, so a long tail counts for little.
    """
    bound = roots = mass = 0.0
    for label in range(rules.n_lanes):
        spreads[label] = -merit_of(totals[label], rules)
    for code in range(len(cells)):
        own = mass_of(cells[code])
        if _is_common(own, rules):
            roots += math.sqrt(own)
            mass += own
        if own > 0:
            for label in range(rules.n_lanes):
                spreads[label] += merit_of(cells[code, label], rules)
    for label in range(rules.n_lanes):
        bound += spreads[label]
    return bound, roots * roots / max(mass, 1.0)


@inlined
def chance_gain(categories: float, feature: Record) -> float:
    """In units of noise. It varies by the root of the count, which among hundreds outweighs a real split."""
    luck = _WIDE_LUCK * math.sqrt(categories) if feature.storage == WIDE else 0.0
    return max(0.0, categories - 3) * _CATEGORY_CHARGE + luck
