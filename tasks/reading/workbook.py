"""Spreadsheets. A cell is judged as its text would be, since people type numbers as text."""

import io
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import pyarrow as pa

from ...ensemble.errors import DataError
from ...ensemble.schema import text_of
from ...ensemble.schema.limits import MAX_WORKBOOK_BYTES, check_limit
from .column_types import ColumnType
from .header import ROWS_TO_SEE, read_header
from .pieces import Cells, Piece, strings


@dataclass(frozen=True)
class WorkbookPiece(Piece):
    def load(self, types: Mapping[str, ColumnType] | None = None) -> Cells:
        return self._spelt(self._load())

    def load_with_verbatim(self, types: Mapping[str, ColumnType]) -> tuple[Cells, Cells]:
        cells = self._load()
        columns = {name: _as_typed(column) for name, column in cells.columns.items()}
        return self._spelt(cells), replace(cells, columns=columns)

    def _spelt(self, cells: Cells) -> Cells:
        columns = {name: _as_text(column, self.options.decimal) for name, column in cells.columns.items()}
        return replace(cells, columns=columns)

    def _load(self) -> Cells:
        sheet, rows = self._sheet()
        top = [list(map(text_of, row)) for row in rows[: (self.options.skip_rows or 0) + ROWS_TO_SEE]]
        names, first = read_header(top, self.options, f"{self.file.name}, sheet {sheet!r}")
        kept = [index for index in range(first, len(rows)) if _is_filled(rows[index])]
        columns = {name: [rows[index][place] for index in kept] for place, name in enumerate(names)}
        return Cells(
            columns, len(kept), lambda row: f"sheet {sheet!r}, row {kept[row] + 1}", frozenset(names)
        )

    def _sheet(self) -> tuple[str, list[list]]:
        """The chosen sheet, or the only one that holds a table."""
        from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

        data, wanted = io.BytesIO(self.file.read()), self.options.sheet
        try:
            if zipfile.is_zipfile(data):
                unpacked = sum(member.file_size for member in zipfile.ZipFile(data).infolist())
                check_limit(unpacked, MAX_WORKBOOK_BYTES, f"bytes unpacked from {self.file.name}")
            data.seek(0)
            workbook = CalamineWorkbook.from_filelike(data)
            visible = [
                each.name for each in workbook.sheets_metadata if each.visible == SheetVisibleEnum.Visible
            ]
            names = (
                visible if wanted is None else [name for name in workbook.sheet_names if name == str(wanted)]
            )
            sheets = [workbook.get_sheet_by_name(name, load_merged_cells=False) for name in names]
            tables = [sheet for sheet in sheets if sheet.height > 1 and sheet.width > 1]
            tables = tables or [sheet for sheet in sheets if sheet.height] or sheets[:1]
            if len(tables) == 1:
                return tables[0].name, tables[0].to_python(skip_empty_area=False)
        except (CalamineError, zipfile.BadZipFile, NotImplementedError, UnicodeError) as error:
            raise DataError(f"{self.file.name} cannot be read as a spreadsheet: {error}") from error
        problem = "several sheets with tables" if tables else f"no sheet {wanted!r}"
        raise DataError(f"{self.file.name} has {problem}. Set sheet to one of {workbook.sheet_names}.")


def _is_filled(row: list) -> bool:
    return any(not isinstance(cell, str) or cell.strip() for cell in row)


def _as_text(cells: list, decimal: str | None = None) -> pa.Array:
    """True numbers are spelt with the decimal mark that the setting gives for those typed as text."""

    def spell(number: float) -> str:
        return repr(number).removesuffix(".0").replace(".", decimal or ".")

    return strings([spell(cell) if type(cell) is float else text_of(cell) for cell in cells])


def _as_typed(cells: list[Any]) -> pa.Array:
    values = [None if cell == "" else cell for cell in cells]
    types = set(map(type, values)) - {type(None)}
    return pa.array(values) if len(types) == 1 or types == {int, float} else _as_text(cells)
