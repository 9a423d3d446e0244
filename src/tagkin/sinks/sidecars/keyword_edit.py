"""Compute the edit that a request makes to a file's keywords, and apply it to the XMP."""

from collections.abc import Callable, Collection, Mapping, Set
from dataclasses import astuple, dataclass

from lxml import etree

from tagkin.errors import WriteSkippedError
from tagkin.keywords import LEVEL_SEPARATOR, fold_keyword, get_leaf
from tagkin.keywords.lists import drop_flattened_levels, index_by_folded
from tagkin.metadata import xmp
from tagkin.metadata.keyword_fields import (
    compute_checksums,
    get_acdsee_path,
    get_levels,
    get_path_key,
)
from tagkin.metadata.xmp import Element
from tagkin.metadata.xmp_arrays import add_items, remove_field, remove_items, set_text
from tagkin.metadata.xmp_metadata import Metadata, read_metadata
from tagkin.sinks.results import FieldValue, Request

WRITTEN_FIELDS: dict[str, Callable[[str], str]] = {
    xmp.SUBJECT: get_leaf,
    xmp.HIERARCHICAL_SUBJECT: str,
    xmp.TAGS_LIST: lambda keyword: keyword.replace(LEVEL_SEPARATOR, "/"),
}
"""The fields that receive every keyword, each with the function that formats its values."""


@dataclass(frozen=True)
class Edit:
    """The effect of a request on one file. Existing keywords have the file's spelling."""

    kept: tuple[str, ...]
    added: tuple[str, ...]
    removed: tuple[str, ...]
    marked_before: tuple[str, ...]
    marked: tuple[str, ...]
    """The keywords that are unconfirmed after the edit."""
    deleted_keys: frozenset[str]
    """The folded keywords to delete from every field: `removed`, and the stale ones."""
    orphaned_levels: frozenset[str]
    """The levels of `deleted_keys` that are not a level of any remaining keyword."""

    def __bool__(self) -> bool:
        return bool(self.added or self.removed or set(self.marked) != set(self.marked_before))


def compute_edit(request: Request, before: Metadata) -> Edit:
    """Return the edit for a file that has the keywords `before`. It is falsy if none is needed."""
    assigned = index_by_folded([*before.keywords, *before.shadowed])
    request = _respell_split_keywords(request, assigned)
    requested = [*request.add, *request.suggest]
    rejected = index_by_folded(request.remove).keys() - index_by_folded(requested)
    retained = {key: keyword for key, keyword in assigned.items() if key not in rejected}
    kept = index_by_folded(drop_flattened_levels(retained.values()))
    stored = index_by_folded([*assigned.values(), *before.legacy_keywords])
    removed = {key: keyword for key, keyword in stored.items() if key in rejected}
    expected = index_by_folded(drop_flattened_levels([*kept.values(), *requested]))
    added = {key: keyword for key, keyword in expected.items() if key not in kept}
    confirmed = index_by_folded(request.add)
    unconfirmed = index_by_folded([*before.unconfirmed, *request.unconfirm])
    suggested = index_by_folded(request.suggest)
    # Confirming `dog` also confirms `Animals|dog`, which represents it in this file.
    marked = [
        keyword
        for key, keyword in expected.items()
        if (key in suggested if key in added else key in unconfirmed)
        and confirmed.keys().isdisjoint((key, get_leaf(key)))
    ]
    remaining = {*retained, *expected}
    deleted_keys = {*removed, *index_by_folded(before.stale)} - remaining
    return Edit(
        kept=tuple(kept.values()),
        added=tuple(added.values()),
        removed=tuple(removed.values()),
        marked_before=before.unconfirmed,
        marked=tuple(marked),
        deleted_keys=frozenset(deleted_keys),
        orphaned_levels=frozenset(
            get_levels(deleted_keys) - get_levels([*remaining, *request.keep])
        ),
    )


def _respell_split_keywords(request: Request, assigned: Mapping[str, str]) -> Request:
    """Replace `AC/DC` by `AC|DC` if the file has only that, which is how digiKam saves it."""

    def respell_keyword(keyword: str) -> str:
        is_assigned = fold_keyword(keyword) in assigned
        return keyword if is_assigned else assigned.get(get_path_key(keyword), keyword)

    return Request(*(tuple(map(respell_keyword, keywords)) for keywords in astuple(request)))


def apply_edit(
    root: Element, edit: Edit, allowed_copies: Collection[FieldValue] | None = None
) -> None:
    """Apply `edit` to the XMP and verify the result.

    Kept keywords are copied to each of `WRITTEN_FIELDS` that lacks them. If `allowed_copies` is
    given, only those are.
    """
    _delete_keywords(root, edit)
    fields = xmp.read_fields(root, tuple(WRITTEN_FIELDS))
    for name, format_value in WRITTEN_FIELDS.items():
        present = index_by_folded(fields.get(name, ()))
        added = index_by_folded(map(format_value, edit.added))
        values = index_by_folded(map(format_value, [*edit.kept, *edit.added]))
        missing = [value for key, value in values.items() if key not in present]
        allowed = [
            value
            for value in missing
            if allowed_copies is None
            or fold_keyword(value) in added
            or (xmp.get_prefixed_name(name), value) in allowed_copies
        ]
        # An incomplete new field would hide keywords from an app that reads it first.
        if allowed == missing or name in fields:
            add_items(root, name, allowed)
    remove_field(root, xmp.UNCONFIRMED)
    if edit.marked:
        add_items(root, xmp.UNCONFIRMED, edit.marked)
    set_text(root, xmp.CHECKSUMS, compute_checksums(xmp.read_fields(root, xmp.KEYWORD_FIELDS)))
    verify_edit(read_metadata(root), edit)


def verify_edit(after: Metadata, edit: Edit) -> None:
    """Raise `WriteSkippedError` unless `after` has the keywords that `edit` should leave."""
    actual = index_by_folded(after.keywords)
    covered = {*actual, *get_levels(actual)}
    for keyword in (*edit.kept, *edit.added):
        if fold_keyword(keyword) not in covered:
            raise WriteSkippedError(
                f"{keyword!r} would not be read back from it; set that in your app"
            )
    for keyword in edit.removed:
        if fold_keyword(keyword) in actual:
            raise WriteSkippedError(f"{keyword!r} would come back from another field; use your app")


def _delete_keywords(root: Element, edit: Edit) -> None:
    if not edit.deleted_keys:
        return
    keys = edit.deleted_keys | edit.orphaned_levels
    path_keys = set(map(get_path_key, keys))
    flat_keys = get_flat_keys(edit)
    for name in (xmp.SUBJECT, xmp.WEIGHTED_FLAT_SUBJECT):
        remove_items(root, name, lambda item: fold_keyword(item) in flat_keys)
    for name in xmp.PIPE_SEPARATED_FIELDS:
        if name != xmp.SUBJECT:
            remove_items(root, name, lambda item: fold_keyword(item) in keys)
    for name in xmp.SLASH_SEPARATED_FIELDS:
        remove_items(root, name, lambda item: get_path_key(item) in path_keys)
    for node in xmp.find_descriptions(root):
        if categories := node.get(xmp.ACDSEE_CATEGORIES):
            node.set(xmp.ACDSEE_CATEGORIES, _remove_categories(categories, keys))
        for field in node.findall(xmp.ACDSEE_CATEGORIES):
            field.text = _remove_categories(field.text or "", keys)


def get_flat_keys(edit: Edit) -> set[str]:
    """Return the folded values to delete from flat fields, such as dc:subject and IPTC."""
    return {*edit.orphaned_levels, *(key for key in edit.deleted_keys if LEVEL_SEPARATOR in key)}


def _remove_categories(categories: str, keys: Set[str]) -> str:
    """Edit ACDSee's tree, which digiKam also writes, and reads if the other fields are empty."""
    try:
        tree = xmp.parse_xml(categories.encode())
    except xmp.XmpError:
        return categories
    for node in reversed(list(tree.iter("Category"))):
        if fold_keyword(get_acdsee_path(node)) in keys:
            node.set("Assigned", "0")
        parent = node.getparent()
        if node.get("Assigned") != "1" and not len(node) and parent is not None:
            parent.remove(node)
    return str(etree.tostring(tree, encoding="unicode"))
