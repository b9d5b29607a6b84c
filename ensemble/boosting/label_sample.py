"""What a confidence-rated tree learns from: a sample of the rows, with their labels dealt into lanes.

Rows lighter than a threshold are kept in proportion to their mass and weighed up to match, so the sums stay
unbiased. Boosting soon puts most of the mass on few rows, so little is lost.

A histogram costs as much again for each lane. Where labels outnumber lanes, those that share a lane are added
up to choose the splits, and then `leaf_totals` sums them apart for the leaves.
"""

from typing import NamedTuple

import numpy as np

from ..intrinsics import prefetch
from ..kernel import inlined, kernel
from ..randomness import mix
from ..shards import Shard
from ..tree.merit import width_for
from ..tree.reach import START, STOP, Action, Cases, Reach
from .label_weights import ONE, Loss, Pairs, weight_of

_RUN = 512


class Sample(NamedTuple):
    seed: int
    threshold: float  # Rows of this mass or more are always kept.
    per_unit: float
    loss: Loss  # As the last `advance` had it.
    lanes: np.ndarray  # By label.
    n_lanes: int


def sampled_cases(sample: Sample, shard: Shard) -> Cases:
    pairs: Pairs = shard.state["pairs"]
    rows = shard.scratch("case rows", len(shard.rows) + 1, np.uint32)
    rows = rows[: _draw(pairs.masses, shard.rows.start, sample, rows, np.empty(_RUN, np.uint8))]
    width = width_for(sample.n_lanes)
    n_apart = len(sample.lanes) if len(sample.lanes) > sample.n_lanes else 0
    packed = shard.scratch("packed", len(rows) * width, np.int64).reshape(len(rows), width)
    apart = shard.scratch("room apart", n_apart * len(rows), np.int64).reshape(n_apart, len(rows))
    shard.state["labels apart"] = apart
    runs = np.empty((4, _RUN), np.float32), np.empty((width + 1, _RUN), np.int64)
    _pack(pairs, rows, shard.rows.start, sample, *runs, packed, apart)
    if width == 1:
        return Cases(rows, packed.reshape(-1))
    return Cases(rows, np.arange(len(rows)), None, packed)


def leaf_totals(shard: Shard, action: Action | None, leaves: np.ndarray) -> np.ndarray:
    """[leaf, label], packed as histograms are."""
    if action:
        action(shard)
    reach: Reach = shard.state["reach"]
    apart = shard.state["labels apart"]
    totals = np.zeros((len(apart), len(leaves)), np.int64)
    leaf_of = shard.scratch("leaf of case", apart.shape[1], np.uint32)
    _sum_apart(apart, reach.cases.weights, reach.spans[leaves], leaf_of, totals)
    return totals.T


@inlined
def _chance(bits: int) -> float:
    return float(np.int32(bits & 0x3FFFFFFF)) * 2.0**-30


@kernel
def _draw(masses: np.ndarray, start: int, sample: Sample, rows: np.ndarray, kept: np.ndarray) -> int:
    count = np.uint64(0)
    for first in range(0, len(masses), _RUN):
        run = masses[first : first + _RUN]
        for i in range(len(run)):
            kept[i] = run[i] > sample.threshold * _chance(mix(sample.seed, start + first + i))
        for i in range(len(run)):
            rows[count] = first + i
            count += np.uint64(kept[i])
    return int(np.int64(count))


@kernel
def _pack(
    pairs: Pairs,
    rows: np.ndarray,
    start: int,
    sample: Sample,
    floats: np.ndarray,
    sums: np.ndarray,
    packed: np.ndarray,
    apart: np.ndarray,
) -> None:
    """Writes `packed[case, lane]` and, unless it is empty, `apart[label, case]`."""
    factors, dithers, margins, signs = floats[0], floats[1], floats[2], floats[3].view(np.int32)
    width = packed.shape[1]
    for first in range(0, len(rows), _RUN):
        run = rows[first : first + _RUN]
        for i, row in enumerate(run):
            factors[i] = (
                pairs.case_weights[row] * max(1.0, sample.threshold / pairs.masses[row]) * sample.per_unit
            )
            # Rounding at random keeps the tiny weights of a rare label from vanishing.
            dithers[i] = _chance(mix(sample.seed, start + int(row)) >> 30)
        for lane in range(width):
            for i in range(len(run)):
                sums[lane, i] = 0
        for label, lane in enumerate(sample.lanes):
            sign, score = pairs.signs[label], pairs.scores[label]
            own, shared = (apart[label, first:] if len(apart) else sums[width]), sums[lane]
            for i, row in enumerate(run):
                signs[i], margins[i] = sign[row], score[row]
                prefetch(score, len(score) + row)  # The next label's.
            for i in range(len(run)):
                weight = weight_of(np.float32(signs[i]) * margins[i], sample.loss)
                size = weight * factors[i]
                curvature = size if sample.loss.exponential else size * (ONE - weight)
                signs[i] *= np.int32(size + dithers[i])
                margins[i] = curvature + dithers[i]
            for i in range(len(run)):  # Apart, since these wider numbers would halve the vectors above.
                own[i] = (signs[i] << 32) + np.int32(margins[i])
                shared[i] += own[i]
        out = packed[first:]
        for i in range(len(run)):
            for lane in range(width):
                out[i, lane] = sums[lane, i]


@kernel
def _sum_apart(
    apart: np.ndarray, cases: np.ndarray, spans: np.ndarray, leaf_of: np.ndarray, totals: np.ndarray
) -> None:
    for leaf, span in enumerate(spans):
        for case in cases[span[START] : span[STOP]]:
            leaf_of[case] = leaf
    for line, total in zip(apart, totals):  # noqa: B905
        for case in range(len(line)):
            total[leaf_of[case]] += line[case]
