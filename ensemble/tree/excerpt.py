"""A copy of only the rows and features that one tree learns from."""

import numpy as np

from ..encoding.binning import slotted
from ..encoding.codes import NARROW, NO_ROWS, NO_TERMS, TERM, WIDE, Codes
from ..intrinsics import prefetch
from ..kernel import kernel
from ..shards import LINE_BYTES, Shard
from .flags import View, for_counting

_LEFT_OUT = -1
_LOOK_AHEAD = 8


def excerpt(shard: Shard, rows: np.ndarray, features: np.ndarray) -> View:
    """Rows and features are numbered from 0, as in `Binning.only`. Narrow codes are kept only by row."""
    (whole, codes), layout = for_counting(shard), shard.binning.only(features).layout
    chosen = whole.features[features]
    if whole is not shard.binning.layout:
        layout.features["storage"] = chosen["storage"]
        layout = slotted(layout.features, layout.edges)
    narrow, terms, wide = (chosen["slot"][chosen["storage"] == each] for each in (NARROW, TERM, WIDE))
    by_row = shard.scratch("narrow excerpt", len(rows) * len(narrow), np.uint8).reshape(
        len(rows), len(narrow)
    )
    by_column = shard.scratch("wide excerpt", len(wide) * len(rows), np.uint32).reshape(len(wide), len(rows))
    _copy_codes(codes, rows, narrow.view(np.uint32), wide, by_row, by_column)
    if not len(terms):
        return View(layout, Codes(NO_ROWS, by_column, by_row, *NO_TERMS))

    numbers = np.full(len(whole.features), _LEFT_OUT, np.int32)
    numbers[terms] = np.arange(len(terms))
    starts = shard.scratch("excerpt's term starts", len(rows) + 1, np.int64)
    kept = shard.scratch("excerpt's terms", len(codes.terms), np.int32)
    _copy_terms(codes, rows, numbers, starts, kept)
    return View(layout, Codes(NO_ROWS, by_column, by_row, starts, kept))


@kernel
def _copy_codes(
    codes: Codes,
    rows: np.ndarray,
    narrow: np.ndarray,
    wide: np.ndarray,
    by_row: np.ndarray,
    by_column: np.ndarray,
) -> None:
    width = codes.by_row.shape[1]
    for i, row in enumerate(rows):
        ahead = int(rows[min(i + _LOOK_AHEAD, len(rows) - 1)]) * width
        for offset in range(0, width + LINE_BYTES, LINE_BYTES):
            prefetch(codes.by_row, ahead + offset)
        source, target = codes.by_row[row], by_row[i]
        for place in range(len(narrow)):
            target[place] = source[narrow[place]]
    for place, slot in enumerate(wide):
        for i, row in enumerate(rows):
            by_column[place, i] = codes.wide[slot, row]


@kernel
def _copy_terms(
    codes: Codes, rows: np.ndarray, numbers: np.ndarray, starts: np.ndarray, kept: np.ndarray
) -> None:
    count = starts[0] = 0
    for i, row in enumerate(rows):
        for term in codes.terms[codes.term_starts[row] : codes.term_starts[row + 1]]:
            kept[count] = numbers[term]
            count += numbers[term] != _LEFT_OUT
        starts[i + 1] = count
