"""Which row of a sheet or delimited file names the columns."""

import re
from collections import Counter
from collections.abc import Sequence

from ...ensemble.errors import DataError
from ...ensemble.schema.frames import check_names
from .options import ReadOptions

ROWS_TO_SEE = 60
UNNAMED = "Unnamed: "  # and the position, as pandas names such a column

_MEASUREMENT = re.compile(r"[+-]?[0-9]*[.,][0-9]+")


def find_header(rows: Sequence[Sequence[str]]) -> int | None:
    """The first row that spans the table below it. Titles and notes above it fill only a cell or two."""
    filled = [{place for place, cell in enumerate(row) if cell.strip()} for row in rows]
    written = [places for places in filled if places]
    body = written[len(written) // 2 :]
    counts = Counter(place for places in body for place in places)
    used = {place for place, count in counts.items() if count > len(body) / 2}
    for index, places in enumerate(filled):
        if places and (places >= used - {min(used, default=0)} or len(places) > max(2, len(used) / 2)):
            return index
    return None


def read_header(rows: Sequence[Sequence[str]], options: ReadOptions, where: str) -> tuple[list[str], int]:
    """The columns' names, and the index of the first row of data."""
    index = find_header(rows) if options.skip_rows is None else options.skip_rows
    if index is None or index >= len(rows):
        return [], len(rows)
    if options.header is False:
        first = options.skip_rows or 0
        return [f"x{place}" for place in range(max(map(len, rows[first:])))], first
    cells = [cell.strip() for cell in rows[index]]
    names = [cell or f"{UNNAMED}{place}" for place, cell in enumerate(cells)]
    try:
        check_names(names)
    except DataError as error:
        raise DataError(f"{where}: {error} If row {index + 1} is data, set header to false.") from None
    if options.header is None and (number := next(filter(_MEASUREMENT.fullmatch, cells), None)):
        raise DataError(
            f"{where}: row {index + 1} should name the columns, but holds {number}. "
            "Set header to false to call them x0, x1 and so on, or to true if these are their names."
        )
    is_underlined = index + 1 < len(rows) and _is_underline(rows[index + 1])
    return names, index + (2 if is_underlined else 1)


def _is_underline(row: Sequence[str]) -> bool:
    """As SQL consoles write one. A row of one or two dashes a cell is a row of missing values."""
    cells = [cell.strip() for cell in row if cell.strip()]
    return len(cells) > 1 and set("".join(cells)) == {"-"} and max(map(len, cells)) > 2
