"""Normalization, case folding and hierarchy levels of keyword strings."""

import unicodedata
from functools import lru_cache

LEVEL_SEPARATOR = "|"
MAX_KEYWORD_LENGTH = 1000


def normalize_keyword(keyword: str) -> str:
    """Return `keyword` in NFC, with levels stripped and empty levels removed (possibly `""`)."""
    levels = (level.strip() for level in keyword.split(LEVEL_SEPARATOR))
    return unicodedata.normalize("NFC", LEVEL_SEPARATOR.join(filter(None, levels)))


@lru_cache(maxsize=2**16)
def fold_keyword(keyword: str) -> str:
    """Return the normalized, case-folded form under which keywords are compared.

    `ß` is not folded to `ss`, because it distinguishes German words such as `Maße` and `Masse`.
    """
    segments = normalize_keyword(keyword).replace("ẞ", "ß").split("ß")
    return unicodedata.normalize("NFC", "ß".join(map(str.casefold, segments)))


def get_leaf(keyword: str) -> str:
    """Return the last level: `dog` for `Animals|dog`."""
    return keyword.rpartition(LEVEL_SEPARATOR)[2]


def get_ancestors(keyword: str) -> list[str]:
    """Return the ancestor paths, root first: `a` and `a|b` for `a|b|c`."""
    levels = keyword.split(LEVEL_SEPARATOR)
    return [LEVEL_SEPARATOR.join(levels[:depth]) for depth in range(1, len(levels))]
