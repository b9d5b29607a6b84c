"""C4.5's and C5.0's files: a .names file declares the columns of a .data, .test or .cases file."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

from ...ensemble.errors import DataError
from ...ensemble.schema.frames import check_names
from .column_types import ColumnType
from .files import SourceFile
from .options import ReadOptions
from .pieces import Cells, Piece, strings
from .text_files import lines_of

CLASS = "class"

_BEFORE_COMMENT = re.compile(r"(?:[^|\\]++|\\.?)*+")
_ESCAPE = re.compile(r"\\(.)")
_KEYWORDS = {
    "continuous": ColumnType("numeric"),
    "discrete": ColumnType("text", mark="category"),
    "ignore": ColumnType("text", mark="ignore"),
    "label": ColumnType("text", mark="identifier"),
    "time": ColumnType("text"),
    "date": ColumnType("date", date_format="%Y/%m/%d"),
    "timestamp": ColumnType("date", date_format="%Y/%m/%d %H:%M:%S"),
}


@dataclass(frozen=True)
class C45Piece(Piece):
    names_file: SourceFile

    @classmethod
    def cut(cls, file: SourceFile, options: ReadOptions) -> list[Self]:
        if names_file := file.sibling(".names"):
            return [cls(file, options, names_file)]
        raise DataError(f"{file.name} has no .names file beside it.")

    def load(self, types: Mapping[str, ColumnType] | None = None) -> Cells:
        declared, target = self._declarations()
        rows, lines = [], []
        for number, line in _filled(lines_of(self.file, self.options)):
            row = [None if value in ("?", "") else value for value in _split(_without_full_stop(line))]
            if len(row) != len(declared):
                raise DataError(
                    f"{self.file.name}, line {number} has {len(row)} values where "
                    f"{self.names_file.name} declares {len(declared)}."
                )
            rows.append(row)
            lines.append(number)
        columns = {name: strings([row[place] for row in rows]) for place, name in enumerate(declared)}
        return Cells(columns, len(rows), lambda row: f"line {lines[row]}", declared=declared, target=target)

    def _declarations(self) -> tuple[dict[str, ColumnType], str]:
        entries = _entries(lines_of(self.names_file, self.options))
        attributes = []
        for number, entry in entries[1:]:
            named = re.fullmatch(r"((?:[^:\\]++|\\.)++):(?!=)(.+)", entry)
            if not named:
                raise DataError(
                    f"{self.names_file.name}, line {number}: expected 'name: continuous.' or 'name: a, b.', "
                    f"and found {entry[:40]!r}. If this file is only a description, set format to 'csv'."
                )
            attributes.append((_clean(named[1]), _declared_type(named[2])))
        if not attributes:
            raise DataError(f"{self.names_file.name} declares no attributes. Is the format 'csv'?")
        first, names = entries[0][1], [name for name, _ in attributes]
        check_names(names)
        if _clean(first) in names:  # C5.0 may name the target in place of listing its classes
            return dict(attributes), _clean(first)
        target = CLASS
        while target in names:
            target += "_"
        return dict([*attributes, (target, _categories(first))]), target


def _filled(lines: list[str]) -> list[tuple[int, str]]:
    stripped = (_BEFORE_COMMENT.findall(line)[0].strip() if "|" in line else line.strip() for line in lines)
    return [(number, line) for number, line in enumerate(stripped, 1) if line]


def _entries(lines: list[str]) -> list[tuple[int, str]]:
    """An entry ends at a full stop before a space, or at the end of a line that leaves no list open."""
    entries: list[tuple[int, list[str]]] = []
    is_open = False
    for number, line in _filled(lines):
        for part in re.split(r"(?<=[^\\]\.)\s+(?=[^,:]*:)", line):
            if is_open or (entries and part[0] == ","):
                entries[-1][1].append(part)
            else:
                entries.append((number, [part]))
            is_open = part[-1] in ",:"
    return [(number, _without_full_stop(" ".join(parts))) for number, parts in entries]


def _without_full_stop(text: str) -> str:
    return text[:-1] if text.endswith(".") and not text.endswith("\\.") else text


def _clean(text: str) -> str:
    text = " ".join(text.split())
    return _ESCAPE.sub(r"\1", text) if "\\" in text else text


def _split(text: str) -> list[str]:
    return [_clean(part) for part in (re.split(r"(?<!\\),", text) if "\\" in text else text.split(","))]


def _categories(text: str) -> ColumnType:
    values = _split(text.strip().removeprefix("[ordered]"))
    return ColumnType("declared", categories=tuple(dict.fromkeys(filter(None, values))))


def _declared_type(text: str) -> ColumnType:
    keyword = re.sub(r"^discrete \d+$", "discrete", _clean(text).lower())
    return _KEYWORDS.get(keyword) or _categories(text)
