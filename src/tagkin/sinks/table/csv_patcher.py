"""Replaces cells in delimited text. All other characters of the file stay as they are."""

import io
import re
from itertools import accumulate
from pathlib import Path

from tagkin.filesystem.input_files import guard_file_read
from tagkin.sinks.table.edits import CellAddress, CellValue, RowValues, TableEdits
from tagkin.tables.csv_escaping import escape_cell
from tagkin.tables.table import Table

_LINE_ENDING = re.compile(r"\r\n|\r|\n")
_BYTE_ORDER_MARK = "\ufeff"


class CsvPatcher:
    """The `TablePatcher` for the file from which `table` was read."""

    def __init__(self, table: Table) -> None:
        assert table.delimiter is not None
        self._table = table
        self._delimiter = table.delimiter
        with guard_file_read(table.path):
            self._text = text = table.path.read_bytes().decode()
        self._line_offsets = [0, *accumulate(map(len, io.StringIO(text, newline="")))]
        self._line_offsets[0] = int(text.startswith(_BYTE_ORDER_MARK))
        quoted_pattern = r' *"(?:[^"]++|"")*+"|' if table.has_quoting else ""
        self._field_pattern = re.compile(rf"{quoted_pattern}[^{re.escape(self._delimiter)}\r\n]*+")
        self._special_character = re.compile(rf'[{re.escape(self._delimiter)}"\r\n]')

    def get_lock_reason(self, address: CellAddress) -> str | None:
        return None

    def write_copy(self, edits: TableEdits, path: Path) -> None:
        text, position = self._text, 0
        cells = edits.cells
        column_count = max(edits.new_columns, default=-1) + 1
        if column_count:
            cells = self._find_records_to_widen(edits) | cells
        with path.open("w", encoding="utf-8", newline="") as file:
            for number in sorted(cells.keys() | edits.new_rows.keys()):
                start = self._line_offsets[number - 1]
                fields, end = self._split_record(start)
                file.write(text[position:start])
                file.write(self._join_record(fields, cells.get(number, {}), column_count))
                for values in edits.new_rows.get(number, ()):
                    ending = _LINE_ENDING.match(text, end) or _LINE_ENDING.search(text)
                    file.write(ending[0] if ending else "\n")
                    empty_fields = ['""' if _is_quoted(field) else "" for field in fields]
                    file.write(self._join_record(empty_fields, values, column_count))
                position = end
            file.write(text[position:])

    def _find_records_to_widen(self, edits: TableEdits) -> dict[int, RowValues]:
        """Return the edits that give every full-width record the new columns."""
        header_number = self._table.header_number or 0
        header = self._split_record(self._line_offsets[header_number - 1])[0]
        records: dict[int, RowValues] = {}
        end = -1
        for number, start in enumerate(self._line_offsets[:-1], 1):
            if start > end:
                fields, end = self._split_record(start)
                if header_number and fields == header:  # Concatenated files repeat the header.
                    if header_number in edits.cells:
                        records[number] = edits.cells[header_number]
                elif len(fields) >= edits.new_columns[0] and fields != [""]:
                    records[number] = {}
        return records

    def _split_record(self, position: int) -> tuple[list[str], int]:
        """Return the raw fields of the record at `position`, and the offset of its line ending."""
        fields = []
        while match := self._field_pattern.match(self._text, position):
            fields.append(match[0])
            position = match.end()
            if not self._text.startswith(self._delimiter, position):
                break
            position += 1
        return fields, position

    def _join_record(self, fields: list[str], values: RowValues, column_count: int) -> str:
        padding = '""' if self._table.has_quoting and all(map(_is_quoted, fields)) else ""
        column_count = max(column_count, max(values, default=-1) + 1)
        fields = fields + [padding] * (column_count - len(fields))
        for column, value in values.items():
            fields[column] = self._format_field(value, fields[column])
        return self._delimiter.join(fields)

    def _format_field(self, value: CellValue, old_field: str) -> str:
        """Return `value` with the indentation, quoting and line breaks of `old_field`."""
        if value.template is not None:
            fields, _ = self._split_record(self._line_offsets[value.template.row_number - 1])
            return "".join(fields[value.template.column : value.template.column + 1])
        text = escape_cell(value.text)
        if line_break := _LINE_ENDING.search(old_field):
            text = text.replace("\n", line_break[0])
        if not self._table.has_quoting:
            return re.sub(r"[\t\r\n]", " ", text)
        if _is_quoted(old_field) or self._special_character.search(text):
            text = '"' + text.replace('"', '""') + '"'
        return old_field[: len(old_field) - len(old_field.lstrip(" "))] + text


def _is_quoted(field: str) -> bool:
    return field.lstrip(" ").startswith('"')
