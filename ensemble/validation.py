"""Rows held out of a fit, and calibration on them."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .committee import Committee
from .encoding.rows import Rows
from .maths import portable_exp, portable_log
from .randomness import derive, spread_sample, uniforms
from .shards import Shard
from .training import Training
from .tree.votes import Forest
from .weights import rows_within

FEWEST_ROWS = 50  # Below this, validation rows tell nothing.
SMALL_TABLE = 10_000  # Up to here the validation rows are missed, so the model is fitted again with them.
_MOST_VALIDATION_ROWS = 10_000
_VALIDATION_STREAM = -7


class Validation(NamedTuple):
    scores: list[np.ndarray]  # Each committee's [class, row].
    labels: np.ndarray
    weights: np.ndarray


def validation_rows(training: Training, seed: int) -> np.ndarray:
    """A fifth of a small table, by class; a tenth of a larger one, up to 10,000 rows."""
    if training.n_rows <= SMALL_TABLE:
        return folds(training, 5, seed)[0]
    count = min(training.n_rows // 10, _MOST_VALIDATION_ROWS)
    return spread_sample(training.n_rows, count, derive(seed, _VALIDATION_STREAM))


def folds(training: Training, count: int, seed: int) -> list[np.ndarray]:
    """The sorted row numbers of each stratified fold. Gathers the labels, so it suits small tables."""
    labels = np.concatenate(training.shards.collect(_labels))
    chance = uniforms(derive(seed, _VALIDATION_STREAM), len(labels))
    order = np.lexsort((chance, labels if labels.ndim == 1 else labels[:, 0]))
    return [np.sort(order[fold::count]) for fold in range(count)]


def score_held_out(training: Training, committees: Sequence[Committee]) -> Validation:
    """In the order of the rows' numbers. The rows come here, since they are far smaller than the trees."""
    binning = training.shards.binning
    rows = Rows.join(training.shards.collect(_take, training.weights.held_out)).completed()
    scores = []
    for committee in committees:
        scores.append(committee.offset[:, None].repeat(len(rows), axis=1))
        forest = Forest(committee.trees, training.n_classes)
        forest.add_votes(binning, rows.codes, committee.strengths, committee.voting, scores[-1])
    return Validation(scores, rows.labels, training.weights.with_all_rows().of(Shard(rows, binning)))


def log_loss(probabilities: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> float:
    """`probabilities` is [class, row]."""
    if labels.ndim == 1:
        right = probabilities[labels, np.arange(len(labels))]
    else:
        right = np.where(labels.T, probabilities, 1 - probabilities)
    return -float((portable_log(right + 1e-12) * weights).sum()) / max(float(weights.sum()), 1e-300)


def best_sharpness(
    committee: Committee, scores: np.ndarray, labels: np.ndarray, weights: np.ndarray
) -> float:
    """The inverse temperature with the least log loss. It cannot change which class is most probable."""

    def loss(log_sharpness: float) -> float:
        trial = replace(committee, sharpness=float(portable_exp(log_sharpness)))
        probabilities = trial.probabilities(scores, labels.ndim > 1)
        # As if one more row had been wrong, so that a flawless sample does not call for certainty.
        doubt = -float(portable_log(probabilities + 1e-12).mean()) / len(labels)
        return log_loss(probabilities, labels, weights) + doubt

    low, high, golden = -9.0, 2.5, (math.sqrt(5) - 1) / 2
    inner = low + golden * (high - low)
    inner_loss = loss(inner)
    for _ in range(14):
        probe = low + high - inner
        probe_loss = loss(probe)
        if probe_loss < inner_loss:
            inner, probe, inner_loss = probe, inner, probe_loss
        low, high = (probe, high) if probe < inner else (low, probe)
    return float(portable_exp(inner))


def _labels(shard: Shard) -> np.ndarray:
    return shard.rows.labels


def _take(shard: Shard, numbers: np.ndarray) -> Rows:
    return shard.rows.take(rows_within(shard, numbers))
