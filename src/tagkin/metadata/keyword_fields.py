"""Merge the XMP keyword fields, of which an app may have rewritten only some.

Lightroom and darktable rewrite dc:subject and lr:hierarchicalSubject; Immich rewrites
digiKam:TagsList. A keyword that such an app removed remains in the other fields, where it is
*stale*. `tagkin:Checksums` has a CRC-32 for each keyword that tagkin left in all three fields. It
is the base of a three-way merge: a base keyword that one field lacks was removed, and any other
keyword was added.
"""

import zlib
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from tagkin.keywords import LEVEL_SEPARATOR, fold_keyword, get_leaf
from tagkin.keywords.lists import deduplicate_keywords, drop_flattened_levels
from tagkin.metadata import xmp

type Fields = Mapping[str, Sequence[str]]
"""The values of each XMP field that exists, by qualified name."""


class MergedKeywords(NamedTuple):
    """The result of `merge_keyword_fields`. `Metadata` describes the attributes."""

    keywords: tuple[str, ...]
    shadowed: tuple[str, ...]
    stale: tuple[str, ...]
    is_edited: bool


def merge_keyword_fields(fields: Fields, edited_field: str | None = None) -> MergedKeywords:
    """Return the union of the fields' keywords, without the stale ones.

    `edited_field` is `xmp.TAGS_LIST` or `xmp.HIERARCHICAL_SUBJECT` if the caller knows that an app
    rewrote only that field last. It decides for keywords that the checksums do not cover.
    """
    candidates = _list_candidates(fields)
    index = _FieldIndex(fields)
    stale: list[str] = []
    is_edited = False
    if xmp.CHECKSUMS in fields:
        base = set(" ".join(fields[xmp.CHECKSUMS]).split())
        checksums = {keyword: _compute_checksum(keyword) for keyword in candidates}
        new = [keyword for keyword in candidates if checksums[keyword] not in base]
        stale = [
            keyword
            for keyword in candidates
            if checksums[keyword] in base and not index.is_in_all_fields(keyword)
        ]
        is_edited = bool(stale or base != {*map(_compute_checksum, index.select(candidates))})
        is_edited |= not set(new).isdisjoint(drop_flattened_levels(candidates))
        # A new keyword in all fields shows that the base predates an edit of all fields.
        if any(map(index.is_in_all_fields, new)):
            stale += [keyword for keyword in new if index.is_missing_from(edited_field, keyword)]
    elif edited_field:
        stale = [keyword for keyword in candidates if index.is_missing_from(edited_field, keyword)]
    if stale:
        # The flat copies of a stale path's levels are stale too.
        levels = get_levels(path for path in stale if get_path_key(path) in index.hierarchy)
        candidates = tuple(
            keyword
            for keyword in candidates
            if keyword not in stale
            and (fold_keyword(keyword) not in levels or index.is_assigned(keyword))
        )
    keywords = drop_flattened_levels(candidates)
    hidden = set(candidates).difference(keywords)
    shadowed = tuple(word for word in candidates if word in hidden and index.is_assigned(word))
    return MergedKeywords(keywords, shadowed, tuple(stale), is_edited)


def compute_checksums(fields: Fields) -> str:
    """Return the value of `tagkin:Checksums` for these fields."""
    keywords = _FieldIndex(fields).select(_list_candidates(fields))
    return " ".join(sorted(set(map(_compute_checksum, keywords))))


def get_path_key(keyword: str) -> str:
    """Return a comparison key that is the same for `a|b` and `A/b`."""
    return fold_keyword(keyword.replace("/", LEVEL_SEPARATOR))


def get_levels(keywords: Iterable[str]) -> set[str]:
    """Return the folded levels of all `keywords`."""
    return {level for keyword in keywords for level in fold_keyword(keyword).split(LEVEL_SEPARATOR)}


def parse_acdsee_paths(categories: str) -> list[str]:
    """Return the assigned paths in ACDSee's category tree, which is an XML string."""
    try:
        tree = xmp.parse_xml(categories.encode())
    except xmp.XmpError:  # digiKam duplicates its tags here without escaping `&`.
        return []
    return [get_acdsee_path(node) for node in tree.iter("Category") if node.get("Assigned") == "1"]


def get_acdsee_path(category: xmp.Element) -> str:
    nodes = reversed([category, *category.iterancestors("Category")])
    return LEVEL_SEPARATOR.join(node.text or "" for node in nodes)


class _FieldIndex:
    """The path keys in each of the three fields that tagkin writes."""

    def __init__(self, fields: Fields) -> None:
        self._fields = fields
        self.subjects, self.hierarchy, self.tags = (
            set(map(get_path_key, fields.get(name, ())))
            for name in (xmp.SUBJECT, xmp.HIERARCHICAL_SUBJECT, xmp.TAGS_LIST)
        )
        self._hierarchy_levels = get_levels(fields.get(xmp.HIERARCHICAL_SUBJECT, ()))

    def select(self, keywords: Iterable[str]) -> list[str]:
        """Return the `keywords` that are in all fields."""
        return list(filter(self.is_in_all_fields, keywords))

    def is_assigned(self, keyword: str) -> bool:
        """Return whether `keyword` is in a field that has no flat copies of paths' levels."""
        key = get_path_key(keyword)
        if key in self.hierarchy or key in self.tags:
            return True
        trees = self._fields.get(xmp.ACDSEE_CATEGORIES, ())
        paths = [path for tree in trees for path in parse_acdsee_paths(tree)]
        return key in map(get_path_key, [*paths, *self._fields.get(xmp.CATALOG_SETS, ())])

    def is_in_all_fields(self, keyword: str) -> bool:
        """An absent TagsList is ignored: Immich leaves an empty one, and other apps drop it."""
        key = get_path_key(keyword)
        if xmp.TAGS_LIST in self._fields and key not in self.tags:
            return False
        if xmp.SUBJECT not in self._fields:
            return key in self.hierarchy
        return self._is_in_subjects(keyword) and self._agrees_with_hierarchy(keyword)

    def is_missing_from(self, edited_field: str | None, keyword: str) -> bool:
        """Return whether `edited_field` lacks `keyword` although the other app's field has it."""
        key = get_path_key(keyword)
        if edited_field == xmp.TAGS_LIST:
            has_hierarchy = xmp.HIERARCHICAL_SUBJECT in self._fields
            return key not in self.tags and key in (
                self.hierarchy if has_hierarchy else self.subjects
            )
        if edited_field == xmp.HIERARCHICAL_SUBJECT and key in self.tags - self.hierarchy:
            return not (self._is_in_subjects(keyword) and self._agrees_with_hierarchy(keyword))
        return False

    def _is_in_subjects(self, keyword: str) -> bool:
        return not self.subjects.isdisjoint(map(get_path_key, (keyword, get_leaf(keyword))))

    def _agrees_with_hierarchy(self, keyword: str) -> bool:
        """Some apps list only paths in lr:hierarchicalSubject, and no flat keywords."""
        if xmp.HIERARCHICAL_SUBJECT not in self._fields or get_path_key(keyword) in self.hierarchy:
            return True
        return not (LEVEL_SEPARATOR in keyword or fold_keyword(keyword) in self._hierarchy_levels)


def _list_candidates(fields: Fields) -> tuple[str, ...]:
    keywords = [value for name in xmp.PIPE_SEPARATED_FIELDS for value in fields.get(name, ())]
    for categories in fields.get(xmp.ACDSEE_CATEGORIES, ()):
        keywords += parse_acdsee_paths(categories)
    if paths := [value for name in xmp.SLASH_SEPARATED_FIELDS for value in fields.get(name, ())]:
        # A slash can be part of a name (`Music|AC/DC`); only the other fields disambiguate it.
        known = set(map(get_path_key, keywords))
        keywords += [
            path.replace("/", LEVEL_SEPARATOR) for path in paths if get_path_key(path) not in known
        ]
    return deduplicate_keywords(keywords)


def _compute_checksum(keyword: str) -> str:
    return f"{zlib.crc32(get_path_key(keyword).encode()):08x}"
