"""Chooses the bins of numeric features, and turns values into codes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from copy import copy
from functools import cache
from typing import TYPE_CHECKING, Any, Literal

import numba
import numpy as np

from ..intrinsics import toss_up
from ..kernel import kernel
from ..randomness import spread_sample
from ..threads import Threads
from .codes import FEATURE, MISSING, NARROW, TERM, TERM_CODES, TOTAL_CELL, WIDE, Layout, Records

if TYPE_CHECKING:
    from ..schema import Schema

MaxBins = int | Literal["exact"]
BinsFor = Callable[[int], MaxBins]  # A table of so many rows.
BYTE_BINS = 255
_SAMPLE_ROWS = 30_000
_J48_GAP = 1e-5
_BLOCK = 256


def sample_rows(n_rows: int, max_bins: MaxBins) -> np.ndarray:
    """The numbers of the rows whose values decide the bins."""
    if n_rows <= _SAMPLE_ROWS or max_bins == "exact":
        return np.arange(n_rows)
    return spread_sample(n_rows, _SAMPLE_ROWS, seed=0)


class Binning:
    def __init__(self, bins: Sequence[np.ndarray | int], n_terms: int = 0, exact: bool = False) -> None:
        """`bins` has each numeric feature's edges, or a category's number of values. Terms follow them."""
        self.exact = exact
        edges = [np.zeros(0) if isinstance(each, int) else each for each in bins]
        features = np.zeros(len(bins) + n_terms, FEATURE)
        columns, terms = features[: len(bins)], features[len(bins) :]
        columns["is_category"] = [isinstance(each, int) for each in bins]
        columns["codes"] = [1 + (each if isinstance(each, int) else len(each)) for each in bins]
        columns["storage"] = np.where(columns["codes"] > BYTE_BINS + 1, WIDE, NARROW)
        starts = np.cumsum([0, *map(len, edges)])
        columns["first_edge"] = starts[:-1]
        terms["codes"], terms["storage"], terms["first_edge"] = TERM_CODES, TERM, starts[-1]
        if exact:
            for feature, values in zip(columns, edges, strict=True):
                feature["gap"], feature["is_crowded"] = _too_close(values)

        self.layout = _laid_out(features, np.concatenate([*edges, [0.5, np.inf]]))
        self.most_codes = int(features["codes"].max(initial=1))

    @classmethod
    def from_sample(
        cls,
        schema: Schema,
        values: np.ndarray,
        n_rows: int,
        max_bins: MaxBins,
        threads: Threads | None = None,
    ) -> Binning:
        """`values` holds the rows that `sample_rows` named, and the features in `schema.binned`."""
        n_values = np.zeros(len(schema.features), np.int64)

        def edges(place: int) -> np.ndarray:
            ordered = np.sort(values[:, place]).astype(np.float64, copy=False)
            known = ordered[: ordered.searchsorted(np.nan)]
            if max_bins == "exact":
                lower = known[:-1][known[1:] != known[:-1]]
                # Adding zero turns -0.0 into 0.0, which sorts alike but prints and hashes differently.
                return np.append(lower, known[-1] if len(known) else np.inf) + 0.0
            found = np.empty(min(max_bins, len(known) + 1))
            n_edges, n_steps = _quantile_edges(known, max_bins, np.empty(len(known), np.int64), found)
            if n_steps >= max_bins:
                n_values[schema.binned[place]] = n_rows if 2 * n_steps > len(known) else n_steps
            return found[:n_edges]

        found = iter((threads or Threads(1)).map(edges, range(values.shape[1])))
        dense = schema.features[: schema.n_dense]
        bins = [next(found) if each.categories is None else len(each.categories) for each in dense]
        binning = cls(bins, schema.n_terms, exact=max_bins == "exact")
        binning.layout.features["values"] = n_values
        return binning

    def only(self, features: np.ndarray) -> Binning:
        """Of these features, which are numbered anew."""
        part = copy(self)
        part.layout = _laid_out(self.layout.features[features], self.layout.edges)
        return part

    def empty(self, n_rows: int) -> tuple[np.ndarray, np.ndarray]:
        """Room for the narrow and the wide codes."""
        narrow, wide = len(self.layout.narrow_cells), len(self.layout.wide_cells)
        return np.empty((narrow, n_rows), np.uint8), np.empty((wide, n_rows), np.uint32)

    def fill(self, values: np.ndarray, narrow: np.ndarray, wide: np.ndarray, start: int) -> None:
        """Writes the codes of `values` from row `start` on."""
        scratch = np.empty(_BLOCK), np.empty(_BLOCK, np.uint64)
        _filler(values.dtype)(values, self.layout.features, self.layout.edges, narrow, wide, start, *scratch)


def _laid_out(features: Records, edges: np.ndarray) -> Layout:
    """Gives each feature its cells and its slot."""
    by_storage = features["storage"].argsort(kind="stable")
    sizes = features["codes"][by_storage]
    features["first_cell"][by_storage] = TOTAL_CELL + 1 + sizes.cumsum() - sizes
    return slotted(features, edges)


def slotted(features: Records, edges: np.ndarray) -> Layout:
    """Gives each feature its slot."""
    cells, stops = [], [TOTAL_CELL + 1]
    for storage in (NARROW, TERM, WIDE):
        (chosen,) = (features["storage"] == storage).nonzero()
        features["slot"][chosen] = np.arange(len(chosen))
        cells.append(features["first_cell"][chosen])
        stops.append(int((cells[-1] + features["codes"][chosen]).max(initial=stops[-1])))
    return Layout(features, edges, cells[NARROW], cells[TERM], cells[WIDE], *stops[1:])


def _too_close(values: np.ndarray) -> tuple[float, bool]:
    finite = values[np.isfinite(values)]
    if len(finite) < 2:
        return 0.0, False
    # J48's fixed gap would hide a column that is tiny throughout, such as lengths of microbes in metres.
    extent = float(finite[-1]) - float(finite[0])
    gap = _J48_GAP if extent >= 100 * _J48_GAP else _J48_GAP * extent
    return gap, bool((finite[:-1] + gap >= finite[1:]).any())


@kernel
def _quantile_edges(known: np.ndarray, max_bins: int, steps: np.ndarray, edges: np.ndarray) -> tuple:
    """Edges halfway between neighbouring values of a sorted sample, with about equal counts between them.

    Returns how many it wrote, and at how many places the values step up.
    """
    # A very common value counts as one bin's worth, which leaves the other bins to the other values.
    n_steps, total, last, most = 0, 0, -1, len(known) // max_bins + 1
    for i in range(len(known) - 1):
        if known[i] != known[i + 1]:
            steps[n_steps], total, last = i, total + min(i - last, most), i
            n_steps += 1
    n_edges, count, last, quantile = 0, 0, -1, 1
    for step in steps[:n_steps]:
        count, last, is_edge = count + min(step - last, most), step, n_steps < max_bins
        while quantile < max_bins and quantile * total / (max_bins - 0.5) <= count:
            quantile, is_edge = quantile + 1, True
        if is_edge:
            halfway = known[step] / 2 + known[step + 1] / 2
            edges[n_edges] = (halfway if halfway < known[step + 1] else known[step]) + 0.0  # Not -0.0.
            n_edges += 1
    edges[n_edges] = np.inf
    return n_edges + 1, n_steps


@cache
def _filler(dtype: np.dtype) -> Callable[..., None]:
    """One compiled version serves every memory order, and read-only arrays too."""
    types: Any = numba.types
    values = types.Array(numba.from_dtype(dtype), 2, "A", readonly=True)
    features = numba.from_dtype(FEATURE)[::1]
    floats, narrow, wide = types.float64[::1], types.uint8[:, ::1], types.uint32[:, ::1]
    compiled: Any = _fill_codes
    return compiled.compile((values, features, floats, narrow, wide, types.int64, floats, types.uint64[::1]))


@kernel
def _fill_codes(
    values: np.ndarray,
    features: Records,
    all_edges: np.ndarray,
    narrow: np.ndarray,
    wide: np.ndarray,
    start: int,
    block: np.ndarray,
    found: np.ndarray,
) -> None:
    for first in range(0, len(values), _BLOCK):
        part = values[first : first + _BLOCK]
        count = len(part)
        for f in range(values.shape[1]):
            feature = features[f]
            for i in range(count):
                block[i] = part[i, f]
                found[i] = 0
            if feature.is_category:
                for i in range(count):
                    found[i] = np.uint64(block[i] if block[i] > 0 else 0.0)
            else:
                # The whole block takes each step of a binary search together, so that the loads overlap.
                remaining = feature.codes - 1
                while remaining > 1:
                    half = remaining // 2
                    edges = all_edges[feature.first_edge + half - 1 :]
                    for i in range(count):
                        found[i] += toss_up(edges[found[i]] < block[i], np.uint64(half), np.uint64(0))
                    remaining -= half
            for i in range(count):
                found[i] = np.uint64(MISSING) if np.isnan(block[i]) else found[i] + np.uint64(1)
            if feature.storage == NARROW:
                narrow_codes = narrow[feature.slot, start + first :]
                for i in range(count):
                    narrow_codes[i] = found[i]
            else:
                wide_codes = wide[feature.slot, start + first :]
                for i in range(count):
                    wide_codes[i] = found[i]
