"""A table's profile, as plain data for the manifest, and how a later table differs from it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from ...ensemble.schema import text_of
from .census import Census
from .hashing import seconds

TOP_CATEGORIES = 20
LEAST_ROWS_TO_NAME = 5  # rarer values could be someone's name or address, and stay out of the store


def profile(census: Census, columns: Sequence[str]) -> dict[str, Any]:
    return {
        "rows": census.n_rows,
        "unlabelled": census.n_unlabelled,
        "classes": dict(sorted(census.classes.items())),
        "columns": {
            column: {"missing": census.missing[column] / census.n_rows, **_describe(census.sample[column])}
            for column in columns
        },
    }


def drift(earlier: dict[str, Any], census: Census) -> dict[str, float]:
    """Each column's population stability index, highest first. Above 0.25 is commonly called large."""
    indices = {
        column: _stability_index(described["counts"], _bin_counts(census.sample[column], described))
        for column, described in earlier["columns"].items()
        if column in census.sample and _kind(census.sample[column]) in (described["kind"], "empty")
    }
    return dict(sorted(indices.items(), key=lambda item: -item[1]))


def changed_types(earlier: dict[str, Any], later: dict[str, Any]) -> Iterator[tuple[str, str, str]]:
    """Columns, with the kind of value that they held and hold."""
    for column, described in later["columns"].items():
        before, after = earlier["columns"].get(column, described)["kind"], described["kind"]
        if before != after and "empty" not in (before, after):
            yield column, before, after


def _kind(values: Any) -> str:
    if values.array.isna().all():
        return "empty"
    if types.is_datetime64_any_dtype(values):
        return "dates"
    return "numbers" if types.is_numeric_dtype(values) else "text"


def _numbers(values: pd.Series) -> np.ndarray:
    """Those that are not missing."""
    is_dates = types.is_datetime64_any_dtype(values)
    numbers = seconds(values) if is_dates else values.to_numpy(np.float64, na_value=np.nan)
    return numbers[~np.isnan(numbers)]


def _categories(values: pd.Series) -> Counter[str]:
    codes, distinct = pd.factorize(values.array)
    counts = Counter[str]()
    for value, rows in zip(distinct.tolist(), np.bincount(codes[codes >= 0]).tolist(), strict=True):
        counts[text_of(value)] += rows
    return counts


def _describe(values: Any) -> dict[str, Any]:
    """The sample's values counted in bins: between deciles, or by commonest category and then the rest."""
    described: dict[str, Any] = {"kind": _kind(values)}
    if described["kind"] in ("numbers", "dates"):
        numbers = _numbers(values)
        numbers = numbers[np.isfinite(numbers)]
        deciles = np.quantile(numbers, np.linspace(0, 1, 11), method="lower") if len(numbers) else numbers
        described["deciles"] = deciles.tolist()
    else:
        common = _categories(values).most_common(TOP_CATEGORIES)
        described["categories"] = [name for name, count in common if count >= LEAST_ROWS_TO_NAME]
    return described | {"counts": _bin_counts(values, described)}


def _bin_counts(values: Any, described: dict[str, Any]) -> list[int]:
    """The last bin counts missing values."""
    if "deciles" in described:
        edges = np.unique(described["deciles"][1:-1])
        numbers = [] if _kind(values) == "empty" else _numbers(values)
        counts = np.bincount(np.searchsorted(edges, numbers), minlength=len(edges) + 1).tolist()
    else:
        found = _categories(values)
        named = [found[name] for name in described["categories"]]
        counts = [*named, found.total() - sum(named)]
    return [*counts, len(values) - sum(counts)]


def _stability_index(before: Sequence[int], after: Sequence[int]) -> float:
    both = np.array([before, after])
    smoothed = both[:, both.any(axis=0)] + 0.5
    expected, found = smoothed / smoothed.sum(axis=1, keepdims=True)
    return float(((found - expected) * np.log(found / expected)).sum())
