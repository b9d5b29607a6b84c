"""CSV and TSV. Python's csv module reads what Arrow refuses, and finds the line at fault."""

import codecs
import csv
import itertools
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.csv

from ...ensemble.errors import DataError
from ...ensemble.schema.arrow import pc
from ...ensemble.schema.limits import MAX_CELL_BYTES
from .column_types import CODED, ColumnType, is_blank
from .dialect import Dialect, csv_reader, find_dialect
from .pieces import Cells, strings
from .text_files import TextPiece, decode, is_utf8

_COMMON_MARKS = ["", " ", "?", "NA", "N/A", "NULL", "null", "None"]
_RECORDS_TO_TRUST, _CELLS_TO_TRUST = 50, 5000  # Fewer wide records are as telling, and far quicker.
_BLANK_LINES = r"(?:\r?\n)*+"  # They prove nothing, since a quoted cell may hold any number of them.
_LINE_END = r"\n(?<!\n\n)(?<!\n\r\n)"  # Not a blank line's, or a run of those would be read once for each.


@dataclass(frozen=True)
class DelimitedPiece(TextPiece):
    @property
    def dialect(self) -> Dialect:
        try:
            return find_dialect(DelimitedPiece(self.file, self.options))
        except csv.Error as error:
            raise self._too_long("in its first lines") from error

    def first_boundary(self, window: bytes, is_last: bool) -> int | None:
        """The first line's end that well-formed records follow, since a quoted cell may hold line ends too.

        This is a guess, which the piece before it proves: that piece must end with its quotes closed.
        """
        quote, dialect = self.options.quote, self.dialect
        if not quote:
            return super().first_boundary(window, is_last)
        d, q = re.escape(dialect.delimiter), re.escape(quote)
        quoted = rf" *+{q}(?:[^{q}]++|{q}{q})*+{q} *+"
        end, width = window.rfind(b"\n") + 1, max(1, len(dialect.names))
        trusted = min(_RECORDS_TO_TRUST, 5 + _CELLS_TO_TRUST // width)
        for bare in (rf"[^{d}{q}\n]*+", rf"(?!{q})[^{d}\n]*+"):  # the second allows 5" nails
            cell = f"(?:{quoted}|{bare})"
            record = rf"(?:{_BLANK_LINES}{cell}(?:{d}{cell}){{{width - 1}}}{d}?\r?\n)"
            or_the_rest = rf"|{record}*+{_BLANK_LINES}\Z" if is_last else ""
            records = re.compile(rf"{_LINE_END}(?={record}{{{trusted}}}{or_the_rest})".encode())
            if found := records.search(window, 0, end):
                return found.end()
        return None

    def load(self, types: Mapping[str, ColumnType] | None = None) -> Cells:
        return self.parse(self.read(), False, types)

    def load_with_verbatim(self, types: Mapping[str, ColumnType]) -> tuple[Cells, Cells]:
        data = self.read()
        return self.parse(data, False, types), self.parse(data, False)

    def parse(self, data: bytes, is_prefix: bool, types: Mapping[str, ColumnType] | None = None) -> Cells:
        dialect = self.dialect
        if dialect.encoding not in (None, "utf-8") or not is_utf8(data):
            data = decode(data, self.file, dialect.encoding).encode()
        data = data.removeprefix(codecs.BOM_UTF8)
        table = None
        if dialect.names and not dialect.is_spaced:
            table = self._parse_quickly(data, types) if types and not self.options.missing else None
            table = self._parse_quickly(data, {}) if table is None else table
        if not is_prefix:
            self._check_quotes(data, None if table is None else len(table))
        if table is None:
            rows = [row for _, row in self._records(data, is_prefix)]
            cells = zip(*rows, strict=True) if rows else [[]] * len(dialect.names)
            table = pa.table([strings(column) for column in cells], names=dialect.names)
        elif is_prefix:
            table = table[:-1]  # it may have been cut short

        def place(row: int) -> str:
            line, _ = next(itertools.islice(self._records(data, is_prefix), row, None))
            return f"line {self.lines_before() + line}"

        columns = dict(zip(dialect.names, table.columns, strict=True))
        return Cells(columns, len(table), place, frozenset(columns), delimiter=dialect.delimiter)

    def _parse_quickly(self, data: bytes, types: Mapping[str, ColumnType]) -> pa.Table | None:
        """None if anything is irregular."""
        dialect, quote = self.dialect, self.options.quote
        numbers = {name: kind.decimal or "." for name, kind in types.items() if kind.kind == "numeric"}
        decimal = "," if "," in numbers.values() else "."
        arrow_types = dict.fromkeys(dialect.names, pa.large_string())
        arrow_types |= {name: CODED for name, kind in types.items() if kind.mark in (None, "category")}
        arrow_types |= {name: pa.float64() for name, mark in numbers.items() if mark == decimal}
        has_quotes = bool(quote) and quote.encode() in data
        body = pa.py_buffer(data)[0 if self.start else _after_lines(data, dialect.header_lines) :]
        try:
            table = pyarrow.csv.read_csv(
                body,
                pyarrow.csv.ReadOptions(
                    column_names=dialect.names,
                    block_size=max(1 << 20, 1000 * len(dialect.names)),
                    use_threads=False,
                ),
                pyarrow.csv.ParseOptions(
                    delimiter=dialect.delimiter,
                    quote_char=has_quotes and quote,
                    newlines_in_values=has_quotes,
                ),
                pyarrow.csv.ConvertOptions(
                    check_utf8=False,
                    column_types=arrow_types,
                    null_values=_COMMON_MARKS,
                    decimal_point=decimal,
                ),
            ).combine_chunks()
        except pa.ArrowInvalid:
            return None
        return _without_empty_rows(table, has_numbers=bool(numbers))

    def _check_quotes(self, data: bytes, n_rows: int | None) -> None:
        """Parsers let a stray quote swallow the rows after it, up to the next quote or the end."""
        quote, dialect = self.options.quote, self.dialect
        if not quote or quote.encode() not in data:
            return
        last_line = data.rfind(b"\n", 0, -1) + 1
        n_lines = data.count(b"\n", 0, last_line) + 1 - (0 if self.start else dialect.header_lines)
        d, q = re.escape(dialect.delimiter), re.escape(quote)
        within_cell = rf"(?<=[^{d}\r\n{' ' * dialect.is_spaced}]){q}"
        on_one_line = rf"{q}(?:[^{q}\r\n]++|{q}{q})*+{q}"
        whole_cell = rf"{q}(?:[^{q}]++|{q}{q})*+{q} *+(?![^{d}\r\n])"
        harmless = re.compile(rf"(?:[^{q}]++|{within_cell}|{whole_cell}|{on_one_line})*+".encode())
        found = harmless.match(data, last_line if n_rows == n_lines else 0)
        if found and found.end() < len(data):
            line = self.lines_before() + data.count(b"\n", 0, found.end()) + 1
            remedy = "quote to ''" if self.stop is None else "quote to '' or split to false"
            raise DataError(
                f"{self.file.name}, line {line} opens a quote that is never closed. "
                f"Correct it, or set {remedy}."
            )

    def _records(self, data: bytes, is_prefix: bool) -> Iterator[tuple[int, list[str]]]:
        """Each row that is not empty, with its line in the piece."""
        dialect = self.dialect
        width, line = len(dialect.names), 1
        reader = csv_reader(data.decode(), dialect.delimiter, self.options.quote)
        try:
            ends = ((reader.line_num, row) for row in reader)
            for end, row in list(ends)[:-1] if is_prefix else ends:
                if (self.start or line > dialect.header_lines) and "".join(row).strip():
                    if len(row) < width or "".join(row[width:]).strip():
                        raise DataError(
                            f"{self.file.name}, line {self.lines_before() + line} has {len(row)} cells "
                            f"where the header has {width}. Correct it, or set delimiter, quote or skip_rows."
                        )
                    yield line, row[:width]
                line = end + 1
        except csv.Error as error:
            raise self._too_long(f"by line {self.lines_before() + reader.line_num}") from error

    def _too_long(self, where: str) -> DataError:
        return DataError(
            f"{self.file.name} has a cell of more than {MAX_CELL_BYTES:,} bytes, the limit, {where}. "
            "Is a quote left open?"
        )


def _after_lines(data: bytes, count: int) -> int:
    ends = [found.end() for found in itertools.islice(re.finditer(rb"\r\n?|\n", data), count)]
    return len(data) if len(ends) < count else max(ends, default=0)


def _without_empty_rows(table: pa.Table, has_numbers: bool) -> pa.Table | None:
    """None if it cannot be told: among parsed numbers, a blank and NA look alike."""
    if any(pa.types.is_floating(column.type) and not column.null_count for column in table.columns):
        return table
    is_empty = None
    for column in table.columns:
        is_empty = is_blank(column) if is_empty is None else pc.and_(is_empty, is_blank(column))
        if not pc.any(is_empty).as_py():
            return table
    return None if has_numbers else table.filter(pc.invert(is_empty))
