"""Counts one-hot columns as words are counted: only where they are present.

Each shard chooses its own. Their cells stay where they were, so the histograms are the same.
"""

from typing import NamedTuple

import numpy as np

from ..encoding.binning import slotted
from ..encoding.codes import MISSING, NARROW, NO_ROWS, PRESENT, TERM, TERM_CODES, Codes, Layout
from ..kernel import kernel
from ..shards import Shard

_RARE = 1 / 4  # Of the rows. A term takes four bytes to a code's one.
_FEWEST_FLAGS = 16  # A row's list of terms costs about as much as this many codes.


class View(NamedTuple):
    layout: Layout
    codes: Codes


def for_counting(shard: Shard) -> View:
    """If any are flags, narrow codes are kept only by row."""
    if "for counting" not in shard.state:
        shard.state["for counting"] = _flags_as_terms(shard)
    return shard.state["for counting"]


def _flags_as_terms(shard: Shard) -> View:
    layout, codes, n_rows = shard.binning.layout, shard.rows.codes, len(shard.rows)
    (narrow,) = (layout.features["storage"] == NARROW).nonzero()
    n_present = np.full(len(narrow), n_rows)
    for slot in np.flatnonzero(layout.features["codes"][narrow] == TERM_CODES):
        if codes.narrow[slot].min(initial=PRESENT) != MISSING:
            n_present[slot] = np.count_nonzero(codes.narrow[slot] == PRESENT)
    is_flag = n_present < _RARE * n_rows
    flags, others = np.flatnonzero(is_flag), np.flatnonzero(~is_flag)
    if len(flags) < max(_FEWEST_FLAGS, len(others)):  # The others are copied.
        return View(layout, codes)

    features = layout.features.copy()
    features["storage"][narrow[flags]] = TERM
    by_row, starts = shard.zeros((n_rows, len(others)), np.uint8), shard.zeros(n_rows + 1, np.int64)
    terms = shard.zeros(int(n_present[flags].sum()) + len(codes.terms), np.int32)
    parted = Codes(NO_ROWS, codes.wide, by_row, starts, terms)
    _part(codes, flags.view(np.uint64), others.view(np.uint64), parted)
    return View(slotted(features, layout.edges), parted)


@kernel
def _part(codes: Codes, flags: np.ndarray, others: np.ndarray, out: Codes) -> None:
    """Words follow the flags, as they do among the features."""
    count = np.uint64(0)
    for row, line in enumerate(codes.by_row):
        for place in range(len(others)):
            out.by_row[row, place] = line[others[place]]
        for place in range(len(flags)):
            if line[flags[place]] == PRESENT:
                out.terms[count] = place
                count += np.uint64(1)
        if len(codes.term_starts):
            for term in codes.terms[codes.term_starts[row] : codes.term_starts[row + 1]]:
                out.terms[count] = len(flags) + term
                count += np.uint64(1)
        out.term_starts[row + 1] = count
