"""The notation of keywords within a cell: separators, hierarchy levels and list literals."""

import ast
import json
import re
import warnings
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from tagkin.filesystem.input_files import create_json_decoder
from tagkin.keywords import LEVEL_SEPARATOR
from tagkin.keywords.delimited import (
    LEVEL_MARK_PATTERN,
    LIST_START,
    iter_keyword_matches,
    split_keywords,
)
from tagkin.tables.annotation_json import extract_indicated_labels, extract_labels
from tagkin.tables.table import NON_TEXT_SENTINEL

_STRING_LITERAL = r"""(?:"(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+')"""
_LIST_ITEM = re.compile(rf"np\.str_\(({_STRING_LITERAL})\)|({_STRING_LITERAL})")
# Matches Python lists, sets and tuples, JSON arrays, and NumPy arrays (which have no commas).
_LIST_LITERAL = re.compile(rf"[\[({{]\s*+(?:(?:{_LIST_ITEM.pattern})\s*+,?\s*+)*+[\])}}]")
_JSON_OBJECT_START = re.compile(rf"(?:\[\s*)?\{{\s*{_STRING_LITERAL}\s*:")
# Each match of `LEVEL_MARK_PATTERN` contains one of these.
_LEVEL_MARKS = (">", "::", "\u203a", "»")
_BRACKETED = re.compile(r"\[[^\[\]]*\]|\{[^{}]*\}")
_NUMBER_LIST = re.compile(r"\[\s*\d+(?:[,\s]+\d+)*\s*\]")


class Token(NamedTuple):
    """One keyword of a cell, and the slice `start:end` of the cell that spells it."""

    keyword: str
    start: int
    end: int


@dataclass(frozen=True)
class CellSyntax:
    """How one table joins keywords and hierarchy levels. Line breaks always separate keywords."""

    separator: str = ";"
    level_separator: str | None = None
    """None accepts `>` and `::` between levels. `|` is always accepted."""
    has_bare_lists: bool = False
    """Whether `[a, b]` and `{a,b}` are lists, as Spark and PostgreSQL write them."""

    @cached_property
    def separators(self) -> tuple[str, ...]:
        return ("\n", "\r", self.separator)

    @cached_property
    def level_pattern(self) -> re.Pattern[str]:
        if self.level_separator is None:
            return LEVEL_MARK_PATTERN
        return re.compile(rf"\s*{re.escape(self.level_separator)}\s*")

    def split_all(self, cells: Collection[str]) -> dict[str, list[str]]:
        """Return the keywords of each delimited cell. Equivalent to `tokenize`, but faster."""
        text, (separator, *other_separators) = "\0".join(cells), self.separators
        if any(mark in text for mark in ('"', *other_separators)):
            keywords = {cell: split_keywords(cell, self.separators) for cell in cells}
        else:
            keywords = {c: [*filter(None, map(str.strip, c.split(separator)))] for c in cells}
        for mark in _LEVEL_MARKS if self.level_separator is None else (self.level_separator,):
            for cell in [cell for cell in cells if mark in cell] if mark in text else ():
                keywords[cell] = [token.keyword for token in self.tokenize(cell)]
        return keywords

    def tokenize(self, cell: str) -> list[Token]:
        """Return the keywords of a delimited `cell`. Level marks in a quoted one are literal."""
        return self._tokenize(cell, self.separators)

    def _tokenize(self, cell: str, separators: tuple[str, ...]) -> list[Token]:
        tokens = []
        for match in iter_keyword_matches(cell, separators):
            if (quoted := match[1]) is not None:
                keyword = quoted.replace('""', '"').strip()
                tokens.append(Token(keyword, match.start(1) - 1, match.end(1) + 1))
            else:
                text = match[2].strip()
                start = match.start(2) + match[2].index(text)
                tokens.append(Token(self.convert_levels(text), start, start + len(text)))
        return [token for token in tokens if token.keyword]

    def tokenize_list(self, cell: str) -> list[Token] | None:
        """Return the items of a list literal such as `['a', 'b']`, or None for another cell."""
        if self.has_bare_lists and is_bracketed(cell):
            tokens = self._tokenize(cell[1:-1], (",",))
            return [Token(keyword, start + 1, end + 1) for keyword, start, end in tokens]
        if _NUMBER_LIST.fullmatch(cell) and not cell[1:-1].isdigit():
            return [Token(match[0], *match.span()) for match in re.finditer(r"\d+", cell)]
        if not (LIST_START.match(cell) and _LIST_LITERAL.fullmatch(cell)):
            return None
        try:
            return [
                Token(self.convert_levels(_decode_literal(match[1] or match[2])), *match.span())
                for match in _LIST_ITEM.finditer(cell)
            ]
        except SyntaxError, ValueError:
            return None

    def convert_levels(self, keyword: str) -> str:
        """Replace the table's level separator in `keyword` with `|`."""
        if self.level_separator is None and "<" in keyword:  # Markup, or a range.
            return keyword
        return self.level_pattern.sub(LEVEL_SEPARATOR, keyword)


def is_bracketed(cell: str) -> bool:
    """Return whether one pair of brackets or braces encloses all of `cell`."""
    return _BRACKETED.fullmatch(cell) is not None


def is_json_cell(cell: str) -> bool:
    """Return whether `cell` starts like a JSON object, or like a list of them."""
    return _JSON_OBJECT_START.match(cell) is not None


def parse_json_cell(cell: str) -> list[str]:
    """Return the labels in a cell of JSON, or `[NON_TEXT_SENTINEL]` if none are recognized."""
    try:
        try:
            value = create_json_decoder().decode(cell)
        except json.JSONDecodeError:
            value = ast.literal_eval(cell)  # pandas writes objects with `repr`.
        if (labels := extract_indicated_labels(value)) is None:
            labels = extract_labels(value)
    except SyntaxError, ValueError, TypeError, AttributeError, RecursionError, MemoryError:
        labels = None
    return [NON_TEXT_SENTINEL] if labels is None else labels


def _decode_literal(literal: str) -> str:
    if "\\" not in literal:
        return literal[1:-1]
    with warnings.catch_warnings(action="ignore"):  # JSON's `\/` is an invalid escape.
        text: str = ast.literal_eval(literal)
    # JSON encodes a code point above U+FFFF as a surrogate pair.
    return text.replace("\\/", "/").encode("utf-16", "surrogatepass").decode("utf-16", "replace")
