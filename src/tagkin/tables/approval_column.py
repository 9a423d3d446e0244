"""Approval columns, in which a user accepts or rejects each row of keywords."""

from tagkin.errors import InputError
from tagkin.reporting import Reporter
from tagkin.tables.boolean_columns import METADATA_COLUMN_NAMES, has_only_booleans, parse_boolean
from tagkin.tables.headers import KEYWORD_COLUMN_NAMES
from tagkin.tables.table import Table, normalize_column_name

# Only these names give a column's polarity. Under another name, true could mean "exclude".
_APPROVAL_COLUMN_NAMES = frozenset(
    ("keep", "ok", "okay", "accept", "accepted", "approve", "approved", "confirm", "confirmed")
).union(("correct", "apply", "use", "include", "present"))
_SUGGESTION_COLUMN_NAMES = ("photo", "keyword", "probability", "evidence", "reason")


def find_rejected_rows(table: Table, reporter: Reporter) -> set[int]:
    """Return the indices of the rows that an approval column rejects."""
    if table.find_column(*KEYWORD_COLUMN_NAMES) is None:
        return set()  # Without a keyword column, each boolean column is a keyword.
    rejected_rows: set[int] = set()
    for column, name in enumerate(map(normalize_column_name, table.header)):
        if name in _SUGGESTION_COLUMN_NAMES or not any(table.get_cells(column)):
            continue
        if name in _APPROVAL_COLUMN_NAMES:
            rejected_rows |= _read_rejections(table, column, reporter)
        else:
            _check_unused_column(table, column, reporter)
    return rejected_rows


def has_approvals(table: Table) -> bool:
    """Return whether an approval column has a yes, so that only rows with a yes are accepted."""
    return any(
        parse_boolean(cell, header)
        for column, header in enumerate(table.header)
        if normalize_column_name(header) in _APPROVAL_COLUMN_NAMES
        for cell in set(table.get_texts(column)) - {""}
    )


def _read_rejections(table: Table, column: int, reporter: Reporter) -> set[int]:
    header, cells = table.header[column], table.get_texts(column)
    booleans = {cell: parse_boolean(cell, header) for cell in dict.fromkeys(cells) if cell}
    true_cells = {cell.casefold() for cell, value in booleans.items() if value}
    for cell, value in booleans.items():
        # `x` is ambiguous if the column also has another true value, such as a check mark.
        if value is None or (cell.casefold() == "x" and len(true_cells) > 1):
            raise table.create_error(
                cells.index(cell), f"{cell[:60]!r} under {header!r} is unclear.", "Write yes or no."
            )
    # A blank cell rejects if the column has a true value, and accepts otherwise.
    rejected_rows = {
        row for row, cell in enumerate(cells) if not booleans.get(cell, not true_cells)
    }
    reporter.note(
        f"Left out {len(rejected_rows):,} of the {len(cells):,} rows of {table.path}: those "
        f"{'without a yes' if true_cells else 'with a no'} under {header!r}."
    )
    return rejected_rows


def _check_unused_column(table: Table, column: int, reporter: Reporter) -> None:
    """Raise or warn if `column` may be an approval column with an unrecognized name.

    An extra column in the output of `suggest` was added by the user, so it is an error unless it is
    known metadata. Other tables often have unrelated columns and only get a warning.
    """
    header, is_boolean = table.header[column], has_only_booleans(table, column)
    column_label = (
        f"the column {table.format_column_names([column])}" if header else f"column {column + 1}"
    )
    remedy = "If it says which rows to write, name it `keep`, with yes for those and no for others"
    if table.find_column("keyword") is not None and table.find_column("probability") is not None:
        if is_boolean or normalize_column_name(header) not in METADATA_COLUMN_NAMES:
            raise InputError(
                f"Cannot tell what {column_label} of {table.path} means.",
                remedy=f"{remedy}. Otherwise delete the column.",
            )
    elif is_boolean:
        reporter.note(f"No row of {table.path} is left out for {column_label}. {remedy}.")
