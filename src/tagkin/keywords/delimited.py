"""Joining and splitting of delimited keyword lists.

A keyword is enclosed in double quotes if it contains a separator, a line break or a level mark,
or starts like a quoted keyword or a list literal. Double quotes inside it are then doubled.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cache

QUOTED_PATTERN = r'"((?:[^"]|"")*+)"'
LIST_START = re.compile(r"""[\[({]\s*(?:["'\])}]|np\.str_)""")
# Failed formulas, and the text that people and ExifTool put in a cell without a value.
PLACEHOLDERS = frozenset(
    ("#N/A", "#NAME?", "#REF!", "#VALUE!", "#DIV/0!", "#ERROR!", "#NULL!", "#NUM!", "#SPILL!")
).union(
    ("-", "--", "---", "\u2013", "\u2014", "?", "N/A", "n/a", "n.a.", "\\N", "<NA>"),
    ("(none)", "[none]", "<none>", "(null)", "(blank)", "(empty)", "[blank]"),
)
# Also the missing-value markers of R, pandas, JavaScript and databases, which can be keywords.
NULL_MARKERS = PLACEHOLDERS.union(("NA", "NaN", "nan", "NULL", "null", "None", "undefined"))
# `>`, `::` or a right angle quote between hierarchy levels. `age > 65` and `a -> b` do not match.
LEVEL_MARK_PATTERN = re.compile(
    r"(?<=\S)\s+(?:>>?|::|[\u203a»])\s+(?=\S)(?!\d{1,3}\b)|(?<=[\w)])(?:>(?!\d{1,3}\b)|::)(?=\w)"
)
_NEEDS_QUOTES = re.compile(
    rf'[;\r\n]|\^\^|^"|^{LIST_START.pattern}|^\[\s*[{{\d]|{LEVEL_MARK_PATTERN.pattern}'
)


def quote_keyword(keyword: str) -> str:
    return '"' + keyword.replace('"', '""') + '"'


def needs_quotes(keyword: str) -> bool:
    """Return whether `keyword` would be split, or read as a hierarchy, in a cell joined by `;`."""
    return _NEEDS_QUOTES.search(keyword) is not None


def join_keywords(keywords: Sequence[str]) -> str:
    """Join `keywords` into one table cell that reads back as the same keywords."""
    cell = ";".join(quote_keyword(word) if needs_quotes(word) else word for word in keywords)
    # A trailing `;` prevents reading a comma as the separator, or `NA` as a missing value.
    is_ambiguous = cell in NULL_MARKERS or ("," in cell and len(keywords) == 1)
    return f"{cell};" if is_ambiguous else cell


def split_keywords(text: str, separators: str | tuple[str, ...] = ";\r\n") -> list[str]:
    """Split `text` at each item of `separators` outside quotes, dropping empty tokens."""
    if '"' in text:
        tokens = [
            quoted.replace('""', '"') or unquoted
            for quoted, unquoted in _compile_token_pattern(separators).findall(text)
        ]
    else:
        for separator in separators[1:]:
            if separator in text:
                text = text.replace(separator, separators[0])
        tokens = text.split(separators[0])
    return list(filter(None, map(str.strip, tokens)))


def iter_keyword_matches(text: str, separators: tuple[str, ...]) -> Iterator[re.Match[str]]:
    """Yield a match for each token of `text`. Group 1 is a quoted token, group 2 any other."""
    return _compile_token_pattern(separators).finditer(text)


@cache
def _compile_token_pattern(separators: str | tuple[str, ...]) -> re.Pattern[str]:
    separator = "|".join(map(re.escape, separators))
    return re.compile(
        rf"(?: *+{QUOTED_PATTERN} *?|((?:(?!{separator}).)*+))(?:{separator}|\Z)", re.DOTALL
    )
