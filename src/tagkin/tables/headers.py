"""Header detection in tables that also contain titles, notes and blank rows."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from tagkin.filesystem.file_types import is_photo_name
from tagkin.photo import TableOptions
from tagkin.tables.table import Table, normalize_column_name

type TextRow = tuple[str, ...]

# The number of non-blank rows that are searched for the header.
HEADER_SEARCH_ROWS = 50

# Normalized column names (`normalize_column_name`), in order of preference.
PHOTO_COLUMN_NAMES = (
    *("photo", "sourcefile", "path", "filepath", "fullpath", "photopath", "imagepath", "imgpath"),
    *("file", "filename", "imagefile", "imagefilename", "image", "imagename", "img", "picture"),
    *("photos", "images", "files", "datei", "dateiname", "bild", "foto", "fichier", "archivo"),
    *("imageid", "imageurl", "originalfilename", "digitalfilename"),
)
KEYWORD_COLUMN_NAMES = (
    *("keywords", "keyword", "tags", "tag", "hierarchicalsubject", "tagslist", "subject"),
    *("subjects", "labels", "label", "labelname", "terms", "categories", "category", "classes"),
    *("class", "schlagwörter", "schlagworte", "stichwörter", "motsclés", "palabrasclave"),
    *("etiquetas", "trefwoorden", "parolechiave"),
    *("dcsubject", "dublincoresubject", "subjectterms", "subjectheadings", "searchterms"),
    *("sterms", "choice", "choices", "taxonomy", "classname", "annotations"),
)


@dataclass(frozen=True)
class TableSchema:
    """The expected column names, data rows and separators of one kind of table."""

    names: frozenset[str]
    """The normalized column names that identify the header."""
    is_record: Callable[[Sequence[str]], bool]
    """Returns True if a row is certainly a data row."""
    separators: str = ",\t;|"


PHOTO_TABLE_SCHEMA = TableSchema(
    frozenset(PHOTO_COLUMN_NAMES + KEYWORD_COLUMN_NAMES),
    lambda row: any(is_photo_name(cell.strip(" \t\xa0\"'")) for cell in row),
)


def create_photo_table_schema(options: TableOptions) -> TableSchema:
    """Return `PHOTO_TABLE_SCHEMA` with the column names in `options` added."""
    names = map(normalize_column_name, (options.photo_column or "", *options.keyword_columns))
    # A single letter or a number selects a column by position.
    names_in_header = (name for name in names if len(name) > 1 and not name.isdigit())
    return replace(PHOTO_TABLE_SCHEMA, names=PHOTO_TABLE_SCHEMA.names.union(names_in_header))


class HeaderMatch(NamedTuple):
    """The result of header detection. `header` is empty if none was found."""

    score: tuple[int, int, bool]
    """Known name count, data row count, and whether all data rows have several columns."""
    header: TextRow
    start: int
    """The index of the first data row."""


def detect_header(leading_rows: Sequence[TextRow], schema: TableSchema) -> HeaderMatch:
    """Find the header among the first non-blank rows of a table."""
    filled_counts = [sum(1 for cell in row if cell.strip()) for row in leading_rows]
    record_indices = [index for index, row in enumerate(leading_rows) if schema.is_record(row)]
    name_counts = [
        0
        if index in record_indices
        else len(schema.names.intersection(map(normalize_column_name, row)))
        for index, row in enumerate(leading_rows)
    ]
    if not record_indices or max(name_counts) > 1:
        candidates = [index for index, count in enumerate(name_counts) if count]
        header_index = max(
            candidates, key=lambda index: (name_counts[index], filled_counts[index]), default=None
        )
    else:
        # A single-cell row above multi-cell data rows is a title.
        candidates = [
            i
            for i in range(record_indices[0])
            if filled_counts[i] >= min(2, filled_counts[record_indices[0]])
        ]
        header_index = max(candidates, key=lambda index: (name_counts[index], index), default=None)
    has_columns = bool(record_indices) and all(
        len(leading_rows[index]) > 1 for index in record_indices
    )
    if header_index is None:
        return HeaderMatch(
            (0, len(record_indices), has_columns), (), record_indices[0] if record_indices else 0
        )
    return HeaderMatch(
        (name_counts[header_index], len(record_indices), has_columns),
        leading_rows[header_index],
        header_index + 1,
    )


def skip_blank_rows(rows: Iterable[tuple[int, TextRow]]) -> Iterator[tuple[int, TextRow]]:
    return ((number, row) for number, row in rows if "".join(row).strip())


def build_grid_table(
    path: Path, row_unit: str, rows: Iterable[tuple[int, TextRow]], schema: TableSchema
) -> Table:
    """Build a table from numbered rows, dropping repeated headers (as in concatenated files)."""
    rows = skip_blank_rows(rows)
    leading_rows = list(islice(rows, HEADER_SEARCH_ROWS))
    _, header, start = detect_header([row for _, row in leading_rows], schema)
    table = Table(path, [name.strip() for name in header], row_unit)
    table.header_number = leading_rows[start - 1][0] if header else None
    # Sorting in a spreadsheet can move data rows above the header.
    records_above_header = [entry for entry in leading_rows[:start] if schema.is_record(entry[1])]
    table.extend(
        entry
        for entry in chain(records_above_header, leading_rows[start:], rows)
        if entry[1] != header
    )
    return table
