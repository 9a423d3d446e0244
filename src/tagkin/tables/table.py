"""The in-memory representation of a table, independent of its file format."""

import re
import unicodedata
from array import array
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from tagkin.errors import InputError
from tagkin.photo import TableOptions
from tagkin.tables.csv_escaping import unescape_cell

MAX_ROWS = 5_000_000
MAX_COLUMNS = 20_000
MAX_CELLS = 100_000_000

type Cell = str | tuple[str, ...]
"""A string, or the items of a list field in JSON or Parquet."""
type Row = tuple[Cell, ...]
NON_TEXT_SENTINEL = "\0"
"""Replaces bytes or a nested structure. It causes an error only if its column is read."""

_IGNORED_HEADER_TEXT = re.compile(r"\(.*|\[.*|^[\w-]+:(?=\w)|[\s_\-.*:#?\ufeff\u200b]+", re.DOTALL)


class ScoredItem(str):
    """A list item from a record such as `{"keyword": "dog", "probability": 0.9}`."""

    probability: str

    @classmethod
    def create(cls, text: str, probability: str) -> ScoredItem:
        """Return `text` with its `probability` attached."""
        item = cls(text)
        item.probability = probability
        return item


def normalize_column_name(header: str) -> str:
    """Return `filename` for `File Name*`, `file_name (relative)` and `System:FileName`."""
    return _IGNORED_HEADER_TEXT.sub("", unicodedata.normalize("NFKC", header[:200])).casefold()


@dataclass
class Table:
    """A header and its data rows. A row may have fewer or more cells than the header."""

    path: Path
    header: list[str]
    """Empty if the file has no header."""
    row_unit: str = "line"
    rows: list[Row] = field(default_factory=list)
    column_count: int = 0
    """The number of cells in the longest row."""
    notes: list[str] = field(default_factory=list)
    """Messages for the user about how the file was interpreted."""
    options: TableOptions = field(default_factory=TableOptions)
    header_number: int | None = None
    """The number of the header's line or row in the file."""
    delimiter: str | None = None
    """The character between the columns of delimited text."""
    has_quoting: bool = True
    """Whether double quotes enclose cells in delimited text. If False, they are literal."""
    sheet: str | None = None
    """The title of a workbook's sheet."""
    _row_numbers: array[int] = field(default_factory=lambda: array("L"))

    def extend(self, numbered_rows: Iterable[tuple[int, Row]]) -> None:
        """Append `(row number in the file, row)` pairs. Raises `InputError` over a size limit."""
        rows, numbers, max_rows = self.rows, self._row_numbers, self._get_max_rows()
        for number, row in numbered_rows:
            rows.append(row)
            numbers.append(number)
            if len(row) > self.column_count:
                self.column_count = len(row)
                max_rows = self._get_max_rows()
            if len(rows) > max_rows:
                raise create_size_error(self.path)

    def _get_max_rows(self) -> int:
        return (
            0
            if self.column_count > MAX_COLUMNS
            else min(MAX_ROWS, MAX_CELLS // max(self.column_count, 1))
        )

    def drop_rows(self, dropped_rows: set[int]) -> Table:
        """Return a copy without the rows whose indices are in `dropped_rows`."""
        table = replace(self, rows=[], column_count=0, _row_numbers=array("L"))
        numbered = zip(self._row_numbers, self.rows, strict=True)
        table.extend(entry for index, entry in enumerate(numbered) if index not in dropped_rows)
        return table

    def find_column(self, *names: str) -> int | None:
        """Return the index of the first of `names` in the header, comparing normalized names."""
        column_names = list(map(normalize_column_name, self.header))
        return next(
            (
                column_names.index(name)
                for name in map(normalize_column_name, names)
                if name in column_names
            ),
            None,
        )

    def select_columns(self, selector: str, option: str) -> list[int]:
        """Return the columns that `selector`, the value of the command-line `option`, identifies.

        It is matched as an exact name, a letter or number, or a normalized name that numbered
        columns share. No match raises `InputError` if `options.is_required`.
        """
        selector = selector.strip()
        folded = unicodedata.normalize("NFC", selector).casefold()
        columns = [
            column
            for column, name in enumerate(self.header)
            if unicodedata.normalize("NFC", name).casefold() == folded
        ]
        normalized = normalize_column_name(selector)
        numbered = [
            column
            for column, name in enumerate(map(normalize_column_name, self.header))
            if normalized
            and normalized in (name, name.rstrip("0123456789"))
            and not (columns and name == normalized)
        ]
        if columns := sorted({*columns, *numbered}):
            return columns
        if 0 < (number := _parse_column_number(selector)) <= self.column_count:
            return [number - 1]
        if not self.options.is_required:
            return []
        names = ", ".join(repr(name[:40]) for name in self.header[:40] if name)
        raise InputError(
            f"{self.path} has no column {selector!r}.",
            remedy=f"Give {option} a column's letter or name{f': {names}' if names else ''}.",
        )

    def get_row_number(self, row: int) -> int:
        """Return the number, counted from 1, of the file's line or row where `row` starts."""
        return self._row_numbers[row]

    def get_cells(self, column: int) -> list[Cell]:
        """Return the cells of `column`, unescaped and stripped of surrounding whitespace."""
        cells = (row[column] if column < len(row) else "" for row in self.rows)
        return [
            (unescape_cell(cell) if "'" in cell else cell).strip() if type(cell) is str else cell
            for cell in cells
        ]

    def get_texts(self, column: int) -> list[str]:
        """Return the result of `get_cells`, with list items joined by `;`."""
        return [
            cell if isinstance(cell, str) else ";".join(cell) for cell in self.get_cells(column)
        ]

    def format_location(self, row: int) -> str:
        """Return the location in the file of the row at index `row`, such as `line 7`."""
        return f"{self.row_unit} {self._row_numbers[row]}"

    def create_error(
        self, row: int, problem: str, remedy: str = "Correct the table."
    ) -> InputError:
        """Return an `InputError` that names the file and the location of `row`."""
        return InputError(f"{self.path}, {self.format_location(row)}: {problem}", remedy=remedy)

    def format_column_names(self, columns: Sequence[int]) -> str:
        """Format the names of up to eight `columns` for a message."""
        names = [repr(self.header[column][:40]) for column in columns[:8]]
        return ", ".join(names) + (" and more" if len(columns) > 8 else "")


def _parse_column_number(selector: str) -> int:
    """Return 3 for `3` and for `C`, or 0 if `selector` is neither a number nor a letter."""
    if re.fullmatch("[0-9]{1,5}", selector):
        return int(selector)
    if not re.fullmatch("[A-Z]{1,3}", selector):
        return 0
    return sum(
        (ord(letter) - ord("A") + 1) * 26**power for power, letter in enumerate(reversed(selector))
    )


def create_size_error(path: Path) -> InputError:
    return InputError(
        f"{path} is over the limit of {MAX_ROWS:,} rows, {MAX_COLUMNS:,} columns or {MAX_CELLS:,} "
        "cells.",
        remedy="Split the table, or delete the columns that are not needed.",
    )
