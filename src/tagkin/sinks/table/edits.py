"""The edits to a table's file, independent of its format."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Protocol


class CellAddress(NamedTuple):
    """The number of a line or row in the file, counted from 1, and the index of a column."""

    row_number: int
    column: int


class CellValue(NamedTuple):
    """A cell's new text. With a `template`, that cell's stored type and spelling are copied."""

    text: str
    template: CellAddress | None = None


type RowValues = dict[int, CellValue]
"""New values by column index."""


@dataclass
class TableEdits:
    """The cells to replace and the rows to add, by the number of an existing line or row."""

    cells: dict[int, RowValues] = field(default_factory=dict)
    new_rows: dict[int, list[RowValues]] = field(default_factory=dict)
    """Each list belongs to the same photo as the existing row."""
    new_columns: list[int] = field(default_factory=list)


class TablePatcher(Protocol):
    """The contents of a table's file, which can be written with edits."""

    def get_lock_reason(self, address: CellAddress) -> str | None:
        """Return why the cell must not be replaced, such as `is a formula`, or None."""

    def write_copy(self, edits: TableEdits, path: Path) -> None:
        """Write the file to `path`, with `edits` and no other change."""
