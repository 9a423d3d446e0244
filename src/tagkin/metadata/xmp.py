"""The XMP parser, and the names of the keyword fields.

Fields are matched by namespace, never by prefix. Names are in Clark notation: `{uri}name`.
"""

import os
import re

from lxml import etree

from tagkin.errors import InputError
from tagkin.metadata.charsets import CHARSET_REMEDY, detect_charset, to_utf8

type Element = etree._Element

MAX_XMP_BYTES = 32 * 2**20

NAMESPACES = {
    "x": "adobe:ns:meta/",
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "dc": "http://purl.org/dc/elements/1.1/",
    "xmp": "http://ns.adobe.com/xap/1.0/",
    "exif": "http://ns.adobe.com/exif/1.0/",
    "exifEX": "http://cipa.jp/exif/1.0/",
    "aux": "http://ns.adobe.com/exif/1.0/aux/",
    "tiff": "http://ns.adobe.com/tiff/1.0/",
    "photoshop": "http://ns.adobe.com/photoshop/1.0/",
    "lr": "http://ns.adobe.com/lightroom/1.0/",
    "digiKam": "http://www.digikam.org/ns/1.0/",
    "mediapro": "http://ns.iview-multimedia.com/mediapro/1.0/",
    "MicrosoftPhoto": "http://ns.microsoft.com/photo/1.0/",
    "MPRI": "http://ns.microsoft.com/photo/1.2/t/RegionInfo#",
    "MPReg": "http://ns.microsoft.com/photo/1.2/t/Region#",
    "mwg-rs": "http://www.metadataworkinggroup.com/schemas/regions/",
    "acdsee": "http://ns.acdsee.com/iptc/1.0/",
    "acdsee-rs": "http://ns.acdsee.com/regions/",
    "Iptc4xmpExt": "http://iptc.org/std/Iptc4xmpExt/2008-02-29/",
    "darktable": "http://darktable.sf.net/",
    "tagkin": "urn:tagkin:xmp:1.0:",
}
PREFIXES = {uri: prefix for prefix, uri in NAMESPACES.items()}


def qualify_name(name: str) -> str:
    """Return `{http://purl.org/dc/elements/1.1/}subject` for `dc:subject`."""
    prefix, _, local_name = name.partition(":")
    return f"{{{NAMESPACES[prefix]}}}{local_name}"


def get_prefixed_name(name: str) -> str:
    """Invert `qualify_name`. A namespace may lack its trailing slash."""
    uri, _, local_name = name[1:].partition("}")
    return f"{PREFIXES.get(uri) or PREFIXES[uri + '/']}:{local_name}"


RDF = qualify_name("rdf:RDF")
DESCRIPTION = qualify_name("rdf:Description")
ITEM = qualify_name("rdf:li")

SUBJECT = qualify_name("dc:subject")
HIERARCHICAL_SUBJECT = qualify_name("lr:hierarchicalSubject")
CATALOG_SETS = qualify_name("mediapro:CatalogSets")
TAGS_LIST = qualify_name("digiKam:TagsList")
LAST_KEYWORD_XMP = qualify_name("MicrosoftPhoto:LastKeywordXMP")
ACDSEE_KEYWORDS = qualify_name("acdsee:keywords")
ACDSEE_CATEGORIES = qualify_name("acdsee:categories")
WEIGHTED_FLAT_SUBJECT = qualify_name("lr:weightedFlatSubject")
UNCONFIRMED = qualify_name("tagkin:Unconfirmed")
CHECKSUMS = qualify_name("tagkin:Checksums")

# Fields grouped by hierarchy separator. Windows writes its namespace without the trailing slash.
PIPE_SEPARATED_FIELDS = (HIERARCHICAL_SUBJECT, CATALOG_SETS, ACDSEE_KEYWORDS, SUBJECT)
SLASH_SEPARATED_FIELDS = (TAGS_LIST, LAST_KEYWORD_XMP, LAST_KEYWORD_XMP.replace("/}", "}"))
KEYWORD_FIELDS = (*PIPE_SEPARATED_FIELDS, *SLASH_SEPARATED_FIELDS, ACDSEE_CATEGORIES)

_ROOT_START_PATTERN = re.compile(rb"<((?:[\w.-]+:)?(?:xmpmeta|xapmeta|RDF))[\s>]")
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f]|&#(?:x0*|0+);")
_NODE_ID = qualify_name("rdf:nodeID")


class XmpError(InputError):
    """Invalid XMP. The message has only the cause; the caller adds the path."""


def parse_xml(data: bytes) -> Element:
    """Parse XML without entity expansion or network access. libxml2 limits depth to 256."""
    _check_size(len(data))
    parser = etree.XMLParser(
        resolve_entities=False, no_network=True, load_dtd=False, strip_cdata=False
    )
    try:
        root = etree.fromstring(data, parser)
    except etree.XMLSyntaxError as error:
        cause = error.msg.replace("\n", "")
        raise XmpError(f"its XML is damaged ({cause})") from error
    if root.getroottree().docinfo.doctype:
        raise XmpError("its XML has a DOCTYPE, which XMP does not allow")
    return root


def parse_xmp(data: bytes) -> Element:
    """Return an XMP packet's root element. Comments and processing instructions are preserved."""
    _check_size(len(data))
    try:
        root = parse_xml(data)
    except XmpError:
        if not (repaired := _repair_packet(data)):
            raise
        root = parse_xml(repaired)
    if next(root.iter(RDF), None) is None:
        raise XmpError("its XML is not XMP")
    return root


def _repair_packet(data: bytes) -> bytes | None:
    """Return the root element as valid UTF-8, without the bytes around it and control codes.

    Returns None if that could lose or alter a keyword.
    """
    if b"\0<\0" in data:  # UTF-16 without a byte order mark.
        is_little_endian = data.index(b"<") % 2 == 0
        data = data.decode("utf-16-le" if is_little_endian else "utf-16-be", "ignore").encode()
    if not (start := _ROOT_START_PATTERN.search(data)) or b"<!DOCTYPE" in data:
        return None
    end = re.compile(rb"</%s\s*>" % re.escape(start[1])).search(data, start.end())
    if not end or b":RDF " in data[end.end() :]:
        return None
    element = data[start.start() : end.end()]
    values = re.split(rb'[<>"]', element)
    charset, is_certain = detect_charset(values)
    if not is_certain:
        raise XmpError(f"its XMP is not UTF-8, and its character set is unknown; {CHARSET_REMEDY}")
    text = re.sub(rb'[^<>"]+', lambda match: to_utf8(match[0], charset), element).decode()
    return _CONTROL_CHARACTERS.sub(" ", text).encode()


def read_xmp_bytes(path: str | os.PathLike[str]) -> bytes:
    """Return a sidecar's content. Raises `XmpError` above `MAX_XMP_BYTES`, or `OSError`."""
    with open(path, "rb") as file:
        _check_size(os.fstat(file.fileno()).st_size)
        return file.read()


def find_descriptions(root: Element) -> list[Element]:
    """Return the top-level nodes, which describe the photo itself and not a region or layer."""
    return [node for rdf in root.iter(RDF) for node in rdf.iterchildren(etree.Element)]


def read_fields(root: Element, names: tuple[str, ...]) -> dict[str, list[str]]:
    """Return the values of each field in `names` that exists. An empty array gives `[]`."""
    fields: dict[str, list[str]] = {}
    nodes = find_descriptions(root)
    # F-Spot stores an array in a separate node, and references it by `rdf:nodeID`.
    nodes_by_id = {node.get(_NODE_ID): node for node in nodes if _NODE_ID in node.attrib}
    for node in nodes:
        for name in names:
            if (value := node.get(name)) is not None:
                fields.setdefault(name, []).append(value)
        for field in node.iterchildren(*names):
            container = nodes_by_id.pop(field.get(_NODE_ID), field)
            values = map(get_text, list(container.iter(ITEM)) or [container])
            fields.setdefault(field.tag, []).extend(filter(None, values))
    return fields


def get_text(element: Element) -> str:
    """Return the stripped text of `element`, or of its `rdf:value` if it has one."""
    if len(element):
        value = next(element.iter(qualify_name("rdf:value")), element)
        return "".join(value.itertext()).strip()
    return (element.text or "").strip()


def _check_size(n_bytes: int) -> None:
    if n_bytes > MAX_XMP_BYTES:
        raise XmpError(f"its XMP is over the limit of {MAX_XMP_BYTES // 2**20} MiB")
