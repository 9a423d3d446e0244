"""Replaces cells in the XML of an XLSX worksheet. All other bytes stay as they are.

An XML library would build a tree of every cell, and would reformat the document on saving. In
SpreadsheetML, rows and cells do not nest and `<` in text is escaped, so patterns can find them.
"""

import re
from collections.abc import Iterator
from functools import cache
from xml.sax.saxutils import escape

from openpyxl.utils import column_index_from_string, get_column_letter
from openpyxl.worksheet.cell_range import CellRange

from tagkin.sinks.table.edits import CellAddress, CellValue, RowValues, TableEdits
from tagkin.tables.csv_escaping import escape_cell, unescape_cell
from tagkin.tables.workbooks import MERGED_RANGE_PATTERN

_PREFIX = rb"(?:[\w.-]+:)?"
_SHEET_DATA = re.compile(rb"<(%s)sheetData\b[^>]*>" % _PREFIX)
_COLUMN = re.compile(rb"<%scol\s[^>]*>" % _PREFIX)
_DIMENSION = re.compile(rb"""(<%sdimension\s+ref=["'])([A-Z]+[0-9]+(?::[A-Z]+[0-9]+)?)""" % _PREFIX)
FORMULA_PATTERN = re.compile(rb"<%sf[\s/>][^>]*" % _PREFIX)
_CONTENT = re.compile(rb"<%s(?:v|is|f)[\s>]" % _PREFIX)
_SPANS = re.compile(rb"""\sspans=["'][^"']*["']""")
_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0b-\x1f]")


@cache
def _compile_element_pattern(tag: bytes) -> re.Pattern[bytes]:
    """Group 1 is the element's attributes, and group 2 its content, if any."""
    return re.compile(rb"<%s((?:\s[^>]*?)?)(?:/>|>(.*?)</%s\s*>)" % (tag, tag), re.DOTALL)


@cache
def _compile_attribute_pattern(name: bytes) -> re.Pattern[bytes]:
    return re.compile(rb"""\s%s\s*=\s*["']([^"']*)""" % name)


def _get_attribute(attributes: bytes, name: bytes) -> bytes:
    match = _compile_attribute_pattern(name).search(attributes)
    return match[1] if match else b""


class SheetXml:
    """One worksheet part. Raises `ValueError` if `data` cannot be patched safely."""

    def __init__(self, data: bytes) -> None:
        if (start := _SHEET_DATA.search(data)) is None:
            raise ValueError("its sheet is not stored as UTF-8 XML")
        self._data, self._prefix = data, start[1]
        self._end = data.rindex(b"</%ssheetData" % self._prefix)
        if data.find(b"<!", start.end(), self._end) >= 0:
            raise ValueError("its sheet has XML comments or CDATA sections")
        self._cell_pattern = _compile_element_pattern(self._prefix + b"c")
        self._rows: dict[int, re.Match[bytes]] = {}
        number = 0
        row_pattern = _compile_element_pattern(self._prefix + b"row")
        for row in row_pattern.finditer(data, start.end(), self._end):
            number = int(_get_attribute(row[1], b"r") or number + 1)
            self._rows[number] = row
        self.last_row_number = next(
            number for number, row in reversed(self._rows.items()) if _CONTENT.search(row[0])
        )
        self._column_styles = [
            (int(_get_attribute(tag, b"min")), int(_get_attribute(tag, b"max")), style)
            for tag in _COLUMN.findall(data, 0, start.start())
            if (style := _get_attribute(tag, b"style"))
        ]
        self._locked_ranges: dict[int, list[tuple[int, int, str]]] = {}
        self._find_locked_ranges()

    def get_lock_reason(self, address: CellAddress) -> str | None:
        """Return why the cell must not be replaced, or None."""
        number, column = address
        for first_column, last_column, reason in self._locked_ranges.get(number, ()):
            if first_column <= column + 1 <= last_column:
                return reason
        if (row := self._rows.get(number)) is None or not FORMULA_PATTERN.search(row[0]):
            return None
        cell = self._get_cells(number).get(column)
        return "is a formula" if cell and FORMULA_PATTERN.search(cell[0]) else None

    def apply_edits(self, edits: TableEdits, header_number: int | None) -> Iterator[bytes]:
        """Yield the patched XML in chunks. New rows follow the last row that has a value.

        Inserting them elsewhere would move the cells that formulas and charts refer to.
        """
        values_by_row, style_rows = dict(edits.cells), {}
        number = self.last_row_number
        for sibling_number, new_rows in sorted(edits.new_rows.items()):
            for values in new_rows:
                number += 1
                values_by_row[number], style_rows[number] = values, sibling_number
        column_count = max((max(values) + 1 for values in values_by_row.values()), default=1)

        def extend_dimension(match: re.Match[bytes]) -> bytes:
            cells = CellRange(match[2].decode())
            cells.expand(max(0, column_count - cells.max_col), max(0, number - cells.max_row))
            return match[1] + str(cells.coord).encode()

        position = next(iter(self._rows.values())).start()
        yield _DIMENSION.sub(extend_dimension, self._data[:position], count=1)
        for row_number in sorted(self._rows.keys() | values_by_row.keys()):
            row = self._rows.get(row_number)
            yield self._data[position : row.start()] if row else b""
            position = row.end() if row else position
            if row_number in values_by_row:
                yield self._build_row(
                    row_number,
                    values_by_row[row_number],
                    self._get_styles(style_rows.get(row_number), row_number == header_number),
                )
            elif row:
                yield row[0]
        yield self._data[position:]

    def _find_locked_ranges(self) -> None:
        """Index the ranges of array formulas and of merged cells by row number."""
        ranges = [
            (CellRange(_get_attribute(tag, b"ref").decode()), "is part of an array formula")
            for tag in FORMULA_PATTERN.findall(self._data, 0, self._end)
            if _get_attribute(tag, b"t") == b"array"
        ]
        for reference in MERGED_RANGE_PATTERN.findall(self._data, self._end):
            cells = CellRange(reference.decode())
            if cells.min_row == cells.max_row and cells.min_col < cells.max_col:
                cells.shrink(left=1)  # The first cell holds the value of one photo's row.
            ranges.append((cells, "is merged with other cells"))
        for cells, reason in ranges:
            for number in range(cells.min_row, min(cells.max_row, max(self._rows)) + 1):
                entry = cells.min_col, cells.max_col, reason
                self._locked_ranges.setdefault(number, []).append(entry)

    def _get_cells(self, number: int) -> dict[int, re.Match[bytes]]:
        cells, column = {}, -1
        row = self._rows.get(number)
        for cell in self._cell_pattern.finditer(row[2] or b"") if row else ():
            letters = _get_attribute(cell[1], b"r").rstrip(b"0123456789")
            column = column_index_from_string(letters.decode()) - 1 if letters else column + 1
            cells[column] = cell
        return cells

    def _get_styles(self, sibling_number: int | None, is_header: bool) -> dict[int, bytes] | None:
        """Return the styles for new cells by column, or None to copy the previous cell's."""
        if is_header:
            return None
        cells = {} if sibling_number is None else self._get_cells(sibling_number)
        return {column: _get_attribute(cell[1], b"s") for column, cell in cells.items()}

    def _build_row(self, number: int, values: RowValues, styles: dict[int, bytes] | None) -> bytes:
        row, cells = self._rows.get(number), self._get_cells(number)
        attributes = _SPANS.sub(b"", row[1]) if row else b' r="%d"' % number
        row_style = _get_attribute(attributes, b"s")
        parts, style = [], b""
        for column in sorted(cells.keys() | values.keys()):
            if column in cells:
                style = _get_attribute(cells[column][1], b"s")
            elif styles is not None:
                style = styles.get(column) or row_style or self._get_column_style(column)
            if column in values:
                parts.append(self._build_cell(CellAddress(number, column), values[column], style))
            else:
                parts.append(cells[column][0])
        if row and cells:
            parts.append(row[2][max(cell.end() for cell in cells.values()) :])
        return b"<%srow%s>%s</%srow>" % (self._prefix, attributes, b"".join(parts), self._prefix)

    def _get_column_style(self, column: int) -> bytes:
        return next(
            (style for first, last, style in self._column_styles if first <= column + 1 <= last),
            b"",
        )

    def _build_cell(self, address: CellAddress, value: CellValue, style: bytes) -> bytes:
        """Return a `c` element. Text is an inline string, which is never evaluated."""
        cell_type, content = b"", b""
        template = value.template and self._get_cells(value.template[0]).get(value.template[1])
        if template and template[2] and not FORMULA_PATTERN.search(template[2]):
            cell_type, content = _get_attribute(template[1], b"t"), template[2]
        elif text := value.text:
            # The reader removes an apostrophe before a formula character.
            text = text if unescape_cell(text) == text else escape_cell(text)
            text = _CONTROL_CHARACTER.sub(lambda match: f"_x{ord(match[0]):04X}_", escape(text))
            cell_type = b"inlineStr"
            content = b'<%(p)sis><%(p)st xml:space="preserve">%(text)s</%(p)st></%(p)sis>' % {
                b"p": self._prefix,
                b"text": text.encode("ascii", "xmlcharrefreplace"),
            }
        reference = f"{get_column_letter(address.column + 1)}{address.row_number}".encode()
        attributes = b"".join(
            b' %s="%s"' % pair
            for pair in ((b"r", reference), (b"s", style), (b"t", cell_type))
            if pair[1]
        )
        return b"<%sc%s>%s</%sc>" % (self._prefix, attributes, content, self._prefix)
