"""A table in files: its columns, their types, and its partitions."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ...ensemble.errors import DataError
from ...ensemble.schema import Schema, no_such_column
from ...ensemble.schema.arrow import pc
from ...ensemble.schema.frames import check_column_types, check_names
from .arff import ArffPiece
from .c45 import C45Piece
from .column_types import STORED, TEXT, ColumnType, is_blank, is_text_type
from .delimited import DelimitedPiece
from .files import FORMAT_OF_SUFFIX, Source, SourceFile, find_files, suffixes_of
from .header import UNNAMED
from .inference import Inference
from .json_lines import JsonLinesPiece
from .options import ReadOptions
from .parquet import ParquetPiece
from .partition import Partition
from .pieces import Piece
from .sample import Sample
from .shelf import Shelf
from .workbook import WorkbookPiece

_PIECES: dict[str, type[Piece]] = {
    "csv": DelimitedPiece,
    "tsv": DelimitedPiece,
    "parquet": ParquetPiece,
    "jsonl": JsonLinesPiece,
    "xlsx": WorkbookPiece,
    "arff": ArffPiece,
    "c45": C45Piece,
}


@dataclass(frozen=True)
class TableSource:
    """Holds no rows. Each partition can be pickled, and read wherever the files can be reached."""

    files: tuple[SourceFile, ...]
    columns: tuple[str, ...]
    default_target: str | None
    partitions: tuple[Partition, ...]
    shelf: Shelf | None = None  # see `remembering`

    def read_by(self, method: Callable[[Any], Any]) -> TableSource:
        """The same table, whose partitions give `method(partition)` when they are read."""
        return replace(self, partitions=tuple(_ReadBy(method, partition) for partition in self.partitions))


@dataclass(frozen=True)
class _ReadBy:
    method: Callable[[Partition], Any]
    partition: Partition

    def read(self) -> Any:
        return self.method(self.partition)


def open_table(
    source: Source, options: ReadOptions | None = None, *, schema: Schema | None = None
) -> TableSource:
    """Opens a file, a folder, a glob or a list of them. With a model's schema, its columns are read by it."""
    options = options or ReadOptions()
    pieces = [piece for file in _data_files(source) for piece in _cut(file, options)]
    where = pieces[0].file.name
    sample = Sample.of(pieces)
    if not sample.columns:
        raise DataError(f"{where} is empty.")
    types = _settle_types(sample, pieces, options, schema)
    names_files = [piece.names_file for piece in pieces if isinstance(piece, C45Piece)]
    files = dict.fromkeys([*(piece.file for piece in pieces), *names_files])
    return TableSource(tuple(files), tuple(types), sample.target, tuple(Partition(p, types) for p in pieces))


def read_table(source: Source, options: ReadOptions | None = None, **option_fields: Any) -> pd.DataFrame:
    """The whole table as a typed DataFrame. Keywords are the fields of `ReadOptions`."""
    table = open_table(source, replace(options or ReadOptions(), **option_fields))
    frames = [partition.read() for partition in table.partitions]
    frame = pd.concat([frame for frame in frames if len(frame)] or frames[:1], ignore_index=True)
    exact = {name: _narrowest(frame.loc[:, name]) for name in frame.select_dtypes(["float64", "boolean"])}
    return frame.astype({name: dtype for name, dtype in exact.items() if dtype}).copy()


def _narrowest(cells: pd.Series) -> type | None:
    """A partition cannot know that a column is whole numbers throughout, or has no gaps. The table can."""
    if cells.hasnans or cells.empty:
        return None
    if cells.dtype.kind == "b":
        return bool
    values = cells.to_numpy()
    return np.int64 if (values == np.rint(values)).all() and np.abs(values).max() < 2**53 else None


def _data_files(source: Source) -> list[SourceFile]:
    """C4.5's .names file stands for the .data file beside it, unless that is there already."""
    files = find_files(source)
    data = [file for file in files if suffixes_of(file.url)[0] != ".names"]
    data = data or [sibling for file in files if (sibling := file.sibling(".data"))]
    if not data:
        raise DataError(f"{files[0].name} describes a table, but there is no .data file beside it.")
    return data


def _cut(file: SourceFile, options: ReadOptions) -> list:
    name = options.format or FORMAT_OF_SUFFIX.get(suffixes_of(file.url)[0])
    if name is None:
        name = "parquet" if file.read(0, 4) == b"PAR1" else "csv"
    elif name == "c45" and not options.format and not file.sibling(".names"):
        name = "csv"
    if name == "tsv":
        options = replace(options, delimiter=options.delimiter or "\t")
    return _PIECES[name].cut(file, options)


def _settle_types(
    sample: Sample, pieces: list[Piece], options: ReadOptions, schema: Schema | None
) -> dict[str, ColumnType]:
    where = pieces[0].file.name
    chosen = {column.name: column.kind for column in schema.columns} if schema else dict(options.column_types)
    for name, cells in list(sample.columns.items()):
        if name.startswith(UNNAMED) and name not in chosen and pc.all(is_blank(cells), min_count=0).as_py():
            del sample.columns[name]
    if not sample.has_all_columns:
        sample.add_rare_columns(pieces, [*chosen, *options.column_types])
    names = list(sample.columns)
    check_names(names)
    if schema is None:
        check_column_types(chosen, names)
        sample.search(pieces, [name for name in names if name not in chosen])
    elif lacking := [name for name in chosen if name not in sample.columns]:
        spare = [name for name in names if name not in chosen] or names
        raise DataError(f"{where}: {no_such_column(lacking[0], spare)} The model needs it.")

    inference = Inference(where, options, sample.columns, sample.untyped, sample.has_semicolons)

    def settle(name: str) -> ColumnType:
        kind, declared = chosen.get(name), sample.declared.get(name)
        as_it_is = TEXT if is_text_type(sample.columns[name].type) else STORED
        if declared and (kind == declared.kind or (not schema and kind is None)):
            return declared
        if kind == "numeric":
            return inference.number_type(name)
        if kind == "date":
            return inference.date_type(name)
        if schema:
            return as_it_is
        if kind == "category" and declared and declared.categories:
            return declared
        return replace(as_it_is, mark=kind) if kind else inference.infer(name)

    return {name: settle(name) for name in names}
