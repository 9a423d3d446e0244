"""Deduplication, filtering and validation of one photo's keyword list."""

import re
from collections.abc import Iterable
from functools import lru_cache

from tagkin.keywords import (
    LEVEL_SEPARATOR,
    MAX_KEYWORD_LENGTH,
    fold_keyword,
    get_leaf,
    normalize_keyword,
)

XML_ILLEGAL_CHARACTERS = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_INVALID_CHARACTERS = re.compile("[\0\ud800-\udfff]")


@lru_cache(maxsize=2**16)
def _normalize_and_fold(keyword: str) -> tuple[str, str]:
    return normalize_keyword(keyword), fold_keyword(keyword)


def index_by_folded(keywords: Iterable[str]) -> dict[str, str]:
    """Map each folded keyword to its first normalized spelling, dropping empty keywords."""
    spellings: dict[str, str] = {}
    for normalized, folded in map(_normalize_and_fold, keywords):
        if normalized:
            spellings.setdefault(folded, normalized)
    return spellings


def deduplicate_keywords(keywords: Iterable[str]) -> tuple[str, ...]:
    """Return the normalized keywords in order, without case-insensitive duplicates."""
    return tuple(index_by_folded(keywords).values())


def filter_marked(keywords: Iterable[str], marks: Iterable[str]) -> tuple[str, ...]:
    """Return the `keywords` that are listed in `marks`, ignoring case.

    An entry of `marks` that matches no keyword is matched by its leaf, because an app that moves a
    keyword to another parent does not update the entry. It also matches what an app has made of it
    by splitting it at a `/` or a comma.
    """
    if not (folded := index_by_folded(marks)):
        return ()
    spellings = index_by_folded(keywords)
    unmatched = folded.keys() - spellings.keys()
    moved_leaves = set(map(get_leaf, unmatched))
    split_keys = index_by_folded(
        part for mark in unmatched for part in (_split_at_slashes(mark), *mark.split(","))
    )
    return tuple(
        keyword
        for key, keyword in spellings.items()
        if key in folded or key in split_keys or get_leaf(key) in moved_leaves
    )


def _split_at_slashes(keyword: str) -> str:
    return keyword.replace("/", LEVEL_SEPARATOR)


def drop_flattened_levels(keywords: Iterable[str]) -> tuple[str, ...]:
    """Deduplicate `keywords`, and drop flat keywords that repeat a level of a path.

    Photo apps write such flat copies along with each hierarchical keyword.
    """
    spellings = index_by_folded(keywords)
    levels = {
        level
        for path in spellings
        if LEVEL_SEPARATOR in path
        for level in path.split(LEVEL_SEPARATOR)
    }
    return tuple(keyword for folded, keyword in spellings.items() if folded not in levels)


def is_same_keyword(first: str, second: str) -> bool:
    """Return whether the keywords are equal, or one is flat and the other's last level.

    `AC/DC` equals `AC|DC`, which is how digiKam saves it.
    """
    first, second = fold_keyword(first), fold_keyword(second)
    is_equal = _split_at_slashes(first) == _split_at_slashes(second)
    return is_equal or first == get_leaf(second) or second == get_leaf(first)


def find_spellings(keyword: str, keywords: Iterable[str]) -> list[str]:
    """Return the exact matches of `keyword` in `keywords`, else those by `is_same_keyword`."""
    matches = [other for other in keywords if is_same_keyword(keyword, other)]
    return [other for other in matches if fold_keyword(other) == fold_keyword(keyword)] or matches


def rejoin_split_keywords(
    keywords: tuple[str, ...],
    originals: Iterable[str],
    file_keywords: tuple[str, ...],
    separator: str | None,
) -> tuple[str, ...]:
    """Replace what an app has made of each of `originals` at `separator` by that keyword.

    A `/` becomes a level. At a comma, darktable keeps the first part, and may keep the others.
    A part stays if `file_keywords` has it beside the original, since it is then a keyword too.
    """
    for original in originals:
        if separator is None or separator not in original:
            continue
        parts = original.split(separator)
        part_keys = list(
            index_by_folded([LEVEL_SEPARATOR.join(parts)] if separator == "/" else parts)
        )
        spellings, file_keys = index_by_folded(keywords), index_by_folded(file_keywords)
        if part_keys and part_keys[0] in spellings:
            dropped = set(part_keys).difference(
                file_keys if fold_keyword(original) in file_keys else ()
            )
            remaining = (keyword for key, keyword in spellings.items() if key not in dropped)
            keywords = deduplicate_keywords([*remaining, original])
    return keywords


def find_keyword_error(keyword: str) -> str | None:
    """Return the cause and remedy if `keyword` is invalid, else None."""
    if len(keyword) > MAX_KEYWORD_LENGTH:
        return (
            f"a keyword is over the limit of {MAX_KEYWORD_LENGTH:,} characters "
            f"({keyword[:30]!r}...). Shorten it, or join keywords by `;`"
        )
    if _INVALID_CHARACTERS.search(keyword):
        return f"the keyword {keyword!r} is damaged. Type it again"
    return None
