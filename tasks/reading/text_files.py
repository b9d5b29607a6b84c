"""Text files as UTF-8, whole or in byte ranges that hold whole records."""

from dataclasses import dataclass
from typing import Self

import pyarrow as pa

from ...ensemble.errors import DataError
from ...ensemble.schema.limits import MAX_CELL_BYTES
from . import pieces
from .files import SourceFile
from .options import ReadOptions
from .pieces import Cells, Piece

WINDOW = 1 << 16
_LONGEST_RECORD = 4 * MAX_CELL_BYTES
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
_MOST_DISORDER = 1.6  # a table of symbols scores about 1.2, and Cyrillic misread as Windows-1252 scores 2


def is_utf8(data: bytes) -> bool:
    try:
        return data.isascii() or pa.array([data], pa.large_binary()).cast(pa.large_string()) is not None
    except pa.ArrowInvalid:
        return False


def decode(data: bytes, file: SourceFile, encoding: str | None) -> str:
    if encoding is None and not is_utf8(data):
        from charset_normalizer import from_bytes

        match = from_bytes(
            data, cp_isolation=_ENCODINGS, threshold=_MOST_DISORDER, preemptive_behaviour=False
        ).best()
        encoding = match and match.encoding
    try:
        text = data.decode(encoding or "utf-8").removeprefix("\ufeff")
    except UnicodeError as error:
        raise DataError(f"{file.name} is not readable text ({error}). Set its encoding or format.") from None
    if "\0" in text:
        raise DataError(f"{file.name} is not readable text (it has zero bytes). Set its encoding or format.")
    return text


def lines_of(file: SourceFile, options: ReadOptions, data: bytes | None = None) -> list[str]:
    """The lines of a file, or of some bytes from it."""
    data = file.read() if data is None else data
    return decode(data, file, options.encoding).replace("\r\n", "\n").replace("\r", "\n").split("\n")


def _line_feed(file: SourceFile, options: ReadOptions) -> bytes:
    """A line feed's bytes. Where they are more than one, only the file's start says in which order."""
    start = file.read(0, 4)
    for encoding in ("utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be"):
        if start.startswith("\ufeff".encode(encoding)):
            return "\n".encode(encoding)
    encoding = options.encoding or "utf-8"
    return "\n".encode(encoding).removeprefix("".encode(encoding))


@dataclass(frozen=True)
class TextPiece(Piece):
    """The records between the boundaries that follow two offsets. Neighbours find the same boundary."""

    start: int = 0
    stop: int | None = None

    @classmethod
    def cut(cls, file: SourceFile, options: ReadOptions) -> list[Self]:
        count = -(-file.size // pieces.PIECE_BYTES)
        if count < 2 or file.is_compressed or not options.split or _line_feed(file, options) != b"\n":
            return [cls(file, options)]
        offsets = [file.size * index // count for index in range(count)]
        return [
            cls(file, options, start, stop) for start, stop in zip(offsets, [*offsets[1:], None], strict=True)
        ]

    def parse(self, data: bytes, is_prefix: bool) -> Cells:
        """`data` begins the piece. A prefix ends at a line's end, which may be inside a record."""
        raise NotImplementedError

    def first_boundary(self, window: bytes, is_last: bool) -> int | None:
        """Where a record starts, in bytes that begin anywhere. `is_last`: no larger window will follow."""
        return window.find(b"\n") + 1 or None

    def read(self) -> bytes:
        start = self._boundary(self.start)
        if self.stop is None:
            return self.file.read(start)
        if (stop := self._boundary(self.stop)) < start:
            raise self._cannot_split()
        return self.file.read(start, stop - start)

    def head(self, n_rows: int) -> Cells:
        size = 16 * WINDOW
        while True:
            data, is_prefix = self.prefix(size)
            cells = self.parse(data, is_prefix)
            if cells.n_rows >= n_rows or not is_prefix:
                return cells
            self.check_progress(cells.n_rows, size)
            size = int(size * min(8, 1.2 * n_rows / max(1, cells.n_rows)))

    def prefix(self, size: int) -> tuple[bytes, bool]:
        """The whole lines among the piece's first bytes, and whether more follow."""
        if self.start or (self.stop is not None and size >= self.stop):
            return self.read(), False
        data = self.file.read(0, size)
        if len(data) < size:
            return data, False
        line_feed = _line_feed(self.file, self.options)
        line_end = line_feed if line_feed in data else line_feed.replace(b"\n", b"\r")
        return b"".join(data.rpartition(line_end)[:2]), True

    def check_progress(self, n_rows: int, size: int) -> None:
        if n_rows < 2 and size >= _LONGEST_RECORD:
            raise DataError(f"{self.file.name} has a row of more than {_LONGEST_RECORD:,} bytes, the limit.")

    def lines_before(self) -> int:
        """Reads everything before the piece, so it is only for messages."""
        start, step = self._boundary(self.start), pieces.PIECE_BYTES
        return sum(self.file.read(at, min(step, start - at)).count(b"\n") for at in range(0, start, step))

    def _boundary(self, offset: int) -> int:
        size = WINDOW
        while offset:
            is_last = size >= _LONGEST_RECORD or offset + size >= self.file.size
            found = self.first_boundary(self.file.read(offset, size), is_last)
            if found is not None:
                return offset + found
            if offset + size >= self.file.size:
                return self.file.size
            if is_last:
                raise self._cannot_split()
            size *= 16
        return 0

    def _cannot_split(self) -> DataError:
        return DataError(f"{self.file.name} cannot be cut between its rows. Set split to false.")
