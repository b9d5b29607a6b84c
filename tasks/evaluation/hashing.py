"""Row hashes that outlive machines, libraries and file formats.

Stored models depend on these numbers to know which rows they were trained on, so they must never change.
A value counts by what it means: 1, 1.0, "1" and True are one value, and so are a date and its ISO text.
"""

from __future__ import annotations

import zlib
from collections.abc import Sequence

import numpy as np
import pandas as pd
from pandas.api import types

NUMBER = r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?"
ISO_DATE = r"[0-9]{4}-[0-9]{2}-[0-9]{2}([T ][0-9:.]+(Z|[+-][0-9:]+)?)?"
MISSING = np.uint64(0x7FF8_0000_0000_0000)
TEXT = np.uint64(0xFFF8_0000_0000_0000)  # a NaN's bits, which no number has
GOLDEN = np.uint64(0x9E37_79B9_7F4A_7C15)


def hash_rows(frame: pd.DataFrame, columns: Sequence[str], *, exact: bool = False) -> np.ndarray:
    """A uint64 for each row. Numbers count in single precision, which every format keeps, unless `exact`."""
    hashes = np.zeros(len(frame), np.uint64)
    for column in columns:
        hashes ^= _canonical(frame[column], exact)  # pyright: ignore[reportArgumentType]
        hashes *= GOLDEN
        hashes ^= hashes >> np.uint64(29)
    return hashes


def scramble(hashes: np.ndarray, salt: str) -> np.ndarray:
    """Evenly spread numbers that are unrelated from one salt to another (SplitMix64's finaliser)."""
    mixed = (hashes ^ np.uint64(zlib.crc32(salt.encode()))) + GOLDEN
    for shift, multiplier in ((30, 0xBF58_476D_1CE4_E5B9), (27, 0x94D0_49BB_1331_11EB)):
        mixed ^= mixed >> np.uint64(shift)
        mixed *= np.uint64(multiplier)
    return mixed ^ (mixed >> np.uint64(31))


def tell_apart(hashes: np.ndarray) -> np.ndarray:
    """Gives the second, third and later copies of a row hashes of their own."""
    copies = pd.Series(hashes).groupby(hashes, sort=False).cumcount().to_numpy(np.uint64)
    return hashes + copies * GOLDEN


def seconds(dates: pd.Series) -> np.ndarray:
    """Since 1970, NaN where missing. Dates without a zone count as UTC."""
    moments = pd.to_datetime(dates, utc=True, format="ISO8601", errors="coerce").dt.tz_localize(None)
    return (moments.to_numpy("datetime64[us]") - np.datetime64(0, "us")) / np.timedelta64(1, "s")


def _canonical(values: pd.Series, exact: bool) -> np.ndarray:
    if types.is_datetime64_any_dtype(values):
        return _bits(seconds(values), exact=True)
    if isinstance(values.dtype, np.dtype) and values.dtype.kind in "biuf":
        return _bits(values.to_numpy(), exact)
    if types.is_numeric_dtype(values):
        return _bits(values.to_numpy(np.float64, na_value=np.nan), exact)
    codes, distinct = pd.factorize(values)
    return np.append(_text_bits(pd.Series(distinct).astype("str").str.strip(), exact), MISSING)[codes]


def _text_bits(texts: pd.Series, exact: bool) -> np.ndarray:
    checksums = [zlib.crc32(text.encode(errors="replace")) for text in texts.to_numpy(object)]
    bits = np.array(checksums, np.uint64) | TEXT
    numbers = texts.str.fullmatch(NUMBER).to_numpy(bool)
    bits[numbers] = _bits(texts.loc[numbers].to_numpy(object).astype(np.float64), exact)
    dates = texts.str.fullmatch(ISO_DATE).to_numpy(bool)
    if dates.any():
        bits[dates] = _bits(seconds(texts.loc[dates]), exact=True)
    words = texts.str.lower()
    for word, value in (("", np.nan), ("false", 0.0), ("true", 1.0)):
        bits[(words == word).to_numpy(bool)] = _bits(np.array([value]), exact)
    return bits


def _bits(numbers: np.ndarray, exact: bool) -> np.ndarray:
    with np.errstate(over="ignore"):
        rounded = numbers if exact else numbers.astype(np.float32, copy=False)
    wide = np.add(rounded, 0.0, dtype=np.float64)  # adding zero turns -0.0 into 0.0
    bits = wide.view(np.uint64)
    bits[np.isnan(wide)] = MISSING
    return bits
