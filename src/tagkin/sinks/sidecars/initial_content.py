"""The initial XMP of a new sidecar: the metadata that it would otherwise hide from an app."""

import re
from collections.abc import Iterator
from contextlib import suppress
from copy import deepcopy

import exiv2
from lxml import etree

from tagkin.apps.profiles import AppProfile
from tagkin.errors import UnreadablePhotoError, WriteSkippedError
from tagkin.filesystem.shots import PhotoFile
from tagkin.keywords.lists import XML_ILLEGAL_CHARACTERS
from tagkin.metadata import iptc, xmp
from tagkin.metadata.charsets import CHARSET_REMEDY, Charset, is_utf8
from tagkin.metadata.embedded import (
    has_exif_date,
    parse_embedded_xmp,
    read_embedded_metadata,
    translate_read_errors,
)
from tagkin.metadata.xmp import Element, qualify_name

_EMPTY_PACKET = """<?xpacket begin="\ufeff" id="W5M0MpCehiHzreSzNTczkc9d"?>
<x:xmpmeta xmlns:x="{x}">
 <rdf:RDF xmlns:rdf="{rdf}">
  </rdf:RDF>
</x:xmpmeta>
<?xpacket end="w"?>""".format_map(xmp.NAMESPACES).encode()

_KEYWORD_FIELDS = (*xmp.KEYWORD_FIELDS, xmp.UNCONFIRMED, xmp.CHECKSUMS)
# These describe their source file only. An exported JPEG contains darktable's history, which
# darktable would apply a second time if it found it in a sidecar.
_ALWAYS_EXCLUDED = (
    "{http://ns.adobe.com/xmp/note/}",
    qualify_name("photoshop:SidecarForExtension"),
)
_IMAGE_DATA_NAMESPACES = tuple(
    f"{{http://ns.google.com/photos/1.0/{name}/}}" for name in ("image", "depthmap", "audio")
)
_EXCLUDED_IF_EMBEDDED = ("{http://darktable.sf.net/}", *_IMAGE_DATA_NAMESPACES)
# Exiv2 drops the hour or the zone from dates, and apps give a sidecar's dates precedence.
_EXCLUDED_IF_CONVERTED = (
    *map(qualify_name, ("photoshop:DateCreated", "xmp:CreateDate", "exif:NativeDigest")),
    "{http://ns.adobe.com/tiff/1.0/}NativeDigest",
)
# In Immich and PhotoPrism, a sidecar's date, time zone or geometry overrides the photo's own.
_DATE_PROPERTY = re.compile(r"\}(date$|.*Date|.*Time(Stamp|Zone)|(Offset|SubSec|.*Create)Time)")
_GEOMETRY_PROPERTY = re.compile(r"\}(Image(Width|Length|Height)|Pixel[XY]Dimension|Orientation)$")
# A sidecar does not hide the camera's Exif, but digiKam reads these tags only from the sidecar.
_DESCRIPTIVE_EXIF_TAGS = {
    *(f"Exif.Image.{tag}" for tag in ("ImageDescription", "Artist", "Copyright", "Rating")),
    "Exif.Photo.UserComment",
}
# Stands for IPTC text in an unknown character set. It stops the write unless XMP supersedes it.
_UNDECODED_TEXT = "urn:tagkin:undecoded-text"


def create_empty_xmp() -> Element:
    """Return a packet without properties."""
    return xmp.parse_xmp(_EMPTY_PACKET)


def create_initial_xmp(
    file: PhotoFile, keyword_sidecar: str | None, app: AppProfile, warnings: list[str]
) -> Element:
    """Return XMP with each property from the photo's other sidecars, or else from the photo.

    Keyword fields come only from `keyword_sidecar`, or from the photo if that is None. A message
    is appended to `warnings` for each property that cannot be copied.
    """
    root = create_empty_xmp()
    copied_names: set[str] = set()
    # If the sidecar hides a date that is only in XMP, omitting it would change the photo's date.
    keeps_dates = app.sidecar_hides_embedded_xmp and not has_exif_date(file.path)
    patterns = [_GEOMETRY_PROPERTY] if keeps_dates else [_GEOMETRY_PROPERTY, _DATE_PROPERTY]
    for origin, source, excluded in _iter_sources(file, warnings):
        if origin != (keyword_sidecar or file.path):
            excluded += _KEYWORD_FIELDS
        for node in map(deepcopy, xmp.find_descriptions(source)):
            if origin not in file.sidecars:  # Another sidecar's values were in effect already.
                excluded += tuple(
                    name
                    for name in _list_property_names(node)
                    if any(pattern.search(name) for pattern in patterns)
                )
            if names := _prune_properties(node, copied_names, (*excluded, *_ALWAYS_EXCLUDED)):
                copied_names |= names
                node.tail = "\n "
                next(root.iter(xmp.RDF)).append(node)
    if _UNDECODED_TEXT.encode() in etree.tostring(root):
        raise WriteSkippedError(
            f"a new sidecar would hide the IPTC caption, creator or other text of {file.path}, "
            f"whose character set is unknown; {CHARSET_REMEDY}"
        )
    return root


def _iter_sources(
    file: PhotoFile, warnings: list[str]
) -> Iterator[tuple[str | None, Element, tuple[str, ...]]]:
    origin = file.path
    try:
        for origin in file.sidecars:
            yield origin, xmp.parse_xmp(xmp.read_xmp_bytes(origin)), ()
        origin = file.path
        with suppress(UnreadablePhotoError):
            if (root := parse_embedded_xmp(read_embedded_metadata(origin))) is not None:
                yield origin, root, _EXCLUDED_IF_EMBEDDED
    except xmp.XmpError as error:
        raise WriteSkippedError(
            f"a new sidecar would hide {origin}, and {error}; repair that in your app"
        ) from error
    with suppress(UnreadablePhotoError, xmp.XmpError), translate_read_errors(file.path):
        yield (
            None,
            xmp.parse_xmp(_convert_legacy_metadata(file.path, warnings)),
            _EXCLUDED_IF_CONVERTED,
        )


def _convert_legacy_metadata(photo: str, warnings: list[str]) -> bytes:
    """Return the photo's IPTC and its descriptive Exif tags as XMP."""
    embedded = read_embedded_metadata(photo)
    sidecar = exiv2.ImageFactory.create(exiv2.ImageType.xmp)
    for number, value in iptc.iter_text_values(embedded.datasets):
        if exiv2.IptcDataSets.dataSetType(number, iptc.APPLICATION_RECORD) != exiv2.TypeId.string:
            continue
        charset = Charset("utf-8") if is_utf8(value) else embedded.resolve_charset(number)
        text = iptc.decode_value(value, charset.name) if charset.is_certain else _UNDECODED_TEXT
        if charset.is_certain or number != iptc.KEYWORDS:
            key = exiv2.IptcKey(number, iptc.APPLICATION_RECORD)
            sidecar.iptcData().add(key, exiv2.StringValue(text))
    for datum in embedded.exif:
        if datum.key() in _DESCRIPTIVE_EXIF_TAGS and (text := datum.toString().strip("\0 ")):
            # Exiv2 converts no field at all if one is not valid UTF-8.
            if XML_ILLEGAL_CHARACTERS.search(text):
                warnings.append(
                    f"the photo's Exif {datum.tagName()} is not UTF-8 text, so it is not copied "
                    "and the sidecar may hide it"
                )
            else:
                sidecar.exifData().add(datum)
    # Exiv2's prefix registry is global: a file that rebinds "dc" would affect later conversions.
    exiv2.XmpProperties.unregisterNs()
    sidecar.writeMetadata()
    return bytes(sidecar.data())


def _list_property_names(node: Element) -> list[str]:
    return [*map(str, node.attrib), *(str(field.tag) for field in node.iterchildren("{*}*"))]


def _prune_properties(node: Element, copied_names: set[str], excluded: tuple[str, ...]) -> set[str]:
    """Remove the properties in `copied_names` or with a prefix in `excluded`; return the others."""
    names = set()
    for name in _list_property_names(node):
        if name in (qualify_name("rdf:about"), "about"):
            del node.attrib[name]
        elif name.startswith(qualify_name("rdf:")):
            continue
        elif name in copied_names or name.startswith(excluded):
            node.attrib.pop(name, None)
            for field in node.findall(name):
                node.remove(field)
        else:
            names.add(name)
    if qualify_name("rdf:nodeID") not in node.attrib:
        node.set(qualify_name("rdf:about"), "")
    # darktable treats any file that declares its namespace as one that it wrote.
    etree.cleanup_namespaces(node)
    return names
