"""CSV output with escaping against formula injection in spreadsheets."""

import csv
import re
from collections.abc import Iterable, Sequence
from typing import TextIO

# Leading apostrophes match too, which makes the escaping invertible for every string.
_FORMULA_PATTERN = re.compile(r"'*(?:\s*[=+\-@]|[\t\r])")


def escape_cell(text: str) -> str:
    """Prefix `text` with an apostrophe if a spreadsheet would evaluate it as a formula."""
    return f"'{text}" if _FORMULA_PATTERN.match(text) else text


def unescape_cell(cell: str) -> str:
    """Invert `escape_cell`."""
    return cell[1:] if cell.startswith("'") and _FORMULA_PATTERN.match(cell) else cell


def write_csv(file: TextIO, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Write `header` and `rows` to `file`, escaping string cells only."""
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(map(escape_cell, header))
    writer.writerows(
        [escape_cell(cell) if isinstance(cell, str) else cell for cell in row] for row in rows
    )
