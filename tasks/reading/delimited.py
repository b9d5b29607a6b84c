"""CSV and TSV. Python's csv module reads what Arrow refuses, and finds the line at fault."""

import csv
import io
import itertools
import re
import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.csv

from ...ensemble.errors import DataError
from ...ensemble.schema.arrow import pc
from ...ensemble.schema.limits import MAX_CELL_BYTES
from .column_types import CODED, ColumnType, is_blank
from .header import ROWS_TO_SEE, find_header, read_header
from .pieces import Cells, strings
from .text_files import WINDOW, TextPiece, decode, is_utf8

_COMMON_MARKS = ["", " ", "?", "NA", "N/A", "NULL", "null", "None"]
_RECORDS_TO_TRUST = 50
_SENTINEL = "7e-77"  # a last row of these comes back only if every quote before it was closed


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    encoding: str | None
    names: tuple[str, ...]
    header_lines: int
    is_spaced: bool  # a space comes before opening quotes, which Arrow does not allow


def _reader(text: str, delimiter: str, quote: str) -> Any:
    csv.field_size_limit(max(csv.field_size_limit(), 2 * MAX_CELL_BYTES))
    quoting = csv.QUOTE_MINIMAL if quote else csv.QUOTE_NONE
    lines = io.StringIO(text, newline="")
    return csv.reader(
        lines, delimiter=delimiter, quotechar=quote or None, quoting=quoting, skipinitialspace=True
    )


@cache
def _duckdb() -> Any:
    import duckdb

    offline = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    return duckdb.connect(config={**offline, "threads": 1})


def _sniff_delimiter(text: str, quote: str) -> str:
    """DuckDB is misled by a ragged row when strict, and by a title when lenient, so it is asked each way."""
    import duckdb

    proposals = []
    with tempfile.TemporaryDirectory() as folder, _duckdb().cursor() as connection:
        sample = Path(folder, "sample.csv")
        lines = text.splitlines()[: 2 * ROWS_TO_SEE]
        sample.write_text("".join(line[:2000] + "\n" for line in lines), encoding="utf-8")
        for leniency in ("", ", ignore_errors=true", ", null_padding=true, strict_mode=false"):
            query = f"SELECT Delimiter FROM sniff_csv(?, all_varchar=true, comment=''{leniency})"
            try:
                proposals.append(connection.execute(query, [str(sample)]).fetchone()[0])
            except duckdb.Error:
                continue

    def merit(delimiter: str) -> tuple[int, int]:
        """How many rows are as wide as the header, and that width."""
        rows = list(itertools.islice(_reader(text, delimiter, quote), ROWS_TO_SEE))
        width = len(rows[find_header(rows) or 0]) if rows else 0
        return (sum(len(row) == width for row in rows), width) if width > 1 else (0, 0)

    return max(dict.fromkeys([",", *proposals]), key=merit)


@lru_cache(maxsize=64)
def _dialect(piece: "DelimitedPiece") -> Dialect:
    file, options, size = piece.file, piece.options, WINDOW
    while True:
        data, is_prefix = piece.prefix(size)
        text = decode(data, file, options.encoding)
        n_lines = text.count("\n") or text.count("\r")
        if not is_prefix or n_lines > (options.skip_rows or 0) + (ROWS_TO_SEE if size < 64 * WINDOW else 1):
            break
        piece.check_progress(n_lines, size)
        size *= 4
    stated = re.match(r"sep=([!-~\t])\s", text)  # Excel's convention
    delimiter = options.delimiter or (stated and stated[1]) or _sniff_delimiter(text, options.quote)
    reader = _reader(text, delimiter, options.quote)
    seen = [
        (row, reader.line_num) for row in itertools.islice(reader, (options.skip_rows or 0) + ROWS_TO_SEE)
    ]
    rows = [[] if stated and line == 1 else row for row, line in seen]
    names, first = read_header(rows, options, file.name)
    return Dialect(
        delimiter=delimiter,
        encoding=options.encoding or ("utf-8" if is_utf8(data) and not data.isascii() else None),
        names=tuple(names),
        header_lines=seen[first - 1][1] if first else 0,
        is_spaced=bool(options.quote) and bool(re.search(_spaced_quote(delimiter, options.quote), text)),
    )


def _spaced_quote(delimiter: str, quote: str) -> str:
    d, q = re.escape(delimiter), re.escape(quote)
    return rf"(?m){d} +{q}[^{q}]+{q} *(?:{d}|\r?$)"


@dataclass(frozen=True)
class DelimitedPiece(TextPiece):
    @property
    def dialect(self) -> Dialect:
        try:
            return _dialect(DelimitedPiece(self.file, self.options))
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
        end = window.rfind(b"\n") + 1
        for bare in (rf"[^{d}{q}\n]*+", rf"(?!{q})[^{d}\n]*+"):  # the second allows 5" nails
            cell = f"(?:{quoted}|{bare})"
            record = rf"(?:{cell}(?:{d}{cell}){{{max(0, len(dialect.names) - 1)}}}{d}?\r?\n|\r?\n)"
            or_the_rest = rf"|{record}*+\Z" if is_last else ""
            records = re.compile(rf"\n(?={record}{{{_RECORDS_TO_TRUST}}}{or_the_rest})".encode())
            if found := records.search(window, 0, end):
                return found.end()
        return None

    def load(self, types: Mapping[str, ColumnType] | None = None) -> Cells:
        return self.parse(self.read(), False, types)

    def parse(self, data: bytes, is_prefix: bool, types: Mapping[str, ColumnType] | None = None) -> Cells:
        dialect = self.dialect
        if dialect.encoding not in (None, "utf-8") or not is_utf8(data):
            data = decode(data, self.file, dialect.encoding).encode()
        table = None
        if dialect.names and not dialect.is_spaced:
            table = self._parse_quickly(data, types) if types and not self.options.missing else None
            table = self._parse_quickly(data, {}) if table is None else table
        if table is None:
            rows = [row for _, row in self._records(data, is_prefix)]
            cells = zip(*rows, strict=True) if rows else [[]] * len(dialect.names)
            table = pa.table([strings(column) for column in cells], names=dialect.names)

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
        if has_quotes:
            last = dialect.delimiter.join([f"{quote}{_SENTINEL}{quote}"] * len(dialect.names))
            data += f"\n{last}\n".encode()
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
        if has_quotes:
            if not len(table) or any(str(column[-1]) != _SENTINEL for column in table.columns):
                return None
            table = table[:-1]
        return _without_empty_rows(table, has_numbers=bool(numbers))

    def _records(self, data: bytes, is_prefix: bool) -> Iterator[tuple[int, list[str]]]:
        """Each row that is not empty, with its line in the piece."""
        dialect, quote = self.dialect, self.options.quote
        width, line = len(dialect.names), 1
        text = data.decode("utf-8-sig")
        reader = _reader(f"{text}\n{quote}{_SENTINEL}{quote}", dialect.delimiter, quote)
        try:
            for row in reader:
                if row == [_SENTINEL]:
                    return
                if quote and row and row[-1].rstrip(quote).endswith(f"\n{_SENTINEL}"):
                    break
                if (self.start or line > dialect.header_lines) and "".join(row).strip():
                    if len(row) < width or "".join(row[width:]).strip():
                        raise DataError(
                            f"{self.file.name}, line {self.lines_before() + line} has {len(row)} cells "
                            f"where the header has {width}. Correct it, or set delimiter, quote or skip_rows."
                        )
                    yield line, row[:width]
                line = reader.line_num + 1
        except csv.Error as error:
            raise self._too_long(f"on line {self.lines_before() + line}") from error
        if not is_prefix:
            remedy = "quote to ''" if self.stop is None else "quote to '' or split to false"
            where = f"{self.file.name}, line {self.lines_before() + line}"
            raise DataError(f"{where} opens a quote that is never closed. Correct the line, or set {remedy}.")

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
