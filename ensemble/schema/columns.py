"""The columns that a model reads, and the features that trees test in them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa

from .cells import Lookup, to_dates, to_numbers, to_strings
from .text import find_terms

KINDS = ("numeric", "category", "date", "text")
VALUE_TYPES = ("text", "number", "boolean", "date")


def _whole(dates: np.ndarray, unit: str) -> np.ndarray:
    return dates.astype(f"M8[{unit}]").view(np.int64)


DATE_PARTS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "days": lambda dates: _whole(dates, "s") / 86_400,  # since 1970, with the time of day as a fraction
    "month": lambda dates: _whole(dates, "M") % 12 + 1,
    "day": lambda dates: _whole(dates, "D") - _whole(dates.astype("M8[M]"), "D") + 1,
    "weekday": lambda dates: (_whole(dates, "D") + 3) % 7 + 1,  # Monday is 1
    "hour": lambda dates: _whole(dates, "h") % 24,
}


@dataclass(frozen=True)
class Feature:
    """What a tree tests: a number, a category, one part of a date, or whether a text has a term."""

    name: str
    column: str
    categories: tuple[str, ...] | None = None
    term: str | None = None
    date_part: str | None = None  # a key of DATE_PARTS
    value_type: str = "number"  # what the column held in training: one of VALUE_TYPES


@dataclass(frozen=True)
class Column:
    name: str
    kind: str  # one of KINDS
    value_type: str = "number"
    categories: tuple[str, ...] = ()
    terms: tuple[str, ...] = ()

    def features(self) -> list[Feature]:
        name, value_type = self.name, self.value_type
        if self.kind == "date":
            return [Feature(f"{name} ({part})", name, None, None, part, value_type) for part in DATE_PARTS]
        if self.kind == "text":
            return [
                Feature(f'{name} has "{term}"', name, None, term, None, value_type) for term in self.terms
            ]
        return [
            Feature(name, name, self.categories if self.kind == "category" else None, None, None, value_type)
        ]

    @cached_property
    def lookup(self) -> Lookup:
        return Lookup(self.categories)

    @cached_property
    def flag_values(self) -> tuple[float, float]:
        """What a number or a category makes of False and of True."""
        return (0, 1) if self.kind == "numeric" else (self.index_or_nan(False), self.index_or_nan(True))

    @cached_property
    def _vocabulary(self) -> pa.Array:
        return pa.array(self.terms, pa.large_string())

    def index_or_nan(self, value: object) -> float:
        index = self.lookup.find(value)
        return index if index >= 0 else np.nan

    def find_terms(self, cells: pd.Series) -> tuple[np.ndarray, np.ndarray]:
        return find_terms(to_strings(cells), self._vocabulary)

    def encode(self, cells: pd.Series, features: list[Feature]) -> list[np.ndarray]:
        """The values of some of this column's features."""
        if self.kind == "numeric":
            return [to_numbers(cells)] * len(features)
        if self.kind == "category":
            return [self.lookup.find_all(cells, np.float32, absent=np.nan)] * len(features)
        if self.kind == "date":
            dates = to_dates(cells)
            return [np.where(np.isnat(dates), np.nan, DATE_PARTS[str(f.date_part)](dates)) for f in features]
        wanted = {term: place for place, term in enumerate(dict.fromkeys(f.term for f in features))}
        rows, places = find_terms(to_strings(cells), pa.array(list(wanted), pa.large_string()))
        present = np.zeros((len(wanted), len(cells)), bool)
        present[places, rows] = True
        return [present[wanted[feature.term]] for feature in features]
