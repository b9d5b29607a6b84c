"""The largest input that Hedgerow takes. docs/input.md lists the same figures."""

from ..errors import DataError

MAX_COLUMNS = 100_000
MAX_CLASSES = 10_000
MAX_CATEGORIES = 100_000  # in one column
MAX_DISTINCT_BYTES = 32 << 20  # of one column's distinct values together
MAX_TERMS = 30_000  # kept for one text column
MAX_CELL_BYTES = 4 << 20
MAX_CELLS = 1_000_000_000  # of one ARFF file or part of a JSON Lines file, counting those left unstated
MAX_WORKBOOK_BYTES = 2 << 30  # unpacked


def check_limit(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise DataError(f"Too many {what}: found {count:,}, and the limit is {limit:,}.")
