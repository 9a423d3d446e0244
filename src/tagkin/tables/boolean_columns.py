"""Boolean columns: one per keyword (multi-hot encoding), or a presence flag per row."""

import re
from contextlib import suppress

from tagkin.errors import InputError
from tagkin.keywords.delimited import NULL_MARKERS
from tagkin.keywords.lists import deduplicate_keywords, find_keyword_error
from tagkin.reporting import Reporter
from tagkin.tables.capture_columns import CAPTURE_COLUMN_NAMES
from tagkin.tables.csv_escaping import unescape_cell
from tagkin.tables.headers import PHOTO_COLUMN_NAMES
from tagkin.tables.table import Table, normalize_column_name

_TRUE_STRINGS = frozenset({"x", "y", "yes", "true", "✓", "✔", "ja", "wahr", "oui", "vrai"})
_FALSE_STRINGS = frozenset({"", "-", "n", "no", "false", "nein", "falsch", "non", "faux"})
# Names of columns that are never keywords, even if they contain only 0 and 1.
_NUMERIC_COLUMN_PATTERN = re.compile(
    r"(?:image|photo|file)?id|index(?:level\d+)?|unnamed\d*|rating|fold|pick|"
)
# Names of other columns that a table without keywords may have.
METADATA_COLUMN_NAMES = frozenset(PHOTO_COLUMN_NAMES).union(
    ("caption", "title", "description", "notes", "note", "comment", "comments", "date", "year"),
    ("width", "height", "size", "author", "creator", "photographer", "copyright", "license"),
    ("licence", "url", "split", "folder", "directory"),
    CAPTURE_COLUMN_NAMES,
)
_MAX_TYPO_COUNT = 5
_PRESENCE_COLUMN_NAMES = ("present", "ispresent", "presence", "confidence", "conf", "positive")
_POSSIBLE_PRESENCE_COLUMN_NAMES = (
    *("score", "verified", "valid", "correct", "exists", "visible", "answer"),
    *("negative", "isnegative", "absent"),
)
_PRESENCE_WORDS = {"present": True, "positive": True, "absent": False, "negative": False}

type RowKeywords = list[tuple[str, ...]]


def is_boolean_column(table: Table, column: int) -> bool:
    """Return whether `column` is boolean.

    One boolean cell suffices, except in a metadata column, so that a typo in another cell is
    reported and does not hide the column. A column with more than `_MAX_TYPO_COUNT` other values,
    such as serial numbers, is not boolean.
    """
    header = table.header[column]
    name = normalize_column_name(header)
    if _NUMERIC_COLUMN_PATTERN.fullmatch(name) and header[:1] not in ("(", "["):
        return False
    cells = set(table.get_texts(column)) - {""}
    is_boolean = [parse_boolean(cell, header) is not None for cell in cells]
    has_typos = any(is_boolean) and is_boolean.count(False) <= _MAX_TYPO_COUNT
    return all(is_boolean) or (has_typos and name not in METADATA_COLUMN_NAMES)


def has_only_booleans(table: Table, column: int) -> bool:
    """Return whether every cell of `column` parses as a boolean."""
    return all(
        parse_boolean(cell, table.header[column]) is not None
        for cell in set(table.get_texts(column))
    )


def find_presence_column(table: Table) -> int | None:
    """Return the column that states whether a row's keywords are present or verified absent."""
    column = table.find_column(*_PRESENCE_COLUMN_NAMES)
    if column is not None:
        header, cells = table.header[column], table.get_texts(column)
        states = {cell: _parse_presence(cell, header) for cell in dict.fromkeys(cells)}
        unclear_cells = [cell for cell, state in states.items() if state is None]
        if not unclear_cells:
            return column
        # Ignoring the column would turn its negative rows into keywords.
        if False in states.values():
            raise table.create_error(
                cells.index(unclear_cells[0]),
                f"{unclear_cells[0][:60]!r} under {header!r} does not say whether the keyword is "
                "present.",
                "Use 1 or 0, or rename the column if it means something else.",
            )
    # In a collection's table, `value` may be a price, so it counts only if it is boolean.
    column = table.find_column("value")
    return column if column is not None and has_only_booleans(table, column) else None


def find_negative_rows(table: Table, column: int) -> set[int]:
    """Return the rows whose cell in the presence `column` is false or a probability below 0.5."""
    cells = table.get_texts(column)
    absent = {cell for cell in set(cells) if not _parse_presence(cell, table.header[column])}
    return {row for row, cell in enumerate(cells) if cell in absent}


def report_unknown_polarity(table: Table, reporter: Reporter) -> None:
    """Report a boolean column that may mark absent labels, but whose name does not say so."""
    column = table.find_column(*_POSSIBLE_PRESENCE_COLUMN_NAMES)
    if column is not None and has_only_booleans(table, column):
        header, cells = table.header[column], set(table.get_texts(column)) - {""}
        if len({parse_boolean(cell, header) for cell in cells}) > 1:
            reporter.note(
                f"The keywords in all rows of {table.path} are read, whatever {header!r} says. If "
                "it marks absent keywords, name it `present`, with 0 for those."
            )


def _parse_presence(cell: str, header: str) -> bool | None:
    if not cell or (cell in NULL_MARKERS and cell != "-"):
        return True
    if (value := parse_boolean(cell, header)) is not None:
        return value
    with suppress(ValueError):
        number = float(cell.replace(",", ".").removesuffix("%"))
        return number >= (50 if cell.endswith("%") else 0.5)
    return _PRESENCE_WORDS.get(cell.casefold())


def read_boolean_keywords(
    table: Table, candidate_columns: list[int], boolean_columns: list[int], reporter: Reporter
) -> RowKeywords:
    """Return each row's keywords: the names of the `boolean_columns` that are true in it.

    A table without boolean columns lists untagged photos.
    """
    names = {
        column: normalize_column_name(table.header[column])
        for column in set(candidate_columns) - set(boolean_columns)
    }
    unknown = sorted(
        column
        for column, name in names.items()
        if name not in METADATA_COLUMN_NAMES and not _NUMERIC_COLUMN_PATTERN.fullmatch(name)
    )
    if unknown and len(unknown) >= len(boolean_columns):
        raise _create_missing_column_error(table, unknown)
    keywords: list[list[str]] = [[] for _ in table.rows]
    for column in boolean_columns:
        header, cells = table.header[column], table.get_texts(column)
        keyword = unescape_cell(header)
        booleans = {cell: parse_boolean(cell, header) for cell in dict.fromkeys(cells)}
        for cell, value in booleans.items():
            if problem := find_keyword_error(keyword) or (
                value is None
                and f"{cell[:60]!r} under {header!r} is neither yes nor no. Use 1 or 0"
            ):
                raise table.create_error(cells.index(cell), f"{problem}.")
        for row_keywords, cell in zip(keywords, cells, strict=True):
            if booleans[cell]:
                row_keywords.append(keyword)

    if unknown and not any(keywords):
        raise _create_missing_column_error(table, unknown)
    if any(keywords):
        ignored_clause = f", but not {table.format_column_names(unknown)}" if unknown else ""
        reporter.note(
            f"Read the columns {table.format_column_names(boolean_columns)} "
            f"of {table.path} as keywords{ignored_clause}."
        )
    return list(map(deduplicate_keywords, keywords))


def _create_missing_column_error(table: Table, candidate_columns: list[int]) -> InputError:
    return InputError(
        f"{table.path} has no column named `keywords`.",
        remedy=f"If the keywords are in {table.format_column_names(candidate_columns)}, name that "
        "column with --keyword-column. For a list of untagged photos, add an empty column named "
        "`keywords`.",
    )


def parse_boolean(cell: str, header: str) -> bool | None:
    """Parse `cell`, or return None if it is not boolean. A cell equal to `header` is true."""
    if cell in NULL_MARKERS or cell.casefold() in _FALSE_STRINGS:
        return False
    if cell.casefold() in _TRUE_STRINGS or cell.casefold() == header.casefold():
        return True
    with suppress(ValueError):
        return {1.0: True, 0.0: False, -1.0: False}.get(float(cell.replace(",", ".")))
    return None
