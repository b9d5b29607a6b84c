"""A piece of a file, read with the table's types."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd
import pyarrow as pa

from ...ensemble.errors import DataError
from ...ensemble.schema import TYPES_ATTRIBUTE, no_such_column
from ...ensemble.schema.arrow import pc, whole
from ...ensemble.schema.cells import is_coded
from ...ensemble.schema.limits import MAX_CELL_BYTES
from .column_types import ColumnType, as_text, blank_to_null, is_text_type, kind_of
from .header import UNNAMED
from .pieces import Cells, Piece, strings

_NULL_FOLDER = "__HIVE_DEFAULT_PARTITION__"


@dataclass(frozen=True)
class Partition:
    piece: Piece
    types: Mapping[str, ColumnType]

    def read(self) -> pd.DataFrame:
        return with_plain_strings(self.read_compact())

    def read_compact(self) -> pd.DataFrame:
        """As `read`, but strings may come as Arrow dictionaries, which are smaller and quicker to encode."""
        return self.frame(self.typed_columns())

    def head(self, n_rows: int) -> pd.DataFrame:
        """The first rows of `read`. Most formats need not parse the rest."""
        return with_plain_strings(self.frame(self._typed(self.piece.head(n_rows))).head(n_rows))

    def read_with_verbatim(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        """`read_compact`, and the same with each cell as the file has it: "007", "1.50" and "NA" stay so."""
        cells, verbatim = self.piece.load_with_verbatim(self.types)
        columns = {
            name: _to_pandas(
                as_text(column) if pa.types.is_dictionary(column.type) else column, keep_type=True
            )
            for name, column in self._in_order(_with_folder_values(self.piece, verbatim)).items()
        }
        return self.frame(self._typed(cells)), pd.DataFrame(columns, copy=False)

    def typed_columns(self) -> dict[str, Any]:
        """Arrow arrays."""
        return self._typed(self.piece.load(self.types))

    def _typed(self, cells: Cells) -> dict[str, Any]:
        cells = cleaned(self.piece, cells)
        return {name: self._convert(name, column, cells) for name, column in self._in_order(cells).items()}

    def frame(self, typed_columns: dict[str, Any]) -> pd.DataFrame:
        columns = {}
        for name, column in typed_columns.items():
            stays_coded = pa.types.is_dictionary(column.type) and self.types[name].kind != "declared"
            columns[name] = _to_pandas(column, keep_type=stays_coded)
        frame = pd.DataFrame(columns, copy=False)
        if marks := {name: kind.mark for name, kind in self.types.items() if kind.mark}:
            frame.attrs[TYPES_ATTRIBUTE] = marks
        return frame

    def _in_order(self, cells: Cells) -> dict[str, Any]:
        file = self.piece.file.name
        if cells.n_rows:
            for name in cells.columns:
                if name not in self.types and not name.startswith(UNNAMED):
                    remedy = "" if cells.has_all_columns else " Name it in column_types."
                    raise DataError(f"{file} has a column {name!r} that the table's first rows lack.{remedy}")
            for name in self.types:
                if cells.has_all_columns and name not in cells.columns:
                    raise DataError(
                        f"{file} differs from the other files. {no_such_column(name, [*cells.columns])}"
                    )
        absent = pa.nulls(cells.n_rows, pa.large_string())
        return {name: cells.columns.get(name, absent) for name in self.types}

    def _convert(self, name: str, column: Any, cells: Cells) -> Any:
        kind = self.types[name]
        if _longest(column) > MAX_CELL_BYTES:
            row = pc.index(pc.greater(pc.binary_length(as_text(column)), MAX_CELL_BYTES), True).as_py()
            where = f"{self.piece.file.name}, {cells.place(row)}"
            raise DataError(f"{where}: column {name!r} has more than {MAX_CELL_BYTES:,} bytes, the limit.")
        converted, row = kind.convert(column, name in cells.untyped)
        if row >= 0:
            expected, settings = kind.expected
            raise DataError(
                f"{self.piece.file.name}, {cells.place(row)}: column {name!r} holds "
                f"{as_text(column[row : row + 1])[0].as_py()[:60]!r} where {expected} is expected. "
                f"Correct it, set {settings}, or make the column a 'category' in column_types."
            )
        return converted


def with_plain_strings(frame: pd.DataFrame) -> pd.DataFrame:
    """Rows from `read_compact`, as `read` gives them."""
    frame = frame.copy(deep=False)
    for name, cells in frame.items():
        if is_coded(cells):
            frame[name] = _to_pandas(as_text(pa.array(cells.array)), keep_type=False)
    return frame


def _longest(column: Any) -> int:
    values = whole(column).dictionary if pa.types.is_dictionary(column.type) else column
    return (pc.max(pc.binary_length(values)).as_py() or 0) if is_text_type(values.type) else 0


def cleaned(piece: Piece, cells: Cells) -> Cells:
    """The cells with the folders' columns, and with nulls for the values that the user calls missing."""
    cells = _with_folder_values(piece, cells)
    if not (missing := piece.options.missing):
        return cells

    def clean(column: Any) -> Any:
        if kind_of(column.type) not in ("text", "numeric"):
            return column
        return pc.if_else(pc.is_in(pc.utf8_trim_whitespace(as_text(column)), strings(missing)), None, column)

    return replace(cells, columns={name: clean(column) for name, column in cells.columns.items()})


def _with_folder_values(piece: Piece, cells: Cells) -> Cells:
    added = {
        name: pa.repeat(strings([None if value == _NULL_FOLDER else value])[0], cells.n_rows)
        for name, value in piece.file.folder_values
        if name not in cells.columns
    }
    return replace(cells, columns=cells.columns | added, untyped=cells.untyped.union(added))


def _to_pandas(column: Any, keep_type: bool) -> Any:
    kind = column.type
    if is_text_type(kind):
        return pd.array(blank_to_null(column) if keep_type else column, dtype="str")
    is_exact = pa.types.is_integer(kind) and column.null_count
    if keep_type or is_exact or pa.types.is_nested(kind) or pa.types.is_decimal(kind):
        return pd.arrays.ArrowExtensionArray(column)
    if pa.types.is_floating(kind) or pa.types.is_integer(kind):
        return column.to_numpy(zero_copy_only=False)
    return column.to_pandas(types_mapper={pa.bool_(): pd.BooleanDtype()}.get, date_as_object=False).array
