"""Which rows a model may learn from, and which it is judged on."""

from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from ...ensemble.errors import DataError
from .hashing import hash_rows, scramble, seconds, tell_apart

MAX_MOMENTS = 2**16


@dataclass(frozen=True)
class Holdout:
    """A row's side depends on that row alone, and never on its label, so it stays put as the table grows."""

    columns: tuple[str, ...]  # the features, which identify a row that has no key
    key: tuple[str, ...] = ()
    fraction: float = 0.2
    salt: str = "hedgerow"
    time: str | None = None  # hold out the rows from `cutoff` on, instead of by hash
    cutoff: float | None = None

    @property
    def needs(self) -> tuple[str, ...]:
        return (*(self.key or self.columns), *([self.time] if self.time else []))

    def identify(self, frame: pd.DataFrame) -> np.ndarray:
        """Rows with one hash are always on one side."""
        return hash_rows(frame, self.key or self.columns, exact=bool(self.key))

    def holds(self, frame: pd.DataFrame, identities: np.ndarray | None = None) -> np.ndarray:
        """`identities` spares a caller that has them a second `identify`."""
        if self.time:
            return moments(frame, self.time) >= self.cutoff
        identities = self.identify(frame) if identities is None else identities
        return scramble(identities, self.salt) < np.uint64(self.fraction * 2.0**64)

    def identifies_like(self, other: Holdout | None) -> bool:
        return other is not None and (self.key, self.columns) == (other.key, other.columns)

    def independent_units(self, identities: np.ndarray) -> np.ndarray:
        """Hashes that are equal only for rows with one key."""
        return identities if self.key else tell_apart(identities)

    def training_rows(self, frame: pd.DataFrame) -> pd.DataFrame:
        return frame.take(np.flatnonzero(~self.holds(frame)))

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> Holdout:
        return replace(cls(**fields), columns=tuple(fields["columns"]), key=tuple(fields["key"]))


def moments(frame: pd.DataFrame, column: str) -> np.ndarray:
    """A column of dates or numbers as float64."""
    values: Any = frame[column]
    if types.is_numeric_dtype(values):
        return values.to_numpy(np.float64, na_value=np.nan)
    parsed = seconds(values.astype(object) if isinstance(values.dtype, pd.CategoricalDtype) else values)
    unreadable = values[np.isnan(parsed) & values.notna()]
    if len(unreadable):
        raise DataError(f"holdout.time needs dates or numbers, but {column!r} holds {unreadable.iloc[0]!r}")
    return parsed


@dataclass(frozen=True)
class Timeline:
    """Rows by moment. Moments are rounded down to multiples of 2**scale, just enough to keep them few."""

    rows: pd.Series
    scale: int = -64

    @classmethod
    def of(cls, times: np.ndarray) -> Timeline:
        return cls(pd.Series(times[np.isfinite(times)]).value_counts())._rounded()

    def __add__(self, other: Timeline) -> Timeline:
        return Timeline(pd.concat([self.rows, other.rows]), max(self.scale, other.scale))._rounded()

    def cutoff(self, fraction: float) -> float:
        """The moment that sets the latest `fraction` of rows apart, as nearly as ties allow."""
        if len(self.rows) < 2:
            raise DataError("holdout.time needs a column with at least two different moments")
        from_here_on = self.rows.to_numpy()[::-1].cumsum()[::-1]
        nearest = 1 + np.abs(from_here_on[1:] - fraction * from_here_on[0]).argmin()
        return float(self.rows.index.to_numpy()[nearest])

    def _rounded(self) -> Timeline:
        times, scale = self.rows.index.to_numpy(np.float64), self.scale
        steps = np.unique(np.floor(times / 2.0**scale))
        if len(steps) > MAX_MOMENTS:  # steps finer than the closest pair of moments merge nothing
            scale += max(0, int(np.log2(np.diff(steps).min())) - 1)
            steps = np.floor(steps / 2.0 ** (scale - self.scale))
        while 1 + np.count_nonzero(np.diff(steps)) > MAX_MOMENTS:
            steps, scale = np.floor(steps / 2), scale + 1
        rows: Any = self.rows.groupby(np.floor(times / 2.0**scale) * 2.0**scale).sum()
        return Timeline(rows, scale)
