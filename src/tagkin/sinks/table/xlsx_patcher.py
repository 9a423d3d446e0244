"""Copies an XLSX archive with one patched worksheet, so that no part of it is lost."""

import posixpath
import re
import zipfile
from pathlib import Path

from lxml import etree

from tagkin.errors import InputError
from tagkin.filesystem.input_files import guard_file_read
from tagkin.sinks.table.edits import CellAddress, TableEdits
from tagkin.sinks.table.sheet_xml import FORMULA_PATTERN, SheetXml
from tagkin.tables.table import Table

MAX_CELL_LENGTH = 32_767
MAX_ROW_COUNT = 1_048_576
MAX_COLUMN_COUNT = 16_384

_CALCULATION_PROPERTIES = re.compile(rb"<(?:[\w.-]+:)?calcPr\b(?![^>]*fullCalcOnLoad)")


class XlsxPatcher:
    """The `TablePatcher` for the workbook from which `table` was read."""

    def __init__(self, table: Table) -> None:
        self._table = table
        try:
            with guard_file_read(table.path), zipfile.ZipFile(table.path) as archive:
                self._workbook_part = _find_parts(archive, "", "officeDocument").popitem()[1]
                self._sheet_parts = _find_parts(archive, self._workbook_part, "worksheet")
                sheet = next(
                    element
                    for element in _parse_part(archive, self._workbook_part).iter("{*}sheet")
                    if element.get("name") == table.sheet
                )
                self._sheet_part = self._sheet_parts[sheet.xpath("string(@*[local-name()='id'])")]
                self._sheet = SheetXml(archive.read(self._sheet_part))
        except (KeyError, ValueError, StopIteration, etree.XMLSyntaxError) as error:
            raise InputError(
                f"Cannot edit {table.path} ({error}).",
                remedy="Open the file in your spreadsheet program, and save it again as XLSX.",
            ) from error

    def get_lock_reason(self, address: CellAddress) -> str | None:
        return self._sheet.get_lock_reason(address)

    def write_copy(self, edits: TableEdits, path: Path) -> None:
        new_row_count = sum(map(len, edits.new_rows.values()))
        self._check_limits(edits, new_row_count)
        with zipfile.ZipFile(self._table.path) as source, zipfile.ZipFile(path, "w") as output:
            patched_parts = {}
            if edits.cells or edits.new_rows:
                chunks = self._sheet.apply_edits(edits, self._table.header_number)
                patched_parts[self._sheet_part] = b"".join(chunks)
                patched_parts |= self._request_recalculation(source)
            if new_row_count:
                patched_parts |= self._extend_table_ranges(source, new_row_count)
            output.comment = source.comment
            for member in source.infolist():
                output.writestr(member, patched_parts.get(member.filename) or source.read(member))

    def _check_limits(self, edits: TableEdits, new_row_count: int) -> None:
        texts = (value.text for values in edits.cells.values() for value in values.values())
        if (
            self._sheet.last_row_number + new_row_count > MAX_ROW_COUNT
            or max(edits.new_columns, default=0) >= MAX_COLUMN_COUNT
            or max(map(len, texts), default=0) > MAX_CELL_LENGTH
        ):
            raise InputError(
                f"With these keywords, {self._table.path} would exceed XLSX's limit of "
                f"{MAX_ROW_COUNT:,} rows, {MAX_COLUMN_COUNT:,} columns or {MAX_CELL_LENGTH:,} "
                "characters in a cell.",
                remedy="Save the table as CSV first.",
            )

    def _request_recalculation(self, source: zipfile.ZipFile) -> dict[str, bytes]:
        """Set `fullCalcOnLoad` if there are formulas, since one may depend on an edited cell."""
        if not any(FORMULA_PATTERN.search(source.read(p)) for p in self._sheet_parts.values()):
            return {}
        data = source.read(self._workbook_part)
        return {
            self._workbook_part: _CALCULATION_PROPERTIES.sub(rb'\g<0> fullCalcOnLoad="1"', data)
        }

    def _extend_table_ranges(self, source: zipfile.ZipFile, row_count: int) -> dict[str, bytes]:
        """Add the new rows to each Excel table that ends in the last row, without a totals row."""
        last_row = self._sheet.last_row_number
        range_end = re.compile(rb'(\sref="[A-Z]+[0-9]+:[A-Z]+)%d(?=")' % last_row)
        return {
            part: range_end.sub(rb"\g<1>%d" % (last_row + row_count), source.read(part))
            for part in _find_parts(source, self._sheet_part, "table").values()
            if _parse_part(source, part).get("totalsRowCount", "0") == "0"
        }


def _parse_part(archive: zipfile.ZipFile, part: str) -> etree._Element:
    parser = etree.XMLParser(resolve_entities=False, no_network=True)
    return etree.fromstring(archive.read(part), parser)


def _find_parts(archive: zipfile.ZipFile, parent_part: str, part_type: str) -> dict[str, str]:
    """Return the names of the parts of `part_type` that `parent_part` relates to, by id."""
    directory, name = posixpath.split(parent_part)
    relationships_part = posixpath.join(directory, "_rels", f"{name}.rels")
    if relationships_part not in archive.namelist():
        return {}
    return {
        element.get("Id"): posixpath.normpath(
            posixpath.join("/", directory, element.get("Target"))
        ).lstrip("/")
        for element in _parse_part(archive, relationships_part).iter("{*}Relationship")
        if element.get("Type", "").endswith(f"/{part_type}")
    }
