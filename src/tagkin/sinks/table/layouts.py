"""Turns a photo's keyword changes into cell edits, for each layout of keywords in a table.

A keyword goes to the column that has it most often, else to the first. With one keyword in each
row, it fills an empty row, turns a negative row positive, or gets a new row with the values that
all of the photo's rows share. In XLSX, new rows follow the last row, so that no formula's reference
moves, and a new column stays outside an Excel table's range. A removal empties the cell, or writes
the table's placeholder or its value for no; no row is deleted.
"""

from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product

from tagkin.keywords import normalize_keyword
from tagkin.sinks.table.cell_editor import CellEditor, get_most_common
from tagkin.sinks.table.edits import CellValue, RowValues
from tagkin.sinks.table.grid import EditableGrid
from tagkin.tables.boolean_columns import parse_boolean
from tagkin.tables.cell_syntax import CellSyntax, is_json_cell
from tagkin.tables.csv_escaping import unescape_cell
from tagkin.tables.keyword_cells import ParsedCells
from tagkin.tables.keyword_columns import KeywordLayout, get_base_name

_EMPTY_VALUE = CellValue("")
_OPPOSITE_TEXTS = {"0": "1", "false": "true", "no": "yes", "n": "y"}

type KeyFunction = Callable[[str], str]


def _find_boolean_value(grid: EditableGrid, columns: list[int], state: bool) -> CellValue | None:
    """Return the most common spelling of `state` in `columns`, except a column's own name."""
    texts = {text for column in columns for text in set(grid.get_texts(column))}
    return grid.find_common_value(columns, {t for t in texts if parse_boolean(t, "") is state})


def _choose_boolean_values(grid: EditableGrid, columns: list[int]) -> dict[bool, CellValue]:
    """Return the values for true and false, in the table's spelling where it has one."""
    true_value, false_value = (_find_boolean_value(grid, columns, state) for state in (True, False))
    if false_value is None:
        opposites = {true: false for false, true in _OPPOSITE_TEXTS.items()}
        false_value = CellValue(
            opposites.get(true_value.text.casefold(), "0") if true_value else ""
        )
    default_text = _OPPOSITE_TEXTS.get(false_value.text.casefold(), "1")
    return {True: true_value or CellValue(default_text), False: false_value}


@dataclass
class LayoutEditor(ABC):
    """Edits the keywords of `_grid`. `_photo_rows` holds the row indices of each photo."""

    _grid: EditableGrid
    _layout: KeywordLayout
    _photo_rows: Collection[list[int]]
    _get_key: KeyFunction

    @abstractmethod
    def edit_photo(
        self, rows: list[int], added: Sequence[str], removed_keys: Collection[str]
    ) -> Iterator[str]:
        """Edit the `rows` of one photo, and yield the reason for each change that is not made."""

    def __post_init__(self) -> None:
        self._all_rows = [row for rows in self._photo_rows for row in rows]


class IndicatorColumnEditor(LayoutEditor):
    """Edits a table that has one boolean column for each keyword."""

    def __post_init__(self) -> None:
        super().__post_init__()
        grid, layout = self._grid, self._layout
        self._values = _choose_boolean_values(grid, layout.columns)
        self._columns_by_key: dict[str, list[int]] = defaultdict(list)
        for column in layout.columns:
            keyword = normalize_keyword(unescape_cell(grid.header[column]))
            self._columns_by_key[self._get_key(keyword)].append(column)

    def edit_photo(
        self, rows: list[int], added: Sequence[str], removed_keys: Collection[str]
    ) -> Iterator[str]:
        grid = self._grid
        states = {
            (row, column): False
            for key in removed_keys
            for row, column in product(rows, self._columns_by_key.get(key, ()))
            if parse_boolean(grid.get_texts(column)[row], grid.header[column])
        }
        for keyword in added:
            if not (columns := self._columns_by_key[self._get_key(keyword)]):
                columns.append(grid.add_column(keyword, self._all_rows, self._values[False]))
            states[rows[0], columns[0]] = True
        for (row, column), state in states.items():
            if reason := grid.get_lock_reason(row, column):
                yield f"its cell under {grid.header[column]!r} {reason}"
            else:
                grid.set_value(row, column, self._values[state])


class TextColumnEditor(LayoutEditor):
    """Edits a table that has keywords as text: joined, one in each row, or in numbered columns."""

    def __post_init__(self) -> None:
        super().__post_init__()
        grid, layout, get_key = self._grid, self._layout, self._get_key
        self._columns = list(layout.columns) if layout.cells else []
        self._cells = layout.cells or ParsedCells(
            {"": []}, CellSyntax(grid.table.options.separator or ";"), frozenset()
        )
        self._null_value = _EMPTY_VALUE
        if self._cells.null_cells:
            null_texts = {"", *self._cells.null_cells}
            self._null_value = grid.find_common_value(self._columns, null_texts) or _EMPTY_VALUE
        cell_counts: Counter[str] = Counter()
        self._columns_by_key: dict[str, Counter[int]] = defaultdict(Counter)
        for column in self._columns:
            counts = Counter(grid.get_texts(column))
            cell_counts.update(counts)
            for cell, count in counts.items() if len(self._columns) > 1 else ():
                for keyword in self._cells.keywords[cell]:
                    self._columns_by_key[get_key(keyword)][column] += count
        self._editor = CellEditor(
            self._cells.syntax,
            {
                cell: count
                for cell, count in cell_counts.items()
                if cell not in self._cells.null_cells and not is_json_cell(cell)
            },
            get_key,
        )
        names = {get_base_name(self._get_name(column)).rstrip("s") for column in self._columns}
        is_single_valued = not self._editor.has_joined_cells
        self._is_numbered = (
            is_single_valued
            and len(self._columns) > 1
            and len(names - {""}) == 1
            # `Subject (local)` and `Subject (LCSH)` differ in meaning, not by a number.
            and len({self._get_name(c).partition("(")[2] for c in self._columns}) == 1
        )
        self._is_long = (
            is_single_valued
            and len(self._columns) == 1
            and (layout.presence_column is not None or self._has_repeated_photos())
        )
        if layout.presence_column is not None:
            # An empty presence cell means present, so it cannot stand for false.
            values = _choose_boolean_values(grid, [layout.presence_column])
            self._presence_values = values | ({} if values[False].text else {False: CellValue("0")})

    def edit_photo(
        self, rows: list[int], added: Sequence[str], removed_keys: Collection[str]
    ) -> Iterator[str]:
        positive_rows = [row for row in rows if row not in self._layout.negative_rows]
        for row, column in product(positive_rows, self._columns) if removed_keys else ():
            if any(key in removed_keys for key in self._get_cell_keys(row, column)):
                yield from self._remove_keywords(row, column, removed_keys)
        if added and not self._columns:
            self._columns.append(self._grid.add_column("keywords", [], _EMPTY_VALUE))
        if self._is_long or not positive_rows:
            for keyword in added:
                self._add_in_row(rows, keyword)
        elif self._is_numbered:
            for keyword in added:
                row, column = self._find_empty_cell(positive_rows) or (
                    positive_rows[0],
                    self._add_numbered_column(),
                )
                self._edit_cell(row, column, [keyword])
        else:
            yield from self._add_joined(positive_rows[0], added)

    def _remove_keywords(
        self, row: int, column: int, removed_keys: Collection[str]
    ) -> Iterator[str]:
        presence_column = self._layout.presence_column if self._is_long else None
        if problem := self._find_problem(
            row, column if presence_column is None else presence_column
        ):
            yield problem
        elif presence_column is not None:
            self._grid.set_value(row, presence_column, self._presence_values[False])
        else:
            self._edit_cell(row, column, (), removed_keys)

    def _add_joined(self, row: int, added: Sequence[str]) -> Iterator[str]:
        """Add each keyword to the column that has it most often, else to the first column."""
        by_column: dict[int, list[str]] = defaultdict(list)
        for keyword in added:
            counts = self._columns_by_key.get(self._get_key(keyword), Counter())
            by_column[get_most_common(counts, self._columns[0])].append(keyword)
        for column, keywords in by_column.items():
            if problem := self._find_problem(row, column):
                yield problem
            else:
                self._edit_cell(row, column, keywords)

    def _add_in_row(self, rows: list[int], keyword: str) -> None:
        """Mark a negative row of `keyword` as present, else fill an empty row, else add a row."""
        grid, column, presence_column = self._grid, self._columns[0], self._layout.presence_column
        if presence_column is not None:
            for row in self._layout.negative_rows.intersection(rows):
                if self._get_cell_keys(row, column) == [self._get_key(keyword)] and not (
                    grid.get_lock_reason(row, presence_column)
                ):
                    grid.set_value(row, presence_column, self._presence_values[True])
                    return
        if cell := self._find_empty_cell([r for r in rows if r not in self._layout.negative_rows]):
            self._edit_cell(*cell, [keyword])
            return
        values: RowValues = {c: grid.copy_value(rows[-1], c) for c in self._per_photo_columns}
        values[column] = CellValue(self._editor.edit_cell("", [keyword], ()))
        if presence_column is not None:
            values[presence_column] = self._presence_values[True]
        grid.add_row(rows[-1], values)

    def _add_numbered_column(self) -> int:
        grid, last_column = self._grid, self._columns[-1]
        # Keywords that overflow into unnamed columns continue in the next one.
        is_overflow = not self._get_name(last_column) and (
            last_column + 1 == grid.get_used_column_count()
        )
        named_column = next(c for c in reversed(self._columns) if self._get_name(c))
        name = "" if is_overflow else grid.create_successor_name(named_column)
        self._columns.append(grid.add_column(name, self._all_rows, self._null_value))
        return self._columns[-1]

    def _find_empty_cell(self, rows: list[int]) -> tuple[int, int] | None:
        return next(
            (
                (row, column)
                for row, column in product(rows, self._columns)
                if not self._get_text(row, column) and not self._find_problem(row, column)
            ),
            None,
        )

    def _edit_cell(
        self, row: int, column: int, added: Sequence[str], removed_keys: Collection[str] = ()
    ) -> None:
        text = self._editor.edit_cell(self._get_text(row, column), added, removed_keys)
        self._grid.set_value(row, column, CellValue(text) if text else self._null_value)

    def _find_problem(self, row: int, column: int) -> str | None:
        reason = self._grid.get_lock_reason(row, column)
        if is_json_cell(self._get_text(row, column)):
            reason = "holds a labelling tool's JSON"
        return reason and f"its keyword cell in {self._grid.table.format_location(row)} {reason}"

    def _get_text(self, row: int, column: int) -> str:
        text = self._grid.get_texts(column)[row]
        return "" if text in self._cells.null_cells else text

    def _get_cell_keys(self, row: int, column: int) -> list[str]:
        keywords = self._cells.keywords.get(self._get_text(row, column), [])
        return list(map(self._get_key, keywords))

    def _get_name(self, column: int) -> str:
        return "".join(self._grid.header[column : column + 1])

    def _has_repeated_photos(self) -> bool:
        """Return whether some photo has different keywords in different rows."""
        keywords = self._layout.row_keywords
        return any(len({keywords[row] for row in rows} - {()}) > 1 for rows in self._photo_rows)

    @cached_property
    def _per_photo_columns(self) -> list[int]:
        """The columns whose value is the same in all rows of each photo, such as path and title."""
        grid = self._grid
        repeated = [rows for rows in self._photo_rows if len(rows) > 1]
        return [
            column
            for column in range(grid.table.column_count)
            if column == self._layout.photo_column
            or (
                column not in (*self._columns, self._layout.presence_column)
                and all(len({grid.get_texts(column)[r] for r in rows}) == 1 for rows in repeated)
            )
        ]
