"""C4.5's information gain and gain ratio for one feature, from its tally.

With f(x) = x log2 x, a group of weight W and class weights w holds f(W) - sum f(w) bits. Each function here
first writes down every x that it needs, then takes all the logarithms in one vectorised pass.
"""

from typing import NamedTuple

import numpy as np

from ..encoding.codes import MISSING, Record
from ..fours import four_from
from ..kernel import helper, inlined
from ..maths import TOLERANCE, log2
from .rules import C45Rules
from .tally import Tally

CANDIDATE = np.dtype(
    [
        ("gain", "f8"),  # Bits a case. Negative when the feature offers no split.
        ("ratio", "f8"),
        ("feature", "i8"),
        ("below", "i8"),  # The codes on either side of the cut.
        ("above", "i8"),
    ]
)
NO_GAIN = -1.0
BY_CUTS = -1.0  # As a charge: the bits that it takes to name one of the cuts that were tried.
_BATCH = 16  # Padding to whole vectors keeps the scalar end of the loop from running.


class Sums(NamedTuple):
    totals: np.ndarray  # The node's weight by class.
    known: np.ndarray  # The same, of cases that have the feature.
    left: np.ndarray
    class_bits: np.ndarray
    terms: np.ndarray


def new_sums(n_classes: int, most_entries: int) -> Sums:
    terms = np.zeros(4 * most_entries + n_classes + 4 + _BATCH)
    totals, known, left = np.empty((3, n_classes), np.int64)
    return Sums(totals, known, left, np.empty(n_classes), terms)


class Known(NamedTuple):
    """A feature's tally, without the entries of missing values."""

    keys: np.ndarray
    weights: np.ndarray
    shift: int
    n_classes: int
    weight: int
    unknown: int  # The weight that was left out.


@inlined
def set_aside_unknown(tally: Tally, length: int, shift: int, n_classes: int, sums: Sums) -> tuple:
    """Fills `sums.known`. Returns how many entries are of missing values, and their weight."""
    for lane in range(n_classes):
        sums.known[lane] = sums.totals[lane]
    entries = unknown = 0
    while entries < length and tally.keys[entries] >> shift == MISSING:
        sums.known[tally.keys[entries]] -= tally.weights[entries]
        unknown += tally.weights[entries]
        entries += 1
    return entries, unknown


@inlined
def least_side(rules: C45Rules, known: int) -> float:
    """The weight that each side of a threshold needs."""
    least = 0.1 * known * rules.unit / rules.declared_classes
    return rules.min_cases if least <= rules.min_cases + TOLERANCE else min(least, 25.0)


@inlined
def as_weight(cases: float, rules: C45Rules) -> int:
    """The integer weight that passes for at least so many cases."""
    return int((cases - TOLERANCE) / rules.unit)


@helper
def _x_log_x(terms: np.ndarray, count: int, unit: float) -> None:
    for i in range(count, count + _BATCH):
        terms[np.uint64(i)] = 0.0
    for i in range((count + _BATCH - 1) & -_BATCH):
        x = terms[i] * unit
        terms[i] = x * log2(x) if x >= TOLERANCE else 0.0


@inlined
def _take_logarithms(sums: Sums, count: int, known: Known, unit: float) -> tuple:
    """Returns the bits of the known cases, and the split information but for the branches' terms."""
    node, n_classes = sums.terms[count:], known.n_classes
    node[0], node[1], node[2] = known.weight, known.unknown, known.weight + known.unknown
    for lane in range(n_classes):
        node[3 + lane] = sums.known[lane]
    _x_log_x(sums.terms, count + 3 + n_classes, unit)
    bits = node[0]
    for lane in range(n_classes):
        sums.class_bits[lane] = node[3 + lane]
        bits -= node[3 + lane]
    return bits, node[2] - node[1]


@inlined
def _score(candidate: Record, bits: float, split_bits: float, weight: float) -> None:
    candidate.gain = bits / weight
    candidate.ratio = bits / split_bits if split_bits > TOLERANCE else 0.0


@inlined
def score_branches(known: Known, rules: C45Rules, sums: Sums, candidate: Record) -> None:
    """A branch for each category."""
    keys, weights, shift = known.keys, known.weights, known.shift
    terms, count, large, branch = sums.terms, len(keys), 0, 0
    for i in range(len(keys)):
        terms[i] = weights[i]
        branch += weights[i]
        if i + 1 == len(keys) or keys[i + 1] >> shift != keys[i] >> shift:
            terms[count] = branch
            large += branch * rules.unit > rules.min_cases - TOLERANCE
            count, branch = count + 1, 0
    if large < 2:
        return
    bits, split_bits = _take_logarithms(sums, count, known, rules.unit)
    for i in range(len(keys)):
        bits += terms[i]
    for i in range(len(keys), count):
        bits -= terms[i]
        split_bits -= terms[i]
    _score(
        candidate, bits if bits > TOLERANCE else 0.0, split_bits, (known.weight + known.unknown) * rules.unit
    )


@inlined
def score_cuts(
    known: Known,
    least: float,
    charge: float,
    feature: Record,
    edges: np.ndarray,
    rules: C45Rules,
    sums: Sums,
    candidate: Record,
) -> None:
    """Gives the candidate the best two-way cut, less `charge` bits, if that beats the gain it has."""
    keys, weights, shift, terms = known.keys, known.weights, known.shift, sums.terms
    first, stop = _heavy_enough(known, as_weight(least, rules))
    if first == stop:
        return
    left, mask = 0, (1 << shift) - 1
    for lane in range(known.n_classes):
        sums.left[lane] = 0
    for i, key in enumerate(keys[:stop]):
        lane, amount, four = np.uint64(key & mask), weights[np.uint64(i)], four_from(4 * i)
        class_left = sums.left[lane] = sums.left[lane] + amount
        left += amount
        terms[four[0]], terms[four[1]] = class_left, sums.known[lane] - class_left
        terms[four[2]], terms[four[3]] = left, known.weight - left
    node_bits, split_bits = _take_logarithms(sums, 4 * stop, known, rules.unit)

    weight = (known.weight + known.unknown) * rules.unit
    margin = TOLERANCE * weight
    mixed = terms[4 * stop] - node_bits  # The sum of f(class weight) over both sides.
    best, to_beat = -1, margin
    for i, key in enumerate(keys[:stop]):
        lane, four = np.uint64(key & mask), four_from(4 * i)
        class_bits = terms[four[0]] + terms[four[1]]
        mixed += class_bits - sums.class_bits[lane]
        sums.class_bits[lane] = class_bits
        bits = node_bits - (terms[four[2]] + terms[four[3]]) + mixed
        if bits > to_beat and i >= first and _are_apart(known, i, feature, edges):
            best, to_beat = i, bits + margin
    if best < 0:
        return
    if charge == BY_CUTS:
        cuts = 0
        for i in range(first, stop):
            cuts += _are_apart(known, i, feature, edges)
        # Bins hide cuts that J48 would have charged for, and without that charge trees split on more noise.
        charge = log2(max(float(cuts), min(known.weight * rules.unit - 2 * least, float(feature.values))))
    bits = to_beat - margin - charge
    if bits > margin and bits / weight > candidate.gain:
        candidate.below, candidate.above = keys[best] >> shift, keys[best + 1] >> shift
        _score(candidate, bits, split_bits - terms[4 * best + 2] - terms[4 * best + 3], weight)


@inlined
def _heavy_enough(known: Known, fewest: int) -> tuple:
    """The range of entries after which a cut leaves that much weight on both sides."""
    first, stop = 0, len(known.keys) - 1
    left, right = known.weights[first], known.weights[stop]
    while first < stop and left < fewest:
        first += 1
        left += known.weights[first]
    while first < stop and right < fewest:
        stop -= 1
        right += known.weights[stop]
    return first, stop


@inlined
def _are_apart(known: Known, entry: int, feature: Record, edges: np.ndarray) -> bool:
    """Whether J48 would cut between this entry's value and the next one's."""
    below = known.keys[np.uint64(entry)] >> known.shift
    above = known.keys[np.uint64(entry + 1)] >> known.shift
    if feature.is_crowded:
        return edges[np.uint64(below - 1)] + feature.gap < edges[np.uint64(above - 1)]
    return below != above
