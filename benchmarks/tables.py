"""The benchmark's tables: generated ones, and public ones from the folder beside the checkout."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.datasets import make_classification

from hedgerow.tasks import read_table

SHARED = Path(os.environ.get("HEDGEROW_SHARED", Path(__file__).resolve().parents[2] / "shared"))
_SIGNALS = 14


class Split(NamedTuple):
    X: pd.DataFrame
    y: np.ndarray
    X_test: pd.DataFrame
    y_test: np.ndarray


def generate(
    n_rows: int, seed: int, n_classes: int = 2, n_columns: int = 28, missing: float = 0, categories: int = 0
) -> tuple[pd.DataFrame, np.ndarray]:
    """Normal columns. Each class's score is linear, has products, a wave and a bend, and is noisy."""
    random, fixed = np.random.default_rng(seed), np.random.default_rng(99)
    values = random.standard_normal((n_columns, n_rows), np.float32)
    scores = 0.7 * random.standard_normal((n_classes, n_rows), np.float32)
    for score in scores:
        score += (fixed.normal(size=12).astype(np.float32) / 2) @ values[:12]
        for a, b in fixed.integers(_SIGNALS, size=(4, 2)):
            score += np.float32(fixed.normal()) * values[a] * values[b]
        score += 2 * np.sin(2 * values[fixed.integers(_SIGNALS)]) + np.abs(values[fixed.integers(_SIGNALS)])
    if missing:
        values[random.random(values.shape, np.float32) < missing] = np.nan
    X = pd.DataFrame(values.T, columns=[f"c{i}" for i in range(n_columns)], copy=False)
    for i in range(categories):
        size = (5, 20, 200)[i % 3]
        codes = fixed.permutation(size)[np.clip((values[2 * i] + 3) / 6 * size, 0, size - 1).astype(int)]
        X[f"c{2 * i}"] = pd.Categorical.from_codes(codes, [f"v{code}" for code in range(size)])
    return X, scores.argmax(axis=0)


def _flags() -> tuple[pd.DataFrame, np.ndarray]:
    """Fifteen categories of twenty values, as `get_dummies` leaves them. Every value adds to the score."""
    random = np.random.default_rng(0)
    codes = random.integers(20, size=(300_000, 15))
    scores = random.normal(size=(15, 20))[np.arange(15), codes].sum(axis=1) + random.normal(size=len(codes))
    scores += 2 * ((codes[:, 0] < 8) ^ (codes[:, 1] < 9))
    return pd.get_dummies(pd.DataFrame(codes).astype("category")), (scores > 1).astype(int)


def _long_tails() -> tuple[pd.DataFrame, np.ndarray]:
    """As in a log of clicks: categories of up to 20,000 values, of which a few are common."""
    random, columns = np.random.default_rng(0), {}
    scores = random.logistic(size=600_000)
    for size in 3, 10, 50, 300, 1000, 5000, 20_000:
        codes = (random.zipf(1.2, len(scores)) - 1) % size
        scores += 0.6 * random.normal(size=size)[codes]
        columns[f"c{size}"] = pd.Categorical(codes)
    return pd.DataFrame(columns), (scores > 1).astype(int)


def _little_noise() -> tuple[pd.DataFrame, np.ndarray]:
    X, y = make_classification(300_000, 50, n_informative=20, random_state=0)
    return pd.DataFrame(X).add_prefix("c"), y


def _last_third_tested(make: Callable[[], tuple[pd.DataFrame, np.ndarray]]) -> Split:
    X, y = make()
    cut = len(y) * 2 // 3
    return Split(X[:cut].copy(), y[:cut], X[cut:].reset_index(drop=True), y[cut:])


def _generated(n_rows: int, n_test: int = 200_000, **shape: float) -> Split:
    return Split(*generate(n_rows, 0, **shape), *generate(n_test, 1, **shape))


def _public(path: str, target: int | str, is_test: Callable[[np.ndarray], np.ndarray]) -> Split:
    X = read_table(SHARED / "data" / path)
    y = (
        X.pop(X.columns[target] if isinstance(target, int) else target)
        .astype("category")
        .cat.codes.to_numpy(int)
    )
    X = X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), "category"))
    test = is_test(np.arange(len(X)))
    return Split(X[~test].reset_index(drop=True), y[~test], X[test].reset_index(drop=True), y[test])


TABLES: dict[str, Callable[[], Split]] = {
    "letter": partial(_public, "uci27/letter.arff", -1, lambda row: row >= 16_000),
    "flights": partial(_public, "large/flights.parquet", "status", lambda row: row % 5 == 0),
    "200k": partial(_generated, 200_000),
    "1M": partial(_generated, 1_000_000),
    "3M": partial(_generated, 3_000_000),
    "10M": partial(_generated, 10_000_000),
    "1M, 7 classes": partial(_generated, 1_000_000, n_classes=7),
    "100k, 26 classes": partial(_generated, 100_000, 50_000, n_classes=26),
    "20k x 2,000": partial(_generated, 20_000, 20_000, n_columns=2000),
    "500k, categories": partial(_generated, 500_000, categories=12),
    "500k, 30% missing": partial(_generated, 500_000, missing=0.3),
    "200k, 30% missing": partial(_generated, 200_000, missing=0.3),
    "200k x 300 flags": partial(_last_third_tested, _flags),
    "400k, long tails": partial(_last_third_tested, _long_tails),
    "200k, little noise": partial(_last_third_tested, _little_noise),
    "5k": partial(_generated, 5000),
}
