"""Sums from which every metric follows. They add up across partitions, and their size is fixed.

Rows fall into groups by hash. Resampling the groups gives intervals, and since two models' tallies share
their groups, paired intervals too. Rows with one key stay together, as they are not independent.
"""

from dataclasses import dataclass, fields

import numpy as np
from scipy.sparse import csr_array

from .hashing import scramble
from .labels import Answers

GROUPS = 200
CALIBRATION_BINS = 10
SCORE_BINS = 512
LEAST_PROBABILITY = 1e-6  # so that one confident mistake cannot decide the log loss


@dataclass(frozen=True)
class Truth:
    marks: np.ndarray  # bool [rows, classes]
    weights: np.ndarray
    identities: np.ndarray
    multi_label: bool

    def __getitem__(self, rows: np.ndarray) -> Truth:
        return Truth(self.marks[rows], self.weights[rows], self.identities[rows], self.multi_label)


@dataclass(frozen=True)
class Tally:
    multi_label: bool
    # Weighted sums for each group: [groups, 1], or [groups, classes].
    weight: np.ndarray
    log_loss: np.ndarray
    squared_error: np.ndarray
    agreement: np.ndarray  # probability given to the true classes
    actual: np.ndarray
    chosen: np.ndarray
    hits: np.ndarray
    probability: np.ndarray
    negative_scores: np.ndarray  # [groups, score bins]; no bins unless there are two classes
    positive_scores: np.ndarray
    # Counts of rows.
    rows: int
    confusion: np.ndarray  # [actual, chosen]
    calibration: np.ndarray  # [3, bins]: cases, summed probability, cases that came true

    @classmethod
    def of(cls, truth: Truth, answers: Answers) -> Tally:
        marks, chosen, probabilities = truth.marks, answers.chosen, answers.probabilities
        n_rows, n_classes = marks.shape
        groups = (scramble(truth.identities, "groups") % np.uint64(GROUPS)).astype(np.intp)
        by_group = csr_array((truth.weights, groups, np.arange(n_rows + 1)), (n_rows, GROUPS)).T

        if truth.multi_label:
            likelihoods = np.where(marks, probabilities, 1 - probabilities)
            stated, came_true = probabilities.ravel(), marks.ravel()
        else:
            likelihoods = probabilities[marks][:, None]
            stated, came_true = probabilities[chosen], marks[chosen]
        scores = np.zeros((GROUPS, 2, 0))
        if n_classes == 2 and not truth.multi_label:
            cells = (2 * groups + marks[:, 1]) * SCORE_BINS + _score_bins(probabilities[:, 1])
            scores = np.bincount(cells, truth.weights, GROUPS * 2 * SCORE_BINS).reshape(GROUPS, 2, -1)
        bins = np.minimum((stated * CALIBRATION_BINS).astype(np.intp), CALIBRATION_BINS - 1)
        return cls(
            multi_label=truth.multi_label,
            weight=by_group @ np.ones((n_rows, 1)),
            log_loss=by_group @ -np.log(likelihoods.clip(LEAST_PROBABILITY)).mean(axis=1, keepdims=True),
            squared_error=by_group @ ((probabilities - marks) ** 2).sum(axis=1, keepdims=True),
            agreement=by_group @ (probabilities * marks).sum(axis=1, keepdims=True),
            actual=by_group @ marks,
            chosen=by_group @ chosen,
            hits=by_group @ (marks & chosen),
            probability=by_group @ probabilities,
            negative_scores=scores[:, 0],
            positive_scores=scores[:, 1],
            rows=n_rows,
            confusion=cross_count(marks, chosen),
            calibration=np.array([np.bincount(bins, w, CALIBRATION_BINS) for w in (None, stated, came_true)]),
        )

    def __add__(self, other: Tally) -> Tally:
        sums = (getattr(self, field.name) + getattr(other, field.name) for field in fields(self)[1:])
        return Tally(self.multi_label, *sums)


def cross_count(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """How many rows are marked i in `first` and j in `second`."""
    return (csr_array(first, dtype=np.int64).T @ csr_array(second, dtype=np.int64)).toarray()


def _score_bins(probabilities: np.ndarray) -> np.ndarray:
    # Even in log odds, so that a rare class's small probabilities are told apart.
    clipped = probabilities.clip(LEAST_PROBABILITY, 1 - LEAST_PROBABILITY)
    share = 0.5 - np.log(clipped / (1 - clipped)) / (2 * np.log(LEAST_PROBABILITY))
    return (share * SCORE_BINS).astype(np.intp).clip(0, SCORE_BINS - 1)
