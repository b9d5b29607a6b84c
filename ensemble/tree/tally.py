"""One feature at one node, as a list of (code, class, weight) entries sorted by code and class.

Large nodes read the list off a histogram. Small ones count into a table and find the few entries that they
touched through a two-level bitmap, so their cost does not depend on the number of bins.
Classes are renumbered from 0 within each node, which keeps both ways short when most classes are absent.
"""

from typing import NamedTuple

import numpy as np

from ..intrinsics import lowest_bit
from ..kernel import inlined

BUCKETS = 64  # Categories are ordered by putting them in this many buckets, which needs no sort.
ORDERINGS = 4  # Subsets are sought among the orderings by this many classes.


class Tally(NamedTuple):
    keys: np.ndarray  # code << shift | class
    weights: np.ndarray
    table: np.ndarray  # Weight by key. Zero between uses, like the bitmaps.
    bits: np.ndarray  # A bit for each key.
    words: np.ndarray  # A bit for each word of `bits`.


def new_tally(most_codes: int, n_classes: int, most_entries: int) -> Tally:
    n_keys = max(most_codes, BUCKETS + 2) << (n_classes - 1).bit_length()
    keys, weights = np.empty((2, min(n_keys, most_entries) + 1), np.int64)
    return Tally(keys, weights, *(np.zeros((n_keys >> shift) + 1, np.int64) for shift in (0, 6, 12)))


@inlined
def count(tally: Tally, key: int, weight: int) -> None:
    tally.table[np.uint64(key)] += weight
    tally.bits[np.uint64(key >> 6)] |= 1 << (key & 63)
    tally.words[np.uint64(key >> 12)] |= 1 << ((key >> 6) & 63)


@inlined
def list_counted(tally: Tally, n_keys: int) -> int:
    """Moves what `count` gathered into the list, and returns its length."""
    length = 0
    for group in range((n_keys >> 12) + 1):
        words, tally.words[group] = tally.words[group], 0
        while words:
            word = np.uint64((group << 6) + lowest_bit(words))
            words &= words - 1
            bits, tally.bits[word] = tally.bits[word], 0
            while bits:
                tally.keys[np.uint64(length)] = (np.int64(word) << 6) + lowest_bit(bits)
                bits &= bits - 1
                length += 1
    for i in range(length):
        key = np.uint64(tally.keys[i])
        tally.weights[i], tally.table[key] = tally.table[key], 0
    return length


@inlined
def list_histogram(
    tally: Tally, flat: np.ndarray, n_codes: int, width: int, classes: np.ndarray, shift: int
) -> int:
    """`flat` starts at the feature's first cell."""
    length = np.uint64(0)
    for code in range(n_codes):
        for lane in range(len(classes)):
            weight = flat[np.uint64(code * width + classes[lane])]
            tally.keys[length], tally.weights[length] = (code << shift) | lane, weight
            length += np.uint64(weight != 0)
    return int(np.int64(length))
