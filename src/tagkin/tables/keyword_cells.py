"""Splitting of keyword cells. The separator is `;` unless the table indicates another.

The separator is inferred once for the whole table, never per cell.

It is the first that fits of `||` or `^^` (in more cells than `;`), `;` (in any cell), the comma (if
its pieces recur in other cells and positions) and the space (if 90% of the cells with one consist
of recurring words, or between hashtags). `|` is never inferred. A line break always separates.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from itertools import chain
from typing import NamedTuple

from tagkin.keywords.delimited import (
    NULL_MARKERS,
    PLACEHOLDERS,
    QUOTED_PATTERN,
    split_keywords,
)
from tagkin.reporting import Reporter
from tagkin.tables.cell_syntax import CellSyntax, is_bracketed, is_json_cell, parse_json_cell
from tagkin.tables.table import Cell, Table

_SEPARATOR_HINT = (
    "Name the text between keywords with --separator; if each cell is one keyword, "
    "give --separator ';' or put a `;` at the end of any cell."
)
_OTHER_SEPARATORS = re.compile("[,，、；·•\t]| / ")  # noqa: RUF001
# These also occur within single keywords, so they count only between known keywords.
_POSSIBLE_SEPARATORS = re.compile(rf"{_OTHER_SEPARATORS.pattern}|[/+&]")
_HTML_ENTITY = re.compile(r"&(?:amp|quot|apos|lt|gt|nbsp|#[0-9]+|#x[0-9a-f]+);")
# DSpace joins values with `||`, and Omeka's CSV export with `^^`.
_DOUBLED_SEPARATORS = ("||", "^^")
_MIN_SPACE_SEPARATED_CELLS = 3
_MIN_SPACE_SEPARATED_FRACTION = 0.9


class ParsedCells(NamedTuple):
    """The keywords of each distinct cell, and the notation in which they are written."""

    keywords: dict[Cell, list[str]]
    syntax: CellSyntax
    null_cells: frozenset[str]
    """The cells, such as `-` or `NA`, that were read as no keywords."""


def split_cells(
    table: Table, columns: list[list[Cell]], level_separator: str | None, reporter: Reporter
) -> ParsedCells:
    """Map each distinct cell of `columns` to its keywords."""
    counts: Counter[Cell] = Counter()
    for column in columns:
        counts.update(column)
    has_bare_lists = not table.options.separator and _has_bare_lists(counts)
    syntax = CellSyntax(level_separator=level_separator, has_bare_lists=has_bare_lists)
    tokens = {
        cell: items
        for cell in counts
        if (isinstance(cell, tuple) or cell[:1] in "[({")
        and (items := _parse_structured_cell(cell, syntax)) is not None
    }
    text_counts = {
        cell: n for cell, n in counts.items() if isinstance(cell, str) and cell not in tokens
    }
    separator = table.options.separator or _infer_separator(table, columns, text_counts, reporter)
    syntax = CellSyntax(separator or ";", level_separator, has_bare_lists)
    text_tokens = syntax.split_all(text_counts)
    tokens.update(text_tokens.items())

    words = set(chain.from_iterable(text_tokens.values()))
    if not table.options.separator and (compounds := _find_compound_keywords(words, separator)):
        reporter.note(
            f"Read {min(compounds)[:100]!r} in {table.path} as one keyword. If such cells hold "
            "several, name the text between them with --separator."
        )

    for cell in [cell for cell in text_counts if "&" in cell and _HTML_ENTITY.search(cell)][:1]:
        reporter.note(
            f"{cell[:100]!r} in {table.path} has an HTML entity, which is not decoded and whose "
            "`;` can split a keyword. Replace it with its character."
        )

    # A table with empty cells does not use a data tool's null marker, so `NA` is a keyword in it.
    markers = PLACEHOLDERS if "" in text_counts else NULL_MARKERS
    if null_cells := markers.intersection(text_counts):
        null_cells -= {
            word for cell, words in tokens.items() if cell not in null_cells for word in words
        }
        for null_cell in sorted(null_cells):
            reporter.note(f"Read {null_cell!r} in {table.path} as no keywords.")
            tokens[null_cell] = []
    return ParsedCells(tokens, syntax, null_cells)


def _has_bare_lists(cells: Collection[Cell]) -> bool:
    """Return whether all filled cells are in brackets, and some list has unquoted items."""
    texts = (cell for cell in cells if isinstance(cell, str) and cell and cell not in NULL_MARKERS)
    return all(is_bracketed(text) and not is_json_cell(text) for text in texts) and any(
        isinstance(cell, str) and "," in cell and CellSyntax().tokenize_list(cell) is None
        for cell in cells
    )


def _parse_structured_cell(cell: Cell, syntax: CellSyntax) -> list[str] | None:
    if isinstance(cell, tuple):
        # A list field holds exact keywords, as in the output of `--format jsonl`.
        return list(map(syntax.convert_levels, cell) if syntax.level_separator else cell)
    if is_json_cell(cell):
        return list(map(syntax.convert_levels, parse_json_cell(cell)))
    tokens = syntax.tokenize_list(cell)
    return None if tokens is None else [token.keyword for token in tokens]


def _infer_separator(
    table: Table, columns: list[list[Cell]], text_counts: dict[str, int], reporter: Reporter
) -> str | None:
    """Return the text between keywords, or None if each cell appears to be one keyword.

    Raises `InputError` if commas are ambiguous, or if `|` appears to be used as a separator.
    """

    def find_cells(separator: str) -> dict[str, list[str]]:
        return {
            cell: split_keywords(cell, (separator,))
            for cell in text_counts
            if _has_unquoted(cell, separator)
        }

    def locate_first_cell(cells: Iterable[str]) -> tuple[int, str]:
        cell = next(iter(cells))
        return next(column.index(cell) for column in columns if cell in column), cell[:100]

    def report_reading(cells: Iterable[str], reading: str) -> None:
        row, example = locate_first_cell(cells)
        reporter.note(
            f"{table.path} has no `;`. {reading}, as in {example!r} "
            f"({table.format_location(row)}). If that is wrong: {_SEPARATOR_HINT}"
        )

    semicolon_count = sum(
        '"' not in cell or _has_unquoted(cell, ";") for cell in text_counts if ";" in cell
    )
    text = "\n".join(text_counts)
    for separator in _DOUBLED_SEPARATORS:
        if separator in text and sum(separator in cell for cell in text_counts) > semicolon_count:
            return separator
    if semicolon_count:
        return ";"

    with_commas, with_pipes = find_cells(","), find_cells("|")
    paths = [
        split_keywords(part, "|")
        for cell in with_pipes
        for part in split_keywords(cell, ",\n")
        if "|" in part
    ]
    if _has_variable_order(paths):
        row, example = locate_first_cell(with_pipes)
        raise table.create_error(
            row,
            f"`|` seems to join keywords, as in {example!r}, but it marks levels.",
            "If `|` joins keywords, give --separator '|'; otherwise give --separator ';'.",
        )
    is_comma_separator = _infer_comma_is_separator(with_commas, text_counts)
    if is_comma_separator is None:
        row, example = locate_first_cell(with_commas)
        raise table.create_error(
            row, f"{example!r} may be one keyword or several.", _SEPARATOR_HINT
        )
    if is_comma_separator:
        report_reading(with_commas, "Commas are read between keywords")
        return ","
    if with_commas:
        report_reading(with_commas, "Commas are read as part of a keyword")
    if with_pipes and not any("\n" in cell for cell in text_counts):
        report_reading(with_pipes, "`|` is read between the levels of one keyword")
    if not with_commas and _is_space_separator(with_spaces := find_cells(" "), text_counts):
        report_reading(with_spaces, "Spaces are read between keywords")
        return " "
    return None


def _has_unquoted(cell: str, separator: str) -> bool:
    return separator in (re.sub(QUOTED_PATTERN, "", cell) if '"' in cell else cell)


def _has_variable_order(cells: Collection[list[str]]) -> bool:
    """Return whether more than 25% of first tokens also occur later in a cell.

    This is typical of keyword lists, but not of hierarchy paths or multi-word names.
    """
    first_tokens = {token for tokens in cells for token in tokens[:1]}
    later_tokens = {token for tokens in cells for token in tokens[1:] if token != tokens[0]}
    return len(first_tokens & later_tokens) > len(first_tokens) / 4


def _count_cells_by_token(
    split_cells: dict[str, list[str]], text_counts: dict[str, int]
) -> Counter[str]:
    """Count the distinct cells that contain each token of `split_cells`, or consist of it."""
    n_cells = Counter(word for words in split_cells.values() for word in set(words))
    n_cells.update(cell for cell in text_counts if cell in n_cells)
    return n_cells


def _is_space_separator(with_spaces: dict[str, list[str]], text_counts: dict[str, int]) -> bool:
    """Return whether the cells are combinations of few words, as in Kaggle's multi-label tables.

    In names such as `polar bear` and `brown bear`, some word occurs in no other cell. In `red car`
    and `blue bike`, each word has a fixed index.
    """
    if with_spaces and all(word[0] == "#" for words in with_spaces.values() for word in words):
        return True  # Hashtags.
    if len(with_spaces) < _MIN_SPACE_SEPARATED_CELLS or any(
        "\n" in cell or not all(any(map(str.isalnum, word)) for word in words)
        for cell, words in with_spaces.items()
    ):
        return False
    n_cells = _count_cells_by_token(with_spaces, text_counts)
    n_combinations = sum(
        all(n_cells[word] > 1 or word.isdigit() for word in words) for words in with_spaces.values()
    )
    if n_combinations < _MIN_SPACE_SEPARATED_FRACTION * len(with_spaces):
        return False
    n_standalone = sum(word in text_counts for word in n_cells)
    has_variable_length = n_standalone > 0 or len(set(map(len, with_spaces.values()))) > 1
    return n_standalone == len(n_cells) or (
        has_variable_length and _has_variable_order(with_spaces.values())
    )


def _find_compound_keywords(words: set[str], separator: str | None) -> list[str]:
    """Return the keywords that look like several, joined by an unrecognized separator."""
    with_separator = [word for word in words if _OTHER_SEPARATORS.search(word)]
    recombined = [
        word
        for word in words
        if len(parts := _POSSIBLE_SEPARATORS.split(word)) > 1
        and words.issuperset(map(str.strip, parts))
    ]
    if separator is not None or recombined:
        paths = {word: word.split("|") for word in words if "|" in word}
        return recombined or (list(paths) if _has_variable_order(paths.values()) else [])
    # `_infer_separator` has already reported how commas are read.
    if compounds := [word for word in with_separator if "," not in word]:
        return compounds
    with_spaces = {word: word.split() for word in words if " " in word}
    if _has_variable_order(with_spaces.values()):
        return list(with_spaces)
    return [word for word, parts in with_spaces.items() if words.issuperset(parts)]


def _infer_comma_is_separator(
    with_commas: dict[str, list[str]], text_counts: dict[str, int]
) -> bool | None:
    """Return whether commas separate keywords, or None if the cells are ambiguous.

    Keywords recur in different combinations, whereas the two parts of a name do not.
    """
    n_cells = _count_cells_by_token(with_commas, text_counts)
    has_repeated_token = max(n_cells.values(), default=0) > 1
    lengths = {len(words) for words in with_commas.values()}
    if not has_repeated_token and max(lengths, default=0) <= 2:
        return False
    n_filled = sum(n for cell, n in text_counts.items() if cell and cell not in NULL_MARKERS)
    is_common = sum(text_counts[cell] for cell in with_commas) >= n_filled / 3
    # In names (`Smith, John`, `Smith, Jane`) and locations (`Paris, France`, `Lyon, France`), a
    # repeated token always has the same index.
    first_tokens = {word for words in with_commas.values() for word in words[:1]}
    later_tokens = {word for words in with_commas.values() for word in words[1:]}
    return (
        True
        if has_repeated_token and is_common and (len(lengths) > 1 or first_tokens & later_tokens)
        else None
    )
