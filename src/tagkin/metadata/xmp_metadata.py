"""Extract keywords, people and capture metadata from a parsed XMP packet."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from tagkin.capture import Capture
from tagkin.keywords.lists import (
    deduplicate_keywords,
    filter_marked,
)
from tagkin.metadata import xmp
from tagkin.metadata.capture_fields import XMP_CAPTURE_FIELDS, read_xmp_capture
from tagkin.metadata.keyword_fields import merge_keyword_fields
from tagkin.metadata.xmp import Element, qualify_name

_PERSON_IN_IMAGE = qualify_name("Iptc4xmpExt:PersonInImage")
_FIELDS = (
    *xmp.KEYWORD_FIELDS,
    xmp.UNCONFIRMED,
    xmp.CHECKSUMS,
    _PERSON_IN_IMAGE,
    *XMP_CAPTURE_FIELDS,
)
# For each region schema: the list field, mapped to the fields of a region's name and type.
_REGION_SCHEMES = {
    qualify_name(regions): (qualify_name(name), qualify_name(type_field))
    for regions, name, type_field in (
        ("mwg-rs:RegionList", "mwg-rs:Name", "mwg-rs:Type"),
        ("acdsee-rs:RegionList", "acdsee-rs:Name", "acdsee-rs:Type"),
        ("MPRI:Regions", "MPReg:PersonDisplayName", "MPReg:Type"),
    )
}


@dataclass(frozen=True, slots=True)
class Metadata:
    """The metadata of one file. `keywords` includes other programs' internal tags."""

    keywords: tuple[str, ...] = ()
    unconfirmed: tuple[str, ...] = ()
    people: tuple[str, ...] = ()
    capture: Capture = field(default_factory=Capture)
    has_keyword_fields: bool = False
    """Also True for an empty field, by which an app records that all keywords were removed."""
    shadowed: tuple[str, ...] = ()
    """Flat keywords that were assigned, but are omitted from `keywords` as a level of a path."""
    stale: tuple[str, ...] = ()
    """Keywords that an app has removed from its own field only. They are not in `keywords`."""
    legacy_keywords: tuple[str, ...] = ()
    """The IPTC or Exif keywords, also if XMP overrides them."""
    checksums: str | None = None
    """The value of `tagkin:Checksums`, which identifies the keywords that tagkin last wrote."""
    is_edited: bool = False
    """Whether the keywords differ from `checksums`."""

    def is_edit_of(self, other: Metadata) -> bool:
        """Return whether tagkin wrote the same keywords to both, and only this one was edited."""
        return self.is_edited and not other.is_edited and self.checksums == other.checksums


def read_metadata(root: Element, edited_field: str | None = None) -> Metadata:
    """Read a parsed XMP packet. `merge_keyword_fields` describes `edited_field`."""
    fields = xmp.read_fields(root, _FIELDS)
    merged = merge_keyword_fields(fields, edited_field)
    return Metadata(
        **merged._asdict(),
        checksums=" ".join(fields[xmp.CHECKSUMS]) if xmp.CHECKSUMS in fields else None,
        unconfirmed=filter_marked(merged.keywords, fields.get(xmp.UNCONFIRMED, ())),
        people=deduplicate_keywords([*_iter_face_names(root), *fields.get(_PERSON_IN_IMAGE, ())]),
        capture=read_xmp_capture(fields),
        has_keyword_fields=any(name in fields for name in xmp.KEYWORD_FIELDS),
    )


def _iter_face_names(root: Element) -> Iterator[str]:
    for regions in root.iter(*_REGION_SCHEMES):
        name, type_field = _REGION_SCHEMES[regions.tag]
        for region in regions.iterfind(f"*/{xmp.ITEM}"):
            if _get_region_property(region, type_field) in ("", "Face"):
                yield _get_region_property(region, name)


def _get_region_property(region: Element, name: str) -> str:
    """Read a property, which RDF allows as an attribute or child of the item or a nested node."""
    for node in (region, *region.iterchildren(xmp.DESCRIPTION)):
        if value := node.get(name) or node.findtext(name):
            return str(value).strip()
    return ""
