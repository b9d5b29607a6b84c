"""A shard's side of AdaBoost with one weight a row.

A row's state is the logarithm of what boosting has multiplied its weight by. The integer weights are made
from it afresh each round, so a row can fall far below one unit and still return.
"""

from dataclasses import dataclass

import numpy as np

from ..kernel import kernel
from ..maths import exp
from ..shards import Shard
from ..tree.model import Tree
from ..tree.reach import Cases
from ..tree.votes import classify
from ..weights import CaseWeights, cases_with_weight, quantise, quantised

RIGHT, WRONG = 0, 1


@dataclass
class _State:
    case_weights: np.ndarray
    log_factors: np.ndarray
    predictions: np.ndarray
    weights: np.ndarray  # int64
    unit: float


def begin(shard: Shard, weights: CaseWeights, unit: float) -> None:
    log_factors, predictions = (shard.zeros(len(shard.rows), np.float64) for _ in range(2))
    shard.state["boost"] = _State(
        weights.of(shard), log_factors, predictions, quantised(shard, weights, unit), unit
    )


def current_weights(shard: Shard) -> np.ndarray:
    return shard.state["boost"].weights


def weighted_cases(shard: Shard) -> Cases:
    return cases_with_weight(shard, current_weights(shard))


def grade(shard: Shard, tree: Tree, n_classes: int) -> np.ndarray:
    """The weight [class, RIGHT or WRONG] of the tree's predictions."""
    state: _State = shard.state["boost"]
    classify(tree, n_classes, shard.binning, shard.rows.codes, state.predictions)
    outcomes = np.zeros((4, n_classes, 2), np.int64)
    _add_outcomes(shard.rows.labels, state.predictions, state.weights, outcomes)
    return outcomes.sum(axis=0)


def reweigh(shard: Shard, steps: np.ndarray) -> None:
    """Multiplies each weight by exp(steps[class, RIGHT or WRONG]), as the last `grade` found the row."""
    state: _State = shard.state["boost"]
    _reweigh(
        shard.rows.labels,
        state.predictions,
        steps,
        state.log_factors,
        state.case_weights,
        1 / state.unit,
        state.weights,
    )


@kernel
def _add_outcomes(
    labels: np.ndarray, predictions: np.ndarray, weights: np.ndarray, outcomes: np.ndarray
) -> None:
    # Four copies, so that one addition need not wait for the last.
    for i in range(len(labels)):
        outcomes[i & 3, np.uint32(labels[i]), np.uint32(predictions[i] != labels[i])] += weights[i]


@kernel
def _reweigh(
    labels: np.ndarray,
    predictions: np.ndarray,
    steps: np.ndarray,
    log_factors: np.ndarray,
    case_weights: np.ndarray,
    per_unit: float,
    weights: np.ndarray,
) -> None:
    for i in range(len(labels)):
        log_factors[i] += steps[np.uint32(labels[i]), np.uint32(predictions[i] != labels[i])]
    for i in range(len(labels)):
        weights[i] = quantise(case_weights[i] * exp(max(log_factors[i], -500.0)), per_unit)
