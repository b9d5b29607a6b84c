"""A shard's side of confidence-rated boosting: a score and a weight for each (row, label).

A row's *mass* is the sum of its weights. Scores are single precision, which halves their memory and doubles
the rows in a vector; they only steer training, and predictions add up the trees afresh.
"""

from typing import NamedTuple

import numpy as np

from ..encoding.codes import Codes, Records
from ..intrinsics import prefetch
from ..kernel import inlined, kernel
from ..maths import LN2, exp32, log2
from ..shards import Shard
from ..tree.locate import RUN, Places, locate, new_places
from ..tree.model import Tree
from ..weights import CaseWeights, rows_within

LARGEST_EXPONENT = 12.0  # Caps a pair's exponential weight, relative to the mean.
ONE = np.float32(1)
_WORST_LOSS = 30.0
_FACTORS_AT_ONCE = 16  # Their product cannot overflow.


class Loss(NamedTuple):
    exponential: bool
    shift: float  # Keeps exponential weights near 1.
    per_unit: float  # Of the sums that `advance` returns.


class Pairs(NamedTuple):
    signs: np.ndarray  # int8 [label, row]: +1 if the row has the label, else -1.
    scores: np.ndarray  # [label, row]
    case_weights: np.ndarray  # Zero for validation rows.
    masses: np.ndarray


def begin(shard: Shard, weights: CaseWeights, n_labels: int) -> None:
    """With one label and one class a row, the label is "the second of two classes"."""
    labels, shape = shard.rows.labels, (n_labels, len(shard.rows))
    signs, scores = shard.zeros(shape, np.int8), shard.zeros(shape, np.float32)
    for label, line in enumerate(signs):
        line[:] = labels[:, label] if labels.ndim > 1 else labels == label + (n_labels == 1)
        line *= 2
        line -= 1
    case_weights, masses = (shard.zeros(len(labels), np.float32) for _ in range(2))
    case_weights[:] = weights.with_all_rows().of(shard)
    held_out = rows_within(shard, weights.held_out)
    shard.state["validation"] = held_out, case_weights[held_out], np.empty((2, len(held_out)))
    case_weights[held_out] = 0
    shard.state["pairs"] = Pairs(signs, scores, case_weights, masses)
    shard.state["places"] = new_places(len(labels), shard.binning.most_codes)


def advance(shard: Shard, tree: Tree, scores: np.ndarray, loss: Loss) -> tuple[int, int]:
    """Adds a tree's scores [label, node] and weighs the rows. Returns their mass and validation loss."""
    pairs, places, steps = shard.state["pairs"], shard.state["places"], np.empty(RUN, np.float32)
    mass = _add_and_weigh(
        tree, scores, shard.binning.layout.features, shard.rows.codes, pairs, loss, places, steps
    )
    return mass, _log_loss(pairs, loss, *shard.state["validation"])


@inlined
def weight_of(margin: np.float32, loss: Loss) -> np.float32:
    """Of one (row, label), without its case weight."""
    if loss.exponential:
        return exp32(min(-margin - np.float32(loss.shift), np.float32(LARGEST_EXPONENT)))
    return ONE / (ONE + exp32(margin))


@kernel
def _add_and_weigh(
    tree: Tree,
    leaves: np.ndarray,
    features: Records,
    codes: Codes,
    pairs: Pairs,
    loss: Loss,
    places: Places,
    steps: np.ndarray,
) -> int:
    total = 0
    for first in range(0, len(pairs.masses), RUN):
        masses, own = pairs.masses[first : first + RUN], pairs.case_weights[first:]
        locate(tree, features, codes, first, len(masses), places)
        for i in range(len(masses)):
            masses[i] = 0
        for label, leaf in enumerate(leaves):
            sign, score = pairs.signs[label, first:], pairs.scores[label, first:]
            for i in range(len(masses)):
                steps[i] = leaf[places.at[i]]
                prefetch(score, i)  # This loop cannot be vectorised, so it has time to spare.
            for i in range(len(masses)):
                score[i] += steps[i]
                masses[i] += weight_of(np.float32(sign[i]) * score[i], loss) * own[i]
        for i in range(len(masses)):
            # Rounded up: this total scales the next histograms, and too small a one would overflow them.
            total += int(masses[i] * loss.per_unit) + (masses[i] > 0)
    return total


@kernel
def _log_loss(pairs: Pairs, loss: Loss, rows: np.ndarray, weights: np.ndarray, scratch: np.ndarray) -> int:
    """Multiplies several labels' 1 + odds, so that one logarithm serves them all."""
    total, to_log_odds, n_labels = 0, 2.0 if loss.exponential else 1.0, len(pairs.scores)
    margins, products = scratch[0], scratch[1]
    for first in range(0, n_labels, _FACTORS_AT_ONCE):
        for i in range(len(rows)):
            products[i] = 1.0
        for label in range(first, min(first + _FACTORS_AT_ONCE, n_labels)):
            sign, score = pairs.signs[label], pairs.scores[label]
            for i in range(len(rows)):
                margins[i] = sign[np.uint64(rows[i])] * score[np.uint64(rows[i])]
            for i in range(len(rows)):
                products[i] *= 1.0 + exp32(np.float32(min(-to_log_odds * margins[i], _WORST_LOSS)))
        for i in range(len(rows)):
            total += int(log2(products[i]) * LN2 * weights[i] * loss.per_unit)
    return total
