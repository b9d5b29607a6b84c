"""Small helpers for Arrow."""

from typing import Any

import pyarrow as pa
import pyarrow.compute

# Arrow creates these functions at import, so a type checker cannot see them.
pc: Any = pyarrow.compute


def whole(cells: Any) -> Any:
    """An array in one chunk, with no copy if it has only one."""
    if isinstance(cells, pa.ChunkedArray):
        return cells.chunk(0) if cells.num_chunks == 1 else cells.combine_chunks()
    return cells
