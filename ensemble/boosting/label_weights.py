"""A shard's side of confidence-rated boosting: a score and a weight for each (row, label).

A row's *mass* is the sum of its weights. In a large table a tree sees a sample: rows lighter than a threshold
are kept in proportion to their mass and weighed up to match, so the sums stay unbiased. Boosting soon puts
most of the mass on few rows, so little is lost.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..kernel import inlined, kernel
from ..maths import LN2, exp, log2
from ..randomness import mix
from ..shards import Shard
from ..tree.model import Tree
from ..tree.reach import Cases
from ..tree.scored import lanes_for
from ..tree.votes import Forest, Voting
from ..weights import CaseWeights, rows_within

LARGEST_EXPONENT = 12.0  # Caps a pair's exponential weight, relative to the mean.
_RUN = 2048


class Loss(NamedTuple):
    exponential: bool
    shift: float  # Keeps exponential weights near 1.
    per_unit: float  # Of the sums that `advance` returns.


class Sample(NamedTuple):
    seed: int
    threshold: float  # Rows of this mass or more are always kept.
    per_unit: float
    loss: Loss  # As the last `advance` had it.


@dataclass
class _State:
    signs: np.ndarray  # int8 [label, row]: +1 if the row has the label, else -1.
    scores: np.ndarray  # [label, row]
    case_weights: np.ndarray
    masses: np.ndarray
    validation: np.ndarray
    validation_weights: np.ndarray


def begin(shard: Shard, weights: CaseWeights, offset: np.ndarray) -> None:
    """With one offset and one label a row, the label is "the second of two classes"."""
    labels, shape = shard.rows.labels, (len(offset), len(shard.rows))
    signs, scores = shard.zeros(shape, np.int8), shard.zeros(shape, np.float64)
    for label, line in enumerate(signs):
        line[:] = labels[:, label] if labels.ndim > 1 else labels == label + (len(offset) == 1)
        line *= 2
        line -= 1
    scores += offset[:, None]
    case_weights, masses = (shard.zeros(len(labels), np.float32) for _ in range(2))
    case_weights[:] = weights.with_all_rows().of(shard)
    validation = rows_within(shard, weights.held_out)
    state = _State(
        signs,
        scores,
        case_weights,
        masses,
        validation,
        case_weights[validation],
    )
    case_weights[validation] = 0
    shard.state["scores"] = state


def advance(shard: Shard, tree: Tree | None, loss: Loss) -> tuple[int, int]:
    """Adds a tree's scores and weighs the rows again. Returns their mass and the validation log loss."""
    state: _State = shard.state["scores"]
    if tree is not None:
        forest = Forest([tree], len(state.scores))
        forest.add_votes(shard.binning, shard.rows.codes, np.ones(1), Voting.SCORES, state.scores)
    mass = _weigh(state.signs, state.scores, state.case_weights, loss, state.masses)
    terms = shard.scratch("losses", len(state.validation), np.float64)
    return mass, _log_loss(state.signs, state.scores, state.validation, state.validation_weights, loss, terms)


def sampled_cases(sample: Sample, shard: Shard) -> Cases:
    state: _State = shard.state["scores"]
    rows = shard.scratch("case rows", len(shard.rows) + 1, np.uint32)
    rows = rows[: _draw(state.masses, shard.rows.start, sample, rows, np.empty(_RUN, np.uint8))]
    width = lanes_for(len(state.scores))
    packed = shard.scratch("packed", len(rows) * width, np.int64).reshape(len(rows), width)
    runs = np.empty((3, _RUN))
    _pack(
        state.signs,
        state.scores,
        state.case_weights,
        state.masses,
        rows,
        shard.rows.start,
        sample,
        runs,
        packed,
    )
    if width == 1:
        return Cases(rows, packed.reshape(-1))
    return Cases(rows, np.arange(len(rows)), None, packed)


@inlined
def _weight(margin: float, loss: Loss) -> np.float32:
    """Of one (row, label), without its case weight."""
    exponent = min(-margin - loss.shift, LARGEST_EXPONENT) if loss.exponential else min(margin, 60.0)
    power = np.float32(exp(exponent))
    return power if loss.exponential else np.float32(1) / (np.float32(1) + power)


@kernel
def _weigh(
    signs: np.ndarray, scores: np.ndarray, case_weights: np.ndarray, loss: Loss, masses: np.ndarray
) -> int:
    total = 0
    for first in range(0, len(masses), _RUN):
        run, own = masses[first : first + _RUN], case_weights[first:]
        for i in range(len(run)):
            run[i] = 0
        for label in range(len(scores)):
            sign, score = signs[label, first:], scores[label, first:]
            for i in range(len(run)):
                run[i] += _weight(sign[i] * score[i], loss) * own[i]
        for i in range(len(run)):
            # Rounded up: this total scales the next histograms, and too small a one would overflow them.
            total += int(run[i] * loss.per_unit) + (run[i] > 0)
    return total


@kernel
def _log_loss(
    signs: np.ndarray,
    scores: np.ndarray,
    rows: np.ndarray,
    weights: np.ndarray,
    loss: Loss,
    terms: np.ndarray,
) -> int:
    total, to_log_odds = 0, 2.0 if loss.exponential else 1.0
    for label in range(len(scores)):
        for i, row in enumerate(rows):
            terms[i] = -to_log_odds * signs[label, row] * scores[label, row]
        for i in range(len(rows)):
            total += int(log2(1 + exp(min(terms[i], 30.0))) * LN2 * weights[i] * loss.per_unit)
    return total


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
    signs: np.ndarray,
    scores: np.ndarray,
    case_weights: np.ndarray,
    masses: np.ndarray,
    rows: np.ndarray,
    start: int,
    sample: Sample,
    runs: np.ndarray,
    packed: np.ndarray,
) -> None:
    factors, dithers, weights = runs[0], runs[1], runs[2]
    for first in range(0, len(rows), _RUN):
        run, out = rows[first : first + _RUN], packed[first:]
        for i, row in enumerate(run):
            factors[i] = case_weights[row] * max(1.0, sample.threshold / masses[row]) * sample.per_unit
            # Rounding at random keeps the tiny weights of a rare label from vanishing.
            dithers[i] = _chance(mix(sample.seed, start + int(row)) >> 30)
        for label in range(len(signs)):
            sign, score = signs[label], scores[label]
            for i, row in enumerate(run):
                weights[i] = sign[row] * score[row]
            for i in range(len(run)):
                weights[i] = _weight(weights[i], sample.loss)
            for i, row in enumerate(run):
                size = weights[i] * factors[i]
                curvature = size if sample.loss.exponential else size * (1.0 - weights[i])
                out[i, label] = ((int(size + dithers[i]) * sign[row]) << 32) + int(curvature + dithers[i])
        for label in range(len(signs), packed.shape[1]):
            for i in range(len(run)):
                out[i, label] = 0
