"""Converts between Immich's tag paths and keywords. The keyword `AC/DC` is the tag `AC|DC`."""

from collections.abc import Iterable

from tagkin.keywords import fold_keyword
from tagkin.keywords.lists import deduplicate_keywords

MARKER_ROOT = "tagkin unconfirmed"
"""An asset with the unconfirmed tag `T` also has the marker tag `MARKER_ROOT/T`."""

# Immich separates levels by `/`, and imports a `/` inside a level as `|`.
_SWAP_SEPARATORS = str.maketrans("/|", "|/")


def to_tag(keyword: str) -> str:
    """Return the tag path of `keyword`."""
    return keyword.translate(_SWAP_SEPARATORS)


def to_keyword(tag: str) -> str:
    """Return the keyword that `tag` holds or marks."""
    return tag.removeprefix(f"{MARKER_ROOT}/").translate(_SWAP_SEPARATORS)


def to_marker(tag: str) -> str:
    """Return the tag that marks `tag` as unconfirmed."""
    return f"{MARKER_ROOT}/{tag}"


def is_marker(tag: str) -> bool:
    """Return whether `tag` is `MARKER_ROOT` or below it."""
    return tag.partition("/")[0] == MARKER_ROOT


def parse_tags(tags: Iterable[str]) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Return an asset's keywords, and those of them that are unconfirmed."""
    tags = sorted(tags)
    keywords = deduplicate_keywords(to_keyword(tag) for tag in tags if not is_marker(tag))
    marked = {fold_keyword(to_keyword(tag)) for tag in tags if is_marker(tag)}
    return keywords, tuple(keyword for keyword in keywords if fold_keyword(keyword) in marked)
