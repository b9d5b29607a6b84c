"""What a cell means, whatever type it arrives in."""

import contextlib
import datetime
import numbers
import re
import unicodedata
from collections.abc import Sequence
from decimal import Decimal
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ..errors import DataError
from .arrow import pc, whole

# How people write "no value" among numbers or dates, in lower case. Among categories these are values.
MISSING_MARKS = (
    *("", "?", "na", "n/a", "n.a.", "nan", "nat", "null", "none", "<na>", "\\n", "#n/a", "#na"),
    *("#div/0!", "#value!", "#num!", "#ref!", "#name?", "#null!"),
    *("-", "--", "\N{EN DASH}", "\N{EM DASH}", "."),
)
NUMBER = r"(?i)^[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf|infinity)$"
LEADING_ZERO = r"^\+?0\d+$"  # makes a code of a number
ISO_DATE = r"^\d{4}-\d\d-\d\d([T ]\d\d:\d\d.*)?$"
NO_BREAK_SPACE = "\N{NO-BREAK SPACE}"

_MARKS = pa.array(MISSING_MARKS, pa.large_string())
_PLAIN_DECIMAL = re.compile(r"([+-]?)0*([0-9]+?)(?:\.([0-9]*?)0*)?")


class CellTypeError(DataError, TypeError):
    def __init__(self, column: str, value: object) -> None:
        super().__init__(column, type(value).__name__)

    def __reduce__(self) -> tuple:
        return DataError, (str(self),)

    def __str__(self) -> str:
        column, type_name = self.args
        return (
            f"Column {column!r} holds a {type_name}, but each argument must be a string, a number or a date. "
            "Set it to 'ignore' in column_types."
        )


def type_of(value: object) -> str | None:
    """ "text", "boolean", "number" or "date"; None for anything that a table should not hold."""
    if isinstance(value, str | bytes | datetime.time):
        return "text"
    if isinstance(value, bool | np.bool_):
        return "boolean"
    if isinstance(value, datetime.date | np.datetime64):
        return "date"
    return "number" if isinstance(value, numbers.Real | Decimal) else None


def text_of(value: Any) -> str:
    """The one spelling of a value as a category: 1, 1.0 and "1" are all "1"."""
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    if isinstance(value, float | np.floating | Decimal):
        return str(int(value)) if float(value).is_integer() else str(value)
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def evened(text: str) -> str:
    """With composed accents and plain spaces. macOS and web pages store them otherwise, to look the same."""
    return unicodedata.normalize("NFC", text).replace(NO_BREAK_SPACE, " ")


def meaning_of(text: str) -> str:
    """The same for all spellings of a number or a truth value, and for all ways to store an accent."""
    text = evened(text.strip())
    if len(text) < 40 and (number := _PLAIN_DECIMAL.fullmatch(text)):
        sign, whole, fraction = number.groups()
        return sign.strip("+") + whole + (f".{fraction}" if fraction else "")
    return {"true": "1", "false": "0"}.get(text.lower(), text)


class Lookup:
    """Finds values in a list: as spelt, or else by meaning where only one entry has that meaning."""

    def __init__(self, entries: Sequence[Any]) -> None:
        self._by_text = {text_of(entry): index for index, entry in enumerate(entries)}

    @cached_property
    def _by_meaning(self) -> dict[str, int]:
        found: dict[str, int] = {}
        for text, index in self._by_text.items():
            meaning = meaning_of(text)
            found[meaning] = -1 if meaning in found else index
        return found

    def find(self, value: Any) -> int:
        text = text_of(value)
        index = self._by_text.get(text)
        return self._by_meaning.get(meaning_of(text), -1) if index is None else index

    def find_all(self, cells: pd.Series, dtype: type, absent: float) -> np.ndarray:
        codes, values = as_codes(cells)
        places = [self._by_text.get(value) or self.find(value) for value in values]
        found = np.array([*places, -1], dtype=dtype)
        found[found < 0] = absent
        return found.take(codes)


def without_look_alikes(texts: list[str]) -> tuple[str, ...]:
    """One of the texts that differ only in how they are stored. A lookup finds it for the others."""
    chosen = {evened(text): text for text in texts} | {text: text for text in texts if evened(text) == text}
    if len(chosen) == len(texts):
        return tuple(texts)
    kept, lookup = set(chosen.values()), Lookup(list(chosen.values()))
    return tuple(text for text in texts if text in kept or lookup.find(text) < 0)


def factorize(cells: pd.Series) -> tuple[np.ndarray, list]:
    """Each cell's index in a list of the distinct values; -1 where it is missing."""
    if isinstance(cells.array, pd.Categorical):
        return cells.array.codes, cells.array.categories.tolist()
    if cells.dtype == bool and 0 < np.count_nonzero(flags := cells.to_numpy()) < len(cells):
        return flags.astype(np.int8), [False, True]
    if is_coded(cells) and len(cells):
        codes, values = _factorize_coded(whole(pa.array(cells.array)))
        return codes, values.to_pylist()
    try:
        codes, values = pd.factorize(cells.array if cells.dtype != object else cells.to_numpy())
    except TypeError:
        raise CellTypeError(
            str(cells.name), next(c for c in cells if c is not None and not type_of(c))
        ) from None
    # A float32 prints as 0.1, and its Python float as 0.10000000149.
    return codes, list(values) if cells.dtype == np.float32 else values.tolist()


def as_codes(cells: pd.Series) -> tuple[np.ndarray, list]:
    """As `factorize`, but quicker, since the list may have a value twice or one that no cell has."""
    if is_coded(cells) and len(cells):
        coded = whole(pa.array(cells.array))
        if len(coded.dictionary) <= len(coded) // 8 and not coded.dictionary.null_count:
            return coded.indices.cast(pa.int32()).fill_null(-1).to_numpy(), coded.dictionary.to_pylist()
    return factorize(cells)


def is_coded(cells: pd.Series) -> bool:
    """Whether the cells are an Arrow dictionary. Unlike a pandas category, that declares nothing."""
    return isinstance(cells.dtype, pd.ArrowDtype) and pa.types.is_dictionary(cells.dtype.pyarrow_dtype)


def _factorize_coded(coded: pa.DictionaryArray) -> tuple[np.ndarray, pa.Array]:
    """A dictionary may have values that no cell uses, values twice, and nulls."""
    size = len(coded.dictionary)
    indices = coded.indices.cast(pa.int64()).fill_null(size).to_numpy()
    is_used = np.bincount(indices, minlength=size + 1)[:size] > 0
    used = pc.if_else(is_used, coded.dictionary, None).dictionary_encode()
    return np.append(used.indices.fill_null(-1).to_numpy(), -1).take(indices), used.dictionary


def holds_strings(cells: pd.Series) -> bool:
    return cells.dtype != object and pd.api.types.is_string_dtype(cells.dtype)


def to_strings(cells: pd.Series) -> pa.Array:
    if holds_strings(cells):
        return whole(pa.array(cells.array, from_pandas=True).cast(pa.large_string()))
    codes, values = factorize(cells)
    return pa.array(map(text_of, values), pa.large_string()).take(pa.array(codes, mask=codes < 0))


def without_marks(strings: pa.Array) -> pa.Array:
    """Trims each string, and makes it null if it stands for a missing number or date."""
    strings = pc.utf8_trim_whitespace(strings)
    is_mark = pc.is_in(pc.ascii_lower(strings), _MARKS)
    return pc.if_else(is_mark, None, strings) if pc.any(is_mark).as_py() else strings


def parse_numbers(strings: pa.Array) -> pa.Array:
    """Null for anything that is not a NUMBER."""
    with contextlib.suppress(pa.ArrowInvalid):  # A tenth of the pattern's time, but it takes "-nan" too.
        strings[:8].cast(pa.float64())
        parsed = strings.cast(pa.float64())
        if not pc.any(pc.is_nan(parsed)).as_py():
            return parsed
    return pc.if_else(pc.match_substring_regex(strings, NUMBER), strings, None).cast(pa.float64())


def to_numbers(cells: pd.Series) -> np.ndarray:
    """The cells as floats, with NaN where they are missing."""
    dtype = cells.dtype
    if isinstance(dtype, np.dtype) and dtype.kind in "fiub":
        return cells.to_numpy()
    if dtype.kind in "fiub":
        return cells.to_numpy(np.float64, na_value=np.nan)
    if dtype.kind == "m":
        return cells.dt.total_seconds().to_numpy(np.float64, na_value=np.nan)
    if pd.api.types.infer_dtype(cells) in ("floating", "mixed-integer-float", "boolean"):
        return cells.to_numpy(np.float64, na_value=np.nan)
    strings = without_marks(to_strings(cells))
    parsed = parse_numbers(strings)
    _refuse_first(pc.and_(strings.is_valid(), parsed.is_null()), cells, "a number")
    return parsed.to_numpy(zero_copy_only=False)


def parse_iso_dates(strings: pa.Array) -> np.ndarray:
    """datetime64[us] in UTC, with NaT for anything that is not an ISO 8601 date."""
    for zone in (None, "UTC"):
        with contextlib.suppress(pa.ArrowInvalid):
            strings[:8].cast(pa.timestamp("us", zone))  # Arrow would fail only after trying every value
            return strings.cast(pa.timestamp("us", zone)).to_numpy(zero_copy_only=False)
    shaped = pc.if_else(pc.match_substring_regex(strings, ISO_DATE), strings, None)
    return to_dates(pd.to_datetime(shaped.to_pandas(), format="ISO8601", utc=True, errors="coerce"))


def to_dates(cells: pd.Series) -> np.ndarray:
    """The cells as datetime64[us] in UTC, with NaT where they are missing."""
    if isinstance(cells.dtype, pd.PeriodDtype):
        cells = cells.dt.to_timestamp()
    if cells.dtype.kind == "M":
        return pa.array(cells).cast(pa.timestamp("us"), safe=False).to_numpy(zero_copy_only=False)
    strings = without_marks(to_strings(cells))
    dates = parse_iso_dates(strings)
    _refuse_first(pc.and_(strings.is_valid(), np.isnat(dates)), cells, "a date such as 2024-12-31")
    return dates


def _refuse_first(is_wrong: pa.Array, cells: pd.Series, expected: str) -> None:
    row = pc.index(is_wrong, True).as_py()
    if row >= 0:
        raise DataError(
            f"Column {cells.name!r} holds {text_of(cells.iloc[row])[:60]!r} at index {cells.index[row]}, "
            f"where {expected} is expected."
        )
