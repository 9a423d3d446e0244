"""Edits the keywords in a cell's text, in the notation that the rest of the table uses."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cache
from itertools import pairwise

from tagkin.keywords import LEVEL_SEPARATOR, get_leaf, normalize_keyword
from tagkin.keywords.delimited import NULL_MARKERS, needs_quotes, quote_keyword
from tagkin.tables.cell_syntax import CellSyntax, Token

_DEFAULT_LEVEL_MARKS = {"|": " > ", "||": "::"}
_BAR_PATTERN = re.compile(r"\s*\|\s*")


def get_most_common[T](counts: Counter[T], default: T) -> T:
    return counts.most_common(1)[0][0] if counts else default


class CellEditor:
    """Learns separators, level marks and spellings from `cell_counts`, a table's keyword cells.

    `get_key` maps all spellings of one keyword to one string.
    """

    def __init__(
        self, syntax: CellSyntax, cell_counts: Mapping[str, int], get_key: Callable[[str], str]
    ) -> None:
        self._syntax = syntax
        self._get_key = get_key
        self.has_joined_cells = False
        # Each of these is indexed by whether the cell is a list literal.
        self._gaps: dict[bool, Counter[str]] = {False: Counter(), True: Counter()}
        frames: Counter[tuple[bool, str, str]] = Counter()
        spelled_counts: Counter[tuple[str, str]] = Counter()
        for cell, count in cell_counts.items():
            tokens, is_list = self.tokenize(cell)
            if tokens:
                self.has_joined_cells |= is_list or len(tokens) > 1
                frames[is_list, cell[: tokens[0].start], cell[tokens[-1].end :]] += count
            for left, right in pairwise(tokens):
                self._gaps[is_list][cell[left.end : right.start]] += count
            for token in tokens:
                spelled_counts[token.keyword, cell[token.start : token.end]] += count
        self._default_frame = get_most_common(frames, (False, "", ""))
        self._has_separator = any(syntax.separator in cell for cell in cell_counts)
        self._spellings: dict[str, Counter[str]] = defaultdict(Counter)
        level_marks: Counter[str] = Counter()
        first_characters: Counter[str] = Counter()
        for (keyword, text), count in spelled_counts.items():
            self._spellings[get_key(keyword)][normalize_keyword(keyword)] += count
            first_characters[text[0]] += count
            if LEVEL_SEPARATOR in keyword and (
                mark := syntax.level_pattern.search(text) or _BAR_PATTERN.search(text)
            ):
                level_marks[mark[0]] += count
        self._has_hierarchy = bool(level_marks)
        self._level_mark = get_most_common(
            level_marks,
            syntax.level_separator or _DEFAULT_LEVEL_MARKS.get(syntax.separator, LEVEL_SEPARATOR),
        )
        self._has_json_lists = first_characters['"'] > first_characters["'"]
        self._format_token = cache(self._build_token)

    def tokenize(self, cell: str) -> tuple[list[Token], bool]:
        """Return the tokens of `cell`, and whether it is a list literal."""
        if cell[:1] in ("[", "(", "{") and (tokens := self._syntax.tokenize_list(cell)) is not None:
            return tokens, True
        return self._syntax.tokenize(cell), False

    def choose_spelling(self, keyword: str) -> str:
        """Return the table's most common spelling of `keyword` that has the same last level.

        In a table without hierarchies, a new keyword is its last level if that identifies it.
        """
        leaf, key = get_leaf(keyword), self._get_key(keyword)
        for spelling, _ in self._spellings.get(key, Counter()).most_common():
            if get_leaf(spelling) == leaf:
                return spelling
        return leaf if not self._has_hierarchy and self._get_key(leaf) == key else keyword

    def edit_cell(self, cell: str, added: Sequence[str], removed_keys: Collection[str]) -> str:
        """Return `cell` with `added` appended, and without the keywords in `removed_keys`.

        The remaining keywords keep their text, their order and the separators before them.
        """
        tokens, is_list = self.tokenize(cell)
        if tokens:
            prefix, suffix = cell[: tokens[0].start], cell[tokens[-1].end :]
        elif is_list:
            prefix, suffix = cell[0], cell[-1]
        else:
            is_list, prefix, suffix = self._default_frame
        gaps = [cell[left.end : right.start] for left, right in pairwise(tokens)]
        default_gap = get_most_common(
            self._gaps[is_list], ", " if is_list else self._syntax.separator
        )
        new_gap = get_most_common(Counter(gaps), default_gap) if gaps else default_gap
        parts = [
            (gap, cell[token.start : token.end])
            for gap, token in zip(["", *gaps], tokens, strict=False)
            if self._get_key(token.keyword) not in removed_keys
        ]
        parts += [(new_gap, self._format_token(keyword, is_list)) for keyword in added]
        if not parts:
            return prefix + suffix[-1] if is_list else ""
        text = prefix + parts[0][1] + "".join(gap + part for gap, part in parts[1:]) + suffix
        # A trailing separator keeps `NA`, or the comma of a new keyword, from being reinterpreted.
        is_ambiguous = text in NULL_MARKERS or (
            not (is_list or self._has_separator or self._syntax.separator in text)
            and any("," in word and self._get_key(word) not in self._spellings for word in added)
        )
        return text + self._syntax.separator if is_ambiguous else text

    def _build_token(self, keyword: str, is_list: bool) -> str:
        keyword = self.choose_spelling(keyword)
        text = keyword.replace(LEVEL_SEPARATOR, self._level_mark)
        if is_list and self._syntax.has_bare_lists:
            return quote_keyword(keyword) if "," in text or needs_quotes(keyword) else text
        if is_list:
            return json.dumps(text, ensure_ascii=False) if self._has_json_lists else repr(text)
        parsed = [normalize_keyword(token.keyword) for token in self._syntax.tokenize(text)]
        return text if parsed == [keyword] and not needs_quotes(keyword) else quote_keyword(keyword)
