"""Row hashes that outlive machines, libraries and file formats.

Stored models depend on these numbers to know which rows they were trained on, so they must never change.
A value counts by what it means: 1, 1.0, "1" and True are one value, and so are a date and its ISO text.
"""

import re
import zlib
from collections.abc import Sequence

import numpy as np
import pandas as pd
from pandas.api import types

from ...ensemble.schema.cells import as_codes, is_coded

WORDS = {"": "nan", "false": "0", "true": "1"}
NUMBER = re.compile(r"[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)(e[+-]?[0-9]+)?|true|false|", re.IGNORECASE | re.ASCII)
ISO_DATE = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}([T ][0-9:.]+(Z|[+-][0-9:]+)?)?")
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
    if pd.Index(hashes).is_unique:
        return hashes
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
    if is_coded(values):
        codes, distinct = as_codes(values)
    else:
        codes, found = pd.factorize(values.array)
        distinct = found.tolist()
    texts = [str(value).strip() for value in distinct]
    return np.append(_text_bits(texts, exact), MISSING).take(codes)


def _text_bits(texts: list[str], exact: bool) -> np.ndarray:
    bits = np.array([zlib.crc32(text.encode(errors="replace")) for text in texts], np.uint64) | TEXT
    if numbers := [at for at, text in enumerate(texts) if NUMBER.fullmatch(text)]:
        values = [WORDS.get(texts[at].lower(), texts[at]) for at in numbers]
        bits[numbers] = _bits(np.array([float(value) for value in values]), exact)
    if dates := [at for at, text in enumerate(texts) if ISO_DATE.fullmatch(text)]:
        bits[dates] = _bits(seconds(pd.Series([texts[at] for at in dates])), exact=True)
    return bits


def _bits(numbers: np.ndarray, exact: bool) -> np.ndarray:
    with np.errstate(over="ignore"):
        rounded = numbers if exact else numbers.astype(np.float32, copy=False)
    wide = np.add(rounded, 0.0, dtype=np.float64)  # adding zero turns -0.0 into 0.0
    bits = wide.view(np.uint64)
    bits[np.isnan(wide)] = MISSING
    return bits
