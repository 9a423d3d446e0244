"""Formatting of results for standard output and of notes for standard error."""

import json
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, islice

from tagkin.tables.csv_escaping import write_csv

_CONTROL_CHARACTERS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")
_WIDTH_SAMPLE_ROWS = 2000


def escape_control_characters(text: str) -> str:
    """Replace control characters, except newline, to prevent terminal escape injection."""
    return _CONTROL_CHARACTERS.sub(lambda match: f"\\x{ord(match[0]):02x}", text)


def print_note(text: str) -> None:
    """Print advice or a summary on standard error."""
    print(escape_control_characters(text), file=sys.stderr)


def format_count(count: int, noun: str) -> str:
    """Format `count` with a pluralized `noun`: `1 photo`, `1,200 photos`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def format_choices(names: Iterable[str]) -> str:
    """Format two or more `names` as `a, b or c`."""
    *leading, last = names
    return f"{', '.join(leading)} or {last}"


def group_keywords_by_reason(reasons: Mapping[str, str]) -> dict[str, list[str]]:
    """Invert a mapping from keywords to exclusion reasons, preserving order."""
    groups: dict[str, list[str]] = {}
    for keyword, reason in reasons.items():
        groups.setdefault(reason, []).append(keyword)
    return groups


def print_json(value: object) -> None:
    """Print one JSON value on one line."""
    print(json.dumps(value, ensure_ascii=False, allow_nan=False))


def print_jsonl(values: Iterable[object]) -> None:
    """Print a line of JSON for each value."""
    for value in values:
        print_json(value)


def print_csv(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print CSV, escaping cells that a spreadsheet would evaluate as formulas."""
    write_csv(sys.stdout, header, rows)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print aligned columns, with numbers right-aligned and floats to three decimals.

    Column widths come from the first `_WIDTH_SAMPLE_ROWS` rows. The other rows are streamed, so a
    large table starts printing immediately. Cells are never truncated.
    """
    from rich.cells import cell_len

    rows = iter(rows)
    sample_rows = list(islice(rows, _WIDTH_SAMPLE_ROWS))
    columns = range(len(header))
    is_numeric = [any(isinstance(row[i], int | float) for row in sample_rows) for i in columns]
    widths = [
        max(cell_len(_format_cell(row[i])) for row in (header, *sample_rows)) for i in columns
    ]
    rule = ["─" * min(width, 60) for width in widths]
    for row in chain([header, rule], sample_rows, rows):
        cells = []
        for text, width, is_right_aligned in zip(
            map(_format_cell, row), widths, is_numeric, strict=True
        ):
            padding = " " * (width - cell_len(text))
            cells.append(padding + text if is_right_aligned else text + padding)
        print("  ".join(cells).rstrip())


def _format_cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.3f}"
    return "" if value is None else escape_control_characters(str(value)).replace("\n", "\\n")
