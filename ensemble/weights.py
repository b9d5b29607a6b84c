"""How much each row counts in one fit, and weights as integers."""

import math
from dataclasses import dataclass, field

import numpy as np

from .kernel import inlined, kernel
from .shards import Shard, Shards
from .tree.reach import Cases


@dataclass(frozen=True)
class CaseWeights:
    """The rows' own weights, times their class's factor and a common scale. Held-out rows weigh nothing."""

    held_out: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int64))  # Sorted row numbers.
    class_factors: np.ndarray | None = None
    scale: float = 1.0

    def with_all_rows(self) -> CaseWeights:
        return CaseWeights(class_factors=self.class_factors, scale=self.scale)

    def of(self, shard: Shard) -> np.ndarray:
        rows, weights = shard.rows, shard.zeros(len(shard.rows), np.float64)
        weights += self.scale if rows.weights is None else rows.weights * self.scale
        if self.class_factors is not None:
            weights *= self.class_factors[rows.labels]
        weights[rows_within(shard, self.held_out)] = 0
        return weights

    def class_totals(self, shards: Shards, n_rows: int, n_classes: int) -> tuple[np.ndarray, float]:
        """The weight of each class or label, and of all rows."""
        heaviest = max(shards.collect(_heaviest, self))
        unit = unit_for(heaviest * n_rows) * 2**8  # Whole numbers below 2^53 add exactly as floats.
        totals, total = shards.sum(_class_totals, self, unit, n_classes)
        return totals * unit, total * unit


def rows_within(shard: Shard, numbers: np.ndarray) -> np.ndarray:
    """The shard's own indexes for those of the sorted row numbers that it holds."""
    first, last = np.searchsorted(numbers, [shard.rows.start, shard.rows.start + len(shard.rows)])
    return numbers[first:last] - shard.rows.start


def unit_for(total: float) -> float:
    """A power of two, so that whole cases stay exact, in which `total` is at most 2^60."""
    return math.ldexp(1.0, math.frexp(total)[1] - 60)


@inlined
def quantise(weight: float, per_unit: float) -> int:
    """A row that weighs anything keeps at least one unit."""
    return max(int(weight * per_unit + 0.5), int(weight > 0))


@kernel
def _quantise_all(weights: np.ndarray, per_unit: float, out: np.ndarray) -> None:
    for i in range(len(weights)):
        out[i] = quantise(weights[i], per_unit)


def quantised(shard: Shard, weights: CaseWeights, unit: float) -> np.ndarray:
    out = shard.zeros(len(shard.rows), np.int64)
    _quantise_all(weights.of(shard), 1 / unit, out)
    return out


def cases_with_weight(shard: Shard, weights: np.ndarray, labels: np.ndarray | None = None) -> Cases:
    """The rows whose integer weight is not zero, for a C4.5 tree."""
    rows = shard.scratch("case rows", len(weights), np.uint32)
    kept = shard.scratch("case weights", len(weights), np.int64)
    count = _keep_weighted(weights, rows, kept)
    return Cases(rows[:count], kept[:count], shard.rows.labels if labels is None else labels)


@kernel
def _keep_weighted(weights: np.ndarray, rows: np.ndarray, kept: np.ndarray) -> int:
    count = np.uint64(0)
    for i in range(len(weights)):
        rows[count], kept[count] = i, weights[i]
        count += np.uint64(weights[i] > 0)
    return int(np.int64(count))


def _heaviest(shard: Shard, weights: CaseWeights) -> float:
    return float(weights.of(shard).max(initial=0))


def _class_totals(shard: Shard, weights: CaseWeights, unit: float, n_classes: int) -> tuple[np.ndarray, int]:
    units, labels = weights.of(shard), shard.rows.labels
    np.ceil(np.divide(units, unit, out=units), out=units)
    totals = (
        np.bincount(labels, units, n_classes) if labels.ndim == 1 else np.einsum("r,rl->l", units, labels)
    )
    return totals.astype(np.int64), int(units.sum())
