"""What a confidence-rated tree's cuts and leaves are worth.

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
from typing import NamedTuple

import numpy as np

from ..encoding.codes import MISSING
from ..intrinsics import LANES, bits_float, float_bits
from ..kernel import helper, inlined
from ..maths import portable_log
from .draft import NONE
from .tally import BUCKETS

_LONGEST_STEP = 4.0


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
    buckets: np.ndarray  # [place, lane]: the sums of those that are not empty.
    bucket_of: np.ndarray  # By code.
    places: np.ndarray  # By bucket.
    ranks: np.ndarray
    spreads: np.ndarray
    drawn: np.ndarray


def width_for(n_lanes: int) -> int:
    return 1 if n_lanes == 1 else -(-n_lanes // LANES) * LANES


def new_scan(n_features: int, most_codes: int, n_lanes: int) -> Scan:
    size = max(most_codes, BUCKETS + 1)
    sums, bucket_of, places = np.empty((3, size), np.int64)
    gains, masses, ranks = np.empty((3, size))
    buckets = np.empty((BUCKETS + 1, width_for(n_lanes)), np.int64)
    drawn = np.empty(n_features, np.int64)
    return Scan(sums, gains, masses, buckets, bucket_of, places, ranks, np.empty(n_lanes), drawn)


def leaf_scores(packed: np.ndarray, rules: ScoreRules) -> np.ndarray:
    """[leaf, label]"""
    g, h = (packed >> 32) * rules.unit, (packed & 0xFFFFFFFF) * rules.unit
    if rules.exponential:
        return portable_log((h + g + 2 * rules.smoothing) / (h - g + 2 * rules.smoothing)) / 2
    return np.clip(g / (h + rules.smoothing), -_LONGEST_STEP, _LONGEST_STEP)


@inlined
def g_of(packed: int) -> float:
    return float(np.int32(packed >> 32))


@inlined
def h_of(packed: int) -> float:
    return float(np.int32(packed))


@inlined
def merit_of(packed: int, rules: ScoreRules) -> float:
    """In integer units, as are all gains here."""
    g, h = g_of(packed), h_of(packed)
    if rules.exponential:
        return 2 * (h - math.sqrt((h - g) * (h + g)))
    return g * g / (h + rules.smoothing / rules.unit)


@inlined
def mass_of(totals: np.ndarray) -> float:
    mass = 0.0
    for packed in totals:
        mass += h_of(packed)
    return mass


@inlined
def _merits(left: int, right: int, rules: ScoreRules) -> float:
    if rules.exponential:
        return merit_of(left, rules) + merit_of(right, rules)
    # Over a common denominator, since division is most of the work.
    on_left, on_right = h_of(left) + rules.smoothing / rules.unit, h_of(right) + rules.smoothing / rules.unit
    return (g_of(left) ** 2 * on_right + g_of(right) ** 2 * on_left) / (on_left * on_right)


@helper
def best_cut(cells: np.ndarray, totals: np.ndarray, to_beat: float, rules: ScoreRules, scan: Scan) -> tuple:
    """The best merit, the last code on the left (0 if no cut is better), and the side of missing values."""
    count, least, mass = len(cells) - 1, rules.min_weight / rules.unit, mass_of(totals)
    sums, gains, masses = scan.sums[:count], scan.gains[:count], scan.masses[:count]
    has_missing = mass_of(cells[MISSING]) > 0
    best, cut, best_side = to_beat, 0, NONE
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
                masses[i] += h_of(sums[i])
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
            cut = 1 + (last if last + 1 == count else (first + last) // 2)
    return best, cut, best_side
