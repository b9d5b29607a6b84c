"""How values are written in SQL, and where DuckDB and SQLite differ."""

import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from .decision import ExportError

_CONTROL = re.compile(r"([\x00-\x1f\x7f])")


def identifier(name: str) -> str:
    if not name or "\0" in name:
        raise ExportError(f"SQL cannot name a column or table {name!r}")
    return '"' + name.replace('"', '""') + '"'


def real(number: float) -> str:
    """With an exponent, or DuckDB would read a DECIMAL. SQLite can misread the shortest form by one bit."""
    if math.isinf(number):
        return "1e999" if number > 0 else "-1e999"
    shortest = repr(float(number))
    if Decimal(shortest) != Decimal(number):
        return f"{number:.18e}"
    return shortest if "e" in shortest else f"{shortest.removesuffix('.0')}e0"


@dataclass(frozen=True)
class Dialect:
    """Templates. `{cell}` is an input column; `type`, `written` and `number` are what was read from it."""

    name: str
    character: str  # The function that makes one from its code.
    numbered_rows: str
    original: str  # Where the result's other columns come from,
    row_number: str  # and its column that equals `_row`.
    original_columns: str
    cell_number: str
    number: str
    is_double: str
    seconds: str  # Since 1970, in UTC.
    calendar: Mapping[str, str]
    words: str | None  # In lower case, with one space on each side of each.
    packed_row: str
    unpack: Callable[[str, Mapping[str, str]], str]

    def literal(self, value: Any) -> str:
        if isinstance(value, str):
            pieces = enumerate(_CONTROL.split(value))
            return " || ".join(
                f"{self.character}({ord(piece)})" if odd % 2 else "'" + piece.replace("'", "''") + "'"
                for odd, piece in pieces
            )
        return "NULL" if value is None else real(value) if isinstance(value, float) else str(value).upper()

    def table(self, name: str, columns: Iterable[str], rows: Iterable[Sequence[Any]]) -> str:
        lines = ",\n".join(f"    ({', '.join(map(self.literal, row))})" for row in rows)
        return _table(name, columns, f"VALUES\n{lines}")

    def long_table(self, name: str, columns: Mapping[str, str], rows: Iterable[Sequence[Any]]) -> str:
        """For rows that hold none of the user's text. `columns` gives their types.

        They go in one string: DuckDB is slow to parse a long VALUES, and SQLite misjudges its size.
        """
        lines = ",\n".join(f"    {self.packed_row.format(', '.join(map(_packed, row)))}" for row in rows)
        return _table(name, columns, self.unpack(f"'[\n{lines}\n  ]'", columns))


def _packed(value: Any) -> str:
    if isinstance(value, str):
        return f'"{value}"'
    return "null" if value is None else real(value) if isinstance(value, float) else str(value)


def _from_structs(text: str, columns: Mapping[str, str]) -> str:
    fields = ", ".join(f"{column} {kind}" for column, kind in columns.items())
    return f"SELECT unnest(CAST({text} AS STRUCT({fields})[]), recursive := true)"


def _from_json(text: str, columns: Mapping[str, str]) -> str:
    fields = ", ".join(f"line.value ->> {place}" for place in range(len(columns)))
    # SQLite guesses 25 rows for each json_each, and indexes only a table that it takes to be long.
    return f"SELECT {fields}\n  FROM json_each('[0]'), json_each('[0]'), json_each({text}) AS line"


def _table(name: str, columns: Iterable[str], query: str) -> str:
    return f"{name} ({', '.join(columns)}) AS MATERIALIZED (\n  {query}\n)"


DUCKDB = Dialect(
    name="DuckDB",
    character="chr",
    numbered_rows="MATERIALIZED (SELECT row_number() OVER () AS _row, * FROM {table})",
    original="_input",
    row_number="_row",
    original_columns="original.* EXCLUDE (_row)",
    cell_number="TRY_CAST({cell} AS DOUBLE)",
    number="nullif(CASE WHEN type LIKE 'DECIMAL%' THEN TRY_CAST(written AS DOUBLE) ELSE number END, 'NaN')",
    is_double="type = 'DOUBLE'",
    seconds=r"""floor(CASE
      WHEN NOT regexp_matches(written, '^\s*\d\d\d\d-\d\d-\d\d([T ][\d:.]+ ?(Z|[+-][\d:]+)?)?\s*$') THEN NULL
      WHEN regexp_matches(written, ':.*[Z+-]') THEN epoch(TRY_CAST(written AS TIMESTAMPTZ))
      ELSE epoch(TRY_CAST(written AS TIMESTAMP))
    END)""",
    calendar={
        part: f"{function}(make_timestamp(CAST(seconds AS BIGINT) * 1000000))"
        for part, function in {"month": "month", "day": "day", "weekday": "isodow", "hour": "hour"}.items()
    },
    words=r"' ' || regexp_replace(lower(written), '[^\pL\pN\pM]+', ' ', 'g') || ' '",
    packed_row="({})",
    unpack=_from_structs,
)

SQLITE = Dialect(
    name="SQLite",
    character="char",
    numbered_rows="(SELECT _rowid_ AS _row, * FROM {table})",
    original="{table}",
    row_number="_rowid_",
    original_columns="original.*",
    # A cast turns any text into a number. The comparison holds only for text that is one.
    cell_number=(
        "iif(typeof({cell}) = 'integer' OR CAST({cell} AS REAL) = {cell}, CAST({cell} AS REAL), NULL)"
    ),
    number="number",
    is_double="type = 'real'",
    # Without the fraction of a second, which SQLite would round up.
    seconds="""CASE WHEN written GLOB '[0-9][0-9][0-9][0-9]-*'
      THEN CAST(strftime('%s', substr(written, 1, 19) || ltrim(substr(written, 20), '.0123456789')) AS REAL)
    END""",
    calendar={
        "month": "CAST(strftime('%m', seconds, 'unixepoch') AS INTEGER)",
        "day": "CAST(strftime('%d', seconds, 'unixepoch') AS INTEGER)",
        "weekday": "(strftime('%w', seconds, 'unixepoch') + 6) % 7 + 1",
        "hour": "CAST(strftime('%H', seconds, 'unixepoch') AS INTEGER)",
    },
    words=None,
    packed_row="[{}]",
    unpack=_from_json,
)

DIALECTS = {"duckdb": DUCKDB, "sqlite": SQLITE}
