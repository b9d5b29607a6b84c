"""Parquet files, cut between row groups."""

import contextlib
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Self

import pyarrow as pa

from ...ensemble.errors import DataError
from ...ensemble.schema.frames import check_names
from . import pieces
from .column_types import ColumnType, is_text_type
from .files import SourceFile
from .options import ReadOptions
from .pieces import Cells, Piece

_UNNAMED_INDEX = re.compile(r"__index_level_\d+__|__null_dask_index__")


@contextlib.contextmanager
def _opened(file: SourceFile) -> Iterator[Any]:
    import pyarrow.parquet

    with file.open() as stream:
        try:
            seekable = pa.BufferReader(stream.read()) if file.is_compressed else stream
            yield pyarrow.parquet.ParquetFile(seekable, pre_buffer=True, page_checksum_verification=True)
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
        with _opened(self.file) as parquet:
            return self._cells(
                parquet.read() if self.groups is None else parquet.read_row_groups(self.groups)
            )

    def head(self, n_rows: int) -> Cells:
        with _opened(self.file) as parquet:
            batches = []
            for group in self.groups or range(parquet.num_row_groups):
                if (wanted := n_rows - sum(map(len, batches))) <= 0:
                    break
                batches += [next(parquet.iter_batches(wanted, [group]), None) or []]
            return self._cells(pa.Table.from_batches(filter(len, batches), parquet.schema_arrow))

    def _cells(self, table: pa.Table) -> Cells:
        check_names(table.column_names)
        columns = {
            name: _plain(column)
            for name, column in zip(table.column_names, table.columns, strict=True)
            if not _UNNAMED_INDEX.fullmatch(name)
        }
        return Cells(columns, len(table), lambda row: f"row {self.first_row + row + 1}")


def _plain(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Without a dictionary, whose order differs from file to file, and with one type for all strings."""
    kind = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
    return column.cast(pa.large_string() if is_text_type(kind) or pa.types.is_string_view(kind) else kind)
