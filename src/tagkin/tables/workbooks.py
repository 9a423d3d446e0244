"""Reader for XLSX workbooks."""

import re
import warnings
import zipfile
import zlib
from contextlib import closing
from pathlib import Path
from typing import Any

import openpyxl
from openpyxl.worksheet.cell_range import CellRange

from tagkin.errors import InputError
from tagkin.filesystem.input_files import guard_file_read
from tagkin.photo import TableOptions
from tagkin.tables.headers import TableSchema
from tagkin.tables.sheets import MergedRange, Sheet, check_unpacked_size, read_best_sheet
from tagkin.tables.table import Table

# openpyxl propagates the exceptions of its parsers for a corrupt archive member.
_CORRUPTION_ERRORS = (
    zipfile.BadZipFile, zlib.error, SyntaxError, LookupError, ValueError, TypeError, EOFError,
    RuntimeError, AttributeError, OverflowError,
)  # fmt: skip
MERGED_RANGE_PATTERN = re.compile(rb"""mergeCell\s+ref=["']([A-Z]+[0-9]+:[A-Z]+[0-9]+)""")


def read_workbook(path: Path, schema: TableSchema, options: TableOptions) -> Table:
    """Read one sheet, with the cached values of its formulas."""
    try:
        with (
            guard_file_read(path),
            path.open("rb") as file,
            warnings.catch_warnings(action="ignore"),
        ):
            check_unpacked_size(path)
            with closing(openpyxl.load_workbook(file, read_only=True, data_only=True)) as workbook:
                sheets = list(map(_wrap_worksheet, workbook.worksheets))
                return read_best_sheet(path, sheets, schema, options)
    except InputError:
        raise
    except _CORRUPTION_ERRORS as error:
        raise InputError(
            f"{path} is damaged, has a password or is no XLSX workbook.",
            remedy="Open the file in your spreadsheet program, and save it again as XLSX or CSV.",
        ) from error


def _wrap_worksheet(worksheet: Any) -> Sheet:
    def iter_values() -> Any:
        # Some programs store wrong dimensions, which would truncate rows.
        worksheet.reset_dimensions()
        return worksheet.iter_rows(values_only=True)

    def list_merged_ranges() -> list[MergedRange]:
        # openpyxl does not expose merged cells in read-only mode, so search the sheet's XML.
        with worksheet._get_source() as source:
            references = MERGED_RANGE_PATTERN.findall(source.read())
        bounds = (CellRange(reference.decode()) for reference in references)
        return [MergedRange(cells.min_row, cells.max_row, cells.min_col - 1) for cells in bounds]

    is_visible = worksheet.sheet_state == "visible"
    return Sheet(worksheet.title, is_visible, iter_values, list_merged_ranges)
