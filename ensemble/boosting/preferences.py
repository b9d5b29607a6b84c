"""Which rows should rank above which, and RankBoost's weights on those pairs.

A pair's weight is exp(score of the lower row - score of the higher). A row's *potential* is the weight of the
pairs in which it is the higher, less that of those in which it is the lower.
"""

from typing import Any

import numpy as np
import pandas as pd

from ..errors import DataError
from ..kernel import kernel
from ..maths import portable_exp


class Pairs:
    """Preferences that are listed one by one."""

    def __init__(self, pairs: Any, n_rows: int) -> None:
        pairs = np.asarray(pairs)
        if pairs.ndim != 2 or pairs.shape[1] != 2 or not len(pairs) or pairs.dtype.kind not in "iu":
            raise DataError("pairs must list (higher, lower) row positions, as whole numbers")
        if pairs.min() < 0 or pairs.max() >= n_rows:
            raise DataError(f"pairs must hold row positions from 0 to {n_rows - 1:,}")
        self._higher, self._lower = pairs.astype(np.int64).T
        if (self._higher == self._lower).any():
            raise DataError("pairs ranks a row above itself")

    def weigh(self, scores: np.ndarray) -> tuple[np.ndarray, float]:
        """Each row's potential, and the weight of all pairs."""
        weights = portable_exp(scores[self._lower] - scores[self._higher])
        as_higher, as_lower = (
            np.bincount(rows, weights, len(scores)) for rows in (self._higher, self._lower)
        )
        return as_higher - as_lower, float(weights.sum())


class Grades:
    """Each row ranks above the rows of its group that have a lower grade.

    A pair's weight is a product of one factor for each row, so running sums stand in for listing the pairs.
    """

    def __init__(self, grades: Any, groups: Any, n_rows: int) -> None:
        grades, groups = _grade_numbers(grades), np.zeros(n_rows) if groups is None else np.asarray(groups)
        for name, values in ("y", grades), ("groups", groups):
            if values.shape != (n_rows,):
                raise DataError(
                    f"{name} needs a value for each of {n_rows:,} rows, but has shape {values.shape}"
                )
            if pd.isna(values).any():
                raise DataError(f"{name} has missing values")
        groups = pd.factorize(groups)[0].astype(np.int64)
        self._order = np.lexsort((grades, groups))
        self._groups, self._grades = groups[self._order], grades[self._order]
        if not self.weigh(np.zeros(n_rows))[1]:
            raise DataError("No group has two rows with different grades, so there is nothing to rank")

    def weigh(self, scores: np.ndarray) -> tuple[np.ndarray, float]:
        """Each row's potential, and the weight of all pairs."""
        rising = portable_exp(scores[self._order])
        falling = 1 / rising
        as_higher = falling * _sums_before(self._groups, self._grades, rising)
        as_lower = rising * _sums_before(self._groups[::-1], self._grades[::-1], falling[::-1])[::-1]
        potentials = np.empty(len(scores))
        potentials[self._order] = as_higher - as_lower
        return potentials, float(as_higher.sum())


def _grade_numbers(grades: Any) -> np.ndarray:
    if isinstance(getattr(grades, "dtype", None), pd.CategoricalDtype) and grades.dtype.ordered:
        codes = pd.Categorical(grades).codes
        return np.where(codes < 0, np.nan, codes).astype(np.float64)
    try:
        return np.array(grades, np.float64)
    except TypeError, ValueError:
        raise DataError("y must hold grades: numbers, or an ordered category") from None


def _sums_before(groups: np.ndarray, grades: np.ndarray, amounts: np.ndarray) -> np.ndarray:
    """For each row, the amounts of its group's earlier grades."""
    sums = np.empty(len(amounts))
    _fill_sums_before(groups.copy(), grades.copy(), amounts.copy(), sums)
    return sums


@kernel
def _fill_sums_before(groups: np.ndarray, grades: np.ndarray, amounts: np.ndarray, sums: np.ndarray) -> None:
    before = running = 0.0
    for i in range(len(amounts)):
        if i and groups[i] != groups[i - 1]:
            before = running = 0.0
        elif i and grades[i] != grades[i - 1]:
            before = running
        sums[i] = before
        running += amounts[i]
