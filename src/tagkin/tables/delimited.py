"""Reader for CSV, TSV and other delimited text."""

import csv
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import TextIO

from tagkin.errors import InputError
from tagkin.filesystem.input_files import open_text
from tagkin.tables.headers import (
    HEADER_SEARCH_ROWS,
    TableSchema,
    TextRow,
    build_grid_table,
    detect_header,
    skip_blank_rows,
)
from tagkin.tables.table import MAX_COLUMNS, Table, create_size_error

MAX_LINE_LENGTH = 2**22


def read_delimited(path: Path, schema: TableSchema) -> Table:
    """Read `path` with the separator under which its leading rows best match `schema`."""
    with open_text(path) as file:

        def score_separator(separator: str) -> tuple[int, int, bool]:
            leading_rows: list[TextRow] = []
            with suppress(InputError):
                rows = skip_blank_rows(_iter_rows(path, file, separator, True))
                leading_rows.extend(row for _, row in islice(rows, HEADER_SEARCH_ROWS))
            return detect_header(leading_rows, schema).score

        def read_rows(has_quoting: bool) -> Table:
            rows = _iter_rows(path, file, delimiter, has_quoting)
            table = build_grid_table(path, "line", rows, schema)
            table.delimiter, table.has_quoting = delimiter, has_quoting
            return table

        delimiter = max(schema.separators, key=score_separator)
        try:
            return read_rows(True)
        except InputError:
            # CONTENTdm and database dumps write tab-separated text without quoting, in which a
            # title may start with a quote. Every row then has all columns.
            if delimiter == "\t":
                table = read_rows(False)
                if all(len(row) == len(table.header) for row in table.rows):
                    return table
            raise


def iter_lines(path: Path, file: TextIO) -> Iterator[str]:
    """Yield the lines of `file`, reading at most `MAX_LINE_LENGTH` characters at a time."""
    while line := file.readline(MAX_LINE_LENGTH):
        if len(line) == MAX_LINE_LENGTH:
            raise InputError(
                f"{path} has a line over the limit of {MAX_LINE_LENGTH:,} characters.",
                remedy="Give each row a line of its own.",
            )
        if "\0" in line:
            raise InputError(
                f"{path} is not plain text.", remedy='Save the file as "CSV UTF-8" or as XLSX.'
            )
        yield line


def _iter_rows(
    path: Path, file: TextIO, separator: str, has_quoting: bool
) -> Iterator[tuple[int, TextRow]]:
    file.seek(0)
    # Without `strict`, an unclosed quote would consume all following rows.
    reader = csv.reader(
        iter_lines(path, file),
        delimiter=separator,
        skipinitialspace=True,
        strict=True,
        quoting=csv.QUOTE_MINIMAL if has_quoting else csv.QUOTE_NONE,
    )
    line_number = 1
    try:
        for row in reader:
            if len(row) > MAX_COLUMNS:
                raise create_size_error(path)
            yield line_number, tuple(row)
            line_number = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{path}, line {line_number}: a cell is too long or its quotes do not match ({error}).",
            remedy='End each cell that starts with " with one too, and double each " inside it.',
        ) from error
