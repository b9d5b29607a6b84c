"""JSON Lines: one object on each line."""

import contextlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from ...ensemble.errors import DataError
from ...ensemble.schema import text_of
from ...ensemble.schema.limits import MAX_CELLS, MAX_COLUMNS, check_limit
from .column_types import ColumnType
from .pieces import Cells, strings
from .text_files import TextPiece, is_utf8, lines_of


@dataclass(frozen=True)
class JsonLinesPiece(TextPiece):
    def load(self, types: Mapping[str, ColumnType] | None = None) -> Cells:
        data = self.read()
        table = _parse_quickly(data, types) if types and not self.options.encoding else None
        if table is None:
            return self.parse(data, False)
        columns = dict(zip(table.column_names, table.columns, strict=True))

        def place(row: int) -> str:
            return self.parse(data, False).place(row)

        return Cells(columns, len(table), place, frozenset(columns), has_all_columns=False)

    def parse(self, data: bytes, is_prefix: bool) -> Cells:
        lines = lines_of(self.file, self.options, data)
        numbers = [number for number, line in enumerate(lines) if line.strip()]

        def place(row: int) -> str:
            return f"line {self.lines_before() + numbers[row] + 1}"

        records = []
        try:
            for number in numbers:
                records.append(json.loads(lines[number]))
                if not isinstance(records[-1], dict):
                    raise ValueError(f"it is a {type(records.pop()).__name__}")
            names = dict.fromkeys(name for record in records for name in record)
            check_limit(len(names), MAX_COLUMNS, f"columns in {self.file.name}")
            check_limit(len(names) * len(records), MAX_CELLS, f"cells in {self.file.name}")
            columns = {_checked(name): _column([record.get(name) for record in records]) for name in names}
        except DataError:
            raise
        except UnicodeError:
            raise DataError(f"{self.file.name} has a \\u escape that is only half of a character.") from None
        except (ValueError, RecursionError) as error:
            raise DataError(
                f"{self.file.name}, {place(min(len(records), len(numbers) - 1))} is not a JSON object: "
                f"{getattr(error, 'msg', error)}. JSON Lines has one object on each line."
            ) from None
        return Cells(columns, len(records), place, frozenset(columns), has_all_columns=False)


def _parse_quickly(data: bytes, types: Mapping[str, ColumnType]) -> pa.Table | None:
    """Arrow's parser, which needs one JSON type in each column. None if anything is irregular."""
    import pyarrow.json

    arrow_types = {"numeric": pa.float64(), "boolean": pa.bool_(), "date": pa.string(), "text": pa.string()}
    if not is_utf8(data) or any(kind.mark == "nested" for kind in types.values()):
        return None
    schema = pa.schema(
        [(name, arrow_types[kind.kind]) for name, kind in types.items() if kind.kind in arrow_types]
    )
    try:
        table = pyarrow.json.read_json(
            pa.BufferReader(data),
            pyarrow.json.ReadOptions(use_threads=False),
            pyarrow.json.ParseOptions(explicit_schema=schema),
        )
        table.validate(full=True)
        return table
    except pa.ArrowException:
        return None


def _checked(name: str) -> str:
    return name.encode().decode()


def _column(values: list[Any]) -> pa.Array:
    """The values in their own type, or as text if they have several."""
    types = set(map(type, values)) - {type(None)}
    if types == {str}:
        return strings(values)
    if types <= {int, float} or types == {bool} or types <= {list, dict}:
        with contextlib.suppress(pa.ArrowException, OverflowError):
            return pa.array(values, from_pandas=True)
    return strings([_as_text(value) for value in values])


def _as_text(value: Any) -> str | None:
    return None if value is None else json.dumps(value) if isinstance(value, list | dict) else text_of(value)
