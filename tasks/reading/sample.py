"""The first rows of a table. They are counted in rows, so they never depend on how the table is cut."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import pyarrow as pa

from ...ensemble.schema.arrow import whole
from ...ensemble.schema.cells import without_marks
from ...ensemble.schema.labels import join_declared
from .column_types import ColumnType, as_text, is_text_type, kind_of
from .partition import cleaned
from .pieces import Cells, Piece

SAMPLE_ROWS = 10_000
SEARCH_ROWS = 1_000_000  # for a value in a column that has none in the sample
_SEARCH_VALUES = 100


@dataclass
class Sample:
    columns: dict[str, pa.Array] = field(default_factory=dict)
    untyped: set[str] = field(default_factory=set)
    declared: dict[str, ColumnType] = field(default_factory=dict)
    target: str | None = None
    has_semicolons: bool = False
    has_all_columns: bool = True
    n_rows: int = 0

    @classmethod
    def of(cls, pieces: Sequence[Piece]) -> Sample:
        sample, parts = cls(), defaultdict(list)
        for cells, count in _heads(pieces, SAMPLE_ROWS):
            for name, column in cells.columns.items():
                parts[name].append(column[:count])
            for name, kind in cells.declared.items():
                known = sample.declared.get(name, kind).categories
                categories = join_declared(known, kind.categories) or ()
                sample.declared[name] = replace(kind, categories=categories)
            sample.untyped |= cells.untyped
            sample.target = sample.target or cells.target
            sample.has_semicolons |= cells.delimiter == ";"
            sample.has_all_columns &= cells.has_all_columns
            sample.n_rows += count
        for name, arrays in parts.items():
            sample._set(name, arrays)
        return sample

    def search(self, pieces: Sequence[Piece], names: Sequence[str]) -> None:
        """Looks further down for the first values of those columns that have none so far."""
        has_more = self.n_rows >= SAMPLE_ROWS
        found: dict[str, list] = {name: [] for name in names if has_more and self._says_nothing(name)}
        if not found:
            return
        for cells, count in _heads(pieces, SEARCH_ROWS):
            for name in found.keys() & cells.columns.keys():
                found[name].append(_values_in(cells.columns[name][:count])[:_SEARCH_VALUES])
            if all(sum(map(len, arrays)) >= _SEARCH_VALUES for arrays in found.values()):
                break
        for name, arrays in found.items():
            if any(map(len, arrays)):
                self._set(name, arrays, _SEARCH_VALUES)

    def add_rare_columns(self, pieces: Sequence[Piece], names: Sequence[str]) -> None:
        """Adds those of these columns that rows further down mention."""
        lacking = dict.fromkeys(name for name in names if name not in self.columns)
        for cells, _ in _heads(pieces, SEARCH_ROWS) if lacking else ():
            self.columns |= {name: cells.columns[name][:0] for name in lacking if name in cells.columns}
            if lacking.keys() <= self.columns.keys():
                return

    def _says_nothing(self, name: str) -> bool:
        cells = self.columns[name]
        is_open = pa.types.is_null(cells.type) or (name in self.untyped and name not in self.declared)
        return is_open and not len(_values_in(cells[:20])) and not len(_values_in(cells))

    def _set(self, name: str, arrays: list, limit: int | None = None) -> None:
        """Joins a column's parts. Parts of clashing types are judged as text would be."""
        arrays = [whole(array) for array in arrays]
        telling = [array for array in arrays if array.null_count < len(array)]
        types = {array.type for array in telling} or {array.type for array in arrays} - {pa.null()}
        kinds = set(map(kind_of, types))
        if len(types) <= 1:
            kind = types.pop() if types else pa.null()
            arrays = [array if array.type == kind else pa.nulls(len(array), kind) for array in arrays]
        elif all(map(pa.types.is_nested, types)):
            arrays = telling[:1]
        elif kinds == {"date"}:
            arrays = [array.cast(pa.timestamp("us"), safe=False) for array in arrays]
        elif kinds == {"numeric"}:
            arrays = [array.cast(pa.float64(), safe=False) for array in arrays]
        else:
            arrays = [as_text(array) for array in arrays]
            self.untyped.add(name)
        self.columns[name] = pa.concat_arrays(arrays)[:limit]


def _values_in(cells: Any) -> Any:
    return (without_marks(cells) if is_text_type(cells.type) else cells).drop_null()


def _heads(pieces: Sequence[Piece], n_rows: int) -> Iterator[tuple[Cells, int]]:
    """The pieces that hold the first rows, each with the number of its rows that count."""
    for piece in pieces:
        cells = cleaned(piece, piece.head(n_rows))
        yield cells, min(cells.n_rows, n_rows)
        n_rows -= cells.n_rows
        if n_rows <= 0:
            return
