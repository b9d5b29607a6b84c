"""Calibrates rival committees on validation rows, and shares the probabilities out among them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from .committee import Committee
from .predictor import blend
from .validation import Validation, best_sharpness, log_loss

_PRIOR_ROWS = 10.0  # Each rival starts with this many rows in its favour, so a few rows cannot pick a winner.
_LEAST_SHARE = 0.1  # Of the largest: less is not worth its trees.
_STEPS = 200


def calibrated(committees: Sequence[Committee], validation: Validation) -> list[Committee]:
    return [
        replace(committee, sharpness=best_sharpness(committee, scores, validation.labels, validation.weights))
        for committee, scores in zip(committees, validation.scores, strict=True)
    ]


def best_shares(committees: Sequence[Committee], validation: Validation) -> list[float]:
    """The mixture with the least log loss, by expectation and maximisation. Some shares may be 0."""
    labels, weights = validation.labels, validation.weights / validation.weights.mean()
    likelihoods = [
        _likelihood(committee.probabilities(scores, labels.ndim > 1), labels) + 1e-12
        for committee, scores in zip(committees, validation.scores, strict=True)
    ]
    shares = np.ones(len(committees))
    for _ in range(_STEPS):
        parts = [share * likelihood for share, likelihood in zip(shares, likelihoods, strict=True)]
        per_part = weights / sum(parts)
        shares = np.array([(part * per_part).sum() + _PRIOR_ROWS for part in parts])
    shares[shares < _LEAST_SHARE * shares.max()] = 0
    return (shares / shares.sum()).tolist()


def measure(committees: Sequence[Committee], validation: Validation) -> dict[str, float]:
    """The error and log loss of a blend, or of one committee. Several labels count one by one."""
    labels, weights = validation.labels, validation.weights
    probabilities = blend(committees, validation.scores, labels.ndim > 1)
    wrong = (probabilities > 0.5) != labels.T if labels.ndim > 1 else probabilities.argmax(axis=0) != labels
    per_row = labels.size // len(labels)
    return {
        "error": float((wrong * weights).sum() / weights.sum()) / per_row,
        "log_loss": log_loss(probabilities, labels, weights) / per_row,
    }


def _likelihood(probabilities: np.ndarray, labels: np.ndarray) -> np.ndarray:
    if labels.ndim > 1:
        return np.where(labels.T, probabilities, 1 - probabilities)
    return probabilities[labels, np.arange(len(labels))]
