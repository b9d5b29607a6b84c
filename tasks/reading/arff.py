"""Weka's ARFF files, dense or sparse."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from ...ensemble.errors import DataError
from ...ensemble.schema.frames import check_names
from ...ensemble.schema.limits import MAX_CELLS, check_limit
from .column_types import ColumnType
from .pieces import Cells, Piece, strings
from .text_files import lines_of

_QUOTED = r"""'(?:[^'\\]++|\\.)*+'|"(?:[^"\\]++|\\.)*+\""""
_TOKEN = re.compile(rf"""{_QUOTED}|[{{}},]|%.*|[^\s,{{}}%]+""")
_NEEDS_TOKENS = re.compile(r"""['"{}%\s]""")
_ESCAPE = re.compile(r"\\(.)")
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r"}
_JAVA_DATE_FIELD = re.compile(r"'[^']*'|([A-Za-z])\1*|%")
_DATE_FIELDS = {
    **{"yyyy": "%Y", "yy": "%y", "MMMM": "%B", "MMM": "%b", "EEEE": "%A", "%": "%%"},
    **{"y": "%Y", "M": "%m", "d": "%d", "D": "%j", "E": "%a", "H": "%H", "h": "%I", "a": "%p"},
    **{"m": "%M", "s": "%S", "S": "%f", "Z": "%z", "X": "%z", "z": "%Z"},
}


class _BadLine(Exception):
    pass


@dataclass(frozen=True)
class ArffPiece(Piece):
    def load(self, types: Mapping[str, ColumnType] | None = None) -> Cells:
        parser = _Parser(lines_of(self.file, self.options))
        try:
            declared = parser.header()
            columns, lines = parser.data(list(declared.values()))
        except (_BadLine, DataError) as error:
            raise DataError(f"{self.file.name}, line {parser.line}: {error}") from None
        return Cells(
            dict(zip(declared, columns, strict=True)),
            len(lines),
            lambda row: f"line {lines[row]}",
            declared=declared,
            target=list(declared)[-1],
        )


class _Parser:
    def __init__(self, lines: list[str]) -> None:
        self.line = 1
        self._lines = self._filled(lines)

    def _filled(self, lines: list[str]) -> Iterator[str]:
        for number, line in enumerate(map(str.strip, lines), 1):
            if line and line[0] != "%":
                self.line = number
                yield line

    def header(self) -> dict[str, ColumnType]:
        attributes = []
        for line in self._lines:
            keyword, *rest = _tokens(line)
            if keyword.lower() == "@attribute":
                while "{" in rest and "}" not in rest and (more := next(self._lines, None)):
                    rest += _tokens(more)
                attributes.append(_attribute(rest))
            elif keyword.lower() == "@data" and attributes:
                check_names([name for name, _ in attributes])
                return dict(attributes)
            elif keyword.lower() != "@relation":
                raise _BadLine(f"expected @attribute, and found {keyword[:40]!r}.")
        raise _BadLine("the file ends before its @data line.")

    def data(self, types: list[ColumnType]) -> tuple[list, list[int]]:
        """Each column's strings, and each row's line."""
        width, lines = len(types), []
        # All values go in one list, which opens with what each column holds where a sparse row is silent.
        values: list[str | None] = [_unstated(kind) for kind in types]
        dense: list[tuple[int, int]] = []  # row, place of its first value
        sparse: list[tuple[int, int, int]] = []  # row, column, place
        for row, line in enumerate(self._lines):
            lines.append(self.line)
            if line[0] == "{":
                for column, value in _sparse_row(line, width):
                    sparse.append((row, column, len(values)))
                    values.append(value)
            else:
                dense.append((row, len(values)))
                values += _dense_row(line, width)
        check_limit(len(lines) * width, MAX_CELLS, "cells")
        places = np.repeat(np.arange(width, dtype=np.int32)[:, None], len(lines), axis=1)
        rows, firsts = np.array(dense, np.int32).reshape(-1, 2).T
        places[:, rows] += firsts
        rows, columns, stated = np.array(sparse, np.int32).reshape(-1, 3).T
        places[columns, rows] = stated
        pool = strings(values)
        return [pool.take(column) for column in places], lines


def _tokens(line: str) -> list[str]:
    return [token for token in _TOKEN.findall(line) if token[0] != "%"]


def _unquote(token: str) -> str:
    if token[0] not in "'\"":
        return token
    if not re.fullmatch(_QUOTED, token):
        raise _BadLine(f"the quote in {token[:40]} is never closed.")
    return _ESCAPE.sub(lambda escape: _ESCAPED.get(escape[1], escape[1]), token[1:-1])


def _values(tokens: list[str]) -> list[str]:
    """Commas or spaces part the values. An empty place between two commas is a missing value."""
    pairs = zip([",", *tokens], tokens, strict=False)
    return ["?" if token == "," else token for before, token in pairs if token != "," or before == ","]


def _value(token: str) -> str | None:
    return None if token == "?" else _unquote(token)


def _attribute(tokens: list[str]) -> tuple[str, ColumnType]:
    if len(tokens) < 2:
        raise _BadLine("an attribute needs a name and a type.")
    name, kind, rest = _unquote(tokens[0]), tokens[1].lower(), tokens[2:]
    if kind == "{" and rest[-1:] == ["}"]:
        categories = dict.fromkeys(_unquote(token) for token in rest[:-1] if token != ",")
        return name, ColumnType("declared", categories=tuple(categories))
    if kind.partition("[")[0] in ("numeric", "real", "integer"):
        return name, ColumnType("numeric")
    if kind == "string":
        return name, ColumnType("text")
    if kind == "date":
        pattern = " ".join(map(_unquote, rest))
        return name, ColumnType("date", date_format=_JAVA_DATE_FIELD.sub(_date_field, pattern) or None)
    raise _BadLine(f"attribute {name!r} must be numeric, nominal, string or date, not {tokens[1][:40]!r}.")


def _date_field(match: re.Match) -> str:
    field = match[0]
    if field[0] == "'":
        return field[1:-1].replace("%", "%%")
    if directive := _DATE_FIELDS.get(field) or _DATE_FIELDS.get(field[0]):
        return directive
    raise _BadLine(f"the date field {field[:40]!r} is not supported.")


def _unstated(kind: ColumnType) -> str | None:
    if kind.categories:
        return kind.categories[0]
    return {"numeric": "0", "date": "1970-01-01"}.get(kind.kind)


def _dense_row(line: str, width: int) -> list[str | None]:
    if _NEEDS_TOKENS.search(line):
        tokens = _tokens(line)
        _refuse_weight(tokens)
        row = list(map(_value, _values(tokens)))
    else:
        row = [None if value in ("?", "") else value for value in line.split(",")]
    if len(row) == width + 1 and row[-1] is None:
        row.pop()
    if len(row) != width:
        raise _BadLine(f"the row has {len(row)} values where the header declares {width}.")
    return row


def _sparse_row(line: str, width: int) -> Iterator[tuple[int, str | None]]:
    tokens = [token for token in _tokens(line)[1:] if token != ","]
    _refuse_weight(tokens)
    if tokens[-1:] != ["}"] or len(tokens) % 2 == 0:
        raise _BadLine("a sparse row must be pairs of an index and a value, in braces.")
    for index, value in zip(tokens[:-1:2], tokens[1::2], strict=True):
        if not re.fullmatch("[0-9]{1,9}", index) or int(index) >= width:
            raise _BadLine(f"{index[:40]!r} is not the index of one of the {width} attributes.")
        yield int(index), _value(value)


def _refuse_weight(tokens: list[str]) -> None:
    if "{" in tokens:
        raise _BadLine("weights in braces are not read. Make them an attribute, and name it as the weight.")
