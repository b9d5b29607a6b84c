"""Parquet files, cut between row groups."""

import contextlib
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Self

import pyarrow as pa

from ...ensemble.errors import DataError
from ...ensemble.schema.frames import check_names
from . import pieces
from .column_types import CODED, TEXT, ColumnType, is_text_type
from .files import SourceFile
from .options import ReadOptions
from .pieces import Cells, Piece

_UNNAMED_INDEX = re.compile(r"__index_level_\d+__|__null_dask_index__")


@contextlib.contextmanager
def _opened(file: SourceFile, coded: Collection[str] = ()) -> Iterator[Any]:
    """Those of the `coded` columns that hold strings are read as dictionaries."""
    from pyarrow.parquet import ParquetFile

    with file.open() as stream:
        try:
            seekable = pa.BufferReader(stream.read()) if file.is_compressed else stream
            footer = ParquetFile(seekable)
            names = [f.name for f in footer.schema_arrow if f.name in coded and is_text_type(f.type)]
            yield ParquetFile(
                seekable,
                metadata=footer.metadata,
                read_dictionary=names,
                pre_buffer=file.is_remote,  # Joined reads spare requests, but each takes fresh memory.
                page_checksum_verification=True,
            )
        except (pa.ArrowException, OSError, UnicodeError) as error:
            raise DataError(f"{file.name} cannot be read as Parquet: {error}") from error


@dataclass(frozen=True)
class ParquetPiece(Piece):
    groups: tuple[int, ...] | None = None  # None: all of them
    first_row: int = 0

    @classmethod
    def cut(cls, file: SourceFile, options: ReadOptions) -> list[Self]:
        if file.size < pieces.PIECE_BYTES // 8 or not options.split:
            return [cls(file, options)]
        with _opened(file) as parquet:
            metadata = parquet.metadata
        cuts, groups, first_row, n_rows = [], [], 0, 0
        for group in range(metadata.num_row_groups):
            groups.append(group)
            n_rows += metadata.row_group(group).num_rows
            if (
                8 * n_rows * metadata.num_columns >= pieces.PIECE_BYTES
                or group + 1 == metadata.num_row_groups
            ):
                cuts.append(cls(file, options, tuple(groups), first_row))
                groups, first_row, n_rows = [], first_row + n_rows, 0
        return cuts or [cls(file, options)]

    def load(self, types: Mapping[str, ColumnType] | None = None) -> Cells:
        coded = {name for name, kind in (types or {}).items() if kind == TEXT and not self.options.missing}
        with _opened(self.file, coded) as parquet:
            table = parquet.read() if self.groups is None else parquet.read_row_groups(self.groups)
            return self._cells(table, coded)

    def load_with_verbatim(self, types: Mapping[str, ColumnType]) -> tuple[Cells, Cells]:
        cells = self.load(types)
        return cells, cells

    def head(self, n_rows: int) -> Cells:
        with _opened(self.file) as parquet:
            batches = []
            for group in self.groups or range(parquet.num_row_groups):
                if (wanted := n_rows - sum(map(len, batches))) <= 0:
                    break
                batches += [next(parquet.iter_batches(wanted, [group]), None) or []]
            return self._cells(pa.Table.from_batches(filter(len, batches), parquet.schema_arrow))

    def _cells(self, table: pa.Table, coded: Collection[str] = ()) -> Cells:
        check_names(table.column_names)
        columns = {
            name: _plain(column, name in coded)
            for name, column in zip(table.column_names, table.columns, strict=True)
            if not _UNNAMED_INDEX.fullmatch(name)
        }
        return Cells(columns, len(table), lambda row: f"row {self.first_row + row + 1}")


def _plain(column: pa.ChunkedArray, may_be_coded: bool) -> pa.ChunkedArray:
    """With one type for all strings, and otherwise without a dictionary."""
    is_coded = pa.types.is_dictionary(column.type)
    kind = _without_views(column.type.value_type if is_coded else column.type)
    if not is_text_type(kind):
        return column.cast(kind)
    column = column.cast(CODED if is_coded and may_be_coded else pa.large_string())
    column.validate(full=True)  # Parquet does not check that strings are UTF-8
    return column


def _without_views(kind: Any) -> pa.DataType:
    """Arrow cannot take rows from views."""
    if pa.types.is_struct(kind):
        return pa.struct(map(_field_without_views, kind))
    if pa.types.is_list(kind) or pa.types.is_large_list(kind):
        items = _field_without_views(kind.value_field)
        return pa.list_(items) if pa.types.is_list(kind) else pa.large_list(items)
    if pa.types.is_fixed_size_list(kind):
        return pa.list_(_field_without_views(kind.value_field), kind.list_size)
    if pa.types.is_map(kind):
        return pa.map_(*map(_field_without_views, (kind.key_field, kind.item_field)), kind.keys_sorted)
    if pa.types.is_string_view(kind):
        return pa.large_string()
    return pa.large_binary() if pa.types.is_binary_view(kind) else kind


def _field_without_views(field: pa.Field) -> pa.Field:
    return field.with_type(_without_views(field.type))
