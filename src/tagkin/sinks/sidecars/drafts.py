"""Compute a file's new content and its preview, without writing."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial

from lxml import etree

from tagkin.apps.xmp_writers import infer_edited_field
from tagkin.catalog.journal import KeywordDelta
from tagkin.errors import WriteSkippedError
from tagkin.filesystem.splices import Splice
from tagkin.keywords import fold_keyword
from tagkin.metadata import xmp
from tagkin.metadata.embedded import parse_embedded_metadata, read_embedded_metadata
from tagkin.metadata.keyword_fields import parse_acdsee_paths
from tagkin.metadata.xmp import Element
from tagkin.metadata.xmp_embedding import embed_xmp
from tagkin.metadata.xmp_metadata import Metadata, read_metadata
from tagkin.sinks.results import Change, FieldValue
from tagkin.sinks.sidecars.file_replacement import FileRevision, read_revision
from tagkin.sinks.sidecars.initial_content import create_empty_xmp
from tagkin.sinks.sidecars.keyword_edit import WRITTEN_FIELDS, Edit, apply_edit, get_flat_keys

_IPTC_KEYWORDS = "IPTC:Keywords"


@dataclass(frozen=True)
class Document:
    """A file's XMP and keywords at `revision`, which is None if the file does not exist."""

    photo: str
    path: str
    revision: FileRevision | None
    root: Element | None
    metadata: Metadata
    has_xml_declaration: bool = False


@dataclass(frozen=True)
class Draft:
    """A change, and the splices that apply it to the file at `revision`."""

    change: Change
    edit: Edit
    revision: FileRevision | None
    splices: Sequence[Splice]
    root: Element = field(repr=False)
    """The XMP after the change."""

    @property
    def keywords(self) -> KeywordDelta:
        """What `undo` needs to revert the change after another app has modified the file."""
        edit = self.edit
        unmarked = [keyword for keyword in edit.marked_before if keyword not in edit.marked]
        return KeywordDelta(
            edit.added, edit.removed, unmarked, edit.kept, self.change.copied, self.change.dropped
        )


def read_document(photo: str, path: str, app: str | None = None) -> Document:
    """Read `path`, which is `photo` or one of its sidecars, for the library's `app`."""
    revision = read_revision(path)
    if path == photo:
        embedded = read_embedded_metadata(path)
        for packet in embedded.added_packets:
            if xmp.read_fields(xmp.parse_xmp(packet), xmp.KEYWORD_FIELDS):
                raise WriteSkippedError(
                    "it has two XMP packets, and tagkin cannot rewrite the keywords in the "
                    "second; apply without --embed"
                )
        root = xmp.parse_xmp(embedded.packet) if embedded.packet else None
        infer_field = partial(infer_edited_field, app=app, is_embedded=True)
        return Document(photo, path, revision, root, parse_embedded_metadata(embedded, infer_field))
    if revision is None:
        return Document(photo, path, None, None, Metadata())
    data = xmp.read_xmp_bytes(path)
    try:
        root = xmp.parse_xmp(data)
    except xmp.XmpError as error:
        raise WriteSkippedError(f"{error}; save it again from your app, or move it away") from error
    metadata = read_metadata(root, infer_edited_field(root, app))
    return Document(photo, path, revision, root, metadata, data.startswith(b"<?xml"))


def create_draft(
    document: Document, edit: Edit, allowed_copies: Collection[FieldValue] | None = None
) -> Draft:
    """Apply `edit` to the document's tree in place, and compute the splices for the file.

    The change's `copied` and `dropped` come from a comparison of all keyword fields before and
    after, so they cover every side effect of `apply_edit`.
    """
    root = create_empty_xmp() if document.root is None else document.root
    old_values = _read_field_values(root) if document.revision else {}
    apply_edit(root, edit, allowed_copies)
    new_values = _read_field_values(root)
    if document.path == document.photo:
        removed_iptc: list[str] = []
        with open(document.path, "rb") as file:
            xml = etree.tostring(root, encoding="UTF-8")
            splices = embed_xmp(file, xml, get_flat_keys(edit), removed_iptc)
        old_values |= dict.fromkeys(FieldValue(_IPTC_KEYWORDS, value) for value in removed_iptc)
    else:
        data = etree.tostring(
            root.getroottree(), encoding="UTF-8", xml_declaration=document.has_xml_declaration
        )
        splices = [Splice(0, document.revision.size if document.revision else 0, data + b"\n")]
    change = Change(
        document.photo,
        document.path,
        added=edit.added,
        removed=edit.removed,
        confirmed=tuple(
            keyword
            for keyword in edit.marked_before
            if keyword in edit.kept and keyword not in edit.marked
        ),
        unconfirmed=tuple(keyword for keyword in edit.marked if keyword not in edit.marked_before),
        copied=_list_side_effects(new_values, old_values, edit.added),
        dropped=_list_side_effects(old_values, new_values, edit.removed),
    )
    return Draft(change, edit, document.revision, splices, root)


def _read_field_values(root: Element) -> dict[FieldValue, None]:
    """Return the values of all keyword fields, as an ordered set."""
    fields = xmp.read_fields(root, (*xmp.KEYWORD_FIELDS, xmp.WEIGHTED_FLAT_SUBJECT))
    trees = fields.get(xmp.ACDSEE_CATEGORIES, ())
    fields[xmp.ACDSEE_CATEGORIES] = [path for tree in trees for path in parse_acdsee_paths(tree)]
    return dict.fromkeys(
        FieldValue(xmp.get_prefixed_name(name), value)
        for name, values in fields.items()
        for value in values
    )


def _list_side_effects(
    values: Iterable[FieldValue], unchanged: Collection[FieldValue], keywords: Sequence[str]
) -> tuple[FieldValue, ...]:
    """Return the `values` that are neither `unchanged` nor a field's form of one of `keywords`."""
    forms = {
        xmp.get_prefixed_name(name): {
            fold_keyword(form) for keyword in keywords for form in (keyword, format_value(keyword))
        }
        for name, format_value in WRITTEN_FIELDS.items()
    }
    keys = set(map(fold_keyword, keywords))
    return tuple(
        item
        for item in values
        if item not in unchanged and fold_keyword(item.value) not in forms.get(item.field, keys)
    )
