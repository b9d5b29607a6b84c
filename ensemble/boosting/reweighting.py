"""AdaBoost with one weight a row: M1 and SAMME.

A row's state is the logarithm of its weight. The integer weights are made from it afresh each round,
so a row can fall far below one unit and still return.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..draws import Lengths
from ..kernel import kernel
from ..maths import exp, portable_exp, portable_log
from ..members import Member, classify
from ..shards import Shard
from ..training import Training
from ..weights import CaseWeights, quantise, quantised

RIGHT, WRONG = 0, 1
_RUN = 1024

Learn = Callable[[Lengths, np.ndarray | None], Member]  # From the rows' weights, and new labels by class.


class RowWeights:
    def __init__(self, training: Training, unit: float, within_class: bool) -> None:
        self._shards, self._n_classes, self._within_class = training.shards, training.n_classes, within_class
        self._class_totals, self._total = training.class_totals / unit, training.total_weight / unit
        self._shards.sum(_begin, training.weights, unit)

    def grow(self, learn: Learn, seed: int) -> Member:
        return learn(_current_weights, None)

    def grade(self, member: Member) -> tuple[float, np.ndarray]:
        """The member's error, and the weight of each class."""
        outcomes = self._outcomes = self._shards.sum(_grade, member, self._n_classes)
        return int(outcomes[:, WRONG].sum()) / int(outcomes.sum()), outcomes.sum(axis=1)

    def reweigh(self, alpha: float) -> float:
        """Multiplies the graded member's wrong rows by exp(alpha), and restores the total. Returns Z."""
        right, wrong = self._outcomes.T
        factor = float(portable_exp(alpha))
        grown = int(right.sum()) + int(wrong.sum()) * factor
        if self._within_class:
            shift = portable_log(np.maximum(self._class_totals, 1) / np.maximum(right + wrong * factor, 1))
        else:
            shift = portable_log(self._total / grown)
        steps = np.empty((self._n_classes, 2))
        steps[:, RIGHT], steps[:, WRONG] = shift, shift + alpha
        self._shards.sum(_step, steps)
        return grown / int(self._outcomes.sum()) / math.sqrt(factor)


class _State(NamedTuple):
    log_weights: np.ndarray
    weights: np.ndarray  # int64
    wrong: np.ndarray  # Whether the last member had the row wrong.
    per_unit: float


def _begin(shard: Shard, weights: CaseWeights, unit: float) -> None:
    logs = weights.of(shard)
    logs[:] = portable_log(logs)  # Meaningless for rows that weigh nothing, which `_reweigh` leaves at that.
    wrong = shard.zeros(len(shard.rows), np.uint8)
    shard.state["boost"] = _State(logs, quantised(shard, weights, unit), wrong, 1 / unit)


def _current_weights(shard: Shard) -> np.ndarray:
    return shard.state["boost"].weights


def _grade(shard: Shard, member: Member, n_classes: int) -> np.ndarray:
    """The weight [class, RIGHT or WRONG] of the member's predictions."""
    # The member is grown, so the room that its cases took is free.
    predictions = shard.scratch("case weights", len(shard.rows), np.int64).view(np.float64)
    classify(member, n_classes, shard, predictions)
    outcomes = np.zeros((4, n_classes, 2), np.int64)
    _add_outcomes(shard.rows.labels, predictions, shard.state["boost"], outcomes)
    return outcomes.sum(axis=0)


def _step(shard: Shard, steps: np.ndarray) -> None:
    """Multiplies each weight by exp(steps[class, RIGHT or WRONG]), as the last `_grade` found the row."""
    _reweigh(shard.rows.labels, steps, shard.state["boost"])


@kernel
def _add_outcomes(labels: np.ndarray, predictions: np.ndarray, state: _State, outcomes: np.ndarray) -> None:
    for i in range(len(labels)):
        state.wrong[i] = predictions[i] != labels[i]
    # Four copies, so that one addition need not wait for the last.
    for i in range(len(labels)):
        outcomes[i & 3, np.uint32(labels[i]), state.wrong[i]] += state.weights[i]


@kernel
def _reweigh(labels: np.ndarray, steps: np.ndarray, state: _State) -> None:
    for first in range(0, len(labels), _RUN):
        run, wrong = labels[first : first + _RUN], state.wrong[first:]
        logs, weights = state.log_weights[first:], state.weights[first:]
        for i in range(len(run)):
            logs[i] += steps[np.uint32(run[i]), wrong[i]]
        for i in range(len(run)):
            weights[i] = quantise(exp(max(logs[i], -500.0)), state.per_unit) if weights[i] else 0
