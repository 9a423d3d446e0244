"""Extract the raw XMP, Exif and IPTC blocks of JPEG, PNG, WebP, GIF, HEIF and BigTIFF files.

Exiv2 misses several of these locations, and gives up on a file for one invalid block, such as an
ICC profile. The locations are those of part 3 of the XMP specification, and those that apps add.
"""

import re
import struct
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import batched
from typing import BinaryIO

from tagkin.metadata.containers import JPEG_SIGNATURE
from tagkin.metadata.iptc import IPTC_RESOURCE, iter_photoshop_resources
from tagkin.metadata.xmp import MAX_XMP_BYTES, NAMESPACES

_APP1, _APP13, _START_OF_SCAN, _END_OF_IMAGE = 0xE1, 0xED, 0xDA, 0xD9
_JPEG_MARKER = re.compile(rb"\xff[\xc0-\xcf\xd9-\xfe]")
_MAX_GAP_BYTES = 2**16
_EXIF_PREFIX = b"Exif\0"
_XMP_PREFIX = b"http://ns.adobe.com/xap/1.0/"
_EXTENDED_XMP_PREFIX = b"http://ns.adobe.com/xmp/extension/\0"
_EXTENDED_XMP_HEADER = struct.Struct(">32sII")
_PHOTOSHOP_PREFIX = b"Photoshop 3.0\0"
_XMP_RESOURCE = 0x0424
_GIF_XMP = re.compile(rb"\x21\xff\x0bXMP DataXMP([^\x01]*)")
_HEIF_BRANDS = (b"hei", b"hev", b"mif", b"msf", b"avi")
_BIGTIFF_SIGNATURES = (b"II+\0", b"MM\0+")
_READ_NAMESPACES = [
    uri.encode() for prefix, uri in NAMESPACES.items() if prefix not in ("x", "rdf")
]
# ImageDescription, Make, Model, Artist, Copyright and XPKeywords.
_TIFF_TEXT_TAGS = (270, 271, 272, 315, 33432, 40094)


@dataclass(slots=True)
class MetadataBlocks:
    """A file's undecoded metadata."""

    packets: list[bytes] = field(default_factory=list)
    """The XMP packets, with the one in the standard location first."""
    added_packets: list[bytes] = field(default_factory=list)
    """A JPEG's Extended XMP and further XMP segments, which add to the first packet."""
    exif: bytes = b""
    """A TIFF structure."""
    iptc: list[bytes] = field(default_factory=list)
    text_keywords: bytes = b""
    """A PNG's `Keywords` text."""
    defect: str = ""
    """The cause for which a block that may have keywords is missing here."""

    def add_exif(self, data: bytes) -> None:
        self.exif = self.exif or (data[6:] if data.startswith(_EXIF_PREFIX) else data)

    def add_app1_segment(self, data: bytes) -> None:
        if data.startswith(_XMP_PREFIX):
            self.packets.append(data[len(_XMP_PREFIX) + 1 :])
        elif data.startswith(_EXIF_PREFIX):
            self.add_exif(data)

    def add_photoshop_resources(self, data: bytes) -> None:
        with suppress(struct.error):
            for resource_id, (_, resource) in iter_photoshop_resources(0, data):
                if resource_id == IPTC_RESOURCE:
                    self.iptc.append(resource)
                elif resource_id == _XMP_RESOURCE:
                    self.packets.append(resource)


def read_blocks(file: BinaryIO, header: bytes) -> MetadataBlocks | None:
    """Return None for other containers, such as classic TIFF and RAW. `header` has 12 bytes."""
    if header.startswith(JPEG_SIGNATURE):
        return _read_jpeg_blocks(file)
    if header.startswith(b"\x89PNG"):
        return _read_png_blocks(file)
    if header.startswith(b"RIFF") and header[8:] == b"WEBP":
        return _read_webp_blocks(file)
    if header.startswith(b"GIF8"):
        return MetadataBlocks(_GIF_XMP.findall(header + file.read()))
    if header[4:8] == b"ftyp" and header[8:11] in _HEIF_BRANDS:
        return _read_heif_blocks(file)
    return read_tiff_blocks(file) if header.startswith(_BIGTIFF_SIGNATURES) else None


def _read_jpeg_blocks(file: BinaryIO) -> MetadataBlocks:
    blocks = MetadataBlocks()
    resources: list[bytes] = []
    portions: dict[tuple[bytes, int], dict[int, bytes]] = defaultdict(dict)
    for marker, data in _iter_jpeg_metadata(file):
        if marker == _APP13:
            if data.startswith(_PHOTOSHOP_PREFIX):
                resources.append(data[len(_PHOTOSHOP_PREFIX) :])
        elif data.startswith(_EXTENDED_XMP_PREFIX):
            data = data[len(_EXTENDED_XMP_PREFIX) :]
            guid, total_length, offset = _EXTENDED_XMP_HEADER.unpack_from(data)
            portions[guid, total_length][offset] = data[_EXTENDED_XMP_HEADER.size :]
        else:
            blocks.add_app1_segment(data)
    for (guid, total_length), by_offset in portions.items():
        data = b"".join(by_offset[offset] for offset in sorted(by_offset))
        # Portions that no packet refers to are stale. Phones store only depth maps and the like.
        is_referenced = any(guid in packet for packet in blocks.packets)
        is_complete = len(data) >= total_length
        if is_referenced and (0 not in by_offset or any(uri in data for uri in _READ_NAMESPACES)):
            if is_complete:
                blocks.added_packets.append(data[:total_length])
            else:
                blocks.defect = "its Extended XMP is incomplete"
    packets = [packet for packet in blocks.packets if b"<" in packet]
    blocks.packets = packets[:1]
    blocks.added_packets += packets[1:]
    blocks.add_photoshop_resources(b"".join(resources))  # A resource can span segments.
    return blocks


def _iter_jpeg_metadata(file: BinaryIO) -> Iterator[tuple[int, bytes]]:
    """Yield the APP1 and APP13 segments. Like a decoder, it skips bytes between segments."""
    position = file.seek(2)
    while True:
        header = file.read(4)
        if not _JPEG_MARKER.match(header):
            if not (match := _JPEG_MARKER.search(header + file.read(_MAX_GAP_BYTES))):
                raise struct.error("no marker")
            position = file.seek(position + match.start())
            continue
        if header[1] in (_START_OF_SCAN, _END_OF_IMAGE):
            return
        length = max(2, struct.unpack(">HH", header)[1])
        if header[1] in (_APP1, _APP13):
            yield header[1], file.read(length - 2)
        position = file.seek(position + 2 + length)


def _read_png_blocks(file: BinaryIO) -> MetadataBlocks:
    from tagkin.images.png_chunks import EXIF_KEY, XMP_KEY, iter_png_metadata

    blocks = MetadataBlocks()
    for key, data in sorted(iter_png_metadata(file), key=lambda item: item[0] != XMP_KEY):
        if data is None:
            blocks.defect = f"its text chunk {key!r} is damaged or too large"
        elif key in (XMP_KEY, "xmp"):
            blocks.packets.append(data.removeprefix(_XMP_PREFIX + b"\0"))
        elif key == EXIF_KEY:
            blocks.add_exif(data)
        elif key == "app1":
            blocks.add_app1_segment(data)
        elif key == "keywords":
            blocks.text_keywords = data
        elif data.startswith(b"\x1c"):
            blocks.iptc.append(data)
        else:
            blocks.add_photoshop_resources(data.removeprefix(_PHOTOSHOP_PREFIX))
    return blocks


def _read_webp_blocks(file: BinaryIO) -> MetadataBlocks:
    from tagkin.images.containers import iter_webp_chunks

    blocks = MetadataBlocks()
    for chunk_type, (_, length) in iter_webp_chunks(file):
        if chunk_type.startswith(b"XMP"):
            blocks.packets.append(file.read(min(length, MAX_XMP_BYTES + 1)))
        elif chunk_type == b"EXIF":
            blocks.add_exif(file.read(min(length, MAX_XMP_BYTES)))
    return blocks


def _read_heif_blocks(file: BinaryIO) -> MetadataBlocks | None:
    """Return the primary image's items, or None if libheif or libavif cannot open the file."""
    import pillow_heif
    from PIL import AvifImagePlugin

    file.seek(0)
    is_avif = b"avi" in file.read(32)
    file.seek(0)
    try:
        info = (
            AvifImagePlugin.AvifImageFile(file) if is_avif else pillow_heif.open_heif(file)
        ).info
    except ValueError, RuntimeError, SyntaxError, EOFError:
        return None
    blocks = MetadataBlocks([info.get("xmp") or b""])
    blocks.add_exif(info.get("exif") or b"")
    return blocks


def read_tiff_blocks(file: BinaryIO) -> MetadataBlocks:
    """Read a TIFF that Exiv2 cannot open, and copy its Exif tags into a classic TIFF structure."""
    from PIL import ExifTags, Image

    from tagkin.images.tiff import open_tiff_pages

    tags = open_tiff_pages(file).first.tags

    def read_value(code: int) -> bytes:
        if (tag := tags.get(code)) is None:
            return b""
        file.seek(tag.valueoffset)
        return file.read(min(tag.valuebytecount, MAX_XMP_BYTES + 1))

    blocks = MetadataBlocks([read_value(ExifTags.Base.XMLPacket)])
    blocks.iptc += filter(None, [read_value(ExifTags.Base.IPTCNAA)])
    blocks.add_photoshop_resources(read_value(ExifTags.Base.ImageResources))
    exif = Image.Exif()
    exif.update({code: value for code in _TIFF_TEXT_TAGS if (value := read_value(code))})
    exif_values = tags.valueof(ExifTags.IFD.Exif, {})
    for name in exif_values.keys() & {"DateTimeOriginal", "LensModel"}:
        exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base[name]] = exif_values[name]
    for name, value in tags.valueof(ExifTags.IFD.GPSInfo, {}).items():
        if name.startswith(("GPSLatitude", "GPSLongitude")):
            exif.get_ifd(ExifTags.IFD.GPSInfo)[ExifTags.GPS[name]] = (
                value
                if isinstance(value, str)  # Otherwise it has numerators and denominators.
                else tuple(a / (b or 1) for a, b in batched(value, 2, strict=True))
            )
    blocks.add_exif(exif.tobytes())
    return blocks
