"""The type that a column has throughout a table, and the conversion of its cells."""

import re
from dataclasses import dataclass
from typing import Any

import pandas as pd
import pyarrow as pa

from ...ensemble.errors import DataError
from ...ensemble.schema.arrow import pc, whole
from ...ensemble.schema.cells import parse_iso_dates, parse_numbers, text_of, without_marks

CODED = pa.dictionary(pa.int32(), pa.large_string())

_SPACES = r" '\x{a0}\x{202f}\x{2009}\x{2019}"
_SYMBOL = r"^([+(-]?)[$€£¥₹]\s*|[\s\x{a0}]*[$€£¥₹%]$"


@dataclass(frozen=True)
class ColumnType:
    kind: str  # numeric, date, boolean, declared, text, or stored: as the file has it
    decimal: str | None = None  # None: plain numbers, without grouped digits or symbols
    date_format: str | None = None  # None: ISO 8601
    categories: tuple[str, ...] = ()
    mark: str | None = None  # what the survey is told: one of COLUMN_TYPES, or "nested"

    def convert(self, cells: Any, is_untyped: bool) -> tuple[Any, int]:
        """The cells in this type, and the first row that does not fit it, or -1."""
        if self.kind == "numeric" and pa.types.is_decimal(cells.type):
            return cells.cast(pa.large_string()).cast(pa.float64()), -1  # a direct cast rounds differently
        if self.kind == "numeric" and pa.types.is_boolean(cells.type):
            return cells.cast(pa.int8()), -1
        if self.kind == "stored" or self.kind == kind_of(cells.type) != "text":
            return cells, -1
        written = cells if pa.types.is_dictionary(cells.type) else as_text(cells)
        if self.kind == "text":
            return _trimmed(written) if is_untyped else written, -1
        coded = whole(written).dictionary_encode()
        if self.kind == "declared":
            categories = pa.array(self.categories, pa.large_string())
            codes = pc.index_in(coded.dictionary, categories).take(coded.indices)
            return pa.DictionaryArray.from_arrays(codes, categories), _first_lost(coded, codes)
        distinct = without_marks(coded.dictionary)
        parsed = self.parse(distinct).take(coded.indices)
        return parsed, _first_lost(distinct.take(coded.indices), parsed) if parsed.null_count else -1

    def parse(self, written: pa.Array) -> pa.Array:
        """Trimmed strings as numbers, dates or booleans; null where one does not fit."""
        if self.kind == "boolean":
            return pc.index_in(pc.ascii_lower(written), pa.array(["false", "true"])).cast(pa.bool_())
        if self.kind == "numeric":
            return parse_numbers(_plain_numbers(written, self.decimal) if self.decimal else written)
        dates = pa.array(parse_iso_dates(written))
        if self.date_format:
            dates = pc.coalesce(_parse_dates(written, self.date_format).cast(dates.type, safe=False), dates)
        return dates

    @property
    def expected(self) -> tuple[str, str]:
        """What a cell should be, and the setting besides column_types that changes this."""
        return {
            "numeric": ("a number", "missing or decimal"),
            "date": (f"a date like {self.date_format or '2024-12-31'}", "missing or date_format"),
            "boolean": ("true or false", "missing"),
            "declared": ("one of the declared values", "missing"),
        }[self.kind]


TEXT, STORED = ColumnType("text"), ColumnType("stored")


def _parse_dates(written: pa.Array, date_format: str) -> pa.Array:
    try:
        return pa.array(pd.to_datetime(written.to_pandas(), format=date_format, utc=True, errors="coerce"))
    except (ValueError, re.error) as error:
        raise DataError(f"{date_format!r} is not a usable date format: {error}") from None


def _plain_numbers(written: pa.Array, decimal: str) -> pa.Array:
    """Rewrites (1.234,50 €) as -1234.50. What is not well formed stays unparsable."""
    other = "," if decimal == "." else "."
    written = pc.replace_substring(written, "\N{MINUS SIGN}", "-")
    written = pc.replace_substring_regex(written, _SYMBOL, r"\1")
    written = pc.replace_substring_regex(written, r"^\((\d.*)\)$|^(\d.*)-$", r"-\1\2")
    grouped = rf"^[+-]?[1-9]\d{{0,2}}([{other}{_SPACES}]\d{{3}})+([{decimal}]\d*)?$"
    ungrouped = pc.replace_substring_regex(written, f"[{other}{_SPACES}]", "")
    written = pc.if_else(pc.match_substring_regex(written, grouped), ungrouped, written)
    if decimal == ".":
        return written
    return pc.replace_substring(pc.if_else(pc.match_substring(written, "."), None, written), ",", ".")


def _trimmed(cells: Any) -> Any:
    if not pa.types.is_dictionary(cells.type):
        return blank_to_null(pc.utf8_trim_whitespace(cells))
    coded = whole(cells)
    values = pc.utf8_trim_whitespace(coded.dictionary)
    is_empty = pc.equal(values, "")
    indices = coded.indices
    if is_empty.true_count:
        indices = pc.if_else(is_empty.take(indices), None, indices)
    return pa.DictionaryArray.from_arrays(indices, values, safe=False)


def _first_lost(before: Any, after: Any) -> int:
    if after.null_count == before.null_count:
        return -1
    return pc.index(pc.and_(before.is_valid(), after.is_null()), True).as_py()


def kind_of(stored: pa.DataType) -> str:
    """The kind of column that an Arrow type stands for."""
    types = pa.types
    if types.is_large_string(stored) or types.is_string(stored):
        return "text"
    if types.is_floating(stored) or types.is_integer(stored) or types.is_decimal(stored):
        return "numeric"
    if types.is_timestamp(stored) or types.is_date(stored):
        return "date"
    return "boolean" if types.is_boolean(stored) else "stored"


def is_text_type(stored: pa.DataType) -> bool:
    return kind_of(stored) == "text"


def as_text(cells: Any) -> Any:
    """Any cells as strings, spelt as categories are."""
    if pa.types.is_dictionary(cells.type):
        return as_text(whole(cells).dictionary_decode())
    if is_text_type(cells.type) or pa.types.is_integer(cells.type):
        return cells.cast(pa.large_string())
    try:
        values = cells.to_pylist()
    except OverflowError:  # a date after the year 9999
        return cells.cast(pa.large_string())
    return pa.array(
        [None if pd.isna(value) is True else text_of(value) for value in values], pa.large_string()
    )


def is_blank(cells: Any) -> Any:
    if pa.types.is_dictionary(cells.type):
        return is_blank(whole(cells).dictionary).take(whole(cells).indices)
    if not is_text_type(cells.type):
        return cells.is_null()
    return pc.or_(pc.equal(pc.binary_length(cells), 0), pc.utf8_is_space(cells)).fill_null(True)


def blank_to_null(cells: Any) -> Any:
    is_empty = pc.equal(pc.binary_length(cells), 0)
    return pc.if_else(is_empty, None, cells) if pc.any(is_empty).as_py() else cells
