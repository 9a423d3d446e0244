"""The parts of reading a workbook that do not depend on its file format."""

import re
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime, time
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from tagkin.errors import InputError
from tagkin.filesystem.input_files import MAX_FILE_BYTES
from tagkin.photo import TableOptions
from tagkin.tables.headers import (
    HEADER_SEARCH_ROWS,
    TableSchema,
    TextRow,
    build_grid_table,
    detect_header,
    skip_blank_rows,
)
from tagkin.tables.table import MAX_ROWS, Table, create_size_error

# Excel uses `_xHHHH_` only for control characters. A name such as `tile_x1024_y0.jpg` is literal.
_CONTROL_ESCAPE = re.compile("_x(00[01][0-9A-Fa-f])_")


class MergedRange(NamedTuple):
    """A merged range: its first and last row, counted from 1, and its first column's index."""

    first_row: int
    last_row: int
    column: int


class Sheet(NamedTuple):
    """A worksheet whose contents are loaded on demand."""

    title: str
    is_visible: bool
    iter_values: Callable[[], Iterable[Sequence[object]]]
    """Yields the rows from cell A1 on."""
    list_merged_ranges: Callable[[], list[MergedRange]]


def check_unpacked_size(path: Path) -> None:
    """Raise `InputError` if the ZIP archive at `path` unpacks to more than `MAX_FILE_BYTES`."""
    with zipfile.ZipFile(path) as archive:
        if sum(part.file_size for part in archive.infolist()) > MAX_FILE_BYTES:
            raise InputError(
                f"{path} unpacks to more than the limit of {MAX_FILE_BYTES // 2**20:,} MiB.",
                remedy="Save the sheet as CSV.",
            )


def read_best_sheet(
    path: Path, sheets: list[Sheet], schema: TableSchema, options: TableOptions
) -> Table:
    """Read `options.sheet`, else the first of the visible sheets that best match `schema`."""

    def score_sheet(sheet: Sheet) -> tuple[bool, int]:
        rows = islice(skip_blank_rows(_iter_rows(path, sheet)), HEADER_SEARCH_ROWS)
        n_names, n_records, _ = detect_header([row for _, row in rows], schema).score
        return n_records > 0, min(n_names, 2)

    candidates = _find_named_sheet(path, sheets, options) or [
        sheet for sheet in sheets if sheet.is_visible
    ]
    scores = {sheet: score_sheet(sheet) for sheet in candidates}
    best = max(scores, key=scores.__getitem__)
    table = build_grid_table(path, "row", _fill_merged_cells(_iter_rows(path, best), best), schema)
    table.sheet = best.title
    if other_titles := [
        repr(sheet.title) for sheet in scores if sheet is not best and scores[sheet][0]
    ]:
        table.notes.append(
            f"Read the sheet {best.title!r} of {path}, and not {', '.join(other_titles)}. "
            "To use another, name it with --sheet."
        )
    return table


def _find_named_sheet(path: Path, sheets: list[Sheet], options: TableOptions) -> list[Sheet]:
    if options.sheet is None:
        return []
    title = options.sheet.strip().casefold()
    matches = [sheet for sheet in sheets if sheet.title.strip().casefold() == title]
    if not matches and options.is_required:
        titles = ", ".join(repr(sheet.title) for sheet in sheets)
        raise InputError(
            f"{path} has no sheet {options.sheet!r}.", remedy=f"Give --sheet one of {titles}."
        )
    return matches


def _iter_rows(path: Path, sheet: Sheet) -> Iterator[tuple[int, TextRow]]:
    for number, values in enumerate(sheet.iter_values(), 1):
        if number > MAX_ROWS:
            raise create_size_error(path)
        yield number, tuple(map(_format_value, values))


def _fill_merged_cells(
    rows: Iterator[tuple[int, TextRow]], sheet: Sheet
) -> Iterator[tuple[int, TextRow]]:
    """Yield `rows`, copying the value of each vertically merged cell into all its rows."""
    merged_ranges: dict[int, dict[int, int]] = {}
    for first_row, last_row, column in sheet.list_merged_ranges():
        merged_ranges.setdefault(first_row, {})[column] = last_row
    merged: dict[int, tuple[str, int]] = {}
    for number, row in rows:
        if merged := {column: cell for column, cell in merged.items() if cell[1] >= number}:
            cells = dict(enumerate(row)) | {column: text for column, (text, _) in merged.items()}
            row = tuple(cells.get(column, "") for column in range(max(cells) + 1))
        for column, last_row_number in merged_ranges.get(number, {}).items():
            merged[column] = "".join(row[column : column + 1]), last_row_number
        yield number, row


def _format_value(value: object) -> str:
    """Format a cell value as it would be typed into the spreadsheet."""
    match value:
        case str():
            return _CONTROL_ESCAPE.sub(lambda match: chr(int(match[1], 16)), value)
        case None:
            return ""
        case bool():
            return str(value).lower()
        case float():
            return f"{value:.15g}"
        case datetime() if value.time() == time():
            return value.date().isoformat()
        case _:
            return str(value)
