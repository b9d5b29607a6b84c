"""Tables from files, and to files.

Each format cuts a file into pieces that load as Arrow arrays. The table's first rows settle one type for each
column, and a partition is a piece converted to those types. Nothing here imports Dask.
"""

from .files import SourceFile
from .options import ReadOptions
from .partition import Partition
from .source import TableSource, open_table, read_table
from .writing import write_table

__all__ = ["Partition", "ReadOptions", "SourceFile", "TableSource", "open_table", "read_table", "write_table"]
