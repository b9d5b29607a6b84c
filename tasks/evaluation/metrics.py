"""Metrics and their intervals, from a tally.

Each metric takes a tally and `draws`, how much each group counts: [resamples, groups]. It gives a value
for each resample.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from .tally import CALIBRATION_BINS, GROUPS, Tally

RESAMPLES = 2000
AS_OBSERVED = np.ones((1, GROUPS))
Z_95 = 1.96


@cache
def _resamples() -> np.ndarray:
    # The Bayesian bootstrap, in which no rare class drops out. RandomState's stream never changes.
    return np.random.RandomState(0).standard_exponential((RESAMPLES, GROUPS))


def _ratio(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    return part / np.where(whole > 0, whole, np.nan)


def _per_row(sums: np.ndarray, tally: Tally, draws: np.ndarray) -> np.ndarray:
    return _ratio(draws @ sums.sum(axis=1), draws @ tally.weight[:, 0])


def _class_mean(values: np.ndarray) -> np.ndarray:
    return _ratio(np.nansum(values, axis=1), np.isfinite(values).sum(axis=1))


def recall(tally: Tally, draws: np.ndarray) -> np.ndarray:
    return _ratio(draws @ tally.hits, draws @ tally.actual)


def precision(tally: Tally, draws: np.ndarray) -> np.ndarray:
    return _ratio(draws @ tally.hits, draws @ tally.chosen)


def error(tally: Tally, draws: np.ndarray) -> np.ndarray:
    """The share of wrong rows, or with several labels of wrong (row, label) pairs."""
    missed, invented = tally.actual - tally.hits, tally.chosen - tally.hits
    return _per_row((missed + invented) / missed.shape[1] if tally.multi_label else missed, tally, draws)


def balanced_error(tally: Tally, draws: np.ndarray) -> np.ndarray:
    misses = 1 - recall(tally, draws)
    if tally.multi_label:
        false_alarms = _ratio(draws @ (tally.chosen - tally.hits), draws @ (tally.weight - tally.actual))
        misses = (misses + false_alarms) / 2
    return _class_mean(misses)


def macro_f1(tally: Tally, draws: np.ndarray) -> np.ndarray:
    return _class_mean(_ratio(2 * draws @ tally.hits, draws @ (tally.actual + tally.chosen)))


def log_loss(tally: Tally, draws: np.ndarray) -> np.ndarray:
    return _per_row(tally.log_loss, tally, draws)


def brier(tally: Tally, draws: np.ndarray) -> np.ndarray:
    """Scaled as scikit-learn does: from 0 to 1 for two classes, else from 0 to 2."""
    n_classes = tally.actual.shape[1]
    scale = n_classes if tally.multi_label or n_classes == 2 else 1
    return _per_row(tally.squared_error, tally, draws) / scale


def roc_auc(tally: Tally, draws: np.ndarray) -> np.ndarray:
    used = (tally.negative_scores + tally.positive_scores).any(axis=0)
    negatives, positives = draws @ tally.negative_scores[:, used], draws @ tally.positive_scores[:, used]
    in_order = (positives * (negatives.cumsum(axis=1) - negatives / 2)).sum(axis=1)
    return _ratio(in_order, negatives.sum(axis=1) * positives.sum(axis=1))


def skill(tally: Tally, draws: np.ndarray) -> np.ndarray:
    """The covariance of probabilities and labels: zero for any guesser, however well calibrated."""
    weight = draws @ tally.weight
    by_chance = (_ratio(draws @ tally.probability, weight) * _ratio(draws @ tally.actual, weight)).sum(axis=1)
    return _per_row(tally.agreement, tally, draws) - by_chance


@dataclass(frozen=True)
class Metric:
    compute: Callable[[Tally, np.ndarray], np.ndarray]
    sign: int  # 1 if more is better


METRICS = {
    "error": Metric(error, -1),
    "balanced_error": Metric(balanced_error, -1),
    "macro_f1": Metric(macro_f1, 1),
    "log_loss": Metric(log_loss, -1),
    "brier": Metric(brier, -1),
    "roc_auc": Metric(roc_auc, 1),
}


def estimate(compute: Callable[[np.ndarray], np.ndarray], level: float = 0.95) -> dict[str, float] | None:
    """A value with its bootstrap interval, or None if the rows do not define it."""
    value = float(compute(AS_OBSERVED)[0])
    if np.isnan(value):
        return None
    low, high = np.quantile(compute(_resamples()), [(1 - level) / 2, (1 + level) / 2])
    return {"value": value, "low": min(float(low), value), "high": max(float(high), value)}


def estimate_skill(tally: Tally) -> dict[str, float] | None:
    """With a wide interval: labels that stay broken get a new chance to look real every night."""
    return estimate(lambda draws: skill(tally, draws), level=0.998)


def summarize(tally: Tally, classes: Sequence[str]) -> dict[str, Any]:
    """Everything that a tally says, as plain data."""
    scores = {name: estimate(lambda draws, m=m: m.compute(tally, draws)) for name, m in METRICS.items()}
    if scores["error"]:  # resampling a handful of mistakes, or none, understates the doubt
        low, high = _wilson(scores["error"]["value"], tally.rows * (len(classes) if tally.multi_label else 1))
        scores["error"] |= {
            "low": min(low, scores["error"]["low"]),
            "high": max(high, scores["error"]["high"]),
        }
    recalls, precisions = recall(tally, AS_OBSERVED)[0], precision(tally, AS_OBSERVED)[0]
    return {
        "rows": tally.rows,
        "scores": {name: score for name, score in scores.items() if score},
        "skill": estimate_skill(tally),
        "classes": {
            name: {"recall": _plain(recalls[k]), "precision": _plain(precisions[k])}
            for k, name in enumerate(classes)
        },
        "confusion": None if tally.multi_label else tally.confusion.tolist(),
        "calibration": [
            {
                "from": k / CALIBRATION_BINS,
                "cases": int(cases),
                "stated": stated / cases,
                "true": true / cases,
            }
            for k, (cases, stated, true) in enumerate(tally.calibration.T.tolist())
            if cases
        ],
    }


def contrast(challenger: Tally, champion: Tally) -> dict[str, dict[str, float]]:
    """For each metric, both values on the same rows and the challenger's gain, positive if it is better."""
    contrasts = {}
    for name, metric in METRICS.items():
        gain = estimate(lambda d, m=metric: m.sign * (m.compute(challenger, d) - m.compute(champion, d)))
        if gain:
            contrasts[name] = {
                "challenger": float(metric.compute(challenger, AS_OBSERVED)[0]),
                "champion": float(metric.compute(champion, AS_OBSERVED)[0]),
                "gain": gain["value"],
                "low": gain["low"],
                "high": gain["high"],
            }
    return contrasts


def _wilson(share: float, cases: int) -> tuple[float, float]:
    pull = Z_95**2 / cases
    spread = (pull * max(share * (1 - share), 0) + pull**2 / 4) ** 0.5
    return max((share + pull / 2 - spread) / (1 + pull), 0), min((share + pull / 2 + spread) / (1 + pull), 1)


def _plain(value: float) -> float | None:
    return None if np.isnan(value) else float(value)
