"""Reads a table, plans the edits for a set of keyword changes, and writes the copy."""

import os
from collections import defaultdict
from collections.abc import Mapping
from functools import cache
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

from tagkin.errors import InputError
from tagkin.filesystem.input_files import guard_file_read
from tagkin.filesystem.output_paths import write_output
from tagkin.reporting import Reporter
from tagkin.sinks.table.csv_patcher import CsvPatcher
from tagkin.sinks.table.edits import TablePatcher
from tagkin.sinks.table.grid import EditableGrid
from tagkin.sinks.table.layouts import IndicatorColumnEditor, KeyFunction, TextColumnEditor
from tagkin.tables.keyword_columns import read_keyword_layout
from tagkin.tables.photo_paths import find_photo_column, resolve_photo_paths
from tagkin.tables.photo_table import drop_annotation_rows
from tagkin.tables.table import Table


class KeywordChange(NamedTuple):
    """The keywords that one photo gains and loses."""

    added: tuple[str, ...]
    removed: tuple[str, ...]


class _SilentReporter(Reporter):
    """Drops the messages that were already reported when the table was read as a source."""

    def note(self, text: str) -> None:
        pass

    def skipped(self, path: str, reason: str) -> None:
        pass


def write_edited_table(
    table: Table,
    read_time_status: os.stat_result,
    changes: Mapping[str, KeywordChange],
    get_key: KeyFunction,
    output_path: Path,
    reporter: Reporter,
) -> None:
    """Copy the CSV or XLSX file of `table` to `output_path`, with `changes` by photo path.

    `get_key` maps all spellings of one keyword to one string. A change to a cell that cannot be
    replaced, such as a formula, is reported and not made.
    """
    photo_column = find_photo_column(table)
    paths = resolve_photo_paths(table, _SilentReporter())
    table, paths = drop_annotation_rows(table, photo_column, paths)
    layout = read_keyword_layout(table, photo_column, _SilentReporter())
    rows_by_path: dict[str, list[int]] = defaultdict(list)
    for row, path in enumerate(paths):
        if path is not None:
            rows_by_path[path].append(row)

    _check_unchanged(table.path, read_time_status)
    patcher = _open_patcher(table)
    grid, get_key = EditableGrid(table, patcher), cache(get_key)
    # An empty column, such as `notes`, also parses as boolean.
    has_indicators = layout.cells is None and any(any(grid.get_texts(c)) for c in layout.columns)
    editor_type = IndicatorColumnEditor if has_indicators else TextColumnEditor
    editor = editor_type(grid, layout, rows_by_path.values(), get_key)
    for path, (added, removed) in changes.items():
        problems = editor.edit_photo(rows_by_path[path], added, set(map(get_key, removed)))
        for problem in dict.fromkeys(problems):
            reporter.note(f"Cannot change the keywords of {path}: {problem}. Edit that cell.")
    with write_output(output_path) as temporary_path:
        patcher.write_copy(grid.edits, temporary_path)
        _check_unchanged(table.path, read_time_status)

    if names := [repr(grid.header[c]) for c in grid.edits.new_columns if grid.header[c]]:
        reporter.note(f"Added columns on the right: {', '.join(names)}.")
    if row_count := sum(map(len, grid.edits.new_rows.values())):
        position = "at the end of the sheet" if table.sheet else "after each photo's last row"
        reporter.note(f"Added rows {position}, one for each keyword: {row_count:,}.")


def _check_unchanged(path: Path, read_time_status: os.stat_result) -> None:
    get_revision = attrgetter("st_size", "st_mtime_ns", "st_ino")
    with guard_file_read(path):
        if get_revision(path.stat()) != get_revision(read_time_status):
            raise InputError(
                f"{path} changed while it was in use.", remedy="Run the command again."
            )


def _open_patcher(table: Table) -> TablePatcher:
    if table.sheet is None:
        return CsvPatcher(table)
    from tagkin.sinks.table.xlsx_patcher import XlsxPatcher

    return XlsxPatcher(table)
