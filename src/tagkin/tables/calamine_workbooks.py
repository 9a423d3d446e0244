"""Reader for XLS, XLSB and ODS workbooks."""

import zipfile
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    SheetMetadata,
    SheetVisibleEnum,
)

from tagkin.errors import InputError
from tagkin.filesystem.input_files import guard_file_read
from tagkin.photo import TableOptions
from tagkin.tables.headers import TableSchema
from tagkin.tables.sheets import MergedRange, Sheet, check_unpacked_size, read_best_sheet
from tagkin.tables.table import Table


def read_calamine_workbook(path: Path, schema: TableSchema, options: TableOptions) -> Table:
    """Read one sheet, with the cached values of its formulas."""
    try:
        with guard_file_read(path), path.open("rb") as file:
            if zipfile.is_zipfile(path):
                check_unpacked_size(path)
            workbook = CalamineWorkbook.from_filelike(file)
            # calamine does not report the merged cells of an ODS file.
            has_merged_cells = path.suffix.lower() != ".ods"
            sheets = [
                _wrap_sheet(workbook, metadata, has_merged_cells)
                for metadata in workbook.sheets_metadata
            ]
            return read_best_sheet(path, sheets, schema, options)
    except InputError:
        raise
    except BaseException as error:
        # Some corrupt files make calamine panic. PyO3's exception for that cannot be imported.
        is_panic = type(error).__name__ == "PanicException"
        if not (is_panic or isinstance(error, CalamineError | zipfile.BadZipFile | ValueError)):
            raise
        raise InputError(
            f"{path} is damaged, has a password or is no {path.suffix[1:].upper()} workbook.",
            remedy="Open the file in your spreadsheet program, and save it as XLSX or CSV.",
        ) from error


def _wrap_sheet(
    workbook: CalamineWorkbook, metadata: SheetMetadata, has_merged_cells: bool
) -> Sheet:
    @cache
    def load_sheet() -> CalamineSheet:
        return workbook.get_sheet_by_name(metadata.name, load_merged_cells=has_merged_cells)

    def iter_values() -> Sequence[Sequence[object]]:
        return load_sheet().to_python(skip_empty_area=False)

    def list_merged_ranges() -> list[MergedRange]:
        ranges = load_sheet().merged_cell_ranges if has_merged_cells else None
        return [
            MergedRange(first_row + 1, last_row + 1, column)
            for (first_row, column), (last_row, _) in ranges or ()
        ]

    is_visible = metadata.visible == SheetVisibleEnum.Visible
    return Sheet(metadata.name, is_visible, iter_values, list_merged_ranges)
