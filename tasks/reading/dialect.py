"""How a delimited file is laid out, judged by its first lines."""

import csv
import io
import itertools
import re
import tempfile
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from ...ensemble.schema.limits import MAX_CELL_BYTES
from .header import ROWS_TO_SEE, find_header, read_header
from .text_files import WINDOW, TextPiece, decode, is_utf8


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    encoding: str | None
    names: tuple[str, ...]
    header_lines: int
    is_spaced: bool  # a space comes before opening quotes, which Arrow does not allow


def csv_reader(text: str, delimiter: str, quote: str) -> Any:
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
    if not any(rival in text for rival in ";|\t"):  # It knows no others, and is slow to start.
        return ","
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
        rows = list(itertools.islice(csv_reader(text, delimiter, quote), ROWS_TO_SEE))
        width = len(rows[find_header(rows) or 0]) if rows else 0
        return (sum(len(row) == width for row in rows), width) if width > 1 else (0, 0)

    return max(dict.fromkeys([",", *proposals]), key=merit)


@lru_cache(maxsize=64)
def find_dialect(piece: TextPiece) -> Dialect:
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
    reader = csv_reader(text, delimiter, options.quote)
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
