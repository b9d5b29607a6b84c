"""Writes a table part by part. The file appears whole or not at all."""

import itertools
import json
import math
import os
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

import pandas as pd
import pyarrow as pa

from ...ensemble.errors import DataError, SettingsError
from ...ensemble.schema.arrow import pc, whole
from ...ensemble.schema.cells import to_strings
from ...ensemble.schema.frames import check_names, names_of
from ..filesystem import redact, replacing
from .column_types import as_text, is_text_type
from .files import FORMAT_OF_SUFFIX, suffixes_of
from .parquet_writing import write_parquet

_CODECS = {"": None, ".gz": "gzip", ".bz2": "bz2", ".zst": "zstd", ".lz4": "lz4"}
_FORMULA = r"^(\s*[=+@-]|[\t\r])"
_HARMLESS = r"^\s*([+-]?[\d., ]*([eE][+-]?\d+)?%?|[+-](?i:inf|infinity)|-+)\s*$"  # numbers, and signs alone
_SHEET_ROWS, _SHEET_COLUMNS, _SHEET_CHARACTERS = 1_048_576, 16_384, 32_767


def write_table(frames: Iterable[pd.DataFrame] | pd.DataFrame, url: str | os.PathLike) -> None:
    """Writes CSV, TSV, Parquet, JSON Lines or xlsx, as the suffix says."""
    url = os.fspath(url)
    write = _writer_for(url)
    tables = map(_to_arrow, [frames] if isinstance(frames, pd.DataFrame) else frames)
    with replacing(url) as path:
        first = next(tables, pa.table({}))
        write(itertools.chain([first], (table.select(first.column_names) for table in tables)), path)


def _writer_for(url: str) -> Callable[[Iterator[pa.Table], str], None]:
    suffix, compression = suffixes_of(url)
    name = FORMAT_OF_SUFFIX.get(suffix)
    line_makers = {"csv": partial(_delimited, ","), "tsv": partial(_delimited, "\t"), "jsonl": _json_lines}
    if name in line_makers and compression in _CODECS:
        return partial(_write_lines, line_makers[name], _CODECS[compression])
    if not compression and (name == "parquet" or suffix == ".xlsx"):
        return write_parquet if name == "parquet" else _write_sheet
    raise SettingsError(f"Cannot write {redact(url)}: end its name in .csv, .tsv, .parquet, .jsonl or .xlsx.")


def _to_arrow(frame: pd.DataFrame) -> pa.Table:
    def column(cells: pd.Series) -> Any:
        try:
            array = pa.array(cells, from_pandas=True)
        except pa.ArrowException, OverflowError:  # objects of several types
            return to_strings(cells)
        return array.cast(array.type.value_type) if pa.types.is_dictionary(array.type) else array

    check_names(names_of(frame))
    return pa.table([column(cells) for _, cells in frame.items()], names=names_of(frame))


def _write_lines(make: Callable, codec: str | None, tables: Iterator[pa.Table], path: str) -> None:
    with pa.output_stream(path, compression=codec) as stream:
        for index, table in enumerate(tables):
            stream.write(make(table, is_first=index == 0))


def _delimited(delimiter: str, table: pa.Table, is_first: bool) -> bytes:
    def text(value: str) -> pa.Scalar:
        return pa.scalar(value, pa.large_string())

    def cells(column: Any) -> pa.Array:
        kind = column.type
        if pa.types.is_floating(kind) or pa.types.is_integer(kind) or _spells_numbers(column):
            return column.cast(pa.large_string())
        coded = whole(as_text(column)).dictionary_encode()
        written = coded.dictionary
        is_formula = pc.and_not(*(pc.match_substring_regex(written, each) for each in (_FORMULA, _HARMLESS)))
        written = pc.if_else(is_formula, pc.binary_join_element_wise(text("'"), written, text("")), written)
        quoted = pc.binary_join_element_wise(
            text('"'), pc.replace_substring(written, '"', '""'), text('"'), text("")
        )
        # Any mark that a spreadsheet may take for the delimiter is quoted, or it could start a formula.
        return pc.if_else(pc.match_substring_regex(written, r'[",;\t\r\n]'), quoted, written).take(
            coded.indices
        )

    header = delimiter.join(cells(pa.array(table.column_names, pa.large_string())).to_pylist()) + "\n"
    if not len(table):
        return header.encode() * is_first
    columns = [cells(column).fill_null("") for column in table.columns]
    lines = whole(pc.binary_join_element_wise(*columns, text(delimiter)))
    body = pc.binary_join(pa.LargeListArray.from_arrays([0, len(lines)], lines), text("\n"))[0]
    return b"".join([header.encode() * is_first, body.as_buffer(), b"\n"])


def _spells_numbers(column: Any) -> bool:
    """Such text needs no quotes and is no formula, and parsing it is far quicker than searching it."""
    try:
        return is_text_type(column.type) and all(
            len(part.cast(pa.float64())) for part in (column[:100], column)
        )
    except pa.ArrowException:
        return False


def _json_lines(table: pa.Table, is_first: bool) -> bytes:
    encode = json.JSONEncoder(ensure_ascii=False, default=str).encode
    return "".join(encode(record) + "\n" for record in table.to_pylist()).encode()


def _write_sheet(tables: Iterator[pa.Table], path: str) -> None:
    import xlsxwriter

    settings = {
        "constant_memory": True,
        "remove_timezone": True,
        "default_date_format": "yyyy-mm-dd hh:mm:ss",
    }
    with xlsxwriter.Workbook(path, settings | {"tmpdir": os.path.dirname(path)}) as workbook:
        sheet, row = workbook.add_worksheet(), 0
        for table in tables:
            if row + len(table) + (not row) > _SHEET_ROWS or table.num_columns > _SHEET_COLUMNS:
                raise DataError(
                    f"A sheet holds {_SHEET_ROWS:,} rows and {_SHEET_COLUMNS:,} columns. Write CSV."
                )
            rows = zip(*(column.to_pylist() for column in table.columns), strict=True)
            for values in itertools.chain([] if row else [table.column_names], rows):
                for place, value in enumerate(values):
                    _write_cell(sheet, row, place, value)
                row += 1


def _write_cell(sheet: Any, row: int, place: int, value: Any) -> None:
    """Strings never go through `write`, which would make formulas and links of them."""
    is_number = (
        math.isfinite(value) if isinstance(value, float) else isinstance(value, int) and abs(value) < 10**15
    )
    if value is None or is_number or hasattr(value, "isoformat"):
        sheet.write(row, place, value)
    elif len(text := str(value)) <= _SHEET_CHARACTERS:
        sheet.write_string(row, place, text)
    else:
        raise DataError(
            f"Row {row + 1} has a cell of over {_SHEET_CHARACTERS:,} characters, too long for xlsx."
        )
