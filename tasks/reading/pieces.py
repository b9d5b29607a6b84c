"""What every format provides: pieces of a file, which load as Arrow arrays."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import pyarrow as pa

from .column_types import ColumnType
from .files import SourceFile
from .options import ReadOptions

PIECE_BYTES = 32 << 20


@dataclass(frozen=True)
class Cells:
    columns: dict[str, Any]  # Arrow arrays, chunked or not
    n_rows: int
    place: Callable[[int], str]  # where a row is in the file, such as "line 12"
    untyped: frozenset[str] = frozenset()  # columns whose strings may stand for numbers or dates
    declared: Mapping[str, ColumnType] = field(default_factory=dict)  # by the file's own header
    target: str | None = None
    has_all_columns: bool = True  # false where a column with no values goes unmentioned
    delimiter: str | None = None


@dataclass(frozen=True)
class Piece:
    file: SourceFile
    options: ReadOptions

    @classmethod
    def cut(cls, file: SourceFile, options: ReadOptions) -> list[Self]:
        return [cls(file, options)]

    def load(self, types: Mapping[str, ColumnType] | None = None) -> Cells:
        """Given `types`, a format may convert columns as it parses them, where that is quicker."""
        raise NotImplementedError

    def load_with_verbatim(self, types: Mapping[str, ColumnType]) -> tuple[Cells, Cells]:
        """What `load` gives, and the cells as the file has them."""
        return self.load(types), self.load()

    def head(self, n_rows: int) -> Cells:
        """At least this many rows, if the piece has them."""
        return self.load()


def strings(values: Any) -> pa.Array:
    return pa.array(values, pa.large_string())
