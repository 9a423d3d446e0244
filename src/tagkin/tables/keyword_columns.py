"""Detection of a table's keyword columns: delimited lists, long format or multi-hot."""

import re
from dataclasses import dataclass
from itertools import chain
from typing import cast

from tagkin.errors import InputError
from tagkin.keywords.delimited import PLACEHOLDERS
from tagkin.keywords.lists import deduplicate_keywords, find_keyword_error, index_by_folded
from tagkin.reporting import Reporter
from tagkin.tables.boolean_columns import (
    RowKeywords,
    find_negative_rows,
    find_presence_column,
    has_only_booleans,
    is_boolean_column,
    read_boolean_keywords,
    report_unknown_polarity,
)
from tagkin.tables.headers import KEYWORD_COLUMN_NAMES
from tagkin.tables.keyword_cells import ParsedCells, split_cells
from tagkin.tables.table import NON_TEXT_SENTINEL, Cell, Table, normalize_column_name

# The identifiers of Open Images and of WordNet, which ImageNet uses.
_CLASS_IDENTIFIER = re.compile(r"/[mg]/[0-9a-z_]+|n[0-9]{8}")


@dataclass(frozen=True)
class KeywordLayout:
    """The columns in which a table has its keywords, and the keywords of each row."""

    photo_column: int
    row_keywords: RowKeywords
    columns: list[int]
    cells: ParsedCells | None = None
    """None if `columns` are boolean: each is named after a keyword."""
    presence_column: int | None = None
    negative_rows: frozenset[int] = frozenset()
    """The rows whose keywords `presence_column` marks as absent."""


def read_keyword_layout(table: Table, photo_column: int, reporter: Reporter) -> KeywordLayout:
    """Find and parse the keyword columns: those in `table.options`, else the detected ones."""
    if selected := _select_named_columns(table, photo_column):
        if table.header:
            _check_overflow(table, max(len(table.header), selected[-1] + 1))
        if _are_indicator_columns(table, selected):
            return KeywordLayout(
                photo_column, read_boolean_keywords(table, selected, selected, reporter), selected
            )
        return _parse_keyword_columns(table, photo_column, selected, reporter)
    if not table.header:
        return _parse_keyword_columns(
            table, photo_column, _find_headerless_columns(table, photo_column), reporter
        )
    candidate_columns = [column for column in range(len(table.header)) if column != photo_column]
    base_names = [get_base_name(name) for name in table.header]
    keyword_columns = [
        column for column in candidate_columns if base_names[column] in KEYWORD_COLUMN_NAMES
    ]
    # In a multi-hot table, a column named `label` or `class` may itself be a keyword.
    has_explicit_name = any(
        base_names[column] in ("keywords", "keyword") for column in keyword_columns
    )
    if not has_explicit_name and all(
        has_only_booleans(table, column) and any(table.get_cells(column))
        for column in keyword_columns
    ):
        boolean_columns = [
            column for column in candidate_columns if is_boolean_column(table, column)
        ]
        if not keyword_columns or len(boolean_columns) > len(keyword_columns):
            _check_overflow(table, len(table.header))
            keywords = read_boolean_keywords(table, candidate_columns, boolean_columns, reporter)
            return KeywordLayout(photo_column, keywords, boolean_columns)

    # ExifTool writes a column for each requested field, even if no photo has that field.
    filled_columns = [
        column
        for column in keyword_columns
        if len(keyword_columns) == 1 or not set(table.get_texts(column)) <= {"", *PLACEHOLDERS}
    ]
    best_name = min(
        (base_names[column] for column in filled_columns or keyword_columns),
        key=KEYWORD_COLUMN_NAMES.index,
    )
    # Numbered columns are read together: `keywords`, `keyword 2`, `keyword 3`.
    selected = [
        column
        for column in keyword_columns
        if base_names[column].rstrip("s") == best_name.rstrip("s")
    ]
    if ignored := [column for column in keyword_columns if column not in selected]:
        reporter.note(
            f"Read the keywords of {table.path} from {table.format_column_names(selected)}, "
            "and not from "
            f"{table.format_column_names(ignored)}. "
            "To use several columns, name each with --keyword-column."
        )
    selected += _find_overflow_columns(table, selected[-1], photo_column, reporter)
    _check_overflow(table, max(len(table.header), selected[-1] + 1))
    # In the output of `suggest`, a cell is one keyword even if it contains a separator.
    is_single_keyword = (
        best_name == "keyword" and table.find_column("probability", "score") is not None
    )
    return _parse_keyword_columns(
        table, photo_column, selected, reporter, is_single_keyword=is_single_keyword
    )


def get_base_name(header: str) -> str:
    """Return the normalized `header` without its number: `keyword` for `Keyword 2`."""
    name = normalize_column_name(header).rstrip("0123456789")
    return "dcsubject" if name.startswith("dcsubject") else name  # Also `dc.subject.lcsh`.


def _select_named_columns(table: Table, photo_column: int) -> list[int]:
    columns = {
        column
        for selector in table.options.keyword_columns
        for column in table.select_columns(selector, "--keyword-column")
    }
    if photo_column in columns:
        raise InputError(
            f"Column {photo_column + 1} of {table.path} holds the photos, so it cannot be a "
            "--keyword-column.",
            remedy="Name the column of photos with --photo-column.",
        )
    return sorted(columns)


def _are_indicator_columns(table: Table, columns: list[int]) -> bool:
    """Return whether `columns` are filled with booleans and named after keywords."""
    return any(any(table.get_cells(column)) for column in columns) and all(
        column < len(table.header)
        and get_base_name(table.header[column]) not in KEYWORD_COLUMN_NAMES
        and has_only_booleans(table, column)
        and not set(table.get_texts(column)) <= {"-"}
        for column in columns
    )


def _find_headerless_columns(table: Table, photo_column: int) -> list[int]:
    columns = [
        c for c in range(table.column_count) if c != photo_column and any(table.get_cells(c))
    ]
    if len(columns) > 1:
        raise InputError(
            f"{table.path} has no header to say which column holds the keywords.",
            remedy="Add a first row that names the columns `photo` and `keywords`, or give the "
            "column's letter with --keyword-column.",
        )
    return columns


def _find_overflow_columns(
    table: Table, last_column: int, photo_column: int, reporter: Reporter
) -> list[int]:
    """Return the unnamed columns after `last_column` that contain further keywords."""
    overflow_columns: list[int] = []
    for column in range(last_column + 1, table.column_count):
        if column == photo_column or any(table.header[column : column + 1]):
            break
        if not any(table.get_cells(column)):
            break
        overflow_columns.append(column)
    if overflow_columns:
        row = next(row for row, cell in enumerate(table.get_cells(overflow_columns[0])) if cell)
        if any(
            ";" in cell
            for column in (last_column, *overflow_columns)
            for cell in table.get_texts(column)
        ):
            raise _create_overflow_error(table, row, overflow_columns[0])
        reporter.note(
            f"Read the cells to the right of {table.format_column_names([last_column])} "
            f"in {table.path} as keywords "
            f"too ({table.format_location(row)} is the first)."
        )
    return overflow_columns


def _check_overflow(table: Table, column_count: int) -> None:
    """Raise if a row exceeds `column_count` cells, which indicates an unquoted separator."""
    if table.row_unit == "line" and table.column_count > column_count:
        for row, cells in enumerate(table.rows):
            if filled := [c for c in range(column_count, len(cells)) if "".join(cells[c]).strip()]:
                raise _create_overflow_error(table, row, filled[0])


def _create_overflow_error(table: Table, row: int, column: int) -> InputError:
    return table.create_error(
        row,
        f"{table.get_texts(column)[row][:60]!r} is in a column without a name.",
        "Name the column, or put double quotes around a cell that holds the table's separator.",
    )


def _parse_keyword_columns(
    table: Table,
    photo_column: int,
    columns: list[int],
    reporter: Reporter,
    *,
    is_single_keyword: bool = False,
) -> KeywordLayout:
    cells = [table.get_cells(column) for column in columns]
    if is_single_keyword:
        cells = [[(cell,) if isinstance(cell, str) else cell for cell in c] for c in cells]
    # digiKam's TagsList, as ExifTool exports it, has `/` between levels.
    is_tags_list = bool(columns) and table.find_column("tagslist") == columns[0]
    level_separator = table.options.level_separator or ("/" if is_tags_list else None)
    parsed_cells = split_cells(table, cells, level_separator, reporter)
    tokens = parsed_cells.keywords
    # Validate and normalize each distinct spelling once, not once per row.
    spellings = set(chain.from_iterable(tokens.values()))
    if problems := {word: problem for word in spellings if (problem := _find_cell_error(word))}:
        cell, word = next((c, w) for c, words in tokens.items() for w in words if w in problems)
        raise table.create_error(
            next(c.index(cell) for c in cells if cell in c), f"{problems[word]}."
        )
    if spellings and all(map(_CLASS_IDENTIFIER.fullmatch, spellings)):
        reporter.note(
            f"The keywords of {table.path} are class identifiers, such as {min(spellings)!r}. "
            "Replace them with the classes' names to search by text."
        )
    canonical = {word: word for word in index_by_folded(spellings).values()}
    keywords: dict[Cell, tuple[str, ...]] = {}
    for cell, words in tokens.items():
        interned = dict.fromkeys(map(canonical.get, words))
        keywords[cell] = (
            deduplicate_keywords(words)
            if None in interned
            else cast(tuple[str, ...], tuple(interned))
        )
    if len(cells) == 1:
        row_keywords = [keywords[cell] for cell in cells[0]]
    else:
        row_keywords = [
            deduplicate_keywords(word for column in cells for word in keywords[column[row]])
            for row in range(len(table.rows))
        ]
    presence_column = find_presence_column(table)
    if presence_column is None or presence_column in columns:
        report_unknown_polarity(table, reporter)
        return KeywordLayout(photo_column, row_keywords, columns, parsed_cells)
    negative_rows = find_negative_rows(table, presence_column)
    if negative_count := sum(bool(row_keywords[row]) for row in negative_rows):
        reporter.note(
            f"Read the keywords in {negative_count:,} of the rows of {table.path} as absent, since "
            f"{table.format_column_names([presence_column])} is no or below 0.5 there."
        )
    for row in negative_rows:
        row_keywords[row] = ()
    return KeywordLayout(
        photo_column, row_keywords, columns, parsed_cells, presence_column, frozenset(negative_rows)
    )


def _find_cell_error(keyword: str) -> str | None:
    if keyword == NON_TEXT_SENTINEL:
        return (
            "the keywords are not text, or JSON without a key such as `label`. Give them as a list "
            'such as ["dog", "beach"]'
        )
    return find_keyword_error(keyword)
