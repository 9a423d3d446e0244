"""Removes the guesses in `suggest --top` output that are almost certainly wrong."""

from dataclasses import replace

from tagkin.reporting import Reporter
from tagkin.tables.approval_column import has_approvals
from tagkin.tables.table import Cell, ScoredItem, Table

MIN_PROBABILITY = 0.1


def drop_improbable_keywords(table: Table, reporter: Reporter) -> Table:
    """Return `table` without keywords below `MIN_PROBABILITY`, or itself if it has none.

    A table in which the user marked the rows to keep is returned as it is.
    """
    if has_approvals(table):
        return table
    column = table.find_column("probability")
    cells = [] if column is None else table.get_texts(column)
    dropped_rows = {row for row, cell in enumerate(cells) if _is_improbable_cell(cell)}
    item_count = sum(
        _is_improbable_item(item)
        for row in table.rows
        for cell in row
        if isinstance(cell, tuple)
        for item in cell
    )
    if not dropped_rows and not item_count:
        return table
    reporter.note(
        f"Left out {len(dropped_rows) + item_count:,} of the keywords of {table.path}, as their "
        f"probability is below {MIN_PROBABILITY:g}. To write one, delete its probability, or add a "
        "column `keep` with yes for every row to write."
    )
    table = table.drop_rows(dropped_rows)
    return replace(table, rows=[tuple(map(_drop_improbable_items, row)) for row in table.rows])


def _is_improbable_cell(cell: str) -> bool:
    """A spreadsheet may have saved the number with a decimal comma, or as a percentage."""
    try:
        value = float(cell.removesuffix("%").replace(",", "."))
    except ValueError:
        return False
    return value / (100 if cell.endswith("%") else 1) < MIN_PROBABILITY


def _is_improbable_item(item: str) -> bool:
    return isinstance(item, ScoredItem) and _is_improbable_cell(item.probability)


def _drop_improbable_items(cell: Cell) -> Cell:
    if isinstance(cell, str):
        return cell
    return tuple(item for item in cell if not _is_improbable_item(item))
