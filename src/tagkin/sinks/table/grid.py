"""A table's cells with the edits that have been made so far."""

import re
from collections import Counter

from tagkin.sinks.table.edits import CellAddress, CellValue, RowValues, TableEdits, TablePatcher
from tagkin.tables.table import Cell, Table

_LAST_NUMBER = re.compile(r"\d+(?=\D*\Z)")


class EditableGrid:
    """Addresses cells by their index in `table.rows`, and records edits by file position."""

    def __init__(self, table: Table, patcher: TablePatcher) -> None:
        self.table = table
        self.edits = TableEdits()
        self.header = list(table.header)
        self._patcher = patcher
        self._texts: dict[int, list[str]] = {}

    def get_texts(self, column: int) -> list[str]:
        """Return the current text of each cell of `column`."""
        if column not in self._texts:
            self._texts[column] = self.table.get_texts(column)
        return self._texts[column]

    def get_lock_reason(self, row: int, column: int) -> str | None:
        return self._patcher.get_lock_reason(self._get_address(row, column))

    def copy_value(self, row: int, column: int) -> CellValue:
        """Return a value that reproduces a cell that has not been edited."""
        return CellValue(self.get_texts(column)[row], self._get_address(row, column))

    def find_common_value(self, columns: list[int], texts: set[str]) -> CellValue | None:
        """Return the most common of `texts` in `columns`, as a copy of a cell that has it."""
        counts = Counter(
            text for column in columns for text in self.get_texts(column) if text in texts
        )
        for text, _ in counts.most_common(1):
            column = next(column for column in columns if text in self.get_texts(column))
            return self.copy_value(self.get_texts(column).index(text), column)
        return None

    def set_value(self, row: int, column: int, value: CellValue) -> None:
        self.get_texts(column)[row] = value.text
        self.edits.cells.setdefault(self.table.get_row_number(row), {})[column] = value

    def add_row(self, sibling_row: int, values: RowValues) -> None:
        """Add a row for the photo of `sibling_row`."""
        self.edits.new_rows.setdefault(self.table.get_row_number(sibling_row), []).append(values)

    def add_column(self, name: str, rows: list[int], fill_value: CellValue) -> int:
        """Add a column after the last used one, with `fill_value` in `rows`. Return its index."""
        column = self.get_used_column_count()
        self.edits.new_columns.append(column)
        self.header += [""] * (column + 1 - len(self.header))
        self.header[column] = name
        if name and self.table.header_number is not None:
            self.edits.cells.setdefault(self.table.header_number, {})[column] = CellValue(name)
        for row in rows if fill_value.text else ():
            self.set_value(row, column, fill_value)
        return column

    def get_used_column_count(self) -> int:
        """Return the number of columns up to the last one that has a name or a value."""
        if self.edits.new_columns:
            return self.edits.new_columns[-1] + 1
        rows: list[tuple[Cell, ...]] = [tuple(self.header), *self.table.rows]
        count = max(len(self.header), self.table.column_count)
        while not any(any(row[count - 1 : count]) for row in rows):
            count -= 1
        return count

    def create_successor_name(self, column: int) -> str:
        """Return `Keyword 4` for the column `Keyword 3`, and `Keyword 2` for `Keyword`."""
        name = self.header[column]
        while name in self.header:
            name, count = _LAST_NUMBER.subn(lambda m: f"{int(m[0]) + 1:0{len(m[0])}}", name)
            name = name if count else f"{name} 2"
        return name

    def _get_address(self, row: int, column: int) -> CellAddress:
        return CellAddress(self.table.get_row_number(row), column)
