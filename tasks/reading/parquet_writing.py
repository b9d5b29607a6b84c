"""Writes parts, whose types may differ, as one Parquet file."""

import itertools
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

import pyarrow as pa

from ...ensemble.schema.arrow import pc
from .column_types import as_text, is_text_type

_ROWS_TO_JUDGE = 10_000
_MAY_VARY = pa.large_string(), pa.int64(), pa.float32(), pa.float64()


def write_parquet(tables: Iterator[pa.Table], path: str) -> None:
    """Each run of parts with the same types gets a file. Several such files are widened and joined."""
    files, schemas = [], []
    types_with_values: dict[str, list[pa.DataType]] = defaultdict(list)

    def noting_types(table: pa.Table) -> pa.Table:
        for name, column in zip(table.column_names, table.columns, strict=True):
            if column.null_count < len(column) and column.type not in types_with_values[name]:
                types_with_values[name].append(column.type)
        return table

    for schema, run in itertools.groupby(map(noting_types, tables), lambda table: table.schema):
        files.append(f"{path}.{len(files)}")
        schemas.append(schema)
        _write(run, schema, files[-1])
    if len(files) == 1:
        os.replace(files[0], path)
        return
    fields = [(each.name, _common_type(types_with_values[each.name] or [each.type])) for each in schemas[0]]
    widest = pa.schema(fields)
    _write(_widened(files, widest), widest, path)


def _write(tables: Iterator[pa.Table], schema: pa.Schema, path: str) -> None:
    import pyarrow.parquet

    first = next(tables, schema.empty_table())
    coded: Any = [name for name in schema.names if not _is_varied(first[name][:_ROWS_TO_JUDGE])]
    # The least and greatest of a CSV's numbers, compared as text, would help no reader.
    ranged: Any = [each.name for each in schema if each.name in coded or not is_text_type(each.type)]
    with pyarrow.parquet.ParquetWriter(path, schema, use_dictionary=coded, write_statistics=ranged) as writer:
        for table in itertools.chain([first], tables):
            writer.write(table)


def _is_varied(column: Any) -> bool:
    """Trying a dictionary on such a column would double the time to write it."""
    return column.type in _MAY_VARY and 2 * len(pc.unique(column)) > len(column)


def _widened(files: Iterable[str], schema: pa.Schema) -> Iterator[pa.Table]:
    import pyarrow.parquet

    for file in files:
        with pyarrow.parquet.ParquetFile(file) as parquet:
            for group in range(parquet.num_row_groups):
                columns = parquet.read_row_group(group).columns
                yield pa.table(list(map(_cast, columns, schema.types, strict=True)), schema)
        os.remove(file)


def _common_type(types: list[pa.DataType]) -> pa.DataType:
    schemas = [pa.schema([("", kind)]) for kind in types]
    try:
        return pa.unify_schemas(schemas, promote_options="permissive").types[0]
    except pa.ArrowException:
        return pa.large_string()


def _cast(column: Any, kind: pa.DataType) -> Any:
    if column.null_count == len(column):
        return pa.nulls(len(column), kind)
    return (as_text(column) if is_text_type(kind) else column).cast(kind, safe=False)
